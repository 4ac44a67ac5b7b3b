"""The Frequent Galois Lattice classifier of Boumaiza and Tabbone.

The paper is "Symbol recognition using a Galois lattice of frequent graphical patterns". The
attributes are the words that occur often enough: visual words for an image, and categories or
ranges for a row of a table. A query descends the lattice several times through words that it has,
and the objects in the concepts that it reaches vote by their Jaccard similarity to it.

Two thresholds apply. A word is "frequent" by how often it occurs, as in the paper. A concept is
kept if its support, which is its number of objects, is high enough; that makes an iceberg lattice.
The repeated descents, the weights of the votes and the words of a table are our own reading.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.model import Trace, TrainingSet, Verdicts
from latticedb.classify.navigation import STOP, Frontier, Paths, navigate
from latticedb.compiled import tiered
from latticedb.errors import InputError
from latticedb.fca.bitsets import pack, popcount, sizes, unpack
from latticedb.fca.bordat import Successors
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from latticedb.options import FrequentOptions
from latticedb.scaling.scale import Condition, Scale, cut_between

LEAST_FREQUENCY = 5 / 9
"""A word is frequent if it occurs at least this many times as often as the mean word.

The paper's threshold is θ = 2/3 × 500 occurrences. Its 1,000 symbols of 300 points each, spread
over 500 words, give the mean word 600 occurrences. This is the ratio of the two.
"""
# A number is cut into quantile bins, and a word is a run of them, so that near values share words.
_BINS = 8
_BINS_PER_WORD = 3
# The descents for each query. A single one follows only a few of its words, and may miss its class.
DESCENTS = 25
# The least number of objects in a concept, by default. What only one object has is not frequent.
MIN_SUPPORT = 2

# A vote weighs the odds of the Jaccard similarity to this power, so that the most similar prevail.
_VOTE_POWER = 3
# These keep the odds above zero at a similarity of 0, and finite at 1.
_ODDS_FLOOR = 1e-3
_ODDS_CEILING = 1.01
# As a prior, the classes share one vote of this similarity. Weak matches then give low confidence.
_PRIOR_SIMILARITY = 0.5
_LEAST_SHOWN_VOTE = 0.1
"""An explanation names the examples whose votes are at least this share of the strongest."""


@dataclass(frozen=True, eq=False)
class Frequent:
    """The model: an iceberg lattice. `scale` has the frequent words, out of `words` in all."""

    scale: Scale
    words: int
    min_support: int

    @classmethod
    def fit(cls, training: TrainingSet, options: FrequentOptions) -> Self:
        min_support = options.min_support
        if min_support is None:
            # A support above a class's size would leave it no concept of its own.
            min_support = min(MIN_SUPPORT, int(np.unique_counts(training.classes).counts.min()))
        if min_support < 0:
            raise InputError(f"The minimum support is a number of examples, not {min_support}.")
        words, occurrences = all_words(training)
        if not options.word_filter:
            return cls(words, len(words), min_support)
        kept = compress(words.conditions(), frequent(occurrences, training.classes))
        return cls(Scale.of(kept), len(words), min_support)

    def choices(self) -> list[str]:
        return [
            f"Frequent lattice: {len(self.scale)} of {self.words} words kept; "
            f"concepts need a support of {self.min_support}."
        ]

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        """Descend from each of the best `DESCENTS` first steps. The objects at the ends vote."""
        context = lattice.context
        met = pack(self.scale.met(queries))
        missed = pack(self.scale.missed(queries))

        def choose(at: Frontier) -> Ints:
            query, descent = np.divmod(at.walkers, DESCENTS)
            # Descent k leaves the top by its k-th best successor, and takes the best from then on.
            at_top = np.array_equal(at.intents, lattice.top.words)
            ranks = descent if at_top else np.zeros_like(descent)
            return choose_successors(
                at.intents, at.successors, at.places, ranks, query, met, missed
            )

        paths = navigate(lattice, len(queries) * DESCENTS, choose)
        tallies = [
            _Votes.of(context, paths, query, met[query], missed[query])
            for query in range(len(queries))
        ]
        shares = np.array([tally.shares(training) for tally in tallies])
        return Verdicts(
            shares.reshape(-1, training.class_count),
            ["descents"] * len(queries),
            lambda query: tallies[query].trace(training, context, paths),
        )


@dataclass(frozen=True, eq=False)
class _Votes:
    """The `objects` in the concepts at which one query's `walkers` ended, and their `votes`."""

    walkers: Ints
    objects: Ints
    votes: Floats

    @classmethod
    def of(cls, context: Context, paths: Paths, query: int, met: Bitsets, missed: Bitsets) -> Self:
        walkers = query * DESCENTS + np.arange(DESCENTS)
        # A descent that found no word to start with stays at the top, and does not vote.
        moved = (paths.ends[walkers] != paths.levels[0][1][0]).any(axis=1)
        walkers = walkers[: max(1, moved.sum())]
        reached = np.bitwise_or.reduce(context.extents(paths.ends[walkers]), keepdims=True)
        objects = np.flatnonzero(unpack(reached, len(context.objects)))
        return cls(walkers, objects, _vote_weights(_jaccard(context.rows[objects], met, missed)))

    def shares(self, training: TrainingSet) -> Floats:
        """Each class's share of the votes, including the prior."""
        cast = np.bincount(training.classes[self.objects], self.votes, training.class_count)
        totals = cast + _vote_weights(np.array([_PRIOR_SIMILARITY])) / training.class_count
        return np.asarray(totals / totals.sum())

    def trace(self, training: TrainingSet, context: Context, paths: Paths) -> Trace:
        """The descent with the smallest final concept that holds the winner's strongest voter."""
        votes = self.votes * (training.classes[self.objects] == self.shares(training).argmax())
        extents = unpack(context.extents(paths.ends[self.walkers]), len(context.objects))
        holding = np.flatnonzero(extents[:, self.objects[votes.argmax()]])
        walker = self.walkers[holding[extents[holding].sum(axis=1).argmin()]]
        reason = (
            f"Decided by the objects at the ends of {len(self.walkers)} descents through the "
            "query's words, those with most words in common counting most. One descent is shown."
        )
        voters = self.objects[votes >= _LEAST_SHOWN_VOTE * votes.max()]
        return Trace(paths.of(walker), voters, reason, on_path=False)


