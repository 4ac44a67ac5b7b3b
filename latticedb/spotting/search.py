"""Look for every template all over a sheet: tile by tile, and at halved sizes for large symbols."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.messages import Progress, silent
from latticedb.spotting.anchors import find_anchors
from latticedb.spotting.boxes import Box
from latticedb.spotting.edges import Edges
from latticedb.spotting.fitting import EXPLAINED, FOUND, fit_poses, tolerance
from latticedb.spotting.ink import stroke_width
from latticedb.spotting.proposals import propose, size_and_stretch
from latticedb.spotting.pyramid import LARGEST, WORKING_STROKE, Level, Window, tiles
from latticedb.spotting.templates import Legend, Template

_BORDER = 6
_LEAST_FOUND = 0.65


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
        doubt = max(0.0, 0.75 - self.detail) + 1.3 * self.overrun**2
        return float(self.found * self.explained**0.5 * self.stretch**-0.15 * (1 - doubt))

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


def _search_tile(legend: Legend, level: Level, window: Window) -> Iterator[Match]:
    ink, drawing = (np.pad(mask[window], _BORDER) for mask in (level.ink, level.drawing))
    edges = Edges(ink, min(stroke_width(drawing), 2 * WORKING_STROKE))
    anchors = find_anchors(Edges(drawing, edges.width), LARGEST)
    templates, poses = propose(legend, edges, anchors, (level.smallest, LARGEST))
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
        found, detail, explained, overrun, length, reach = measures[index].tolist()
        pen = max(1.0, (2 * reach - 1) * zoom)
        template = legend.templates[templates[index]]
        pose = poses[index].copy()
        yield Match(template, pose, found, detail, explained, overrun, length * zoom, pen, zoom)


def _distinct(templates: Ints, poses: Floats, scores: Floats) -> Ints:
    """Many anchors lead to one pose: keep the best of each template in each small cell."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    extents = np.abs(poses[order, :, :2]).sum(axis=2)
    cells = np.column_stack([templates[order], poses[order, :, 2] // 6, extents // 12])
    return order[np.unique(cells, axis=0, return_index=True)[1]]
