"""From shapes to one axis a class, and to how unfamiliar a shape is."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.images.gradients import SECTORS, mirrored
from latticedb.images.shapes import Shapes, Symmetry

# The kernel is exp(-sharpness × d²), where d is the distance between rings of unit norm.
_SHARPNESS = 3.0
# Poses in a whole turn: two to a sector.
_TURNS = 32
_HARMONICS = SECTORS // 2
# Shapes compared at once, which bounds the array of poses × pairs.
_BLOCK = 8

_Singles = NDArray[np.float32]
# Added to the kernel's diagonal of ones, so that equal shapes leave it invertible.
PENALTY = 0.002
# The radius, in class scores, is set between two quantiles of the distance from a corner: that of
# left-out examples, most of which should pass, and that of left-out classes, few of which should.
_MEMBERS_WITHIN = 0.9
_STRANGERS_WITHIN = 0.15
_RADIUS_RANGE = (0.4, 0.8)
# With fewer testable examples their quantile is too noisy, and the radius is capped.
_ENOUGH_EXAMPLES = 20
_UNTESTED_RADIUS = 0.5
# The reach, in -log likeness: a quantile of the distance between classmates, a margin, and a floor.
_ROWS_WITHIN, _SLACK, _LEAST_REACH = 0.95, 1.5, 0.07


class Likeness:
    """The likeness of shapes to the `fitted` ones: 1 for the same, towards 0 for others.

    It is a Gaussian kernel, summed over every pose of one shape. Summing, unlike taking the best
    pose, keeps the kernel positive definite (Haasdonk and Burkhardt, 2007). A turn only shifts the
    phases of the rings' harmonics, so further poses cost little.
    """

    def __init__(self, fitted: Shapes, symmetry: Symmetry) -> None:
        self._symmetry = symmetry
        self._turns = _turns(_TURNS if symmetry.turn and fitted.rings.size else 1)
        poses = self._poses(fitted)
        self._harmonics = np.ascontiguousarray(poses[:, 0, 0].transpose(0, 2, 1))
        self._norms = self._own_norms(poses)
        self._invariants = fitted.invariants
        self._squares = np.sum(self._invariants**2, axis=1)

    def of(self, shapes: Shapes) -> _Singles:
        """Shapes × fitted shapes."""
        likeness = np.empty((len(shapes), len(self._norms)), np.float32)
        for start in range(0, len(shapes), _BLOCK):
            block = shapes[start : start + _BLOCK]
            likeness[start : start + _BLOCK] = self._by_rings(block) * self._by_invariants(block)
        return likeness

    def _by_rings(self, shapes: Shapes) -> _Singles | float:
        if not shapes.rings.size:
            return 1.0
        poses = self._poses(shapes)
        products = poses.reshape(_HARMONICS, -1, poses.shape[-1]) @ self._harmonics
        sums = self._summed(products).reshape(-1, len(shapes), len(self._norms)).sum(axis=0)
        return np.asarray(sums / self._own_norms(poses)[:, None] / self._norms, np.float32)

    def _by_invariants(self, shapes: Shapes) -> _Singles | float:
        if not shapes.invariants.size:
            return 1.0
        values = shapes.invariants
        apart = np.sum(values**2, axis=1)[:, None] + self._squares - 2 * values @ self._invariants.T
        return np.asarray(np.exp(-np.clip(apart, 0, 40)), np.float32)

    def _poses(self, shapes: Shapes) -> _Singles:
        """Harmonics × parts × sides × shapes × values, scaled so that a shape's own product is 1.

        Dot products with the two parts are the real and the imaginary part of a complex product.
        """
        sides = np.array([shapes.rings, mirrored(shapes.rings)][: 1 + self._symmetry.mirror])
        channels = sides.reshape(len(sides), len(shapes), -1, SECTORS)
        harmonics = np.fft.rfft(channels)[..., :_HARMONICS]
        harmonics[..., 0] /= np.sqrt(2)
        harmonics /= np.sqrt(np.sum(np.abs(harmonics) ** 2, axis=(2, 3), keepdims=True)) + 1e-12
        parts = np.array([harmonics, -1j * harmonics]).transpose(4, 0, 1, 2, 3)
        return np.ascontiguousarray(parts, np.complex64).view(np.float32)

    def _own_norms(self, poses: _Singles) -> _Singles:
        """A symmetric shape matches itself in several poses, and must not count more for that."""
        products = np.sum(poses * poses[:, :1, :1], axis=4)
        return np.asarray(
            np.sqrt(self._summed(products).reshape(-1, poses.shape[3]).sum(axis=0)), np.float32
        )

    def _summed(self, products: _Singles) -> _Singles:
        """The kernel summed over all turns, from the product of two shapes at each harmonic."""
        exponents = self._turns @ products.reshape(2 * _HARMONICS, -1)
        exponents -= 2 * _SHARPNESS
        return np.asarray(np.exp(exponents, out=exponents).sum(axis=0), np.float32)


@cache
def _turns(count: int) -> _Singles:
    phases = np.outer(np.arange(count) * 2 * np.pi / count, np.arange(_HARMONICS))
    return np.asarray(2 * _SHARPNESS * np.exp(1j * phases), np.complex64).view(np.float32)


class Ridge:
    """Kernel ridge regression onto the classes (Saunders, Gammerman and Vovk, 1998).

    A shape's class scores are its likeness to each row, times `weights`.
    """

    def __init__(self, likeness: NDArray[np.float32], classes: Ints) -> None:
        from scipy import linalg

        self._targets = np.eye(classes.max() + 1)[classes]
        # One copy of the matrix becomes the root of its inverse: inverse = root @ root.T.
        matrix = np.array(likeness.T, float, order="F")
        matrix[np.diag_indices_from(matrix)] += PENALTY
        factor = linalg.cholesky(matrix, overwrite_a=True, check_finite=False)
        self._root, _ = linalg.lapack.dtrtri(factor, overwrite_c=True)
        self.weights: Floats = self._root @ (self._root.T @ self._targets)

    def scores_without(self, groups: Ints) -> Floats:
        """Each row's scores, had its group been left out (An, Liu and Venkatesh, 2007)."""
        scores = self._targets.copy()
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            root = self._root[rows]
            scores[rows] -= np.linalg.solve(root @ root.T, self.weights[rows])
        return scores


