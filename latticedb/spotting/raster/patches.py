"""Small images of one place each, called patches, and the filters that compare them.

Each filter takes one patch or a stack of them. A stack is filtered as one tall image, which mixes
only the margins of neighbours.
"""

import math
from typing import Any, NamedTuple, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.spotting.raster.colours import Tones

Value = TypeVar("Value", bound=np.generic)

SECTORS = 16
"""Directions in which an edge may face: one bit each of a uint16."""
INKED = 0.45
"""The tone from which a pixel is part of a line."""

_BLUR = 0.9  # pixels; evens out where a line falls on the grid
_ALIASED = 0.35  # an image is averaged down by n if a patch's pixel is wider than n less this


def resampled(
    image: NDArray[Value], to_image: Floats, shape: tuple[int, int], border: int
) -> NDArray[Value]:
    """The patch whose pixels a 2 × 3 map takes to the image's. A finer image is averaged down."""
    (a, b, x), (c, d, y) = to_image.tolist()
    step = math.sqrt(abs(a * d - b * c))
    height, width = shape
    x0, x1 = _span(x, a * width, b * height, step, image.shape[1])
    y0, y1 = _span(y, c * width, d * height, step, image.shape[0])
    window: NDArray[Any] = image[y0:y1, x0:x1]
    to_window = np.array([[a, b, x - x0], [c, d, y - y0]])
    if (whole := int(step + _ALIASED)) > 1 and min(window.shape[:2]) >= whole:
        rows, columns = (side // whole for side in window.shape[:2])
        window = window[: rows * whole, : columns * whole]
        window = cv2.resize(window, (columns, rows), interpolation=cv2.INTER_AREA)
        to_window[:, 2] -= (whole - 1) / 2
        to_window /= whole
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(window, to_window, (width, height), None, flags, border)
    return np.asarray(patch, image.dtype)


def _span(start: float, one: float, other: float, step: float, side: int) -> tuple[int, int]:
    """Along one axis, the pixels that a parallelogram with these two sides needs. At least one."""
    low = int(start + min(0, one) + min(0, other) - step - 1)
    high = int(start + max(0, one) + max(0, other) + step + 2)
    low = min(max(low, 0), side - 1)
    return low, min(max(high, low + 1), side)


def blurred(patches: Tones) -> Tones:
    return np.asarray(cv2.GaussianBlur(_tall(patches), (5, 5), _BLUR), np.float32).reshape(
        patches.shape
    )


def grown(patches: NDArray[Value], pixels: int) -> NDArray[Value]:
    """The greatest value within so many pixels, or for a mask whether any is set."""
    tall = _tall(patches)
    numbers = tall.view(np.uint8) if tall.dtype == bool else tall
    wider = cv2.dilate(np.asarray(numbers), np.ones((2 * pixels + 1, 2 * pixels + 1), np.uint8))
    return np.asarray(wider).view(patches.dtype).reshape(patches.shape)


def unshared(ours: Tones, theirs: Tones) -> Tones:
    """The lines that either has more than a pixel away from the other's."""
    apart = np.maximum(ours - grown(theirs, 1), theirs - grown(ours, 1))
    return np.asarray(apart * (apart > INKED))


def standardised(rows: Tones) -> Tones:
    """Each row with zero mean and unit norm, so that the product of two is their correlation."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6))


class Gradients(NamedTuple):
    """The change of tone in a pixel: across, down, in all, and the sector in which it rises."""

    across: Tones
    down: Tones
    slopes: Tones
    sectors: NDArray[np.uint8]

    @classmethod
    def of(cls, patches: Tones) -> Self:
        across = cv2.Sobel(_tall(patches), -1, 1, 0, scale=1 / 8)
        down = cv2.Sobel(_tall(patches), -1, 0, 1, scale=1 / 8)
        slopes, angles = cv2.cartToPolar(across, down)
        sectors = (angles * (SECTORS / (2 * np.pi))).astype(np.uint8) & (SECTORS - 1)
        return cls(
            *(np.asarray(one).reshape(patches.shape) for one in (across, down, slopes, sectors))
        )

    def nearby(self, least_slope: float) -> NDArray[np.uint16]:
        """Bit s says that an edge this steep, within a pixel, faces sector s or one beside it."""
        own = ((self.slopes > least_slope).astype(np.uint16) << self.sectors).ravel()
        bits = own | own << 1 | own >> 1 | own << SECTORS - 1 | own >> SECTORS - 1
        for step in (1, self.slopes.shape[-1]):
            wider = bits.copy()
            wider[step:] |= bits[:-step]
            wider[:-step] |= bits[step:]
            bits = wider
        return np.asarray(bits.reshape(self.slopes.shape))


def _tall(patches: NDArray[Value]) -> NDArray[Value]:
    return patches.reshape(-1, patches.shape[-1])
