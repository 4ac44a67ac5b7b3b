"""Small concepts with points for each class, which add up to a row's log-odds.

These are gradient-boosted trees (Friedman, 2001), with one tree a round for all classes. Where
classes overlap they weigh many weak signs, which neither one path nor a vote of deep walks can.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import TrainingSet, softmax
from latticedb.compiled import inlined, squared, tiered

# Cuts from a tree's root to each leaf.
_DEPTH = 4
_CUTS, _LEAVES = 2**_DEPTH - 1, 2**_DEPTH
# Objects in a leaf, so that no points speak of one example.
_LEAST_LEAF = 5
# Added to a leaf's curvature: it holds back the points of small leaves.
_RIDGE = 2.0
# Trees at most, and how many may fail to help rows that were held out before growing stops.
_MOST_TREES, _PATIENCE = 300, 20
# The share of a Newton step that a tree takes. Large tables bear more, and then need fewer trees.
_RATE, _LARGE_RATE, _LARGE_OBJECTS = 0.1, 0.2, 5000
# Each tree sees this share of the objects and of the features, up to these numbers.
_SHARE_SEEN, _MOST_OBJECTS, _MOST_FEATURES = 0.6, 16_000, 40
# A feature's bins: one for so many objects, within these limits. A bin's number is a byte.
_OBJECTS_A_BIN, _LEAST_BINS, _MOST_BINS = 20, 16, 255


@dataclass(frozen=True, eq=False)
class Scorecard:
    """Trees × cuts, each tree in heap order, and trees × leaves × classes of `points`.

    A value goes right if it is above the edge or, for a category, differs from it. In the features
    `blanks` a gap lies below every value. Any other goes both ways, by the share `rights`.
    """

    blanks: Bools
    features: Ints
    edges: Floats
    rights: Floats
    points: Floats

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        blanks: Bools,
        seed: int,
        trees: int = _MOST_TREES,
        held_out: TrainingSet | None = None,
    ) -> Self:
        """With rows `held_out`, only the trees that help those are kept."""
        rows = _lowered(training.features, blanks)
        bins, random = _Bins.of(rows, training.categorical), np.random.default_rng(abs(seed))
        (objects, width), classes = rows.shape, training.class_count
        seen = min(int(np.ceil(_SHARE_SEEN * objects)), _MOST_OBJECTS)
        tried = min(int(np.ceil(_SHARE_SEEN * width)), _MOST_FEATURES)
        rate = _RATE if objects < _LARGE_OBJECTS else _LARGE_RATE
        card = cls(
            blanks,
            np.zeros((trees, _CUTS), np.int64),
            np.zeros((trees, _CUTS)),
            np.zeros((trees, _CUTS)),
            np.zeros((trees, _LEAVES, classes)),
        )
        start = np.log(training.prior)
        scores = np.tile(start, (objects, 1))
        trial = None if held_out is None else _Trial(held_out, blanks, start)
        for number in range(trees):
            tree = card[number : number + 1]
            _grow(
                bins,
                training.categorical,
                np.sort(random.choice(objects, seen, replace=False, shuffle=False)),
                random.permutation(width)[:tried],
                scores,
                training.classes,
                tree.features[0],
                tree.edges[0],
                tree.rights[0],
                tree.points[0],
            )
            tree.points[:] *= rate
            tree.add_to(scores, rows, training.categorical)
            if trial and not trial.goes_on(tree):
                break
        return card[: trial.best] if trial else card

    def __getitem__(self, trees: slice) -> Self:
        cuts = self.features[trees], self.edges[trees], self.rights[trees]
        return type(self)(self.blanks, *cuts, self.points[trees])

    def scores(self, queries: Floats, categorical: Bools) -> Floats:
        """Queries × classes: what the points add to the logarithms of the classes' shares."""
        scores = np.zeros((len(queries), self.points.shape[2]))
        self.add_to(scores, _lowered(queries, self.blanks), categorical)
        return scores

    def add_to(self, scores: Floats, rows: Floats, categorical: Bools) -> None:
        _add_points(self.features, self.edges, self.rights, self.points, categorical, rows, scores)


