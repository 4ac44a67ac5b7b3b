"""The cells of a file, and finding the table among them: header, rows, titles and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import pairwise, zip_longest
from math import isclose
from typing import NamedTuple

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.limits import check_table
from latticedb.formats.names import clean_text, column_key
from latticedb.formats.numbers import is_number, is_plain, parse_number
from latticedb.formats.values import gaps_among, is_numeric
from latticedb.messages import Notify, float_text, quoted, some

ROW_NAMES = "row name"
"""What a first column without a header is called."""

_LOOK_AHEAD = 200
"""Rows that are looked at to find the header, so that a long table takes no longer."""
_HEADER_WORDS = {"id", "name", "class", "label", "target"}
_COMMENTS = ("#", "%", "|", "```")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


class Record(NamedTuple):
    """A row of cells, and the line of the file or sheet on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    records: list[Record]
    header: list[str] | None = None
    """The columns' names, where the format states them."""
    decimal: str | None = None
    """The decimal mark that the format suggests, for numbers that could have either."""


def cell_text(value: object) -> str:
    """A typed cell as it would stand in a CSV file."""
    if value is None:
        return ""
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return clean_text(str(value))


def find_table(grid: Grid, expect_header: bool, notify: Notify) -> pd.DataFrame:
    """The cells under their columns' names, indexed by line. An empty cell is empty text."""
    header, rows = grid.header, grid.records
    if header is None:
        header, rows = _header_and_rows([r for r in rows if any(r.cells)], expect_header, notify)
    if not rows:
        raise InputError("The table has no rows. Put some below its header.")
    check_table(len(rows), max(len(header), *(len(row.cells) for row in rows)))
    found = zip_longest(*(row.cells for row in rows), fillvalue="")
    columns = [(n, c) for n, c in zip_longest(header, found) if n or any(c or ())]
    names = [
        name or (f"column {at + 1}" if at else ROW_NAMES) for at, (name, _) in enumerate(columns)
    ]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Several columns are named {some(repeated)}. Give each its own name.")
    cells = {name: column or "" for name, (_, column) in zip(names, columns, strict=True)}
    return pd.DataFrame(cells, index=[row.line for row in rows], dtype="str")


def _header_and_rows(
    records: list[Record], expect_header: bool, notify: Notify
) -> tuple[list[str], list[Record]]:
    if not records:
        raise InputError("The file holds no table. Save or export it again.")
    kept = _without_margin(_without_comments(records))
    top = _first_full_row(kept[:_LOOK_AHEAD]) if expect_header else 0
    first, *rows = kept[top:]
    # Joined files repeat their header. A row of numbers may be data even if it equals the header.
    numeric = all(map(is_number, first.cells))
    others = [row for row in rows if numeric or row.cells != first.cells]
    if _is_header(first.cells, _columns(others), expect_header):
        header, rows = first.cells, _without_totals(_without_units(others))
        if rows and all(len(row.cells) == len(header) + 1 for row in rows):
            # R leaves out the header of its row names; other programs end rows with a separator.
            header = ["", *header] if any(row.cells[-1] for row in rows) else header
    else:
        rows = kept[top:]
        width = _usual_width(rows)
        width -= not any(any(row.cells[width - 1 :]) for row in rows)  # a separator ends each row
        header = [f"column {at + 1}" for at in range(width)]
        notify(f"Line {first.line} is not a header: the columns are 'column 1', 'column 2', …")
    used = {first.line, *(row.line for row in rows)}
    if passed := [record.line for record in records if record.line not in used]:
        notify(f"Passed over titles, notes or totals in line {some(passed)}.")
    _check_widths(rows, len(header))
    return header, rows


def _is_header(cells: list[str], columns: list[Sequence[str]], expected: bool) -> bool:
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


def _heads_numbers(cells: list[str], columns: list[Sequence[str]]) -> bool:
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


def _without_comments(records: list[Record]) -> list[Record]:
    """A header or a name may start with # too, but then its row is as wide as the others."""
    width = max(_usual_width(records), 2)
    kept = [r for r in records if len(r.cells) >= width or not r.cells[0].startswith(_COMMENTS)]
    return kept or records


def _without_margin(records: list[Record]) -> list[Record]:
    left = min(next(at for at, cell in enumerate(r.cells) if cell) for r in records)
    return [Record(line, cells[left:]) for line, cells in records] if left else records


def _first_full_row(records: list[Record]) -> int:
    """How many titles, notes and group headings come before the header."""
    # The corner above the row names counts, filled or not.
    filled = [1 + sum(map(bool, record.cells[1:])) for record in records]
    full = min(max(filled), _usual_width(records))
    top = next(at for at, count in enumerate(filled) if 2 * count > full)
    for at in range(top + 1, min(top + 10, len(records))):
        if filled[at] > filled[top] and _heads_numbers(
            records[at].cells, _columns(records[at + 1 :])
        ):
            return at
    return top


def _without_units(rows: list[Record]) -> list[Record]:
    """Drop a first row that has something other than a number above numbers, and nothing else."""
    if len(rows) < 3:
        return rows
    pairs = list(zip(rows[0].cells, map(is_numeric, _columns(rows[1:])), strict=False))
    units = [cell for cell, numeric in pairs if numeric]
    is_units = (
        any(units)
        and not any(map(is_number, units))
        and not gaps_among(set(units) - {""})
        and all(cell in {"", "-"} for cell, numeric in pairs if not numeric)
        and not {cell.lower() for cell in units} & {"x", "yes", "no", "true", "false"}
    )
    return rows[1:] if is_units else rows


def _without_totals(rows: list[Record]) -> list[Record]:
    """Drop a last row that is called Total and holds the sum of a column."""
    if len(rows) < 3 or not any(map(_TOTAL.fullmatch, rows[-1].cells)):
        return rows
    for *cells, last in zip_longest(*(row.cells for row in rows), fillvalue=""):
        if (total := _amount(last)) not in {0, 1} and isclose(
            total, sum(map(_amount, cells)), rel_tol=0.01
        ):
            return rows[:-1]
    return rows


def _amount(cell: str) -> float:
    number = parse_number(cell)
    return float(next(iter(number.readings.values()))) if number else float(cell.lower() == "x")


def _check_widths(rows: list[Record], width: int) -> None:
    """Refuse rows whose cells may have slid into the wrong columns."""
    whole = [row for row in rows if len(row.cells) >= width]
    short = [row for row in rows if len(row.cells) < width]
    odd = [row for row in whole if any(row.cells[width:])]
    # Some programs and people leave out the empty cells at the end of a row. That is believable
    # where the last column is often empty or holds only crosses.
    endings = {row.cells[width - 1] for row in whole}
    if short and "" not in endings and len(endings) != 1 and len(short) < max(3, len(rows) / 10):
        odd += short
    if odd:
        line, cells = min(odd)
        raise InputError(
            f"Line {line}, which starts with {quoted(cells[0])}, has {len(cells)} cells where the "
            f"table has {width} columns. Mend it, and put quotes round cells that hold a separator."
        )


def _columns(rows: list[Record]) -> list[Sequence[str]]:
    """The top of each column."""
    return list(zip_longest(*(row.cells for row in rows[:_LOOK_AHEAD]), fillvalue=""))


def _usual_width(rows: list[Record]) -> int:
    """The length of row that accounts for the most cells."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: width * widths[width])
