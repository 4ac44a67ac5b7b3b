"""Look for every template all over a sheet, tile by tile and level by level.

Text gives no anchors, but a row of symbols that only looks like text does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.messages import Progress, silent
from latticedb.spotting.anchors import components, find_anchors
from latticedb.spotting.boxes import Box
from latticedb.spotting.edges import Edges
from latticedb.spotting.fitting import (
    EXTRA,
    LENGTH,
    LETTERED,
    MISSING,
    REACH,
    UNLIKE,
    fit_poses,
    tolerance,
)
from latticedb.spotting.ink import Mask, connected, stroke_width
from latticedb.spotting.proposals import propose, size_and_stretch, sweep
from latticedb.spotting.pyramid import LARGEST, SMALLEST, WORKING_STROKE, Level, Window, tiles
from latticedb.spotting.templates import Legend, Template
from latticedb.spotting.text import written_lines

MOST_SCALE = 4.5
"""How many times larger or smaller than an example's own sheet another may be plotted."""

_BLANK = 30  # of 255: a template's tone away from its strokes
_BORDER = 6  # pixels of paper around a tile, so that ink at its rim has edges
_MOST_MISSING = 0.3  # share of a template's edges; with more, a match is not even doubtful
_MOST_ROWS = 4096  # poses whose tones are read together; OpenCV takes under 2 ** 15
_SAME_CENTRE, _SAME_EXTENT = 6, 12  # pixels within which two poses of a template are one

# When a line of marks is symbols and not text. Letters fit loosely, so all three are strict.
_CLOSE_FIT = 0.12  # the shares missing and extra together
_MOST_STRETCH = 1.2  # ratio of the two scales
_MOSTLY = 0.7  # share of the line's ink


@dataclass(frozen=True, eq=False)
class Match:
    """A template laid on the sheet. Lengths are in the sheet's pixels, but for `measures`."""

    template: Template
    pose: Floats
    measures: Floats
    """As `fit_poses` gives them."""
    zoom: float
    """The sheet's pixels in one pixel of the size at which it was found."""
    size: float
    stretch: float
    """As `size_and_stretch` gives them."""

    @property
    def scale(self) -> float:
        return self.size / self.template.diameter

    @property
    def tolerance(self) -> float:
        return self.zoom * tolerance(self.size / self.zoom)

    @property
    def length(self) -> float:
        return float(self.measures[LENGTH] * self.zoom)

    @property
    def pen(self) -> float:
        return max(1.0, float(2 * self.measures[REACH] - 1) * self.zoom)

    @cached_property
    def hull(self) -> Floats:
        return self.template.hull_at(self.pose)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.template.outline @ self.pose[:, :2].T + self.pose[:, 2], self.pen)


def find_matches(
    legend: Legend,
    levels: Sequence[Level],
    scale: float = 1.0,
    *,
    anchored: bool = True,
    progress: Progress = silent,
) -> list[Match]:
    """Every place where a template fits passably.

    Sized templates are swept over the sheet at `scale` times their size. If `anchored`, all
    templates are also laid on its anchors.
    """
    return [
        match
        for level, window in tiles(levels, "Searching the sheet", progress)
        for match in _search_tile(legend, level, window, scale, anchored)
    ]


def without_text(legend: Legend, ink: Mask, stroke: float) -> Mask:
    """A line is no text if most of its ink is marks that fit a template closely."""
    marks, stats = connected(ink)
    lines, areas = written_lines(stats, stroke), stats[:, 4]
    # Most lines are settled by their largest mark.
    order = np.argsort(-areas, kind="stable")
    largest = order[np.unique(lines[order], return_index=True)[1][1:]]
    hopeful = largest[_close_fits(legend, marks, stats, largest, stroke)]
    tried = np.flatnonzero(np.isin(lines, lines[hopeful]))
    fitting = tried[_close_fits(legend, marks, stats, tried, stroke)]
    inked = np.bincount(lines, areas)
    is_text = np.bincount(lines[fitting], areas[fitting], len(inked)) < _MOSTLY * inked
    drawing, pixels = np.zeros_like(ink), np.flatnonzero(ink.view(bool))
    drawing.ravel()[pixels] = ~(is_text[lines] & (lines > 0))[marks.ravel()[pixels]]
    return drawing


