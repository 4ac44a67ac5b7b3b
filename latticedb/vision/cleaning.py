"""From a scan or a photograph to ink: even light, known polarity, no speckle."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Grey
from latticedb.vision.lighting import evenly_lit

Ink: TypeAlias = NDArray[np.float32]
"""An image, rows × columns, from 0 (paper) to 1 (ink)."""

MAX_SIDE = 512
"""The longest side of an image that `bounded` returns."""

_LEVELS = np.arange(256)
_LEAST_CONTRAST = 20
# Two tones explain 64% of the variance of Gaussian noise.
_BIMODAL = 0.7
_SURELY_INK = -2.0
_BIAS_TO_DARK_INK = 1.2
_SPECKLED = 0.001
_HEAVILY_SPECKLED = 0.02
_DUST_SIZE, _DUST_GAP = 1 / 16, 1 / 2
_FAINT = 100


def coverage(image: Grey) -> Grey:
    """From 0 for paper to 255 for ink, of an image of any size and either polarity."""
    lit = evenly_lit(image)
    covered = _two_toned(lit)
    odds = _odds_of_paper(covered)
    # Evening out the wrong tone can make it look like paper, so that takes better odds.
    if odds > (0 if lit is image else _SURELY_INK):
        light = _two_toned(evenly_lit(255 - image, shadows=False))
        if _odds_of_paper(light) < odds - _BIAS_TO_DARK_INK:
            covered = light
    return _despeckled(covered)


def bounded(image: Grey) -> Grey:
    """The image if it is small; else its ink, dark on white, cropped and reduced to fit."""
    if max(image.shape) <= MAX_SIDE:
        return image
    covered = coverage(reduced(image, 4 * MAX_SIDE))
    crop = trimmed(covered)
    return 255 - reduced(np.pad(crop, max(crop.shape) // 16 + 1), MAX_SIDE)


def trimmed(covered: Grey) -> Grey:
    """Coverage cut to the bounds of its ink, but for dust: tiny pieces, faint or far off."""
    outlines, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return covered[:0, :0]
    starts, sides = np.hsplit(np.array([cv2.boundingRect(outline) for outline in outlines]), 2)
    ends, sizes = starts + sides, sides.max(axis=1)
    body = sizes > 2 * _DUST_SIZE * sizes.max()
    first, last = starts[body].min(axis=0), ends[body].max(axis=0)
    gaps, size = np.maximum(first - ends, starts - last).max(axis=1), (last - first).max()
    kept = (sizes > _DUST_SIZE * size) | (gaps < _DUST_GAP * size)
    for piece in np.flatnonzero(kept & ~body):
        (left, top), (right, bottom) = starts[piece], ends[piece]
        kept[piece] = covered[top:bottom, left:right].max() > _FAINT
    (left, top), (right, bottom) = starts[kept].min(axis=0), ends[kept].max(axis=0)
    return covered[top:bottom, left:right]


def reduced(image: Grey, side: int) -> Grey:
    """The image, averaged down if need be so that no side is longer than `side`."""
    # Halving is several times faster than averaging by any other ratio.
    while max(image.shape) > side:
        even = cv2.copyMakeBorder(
            image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_REPLICATE
        )
        half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        image = np.asarray(half, np.uint8)
    return image


def _two_toned(image: Grey) -> Grey:
    """255 for the darker of Otsu's two tones and 0 for the lighter, with soft edges between."""
    counts = cv2.calcHist([image], [0], None, [256], [0, 256]).ravel().astype(float)
    dark, light, explained = _otsu(counts)
    if explained < _BIMODAL:
        # Where ink is scarce the split falls within the paper's grain, so make that one level.
        median, upper = np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.5, 0.84]))
        grain = max(median - 3 * (upper - median), 0)
        dark, light, _ = _otsu(np.bincount(np.minimum(_LEVELS, grain), counts, 256))
    if light - dark < _LEAST_CONTRAST:
        return np.zeros_like(image)
    ramp = np.clip(((light - _LEVELS) / (light - dark) - 0.2) / 0.6, 0, 1)
    return np.asarray(cv2.LUT(image, np.rint(255 * ramp).astype(np.uint8)), np.uint8)


def _otsu(counts: NDArray[Any]) -> tuple[float, float, float]:
    """The two tones that best explain a histogram, and the share of its variance that they do."""
    below, sums = counts.cumsum(), (counts * _LEVELS).cumsum()
    above = below[-1] - below
    dark, light = sums / np.maximum(below, 1), (sums[-1] - sums) / np.maximum(above, 1)
    between = below * above * (light - dark) ** 2
    split = between.argmax()
    if not between[split]:
        return 0.0, 0.0, 1.0
    total = below[-1] * (counts @ _LEVELS**2) - sums[-1] ** 2
    return dark[split], light[split], between[split] / total


def _odds_of_paper(tone: Grey) -> float:
    """Log odds that this tone is the paper, which covers most of the image and of its border.

    Neither sign is enough alone: a solid symbol can fill its crop, and a box can be its border.
    """
    if not (mean := cv2.mean(tone)[0]):
        return np.inf
    share = np.clip(mean / 255, 0.001, 0.999)
    border = np.concatenate([tone[0], tone[-1], tone[:, 0], tone[:, -1]]).mean() / 255
    return float(np.log(share / (1 - share)) + 2.4 * (border - 0.5))


def _despeckled(covered: Grey) -> Grey:
    """Clean images are left alone, since their dots and hairlines mean something."""
    inked = (covered > 127).view(np.uint8)
    neighbours = cv2.boxFilter((covered > 0).view(np.uint8), -1, (3, 3), normalize=False)
    specks = np.count_nonzero(inked & (neighbours == 1))
    if specks < max(4, _SPECKLED * covered.size):
        return covered
    if specks > _HEAVILY_SPECKLED * covered.size:
        covered = _two_toned(np.asarray(255 - cv2.GaussianBlur(covered, (0, 0), 1.0), np.uint8))
    _, parts, stats, _ = cv2.connectedComponentsWithStats((covered > 0).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    largest_speck = min(4 + 600 * specks / covered.size, areas[1:].max(initial=0) / 4)
    kept = covered * (areas > largest_speck)[np.asarray(parts, np.intp)]
    return np.asarray(cv2.GaussianBlur(kept, (0, 0), 0.8), np.uint8)