@dataclass(frozen=True, eq=False)
class Projection:
    """Kernel ridge regression from shapes to classes, which is a kernel discriminant analysis.

    A perfect member of a class scores 1 on that class's axis and 0 on the others. A shape is
    familiar within `radius` of such a corner, if it is also within `reach` of some fitted shape:
    where classes are few, anything at all can score like one of them.
    """

    rings: NDArray[np.float16]
    invariants: NDArray[np.float16]
    scales: Floats
    weights: NDArray[np.float32]
    symmetry: Symmetry
    radius: float
    reach: float

    @classmethod
    def fit(
        cls, shapes: Shapes, classes: Ints, sources: Ints, symmetry: Symmetry
    ) -> tuple[Self, Floats]:
        """The projection, and the shapes' scores. A copy comes after its example, with its source.

        Each shape is scored as if it had been left out. Fitted scores lie closer to the corners
        than any query's, and cuts learnt on those would fall anywhere.
        """
        scales = invariant_scales(shapes.invariants)
        # In the order in which a store gives them back, since rounding depends on it.
        rings = shapes.rings.astype(np.float16, order="C")
        invariants = (shapes.invariants * scales).astype(np.float16)
        fitted = Shapes(rings.astype(np.float32), invariants.astype(float))
        likeness = Likeness(fitted, symmetry).of(fitted)
        ridge = Ridge(likeness, classes)
        weights = ridge.weights.astype(np.float32, order="C")
        limits = _radius(ridge, classes, sources), _reach(likeness, classes)
        scores = ridge.scores_without(np.arange(len(classes)))
        return cls(rings, invariants, scales, weights, symmetry, *limits), scores

    def read(self, shape: Shapes) -> tuple[Floats, float]:
        """One shape's score for each class, and its unfamiliarity: above 1 if past a limit."""
        likeness = self._likeness.of(Shapes(shape.rings, shape.invariants * self.scales))
        scores = np.asarray(likeness @ self.weights, float)
        remoteness = _distance(likeness.max(axis=1))[0] / self.reach
        return scores[0], max(_from_corner(scores)[0] / self.radius, remoteness)

    @cached_property
    def _likeness(self) -> Likeness:
        fitted = Shapes(self.rings.astype(np.float32), self.invariants.astype(float))
        return Likeness(fitted, self.symmetry)


def invariant_scales(invariants: Floats) -> Floats:
    """Factors that even out the invariants' spreads, but only half-way: small ones are noisy."""
    spreads = np.sqrt(invariants.std(axis=0) * np.abs(invariants).mean(axis=0)) + 1e-3
    return np.asarray(0.5 / spreads / np.sqrt(max(len(spreads), 1)), float)


def _from_corner(scores: Floats) -> Floats:
    squares = np.sum(scores**2, axis=1) - 2 * scores.max(axis=1) + 1
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _distance(likeness: NDArray[np.float32]) -> Floats:
    return np.asarray(-np.log(np.maximum(likeness, 1e-30)), float)


def _radius(ridge: Ridge, classes: Ints, sources: Ints) -> float:
    """Wide enough for most unseen examples, then half-way on to where left-out classes begin."""
    examples = np.unique(sources, return_index=True)[1]
    strangers = ridge.scores_without(classes)[examples]
    radius = np.quantile(_from_corner(strangers), _STRANGERS_WITHIN)
    # A copy must not vouch for its own example, so a class's only example cannot be tested.
    testable = examples[np.bincount(classes[examples])[classes[examples]] > 1]
    if len(testable) >= _ENOUGH_EXAMPLES:
        needed = np.quantile(_from_corner(ridge.scores_without(sources)[testable]), _MEMBERS_WITHIN)
        radius = max(needed, (needed + radius) / 2)
    else:
        radius = np.minimum(radius, _UNTESTED_RADIUS)
    return float(np.clip(radius, *_RADIUS_RANGE))


def _reach(likeness: NDArray[np.float32], classes: Ints) -> float:
    """Some way past where nearly every row finds another of its class."""
    classmates = (classes[:, None] == classes) & ~np.eye(len(classes), dtype=bool)
    nearest = _distance(likeness.max(axis=1, where=classmates, initial=0))
    if classmates.any():
        nearest = nearest[classmates.any(axis=1)]
    # The more classes there are, the more the scores can be trusted to tell a stranger alone.
    least = _LEAST_REACH * np.cbrt(classes.max() + 1)
    return float(max(_SLACK * np.quantile(nearest, _ROWS_WITHIN), least))
