"""Template matching on one sheet: where each template may lie, and at what scale.

Three searches propose poses. On a vector drawing, `stroke_search` finds the copies that have an
example's strokes, and `edge_search` those that are resized or only look the same. `pixel_search`
is many times slower, but needs neither a clean rendering nor a known size, so it does what those
two cannot.

A sheet may be plotted at another scale than the one that the examples were cut from, so the surest
matches vote on its scale (`scale_vote`), and the search is repeated at the winner.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.formats.colour import as_grey
from latticedb.messages import Progress, silent
from latticedb.options import NEGATIVE
from latticedb.spotting.boxes import Box, sides
from latticedb.spotting.findings import Findings
from latticedb.spotting.proposing.edge_search import EdgeSearch
from latticedb.spotting.proposing.pixel_search import PixelSearch, Scales
from latticedb.spotting.proposing.resizing import MOST_SIZE_ERROR
from latticedb.spotting.proposing.stroke_search import StrokeSearch
from latticedb.spotting.raster.colours import coloured_only
from latticedb.spotting.raster.ink import dark_on_light
from latticedb.spotting.scale_vote import (
    SAME_SCALE,
    ScaleVote,
    could_outvote_own_scale,
    has_most_classes,
    voters_for,
)
from latticedb.spotting.scoring.comparing import Comparison, Rendering
from latticedb.spotting.scoring.weighing import Candidate, sure_candidates
from latticedb.spotting.sheets import Page
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.template import Proposal, Template

MOST_SCALE = 4.5
"""How many times larger or smaller than an example's own sheet another may be plotted."""

_SMALLEST_SHIFT = 0.002  # pixels; PDFium places a line no finer than this
_LEAST_RESCALING = SAME_SCALE / 3  # a scale that is nearer to 1 is not worth another search
_SCALE_SAMPLE_SIZE = 100  # proposals of each template that vote on the sheet's scale


