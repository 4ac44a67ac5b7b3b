"""Kernel ridge regression (Saunders, Gammerman and Vovk, 1998), and a kernel between shapes.

"Likeness" is the kernel's value. `symmetry` cross-validates this regression to choose a symmetry,
and `projection` stores one to make the features of the papers' lattices.

`symbols.resemblance` shares the penalty and the scaling of invariants, but not the solver. It fits
a small regression for each query and solves it for that query alone. `Ridge` factorises one large
matrix, to get weights and leave-out scores for all rows.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.images.gradients import HARMONICS, ring_harmonics
from latticedb.images.shapes import Shapes, Symmetry

# The Gaussian kernel is exp(-gamma × d²), where d is the distance between rings of unit norm.
_GAMMA = 3.0
# Poses in a whole turn: two to a sector.
_TURNS = 32
# Shapes compared at once, which bounds the array of poses × pairs.
_BATCH_SIZE = 8
# Squared distances between invariants are capped here, to keep clear of slow subnormal numbers.
_MOST_SQUARED_DISTANCE = 40
# A common factor of the scaled invariants, which sets their weight beside rings of unit norm.
_INVARIANTS_WEIGHT = 0.5
# Added to each invariant's spread, so that a constant one is not divided by zero.
_LEAST_SPREAD = 1e-3

_Singles = NDArray[np.float32]
# The ridge penalty. It is added to the kernel's diagonal, so that duplicates leave it invertible.
PENALTY = 0.002


class InvariantKernel:
    """A Gaussian kernel between shapes and the `fitted` ones, invariant under `symmetry`.

    It is 1 for the same shape, and falls towards 0 for others. The kernel is summed over every pose
    of one shape. Summing, unlike taking the best pose, keeps it positive definite (Haasdonk and
    Burkhardt, 2007). A turn only shifts the phases of the rings' harmonics, so more poses cost
    little.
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
        """The kernel matrix, shapes × fitted shapes."""
        likeness = np.empty((len(shapes), len(self._norms)), np.float32)
        for start in range(0, len(shapes), _BATCH_SIZE):
            rows = slice(start, start + _BATCH_SIZE)
            likeness[rows] = self._by_rings(shapes[rows]) * self._by_invariants(shapes[rows])
        return likeness

    def _by_rings(self, shapes: Shapes) -> _Singles | float:
        if not shapes.rings.size:
            return 1.0
        poses = self._poses(shapes)
        products = poses.reshape(HARMONICS, -1, poses.shape[-1]) @ self._harmonics
        sums = self._summed(products).reshape(-1, len(shapes), len(self._norms)).sum(axis=0)
        return np.asarray(sums / self._own_norms(poses)[:, None] / self._norms, np.float32)

    def _by_invariants(self, shapes: Shapes) -> _Singles | float:
        if not shapes.invariants.size:
            return 1.0
        values = shapes.invariants
        apart = np.sum(values**2, axis=1)[:, None] + self._squares - 2 * values @ self._invariants.T
        return np.asarray(np.exp(-np.clip(apart, 0, _MOST_SQUARED_DISTANCE)), np.float32)

    def _poses(self, shapes: Shapes) -> _Singles:
        """Harmonics × parts × sides × shapes × values, scaled so that a shape's own product is 1.

        Dot products with the two parts are the real and the imaginary part of a complex product.
        """
        harmonics = ring_harmonics(shapes.rings, mirror=self._symmetry.mirror)
        parts = np.array([harmonics, -1j * harmonics]).transpose(4, 0, 1, 2, 3)
        return np.ascontiguousarray(parts, np.complex64).view(np.float32)

    def _own_norms(self, poses: _Singles) -> _Singles:
        """The root of each shape's kernel with itself, by which the kernel is normalised.

        A symmetric shape matches itself in several poses, and must not count more for that.
        """
        products = np.sum(poses * poses[:, :1, :1], axis=4)
        return np.asarray(
            np.sqrt(self._summed(products).reshape(-1, poses.shape[3]).sum(axis=0)), np.float32
        )

    def _summed(self, products: _Singles) -> _Singles:
        """The kernel summed over all turns, from the product of two shapes at each harmonic."""
        exponents = self._turns @ products.reshape(2 * HARMONICS, -1)
        exponents -= 2 * _GAMMA
        return np.asarray(np.exp(exponents, out=exponents).sum(axis=0), np.float32)


@cache
def _turns(count: int) -> _Singles:
    """Turns × (harmonics × 2): each turn's phases as real and imaginary parts, times 2 × gamma."""
    phases = np.outer(np.arange(count) * 2 * np.pi / count, np.arange(HARMONICS))
    return np.asarray(2 * _GAMMA * np.exp(1j * phases), np.complex64).view(np.float32)


class Ridge:
    """Kernel ridge regression onto one-hot class vectors, from a square kernel matrix.

    A shape's class scores are its kernel with each row, times `weights` (rows × classes).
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
        """Leave-group-out scores for each row, in closed form (An, Liu and Venkatesh, 2007)."""
        scores = self._targets.copy()
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            root = self._root[rows]
            scores[rows] -= np.linalg.solve(root @ root.T, self.weights[rows])
        return scores


def invariant_scales(invariants: Floats) -> Floats:
    """A factor for each invariant that partly standardises it. Doing so fully would boost noise."""
    spreads = np.sqrt(invariants.std(axis=0) * np.abs(invariants).mean(axis=0)) + _LEAST_SPREAD
    return np.asarray(_INVARIANTS_WEIGHT / spreads / np.sqrt(max(len(spreads), 1)), float)


def distance_from_one_hot(scores: Floats) -> Floats:
    """Each row's Euclidean distance from the nearest one-hot vector."""
    squares = np.sum(scores**2, axis=1) - 2 * scores.max(axis=1) + 1
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
