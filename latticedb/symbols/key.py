"""The default method for symbols: a cascade classifier, explained by an identification key.

An identification key, as in a field guide, narrows the classes down one visible trait at a time.
Here it is the concept lattice of the examples and their `traits`. A query goes through four steps:

1. The first look, which users know as "likeness", gives each class a probability (see `looks`).
2. The query descends the key by its own traits. A broken line or a stray mark can change those, so
   a step is taken only if the classes that it keeps hold nearly all of that probability. The path
   thus explains the answer and drops improbable classes, but it changes no probability.
3. If close rivals remain at the end of the path, the second look ranks them again.
4. The query is unknown if it is unlike every class, if its outline has another shape than its
   class's, or if it differs from its class in one detail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.model import Trace, TrainingSet, Verdicts, extent_of
from latticedb.classify.navigation import STOP, Frontier, Paths, navigate
from latticedb.content import Attribute
from latticedb.fca.bitsets import pack, unpack
from latticedb.fca.lattice import Lattice
from latticedb.messages import counted, some
from latticedb.options import SymbolOptions
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Condition, Scale
from latticedb.symbols.looks import OddDetail, SecondLook, SymbolSet
from latticedb.symbols.resemblance import ClassScores
from latticedb.symbols.traits import TRAITS

# A step down the key must keep classes that hold this much of the first look's probability.
_KEPT_SHARE = 0.99
# The least share with which a class at the end of the path is listed as a candidate.
_CANDIDATE_SHARE = 0.005
# The same after a second look. It is lower, because the second look can be overconfident.
_COMPARED_SHARE = 0.0005
# An explanation mentions size if it favours the answer by these log odds, which are two to one.
_NOTABLE_SIZE_LOG_ODDS = 0.7
# The place of the outline's shape among a row's traits.
_OUTLINE_COLUMN = list(TRAITS).index("outline")
# Noise can hide an outline's shape, but cannot turn a circle into a square. So a symbol whose
# outline differs from its class's is unknown, and gets at least this unfamiliarity.
_OTHER_OUTLINE_UNFAMILIARITY = 2.0
# A class is likely if its share is this fraction of the best one's. A symbol that differs in a
# detail, such as a letter, from every likely class is unknown.
_LIKELY_RATIO = 0.1


@dataclass(frozen=True, eq=False)
class TraitScale(Scale):
    """A nominal scale in FCA's sense: one yes-or-no attribute for each value of each measure."""

    def attributes(self, columns: Sequence[Column]) -> tuple[Attribute, ...]:
        measures = [columns[feature].name for feature in self.features]
        # A category's condition is an interval that ends at its code plus 0.5.
        values = zip(measures, self.highs.astype(int), strict=True)
        return tuple(Attribute(TRAITS[measure][value], measure) for measure, value in values)


class _Decision(NamedTuple):
    """The outcome for one query. `remaining` holds the classes at the end of its path."""

    shares: Floats
    remaining: Ints
    second: SecondLook | None
    unfamiliarity: float
    odd_detail: OddDetail | None

    @property
    def decided_by(self) -> str:
        return "second look" if self.second or self.odd_detail else "likeness"


