"""From a scan or a photograph to ink: even light, known polarity, no speckle."""

from functools import cache
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Grey

Ink: TypeAlias = NDArray[np.float32]
"""An image, rows × columns, from 0 (paper) to 1 (ink)."""

MAX_SIDE = 512
"""The longest side of an image that `bounded` returns."""

_LEAST_CONTRAST = 20
_LIGHT_GRID = 12
_SURELY_INK = -2.0
_BIAS_TO_DARK_INK = 1.2
_SPECKLED = 0.001
_HEAVILY_SPECKLED = 0.02


def ink(image: Grey) -> Ink:
    """The ink of an image of any size and either polarity. A blank image gives zeros."""
    return np.multiply(coverage(image), np.float32(1 / 255), dtype=np.float32)


def coverage(image: Grey) -> Grey:
    """As `ink`, but from 0 to 255, in a quarter of the memory."""
    covered = _two_toned(_evenly_lit(image))
    odds = _odds_of_paper(covered)
    if odds > _SURELY_INK:
        light = _two_toned(_evenly_lit(255 - image))
        if _odds_of_paper(light) < odds - _BIAS_TO_DARK_INK:
            covered = light
    return _despeckled(covered)


def bounded(image: Grey) -> Grey:
    """The image if it is small; else its ink, dark on white, cropped and reduced to fit."""
    if max(image.shape) <= MAX_SIDE:
        return image
    covered = coverage(reduced(image, 4 * MAX_SIDE))
    x, y, width, height = cv2.boundingRect(covered)
    margin = max(width, height) // 16 + 1
    crop = np.pad(covered[y : y + height, x : x + width], margin)
    return 255 - reduced(crop, MAX_SIDE)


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


def _evenly_lit(image: Grey) -> Grey:
    """The image divided by a smooth surface fitted to its lighter tone."""
    side = 4 * _LIGHT_GRID
    sample = cv2.resize(image, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
    # The second lightest of each 16 samples: paper, and not a speck of salt.
    blocks = sample.reshape(_LIGHT_GRID, 4, _LIGHT_GRID, 4).swapaxes(1, 2).reshape(-1, 16)
    light = np.sort(blocks)[:, -2].astype(float)
    top = light.max()
    paper = light > 0.3 * top
    if np.count_nonzero(light > 0.93 * top) >= 0.85 * np.count_nonzero(paper):
        return image
    terms = _cubic_terms()
    for _ in range(4):
        known = terms[paper]
        # The small ridge keeps the surface level where it has no paper to follow.
        normal = known.T @ known + 0.01 * np.eye(terms.shape[1])
        surface = top + terms @ np.linalg.solve(normal, known.T @ (light[paper] - top))
        paper = light > np.maximum(0.9 * surface, 0.15 * top)
    grid = np.clip(surface, 0.25 * top + 1, 255).reshape(_LIGHT_GRID, -1).astype(np.uint8)
    lighting = cv2.resize(grid, image.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.divide(image, lighting, scale=top), np.uint8)


@cache
def _cubic_terms() -> Floats:
    y, x = np.mgrid[-1 : 1 : _LIGHT_GRID * 1j, -1 : 1 : _LIGHT_GRID * 1j].reshape(2, -1)
    return np.column_stack([x**i * y**j for i in range(4) for j in range(4 - i)])


def _two_toned(image: Grey) -> Grey:
    """255 for the darker of Otsu's two tones and 0 for the lighter, with soft edges between."""
    counts = cv2.calcHist([image], [0], None, [256], [0, 256]).ravel().astype(float)
    levels = np.arange(256)
    below, sums = counts.cumsum(), (counts * levels).cumsum()
    above = below[-1] - below
    dark, light = sums / np.maximum(below, 1), (sums[-1] - sums) / np.maximum(above, 1)
    split = np.argmax(below * above * (light - dark) ** 2)
    contrast = light[split] - dark[split]
    if contrast < _LEAST_CONTRAST or not below[split] * above[split]:
        return np.zeros_like(image)
    ramp = np.clip(((light[split] - levels) / contrast - 0.2) / 0.6, 0, 1)
    return np.asarray(cv2.LUT(image, np.rint(255 * ramp).astype(np.uint8)), np.uint8)


def _odds_of_paper(tone: Grey) -> float:
    """Log odds that this tone is the paper, which covers most of the image and of its border.

    Neither sign is enough alone: a solid symbol can fill its crop, and a box can be its border.
    """
    share = np.clip(cv2.mean(tone)[0] / 255, 0.001, 0.999)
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
