"""Threshold scales: each cut gives an attribute and its opposite, chosen to separate classes.

The criterion is that of Breiman, Friedman, Olshen and Stone, Classification and Regression Trees
(1984). Unlike a tree's, each cut applies to every object.
"""

import heapq
from typing import TypeAlias

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.compiled import inlined, tiered
from latticedb.scaling.columns import standard_deviations
from latticedb.scaling.scale import Condition, Scale, cut_between, mixed_groups

# Purities this close are equal, and then the wider gap makes the safer cut.
_TIE = 1e-9
# Gaps go with the classes if the G statistic lies this many standard deviations above chance,
# which chance brings about once in some 4,000 columns.
_TELLING = 3.5
# Of the cuts, this share at most may be on gaps.
_SHARE_ON_GAPS = 0.25
# Objects in a group that gets a cut of its own: enough for two concepts that could decide.
_LEAST_GROUP = 10

_Cut: TypeAlias = tuple[Condition, Condition]


def fit_thresholds(by_feature: Floats, classes: Ints, categorical: Bools, most: int) -> Scale:
    """Take the cut that most lowers the Gini impurity of the groups so far, until all are pure.

    `by_feature` is features × objects. There are at most `most` cuts.
    """
    cutter, cuts = _Cutter(by_feature, classes, categorical), list[_Cut]()
    on_gaps = cutter.on_gaps(most)
    rows, groups = mixed_groups(np.arange(len(classes)), np.zeros_like(classes), classes)
    while len(rows) and len(cuts) < most:
        if (cut := on_gaps.pop(0) if on_gaps else cutter.best(rows, groups)) is None:
            break
        cuts.append(cut)
        met = cutter.met(cut, rows)
        rows, groups = mixed_groups(rows, 3 * groups + met[:, 0] + 2 * met[:, 1], classes)
    return Scale.of(side for cut in sorted(cuts + on_gaps) for side in cut)


def fit_tree_thresholds(by_feature: Floats, classes: Ints, categorical: Bools, most: int) -> Scale:
    """The cuts of a tree that is grown best first, each chosen for one group alone.

    Where classes overlap, a cut for all groups at once soon serves only the chance of small ones.
    """
    cutter = _Cutter(by_feature, classes, categorical)
    cuts, waiting = set(cutter.on_gaps(most)), list[tuple[float, int, _Cut, list[Ints]]]()
    groups = [np.arange(len(classes))]
    while len(cuts) < most:
        for rows in groups:
            mixed = len(rows) >= _LEAST_GROUP and np.ptp(classes[rows]) > 0
            if mixed and (cut := cutter.best(rows, np.zeros_like(rows))):
                sides = [rows[side] for side in cutter.met(cut, rows).T]
                parted = sum(_purity(classes[side]) for side in sides)
                gain = parted - _purity(classes[np.concatenate(sides)])
                heapq.heappush(waiting, (-gain, int(rows[0]), cut, sides))
        if not waiting:
            break
        *_, best, groups = heapq.heappop(waiting)
        cuts.add(best)
    return Scale.of(side for cut in sorted(cuts) for side in cut)


def _purity(classes: Ints) -> float:
    return float(np.sum(np.bincount(classes) ** 2) / len(classes))


class _Cutter:
    """The objects, sorted once by each feature."""

    def __init__(self, by_feature: Floats, classes: Ints, categorical: Bools) -> None:
        self._by_feature, self._classes, self._categorical = by_feature, classes, categorical
        self._order = np.argsort(by_feature, axis=1, kind="stable")
        self._values = np.take_along_axis(by_feature, self._order, axis=1)
        self._spreads = standard_deviations(by_feature.T)

    def on_gaps(self, most: int) -> list[_Cut]:
        telling = _telling_gaps(np.isnan(self._by_feature), self._classes)
        return [
            (Condition(feature), Condition(feature, negated=True))
            for feature in telling[: int(most * _SHARE_ON_GAPS)]
        ]

    def best(self, rows: Ints, groups: Ints) -> _Cut | None:
        group_of = np.full(len(self._classes), -1)
        group_of[rows] = groups
        feature, place = _best_cut(
            self._values, self._order, self._categorical, self._spreads, group_of, self._classes
        )
        if feature < 0:
            return None
        return _sides(feature, self._values[feature], place, self._categorical[feature])

    def met(self, cut: _Cut, rows: Ints) -> Bools:
        """Rows × the two sides."""
        return Scale.of(cut).met(self._by_feature.T)[rows]