@dataclass(frozen=True, eq=False)
class TraitKey:
    """The model: an identification key, which is the concept lattice of examples and traits.

    It stores only the scale. Everything else is computed from the examples at query time.
    """

    scale: TraitScale

    @classmethod
    def fit(cls, training: TrainingSet, options: SymbolOptions) -> Self:
        traits = [
            (at, value) for at, names in enumerate(TRAITS.values()) for value in range(len(names))
        ]
        return cls(TraitScale.of(Condition.category(*trait) for trait in traits))

    @property
    def min_support(self) -> int:
        """Always 0, because a class with a single example needs a concept of its own."""
        return 0

    def choices(self) -> list[str]:
        return [f"Lattice: a key of {counted(len(self.scale), 'trait')}."]

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        """Score each query, descend the key, and take a second look where rivals are left."""
        assert isinstance(training, SymbolSet)
        all_scored, first_shares = zip(*map(training.matcher.first_look, queries), strict=True)
        met = pack(self.scale.met(queries))
        missed = pack(self.scale.missed(queries))
        paths = _descend_key(training, lattice, met, missed, np.array(first_shares))
        at_path_end = training.counts(lattice.context, paths.ends) > 0
        decisions = [
            _decide_query(training, *each)
            for each in zip(queries, all_scored, first_shares, at_path_end, strict=True)
        ]

        def trace(query: int) -> Trace:
            if decisions[query].unfamiliarity > 1:
                return _unknown_trace(training, decisions[query], paths.of(query))
            return _known_trace(training, lattice, decisions[query], paths.of(query), met[query])

        return Verdicts(
            np.array([decision.shares for decision in decisions]),
            [decision.decided_by for decision in decisions],
            trace,
            candidates=np.array([_candidates(decision) for decision in decisions]),
            unfamiliarity=np.array([decision.unfamiliarity for decision in decisions]),
        )


def _descend_key(
    training: TrainingSet, lattice: Lattice, met: Bitsets, missed: Bitsets, shares: Floats
) -> Paths:
    """Descend from the top until one class is left, or no successor is allowed.

    A successor is allowed if it adds a trait that the query has, adds none that it lacks, and keeps
    the probable classes. Of those, the one with the fewest classes is taken.
    """

    def classes_in(intents: Bitsets) -> Bools:
        return training.counts(lattice.context, intents) > 0

    def choose(frontier: Frontier) -> Ints:
        found = frontier.successors
        chosen = np.full(len(frontier.walkers), STOP)
        below = classes_in(found.intents)
        class_counts = below.sum(axis=1)
        # A walker is a query that is still descending, and its place is the concept that it is at.
        for at, (query, place) in enumerate(zip(frontier.walkers, frontier.places, strict=True)):
            rows = np.arange(found.offsets[place], found.offsets[place + 1])
            added = found.intents[rows] & ~frontier.intents[place]
            rows = rows[(added & met[query]).any(axis=1) & ~(added & missed[query]).any(axis=1)]
            rows = rows[below[rows] @ shares[query] >= _KEPT_SHARE]
            if len(rows):
                chosen[at] = rows[class_counts[rows].argmin()]
        return chosen

    def is_pure(intents: Bitsets) -> Bools:
        return np.asarray(classes_in(intents).sum(axis=1) <= 1)

    return navigate(lattice, len(met), choose, is_pure)


def _decide_query(
    training: SymbolSet, query: Floats, scored: ClassScores, shares: Floats, at_path_end: Bools
) -> _Decision:
    """Refine the first look by the second, and then test whether the symbol is unknown.

    The second look only redistributes the probability of the classes that it compares.
    """
    matcher = training.matcher
    classes = np.flatnonzero(at_path_end)
    second = None
    is_blank = not np.isfinite(scored.variance)
    if not is_blank and len(rivals := matcher.rivals(scored, shares, classes)) > 1:
        second = matcher.second_look(query, scored, rivals)
        shares = shares.copy()
        shares[second.classes] = second.shares * shares[rivals].sum()
    unfamiliarity = scored.unfamiliarity(second.same_shape if second else ())
    outlines = training.features[training.classes == training.favoured(shares), _OUTLINE_COLUMN]
    # An outline that could not be measured is NaN, and so never counts as different.
    if np.all(np.abs(outlines - query[_OUTLINE_COLUMN]) > 0):
        unfamiliarity = max(unfamiliarity, _OTHER_OUTLINE_UNFAMILIARITY)
    odd = None
    # Without `projection`, the user has asked for plain nearest neighbours, with no further test.
    if unfamiliarity <= 1 and training.details and training.describer.options.projection:
        odd = _odd_detail(training, query, scored, shares)
    return _Decision(shares, classes, second, odd.unfamiliarity if odd else unfamiliarity, odd)


