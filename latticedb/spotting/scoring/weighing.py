"""Applying the one score to a sheet's proposals. The module `score` defines the terms.

A template's place is scored against its example, against the statistics of its sheet, against the
other classes that fit there, and last against the places that all this has made sure. A freehand
piece has terms of its own, in the same score.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeAlias, TypeVar

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats
from latticedb.options import NEGATIVE
from latticedb.spotting.boxes import Box, overlaps, sides
from latticedb.spotting.proposing.freehand import FreehandPiece
from latticedb.spotting.raster.colours import Tones
from latticedb.spotting.scoring.comparing import Comparison, Rendering, colour_names, seen_patches
from latticedb.spotting.scoring.non_maximum_suppression import non_maximum_suppression
from latticedb.spotting.scoring.rivals import RivalComparison, compare_with_rival
from latticedb.spotting.scoring.score import (
    WEIGHTS,
    SheetStatistics,
    Terms,
    copy_terms,
    piece_terms,
    place_terms,
    rival_terms,
    sheet_terms,
    softmax_term,
    weighted_sum,
)
from latticedb.spotting.scoring.self_training import copy_evidence, thumbnail_of
from latticedb.spotting.templates.template import POINT, Template

# In log odds. A place counts from 0 up, where it is more likely right than not.
HOPELESS = -6.0
"""A place that falls to this is weighed no further."""
DOUBTFUL = -3.0
"""Above this, a place that is not counted is still offered for review."""
SURE = 2.0
"""Above this, a place is used to estimate its sheet's scale and statistics."""
_EXEMPLARY = 3.0  # above this it serves as an example; higher, since a mistake would then spread
# In ranking, this times the logarithm of its edges' length puts a whole symbol before its parts.
_LENGTH_BONUS = 3.0

_RIVAL_IOU = 0.5  # intersection over union, from which two classes compete
_NEGATIVE_RIVAL_IOU = 0.3  # lower, since a negative example often holds a symbol as a part
_RIVAL_RADIUS = 2.0  # box lengths; a box whose centre is further off cannot overlap so much
_MOST_RIVALS = 4  # a candidate is compared with only the likeliest, which bounds the work
_CLAIMED_POINTS = 96  # probes that stand for a template's ink in non-maximum suppression
_CLAIMED_GRID = 8  # points along each side of a piece's box, which stand for its ink


class Scored:
    """A place with its class and its score so far: the `terms`, and their weighted sum, `log_odds`.

    `length` is the total length of its edges, in the sheet's pixels.
    """

    def __init__(self, label: str, length: float, weights: Terms) -> None:
        self.label = label
        self.length = length
        self.terms: dict[str, float] = {}
        self.log_odds = 0.0
        self._weights = weights

    def add(self, terms: Terms) -> None:
        """Add these terms, each in place of any earlier one of its name."""
        self.terms.update(terms)
        self.log_odds = weighted_sum(self.terms, self._weights)


class Candidate(Scored):
    """A template's place. As a `Claim`, it claims the ink under the template."""

    def __init__(self, comparison: Comparison, weights: Terms = WEIGHTS) -> None:
        self.comparison = comparison
        self.proposal = comparison.proposal
        self.size_error = 0.0
        appearance = comparison.appearance
        length = len(appearance.edges[0]) * self.proposal.size / appearance.size
        super().__init__(self.proposal.template.label, length, weights)
        self.add(place_terms(comparison))

    @property
    def box(self) -> Box:
        return self.proposal.box

    @cached_property
    def points(self) -> Floats:
        return self.proposal.placed(self.proposal.template.probes[:_CLAIMED_POINTS, POINT])

    def covers(self, points: Floats) -> Bools:
        claimed = self.comparison.appearance.claimed
        to_patch = self.comparison.to_patch
        x, y = np.rint(points @ to_patch[:2, :2].T + to_patch[:2, 2]).astype(int).T
        # A point off the patch lands on its margin, which is never claimed.
        return np.asarray(claimed.take(np.ravel_multi_index((y, x), claimed.shape, mode="clip")))


class FreehandCandidate(Scored):
    """A freehand piece. As a `Claim`, it claims its whole box."""

    def __init__(self, piece: FreehandPiece, weights: Terms = WEIGHTS) -> None:
        super().__init__(piece.label, piece.length, weights)
        self.box = piece.box
        self.add(piece_terms(piece))

    @cached_property
    def points(self) -> Floats:
        across, down = np.linspace(self.box[:2], self.box[2:], _CLAIMED_GRID).T
        return np.dstack(np.meshgrid(across, down)).reshape(-1, 2)

    def covers(self, points: Floats) -> Bools:
        return np.asarray(((points >= self.box[:2]) & (points <= self.box[2:])).all(axis=1))


AnyCandidate: TypeAlias = Candidate | FreehandCandidate
AnyScored = TypeVar("AnyScored", bound=Scored)


