"""Verification of proposals by normalised cross-correlation and by oriented edges.

Each proposed place is resampled from the sheet's pixels into a patch in its example's frame,
whichever search proposed it. The `Differences` measured there are what the score is computed from.

The other side of the comparison is an `Appearance`: the template drawn as a patch, at about the
place's size and with its pen. Its masks say where to measure. `inside` is the convex hull of its
ink, `footprint` adds a rim of paper to that, and `skeleton` is the middle of its lines.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints, Pixels
from latticedb.formats.colour import as_grey, differs_from_paper, paper_colour
from latticedb.spotting.boxes import Box
from latticedb.spotting.raster.colours import (
    Ink,
    Tones,
    absorbed,
    colour_name,
    has_dark_paper,
    ink_of,
    tints,
    with_channels,
)
from latticedb.spotting.raster.ink import numbered
from latticedb.spotting.raster.patches import (
    INKED,
    Gradients,
    Value,
    blurred,
    grown,
    resampled,
    standardised,
    unshared,
)
from latticedb.spotting.scoring.appearance import Appearance
from latticedb.spotting.templates.template import Proposal, strengths_of_lines

Item = TypeVar("Item")

_BATCH_PIXELS = 150_000  # of patches compared at once; more would not stay in the cache
_PAPER_RANK = 0.8  # a patch's paper is lighter than this share of its pixels
_FAINTEST = 0.03  # the least amount of ink that is taken for a line
# A symbol is of one kind of ink if coloured or colourless ink alone gives this share of its ink.
_ONE_KIND_OF_INK = 0.93
# Changes of tone in a pixel. A faint edge can show that a line is there, but only a strong one
# counts as a line too many, so that a pale background does no harm.
_FAINT_EDGE = 0.04
_STRONG_EDGE = 0.14
# `Differences.overrun` is a share of at least this many probes, so one stray line weighs little.
_LEAST_OVERRUN_PROBES = 24
_SAMPLED_ROWS = 400  # that stand for the sheet in its statistics
_SOME_COLOUR = 0.002  # share of a sheet's ink that is coloured, from which it is in colour


@dataclass(frozen=True, eq=False)
class Rendering:
    """A sheet's pixels, and what holds for all of them."""

    pixels: Pixels

    @cached_property
    def paper(self) -> Pixels:
        return paper_colour(self.pixels)

    @cached_property
    def is_dark(self) -> bool:
        return has_dark_paper(as_grey(self._rows, self.paper))

    @cached_property
    def has_colour(self) -> bool:
        lines = self._ink.whole > INKED / 2
        return bool(self._ink.coloured[lines].sum() > _SOME_COLOUR * self._ink.whole[lines].sum())

    @cached_property
    def strength(self) -> float:
        """The amount of its strongest ink, which is less than 1 on a faint scan."""
        return max(float(self._ink.whole.max(initial=0)), _FAINTEST)

    def colour_in(self, box: Box) -> str:
        """The name of the commonest colour of the ink in a box."""
        window = with_channels(self.pixels[box.y0 : box.y1, box.x0 : box.x1])
        channels = absorbed(window, np.median(window, axis=(0, 1)), self.is_dark)
        whole = ink_of(channels).whole
        is_line = whole >= INKED * whole.max()
        return colour_name(np.stack([one[is_line] for one in channels], axis=1), self.is_dark)

    @property
    def _rows(self) -> Pixels:
        return self.pixels[:: max(1, len(self.pixels) // _SAMPLED_ROWS)]

    @cached_property
    def _ink(self) -> Ink:
        """The ink on the sampled rows, but for their bare paper."""
        rows = np.ascontiguousarray(self._rows)
        marked = rows.reshape(-1, len(self.paper))[differs_from_paper(rows, self.paper)]
        return ink_of(absorbed(marked, self.paper, self.is_dark))


class Differences(NamedTuple):
    """How a place differs from an example. But for `ink_strength`, each is 0 for an exact copy.

    An *NCC distance* is one less the normalised cross-correlation, and runs from 0 to 2.
    """

    ncc_distance: float
    """Between the two bodies' tones."""
    gradient_ncc_distance: float
    """Between their gradients, which is stricter."""
    missing_edges: float
    """The share of the example's edges that have none facing the same way within a pixel."""
    line_gaps: float
    """The share of the middle of its lines that has no ink within a pixel."""
    extra_edges: float
    """Other edges within the body, for each of the example's."""
    overrun: float
    """The share of its straight edges that run on, as a table's rules do past a cell."""
    stray_ink: float
    """Detached ink where the example is blank, for each unit of its own."""
    writing_ncc_distance: float
    """Between the place's writing and the example's, in its best pose."""
    unshared_writing: float
    """The writing that only one of the two has, for each unit of the example's."""
    tint_distance: float
    """The distance between the two tints, if the sheet is in colour."""
    ink_strength: float
    """How dark the place's lines are at their fullest, as a share of the sheet's darkest ink."""
    log_strength_ratio: float
    """The logarithm of the example's ink strength over the place's. Paler lines raise it."""
    log_ink_ratio: float
    """The logarithm of the example's total ink over the place's. Thinner lines raise it too."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """A proposal, with how the sheet there differs from the example's appearance."""

    proposal: Proposal
    appearance: Appearance
    differences: Differences
    is_in_colour: bool
    """Whether the sheet has colour at all."""
    tint: Floats
    writing_index: int
    """Which of the appearance's `writings` fits best."""

    @cached_property
    def to_sheet(self) -> Floats:
        """The 3 × 3 map from the patch's pixels to the sheet's."""
        return np.vstack([_to_sheet(self.proposal.pose, self.appearance), [0, 0, 1]])

    @cached_property
    def to_patch(self) -> Floats:
        """The inverse of `to_sheet`."""
        to_patch = np.eye(3)
        to_patch[:2] = cv2.invertAffineTransform(self.to_sheet[:2])
        return to_patch

    @property
    def expected(self) -> Tones:
        """The patch that an exact copy would give here."""
        return self.appearance.with_writing(self.writing_index)


def compare(rendering: Rendering, proposals: Sequence[Proposal]) -> list[Comparison]:
    """Measure each proposal. Those that share an appearance are batched, so the order changes."""
    batches = _batches((Appearance.of(one), one) for one in proposals)
    return [
        one for appearance, batch in batches for one in _compare_batch(rendering, appearance, batch)
    ]


def seen_patches(
    rendering: Rendering, comparisons: Iterable[Comparison]
) -> Iterator[tuple[Comparison, Tones]]:
    """Each comparison with the patch that the sheet gives, in another order."""
    for appearance, batch in _batches((one.appearance, one) for one in comparisons):
        channels, _ = _patches(rendering, appearance, [one.proposal for one in batch])
        yield from zip(batch, _own_ink(appearance, ink_of(channels))[0], strict=True)


def colour_names(rendering: Rendering, comparisons: Iterable[Comparison]) -> dict[Comparison, str]:
    """The name of the colour in which the sheet has each example's lines."""
    names = {}
    for appearance, batch in _batches((one.appearance, one) for one in comparisons):
        channels, _ = _patches(rendering, appearance, [one.proposal for one in batch])
        lines = np.flatnonzero((appearance.body > INKED) & ~appearance.leads)
        is_inked = _flat(_own_ink(appearance, ink_of(channels))[0])[:, lines] > INKED
        on_lines = np.stack([_flat(channel)[:, lines] for channel in channels], axis=-1)
        for one, pixels, chosen in zip(batch, on_lines, is_inked, strict=True):
            names[one] = colour_name(pixels[chosen], rendering.is_dark)
    return names


def _batches(
    items: Iterable[tuple[Appearance, Item]],
) -> Iterator[tuple[Appearance, list[Item]]]:
    groups = defaultdict(list)
    for appearance, item in items:
        groups[appearance].append(item)
    for appearance, own in groups.items():
        count = max(1, _BATCH_PIXELS // math.prod(appearance.shape))
        for start in range(0, len(own), count):
            yield appearance, own[start : start + count]


def _compare_batch(
    rendering: Rendering, appearance: Appearance, proposals: Sequence[Proposal]
) -> Iterator[Comparison]:
    """Measure places that share an appearance, as one stack of patches."""
    channels, papers = _patches(rendering, appearance, proposals)
    tones, line_tones = _own_ink(appearance, ink_of(channels))
    stray = _stray_marks(appearance, tones)
    body = tones * ~stray
    found_tints = _line_tints(rendering, appearance, channels, tones)
    writing_distances, unshared_writing, writing_indices = _writing_differences(appearance, tones)
    in_blanks = appearance.inside & ~appearance.writing_area
    ink = line_tones * body[:, appearance.near_body].sum(axis=1)
    ink_strengths = _place_strengths(rendering, proposals, papers)
    columns = _body_differences(appearance, body) | {
        "stray_ink": (tones * stray)[:, in_blanks].sum(axis=1) / appearance.tones.sum(),
        "line_gaps": (_under_lines(appearance, tones) < INKED).mean(axis=1),
        "writing_ncc_distance": writing_distances,
        "unshared_writing": unshared_writing,
        "tint_distance": np.linalg.norm(found_tints - appearance.template.tint, axis=1)
        * rendering.has_colour,
        "ink_strength": ink_strengths,
        "log_strength_ratio": np.log(appearance.template.ink_strength / ink_strengths),
        "log_ink_ratio": np.log(
            appearance.line_tone
            * appearance.body.sum()
            / np.maximum(ink / rendering.strength, _FAINTEST)
        ),
    }
    rows = np.column_stack([columns[name] for name in Differences._fields]).tolist()
    for proposal, row, tint, writing_index in zip(
        proposals, rows, found_tints, writing_indices.tolist(), strict=True
    ):
        yield Comparison(
            proposal, appearance, Differences(*row), rendering.has_colour, tint, writing_index
        )


def _line_tints(
    rendering: Rendering, appearance: Appearance, channels: list[Tones], tones: Tones
) -> Floats:
    """The tint of each patch along the example's lines. Fully inked pixels count most."""
    weights = _flat(tones)[:, appearance.skeleton] ** 2
    totals = [
        (_flat(channel)[:, appearance.skeleton] * weights).sum(axis=1) for channel in channels
    ]
    return tints(np.stack(totals, axis=1), rendering.is_dark)


def _to_sheet(poses: Floats, appearance: Appearance) -> Floats:
    """For a pose or a stack of them, the 2 × 3 map from the patch's pixels to the sheet's."""
    linear = poses[..., :2] / appearance.size
    shift = poses[..., 2] - linear @ appearance.to_patch[:2, 2]
    return np.concatenate([linear, shift[..., None]], axis=-1)


def _patches(
    rendering: Rendering, appearance: Appearance, proposals: Sequence[Proposal]
) -> tuple[list[Tones], Pixels]:
    """For each channel, a stack of patches of absorbed light; and each patch's own paper."""
    maps = _to_sheet(np.array([one.pose for one in proposals]), appearance)
    patches = np.array(
        [resampled(rendering.pixels, one, appearance.shape, cv2.BORDER_REPLICATE) for one in maps]
    ).reshape(len(proposals), *appearance.shape, -1)
    # Every third pixel each way is enough to find the paper: patches × channels × pixels.
    sample = np.moveaxis(patches[:, ::3, ::3], -1, 1).reshape(len(patches), patches.shape[-1], -1)
    rank = int(sample.shape[-1] * (1 - _PAPER_RANK if rendering.is_dark else _PAPER_RANK))
    paper = np.sort(sample, kind="stable")[..., rank]
    return absorbed(patches, paper[:, None, None], rendering.is_dark), paper


def _place_strengths(rendering: Rendering, proposals: Sequence[Proposal], papers: Pixels) -> Floats:
    """Each place's `ink_strength`, from the sheet's own pixels, since a patch may blur a line."""
    template = proposals[0].template
    poses = np.stack([one.pose for one in proposals])
    on_lines = template.on_lines(with_channels(rendering.pixels), poses)
    ink = ink_of(absorbed(on_lines, papers[:, None, None], rendering.is_dark)).whole
    return np.maximum(strengths_of_lines(ink), _FAINTEST) / rendering.strength


def _own_ink(appearance: Appearance, ink: Ink) -> tuple[Tones, Floats]:
    """Each patch's own ink, scaled so that its lines have tone 1, and the tone that they had.

    If coloured ink alone covers the example's lines, black and grey ink is background, and the
    other way round. A wholly coloured example is never pieced together from both.
    """
    tones = ink.whole
    if ink.coloured.any():
        layers = ink.whole, ink.coloured, ink.colourless
        whole, coloured, colourless = (_under_lines(appearance, one).mean(axis=1) for one in layers)
        is_one_kind = np.maximum(coloured, colourless) >= _ONE_KIND_OF_INK * whole
        is_one_kind |= appearance.template.is_coloured
        # For each place, the index of its layer.
        choices = np.select([~is_one_kind, coloured > colourless], [0, 1], default=2)
        tones = np.array([layers[choice][at] for at, choice in enumerate(choices.tolist())])
        if not appearance.template.is_coloured and appearance.writing_area.any():
            np.copyto(tones, ink.whole, where=appearance.writing_area)
    line_tones = np.maximum(np.median(_under_lines(appearance, tones), axis=1), _FAINTEST)
    tones = np.asarray(tones / line_tones[:, None, None], np.float32)
    return tones.clip(0, 1, out=tones), line_tones


def _under_lines(appearance: Appearance, patches: Tones) -> Tones:
    """Patches × pixels: the most ink within a pixel of each point of the example's skeleton."""
    return _flat(grown(patches, 1))[:, appearance.skeleton]


def _stray_marks(appearance: Appearance, tones: Tones) -> Bools:
    """Ink that does not touch the example's body, such as a label. Writing counts as that too."""
    count, marks = numbered((tones > INKED).view(np.uint8).reshape(-1, tones.shape[-1]))
    marks = marks.reshape(tones.shape)
    is_stray = np.ones(count, bool)
    is_stray[marks[:, appearance.body > INKED / 2]] = False
    is_stray[0] = False
    stray = grown(is_stray.take(marks), 1) & ~appearance.near_body
    return np.asarray(stray | appearance.writing_area)


def _body_differences(appearance: Appearance, body: Tones) -> dict[str, Floats]:
    """The fields of `Differences` that concern the body, for a stack of patches."""
    soft = blurred(body)
    found = Gradients.of(soft)
    nearby = found.nearby(_FAINT_EDGE)
    edges, directions = appearance.edges
    overrun_edges, overrun_directions = appearance.overrun_edges
    # An edge is extra if it is strong, and the example has none nearby that faces the same way.
    # Both `nearby` and `explained` hold one bit for each direction (sector).
    is_extra = (found.slopes > _STRONG_EDGE) & (((appearance.explained >> found.sectors) & 1) == 0)
    compared = appearance.footprint & ~appearance.writing_area
    our_slopes, their_slopes = (
        np.concatenate([one.across[..., compared], one.down[..., compared]], axis=-1)
        for one in (appearance.gradients, found)
    )
    running_on = ((_flat(nearby)[:, overrun_edges] & overrun_directions) > 0).sum(axis=1)
    return {
        "ncc_distance": 1
        - _correlations(soft[:, compared], appearance.soft_body[compared][None])[:, 0],
        "gradient_ncc_distance": 1 - _correlations(their_slopes, our_slopes[None])[:, 0],
        "missing_edges": ((_flat(nearby)[:, edges] & directions) == 0).mean(axis=1),
        "extra_edges": is_extra[:, appearance.inside].sum(axis=1) / len(edges),
        "overrun": running_on / max(len(overrun_edges), _LEAST_OVERRUN_PROBES),
    }


def _writing_differences(appearance: Appearance, tones: Tones) -> tuple[Floats, Floats, Ints]:
    """How unlike the writing is, how much of it is unshared, and in which pose it fits best."""
    area = appearance.writing_area
    if not area.any():
        return np.zeros(len(tones)), np.zeros(len(tones)), np.zeros(len(tones), np.int64)
    seen = tones * area
    correlations = _correlations(blurred(seen)[:, area], appearance.soft_writings)
    writing_indices = correlations.argmax(axis=1)
    # Writing may be lighter than the body in one and not in the other.
    seen, expected = (
        one / np.maximum(one.max(axis=(1, 2), keepdims=True), INKED / 2)
        for one in (seen, appearance.writings[writing_indices] * area)
    )
    shares = _flat(unshared(seen, expected)).sum(axis=1) / _flat(expected).sum(axis=1).clip(min=1)
    return 1 - correlations.max(axis=1), shares, writing_indices


def _correlations(these: Tones, those: Tones) -> Floats:
    """The normalised cross-correlation of each row of `these` with each row of `those`."""
    return np.asarray(standardised(these) @ standardised(those).T)


def _flat(patches: NDArray[Value]) -> NDArray[Value]:
    return patches.reshape(len(patches), -1)
