"""A workbook's percentages, which it stores as 0.12 and shows as 12%.

Under a header such as `margin %` the two mean different numbers, so there a cell is read as it is
shown, like the same cell of the workbook's CSV file. Calamine does not report formats.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from itertools import islice

from latticedb.formats.values import is_percent_header

_HEADER_ROWS = 20
"""Rows at the top of a sheet in which a header is sought."""
_FORMAT_ROWS = 1000
"""Rows whose formats are read, which is slow. Later cells are formatted like those above them."""
_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_ODS_PERCENTAGE = re.compile(rb'<[^<>]*office:value-type="percentage"[^<>]*>')
_ODS_VALUE = re.compile(rb'office:value="([-+.\deE]+)"')


def shown_percentages(
    file: io.BytesIO, sheet: str, corner: tuple[int, int], rows: Sequence[Sequence[object]]
) -> Iterator[tuple[int, int, str]]:
    """Yield the row, column and shown text of each percentage under a header that says per cent.

    `rows` are the sheet's typed cells. They start at `corner`, which is a row and a column.
    """
    columns = {
        at
        for row in rows[:_HEADER_ROWS]
        for at, cell in enumerate(row)
        if isinstance(cell, str) and is_percent_header(cell)
    }
    if not columns or not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else None
    stored = _ods_percentages(content or b"")
    formats = {} if content else _xlsx_formats(file, sheet, corner, columns)
    for column in columns:
        is_percentage = False
        for line, row in enumerate(rows):
            value = row[column]
            if isinstance(value, bool) or not isinstance(value, int | float):
                continue
            is_percentage = (
                value in stored if content else formats.get((line, column), is_percentage)
            )
            if is_percentage:
                yield line, column, _percentage_text(value)


def _percentage_text(fraction: float) -> str:
    """Write 0.12 as 12%, to the 15 significant digits that a spreadsheet keeps."""
    percent = Decimal(f"{fraction:.15g}").scaleb(2).normalize()
    # 1.234% could be read as 1234%, and 1.2340% cannot.
    padding = "0" if percent.as_tuple().exponent == -3 else ""
    return f"{percent:f}{padding}%"


def _ods_percentages(content: bytes) -> set[float]:
    """The values that an OpenDocument file's XML declares to be percentages, in any cell."""
    tags = _ODS_PERCENTAGE.findall(content)
    return {float(value[1]) for value in map(_ODS_VALUE.search, tags) if value}


def _xlsx_formats(
    file: io.BytesIO, sheet: str, corner: tuple[int, int], columns: Collection[int]
) -> dict[tuple[int, int], bool]:
    """Whether each of the first cells in these columns is formatted as a percentage."""
    from openpyxl import load_workbook

    top, left = corner
    with warnings.catch_warnings(action="ignore"):  # about parts that it could not write back
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        book[sheet].reset_dimensions()  # some programs state them wrongly
        rows = book[sheet].iter_rows(top + 1, None, left + 1, left + max(columns) + 1)
        return {
            (line, column): "%" in _LITERAL_TEXT.sub("", row[column].number_format or "")
            for line, row in enumerate(islice(rows, _FORMAT_ROWS))
            for column in columns
        }