def weigh(
    rendering: Rendering,
    comparisons: Iterable[Comparison],
    scales: Mapping[Template, float],
    weights: Terms = WEIGHTS,
) -> list[Candidate]:
    """Score the comparisons, and return each class's best candidate at each place.

    `scales` has the expected scale of each template whose size is known. Candidates of negative
    examples serve only as rivals, and are not returned.
    """
    # Against the example.
    candidates = _not_hopeless(Candidate(comparison, weights) for comparison in comparisons)

    # Against the sheet's statistics.
    usual = SheetStatistics.of([one.comparison for one in sure_candidates(candidates)])
    for one in candidates:
        if one.proposal.template in scales:
            one.size_error = math.log(one.proposal.scale / scales[one.proposal.template])
        one.add(sheet_terms(one.comparison, usual, one.size_error))
    candidates = _best_poses(_not_hopeless(candidates))

    # Against the other classes that fit the same place.
    rivals, thumbnails = _compare_rivals_and_make_thumbnails(rendering, candidates)
    margins = {
        one: {rival: one.log_odds - rival.log_odds for rival in rivals[one]} for one in rivals
    }
    for one, own in rivals.items():
        contests = [(contest, margins[one][rival]) for rival, contest in own.items()]
        one.add(rival_terms(one.comparison, usual, contests))
    _apply_softmax(rivals)

    # Against the copies that are sure by now.
    sure = {one.comparison for one in sure_candidates(candidates, _EXEMPLARY)}
    to_copies = copy_evidence(thumbnails, sure)
    for one, own_margins in margins.items():
        others = [(to_copies[rival.comparison], margin) for rival, margin in own_margins.items()]
        one.add(copy_terms(one.comparison, to_copies[one.comparison], others))
    _apply_softmax(rivals)
    return [*rivals]


def colours_of(rendering: Rendering, candidates: Sequence[AnyCandidate]) -> list[str]:
    """The name of the colour in which each is drawn."""
    names = colour_names(
        rendering, [one.comparison for one in candidates if isinstance(one, Candidate)]
    )
    return [
        names[one.comparison] if isinstance(one, Candidate) else rendering.colour_in(one.box)
        for one in candidates
    ]


def best_first(candidates: Iterable[AnyScored]) -> list[AnyScored]:
    """The likely before the unlikely, and among the likely a whole before its parts."""

    def rank(one: Scored) -> float:
        return (
            one.log_odds + _LENGTH_BONUS * math.log1p(one.length)
            if one.log_odds > 0
            else one.log_odds
        )

    return sorted(candidates, key=rank, reverse=True)


def sure_candidates(candidates: Iterable[Candidate], least: float = SURE) -> list[Candidate]:
    """What would be counted above these log odds, if the scores so far were final."""
    return non_maximum_suppression(best_first(one for one in candidates if one.log_odds > least))


def _not_hopeless(candidates: Iterable[Candidate]) -> list[Candidate]:
    return [one for one in candidates if one.log_odds > HOPELESS]


def _likeliest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: one.log_odds, reverse=True)


def _best_poses(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The searches propose a class at one place many times over, and only its best pose goes on."""
    classes = defaultdict(list)
    for one in _likeliest_first(candidates):
        classes[one.label].append(one)
    return [one for own in classes.values() for one in non_maximum_suppression(own)]


def _apply_softmax(rivals: Mapping[Candidate, Iterable[Candidate]]) -> None:
    """Make rivals share their place's probability, as their other terms now stand."""
    for one in rivals:
        one.add(softmax_term([]))
    terms = {one: softmax_term([rival.log_odds for rival in own]) for one, own in rivals.items()}
    for one, term in terms.items():
        one.add(term)


def _compare_rivals_and_make_thumbnails(
    rendering: Rendering, candidates: Sequence[Candidate]
) -> tuple[dict[Candidate, dict[Candidate, RivalComparison]], dict[Comparison, Tones]]:
    """How each candidate stands against its `_rivals`, and each one's thumbnail.

    Both need the place's patch, which is slow to make and too large to keep, so they share a pass.
    """
    rivals = _rivals(candidates)
    owners = {one.comparison: one for one in candidates}
    contests: dict[Candidate, dict[Candidate, RivalComparison]] = {one: {} for one in rivals}
    thumbnails = {}
    for place, seen in seen_patches(rendering, owners):
        thumbnails[place] = thumbnail_of(place, seen)
        one = owners[place]
        for rival in rivals.get(one, ()):
            errors = one.size_error, rival.size_error
            if contest := compare_with_rival(place, seen, rival.comparison, *errors):
                contests[one][rival] = contest
    return contests, {place: thumbnails[place] for place in owners}


def _rivals(candidates: Sequence[Candidate]) -> dict[Candidate, list[Candidate]]:
    """For each candidate that is not negative, the other classes that fit its place."""
    plausible = _likeliest_first(one for one in candidates if one.log_odds > DOUBTFUL)
    rivals: dict[Candidate, list[Candidate]] = {
        one: [] for one in candidates if one.label != NEGATIVE
    }
    ours = sides([one.box for one in rivals])
    theirs = sides([one.box for one in plausible])
    radii = _RIVAL_RADIUS * (ours[:, 2:] - ours[:, :2]).max(axis=1)
    nearby = KDTree(_centres(theirs)).query_ball_point(_centres(ours), radii, return_sorted=True)
    for (one, own), near in zip(rivals.items(), nearby, strict=True):
        others = [at for at in near if plausible[at].label != one.label]
        shares = overlaps([one.box], theirs[others])[0] if others else []
        for at, share in zip(others, shares, strict=True):
            least = _NEGATIVE_RIVAL_IOU if plausible[at].label == NEGATIVE else _RIVAL_IOU
            if share > least and len(own) < _MOST_RIVALS:
                own.append(plausible[at])
    return rivals


def _centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
