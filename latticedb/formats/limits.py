"""How large an input may be. Each limit is checked before the memory is used up."""

from typing import NamedTuple

from latticedb.errors import LimitError

MAX_FILE_BYTES = 500_000_000
"""The size of a table or a context file. A workbook or a Parquet file counts as unpacked."""
MAX_XML_BYTES = 100_000_000
MAX_XML_TAGS = 4_000_000
MAX_XML_DEPTH = 200
MAX_CELLS = 50_000_000
"""Rows × columns of a table."""
MAX_SHEET_CELLS = 20_000_000
"""From the first cell of a worksheet to its last."""
MAX_ATTRIBUTES = 100_000
"""Attributes of a context, or columns of a table."""
MAX_OBJECTS = 10_000_000
MAX_INCIDENCES = 500_000_000
"""Objects × attributes of a context whose file spells out every cell."""
MAX_CROSSES = MAX_FILE_BYTES // 2
"""Crosses of a context that is given as lists. Each takes at least two bytes of its file."""
MAX_PIXELS = 175_000_000
"""Pixels of an image or a page. An A0 sheet at 300 dpi has 140 million."""
MAX_PAGES = 10_000
"""Pages of a PDF file. One of a kilobyte can list the same page a million times."""
MAX_DRAWING_SECONDS = 120
MAX_DRAWING_MEMORY = 8_000_000_000
"""Bytes. These two hold for a page of a PDF or SVG file of any size."""
MAX_COSTLY_PAGES = 3
"""Once so many pages of a file have used up their allowance, its other pages are not tried."""


class Allowance(NamedTuple):
    """What drawing one page may cost before it is stopped."""

    seconds: float
    """Of processor time."""
    memory: float
    """In bytes."""


def drawing_allowance(file_bytes: int, pixels: float) -> Allowance:
    """What may be spent on drawing one page, or on reading its text and strokes.

    Real drawings are costly only if their files or their pages are large. A plan of 525,000 paths
    in 3 MB takes about 2 seconds and 0.7 GB, so a machine may be many times slower than that.
    An A0 sheet with three translucent layers that cover it takes about 10 seconds and 3 GB.
    """
    megabytes = file_bytes / 1e6
    megapixels = pixels / 1e6
    # Each is a base amount, plus so much for each megabyte and for each megapixel.
    seconds = 8 + 10 * megabytes + 0.2 * megapixels
    gigabytes = 1.5 + 0.5 * megabytes + 0.03 * megapixels
    return Allowance(min(seconds, MAX_DRAWING_SECONDS), min(gigabytes * 1e9, MAX_DRAWING_MEMORY))


def check_bytes(count: int, limit: int = MAX_FILE_BYTES) -> None:
    _check(count, limit, "bytes", "Split it, or save only what is needed.")


def check_xml(data: bytes) -> None:
    check_bytes(len(data), MAX_XML_BYTES)
    _check(data.count(b"<"), MAX_XML_TAGS, "tags", "Save a context as .cxt, or a drawing as PNG.")


def check_table(rows: int, columns: int) -> None:
    _check(columns, MAX_ATTRIBUTES, "columns", "Keep fewer.")
    _check(rows, MAX_OBJECTS, "rows", "Split the table.")
    check_cells(rows * columns)


def check_cells(count: int) -> None:
    _check(count, MAX_CELLS, "cells", "Split the table, or keep fewer columns.")


def check_sheet(rows: int, columns: int) -> None:
    _check(rows * columns, MAX_SHEET_CELLS, "cells", "Clear stray cells, or save it as CSV.")


def check_lists(objects: int, attributes: int, crosses: int = 0) -> None:
    """Check a context that is given as lists of its crosses."""
    _check(attributes, MAX_ATTRIBUTES, "attributes", "Keep fewer.")
    _check(objects, MAX_OBJECTS, "objects", "Keep fewer.")
    _check(crosses, MAX_CROSSES, "crosses", "Keep fewer objects.")


def check_context(objects: int, attributes: int) -> None:
    """Check a context whose file spells out every cell."""
    check_lists(objects, attributes)
    remedy = "Keep fewer of either, or use a .dat file, which lists only the crosses."
    _check(objects * attributes, MAX_INCIDENCES, "objects × attributes", remedy)


def check_pixels(width: float, height: float) -> None:
    _check(width * height, MAX_PIXELS, "pixels", "Scale it down or cut it into parts.")


def check_pages(count: int) -> None:
    _check(count, MAX_PAGES, "pages", "Split the file.")


def _check(count: float, limit: int, unit: str, remedy: str) -> None:
    if count > limit:
        raise LimitError(f"It has {count:,.0f} {unit}, past the limit of {limit:,}. {remedy}")
