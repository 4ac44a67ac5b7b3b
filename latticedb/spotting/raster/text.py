"""Text/graphics separation by connected components, with no character recognition.

A *mark* is a connected component of ink. Text is small marks of varied size that stand in a row.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.spotting.raster.ink import Mask

# Which marks may be letters.
_TALLEST = 30  # stroke widths; more is drawing
_LONGEST = 8 * _TALLEST  # stroke widths, for letters that have run together
_SMALLEST = 4  # pixels; less is a speck
_SPARSEST = 0.11  # share of its box that is ink; outlines have less
_ELONGATED = 2.5  # length over width, from which a mark can only be letters that have run together
_RUN_DENSITY = 2.5  # such a mark must be this many times as dense
# A mark has a letter's shape if it is no dot, line or dash.
_SOLID = 0.8  # share of its box that is ink
_THIN = 1.5  # stroke widths
_DASH = 4  # length over width

# Which marks stand in a row. In letter heights.
_LETTER_GAP = 0.45  # the widest gap within a word
_WORD_GAP = 1.1  # the widest within a phrase
_WIDEST_GAP = 2.5  # the widest within a line
_KERNING = 0.25  # how far neighbours may overlap
_ALIKE = 2  # a capital is less than this many small letters tall
_LEAST_SHARED_HEIGHT = 0.6  # of the lower one's height, which neighbours share
_PUNCTUATION = 1.6  # the widest that a pair of unlike heights may be
_TALLEST_BETWEEN_WORDS = 1.4  # the tallest mark that joins a line between its words
_TALLEST_AT_END = 1.1  # the tallest that joins a line at its end
_SHORTEST_WORD = 3  # marks; fewer may stand side by side by chance
_NEIGHBOURS = 12  # nearest marks tried for each; enough to reach past the lines above and below
_VARIED = 0.06  # share by which sizes in a word differ, and those in a row of one symbol do not

# Writing inside a symbol, as shares of the symbol's width.
# A mark is part of the design, and not writing, if it is larger or nearer the outline than this.
_INSCRIBED_SHORT = 0.4  # its shorter side
_INSCRIBED_LONG = 0.75  # its longer side
_INSET = 0.1  # the distance of its centre from the outline


def letters(ink: Mask, x0: int, y0: int, x1: int, y1: int) -> Mask:
    """The ink in a phrase's box, but for straight lines that pass right through it."""
    window = ink[y0:y1, x0:x1]
    if not window.size:
        return window
    return np.asarray(window & ~window.all(axis=0) & ~window.all(axis=1, keepdims=True), np.uint8)


def written_lines(stats: NDArray[np.int32], stroke: float) -> NDArray[np.int32]:
    """For each `connected` mark, the number of its line of text, across or up the sheet; else 0."""
    boxes = stats[:, :4].astype(np.float64)
    areas = stats[:, 4]
    short, long = np.sort(boxes[:, 2:], axis=1).T
    density = areas / np.maximum(short * long, 1)
    marks = np.flatnonzero((short <= _TALLEST * stroke) & (long <= _LONGEST * stroke))
    # Letters that have run together are dense; a piece of pipe is not.
    dense = density > _SPARSEST * np.where(long > _ELONGATED * short, _RUN_DENSITY, 1)
    marks = marks[(marks > 0) & (long[marks] >= _SMALLEST) & dense[marks]]
    lines = np.zeros(len(boxes), np.int32)
    if len(marks) >= _SHORTEST_WORD:
        # Dashes, hatching and dots stand in rows too, but are no evidence of writing.
        is_letter_shaped = (density < _SOLID) & (short > _THIN * stroke) & (long < _DASH * short)
        # Swapping x and y finds the lines that run up the sheet.
        for axes in ([0, 1, 2, 3], [1, 0, 3, 2]):
            found = _lines(boxes[marks][:, axes], is_letter_shaped[marks])
            lines[marks[found > 0]] = lines.max() + found[found > 0]
    return lines


