"""Binarisation of a whole sheet: flat-field correction, then a local threshold on a black-hat.

`images.cleaning` also finds ink, and neither can take the other's place. It handles one symbol
drawn with one pen, so a single threshold (Otsu's) serves, and it gives shades of coverage from
which stored features are computed; those must not change. A sheet has faint hairlines beside black
fills, and a single threshold would lose the hairlines or merge close strokes. So here each line is
cut at half its own *depth*, which is how many grey levels darker it is than the paper to both
sides, and the result is a mask of 0 and 1.

Whole sheets are held in bytes and never in floats, to bound the memory that they take.
"""

from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Grey, Ints
from latticedb.spotting.raster.colours import has_dark_paper

Mask: TypeAlias = NDArray[np.uint8]
"""1 on ink and 0 on paper."""

# Values that give no other reason were chosen by trial. A window is a square, given by its side.

# Sampling a sheet for its statistics.
_SAMPLED_LINES = 400  # rows that stand for the sheet
_BAND_ROWS = 64  # in a band of adjacent rows, which is tall enough to be filtered like an image
_GRAIN_STEP = 3  # pixels between those at which the paper's grain is read
_SHORT_RUNS = 60  # percentile of runs of ink; slanted strokes and fills give the longer ones

# Cropping.
_RIM = 8  # pixels; more than any filter here reaches
_GRID = 96  # pixels; a multiple of the cells and blocks that a search uses

# Flat-field correction, on a map with a few samples to each block of even lighting.
_LIGHT_BLOCKS = 48  # along the longer side; lighting changes more slowly than that
_LEAST_LIGHT_BLOCK = 32  # pixels a side, so that a small image's strokes do not pass for shade
_LIGHT_SAMPLES = 8  # along a block's side
_LIGHT_MEDIAN_WINDOW = 9  # samples; about one block, whose median is its paper and not its lines
_LIGHT_CLOSING_WINDOW = 41  # samples; a dark area narrower than these five blocks is no shade

# Sharpening.
_SHARPENING = 1.5  # pixels of blur in the unsharp mask: about a hairline
_SHARPENING_AMOUNT = 0.7  # share of the detail that is added again; more would raise the grain too

# Thresholding.
_FAINTEST = 14  # grey levels at which a line shows on clean paper
_CLEAR_DEPTH = 50  # grey levels at which it shows on any paper, and beside any ink
_GRAIN_FACTOR = 4  # times the depth of the paper's grain, which a line must have as well
_GRAIN_PERCENTILE = 60  # of the depths of all pixels, most of which are paper
_LINE_WINDOW = 7  # pixels; the black-hat finds narrower lines, and wider ink must pass as solid
_DEPTH_WINDOW = 5  # pixels; the deepest pixel in this window gives a line's depth
_BLOCK = 4  # pixels a side, in maps of what changes slowly
_SOLID_FACTOR = 1.5  # times the least depth of a line, which a solid area needs
_RIPPLE_WINDOW = 5  # blocks; it reaches 8 pixels each way, which is the side of a JPEG block
_RIPPLE_RATIO = 4  # ink is taken to be at least this many times as deep as its ripples

# Speckled scans.
_LONE_WINDOW = 7  # pixels; an ink pixel is lone if this window holds no other
_ALLOWED_DOTS = 5  # lone pixels that do not count, since a clean drawing may have some dots
_SPECKLED = 2e-4  # share of lone pixels from which smoothing gains more than it blurs
_SMOOTHING = 0.3  # stroke widths of blur, which strokes survive
_SMOOTHING_RANGE = 0.85, 2.0  # its bounds, in pixels
_SPECK_WINDOW = 9  # pixels
_LARGEST_SPECK = 5  # ink pixels in that window; a stroke that passes through has more

# A pixel of a shrunken mask is ink if it passes either of these.
_COVERED = 0.45  # share of its area that was ink
_THIN_LINE = 0.9  # share of the ink that a line one pixel wide would give it


def dark_on_light(sheet: Grey) -> Grey:
    """The sheet with white paper, however it was lit and whichever way round it was saved."""
    if has_dark_paper(sheet):
        sheet = 255 - sheet
    lit = _paper_brightness(sheet)
    if lit.min() == 255:
        return sheet
    everywhere = cv2.resize(lit, sheet.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.divide(sheet, everywhere, everywhere, scale=255))


