"""The letters that can be seen on a PDF page.

A letter may be hidden in many ways: by an invisible mode, a layer that is off, a clip, the paper's
colour, or paint on top. One test covers them all: a letter can be seen if drawing it changes the
page's pixels. Texts that overlap are drawn in separate passes, so that a hidden one gets no credit
for a visible one in the same place.
"""

import ctypes
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Bools, Floats, Grey, Ints
from latticedb.formats.pdf import pixel_matrix, rendered
from latticedb.formats.pdf_objects import TEXT, PageObjects, pdfium_function, placed_boxes

_TRIAL_SCALE = 0.5  # of the page's pixels; a letter of two points is still four pixels tall
_LEAST_CONTRAST = 8  # grey levels by which a letter must change a pixel
_LEAST_SHOWN = 0.5  # share of a letter's width, and of its height, that must show
_MOST_PASSES = 8  # one bit of a byte each; texts in a deeper pile share the last pass
_GREYS = range(96, 250)  # levels of the pens in which a background is plotted
_MOST_GREY_CHROMA = 16  # levels by which the channels of a grey pen may differ
_FAR_AWAY = 1e6  # page units
_CELL = 8  # pixels in the side of a cell of the coarse map of where text is


class Letter(NamedTuple):
    """A letter, placed in the page's pixels."""

    text: str
    box: tuple[float, float, float, float]
    """Its whole cell (x0, y0, x1, y1), from ascent to descent."""
    x: float
    y: float
    """Where its baseline starts."""
    angle: float
    """The direction of writing, in radians clockwise from rightwards."""
    size: float
    """The font's size."""
    starts_word: bool
    """Whether it is the first of its text object, or follows a space or a hidden letter."""
    follows_space: bool
    """Whether the file itself has a space before it."""
    is_grey: bool


def visible_letters(page: Any, objects: PageObjects, width: int, height: int) -> list[Letter]:
    """The letters that show on a PDFium page, which is rendered at this size.

    This switches the page's objects off, so the page must not be drawn afterwards.
    """
    from pypdfium2 import raw

    with closing(page.get_textpage()) as layer:
        if not layer.count_chars():
            return []
    matrix = pixel_matrix(page, width, height)
    is_text = objects.kinds == TEXT
    text_objects = {
        at: ctypes.cast(int(objects.handles[at]), raw.FPDF_PAGEOBJECT)
        for at in np.flatnonzero(is_text).tolist()
    }
    cells = _cells(objects.boxes, width, height)
    # The topmost text comes first, since it is the likeliest to be seen.
    texts = [
        at
        for at, text in reversed(text_objects.items())
        if raw.FPDFTextObj_GetTextRenderMode(text) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
    ]
    if not texts:
        return []
    passes, occupied = _assign_passes(cells[texts], width, height)
    # What touches no text can neither hide nor back it, and would only slow each pass.
    set_active = pdfium_function("FPDFPageObj_SetIsActive", 2)
    for handle in objects.handles[~is_text & ~_touches(cells, occupied)].tolist():
        set_active(handle, False)
    places = {at: _hide_text(text) for at, text in text_objects.items()}
    bare = _render_trial(page, width, height)
    letters: list[Letter] = []
    for number in np.unique(passes):
        drawn = np.compress(passes == number, texts).tolist()
        for at in drawn:
            raw.FPDFPageObj_SetMatrix(text_objects[at], places[at])
            raw.FPDFPageObj_SetIsActive(text_objects[at], True)
        change = np.asarray(cv2.absdiff(_render_trial(page, width, height), bare), np.uint8)
        with closing(page.get_textpage()) as layer:
            letters += _letters(layer, matrix, change)
        for at in drawn:
            _hide_text(text_objects[at])
    return letters


