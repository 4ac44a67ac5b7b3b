"""The letters that can be seen on a PDF page.

A letter may be hidden in many ways: by an invisible mode, a layer that is off, a clip, the paper's
colour, or paint on top. One test covers them all: a letter can be seen if drawing it changes the
page's pixels. Texts that overlap are drawn in separate passes, so that a hidden one gets no credit
for a visible one in the same place. A text here is one of PDFium's text objects.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import repeat
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from latticedb.arrays import Bools, Floats, Grey, Ints
from latticedb.formats.pdf_reading.objects import (
    TEXT,
    PageObjects,
    address_of,
    pdfium_function,
    placed_boxes,
)
from latticedb.formats.pdf_reading.rendering import pixel_matrix, rendered
from latticedb.formats.phrases import Letter

_TEST_SCALE = 0.5  # of the page's pixels; a letter of two points is still four pixels tall
_LEAST_CONTRAST = 8  # grey levels by which a letter must change a pixel
_LEAST_SHOWN = 0.5  # fraction of a letter's width, and of its height, that must show
_MOST_PASSES = 8  # one bit of a byte each; texts in a deeper pile share the last pass
_GREYS = range(96, 250)  # grey levels in which the building behind a plan is usually plotted
_MOST_GREY_CHROMA = 16  # levels by which the channels of a grey pen may differ
_FAR_AWAY = 1e6  # page units by which a text is moved to take it off any page
_CELL = 8  # pixels in the side of a cell of the coarse map of where text is


def visible_letters(page: Any, objects: PageObjects, width: int, height: int) -> list[Letter]:
    """The letters that show on a PDFium page, which is rendered at this size.

    This switches the page's objects off, so the page must not be drawn afterwards.
    """
    from pypdfium2 import raw

    with closing(page.get_textpage()) as text_page:
        if not text_page.count_chars():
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

    # What touches no text can neither hide it nor lie behind it, and would only slow each pass.
    set_active = pdfium_function("FPDFPageObj_SetIsActive", 2)
    for handle in objects.handles[~is_text & ~_touches(cells, occupied)].tolist():
        set_active(handle, False)
    own_matrices = {at: _hide_text(text) for at, text in text_objects.items()}
    without_text = _render_small(page, width, height)

    letters: list[Letter] = []
    for number in np.unique(passes):
        drawn = np.compress(passes == number, texts).tolist()
        for at in drawn:
            raw.FPDFPageObj_SetMatrix(text_objects[at], own_matrices[at])
            raw.FPDFPageObj_SetIsActive(text_objects[at], True)
        changed = _changed_pixels(_render_small(page, width, height), without_text)
        with closing(page.get_textpage()) as text_page:
            letters += _letters(text_page, matrix, changed)
        for at in drawn:
            _hide_text(text_objects[at])
    return letters


def _cells(boxes: Floats, width: int, height: int) -> Ints:
    """Each box as a range (x0, y0, x1, y1) of cells. The range is empty off the page."""
    ranges = np.floor(np.nan_to_num(boxes) / _CELL) + np.array([0, 0, 1, 1])
    return np.asarray(ranges.clip(0, [width // _CELL + 1, height // _CELL + 1] * 2), np.intp)


def _assign_passes(cells: Ints, width: int, height: int) -> tuple[Ints, Grey]:
    """Give each text a pass in which it overlaps no other, by greedy graph colouring.

    Also returns a map of the cells, in which bit n is set where pass n has text.
    """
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

    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(text, matrix)
    raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, _FAR_AWAY, _FAR_AWAY)
    raw.FPDFPageObj_SetIsActive(text, False)
    return matrix


def _render_small(page: Any, width: int, height: int) -> Grey:
    """The page as it now stands, small and grey."""
    scale = _TEST_SCALE * max(width, height) / max(page.get_size())
    return rendered(page, scale, grey=True)


def _changed_pixels(with_text: Grey, without_text: Grey) -> Grey:
    """Overwrite `with_text` with 1 where the text changed the page, and 0 elsewhere.

    It works in place, since allocating memory of a sheet's size is slow.
    """
    cv2.absdiff(with_text, without_text, with_text)
    cv2.threshold(with_text, _LEAST_CONTRAST - 1, 1, cv2.THRESH_BINARY, with_text)
    return with_text


def _letters(text_page: Any, matrix: Floats, changed: Grey) -> Iterator[Letter]:
    """The letters of a text page that show in `changed`, which marks where they left ink."""
    indices = np.arange(text_page.count_chars())
    codes = _returned("GetUnicode", text_page, indices)
    # PDFium gives a control code for a hyphen at the end of a line.
    codes[_returned("IsHyphen", text_page, indices) > 0] = ord("-")
    texts = [chr(code) for code in codes.astype(np.uint32).clip(max=sys.maxunicode).tolist()]
    is_space = np.array([text.isspace() for text in texts], bool)
    printable = np.flatnonzero(~is_space & np.array([text.isprintable() for text in texts], bool))
    left, right, bottom, top = _written("GetCharBox", text_page, printable, np.float64, 4).T
    tight = placed_boxes(np.column_stack([left, bottom, right, top]), matrix)
    shown = printable[_are_shown(changed, tight * _TEST_SCALE)]

    text_objects = _returned("GetTextObject", text_page, shown, ctypes.c_ssize_t)
    # A gap in the indices means that a space or a hidden letter came before.
    starts_word = (np.diff(text_objects, prepend=0) != 0) | (np.diff(shown, prepend=-1) > 1)
    # PDFium generates spaces of its own between words. Only those in the file count.
    spaces_so_far = np.cumsum(is_space & (_returned("IsGenerated", text_page, indices) == 0))
    follows_space = np.diff(spaces_so_far[shown], prepend=0) > 0

    # PDFium gives these as left, top, right and bottom.
    loose = _written("GetLooseCharBox", text_page, shown, np.float32, 4, is_struct=True)
    boxes = placed_boxes(loose[:, [0, 3, 2, 1]].astype(np.float64), matrix)
    origins = _written("GetCharOrigin", text_page, shown, np.float64, 2) @ matrix[:2] + matrix[2]
    letter_matrices = _written("GetMatrix", text_page, shown, np.float32, 6, is_struct=True)
    font_sizes = _returned("GetFontSize", text_page, shown, ctypes.c_double)
    # Each letter's two axes in pixels, as complex numbers, give its direction and its size.
    forward = letter_matrices[:, :2] @ matrix[:2] @ [1, 1j] * font_sizes
    upward = letter_matrices[:, 2:4] @ matrix[:2] @ [1, 1j] * font_sizes
    pens = _written("GetFillColor", text_page, shown, np.int32, 4)[:, :3]
    is_grey = np.isin(pens.min(axis=1), _GREYS) & (np.ptp(pens, axis=1) <= _MOST_GREY_CHROMA)
    return map(
        Letter,
        [texts[at] for at in shown.tolist()],
        map(tuple, boxes.tolist()),
        *origins.T.tolist(),
        np.angle(forward).tolist(),
        np.abs(upward).clip(min=1).tolist(),
        starts_word.tolist(),
        follows_space.tolist(),
        is_grey.tolist(),
    )


def _returned(name: str, text_page: Any, letters: Ints, result: Any = ctypes.c_int) -> NDArray[Any]:
    """What one of PDFium's text functions returns for each of these letters."""
    function = pdfium_function(f"FPDFText_{name}", 2, result)
    return np.fromiter(map(function, repeat(address_of(text_page)), letters.tolist()), result)


