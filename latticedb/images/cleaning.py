"""Preprocessing: illumination correction, binarisation (Otsu, 1979), despeckling and cropping.

`cropped` runs all these stages, in that order, on a scan or photograph of one symbol, whether its
ink is dark or light. `normalised` then removes position and scale.

An image takes three forms on the way. It arrives in grey levels, from 0 for black to 255 for white.
"Coverage" is its alpha matte: 8 bits, from 0 for paper to 255 for ink. `Ink` is cropped coverage as
floats from 0 to 1.

Stored features depend on the exact result of every stage, so no constant here may change.
`spotting.ink` finds the ink of a whole sheet, which has many tones and no single threshold.
"""

from functools import cache
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Grey

# Lighting is measured on a grid with this many blocks a side. A block is broader than a stroke and
# finer than a vignette.
_GRID = 12
# Each block is sampled at this many pixels a side.
_BLOCK_SAMPLES = 4
# The rounds of fitting the lighting surface. Each leaves out what the last showed not to be paper.
_SURFACE_ROUNDS = 4
# The ridge penalty, which keeps the surface level where it has no paper to follow.
_SURFACE_PENALTY = 0.01
# Shares of the brightest paper. A block under the first is never paper, however low the surface
# runs. The surface stays above the second, so that dividing by it cannot amplify noise much.
_DARKEST_PAPER = 0.15
_LOWEST_SURFACE = 0.25
# A dark area can be a shadow if it holds a square whose side is the image's divided by this.
_SHADOW_DIVISOR = 5
# It must also be brighter than this many times the darkest ink, plus `_LEAST_CONTRAST`.
_SHADOW_OVER_INK = 1.5
# Shadows are sought in an image of this many pixels a side. They are broad, so that is enough.
_SHADOW_SIDE = 256
# Anything darker than this share of the brightest paper is ink.
_INK_BRIGHTNESS = 0.3
# Anything brighter than this share of the paper around it is paper in full light.
_LIT_BRIGHTNESS = 0.9
# Paper has grain, so lighting counts as even if at most this share of the blocks is out of range.
_MOST_UNEVEN = 0.03
# That range, as multiples of the median block's brightness.
_EVEN_FROM = 0.96
_EVEN_TO = 1.04

Ink: TypeAlias = NDArray[np.float32]
"""An image, rows × columns, from 0 (paper) to 1 (ink)."""

MAX_SIDE = 512
"""The longest side of an image that `bounded` returns."""

_LEVELS = np.arange(256)
# The least difference in grey level between ink and paper. Less is taken for the paper's grain.
_LEAST_CONTRAST = 20
# A histogram has two real tones if they explain this share of its variance. Splitting plain
# Gaussian noise already explains 0.64.
_BIMODAL = 0.7
# A normal distribution has this share below its mean plus one standard deviation.
_ONE_SIGMA_QUANTILE = 0.84
# The paper's grain reaches this many standard deviations below its median.
_GRAIN_SIGMAS = 3
# After a lighting correction, light ink is tried unless the dark tone's log odds of being paper are
# below this.
_SURELY_INK = -2.0
# Log odds by which light ink must win, since dark ink is far commoner.
_BIAS_TO_DARK_INK = 1.2
# An image is despeckled if this share of its pixels are isolated specks.
_SPECKLED = 0.001
# Above this share it is blurred first, because specks then touch each other.
_HEAVILY_SPECKLED = 0.02
# Fewer specks than this may be dots of the symbol, however small the image is.
_LEAST_SPECKS = 4
# The area of the largest speck, in pixels, is the first of these plus the second times the share of
# speckled pixels, because denser noise forms larger clumps.
_SPECK_AREA = 4
_SPECK_AREA_PER_SHARE = 600
# No speck is larger than this share of the largest piece, so that the symbol itself always stays.
_MOST_SPECK_SHARE = 1 / 4
# Gaussian blurs in pixels: one that dissolves heavy speckle, and one that smooths the edges left.
_SPECKLE_BLUR = 1.0
_EDGE_BLUR = 0.8
# A piece is dust if it is this small and this far off, as shares of the symbol's longest side.
# Keeping it would only stretch the crop.
_DUST_SIZE = 1 / 16
_DUST_GAP = 1 / 2
# A small piece whose coverage nowhere exceeds this is a smudge, and not ink.
_SMUDGE_COVERAGE = 100