def _cells(boxes: Floats, width: int, height: int) -> Ints:
    """Each box as a range (x0, y0, x1, y1) of cells. The range is empty off the page."""
    ranges = np.floor(np.nan_to_num(boxes) / _CELL) + np.array([0, 0, 1, 1])
    return np.asarray(ranges.clip(0, [width // _CELL + 1, height // _CELL + 1] * 2), np.intp)


def _assign_passes(cells: Ints, width: int, height: int) -> tuple[Ints, Grey]:
    """A pass for each text, by greedy colouring, and a map that is nonzero where there is text."""
    occupied = np.zeros((height // _CELL + 1, width // _CELL + 1), np.uint8)
    passes = []
    for x0, y0, x1, y1 in cells.tolist():
        window = occupied[y0:y1, x0:x1]
        taken = int(np.bitwise_or.reduce(window, axis=None))
        free = (number for number in range(_MOST_PASSES) if not taken >> number & 1)
        passes.append(next(free, _MOST_PASSES - 1))
        window |= 1 << passes[-1]
    return np.array(passes), occupied


def _touches(cells: Ints, occupied: Grey) -> Bools:
    """Whether each range of cells includes an occupied one, by a summed-area table."""
    sums = cv2.integral((occupied > 0).view(np.uint8))
    x0, y0, x1, y1 = cells.T
    return np.asarray(sums[y1, x1] + sums[y0, x0] > sums[y0, x1] + sums[y1, x0])


def _hide_text(text: Any) -> Any:
    """Switch a text object off and move it off the page. Returns the matrix that puts it back.

    PDFium skips a text that repeats the one beneath it, even if that one is switched off.
    """
    from pypdfium2 import raw

    place = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(text, place)
    raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, _FAR_AWAY, _FAR_AWAY)
    raw.FPDFPageObj_SetIsActive(text, False)
    return place


def _render_trial(page: Any, width: int, height: int) -> Grey:
    """The page as it now stands, small and grey."""
    scale = _TRIAL_SCALE * max(width, height) / max(page.get_size())
    return rendered(page, scale, grey=True)


def _letters(layer: Any, matrix: Floats, change: Grey) -> Iterator[Letter]:
    """The letters of a text page that show in `change`, the difference that drawing them made."""
    from pypdfium2 import raw

    tight = _char_boxes(layer, matrix, loose=False)
    loose = _char_boxes(layer, matrix, loose=True)
    (xx, xy), (yx, yy), (left, top) = matrix.tolist()
    x, y = ctypes.c_double(), ctypes.c_double()
    own = raw.FS_MATRIX()
    previous_owner = None
    follows_space = False
    is_grey = False
    for at, ink in enumerate((tight * _TRIAL_SCALE).tolist()):
        text = chr(min(raw.FPDFText_GetUnicode(layer, at), sys.maxunicode))
        if raw.FPDFText_IsHyphen(layer, at):  # PDFium gives a control code at the end of a line
            text = "-"
        if text.isspace() or not text.isprintable() or not _shows(change, ink):
            previous_owner = None
            follows_space |= text.isspace() and not raw.FPDFText_IsGenerated(layer, at)
            continue
        owner = ctypes.cast(raw.FPDFText_GetTextObject(layer, at), ctypes.c_void_p).value
        if owner != previous_owner:
            is_grey = _is_grey(layer, at)
        raw.FPDFText_GetCharOrigin(layer, at, x, y)
        raw.FPDFText_GetMatrix(layer, at, own)
        font_size = raw.FPDFText_GetFontSize(layer, at)
        forward = complex(own.a * xx + own.b * yx, own.a * xy + own.b * yy) * font_size
        upward = complex(own.c * xx + own.d * yx, own.c * xy + own.d * yy) * font_size
        yield Letter(
            text,
            tuple(loose[at].tolist()),
            x=x.value * xx + y.value * yx + left,
            y=x.value * xy + y.value * yy + top,
            angle=math.atan2(forward.imag, forward.real),
            size=max(abs(upward), 1.0),
            starts_word=owner != previous_owner,
            follows_space=follows_space,
            is_grey=is_grey,
        )
        previous_owner = owner
        follows_space = False


def _is_grey(layer: Any, at: int) -> bool:
    from pypdfium2 import raw

    channels = [ctypes.c_uint() for _ in "RGBA"]
    raw.FPDFText_GetFillColor(layer, at, *channels)
    levels = [channel.value for channel in channels[:3]]
    return min(levels) in _GREYS and max(levels) - min(levels) <= _MOST_GREY_CHROMA


def _char_boxes(layer: Any, matrix: Floats, *, loose: bool) -> Floats:
    boxes = [layer.get_charbox(at, loose) for at in range(layer.count_chars())]
    return placed_boxes(np.reshape(boxes, (-1, 4)), matrix)


def _shows(change: Grey, box: Sequence[float]) -> bool:
    """Whether the changed pixels span most of a letter, and not just an edge that sticks out."""
    x0, y0, x1, y1 = box
    if not math.isfinite(x0 + y0 + x1 + y1):
        return False
    # PDFium moves a glyph to a whole pixel, so a thin one may lie just outside its box.
    rows = slice(max(0, math.floor(y0 - 0.5)), max(0, math.ceil(y1 + 0.5)))
    columns = slice(max(0, math.floor(x0 - 0.5)), max(0, math.ceil(x1 + 0.5)))
    changed = change[rows, columns] >= _LEAST_CONTRAST
    if not changed.any():
        return False
    _, _, width, height = cv2.boundingRect(changed.view(np.uint8))
    # One pixel of grace, for the faint tail of a comma.
    return width + 1 >= _LEAST_SHOWN * (x1 - x0) and height + 1 >= _LEAST_SHOWN * (y1 - y0)