def _written(
    name: str, text_page: Any, letters: Ints, dtype: DTypeLike, fields: int, is_struct: bool = False
) -> NDArray[Any]:
    """What one of PDFium's text functions writes for each of these letters, as a row of `fields`.

    The function takes a pointer to each field or, with `is_struct`, one to the whole row.
    """
    rows = np.zeros((len(letters), fields), dtype)
    addresses = rows.ctypes.data + rows.itemsize * np.arange(rows.size).reshape(rows.shape)
    pointers = addresses.T[: 1 if is_struct else fields].tolist()
    function = pdfium_function(f"FPDFText_{name}", 2 + len(pointers))
    for arguments in zip(repeat(address_of(text_page)), letters.tolist(), *pointers):
        function(*arguments)
    return rows


def _are_shown(changed: Grey, boxes: Floats) -> Bools:
    """Whether the changed pixels span most of each letter, and not just an edge that sticks out."""
    is_finite = np.isfinite(boxes.sum(axis=1))
    boxes = np.where(is_finite[:, None], boxes, 0)
    # PDFium moves a glyph to a whole pixel, so a thin one may lie just outside its box.
    windows = np.hstack([np.floor(boxes[:, :2] - 0.5), np.ceil(boxes[:, 2:] + 0.5)])
    windows = windows.clip(0, changed.shape[::-1] * 2).astype(np.intp)
    inks = [cv2.boundingRect(changed[y0:y1, x0:x1]) for x0, y0, x1, y1 in windows.tolist()]
    spans = np.reshape(inks, (-1, 4))[:, 2:]
    # One pixel of grace, for the faint tail of a comma.
    is_spanned = (spans > 0) & (spans + 1 >= _LEAST_SHOWN * (boxes[:, 2:] - boxes[:, :2]))
    return np.asarray(is_finite & is_spanned.all(axis=1))
