"""The cost function that layouts minimise, and the repair of layouts that would mislead.

A *flaw* makes a diagram harder to read: crossing or slanted edges, a narrow angle, or an edge near
a node or through a label. `cost` adds these up. A *fault* would make it wrong: overlapping boxes,
an edge that touches a third node, or an edge that does not run downwards. `mended` removes them
all.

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
SLANT = 0.6  # an edge at 45°; it grows with the square of the slope
# Two edges that leave a node in the same direction cost this. The cost falls to zero as the sine of
# their angle rises to `NARROW_SINE`.
NARROW_ANGLE = 2.0
NARROW_SINE = 0.35  # the sine of 20°
# With more edges than this on one side of a node, narrow angles are unavoidable and cost nothing.
WIDEST_FAN = 6

_MIN_DROP = 20.0  # pixels by which an edge must fall, for the order to show
_FATAL_FAULTS = 1 << 20  # more faults than a node can have
_NUDGES_TRIED = 48  # places for a node in one sweep
_STALLED_SHARE = 0.97  # a sweep that leaves more than this share of the faults has stopped helping
_MAX_NUDGE = np.array([48.0, 32.0])  # pixels that a node is nudged at most, sideways and up or down
# The factors for x and y when all nodes move apart. Flat edges graze nodes, so y grows more.
_SPREAD = np.array([1.1, 1.2])


class Figure(NamedTuple):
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
    steps=lambda figure, x: 2 * len(figure.edges) * (len(figure.edges) + len(x)),
    compile_seconds=1,
)
def cost(figure: Figure, x: Floats, y: Floats, moved: Bools) -> float:
    """Sum the costs of the flaws that involve a `moved` node. With all moved, that is the total."""
    edges = figure.edges
    total = 0.0
    # One plain allocation and loops, since each of NumPy's functions is slow to compile.
    lists = np.empty((3, len(x)), np.int64)
    edges_down = lists[0]
    edges_up = lists[1]
    movers = lists[2]
    mover_count = 0
    for node in range(len(x)):
        edges_down[node] = edges_up[node] = 0
        movers[mover_count] = node
        mover_count += moved[node]
    for edge in range(len(edges)):
        edges_down[edges[edge, 0]] += 1
        edges_up[edges[edge, 1]] += 1
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        touched = moved[a] or moved[b]
        for at in range(len(x) if touched else mover_count):
            total += _passing_cost(figure, x, y, a, b, at if touched else int(movers[at]))
        if not touched:
            continue
        total += SLANT * squared((x[b] - x[a]) / (y[b] - y[a]))
        for other in range(len(edges)):
            c, d = edges[other, 0], edges[other, 1]
            if y[c] >= y[b] or y[d] <= y[a] or (other < edge and (moved[c] or moved[d])):
                continue
            if a == c or b == d:
                if other != edge and (edges_down[a] if a == c else edges_up[b]) <= WIDEST_FAN:
                    total += NARROW_ANGLE * _narrowness(x, y, a, b, c, d)
            elif _separates(x, y, a, b, c, d) and _separates(x, y, c, d, a, b):
                total += 1.0
    return total


@inlined
def overlap(figure: Figure, x: Floats, y: Floats, one: int, other: int) -> float:
    """How far two nodes' boxes reach into each other, in pixels: negative if they are apart."""
    across = figure.side[one] + figure.side[other] - abs(x[one] - x[other])
    down = figure.below[one] + figure.above[other] - (y[other] - y[one])
    up = figure.below[other] + figure.above[one] - (y[one] - y[other])
    return float(min(across, down, up))


def is_sound(figure: Figure, centres: Floats) -> bool:
    """Whether the layout has no fault."""
    x, y = centres.T.copy()
    return not _nudge(figure, x, y, np.ones(len(x), bool), np.empty((0, 2)))


def mended(figure: Figure, centres: Floats) -> Floats:
    """Return the layout without faults.

    Faulty nodes are nudged. When that stops helping, all nodes are spread apart, and nudging
    resumes.
    """
    random = np.random.default_rng(0)
    before = np.inf
    x, y = centres.T.copy()
    suspects = np.ones(len(x), bool)
    lengths = (
        np.linspace(0.05, 1, _NUDGES_TRIED)[:, None] * _MAX_NUDGE
    )  # the least nudge that helps is taken
    while left := _nudge(
        figure, x, y, suspects, random.uniform(-1, 1, (_NUDGES_TRIED, 2)) * lengths
    ):
        if left > _STALLED_SHARE * before:
            x = x * _SPREAD[0]
            y = y * _SPREAD[1]
            left = np.inf
            suspects[:] = True
        before = left
    return np.column_stack([x, y])


def _nudge_steps(figure: Figure, x: Floats, suspects: Bools, steps: Floats) -> int:
    """Estimate the loop steps of `_nudge`, for `tiered`."""
    return int(suspects.sum()) * (len(x) + len(figure.edges)) * (10 + len(steps))


