"""Brute-force nearest neighbours, by standardised Euclidean distance.

Features may be numbers, categories or missing. The distances also serve for novelty detection, and
to estimate how much the classes overlap.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import TrainingSet
from latticedb.compiled import squared, tiered

# The squared distance between two different categories. It equals the mean squared difference
# between two random values of a standardised number.
_MISMATCH = 2.0
# Objects sampled to measure the radius and the noise. Each costs a pass over all the others.
_SAMPLE_SIZE = 300
# The familiar radius is this quantile of the distances between nearest neighbours. The maximum
# would let a single outlier widen it.
_RADIUS_QUANTILE = 0.97
# It is then widened by this factor, since new rows lie a little farther out than old ones.
_RADIUS_MARGIN = 1.2
# Noise is capped at that of two equally common classes whose labels are random.
_MAX_NOISE = 0.5
# Objects measured at once. A search that only needs a near one may stop after any block.
_BLOCK = 512


def distances(training: TrainingSet, query: Floats) -> Floats:
    """From one query to each object, in standard deviations, over the features that it has."""
    found = np.empty(len(training.classes))
    _squared_distances(
        training.by_feature, training.categorical, training.weights, query.copy(), 0, found
    )
    return np.sqrt(found)


def nearest(
    training: TrainingSet, queries: Floats, count: int = 1, enough: float = 0.0
) -> tuple[Ints, Floats]:
    """Each query's `count` nearest objects and their distances, both as queries × count.

    Ties go to the earlier object. The search stops early once it has found `count` objects within
    the distance `enough`, and those need not be the nearest.
    """
    rows = np.ascontiguousarray(queries)
    count = min(count, len(training.classes))
    return _nearest(
        training.by_feature, training.categorical, training.weights, rows, count, enough
    )


def distance_test(
    training: TrainingSet, radius: float | None = None
) -> Callable[[Floats, Floats], Floats]:
    """A novelty test: the distance to the nearest example, divided by the familiar radius."""
    return partial(_in_radii, training, radius or familiar_radius(training))


def class_noise(training: TrainingSet) -> float:
    """The leave-one-out error of the nearest-neighbour classifier on a sample, capped at ½.

    It measures how far the classes overlap. Objects that are alone in their class are not sampled.
    """
    sample = _sample(np.flatnonzero(np.bincount(training.classes)[training.classes] > 1))
    if not len(sample):
        return 0.0
    pairs, _ = nearest(training, training.features[sample], 2)
    # An object is usually its own nearest, but an earlier duplicate comes before it.
    others = np.where(pairs[:, 0] == sample, pairs[:, 1], pairs[:, 0])
    error = float(np.mean(training.classes[others] != training.classes[sample]))
    return min(_MAX_NOISE, round(error, 3))


def _in_radii(
    training: TrainingSet, radius: float, queries: Floats, readers_scores: Floats
) -> Floats:
    """Of the reader's own scores only infinity counts, which marks a blank query."""
    _, nearest_distances = nearest(training, queries, 1, enough=radius)
    return np.where(np.isinf(readers_scores), np.inf, nearest_distances[:, 0] / radius)


def familiar_radius(training: TrainingSet) -> float:
    """The distance past which a query is unlike every example.

    It is set from each sampled example's distance to the nearest one that differs from it.
    """
    nearest_distances = []
    for row in _sample(np.arange(len(training.classes))):
        away = distances(training, training.features[row])
        if away.any():
            nearest_distances.append(away[away > 0].min())
    if not nearest_distances:
        return np.inf
    return _RADIUS_MARGIN * float(np.quantile(nearest_distances, _RADIUS_QUANTILE))


def _sample(objects: Ints) -> Ints:
    """A fixed sample. An even stride could fall in step with the order of a file."""
    return np.random.RandomState(0).permutation(objects)[:_SAMPLE_SIZE]


@tiered(steps=lambda features: features.size / 2)
def _squared_distances(
    features: Floats, categorical: Bools, weights: Floats, query: Floats, start: int, found: Floats
) -> None:
    """Fill `found` with the squared distances from the query to the objects from `start` on.

    `features` is features × objects. A value that the query lacks is skipped. One that an object
    lacks adds 1, the variance of a standardised feature.

    A matrix product is avoided, since its rounding would depend on the size of the batch.
    """
    found[:] = 0
    for feature in range(len(features)):
        column = features[feature, start:]
        value = query[feature]
        weight = weights[feature]
        if value != value or not weight:  # only NaN differs from itself
            continue
        if categorical[feature]:
            # Different codes are at least 1 apart, so every mismatch reaches the cap.
            weight = _MISMATCH
            most = _MISMATCH
        else:
            most = np.inf
        for at in range(len(found)):
            square = squared((column[at] - value) * weight)
            found[at] += (square if square < most else most) if square == square else 1.0


@tiered(steps=lambda features, queries: len(queries) * features.size / 2, compile_seconds=1.5)
def _nearest(
    features: Floats,
    categorical: Bools,
    weights: Floats,
    queries: Floats,
    count: int,
    enough: float,
) -> tuple[Ints, Floats]:
    """The kernel of `nearest`. `features` is features × objects."""
    objects = np.zeros((len(queries), count), np.int64)
    squares = np.full((len(queries), count), np.inf)
    block = np.empty(_BLOCK)
    for query in range(len(queries)):
        # The nearest objects so far and their squared distances, kept in order by insertion.
        best = objects[query]
        least = squares[query]
        bound = np.inf
        for start in range(0, features.shape[1], _BLOCK):
            found = block[: features.shape[1] - start]
            _squared_distances(features, categorical, weights, queries[query], start, found)
            for at in range(len(found)):
                if found[at] < bound:
                    place = count - 1
                    while place and found[at] < least[place - 1]:
                        best[place] = best[place - 1]
                        least[place] = least[place - 1]
                        place -= 1
                    best[place] = start + at
                    least[place] = found[at]
                    bound = least[-1]
            if np.sqrt(bound) <= enough:
                break
    return objects, np.sqrt(squares)
