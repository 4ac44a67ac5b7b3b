"""The cost function that layouts minimise, and the repair of layouts that would mislead.

A *flaw* breaks a soft constraint, and makes a diagram harder to read: crossing or slanted edges, a
narrow angle, or an edge near a node or through a label. `cost` adds these up. A *violation* breaks
a hard constraint, and would make the diagram wrong: overlapping boxes, an edge that touches a third
node, or an edge that does not run downwards. `mended` removes every violation.

Coordinates are in pixels, and y grows downwards. An edge runs from node `a` down to node `b`, and a
second edge from `c` to `d`.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.compiled import inlined, squared, tiered

# These two distances are in pixels, from a node's rim.
TOUCHING = 3.0  # an edge that passes nearer seems to end at the node: no finished layout has one
NEAR = 8.0  # an edge that passes nearer is hard to tell from one that ends there
# The costs of flaws, in units of one edge crossing.
THROUGH_NODE = 24.0
NEAR_NODE = 8.0
THROUGH_LABEL = 1.0
SLANT = 0.6  # an edge at 45°; it grows with (dx / dy)², so a vertical edge costs nothing
# Two edges that leave a node in the same direction cost this. The cost falls to zero as the sine of
# their angle rises to `NARROW_SINE`.
NARROW_ANGLE = 2.0
NARROW_SINE = 0.35  # the sine of 20°
# With more edges than this on one side of a node, narrow angles are unavoidable and cost nothing.
WIDEST_FAN = 6

_MIN_DROP = 20.0  # pixels by which an edge must fall, for the order to show
_UPWARD_EDGE_WEIGHT = 1 << 20  # outweighs all the other violations that one node can have
_OVERLAP_UNIT = 8.0  # pixels of overlap that weigh as much as one edge touching a node
_NUDGES_TRIED = 48  # random moves that are tried for a node in one sweep
_SHORTEST_NUDGE = 0.05  # the reach of the first of those, as a share of `_MAX_NUDGE`
_STALLED_SHARE = 0.97  # a sweep that leaves more than this share of the violations has stalled
_MAX_NUDGE = np.array([48.0, 32.0])  # pixels that a node is nudged at most, sideways and up or down
# The factors for x and y when all nodes move apart. Flat edges graze nodes, so y grows more.
_SPREAD = np.array([1.1, 1.2])


class LayoutGraph(NamedTuple):
    """The fixed input of a layout. `edges` is edges × 2, with the upper node first.

    The other arrays have a length in pixels for each node. `side`, `above` and `below` say how far
    its box, with the labels, reaches from its centre. `radius` is that of its disc.
    """

    edges: Ints
    side: Floats
    above: Floats
    below: Floats
    radius: Floats


@tiered(
    steps=lambda graph, x: 2 * len(graph.edges) * (len(graph.edges) + len(x)),
    compile_seconds=1,
)
def cost(graph: LayoutGraph, x: Floats, y: Floats, moved: Bools) -> float:
    """Sum the costs of the flaws that involve a `moved` node. With all moved, that is the total."""
    edges = graph.edges
    total = 0.0
    # One plain allocation and loops, since each of NumPy's functions is slow to compile.
    lists = np.empty((3, len(x)), np.int64)
    edges_down = lists[0]
    edges_up = lists[1]
    moved_nodes = lists[2]
    moved_count = 0
    for node in range(len(x)):
        edges_down[node] = edges_up[node] = 0
        moved_nodes[moved_count] = node
        moved_count += moved[node]
    for edge in range(len(edges)):
        edges_down[edges[edge, 0]] += 1
        edges_up[edges[edge, 1]] += 1
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        touched = moved[a] or moved[b]
        # An edge that has moved is tested against every node, and any other only against those that
        # have moved.
        for at in range(len(x) if touched else moved_count):
            total += _passing_cost(graph, x, y, a, b, at if touched else int(moved_nodes[at]))
        if not touched:
            continue
        total += SLANT * squared((x[b] - x[a]) / (y[b] - y[a]))
        for other in range(len(edges)):
            c, d = edges[other, 0], edges[other, 1]
            # Skip an edge that shares no height with this one, and a pair already counted.
            if y[c] >= y[b] or y[d] <= y[a] or (other < edge and (moved[c] or moved[d])):
                continue
            if a == c or b == d:
                if other != edge and (edges_down[a] if a == c else edges_up[b]) <= WIDEST_FAN:
                    total += NARROW_ANGLE * _narrowness(x, y, a, b, c, d)
            elif _separates(x, y, a, b, c, d) and _separates(x, y, c, d, a, b):
                total += 1.0  # The edges cross.
    return total


@inlined
def overlap(graph: LayoutGraph, x: Floats, y: Floats, one: int, other: int) -> float:
    """How far two nodes' boxes reach into each other, in pixels: negative if they are apart."""
    across = graph.side[one] + graph.side[other] - abs(x[one] - x[other])
    down = graph.below[one] + graph.above[other] - (y[other] - y[one])
    up = graph.below[other] + graph.above[one] - (y[one] - y[other])
    return float(min(across, down, up))