def inscription(symbol: Mask, stroke: float) -> tuple[Mask, Mask]:
    """Two masks: a symbol's writing (small, detached marks), and the part that is not enclosed.

    Enclosed writing, such as a tag number, belongs to the symbol. The rest is a nearby label.
    """
    _, labels, stats, _ = cv2.connectedComponentsWithStats(symbol)
    largest = 1 + stats[1:, 2:4].prod(axis=1).argmax()  # by the area of its box; 0 is paper
    body = np.argwhere(labels == largest)[:, ::-1]
    outline = cv2.convexHull(body.astype(np.int32))
    size = min(cv2.minAreaRect(outline)[1])
    marks = [
        (x, y, width, height)
        for x, y, width, height in stats[1:, :4].tolist()
        if min(width, height) < _INSCRIBED_SHORT * size
        and cv2.pointPolygonTest(outline, (x + width / 2, y + height / 2), True) > _INSET * size
        and max(width, height) < _INSCRIBED_LONG * size
    ]
    writing = np.zeros_like(symbol)
    enclosed = np.zeros_like(symbol)
    # Dots and dashes alone are part of the design.
    if any(_is_letter_shaped(width, height, stroke) for _, _, width, height in marks):
        for x, y, width, height in marks:
            writing[y - 1 : y + height + 1, x - 1 : x + width + 1] = 1
    closed = cv2.dilate(symbol & ~writing, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(enclosed, outlines, -1, (1,), cv2.FILLED)
    return writing, writing & ~enclosed


def _is_letter_shaped(width: int, height: int, stroke: float) -> bool:
    short, long = sorted((width, height))
    return short > _THIN * stroke and short > long / _DASH


def _lines(boxes: Floats, is_letter_shaped: Bools) -> Ints:
    """For each box (x, y, width, height), the number of its row if that holds a word; else 0."""
    pairs, gaps, alike = _side_by_side(boxes)
    words = _groups(pairs[alike & (gaps <= _LETTER_GAP)], len(boxes))
    letters = np.bincount(words)[words]
    x = boxes[:, 0]
    height = boxes[:, 3]
    written = (
        (letters >= _SHORTEST_WORD)
        & (np.bincount(words, is_letter_shaped)[words] >= 2)
        & _varied(words, boxes)
    )
    near, lines = (_groups(pairs[gaps <= gap], len(boxes)) for gap in (_WORD_GAP, _WIDEST_GAP))
    # Short words and lone letters join a line, unless they are taller: that may be a symbol.
    modest = height <= _TALLEST_BETWEEN_WORDS * _greatest(lines, height, written)
    written |= modest & (letters >= 2)
    beside = height <= _TALLEST_AT_END * _greatest(near, height, written)
    between = (x < _greatest(lines, x, written)) & (-x < _greatest(lines, -x, written))
    return np.where(beside | (between & modest), lines + 1, 0)


def _greatest(groups: Ints, values: Floats, counted: Bools) -> Floats:
    """For each member, the greatest value among the counted members of its group."""
    most = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(most, groups[counted], values[counted])
    return most[groups]


def _side_by_side(boxes: Floats) -> tuple[Ints, Floats, Bools]:
    """The pairs of boxes that could be neighbours in a line of text.

    Each comes with its gap in letter heights, and whether the two are alike in height, as two
    letters are and a letter and a dash are not.
    """
    x, y, width, height = boxes.T
    middle = y + height / 2
    starts = KDTree(np.column_stack([x, middle]))
    _, near = starts.query(np.column_stack([x + width, middle]), min(_NEIGHBOURS, len(boxes)))
    left = np.repeat(np.arange(len(boxes)), near.shape[1])
    right = near.ravel()
    low, high = np.sort([height[left], height[right]], axis=0)
    shared = np.minimum((y + height)[left], (y + height)[right]) - np.maximum(y[left], y[right])
    gaps = (x[right] - x[left] - width[left]) / high
    alike = high < _ALIKE * low
    punctuation = (np.maximum(width[left], width[right]) < _PUNCTUATION * high) & (gaps < _WORD_GAP)
    fit = (
        (left != right)
        & (alike | punctuation)
        & (shared > _LEAST_SHARED_HEIGHT * low)
        & (gaps > -_KERNING)
    )
    return np.column_stack([left, right])[fit], gaps[fit], alike[fit]


def _groups(pairs: Ints, count: int) -> Ints:
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _varied(groups: Ints, boxes: Floats) -> Bools:
    """Whether each one's group has members of unlike size, as a row of one symbol has not."""
    everyone = np.ones(len(groups), dtype=bool)
    most, least = (
        sign * np.array([_greatest(groups, sign * side, everyone) for side in boxes[:, 2:].T])
        for sign in (1, -1)
    )
    return np.asarray((most - least > _VARIED * most).any(axis=0))
