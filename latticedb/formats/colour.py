"""Conversion to greyscale that keeps ink of any hue visible. Grey pixels keep their level."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from latticedb.arrays import Bools, Grey, Pixels

_SAMPLE_SIDE = 64
"""`paper_colour` looks at an even grid of this many pixels across and down."""
_NEARLY_WHITE = 250
"""A pixel counts as white if all its channels reach this level."""
_WHITE_FRACTION = 0.1
"""With this fraction of white, the paper is white, even if a solid symbol covers more."""
_HUE_LEVELS = 3
"""So many levels of hue count as one of grey. Yellow on white is then plain to see, and black on
a yellow fill is still twice as strong."""
_MID_GREY = 127
"""Ink is taken to be darker than the paper if that is lighter than this, and otherwise lighter."""
_BAND_ROWS = 64
"""Rows of pixels converted at a time, so that the work stays in the processor's cache."""
_SPARSE_FRACTION = 0.3
"""Up to this fraction of a band, picking out the pixels that are not paper repays its cost."""


def paper_colour(pixels: Pixels) -> Pixels:
    """Estimate the background colour: red, green and blue, or one level for a grey image."""
    rows, columns = (
        ((np.arange(_SAMPLE_SIDE) + 0.5) * side / _SAMPLE_SIDE).astype(np.intp)
        for side in pixels.shape[:2]
    )
    sample = pixels[np.ix_(rows, columns)].reshape(_SAMPLE_SIDE**2, -1)
    if (sample.min(axis=1) >= _NEARLY_WHITE).mean() >= _WHITE_FRACTION:
        return np.full(sample.shape[1], 255, np.uint8)
    return np.asarray(np.median(sample, axis=0), np.uint8)


def as_grey(pixels: Pixels, paper: Pixels | None = None) -> Grey:
    """Convert pixels to grey, so that even pale coloured ink contrasts with the paper.

    A pixel becomes its brightness, unless it differs from the paper more in hue than in brightness.
    Then the difference in hue sets its contrast. For a part of an image, give the `paper_colour` of
    the whole.
    """
    if pixels.ndim == 2:
        return pixels
    paper = paper_colour(pixels) if paper is None else paper
    level = int(_brightness(paper.reshape(1, 1, 3)).item())
    towards_ink = -1 if level > _MID_GREY else 1

    def to_grey(colours: Pixels) -> Grey:
        bright = _brightness(colours[None])[0]
        red, green, blue = (colours[:, at] - np.int16(paper[at]) for at in range(3))
        # The spread of the channels' differences from the paper is zero for a mere change of tone.
        hue = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        hue //= _HUE_LEVELS
        by_hue = hue > np.abs(bright - np.int16(level))
        bright[by_hue] = np.clip(level + towards_ink * hue[by_hue], 0, 255)
        return np.asarray(bright)

    return each_pixel_converted(pixels, paper, to_grey)


def each_pixel_converted(
    pixels: Pixels, paper: Pixels, convert: Callable[[Pixels], NDArray[np.generic]]
) -> Grey:
    """Apply `convert`, which takes n × 3 colours to n levels, to a whole image.

    Most of a drawing is bare paper, whose colour is converted only once.
    """
    grey = np.empty(pixels.shape[:2], np.uint8)
    paper_level = convert(paper[None])[0]
    for top in range(0, len(pixels), _BAND_ROWS):
        band = np.ascontiguousarray(pixels[top : top + _BAND_ROWS])
        colours = band.reshape(-1, 3)
        levels = grey[top : top + _BAND_ROWS].reshape(-1)
        is_not_paper = differs_from_paper(band, paper)
        if np.count_nonzero(is_not_paper) > _SPARSE_FRACTION * len(levels):
            levels[:] = convert(colours)
            continue
        levels[:] = paper_level
        if len(not_paper := np.flatnonzero(is_not_paper)):
            levels[not_paper] = convert(colours.take(not_paper, axis=0))
    return grey


def differs_from_paper(pixels: Pixels, paper: Pixels) -> Bools:
    """Whether each pixel, row after row, has another colour than exactly the paper's."""
    differs = (pixels.reshape(len(pixels), -1) != np.tile(paper, pixels.shape[1])).ravel()
    if len(paper) == 1:
        return np.asarray(differs)
    # Shifting the whole array is several times as quick as `any` along an axis of three.
    return np.ascontiguousarray((differs[:-2] | differs[1:-1] | differs[2:])[::3])


def _brightness(colours: Pixels) -> Grey:
    return np.array(Image.fromarray(colours).convert("L"))
