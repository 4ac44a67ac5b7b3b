"""Settle overlaps: each edge on the sheet belongs to one symbol, and the best claim comes first."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.compiled import kernel
from latticedb.spotting.boxes import Hit, covered, overlaps, sides
from latticedb.spotting.fitting import place, template_distance
from latticedb.spotting.ink import Mask
from latticedb.spotting.pyramid import Level
from latticedb.spotting.search import Match

_MOST_SHARED = 0.35  # of a symbol's edges or box; neighbours share a side, a part shares more
_MOST_LARGER = 12  # times; the edges of a larger symbol are too roughly known to claim a small one
_LEAST_ADDED = 0.04  # of a symbol's area: the paper that an added shape must enclose
_REACHES = 0.65  # of a symbol's size, from its middle; a label that touches it ends sooner
_CENTRED = 0.1  # of a symbol's size; a label or a leader that touches it is farther off its axis
SAME_PLACE = 0.7  # intersection over union, above which two boxes of a class are one symbol


def one_per_place(odds: Mapping[Match, float]) -> list[Match]:
    """Of the matches of one class with nearly the same box, the likeliest."""
    classes = defaultdict(list)
    for match in sorted(odds, key=lambda match: -odds[match]):
        classes[match.template.label].append(match)
    kept = []
    for rivals in classes.values():
        boxes, left = sides([match.box for match in rivals]), np.arange(len(rivals))
        while len(left):
            kept.append(rivals[left[0]])
            left = left[1:][overlaps(boxes[left[0]], boxes[left[1:]])[0] <= SAME_PLACE]
    return kept


def settle(matches: Sequence[Match]) -> list[Match]:
    """Those of the matches, given best first, that use edges which no better one has used.

    Boxes may overlap, and a symbol may stand inside another: only a part of one is dropped.
    """
    kept: list[int] = []
    boxes = sides([match.box for match in matches])
    for index, match in enumerate(matches):
        near = np.flatnonzero(overlaps([match.box], boxes[kept])[0])
        if sum(claimed(match, matches[kept[other]]) for other in near) <= _MOST_SHARED:
            kept.append(index)
    return [matches[index] for index in kept]


def is_free(hit: Hit, taken: Sequence[Hit]) -> bool:
    return not (covered(hit.box, [other.box for other in taken]) > _MOST_SHARED).any()


def apart(hits: Iterable[Hit]) -> list[Hit]:
    """Of hits that have only boxes to tell them apart, given best first, those with free room."""
    kept: list[Hit] = []
    boxes = sides([])
    for hit in hits:
        if not (covered(hit.box, boxes) > _MOST_SHARED).any():
            kept.append(hit)
            boxes = np.vstack([boxes, hit.box])
    return kept


def is_part(match: Match, level: Level, others: Sequence[Match]) -> bool:
    """Whether it belongs to a larger shape: a closed one that hangs on it or surrounds it.

    Wires and walls run on, and are no such shape. `others` are symbols in their own right.
    """
    zoom, hull = float(level.zoom.mean()), match.hull / level.zoom
    corner = np.floor(hull.min(axis=0) - match.size / zoom).astype(int).clip(min=0)
    (x0, y0), (x1, y1) = corner, np.ceil(hull.max(axis=0) + match.size / zoom).astype(int)
    ink = level.drawing[y0:y1, x0:x1]

    def footprint(matches: Sequence[Match], grow: int) -> Mask:
        mask = np.zeros_like(ink)
        for one in matches:
            corners = np.rint(one.hull / level.zoom - corner).astype(np.int32)
            cv2.fillConvexPoly(mask, corners, (1,))
            cv2.polylines(mask, [corners], True, (1,), round(one.pen / zoom) + 2 * grow)
        return mask

    own, onward = footprint([match], 1), footprint(others, 2)
    onward[[0, -1]] = onward[:, [0, -1]] = 1
    _, marks, stats, _ = cv2.connectedComponentsWithStats((ink > own).view(np.uint8))
    least = _LEAST_ADDED * match.template.area * (match.size / zoom) ** 2
    large = np.flatnonzero(stats[:, 2] * stats[:, 3] > least)
    middle = (hull.min(axis=0) + hull.max(axis=0)) / 2 - corner
    axes = (match.pose[:, :2] / np.hypot(*match.pose[:, :2])).T
    for mark in np.setdiff1d(large, np.append(marks[onward > 0], 0)):
        added = marks == mark
        along = (np.argwhere(added)[:, ::-1] - middle) @ axes.T
        if np.hypot(*along.T).max() < _REACHES * match.size / zoom:
            continue
        off_centre = np.abs(along.min(axis=0) + along.max(axis=0)).min() / 2
        outlines, _ = cv2.findContours(own | added, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        filled = cv2.drawContours(np.zeros_like(own), outlines, -1, (1,), cv2.FILLED)
        gained = np.count_nonzero(filled) - np.count_nonzero(own | added)
        if len(outlines) == 1 and gained > least and off_centre < _CENTRED * match.size / zoom:
            return True
    return False


def claimed(match: Match, by: Match) -> float:
    """The share of a match's edges that another accounts for."""
    if by.size > _MOST_LARGER * match.size:
        return 0.0
    limit = by.tolerance / by.size
    return share_claimed(match.template.probes, match.pose, by.template.distances, by.pose, limit)


@kernel
def share_claimed(
    probes: Floats, pose: Floats, distances: NDArray[np.float32], other: Floats, limit: float
) -> float:
    count = 0
    for index in range(len(probes)):
        x, y, nx, ny = place(probes[index], pose, 0.0)
        count += abs(template_distance(distances, other, x, y, nx, ny)) <= limit
    return count / len(probes)
