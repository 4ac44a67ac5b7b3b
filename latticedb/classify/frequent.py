"""The Frequent Galois Lattice: descents through a query's words (Boumaiza and Tabbone)."""

from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from latticedb.arrays import Bitsets, Floats, Ints
from latticedb.classify.frequent_words import all_words, frequent
from latticedb.classify.model import Known, Trace, Verdicts
from latticedb.classify.navigation import STOP, Frontier, Paths, navigate
from latticedb.compiled import kernel
from latticedb.errors import InputError
from latticedb.fca.bitsets import pack, popcount, sizes, unpack
from latticedb.fca.bordat import Successors
from latticedb.fca.context import Context
from latticedb.lattice import Lattice
from latticedb.options import TrainOptions
from latticedb.scaling.scale import Scale

DESCENTS = 25
MIN_SUPPORT = 2

_SHARPNESS = 3
_FAINT = 0.5
"""The classes share the vote of an object this alike, so that a faint likeness is never sure."""
_AUDIBLE = 0.1
"""An explanation names the examples whose votes are at least this share of the strongest."""


@dataclass(frozen=True, eq=False)
class Frequent:
    """An iceberg lattice over the frequent ones among `words` words."""

    scale: Scale
    words: int
    min_support: int

    @classmethod
    def fit(cls, known: Known, options: TrainOptions) -> Self:
        min_support = options.min_support
        if min_support is None:
            # A support above a class's size would leave it no concept of its own.
            min_support = min(MIN_SUPPORT, int(np.unique_counts(known.classes).counts.min()))
        if min_support < 0:
            raise InputError(f"The minimum support is a number of examples, not {min_support}.")
        words, occurrences = all_words(known)
        if not options.word_filter:
            return cls(words, len(words), min_support)
        kept = compress(words.conditions(), frequent(occurrences, known.classes))
        return cls(Scale.of(kept), len(words), min_support)

    def choices(self) -> list[str]:
        return [
            f"Frequent lattice: {len(self.scale)} of {self.words} words kept; "
            f"concepts need a support of {self.min_support}."
        ]

    def decide(self, known: Known, lattice: Lattice, queries: Floats) -> Verdicts:
        """Descend from each of the query's rarest words. The objects at the ends vote."""
        context = lattice.context
        met, missed = pack(self.scale.met(queries)), pack(self.scale.missed(queries))

        def choose(at: Frontier) -> Ints:
            query, descent = np.divmod(at.walkers, DESCENTS)
            ranks = descent * np.array_equal(at.intents, lattice.top.words)
            return choose_successors(
                at.intents, at.successors, at.places, ranks, query, met, missed
            )

        paths = navigate(lattice, len(queries) * DESCENTS, choose)
        ballots = [
            _Ballot.of(context, paths, query, met[query], missed[query])
            for query in range(len(queries))
        ]
        shares = np.array([ballot.shares(known) for ballot in ballots])
        return Verdicts(
            shares.reshape(-1, known.class_count),
            ["descents"] * len(queries),
            lambda query: ballots[query].trace(known, context, paths),
        )


@dataclass(frozen=True, eq=False)
class _Ballot:
    """The `objects` in the concepts at which one query's `walkers` ended, and their `votes`."""

    walkers: Ints
    objects: Ints
    votes: Floats

    @classmethod
    def of(cls, context: Context, paths: Paths, query: int, met: Bitsets, missed: Bitsets) -> Self:
        walkers = query * DESCENTS + np.arange(DESCENTS)
        # A descent for which no word was left stays at the top, and has nothing to say.
        moved = (paths.ends[walkers] != paths.levels[0][1][0]).any(axis=1)
        walkers = walkers[: max(1, moved.sum())]
        reached = np.bitwise_or.reduce(context.extents(paths.ends[walkers]), keepdims=True)
        objects = np.flatnonzero(unpack(reached, len(context.objects)))
        return cls(walkers, objects, _votes(_jaccard(context.rows[objects], met, missed)))

    def shares(self, known: Known) -> Floats:
        cast = np.bincount(known.classes[self.objects], self.votes, known.class_count)
        totals = cast + _votes(np.array([_FAINT])) / known.class_count
        return np.asarray(totals / totals.sum())

    def trace(self, known: Known, context: Context, paths: Paths) -> Trace:
        """The descent that ends most narrowly at the winning class's strongest voter."""
        votes = self.votes * (known.classes[self.objects] == self.shares(known).argmax())
        extents = unpack(context.extents(paths.ends[self.walkers]), len(context.objects))
        holding = np.flatnonzero(extents[:, self.objects[votes.argmax()]])
        walker = self.walkers[holding[extents[holding].sum(axis=1).argmin()]]
        reason = (
            f"Decided by the objects at the ends of {len(self.walkers)} descents through the "
            "query's words, those with most words in common counting most. One descent is shown."
        )
        voters = self.objects[votes >= _AUDIBLE * votes.max()]
        return Trace(paths.of(walker), voters, reason, on_path=False)


def _votes(alike: Floats) -> Floats:
    """As odds, so that an example with the very same words outvotes any number of others."""
    return np.asarray(((alike + 1e-3) / (1.01 - alike)) ** _SHARPNESS)


def _jaccard(rows: Bitsets, met: Bitsets, missed: Bitsets) -> Floats:
    """Words in common, over words in either. A word on one of the query's gaps is left out."""
    either = np.bitwise_count(met).sum(dtype=np.int64) + sizes(rows & missed)
    return np.asarray(sizes(rows & met) / np.maximum(either, 1))


@kernel
def choose_successors(
    intents: Bitsets,
    successors: Successors,
    places: Ints,
    ranks: Ints,
    queries: Ints,
    met: Bitsets,
    missed: Bitsets,
) -> Ints:
    """For each walker, the successor of its rank among those that add only words of its query.

    Those that add most words come first, and then the rarest.
    """
    chosen = np.full(len(places), STOP)
    rows = np.empty(len(successors.supports), np.int64)
    costs = np.empty_like(rows)
    for walker, place in enumerate(places):
        query, found = queries[walker], 0
        for row in range(successors.offsets[place], successors.offsets[place + 1]):
            gained = contradicted = 0
            for word in range(intents.shape[1]):
                new = successors.intents[row, word] & ~intents[place, word]
                gained += popcount(new & met[query, word])
                contradicted += popcount(new & missed[query, word])
            if gained and not contradicted and successors.supports[row]:
                rows[found], costs[found] = row, successors.supports[row] - (gained << 32)
                found += 1
        if ranks[walker] < found:
            for _ in range(ranks[walker] + 1):
                best = costs[:found].argmin()
                costs[best] = 0
            chosen[walker] = rows[best]
    return chosen
