"""From a scan or a photograph to a symbol's shape.

The stages: even out the light; part ink from paper (Otsu, 1979), whichever is darker; remove
speckle; crop, leaving dust out; take out position and scale. Stored features depend on each one.
"""

from functools import cache
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Grey

# Light is measured in this many blocks a side: broader than a stroke, finer than a vignette.
_GRID = 12
# Pixels a side at which shadows are sought. They are broad, so more would only cost time.
_SHADOW_SIDE = 256
# Shares of the brightest paper: below the first is always ink, above the second is in full light.
_INK, _LIT = 0.3, 0.9
# Paper has grain, so light is even if all but this share of blocks lie in this range of the median.
_MOST_UNEVEN, _EVEN_FROM, _EVEN_TO = 0.03, 0.96, 1.04

Ink: TypeAlias = NDArray[np.float32]
"""An image, rows × columns, from 0 (paper) to 1 (ink)."""

MAX_SIDE = 512
"""The longest side of an image that `bounded` returns."""

_LEVELS = np.arange(256)
# Grey levels between ink and paper. Less is taken for grain.
_LEAST_CONTRAST = 20
# Two tones explain 64% of the variance of Gaussian noise.
_BIMODAL = 0.7
# Log odds of being paper. Below this, the dark tone of an evened image is ink without a second try.
_SURELY_INK = -2.0
# Log odds by which light ink must win, since dark ink is far commoner.
_BIAS_TO_DARK_INK = 1.2
# Shares of the pixels that are lone specks: enough to remove them, and enough to blur first.
_SPECKLED = 0.001
_HEAVILY_SPECKLED = 0.02
# Of the symbol's longest side. A piece this small and this far off would only stretch the crop.
_DUST_SIZE, _DUST_GAP = 1 / 16, 1 / 2
# Coverage, of 255, that a small piece must pass somewhere to be ink and not a smudge.
_FAINT = 100

CROP_SIDE = 160
"""The longest side of a cropped symbol, less its margin."""


def cropped(image: Grey) -> Ink | None:
    """The cleaned ink of an image, cut to its bounds and a thin margin. None if it is blank."""
    return as_ink(trimmed(coverage(bounded(image))))


def as_ink(covered: Grey) -> Ink | None:
    """Trimmed coverage, reduced to at most `CROP_SIDE` and given its margin."""
    if not covered.size:
        return None
    if max(covered.shape) > CROP_SIDE:
        # Halving repeats an odd last row, which must not be a stroke.
        covered = np.pad(covered, [(0, -side % 4) for side in covered.shape])
    small = reduced(covered, CROP_SIDE)
    padded = cv2.copyMakeBorder(small, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(0,))
    peak = padded.max()
    return np.multiply(padded, np.float32(1 / peak), dtype=np.float32) if peak else None


def bounded(image: Grey) -> Grey:
    """The image if it is small; else its ink, dark on white, cropped and reduced to fit."""
    if max(image.shape) <= MAX_SIDE:
        return image
    covered = coverage(reduced(image, 4 * MAX_SIDE))
    crop = trimmed(covered)
    return 255 - reduced(np.pad(crop, max(crop.shape) // 16 + 1), MAX_SIDE)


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


def evenly_lit(image: Grey, *, shadows: bool = True) -> Grey:
    """The image divided by the brightness of its lighter tone. An even one is left as it is."""
    sample = cv2.resize(image, (4 * _GRID, 4 * _GRID), interpolation=cv2.INTER_NEAREST_EXACT)
    # The second lightest of each 16 samples: paper, and not a speck of salt.
    blocks = sample.reshape(_GRID, 4, _GRID, 4).swapaxes(1, 2).reshape(-1, 16)
    light = np.sort(blocks)[:, -2].astype(float)
    if _is_even(light.reshape(_GRID, _GRID)):
        return image
    surface = _surface(light, int(sample.min()))
    lighting = _resized(_with_shadows(surface, image) if shadows else surface, *image.shape[::-1])
    return np.asarray(cv2.divide(image, lighting, scale=light.max()), np.uint8)


def _is_even(light: Floats) -> bool:
    """A stroke darkens a block and its halo lightens one, so neighbours must agree."""
    ink, around = _INK * light.max(), np.ones((3, 3), np.uint8)
    paper = np.sort(light[light >= ink])
    usual = paper[len(paper) // 2]
    lightest, darkest = cv2.dilate(light, around), cv2.erode(light, around)
    off = ((lightest < _EVEN_FROM * usual) & (lightest >= ink)) | (darkest > _EVEN_TO * usual)
    return bool(np.count_nonzero(off) <= _MOST_UNEVEN * len(paper))


def _surface(light: Floats, darkest: int) -> Grey:
    """A cubic through the blocks that are paper: those that do not lie far below it."""
    terms, top = _cubic_terms(), light.max()
    # Without the second bound, a solid symbol in a light colour would pass for paper.
    paper = light > max(_INK * top, min(darkest + _LEAST_CONTRAST, _LIT * top))
    for _ in range(4):
        fitted = terms[paper]
        # The small ridge keeps the surface level where it has no paper to follow.
        normal = fitted.T @ fitted + 0.01 * np.eye(terms.shape[1])
        surface = top + terms @ np.linalg.solve(normal, fitted.T @ (light[paper] - top))
        paper = light > np.maximum(_LIT * surface, 0.15 * top)
    return np.asarray(np.clip(surface, 0.25 * top + 1, 255).reshape(_GRID, -1), np.uint8)


def _with_shadows(surface: Grey, image: Grey) -> Grey:
    """The surface, lowered in broad dark areas that reach the border and are lighter than ink."""
    side = min(max(image.shape), _SHADOW_SIDE)
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    surface = _resized(surface, side, side)
    # Carried on past the border, the tip of a shadow is as broad as the rest of it.
    widest = side // 5 | 1
    framed = cv2.copyMakeBorder(small, widest, widest, widest, widest, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((widest, widest), np.uint8))
    paper = closed[widest:-widest, widest:-widest]
    shaded = paper > max(1.5 * small.min() + _LEAST_CONTRAST, _INK * paper.max())
    if (shaded & (paper < _LIT * surface)).any():
        dim = np.pad(paper < _LIT * surface, 1, constant_values=True).view(np.uint8)
        _, areas = cv2.connectedComponents(dim, connectivity=4)
        shaded &= areas[1:-1, 1:-1] == areas[0, 0]
        return np.asarray(np.where(shaded, paper, surface), np.uint8)
    return surface


def _resized(image: Grey, width: int, height: int) -> Grey:
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)


@cache
def _cubic_terms() -> Floats:
    y, x = np.mgrid[-1 : 1 : _GRID * 1j, -1 : 1 : _GRID * 1j].reshape(2, -1)
    return np.column_stack([x**i * y**j for i in range(4) for j in range(4 - i)])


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
