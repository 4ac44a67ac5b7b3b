"""Edge-based template matching on a sheet's pixels, over an image pyramid and tile by tile.

On each tile, `edges` finds the oriented edges, `anchors` the parts that suggest a pose, `cascade`
rejects most poses cheaply, and `fitting` refines the rest. Text is left out when anchors are found,
unless it is really a row of symbols.

A level of the pyramid has two masks: all its `ink`, and its `graphics`, which is the ink without
the text.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Grey, Ints, first_of_equal_rows
from latticedb.formats.phrases import Phrase
from latticedb.messages import Progress
from latticedb.spotting.proposing.cascade import (
    poses_from_anchors,
    poses_from_sweep,
    size_and_stretch,
)
from latticedb.spotting.proposing.crowding import refuse_if_crowded
from latticedb.spotting.proposing.fitting import fit_poses
from latticedb.spotting.proposing.pyramid import (
    LARGEST,
    WORKING_STROKE,
    PyramidLevel,
    Window,
    levels_of,
    tiles,
)
from latticedb.spotting.raster.anchors import components, find_anchors
from latticedb.spotting.raster.edges import Edges
from latticedb.spotting.raster.ink import Mask, connected, inked_part, stroke_width
from latticedb.spotting.raster.text import written_lines
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.template import POINT, SMALLEST, WRITTEN, Proposal, Template

_BORDER = 6  # pixels of paper around a tile, so that ink at its rim has edges
_MOST_MISSING = 0.35  # share of a template's edges; with more, a pose is not worth comparing
# Less, since a template that may have any size fits more by chance.
_MOST_MISSING_AT_ANY_SIZE = 0.28
# Two poses of a template are duplicates if they agree to within so many pixels in both of these.
_SAME_CENTRE = 6
_SAME_EXTENT = 12  # the width and the height of the box around the template's posed unit square

# A line of text is really a row of symbols if most of it fits templates closely. Letters can fit
# a template roughly, so all three limits are strict.
_CLOSE_FIT = 0.08  # share of the template's edges that are missing
_MOST_STRETCH = 1.2  # ratio of the two scales
_FITTING_INK = 0.7  # share of the line's ink

Scales = Mapping[Template, tuple[float, float]]
"""The least and the greatest scale at which each of some templates is sought."""


@dataclass(frozen=True, eq=False)
class PixelSearch:
    """The ink of a sheet, ready to be searched for the templates of a bank."""

    bank: TemplateBank
    grey: Grey
    """The part of the sheet that has ink. Tiles and grids start there, and so move with it."""
    corner: tuple[int, int]
    """Where that part begins on the sheet."""
    levels: list[PyramidLevel]

    @classmethod
    def of(
        cls,
        bank: TemplateBank,
        grey: Grey,
        phrases: Sequence[Phrase],
        grid_point: Ints | None = None,
    ) -> Self:
        """The image is dark on white. `grid_point` is as for `inked_part`."""
        least_diameter = min(
            (one.diameter for one in bank.templates if one.has_known_size), default=math.inf
        )
        inked, (x, y) = inked_part(grey, grid_point)
        # The box of an annotation is too rough to say which ink is its letters.
        words = [np.subtract(one.box, (x, y, x, y)) for one in phrases if not one.is_annotation]
        levels = levels_of(inked, partial(_without_text, bank), words, least_diameter)
        return cls(bank, inked, (x, y), levels)

    def proposals(
        self, anchored: Scales, swept: Mapping[Template, float], progress: Progress
    ) -> list[Proposal]:
        """The poses at which templates fit well enough to be compared, each template's best first.

        The `anchored` templates are laid on the sheet's anchors, at any angle and within a range of
        scales. The `swept` ones slide over the sheet at one scale, in axis-aligned poses.
        """
        fits: dict[Template, list[tuple[float, Proposal]]] = {}
        for level, window in tiles(self.levels, "Searching the sheet", progress):
            for missing, proposal in _search_tile(self.bank, level, window, anchored, swept):
                proposal.pose[:, 2] += self.corner
                own = fits.setdefault(proposal.template, [])
                own.append((missing, proposal))
                refuse_if_crowded(proposal.template.label, len(own))
        best = (sorted(own, key=lambda fit: fit[0]) for own in fits.values())
        return [proposal for own in best for _, proposal in own]


class _Hypotheses(NamedTuple):
    """Poses on one tile that have passed the cascade, and the half width to begin fitting with."""

    template_indices: Ints
    poses: Floats
    half_width: float


def _search_tile(
    bank: TemplateBank,
    level: PyramidLevel,
    window: Window,
    anchored: Scales,
    swept: Mapping[Template, float],
) -> Iterator[tuple[float, Proposal]]:
    """The proposals on one tile, each after the share of its edges that is missing."""
    sizes = _anchored_sizes(bank, level, anchored)
    has_anchored = bool((sizes[:, 0] <= sizes[:, 1]).any())
    sweeps = list(_sweeps(bank, level, swept))
    if not (has_anchored or sweeps):
        return

    ink = np.pad(level.ink[window], _BORDER)
    graphics = np.pad(level.graphics[window], _BORDER)
    edges = Edges(ink, min(stroke_width(graphics), 2 * WORKING_STROKE), level.is_speckled)
    hypotheses = [
        _Hypotheses(*poses_from_sweep(bank, edges, template_index, size, half_width), half_width)
        for template_index, size, half_width in sweeps
    ]
    if has_anchored:
        anchors = find_anchors(Edges(graphics, edges.width), LARGEST)
        hypotheses.append(
            _Hypotheses(*poses_from_anchors(bank, edges, anchors, sizes), edges.half_width)
        )

    # Poses measure from a pixel's middle, but scaling holds its corner still. So half a pixel is
    # added here, and taken off again after the scaling.
    corner = np.array([window[1].start, window[0].start]) - _BORDER + 0.5
    text = ink - graphics
    for template_indices, poses, half_width in hypotheses:
        half_widths, missing = _fitted(bank, edges, template_indices, poses, half_width)
        for at in _good_fits(bank, template_indices, poses, missing).tolist():
            template = bank.templates[template_indices[at]]
            on_sheet = poses[at] * level.reduction[:, None]
            on_sheet[:, 2] += corner * level.reduction - 0.5
            pen_width = max(1.0, float(2 * half_widths[at] - 1) * level.mean_reduction)
            share_on_text = _share_on(text, template, poses[at])
            yield float(missing[at]), Proposal(template, on_sheet, pen_width, share_on_text)


def _anchored_sizes(bank: TemplateBank, level: PyramidLevel, anchored: Scales) -> Floats:
    """Templates × 2: the least and the greatest diameter that is sought, in the level's pixels."""
    # A template that is not anchored gets the empty range of scales, from 1 to 0.
    on_sheet = [np.multiply(anchored.get(one, (1, 0)), one.diameter) for one in bank.templates]
    sizes = np.divide(on_sheet, level.mean_reduction)
    sizes[:, 0] = np.maximum(sizes[:, 0], level.smallest)
    sizes[:, 1] = np.minimum(sizes[:, 1], LARGEST)
    return sizes


