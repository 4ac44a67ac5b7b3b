"""The edges of strokes, each with the direction in which it faces.

Shapes are compared by their edges because an edge survives what drawings do to a symbol: a stroke
that merges with a wall keeps its inner edge, and a thicker pen only moves edges outwards.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.spotting.ink import Mask

PAPER = 254
INK = 255
TURN = 240
"""An edge pixel holds the direction from ink to paper, in this many steps to the full turn."""

SAME_WAY = 35  # degrees within which two edges face alike; normals of small shapes are rough
SECTORS = 16  # directions in `Edges.nearby`: one bit each of a uint16
SPREADS = (2, 3, 5)
"""How far from an edge, in pixels, each layer of `Edges.nearby` reports it."""

_SMOOTHING = 0.8  # pixels; evens out the staircase of a slanted edge
_STEP = TURN // SECTORS
_SECTOR_BITS = np.array(
    [
        sum(1 << (code // _STEP + side) % SECTORS for side in (-1, 0, 1)) if code < TURN else 0
        for code in range(256)
    ],
    dtype=np.uint16,
)


@dataclass(frozen=True, eq=False)
class Edges:
    """Edge pixels are the paper pixels that touch ink. `width` is the usual stroke's."""

    mask: Mask
    width: float

    @property
    def reach(self) -> float:
        """The distance from a stroke's centre line to its edge pixels."""
        return (self.width + 1) / 2

    @cached_property
    def codes(self) -> NDArray[np.uint8]:
        """PAPER, INK or an edge's direction, for each pixel."""
        codes = self.mask + np.uint8(PAPER)
        rows, columns = np.nonzero(cv2.dilate(self.mask, np.ones((3, 3), np.uint8)) > self.mask)
        normals = self.normals(np.column_stack([columns, rows]))
        turns = np.arctan2(normals[:, 1], normals[:, 0]) / (2 * np.pi)
        codes[rows, columns] = np.floor(turns * TURN) % TURN
        return codes

    @cached_property
    def nearby(self) -> NDArray[np.uint16]:
        """Bit s of [layer, y, x] says that an edge near the pixel faces about sector s."""
        layers = np.empty((len(SPREADS), *self.mask.shape), dtype=np.uint16)
        bits, reached = _SECTOR_BITS[self.codes], 0
        for layer, spread in enumerate(SPREADS):
            for _ in range(spread - reached):
                for view in (bits, bits.T):
                    view[1:] |= view[:-1]
                    view[:-1] |= view[1:]
            layers[layer], reached = bits, spread
        return layers

    def normals(self, pixels: NDArray[np.integer]) -> Floats:
        """Unit vectors from ink to paper, at pixels given as x, y."""
        slopes = np.column_stack([slope[pixels[:, 1], pixels[:, 0]] for slope in self._slopes])
        lengths = np.hypot(slopes[:, 0], slopes[:, 1], dtype=np.float64)
        return np.asarray(-slopes / np.maximum(lengths, 1)[:, None])

    def centres(self, pixels: NDArray[np.integer]) -> Floats:
        """The points on the strokes' centre lines that lie behind these edge pixels."""
        return pixels - self.reach * self.normals(pixels)

    @cached_property
    def _slopes(self) -> tuple[NDArray[np.int16], ...]:
        smooth = cv2.GaussianBlur(self.mask * np.uint8(255), (5, 5), _SMOOTHING)
        return tuple(map(np.asarray, cv2.spatialGradient(smooth)))
