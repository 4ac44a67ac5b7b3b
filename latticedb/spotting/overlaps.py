"""Settle overlaps: each edge on the sheet belongs to one symbol, and the best claim comes first."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.compiled import kernel
from latticedb.spotting.boxes import Box, Hit, covered, overlaps, sides
from latticedb.spotting.fitting import place, template_distance
from latticedb.spotting.search import Match

_MOST_SHARED = 0.35  # of a symbol's edges or box; neighbours share a side, a part shares more
_SAME_PLACE = 0.7  # intersection over union, above which two boxes of a class are one symbol


def one_per_place(matches: Sequence[Match]) -> list[Match]:
    """Of the matches of one class with nearly the same box, the best."""
    classes = defaultdict(list)
    for match in sorted(matches, key=lambda match: -match.fit):
        classes[match.template.label].append(match)
    kept = []
    for rivals in classes.values():
        boxes, left = sides([match.box for match in rivals]), np.arange(len(rivals))
        while len(left):
            kept.append(rivals[left[0]])
            left = left[1:][overlaps(boxes[left[0]], boxes[left[1:]])[0] <= _SAME_PLACE]
    return kept


def settle(matches: Sequence[Match]) -> list[int]:
    """Which of the matches, given best first, use edges that no better one has used.

    Boxes may overlap, and a symbol may stand inside another: only a part of one is dropped.
    """
    kept: list[int] = []
    boxes = sides([match.box for match in matches])
    for index, match in enumerate(matches):
        near = np.flatnonzero(overlaps([match.box], boxes[kept])[0])
        if sum(claimed(match, matches[kept[other]]) for other in near) <= _MOST_SHARED:
            kept.append(index)
    return kept


def is_free(box: Box, taken: Sequence[Box] | Floats) -> bool:
    return not (covered(box, taken) > _MOST_SHARED).any()


def apart(hits: Iterable[Hit]) -> list[Hit]:
    """Of hits that have only boxes to tell them apart, given best first, those with free room."""
    kept: list[Hit] = []
    boxes = sides([])
    for hit in hits:
        if is_free(hit.box, boxes):
            kept.append(hit)
            boxes = np.vstack([boxes, hit.box])
    return kept


def claimed(match: Match, by: Match) -> float:
    """The share of a match's edges that another accounts for."""
    limit = by.tolerance / by.size
    return share_claimed(match.template.probes, match.pose, by.template.distances, by.pose, limit)


@kernel
def share_claimed(
    probes: Floats, pose: Floats, distances: NDArray[np.float32], other: Floats, limit: float
) -> float:
    count = 0
    for probe in probes:
        x, y, nx, ny = place(probe, pose, 0.0)
        count += abs(template_distance(distances, other, x, y, nx, ny)) <= limit
    return count / len(probes)
