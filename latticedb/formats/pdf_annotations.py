"""Writing marked copies of PDF files and images, with annotations that a viewer can delete."""

import io
import zlib
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pikepdf import Array, Dictionary, Matrix, Name, Page, Pdf, PdfError, Rectangle

from latticedb.errors import InputError
from latticedb.formats.images import is_pdf, read_colours
from latticedb.formats.pdf_joining import joined_pdf
from latticedb.formats.pdf_reading.rendering import DPI
from latticedb.messages import Notify

_POINTS_PER_PIXEL = 72 / DPI
_PEN_PIXELS = 3
"""The width of a mark's frame. It is drawn outside the box, so that it hides none of the symbol."""
_DASH_LENGTH = 6
"""The length of a dash, in widths of the pen."""
_PRINTED = 4
"""The annotation flag that has a mark printed with its page."""
_MATRIX_DECIMALS = 9
"""A turn leaves rounding errors where its matrix should have zeros. Rounding removes them."""
_AUTHOR = "LatticeDB"
_UNSIGNED = "Adding marks changes a document, so this marked copy is no longer signed."


class Annotation(NamedTuple):
    """A frame to draw around a box, with the subject and the note that a viewer shows for it."""

    box: tuple[int, int, int, int]
    """x0, y0, x1 and y1, in the page's pixels."""
    colour: tuple[int, int, int]
    subject: str
    note: str
    is_dashed: bool = False


class Panel(NamedTuple):
    """A picture to show in a box of the page's pixels. It is the first page of a PDF file."""

    box: tuple[int, int, int, int]
    pdf: bytes
    subject: str
    note: str


class AnnotatedPage(NamedTuple):
    """A page of a PDF or image file, counted from 0, and its size in pixels."""

    source: Path | bytes
    number: int
    size: tuple[int, int]
    annotations: Sequence[Annotation]
    panel: Panel | None = None


def annotated_pdf(pages: Iterable[AnnotatedPage], notify: Notify) -> bytes:
    """One PDF of the pages' files. A PDF file is kept whole, with any pages that are not given.

    An image becomes a page at 300 dpi, without loss.
    """
    by_source: dict[Path | bytes, list[AnnotatedPage]] = {}
    for page in pages:
        by_source.setdefault(page.source, []).append(page)
    try:
        with ExitStack() as stack:
            documents = [
                stack.enter_context(_annotated(source, its_pages, notify))
                for source, its_pages in by_source.items()
            ]
            return joined_pdf(documents)
    except PdfError as error:
        raise InputError(
            f"A PDF is too damaged to be marked ({error}). Save it again from a viewer."
        ) from error


def _annotated(source: Path | bytes, pages: Sequence[AnnotatedPage], notify: Notify) -> Pdf:
    """Open a PDF file, or make one from an image, and add the annotations to its pages."""
    if not is_pdf(source):
        document = Pdf.new()
        for marked in pages:
            _annotate(document, _add_image_page(document, marked), marked)
        return document
    # Read into memory, since a set may have more files than a process may hold open.
    document = Pdf.open(io.BytesIO(source if isinstance(source, bytes) else source.read_bytes()))
    for marked in pages:
        _annotate(document, document.pages[marked.number], marked)
    if _remove_signatures(document):
        name = "A document" if isinstance(source, bytes) else source.name
        notify(f"{name} is digitally signed. {_UNSIGNED} Keep the original as the signed one.")
    return document


def _annotate(document: Pdf, page: Page, marked: AnnotatedPage) -> None:
    to_page = _pixels_to_page(page, *marked.size)
    # The page is turned by quarters only, so one of these two is the scale and the other is 0.
    pen = _PEN_PIXELS * (abs(to_page.a) + abs(to_page.b))
    squares = []
    for annotation in marked.annotations:
        x0, y0, x1, y1 = annotation.box
        frame = Rectangle(x0 - _PEN_PIXELS, y0 - _PEN_PIXELS, x1 + _PEN_PIXELS, y1 + _PEN_PIXELS)
        squares.append(_square(document, to_page.transform(frame), pen, annotation))
    panels = [_free_text(document, to_page, marked.panel)] if marked.panel else []
    _add_annotations(document, page, squares + panels)


def _pixels_to_page(page: Page, width: int, height: int) -> Matrix:
    """From the pixels of the page as it is shown, cropped and turned, to its own coordinates."""
    media = Rectangle(page.mediabox)
    crop = Rectangle(page.cropbox)
    left = max(media.llx, crop.llx)
    bottom = max(media.lly, crop.lly)
    right = min(media.urx, crop.urx)
    top = min(media.ury, crop.ury)
    # Viewers pass over a crop box that leaves nothing.
    shown = Rectangle(left, bottom, right, top) if left < right and bottom < top else media
    quarter_turns = int(page.obj.get(Name.Rotate, 0)) // 90
    # The steps pass through a unit square about the origin, which a turn leaves in its place.
    return (
        Matrix(1 / width, 0, 0, -1 / height, -0.5, 0.5)
        @ Matrix().rotated(90 * quarter_turns)
        @ Matrix().translated(0.5, 0.5)
        @ Matrix(shown.width, 0, 0, shown.height, shown.llx, shown.lly)
    )


