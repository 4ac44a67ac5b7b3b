"""Verification of proposals by normalised cross-correlation and by oriented edges.

Each proposed place is resampled from the sheet's pixels into a patch in its example's frame,
whichever search proposed it. The `Differences` measured there are what the score is computed from.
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
from latticedb.spotting.templates.template import Proposal, pen_strengths

Place = TypeVar("Place")

_BATCH_PIXELS = 150_000  # of patches compared at once; more would not stay in the cache
_PAPER_RANK = 0.8  # a patch's paper is lighter than this share of its pixels
_FAINTEST = 0.03  # the least amount of ink that is taken for a line
# A symbol was drawn with one pen if coloured or colourless ink alone gives this share of its ink.
_ONE_PEN = 0.93
# Changes of tone in a pixel. A faint edge can show that a line is there, but only a strong one
# counts as a line too many, so that a pale background does no harm.
_FAINT_EDGE = 0.04
_STRONG_EDGE = 0.14
# `Differences.overrun` is a share of at least this many probes, so one stray line weighs little.
_LEAST_OVERRUN_PROBES = 24
_SAMPLED_ROWS = 400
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
    """How a place differs from an example. But for `strength`, each is 0 for an exact copy."""

    unlike: float
    """One less the correlation of the two bodies' tones."""
    unlike_slopes: float
    """The same of their gradients, which is stricter."""
    missing: float
    """The share of the example's edges that have none facing the same way within a pixel."""
    gaps: float
    """The share of the middle of its lines that has no ink within a pixel."""
    extra: float
    """Other edges within the body, for each of the example's."""
    overrun: float
    """The share of its straight edges that run on, as a table's rules do past a cell."""
    marks: float
    """Loose ink where the example is blank, for each unit of its own."""
    unlike_writing: float
    """One less the correlation with the example's writing, in its best pose."""
    unshared_writing: float
    """The writing that only one of the two has, for each unit of the example's."""
    other_tint: float
    """The distance between the two tints, if the sheet is in colour."""
    strength: float
    """The amount of ink on its lines, as a share of the sheet's strongest."""
    paler: float
    """The logarithm of the example's strength over the place's."""
    lighter: float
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
    writing: int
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
        return self.appearance.with_writing(self.writing)


def compare(sheet: Rendering, proposals: Sequence[Proposal]) -> list[Comparison]:
    """Measure each proposal. Those that share an appearance are batched, so the order changes."""
    batches = _batches((Appearance.of(one), one) for one in proposals)
    return [one for example, batch in batches for one in _compare_batch(sheet, example, batch)]


def seen_patches(
    sheet: Rendering, comparisons: Iterable[Comparison]
) -> Iterator[tuple[Comparison, Tones]]:
    """Each comparison with the patch that the sheet gives, in another order."""
    for example, batch in _batches((one.appearance, one) for one in comparisons):
        channels, _ = _patches(sheet, example, [one.proposal for one in batch])
        yield from zip(batch, _own_ink(example, ink_of(channels))[0], strict=True)


def colour_names(sheet: Rendering, comparisons: Iterable[Comparison]) -> dict[Comparison, str]:
    """The name of the colour in which the sheet has each example's lines."""
    names = {}
    for example, batch in _batches((one.appearance, one) for one in comparisons):
        channels, _ = _patches(sheet, example, [one.proposal for one in batch])
        lines = np.flatnonzero((example.body > INKED) & ~example.leads)
        is_inked = _flat(_own_ink(example, ink_of(channels))[0])[:, lines] > INKED
        on_lines = np.stack([_flat(channel)[:, lines] for channel in channels], axis=-1)
        for one, pixels, chosen in zip(batch, on_lines, is_inked, strict=True):
            names[one] = colour_name(pixels[chosen], sheet.is_dark)
    return names


