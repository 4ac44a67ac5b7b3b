"""Where the nodes of a Hasse diagram go: in layers, with straight edges and room for labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from latticedb.arrays import Floats, Ints
from latticedb.draw.annealing import GRID, Figure, untangle

LEAST_HALF_WIDTH = 18.0
LEAST_GAP = 44.0
_SWEEPS = 12


class Box(NamedTuple):
    """How far a node and its labels reach from its centre, in pixels."""

    side: float = 8.0
    above: float = 8.0
    below: float = 8.0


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
