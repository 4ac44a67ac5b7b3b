"""Edge-based template matching on a sheet's pixels, over an image pyramid and tile by tile.

On each tile, `edges` finds the oriented edges, `anchors` the parts that suggest a pose, `sifting`
rejects most poses cheaply, and `fitting` refines the rest. Text is left out when anchors are found,
unless it is really a row of symbols.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Grey, Ints, first_of_equal_rows
from latticedb.formats.phrases import Phrase
from latticedb.messages import Progress
from latticedb.spotting.proposing.cascade import propose, size_and_stretch, sweep
from latticedb.spotting.proposing.crowding import refuse_if_crowded
from latticedb.spotting.proposing.fitting import fit_poses
from latticedb.spotting.proposing.pyramid import (
    LARGEST,
    WORKING_STROKE,
    Level,
    Window,
    levels_of,
    tiles,
)
from latticedb.spotting.raster.anchors import components, find_anchors
from latticedb.spotting.raster.edges import Edges
from latticedb.spotting.raster.ink import Mask, connected, inked_part, stroke_width
from latticedb.spotting.raster.text import written_lines
from latticedb.spotting.templates.template import (
    NX,
    SMALLEST,
    WRITTEN,
    Legend,
    Proposal,
    Template,
)

_BORDER = 6  # pixels of paper around a tile, so that ink at its rim has edges
_MOST_MISSING = 0.35  # share of a template's edges; with more, a pose is not worth comparing
_MOST_MISSING_IF_LOOSE = 0.28  # less, since a template that may have any size fits more by chance
# Two poses of a template are duplicates if they agree to within so many pixels in both of these.
_SAME_CENTRE = 6
_SAME_EXTENT = 12

# A line of text is really a row of symbols if most of it fits templates closely. Letters can fit
# a template loosely, so all three limits are strict.
_CLOSE_FIT = 0.08  # share of the template's edges that are missing
_MOST_STRETCH = 1.2  # ratio of the two scales
_FITTING_INK = 0.7  # share of the line's ink

Scales = Mapping[Template, tuple[float, float]]
"""The least and the greatest scale at which each of some templates is sought."""


@dataclass(frozen=True, eq=False)
class PixelSearch:
    """The ink of a page, ready to be searched for the templates of a legend."""

    legend: Legend
    page: Grey
    """The part of the sheet that has ink. Tiles and grids start there, and so move with it."""
    corner: tuple[int, int]
    """Where that part begins on the sheet."""
    levels: list[Level]

    @classmethod
    def of(
        cls, legend: Legend, page: Grey, phrases: Sequence[Phrase], grid_point: Ints | None = None
    ) -> Self:
        """The page is dark on white. `grid_point` is as for `inked_part`."""
        least = min((one.diameter for one in legend.templates if one.sized), default=math.inf)
        inked, (x, y) = inked_part(page, grid_point)
        # The box of an annotation is too loose to say which ink is its letters.
        words = [np.subtract(one.box, (x, y, x, y)) for one in phrases if not one.is_annotation]
        levels = levels_of(inked, partial(_without_text, legend), words, least)
        return cls(legend, inked, (x, y), levels)

    def proposals(
        self, anchored: Scales, swept: Mapping[Template, float], progress: Progress
    ) -> list[Proposal]:
        """The poses at which templates fit well enough to be compared, each template's best first.

        The `anchored` templates are laid on the sheet's anchors, at any angle and within a range of
        scales. The `swept` ones slide over the sheet at one scale, in their square poses.
        """
        fits: dict[Template, list[tuple[float, Proposal]]] = {}
        for level, window in tiles(self.levels, "Searching the sheet", progress):
            for missing, proposal in _search_tile(self.legend, level, window, anchored, swept):
                proposal.pose[:, 2] += self.corner
                own = fits.setdefault(proposal.template, [])
                own.append((missing, proposal))
                refuse_if_crowded(proposal.template.label, len(own))
        best = (sorted(own, key=lambda fit: fit[0]) for own in fits.values())
        return [proposal for own in best for _, proposal in own]


def _search_tile(
    legend: Legend, level: Level, window: Window, anchored: Scales, swept: Mapping[Template, float]
) -> Iterator[tuple[float, Proposal]]:
    """The proposals on one tile, each after the share of its edges that is missing."""
    zoom = float(level.zoom.mean())
    # A template that is not anchored gets the empty range of scales, from 1 to 0.
    spans = [np.multiply(anchored.get(one, (1, 0)), one.diameter) for one in legend.templates]
    sizes = np.clip(np.divide(spans, zoom), [level.smallest, 0], [np.inf, LARGEST])
    sweeps = [
        (number, size, (one.pen * swept[one] / zoom + 1) / 2)
        for number, one in enumerate(legend.templates)
        if one in swept and level.sweeps(size := one.diameter * swept[one] / zoom)
    ]
    has_anchored = bool((sizes[:, 0] <= sizes[:, 1]).any())
    if not (has_anchored or sweeps):
        return
    ink, drawing = (np.pad(mask[window], _BORDER) for mask in (level.ink, level.drawing))
    edges = Edges(ink, min(stroke_width(drawing), 2 * WORKING_STROKE), level.speckled)
    proposed = [(*sweep(legend, edges, *one), one[2]) for one in sweeps]
    if has_anchored:
        anchors = find_anchors(Edges(drawing, edges.width), LARGEST)
        proposed.append((*propose(legend, edges, anchors, sizes), edges.reach))
    corner = np.array([window[1].start, window[0].start]) - _BORDER + 0.5
    lettering = ink - drawing
    sized = [one.sized for one in legend.templates]
    most_missing = np.where(sized, _MOST_MISSING, _MOST_MISSING_IF_LOOSE)
    for numbers, poses, reach in proposed:
        reaches, missing = _fitted(legend, edges, numbers, poses, reach)
        fits = np.flatnonzero(missing <= most_missing[numbers])
        fits = fits[_best_of_duplicates(numbers[fits], poses[fits], missing[fits])]
        counts = np.bincount(numbers[fits], minlength=1)
        commonest = legend.templates[int(counts.argmax())]
        refuse_if_crowded(commonest.label, int(counts.max()), on_one_tile=True)
        for at in fits.tolist():
            template = legend.templates[numbers[at]]
            pose = poses[at] * level.zoom[:, None]
            pose[:, 2] += corner * level.zoom - 0.5
            pen = max(1.0, float(2 * reaches[at] - 1) * zoom)
            lettered = _share_on(lettering, template, poses[at])
            yield float(missing[at]), Proposal(template, pose, pen, lettered)


def _fitted(
    legend: Legend, edges: Edges, numbers: Ints, poses: Floats, reach: float
) -> tuple[Floats, Floats]:
    """Fit the poses in place. Gives each one's reach, and the share of its edges missing."""
    reaches = np.full(len(poses), float(reach))
    missing = np.ones(len(poses))
    if len(poses):
        fit_poses(numbers, poses, legend.probes, edges.codes, reaches, missing)
    return reaches, missing


