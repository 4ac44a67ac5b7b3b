"""Table detection: finding the table among a file's rows, without its titles, units and totals.

Of these five rows, `find_table` takes the second for the header and the next two for the table:

    Sales in March
    shop,amount
    north,12
    south,30
    Total,42

The user is told of every filled row that is left out. Whether a row is the header is decided in
`headers`.
"""

import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise, zip_longest
from math import isclose

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.numbers import is_number, parse_number
from latticedb.formats.table_files.grid import Record, as_frame, is_comment
from latticedb.formats.table_files.headers import (
    SAMPLE_ROWS,
    could_be_header,
    has_known_names,
    is_header,
    sample_columns,
    without_repeated_header,
)
from latticedb.formats.values import kind_of
from latticedb.messages import Notify, quoted, some

_HEADER_SEARCH_ROWS = 10
"""Rows in which a fuller header is sought, from the first that is more than half full. That one
may be a note or a row of group headings. Much further down, a fuller row is more likely data."""
_SUM_TOLERANCE = 0.01
"""The relative error that a total may have, since the cells may be shown rounded."""
_MIN_ROWS_WITH_TOTAL = 3
"""A total is believed only below at least two rows, since a single row equals its own sum."""
_MIN_NAMED_ROWS = 3
"""So many rows must each have their own name before a row without one stands out."""
_HABITUAL_SHORT_ROWS = 3
_ROWS_PER_HABITUAL_SHORT_ROW = 10
"""Short rows are the writer's habit, not a slip, if there are three and one row in ten is short."""
_NO_VALUE = {"", "-"}
_NUMBERED_COLUMN = re.compile(r"column \d+")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_MEASURE = (
    r"(?:[kMGdcmµμun]?(?:m|g|s|[lL]|mol|Hz|Pa|W|Wh|V|A|J|N|B|bar|cal)[23²³]?|°[CF]?|deg ?[CF]?|K"
    r"|min|h|hrs?|d|t|ha|in|ft|lbs?|oz|mph|rpm|ppm|ppb|psi|mmHg|bpm|IU|U|yrs?|pcs|count|USD|EUR|GBP"
    r"|(?:year|month|week|day|hour|minute|second|unit)s?|[%‰$€£¥])"
)
_UNIT = re.compile(rf"\(\D.*\)|\[.+\]|(?:1/)?{_MEASURE}(?:[/·* ]\d*{_MEASURE})*")


def find_table(
    records: list[Record],
    header: bool | None,
    header_is_usual: bool,
    known_columns: Collection[str],
    notify: Notify,
) -> pd.DataFrame:
    """Find the table in a file's rows, and return its text cells, indexed by line number.

    If `header` is None, the cells decide whether the first row is a header. Where they leave that
    open, `header_is_usual` says whether this kind of file usually has one. `known_columns` are
    those of the lattice that the table is for. An empty cell is returned as empty text.
    """
    filled = [record for record in records if any(record.cells)]
    if not filled:
        raise InputError("The file holds no table. Save or export it again.")
    # Where columns are identified by their position, an empty one must not be dropped.
    by_position = header is False or (
        bool(known_columns) and all(map(_NUMBERED_COLUMN.fullmatch, known_columns))
    )
    first, *rows = _without_comments_and_titles(filled, by_position)

    if header is None:
        header = has_known_names(first, known_columns) or (
            not by_position and is_header(first, rows, header_is_usual)
        )
        if not header:
            notify(f"Line {first.line} is not a header: the columns are 'column 1', 'column 2', …")

    if header:
        rows = _without_totals(_without_units(without_repeated_header(first, rows)))
        names = ["", *first.cells] if _has_row_names(rows, len(first.cells)) else first.cells
    else:
        rows = [first, *rows]
        names = _numbered_names(rows, by_position)

    used_lines = {first.line, *(row.line for row in rows)}
    if skipped := [record.line for record in filled if record.line not in used_lines]:
        notify(f"Passed over titles, notes or totals in line {some(skipped)}.")
    _check_widths(rows, len(names))
    if rows and len(filled) < len(records):
        rows = sorted(rows + _empty_rows(records, first.line, rows[-1].line, len(names)))
    return as_frame(names, rows)


def _without_comments_and_titles(records: list[Record], by_position: bool) -> list[Record]:
    """Drop comments, an empty left margin, and whatever stands above the table."""
    # A row that starts with # is data if it has the table's width, and more than one cell.
    data_width = max(_usual_width(records), 2)
    kept = [row for row in records if len(row.cells) >= data_width or not is_comment(row)]
    kept = kept or records
    if by_position:
        return kept[_start_without_header(kept[:SAMPLE_ROWS]) :]
    kept = _without_margin(kept)
    return kept[_start_below_titles(kept[:SAMPLE_ROWS]) :]


def _without_margin(records: list[Record]) -> list[Record]:
    """Drop the columns on the left that are empty in every row."""
    if any(record.cells[0] for record in records):
        return records
    left = min(next(at for at, cell in enumerate(r.cells) if cell) for r in records)
    return [Record(line, cells[left:]) for line, cells in records]


def _start_without_header(records: list[Record]) -> int:
    """The index of the first row of a table that is known to have no header.

    A partly filled row may be data, so only a line without delimiters is taken for a title.
    """
    width = min(_usual_width(records), 2)
    return next((at for at, record in enumerate(records) if len(record.cells) >= width), 0)


