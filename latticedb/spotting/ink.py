"""From a grey sheet to a mask of its ink. Whole sheets are held in bytes, never in floats.

`images.cleaning` does the like for one symbol, and gives shades of coverage at that symbol's scale.
A sheet needs hairlines kept beside fills, so here each line is cut at its own depth.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Grey

Mask: TypeAlias = NDArray[np.uint8]
"""1 on ink and 0 on paper."""

_SAMPLED_LINES = 400  # rows that stand for the sheet in its statistics
_EXTREMES = 0.02, 99.98  # percentiles for darkest and lightest; ink may be very sparse
_LEAST_CONTRAST = 50  # grey levels; anything fainter is a tint or the paper's grain
_LIGHT_BLOCKS = 48  # along the longer side; lighting changes more slowly than that
_SHARPENING = 1.5  # pixels of blur in the unsharp mask: about a hairline
_SPECKLED = 2e-4  # share of lone pixels from which smoothing gains more than it blurs
_SMOOTHING = 0.3  # stroke widths of blur, which strokes survive
_SMOOTHING_RANGE = 0.85, 2.0  # its bounds, in pixels
_LARGEST_SPECK = 5  # ink pixels within 9 × 9; a stroke that passes through has more
_SHORT_RUNS = 60  # percentile of runs of ink; slanted strokes and fills give the longer ones
_COVERED, _THIN_LINE = 0.45, 0.9  # ink on shrinking: this share of a cell, or of a one-pixel line


def dark_on_light(sheet: Grey) -> Grey:
    """The sheet with white paper, however it was lit and whichever way round it was saved."""
    low, middle, high = np.percentile(_sampled_rows(sheet), [_EXTREMES[0], 50, _EXTREMES[1]])
    if middle - low < high - middle:
        sheet = 255 - sheet
    return np.asarray(cv2.divide(sheet, _paper(sheet), scale=255))


def ink_mask(page: Grey) -> Mask:
    """The ink of a page that is dark on light. Only a speckled page is smoothed."""
    mask = _threshold(_sharpened(page, _SHARPENING))
    if _speck_share(mask) < _SPECKLED:
        return mask
    stroke = stroke_width(np.asarray(cv2.medianBlur(mask, 3)))
    spread = float(np.clip(_SMOOTHING * stroke, *_SMOOTHING_RANGE))
    del mask
    mask = _threshold(_sharpened(np.asarray(cv2.GaussianBlur(page, (0, 0), spread)), 2 * spread))
    mask &= cv2.boxFilter(mask, -1, (9, 9), normalize=False) > _LARGEST_SPECK
    return mask


def stroke_width(mask: Mask) -> float:
    """The usual width of a stroke, from runs of ink along rows and columns."""
    runs = np.concatenate([_runs(_sampled_rows(mask)), _runs(_sampled_rows(mask.T))])
    if not len(runs):
        return 1.0
    return float(runs[runs <= np.percentile(runs, _SHORT_RUNS)].mean())


def shrink(mask: Mask, factor: float) -> Mask:
    """The mask at 1 / `factor` of its size. Thin strokes stay whole."""
    if factor <= 1:
        return mask
    size = [max(1, round(side / factor)) for side in mask.shape[::-1]]
    cover = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    return (cover > 255 * min(_COVERED, _THIN_LINE / factor)).view(np.uint8)


def _paper(sheet: Grey) -> Grey:
    """The paper's brightness at each pixel: the usual grey of the brightest block nearby."""
    block = max(32, max(sheet.shape) // _LIGHT_BLOCKS)
    step = block // 8
    coarse = cv2.medianBlur(np.ascontiguousarray(sheet[::step, ::step]), 9)
    lit = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8))
    # A fill wider than the window is ink, not shade.
    lit = np.maximum(lit, max(1, int(np.median(coarse)) // 2))
    return np.asarray(cv2.resize(lit, sheet.shape[::-1], interpolation=cv2.INTER_LINEAR))


def _sharpened(page: Grey, spread: float) -> Grey:
    """An unsharp mask, which keeps faint hairlines and the narrow gaps between strokes."""
    around = cv2.GaussianBlur(page, (0, 0), spread)
    return np.asarray(cv2.addWeighted(page, 1.7, around, -0.7, 0, dst=around))


def _threshold(page: Grey) -> Mask:
    """Dark areas, and thin lines however faint, each cut at half its own depth. Tints are paper."""
    solid = min((255 + np.percentile(_sampled_rows(page), _EXTREMES[0])) / 2, 255 - _LEAST_CONTRAST)
    depth = cv2.morphologyEx(page, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8))
    least = np.asarray(cv2.dilate(depth, np.ones((5, 5), np.uint8)), np.uint8)
    least //= 2
    ink = depth > np.maximum(least, _LEAST_CONTRAST, out=least)
    ink |= page <= int(solid)
    return np.asarray(ink).view(np.uint8)


def _speck_share(mask: Mask) -> float:
    """The share of pixels that differ from all, or all but one, of their eight neighbours."""
    around = cv2.boxFilter(mask, -1, (3, 3), normalize=False)
    rows, sums = _sampled_rows(mask), _sampled_rows(np.asarray(around))
    return float(np.mean(np.where(rows, sums == 1, sums == 8)))


def _sampled_rows(image: Grey) -> Grey:
    return np.ascontiguousarray(image[:: max(1, len(image) // _SAMPLED_LINES)])


def _runs(rows: Mask) -> NDArray[np.intp]:
    changes = np.flatnonzero(np.diff(np.pad(rows, ((0, 0), (1, 1))).ravel()))
    return changes[1::2] - changes[::2]
