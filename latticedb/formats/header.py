"""Whether a row names the columns below it, or is one more row of data."""

from collections.abc import Sequence
from itertools import pairwise

from latticedb.formats.names import column_key
from latticedb.formats.numbers import is_number, is_plain
from latticedb.formats.values import gaps_among, is_numeric

_HEADER_WORDS = {"id", "name", "class", "label", "target"}


def is_header(cells: list[str], columns: list[Sequence[str]], expected: bool) -> bool:
    """Each cell votes: a header's differ from those below them. A tie goes to what is expected."""
    if _HEADER_WORDS.intersection(map(column_key, cells)):
        return True
    pairs = list(zip(cells, [*columns, *[()] * len(cells)], strict=False))
    if expected and not cells[0] and all(pairs[0][1]) and len(set(cells)) == len(cells):
        return True  # the empty corner above row names
    numbers = [(cell, below) for cell, below in pairs if is_number(cell)]
    votes = sum(_vote(cell, below, expected) for cell, below in pairs if not is_number(cell))
    if not _is_series(numbers):
        votes -= len(numbers)
    return votes > 0 or (votes == 0 and expected)


def heads_numbers(cells: list[str], columns: list[Sequence[str]]) -> bool:
    """Whether the row is all different words, with numbers under some of them."""
    words = [cell for cell in cells if cell]
    if gaps_among(words) or any(map(is_number, words)) or len(set(words)) < len(words):
        return False
    return any(cell and is_numeric(below) for cell, below in zip(cells, columns, strict=False))


def _vote(word: str, below: Sequence[str], expected: bool) -> int:
    if word in gaps_among({word, *below}):
        return 0
    if word in below:
        return -1
    if is_numeric(below):
        return 4
    categories = bool(below) and 2 * len(set(below) - {""}) <= len(below)
    return 2 if categories else int(expected)


def _is_series(numbers: list[tuple[str, Sequence[str]]]) -> bool:
    """Whether numbers could head their columns, as 0, 1, 2 or years or wavelengths do."""
    if not all(is_plain(cell) for cell, _ in numbers):
        return False
    steps = [after - before for before, after in pairwise(float(cell) for cell, _ in numbers)]
    if len(steps) > 1 and set(steps) == {1}:
        return True
    rising = bool(steps) and min(steps) > 0 and not any(cell in below for cell, below in numbers)
    return rising and (len(steps) > 4 or all(cell.isdigit() for cell, _ in numbers))
