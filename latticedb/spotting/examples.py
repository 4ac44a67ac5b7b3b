"""Stored examples: cutting one from a sheet as a PNG file, and reading its ink back."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import msgspec
import numpy as np

from latticedb.arrays import Bools, Floats, Pixels, offsets_of
from latticedb.errors import InputError
from latticedb.formats.colour import as_grey, paper_colour
from latticedb.formats.images import png_bytes, png_notes, read_colours
from latticedb.formats.strokes import Strokes
from latticedb.images.cleaning import MAX_SIDE, coverage, reduced
from latticedb.spotting.boxes import Box
from latticedb.spotting.raster.colours import (
    Tones,
    absorbed,
    has_dark_paper,
    ink_of,
    tints,
    with_channels,
)
from latticedb.spotting.raster.ink import Mask, dark_on_light, ink_mask, numbered
from latticedb.spotting.sheets import Page

# The names of the notes in a cut example's PNG file.
_ORIGIN = "origin"
_STROKES = "strokes"
# An example with more strokes or points than this is a mesh, which only the pixel search can find.
_MOST_STROKES = 300
_MOST_POINTS = 6000
_OVERHANG = 1.5  # pixels by which a stroke may pass the box and still belong to the symbol

# Amounts of ink, from 0 to 1.
_FAINT = 0.1  # less is paper
_PALE = 0.3  # less is a tint, and does not make a black outline's symbol a coloured one
_LOOSE_INK = 0.39  # a loose image's lines; under half, so that thin ones stay whole
_DARK = 0.75  # a colourless mark that never reaches this is grey

_COLOURED_SPAN = 0.55  # of a box's width and height, which a coloured symbol's ink spans
_STRAY_INK = 0.1  # share of a coloured example's ink that may be colourless
_LEAD_PIXELS = 4  # past a box; ink that ends sooner was only clipped by it
_FRINGE_PIXELS = 4  # around an intruding mark, which are erased with it
_LARGEST_SPECK = 4  # pixels; so small a mark is not protected from that erasing
_LETTER_GAPS_ACROSS = 25  # the gap between a label's letters is taken as a box's side over this
_LEAST_PART = 0.1  # of the ink in a box; less, if it belongs to something outside, is no part of it


@dataclass(frozen=True)
class Origin:
    """Where an example was cut. This is stored in the example's PNG file.

    `sheet` is a `Page.digest`, and `zoom` is the number of the sheet's pixels across one of the
    example's.
    """

    sheet: str
    box: Box
    zoom: float
    leads: tuple[tuple[int, int], ...] = ()
    """Where lines lead from the symbol out of the box, as x and y from its corner."""
    legend: Box | None = None
    """The legend table that it stood in. Nothing counts there, and the plan may differ in scale."""
    landmark: tuple[float, float] | None = None
    """The sheet's `Page.landmark`."""