def _sweeps(
    bank: TemplateBank, level: PyramidLevel, swept: Mapping[Template, float]
) -> Iterator[tuple[int, float, float]]:
    """The index, diameter and half width of each template that is swept over this level."""
    for template_index, template in enumerate(bank.templates):
        if template in swept:
            size = template.diameter * swept[template] / level.mean_reduction
            pen_width = template.pen_width * swept[template] / level.mean_reduction
            if level.is_finest_for(size):
                yield template_index, size, (pen_width + 1) / 2


def _good_fits(bank: TemplateBank, template_indices: Ints, poses: Floats, missing: Floats) -> Ints:
    """The indices of the fitted poses that miss few enough edges, without duplicates."""
    has_known_size = [one.has_known_size for one in bank.templates]
    most_missing = np.where(has_known_size, _MOST_MISSING, _MOST_MISSING_AT_ANY_SIZE)
    fits = np.flatnonzero(missing <= most_missing[template_indices])
    fits = fits[_best_of_duplicates(template_indices[fits], poses[fits], missing[fits])]
    counts = np.bincount(template_indices[fits], minlength=1)
    commonest = bank.templates[int(counts.argmax())]
    refuse_if_crowded(commonest.label, int(counts.max()), on_one_tile=True)
    return fits


def _fitted(
    bank: TemplateBank, edges: Edges, template_indices: Ints, poses: Floats, half_width: float
) -> tuple[Floats, Floats]:
    """Fit the poses in place. Gives each one's half width, and the share of its edges missing."""
    half_widths = np.full(len(poses), float(half_width))
    missing = np.ones(len(poses))
    if len(poses):
        fit_poses(template_indices, poses, bank.probes, edges.codes, half_widths, missing)
    return half_widths, missing


