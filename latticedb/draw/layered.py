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
from latticedb.draw.flaws import Figure, cost

# These lengths are in pixels.
GRID = 6.0  # places are multiples of this, so that nodes line up
LEAST_HALF_WIDTH = 18.0  # keeps nodes without labels apart
LEAST_GAP = 44.0  # between the labels of two layers, for the edges to show
# Two layers are at least this far apart, times the square root of the edges that pass between them.
_CROWDED_GAP = 20.0

# The barycentre heuristic sweeps over the layers this many times. Annealing does the rest.
_SWEEPS = 12
_MOVES_PER_NODE = 1000
# In units of one crossing. It is below the cost of slanting an edge by one grid step, so that no
# needless slant remains.
_FINAL_TEMPERATURE = 0.001
# The work is capped, so that a large diagram gets fewer moves and takes no more time.
_MAX_COMPARISONS = 2e8


def layered(figure: Figure) -> Floats:
    """Return each node's centre, as nodes × (x, y) in pixels."""
    layers = _layers(len(figure.side), figure.edges)
    # Half widths are whole grid steps, so that a node can stand midway between two others.
    half_widths = np.ceil(np.maximum(figure.side + 5, LEAST_HALF_WIDTH) / GRID) * GRID
    y = _heights(figure, layers, half_widths)
    x = _untangle(figure, _barycentres(layers, figure.edges, half_widths), y, half_widths)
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


def _heights(figure: Figure, layers: Ints, half_widths: Floats) -> Floats:
    """Return each node's y, with gaps between the layers that leave room for labels and edges."""
    count = int(layers.max()) + 1
    over, under = np.zeros((2, count))
    np.maximum.at(over, layers, figure.above)
    np.maximum.at(under, layers, figure.below)
    # A wide diagram needs taller layers, or its edges lie too flat to follow.
    width = 2 * np.bincount(layers, half_widths).max()
    steps = np.maximum(under[:-1] + LEAST_GAP + over[1:], width / max(4, 1.3 * count))
    upper, lower = layers[figure.edges].T
    passing = np.cumsum(np.bincount(upper, minlength=count) - np.bincount(lower, minlength=count))
    steps = np.maximum(steps, _CROWDED_GAP * np.sqrt(passing[:-1]))
    heights: Floats = np.concatenate([[0.0], np.cumsum(steps)])[layers]
    return heights


def _barycentres(layers: Ints, edges: Ints, half_widths: Floats) -> Floats:
    """Return each node's x by the barycentre heuristic.

    Each layer is sorted by the mean x of its nodes' neighbours. Isotonic regression then gives the
    positions nearest to those means at which no boxes overlap.
    """
    x = np.zeros(len(layers))
    members = [np.flatnonzero(layers == layer) for layer in range(layers.max() + 1)]
    both = np.concatenate([edges, edges[:, ::-1]])
    for sweep in range(_SWEEPS):
        source, target = (edges if sweep == 0 else both).T
        degrees = np.maximum(1, np.bincount(target, minlength=len(x)))
        for nodes in members[:: -1 if sweep % 2 else 1]:
            wanted = (np.bincount(target, x[source], len(x)) / degrees)[nodes]
            order = np.argsort(wanted, kind="stable")
            packed = np.cumsum(2 * half_widths[nodes[order]]) - half_widths[nodes[order]]
            shift = isotonic_regression(wanted[order] - packed).x
            x[nodes[order]] = packed + np.round(shift / GRID) * GRID
    return x


def _untangle(figure: Figure, x: Floats, y: Floats, half_widths: Floats) -> Floats:
    """Improve `x` by simulated annealing. The result is on the grid, and is never worse."""
    nodes = len(x)
    edges = len(figure.edges)
    work_per_move = 2 * (nodes + edges) * (1 + 8 * edges / nodes)
    moves = int(min(_MOVES_PER_NODE * nodes, _MAX_COMPARISONS / work_per_move))
    temperature_at_start = 3.0
    if moves < 50 * nodes:
        # So few moves could not recover from a hot start. They only remove the worst flaws.
        temperature_at_start = 0.1
        moves = moves // 6
    randoms = np.random.default_rng(0).random((moves, 4))
    temperatures = np.geomspace(temperature_at_start, _FINAL_TEMPERATURE, moves)
    tried = x.copy()
    space = _Space(np.empty(nodes), np.empty(nodes, bool), np.empty(nodes, np.int64))
    _anneal(figure, tried, y, half_widths, randoms, temperatures, space)
    return min(x, tried, key=lambda places: cost(figure, places, y, np.ones(nodes, bool)))


class _Space(NamedTuple):
    """Working memory with an entry for each node, since array expressions are slow to compile.

    A move gives the `trial` places, and `moved` says which of them differ. `layer` begins with the
    nodes of the move's layer.
    """

    trial: Floats
    moved: Bools
    layer: Ints


@kernel
def _anneal(
    figure: Figure,
    x: Floats,
    y: Floats,
    half_widths: Floats,
    randoms: Floats,
    temperatures: Floats,
    space: _Space,
) -> None:
    """Try one move at each temperature, changing `x`. `randoms` has four numbers for each move."""
    trial = space.trial
    for move in range(len(temperatures)):
        chosen = int(randoms[move, 0] * len(x))
        _propose(x, y, half_widths, chosen, randoms[move, 1], randoms[move, 2], space)
        for node in range(len(x)):
            space.moved[node] = trial[node] != x[node]
        rise = cost(figure, trial, y, space.moved) - cost(figure, x, y, space.moved)
        if randoms[move, 3] < math.exp(-rise / temperatures[move]):
            for node in range(len(x)):
                x[node] = trial[node]


@inlined
def _propose(
    x: Floats, y: Floats, half_widths: Floats, node: int, kind: float, amount: float, space: _Space
) -> None:
    """Swap the node with another of its layer, or shift it; then push aside what it overlaps."""
    trial = space.trial
    count = 0
    for other in range(len(x)):
        trial[other] = x[other]
        space.layer[count] = other
        count += y[other] == y[node]
    same_layer = space.layer[:count]
    if kind < 0.4:
        other = same_layer[int(amount * count)]
        trial[node] = x[other]
        trial[other] = x[node]
    else:
        reach = 4 if kind < 0.75 else 30
        trial[node] += GRID * round((2 * amount - 1) * reach)
    _sort_by_place(same_layer, trial)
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
def _sort_by_place(nodes: Ints, x: Floats) -> None:
    """An insertion sort, since NumPy's sort takes a second to compile and a layer is short."""
    for end in range(1, len(nodes)):
        node = nodes[end]
        at = end
        while at and x[nodes[at - 1]] > x[node]:
            nodes[at] = nodes[at - 1]
            at -= 1
        nodes[at] = node