def _square(document: Pdf, frame: Rectangle, pen: float, annotation: Annotation) -> Dictionary:
    """Make a box annotation, with the appearance stream that some viewers need to draw it."""
    red, green, blue = (part / 255 for part in annotation.colour)
    outline = f"{pen / 2:f} {pen / 2:f} {frame.width - pen:f} {frame.height - pen:f} re"
    border = Dictionary(W=pen)
    dashes = ""
    if annotation.is_dashed:
        border.S = Name.D
        border.D = [_DASH_LENGTH * pen]
        dashes = f"{_DASH_LENGTH * pen:f}"
    appearance = document.make_stream(
        f"{red:f} {green:f} {blue:f} RG {pen:f} w [{dashes}] 0 d {outline} S".encode(),
        Type=Name.XObject,
        Subtype=Name.Form,
        BBox=[0, 0, frame.width, frame.height],
        Resources=Dictionary(),
    )
    return Dictionary(
        Subtype=Name.Square,
        Rect=frame.as_array(),
        C=[red, green, blue],
        BS=border,
        F=_PRINTED,
        Subj=_writable(annotation.subject),
        Contents=_writable(annotation.note),
        AP=Dictionary(N=appearance),
    )


def _free_text(document: Pdf, to_page: Matrix, panel: Panel) -> Dictionary:
    """Make a FreeText annotation whose appearance is the panel."""
    picture = Pdf.open(io.BytesIO(panel.pdf))
    appearance = document.copy_foreign(picture.pages[0].as_form_xobject())
    # Turned against the page, so that it is upright as the page is shown. Viewers scale it to fit.
    turn = np.round([to_page.a, to_page.b, -to_page.c, -to_page.d, 0, 0], _MATRIX_DECIMALS)
    appearance.Matrix = np.sign(turn).tolist()
    return Dictionary(
        Subtype=Name.FreeText,
        Rect=to_page.transform(Rectangle(*panel.box)).as_array(),
        DA="/Helv 10 Tf 0 g",
        F=_PRINTED,
        Subj=_writable(panel.subject),
        Contents=_writable(panel.note),
        AP=Dictionary(N=appearance),
    )


def _writable(text: str) -> str:
    """Replace any half of a surrogate pair, which text from a PDF may hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _add_annotations(document: Pdf, page: Page, annotations: Sequence[Dictionary]) -> None:
    if not annotations:
        return
    for annotation in annotations:
        annotation.Type = Name.Annot
        annotation.T = _AUTHOR
        annotation.P = page.obj
    # The list is made anew, because several pages may share the old one.
    page.Annots = Array([*_annotations_of(page), *map(document.make_indirect, annotations)])


def _annotations_of(page: Page) -> list[Dictionary]:
    listed = page.obj.get(Name.Annots)
    if not isinstance(listed, Array):
        return []
    return [entry for entry in listed if isinstance(entry, Dictionary)]


def _remove_signatures(document: Pdf) -> bool:
    """Remove digital signatures, and return whether there were any.

    Left in, they would make viewers warn of tampering. A signature's picture stays, and gets a
    note that travels with the file.
    """
    for page in document.pages:
        notes = [
            Dictionary(Subtype=Name.Text, Rect=widget.Rect, Contents=_UNSIGNED)
            for widget in _annotations_of(page)
            if Name.Rect in widget and (_is_signed(widget) or _is_signed(widget.get(Name.Parent)))
        ]
        _add_annotations(document, page, notes)
    signed = [one for one in document.objects if _is_signed(one)]
    for field in signed:
        del field.V
    if signed and Name.AcroForm in document.Root:
        document.Root.AcroForm.SigFlags = 0
    # These are a certifying signature and a reader's usage rights, which both sign the old bytes.
    if Name.Perms in document.Root:
        del document.Root.Perms
    return bool(signed)


def _is_signed(field: object) -> bool:
    value = field.get(Name.V) if isinstance(field, Dictionary) else None
    return isinstance(value, Dictionary) and Name.ByteRange in value


def _add_image_page(document: Pdf, marked: AnnotatedPage) -> Page:
    """Add a page that shows the image at `DPI`, compressed without loss."""
    pixels = read_colours(marked.source, marked.number)
    rows, columns = pixels.shape[:2]
    image = document.make_stream(
        zlib.compress(pixels.tobytes()),
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=columns,
        Height=rows,
        ColorSpace=Name.DeviceGray if pixels.ndim == 2 else Name.DeviceRGB,
        BitsPerComponent=8,
        Filter=Name.FlateDecode,
    )
    width = columns * _POINTS_PER_PIXEL
    height = rows * _POINTS_PER_PIXEL
    page = document.add_blank_page()
    page.MediaBox = [0, 0, width, height]
    page.Resources = Dictionary(XObject=Dictionary(Sheet=image))
    page.Contents = document.make_stream(f"{width:f} 0 0 {height:f} 0 0 cm /Sheet Do".encode())
    return page
