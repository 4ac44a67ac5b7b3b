"""Lettering on a sheet, learnt from the sheet itself: small unlike marks that stand in rows."""

import cv2
import numpy as np
from numpy.typing import NDArray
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
_WIDEST_GAP = 2.5
_NEIGHBOURS = 12


def written_lines(mask: Mask, stroke: float) -> NDArray[np.int32]:
    """For each pixel, the number of its line of text, across or up the sheet; else 0."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    boxes, areas = stats[:, :4].astype(np.float64), stats[:, 4]
    short, long = np.sort(boxes[:, 2:], axis=1).T
    density = areas / np.maximum(short * long, 1)
    marks = np.flatnonzero((short <= _TALLEST * stroke) & (long <= 8 * _TALLEST * stroke))
    # Letters that have run together are dense; a piece of pipe is not.
    dense = density > _SPARSEST * np.where(long > 2.5 * short, 2.5, 1)
    marks = marks[(marks > 0) & (long[marks] >= 4) & dense[marks]]
    lines = np.zeros(len(boxes), np.int32)
    if len(marks) >= 3:
        # Dashes, hatching and dots stand in rows too, but are no evidence of writing.
        shaped = (density < 0.8) & (short > 1.5 * stroke) & (long < 4 * short)
        for axes in ([0, 1, 2, 3], [1, 0, 3, 2]):
            found = _lines(boxes[marks][:, axes], shaped[marks])
            lines[marks[found > 0]] = lines.max() + found[found > 0]
    return lines[np.asarray(labels, np.int32)]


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


def _lines(boxes: Floats, shaped: Bools) -> Ints:
    """For each box (x, y, width, height), the number of its row if that holds a word; else 0."""
    pairs, gaps, alike = _side_by_side(boxes)
    words = _groups(pairs[alike & (gaps <= _LETTER_GAP)], len(boxes))
    letters, x, height = np.bincount(words)[words], boxes[:, 0], boxes[:, 3]
    written = (letters >= 3) & (np.bincount(words, shaped)[words] >= 2) & _varied(words, boxes)
    near, lines = (_groups(pairs[gaps <= gap], len(boxes)) for gap in (_WORD_GAP, _WIDEST_GAP))
    # Short words and lone letters join a line, unless they are taller: that may be a symbol.
    modest = height <= 1.4 * _greatest(lines, height, written)
    written |= modest & (letters >= 2)
    beside = height <= 1.1 * _greatest(near, height, written)
    between = (x < _greatest(lines, x, written)) & (-x < _greatest(lines, -x, written))
    return np.where(beside | (between & modest), lines + 1, 0)


def _greatest(groups: Ints, values: Floats, counted: Bools) -> Floats:
    """For each member, the greatest value among the counted members of its group."""
    most = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(most, groups[counted], values[counted])
    return most[groups]


def _side_by_side(boxes: Floats) -> tuple[Ints, Floats, Bools]:
    """Pairs that could be neighbours in a line, their gap in letter heights, and whether they are
    alike in height, as two letters are and a letter and a dash are not."""
    x, y, width, height = boxes.T
    middle = y + height / 2
    starts = KDTree(np.column_stack([x, middle]))
    _, near = starts.query(np.column_stack([x + width, middle]), min(_NEIGHBOURS, len(boxes)))
    left, right = np.repeat(np.arange(len(boxes)), near.shape[1]), near.ravel()
    low, high = np.sort([height[left], height[right]], axis=0)
    shared = np.minimum((y + height)[left], (y + height)[right]) - np.maximum(y[left], y[right])
    gaps = (x[right] - x[left] - width[left]) / high
    alike = high < 2 * low
    punctuation = (np.maximum(width[left], width[right]) < 1.6 * high) & (gaps < _WORD_GAP)
    fit = (left != right) & (alike | punctuation) & (shared > 0.6 * low) & (gaps > -0.25)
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
    return np.asarray((most - least > 0.06 * most).any(axis=0))
