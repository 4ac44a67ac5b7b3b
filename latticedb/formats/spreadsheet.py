"""Writing CSV that is safe from formula injection: a spreadsheet shows each cell as text."""

import csv
import re
from collections.abc import Iterable
from types import SimpleNamespace

from latticedb.formats.numbers import is_plain

_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")


def safe_cell(value: object) -> str:
    """The value as text, behind an apostrophe if it could be taken for a formula."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not is_plain(text) else text


def plain_cell(text: str) -> str:
    """Undo `safe_cell`, so that a file that LatticeDB wrote reads back the same."""
    return text[1:] if text.startswith("'") and safe_cell(text[1:]) == text else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows of safe cells, each ending in a line feed."""
    # Told to end rows in \n, Python 3.11 would not quote a cell with \r, which also ends a row.
    # `writerow` returns what `write` returns, which here is the line itself.
    line = csv.writer(SimpleNamespace(write=str)).writerow
    return "".join(line(map(safe_cell, row)).removesuffix("\r\n") + "\n" for row in rows)


def csv_download(rows: Iterable[Iterable[object]]) -> str:
    """`csv_text` behind a byte order mark, without which Excel does not read it as UTF-8."""
    return "\ufeff" + csv_text(rows)