class _Trial:
    """The log-loss of rows that were held out, tree by tree."""

    def __init__(self, held_out: TrainingSet, blanks: Bools, start: Floats) -> None:
        self._held_out = held_out
        self._rows = _lowered(held_out.features, blanks)
        self._scores = np.tile(start, (len(self._rows), 1))
        self._losses, self.best = [self._loss()], 0

    def goes_on(self, tree: Scorecard) -> bool:
        tree.add_to(self._scores, self._rows, self._held_out.categorical)
        self._losses.append(self._loss())
        if self._losses[-1] < self._losses[self.best]:
            self.best = len(self._losses) - 1
        return len(self._losses) <= self.best + _PATIENCE

    def _loss(self) -> float:
        shares = softmax(self._scores)[np.arange(len(self._rows)), self._held_out.classes]
        return float(-np.log(shares).sum())


def _lowered(rows: Floats, blanks: Bools) -> Floats:
    return np.ascontiguousarray(np.where(np.isnan(rows) & blanks, -np.inf, rows))


class _Bins(NamedTuple):
    """Each object's bin, by feature. A feature has `counts` edges, and a bin for the rest."""

    numbers: NDArray[np.uint8]
    edges: Floats
    counts: Ints

    @classmethod
    def of(cls, rows: Floats, categorical: Bools) -> "_Bins":
        objects, width = rows.shape
        most = int(np.clip(objects // _OBJECTS_A_BIN, _LEAST_BINS, _MOST_BINS))
        bins = cls(
            np.empty((width, objects), np.uint8), np.zeros((width, most)), np.zeros(width, np.int64)
        )
        for feature, column in enumerate(rows.T.copy()):
            # A gap that says nothing of the class stands in for the value of any other object.
            gaps = np.isnan(column)
            column[gaps] = 0 if gaps.all() else np.resize(column[~gaps], gaps.sum())
            values, places, sizes = np.unique(column, return_inverse=True, return_counts=True)
            if categorical[feature]:
                commonest = np.argsort(-sizes, kind="stable")
                edges, numbers = values[commonest[:most]], np.argsort(commonest).clip(max=most)
            else:
                ends = np.arange(len(values) - 1)
                if len(ends) > most:
                    # Half by rank among the objects, half among the values: a long tail gets some.
                    ranks = np.cumsum(sizes)[:-1] / objects + ends / len(ends)
                    ends = np.flatnonzero(np.diff(np.floor(ranks * most / 2), prepend=0))
                edges = values[ends] / 2 + values[ends + 1] / 2
                numbers = np.searchsorted(edges, values)
            bins.numbers[feature], bins.counts[feature] = numbers[places], len(edges)
            bins.edges[feature, : len(edges)] = edges
        return bins


@tiered(lambda features, *rest: len(features) * (2 * _CUTS * len(rest[-1]) + rest[-1].size))
def _add_points(
    features: Ints,
    edges: Floats,
    rights: Floats,
    points: Floats,
    categorical: Bools,
    rows: Floats,
    scores: Floats,
) -> None:
    reach = np.ones(_CUTS + _LEAVES)
    for row in range(len(rows)):
        for tree in range(len(features)):
            node, whole = np.uint64(0), True
            for _ in range(_DEPTH):
                feature = np.uint64(features[tree, node])
                value = rows[row, feature]
                right = _goes_right(value, edges[tree, node], categorical[feature])
                node, whole = node + node + np.uint64(1 + right), whole & (value == value)
            if whole:
                for label in range(scores.shape[1]):
                    scores[row, label] += points[tree, node - np.uint64(_CUTS), label]
                continue
            for cut in range(_CUTS):
                value, share = rows[row, features[tree, cut]], rights[tree, cut]
                if value == value:
                    share = _goes_right(value, edges[tree, cut], categorical[features[tree, cut]])
                reach[2 * cut + 1], reach[2 * cut + 2] = (
                    reach[cut] * (1 - share),
                    reach[cut] * share,
                )
            for leaf in range(_LEAVES):
                for label in range(scores.shape[1]):
                    scores[row, label] += reach[_CUTS + leaf] * points[tree, leaf, label]


@inlined
def _goes_right(value: float, edge: float, is_category: bool) -> bool:
    return (value > edge) | (is_category & (value < edge))


@tiered(
    lambda _, __, objects, tried, scores, *___: (
        2 * _DEPTH * len(objects) * (len(tried) + 2) * (scores.shape[1] + 2)
    )
)
def _grow(
    bins: _Bins,
    categorical: Bools,
    objects: Ints,
    tried: Ints,
    scores: Floats,
    classes: Ints,
    features: Ints,
    edges: Floats,
    rights: Floats,
    points: Floats,
) -> None:
    """One tree, a level at a time. A node that no cut helps has the edge NaN, so all go left."""
    labels = scores.shape[1]
    # For each object: what each class's share lacks, then the summed curvature, then 1.
    terms, curvatures = np.empty((len(objects), labels + 2)), np.empty((len(objects), labels))
    for at in range(len(objects)):
        _fill_terms(scores[objects[at]], classes[objects[at]], terms[at], curvatures[at])
    nodes, cells = np.zeros(len(objects), np.int64), np.empty(len(objects), np.int64)
    left = np.empty(labels + 2)
    for depth in range(_DEPTH):
        count = 1 << depth
        totals = np.zeros((count, labels + 2))
        _add_up(nodes, terms, totals)
        gains, places, cuts = np.zeros(count), np.full(count, -1), np.zeros(count, np.int64)
        for feature in tried:
            width = bins.counts[feature] + 1
            sums = np.zeros((count * width, labels + 2))
            for at in range(len(objects)):
                cells[at] = nodes[at] * width + bins.numbers[feature, np.uint64(objects[at])]
            _add_up(cells, terms, sums)
            for place in range(count):
                own = sums[place * width : (place + 1) * width]
                gain, cut = _best_cut(own, totals[place], categorical[feature], left)
                if gain > gains[place]:
                    gains[place], places[place], cuts[place] = gain, feature, cut
        for place in range(count):
            found = places[place] >= 0
            features[count - 1 + place] = places[place] if found else 0
            edges[count - 1 + place] = bins.edges[places[place], cuts[place]] if found else np.nan
        for at in range(len(objects)):
            chosen, cut = places[nodes[at]], cuts[nodes[at]]
            right = chosen >= 0 and _goes_right(
                bins.numbers[chosen, objects[at]], cut, categorical[chosen]
            )
            rights[count - 1 + nodes[at]] += right / totals[nodes[at], -1]
            nodes[at] = 2 * nodes[at] + right
    weights = np.zeros((_LEAVES, labels))
    _add_up(nodes, terms, points)
    _add_up(nodes, curvatures, weights)
    for leaf in range(_LEAVES):
        for label in range(labels):
            # All classes step at once, so each takes a part of its own step (Friedman, 4.6).
            points[leaf, label] *= (1 - 1 / labels) / (weights[leaf, label] + _RIDGE)


@inlined
def _add_up(cells: Ints, terms: Floats, sums: Floats) -> None:
    for at in range(len(cells)):
        for term in range(sums.shape[1]):
            sums[np.uint64(cells[at]), term] += terms[at, term]


@inlined
def _fill_terms(scores: Floats, own: int, terms: Floats, curvatures: Floats) -> None:
    most, total = -np.inf, 0.0
    for score in scores:
        most = max(most, score)
    for label in range(len(scores)):
        terms[label] = math.exp(scores[label] - most)
        total += terms[label]
    terms[-2], terms[-1] = 0.0, 1.0
    for label in range(len(scores)):
        share = terms[label] / total
        terms[label], curvatures[label] = (label == own) - share, share * (1 - share)
        terms[-2] += curvatures[label]


@inlined
def _best_cut(sums: Floats, totals: Floats, is_category: bool, left: Floats) -> tuple[float, int]:
    """The most that a cut lowers the loss, to second order, and the last bin on its left."""
    best, found, whole = 0.0, 0, 0.0
    for term in range(len(left)):
        left[term] = 0.0
    for label in range(len(left) - 2):
        whole += squared(totals[label]) / (totals[-2] + _RIDGE)
    for cut in range(len(sums) - 1):
        if sums[cut, -1] == 0:
            continue
        for term in range(len(left)):
            left[term] = sums[cut, term] + (0.0 if is_category else left[term])
        if min(left[-1], totals[-1] - left[-1]) >= _LEAST_LEAF:
            own = other = 0.0
            for label in range(len(left) - 2):
                own, other = (
                    own + squared(left[label]),
                    other + squared(totals[label] - left[label]),
                )
            gain = own / (left[-2] + _RIDGE) + other / (totals[-2] - left[-2] + _RIDGE) - whole
            if gain > best:
                best, found = gain, cut
    return best, found
