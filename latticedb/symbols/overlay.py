"""Deformable template matching by the image distortion model (Keysers et al., 2007).

This is the second look at a symbol. An example is laid over the query, and their edge directions
are compared patch by patch. Each patch may shift a little to find its match. So different
handwriting or a bent scan costs little, while a letter, an arrow or a fill that one of the two
lacks costs much. The cost is called the misfit.

The misfit ranks classes. `details` asks another question, whether the best class is wrong in one
place, for which it needs exact registration.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Ints
from latticedb.images.cleaning import Ink, resampled
from latticedb.images.gradients import gradient, gradient_rings, partial_whitening
from latticedb.symbols.poses import Harmonics, Poses, Singles

SIDE = 64
"""The side of a `Thumbnail`, in pixels. Its edges are pooled in cells of 2 × 2 pixels."""
_DIRECTIONS = 8
# The most that a patch may shift along each axis, in cells.
_MAX_SHIFT = 2
# The distance from a patch's middle to its edge, in cells.
_PATCH_RADIUS = 2
# The grid of cells has an empty margin for patches to shift into.
_MARGIN = _MAX_SHIFT + _PATCH_RADIUS
_CELLS = SIDE // 2 + 2 * _MARGIN
_INNER = slice(_MARGIN, -_MARGIN)
# Limits on half a thumbnail's side, in radii of gyration, so that a far speck cannot shrink it.
_HALF_WIDTH_RANGE = (1.0, 2.4)
# A thumbnail frames the pixels above this share of the darkest, with a margin of this factor.
_INK_LEVEL = 0.3
_FRAME_MARGIN = 1.1
# The Gaussian blur, in cells, that spreads each edge over the neighbouring cells.
_EDGE_BLUR = 0.7
# A pose's distance is 1 minus its correlation. The best pose's is taken from this instead, so that
# a perfect match still leaves some slack for others.
_PERFECT_CORRELATION = 1.005
# The poses tried for a class are divided among its templates, with at least one for each.
_MOST_POSES = 3
# A pose is tried only if its squared distance is within this many times the best pose's.
_POSE_SLACK = 1.6
# An unturned pose is taken up to this many times as far off as the best, if the query is upright.
_UPRIGHT_SLACK = 1.3
# A class's misfit averages this many of its best-fitting templates.
_BEST_TEMPLATES = 3
# Resampling alone causes this much. It is added to each misfit, so that none is zero.
_LEAST_MISFIT = 0.01


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A symbol normalised for matching: `SIDE` pixels square, centred and partly whitened.

    `zoom` is its radius of gyration in pixels. See `gradients.partial_whitening`.
    """

    image: Ink
    zoom: float

    @classmethod
    def of(cls, symbol: Ink) -> Self:
        centre, linear = partial_whitening(symbol, 1)
        inked = np.argwhere(symbol > _INK_LEVEL * symbol.max())[:, ::-1]
        half_width = _FRAME_MARGIN * np.abs((inked - centre) @ linear).max()
        zoom = SIDE / 2 / float(np.clip(half_width, *_HALF_WIDTH_RANGE))
        return cls(resampled(symbol, centre, zoom * linear, SIDE), zoom)

    @cached_property
    def edges(self) -> Singles:
        return _edges(self.image)

    @cached_property
    def rings(self) -> Singles:
        return gradient_rings(self.image).astype(np.float32)[None]


class DeformableTemplate:
    """An example, ready to be aligned with thumbnails in any of `poses`."""

    def __init__(self, symbol: Ink, poses: Poses) -> None:
        self._symbol = symbol
        self._poses = poses
        self._centre, self._linear = partial_whitening(symbol, 1)
        self.thumbnail = Thumbnail.of(symbol)
        self._harmonics: Harmonics = poses.harmonics(self.thumbnail.rings)

    def misfits(self, query: Thumbnail, tries: int, upright: bool) -> Singles:
        """For each cell of the query, how badly it and the example match in their best pose."""
        maps = (
            _distortion(query.edges, _edges(aligned))
            for aligned in self.aligned(query, tries, upright)
        )
        return min(maps, key=_total_misfit)

    def aligned(
        self, query: Thumbnail, tries: int = _MOST_POSES, upright: bool = False
    ) -> Iterator[Ink]:
        """The example as it would lie on the query's image, in its likeliest poses."""
        for pose in self._likely_poses(query, upright)[:tries]:
            linear = query.zoom * self._poses.matrix(pose) @ self._linear
            yield resampled(self._symbol, self._centre, linear, SIDE)

    def _likely_poses(self, query: Thumbnail, upright: bool) -> list[int]:
        """The poses at which the ring descriptors correlate best, from the best down."""
        poses = self._poses
        if poses.count == 1:
            return [0]
        correlations = poses.correlations(poses.harmonics(query.rings), self._harmonics)[:, 0]
        distances = 1 - correlations
        peaks = poses.peaks(correlations)
        unturned = poses.upright[correlations[poses.upright].argmax()]
        least = _PERFECT_CORRELATION - correlations[peaks[0]]
        if upright and distances[unturned] < _UPRIGHT_SLACK * least:
            return [int(unturned)]
        return [int(pose) for pose in peaks if distances[pose] < _POSE_SLACK * least]


