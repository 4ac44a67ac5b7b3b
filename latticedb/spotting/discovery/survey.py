"""Discovery on one sheet: its likeliest figures, each with a sample of its copies.

The results hold no reference to the page, so a large set needs only one sheet in memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.formats.colour import paper_colour
from latticedb.formats.strokes import Strokes
from latticedb.spotting.boxes import Box
from latticedb.spotting.discovery.crossings import Crossings
from latticedb.spotting.discovery.descriptors import Region
from latticedb.spotting.discovery.figures import Figure, figures_of
from latticedb.spotting.discovery.mining import PLOTTED, TRACED
from latticedb.spotting.discovery.parts import LARGEST_PLOTTED, are_grey, points_of, vector_parts
from latticedb.spotting.discovery.tracing import traced
from latticedb.spotting.sheets import Page

_LARGEST_TRACED = 0.2  # of a picture's shorter side, whose resolution is not known
_MOSTLY_PICTURE = 0.25  # share of a PDF page under images, from which they are traced as well
_SAMPLE = 160  # copies of a figure whose descriptors are kept
_CROSSED = 0.25  # a wire crosses a figure if it gets this far towards its middle
_COLOURED = 40  # levels between the channels of a stroke_width that has a colour


class Copy(NamedTuple):
    """One place where a figure is drawn."""

    sheet: int
    box: Box
    colour: tuple[int, ...]
    descriptor: Grey
    is_uncrossed: bool
    """Whether no wire or wall runs through it."""
    clutter: float
    """How much ink lies in its box and around it, from 0 to 1."""
    area_ratio: float
    """The area of its box over that of the figure's smallest box. Slanting raises it above 1."""


@dataclass(frozen=True, eq=False)
class SheetFigure:
    """A figure as it was found on one sheet.

    `outline` is the descriptor of its own strokes alone, and `radius` is in pixels. `count` is the
    number of its copies, of which `copies` is a sample.
    """

    sheet: int
    outline: Grey
    radius: float
    quality: float
    count: int
    copies: list[Copy]
    is_traced: bool

    @property
    def is_grey(self) -> bool:
        return bool(are_grey(np.array(self.copies[0].colour, np.uint8)))


def survey(
    page: Page, sheet: int, most: int, legend: Box | None = None
) -> tuple[list[SheetFigure], Strokes]:
    """The `most` likeliest figures on the page, which is number `sheet`, outside any legend.

    Also gives the plotted strokes that belong to no figure.
    """
    sheet_figures = []
    leftovers = Strokes.none()
    if len(page.strokes):
        strokes = _outside(vector_parts(page.strokes, LARGEST_PLOTTED), [], legend)
        figures, leftovers = figures_of(strokes, PLOTTED, LARGEST_PLOTTED)
        sheet_figures += describe_figures(figures[:most], page, sheet, strokes)
    if page.pictured >= _MOSTLY_PICTURE or not len(page.strokes):
        largest = _LARGEST_TRACED * min(page.shape)
        strokes = _outside(traced(page, largest), [phrase.box for phrase in page.phrases], legend)
        figures, _ = figures_of(strokes, TRACED, largest)
        sheet_figures += describe_figures(figures[:most], page, sheet, strokes, is_traced=True)
    return sheet_figures, leftovers


def describe_figures(
    figures: Sequence[Figure], page: Page, sheet: int, around: Strokes, is_traced: bool = False
) -> list[SheetFigure]:
    """Compute the descriptors of each figure. `around` has the strokes that may cross them."""
    if not figures:
        return []
    paper = paper_colour(page.colours)
    crossings = Crossings(around, page.shape)
    return [
        _describe_figure(figure, page, paper, sheet, crossings, is_traced) for figure in figures
    ]


def _outside(
    strokes: Strokes, phrases: list[tuple[int, int, int, int]], legend: Box | None
) -> Strokes:
    """The strokes that lie neither in the legend nor in a phrase."""
    if not len(strokes):
        return strokes
    is_outside = np.ones(len(strokes), bool)
    for x0, y0, x1, y1 in [*phrases, *([legend] if legend else [])]:
        lefts, tops, rights, bottoms = strokes.boxes.T
        is_outside &= (lefts < x0) | (tops < y0) | (rights > x1) | (bottoms > y1)
    return strokes if is_outside.all() else strokes.take(np.flatnonzero(is_outside))


def _describe_figure(
    figure: Figure, page: Page, paper: Grey, sheet: int, crossings: Crossings, is_traced: bool
) -> SheetFigure:
    strokes = figure.strokes
    colour = tuple(strokes.colours[figure.bodies[0, 0]].tolist())
    is_coloured = max(colour) - min(colour) >= _COLOURED
    areas = (figure.boxes[:, 2:] - figure.boxes[:, :2]).prod(axis=1)
    stroke_width = 0.0 if is_traced else float(strokes.widths[figure.bodies[0]].max())
    copies = []
    for row in np.unique(np.linspace(0, len(areas) - 1, _SAMPLE).astype(int)).tolist():
        lines = [points_of(strokes, stroke) for stroke in figure.bodies[row]]
        region = Region.around(np.vstack(lines))
        low = np.floor(figure.boxes[row, :2])
        high = np.ceil(figure.boxes[row, 2:])
        box = Box(*(int(side) for side in (*low, *high))).within(page.shape)
        if box.x0 >= box.x1 or box.y0 >= box.y1:
            continue
        crossed = crossings.within(region, is_coloured)
        copies.append(
            Copy(
                sheet,
                box,
                colour,
                descriptor=region.describe_interior(
                    page.colours, paper, is_coloured, stroke_width, crossed
                ),
                is_uncrossed=not (region.inset[crossed] > _CROSSED * region.inset.max()).any(),
                clutter=_clutter(page.colours, paper, box),
                area_ratio=float(areas[row] / areas.min()),
            )
        )
    # All copies have the same strokes, so the last one of the loop gives the outline.
    outline = region.describe_outline(lines, strokes.filled[figure.bodies[row]].tolist())
    return SheetFigure(sheet, outline, region.radius, figure.quality, len(areas), copies, is_traced)


def _clutter(pixels: Grey, paper: Grey, box: Box) -> float:
    """Return the mean difference from the paper's colour in and around the box, from 0 to 1."""
    # The margin is two pixels, and an eighth of the box's mean side.
    margin = 2 + (box.x1 - box.x0 + box.y1 - box.y0) // 16
    x0 = max(box.x0 - margin, 0)
    y0 = max(box.y0 - margin, 0)
    window = pixels[y0 : box.y1 + margin, x0 : box.x1 + margin]
    return float(np.abs(np.subtract(cv2.mean(window)[: len(paper)], paper)).mean() / 255)
