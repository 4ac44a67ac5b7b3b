"""Look for every template all over a sheet: tile by tile, and at halved sizes for large symbols."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.progress import Progress, silent
from latticedb.spotting.anchors import Kind, find_anchors
from latticedb.spotting.boxes import Box
from latticedb.spotting.edges import Edges
from latticedb.spotting.fitting import EXPLAINED, FOUND, fit_poses, tolerance
from latticedb.spotting.ink import stroke_width
from latticedb.spotting.proposals import propose, size_and_stretch
from latticedb.spotting.pyramid import LARGEST, WORKING_STROKE, Level, Window, windows
from latticedb.spotting.templates import Legend, Template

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
        doubt = max(0.0, 0.75 - self.detail) + 0.7 * self.overrun**2
        return float(self.found * self.explained**0.5 * stretch**-0.15 * (1 - doubt))

    @cached_property
    def hull(self) -> Floats:
        return self.template.hull @ self.pose[:, :2].T + self.pose[:, 2]

    @cached_property
    def box(self) -> Box:
        low, high = self.hull.min(axis=0) - self.pen / 2, self.hull.max(axis=0) + self.pen / 2
        return Box(*(round(side + 0.5) for side in (*low.tolist(), *high.tolist())))


def find_matches(
    legend: Legend,
    levels: Sequence[Level],
    kinds: Collection[Kind] = tuple(Kind),
    progress: Progress = silent,
) -> list[Match]:
    """Every place where a template fits passably, from anchors of these kinds."""
    tiles = [(level, window) for level in levels for window in windows(level.ink)]
    matches: list[Match] = []
    for done, (level, window) in enumerate(tiles):
        progress("Searching the sheet", done, len(tiles))
        if level.drawing[window].any():
            matches.extend(_search_tile(legend, level, window, kinds))
    progress("Searching the sheet", len(tiles), len(tiles))
    return matches


def _search_tile(
    legend: Legend, level: Level, window: Window, kinds: Collection[Kind]
) -> Iterator[Match]:
    ink, drawing = (np.pad(mask[window], _BORDER) for mask in (level.ink, level.drawing))
    edges = Edges(ink, min(stroke_width(drawing), 2 * WORKING_STROKE))
    anchors = find_anchors(Edges(drawing, edges.width), LARGEST, kinds)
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
