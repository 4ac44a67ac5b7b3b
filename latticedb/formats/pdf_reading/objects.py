"""The objects that a PDF page is made of, listed through PDFium.

PDFium gives one object at a time, and a plan may have a million. So the loop that calls it is a
Numba kernel, which takes PDFium's functions as arguments, and pointers (handles) as integers.
A form is a group of objects that has a matrix of its own, and may hold further forms.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.compiled import tiered

# PDFium's codes for kinds of object.
TEXT = 1
PATH = 2
IMAGE = 3
_FORM = 5

STEPS_PER_CALL = 0.7
"""The cost of a call through ctypes, about a third of a microsecond, in the steps of `tiered`."""
_CALLS_PER_OBJECT = 5
_FLOAT_BYTES = 4
_MATRIX_BYTES = 6 * _FLOAT_BYTES
_BOX_BYTES = 4 * _FLOAT_BYTES


class PageObjects(NamedTuple):
    """In drawing order, with each form replaced by what it holds."""

    handles: Ints
    kinds: Ints
    points: Ints
    """How many points each has, if it is a path."""
    matrices: Floats
    """3 × 2 each, from its own units to the page's pixels."""
    boxes: Floats
    """x0, y0, x1 and y1, in the page's pixels."""


def page_objects(page: Any, to_pixels: Floats) -> PageObjects:
    """List an open page's objects. `to_pixels` is the page's `pixel_matrix`."""
    describers = (
        pdfium_function("FPDFPageObj_GetType", 1),
        pdfium_function("FPDFPath_CountSegments", 1),
        pdfium_function("FPDFPageObj_GetMatrix", 2),
        pdfium_function("FPDFPageObj_GetBounds", 5),
    )
    count_in_form = pdfium_function("FPDFFormObj_CountObjects", 1)
    child_of_form = pdfium_function("FPDFFormObj_GetObject", 2, ctypes.c_ssize_t)
    parts: list[tuple[Ints, Floats, Floats]] = []

    def visit(parent: int, count: int, get_child: Any, outer: Floats) -> None:
        """Add the children of a page or a form to `parts`. `outer` takes its units to pixels."""
        rows = np.zeros((max(count, 0), 3), np.int64)
        local_matrices = np.zeros((len(rows), 3, 2), np.float32)
        bounds = np.zeros((len(rows), 4), np.float32)
        _list_objects(
            parent, get_child, *describers, rows, local_matrices.ctypes.data, bounds.ctypes.data
        )
        matrices = (local_matrices.reshape(-1, 2) @ outer[:2]).reshape(-1, 3, 2)
        matrices[:, 2] += outer[2]
        boxes = placed_boxes(bounds.astype(np.float64), outer)
        start = 0
        for at in np.flatnonzero(rows[:, 1] == _FORM).tolist():
            parts.append((rows[start:at], matrices[start:at], boxes[start:at]))
            form = int(rows[at, 0])
            visit(form, count_in_form(form), child_of_form, matrices[at])
            start = at + 1
        parts.append((rows[start:], matrices[start:], boxes[start:]))

    handle = address_of(page)
    child_of_page = pdfium_function("FPDFPage_GetObject", 2, ctypes.c_ssize_t)
    visit(handle, pdfium_function("FPDFPage_CountObjects", 1)(handle), child_of_page, to_pixels)
    rows, matrices, boxes = (np.concatenate(column) for column in zip(*parts, strict=True))
    handles, kinds, points = rows.T
    return PageObjects(handles, kinds, points, matrices, boxes)


@tiered(steps=lambda rows: _CALLS_PER_OBJECT * STEPS_PER_CALL * len(rows))
def _list_objects(
    parent: int,
    get_child: Any,
    kind_of: Any,
    count_points: Any,
    get_matrix: Any,
    get_bounds: Any,
    rows: Ints,
    matrices: int,
    bounds: int,
) -> None:
    """Fill in each child's row: its handle, its kind and its number of points.

    Its matrix and its bounds are written, as float32, to the arrays at those two addresses.
    """
    for at in range(len(rows)):
        handle = get_child(parent, at)
        rows[at, 0] = handle
        rows[at, 1] = kind_of(handle)
        rows[at, 2] = count_points(handle)
        get_matrix(handle, matrices + _MATRIX_BYTES * at)
        box = bounds + _BOX_BYTES * at
        get_bounds(handle, box, box + _FLOAT_BYTES, box + 2 * _FLOAT_BYTES, box + 3 * _FLOAT_BYTES)


def placed_boxes(boxes: Floats, matrix: Floats) -> Floats:
    """The upright boxes around these, one a row, after a 3 × 2 matrix has moved them."""
    x0, y0, x1, y1 = boxes.T
    across = x0[:, None] * matrix[0], x1[:, None] * matrix[0]
    down = y0[:, None] * matrix[1], y1[:, None] * matrix[1]
    low = np.minimum(*across) + np.minimum(*down) + matrix[2]
    high = np.maximum(*across) + np.maximum(*down) + matrix[2]
    return np.hstack([low, high])


def address_of(wrapped: Any) -> int:
    """The handle of one of pypdfium2's objects, as an integer."""
    return ctypes.cast(wrapped.raw, ctypes.c_void_p).value or 0


def pdfium_function(name: str, arguments: int, result: Any = ctypes.c_int) -> Any:
    """One of PDFium's functions, with every pointer and index passed as an integer."""
    from pypdfium2 import raw

    function = ctypes.cast(getattr(raw, name), ctypes.CFUNCTYPE(result))
    function.argtypes = [ctypes.c_ssize_t] * arguments
    function.restype = result
    return function
