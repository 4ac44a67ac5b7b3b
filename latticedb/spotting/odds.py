"""The log odds that a match is a true symbol of its class: one weighted sum of what is amiss.

The weights are a logistic regression's, which scripts/fit_spotting.py prints.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from latticedb.options import NEGATIVE
from latticedb.spotting.boxes import chance
from latticedb.spotting.fitting import (
    CLOSED,
    EXTRA,
    HIDDEN,
    LETTERED,
    MISSING,
    OVERRUN,
    UNLIKE,
    WORST,
    WRITING,
)
from latticedb.spotting.overlaps import one_per_place, settle
from latticedb.spotting.search import Match

WEIGHTS = {
    "perfect": 11.1,
    "missing": -3.0,
    "worst part": -1.2,
    "hidden": -19.1,
    "closed up": -4.0,
    "unlike": -7.6,
    "plain overrun": -8.0,
    "extra": -25.0,
    "writing": -4.0,
    "lettered": -5.2,
    "overrun": -2.4,
    "small": -15.0,
    "missing, speckled": 0.5,
    "stretch": -10.9,
    "other size": -25.0,
    "missing, odd size": -9.3,
    "odd size": -2.6,
    "speckled": -0.9,
}

AT_MOST_DOUBTFUL = -1.0
"""The log odds of a match that fits well, but at another size, in a word or in a larger shape."""

_GRID_SHARE = 0.05  # of edges, which the pixel grid alone leaves missing
_SAME_SIZE = 0.08  # natural logarithm of a ratio of sizes that fitting cannot tell from 1
_ODDEST = 0.6  # the same, past what is usual, from which a loose example's size is no odder
# A library has small and large variants of a part. One is known by being wired in as its example
# is, with nothing written in it, in so many sure copies, at
# more than half and less than twice the size.
_VARIANT_COPIES, _VARIANT_SIZE = 3, 0.66
_PLAIN = 0.5  # what a bare outline says of a sheet's scale, beside a symbol with more to it
# Evidence for a scale is log(1 + sure matches), summed over classes.
_LEAST_EVIDENCE = 1.3  # for another than the examples' own: two classes, or three of one
_OWN_SCALE = 2.0  # times as much as the examples' own scale has


@dataclass(frozen=True)
class Usual:
    """What is usual on a sheet. Sizes and stretches are natural logarithms of ratios."""

    speckled: bool
    plotted: float = 0.0
    """Its scale, against the sheets that examples were cut from."""
    size: float = 0.0
    """Its symbols' size against that of loose examples, and how far that varies."""
    spread: float = math.inf
    stretch: float = 0.0
    sure: Mapping[str, list[float]] = field(default_factory=dict)
    """The sizes of each class's sure matches, against their examples'."""

    @classmethod
    def of(cls, matches: Sequence[Match], speckled: bool, own_sheet: bool) -> Self:
        """Learnt from the sure matches. An example's `own_sheet` has the example's scale."""
        odds = {
            match: cls(speckled, math.log(match.scale), stretch=_SAME_SIZE).log_odds(match)
            for match in matches
            if match.template.label != NEGATIVE
        }
        sure = one_per_place({match: value for match, value in odds.items() if value > 0})
        sure = settle(best_first({match: odds[match] for match in sure}))
        sizes = np.log([match.scale for match in sure if not match.template.sized] or [1.0])
        size = float(np.median(sizes))
        scales = defaultdict(list)
        for match in sure:
            scales[match.template.label].append(math.log(match.scale))
        return cls(
            speckled,
            0.0 if own_sheet else _plotted([match for match in sure if match.template.sized]),
            size,
            2 * (_SAME_SIZE + float(np.median(np.abs(sizes - size)))),
            2 * float(np.median(np.log([match.stretch for match in sure] or [1.0]))),
            dict(scales),
        )

    def log_odds(self, match: Match) -> float:
        terms = self.terms(match)
        odds = sum([WEIGHTS[name] * value for name, value in terms.items()])
        return min(odds, AT_MOST_DOUBTFUL) if terms["other size"] > 2 * _SAME_SIZE else odds

    def terms(self, match: Match) -> dict[str, float]:
        """Each but the first is 0 for a large, intricate symbol that is its example's image."""
        measures, scale, sized = (
            match.measures.tolist(),
            math.log(match.scale),
            match.template.sized,
        )
        # A loose example may have been cut from a sheet like this, whatever the others' scale.
        odd = min(abs(scale - self.size) - self.spread, abs(scale) - _SAME_SIZE) / _ODDEST
        odd = 0.0 if sized else min(1.0, max(0.0, odd))
        missing = math.log1p(measures[MISSING] / _GRID_SHARE)
        other = abs(scale - self.plotted)
        copies = (
            abs(scale - it) < _SAME_SIZE / 2 for it in self.sure.get(match.template.label, ())
        )
        may_vary = match.template.wired and _SAME_SIZE < other < _VARIANT_SIZE
        is_variant = may_vary and measures[WRITING] < _GRID_SHARE and sum(copies) >= _VARIANT_COPIES
        return {
            "perfect": 1.0,
            "missing": missing,
            "worst part": measures[WORST],
            "unlike": measures[UNLIKE],
            "plain overrun": measures[OVERRUN] * match.template.plainness,
            "hidden": measures[HIDDEN],
            "closed up": measures[CLOSED],
            "extra": measures[EXTRA] ** 2,
            "writing": measures[WRITING],
            "lettered": measures[LETTERED],
            "overrun": math.log1p(measures[OVERRUN] / _GRID_SHARE),
            "small": match.tolerance / match.size,
            "stretch": max(0.0, math.log(match.stretch) - self.stretch),
            "other size": max(0.0, other - _SAME_SIZE) if sized and not is_variant else 0.0,
            "odd size": odd,
            "missing, odd size": odd * missing,
            "missing, speckled": self.speckled * missing,
            "speckled": float(self.speckled),
        }


def best_first(odds: dict[Match, float]) -> list[Match]:
    """The likely before the unlikely; and among them a whole, with more ink, before its parts."""

    def worth(match: Match) -> float:
        agreement = 1 - match.measures[MISSING] - match.measures[EXTRA] / 2
        weight = agreement * math.sqrt(chance(odds[match]))
        return float(match.length * weight if odds[match] > 0 else odds[match])

    return sorted(odds, key=worth, reverse=True)


def _plotted(sure: Sequence[Match]) -> float:
    scales = np.log([match.scale for match in sure])

    def evidence(scale: float) -> float:
        alike = [match.template for match in compress(sure, np.abs(scales - scale) < _SAME_SIZE)]
        plainness = {template.label: template.plainness for template in alike}
        counts = Counter(template.label for template in alike)
        return sum(math.log1p(n) * (1 - _PLAIN * plainness[label]) for label, n in counts.items())

    best = max(np.unique(scales.round(2)).tolist(), key=evidence, default=0.0)
    if evidence(best) < max(_LEAST_EVIDENCE, _OWN_SCALE * evidence(0.0)):
        return 0.0
    return float(np.median(scales[np.abs(scales - best) < _SAME_SIZE]))
