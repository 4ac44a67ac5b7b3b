"""The Navigala classifier (Visani, Bertet and Ogier, 2011, section 3.3).

A query descends the concept lattice from the top, as it would a decision tree. At each step it
takes the successor whose new fuzzy intervals fit it best, until a concept holds only one class.

The paper has two kinds of criterion. A cutting criterion (`Criterion`) makes the intervals, and a
choice criterion (`Choice`) picks a successor. The paper gives only a class; confidences are ours.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from latticedb.arrays import Bitsets, Bools, Floats, Ints, owners, select
from latticedb.classify import neighbours
from latticedb.classify.model import Trace, TrainingSet, Verdicts, extent_of, smoothed
from latticedb.classify.navigation import STOP, Frontier, navigate
from latticedb.fca.bitsets import unpack
from latticedb.fca.lattice import Lattice
from latticedb.options import Choice, Criterion, NavigalaOptions
from latticedb.papers.intervals import Intervals
from latticedb.scaling.scale import Scale

NEAR = 0.5
"""An interval is near a query within this fuzzy distance. It is c in choice criterion 3."""

NEAREST = 3
"""How many of the nearest intervals count for their successors. It is k in choice criterion 2."""

# Where no class has a majority, the nearest example's class leads by this part of an example. That
# is enough for it to win, and too little to make it look sure.
_TIE_BREAKING_LEAD = 0.5
# The fuzzy distance of a missing value. It lies half-way between inside an interval and outside.
_MISSING_DISTANCE = 0.5

_BY_MAJORITY = "Decided by the majority of the concept at the end of the path."
_BY_NEAREST = "Decided by the nearest example in the path's last concept, which has no majority."


class RankedSuccessors(NamedTuple):
    """Walker i's non-empty successors, best first, are `rows[offsets[i] : offsets[i + 1]]`.

    `costs` has a column for each choice criterion in the order applied. Less is better.
    """

    offsets: Ints
    rows: Ints
    costs: Floats

    def best(self) -> Ints:
        """Each walker's best successor, or `STOP` if it has none."""
        return np.where(
            np.diff(self.offsets) > 0, np.append(self.rows, STOP)[self.offsets[:-1]], STOP
        )


@dataclass(frozen=True, eq=False)
class Navigala:
    """The model. `criterion` chose the cuts, and `choice` chooses among successors.

    `noise` is the nearest-neighbour rule's leave-one-out error, by which confidences are smoothed.
    """

    intervals: Intervals
    criterion: Criterion
    choice: Choice
    noise: float

    @classmethod
    def fit(cls, training: TrainingSet, options: NavigalaOptions) -> Self:
        criterion = options.criterion
        intervals = Intervals.fit(
            training.features, training.classes, training.categorical, criterion
        )
        return cls(intervals, criterion, options.choice, neighbours.class_noise(training))

    @property
    def scale(self) -> Scale:
        return self.intervals.scale

    @property
    def min_support(self) -> int:
        return 0

    def choices(self) -> list[str]:
        features = len(np.unique(self.scale.features))
        return [
            f"Navigala: {len(self.scale)} intervals on {features} features, cut by "
            f"{self.criterion}; choice criterion: {self.choice}."
        ]

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        """Answer with the majority class of the concept at which each query's descent ends.

        The paper does not say what to do without a majority. Here the nearest example decides.
        """

        def pure(intents: Bitsets) -> Bools:
            return np.asarray(
                np.count_nonzero(training.counts(lattice.context, intents), axis=1) <= 1
            )

        paths = navigate(lattice, len(queries), lambda at: self.rank(queries, at).best(), pure)
        counts = training.counts(lattice.context, paths.ends).astype(float)
        # A majority is more than half, so counts of 4, 3 and 3 have none.
        no_majority = 2 * counts.max(axis=1) <= counts.sum(axis=1)
        for query in np.flatnonzero(no_majority):
            objects = extent_of(lattice.context, paths.ends[query])
            winner = _nearest_class(training, objects, queries[query])
            counts[query, winner] = counts[query].max() + _TIE_BREAKING_LEAD
        return Verdicts(
            self.shares(counts, paths.ends, queries),
            ["path"] * len(queries),
            lambda query: Trace.along(
                lattice.context,
                paths.of(query),
                _BY_NEAREST if no_majority[query] else _BY_MAJORITY,
            ),
        )

    def shares(self, counts: Floats, intents: Bitsets, queries: Floats) -> Floats:
        """Each final concept's class shares, flattened as far as the query misses its intent."""
        distances = np.nan_to_num(self.intervals.distances(queries), nan=_MISSING_DISTANCE)
        owned = unpack(intents, len(self.scale))
        # This is about the mean membership. The extra 1 counts as an interval that fits, so that an
        # empty intent does not divide by zero.
        fit = 1 - np.sum(distances * owned, axis=1) / (owned.sum(axis=1) + 1)
        even = counts.mean(axis=1, keepdims=True)
        return smoothed(even + (counts - even) * fit[:, None], self.noise)

    def rank(self, queries: Floats, frontier: Frontier) -> RankedSuccessors:
        """Order the successors by their new intervals alone. Walker i is `queries[i]`."""
        found = frontier.successors
        width = len(self.scale)
        parents = np.repeat(frontier.intents, np.diff(found.offsets), axis=0)
        offsets, rows = select(found.offsets, frontier.places)
        walkers = owners(offsets)
        walkers = walkers[found.supports[rows] > 0]
        rows = rows[found.supports[rows] > 0]
        # Each pair of a walker and a successor has a row here, which marks the intervals it adds.
        gained = csr_array(unpack(found.intents & ~parents, width))[rows]
        pairs, intervals = gained.tocoo().coords
        cells = (walkers[pairs], intervals)
        costs = [
            np.bincount(pairs, np.nan_to_num(cost[cells]), len(rows))
            for cost in self._costs(queries[frontier.walkers], cells)
        ]
        # Sort by walker, then by each cost in turn. The larger extent wins a tie.
        order = np.lexsort([-found.supports[rows], *costs[::-1], walkers])
        offsets = np.searchsorted(walkers, np.arange(len(frontier.walkers) + 1))
        return RankedSuccessors(offsets, rows[order], np.array(costs, float).T[order])

    def _costs(self, queries: Floats, candidates: tuple[Ints, Ints]) -> list[Floats]:
        """Queries × intervals, for each criterion: what an interval costs its successor."""
        distances = self.intervals.distances(queries)
        if self.choice is Choice.SUM:
            return [distances]
        if self.choice is Choice.WITHIN:
            return [_reward(distances <= NEAR)]
        centres = self.intervals.centre_distances(queries)
        if self.choice is Choice.COMBINED:
            return [_reward(distances == 0), _reward(distances <= NEAR), centres]
        offered = np.full_like(distances, np.nan)
        offered[candidates] = distances[candidates]
        nearest_first = np.lexsort([centres, offered])
        ranks = np.argsort(nearest_first, axis=1)
        return [_reward((ranks < NEAREST) & ~np.isnan(offered))]


def _nearest_class(training: TrainingSet, objects: Ints, query: Floats) -> int:
    away = neighbours.distances(training, query)[objects]
    return int(np.bincount(training.classes[objects[away == away.min()]]).argmax())


def _reward(counted: Bools) -> Floats:
    """A cost of -1 for each interval that counts, so that the successor with most of them wins."""
    return np.where(counted, -1.0, 0.0)
