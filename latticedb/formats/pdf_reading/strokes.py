"""The strokes that can be seen on a PDF page, read through PDFium.

PDFium gives a path one point at a time, and a plan may have millions. So the loop that calls it is
a Numba kernel, like the one that lists the objects.
"""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints, offsets_of, owners
from latticedb.compiled import tiered
from latticedb.formats.pdf_reading.objects import (
    IMAGE,
    PATH,
    STEPS_PER_CALL,
    PageObjects,
    pdfium_function,
)
from latticedb.formats.strokes import Strokes

MAX_POINTS = 8_000_000
"""A page with more points than this has no strokes for us, and is searched as a picture."""

# PDFium's codes for kinds of point.
_CURVE = 1
_MOVE = 2

# A path's style is a row of 32-bit words, into which PDFium writes. These are their places.
_FILL_MODE = 0
_IS_OUTLINED = 1
_PEN_WIDTH = 2  # a float
_PEN_RGBA = 3
_FILL_RGBA = 7
_STYLE_WORDS = 11
_WORD = 4  # bytes, as in each coordinate of a point

_FAINTEST = 12  # levels by which a pixel under a stroke must differ from the paper
_WHITE = 250  # A lighter pen draws a mask, which only hides what lies beneath it.
_MID_GREY = 127  # Lighter paper counts as white.
_PAPER_SAMPLES = 64  # the most pixels, across and down, from which the paper's colour is estimated
_ALONG = np.array([[0.25], [0.5], [0.75]])  # where a curve is sampled, between its two ends
# For each of those places, the weights of a cubic Bézier curve's four control points.
_BERNSTEIN = [1, 3, 3, 1] * _ALONG ** np.arange(4) * (1 - _ALONG) ** np.arange(3, -1, -1)


def raster_fraction(objects: PageObjects, width: int, height: int) -> float:
    """The area of a page's raster images, as a fraction of the page's."""
    areas = np.abs(np.linalg.det(objects.matrices[objects.kinds == IMAGE, :2]))
    return float(areas.sum() / (width * height))


def all_strokes(objects: PageObjects) -> Strokes:
    """The strokes of a page that is still open, whether or not they can be seen."""
    is_path = (objects.kinds == PATH) & (objects.points > 1)
    if not 0 < objects.points[is_path].sum() <= MAX_POINTS:
        return Strokes.none()
    return _strokes(objects.handles[is_path], objects.points[is_path], objects.matrices[is_path])


def visible_strokes(strokes: Strokes, pixels: NDArray[np.uint8]) -> Strokes:
    """Keep the strokes that show in `pixels`, which is their page in grey or in colour."""
    return strokes.take(np.flatnonzero(_shows(strokes, pixels)))


def _strokes(handles: Ints, counts: Ints, matrices: Floats) -> Strokes:
    """Read PDFium's paths as polylines in pixels, split wherever the pen is lifted."""
    offsets = offsets_of(counts)
    local_points = np.zeros((offsets[-1], 2), np.float32)
    kinds = np.zeros(offsets[-1], np.int8)
    styles = np.zeros((len(handles), _STYLE_WORDS), np.uint32)
    _read_paths(
        pdfium_function("FPDFPath_GetPathSegment", 2, ctypes.c_ssize_t),
        pdfium_function("FPDFPathSegment_GetPoint", 3),
        pdfium_function("FPDFPathSegment_GetType", 1),
        pdfium_function("FPDFPath_GetDrawMode", 3),
        pdfium_function("FPDFPageObj_GetStrokeWidth", 2),
        pdfium_function("FPDFPageObj_GetStrokeColor", 5),
        pdfium_function("FPDFPageObj_GetFillColor", 5),
        np.ascontiguousarray(handles),
        offsets,
        styles.ctypes.data,
        local_points.ctypes.data,
        kinds,
    )
    paths = owners(offsets)
    points = local_points[:, :1] * matrices[paths, 0] + local_points[:, 1:] * matrices[paths, 1]
    points += matrices[paths, 2]
    kinds[offsets[:-1]] = _MOVE
    points, sources = _flattened(np.nan_to_num(points, posinf=0, neginf=0), kinds)

    starts = np.flatnonzero(kinds[sources] == _MOVE)
    paths = paths[sources[starts]]
    is_filled = styles[:, _FILL_MODE] > 0
    is_outlined = styles[:, _IS_OUTLINED] > 0
    # A matrix scales lengths by the square root of its determinant.
    determinants = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]
    local_widths = styles.view(np.float32)[:, _PEN_WIDTH].astype(np.float64)
    widths = local_widths * np.sqrt(np.abs(determinants)) * is_outlined
    pens = styles[:, _PEN_RGBA : _PEN_RGBA + 3]
    fills = styles[:, _FILL_RGBA : _FILL_RGBA + 3]
    colours = np.where(is_outlined[:, None], pens, fills).astype(np.uint8)
    strokes = Strokes(
        points, np.append(starts, len(points)), widths[paths], colours[paths], is_filled[paths]
    )
    return strokes.take(np.flatnonzero(np.diff(strokes.offsets) > 1))


