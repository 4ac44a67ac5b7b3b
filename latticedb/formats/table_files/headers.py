"""Header detection: whether a row names the columns or is data, by a vote of its cells.

A header's cells are unlike those below them, and a data row's are like them. So each filled cell
is compared with its column, and votes:

    cell      below it           vote
    height    1.5, 2.25, 1.8     header   a new word above numbers or dates
    colour    red, red, red      header   a new word above categories that recur
    red       red, blue, red     data     the value recurs
    1.6       1.5, 2.25, 1.8     data     a fraction above numbers
    2020      17, 40, 23         neither  a new whole number may be a year or a value
    Ann       Bob, Cy, Di        neither  a new word above words that all differ

`is_header` lists the rules that turn the votes into a decision. Where the votes are close, it asks
the user. The thresholds are heuristics: looser ones would ask less often, and misread more files.

Lists and baskets have header tests of their own, in `formats.shapes`. `unseen_probability` and
`with_numbers_zeroed` are here for those.
"""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto
from itertools import pairwise, zip_longest

from latticedb.errors import InputError
from latticedb.formats.dates import parse_date
from latticedb.formats.names import column_key
from latticedb.formats.numbers import is_number, is_plain
from latticedb.formats.table_files.grid import Record
from latticedb.formats.values import kind_of, missing_among
from latticedb.messages import some

SAMPLE_ROWS = 200
"""Rows that are looked at to find the header, so that a long table takes no longer."""
_HEADER_WORDS = {"id", "name", "class", "label", "target"}
_DATA_VOTES_PER_HEADER_VOTE = 2
"""A row is data only with more than this many votes for data to each one for a header. A data row
has a few new words by chance, so it need not win every vote."""
_ROWS_PER_CATEGORY = 2
"""A text column holds categories if it has at least this many rows for each distinct value."""
_MIN_SURE_SERIES = 3
"""Two numbers often rise by chance. From this many, a series is evidence by itself."""
_MIN_UNEVEN_SERIES = 6
"""From this many numbers, a series need not be evenly spaced. Six that differ and come in random
order rise only once in 720 rows."""
_BINARY = {"0", "1"}


class _Vote(Enum):
    HEADER = auto()
    DATA = auto()
    NEITHER = auto()


def is_header(first: Record, rows: list[Record], header_is_usual: bool) -> bool:
    """Decide whether `first` is the header of `rows`. The first rule that applies decides.

    1. An empty corner above a full first column, beside distinct names: a header.
    2. A typical header word, such as `id`: a header, unless the rest looks like measurements.
    3. More votes for a header than for data, or a series and no vote for data: a header.
    4. A clear majority for data, or a kind of file that usually has no header: data.
    5. A tie, in a row without numbers: a header.
    6. Anything else raises an error that asks the user.

    `header_is_usual` says whether this kind of file usually has a header, as a .csv file does.
    Rule 1 and the series of rule 3 apply only then.
    """
    cells = first.cells
    numbers = [cell for cell in cells if is_number(cell)]
    unrepeated = without_repeated_header(first, rows)
    # A row with numbers that recurs below may be data, so its copies stay in as evidence.
    columns = sample_columns(rows if numbers else unrepeated)
    pairs = _with_columns(cells, columns)
    are_distinct = len(set(cells)) == len(cells)
    _, first_column = pairs[0]
    if header_is_usual and not cells[0] and all(first_column) and are_distinct:
        return True

    numbers_recur = any(cell in below for cell, below in pairs if is_number(cell))
    is_series = _is_series(numbers) and (len(numbers) >= _MIN_SURE_SERIES or not numbers_recur)
    # In a full row of distinct names, x may be the name of a column of crosses. It gets no vote.
    cross_names = {"x", "X"} if all(cells) and are_distinct else set()
    votes = [
        _vote(cell, below, is_series)
        for cell, below in pairs
        if cell and not (cell in cross_names and cell in below)
    ]
    for_header = votes.count(_Vote.HEADER)
    for_data = votes.count(_Vote.DATA)

    if _has_header_word(first, sample_columns(unrepeated)):
        only_the_word_disagrees = for_header <= 1 and for_data > 1
        if only_the_word_disagrees and not all(map(str.isdigit, numbers)):
            raise header_needed(first)
        return True
    if for_header > for_data or (is_series and not for_data and header_is_usual):
        return True
    about_half_say_data = for_data >= len(votes) // 2
    is_clearly_data = about_half_say_data and for_data > _DATA_VOTES_PER_HEADER_VOTE * for_header
    if is_clearly_data or not header_is_usual:
        return False
    if for_header == for_data and not numbers:
        return True
    raise header_needed(first)


