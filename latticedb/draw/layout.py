"""Where the nodes of a Hasse diagram go: in layers, with straight edges and room for labels.

Layers follow Freese, "Automated lattice drawing", ICFCA 2004. Barycentres give a first order within
them (Sugiyama, Tagawa and Toda, IEEE Transactions on Systems, Man, and Cybernetics 11, 1981), and
simulated annealing improves it (Davidson and Harel, ACM Transactions on Graphics 15, 1996).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from latticedb.arrays import Bools, Floats, Ints
from latticedb.compiled import kernel

# In pixels.
GRID = 6.0  # places are multiples of this, so that nodes line up
CLEARANCE = 15.0  # an edge that passes nearer to a node seems to end there
LEAST_HALF_WIDTH = 18.0  # keeps nodes without labels apart
LEAST_GAP = 44.0  # between the labels of two layers, for the edges to show

_SWEEPS = 12  # over the layers; annealing mends what they leave
# What a flaw costs, in crossings. An edge through a node would show an order that is not there.
THROUGH_NODE, THROUGH_LABEL, SLANT = 12.0, 1.0, 1.0
_MOVES_PER_NODE = 1000
# Comparisons in all: a large diagram gets fewer moves, not more time.
_BUDGET = 3e8


class Box(NamedTuple):
    """How far a node and its labels reach from its centre, in pixels."""

    side: float = 8.0
    above: float = 8.0
    below: float = 8.0


class Figure(NamedTuple):
    """What stays fixed. A node keeps `room` free to each side; the rest is its box."""

    edges: Ints
    y: Floats
    room: Floats
    side: Floats
    above: Floats
    below: Floats


def place(boxes: Sequence[Box], edges: Sequence[tuple[int, int]]) -> Floats:
    """Each node's centre (x, y), such that no boxes overlap and all lie right of and below zero.

    An edge goes from a node to a later one, which is placed lower. The result is repeatable.
    """
    side, above, below = np.array(boxes, float).T.copy()
    links = np.array(sorted(edges), np.int64).reshape(-1, 2)
    layers = _layers(len(boxes), links)
    # Half widths are whole grid steps, so that a node can stand midway between two others.
    room = np.ceil(np.maximum(side + 5, LEAST_HALF_WIDTH) / GRID) * GRID
    y = _heights(layers, room, above, below)
    figure = Figure(links, y, room, side, above, below)
    x = untangle(figure, _barycentres(layers, links, room))
    return np.column_stack([x - (x - side).min(), y - (y - above).min()])


def _layers(count: int, edges: Ints) -> Ints:
    """Freese's rank: midway between the highest and the lowest layer that a node could take."""
    depth, height = np.zeros((2, count), np.int64)
    for parent, child in edges:
        depth[child] = max(depth[child], depth[parent] + 1)
    for parent, child in edges[::-1]:
        height[parent] = max(height[parent], height[child] + 1)
    if np.count_nonzero(height == 0) > 1:
        return depth  # with no bottom to rise from, successors stay right under their parents
    return np.unique((depth + depth.max() - height) // 2, return_inverse=True)[1]


def _heights(layers: Ints, room: Floats, above: Floats, below: Floats) -> Floats:
    count = int(layers.max()) + 1
    over, under = np.zeros((2, count))
    np.maximum.at(over, layers, above)
    np.maximum.at(under, layers, below)
    # A wide diagram needs taller layers, or its edges lie too flat to follow.
    width = 2 * np.bincount(layers, room).max()
    steps = np.maximum(under[:-1] + LEAST_GAP + over[1:], width / max(4, 1.6 * count))
    heights: Floats = np.concatenate([[0.0], np.cumsum(steps)])[layers]
    return heights


def _barycentres(layers: Ints, edges: Ints, room: Floats) -> Floats:
    """Sweep down and up, moving each layer as near to its neighbours' means as its widths allow."""
    x = np.zeros(len(layers))
    members = [np.flatnonzero(layers == layer) for layer in range(layers.max() + 1)]
    both = np.concatenate([edges, edges[:, ::-1]])
    for sweep in range(_SWEEPS):
        source, target = (edges if sweep == 0 else both).T
        degrees = np.maximum(1, np.bincount(target, minlength=len(x)))
        for nodes in members[:: -1 if sweep % 2 else 1]:
            wanted = (np.bincount(target, x[source], len(x)) / degrees)[nodes]
            order = np.argsort(wanted, kind="stable")
            packed = np.cumsum(2 * room[nodes[order]]) - room[nodes[order]]
            shift = isotonic_regression(wanted[order] - packed).x
            x[nodes[order]] = packed + np.round(shift / GRID) * GRID
    return x


def untangle(figure: Figure, x: Floats) -> Floats:
    """Places on the grid that are at least as good as `x`."""
    nodes, edges = len(x), len(figure.edges)
    work_per_move = 2 * (nodes + edges) * (1 + 8 * edges / nodes)
    moves = int(min(_MOVES_PER_NODE * nodes, _BUDGET / work_per_move))
    # Too few moves to cool down again can only mend the worst flaws.
    heat = 3.0 if moves > 100 * nodes else 0.1
    chances = np.random.default_rng(0).random((moves, 4))
    tried = _anneal(figure, x.copy(), chances, np.geomspace(heat, 0.01, moves))
    return min(x, tried, key=lambda places: cost(figure, places, np.ones(nodes, bool)))


@kernel
def _anneal(figure: Figure, x: Floats, chances: Floats, temperatures: Floats) -> Floats:
    for move, temperature in enumerate(temperatures):
        trial = _propose(
            figure, x, int(chances[move, 0] * len(x)), chances[move, 1], chances[move, 2]
        )
        moved = trial != x
        rise = cost(figure, trial, moved) - cost(figure, x, moved)
        if chances[move, 3] < np.exp(-rise / temperature):
            x = trial
    return x


@kernel
def _propose(figure: Figure, x: Floats, node: int, kind: float, amount: float) -> Floats:
    """Swap the node with another of its layer, or shift it; then push aside what it overlaps."""
    trial, room = x.copy(), figure.room
    mates = np.flatnonzero(figure.y == figure.y[node])
    if kind < 0.4:
        other = mates[int(amount * len(mates))]
        trial[node], trial[other] = x[other], x[node]
    else:
        reach = 4 if kind < 0.75 else 30
        trial[node] += GRID * np.round((2 * amount - 1) * reach)
    mates = mates[np.argsort(trial[mates])]
    at = np.argmax(mates == node)
    for right in range(at + 1, len(mates)):
        one, last = mates[right], mates[right - 1]
        trial[one] = max(trial[one], trial[last] + room[last] + room[one])
    for left in range(at - 1, -1, -1):
        one, last = mates[left], mates[left + 1]
        trial[one] = min(trial[one], trial[last] - room[last] - room[one])
    return trial


@kernel
def cost(figure: Figure, x: Floats, moved: Bools) -> float:
    """The cost of the flaws in which a `moved` node takes part."""
    edges, y, total = figure.edges, figure.y, 0.0
    everyone, movers = np.arange(len(x)), np.flatnonzero(moved)
    for edge in range(len(edges)):
        a, b = edges[edge, 0], edges[edge, 1]
        touched = moved[a] or moved[b]
        total += _passing(figure, x, a, b, everyone if touched else movers)
        if not touched:
            continue
        total += SLANT * ((x[b] - x[a]) / (y[b] - y[a])) ** 2
        for other in range(len(edges)):
            c, d = edges[other, 0], edges[other, 1]
            if y[c] >= y[b] or y[d] <= y[a] or (other < edge and (moved[c] or moved[d])):
                continue
            if _parts(x, y, a, b, c, d) and _parts(x, y, c, d, a, b):
                total += 1.0
    return total


@kernel
def _passing(figure: Figure, x: Floats, a: int, b: int, nodes: Ints) -> float:
    """The cost of the edge from a to b passing too close to these nodes or their labels."""
    y, total = figure.y, 0.0
    slope = (x[b] - x[a]) / (y[b] - y[a])
    for node in nodes:
        if y[a] < y[node] < y[b]:
            offset = x[a] + slope * (y[node] - y[a]) - x[node]
            top, bottom = offset - slope * figure.above[node], offset + slope * figure.below[node]
            if offset**2 < CLEARANCE**2 * (1 + slope**2):
                total += THROUGH_NODE
            elif min(top, bottom) < figure.side[node] and max(top, bottom) > -figure.side[node]:
                total += THROUGH_LABEL
    return total


@kernel
def _parts(x: Floats, y: Floats, a: int, b: int, c: int, d: int) -> bool:
    """Whether c and d lie on opposite sides of the line through a and b."""
    dx, dy = x[b] - x[a], y[b] - y[a]
    first = dx * (y[c] - y[a]) - dy * (x[c] - x[a])
    return bool(first * (dx * (y[d] - y[a]) - dy * (x[d] - x[a])) < 0)
