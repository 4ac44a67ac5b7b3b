"""A cache of one page's poses and comparisons, so that a later search need not repeat the work."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from latticedb.spotting.proposing.edge_search import EdgeSearch
from latticedb.spotting.proposing.stroke_search import StrokeSearch
from latticedb.spotting.scoring.comparing import Comparison, Rendering, compare
from latticedb.spotting.templates.template import Proposal, Template


class Findings:
    """Poses and comparisons, keyed by where each example was cut, since its class may be renamed.

    Neither depends on which other templates are sought, so the cache never changes the hits.
    """

    def __init__(self) -> None:
        self._proposals: dict[Hashable, list[Proposal]] = {}
        self._comparisons: dict[Hashable, Comparison] = {}
        self._shifted: dict[tuple[float, ...], Findings] = {}

    def shifted(self, shift: Sequence[float]) -> "Findings":
        """The cache for the page when it is drawn so many pixels further across and down."""
        return self._shifted.setdefault(tuple(shift), Findings())

    def by_strokes(
        self, search: StrokeSearch, template: Template, least_scale: float, most_scale: float
    ) -> list[Proposal]:
        """`StrokeSearch.proposals`, cached."""
        return self._cached(
            template,
            (least_scale, most_scale),
            lambda: search.proposals(template, least_scale, most_scale),
        )

    def by_edges(
        self, search: EdgeSearch, template: Template, scale: float, known: Sequence[Proposal]
    ) -> list[Proposal]:
        """`EdgeSearch.proposals`, cached."""
        arguments = scale, b"".join(one.pose.tobytes() for one in known)
        return self._cached(template, arguments, lambda: search.proposals(template, scale, known))

    def comparisons(self, rendering: Rendering, proposals: Sequence[Proposal]) -> list[Comparison]:
        """`compare`, cached, and in the order of the proposals."""
        keys = {
            one: (_example(one.template), one.pose.tobytes(), one.measured_pen_width)
            for one in proposals
        }
        new = [one for one, key in keys.items() if key not in self._comparisons]
        self._comparisons |= {keys[one.proposal]: one for one in compare(rendering, new)}
        known = ((one, self._comparisons[keys[one]]) for one in proposals)
        return [old if old.proposal is one else replace(old, proposal=one) for one, old in known]

    def _cached(
        self, template: Template, arguments: Hashable, find: Callable[[], list[Proposal]]
    ) -> list[Proposal]:
        key = _example(template), arguments
        if key not in self._proposals:
            self._proposals[key] = find()
        return [
            one if one.template is template else replace(one, template=template)
            for one in self._proposals[key]
        ]


def _example(template: Template) -> Hashable:
    """What identifies a template's example from one classifier to the next."""
    return template.origin or template
