"""How alike two symbols are: a Gaussian kernel, summed over every pose of one of them.

Summing, unlike taking the best pose, keeps the kernel positive definite (Haasdonk and Burkhardt,
2007). A turn only shifts the phases of the rings' harmonics, so further poses cost little.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from latticedb.symbols.shapes import Shapes, Symmetry
from latticedb.vision.gradients import SECTORS, mirrored

_SHARPNESS = 3.0
_TURNS = 32
_HARMONICS = SECTORS // 2
_BLOCK = 8

_Singles = NDArray[np.float32]


class Likeness:
    """The likeness of shapes to the `known` ones: 1 for the same, towards 0 for others."""

    def __init__(self, known: Shapes, symmetry: Symmetry) -> None:
        self._symmetry = symmetry
        self._turns = _turns(_TURNS if symmetry.turn and known.rings.size else 1)
        poses = self._poses(known)
        self._harmonics = np.ascontiguousarray(poses[:, 0, 0].transpose(0, 2, 1))
        self._norms = self._own_norms(poses)
        self._invariants = known.invariants
        self._squares = np.sum(self._invariants**2, axis=1)

    def of(self, shapes: Shapes) -> _Singles:
        """Shapes × known shapes."""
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
