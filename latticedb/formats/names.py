"""Names of objects, attributes and columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from latticedb.messages import Notify, some


def column_key(name: object) -> str:
    """What spellings of one header share: `Sepal Length`, ` sepal_length` and `sepalLength`."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    # A sign at either end is no separator: `+high` and `-high` are two columns.
    return re.sub(r"(?<=[^\W\d_])[_.-]+(?=\w)|(?<=\d)[_.-]+(?=[^\W\d_])|\s+", "", text)


def clean_text(text: str) -> str:
    """The text without padding, and with one spelling for letters and spaces that look alike."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def unique_names(names: Sequence[str], notify: Notify) -> tuple[str, ...]:
    """The names, with a number for an empty one, and `frog (2)` for a second `frog`."""
    given, used = set(names), set()
    times: Counter[str] = Counter()
    unique = []
    for number, old in enumerate(names, 1):
        name = stem = old or str(number)
        while name in used or (name != old and name in given):
            times[stem] += 1
            name = f"{stem} ({times[stem] + 1})"
        used.add(name)
        unique.append(name)
    if renamed := [new for new, old in zip(unique, names, strict=True) if old and new != old]:
        notify(f"Some names occur more than once. The later ones are now {some(renamed)}.")
    return tuple(unique)