def _vote_weights(similarities: Floats) -> Floats:
    """Weights that grow as odds do, so that an identical example outvotes very many others."""
    return np.asarray(
        ((similarities + _ODDS_FLOOR) / (_ODDS_CEILING - similarities)) ** _VOTE_POWER
    )


def _jaccard(rows: Bitsets, met: Bitsets, missed: Bitsets) -> Floats:
    """Each row's Jaccard similarity to the query, ignoring words on the query's missing values."""
    either = np.bitwise_count(met).sum(dtype=np.int64) + sizes(rows & missed)
    return np.asarray(sizes(rows & met) / np.maximum(either, 1))


@tiered(
    steps=lambda intents, successors, places: (
        4 * len(places) * successors.intents.size / len(intents)
    ),
    compile_seconds=1,
)
def choose_successors(
    intents: Bitsets,
    successors: Successors,
    places: Ints,
    ranks: Ints,
    queries: Ints,
    met: Bitsets,
    missed: Bitsets,
) -> Ints:
    """For each walker, the row of its next concept in `successors`, or `STOP`.

    Walker i stands at `intents[places[i]]` and follows query `queries[i]`. A successor is eligible
    if it adds words that the query has (`met`) and none that it lacks (`missed`). Those that add
    most words come first, and then the rarest. The walker takes number `ranks[i]` in that order.
    """
    chosen = np.full(len(places), STOP)
    rows = np.empty(len(successors.supports), np.int64)
    costs = np.empty_like(rows)
    for walker, place in enumerate(places):
        query = queries[walker]
        found = 0
        for row in range(successors.offsets[place], successors.offsets[place + 1]):
            gained = contradicted = 0
            # A bitset is stored in chunks of 64 attributes.
            for chunk in range(intents.shape[1]):
                new = successors.intents[row, chunk] & ~intents[place, chunk]
                gained += popcount(new & met[query, chunk])
                contradicted += popcount(new & missed[query, chunk])
            if gained and not contradicted and successors.supports[row]:
                rows[found] = row
                # One sort key holds both orders: the gain in its high bits, the support in its low.
                costs[found] = successors.supports[row] - (gained << 32)
                found += 1
        if ranks[walker] < found:
            for _ in range(ranks[walker] + 1):
                best = costs[:found].argmin()
                # Every real cost is negative, so this takes the successor out of the running.
                costs[best] = 0
            chosen[walker] = rows[best]
    return chosen


def bag_distances(training: TrainingSet, query: Floats) -> Floats:
    """Hellinger's distance from one bag of words to each object's, from 0 to 1."""
    words = np.flatnonzero(query)
    common = np.sqrt(training.by_feature[words] * query[words, None]).sum(axis=0)
    totals = np.maximum(training.features.sum(axis=1) * query.sum(), 1)
    return np.asarray(np.sqrt(np.maximum(1 - common / np.sqrt(totals), 0)))


def all_words(training: TrainingSet) -> tuple[Scale, Floats]:
    """Every word as a condition, and objects × words: how often it occurs.

    An image's features are its counts of visual words. A row's words are its categories, and the
    ranges that its numbers lie in.
    """
    # Only images have blocks of features.
    if training.blocks:
        count = training.features.shape[1]
        return Scale.of(Condition(word, low=0) for word in range(count)), training.features
    conditions: list[Condition] = []
    for feature, values in enumerate(training.by_feature):
        words_of = _categories if training.categorical[feature] else _ranges
        conditions.extend(words_of(feature, values))
    scale = Scale.of(conditions)
    return scale, scale.met(training.features).astype(np.float64)


def frequent(occurrences: Floats, classes: Ints) -> Bools:
    """Which words are frequent. A class's commonest word stays, or a small class would vanish."""
    totals = occurrences.sum(axis=0)
    kept = totals * len(totals) >= LEAST_FREQUENCY * totals.sum()
    for label in np.unique(classes):
        own = occurrences[classes == label].sum(axis=0)
        kept |= (own == own.max(initial=0)) & (own > 0)
    return np.asarray(kept)


def _categories(feature: int, values: Floats) -> Iterator[Condition]:
    return (Condition.category(feature, code) for code in np.unique(values[~np.isnan(values)]))


def _ranges(feature: int, values: Floats) -> Iterator[Condition]:
    """Runs of quantile bins. They overlap, so that near values share words."""
    ordered = np.sort(values[~np.isnan(values)])
    levels = np.unique(ordered)
    if len(levels) < 2:
        return
    places = np.searchsorted(levels, ordered[np.arange(1, _BINS) * len(ordered) // _BINS])
    above = np.unique(np.maximum(places, 1))
    cuts = list(map(cut_between, levels[above - 1], levels[above]))
    run = min(_BINS_PER_WORD, len(cuts))
    for low, high in zip([-np.inf] * run + cuts, cuts + [np.inf] * run, strict=True):
        yield Condition(feature, low, high)