def _batches(
    places: Iterable[tuple[Appearance, Place]],
) -> Iterator[tuple[Appearance, list[Place]]]:
    groups = defaultdict(list)
    for appearance, place in places:
        groups[appearance].append(place)
    for appearance, own in groups.items():
        count = max(1, _BATCH_PIXELS // math.prod(appearance.shape))
        for start in range(0, len(own), count):
            yield appearance, own[start : start + count]


def _compare_batch(
    sheet: Rendering, example: Appearance, proposals: Sequence[Proposal]
) -> Iterator[Comparison]:
    channels, papers = _patches(sheet, example, proposals)
    tones, strengths = _own_ink(example, ink_of(channels))
    loose = _loose_marks(example, tones)
    body = tones * ~loose
    on_lines = _flat(tones)[:, example.ridge] ** 2
    absorbed_there = [
        (_flat(channel)[:, example.ridge] * on_lines).sum(axis=1) for channel in channels
    ]
    found_tints = tints(np.stack(absorbed_there, axis=1), sheet.is_dark)
    unlike_writing, unshared_writing, ways = _writing_differences(example, tones)
    in_blanks = example.inside & ~example.writing_area
    ink = strengths * body[:, example.near_body].sum(axis=1)
    pens = _pen_strengths(sheet, proposals, papers)
    columns = _body_differences(example, body) | {
        "marks": (tones * loose)[:, in_blanks].sum(axis=1) / example.tones.sum(),
        "gaps": (_under_lines(example, tones) < INKED).mean(axis=1),
        "unlike_writing": unlike_writing,
        "unshared_writing": unshared_writing,
        "other_tint": np.linalg.norm(found_tints - example.template.tint, axis=1)
        * sheet.has_colour,
        "strength": pens,
        "paler": np.log(example.template.pen_strength / pens),
        "lighter": np.log(
            example.strength * example.body.sum() / np.maximum(ink / sheet.strength, _FAINTEST)
        ),
    }
    rows = np.column_stack([columns[name] for name in Differences._fields]).tolist()
    for proposal, row, tint, way in zip(proposals, rows, found_tints, ways.tolist(), strict=True):
        yield Comparison(proposal, example, Differences(*row), sheet.has_colour, tint, way)


def _to_sheet(poses: Floats, example: Appearance) -> Floats:
    """For a pose or a stack of them, the 2 × 3 map from the patch's pixels to the sheet's."""
    linear = poses[..., :2] / example.size
    shift = poses[..., 2] - linear @ example.to_patch[:2, 2]
    return np.concatenate([linear, shift[..., None]], axis=-1)


def _patches(
    sheet: Rendering, example: Appearance, proposals: Sequence[Proposal]
) -> tuple[list[Tones], Pixels]:
    """For each channel, a stack of patches of absorbed light; and each patch's own paper."""
    maps = _to_sheet(np.array([one.pose for one in proposals]), example)
    patches = np.array(
        [resampled(sheet.pixels, one, example.shape, cv2.BORDER_REPLICATE) for one in maps]
    ).reshape(len(proposals), *example.shape, -1)
    sample = np.moveaxis(patches[:, ::3, ::3], -1, 1).reshape(len(patches), patches.shape[-1], -1)
    rank = int(sample.shape[-1] * (1 - _PAPER_RANK if sheet.is_dark else _PAPER_RANK))
    paper = np.sort(sample, kind="stable")[..., rank]
    return absorbed(patches, paper[:, None, None], sheet.is_dark), paper


def _pen_strengths(sheet: Rendering, proposals: Sequence[Proposal], papers: Pixels) -> Floats:
    """Read from the sheet's own pixels, since a thin line fades in a reduced patch."""
    template = proposals[0].template
    poses = np.stack([one.pose for one in proposals])
    on_lines = template.on_lines(with_channels(sheet.pixels), poses)
    ink = ink_of(absorbed(on_lines, papers[:, None, None], sheet.is_dark)).whole
    return np.maximum(pen_strengths(ink), _FAINTEST) / sheet.strength


def _own_ink(example: Appearance, ink: Ink) -> tuple[Tones, Floats]:
    """The tones of the pen that drew each place, and that pen's strength.

    If coloured ink alone covers the example's lines, black and grey ink is background, and the
    other way round. A wholly coloured example is never pieced together from both.
    """
    tones = ink.whole
    if ink.coloured.any():
        layers = ink.whole, ink.coloured, ink.colourless
        whole, coloured, colourless = (_under_lines(example, one).mean(axis=1) for one in layers)
        is_one_pen = np.maximum(coloured, colourless) >= _ONE_PEN * whole
        is_one_pen |= example.template.is_coloured
        choices = is_one_pen * np.where(coloured > colourless, 1, 2)
        tones = np.array([layers[choice][at] for at, choice in enumerate(choices.tolist())])
        if not example.template.is_coloured and example.writing_area.any():
            np.copyto(tones, ink.whole, where=example.writing_area)
    strengths = np.maximum(np.median(_under_lines(example, tones), axis=1), _FAINTEST)
    tones = np.asarray(tones / strengths[:, None, None], np.float32)
    return tones.clip(0, 1, out=tones), strengths


def _under_lines(example: Appearance, patches: Tones) -> Tones:
    return _flat(grown(patches, 1))[:, example.ridge]


def _loose_marks(example: Appearance, tones: Tones) -> Bools:
    """Ink that does not touch the example's body, such as a label. Writing counts as that too."""
    count, marks = numbered((tones > INKED).view(np.uint8).reshape(-1, tones.shape[-1]))
    marks = marks.reshape(tones.shape)
    is_loose = np.ones(count, bool)
    is_loose[marks[:, example.body > INKED / 2]] = False
    is_loose[0] = False
    loose = grown(is_loose.take(marks), 1) & ~example.near_body
    return np.asarray(loose | example.writing_area)


def _body_differences(example: Appearance, body: Tones) -> dict[str, Floats]:
    """The fields of `Differences` that concern the body, for a stack of patches."""
    soft = blurred(body)
    found = Gradients.of(soft)
    nearby = found.nearby(_FAINT_EDGE)
    edges, directions = example.edges
    beyond, beyond_directions = example.beyond
    is_extra = (found.slopes > _STRONG_EDGE) & (example.explained >> found.sectors & 1 == 0)
    compared = example.footprint & ~example.writing_area
    our_slopes, their_slopes = (
        np.concatenate([one.across[..., compared], one.down[..., compared]], axis=-1)
        for one in (example.gradients, found)
    )
    running_on = (_flat(nearby)[:, beyond] & beyond_directions > 0).sum(axis=1)
    return {
        "unlike": 1 - _correlations(soft[:, compared], example.soft_body[compared][None])[:, 0],
        "unlike_slopes": 1 - _correlations(their_slopes, our_slopes[None])[:, 0],
        "missing": (_flat(nearby)[:, edges] & directions == 0).mean(axis=1),
        "extra": is_extra[:, example.inside].sum(axis=1) / len(edges),
        "overrun": running_on / max(len(beyond), _LEAST_OVERRUN_PROBES),
    }


def _writing_differences(example: Appearance, tones: Tones) -> tuple[Floats, Floats, Ints]:
    """How unlike the writing is, how much of it is unshared, and in which pose it fits best."""
    area = example.writing_area
    if not area.any():
        return np.zeros(len(tones)), np.zeros(len(tones)), np.zeros(len(tones), np.int64)
    seen = tones * area
    likeness = _correlations(blurred(seen)[:, area], example.soft_writings)
    ways = likeness.argmax(axis=1)
    # Writing may be lighter than the body in one and not in the other.
    seen, expected = (
        one / np.maximum(one.max(axis=(1, 2), keepdims=True), INKED / 2)
        for one in (seen, example.writings[ways] * area)
    )
    shares = _flat(unshared(seen, expected)).sum(axis=1) / _flat(expected).sum(axis=1).clip(min=1)
    return 1 - likeness.max(axis=1), shares, ways


def _correlations(these: Tones, those: Tones) -> Floats:
    """The normalised cross-correlation of each row of `these` with each row of `those`."""
    return np.asarray(standardised(these) @ standardised(those).T)


def _flat(patches: NDArray[Value]) -> NDArray[Value]:
    return patches.reshape(len(patches), -1)