def _telling_gaps(gaps: Bools, classes: Ints) -> list[int]:
    """The features whose gaps go with the classes, the most telling first."""
    totals, scores = np.bincount(classes), {}
    freedom = max(int(np.count_nonzero(totals)) - 1, 1)
    for feature in np.flatnonzero(gaps.any(axis=1)).tolist():
        blank = np.bincount(classes[gaps[feature]], minlength=len(totals))
        found = np.array([blank, totals - blank])
        expected = np.outer(found.sum(axis=1), totals)[found > 0] / len(classes)
        statistic = 2 * np.sum(found[found > 0] * np.log(found[found > 0] / expected))
        # The cube root of χ² is nearly normal (Wilson and Hilferty, 1931).
        variance = 2 / (9 * freedom)
        scores[feature] = (np.cbrt(statistic / freedom) - 1 + variance) / variance**0.5
    return sorted((each for each in scores if scores[each] > _TELLING), key=lambda f: -scores[f])


def _sides(feature: int, values: Floats, place: int, is_category: bool) -> _Cut:
    if not is_category:
        cut = cut_between(values[place], values[place + 1])
        return Condition(feature, high=cut), Condition(feature, low=cut)
    codes = np.unique(values[~np.isnan(values)])
    if len(codes) == 2:
        return Condition.category(feature, codes[0]), Condition.category(feature, codes[1])
    code = values[place]
    return Condition.category(feature, code), Condition.category(feature, code, negated=True)


@tiered(lambda values, *_: 6 * values.size)
def _best_cut(
    values: Floats,
    order: Ints,
    categorical: Bools,
    spreads: Floats,
    groups: Ints,
    classes: Ints,
) -> tuple[int, int]:
    """The feature, and the last place in its sorted values, of the best cut that splits a group.

    Objects cross from the right side to the left in sorted order. Purity, the sum over groups and
    sides of Σ count² / size, is kept up to date as each one crosses.
    """
    counts = np.zeros((groups.max() + 1, 2, classes.max() + 3))
    best, widest, found = -1.0, -1.0, (-1, -1)
    for feature in range(len(values)):
        counts[:] = 0
        present = len(groups)
        while present and np.isnan(values[feature, present - 1]):
            present -= 1
        for row in order[feature, :present]:
            if groups[row] >= 0:
                _change(counts, groups[row], 1, classes[row], 1)
        gain, split, start = 0.0, 0, 0
        for place in range(present):
            row = order[feature, place]
            if groups[row] >= 0:
                gain, split = _cross(counts, groups[row], 0, classes[row], gain, split)
            gap = values[feature, place + 1] - values[feature, place] if place + 1 < present else -1
            if gap == 0:
                continue
            width = 1.0 if categorical[feature] else gap / spreads[feature]
            better = gain > best + _TIE or (gain > best - _TIE and width > widest)
            if better and split:
                best, widest, found = gain, width, (feature, place)
            if categorical[feature]:
                for row in order[feature, start : place + 1]:
                    if groups[row] >= 0:
                        gain, split = _cross(counts, groups[row], 1, classes[row], gain, split)
                start = place + 1
    return found


@inlined
def _cross(
    counts: Floats, group: int, side: int, label: int, gain: float, split: int
) -> tuple[float, int]:
    """Move one object to `side`. Gives the gain, and how many groups now lie on both sides."""
    split += int(counts[group, side, -1] == 0) - int(counts[group, 1 - side, -1] == 1)
    gain += _change(counts, group, side, label, 1) + _change(counts, group, 1 - side, label, -1)
    return gain, split


@inlined
def _change(counts: Floats, group: int, side: int, label: int, step: int) -> float:
    """Count one object in or out. After the classes' counts come Σ count² and the size."""
    squares, size = counts[group, side, -2], counts[group, side, -1]
    new_squares = squares + 2 * step * counts[group, side, label] + 1
    counts[group, side, label] += step
    counts[group, side, -2], counts[group, side, -1] = new_squares, size + step
    return float(new_squares / max(size + step, 1) - squares / max(size, 1))
