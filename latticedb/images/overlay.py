"""The second look at a symbol: lay an example on it, and see where their edges part.

Each patch may slide a little to find its match, as in the image distortion model (Keysers,
Deselaers, Gollan and Ney, 2007). So another hand or a bent scan costs little, and a letter, an
arrow or a fill that one of the two lacks costs much.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from latticedb.compiled import inlined, kernel
from latticedb.images.cleaning import Ink, resampled
from latticedb.images.gradients import gradient, gradient_rings, rounding
from latticedb.images.poses import Harmonics, Poses, Singles

SIDE = 64
"""Pixels a side of a sketch. Edges are pooled in cells of 2 × 2."""
_DIRECTIONS = 8
# Cells by which a patch may slide, and from its middle to its edge.
_SLIDE, _PATCH = 2, 2
# From a sketch's middle to its edge, in radii of gyration: a far-off speck must not shrink it.
_REACH = (1.0, 2.4)
# Poses tried for a class, among all its examples, and how much farther off than the best one.
_POSES, _POSE_SLACK = 3, 1.6
# An unturned pose is taken up to this many times as far off as the best, if the query is upright.
_UPRIGHT_SLACK = 1.3
# The examples that fit best, whose misfits are averaged.
_BEST = 3
# A smaller misfit is made by resampling alone.
_LEAST_MISFIT = 0.01


@dataclass(frozen=True, eq=False)
class Sketch:
    """A symbol centred, made half-way round, and `zoom` pixels in radius of gyration."""

    image: Ink
    zoom: float

    @classmethod
    def of(cls, symbol: Ink) -> Self:
        centre, linear = rounding(symbol, 1)
        inked = np.argwhere(symbol > 0.3 * symbol.max())[:, ::-1]
        zoom = SIDE / 2 / float(np.clip(1.1 * np.abs((inked - centre) @ linear).max(), *_REACH))
        return cls(resampled(symbol, centre, zoom * linear, SIDE), zoom)

    @cached_property
    def edges(self) -> Singles:
        return _edges(self.image)

    @cached_property
    def rings(self) -> Singles:
        return gradient_rings(self.image).astype(np.float32)[None]


class Template:
    """An example, ready to be laid on sketches in any of `poses`."""

    def __init__(self, symbol: Ink, poses: Poses) -> None:
        self._symbol, self._poses = symbol, poses
        self._centre, self._linear = rounding(symbol, 1)
        self.sketch = Sketch.of(symbol)
        self._harmonics: Harmonics = poses.harmonics(self.sketch.rings)

    def misfits(self, query: Sketch, tries: int, upright: bool) -> Singles:
        """For each cell of the query, how badly it and the example match in their best pose."""
        maps = []
        for pose in self._likely_poses(query, upright)[:tries]:
            linear = query.zoom * self._poses.matrix(pose) @ self._linear
            laid = _edges(resampled(self._symbol, self._centre, linear, SIDE))
            inner = slice(_SLIDE + _PATCH, -_SLIDE - _PATCH)
            maps.append(_distortion(query.edges, laid).reshape(laid.shape[1:])[inner, inner])
        return min(maps, key=_overall)

    def _likely_poses(self, query: Sketch, upright: bool) -> list[int]:
        poses = self._poses
        if poses.count == 1:
            return [0]
        alike = poses.correlations(poses.harmonics(query.rings), self._harmonics)[:, 0]
        peaks, unturned = poses.peaks(alike), poses.upright[alike[poses.upright].argmax()]
        least = 1.005 - alike[peaks[0]]
        if upright and 1 - alike[unturned] < _UPRIGHT_SLACK * least:
            return [int(unturned)]
        return [int(pose) for pose in peaks if 1 - alike[pose] < _POSE_SLACK * least]


@dataclass(frozen=True, eq=False)
class Fit:
    """How a class's examples lie on a query. `cells` holds the least misfit of any at each."""

    misfit: float
    cells: Singles

    @classmethod
    def of(cls, query: Sketch, examples: Sequence[Template], upright: bool = False) -> Self:
        """Whole examples count for half, and a patchwork of their best parts for the other."""
        maps = [each.misfits(query, max(1, _POSES // len(examples)), upright) for each in examples]
        cells = np.min(maps, axis=0)
        whole = np.mean(sorted(map(_overall, maps))[:_BEST])
        return cls(float(np.sqrt(whole * _overall(cells))) + _LEAST_MISFIT, cells)

    def where_better_than(self, other: "Fit") -> str:
        """The part of the query, in words, in which this fits better by most."""
        gain = cv2.GaussianBlur(other.cells**2 - self.cells**2, (0, 0), _PATCH)
        row, column = (3 * at // len(gain) for at in np.unravel_index(gain.argmax(), gain.shape))
        place = f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip()
        return f"at the {place}" if place else "in the middle"


def _overall(cells: Singles) -> float:
    """The root of the mean square, in which one bad part outweighs many that are slightly off."""
    return float(np.sqrt(np.square(cells).sum() * cells.size))


def _edges(image: Ink) -> Singles:
    """Directions × cells × cells, as square roots with unit norm, in a margin to slide into."""
    pooled = cv2.GaussianBlur(_by_direction(*cv2.cartToPolar(*gradient(image))), (0, 0), 0.7)
    side, margin = SIDE // 2 + 2 * (_SLIDE + _PATCH), slice(_SLIDE + _PATCH, -_SLIDE - _PATCH)
    edges = np.zeros((_DIRECTIONS, side, side), np.float32)
    edges[:, margin, margin] = np.sqrt(pooled / (pooled.sum() + 1e-9)).transpose(2, 0, 1)
    return edges


@kernel
def _by_direction(strengths: Singles, angles: Singles) -> Singles:
    cells = np.zeros((SIDE // 2, SIDE // 2, _DIRECTIONS), np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            position = angles[y, x] * (_DIRECTIONS / 2 / np.pi)
            lower = int(position)
            upper_part = strengths[y, x] * (position - lower)
            cells[y // 2, x // 2, lower % _DIRECTIONS] += strengths[y, x] - upper_part
            cells[y // 2, x // 2, (lower + 1) % _DIRECTIONS] += upper_part
    return cells


@kernel
def _distortion(query: Singles, example: Singles) -> Singles:
    """For each cell: its patch in the query against the best nearby in the example, and back.

    Rows are laid end to end, so that a slide is one offset and each loop runs over a plain slice.
    """
    side = query.shape[1]
    cells, start = side * side, _SLIDE * side + _SLIDE
    count, middle = cells - 2 * start, _PATCH * side + _PATCH
    ours, theirs = query.reshape(_DIRECTIONS, cells), example.reshape(_DIRECTIONS, cells)
    there, back = np.full(cells, np.inf, np.float32), np.full(cells, np.inf, np.float32)
    sums = np.empty((3, count), np.float32)
    for down in range(-_SLIDE, _SLIDE + 1):
        for right in range(-_SLIDE, _SLIDE + 1):
            if down**2 + right**2 == 2 * _SLIDE**2:
                continue
            slid = start + down * side + right
            sums.fill(0)
            squares, strips, patches = sums[0], sums[1], sums[2]
            for direction in range(_DIRECTIONS):
                one, other = ours[direction, start:], theirs[direction, slid:]
                for at in range(count):
                    squares[at] += (one[at] - other[at]) ** 2
            for step in range(2 * _PATCH + 1):
                _add(strips, squares[step:])
            for step in range(2 * _PATCH + 1):
                _add(patches, strips[step * side :])
            _lower(there[start + middle :], patches[: count - 2 * middle])
            _lower(back[slid + middle :], patches[: count - 2 * middle])
    for at in range(cells):
        there[at] = (there[at] + back[at]) / (2 * _PATCH + 1) ** 2
    return there


@inlined
def _add(sums: Singles, values: Singles) -> None:
    for at in range(len(values)):
        sums[at] += values[at]


@inlined
def _lower(least: Singles, values: Singles) -> None:
    for at in range(len(values)):
        least[at] = min(least[at], values[at])