# Coverage is 0 within this share of the contrast from the paper's tone, and then rises to 255 over
# the next share. The flat ends hide grain, and the ramp keeps edges smooth.
_RAMP_START = 0.2
_RAMP_WIDTH = 0.6
# Log odds of being paper for each unit of the share of the image's border that a tone covers.
_BORDER_WEIGHT = 2.4

# The Gaussian blur against aliasing, in source pixels: its least, and its growth for each source
# pixel that one new pixel spans.
_LEAST_ANTI_ALIASING = 0.5
_ANTI_ALIASING_PER_PIXEL = 0.55
# A large image is cleaned at no more than this many pixels a side, which bounds the time.
_CLEANING_SIDE = 4 * MAX_SIDE
# Its crop gets a margin of its side divided by this, so that the border still shows the paper.
_MARGIN_DIVISOR = 16

CROP_SIDE = 160
"""The longest side of a cropped symbol, less its margin."""
_CROP_MARGIN = 2


def cropped(image: Grey) -> Ink | None:
    """The cleaned ink of an image, cut to its bounds and a thin margin. None if it is blank."""
    return as_ink(trimmed(coverage(bounded(image))))


def as_ink(covered: Grey) -> Ink | None:
    """Trimmed coverage, reduced to at most `CROP_SIDE` and given its margin."""
    if not covered.size:
        return None
    if max(covered.shape) > CROP_SIDE:
        # Halving repeats an odd last row or column, so pad with paper to avoid thickening a stroke.
        covered = np.pad(covered, [(0, -side % 4) for side in covered.shape])
    small = reduced(covered, CROP_SIDE)
    margin = _CROP_MARGIN
    padded = cv2.copyMakeBorder(
        small, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=(0,)
    )
    peak = padded.max()
    return np.multiply(padded, np.float32(1 / peak), dtype=np.float32) if peak else None


def bounded(image: Grey) -> Grey:
    """The image within `MAX_SIDE` pixels a side.

    A small image is returned as it is. A large one is cleaned and cropped before it is reduced, so
    that a small symbol on a large page keeps its detail. It comes back as dark ink on white.
    """
    if max(image.shape) <= MAX_SIDE:
        return image
    covered = coverage(reduced(image, _CLEANING_SIDE))
    crop = trimmed(covered)
    margin = max(crop.shape) // _MARGIN_DIVISOR + 1
    return 255 - reduced(np.pad(crop, margin), MAX_SIDE)


def coverage(image: Grey) -> Grey:
    """From 0 for paper to 255 for ink, of an image of any size and either polarity."""
    lit = _evenly_lit(image)
    was_corrected = lit is not image
    covered = _soft_threshold(lit)
    log_odds = _log_odds_of_paper(covered)
    # Correcting the lighting of the wrong tone can make it look like paper. So after a correction,
    # light ink is tried unless the dark tone is surely ink.
    if log_odds > (_SURELY_INK if was_corrected else 0):
        light_ink = _soft_threshold(_evenly_lit(255 - image, shadows=False))
        if _log_odds_of_paper(light_ink) < log_odds - _BIAS_TO_DARK_INK:
            covered = light_ink
    return _despeckled(covered)


def trimmed(covered: Grey) -> Grey:
    """Coverage cut to the bounding box of its ink, ignoring faint or far-off dust."""
    outlines, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return covered[:0, :0]
    starts, sides = np.hsplit(np.array([cv2.boundingRect(outline) for outline in outlines]), 2)
    ends = starts + sides
    sizes = sides.max(axis=1)
    body = sizes > 2 * _DUST_SIZE * sizes.max()
    body_start = starts[body].min(axis=0)
    body_end = ends[body].max(axis=0)
    gaps = np.maximum(body_start - ends, starts - body_end).max(axis=1)
    size = (body_end - body_start).max()
    # The body is the large pieces. A small one is kept if it is near the body and not faint.
    kept = (sizes > _DUST_SIZE * size) | (gaps < _DUST_GAP * size)
    for piece in np.flatnonzero(kept & ~body):
        (left, top) = starts[piece]
        (right, bottom) = ends[piece]
        kept[piece] = covered[top:bottom, left:right].max() > _SMUDGE_COVERAGE
    (left, top) = starts[kept].min(axis=0)
    (right, bottom) = ends[kept].max(axis=0)
    return covered[top:bottom, left:right]


def reduced(image: Grey, side: int) -> Grey:
    """The image, halved until no side is longer than `side`. It may end at about half of that."""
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
    # A unit square has a variance of 1/12 along each axis.
    return centre, spread + np.eye(2) / 12


