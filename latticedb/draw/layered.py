"""Layered (Sugiyama-style) layout: nodes stand in rows, ordered so that few edges cross.

Layers follow Freese, "Automated lattice drawing", ICFCA 2004. Barycentres give a first order within
them (Sugiyama, Tagawa and Toda, IEEE Transactions on Systems, Man, and Cybernetics 11, 1981), and
simulated annealing improves it (Davidson and Harel, ACM Transactions on Graphics 15, 1996).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from latticedb.arrays import Bools, Floats, Ints
from latticedb.compiled import inlined, kernel
from latticedb.draw.flaws import LayoutGraph, cost

# These lengths are in pixels.
_GRID = 6.0  # positions are multiples of this, so that nodes line up
_MIN_HALF_WIDTH = 18.0  # keeps nodes without labels apart
_MIN_LAYER_GAP = 44.0  # between the labels of two layers, for the edges to show
# Two layers are at least this far apart, times the square root of the edges that pass between them.
_CROWDED_GAP = 20.0
_SIDE_GAP = 5  # kept free on either side of a box
# A wide diagram needs taller layers, or its edges lie too flat to follow. So it is made about this
# many times as wide as tall, at most. But that never sets two layers further apart than its width
# divided by `_MIN_WIDTH_IN_LAYERS`.
_MAX_ASPECT_RATIO = 1.3
_MIN_WIDTH_IN_LAYERS = 4

# The barycentre heuristic sweeps over the layers this many times. Annealing does the rest.
_SWEEPS = 12
_MOVES_PER_NODE = 1000
# Temperatures are in units of one crossing.
_START_TEMPERATURE = 3.0
# With fewer moves than this for each node, annealing could not recover from so hot a start. It then
# starts cold, and makes only a part of the moves, which removes the worst flaws.
_MIN_MOVES_PER_NODE = 50
_COLD_START_TEMPERATURE = 0.1
_COLD_MOVES_DIVISOR = 6
# The last temperature is below the cost of slanting an edge by one grid step, so that no needless
# slant remains.
_FINAL_TEMPERATURE = 0.001
# The work is capped, so that a large diagram gets fewer moves and takes no more time.
_MAX_COMPARISONS = 2e8

# A uniform random number chooses the first kind of move whose bound lies above it.
_SWAP_BELOW = 0.4  # swap a node with another of its layer
_SHIFT_BELOW = 0.75  # move it a little way; above this, it leaps
# The farthest that a shift and a leap go, in grid steps.
_SHIFT_REACH = 4
_LEAP_REACH = 30


def layered(graph: LayoutGraph) -> Floats:
    """Return each node's centre, as nodes × (x, y) in pixels."""
    layers = _layers(len(graph.side), graph.edges)
    # Half widths are whole grid steps, so that a node can stand midway between two others.
    half_widths = np.ceil(np.maximum(graph.side + _SIDE_GAP, _MIN_HALF_WIDTH) / _GRID) * _GRID
    y = _heights(graph, layers, half_widths)
    x = _untangle(graph, _barycentres(layers, graph.edges, half_widths), y, half_widths)
    return np.column_stack([x, y])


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


def _heights(graph: LayoutGraph, layers: Ints, half_widths: Floats) -> Floats:
    """Return each node's y, with gaps between the layers that leave room for labels and edges."""
    count = int(layers.max()) + 1
    over, under = np.zeros((2, count))
    np.maximum.at(over, layers, graph.above)
    np.maximum.at(under, layers, graph.below)
    width = 2 * np.bincount(layers, half_widths).max()
    for_labels = under[:-1] + _MIN_LAYER_GAP + over[1:]
    for_width = width / max(_MIN_WIDTH_IN_LAYERS, _MAX_ASPECT_RATIO * count)
    spacings = np.maximum(for_labels, for_width)
    upper, lower = layers[graph.edges].T
    passing = np.cumsum(np.bincount(upper, minlength=count) - np.bincount(lower, minlength=count))
    spacings = np.maximum(spacings, _CROWDED_GAP * np.sqrt(passing[:-1]))
    heights: Floats = np.concatenate([[0.0], np.cumsum(spacings)])[layers]
    return heights


def _barycentres(layers: Ints, edges: Ints, half_widths: Floats) -> Floats:
    """Return each node's x by the barycentre heuristic.

    Each layer is sorted by the mean x of its nodes' neighbours. Isotonic regression then gives the
    positions nearest to those means at which no boxes overlap.
    """
    x = np.zeros(len(layers))
    members = [np.flatnonzero(layers == layer) for layer in range(layers.max() + 1)]
    both_ways = np.concatenate([edges, edges[:, ::-1]])
    for sweep in range(_SWEEPS):
        # The first sweep looks only at parents, since no child has a position yet.
        source, target = (edges if sweep == 0 else both_ways).T
        degrees = np.maximum(1, np.bincount(target, minlength=len(x)))
        for nodes in members[:: -1 if sweep % 2 else 1]:
            wanted = (np.bincount(target, x[source], len(x)) / degrees)[nodes]
            order = np.argsort(wanted, kind="stable")
            packed = np.cumsum(2 * half_widths[nodes[order]]) - half_widths[nodes[order]]
            shift = isotonic_regression(wanted[order] - packed).x
            x[nodes[order]] = packed + np.round(shift / _GRID) * _GRID
    return x


