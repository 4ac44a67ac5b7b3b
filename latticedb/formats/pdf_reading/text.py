"""A PDF page's visible text, and the annotations that could show a symbol.

AutoCAD plots text in its SHX fonts as strokes, and adds a note with the same text so that it can
be searched. Those notes are read as text too.
"""

import ctypes
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from latticedb.formats.names import clean_text
from latticedb.formats.pdf_reading.letters import visible_letters
from latticedb.formats.pdf_reading.objects import PageObjects, placed_boxes
from latticedb.formats.pdf_reading.rendering import DPI, pixel_matrix
from latticedb.formats.phrases import Phrase, phrases_of

_SHX_TEXT = "AutoCAD SHX Text"  # the author of the notes that spell out AutoCAD's stroked letters
_SHX_MARGINS = 5 * DPI / 72  # pixels by which such a note's box is taller than its letters
_MIN_SIDEWAYS_LETTERS = 3  # fewer letters may be taller than they are wide even when upright
_UPWARDS = 270  # degrees clockwise from rightwards
_CONTROL_CODES = {"c": "Ø", "d": "°", "p": "±", "u": "", "o": "", "%": "%"}  # AutoCAD's, after %%


def page_phrases(page: Any, objects: PageObjects, width: int, height: int) -> list[Phrase]:
    """The text of a PDFium page that was rendered at this size. It must not be drawn afterwards."""
    spelt = _shx_phrases(page, width, height)
    return phrases_of(visible_letters(page, objects, width, height)) + spelt


def drawn_annotations(page: Any) -> int:
    """How many annotations could show a symbol. Links, fields and marks on text cannot."""
    from pypdfium2 import raw

    drawings = {
        raw.FPDF_ANNOT_STAMP,
        raw.FPDF_ANNOT_INK,
        raw.FPDF_ANNOT_LINE,
        raw.FPDF_ANNOT_SQUARE,
        raw.FPDF_ANNOT_CIRCLE,
        raw.FPDF_ANNOT_POLYGON,
        raw.FPDF_ANNOT_POLYLINE,
        raw.FPDF_ANNOT_FREETEXT,
        raw.FPDF_ANNOT_WATERMARK,
    }
    return sum(
        raw.FPDFAnnot_GetSubtype(annotation) in drawings and _entry(annotation, b"T") != _SHX_TEXT
        for annotation in _shown_annotations(page)
    )


def _shx_phrases(page: Any, width: int, height: int) -> list[Phrase]:
    """The text that AutoCAD drew as strokes, and spelt out in notes for searching."""
    from pypdfium2 import raw

    matrix = pixel_matrix(page, width, height)
    rect = raw.FS_RECTF()
    phrases = []
    for note in _shown_annotations(page):
        if _entry(note, b"T") != _SHX_TEXT or not raw.FPDFAnnot_GetRect(note, rect):
            continue
        text = re.sub(
            "%%([cdpuo%])",
            lambda code: _CONTROL_CODES[code[1].lower()],
            _entry(note, b"Contents"),
            flags=re.IGNORECASE,
        )
        text = " ".join(clean_text(text).split())
        sides = placed_boxes(np.array([[rect.left, rect.bottom, rect.right, rect.top]]), matrix)
        on_page = np.nan_to_num(sides[0]).clip(0, [width, height] * 2)
        x0, y0, x1, y1 = np.rint(on_page).astype(int).tolist()
        if text and x0 < x1 and y0 < y1:
            runs_upwards = len(text) >= _MIN_SIDEWAYS_LETTERS and y1 - y0 > x1 - x0
            across = x1 - x0 if runs_upwards else y1 - y0
            size = max(across - _SHX_MARGINS, across / 2)
            angle = _UPWARDS if runs_upwards else 0
            phrases.append(Phrase(text, (x0, y0, x1, y1), angle, size, is_annotation=True))
    return [*dict.fromkeys(phrases)]


def _shown_annotations(page: Any) -> Iterator[Any]:
    """Yield the annotations that are not hidden. Each is open only until the next is asked for."""
    from pypdfium2 import raw

    unseen = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        try:
            if not raw.FPDFAnnot_GetFlags(annotation) & unseen:
                yield annotation
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _entry(annotation: Any, key: bytes) -> str:
    """The text under a key of an annotation's dictionary."""
    from pypdfium2 import raw

    size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
    buffer = ctypes.create_string_buffer(size)
    raw.FPDFAnnot_GetStringValue(annotation, key, ctypes.cast(buffer, raw.FPDF_WIDESTRING), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