def has_no_violation(graph: LayoutGraph, centres: Floats) -> bool:
    """Whether the layout, nodes × (x, y), meets every hard constraint."""
    x, y = centres.T.copy()
    # Given no nudges to try, `_nudge` moves nothing and only weighs the violations.
    no_nudges = np.empty((0, 2))
    return not _nudge(graph, x, y, np.ones(len(x), bool), no_nudges)


def mended(graph: LayoutGraph, centres: Floats) -> Floats:
    """Return the layout, nodes × (x, y), without violations.

    Offending nodes are nudged at random. When that stops helping, all nodes are spread apart, and
    nudging resumes. Spreading makes room without limit, while boxes and nudges keep their size.
    """
    random = np.random.default_rng(0)
    x, y = centres.T.copy()
    suspects = np.ones(len(x), bool)
    # The nudges reach ever farther, so that a node moves no more than it has to.
    reaches = np.linspace(_SHORTEST_NUDGE, 1, _NUDGES_TRIED)[:, None] * _MAX_NUDGE
    before = np.inf
    while True:
        nudges = random.uniform(-1, 1, (_NUDGES_TRIED, 2)) * reaches
        remaining = _nudge(graph, x, y, suspects, nudges)
        if not remaining:
            return np.column_stack([x, y])
        if remaining > _STALLED_SHARE * before:
            x = x * _SPREAD[0]
            y = y * _SPREAD[1]
            suspects[:] = True
            remaining = np.inf
        before = remaining


def _nudge_work(graph: LayoutGraph, x: Floats, suspects: Bools, nudges: Floats) -> int:
    """Estimate the loop iterations of `_nudge`, by which `tiered` decides whether to compile it."""
    return int(suspects.sum()) * (len(x) + len(graph.edges)) * (10 + len(nudges))


@tiered(steps=_nudge_work, compile_seconds=2)
def _nudge(graph: LayoutGraph, x: Floats, y: Floats, suspects: Bools, nudges: Floats) -> float:
    """Move each of the `suspects` by its best nudge, and return the weight of the violations left.

    `nudges` is moves × (x, y). `x`, `y` and `suspects` are changed in place. Before and after,
    every violation involves a suspect, because a node is cleared only when it has none.
    """
    left = 0
    pairs = np.empty((len(graph.edges) * 2 + len(x) * len(x), 2), np.int64)
    for node in range(len(x)):
        if not suspects[node]:
            continue
        near = pairs[: _list_near_pairs(graph, x, y, node, pairs)]
        least = _total_violation(graph, x, y, node, near)
        start = best = x[node], y[node]
        for nudge in range(len(nudges)):
            if not least:
                break
            x[node] = start[0] + nudges[nudge, 0]
            y[node] = start[1] + nudges[nudge, 1]
            violation = _total_violation(graph, x, y, node, near)
            if violation < least:
                least = violation
                best = (x[node], y[node])
        x[node], y[node] = best
        left += least
        if least:
            # The other nodes in these violations may have more room to move.
            for pair in range(len(near)):
                edge = near[pair, 0]
                other = near[pair, 1]
                if _violation(graph, x, y, node, edge, other):
                    suspects[other] = True
                    if edge >= 0:
                        suspects[graph.edges[edge, 0]] = suspects[graph.edges[edge, 1]] = True
        suspects[node] = least > 0
    return float(left)


