"""The cells of a table file, before anything is known of their meaning."""

from dataclasses import dataclass
from datetime import datetime, time
from typing import NamedTuple

from latticedb.formats.names import clean_text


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
        return repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return clean_text(str(value))
