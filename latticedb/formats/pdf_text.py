"""The text layer of a PDF page, placed on the page's pixels."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from latticedb.formats.names import clean_text
from latticedb.formats.pdf import PDFIUM

Sides: TypeAlias = tuple[float, float, float, float]

_WIDEST_SPACE = 1.0  # letter sizes; a wider gap parts two labels that happen to share a line
_LEVEL = 0.7  # of a letter's height, which the next on its line shares


class Phrase(NamedTuple):
    """Words that stand together on a line, and their box (x0, y0, x1, y1) in pixels."""

    text: str
    box: tuple[int, int, int, int]


def pdf_phrases(pdf: Path | bytes, index: int, width: int, height: int) -> list[Phrase]:
    """The phrases of a page, counted from 0, that was rendered at this size."""
    from pypdfium2 import PdfDocument, PdfPosConv

    with (
        PDFIUM,
        closing(PdfDocument(pdf)) as document,
        closing(document[index]) as page,
        closing(page.get_textpage()) as layer,
    ):
        to_pixels = PdfPosConv(page, (0, 0, width, height, 0)).to_bitmap
        phrases = []
        for text, boxes in _runs(layer):
            corners = np.reshape(boxes, (-1, 2))
            ends = np.array([to_pixels(*corners.min(axis=0)), to_pixels(*corners.max(axis=0))])
            (x0, y0), (x1, y1) = np.sort(ends, axis=0).tolist()
            phrases.append(Phrase(clean_text(" ".join(text.split())), (x0, y0, x1 + 1, y1 + 1)))
    return phrases


def _runs(layer: Any) -> Iterator[tuple[str, list[Sides]]]:
    """Each phrase, with the boxes of its letters in the page's own units."""
    from pypdfium2.raw import FPDFText_GetUnicode

    text, boxes = "", list[Sides]()
    for at in range(layer.count_chars()):
        letter = chr(min(FPDFText_GetUnicode(layer, at), sys.maxunicode))
        if letter.isspace() or not letter.isprintable():
            text += " "
            continue
        box = layer.get_charbox(at, loose=True)
        if boxes and _are_apart(boxes[-1], box):
            yield text, boxes
            text, boxes = "", []
        text += letter
        boxes.append(box)
    if boxes:
        yield text, boxes


def _are_apart(one: Sides, other: Sides) -> bool:
    gaps = [max(one[axis], other[axis]) - min(one[axis + 2], other[axis + 2]) for axis in (0, 1)]
    size = max(one[2] - one[0], one[3] - one[1])
    shared = max(-gaps[at] / max(one[at + 2] - one[at], 1e-6) for at in (0, 1))
    return max(gaps) > _WIDEST_SPACE * size or shared < _LEVEL
