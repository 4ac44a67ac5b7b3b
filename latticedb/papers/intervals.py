"""Navigala's supervised discretisation into disjoint fuzzy intervals.

Intervals are cut one at a time, each time where a criterion gains most, until no two examples of
different classes share all their intervals. Each interval then becomes a trapezoidal fuzzy number.

Visani, Bertet and Ogier, Navigala: an original symbol classifier based on navigation through a
Galois lattice, IJPRAI 25(4), 2011, section 3.1.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.options import Criterion
from latticedb.scaling.columns import standard_deviations
from latticedb.scaling.scale import Condition, Scale, cut_between, mixed_groups

THETA = 1.0
"""How far a fuzzy interval reaches past its kernel, as a share of the room that it has there."""

# Added to the within-class variance of z-scores. Without it, Hotelling's coefficient would divide
# by zero where each class has one value.
_LEAST_VARIANCE = 0.01


class Trapezoid(NamedTuple):
    """A trapezoid with support [a, d] and kernel [b, c], and its feature's standard deviation."""

    a: float
    b: float
    c: float
    d: float
    spread: float


@dataclass(frozen=True, eq=False)
class Intervals:
    """A fitted discretisation.

    `scale` puts each example in one interval of each feature. `shapes` has a row for each interval,
    which holds the fields of its `Trapezoid`.
    """

    scale: Scale
    shapes: Floats

    @classmethod
    def fit(cls, matrix: Floats, classes: Ints, categorical: Bools, criterion: Criterion) -> Self:
        """Cut until the classes are separated. Features that are never cut are dropped."""
        features = [
            (_Categories if is_category else _Numbers)(values, classes, _GAINS[criterion])
            for values, is_category in zip(matrix.T, categorical, strict=True)
        ]
        # A group is a set of rows that share all intervals so far. Only those of several classes
        # are kept, since only they need another cut.
        rows, groups = mixed_groups(np.arange(len(classes)), np.zeros_like(classes), classes)
        while len(rows) and features:
            starts = np.flatnonzero(np.diff(groups, prepend=-1))
            gains, ranks = zip(*(each.best_cut(rows, starts) for each in features), strict=True)
            best = int(np.argmax(gains))
            if gains[best] == -np.inf:
                break
            # Side 0 is for a missing value. Each group splits into one for each side of the cut.
            sides = features[best].cut(ranks[best])[rows] + 1
            rows, groups = mixed_groups(rows, groups * (sides.max() + 1) + sides, classes)
        found = [pair for at, feature in enumerate(features) for pair in feature.intervals(at)]
        shapes = np.array([shape for _, shape in found], float).reshape(-1, len(Trapezoid._fields))
        return cls(Scale.of(condition for condition, _ in found), shapes)

    def distances(self, matrix: Floats) -> Floats:
        """Rows × intervals: the fuzzy distance, 1 - membership. NaN for a missing value."""
        values = matrix[:, self.scale.features]
        (a, b, c, d, _) = self.shapes.T
        with np.errstate(divide="ignore", invalid="ignore"):
            outside = np.where(values < b, (b - values) / (b - a), (values - c) / (d - c))
        return np.where((b <= values) & (values <= c), 0.0, np.minimum(outside, 1.0))

    def centre_distances(self, matrix: Floats) -> Floats:
        """Rows × intervals: the distance from the kernel's middle, in standard deviations.

        A different category is at distance 1, and a missing value gives NaN.
        """
        values = matrix[:, self.scale.features]
        (_, b, c, _, spread) = self.shapes.T
        away = np.abs(values - (b / 2 + c / 2))
        return np.asarray(
            np.where(spread > 0, away / np.where(spread > 0, spread, 1), np.sign(away))
        )


Gains = Callable[[Floats, Floats], Floats]
"""From an interval's different z-scores and their class counts, the gain of each cut in it."""


def maximal_distance(scores: Floats, counts: Floats) -> Floats:
    """The gain of a cut is the gap between the two values beside it."""
    return np.diff(scores)


def entropy(scores: Floats, counts: Floats) -> Floats:
    """The gain of a cut is its information gain, in bits."""

    def class_entropy(sums: Floats) -> Floats:
        shares = sums[0] / sums[0].sum(axis=1, keepdims=True)
        return np.asarray(-np.sum(shares * np.log2(np.where(shares > 0, shares, 1)), axis=1))

    return _decrease(class_entropy, counts[None])


def hotelling(scores: Floats, counts: Floats) -> Floats:
    """The gain of a cut is the decrease in the ratio of between-class to within-class variance."""

    def coefficient(sums: Floats) -> Floats:
        sizes, totals, squares = sums
        size = sizes.sum(axis=1)
        explained = totals**2 / np.maximum(sizes, 1)
        between = (explained.sum(axis=1) - totals.sum(axis=1) ** 2 / size) / size
        within = np.sum(sizes * (squares - explained), axis=1) / size
        return np.asarray(between / (within + _LEAST_VARIANCE))

    return _decrease(
        coefficient, np.stack([counts * scores[:, None] ** power for power in range(3)])
    )


def _decrease(measure: Callable[[Floats], Floats], moments: Floats) -> Floats:
    """For each cut, the measure of the whole less the weighted mean of that of its two sides.

    These are the paper's equations 4 and 5. `moments` is powers × values × classes, and its first
    plane holds the counts.
    """
    running = np.cumsum(moments, axis=1)
    left = running[:, :-1]
    whole = running[:, -1:]
    share = left[0].sum(axis=1) / whole[0].sum()
    return np.asarray(measure(whole) - share * measure(left) - (1 - share) * measure(whole - left))