class SheetSearch:
    """The template matching of one sheet. Making it runs the search, which gives `comparisons`.

    `findings` is a cache of earlier searches of the same page.
    """

    def __init__(
        self,
        bank: TemplateBank,
        page: Page,
        progress: Progress = silent,
        findings: Findings | None = None,
    ) -> None:
        self.bank = bank
        self.page = page
        self.rendering = Rendering(page.colours)
        self.scales = {template: 1.0 for template in bank.templates if template.has_known_size}
        """The scale at which each template of a known size is expected."""
        self._progress = progress
        self._grid_point: Ints | None = None
        """A pixel that moves with the drawing, through which the pixel search lays its grids."""
        self._proposals: list[Proposal] = []
        self._findings = findings or Findings()
        origins = [one.origin for one in bank.templates if one.origin]
        legends = {one.legend for one in origins if one.legend and one.sheet == page.digest}
        self._legend_boxes = sides([*legends])
        # A lone letter may be a symbol from a font, and an annotation's box is too rough to go by.
        words = [one for one in page.phrases if len(one.text) > 1 and not one.is_annotation]
        # Stored column by column, they are compared with a place several times as fast.
        self._words = np.asfortranarray(sides([Box(*one.box) for one in words]))
        # Grey words are part of the background, on which a coloured symbol may well stand.
        self._words_not_grey = np.asfortranarray(self._words[[not one.is_grey for one in words]])
        self._awaiting_scale = {one for one in self.scales if not self._is_from_this_plan(one)}
        """The templates whose scale on this sheet is not known yet."""

        self.used_pixels = False
        """Whether `pixel_search` was searched."""
        self._run()

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Each proposal of about the expected size, measured against the sheet's pixels."""
        return self._compare(one for one in self._proposals if self._has_its_size(one))

    @cached_property
    def pixel_search(self) -> PixelSearch:
        """The pixel search over ink of every colour."""
        self._progress("Finding the ink", 0, None)
        grey = dark_on_light(as_grey(self.rendering.pixels))
        return PixelSearch.of(self.bank, grey, self.page.phrases, self._grid_point)

    def _run(self) -> None:
        """Strokes come first. Edges then seek the same templates again, and pixels the rest."""
        templates = self.bank.templates
        strokes = StrokeSearch(self.page.strokes, self.bank)
        if len(self.page.strokes):
            self._by_strokes(strokes)
        # With no copy at all, this may be a sketch, or a drawing by another hand at another scale.
        is_plotted = self.page.is_vector and bool(self._sure_copies())
        with_strokes = [
            one for one, scale in self.scales.items() if is_plotted and strokes.can_find(one, scale)
        ]
        without_strokes = [one for one in templates if one not in with_strokes]
        if without_strokes:
            self._align_pixel_grid()
        if with_strokes:
            self._by_edges(with_strokes)
        if without_strokes:
            self._by_pixels(without_strokes)

    def _by_strokes(self, search: StrokeSearch) -> None:
        """Add the proposals that strokes give, and search again wherever they change a scale."""
        templates = self.bank.templates
        for done, template in enumerate(templates):
            self._progress("Following the strokes", done, len(templates))
            self._add(self._findings.by_strokes(search, template, 1, 1))
            if not template.has_known_size:
                self._add(self._findings.by_strokes(search, template, 1 / MOST_SCALE, MOST_SCALE))
        self._progress("Following the strokes", len(templates), len(templates))
        self._reopen_own_scale()

        # Sample the places at other scales, let them vote, and search in full at the winner.
        samples = []
        for template in self._worth_rescaling():
            scaled = self._findings.by_strokes(search, template, 1 / MOST_SCALE, MOST_SCALE)
            others = [one for one in scaled if abs(one.scale - 1) > SAME_SCALE]
            samples += others[:_SCALE_SAMPLE_SIZE]
        for template, scale in self._estimate_scales(
            self._outside_legends_and_words(samples)
        ).items():
            self._add(self._findings.by_strokes(search, template, scale, scale))

    def _sure_copies(self) -> list[Proposal]:
        """The sure proposals, but for the very places that examples were cut from."""
        origins = (one.origin for one in self.bank.templates if one.origin)
        examples = [one.box for one in origins if one.sheet == self.page.digest]
        sure = self._sure_proposals(self.bank.templates)
        return [one for one in sure if not any(box.holds_centre(one.box) for box in examples)]

    def _reopen_own_scale(self) -> bool:
        """Reopen the scale of examples from this sheet, if most of them have no copy at that size.

        They were then probably boxed in a legend, which is often drawn larger than the plan. The
        result says whether it was reopened.
        """
        own = [one for one in self.scales if self._is_from_this_plan(one) and self.scales[one] == 1]
        classes = {one.label for one in own} - {NEGATIVE}
        if len(classes) < 2 or has_most_classes(voters_for(self._sure_copies(), 1.0), classes):
            return False
        self._awaiting_scale.update(own)
        return True

    def _by_edges(self, templates: Sequence[Template]) -> None:
        """Add the copies of these templates that are resized, or made of other strokes."""
        search = EdgeSearch(
            self.rendering.pixels,
            self.rendering.is_dark,
            self.page.strokes,
            self._words_not_grey,
            self.bank,
        )
        for done, template in enumerate(templates):
            self._progress("Following the edges", done, len(templates))
            known = [one for one in self._proposals if one.template is template]
            self._add(self._findings.by_edges(search, template, self.scales[template], known))
        self._progress("Following the edges", len(templates), len(templates))

    def _worth_rescaling(self) -> list[Template]:
        """The templates to try at other scales: none, if no other scale could outvote their own."""
        awaiting = [one for one in self.bank.templates if one in self._awaiting_scale]
        if not awaiting or any(one.origin and one.origin.legend for one in awaiting):
            return awaiting
        # Searching at every scale is slow, so first suppose that it gave all the votes it could.
        most_votes = [one for one in awaiting for _ in range(_SCALE_SAMPLE_SIZE)]
        sure = self._sure_proposals(self.scales)
        return awaiting if could_outvote_own_scale(most_votes, sure) else []

    def _align_pixel_grid(self) -> None:
        """Render a vector sheet again, so that its lines fall on the pixels as the examples' did.

        What the pixel search proposes depends on where lines fall between pixels. So the drawing is
        shifted until its *landmark*, one vertex that `Page.landmark` picks, has the same position
        within its pixel as on the examples' sheet. A drawing then gives the same pixels wherever it
        stands on its page. Nothing moves by more than half a pixel.
        """
        if self.page.shifted is None or (landmark := self.page.landmark) is None:
            return
        origins = (one.origin for one in self.bank.templates if one.origin)
        wanted = next((origin.landmark for origin in origins if origin.landmark), (0.5, 0.5))
        shift = (np.subtract(wanted, landmark) + 0.5) % 1 - 0.5
        self._grid_point = np.rint(landmark + shift - np.mod(wanted, 1)).astype(np.int64)
        if np.abs(shift).max() > _SMALLEST_SHIFT:
            self.rendering = Rendering(self.page.shifted(shift.tolist()))
            self._findings = self._findings.shifted(shift.tolist())
            move = np.column_stack([np.zeros((2, 2)), shift])
            self._proposals = [replace(one, pose=one.pose + move) for one in self._proposals]

    def _by_pixels(self, templates: Sequence[Template]) -> None:
        """Add the proposals that pixels give, and search again wherever they change a scale.

        Coloured templates are also sought with the black and grey ink taken away.
        """
        self.used_pixels = True
        coloured = [one for one in templates if one.is_coloured]
        searches = [(self.pixel_search, templates)]
        if coloured and self.rendering.has_colour:
            grey = coloured_only(
                self.rendering.pixels, self.rendering.paper, self.rendering.is_dark
            )
            bank = replace(self.bank, templates=coloured)
            phrases = [one for one in self.page.phrases if not one.is_grey]
            search = PixelSearch.of(bank, grey, phrases, self._grid_point)
            searches.append((search, coloured))
        for search, own in searches:
            sweep_scales = {one: self.scales[one] for one in own if one.has_known_size}
            self._add(search.proposals(self._scale_ranges(own), sweep_scales, self._progress))

        # The templates of an unknown scale were sought at every scale above, so they can vote as
        # they are. Those whose scale is reopened only now must be sought again.
        samples = []
        if not self._awaiting_scale and self._reopen_own_scale():
            samples = self._outside_legends_and_words(
                self.pixel_search.proposals(self._scale_ranges(templates), {}, self._progress)
            )
        if changed := self._estimate_scales(samples):
            self._add(samples)
            for search, own in searches:
                sweep_scales = {one: changed[one] for one in own if one in changed}
                self._add(search.proposals({}, sweep_scales, self._progress))

    def _scale_ranges(self, templates: Iterable[Template]) -> Scales:
        """The least and the greatest scale at which to seek each template."""

        def range_of(template: Template) -> tuple[float, float]:
            if not template.has_known_size:
                return 0, math.inf
            factor = MOST_SCALE if template in self._awaiting_scale else MOST_SIZE_ERROR
            return self.scales[template] / factor, self.scales[template] * factor

        return {template: range_of(template) for template in templates}

    def _estimate_scales(self, samples: Sequence[Proposal] = ()) -> Mapping[Template, float]:
        """Let the sure matches vote on the unknown scales, and return those that changed.

        `samples` are extra proposals that only vote.
        """
        if not self._awaiting_scale:
            return {}
        classes = {one.label for one in self.scales} - {NEGATIVE}
        vote = ScaleVote(self._sure_proposals(self.scales, samples), classes)
        changed = {}
        for template in list(self._awaiting_scale):
            verdict = vote.verdict(template, self._is_from_this_plan(template))
            if verdict.is_final:
                self._awaiting_scale.remove(template)
            if abs(math.log(verdict.scale)) > _LEAST_RESCALING:
                changed[template] = verdict.scale
        self.scales.update(changed)
        return changed

    def _sure_proposals(
        self, templates: Iterable[Template], samples: Sequence[Proposal] = ()
    ) -> list[Proposal]:
        """Those of each template's best proposals that score as sure, whatever their size."""
        wanted = {one for one in templates if one.label != NEGATIVE}
        groups = defaultdict(list)
        for proposal in (*samples, *self._proposals):
            if proposal.template in wanted:
                groups[proposal.template, abs(proposal.scale - 1) > SAME_SCALE].append(proposal)
        sampled = [one for own in groups.values() for one in own[:_SCALE_SAMPLE_SIZE]]
        return [one.proposal for one in sure_candidates(map(Candidate, self._compare(sampled)))]

    def _add(self, proposals: Sequence[Proposal]) -> None:
        self._proposals += self._outside_legends_and_words(proposals)

    def _outside_legends_and_words(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """Drop proposals in a legend that examples were cut from, or in a word of a PDF's text."""
        allowed = []
        for proposal in proposals:
            centre = proposal.pose[:, 2]
            if len(self._legend_boxes) and _any_box_holds(self._legend_boxes, centre, centre):
                continue
            words = self._words_not_grey if proposal.template.is_coloured else self._words
            if len(words) and _any_box_holds(words, centre, centre):
                hull = proposal.placed(proposal.template.hull)
                if _any_box_holds(words, hull.min(axis=0), hull.max(axis=0)):
                    continue
            allowed.append(proposal)
        return allowed

    def _compare(self, proposals: Iterable[Proposal]) -> list[Comparison]:
        return self._findings.comparisons(self.rendering, list(proposals))

    def _has_its_size(self, proposal: Proposal) -> bool:
        expected = self.scales.get(proposal.template, proposal.scale)
        return 1 / MOST_SIZE_ERROR < proposal.scale / expected < MOST_SIZE_ERROR

    def _is_from_this_plan(self, template: Template) -> bool:
        """Whether the example was cut from this sheet, outside its legend, and so has scale 1."""
        origin = template.origin
        return origin is not None and origin.sheet == self.page.digest and not origin.legend


def _any_box_holds(boxes: Floats, low: Floats, high: Floats) -> bool:
    """Whether one of the boxes holds both corners."""
    x0, y0, x1, y1 = boxes.T
    return bool(((x0 <= low[0]) & (y0 <= low[1]) & (high[0] < x1) & (high[1] < y1)).any())
