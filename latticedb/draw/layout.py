"""Layout of a Hasse diagram: tries the layered and the additive method, and keeps the better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.draw.additive import additive
from latticedb.draw.flaws import LayoutGraph, cost, mended
from latticedb.draw.layered import layered
from latticedb.options import Layout

# With more nodes or vectors than this, the additive layout sprawls, and is not worth trying.
_MAX_ADDITIVE_NODES = 100
_MAX_ADDITIVE_VECTORS = 12
# The cost of each distinct edge direction and of each distinct row, in units of one edge crossing.
_DIRECTION_COST = 1.0
_ROW_COST = 1.5
_PAGE = np.array([500, 700])  # pixels; a larger diagram is printed smaller


class NodeBox(NamedTuple):
    """How far a node with its labels reaches from its centre, and its disc's radius, in pixels."""

    side: float = 8.0
    above: float = 8.0
    below: float = 8.0
    radius: float = 7.0


def place(
    boxes: Sequence[NodeBox], edges: Sequence[tuple[int, int]], layout: Layout | None = None
) -> Floats:
    """Return each node's centre as nodes × (x, y), in positive pixels. The result is repeatable.

    An edge goes from a node to a later one, which is placed lower. It touches no other node, and no
    boxes overlap. Without a `layout`, the one that reads better is taken.
    """
    links = np.array(sorted(edges), np.int64).reshape(-1, 2)
    graph = LayoutGraph(links, *np.array(boxes, float).T.copy())
    found = [] if layout is Layout.ADDITIVE else [layered(graph)]
    if layout is Layout.ADDITIVE or (layout is None and _may_be_additive(len(boxes), links)):
        found += additive(graph)
    centres = min((mended(graph, one) for one in found), key=lambda one: _reading_cost(graph, one))
    x, y = centres.T
    return np.column_stack([x - (x - graph.side).min(), y - (y - graph.above).min()])


def _may_be_additive(count: int, edges: Ints) -> bool:
    """Whether the additive layout is worth trying for `count` nodes with these edges."""
    # A vector is needed for each node with one parent or, from the bottom up, with one child.
    irreducible = min((np.bincount(ends, minlength=count) < 2).sum() - 1 for ends in edges.T)
    # A tree has fewer edges than nodes, and no parallels to show.
    return bool(
        count <= min(_MAX_ADDITIVE_NODES, len(edges)) and irreducible <= _MAX_ADDITIVE_VECTORS
    )


def _reading_cost(graph: LayoutGraph, centres: Floats) -> float:
    """Score a layout by its flaws and irregularity, and higher if it must shrink to fit a page."""
    x, y = centres.T.copy()
    dx, dy = (centres[graph.edges[:, 1]] - centres[graph.edges[:, 0]]).T
    irregularity = _DIRECTION_COST * len(np.unique(np.round(dx / dy, 3))) + _ROW_COST * len(
        np.unique(y)
    )
    shrinking = max(1, *np.ptp(centres, axis=0) / _PAGE)
    return float((cost(graph, x, y, np.ones(len(x), bool)) + irregularity) * np.sqrt(shrinking))
