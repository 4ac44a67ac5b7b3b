"""Settle overlaps: each edge on the sheet belongs to one symbol, and the best claim comes first."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.compiled import kernel
from latticedb.spotting.boxes import overlaps
from latticedb.spotting.fitting import place, template_distance
from latticedb.spotting.search import Match

_MOST_SHARED = 0.35
_SAME_PLACE = 0.7


def one_per_place(matches: Sequence[Match]) -> list[Match]:
    """Of the matches of one class with nearly the same box, the best."""
    kept: dict[str, list[Match]] = {}
    for match in sorted(matches, key=lambda match: -match.fit):
        rivals = kept.setdefault(match.template.label, [])
        if not (overlaps([match.box], [rival.box for rival in rivals]) > _SAME_PLACE).any():
            rivals.append(match)
    return [match for rivals in kept.values() for match in rivals]


def settle(matches: Sequence[Match]) -> list[int]:
    """Which of the matches, given best first, use edges that no better one has used.

    Boxes may overlap, and a symbol may stand inside another: only a part of one is dropped.
    """
    kept: list[int] = []
    boxes = np.array([match.box for match in matches], dtype=np.float64).reshape(-1, 4)
    for index, match in enumerate(matches):
        near = np.flatnonzero(overlaps([match.box], boxes[kept])[0])
        if sum(claimed(match, matches[kept[other]]) for other in near) <= _MOST_SHARED:
            kept.append(index)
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
