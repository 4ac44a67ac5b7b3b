"""Finding the table in a grid: its header, its rows, and what people write around them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from math import isclose

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.grid import Grid, Record
from latticedb.formats.limits import check_table
from latticedb.formats.names import column_key
from latticedb.formats.notices import Notify, quoted, some
from latticedb.formats.numbers import is_number, is_plain, parse_number
from latticedb.formats.values import gaps_among, is_numeric

ROW_NAMES = "row name"
"""What a first column without a header is called."""

_LOOK_AHEAD = 200
_HEADER_WORDS = {"id", "name", "class", "label", "target"}
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def find_table(grid: Grid, expect_header: bool, notify: Notify) -> pd.DataFrame:
    """The cells under their columns' names, indexed by line. An empty cell is empty text."""
    header, rows = grid.header, grid.records
    if header is None:
        header, rows = _header_and_rows([r for r in rows if any(r.cells)], expect_header, notify)
    if not rows:
        raise InputError("The table has no rows. Put some below its header.")
    check_table(len(rows), len(header))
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
    others = [row for row in rows if row.cells != first.cells]
    if _is_header(first.cells, _columns(others), expect_header):
        header, rows = first.cells, _without_totals(_without_units(others))
        if rows and all(len(row.cells) == len(header) + 1 for row in rows):
            # R leaves out the header of its row names; other programs end rows with a separator.
            header = ["", *header] if any(row.cells[-1] for row in rows) else header
    else:
        header, rows = [f"column {at + 1}" for at in range(_span(kept[top:]))], kept[top:]
        notify(f"Line {first.line} is not a header: the columns are 'column 1', 'column 2', …")
    used = {first.line, *(row.line for row in rows)}
    if passed := [record.line for record in records if record.line not in used]:
        notify(f"Passed over titles, notes or totals in line {some(passed)}.")
    _check_widths(rows, len(header))
    return header, rows


def _without_comments(records: list[Record]) -> list[Record]:
    """A header or a name may start with # too, but then its row is as wide as the others."""
    [(width, _)] = Counter(len(r.cells) for r in records[-_LOOK_AHEAD:]).most_common(1)
    return [
        record
        for record in records
        if not record.cells[0].startswith("```")
        and not (record.cells[0].startswith(("#", "%", "|")) and len(record.cells) < width)
    ] or records


def _without_margin(records: list[Record]) -> list[Record]:
    left = min(next(at for at, cell in enumerate(r.cells) if cell) for r in records)
    return [Record(line, cells[left:]) for line, cells in records] if left else records


def _first_full_row(records: list[Record]) -> int:
    """How many titles, notes and group headings come before the header."""
    # The corner above the row names counts, filled or not.
    filled = [1 + sum(map(bool, record.cells[1:])) for record in records]
    top = next(at for at, count in enumerate(filled) if 2 * count > max(filled))
    for at in range(top + 1, min(top + 10, len(records))):
        if filled[at] > filled[top] and _heads_numbers(records[at], _columns(records[at + 1 :])):
            return at
    return top


def _heads_numbers(record: Record, columns: list[Sequence[str]]) -> bool:
    """Whether the row is all words, with numbers under some of them."""
    words = set(record.cells) - {""}
    if gaps_among(words) or any(map(is_number, words)) or len(words) < sum(map(bool, record.cells)):
        return False
    return any(c and is_numeric(below) for c, below in zip(record.cells, columns, strict=False))


def _is_header(cells: list[str], columns: list[Sequence[str]], expected: bool) -> bool:
    """A header's cells differ from those below them; a row of data looks like the other rows."""
    if _HEADER_WORDS.intersection(map(column_key, cells)):
        return True
    unlike = alike = 0
    for cell, below in zip(cells, columns, strict=False):
        if is_number(cell) or cell in gaps_among({cell, *below}):
            continue
        if cell in below:
            alike += 1
        elif is_numeric(below) or 2 * len(set(below)) <= len(below):
            unlike += 1
    if expected and not cells[0] and columns and all(columns[0]):
        return unlike >= alike or len(set(cells)) == len(cells)
    if unlike or alike:
        return unlike > alike or (expected and unlike == alike)
    numbers = [cell for cell in cells if is_number(cell)]
    return expected and (not numbers or _is_series(numbers))


def _is_series(numbers: list[str]) -> bool:
    """Whether numbers could head columns, as 0, 1, 2 or years or wavelengths do."""
    if not all(map(is_plain, numbers)):
        return False
    steps = [after - before for before, after in pairwise(map(float, numbers))]
    return set(steps) == {1} or (len(steps) > 4 and min(steps) > 0)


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
    return list(zip_longest(*(row.cells for row in rows[:_LOOK_AHEAD]), fillvalue=""))


def _span(rows: list[Record]) -> int:
    """The commonest number of cells in a row, without the empty ones that end every row."""
    [(width, _)] = Counter(len(row.cells) for row in rows).most_common(1)
    while width > 1 and not any(any(row.cells[width - 1 : width]) for row in rows):
        width -= 1
    return width