def could_be_header(row: Record, rows_below: list[Record]) -> bool:
    """Whether the row's filled cells all differ, and none of them looks like data.

    This test never asks the user. It serves to find where a table starts, below any titles.
    """
    filled = [cell for cell in row.cells if cell]
    if missing_among(filled) or len(set(filled)) < len(filled):
        return False
    numbers = [cell for cell in filled if is_number(cell)]
    pairs = list(zip(row.cells, sample_columns(rows_below), strict=False))
    is_series = (
        len(numbers) >= _MIN_SURE_SERIES
        and _is_series(numbers)
        and not all(cell in below for cell, below in pairs)
    )
    votes = {_vote(cell, below, is_series) for cell, below in pairs if cell}
    return _Vote.DATA not in votes and (is_series or not numbers)


def has_known_names(first: Record, known_columns: Collection[str]) -> bool:
    """Whether the row names more than half of the columns of the lattice that the table is for."""
    keys = set(map(column_key, known_columns))
    return sum(column_key(cell) in keys for cell in first.cells) > len(keys) / 2


def without_repeated_header(header: Record, rows: list[Record]) -> list[Record]:
    """Drop the copies of the header that joining several files leaves among the rows.

    A single cell or a row of numbers may be data even if it equals the header, and is kept.
    """
    if len(header.cells) <= 1 or all(map(is_number, header.cells)):
        return rows
    return [row for row in rows if row.cells != header.cells]


def unseen_probability(singletons: int, total: int) -> float:
    """The Good-Turing estimate of the probability that the next value has not been seen before.

    It is the fraction of the `total` values seen that occurred only once (Good, "The population
    frequencies of species and the estimation of population parameters", Biometrika 40, 1953). At
    least one is counted, so that a new value is never taken to be impossible.
    """
    return max(singletons, 1) / max(total, 1)


def with_numbers_zeroed(word: str) -> str:
    """Replace each number in a word by 0, so that V1 and V2 become equal."""
    return re.sub(r"\d+", "0", word)


def header_needed(first: Record) -> InputError:
    """The error for a first row that could be either a header or data."""
    return InputError(
        f"Line {first.line} ({some(first.cells)}) could be a header or data. "
        "Say which with --header or --no-header."
    )


def sample_columns(rows: list[Record]) -> list[Sequence[str]]:
    """Transpose the first `SAMPLE_ROWS` rows into columns."""
    return list(zip_longest(*(row.cells for row in rows[:SAMPLE_ROWS]), fillvalue=""))


def _with_columns(
    cells: list[str], columns: list[Sequence[str]]
) -> list[tuple[str, Sequence[str]]]:
    """Pair each cell with the column below it, which is empty if no row reaches so far."""
    return [(cell, columns[at] if at < len(columns) else ()) for at, cell in enumerate(cells)]


def _has_header_word(first: Record, columns: list[Sequence[str]]) -> bool:
    """Whether the first row has a typical header word, such as `id` or `class`.

    A word that recurs in its column does not count. It is a value there, as ID is for Idaho.
    """
    pairs = _with_columns(first.cells, columns)
    return any(column_key(cell) in _HEADER_WORDS and cell not in below for cell, below in pairs)


def _vote(cell: str, below: Sequence[str], is_series: bool) -> _Vote:
    """Compare a cell with those below it. `is_series` is `_is_series` of its row's numbers."""
    values = set(below) - {""}
    kind = kind_of(below)
    if is_number(cell):
        is_above_crosses = values <= _BINARY and cell not in _BINARY
        if values and (kind != "number" or is_above_crosses):
            return _Vote.DATA if cell in values else _Vote.HEADER
        is_new_whole_number = cell.isdigit() and cell not in values
        return _Vote.NEITHER if is_series or is_new_whole_number else _Vote.DATA
    if cell in values or (kind == "date" and parse_date(cell)):
        return _Vote.DATA
    if cell in missing_among({cell, *values}):
        return _Vote.NEITHER
    is_above_categories = bool(values) and len(below) >= _ROWS_PER_CATEGORY * len(values)
    return _Vote.HEADER if kind != "text" or is_above_categories else _Vote.NEITHER


def _is_series(numbers: list[str]) -> bool:
    """Whether the numbers rise as column names do, such as 0, 1, 2 or years or wavelengths."""
    if len(numbers) < 2 or not all(map(is_plain, numbers)):
        return False
    steps = [after - before for before, after in pairwise(map(float, numbers))]
    is_even_and_whole = all(map(str.isdigit, numbers)) and len(set(steps)) == 1
    return min(steps) > 0 and (is_even_and_whole or len(numbers) >= _MIN_UNEVEN_SERIES)