def inked_part(grey: Grey, grid_point: Ints | None = None) -> tuple[Grey, tuple[int, int]]:
    """Crop a dark-on-light sheet to its ink and a rim of paper. Also give the crop's left and top.

    A search should give the same result wherever a drawing stands on its page, but the bounds of
    the ink do not move with the drawing if the page's edge cuts some off. So if `grid_point`, a
    point that does move with it, is given, the crop is widened to a coarse grid through that point.
    """
    x, y, width, height = cv2.boundingRect((grey < 255 - _FAINTEST).view(np.uint8))
    # The widths of the rim, each as x and y: at the left and top, and at the right and bottom.
    before, after = np.full((2, 2), _RIM)
    if grid_point is not None:
        # Move the crop's corner back onto the grid, and then make its sides multiples of it.
        before += (np.subtract((x, y), _RIM) - grid_point) % _GRID
        after += -(before + np.add((width, height), _RIM)) % _GRID
    rims = np.column_stack([before, after])[::-1]
    part = np.pad(grey[y : y + height, x : x + width], rims, constant_values=255)
    return part, (x - int(before[0]), y - int(before[1]))


def ink_mask(grey: Grey) -> tuple[Mask, bool]:
    """Binarise a dark-on-light sheet. Also say whether it was speckled, and so smoothed first."""
    rows = _sampled_bands(grey)
    sample = _threshold(_unsharp_mask(rows, _SHARPENING), _CLEAR_DEPTH)
    if _speck_share(sample) < _SPECKLED:
        depths = _black_hat(rows)[::_GRAIN_STEP, ::_GRAIN_STEP]
        grain = float(np.percentile(depths, _GRAIN_PERCENTILE))
        faintest = _FAINTEST + _GRAIN_FACTOR * grain
        return _threshold(_unsharp_mask(grey, _SHARPENING), faintest), False
    # The smallest median filter takes out the specks, which would pass for very thin strokes.
    stroke = stroke_width(np.asarray(cv2.medianBlur(sample, 3)))
    spread = float(np.clip(_SMOOTHING * stroke, *_SMOOTHING_RANGE))
    smooth = np.asarray(cv2.GaussianBlur(grey, (0, 0), spread), np.uint8)
    # Sharpening at twice the blur's width restores the strokes' contrast, but not the specks.
    mask = _threshold(_unsharp_mask(smooth, 2 * spread), _CLEAR_DEPTH)
    mask &= (
        cv2.boxFilter(mask, -1, (_SPECK_WINDOW, _SPECK_WINDOW), normalize=False) > _LARGEST_SPECK
    )
    return mask, True


def stroke_width(mask: Mask) -> float:
    """The usual width of a stroke, from runs of ink along rows and columns."""
    runs = np.concatenate([_run_lengths(_sampled_rows(mask)), _run_lengths(_sampled_rows(mask.T))])
    if not len(runs):
        return 1.0
    return float(runs[runs <= np.percentile(runs, _SHORT_RUNS)].mean())


def numbered(mask: Mask) -> tuple[int, NDArray[np.int32]]:
    """Connected-component labelling: the number of labels, with 0 for paper, and each pixel's."""
    count, marks = cv2.connectedComponents(mask)
    return count, np.asarray(marks, np.int32)


