"""An image pyramid of the sheet's ink, cut into tiles that bound the work and the memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from latticedb.arrays import Floats, Grey, Ints
from latticedb.messages import Progress
from latticedb.spotting.raster.ink import Mask, ink_mask, shrink, stroke_width
from latticedb.spotting.raster.text import letters
from latticedb.spotting.templates.template import SMALLEST

Window: TypeAlias = tuple[slice, slice]

WORKING_STROKE = 3.5
"""In pixels. A sheet with strokes much thicker than this is reduced before anything else."""

# Added to the factor of that reduction before it is rounded down, since strokes that are a little
# too thin are better than strokes that are nearly twice too thick.
_ROUND_UP = 0.3

# In pixels of a level.
LARGEST = 240.0  # diameter; a larger symbol is found on a coarser level
_SMALLEST_WHEN_HALVED = 40.0  # the finer level sees smaller ones better
_TILE = 2048  # bounds the memory that edges take
_OVERLAP = 300  # more than LARGEST, so that each symbol lies whole in some tile


@dataclass(frozen=True, eq=False)
class Level:
    """The sheet at one size, at which diameters from `smallest` to LARGEST are sought."""

    ink: Mask
    drawing: Mask
    """The ink that is not text."""
    zoom: Floats
    """The sheet's pixels in one of these, across and down."""
    smallest: float
    speckled: bool

    def sweeps(self, diameter: float) -> bool:
        """Whether this is the finest level that can hold a symbol of this many of its pixels."""
        return (SMALLEST if self.smallest == SMALLEST else LARGEST / 2) < diameter <= LARGEST


def levels_of(
    page: Grey, without_text: Callable[[Mask, float], Mask], words: Sequence[Ints], least: float
) -> list[Level]:
    """The pyramid of a dark-on-light page, finest level first. Each is half the one before.

    The levels' ranges of size overlap, so each symbol has more than one chance. `without_text`
    removes the text from a tile of the finest level, given the width of its strokes. `words` are
    boxes of known text. `least` is the diameter of the smallest symbol that is known to matter.
    """
    mask, speckled = ink_mask(page)
    factor = min(stroke_width(mask) / WORKING_STROKE + _ROUND_UP, least / _SMALLEST_WHEN_HALVED)
    ink = shrink(mask, max(1, int(min(factor, min(mask.shape)))))
    drawing = ink.copy()
    stroke = stroke_width(ink)
    for window in _windows(ink):
        drawing[window] &= without_text(np.ascontiguousarray(ink[window]), stroke)
    for box in words:
        x0, y0, x1, y1 = (max(0, side * len(ink) // len(mask)) for side in box.tolist())
        drawing[y0:y1, x0:x1] &= ~letters(ink, x0, y0, x1, y1)
    levels: list[Level] = []
    while not levels or max(ink.shape) >= LARGEST / 4:
        smallest = _SMALLEST_WHEN_HALVED if levels else SMALLEST
        levels.append(
            Level(ink, drawing, np.divide(mask.shape, ink.shape)[::-1], smallest, speckled)
        )
        ink = shrink(ink, 2)
        drawing = shrink(drawing, 2)
    return levels


def tiles(
    levels: Sequence[Level], stage: str, progress: Progress
) -> Iterator[tuple[Level, Window]]:
    """The tiles that hold some drawing, on every level."""
    every = [(level, window) for level in levels for window in _windows(level.ink)]
    for done, (level, window) in enumerate(every):
        progress(stage, done, len(every))
        if level.drawing[window].any():
            yield level, window
    progress(stage, len(every), len(every))


def _windows(mask: Mask) -> Iterator[Window]:
    """Tiles that overlap by more than the largest symbol sought."""
    for top, left in product(*(range(0, max(1, side - _OVERLAP), _TILE) for side in mask.shape)):
        yield slice(top, top + _TILE + _OVERLAP), slice(left, left + _TILE + _OVERLAP)
