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

_Harmonics = NDArray[np.complex64]


class Likeness:
    """The likeness of shapes to the `known` ones: 1 for the same, towards 0 for others."""

    def __init__(self, known: Shapes, symmetry: Symmetry) -> None:
        self._symmetry = symmetry
        self._turns = _turns(_TURNS if symmetry.turn and known.rings.size else 1)
        poses = self._poses(known)
        self._harmonics = np.ascontiguousarray(poses[:, 0].conj().transpose(0, 2, 1))
        self._norms = self._own_norms(poses)
        self._invariants = known.invariants
        self._squares = np.sum(self._invariants**2, axis=1)

    def of(self, shapes: Shapes) -> NDArray[np.float32]:
        """Shapes × known shapes."""
        likeness = np.empty((len(shapes), len(self._norms)), np.float32)
        for start in range(0, len(shapes), _BLOCK):
            block = shapes[start : start + _BLOCK]
            likeness[start : start + _BLOCK] = self._by_rings(block) * self._by_invariants(block)
        return likeness

    def _by_rings(self, shapes: Shapes) -> NDArray[np.float32] | float:
        if not shapes.rings.size:
            return 1.0
        poses = self._poses(shapes)
        products = poses.reshape(_HARMONICS, -1, poses.shape[-1]) @ self._harmonics
        sums = self._summed(products).reshape(-1, len(shapes), len(self._norms)).sum(axis=0)
        return np.asarray(sums / self._own_norms(poses)[:, None] / self._norms, np.float32)

    def _by_invariants(self, shapes: Shapes) -> NDArray[np.float32] | float:
        if not shapes.invariants.size:
            return 1.0
        values = shapes.invariants
        apart = np.sum(values**2, axis=1)[:, None] + self._squares - 2 * values @ self._invariants.T
        return np.asarray(np.exp(-np.clip(apart, 0, 40)), np.float32)

    def _poses(self, shapes: Shapes) -> _Harmonics:
        """Harmonics × sides × shapes × channels, scaled so that a shape's own product is 1."""
        sides = np.array([shapes.rings, mirrored(shapes.rings)][: 1 + self._symmetry.mirror])
        channels = sides.reshape(len(sides), len(shapes), -1, SECTORS)
        harmonics = np.fft.rfft(channels)[..., :_HARMONICS]
        harmonics[..., 0] /= np.sqrt(2)
        harmonics /= np.sqrt(np.sum(np.abs(harmonics) ** 2, axis=(2, 3), keepdims=True)) + 1e-12
        return np.ascontiguousarray(harmonics.transpose(3, 0, 1, 2), np.complex64)

    def _own_norms(self, poses: _Harmonics) -> NDArray[np.float32]:
        """A symmetric shape matches itself in several poses, and must not count more for that."""
        products = np.sum(poses * poses[:, :1].conj(), axis=3)
        return np.asarray(np.sqrt(self._summed(products).sum(axis=0)), np.float32)

    def _summed(self, products: _Harmonics) -> NDArray[np.float32]:
        """The kernel summed over all turns, from the product of two shapes at each harmonic."""
        flat = products.reshape(_HARMONICS, -1)
        exponents = self._turns @ np.concatenate([flat.real, flat.imag])
        exponents -= 2 * _SHARPNESS
        sums = np.exp(exponents, out=exponents).sum(axis=0)
        return np.asarray(sums.reshape(products.shape[1:]), np.float32)


@cache
def _turns(count: int) -> NDArray[np.float32]:
    phases = np.outer(np.arange(count) * 2 * np.pi / count, np.arange(_HARMONICS))
    return np.asarray(2 * _SHARPNESS * np.hstack([np.cos(phases), np.sin(phases)]), np.float32)
