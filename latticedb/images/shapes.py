"""The registry of signatures (shape descriptors), and the arrays that hold their values.

Every method for images can use any of them, through the option `signatures`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.images.cleaning import Ink
from latticedb.images.gradients import CHANNELS, SECTORS, gradient_rings, mirrored
from latticedb.images.invariants import fourier_mellin_invariants, r_signature, zernike_moments


def _structural(symbol: Ink) -> Floats:
    """The structural signature. It is imported late, because scikit-image is slow to import."""
    from latticedb.images.structure import structural_signature

    return structural_signature(symbol)


SIGNATURES: dict[str, Callable[[Ink], Floats]] = {
    "radon": r_signature,
    "zernike": zernike_moments,
    "fourier-mellin": fourier_mellin_invariants,
    "gradients": gradient_rings,
    "structural": _structural,
}
"""Each takes a symbol as `cleaning.cropped` gives it, and returns an array of fixed shape.

A vector does not change when the symbol turns. An array of rings × channels × sectors turns
with it, as `gradient_rings` describes.
"""


@dataclass(frozen=True)
class Symmetry:
    """Whether a turned symbol, and a mirrored one, is the same symbol."""

    turn: bool
    mirror: bool


@dataclass(frozen=True, eq=False)
class Shapes:
    """The signatures of some symbols, split by whether they change when a symbol is turned.

    `rings` is symbols × rings × channels × sectors, and turns with the symbol. `invariants` is
    symbols × values, and does not. Either may be empty, depending on the signatures chosen.
    """

    rings: NDArray[np.float32]
    invariants: Floats

    @classmethod
    def of(cls, symbol: Ink, signatures: Sequence[str]) -> Self:
        """The shape of one cropped symbol."""
        parts = [SIGNATURES[name](symbol) for name in signatures]
        rings = [np.empty((0, CHANNELS, SECTORS)), *(p for p in parts if p.ndim > 1)]
        invariants = [np.empty(0), *(p for p in parts if p.ndim == 1)]
        return cls(np.concatenate(rings, dtype=np.float32)[None], np.concatenate(invariants)[None])

    @classmethod
    def layout(cls, signatures: Sequence[str]) -> Self:
        """The shape of a dummy symbol. Its values mean nothing, but its arrays' sizes are real."""
        dot = np.pad(np.ones((4, 4), np.float32), 2)
        return cls.of(dot, signatures)

    @classmethod
    def joined(cls, shapes: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([shape.rings for shape in shapes]),
            np.concatenate([shape.invariants for shape in shapes]),
        )

    def __len__(self) -> int:
        return len(self.rings)

    def __getitem__(self, rows: Ints | slice) -> Self:
        return type(self)(self.rings[rows], self.invariants[rows])

    def vectors(self, symmetry: Symmetry) -> Floats:
        """Symbols × features, which are the same in every pose that `symmetry` allows."""
        poses = [self.rings, mirrored(self.rings)][: 1 + symmetry.mirror]
        if symmetry.turn:
            poses = [np.abs(np.fft.rfft(pose, norm="ortho")) for pose in poses]
        return np.hstack([self.invariants, np.mean(poses, axis=0).reshape(len(self), -1)])