def _best_of_duplicates(numbers: Ints, poses: Floats, missing: Floats) -> Ints:
    """Fitting brings many poses together: keep the best of each template in each small cell."""
    order = np.argsort(missing, kind="stable")
    extents = np.abs(poses[order, :, :2]).sum(axis=2)
    cells = np.column_stack(
        [numbers[order], poses[order, :, 2] // _SAME_CENTRE, extents // _SAME_EXTENT]
    )
    return order[first_of_equal_rows(cells)]


def _share_on(mask: Mask, template: Template, pose: Floats) -> float:
    """The share of the probes of the template's body that this pose lays on the mask."""
    points = template.probes[template.probes[:, WRITTEN] == 0, :NX] @ pose[:, :2].T + pose[:, 2]
    x, y = np.rint(points).astype(np.intp).T
    return float(mask.take(y * mask.shape[1] + x, mode="clip").mean())


def _without_text(legend: Legend, ink: Mask, stroke: float) -> Mask:
    """The ink without its lines of text. A line stays if most of it fits templates closely."""
    marks, stats = connected(ink)
    lines = written_lines(stats, stroke)
    areas = stats[:, 4]
    # To save time, a line's other marks are tried only if its largest one fits a template.
    order = np.argsort(-areas, kind="stable")
    largest = order[np.unique(lines[order], return_index=True)[1][1:]]
    hopeful = largest[_close_fits(legend, marks, stats, largest, stroke)]
    tried = np.flatnonzero(np.isin(lines, lines[hopeful]))
    fitting = tried[_close_fits(legend, marks, stats, tried, stroke)]
    inked = np.bincount(lines, areas)
    is_text = np.bincount(lines[fitting], areas[fitting], len(inked)) < _FITTING_INK * inked
    drawing = np.zeros_like(ink)
    pixels = np.flatnonzero(ink.view(bool))
    drawing.ravel()[pixels] = ~(is_text[lines] & (lines > 0))[marks.ravel()[pixels]]
    return drawing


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
    edges = Edges(strip, stroke)
    sizes = np.tile([SMALLEST, LARGEST], (len(legend.templates), 1))
    numbers, poses = propose(legend, edges, components(edges), sizes)
    _, missing = _fitted(legend, edges, numbers, poses, edges.reach)
    for pose in poses[missing < _CLOSE_FIT]:
        if size_and_stretch(pose)[1] < _MOST_STRETCH:
            fitting[np.searchsorted(starts[1:-1] - _BORDER, pose[0, 2])] = True
    return fitting