@dataclass(frozen=True, eq=False)
class Fit:
    """How well a class's examples match a query.

    `misfit` is lower for a better match. `cells` is a square map that holds, for each cell of the
    query, the least cost under any of the examples.
    """

    misfit: float
    cells: Singles

    @classmethod
    def of(
        cls, query: Thumbnail, examples: Sequence[DeformableTemplate], upright: bool = False
    ) -> Self:
        """The geometric mean of the best whole templates' misfit and the cell-wise best misfit."""
        tries = max(1, _MOST_POSES // len(examples))
        maps = [example.misfits(query, tries, upright) for example in examples]
        cells = np.min(maps, axis=0)
        whole = np.mean(sorted(map(_total_misfit, maps))[:_BEST_TEMPLATES])
        return cls(float(np.sqrt(whole * _total_misfit(cells))) + _LEAST_MISFIT, cells)

    def where_better_than(self, other: "Fit") -> str:
        """The part of the query, in words, in which this fits better by most."""
        return place_of_peak(
            cv2.GaussianBlur(other.cells**2 - self.cells**2, (0, 0), _PATCH_RADIUS)
        )


def place_of_peak(square: NDArray[Any]) -> str:
    """The ninth of a square map in which it is highest, in words."""
    row, column = (3 * at // len(square) for at in np.unravel_index(square.argmax(), square.shape))
    place = f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip()
    return f"at the {place}" if place else "in the middle"


def _total_misfit(cells: Singles) -> float:
    """The root mean square times the number of cells. One bad part outweighs many slight ones."""
    return float(np.sqrt(np.square(cells).sum() * cells.size))


def _edges(image: Ink) -> Singles:
    """A histogram of oriented gradients: directions × flattened cells, as roots with unit norm."""
    strengths, angles = (each.ravel() for each in cv2.cartToPolar(*gradient(image)))
    position = angles * np.float32(_DIRECTIONS / 2 / np.pi)
    lower = position.astype(np.intp)
    upper_part = strengths * (position - lower)
    size = _DIRECTIONS * _CELLS**2
    counts = np.bincount(lower % _DIRECTIONS * _CELLS**2 + _cells(), strengths - upper_part, size)
    counts += np.bincount((lower + 1) % _DIRECTIONS * _CELLS**2 + _cells(), upper_part, size)
    # The margins keep the directions apart, so all are blurred as one image.
    pooled = cv2.GaussianBlur(counts.astype(np.float32).reshape(-1, _CELLS), (0, 0), _EDGE_BLUR)
    return np.asarray(np.sqrt(pooled / (pooled.sum() + 1e-9)), np.float32).reshape(_DIRECTIONS, -1)


@cache
def _cells() -> Ints:
    """The flat index of each pixel's cell."""
    steps = np.arange(SIDE) // 2 + _MARGIN
    return np.asarray(steps[:, None] * _CELLS + steps).ravel()


def _distortion(query: Singles, example: Singles) -> Singles:
    """A square map of matching costs, from two results of `_edges`.

    Each patch of the query is matched with the best nearby patch of the example, and the other way
    round, and the two costs are added. The grids are flattened, so a shift is one offset.
    """
    steps = range(-_MAX_SHIFT, _MAX_SHIFT + 1)
    start = _MAX_SHIFT * _CELLS + _MAX_SHIFT
    # The four diagonal extremes are left out, which makes the neighbourhood rounder.
    shifts = [y * _CELLS + x for y in steps for x in steps if abs(x * y) < _MAX_SHIFT**2]
    unshifted = slice(start, -start)
    shifted = [slice(start + shift, _CELLS**2 - start + shift) for shift in shifts]
    # Shifts × cells: the squared difference of each cell, and then its mean over each patch.
    squares = np.zeros((len(shifts), _CELLS**2), np.float32)
    for row, cells in zip(squares, shifted, strict=True):
        apart = query[:, unshifted] - example[:, cells]
        np.einsum("dc,dc->c", apart, apart, out=row[unshifted])
    blurred = cv2.blur(squares.reshape(-1, _CELLS), (2 * _PATCH_RADIUS + 1,) * 2)
    patches = np.asarray(blurred, np.float32).reshape(squares.shape)
    query_costs = patches.min(axis=0)
    example_costs = np.full(_CELLS**2, np.inf, np.float32)
    for row, cells in zip(patches, shifted, strict=True):
        np.minimum(example_costs[cells], row[unshifted], out=example_costs[cells])
    return np.asarray(query_costs + example_costs).reshape(_CELLS, _CELLS)[_INNER, _INNER]