@tiered(steps=_nudge_steps, compile_seconds=2)
def _nudge(figure: Figure, x: Floats, y: Floats, suspects: Bools, steps: Floats) -> float:
    """Move each faulty node among the `suspects` by its best step, and count the faults left.

    `x`, `y` and `suspects` are changed in place. Before and after, every fault involves a suspect,
    because a node is cleared only when it has no fault.
    """
    left = 0
    pairs = np.empty((len(figure.edges) * 2 + len(x) * len(x), 2), np.int64)
    for node in range(len(x)):
        if not suspects[node]:
            continue
        near = pairs[: _list_near_pairs(figure, x, y, node, pairs)]
        least = _total_faults(figure, x, y, node, near)
        start = best = x[node], y[node]
        for step in range(len(steps)):
            if not least:
                break
            x[node], y[node] = start[0] + steps[step, 0], start[1] + steps[step, 1]
            faults = _total_faults(figure, x, y, node, near)
            if faults < least:
                least = faults
                best = (x[node], y[node])
        x[node], y[node] = best
        left += least
        if least:
            # The other nodes in these faults may have more room to move.
            for pair in range(len(near)):
                edge = near[pair, 0]
                other = near[pair, 1]
                if _fault(figure, x, y, node, edge, other):
                    suspects[other] = True
                    if edge >= 0:
                        suspects[figure.edges[edge, 0]] = suspects[figure.edges[edge, 1]] = True
        suspects[node] = least > 0
    return float(left)


@inlined
def _list_near_pairs(figure: Figure, x: Floats, y: Floats, node: int, pairs: Ints) -> int:
    """List the (edge, other node) `pairs` that could be a fault after a nudge, and count them.

    Edge -1 stands for an overlap of the two nodes' boxes. An edge paired with one of its own ends
    stands for the test that it runs downwards.
    """
    count = 0
    slack = _MAX_NUDGE[0] + _MAX_NUDGE[1]
    for other in range(len(x)):
        pairs[count, 0] = -1
        pairs[count, 1] = other
        count += other != node and overlap(figure, x, y, node, other) > -slack
    for edge in range(len(figure.edges)):
        a, b = figure.edges[edge, 0], figure.edges[edge, 1]
        own = node in (a, b)
        dx, dy = x[b] - x[a], y[b] - y[a]
        for other in range(0 if own else node, len(x) if own else node + 1):
            reach = figure.radius[other] + TOUCHING + slack
            if y[a] - reach < y[other] < y[b] + reach:
                across = (x[other] - x[a]) * dy - (y[other] - y[a]) * dx
                pairs[count, 0] = edge
                pairs[count, 1] = other
                count += squared(across) < squared(reach) * (dx * dx + dy * dy)
    return count


@inlined
def _total_faults(figure: Figure, x: Floats, y: Floats, node: int, pairs: Ints) -> int:
    count = 0
    for pair in range(len(pairs)):
        count += _fault(figure, x, y, node, pairs[pair, 0], pairs[pair, 1])
    return count


@inlined
def _fault(figure: Figure, x: Floats, y: Floats, node: int, edge: int, other: int) -> int:
    """Weigh the fault of one pair from `_list_near_pairs`, or return 0 if it has none.

    An edge that does not run downwards outweighs all else, since spreading could not repair that.
    """
    if edge < 0:
        # An overlap is weighed by its depth, so that a nudge which reduces it counts as a gain.
        return max(0, int(np.ceil(overlap(figure, x, y, node, other) / NEAR)))
    a, b = figure.edges[edge, 0], figure.edges[edge, 1]
    if other in (a, b):
        return _FATAL_FAULTS if y[b] - y[a] < _MIN_DROP else 0
    return int(_grazes(x, y, a, b, other, figure.radius[other] + TOUCHING))


@inlined
def _grazes(x: Floats, y: Floats, a: int, b: int, node: int, reach: float) -> bool:
    """Whether the edge from a to b comes within `reach` of a third node's centre."""
    dx = x[b] - x[a]
    dy = y[b] - y[a]
    px = x[node] - x[a]
    py = y[node] - y[a]
    length = dx * dx + dy * dy
    along = px * dx + py * dy
    return bool(
        (along > 0) & (along < length) & (squared(px * dy - py * dx) < squared(reach) * length)
    )


@inlined
def _passing_cost(figure: Figure, x: Floats, y: Floats, a: int, b: int, node: int) -> float:
    """The cost of the edge from a to b passing too close to a third node or its labels."""
    top, bottom = max(y[a], y[node] - figure.above[node]), min(y[b], y[node] + figure.below[node])
    if top >= bottom or node in (a, b):
        return 0.0
    if _grazes(x, y, a, b, node, figure.radius[node] + NEAR):
        return THROUGH_NODE if _grazes(x, y, a, b, node, figure.radius[node]) else NEAR_NODE
    slope = (x[b] - x[a]) / (y[b] - y[a])
    first = x[a] + slope * (top - y[a]) - x[node]
    last = x[a] + slope * (bottom - y[a]) - x[node]
    inside = min(first, last) < figure.side[node] and max(first, last) > -figure.side[node]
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
