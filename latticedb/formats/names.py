"""Names of objects, attributes and columns."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from latticedb.formats.numbers import not_plain
from latticedb.messages import Notify, some

# Typographic quotes and dashes, with the plain ones that they stand for.
_TYPESET = str.maketrans("‘’“”–—", "''\"\"--")


def column_key(name: object) -> str:
    """Normalise a header, so that `Sepal Length`, `sepal_length` and `sepalLength` are equal."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    # A sign at either end is no separator: `+high` and `-high` are two columns.
    return re.sub(r"(?<=[^\W\d_])[_.-]+(?=\w)|(?<=\d)[_.-]+(?=[^\W\d_])|\s+", "", text)


def clean_text(text: str) -> str:
    """The text without padding, and with one spelling for letters and spaces that look alike."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def report_near_duplicates(values: Iterable[str], place: str, notify: Notify) -> None:
    """Tell the user of values that differ only in case, spacing or punctuation.

    `Oak` beside `oak` is probably a slip, but only the user knows. Single letters, such as `A`
    beside `a`, are taken to differ on purpose.
    """
    spellings = defaultdict(list)
    for value in sorted(not_plain(values)):
        spellings[column_key(value.translate(_TYPESET)).rstrip(".")].append(value)
    groups = [alike for key, alike in spellings.items() if len(key) > 1 and len(alike) > 1]
    if near_duplicates := [value for alike in groups for value in alike]:
        notify(f"In {place}, these count as different: {some(near_duplicates, 6)}.")


def unique_names(names: Sequence[str], notify: Notify) -> tuple[str, ...]:
    """The names, with a number for an empty one, and `frog (2)` for a second `frog`."""
    given = set(names)
    used = set()
    repeats: Counter[str] = Counter()
    unique = []
    for number, old in enumerate(names, 1):
        stem = old or str(number)
        name = stem
        while name in used or (name != old and name in given):
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        used.add(name)
        unique.append(name)
    if renamed := [new for new, old in zip(unique, names, strict=True) if old and new != old]:
        notify(f"Some names occur more than once. The later ones are now {some(renamed)}.")
    return tuple(unique)
