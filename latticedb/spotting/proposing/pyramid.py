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
_COARSEST_SIDE = LARGEST / 4  # no level is made whose longer side would be less
_TILE = 2048  # bounds the memory that edges take
_OVERLAP = 300  # more than LARGEST, so that each symbol lies whole in some tile


@dataclass(frozen=True, eq=False)
class PyramidLevel:
    """The sheet at one size, at which diameters from `smallest` to LARGEST are sought."""

    ink: Mask
    graphics: Mask
    """The ink that is not text."""
    reduction: Floats
    """How many of the sheet's pixels lie in one of these, across and down."""
    smallest: float
    is_speckled: bool
    """Whether the sheet is a noisy scan."""

    @property
    def mean_reduction(self) -> float:
        return float(self.reduction.mean())

    def is_finest_for(self, diameter: float) -> bool:
        """Whether this is the finest level that can hold a symbol of this many of its pixels."""
        is_first_level = self.smallest == SMALLEST
        return (SMALLEST if is_first_level else LARGEST / 2) < diameter <= LARGEST


def levels_of(
    grey: Grey,
    without_text: Callable[[Mask, float], Mask],
    words: Sequence[Ints],
    least_diameter: float,
) -> list[PyramidLevel]:
    """The pyramid of a dark-on-light sheet, finest level first. Each is half the one before.

    The levels' ranges of size overlap, so each symbol has more than one chance. `without_text`
    removes the text from a tile of the finest level, given the width of its strokes. `words` are
    boxes of known text. `least_diameter` is that of the smallest template of a known size.
    """
    mask, is_speckled = ink_mask(grey)
    factor = min(
        stroke_width(mask) / WORKING_STROKE + _ROUND_UP, least_diameter / _SMALLEST_WHEN_HALVED
    )
    ink = shrink(mask, max(1, int(min(factor, min(mask.shape)))))
    graphics = ink.copy()
    stroke = stroke_width(ink)
    for window in _windows(ink):
        graphics[window] &= without_text(np.ascontiguousarray(ink[window]), stroke)
    for box in words:
        x0, y0, x1, y1 = (max(0, side * len(ink) // len(mask)) for side in box.tolist())
        graphics[y0:y1, x0:x1] &= ~letters(ink, x0, y0, x1, y1)
    levels: list[PyramidLevel] = []
    while not levels or max(ink.shape) >= _COARSEST_SIDE:
        smallest = _SMALLEST_WHEN_HALVED if levels else SMALLEST
        levels.append(
            PyramidLevel(
                ink, graphics, np.divide(mask.shape, ink.shape)[::-1], smallest, is_speckled
            )
        )
        ink = shrink(ink, 2)
        graphics = shrink(graphics, 2)
    return levels


def tiles(
    levels: Sequence[PyramidLevel], stage: str, progress: Progress
) -> Iterator[tuple[PyramidLevel, Window]]:
    """The tiles that hold some graphics, on every level."""
    every = [(level, window) for level in levels for window in _windows(level.ink)]
    for done, (level, window) in enumerate(every):
        progress(stage, done, len(every))
        if level.graphics[window].any():
            yield level, window
    progress(stage, len(every), len(every))


def _windows(mask: Mask) -> Iterator[Window]:
    """Tiles that overlap by more than the largest symbol sought."""
    for top, left in product(*(range(0, max(1, side - _OVERLAP), _TILE) for side in mask.shape)):
        yield slice(top, top + _TILE + _OVERLAP), slice(left, left + _TILE + _OVERLAP)
