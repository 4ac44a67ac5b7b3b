"""The default method: navigate the stored lattice, and vote only when that path is in doubt."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.model import Trace, TrainingSet, Verdicts, smoothed
from latticedb.classify.navigation import STOP, Frontier, Paths, navigate
from latticedb.classify.neighbours import class_noise, nearest
from latticedb.classify.vote import Vote
from latticedb.compiled import inlined, kernel
from latticedb.fca.bitsets import ONE, distinct, lowest, pack
from latticedb.fca.context import Context, intersect
from latticedb.fca.lattice import Lattice
from latticedb.options import TrainOptions
from latticedb.scaling.scale import Scale
from latticedb.scaling.thresholds import fit_thresholds

LEAST_SUPPORT = 5
"""The fewest objects, copies included, in a concept that decides alone."""

WITNESSES = 3
"""How many nearest examples must have a path's class. A path tests few features; they, all."""

# A pure concept of n objects errs less than this often in n. Worse witnesses are not heard.
_WORST_PATH_ERRORS = 10
# More cuts make paths longer and less shared, and decide few more queries.
_MOST_CUTS = 32
# With many classes the limit rises, since parting n classes takes n - 1 cuts at least.
_CUTS_PER_CLASS = 1.25


class Doubt(Enum):
    """Why a path does not decide, in the order in which it is checked."""

    MISSED = "the query misses an attribute of its last concept"
    SMALL = f"no class has {LEAST_SUPPORT} examples in its last concept"
    MIXED = "its last concept holds more than one class"
    NEIGHBOUR = f"one of the {WITNESSES} nearest examples is of another class"


@dataclass(frozen=True, eq=False)
class NavigateOrVote:
    """`seed` is the vote's, and `noise` is `class_noise`'s."""

    scale: Scale
    seed: int
    noise: float

    @classmethod
    def fit(cls, training: TrainingSet, options: TrainOptions) -> Self:
        most = max(_MOST_CUTS, int(training.class_count * _CUTS_PER_CLASS))
        scale = fit_thresholds(training.by_feature, training.classes, training.categorical, most)
        return cls(scale, options.seed, class_noise(training))

    @property
    def min_support(self) -> int:
        return 0

    def choices(self) -> list[str]:
        features = len(np.unique(self.scale.features))
        return [f"Lattice: {len(self.scale) // 2} cuts on {features} features."]

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        missed = pack(self.scale.missed(queries))
        paths = _follow(training, lattice, pack(self.scale.met(queries)), missed)
        ends, places = distinct(paths.ends)
        counts = training.counts(lattice.context, ends)[places]
        doubts = _doubts(training, queries, counts, np.any(paths.ends & missed, axis=1), self.noise)
        voters = np.flatnonzero(doubts.any(axis=1))
        vote = Vote(training, queries[voters], self.seed, self.noise)
        shares = smoothed(counts, self.noise)
        shares[voters] = vote.shares

        def trace(query: int) -> Trace:
            if not doubts[query].any():
                reason = "Decided by one path, which ends in a concept of one class."
                return Trace.along(lattice.context, paths.of(query), reason)
            voter, doubt = int(np.searchsorted(voters, query)), list(Doubt)[doubts[query].argmax()]
            reason = f"Decided by {vote.summary(voter)}, not by the path: {doubt.value}."
            return Trace(paths.of(query), vote.strongest_extent(voter), reason, on_path=False)

        return Verdicts(shares, np.where(doubts.any(axis=1), "vote", "path").tolist(), trace)


def _follow(training: TrainingSet, lattice: Lattice, met: Bitsets, missed: Bitsets) -> Paths:
    """Go on until a concept is pure, or no concept below it could decide."""

    def terminal(intents: Bitsets) -> Bools:
        counts = training.counts(lattice.context, intents)
        largest = counts.max(axis=1)
        return np.asarray((largest == counts.sum(axis=1)) | (largest < LEAST_SUPPORT))

    def choose(frontier: Frontier) -> Ints:
        astray = np.any(frontier.intents[frontier.places] & missed[frontier.walkers], axis=1)
        return np.where(astray, STOP, steer(training, lattice.context, met, frontier))

    return navigate(lattice, len(met), choose, terminal)


