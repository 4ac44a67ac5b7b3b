"""Look for every template all over a sheet, tile by tile and level by level.

Text is taken off first, but not the rows of symbols that only look like text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.messages import Progress, silent
from latticedb.spotting.anchors import Anchor, components, find_anchors
from latticedb.spotting.boxes import Box
from latticedb.spotting.edges import Edges
from latticedb.spotting.fitting import EXPLAINED, FOUND, fit_poses, tolerance
from latticedb.spotting.ink import Mask, stroke_width
from latticedb.spotting.proposals import propose, size_and_stretch
from latticedb.spotting.pyramid import LARGEST, SMALLEST, WORKING_STROKE, Level, Window, tiles
from latticedb.spotting.templates import Legend, Template
from latticedb.spotting.text import written_lines

_BORDER = 6  # pixels of paper around a tile, so that ink at its rim has edges
_LEAST_FOUND = 0.65  # share of a template's edges; with fewer, no threshold would be met
_SAME_CENTRE, _SAME_EXTENT = 6, 12  # pixels within which two poses of a template are one

# What lowers a match's fit.
_ENOUGH_DETAIL = 0.75  # share of its edges that the pen can show; a blot fits anything
_OVERRUN_WEIGHT = 1.3  # on the squared share of lines that run on, as a table's rules do
_EXPLAINED_POWER = 0.5  # below 1, since pipes and text cross real symbols
_STRETCH_POWER = -0.15  # mild, since `Threshold` judges stretch against the sheet's own

# When a line of marks is symbols and not text. Letters fit loosely, so all three are strict.
_CLOSE_FIT = 0.88  # the share found times the share explained
_MOST_STRETCH = 1.2  # ratio of the two scales
_MOSTLY = 0.7  # share of the line's ink


@dataclass(frozen=True, eq=False)
class Match:
    """A template laid on the sheet. Lengths are in the sheet's pixels."""

    template: Template
    pose: Floats
    found: float
    """This and the next four are the measures of `fit_poses`."""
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

    @cached_property
    def stretch(self) -> float:
        return size_and_stretch(self.pose)[1]

    @property
    def tolerance(self) -> float:
        return self.zoom * tolerance(self.size / self.zoom)

    @cached_property
    def fit(self) -> float:
        """From 0 to 1. Ink that is missing counts for more than ink that is added."""
        doubt = max(0.0, _ENOUGH_DETAIL - self.detail) + _OVERRUN_WEIGHT * self.overrun**2
        agreement = self.found * self.explained**_EXPLAINED_POWER
        return float(agreement * self.stretch**_STRETCH_POWER * (1 - doubt))

    @cached_property
    def hull(self) -> Floats:
        return self.template.hull_at(self.pose)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.hull, self.pen)


def find_matches(
    legend: Legend, levels: Sequence[Level], progress: Progress = silent
) -> list[Match]:
    """Every place where a template fits passably."""
    return [
        match
        for level, window in tiles(levels, "Searching the sheet", progress)
        for match in _search_tile(legend, level, window)
    ]


def without_text(legend: Legend, ink: Mask, stroke: float) -> Mask:
    """A line is no text if most of its ink is marks that fit a template closely."""
    lines = written_lines(ink, stroke)
    written = lines > 0
    if not written.any():
        return ink
    fitting = _close_fits(legend, Edges(written.view(np.uint8), stroke))
    is_text = np.bincount(lines[written], fitting[written]) < _MOSTLY * np.bincount(lines[written])
    return np.asarray(ink > is_text[lines]).view(np.uint8)


def _search_tile(legend: Legend, level: Level, window: Window) -> Iterator[Match]:
    ink, drawing = (np.pad(mask[window], _BORDER) for mask in (level.ink, level.drawing))
    edges = Edges(ink, min(stroke_width(drawing), 2 * WORKING_STROKE))
    anchors = find_anchors(Edges(drawing, edges.width), LARGEST)
    templates, poses, measures = _fitted(legend, edges, anchors, level.smallest, _LEAST_FOUND)
    chosen = _distinct(templates, poses, measures[:, FOUND] * measures[:, EXPLAINED])
    poses[:, :, 2] += np.array([window[1].start, window[0].start]) - _BORDER + 0.5
    poses *= level.zoom[:, None]
    poses[:, :, 2] -= 0.5
    zoom = float(level.zoom.mean())
    for index in chosen:
        found, detail, explained, overrun, length, reach = measures[index].tolist()
        pen = max(1.0, (2 * reach - 1) * zoom)
        template = legend.templates[templates[index]]
        pose = poses[index].copy()
        yield Match(template, pose, found, detail, explained, overrun, length * zoom, pen, zoom)


def _close_fits(legend: Legend, edges: Edges) -> Mask:
    """The footprints of the templates that fit a whole mark."""
    templates, poses, measures = _fitted(legend, edges, components(edges), SMALLEST, _CLOSE_FIT)
    footprints = np.zeros_like(edges.mask)
    for index in np.flatnonzero(measures[:, FOUND] * measures[:, EXPLAINED] > _CLOSE_FIT):
        if size_and_stretch(poses[index])[1] < _MOST_STRETCH:
            hull = legend.templates[templates[index]].hull_at(poses[index]).round().astype(np.int32)
            cv2.fillConvexPoly(footprints, hull, (1,))
            cv2.polylines(footprints, [hull], True, (1,), round(2 * edges.reach))
    return footprints


def _fitted(
    legend: Legend, edges: Edges, anchors: list[Anchor], smallest: float, least: float
) -> tuple[Ints, Floats, Floats]:
    """The templates that these anchors propose, their fitted poses, and those poses' measures."""
    templates, poses = propose(legend, edges, anchors, (smallest, LARGEST))
    measures = fit_poses(
        templates, poses, legend.probes, legend.beyond, legend.distances,
        edges.codes, edges.reach, least,
    )  # fmt: skip
    return templates, poses, measures


def _distinct(templates: Ints, poses: Floats, scores: Floats) -> Ints:
    """Many anchors lead to one pose: keep the best of each template in each small cell."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    extents = np.abs(poses[order, :, :2]).sum(axis=2)
    cells = np.column_stack(
        [templates[order], poses[order, :, 2] // _SAME_CENTRE, extents // _SAME_EXTENT]
    )
    return order[np.unique(cells, axis=0, return_index=True)[1]]
