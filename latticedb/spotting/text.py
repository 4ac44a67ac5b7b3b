"""Lettering on a sheet, learnt from the sheet itself: small unlike marks that stand in rows."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.spotting.ink import Mask

_TALLEST = 30
"""In stroke widths."""
_SPARSEST = 0.11
_LETTER_GAP = 0.45
_WORD_GAP = 1.1
_NEIGHBOURS = 12


def without_text(mask: Mask, stroke: float) -> Mask:
    """The ink less the words that run across or up the sheet."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    boxes, areas = stats[:, :4].astype(np.float64), stats[:, 4]
    short, long = np.sort(boxes[:, 2:], axis=1).T
    density = areas / np.maximum(short * long, 1)
    marks = np.flatnonzero((short <= _TALLEST * stroke) & (long <= 8 * _TALLEST * stroke))
    # Letters that have run together are dense; a piece of pipe is not.
    dense = density > _SPARSEST * np.where(long > 2.5 * short, 2.5, 1)
    marks = marks[(marks > 0) & (long[marks] >= 4) & dense[marks]]
    keep = np.arange(len(boxes)) > 0
    if len(marks) >= 3:
        # Dashes, hatching and dots stand in rows too, but are no evidence of writing.
        shaped = (density < 0.8) & (short > 1.5 * stroke) & (long < 4 * short)
        for axes in ([0, 1, 2, 3], [1, 0, 3, 2]):
            keep[marks[_in_lines(boxes[marks][:, axes], shaped[marks])]] = False
    return np.asarray(keep[labels].view(np.uint8))


def inscription(symbol: Mask, stroke: float) -> Mask:
    """Where a symbol has writing inside it, such as a tag number: two or more loose small marks."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(symbol)
    body = np.argwhere(labels == 1 + stats[1:, 2:4].prod(axis=1).argmax())[:, ::-1]
    outline = cv2.convexHull(body.astype(np.int32))
    size = min(cv2.minAreaRect(outline)[1])
    marks = [
        (x, y, width, height)
        for x, y, width, height in stats[1:, :4].tolist()
        if min(width, height) < 0.3 * size
        and cv2.pointPolygonTest(outline, (x + width / 2, y + height / 2), True) > 0.1 * size
        and max(width, height) < 0.75 * size
    ]
    writing = np.zeros_like(symbol)
    if sum(1.5 * stroke < min(mark[2:]) > max(mark[2:]) / 4 for mark in marks) >= 2:
        for x, y, width, height in marks:
            writing[y - 1 : y + height + 1, x - 1 : x + width + 1] = 1
    return writing


def _in_lines(boxes: Floats, shaped: Bools) -> Bools:
    """Which boxes (x, y, width, height) lie in a row that holds a word."""
    pairs, gaps = _side_by_side(boxes)
    words = _groups(pairs[gaps <= _LETTER_GAP], len(boxes))
    is_word = (np.bincount(words) >= 3) & (np.bincount(words, shaped) >= 2) & _varied(words, boxes)
    written = is_word[words]
    # A short word joins its line, unless it is taller than the letters: that may be a symbol.
    lines = _groups(pairs[gaps <= _WORD_GAP], len(boxes))
    tallest = np.zeros(lines.max() + 1)
    np.maximum.at(tallest, lines[written], boxes[written, 3])
    return np.asarray(boxes[:, 3] <= 1.1 * tallest[lines])


def _side_by_side(boxes: Floats) -> tuple[Ints, Floats]:
    """Pairs that could be neighbours in a line, and the gap between them in letter heights."""
    x, y, width, height = boxes.T
    middle = y + height / 2
    starts = KDTree(np.column_stack([x, middle]))
    _, near = starts.query(np.column_stack([x + width, middle]), min(_NEIGHBOURS, len(boxes)))
    left, right = np.repeat(np.arange(len(boxes)), near.shape[1]), near.ravel()
    low, high = np.sort([height[left], height[right]], axis=0)
    shared = np.minimum((y + height)[left], (y + height)[right]) - np.maximum(y[left], y[right])
    gaps = (x[right] - x[left] - width[left]) / high
    fit = (left != right) & (high < 2 * low) & (shared > 0.6 * low) & (gaps > -0.25)
    return np.column_stack([left, right])[fit], gaps[fit]


def _groups(pairs: Ints, count: int) -> Ints:
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _varied(groups: Ints, boxes: Floats) -> Bools:
    """Whether a group's members differ in size, as a row of one symbol does not."""
    least = np.full((groups.max() + 1, 2), np.inf)
    most = np.zeros_like(least)
    np.minimum.at(least, groups, boxes[:, 2:])
    np.maximum.at(most, groups, boxes[:, 2:])
    return np.asarray((most - least > 0.06 * most).any(axis=1))
