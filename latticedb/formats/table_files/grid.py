"""A file's rows as a grid of text cells, which is what the readers of tables produce."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import zip_longest
from typing import NamedTuple

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.limits import check_table
from latticedb.formats.names import clean_text
from latticedb.messages import float_text, some

ROW_NAMES = "row name"
"""What a first column without a header is called."""

_COMMENT = re.compile(r"[#%|]+(\s|$)|```")


class Record(NamedTuple):
    """A row of cells, and the line of the file or sheet on which it starts."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Declared:
    """What a source says of its cells, beyond their text."""

    categories: Collection[str] = ()
    """The columns that hold categories, whatever they look like."""
    exact: Collection[str] = ()
    """Cells such as 1.234 that were stored as numbers, so that their point is a decimal point."""
    usual_mark: str | None = None
    """The decimal mark that usually goes with the delimiter: a comma in a file of semicolons."""


@dataclass(frozen=True)
class Grid:
    """All the rows of a file, before the table is found. A blank line has no cells."""

    records: list[Record]
    declared: Declared = Declared()


def cell_text(value: object) -> str:
    """Return a typed value, such as a float or a date, as it would stand in a CSV file."""
    if value is None:
        return ""
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, datetime) and value.time() == time() and not value.utcoffset():
        return value.date().isoformat()
    return clean_text(str(value))


def as_frame(header: Sequence[str], rows: Sequence[Record]) -> pd.DataFrame:
    """Return the rows as a frame of text, indexed by line. Short rows are padded."""
    check_table(len(rows), max([len(header), *(len(row.cells) for row in rows)]))
    columns = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
    return named_columns(header, columns, [row.line for row in rows])


def named_columns(
    header: Sequence[str], columns: Sequence[Sequence[str]], lines: Sequence[int]
) -> pd.DataFrame:
    """Return a frame of the columns that have a name or a filled cell, indexed by `lines`."""
    if not lines:
        raise InputError("The table has no rows. Put some below its header, or give --no-header.")
    kept = [
        (name, column) for name, column in zip_longest(header, columns) if name or any(column or ())
    ]
    names = [name or (f"column {at + 1}" if at else ROW_NAMES) for at, (name, _) in enumerate(kept)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"Several columns are named {some(repeated)}. Give each its own name or, if the first "
            "row is data, --no-header."
        )
    cells = {name: column or "" for name, (_, column) in zip(names, kept, strict=True)}
    return pd.DataFrame(cells, index=lines, dtype="str")


def is_comment(record: Record) -> bool:
    """Whether the row starts as a comment does. The caller must also consider its width."""
    return _COMMENT.match(record.cells[0]) is not None