def _doubts(
    training: TrainingSet, queries: Floats, counts: Ints, astray: Bools, noise: float
) -> Bools:
    """Queries × the kinds of Doubt."""
    largest = counts.max(axis=1)
    doubts = np.column_stack(
        [astray, largest < LEAST_SUPPORT, largest < counts.sum(axis=1), np.zeros_like(astray)]
    )
    heard = ~doubts.any(axis=1) & (largest * noise < _WORST_PATH_ERRORS)
    witnesses = training.classes[nearest(training, queries[heard], WITNESSES)[0]]
    doubts[heard, -1] = np.any(witnesses != counts[heard].argmax(axis=1)[:, None], axis=1)
    return doubts


def steer(training: TrainingSet, context: Context, met: Bitsets, frontier: Frontier) -> Ints:
    """For each walker, the successor on the way to the best cut's side that it has `met`.

    The best cut leaves the least Gini impurity (Breiman et al., 1984). The Hasse diagram peels one
    threshold at a time, so that cut may lie some steps below. The cuts are ranked for the concept,
    not for the query, so queries share a path until one parts them.
    """
    return _steer(
        context.rows,
        context.columns,
        context.all_objects[0],
        training.classes,
        training.class_count,
        met,
        frontier,
        np.argsort(frontier.places, kind="stable"),
    )


@kernel
def _steer(
    rows: Bitsets,
    columns: Bitsets,
    everything: Bitsets,
    classes: Ints,
    class_count: int,
    met: Bitsets,
    frontier: Frontier,
    order: Ints,
) -> Ints:
    chosen = np.full(len(order), STOP)
    extent, place = np.empty_like(everything), -1
    counts = np.empty((len(columns) + 1, class_count), np.int64)
    closures, purities = np.empty((len(columns), rows.shape[1]), np.uint64), np.empty(len(columns))
    for at in order:
        if frontier.places[at] != place:
            place = frontier.places[at]
            intersect(frontier.intents[place], columns, everything, extent)
            _survey(rows, classes, extent, frontier.intents[place], counts, closures)
            _fill_purities(counts, purities)
        target, best = -1, -1.0
        for attribute in range(len(purities)):
            held = met[frontier.walkers[at], attribute >> 6] >> np.uint64(attribute & 63) & ONE
            if held and purities[attribute] > best:
                target, best = attribute, purities[attribute]
        if target >= 0:
            chosen[at] = _towards(frontier, place, closures[target])
    return chosen


@inlined
def _survey(
    rows: Bitsets, classes: Ints, extent: Bitsets, intent: Bitsets, counts: Ints, closures: Bitsets
) -> None:
    """For each new attribute, the class counts and the intent of the objects that have it.

    The last row of `counts` is the whole extent's.
    """
    for attribute in range(len(counts)):
        for label in range(counts.shape[1]):
            counts[attribute, label] = 0
    for attribute in range(len(closures)):
        for word in range(len(intent)):
            closures[attribute, word] = ~np.uint64(0)
    for block in range(len(extent)):
        objects = extent[block]
        while objects:
            row = 64 * block + lowest(objects)
            objects &= objects - ONE
            counts[-1, classes[row]] += 1
            for at in range(len(intent)):
                rest = rows[row, at] & ~intent[at]
                while rest:
                    attribute = 64 * at + lowest(rest)
                    rest &= rest - ONE
                    counts[attribute, classes[row]] += 1
                    for word in range(len(intent)):
                        closures[attribute, word] &= rows[row, word]


@inlined
def _fill_purities(counts: Ints, purities: Floats) -> None:
    """Σ count² / size, with and without each attribute; -1 if it does not split the extent."""
    for attribute in range(len(purities)):
        size = rest = squares = rest_squares = 0
        for label in range(counts.shape[1]):
            own, other = counts[attribute, label], counts[-1, label] - counts[attribute, label]
            size, squares = size + own, squares + own * own
            rest, rest_squares = rest + other, rest_squares + other * other
        purities[attribute] = squares / size + rest_squares / rest if size else -1


@inlined
def _towards(frontier: Frontier, place: int, intent: Bitsets) -> int:
    """The smallest successor above or at the concept with this intent."""
    found, best = frontier.successors, STOP
    for row in range(found.offsets[place], found.offsets[place + 1]):
        above = True
        for word in range(len(intent)):
            above &= not found.intents[row, word] & ~intent[word]
        if above and (best == STOP or found.supports[row] < found.supports[best]):
            best = row
    return best