def _search_tile(
    legend: Legend, level: Level, window: Window, scale: float, anchored: bool
) -> Iterator[Match]:
    zoom = float(level.zoom.mean())
    sizes = _sizes(legend, zoom, level.smallest)
    swept = [
        (number, size, (one.pen * scale / zoom + 1) / 2)
        for number, one in enumerate(legend.templates)
        if one.sized and level.sweeps(size := one.diameter * scale / zoom)
    ]
    anchored &= bool((sizes[:, 0] <= sizes[:, 1]).any())
    if not (anchored or swept):
        return
    ink, drawing = (np.pad(mask[window], _BORDER) for mask in (level.ink, level.drawing))
    edges = Edges(ink, min(stroke_width(drawing), 2 * WORKING_STROKE), level.speckled)
    unlettered = Edges(drawing, edges.width)
    proposed = [(*sweep(legend, edges, *one), one[2]) for one in swept]
    if anchored:
        anchors = find_anchors(unlettered, LARGEST)
        proposed.append((*propose(legend, edges, anchors, sizes), edges.reach))
    origin = np.array([window[1].start, window[0].start]) - _BORDER + 0.5
    lettering = ink - drawing
    for templates, poses, reach in proposed:
        measures = _fitted(legend, edges, lettering, templates, poses, reach, _MOST_MISSING)
        kept = _distinct(templates, poses, measures)
        templates, poses, measures = templates[kept], poses[kept], measures[kept]
        on_sheet = poses.copy()
        on_sheet[:, :, 2] += origin
        on_sheet *= level.zoom[:, None]
        on_sheet[:, :, 2] -= 0.5
        wordy = measures[:, LETTERED] > _MOST_MISSING / 2
        for number in set(templates.tolist()):
            rows, template = np.flatnonzero(templates == number), legend.templates[number]
            for own in np.array_split(rows, 1 + len(rows) // _MOST_ROWS):
                measures[own, UNLIKE] = _unlike(template, poses[own], wordy[own], edges, unlettered)
        for number, pose, row in zip(templates.tolist(), on_sheet, measures, strict=True):
            yield Match(legend.templates[number], pose, row, zoom, *size_and_stretch(pose))


def _sizes(legend: Legend, zoom: float, smallest: float) -> Floats:
    """Each template's least and greatest diameter on a level."""
    spans = [
        (one.diameter / MOST_SCALE, one.diameter * MOST_SCALE) if one.sized else (0, np.inf)
        for one in legend.templates
    ]
    return np.asarray(np.clip(np.divide(spans, zoom), [smallest, 0], [np.inf, LARGEST]))


def _close_fits(
    legend: Legend, marks: NDArray[np.int32], stats: NDArray[np.int32], tried: Ints, stroke: float
) -> Bools:
    """Whether a template fits each of these marks. They are set side by side, to save room."""
    fitting = np.zeros(len(tried), bool)
    if not len(tried):
        return fitting
    starts = np.cumsum([_BORDER, *(stats[tried, 2] + 2 * _BORDER)])
    strip = np.zeros((stats[tried, 3].max() + 2 * _BORDER, starts[-1]), np.uint8)
    for mark, start in zip(tried.tolist(), starts.tolist(), strict=False):
        x, y, width, height, _ = stats[mark].tolist()
        own = marks[y : y + height, x : x + width] == mark
        strip[_BORDER : _BORDER + height, start : start + width] = own
    edges, sizes = Edges(strip, stroke), np.tile([SMALLEST, LARGEST], (len(legend.templates), 1))
    templates, poses = propose(legend, edges, components(edges), sizes)
    measures = _fitted(legend, edges, 0 * strip, templates, poses, edges.reach, _CLOSE_FIT)
    for pose in poses[_misfits(measures) < _CLOSE_FIT]:
        if size_and_stretch(pose)[1] < _MOST_STRETCH:
            fitting[np.searchsorted(starts[1:-1] - _BORDER, pose[0, 2])] = True
    return fitting


def _fitted(
    legend: Legend,
    edges: Edges,
    lettering: Mask,
    templates: Ints,
    poses: Floats,
    reach: float,
    most: float,
) -> Floats:
    """Fit the poses in place, and give their measures."""
    measures = np.zeros((len(poses), REACH + 1))
    measures[:, REACH] = reach
    if len(poses):
        fit_poses(
            templates, poses, legend.probes, legend.beyond, legend.distances, legend.areas,
            edges.codes, edges.marks, lettering, most, measures,
        )  # fmt: skip
    return measures


def _unlike(
    template: Template, poses: Floats, wordy: Bools, edges: Edges, unlettered: Edges
) -> Floats:
    """For each pose, 1 less the correlation of the template's tones with the sheet's.

    Writing in a symbol is passed over, but not the rest of a word that seems one: a `wordy` match.
    """
    points, ours = template.tones[None, :, :2].astype(np.float32), template.tones[:, 2]
    x, y = cv2.split(np.vstack([cv2.transform(points, pose) for pose in poses]))
    on, off = (cv2.remap(one.tones, x, y, cv2.INTER_LINEAR) for one in (edges, unlettered))
    seen = np.where((ours > _BLANK) | wordy[:, None], on, off)
    ours, theirs = ours - ours.mean(), seen - seen.mean(axis=1, keepdims=True)
    spreads = np.sqrt((ours @ ours) * np.einsum("ij,ij->i", theirs, theirs))
    return np.asarray(1 - theirs @ ours / np.maximum(spreads, 1))


def _misfits(measures: Floats) -> Floats:
    return np.where(measures[:, LENGTH] > 0, measures[:, MISSING] + measures[:, EXTRA], np.inf)


def _distinct(templates: Ints, poses: Floats, measures: Floats) -> Ints:
    """Many proposals lead to one pose: keep the best of each template in each small cell."""
    order = np.argsort(_misfits(measures), kind="stable")[: np.count_nonzero(measures[:, LENGTH])]
    extents = np.abs(poses[order, :, :2]).sum(axis=2)
    cells = np.column_stack(
        [templates[order], poses[order, :, 2] // _SAME_CENTRE, extents // _SAME_EXTENT]
    )
    return order[np.unique(cells, axis=0, return_index=True)[1]]
