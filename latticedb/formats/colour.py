"""Colour as grey in which ink of any hue shows. Grey on grey keeps its level."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from latticedb.arrays import Grey

SAMPLE = 64, 64
"""Columns and rows of the pixels that stand for an image in `paper_colour`."""
_NEARLY_WHITE, _WHITE_SHARE = 250, 0.1
"""With this share of white, the paper is white, even if a solid symbol covers more."""
_HUE_LEVELS = 3
"""So many levels of hue count as one of grey. Yellow on white is then plain to see, and black on
a yellow fill is still twice as strong."""


def paper_colour(sample: Image.Image) -> Image.Image:
    """One pixel of the usual colour of an evenly spread sample."""
    pixels = np.asarray(sample.convert("RGB")).reshape(-1, 3)
    if (pixels.min(axis=1) >= _NEARLY_WHITE).mean() >= _WHITE_SHARE:
        return Image.new("RGB", (1, 1), "white")
    return Image.fromarray(np.median(pixels, axis=0).astype(np.uint8).reshape(1, 1, 3))


def as_grey(image: Image.Image, paper: Image.Image) -> Grey:
    """Brightness, but for what differs from the paper more in hue, which counts by its hue."""
    grey, level = np.array(image.convert("L")), int(np.asarray(paper.convert("L")).item())
    red, green, blue = _channels(image) - _channels(paper)
    hue = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    hue //= _HUE_LEVELS
    by_hue = hue > np.abs(grey - np.int16(level))
    towards_ink = -1 if level > 127 else 1
    grey[by_hue] = np.clip(level + towards_ink * hue[by_hue], 0, 255)
    return grey


def _channels(image: Image.Image) -> NDArray[np.int16]:
    return np.array([np.asarray(channel) for channel in image.convert("RGB").split()], np.int16)
