"""Rendering the pages of a PDF file with PDFium, one at a time and without annotations.

PDFium is only ever entered through `with_document`, which bounds what a file may cost. A page's
own coordinates are in its units, which are points (1/72 inch) unless it sets a UserUnit.
"""

import ctypes
import io
import math
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from latticedb.arrays import Floats, Pixels
from latticedb.errors import InputError
from latticedb.formats.bounded import LargeImage, allow_pixels, run_bounded
from latticedb.formats.limits import check_pages, check_pixels

Result = TypeVar("Result")

DPI = 300
"""Pixels to an inch at which every page is rendered. It is the usual resolution of scans."""
# Pixels per point. Sizes are rounded up, so a slightly smaller scale keeps a scanned page from
# gaining a pixel.
_SCALE = DPI / 72 * (1 - 1e-6)
_PREVIEW_SIDE = 1024
"""Pixels in the preview that is checked for colour. Even a hairline is drawn one pixel wide."""
# As PDFium writes a page: keys in order, and a number or a reference to one.
_USER_UNIT = re.compile(rb"/Type/Page/UserUnit ([\d.]+)( 0 R)?")


def with_document(pdf: Path | bytes, read: Callable[[Any], Result]) -> Result:
    """Open the file in a worker process, and return `read(document)`. `read` must be picklable."""
    if isinstance(pdf, bytes):
        return run_bounded(partial(_open_and_read, pdf, read), len(pdf))
    # The worker may have been started in another folder.
    return run_bounded(partial(_open_and_read, pdf.resolve(), read), pdf.stat().st_size)


def _open_and_read(pdf: Path | bytes, read: Callable[[Any], Result]) -> Result:
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(pdf)) as document:
            return read(document)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{error} Save the PDF again, without a password.") from error


def count_pdf_pages(pdf: Path | bytes) -> int:
    count = with_document(pdf, len)
    check_pages(count)
    return count


def pdf_page(
    pdf: Path | bytes,
    index: int,
    box: Sequence[float] | None = None,
    zoom: float = 1,
    shift: Sequence[float] | None = None,
) -> Pixels:
    """Render a page, counted from 0, at `DPI` pixels to an inch of its true size.

    `box` (x0, y0, x1, y1) selects a part in those pixels, and `zoom` enlarges the result. `shift`
    moves the drawing by so many pixels across and down, which may be fractions.
    """
    draw = partial(_draw_page, index=index, box=box, zoom=zoom, shift=shift)
    return with_document(pdf, draw).pixels


def _draw_page(
    document: Any,
    index: int,
    box: Sequence[float] | None,
    zoom: float,
    shift: Sequence[float] | None,
) -> LargeImage:
    scale = zoom * _SCALE * _user_unit(document, index)
    _show_fields(document)
    with closing(document[index]) as page:
        width, height = (math.ceil(side * scale) for side in page.get_size())
        if shift is not None:
            _move_drawing(page, width, height, shift)
        wanted = np.multiply(box, zoom) if box else [0, 0, width, height]
        left, top, right, bottom = np.clip(np.rint(wanted), 0, [width, height] * 2).tolist()
        if left >= right or top >= bottom:
            raise InputError("The box holds nothing of the page. Choose another.")
        check_pixels(right - left, bottom - top)
        margins = left, height - bottom, width - right, top
        # pypdfium2 rounds each margin up to whole pixels, so half a pixel is taken off.
        crop = [(margin - 0.5) / scale for margin in margins]
        grey = not _has_colour(page)
        # The limits rise only now, so that a page whose preview is too costly is refused sooner.
        allow_pixels((right - left) * (bottom - top))
        return LargeImage(rendered(page, scale, grey=grey, crop=crop))


def rendered(page: Any, scale: float, *, grey: bool, crop: Sequence[float] = (0,) * 4) -> Pixels:
    """A PDFium page without its annotations, at `scale` pixels to its unit."""
    from pypdfium2 import PdfBitmap

    pixels = np.empty(0, np.uint8)

    def new_bitmap(width: int, height: int, format: int, rev_byteorder: bool) -> Any:
        """A bitmap in NumPy's memory, which comes in huge pages and so is far quicker to fill."""
        nonlocal pixels
        pixels = np.empty((height, width) if grey else (height, width, 3), np.uint8)
        buffer = (ctypes.c_ubyte * pixels.size).from_buffer(pixels.data)
        return PdfBitmap.new_native(width, height, format, rev_byteorder, buffer)

    options = {"draw_annots": False, "rev_byteorder": True, "bitmap_maker": new_bitmap}
    page.render(scale, crop=crop, grayscale=grey, **options).close()
    return pixels


def pixel_matrix(page: Any, width: int, height: int) -> Floats:
    """The matrix that takes a row (x, y, 1) in the page's units to (x, y) in its pixels."""
    from pypdfium2 import PdfPosConv

    to_page = PdfPosConv(page, (0, 0, width, height, 0)).to_page
    corners = [(0, 0), (width, 0), (0, height)]
    on_page = [(*to_page(*corner), 1) for corner in corners]
    return np.asarray(np.linalg.solve(on_page, corners), np.float64)


def _move_drawing(page: Any, width: int, height: int, shift: Sequence[float]) -> None:
    """Move the page's drawing by `shift` pixels.

    PDFium places a page by whole pixels only, so the paper is moved the other way instead.
    """
    in_units = np.linalg.solve(pixel_matrix(page, width, height)[:2].T, np.asarray(shift))
    paper = np.subtract(page.get_bbox(), np.tile(in_units, 2)).tolist()
    page.set_mediabox(*paper)
    page.set_cropbox(*paper)


def _has_colour(page: Any) -> bool:
    """Whether the page has any colour. If not, it is rendered in a third of the memory."""
    preview = rendered(page, _PREVIEW_SIDE / max(page.get_size()), grey=False)
    red, green, blue = np.moveaxis(preview, 2, 0)
    return bool((red != green).any() or (green != blue).any())


def _show_fields(document: Any) -> None:
    """Have form fields drawn, although annotations are not, and without a viewer's tint."""
    from pypdfium2.raw import FORMTYPE_ACRO_FORM, FPDF_SetFormFieldHighlightAlpha

    # A page taken out of a form keeps its fields, but its new file does not declare a form.
    document.get_formtype = lambda: FORMTYPE_ACRO_FORM
    document.init_forms()
    FPDF_SetFormFieldHighlightAlpha(document.formenv, 0)


def _user_unit(document: Any, index: int) -> float:
    """Return the page's UserUnit: the number of points in one of its units, usually 1.

    PDFium has no call for it. So the page is saved as a file of its own, which PDFium neither
    compresses nor encrypts, and the value is read from those bytes.
    """
    from pypdfium2 import PdfDocument

    with closing(PdfDocument.new()) as copy:
        copy.import_pages(document, [index])
        copy.save(saved := io.BytesIO())
    found = _USER_UNIT.search(saved.getbuffer())
    if found and found[2]:  # It is a reference to an object that holds the number.
        found = re.search(rb"\n%b 0 obj\s+([\d.]+)" % found[1], saved.getbuffer())
    return (float(found[1]) if found else 0) or 1
