"""Take position and scale out of a symbol, and leave its shape."""

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.vision.cleaning import Ink, bounded, coverage, reduced, trimmed

CROP_SIDE = 160
"""The longest side of a cropped symbol, less its margin."""


def cropped(image: Grey) -> Ink | None:
    """The cleaned ink of an image, cut to its bounds and a thin margin. None if it is blank."""
    covered = trimmed(coverage(bounded(image)))
    if not covered.size:
        return None
    if max(covered.shape) > CROP_SIDE:
        # Halving repeats an odd last row, which must not be a stroke.
        covered = np.pad(covered, [(0, -side % 4) for side in covered.shape])
    small = reduced(covered, CROP_SIDE)
    padded = cv2.copyMakeBorder(small, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(0,))
    peak = padded.max()
    return np.multiply(padded, np.float32(1 / peak), dtype=np.float32) if peak else None


def normalised(symbol: Ink, size: int = 64) -> Ink:
    """The symbol with its centroid in the middle of a square whose disc holds all its ink.

    The disc's radius is twice the radius of gyration, unless that would cut ink off.
    """
    centre, spread = moments(symbol)
    y, x = np.nonzero(symbol)
    farthest = np.hypot(x - centre[0], y - centre[1]).max() + 1
    radius = max(2 * np.sqrt(np.trace(spread)), farthest)
    return resampled(symbol, centre, np.eye(2) * size / 2 / radius, size)


def moments(weights: Ink) -> tuple[Floats, Floats]:
    """The centroid (x, y) and the covariance of an image's weight, each pixel a unit square."""
    m = cv2.moments(weights)
    centre = np.array([m["m10"], m["m01"]]) / m["m00"]
    spread = np.array([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / m["m00"]
    return centre, spread + np.eye(2) / 12


def resampled(symbol: Ink, centre: Floats, linear: Floats, size: int) -> Ink:
    """The symbol under a linear map that takes `centre` to the exact middle of a square."""
    shrink = np.sqrt(2 / np.sum(linear**2))
    # Blurring first keeps thin lines from falling between the samples.
    smooth = cv2.GaussianBlur(symbol, (0, 0), max(0.5, 0.55 * shrink), borderType=0)
    affine = np.column_stack([linear, (size - 1) / 2 - linear @ centre])
    return np.asarray(cv2.warpAffine(smooth, affine, (size, size)), np.float32)
