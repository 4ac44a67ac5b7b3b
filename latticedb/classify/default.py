"""The default method: navigate the stored lattice, and vote only when that path is in doubt."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.model import Known, Trace, Verdicts, smoothed
from latticedb.classify.navigation import STOP, Frontier, Paths, navigate
from latticedb.classify.neighbours import class_noise, nearest
from latticedb.classify.steering import steer
from latticedb.classify.vote import Vote
from latticedb.fca.bitsets import distinct, pack
from latticedb.lattice import Lattice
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


class Doubt(Enum):
    """Why a path does not decide, in the order in which it is checked."""

    MISSED = "the query misses an attribute of its last concept"
    SMALL = f"no class has {LEAST_SUPPORT} examples in its last concept"
    MIXED = "its last concept holds more than one class"
    NEIGHBOUR = f"one of the {WITNESSES} nearest examples is of another class"


@dataclass(frozen=True, eq=False)
class NavigateOrVote:
    scale: Scale
    seed: int
    noise: float

    @classmethod
    def fit(cls, known: Known, options: TrainOptions) -> Self:
        most = max(_MOST_CUTS, known.class_count * 5 // 4)
        scale = fit_thresholds(known.by_feature, known.classes, known.categorical, most)
        return cls(scale, options.seed, class_noise(known))

    def choices(self) -> list[str]:
        features = len(np.unique(self.scale.features))
        return [f"Lattice: {len(self.scale) // 2} cuts on {features} features."]

    def decide(self, known: Known, lattice: Lattice, queries: Floats) -> Verdicts:
        missed = pack(self.scale.missed(queries))
        paths = _follow(known, lattice, pack(self.scale.met(queries)), missed)
        ends, places = distinct(paths.ends)
        counts = known.counts(lattice.context, ends)[places]
        doubts = _doubts(known, queries, counts, np.any(paths.ends & missed, axis=1), self.noise)
        voters = np.flatnonzero(doubts.any(axis=1))
        vote = Vote(known, queries[voters], self.seed, self.noise)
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


def _follow(known: Known, lattice: Lattice, met: Bitsets, missed: Bitsets) -> Paths:
    """Go on until a concept is pure, or no concept below it could decide."""

    def terminal(intents: Bitsets) -> Bools:
        counts = known.counts(lattice.context, intents)
        largest = counts.max(axis=1)
        return np.asarray((largest == counts.sum(axis=1)) | (largest < LEAST_SUPPORT))

    def choose(frontier: Frontier) -> Ints:
        astray = np.any(frontier.intents[frontier.places] & missed[frontier.walkers], axis=1)
        return np.where(astray, STOP, steer(known, lattice.context, met, frontier))

    return navigate(lattice, len(met), choose, terminal)


def _doubts(known: Known, queries: Floats, counts: Ints, astray: Bools, noise: float) -> Bools:
    """Queries × the kinds of Doubt."""
    largest = counts.max(axis=1)
    doubts = np.column_stack(
        [astray, largest < LEAST_SUPPORT, largest < counts.sum(axis=1), np.zeros_like(astray)]
    )
    heard = ~doubts.any(axis=1) & (largest * noise < _WORST_PATH_ERRORS)
    witnesses = known.classes[nearest(known, queries[heard], WITNESSES)[0]]
    doubts[heard, -1] = np.any(witnesses != counts[heard].argmax(axis=1)[:, None], axis=1)
    return doubts
