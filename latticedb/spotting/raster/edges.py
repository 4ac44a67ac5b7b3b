"""Oriented edges of strokes, with the orientation spreading that `cascade` looks them up in.

Shapes are compared by their edges because an edge survives what drawings do to a symbol: a stroke
that merges with a wall keeps its inner edge, and a thicker pen only moves edges outwards.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.spotting.raster.ink import Mask

# Each pixel has a one-byte *code*: the direction of its edge, a crack, or one of these two.
PAPER = 254
INK = 255
DIRECTIONS = 240
"""An edge pixel holds the direction from ink to paper, in this many steps to the full turn."""
CRACK_X, CRACK_Y = 241, 242
"""A gap of one pixel between strokes, which faces both ways along this axis."""

SAME_WAY = 35  # degrees within which two edges face alike; normals of small shapes are rough
SECTORS = 16  # directions in `Edges.nearby`: one bit each of a uint16
SPREADS = (1, 2, 3, 5)
"""How far from an edge, in pixels, each layer of `Edges.nearby` reports it."""

_SMOOTHING = 0.8, 1.15  # pixels; evens out the staircase of a slanted edge, and a rough one
_STEP = DIRECTIONS // SECTORS
# For each code, the bits of its own sector and of the two beside it.
SECTOR_BITS = np.array(
    [
        sum(1 << (code // _STEP + side) % SECTORS for side in (-1, 0, 1))
        if code < DIRECTIONS
        else 0
        for code in range(256)
    ],
    dtype=np.uint16,
)
SECTOR_BITS[CRACK_X] = SECTOR_BITS[0] | SECTOR_BITS[DIRECTIONS // 2]
SECTOR_BITS[CRACK_Y] = SECTOR_BITS[DIRECTIONS // 4] | SECTOR_BITS[3 * DIRECTIONS // 4]


@dataclass(frozen=True, eq=False)
class Edges:
    """The edges of a mask of ink. Edge pixels are the paper pixels that touch ink.

    `width` is the usual width of a stroke, in pixels.
    """

    mask: Mask
    width: float
    is_frayed: bool = False
    """Whether a poor scan has frayed the strokes."""

    @property
    def half_width(self) -> float:
        """The distance from a stroke's centre line to its edge pixels."""
        return (self.width + 1) / 2

    @cached_property
    def pixels(self) -> Ints:
        """The x and y of each edge pixel, row by row."""
        found = np.flatnonzero(cv2.dilate(self.mask, np.ones((3, 3), np.uint8)) > self.mask)
        return np.column_stack(np.divmod(found, self.mask.shape[1])[::-1])

    @cached_property
    def codes(self) -> NDArray[np.uint8]:
        """PAPER, INK or an edge's direction, for each pixel."""
        codes = self.mask + np.uint8(PAPER)
        normals = self.normals(self.pixels)
        turns = np.arctan2(normals[:, 1], normals[:, 0]) / (2 * np.pi)
        x, y = self.pixels.T
        framed = np.pad(self.mask, 1).view(bool)
        cracks = [framed[y + 1, x] & framed[y + 1, x + 2], framed[y, x + 1] & framed[y + 2, x + 1]]
        codes[y, x] = np.select(
            cracks, [CRACK_X, CRACK_Y], np.floor(turns * DIRECTIONS) % DIRECTIONS
        )
        return codes

    @cached_property
    def nearby(self) -> NDArray[np.uint16]:
        """Bit s of [layer, y, x] says that an edge near the pixel faces about sector s."""
        layers = np.empty((len(SPREADS), *self.mask.shape), dtype=np.uint16)
        bits = np.asarray(cv2.LUT(self.codes, SECTOR_BITS), np.uint16)
        across = np.empty_like(bits)
        for layer, (near, far) in zip(layers, pairwise((0, *SPREADS)), strict=True):
            _widen(bits.T, near, far, across.T)
            _widen(across, near, far, layer)
            bits = layer
        return layers

    @cached_property
    def seeds(self) -> list[NDArray[np.int32]]:
        """For each layer, the edge pixels at which a sweep starts: rows of x, y and sector bits.

        Only those on a grid as fine as the layer's spread are needed, since every line crosses it.
        """
        x, y = self.pixels.T.astype(np.int32, order="C")
        rows = np.column_stack([x, y, SECTOR_BITS[self.codes[y, x]]])
        # NumPy divides by one number many times as fast as it takes the remainder.
        on_grid = ((x // n * n == x) | (y // n * n == y) for n in (far + 1 for far in SPREADS))
        return [rows.compress(chosen, axis=0) for chosen in on_grid]

    def normals(self, pixels: NDArray[np.integer]) -> Floats:
        """Unit vectors from ink to paper, at pixels given as x, y."""
        gradients = np.column_stack(
            [gradient[pixels[:, 1], pixels[:, 0]] for gradient in self._gradients]
        )
        lengths = np.hypot(gradients[:, 0], gradients[:, 1], dtype=np.float64)
        return np.asarray(-gradients / np.maximum(lengths, 1)[:, None])

    def centres(self, pixels: NDArray[np.integer]) -> Floats:
        """The points on the strokes' centre lines that lie behind these edge pixels."""
        return pixels - self.half_width * self.normals(pixels)

    @cached_property
    def _gradients(self) -> tuple[NDArray[np.int16], ...]:
        smooth = cv2.GaussianBlur(self.mask * np.uint8(255), (5, 5), _SMOOTHING[self.is_frayed])
        return tuple(map(np.asarray, cv2.spatialGradient(smooth)))


def _widen(bits: NDArray[np.uint16], near: int, far: int, out: NDArray[np.uint16]) -> None:
    """Spread bits along the first axis: given their OR over `near` rows, write that over `far`."""
    step = far - near
    np.bitwise_or(bits[: -2 * step], bits[2 * step :], out=out[step:-step])
    out[:step] = bits[:step] | bits[step : 2 * step]
    out[-step:] = bits[-step:] | bits[-2 * step : -step]
    if step > near:  # the two sides do not meet
        out |= bits
