"""Excel and OpenDocument workbooks."""

import io
import zipfile
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import read_bytes
from latticedb.formats.grid import Grid, Record, cell_text
from latticedb.formats.limits import check_bytes, check_table
from latticedb.formats.notices import Notify, quoted, some


def read_workbook(path: Path, notify: Notify) -> Grid:
    """The first visible sheet that holds a table rather than a column of notes."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    file = io.BytesIO(read_bytes(path))
    try:
        _check_unpacked_size(file)
        book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = map(book.get_sheet_by_name, names)
        tables = (sheet for sheet in sheets if min(sheet.height, sheet.width) > 1)
        sheet = next(tables, None) or book.get_sheet_by_index(0)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"The workbook cannot be read ({error}). Save it as CSV.") from error
    check_table(sheet.height, sheet.width)
    if others := [name for name in names if name != sheet.name]:
        notify(f"Read the sheet {quoted(sheet.name)} of {path.name}, not {some(others)}.")
    top, _ = sheet.start or (0, 0)
    rows = enumerate(sheet.to_python(), top + 1)
    return Grid([Record(line, list(map(cell_text, row))) for line, row in rows])


def _check_unpacked_size(file: io.BytesIO) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
    file.seek(0)