def _start_below_titles(records: list[Record]) -> int:
    """The index of the table's first row, below any titles, notes and group headings."""
    # The first cell counts even if it is empty, as the corner above row names is.
    filled_counts = [1 + sum(map(bool, record.cells[1:])) for record in records]
    full_count = min(max(filled_counts), _usual_width(records))
    start = next(at for at, count in enumerate(filled_counts) if count > full_count / 2)

    # A later row is the header if it is the fullest so far, and stands above numbers or dates.
    for at in range(start + 1, min(start + _HEADER_SEARCH_ROWS, len(records) - 1)):
        rows_below = records[at + 1 :]
        if filled_counts[at] > max(filled_counts[:at]) and could_be_header(records[at], rows_below):
            pairs = zip(records[at].cells, sample_columns(rows_below), strict=False)
            if any(cell and kind_of(column) != "text" for cell, column in pairs):
                return at

    # Sparse rows at the top are dropped only if they are lone texts, or if a header follows them.
    are_titles = all(
        filled_counts[at] == 1 and not is_number(records[at].cells[0]) for at in range(start)
    )
    return start if are_titles or could_be_header(records[start], records[start + 1 :]) else 0


def _numbered_names(rows: list[Record], by_position: bool) -> list[str]:
    """Return `column 1`, `column 2` and so on, for a table that has no header."""
    count = _usual_width(rows)
    # A delimiter at the end of every line does not make another column.
    if not by_position and not any(any(row.cells[count - 1 :]) for row in rows):
        count -= 1
    return [f"column {at + 1}" for at in range(count)]


def _empty_rows(records: list[Record], first_line: int, last_line: int, width: int) -> list[Record]:
    """The rows inside the table whose values are all missing.

    Such a row has delimiters, and a blank line has none. In a table of one column the two cannot
    be told apart, so there a blank line counts too.
    """
    empty = (row for row in records if first_line < row.line < last_line and not any(row.cells))
    return [row for row in empty if len(row.cells) > 1 or width == 1]


def _has_row_names(rows: list[Record], width: int) -> bool:
    """Whether each row starts with a name that has no header, as R writes its tables.

    Such names are distinct texts or rising numbers.
    """
    if not all(len(row.cells) == width + 1 for row in rows) or not any(r.cells[-1] for r in rows):
        return False
    names = [row.cells[0] for row in rows]
    if all(map(str.isdecimal, names)):
        return all(float(before) < float(after) for before, after in pairwise(names))
    return all(names) and len(set(names)) == len(names)


def _without_units(rows: list[Record]) -> list[Record]:
    """Drop a first row that has units of measurement above numbers, and nothing else."""
    if len(rows) < 2:
        return rows
    first = rows[0].cells
    columns = sample_columns(rows[1:])
    pairs = zip(first, columns, strict=False)
    filled = [(cell, below) for cell, below in pairs if cell not in _NO_VALUE]
    if filled:
        is_units = all(_UNIT.fullmatch(cell) and kind_of(below) != "text" for cell, below in filled)
    else:
        # A row of dashes means "no units" if it is the only row without a name. Otherwise the
        # dashes are missing values.
        names = set(columns[0]) - {""}
        others_are_named = len(names) == len(columns[0]) >= _MIN_NAMED_ROWS
        is_units = not first[0] and others_are_named and kind_of(names) == "text"
    return rows[1:] if is_units else rows


def _without_totals(rows: list[Record]) -> list[Record]:
    """Drop a last row that is called Total, and has nothing else but its columns' sums."""
    if len(rows) < _MIN_ROWS_WITH_TOTAL:
        return rows
    total_words = list(filter(_TOTAL.fullmatch, rows[-1].cells))
    if len(total_words) != 1:
        return rows
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    sums = [
        (last, _is_sum(last, cells))
        for *cells, last in columns
        if last not in _NO_VALUE and not _TOTAL.fullmatch(last)
    ]
    # A 0 or a 1 may be a cross that equals its column's sum by chance, so it is no evidence.
    if not any(adds_up and last not in {"0", "1"} for last, adds_up in sums):
        return rows
    if all(adds_up for _, adds_up in sums):
        return rows[:-1]
    if all(is_number(last) for last, _ in sums):
        raise InputError(
            f"Line {rows[-1].line} is called a total, but only some of its numbers are sums. "
            "Delete it or, if it is data, rename it."
        )
    return rows


def _is_sum(total: str, cells: list[str]) -> bool:
    """Whether the cells add up to `total` under either decimal mark. An x counts as 1."""

    def amount(cell: str, mark: str) -> float:
        number = parse_number(cell)
        return float(number.readings.get(mark, "nan")) if number else float(cell.lower() == "x")

    return is_number(total) and any(
        isclose(
            amount(total, mark), sum(amount(cell, mark) for cell in cells), rel_tol=_SUM_TOLERANCE
        )
        for mark in ".,"
    )


def _check_widths(rows: list[Record], width: int) -> None:
    """Refuse rows whose cells may have slid into the wrong columns."""
    complete = [row for row in rows if len(row.cells) >= width]
    short = [row for row in rows if len(row.cells) < width]
    suspect = [row for row in complete if any(row.cells[width:])]
    # Some programs and people leave out the empty cells at the end of a row. That is believable
    # if the last column is empty elsewhere too, holds only crosses, or is often left out.
    last_values = {row.cells[width - 1] for row in complete}
    is_habit = len(short) >= max(_HABITUAL_SHORT_ROWS, len(rows) / _ROWS_PER_HABITUAL_SHORT_ROW)
    if not ("" in last_values or len(last_values) == 1 or is_habit):
        suspect += short
    if suspect:
        line, cells = min(suspect)
        raise InputError(
            f"Line {line}, which starts with {quoted(cells[0])}, has {len(cells)} cells where the "
            f"table has {width} columns. Mend it, and put quotes round cells that hold a separator."
        )


def _usual_width(rows: list[Record]) -> int:
    """The length of row that accounts for the most cells, so that many short notes do not win."""
    row_counts = Counter(len(row.cells) for row in rows)
    return max(row_counts, key=lambda width: width * row_counts[width])