def _odd_detail(
    training: SymbolSet, query: Floats, scored: ClassScores, shares: Floats
) -> OddDetail | None:
    """Where it differs from its likeliest class, unless it fits that or another likely one."""
    best = int(training.favoured(shares))
    odd = training.matcher.odd_detail(query, scored, best)
    if odd is None:
        return None
    for other in np.flatnonzero(shares >= _LIKELY_RATIO * shares[best]).tolist():
        if other != best and training.matcher.odd_detail(query, scored, other) is None:
            return None
    return odd


def _candidates(decision: _Decision) -> Bools:
    """For each class, whether it is still possible. An unknown symbol has no candidates."""
    possible = np.zeros(len(decision.shares), bool)
    shares = decision.shares
    if decision.unfamiliarity <= 1:
        possible[decision.remaining] = shares[decision.remaining] >= min(
            _CANDIDATE_SHARE, shares.max()
        )
        if decision.second:
            possible[decision.second.classes] = decision.second.shares >= _COMPARED_SHARE
    return possible


def _unknown_trace(training: SymbolSet, decision: _Decision, path: Bitsets) -> Trace:
    """The explanation of an unknown symbol, which is given no trait and no example."""
    # Only the top concept can stay on the path, and only if its intent is empty. It is not if all
    # the examples share some trait.
    has_traits = path.any(axis=1)
    reason = "No class fits, so no trait is given."
    if decision.odd_detail:
        label = training.labels[int(training.favoured(decision.shares))]
        place = decision.odd_detail.place
        reason = f"It resembles {label}, but at a second look differs from it {place}."
    return Trace(path[~has_traits], np.empty(0, np.int64), reason, on_path=False)


def _known_trace(
    training: SymbolSet, lattice: Lattice, decision: _Decision, path: Bitsets, met: Bitsets
) -> Trace:
    """The explanation of an answer. `met` holds the query's traits.

    `on_path` is false, because likeness decides and not the concept at the end of the path.
    """
    members = training.classes == training.favoured(decision.shares)
    class_traits = np.bitwise_and.reduce(lattice.context.rows[members])
    shared = np.flatnonzero(unpack((class_traits & met)[None], len(lattice.context.attributes))[0])
    if decision.second:
        examples = decision.second.examples[0]
    else:
        examples = extent_of(lattice.context, path[-1])
    reason = _reason(decision, training.labels)
    return Trace(path, examples, reason, on_path=False, shared=tuple(shared.tolist()))


def _reason(decision: _Decision, labels: Sequence[str]) -> str:
    ranked = np.argsort(-decision.shares, kind="stable")
    if len(ranked) == 1:
        return f"{labels[0]} is the only class, and it resembles that."
    if decision.second:
        ranked = decision.second.classes
        found = f"Likeness left rivals. {_second_look_reason(decision.second, labels)}"
    else:
        found = f"Likeness chose {labels[ranked[0]]}, which it resembles most as a whole."
    return f"{found} Runner-up: {labels[ranked[1]]} ({decision.shares[ranked[1]]:.2f})."


def _second_look_reason(second: SecondLook, labels: Sequence[str]) -> str:
    """A sentence that names only the evidence that favoured the best class over the runner-up."""
    names = [labels[each] for each in second.classes]
    (fit, rival, *_) = second.fits
    signs = []
    if second.misfits[0] < second.misfits[1]:
        signs.append(f"fits it better than {names[1]} {fit.where_better_than(rival)}")
    if second.scores[0] > second.scores[1]:
        signs.append("is more like it as a whole")
    if second.by_size[0] - second.by_size[1] > _NOTABLE_SIZE_LOG_ODDS:
        signs.append("is nearer its size")
    verdict = " and ".join(signs) or f"cannot be told from {names[1]}"
    return f"A second look compared {some(names, len(names), str)}: {names[0]} {verdict}."