def cut_example(page: Page, box: Box, legend: Box | None = None) -> bytes:
    """What lies in the box, as a PNG file that remembers its `Origin` and its strokes."""
    height, width = page.shape
    x0, y0, x1, y1 = inside = box.within((height, width))
    # A box may overhang a little. One that is mostly off was measured at another resolution.
    if 2 * max(0, x1 - x0) * max(0, y1 - y0) <= (box.x1 - box.x0) * (box.y1 - box.y0):
        raise InputError(
            f"The box {tuple(box)} lies outside the sheet, which is {width} × {height}. "
            "Give pixels from the top left corner."
        )

    # The box's surroundings show which of its ink belongs to something else.
    side = max(x1 - x0, y1 - y0)
    left = max(0, x0 - side)
    top = max(0, y0 - side)
    around = page.colours[top : y1 + side, left : x1 + side]
    window = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    grey = as_grey(around, paper_colour(page.colours))
    median_pixel = np.argsort(grey, axis=None)[grey.size // 2]
    paper = around.reshape(grey.size, -1)[median_pixel]
    background = _background(around, paper, has_dark_paper(grey), window)
    grey = np.where(background, np.median(grey).astype(np.uint8), grey)
    ink, _ = ink_mask(dark_on_light(grey))
    intruding, leads = _intruders_and_leads(ink, window)

    # A margin of paper keeps a filled symbol from being read as light on dark.
    margin = _margin(inside)
    image = np.tile(paper, (y1 - y0 + 2 * margin, x1 - x0 + 2 * margin, 1))
    is_kept = ~(intruding | background[window])
    image[margin:-margin, margin:-margin][is_kept] = with_channels(around)[window][is_kept]
    small = reduced(image.reshape(*image.shape[:2], *around.shape[2:]), MAX_SIDE)
    zoom = max(image.shape[:2]) / max(small.shape[:2])
    origin = Origin(page.digest, inside, zoom, leads, legend, page.landmark)
    notes = {_ORIGIN: origin, _STROKES: _strokes_within(page.strokes, inside, is_kept)}
    return png_bytes(
        small, {key: msgspec.json.encode(note).decode() for key, note in notes.items()}
    )


def _margin(box: Box) -> int:
    """The pixels of paper around a cut example. Stored examples are read back by this formula."""
    return 2 + max(box.x1 - box.x0, box.y1 - box.y0) // 16


def _background(around: Pixels, paper: Pixels, is_dark: bool, window: tuple[slice, slice]) -> Bools:
    """Behind a coloured symbol, the colourless ink that is grey or that runs out of the window."""
    ink = ink_of(absorbed(with_channels(around), paper, is_dark))
    is_coloured = (ink.coloured > ink.colourless) & (ink.coloured > _FAINT)
    spans = cv2.boundingRect((is_coloured & (ink.coloured > _PALE))[window].astype(np.uint8))[2:]
    if (np.divide(spans[::-1], is_coloured[window].shape) < _COLOURED_SPAN).any():
        return np.zeros(is_coloured.shape, bool)
    count, marks = numbered(((ink.colourless > _FAINT) & ~is_coloured).view(np.uint8))
    is_own = np.zeros(count, bool)
    is_own[marks[window][ink.colourless[window] > _DARK]] = True
    outside = np.ones(marks.shape, bool)
    outside[window] = False
    is_own[marks[outside]] = False
    return np.asarray(~is_own[marks] & (marks > 0))


def _strokes_within(strokes: Strokes, box: Box, is_kept: Bools) -> list[list[list[float]]]:
    """The points of each stroke that lies wholly in the box, from its corner. A mesh gives none."""
    corner = np.array(box[:2])
    inside = strokes.within(np.add(box, np.multiply(_OVERHANG, [-1, -1, 1, 1])).tolist())
    if len(inside) > _MOST_STROKES or len(inside.points) > _MOST_POINTS:
        return []
    kept = []
    for start, end in pairwise(inside.offsets):
        points = inside.points[start:end] - corner
        x, y = points.astype(int).clip(0, np.subtract(is_kept.shape[::-1], 1)).T
        if is_kept[y, x].mean() > 0.5:
            kept.append(points.round(2).tolist())
    return kept


def _intruders_and_leads(
    ink: Mask, window: tuple[slice, slice]
) -> tuple[Bools, tuple[tuple[int, int], ...]]:
    """The pixels of neighbours or labels that reach into the window, and where wires leave it."""
    count, marks = numbered(ink)
    whole, inner = (np.bincount(part[part > 0], minlength=count) for part in (marks, marks[window]))

    # A mark intrudes if it gives little of the window's ink, and lies mostly outside it.
    is_slight = (inner > 0) & (inner < _LEAST_PART * inner.sum())
    is_intruder = is_slight & (whole > 2 * inner)
    # The rest of a label stands close by.
    beside = _grown(is_intruder[marks], 1 + max(marks[window].shape) // _LETTER_GAPS_ACROSS)
    is_intruder |= is_slight & np.isin(np.arange(count), marks[beside > 0])
    intruding = is_intruder[marks]

    # A lead is where the symbol's own ink crosses a thin ring around the window.
    box = np.zeros(ink.shape, bool)
    box[window] = True
    ring = _grown(box, _LEAD_PIXELS) > _grown(box, _LEAD_PIXELS - 1)
    crossings = ring & (inner > 0)[marks] & ~intruding
    middles = cv2.connectedComponentsWithStats(crossings.view(np.uint8))[3][1:]
    leads = tuple((round(x) - window[1].start, round(y) - window[0].start) for x, y in middles)

    # An intruder's pale fringe goes with it, but for what lies beside the ink that is kept.
    kept = (ink > 0) & ~intruding & (whole > _LARGEST_SPECK)[marks]
    return (_grown(intruding, _FRINGE_PIXELS) > _grown(kept, 1))[window], leads


def _grown(where: Bools, pixels: int) -> Mask:
    return np.asarray(cv2.dilate(where.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)))


def origin_of(example: bytes) -> Origin | None:
    """None for a loose image."""
    note = png_notes(example).get(_ORIGIN)
    return None if note is None else msgspec.json.decode(note, type=Origin)


@dataclass(frozen=True, eq=False)
class ExampleImage:
    """A stored example, read back. Points are in its pixels."""

    raw: bytes

    @cached_property
    def origin(self) -> Origin | None:
        return origin_of(self.raw)

    @cached_property
    def ink(self) -> Tones:
        """A cut example is read as its sheet is, so that the two agree."""
        if self.origin is None:
            return np.asarray(coverage(as_grey(self._colours)) / 255, np.float32)
        ink = ink_of(self._channels)
        return ink.coloured if self.is_coloured else ink.whole

    @cached_property
    def mask(self) -> Mask:
        if self.origin is None:
            return (self.ink > _LOOSE_INK).view(np.uint8)
        grey = as_grey(self._colours, self._paper)[..., None]
        (lines,) = absorbed(grey, grey[0, 0], self._is_dark)
        return ink_mask((255 - 255 * lines).astype(np.uint8))[0]

    @cached_property
    def is_coloured(self) -> bool:
        """Whether it has next to no black or grey ink."""
        ink = ink_of(self._channels)
        lines = ink.whole > _FAINT
        return bool(ink.colourless[lines].sum() < _STRAY_INK * ink.whole[lines].sum())

    def tint(self, where: Bools) -> Floats:
        weights = self.ink**2 * where
        return tints(np.array([(one * weights).sum() for one in self._channels]), self._is_dark)

    @property
    def leads(self) -> Floats:
        return self._from_box(np.reshape(self.origin.leads if self.origin else (), (-1, 2)) + 0.5)

    @property
    def strokes(self) -> Strokes:
        """Loose images and the examples of formats 1 and 2 have none."""
        note = png_notes(self.raw).get(_STROKES, "[]")
        lines = msgspec.json.decode(note, type=list[list[tuple[float, float]]])
        points = np.reshape([point for line in lines for point in line], (-1, 2))
        return Strokes.of_lines(self._from_box(points), offsets_of([*map(len, lines)]))

    def _from_box(self, points: Floats) -> Floats:
        if self.origin is None:
            return points
        return (points + _margin(self.origin.box)) / self.origin.zoom - 0.5

    @cached_property
    def _colours(self) -> Pixels:
        return read_colours(self.raw)

    @cached_property
    def _paper(self) -> Pixels:
        is_cut = self.origin is not None
        return with_channels(self._colours)[0, 0] if is_cut else paper_colour(self._colours)

    @cached_property
    def _is_dark(self) -> bool:
        grey = as_grey(self._colours, self._paper)
        level = float(grey[0, 0] if self.origin else np.median(grey))
        return bool(level - grey.min() < grey.max() - level)

    @cached_property
    def _channels(self) -> list[Tones]:
        return absorbed(with_channels(self._colours), self._paper, self._is_dark)
