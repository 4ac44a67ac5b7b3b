"""The one score: a logistic regression for the log odds that a place holds an example's class.

The score is the sum of each term times its weight. For a template's place, "exact copy" is the
intercept, and nearly every other term is a penalty for a sign that the place is no such copy. A
freehand piece has the intercept "freehand" instead. Two terms can raise a score: "like sure
copies", and "freehand misfit" for a cost under 1. scripts/fit_spotting.py fits the weights.

Some shapes turn up by chance all over a drawing, so they have to match more closely than others.
Many terms are therefore multiplied by one of two measures of the example (interaction terms).

- *Simplicity* is greater the fewer edge pixels it has, as for a small shape of a few short lines.
- *Bareness* is greater the more it is just a convex outline, such as a box or a circle of any size.

The form of each term, such as which of these it is multiplied by, was chosen by trial.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple, Self, TypeAlias

from latticedb.spotting.boxes import logistic
from latticedb.spotting.proposing.freehand import FreehandPiece
from latticedb.spotting.scoring.comparing import Comparison
from latticedb.spotting.scoring.rivals import RivalComparison
from latticedb.spotting.scoring.self_training import CopyEvidence
from latticedb.spotting.templates.template import SMALLEST

Terms: TypeAlias = Mapping[str, float]
"""A number for each named feature of the regression: its value, or its weight."""

WEIGHTS = {
    "exact copy": 7.3,
    # The place against the example.
    "unlike tones": -2.8,
    "missing edges": -11.2,
    "broken lines, if bare": -33.7,
    "extra edges": -5.5,
    "stray marks": -1.1,
    "other writing": -2.2,
    "lines run on": -8.2,
    "lines run on, if bare": -11.3,
    "in running text": -6.0,
    "stretched": -9.0,
    "other colour": -5.0,
    "grey for coloured": -20.0,
    "paler": -27.6,
    "shrunk": -6.0,
    # The place against what is usual on its sheet.
    "less exact than usual": -1.1,
    "other size": -15.5,
    "other size, if bare": -3.0,
    "odd size": -10.0,  # for a loose example, as "other size" is for a cut one
    # The place against other classes that fit there.
    "like a rival": -10.4,
    "writing that decides": -3.0,
    "softmax": -1.0,
    # The place against the sheet's sure hits of its class.
    "like sure copies": 4.6,
    "less exact than copies": -1.7,
    "less whole than copies": -2.9,
    "other ink than copies": -1.3,
    "seldom sure": -0.7,
    "like a rival's copies": -3.2,
    # A freehand piece against its class's examples.
    "freehand": 2.9,
    "freehand misfit": -7.4,
    "freehand, other size": -4.5,
    "freehand, class in doubt": -0.6,
}

# A difference counts in proportion up to here, and by its logarithm beyond.
_COMPRESSION_KNEE = 0.05
_MOST_EXTRA = 2.0  # times the example's own edges; more says nothing further
_TYPICAL_EDGES = 100  # edge pixels of a shape whose simplicity is 1, such as a circle 16 across
_FULL_HUE = 0.2  # distance from grey, at which a tint is wholly a colour
_OTHER_HUE = 0.8  # distance between two tints, from which they are simply different
_OTHER_WRITING = 0.3  # share of writing that is unshared, from which it is not the same
# A bare black outline counts this much as a grey one, since walls and tables are full of them.
_BLACK_AS_GREY = 0.35
# Of `_compressed`. Places that are wrong in the same way could otherwise vouch for one another.
_MOST_CREDIT = 0.5
_NEUTRAL_LEANING = 0.45  # a `RivalComparison.leaning` up to here is no evidence for the rival

# Natural logarithms of ratios.
_SAME_INK = 0.2  # two renderings of a line may differ so much in their ink
_SAME_SIZE = 0.08  # fitting cannot tell this from no difference
_MAX_SIZE_ODDNESS = 0.6  # the "odd size" penalty is full this far outside the usual sizes

_FEWEST_FOR_STATISTICS = 3  # sure places that are needed to take a median distance
_ORDINARY_DISTANCE = 1.0  # stands in for that median on a sheet with fewer


class SheetStatistics(NamedTuple):
    """How well a sheet's sure places match, as a baseline for the rest.

    A true symbol on a rough scan differs more from its example than one on a clean plot does.
    """

    distance: float
    """The median of their gradient NCC distances, each `_compressed`."""
    writing: float
    """The lower quartile of their unshared writing, each `_compressed`."""
    log_scale: float
    """The median logarithm of their scales, for those whose examples have no known size."""
    spread: float
    """How far a logarithm may usually lie from that: twice (the median deviation + a margin)."""

    @classmethod
    def of(cls, sure: Sequence[Comparison]) -> Self:
        loose = [one.proposal for one in sure if not one.proposal.template.has_known_size]
        log_scales = [math.log(one.scale) for one in loose] or [0.0]
        log_scale = median(log_scales)
        spread = 2 * (_SAME_SIZE + median(abs(one - log_scale) for one in log_scales))
        if len(sure) < _FEWEST_FOR_STATISTICS:
            distance = _ORDINARY_DISTANCE
        else:
            distance = median(_compressed(one.differences.gradient_ncc_distance) for one in sure)
        written = [one for one in sure if one.appearance.writing_edges]
        writings = sorted(_compressed(one.differences.unshared_writing) for one in written) or [0.0]
        lower_quartile = writings[len(writings) // 4]
        return cls(distance, lower_quartile, log_scale, spread)


def weighted_sum(terms: Terms, weights: Terms) -> float:
    """The weighted sum of these terms: the score, or the part of it that they contribute."""
    return sum(weights[name] * value for name, value in terms.items())


def place_terms(comparison: Comparison) -> dict[str, float]:
    """The intercept, and the penalties for how a place differs from its example."""
    differences = comparison.differences
    proposal = comparison.proposal
    template = proposal.template
    simplicity = _simplicity(comparison)
    extra = min(differences.extra_edges, _MOST_EXTRA)
    colourless = max(0.0, 1 - math.hypot(*comparison.tint) / _FULL_HUE)
    lost_colour = colourless * (template.is_coloured and comparison.is_in_colour)
    greyness = max(1 - differences.ink_strength, _BLACK_AS_GREY * _bareness(comparison))
    other_colour = (differences.tint_distance - _FULL_HUE) / (_OTHER_HUE - _FULL_HUE)
    # A hairline between two rows of pixels is paler, and a thin pen has less ink. Grey is both.
    paler = min(differences.log_strength_ratio, differences.log_ink_ratio)
    return {
        "exact copy": 1.0,
        # A small symbol has few edges to go by, so its tones weigh more.
        "unlike tones": SMALLEST / proposal.size * _compressed(differences.ncc_distance),
        "missing edges": differences.missing_edges,
        "broken lines, if bare": _bareness(comparison) * differences.line_gaps,
        "extra edges": max(simplicity, _bareness(comparison)) * extra,
        "stray marks": simplicity * _compressed(differences.stray_ink),
        "other writing": differences.writing_ncc_distance,
        "lines run on": simplicity * differences.overrun,
        "lines run on, if bare": _bareness(comparison) * differences.overrun,
        # Simplicity is squared here and in "shrunk", so that intricate shapes pay very little.
        "in running text": simplicity**2 * proposal.share_on_text,
        # A pixel more or less is no stretch.
        "stretched": max(0.0, proposal.stretch - 1 / proposal.size),
        "other colour": simplicity * min(1.0, max(0.0, other_colour)),
        "grey for coloured": lost_colour * greyness,
        "paler": colourless * template.has_known_size * max(0.0, paler - _SAME_INK),
        "shrunk": simplicity**2 * (not template.has_known_size) * max(0.0, 1 - proposal.scale),
    }


def sheet_terms(
    comparison: Comparison, usual: SheetStatistics, size_error: float
) -> dict[str, float]:
    """The penalties for matching worse than is usual on the sheet, or at an unexpected size.

    `size_error` is the natural logarithm of the place's size over the size that was expected.
    """
    differences = comparison.differences
    proposal = comparison.proposal
    distance = _compressed(differences.gradient_ncc_distance)
    terms = {"less exact than usual": max(0.0, distance - usual.distance)}
    if proposal.template.has_known_size:
        other_size = max(0.0, abs(size_error) - 1 / proposal.size)
        terms["other size"] = _simplicity(comparison) * other_size
        terms["other size, if bare"] = _bareness(comparison) * other_size
    else:
        # A loose example may have been cut from a sheet like this, whatever the others' scale.
        log_scale = math.log(proposal.scale)
        beyond_usual = abs(log_scale - usual.log_scale) - usual.spread
        beyond_own = abs(log_scale) - _SAME_SIZE
        odd = min(beyond_usual, beyond_own) / _MAX_SIZE_ODDNESS
        terms["odd size"] = _simplicity(comparison) * min(1.0, max(0.0, odd))
    return terms


def rival_terms(
    comparison: Comparison, usual: SheetStatistics, rivals: Sequence[tuple[RivalComparison, float]]
) -> dict[str, float]:
    """The penalties for resembling another class that fits the same place.

    Each of the `rivals` comes with this class's margin over it so far, in log odds.
    """
    leanings = (
        (rival.leaning - _NEUTRAL_LEANING) * _rival_weight(margin) for rival, margin in rivals
    )
    # Writing may be a tag that differs on every copy, unless it is what tells classes apart.
    writing_decides = any(rival.by_writing for rival, _ in rivals)
    other_writing = max(0.0, _compressed(comparison.differences.unshared_writing) - usual.writing)
    return {
        "like a rival": max([0.0, *leanings]),
        "writing that decides": writing_decides * other_writing,
    }


def copy_terms(
    comparison: Comparison, own: CopyEvidence, rivals: Sequence[tuple[CopyEvidence, float]]
) -> dict[str, float]:
    """The evidence of the sheet's sure hits. Each of the `rivals` comes as for `rival_terms`.

    A place earns credit for being nearer to the sure copies than to the example. It is penalised
    for matching the example worse than they do, and `own.usual` is their median `Differences`.
    """
    distance = _compressed(own.distance_to_copies)
    closer = (
        (distance - _compressed(one.distance_to_copies)) * _rival_weight(margin)
        for one, margin in rivals
    )
    credit = max(0.0, _compressed(own.distance_to_example) - distance)
    terms = {
        "like sure copies": min(credit, _MOST_CREDIT),
        # A class that half fits all over this sheet is likely to fit here by chance as well.
        "seldom sure": -math.log(own.sure_share),
        "like a rival's copies": max([0.0, *closer]),
    }
    if own.usual is not None:
        differences = comparison.differences
        usual_distance = _compressed(own.usual.gradient_ncc_distance)
        rougher = _compressed(differences.gradient_ncc_distance) - usual_distance
        more_missing = differences.missing_edges - own.usual.missing_edges
        terms["less exact than copies"] = max(0.0, rougher)
        terms["less whole than copies"] = max(0.0, more_missing)
        # Another colour may well be lighter or darker, and another size may keep its pen.
        if comparison.proposal.template.has_known_size and differences.tint_distance < _FULL_HUE:
            other_ink = abs(differences.log_ink_ratio - own.usual.log_ink_ratio)
            terms["other ink than copies"] = max(0.0, other_ink - _SAME_INK)
    return terms


def softmax_term(rivals: Sequence[float]) -> dict[str, float]:
    """The term that makes the regression multinomial, from the rivals' log odds without it.

    A place holds this class, one of its rivals or nothing, so their probabilities must add up to 1.
    They do if the term's weight is -1, which is therefore not fitted.
    """
    return {"softmax": math.log1p(sum(map(math.exp, rivals)))}


def piece_terms(piece: FreehandPiece) -> dict[str, float]:
    """The intercept and the penalties of a freehand piece, which is no copy of any one example."""
    return {
        "freehand": 1.0,
        "freehand misfit": math.log(piece.matching_cost),
        "freehand, other size": piece.size_error**2,
        "freehand, class in doubt": piece.doubt,
    }


def _rival_weight(margin: float) -> float:
    """How much a rival counts, from 0 to 1, given by how many log odds this class is ahead.

    It counts fully if it is level or ahead, about half if 2 behind, and a tenth if 6 behind.
    """
    return min(1.0, 2 * logistic(-margin / 2))


def _simplicity(comparison: Comparison) -> float:
    """1 for a shape with a typical number of edge pixels, and more for one with fewer."""
    appearance = comparison.appearance
    edges = len(appearance.edges[0]) + _same_writing(comparison) * appearance.writing_edges
    return math.sqrt(_TYPICAL_EDGES / edges)


def _bareness(comparison: Comparison) -> float:
    """The template's bareness, lowered if the place holds the example's own writing."""
    return comparison.proposal.template.bareness * (1 - _same_writing(comparison))


def _same_writing(comparison: Comparison) -> float:
    """From 1 if the place has the example's writing, to 0 if it has other or the example none."""
    if not comparison.appearance.writing_edges:
        return 0.0
    return max(0.0, 1 - comparison.differences.unshared_writing / _OTHER_WRITING)


def _compressed(difference: float) -> float:
    """A difference on a logarithmic scale, so that one gross difference does not rule the score."""
    return math.log1p(max(difference, 0.0) / _COMPRESSION_KNEE)
