"""Vectorising a picture by contour tracing: each connected component and hole becomes a stroke.

Each colour is traced by itself, which separates a symbol from a wire or a wall of another colour.
"""

import colorsys
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from latticedb.arrays import Bools, Floats, Ints, offsets_of
from latticedb.formats.colour import paper_colour
from latticedb.formats.strokes import Strokes
from latticedb.spotting.raster.ink import Mask, connected, dark_on_light, ink_mask, stroke_width
from latticedb.spotting.raster.text import written_lines
from latticedb.spotting.sheets import Page

_SMALLEST = 3  # pixels across; less is a speck
_SMOOTHING = 0.8  # pixels by which an outline may be straightened
_WIRE = 30  # pen widths; a longer straight run is a wire or a wall

_NARROWEST_SYMBOL = 3  # pen widths; anything narrower that a wire leaves behind is a scrap of it

# A component that stands alone is a letter if it has the size and shape of those in words.
_TALLEST_LETTER = 1.25  # times their usual size
_LETTER_ASPECTS = 0.25, 0.88  # the least and the greatest width over height

_COLOURED = 0.35  # the least chroma of coloured ink, as a share of its contrast with the paper
_HUES = 36  # bins around the colour wheel
_RARE_HUE = 0.002  # share of the ink; a rarer hue gets no layer, and joins the nearest common one

Colour = tuple[int, int, int]


def traced(page: Page, largest: float) -> Strokes:
    """Trace the page's outlines of up to `largest` pixels across. Holes follow their component.

    A symbol on a wire is part of one huge component. It is still found through its holes, and
    through what remains of that component once the long straight lines are removed.
    """
    ink, _ = ink_mask(dark_on_light(page.pixels))
    pen = stroke_width(ink)
    polygons: list[Floats] = []
    widths: list[float] = []
    colours: list[Colour] = []
    for colour, layer in _layers(page, ink):
        for contour, is_hole in _outlines(layer, pen, largest):
            corners = cv2.approxPolyDP(contour, _SMOOTHING, closed=True)[:, 0]
            polygons.append(np.vstack([corners, corners[:1]]).astype(np.float64) + 0.5)
            # The pen lies outside the outline of a hole, and inside that of a component.
            widths.append(2 * pen if is_hole else 0)
            colours.append(colour)
    if not polygons:
        return Strokes.none()
    return Strokes(
        np.vstack(polygons),
        offsets_of([len(polygon) for polygon in polygons]),
        np.array(widths, np.float64),
        np.array(colours, np.uint8),
        np.zeros(len(polygons), bool),
    )


def _layers(page: Page, ink: Mask) -> Iterator[tuple[Colour, Mask]]:
    """The colourless ink, and the ink of each common hue."""
    if page.colours.ndim == 2:
        yield (0, 0, 0), ink
        return
    inked = np.flatnonzero(ink)
    tints = page.colours.reshape(-1, 3)[inked] - paper_colour(page.colours).astype(np.float32)
    # Each tint's place on the colour wheel, as a complex number.
    wheel = tints @ np.exp(2j * np.pi * np.arange(3) / 3).astype(np.complex64)
    is_coloured = abs(wheel) > _COLOURED * abs(tints).max(axis=1)
    hues = np.rint(np.angle(wheel) * _HUES / (2 * np.pi)).astype(np.int64) % _HUES
    counts = gaussian_filter1d(
        np.bincount(hues[is_coloured], minlength=_HUES) * 1.0, 1, mode="wrap"
    )
    is_peak = (counts > np.roll(counts, 1)) & (counts >= np.roll(counts, -1))
    peaks = np.flatnonzero(is_peak & (counts > _RARE_HUE * len(inked)))
    numbers = np.full(len(inked), -1)
    if len(peaks):
        turns = (np.arange(_HUES)[:, None] - peaks) % _HUES
        nearest = peaks[np.minimum(turns, _HUES - turns).argmin(axis=1)]
        numbers[is_coloured] = nearest[hues[is_coloured]]
    for number in np.unique(numbers).tolist():
        layer = np.zeros(ink.shape, np.uint8)
        layer.ravel()[inked[numbers == number]] = 1
        yield _colour_of(number), layer


def _colour_of(hue: int) -> Colour:
    """Black for -1, and else the nearest of six pure colours, so that sheets agree on it."""
    if hue < 0:
        return 0, 0, 0
    red, green, blue = colorsys.hsv_to_rgb(round(6 * hue / _HUES) % 6 / 6, 1, 255)
    return round(red), round(green), round(blue)


def _outlines(ink: Mask, pen: float, largest: float) -> Iterator[tuple[Ints, bool]]:
    """Each outline, and whether it is that of a hole."""
    numbers, stats = connected(ink)
    is_drawn = ~_are_writing(stats, pen)
    is_drawn[0] = False
    drawing = is_drawn.view(np.uint8)[numbers]
    contours, hierarchy = cv2.findContours(drawing, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for at, contour in enumerate(contours):
        if _SMALLEST <= max(cv2.boundingRect(contour)[2:]) <= largest:
            yield np.asarray(contour), bool(hierarchy[0, at, 3] >= 0)

    is_large = is_drawn & (stats[:, 2:4].max(axis=1) > largest)
    unwired = _without_wires(is_large.view(np.uint8)[numbers], pen)
    for contour in cv2.findContours(unwired, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        sides = cv2.boundingRect(contour)[2:]
        if _NARROWEST_SYMBOL * pen <= min(sides) and max(sides) <= largest:
            yield np.asarray(contour), False


def _are_writing(stats: NDArray[np.int32], pen: float) -> Bools:
    """Whether each component stands in a word, or has the size and shape of those that do."""
    is_written = written_lines(stats, pen) > 0
    if not is_written.any():
        return is_written
    short, long = np.sort(stats[:, 2:4], axis=1).T
    is_small = long <= _TALLEST_LETTER * np.median(long[is_written])
    narrowest, widest = _LETTER_ASPECTS
    return np.asarray(
        is_written | (is_small & (narrowest * long < short) & (short < widest * long))
    )


def _without_wires(ink: Mask, pen: float) -> Mask:
    """Remove long horizontal and vertical lines, found by morphological opening."""
    length = round(_WIRE * pen) | 1
    horizontal = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((1, length), np.uint8))
    vertical = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((length, 1), np.uint8))
    wires = cv2.dilate(cv2.bitwise_or(horizontal, vertical), np.ones((3, 3), np.uint8))
    return np.asarray(ink > wires).view(np.uint8)