def _best_of_duplicates(template_indices: Ints, poses: Floats, missing: Floats) -> Ints:
    """Fitting brings many poses together: keep the best of each template in each small cell."""
    order = np.argsort(missing, kind="stable")
    extents = np.abs(poses[order, :, :2]).sum(axis=2)
    cells = np.column_stack(
        [template_indices[order], poses[order, :, 2] // _SAME_CENTRE, extents // _SAME_EXTENT]
    )
    return order[first_of_equal_rows(cells)]


def _share_on(mask: Mask, template: Template, pose: Floats) -> float:
    """The share of the probes of the template's body that this pose lays on the mask."""
    points = template.probes[template.probes[:, WRITTEN] == 0, POINT] @ pose[:, :2].T + pose[:, 2]
    x, y = np.rint(points).astype(np.intp).T
    return float(mask.take(y * mask.shape[1] + x, mode="clip").mean())


def _without_text(bank: TemplateBank, ink: Mask, stroke: float) -> Mask:
    """The ink without its lines of text. A line stays if most of it fits templates closely."""
    mark_at, stats = connected(ink)
    areas = stats[:, 4]  # A mark's row is its x, y, width, height and area.
    line_of_mark = written_lines(stats, stroke)  # 0 for a mark that is in no line

    # To save time, a line's other marks are tried only if its largest one fits a template.
    largest_first = np.argsort(-areas, kind="stable")
    _, first_of_line = np.unique(line_of_mark[largest_first], return_index=True)
    largest = largest_first[first_of_line[1:]]
    hopeful = largest[_close_fits(bank, mark_at, stats, largest, stroke)]
    tried = np.flatnonzero(np.isin(line_of_mark, line_of_mark[hopeful]))
    fitting = tried[_close_fits(bank, mark_at, stats, tried, stroke)]

    line_ink = np.bincount(line_of_mark, areas)
    fitting_ink = np.bincount(line_of_mark[fitting], areas[fitting], len(line_ink))
    is_text_line = fitting_ink < _FITTING_INK * line_ink
    is_text_mark = is_text_line[line_of_mark] & (line_of_mark > 0)
    graphics = np.zeros_like(ink)
    pixels = np.flatnonzero(ink.view(bool))
    graphics.ravel()[pixels] = ~is_text_mark[mark_at.ravel()[pixels]]
    return graphics


def _close_fits(
    bank: TemplateBank,
    mark_at: NDArray[np.int32],
    stats: NDArray[np.int32],
    tried: Ints,
    stroke: float,
) -> Bools:
    """Whether a template fits each of these marks. They are set side by side, to save room."""
    fitting = np.zeros(len(tried), bool)
    if not len(tried):
        return fitting
    starts = np.cumsum([_BORDER, *(stats[tried, 2] + 2 * _BORDER)])
    strip = np.zeros((stats[tried, 3].max() + 2 * _BORDER, starts[-1]), np.uint8)
    for mark, start in zip(tried.tolist(), starts.tolist(), strict=False):
        x, y, width, height, _ = stats[mark].tolist()
        own = mark_at[y : y + height, x : x + width] == mark
        strip[_BORDER : _BORDER + height, start : start + width] = own
    edges = Edges(strip, stroke)
    sizes = np.tile([SMALLEST, LARGEST], (len(bank.templates), 1))
    template_indices, poses = poses_from_anchors(bank, edges, components(edges), sizes)
    _, missing = _fitted(bank, edges, template_indices, poses, edges.half_width)
    for pose in poses[missing < _CLOSE_FIT]:
        if size_and_stretch(pose)[1] < _MOST_STRETCH:
            fitting[np.searchsorted(starts[1:-1] - _BORDER, pose[0, 2])] = True
    return fitting