def resampled(symbol: Ink, centre: Floats, linear: Floats, size: int) -> Ink:
    """The symbol under a linear map that takes `centre` to the exact middle of a square."""
    shrink = np.sqrt(2 / np.sum(linear**2))
    # Blurring first keeps thin lines from falling between the samples.
    sigma = max(_LEAST_ANTI_ALIASING, _ANTI_ALIASING_PER_PIXEL * shrink)
    smooth = cv2.GaussianBlur(symbol, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
    affine = np.column_stack([linear, (size - 1) / 2 - linear @ centre])
    return np.asarray(cv2.warpAffine(smooth, affine, (size, size)), np.float32)


def _evenly_lit(image: Grey, *, shadows: bool = True) -> Grey:
    """Flat-field correction: the image divided by the estimated brightness of its paper.

    An image that is evenly lit already is returned itself, and not a copy.
    """
    side = _BLOCK_SAMPLES * _GRID
    sample = cv2.resize(image, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
    blocks = sample.reshape(_GRID, _BLOCK_SAMPLES, _GRID, _BLOCK_SAMPLES).swapaxes(1, 2)
    # A block's second lightest sample is paper. The lightest could be a speck of noise.
    brightness = np.sort(blocks.reshape(-1, _BLOCK_SAMPLES**2))[:, -2].astype(float)
    if _is_even(brightness.reshape(_GRID, _GRID)):
        return image
    surface = _lighting_surface(brightness, int(sample.min()))
    if shadows:
        surface = _with_shadows(surface, image)
    lighting = _resized(surface, *image.shape[::-1])
    return np.asarray(cv2.divide(image, lighting, scale=brightness.max()), np.uint8)


def _is_even(brightness: Floats) -> bool:
    """Whether this grid of block brightnesses shows even lighting.

    A stroke darkens a block and its halo lightens one, so a block counts as uneven only if its
    neighbours are too.
    """
    ink = _INK_BRIGHTNESS * brightness.max()
    around = np.ones((3, 3), np.uint8)
    paper = np.sort(brightness[brightness >= ink])
    median = paper[len(paper) // 2]
    lightest = cv2.dilate(brightness, around)
    darkest = cv2.erode(brightness, around)
    too_dark = (lightest < _EVEN_FROM * median) & (lightest >= ink)
    too_light = darkest > _EVEN_TO * median
    return bool(np.count_nonzero(too_dark | too_light) <= _MOST_UNEVEN * len(paper))


def _lighting_surface(brightness: Floats, darkest: int) -> Grey:
    """A cubic fitted to the paper's brightness, and refitted without the blocks far below it."""
    terms = _cubic_terms()
    top = brightness.max()
    # Without this bound, a solid symbol in a light colour would pass for paper.
    above_ink = min(darkest + _LEAST_CONTRAST, _LIT_BRIGHTNESS * top)
    paper = brightness > max(_INK_BRIGHTNESS * top, above_ink)
    for _ in range(_SURFACE_ROUNDS):
        fitted = terms[paper]
        normal = fitted.T @ fitted + _SURFACE_PENALTY * np.eye(terms.shape[1])
        surface = top + terms @ np.linalg.solve(normal, fitted.T @ (brightness[paper] - top))
        paper = brightness > np.maximum(_LIT_BRIGHTNESS * surface, _DARKEST_PAPER * top)
    surface = np.clip(surface, _LOWEST_SURFACE * top + 1, 255)
    return np.asarray(surface.reshape(_GRID, -1), np.uint8)


def _with_shadows(surface: Grey, image: Grey) -> Grey:
    """The surface, lowered in broad dark areas that reach the border and are lighter than ink."""
    side = min(max(image.shape), _SHADOW_SIDE)
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    surface = _resized(surface, side, side)
    # A morphological closing with this odd width removes the strokes and leaves the paper.
    widest = (side // _SHADOW_DIVISOR) | 1
    # The border is replicated, so that closing does not remove the narrow tip of a shadow.
    framed = cv2.copyMakeBorder(small, widest, widest, widest, widest, cv2.BORDER_REPLICATE)
    closed = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((widest, widest), np.uint8))
    paper = closed[widest:-widest, widest:-widest]
    above_ink = _SHADOW_OVER_INK * small.min() + _LEAST_CONTRAST
    is_paper = paper > max(above_ink, _INK_BRIGHTNESS * paper.max())
    is_dim = paper < _LIT_BRIGHTNESS * surface
    if not (is_paper & is_dim).any():
        return surface
    # A dim frame joins all the dim areas that reach the border into one component.
    with_frame = np.pad(is_dim, 1, constant_values=True).view(np.uint8)
    _, components = cv2.connectedComponents(with_frame, connectivity=4)
    reaches_border = components[1:-1, 1:-1] == components[0, 0]
    return np.asarray(np.where(is_paper & reaches_border, paper, surface), np.uint8)


def _resized(image: Grey, width: int, height: int) -> Grey:
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)


@cache
def _cubic_terms() -> Floats:
    """The design matrix of a cubic in x and y: blocks × 10 monomials."""
    y, x = np.mgrid[-1 : 1 : _GRID * 1j, -1 : 1 : _GRID * 1j].reshape(2, -1)
    return np.column_stack([x**i * y**j for i in range(4) for j in range(4 - i)])


def _soft_threshold(image: Grey) -> Grey:
    """Coverage by a soft Otsu threshold, which ramps from the lighter tone to the darker."""
    counts = cv2.calcHist([image], [0], None, [256], [0, 256]).ravel().astype(float)
    dark, light, explained = _otsu(counts)
    if explained < _BIMODAL:
        # Where ink is scarce, Otsu's threshold falls within the paper's grain. So merge all levels
        # from the darkest grain upwards, and threshold again.
        quantiles = np.array([0.5, _ONE_SIGMA_QUANTILE])
        median, upper = np.searchsorted(counts.cumsum(), counts.sum() * quantiles)
        grain = max(median - _GRAIN_SIGMAS * (upper - median), 0)
        dark, light, _ = _otsu(np.bincount(np.minimum(_LEVELS, grain), counts, 256))
    if light - dark < _LEAST_CONTRAST:
        return np.zeros_like(image)
    ramp = np.clip(((light - _LEVELS) / (light - dark) - _RAMP_START) / _RAMP_WIDTH, 0, 1)
    return np.asarray(cv2.LUT(image, np.rint(255 * ramp).astype(np.uint8)), np.uint8)


def _otsu(counts: NDArray[Any]) -> tuple[float, float, float]:
    """Otsu's method: the mean dark level, the mean light level, and the variance they explain.

    The last is a share, from 0 to 1. Library versions return only the threshold.
    """
    below = counts.cumsum()
    sums = (counts * _LEVELS).cumsum()
    above = below[-1] - below
    dark = sums / np.maximum(below, 1)
    light = (sums[-1] - sums) / np.maximum(above, 1)
    between = below * above * (light - dark) ** 2
    split = between.argmax()
    if not between[split]:
        return 0.0, 0.0, 1.0
    total = below[-1] * (counts @ _LEVELS**2) - sums[-1] ** 2
    return dark[split], light[split], between[split] / total


def _log_odds_of_paper(tone: Grey) -> float:
    """Log odds that this tone is the paper, which covers most of the image and of its border.

    Neither sign is enough alone: a solid symbol can fill its crop, and a box can be its border.
    """
    if not (mean := cv2.mean(tone)[0]):
        return np.inf
    # The share is kept off 0 and 1, where its log odds are infinite.
    share = np.clip(mean / 255, 0.001, 0.999)
    border = np.concatenate([tone[0], tone[-1], tone[:, 0], tone[:, -1]]).mean() / 255
    return float(np.log(share / (1 - share)) + _BORDER_WEIGHT * (border - 0.5))


def _despeckled(covered: Grey) -> Grey:
    """Remove salt-and-pepper noise. A clean image is left alone, since its dots mean something."""
    inked = (covered > 127).view(np.uint8)
    neighbours = cv2.boxFilter((covered > 0).view(np.uint8), -1, (3, 3), normalize=False)
    specks = np.count_nonzero(inked & (neighbours == 1))
    if specks < max(_LEAST_SPECKS, _SPECKLED * covered.size):
        return covered
    if specks > _HEAVILY_SPECKLED * covered.size:
        blurred = cv2.GaussianBlur(covered, (0, 0), _SPECKLE_BLUR)
        covered = _soft_threshold(np.asarray(255 - blurred, np.uint8))
    _, parts, stats, _ = cv2.connectedComponentsWithStats((covered > 0).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    largest_speck = min(
        _SPECK_AREA + _SPECK_AREA_PER_SHARE * specks / covered.size,
        _MOST_SPECK_SHARE * areas[1:].max(initial=0),
    )
    kept = covered * (areas > largest_speck)[np.asarray(parts, np.intp)]
    return np.asarray(cv2.GaussianBlur(kept, (0, 0), _EDGE_BLUR), np.uint8)
