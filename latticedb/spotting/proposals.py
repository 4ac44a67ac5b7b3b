"""Poses worth a closer look: every pairing of like anchors, sifted by a few probes.

A pose is a 2 × 3 affine map from a template's coordinates to pixels.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.compiled import kernel
from latticedb.spotting.anchors import Anchor
from latticedb.spotting.edges import INK, SECTORS, Edges
from latticedb.spotting.templates import GAP, NX, NY, OUTER, Legend, X, Y

MOST_STRETCH = 1.5
"""How much more a symbol may be scaled one way than the other."""

_KEY_SLACK = 0.05  # of roundness, which noise changes a little
_SIFTED = 40  # probes tried; the fit, which costs more, uses the rest
_KEPT_PER_ANCHOR = 12  # templates; bounds the fitting, however large the legend
_MEDIUM, _LARGE = 56, 100  # pixels across; edges of larger symbols are sought in wider layers

# In missed probes.
_CLOSED_UP = 0.3  # the pen is too thick to show this edge, so it is no evidence either way
_HIDDEN = 0.4  # an outer edge lies under ink, perhaps a wall
_MISSES_AT_FIRST, _MISSES_PER_PROBE = 2.5, 0.2  # allowed; most wrong poses end within a few probes

_TAN_SECTOR = 0.41421356  # of 22.5 degrees


def propose(
    legend: Legend, edges: Edges, anchors: list[Anchor], sizes: tuple[float, float]
) -> tuple[Ints, Floats]:
    """Templates, and their poses with a diameter within `sizes`."""
    keys, frames, owners = legend.anchors
    templates, poses = [np.empty(0, np.int64)], [np.empty((0, 2, 3))]
    for anchor in anchors:
        like = slice(*np.searchsorted(keys, [anchor.key - _KEY_SLACK, anchor.key + _KEY_SLACK]))
        found, laid = sift(
            anchor.frame, frames[like], owners[like], legend.probes,
            edges.nearby, edges.codes, edges.reach, *sizes,
        )  # fmt: skip
        templates.append(found)
        poses.append(laid)
    return np.concatenate(templates), np.concatenate(poses)


@kernel
def sift(
    anchor: Floats,
    frames: Floats,
    owners: Ints,
    probes: Floats,
    nearby: NDArray[np.uint16],
    codes: NDArray[np.uint8],
    reach: float,
    smallest: float,
    largest: float,
) -> tuple[Ints, Floats]:
    """The templates that fit best on one anchor of the sheet, each in its best pose."""
    misses = np.full(len(probes), np.inf)
    poses = np.empty((len(probes), 2, 3))
    pose = np.empty((2, 3))
    for index in range(len(frames)):
        for row in range(2):
            for column in range(3):
                pose[row, column] = (
                    anchor[row, 0] * frames[index, 0, column]
                    + anchor[row, 1] * frames[index, 1, column]
                )
            pose[row, 2] += anchor[row, 2]
        size, stretch = size_and_stretch(pose)
        if smallest <= size <= largest and stretch <= MOST_STRETCH:
            owner = owners[index]
            layer = 0 if size < _MEDIUM else 1 if size < _LARGE else 2
            missed = _misses(probes, owner, pose, size, nearby, layer, codes, reach)
            missed += stretch - 1
            if missed < misses[owner]:
                misses[owner] = missed
                poses[owner] = pose
    best = np.argsort(misses, kind="mergesort")[:_KEPT_PER_ANCHOR]
    best = best[np.isfinite(misses[best])]
    return best, poses[best]


@kernel
def size_and_stretch(pose: Floats) -> tuple[float, float]:
    """The geometric mean of the pose's two scales, and their ratio."""
    area = abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0])
    mean = (pose[0, 0] ** 2 + pose[0, 1] ** 2 + pose[1, 0] ** 2 + pose[1, 1] ** 2) / (2 * area)
    return math.sqrt(area), mean + math.sqrt(max(0.0, mean * mean - 1))


@kernel
def sector_of(x: float, y: float) -> int:
    """Which sixteenth of the turn holds the direction, without an arc tangent."""
    across, up = abs(x), abs(y)
    sector = int(up > _TAN_SECTOR * across) + int(up > across) + int(_TAN_SECTOR * up > across)
    sector = SECTORS // 2 - 1 - sector if x < 0 else sector
    return SECTORS - 1 - sector if y < 0 else sector


@kernel
def _misses(
    probes: Floats,
    owner: int,
    pose: Floats,
    size: float,
    nearby: NDArray[np.uint16],
    layer: int,
    codes: NDArray[np.uint8],
    reach: float,
) -> float:
    """How many of the first probes find no edge; infinite as soon as too many have not."""
    missed, shrink = 0.0, 1 / size
    for index in range(_SIFTED):
        if probes[owner, index, GAP] * size < 2 * reach + 1:
            missed += _CLOSED_UP
            continue
        px, py = probes[owner, index, X], probes[owner, index, Y]
        ux, uy = probes[owner, index, NX] * shrink, probes[owner, index, NY] * shrink
        nx, ny = pose[0, 0] * ux + pose[0, 1] * uy, pose[1, 0] * ux + pose[1, 1] * uy
        x = int(pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] + reach * nx + 0.5)
        y = int(pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] + reach * ny + 0.5)
        if not (0 <= y < codes.shape[0] and 0 <= x < codes.shape[1]):
            missed += 1
        elif not nearby[layer, y, x] >> sector_of(nx, ny) & 1:
            missed += _HIDDEN if codes[y, x] == INK and probes[owner, index, OUTER] else 1
        if missed > _MISSES_AT_FIRST + _MISSES_PER_PROBE * index:
            return np.inf
    return missed