def _untangle(graph: LayoutGraph, x: Floats, y: Floats, half_widths: Floats) -> Floats:
    """Improve `x` by simulated annealing. The result is on the grid, and is never worse."""
    nodes = len(x)
    edges = len(graph.edges)
    # The cost is computed twice, for about as many edges as four nodes have.
    work_per_move = 2 * (nodes + edges) * (1 + 8 * edges / nodes)
    moves = int(min(_MOVES_PER_NODE * nodes, _MAX_COMPARISONS / work_per_move))
    temperature_at_start = _START_TEMPERATURE
    if moves < _MIN_MOVES_PER_NODE * nodes:
        temperature_at_start = _COLD_START_TEMPERATURE
        moves = moves // _COLD_MOVES_DIVISOR
    randoms = np.random.default_rng(0).random((moves, 4))
    temperatures = np.geomspace(temperature_at_start, _FINAL_TEMPERATURE, moves)
    tried = x.copy()
    move = _Move(np.empty(nodes), np.empty(nodes, bool), np.empty(nodes, np.int64))
    _anneal(graph, tried, y, half_widths, randoms, temperatures, move)
    return min(x, tried, key=lambda positions: cost(graph, positions, y, np.ones(nodes, bool)))


class _Move(NamedTuple):
    """The move being tried. It is allocated once, since array expressions are slow to compile.

    Each array has an entry for each node. `trial` is the x after the move, and `moved` says which
    nodes that shifts. `layer` begins with the nodes of the move's layer.
    """

    trial: Floats
    moved: Bools
    layer: Ints


@kernel
def _anneal(
    graph: LayoutGraph,
    x: Floats,
    y: Floats,
    half_widths: Floats,
    randoms: Floats,
    temperatures: Floats,
    move: _Move,
) -> None:
    """Try one move at each temperature, changing `x`. `randoms` has four numbers for each move."""
    trial = move.trial
    for turn in range(len(temperatures)):
        chosen = int(randoms[turn, 0] * len(x))
        _propose(x, y, half_widths, chosen, randoms[turn, 1], randoms[turn, 2], move)
        for node in range(len(x)):
            move.moved[node] = trial[node] != x[node]
        rise = cost(graph, trial, y, move.moved) - cost(graph, x, y, move.moved)
        # This is the Metropolis rule: a worse layout is accepted less often as it cools.
        if randoms[turn, 3] < math.exp(-rise / temperatures[turn]):
            for node in range(len(x)):
                x[node] = trial[node]


@inlined
def _propose(
    x: Floats,
    y: Floats,
    half_widths: Floats,
    node: int,
    kind: float,
    amount: float,
    move: _Move,
) -> None:
    """Swap the node with another of its layer, or shift it, and push aside what it overlaps.

    `kind` and `amount` are uniform random numbers: the first chooses the move, and the second the
    other node or the distance.
    """
    trial = move.trial
    count = 0
    for other in range(len(x)):
        trial[other] = x[other]
        move.layer[count] = other
        count += y[other] == y[node]
    same_layer = move.layer[:count]
    if kind < _SWAP_BELOW:
        other = same_layer[int(amount * count)]
        trial[node] = x[other]
        trial[other] = x[node]
    else:
        reach = _SHIFT_REACH if kind < _SHIFT_BELOW else _LEAP_REACH
        trial[node] += _GRID * round((2 * amount - 1) * reach)
    _sort_by_x(same_layer, trial)
    at = 0
    while same_layer[at] != node:
        at += 1
    for right in range(at + 1, len(same_layer)):
        one = same_layer[right]
        last = same_layer[right - 1]
        trial[one] = max(trial[one], trial[last] + half_widths[last] + half_widths[one])
    for left in range(at - 1, -1, -1):
        one = same_layer[left]
        last = same_layer[left + 1]
        trial[one] = min(trial[one], trial[last] - half_widths[last] - half_widths[one])


@inlined
def _sort_by_x(nodes: Ints, x: Floats) -> None:
    """An insertion sort, since NumPy's sort takes a second to compile and a layer is short."""
    for end in range(1, len(nodes)):
        node = nodes[end]
        at = end
        while at and x[nodes[at - 1]] > x[node]:
            nodes[at] = nodes[at - 1]
            at -= 1
        nodes[at] = node
