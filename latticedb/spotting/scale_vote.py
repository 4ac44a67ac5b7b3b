"""The vote of a sheet's sure matches on the scale at which it is plotted."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from latticedb.spotting.templates.template import Proposal, Template

SAME_SCALE = 0.06  # natural logarithm of a ratio of scales that fitting cannot tell from 1

# The evidence for a scale is log(1 + the number of sure places at it), summed over the classes.
# A bare outline loses this share of its evidence, since it turns up by chance at any size.
_PLAIN_DISCOUNT = 0.5
# A scale is accepted from this evidence: one place each of two classes, or three places of one.
LEAST_EVIDENCE = 1.3
# Another scale than the examples' own needs this many times as much evidence as theirs.
OWN_SCALE_ADVANTAGE = 2.0


def has_most(templates: Sequence[Template], classes: set[str]) -> bool:
    """Whether more than half of the classes are among these templates."""
    return 2 * len({one.label for one in templates} & classes) > len(classes)


def at_scale(sure: Sequence[Proposal], scale: float) -> list[Template]:
    """The template of each sure proposal that has about this scale."""
    return [one.template for one in sure if abs(math.log(one.scale / scale)) < SAME_SCALE]


def evidence_of(alike: Sequence[Template]) -> float:
    """The evidence for a scale, given the template of each sure proposal at that scale."""
    plainness = {template.label: template.plainness for template in alike}
    counts = Counter(template.label for template in alike)
    return sum(
        math.log1p(n) * (1 - _PLAIN_DISCOUNT * plainness[label]) for label, n in counts.items()
    )


def commonest_scale(sure: Sequence[Proposal]) -> tuple[float, float]:
    """The scale with the most evidence, and that evidence. The examples' own is favoured."""

    def evidence(scale: float) -> float:
        return evidence_of(at_scale(sure, scale))

    tried = {round(math.log(one.scale), 2) for one in sure}
    best = max(map(math.exp, sorted(tried)), key=evidence, default=1.0)
    if evidence(best) < OWN_SCALE_ADVANTAGE * evidence(1.0):
        best = 1.0
    alike = [one.scale for one in sure if abs(math.log(one.scale / best)) < SAME_SCALE]
    return float(np.median(alike or [1.0])), evidence(best)
