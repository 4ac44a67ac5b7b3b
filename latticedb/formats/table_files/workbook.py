"""Reading Excel and OpenDocument workbooks, with Calamine."""

import io
import re
import zipfile
import zlib
from functools import partial, reduce
from itertools import islice
from pathlib import Path
from typing import IO

from latticedb.errors import InputError
from latticedb.formats.disk import read_bytes
from latticedb.formats.limits import check_bytes, check_sheet
from latticedb.formats.numbers import has_ambiguous_decimal
from latticedb.formats.table_files.grid import Declared, Grid, Record, cell_text
from latticedb.formats.table_files.percentages import shown_percentages
from latticedb.messages import Notify, quoted, some

_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d{1,9})"[^<>/]{0,150}>')
_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")')
_PIECE_BYTES = 1 << 20
"""A sheet's XML is searched in pieces of this size, to bound memory."""
_OVERLAP_BYTES = 200
"""Pieces overlap by more than `_FILLED_CELL` can match, so that no cell is lost between two."""
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError, IndexError)


def read_workbook(path: Path, notify: Notify) -> Grid:
    """Read the first visible sheet that has more than one row and column, or else the first."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file = io.BytesIO(read_bytes(path))
    is_ods = path.suffix.lower() == ".ods"
    try:
        _check_size(file)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheet_named = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
        sheets = map(sheet_named, names)
        tables = (sheet for sheet in sheets if min(sheet.height, sheet.width) > 1)
        sheet = next(tables, None) or sheet_named((names or book.sheet_names)[0])
        merged = [] if is_ods else sheet.merged_cell_ranges
    except (CalamineError, *_DAMAGE_ERRORS) as error:
        raise InputError(f"The workbook cannot be read ({error}). Save it as CSV.") from error
    check_sheet(sheet.height, sheet.width)
    if others := [name for name in names if name != sheet.name]:
        notify(f"Read the sheet {quoted(sheet.name)} of {path.name}, not {some(others)}.")
    top, left = sheet.start or (0, 0)
    typed = sheet.to_python()
    rows = [list(map(cell_text, row)) for row in typed]
    try:
        for line, column, text in shown_percentages(file, sheet.name, (top, left), typed):
            rows[line][column] = text
    except (*_DAMAGE_ERRORS, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise InputError(f"Its formats cannot be read ({error}). Save it as CSV.") from error
    for (first_row, first_column), (last_row, last_column) in sorted(merged):
        # A range that starts outside the filled area has an empty first cell, and nothing to copy.
        if first_row >= top and first_column >= left:
            lines = range(first_row - top, last_row - top + 1)
            _unmerge(rows, lines, first_column - left, last_column - left + 1)
    numbers = {cell for row in typed for cell in row if isinstance(cell, float)}
    exact = set(filter(has_ambiguous_decimal, map(cell_text, numbers)))
    return Grid([Record(*each) for each in enumerate(rows, top + 1)], Declared(exact=exact))


def _unmerge(rows: list[list[str]], lines: range, start: int, stop: int) -> None:
    """Copy a merged range's value into all its cells. A title or note stays one cell wide.

    The range covers the rows `lines`, and the columns from `start` up to `stop`.
    """
    if lines[0] >= len(rows) or start >= len(first := rows[lines[0]]):
        return
    stop = min(stop, len(first))
    below_header = any(all(row[start:stop]) for row in islice(rows, lines[0]))
    if not (below_header and any(first[:start] + first[stop:])):
        stop = start + 1
    for row in rows[lines[0] : lines[-1] + 1]:
        row[start:stop] = [first[start]] * (stop - start)


def _check_size(file: io.BytesIO) -> None:
    """Refuse a workbook that is too large once unpacked, or an .ods file with merged rows."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
            for name in filter(_SHEET_FILE.fullmatch, archive.namelist()):
                with archive.open(name) as sheet:
                    check_sheet(*_used_extent(sheet))
            # Calamine does not report an OpenDocument's merged cells.
            if "content.xml" in archive.namelist() and _MERGED_ROWS.search(
                archive.read("content.xml")
            ):
                raise InputError("Its cells are merged across rows. Save it as .xlsx.")
    file.seek(0)


def _used_extent(sheet: IO[bytes]) -> tuple[int, int]:
    """The last row and column in use. Calamine allocates up to there, and aborts if it cannot."""
    rows = 0
    columns = 0
    text = b""
    while piece := sheet.read(_PIECE_BYTES):
        text = text[-_OVERLAP_BYTES:] + piece
        if addresses := _FILLED_CELL.findall(text):
            letters, numbers = map(set, zip(*addresses, strict=True))
            rows = max(rows, *map(int, numbers))
            columns = max(columns, *map(_column_number, letters))
    return rows, columns


def _column_number(letters: bytes) -> int:
    """Convert a column's letters to its number: A is 1, and AA is 27."""
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
