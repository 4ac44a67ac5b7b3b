"""Alignment of ring descriptors under rotation and mirroring, by circular cross-correlation.

A pose is a turn, with or without mirroring. A turn only shifts the phases of the rings' Fourier
harmonics, so one product of two shapes gives their correlation in every pose.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.images.copies import rotation
from latticedb.images.gradients import HARMONICS, ring_harmonics
from latticedb.images.shapes import Symmetry

Singles: TypeAlias = NDArray[np.float32]
"""An array of single-precision floats."""
Harmonics: TypeAlias = NDArray[np.complex64]
"""Sides × shapes × harmonics × values: each shape and then its mirror image, with unit norm."""

# The steps in a whole turn.
_TURNS = 64
# Steps of a turn by which a symbol may lean and still stand upright: 11°.
_LEAN = 2


class Poses:
    """The poses that a symmetry allows, by number. Pose 0 leaves a shape as it is."""

    def __init__(self, symmetry: Symmetry) -> None:
        self._sides = 1 + symmetry.mirror
        self._turns = _TURNS if symmetry.turn else 1
        angles = np.outer(np.arange(self._turns) * 2 * np.pi / _TURNS, np.arange(HARMONICS))
        self._phases = np.exp(-1j * angles).astype(np.complex64)
        self.count = self._sides * self._turns
        self.upright: Ints = np.unique(np.arange(-_LEAN, _LEAN + 1) % self._turns)

    def harmonics(self, rings: Singles) -> Harmonics:
        """Prepare shapes × rings × channels × sectors for `correlations` and `posed`."""
        found = ring_harmonics(rings, mirror=self._sides == 2)
        return np.ascontiguousarray(found.swapaxes(2, 3), np.complex64)

    def correlations(self, query: Harmonics, shapes: Harmonics) -> Singles:
        """Poses × shapes: the correlation of each posed shape with one query. 1 is a match."""
        if self._turns == 1:
            flat = shapes[0].reshape(shapes.shape[1], -1).view(np.float32)
            return np.asarray(query.reshape(self._sides, -1).view(np.float32) @ flat.T)
        products = shapes[0].swapaxes(0, 1) @ query[:, 0].transpose(1, 2, 0).conj()
        parts = np.ascontiguousarray(products.conj().T).view(np.float32)
        return np.asarray(self._phases.view(np.float32) @ parts.mT).reshape(self.count, -1)

    def posed(self, shapes: Harmonics, rows: Ints, poses: Ints) -> Singles:
        """These shapes in these poses, as vectors whose dot products are their correlations."""
        sides, turns = np.divmod(poses, self._turns)
        phases = np.where(sides[:, None], self._phases[turns].conj(), self._phases[turns])
        turned = shapes[sides, rows] * phases[:, :, None]
        return np.asarray(turned.reshape(len(rows), -1).view(np.float32))

    def peaks(self, correlations: Singles) -> Ints:
        """The poses at which one shape's correlation has a local maximum, best first."""
        turns = correlations.reshape(self._sides, -1)
        beside = np.maximum(np.roll(turns, 1, axis=1), np.roll(turns, -1, axis=1))
        found = np.flatnonzero(turns >= beside)
        return found[np.argsort(-correlations[found], kind="stable")]

    def matrix(self, pose: int) -> Floats:
        """The pose as a linear map of (x, y)."""
        side, turn = divmod(pose, self._turns)
        return np.diag([1, -1 if side else 1]) @ rotation(-360 * turn / _TURNS)
