"""Rows as an aligned table, CSV or JSON, a piece at a time."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from latticedb.formats.spreadsheet import csv_text

Row = Mapping[str, Any]
_ROWS_AT_ONCE = 1000  # enough to choose good column widths, and few enough to print at once
_SMALLEST_FIXED_POINT = 0.001  # a smaller number would show as 0.000, so it gets an exponent
_MAX_COLUMN_WIDTH = 60
"""In characters. A longer cell overflows in its own row, and does not widen the whole column."""
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_JSON = json.JSONEncoder(ensure_ascii=False)
_NESTED = (list, tuple, dict, bool)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def chunks(format: Format, columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """The rows as pieces of text, so that any number of them can be printed.

    Nothing is yielded until the first rows have arrived, so an early failure prints no header.
    Those rows also set the widths of a table's columns.
    """
    rest = iter(rows)
    first = list(islice(rest, _ROWS_AT_ONCE))
    parts = chain([first], iter(lambda: list(islice(rest, _ROWS_AT_ONCE)), []))
    if format is Format.JSON:
        for number, part in enumerate(parts):
            yield ("," if number else "[") + ",".join(f"\n{json_text(row)}" for row in part)
        yield "\n]\n"
    elif format is Format.CSV:
        yield _csv([columns])
        yield from (_csv([row.get(name) for name in columns] for row in part) for part in parts)
    else:
        layout = [_column_format(name, first) for name in columns]
        yield _line(layout, columns)
        for part in parts:
            yield "".join(_line(layout, [row.get(name) for name in columns]) for row in part)


def table_text(columns: Sequence[str], rows: Iterable[Row]) -> str:
    return "".join(chunks(Format.TABLE, columns, rows)).rstrip("\n")


def record_text(values: Row) -> str:
    """One line for each key, with the values aligned."""
    width = max(map(len, values))
    return "\n".join(
        f"{key:{width}}  {_cell_text(value)}".rstrip() for key, value in values.items()
    )


def json_text(value: object) -> str:
    return _JSON.encode(value)


def printable(text: str) -> str:
    """The text with control characters escaped, so that it cannot move the terminal's cursor."""
    return text if text.isprintable() else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    """The rows as CSV, in which lists, dictionaries and booleans are written as JSON."""
    return csv_text([json_text(v) if isinstance(v, _NESTED) else v for v in row] for row in rows)


def _column_format(name: str, rows: Sequence[Row]) -> str:
    """A column's format specification: numbers align right, and all else left."""
    values = [row[name] for row in rows if row.get(name) is not None]
    width = min(_MAX_COLUMN_WIDTH, max(len(_cell_text(value)) for value in [name, *values]))
    numeric = values and all(type(value) in (int, float) for value in values)
    return f"{'>' if numeric else '<'}{max(width, 1)}"


def _line(layout: Sequence[str], values: Sequence[Any]) -> str:
    return "  ".join(map(format, map(_cell_text, values), layout)).rstrip() + "\n"


def _cell_text(value: Any) -> str:
    match value:
        case str():
            return printable(value)
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return str(value)
        case float():
            is_fixed_point = not value or abs(value) >= _SMALLEST_FIXED_POINT
            return f"{value:.3f}" if is_fixed_point else f"{value:.2e}"
        case tuple() | list() if {*map(type, value)} <= {str}:  # a fast path for names
            return printable(", ".join(value))
        case list() | tuple() if not any(isinstance(item, list | tuple) for item in value):
            return ", ".join(map(_cell_text, value))
        case list() | tuple() | dict():
            return printable(json_text(value))
    return printable(str(value))