# It calls PDFium four times for each path, and three times for each point.
@tiered(steps=lambda handles, kinds: STEPS_PER_CALL * (4 * len(handles) + 3 * len(kinds)))
def _read_paths(
    get_segment: Any,
    get_point: Any,
    kind_of: Any,
    get_mode: Any,
    get_width: Any,
    get_pen: Any,
    get_fill: Any,
    handles: Ints,
    offsets: Ints,
    styles: int,
    points: int,
    kinds: NDArray[np.int8],
) -> None:
    """Fill in `kinds`, and the arrays at the addresses `styles` and `points`."""
    for path in range(len(handles)):
        handle = int(handles[path])
        style = styles + _WORD * _STYLE_WORDS * path
        get_mode(handle, style + _WORD * _FILL_MODE, style + _WORD * _IS_OUTLINED)
        get_width(handle, style + _WORD * _PEN_WIDTH)
        pen = style + _WORD * _PEN_RGBA
        get_pen(handle, pen, pen + _WORD, pen + 2 * _WORD, pen + 3 * _WORD)
        fill = style + _WORD * _FILL_RGBA
        get_fill(handle, fill, fill + _WORD, fill + 2 * _WORD, fill + 3 * _WORD)
        first = int(offsets[path])
        for at in range(first, offsets[path + 1]):
            segment = get_segment(handle, at - first)
            point = points + 2 * _WORD * at
            get_point(segment, point, point + _WORD)
            kinds[at] = kind_of(segment)


def _flattened(points: Floats, kinds: NDArray[np.int8]) -> tuple[Floats, Ints]:
    """Replace each cubic Bézier curve by four straight segments.

    Returns the new points and, for each, the index of the old point that it stands for.
    """
    on_curves = np.flatnonzero(kinds == _CURVE)
    # PDFium lists a curve as two control points and its end. Its start is the point before them.
    first_controls = on_curves[: len(on_curves) // 3 * 3 : 3]
    # A curve's two control points become three points on it.
    copies = np.ones(len(points), np.int64)
    copies[first_controls] = 2
    sources = np.repeat(np.arange(len(points)), copies)
    flat = points[sources]
    new_places = first_controls + np.arange(len(first_controls))
    flat[new_places[:, None] + np.arange(3)] = (
        _BERNSTEIN @ points[first_controls[:, None] + np.arange(-1, 3)]
    )
    return flat, sources


def _shows(strokes: Strokes, pixels: NDArray[np.uint8]) -> Bools:
    """Whether there is ink at the start and at the middle of each stroke.

    This one test leaves out layers that are off, and what is clipped, off the page or painted over.
    """
    height, width = pixels.shape[:2]
    channels = pixels.reshape(height, width, -1)
    paper = np.median(
        channels[:: 1 + height // _PAPER_SAMPLES, :: 1 + width // _PAPER_SAMPLES], axis=(0, 1)
    )
    starts = strokes.offsets[:-1]
    halfway = starts + (np.diff(strokes.offsets) - 2) // 2
    middles = (strokes.points[halfway] + strokes.points[halfway + 1]) / 2
    shows = np.ones(len(strokes), bool)
    if paper.min() > _MID_GREY:
        shows = strokes.colours.min(axis=1) < _WHITE
    for points in (strokes.points[starts], middles):
        shows &= ((points > -1) & (points < [width + 1, height + 1])).all(axis=1)
        without_ink = np.flatnonzero(shows)
        # A stroke may lie on the border between pixels, and PDFium may move it by one.
        for shift in ((0, 0), (-1, -1), (1, 1), (-1, 1), (1, -1)):
            x, y = (points[without_ink] + shift).clip(0, [width - 1, height - 1]).astype(np.intp).T
            without_ink = without_ink[np.abs(channels[y, x] - paper).max(axis=1) < _FAINTEST]
        shows[without_ink] = False
    return np.asarray(shows)