@inlined
def _list_near_pairs(graph: LayoutGraph, x: Floats, y: Floats, node: int, pairs: Ints) -> int:
    """List the (edge, other node) `pairs` that a nudge could make a violation, and count them.

    Edge -1 stands for an overlap of the two nodes' boxes. An edge paired with one of its own ends
    stands for the test that it runs downwards.
    """
    count = 0
    slack = _MAX_NUDGE[0] + _MAX_NUDGE[1]
    for other in range(len(x)):
        pairs[count, 0] = -1
        pairs[count, 1] = other
        count += other != node and overlap(graph, x, y, node, other) > -slack
    for edge in range(len(graph.edges)):
        a, b = graph.edges[edge, 0], graph.edges[edge, 1]
        own = node in (a, b)
        dx, dy = x[b] - x[a], y[b] - y[a]
        for other in range(0 if own else node, len(x) if own else node + 1):
            reach = graph.radius[other] + TOUCHING + slack
            if y[a] - reach < y[other] < y[b] + reach:
                across = (x[other] - x[a]) * dy - (y[other] - y[a]) * dx
                pairs[count, 0] = edge
                pairs[count, 1] = other
                count += squared(across) < squared(reach) * (dx * dx + dy * dy)
    return count


@inlined
def _total_violation(graph: LayoutGraph, x: Floats, y: Floats, node: int, pairs: Ints) -> int:
    count = 0
    for pair in range(len(pairs)):
        count += _violation(graph, x, y, node, pairs[pair, 0], pairs[pair, 1])
    return count


@inlined
def _violation(graph: LayoutGraph, x: Floats, y: Floats, node: int, edge: int, other: int) -> int:
    """Weigh the violation of one pair from `_list_near_pairs`, or return 0 if it has none.

    An edge that does not run downwards outweighs all else, since spreading could not repair that.
    """
    if edge < 0:
        # An overlap is weighed by its depth, so that a nudge which reduces it counts as a gain.
        return max(0, int(np.ceil(overlap(graph, x, y, node, other) / _OVERLAP_UNIT)))
    a, b = graph.edges[edge, 0], graph.edges[edge, 1]
    if other in (a, b):
        return _UPWARD_EDGE_WEIGHT if y[b] - y[a] < _MIN_DROP else 0
    return int(_grazes(x, y, a, b, other, graph.radius[other] + TOUCHING))


@inlined
def _grazes(x: Floats, y: Floats, a: int, b: int, node: int, reach: float) -> bool:
    """Whether the edge from a to b comes within `reach` of a third node's centre."""
    dx = x[b] - x[a]
    dy = y[b] - y[a]
    px = x[node] - x[a]
    py = y[node] - y[a]
    squared_length = dx * dx + dy * dy
    # These are the node's distances along the edge and from its line, each times the edge's length.
    along = px * dx + py * dy
    across = px * dy - py * dx
    is_beside = (along > 0) & (along < squared_length)
    return bool(is_beside & (squared(across) < squared(reach) * squared_length))


@inlined
def _passing_cost(graph: LayoutGraph, x: Floats, y: Floats, a: int, b: int, node: int) -> float:
    """The cost of the edge from a to b passing too close to a third node or its labels."""
    # The edge and the node's box share the heights from `top` to `bottom`.
    top = max(y[a], y[node] - graph.above[node])
    bottom = min(y[b], y[node] + graph.below[node])
    if top >= bottom or node in (a, b):
        return 0.0
    if _grazes(x, y, a, b, node, graph.radius[node] + NEAR):
        return THROUGH_NODE if _grazes(x, y, a, b, node, graph.radius[node]) else NEAR_NODE
    slant = (x[b] - x[a]) / (y[b] - y[a])
    at_top = x[a] + slant * (top - y[a]) - x[node]
    at_bottom = x[a] + slant * (bottom - y[a]) - x[node]
    side = graph.side[node]
    inside = min(at_top, at_bottom) < side and max(at_top, at_bottom) > -side
    return THROUGH_LABEL if inside else 0.0


@inlined
def _narrowness(x: Floats, y: Floats, a: int, b: int, c: int, d: int) -> float:
    """How narrow the angle between two edges is: 1 if they are parallel, and 0 from 20° up."""
    ax = x[b] - x[a]
    ay = y[b] - y[a]
    cx = x[d] - x[c]
    cy = y[d] - y[c]
    if ax * cx + ay * cy <= 0:
        return 0.0
    sine = abs(ax * cy - ay * cx) / np.sqrt((ax * ax + ay * ay) * (cx * cx + cy * cy))
    return float(max(0.0, 1 - sine / NARROW_SINE))


@inlined
def _separates(x: Floats, y: Floats, a: int, b: int, c: int, d: int) -> bool:
    """Whether c and d lie on opposite sides of the line through a and b."""
    dx, dy = x[b] - x[a], y[b] - y[a]
    first = dx * (y[c] - y[a]) - dy * (x[c] - x[a])
    return bool(first * (dx * (y[d] - y[a]) - dy * (x[d] - x[a])) < 0)
