"""Look for every template all over a sheet: tile by tile, and at halved sizes for large symbols."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.progress import Progress, silent
from latticedb.spotting.anchors import Kind, find_anchors
from latticedb.spotting.boxes import Box
from latticedb.spotting.edges import Edges
from latticedb.spotting.fitting import EXPLAINED, FOUND, fit_poses, tolerance
from latticedb.spotting.ink import Mask, shrink, stroke_width
from latticedb.spotting.proposals import propose, size_and_stretch
from latticedb.spotting.templates import Legend, Template
from latticedb.spotting.text import without_text

_WORKING_STROKE = 3.5
_SMALLEST = 10.0
_SIZES = (40.0, 240.0)
"""The diameters sought at each halving. They overlap, so no size falls between two."""
_TILE = 2048
_OVERLAP = 300
_BORDER = 6
_LEAST_FOUND = 0.65


@dataclass(frozen=True, eq=False)
class Match:
    """A template laid on the sheet. Lengths are in the sheet's pixels."""

    template: Template
    pose: Floats
    found: float
    detail: float
    explained: float
    overrun: float
    length: float
    pen: float
    zoom: float
    """The sheet's pixels in one pixel of the size at which it was found."""

    @cached_property
    def size(self) -> float:
        return size_and_stretch(self.pose)[0]

    @property
    def tolerance(self) -> float:
        return self.zoom * tolerance(self.size / self.zoom)

    @cached_property
    def fit(self) -> float:
        """From 0 to 1. Ink that is missing counts for more than ink that is added."""
        stretch = size_and_stretch(self.pose)[1]
        doubt = max(0.0, 0.75 - self.detail) + 0.35 * self.overrun**2
        return float(self.found * self.explained**0.5 * stretch**-0.15 * (1 - doubt))

    @cached_property
    def hull(self) -> Floats:
        return self.template.hull @ self.pose[:, :2].T + self.pose[:, 2]

    @cached_property
    def box(self) -> Box:
        low, high = self.hull.min(axis=0) - self.pen / 2, self.hull.max(axis=0) + self.pen / 2
        return Box(*(round(side + 0.5) for side in (*low.tolist(), *high.tolist())))


@dataclass(frozen=True, eq=False)
class _Level:
    """The sheet at one size: all its ink, and the ink that is not text."""

    ink: Mask
    drawing: Mask
    zoom: Floats
    sizes: tuple[float, float]


def find_matches(
    legend: Legend, mask: Mask, kinds: Collection[Kind] = tuple(Kind), progress: Progress = silent
) -> list[Match]:
    """Every place where a template fits passably, from anchors of these kinds."""
    tiles = [(level, window) for level in _levels(mask) for window in _windows(level.ink)]
    matches: list[Match] = []
    for done, (level, window) in enumerate(tiles):
        progress("Searching the sheet", done, len(tiles))
        if level.drawing[window].any():
            matches.extend(_search_tile(legend, level, window, kinds))
    progress("Searching the sheet", len(tiles), len(tiles))
    return matches


def _levels(mask: Mask) -> Iterator[_Level]:
    ink = shrink(mask, max(1, int(stroke_width(mask) / _WORKING_STROKE + 0.3)))
    drawing, stroke = ink.copy(), stroke_width(ink)
    for window in _windows(ink):
        drawing[window] &= without_text(np.ascontiguousarray(ink[window]), stroke)
    sizes = _SMALLEST, _SIZES[1]
    while max(ink.shape) >= sizes[0] / 2:
        yield _Level(ink, drawing, np.divide(mask.shape, ink.shape)[::-1], sizes)
        ink, drawing, sizes = shrink(ink, 2), shrink(drawing, 2), _SIZES


def _windows(mask: Mask) -> Iterator[tuple[slice, slice]]:
    """Tiles that overlap by more than the largest symbol sought."""
    for top, left in product(*(range(0, max(1, side - _OVERLAP), _TILE) for side in mask.shape)):
        yield slice(top, top + _TILE + _OVERLAP), slice(left, left + _TILE + _OVERLAP)


def _search_tile(
    legend: Legend, level: _Level, window: tuple[slice, slice], kinds: Collection[Kind]
) -> Iterator[Match]:
    ink, drawing = (np.pad(mask[window], _BORDER) for mask in (level.ink, level.drawing))
    edges = Edges(ink, min(stroke_width(drawing), 2 * _WORKING_STROKE))
    anchors = find_anchors(Edges(drawing, edges.width), level.sizes[1], kinds)
    templates, poses = propose(legend, edges, anchors, level.sizes)
    measures = fit_poses(
        templates, poses, legend.probes, legend.beyond, legend.distances,
        edges.codes, edges.reach, _LEAST_FOUND,
    )  # fmt: skip
    chosen = _distinct(templates, poses, measures[:, FOUND] * measures[:, EXPLAINED])
    poses[:, :, 2] += np.array([window[1].start, window[0].start]) - _BORDER + 0.5
    poses *= level.zoom[:, None]
    poses[:, :, 2] -= 0.5
    zoom = float(level.zoom.mean())
    for index in chosen:
        *shares, length, reach = measures[index].tolist()
        pen = max(1.0, (2 * reach - 1) * zoom)
        template = legend.templates[templates[index]]
        yield Match(template, poses[index].copy(), *shares, length * zoom, pen, zoom)


def _distinct(templates: Ints, poses: Floats, scores: Floats) -> Ints:
    """Many anchors lead to one pose: keep the best of each template in each small cell."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    extents = np.abs(poses[order, :, :2]).sum(axis=2)
    cells = np.column_stack([templates[order], poses[order, :, 2] // 6, extents // 12])
    return order[np.unique(cells, axis=0, return_index=True)[1]]
