"""A PDF file of users' own pages, with boxes as annotations that any viewer can list or delete."""

import ctypes
import io
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from latticedb.arrays import Grey
from latticedb.formats.images import is_pdf, read_page
from latticedb.formats.pdf import DPI, PDFIUM

_POINTS = 72 / DPI  # in a pixel
_PEN = 3  # pixels; drawn outside the box, so that it hides none of the symbol


class Annotation(NamedTuple):
    box: tuple[int, int, int, int]
    """In the page's pixels."""
    colour: tuple[int, int, int]
    subject: str
    note: str


class AnnotatedPage(NamedTuple):
    """A page of a PDF or image file, counted from 0, and its size in pixels."""

    source: Path | bytes
    number: int
    size: tuple[int, int]
    annotations: Sequence[Annotation]


def annotated_pdf(pages: Iterable[AnnotatedPage]) -> bytes:
    """A PDF's pages are copied as they are. An image becomes a page at 300 dpi, without loss."""
    import pypdfium2

    with PDFIUM:
        document = pypdfium2.PdfDocument.new()
    try:
        for source, run in groupby(pages, lambda page: page.source):
            own = list(run)
            if is_pdf(source):
                _append(document, source, [page.number for page in own], own)
            else:
                for page in own:
                    _append(document, _image_as_pdf(read_page(source, page.number)), [0], [page])
        with PDFIUM:
            return _saved(document)
    finally:
        with PDFIUM:
            document.close()


def _append(
    document: Any, pdf: Path | bytes, numbers: list[int], pages: Sequence[AnnotatedPage]
) -> None:
    """One import for all, so that the pages go on sharing their fonts."""
    import pypdfium2

    with PDFIUM, closing(pypdfium2.PdfDocument(pdf)) as original:
        first = len(document)
        document.import_pages(original, numbers)
        for at, marked in enumerate(pages, first):
            with closing(document[at]) as page:
                to_page = pypdfium2.PdfPosConv(page, (0, 0, *marked.size, 0)).to_page
                pen = _PEN * page.get_width() / marked.size[0]
                for annotation in marked.annotations:
                    x0, y0, x1, y1 = annotation.box
                    xs, ys = zip(to_page(x0, y0), to_page(x1, y1), strict=True)
                    sides = min(xs) - pen, max(ys) + pen, max(xs) + pen, min(ys) - pen
                    _annotate(page, sides, pen, annotation)


def _annotate(page: Any, sides: Sequence[float], pen: float, annotation: Annotation) -> None:
    """`sides` are left, top, right and bottom."""
    from pypdfium2 import raw

    square = raw.FPDFPage_CreateAnnot(page, raw.FPDF_ANNOT_SQUARE)
    raw.FPDFAnnot_SetRect(square, raw.FS_RECTF(*sides))
    raw.FPDFAnnot_SetColor(square, raw.FPDFANNOT_COLORTYPE_Color, *annotation.colour, 255)
    raw.FPDFAnnot_SetBorder(square, 0, 0, pen)
    raw.FPDFAnnot_SetFlags(square, raw.FPDF_ANNOT_FLAG_PRINT)
    texts = {b"T": "LatticeDB", b"Subj": annotation.subject, b"Contents": annotation.note}
    for key, text in texts.items():
        wide = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le", "replace"))
        raw.FPDFAnnot_SetStringValue(square, key, ctypes.cast(wide, raw.FPDF_WIDESTRING))
    raw.FPDFPage_CloseAnnot(square)


def _image_as_pdf(pixels: Grey) -> bytes:
    """Saved at once, which compresses it: PDFium would hold every page's pixels until the end."""
    import pypdfium2

    height, width = (side * _POINTS for side in pixels.shape)
    with (
        PDFIUM,
        closing(pypdfium2.PdfDocument.new()) as document,
        closing(document.new_page(width, height)) as page,
        closing(pypdfium2.PdfBitmap.from_pil(Image.fromarray(pixels))) as bitmap,
    ):
        image = pypdfium2.PdfImage.new(document)
        image.set_bitmap(bitmap)
        image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
        page.insert_obj(image)
        page.gen_content()
        return _saved(document)


def _saved(document: Any) -> bytes:
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()