def connected(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each pixel's component label, and a row of x, y, width, height and area for each label.

    This does the job of `cv2.connectedComponentsWithStats`, several times as fast on sparse ink.
    """
    count, marks = numbered(mask)
    inked = np.flatnonzero(mask.view(bool))
    numbers = marks.ravel()[inked]
    # Until the widths and heights are computed, rows 2 and 3 hold the right and bottom edges.
    stats = np.zeros((5, count), np.int32)
    stats[:2] = max(mask.shape)
    for axis, places in enumerate(np.divmod(inked.astype(np.int32), np.int32(mask.shape[1]))[::-1]):
        np.minimum.at(stats[axis], numbers, places)
        np.maximum.at(stats[axis + 2], numbers, places + 1)
    stats[2:4] -= stats[:2]
    stats[4] = np.bincount(numbers, minlength=count)
    stats[:4, 0] = 0, 0, *mask.shape[::-1]  # The paper's box is the whole mask.
    return marks, stats.T


def shrink(mask: Mask, factor: float) -> Mask:
    """The mask at 1 / `factor` of its size. Thin strokes stay whole."""
    if factor <= 1:
        return mask
    size = [max(1, round(side / factor)) for side in mask.shape[::-1]]
    cover = cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    return (cover > 255 * min(_COVERED, _THIN_LINE / factor)).view(np.uint8)


def _paper_brightness(sheet: Grey) -> Grey:
    """A coarse map of the paper's brightness: the usual grey of the brightest block nearby."""
    block = max(_LEAST_LIGHT_BLOCK, max(sheet.shape) // _LIGHT_BLOCKS)
    step = block // _LIGHT_SAMPLES
    coarse = cv2.medianBlur(np.ascontiguousarray(sheet[::step, ::step]), _LIGHT_MEDIAN_WINDOW)
    lit = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, _square(_LIGHT_CLOSING_WINDOW))
    # A fill wider than the window is ink, not shade. So paper has at least half its usual grey.
    return np.asarray(np.maximum(lit, max(1, int(np.median(coarse)) // 2)))


def _unsharp_mask(grey: Grey, spread: float) -> Grey:
    """An unsharp mask, which keeps faint hairlines and the narrow gaps between strokes."""
    around = cv2.GaussianBlur(grey, (0, 0), spread)
    sharp = cv2.addWeighted(
        grey, 1 + _SHARPENING_AMOUNT, around, -_SHARPENING_AMOUNT, 0, dst=around
    )
    return np.asarray(sharp)


def _threshold(grey: Grey, faintest: float) -> Mask:
    """Mark thin lines, each cut at half its own depth, and dark areas.

    `faintest` is the least depth of a line, in grey levels. An area counts as dark by comparison
    with the darkest ink that it is joined to. So a pale symbol's fill is ink, while a tint or a
    highlighter's stroke behind black lines is paper.
    """
    faintest = min(faintest, _CLEAR_DEPTH)

    # On a coarse map of blocks, find the grey level up to which an area is solid ink.
    deepest = 255 - cv2.erode(grey, _square(_BLOCK), anchor=(0, 0))[::_BLOCK, ::_BLOCK]
    marked = deepest > faintest
    count, areas = numbered(marked.view(np.uint8))
    darkest = np.zeros(count, np.uint8)
    np.maximum.at(darkest, areas[marked], deepest[marked])
    least_solid_depth = np.uint8(min(_CLEAR_DEPTH, _SOLID_FACTOR * faintest))
    solid = 255 - np.maximum(darkest // 2, least_solid_depth)[areas]

    # JPEG leaves ripples for a few blocks around dark ink.
    deepest_nearby = cv2.dilate(deepest, _square(_RIPPLE_WINDOW))
    ripples = (deepest_nearby // _RIPPLE_RATIO).clip(int(faintest), _CLEAR_DEPTH)

    def enlarged(blocks: Grey) -> Grey:
        full = cv2.resize(blocks, None, fx=_BLOCK, fy=_BLOCK, interpolation=cv2.INTER_NEAREST)
        return np.asarray(full[: len(grey), : grey.shape[1]])

    # A pixel is ink if it has half the depth of its line and is no ripple, or if it is solid.
    # Arrays are reused for the results, since each is as large as the sheet.
    depth = _black_hat(grey)
    least = np.asarray(cv2.dilate(depth, _square(_DEPTH_WINDOW)), np.uint8)
    least >>= 1
    ink = np.greater(depth, np.maximum(least, enlarged(ripples), out=least), out=depth.view(bool))
    ink |= np.less_equal(grey, enlarged(solid), out=least.view(bool))
    return np.asarray(ink).view(np.uint8)


def _square(side: int) -> Mask:
    """A square structuring element."""
    return np.ones((side, side), np.uint8)


def _black_hat(grey: Grey) -> Grey:
    """How much darker each pixel of a thin line is than what lies to both sides of it."""
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, _square(_LINE_WINDOW)))


def _speck_share(mask: Mask) -> float:
    """The share of pixels that are ink with none nearby. The first few may be dots.

    A lone pixel close to other ink is no speck, but a faint line, hatching or tiny lettering.
    """
    around = cv2.boxFilter(mask, -1, (_LONE_WINDOW, _LONE_WINDOW), normalize=False)
    return (np.count_nonzero(mask & (around == 1)) - _ALLOWED_DOTS) / mask.size


def _sampled_bands(grey: Grey) -> Grey:
    """Bands from all over the page, one under another."""
    rows = np.arange(len(grey))
    # Adjacent rows tell less than scattered ones, so twice as many are taken.
    band_step = max(1, len(grey) // _SAMPLED_LINES // 2)
    return grey.compress(rows // _BAND_ROWS % band_step == 0, axis=0)


def _sampled_rows(image: Grey) -> Grey:
    return np.ascontiguousarray(image[:: max(1, len(image) // _SAMPLED_LINES)])


def _run_lengths(rows: Mask) -> NDArray[np.intp]:
    changes = np.flatnonzero(np.diff(np.pad(rows, ((0, 0), (1, 1))).ravel()))
    return changes[1::2] - changes[::2]
