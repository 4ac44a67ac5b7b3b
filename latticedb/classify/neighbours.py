"""The examples nearest to a query, over numbers, categories and gaps."""

from collections.abc import Callable
from functools import partial

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import TrainingSet
from latticedb.compiled import kernel

# Another category is as far off as two random values of a standardised number: √2.
_MISMATCH = 2.0
# Objects sampled to measure the radius and the noise. Each costs a pass over all the others.
_PROBES = 300
# The familiar radius is this quantile of the distances between neighbours, times this margin:
# a stray example must not widen it, and new rows lie a little farther out than old ones.
_NEARLY_ALL, _REACH = 0.97, 1.2


def distances(training: TrainingSet, query: Floats) -> Floats:
    """From one query to each object, in standard deviations. The query's gaps are left out."""
    found = np.empty(len(training.classes))
    _measure(training.by_feature, training.categorical, training.weights, query.copy(), found)
    return np.sqrt(found)


def nearest(training: TrainingSet, queries: Floats, count: int = 1) -> tuple[Ints, Floats]:
    """Queries × count: the nearest objects, the first among equals, and their distances."""
    rows, count = np.ascontiguousarray(queries), min(count, len(training.classes))
    return _nearest(training.by_feature, training.categorical, training.weights, rows, count)


def distance_test(training: TrainingSet) -> Callable[[Floats, Floats], Floats]:
    """A reader's `Unfamiliarity`: the distance to the nearest example, in familiar radii."""
    return partial(_in_radii, training, _familiar_radius(training))


def class_noise(training: TrainingSet) -> float:
    """How far the classes overlap: the share of objects whose nearest is of another, up to ½.

    An object that is alone in its class says nothing about that.
    """
    probes = _probes(np.flatnonzero(np.bincount(training.classes)[training.classes] > 1))
    if not len(probes):
        return 0.0
    pairs, _ = nearest(training, training.features[probes], 2)
    others = np.where(pairs[:, 0] == probes, pairs[:, 1], pairs[:, 0])
    return min(0.5, round(float(np.mean(training.classes[others] != training.classes[probes])), 3))


def _in_radii(training: TrainingSet, radius: float, queries: Floats, own: Floats) -> Floats:
    """Of the reader's `own` measure only infinity counts, which marks a blank."""
    return np.where(np.isinf(own), np.inf, nearest(training, queries)[1][:, 0] / radius)


def _familiar_radius(training: TrainingSet) -> float:
    """The distance past which a query is unlike every example.

    It is some way beyond where nearly every example finds another that differs from it.
    """
    gaps = []
    for row in _probes(np.arange(len(training.classes))):
        away = distances(training, training.features[row])
        gaps += [away[away > 0].min()] if away.any() else []
    return _REACH * float(np.quantile(gaps, _NEARLY_ALL)) if gaps else np.inf


def _probes(objects: Ints) -> Ints:
    """A fixed sample. An even stride could fall in step with the order of a file."""
    return np.random.RandomState(0).permutation(objects)[:_PROBES]


@kernel
def _measure(
    features: Floats, categorical: Bools, weights: Floats, query: Floats, found: Floats
) -> None:
    """Not a matrix product, whose rounding would depend on the size of the batch."""
    found[:] = 0
    for feature in range(len(features)):
        column, value, weight = features[feature], query[feature], weights[feature]
        if value != value or not weight:
            continue
        if categorical[feature]:
            weight, most = _MISMATCH, _MISMATCH
        else:
            most = np.inf
        for at in range(len(found)):
            square = ((column[at] - value) * weight) ** 2
            found[at] += (square if square < most else most) if square == square else 1.0


@kernel
def _nearest(
    features: Floats, categorical: Bools, weights: Floats, queries: Floats, count: int
) -> tuple[Ints, Floats]:
    objects = np.zeros((len(queries), count), np.int64)
    squares = np.full((len(queries), count), np.inf)
    found = np.empty(features.shape[1])
    for query in range(len(queries)):
        _measure(features, categorical, weights, queries[query], found)
        best, least, bound = objects[query], squares[query], np.inf
        for at in range(len(found)):
            if found[at] < bound:
                place = count - 1
                while place and found[at] < least[place - 1]:
                    best[place], least[place] = best[place - 1], least[place - 1]
                    place -= 1
                best[place], least[place] = at, found[at]
                bound = least[-1]
    return objects, np.sqrt(squares)
