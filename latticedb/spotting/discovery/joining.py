"""Merging two mined figures into one symbol, if their copies nearly always touch each other."""

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Floats, Ints
from latticedb.formats.strokes import Strokes
from latticedb.spotting.discovery.mining import Tolerance
from latticedb.spotting.discovery.parts import group_boxes, sizes_of

_TOGETHER = 0.8  # share of the copies of each half that have the other
_LEAST_PAIRS = 3  # two pairs may be chance
_LIKE_SIZE = 2.5  # the greatest ratio between the sizes of two halves
_TOUCHING = 2  # the widest gap between two halves, in units of the tolerance in pixels
_DISTANCE_SHARE = 0.1  # of the larger half's size, by which the distance of their centres may vary


def copy_boxes(strokes: Strokes, copies: Ints) -> Floats:
    """The box of each copy, from copies × strokes."""
    return group_boxes(strokes.boxes[copies.ravel()], np.arange(len(copies) + 1) * copies.shape[1])


def with_halves_joined(figures: list[Ints], strokes: Strokes, tolerance: Tolerance) -> list[Ints]:
    """Merge pairs of figures whose copies nearly always touch. Each is copies × strokes.

    Greedy mining may split the strokes of one symbol between two figures.
    """
    joined: list[tuple[Ints, Floats]] = []
    for figure in figures:
        boxes = copy_boxes(strokes, figure)
        for at, (other, other_boxes) in enumerate(joined):
            needed = _TOGETHER * max(len(figure), len(other))
            if min(len(figure), len(other)) < max(_LEAST_PAIRS, needed):
                continue
            own, theirs = _touching_pairs(boxes, other_boxes, tolerance)
            if tolerance.in_order:
                # The halves of a plotted symbol are also close together in the drawing order.
                steps = abs(figure[own, :, None] - other[theirs, None, :])
                is_close_in_order = (steps <= tolerance.in_order).any(axis=(1, 2))
                own = own[is_close_in_order]
                theirs = theirs[is_close_in_order]
            if len(set(theirs.tolist())) >= needed:
                whole = np.hstack([other[theirs], figure[own]])
                joined[at] = whole, copy_boxes(strokes, whole)
                break
        else:
            joined.append((figure, boxes))
    return [figure for figure, _ in joined]


def _touching_pairs(these: Floats, those: Floats, tolerance: Tolerance) -> tuple[Ints, Ints]:
    """Pair each of these boxes with the nearest of those, and return the rows in each array.

    A pair is kept if its boxes touch and its centres are about the median distance apart.
    """
    smaller, larger = sorted([sizes_of(these[:1])[0], sizes_of(those[:1])[0]])
    if larger > _LIKE_SIZE * smaller:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    centres = (these[:, :2] + these[:, 2:]) / 2
    distances, nearest = KDTree((those[:, :2] + those[:, 2:]) / 2).query(centres)
    gaps = np.maximum(these[:, :2] - those[nearest, 2:], those[nearest, :2] - these[:, 2:])
    slack = _TOUCHING * tolerance.pixels
    is_usual = abs(distances - np.median(distances)) <= slack + _DISTANCE_SHARE * larger
    own = np.flatnonzero((gaps.max(axis=1) <= slack) & is_usual)
    return own, nearest[own]
