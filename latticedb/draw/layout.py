"""Where the nodes of a Hasse diagram go, with straight edges and room for labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Floats
from latticedb.draw.additive import additive
from latticedb.draw.flaws import Figure, cost, mended
from latticedb.draw.layered import layered
from latticedb.options import Layout

_MOST_ADDITIVE = 100  # nodes; past that, too few moves are affordable for it to win
_DIRECTION = 1.0  # crossings that each different direction of edges costs: the eye groups parallels


class Box(NamedTuple):
    """How far a node and its labels reach from its centre, in pixels, and the node alone."""

    side: float = 8.0
    above: float = 8.0
    below: float = 8.0
    radius: float = 7.0


def place(
    boxes: Sequence[Box], edges: Sequence[tuple[int, int]], layout: Layout | None = None
) -> Floats:
    """Each node's centre (x, y), right of and below zero. The result is repeatable.

    An edge goes from a node to a later one, which is placed lower. It touches no other node, and no
    boxes overlap. Without a `layout`, the one that reads better is taken.
    """
    links = np.array(sorted(edges), np.int64).reshape(-1, 2)
    figure = Figure(links, *np.array(boxes, float).T.copy())
    found = [] if layout is Layout.ADDITIVE else [layered(figure)]
    if layout is Layout.ADDITIVE or (layout is None and len(boxes) <= _MOST_ADDITIVE):
        found += additive(figure)
    centres = min((mended(figure, one) for one in found), key=lambda one: _effort(figure, one))
    x, y = centres.T
    return np.column_stack([x - (x - figure.side).min(), y - (y - figure.above).min()])


def _effort(figure: Figure, centres: Floats) -> float:
    """Of reading it. A figure twice as large is printed half as large, so size counts too."""
    x, y = centres.T.copy()
    dx, dy = (centres[figure.edges[:, 1]] - centres[figure.edges[:, 0]]).T
    directions = len(np.unique(np.round(dx / dy, 3)))
    size = max(np.ptp(x), np.ptp(y) / 1.4, 500)
    return float((cost(figure, x, y, np.ones(len(x), bool)) + _DIRECTION * directions) * size**0.5)
