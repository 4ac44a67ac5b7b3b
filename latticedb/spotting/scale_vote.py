"""Estimating the scale at which a sheet is plotted, by a vote of its sure matches.

A cut example has a known size on its own sheet, but another sheet may be plotted larger or smaller,
and a legend is often drawn larger than its plan. To accept every size everywhere would count each
small circle as a large one. So the scale is estimated once, and other sizes are then penalised.

Each sure match votes for its own scale. Three things keep look-alikes from winning.

- A class's votes count by their logarithm. A true change of scale shows in many classes, while a
  look-alike of another size, however common, shows in one.
- A bare outline counts less, since a circle or a box turns up by chance at any size.
- Scale 1, at which the examples were cut, is favoured.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.spotting.templates.template import Proposal, Template

SAME_SCALE = 0.06  # natural logarithm of a ratio of scales that fitting cannot tell from 1

_BARE_DISCOUNT = 0.5  # the share of its evidence that a bare outline loses
# A scale is accepted from this evidence. It is just under log(4), which is what one match each of
# two intricate classes gives, or three matches of one.
_LEAST_EVIDENCE = 1.3
_OWN_SCALE_ADVANTAGE = 2.0  # another scale needs this many times the evidence of scale 1


class Outcome(NamedTuple):
    """The scale at which to expect a template.

    It is not final while the evidence is too weak. The template then takes part in the next vote,
    if `template_matching` holds one after a further search.
    """

    scale: float
    is_final: bool


class ScaleVote:
    """The vote of a sheet's `sure` matches. `classes` are all those that could have voted."""

    def __init__(self, sure: Sequence[Proposal], classes: set[str]) -> None:
        self._sure = sure
        self._winner, evidence = _commonest_scale(sure)
        self._is_decisive = evidence >= _LEAST_EVIDENCE
        self._has_most_classes = has_most_classes(voters_for(sure, self._winner), classes)

    def verdict(self, template: Template, is_from_this_plan: bool) -> Outcome:
        """The scale of a template, given whether it was boxed on this sheet, outside a legend."""
        own = [one for one in self._sure if one.template is template]
        agrees = self._is_decisive and voters_for(own, self._winner)
        if template.origin and template.origin.legend and own and not agrees:
            # A plan has one scale as a whole, but a legend may draw each row at its own.
            return Outcome(_commonest_scale(own)[0], is_final=True)
        if not self._is_decisive:
            return Outcome(1.0, is_final=False)
        if is_from_this_plan and not self._has_most_classes:
            # One class that has smaller look-alikes does not overrule the user's box.
            return Outcome(1.0, is_final=True)
        return Outcome(self._winner, is_final=True)


def voters_for(sure: Sequence[Proposal], scale: float) -> list[Template]:
    """The template of each sure match that has about this scale."""
    return [one.template for one in sure if abs(math.log(one.scale / scale)) < SAME_SCALE]


def has_most_classes(voters: Sequence[Template], classes: set[str]) -> bool:
    """Whether more than half of the classes are among the voters."""
    return 2 * len({one.label for one in voters} & classes) > len(classes)


def could_outvote_own_scale(voters: Sequence[Template], sure: Sequence[Proposal]) -> bool:
    """Whether these voters, if they all agreed, would beat the sure matches at scale 1."""
    return _evidence(voters) >= _OWN_SCALE_ADVANTAGE * _evidence(voters_for(sure, 1.0))


def _evidence(voters: Sequence[Template]) -> float:
    """The sum over the classes of log(1 + the class's votes), with bare outlines discounted."""
    bareness = {template.label: template.bareness for template in voters}
    votes = Counter(template.label for template in voters)
    return sum(
        math.log1p(count) * (1 - _BARE_DISCOUNT * bareness[label]) for label, count in votes.items()
    )


def _commonest_scale(sure: Sequence[Proposal]) -> tuple[float, float]:
    """The median scale of the winning side's matches, and the evidence for it."""

    def evidence(scale: float) -> float:
        return _evidence(voters_for(sure, scale))

    # Each scale that a match has is tried, rounded to about 1%.
    log_scales = {round(math.log(one.scale), 2) for one in sure}
    best = max(map(math.exp, sorted(log_scales)), key=evidence, default=1.0)
    if evidence(best) < _OWN_SCALE_ADVANTAGE * evidence(1.0):
        best = 1.0
    agreeing = [one.scale for one in sure if abs(math.log(one.scale / best)) < SAME_SCALE]
    return float(np.median(agreeing or [1.0])), evidence(best)