_GAINS: dict[Criterion, Gains] = {
    Criterion.DISTANCE: maximal_distance,
    Criterion.ENTROPY: entropy,
    Criterion.HOTELLING: hotelling,
}


class _Feature:
    """A feature while it is being cut. A row's rank is its place in `values`, or -1 if missing."""

    def __init__(self, column: Floats, classes: Ints, gains: Gains) -> None:
        present = ~np.isnan(column)
        self.values, ranks, self.sizes = np.unique(
            column[present], return_inverse=True, return_counts=True
        )
        self.ranks = np.full(len(column), -1)
        self.ranks[present] = ranks
        self.classes = classes
        self.gains = gains

    def counts(self, start: int, end: int) -> Floats:
        """Values × classes, for the values from `start` up to `end`."""
        inside = (start <= self.ranks) & (self.ranks < end)
        counts = np.zeros((end - start, self.classes.max() + 1))
        np.add.at(counts, (self.ranks[inside] - start, self.classes[inside]), 1)
        return counts

    def spans(self, rows: Ints, starts: Ints) -> tuple[Ints, Ints]:
        """The lowest and highest rank in each group that this feature can split."""
        ranks = self.ranks[rows]
        lowest = np.minimum.reduceat(np.where(ranks < 0, len(self.values), ranks), starts)
        highest = np.maximum.reduceat(ranks, starts)
        return lowest[lowest < highest], highest[lowest < highest]


class _Numbers(_Feature):
    """A numeric feature. `bounds` are the ranks at which its intervals start and end."""

    def __init__(self, column: Floats, classes: Ints, gains: Gains) -> None:
        super().__init__(column, classes, gains)
        self.bounds = [0, len(self.values)]
        self.cut_gains = np.full(len(self.values), -np.inf)
        if len(self.values) > 1:
            self.spread = float(standard_deviations(column[:, None])[0])
            self.scores = (self.values - np.nanmean(column)) / self.spread
            self._score(0, len(self.values))

    def _score(self, start: int, end: int) -> None:
        gains = self.gains(self.scores[start:end], self.counts(start, end))
        self.cut_gains[start : end - 1] = gains

    def best_cut(self, rows: Ints, starts: Ints) -> tuple[float, int]:
        """The best gain among the cuts that split a mixed group, and the rank just below it."""
        lowest, highest = self.spans(rows, starts)
        if not len(lowest):
            return -np.inf, 0
        size = len(self.values)
        # For each cut, the number of mixed groups that have values on both sides of it.
        crossing = np.cumsum(np.bincount(lowest, None, size) - np.bincount(highest, None, size))
        rank = int(np.argmax(np.where(crossing > 0, self.cut_gains, -np.inf)))
        return float(self.cut_gains[rank]), rank

    def cut(self, rank: int) -> Ints:
        """Cut above this rank, and give each row's side."""
        place = int(np.searchsorted(self.bounds, rank + 1))
        self._score(self.bounds[place - 1], rank + 1)
        self._score(rank + 1, self.bounds[place])
        self.bounds.insert(place, rank + 1)
        return np.where(self.ranks < 0, -1, self.ranks > rank)

    def intervals(self, feature: int) -> Iterator[tuple[Condition, Trapezoid]]:
        """Each interval's crisp condition and fuzzy trapezoid. A feature never cut has none."""
        sides = [(self.values[bound - 1], self.values[bound]) for bound in self.bounds[1:-1]]
        if not sides:
            return
        cuts = [-np.inf, *(cut_between(*side) for side in sides), np.inf]
        gaps = [above - below for below, above in sides]
        # An outer interval has one neighbour, whose distance serves for both of its sides.
        gaps = [gaps[0], *gaps, gaps[-1]]
        for at, (start, end) in enumerate(pairwise(self.bounds)):
            b = self.values[start]
            c = self.values[end - 1]
            mean = np.average(self.values[start:end], weights=self.sizes[start:end])
            gravity = np.clip(mean, b, c)
            # The support reaches past the kernel, but not into the neighbouring interval's kernel.
            a = b - THETA * min(gaps[at], c - gravity)
            d = c + THETA * min(gaps[at + 1], gravity - b)
            yield Condition(feature, cuts[at], cuts[at + 1]), Trapezoid(a, b, c, d, self.spread)


class _Categories(_Feature):
    """A categorical feature, whose gain is that of its best category against all the others.

    It is cut only once, and then each category is an attribute.
    """

    def __init__(self, column: Floats, classes: Ints, gains: Gains) -> None:
        super().__init__(column, classes, gains)
        self.is_cut = False
        self.gain = -np.inf
        counts = self.counts(0, len(self.values))
        whole = counts.sum(axis=0)
        for own in counts if len(counts) > 1 else ():
            share = own.sum() / whole.sum()
            # These are the z-scores of a feature that is 1 for this category and 0 for the others.
            scores = np.array([-share, 1 - share]) / np.sqrt(share * (1 - share))
            self.gain = max(self.gain, gains(scores, np.stack([whole - own, own]))[0])

    def best_cut(self, rows: Ints, starts: Ints) -> tuple[float, int]:
        return (self.gain if len(self.spans(rows, starts)[0]) else -np.inf), 0

    def cut(self, rank: int) -> Ints:
        self.is_cut = True
        return self.ranks

    def intervals(self, feature: int) -> Iterator[tuple[Condition, Trapezoid]]:
        for code in self.values if self.is_cut else ():
            yield Condition.category(feature, code), Trapezoid(code, code, code, code, 0.0)
