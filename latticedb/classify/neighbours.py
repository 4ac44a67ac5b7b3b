"""The examples nearest to a query, over numbers, categories and gaps."""

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import Known
from latticedb.compiled import kernel

# Another category is as far off as two random values of a standardised number: √2.
_MISMATCH = 2.0
_PROBES, _NEARLY_ALL, _REACH = 300, 0.98, 1.5


def distances(known: Known, query: Floats) -> Floats:
    """From one query to each object, in standard deviations. The query's gaps are left out."""
    found = np.empty(len(known.classes))
    _measure(known.by_feature, known.categorical, known.weights, query.copy(), found)
    return np.sqrt(found)


def nearest(known: Known, queries: Floats) -> tuple[Ints, Floats]:
    """Each query's first nearest object, and its distance."""
    rows = np.ascontiguousarray(queries)
    return _nearest(known.by_feature, known.categorical, known.weights, rows)


def familiar_radius(known: Known) -> float:
    """The distance past which a query is unlike every example.

    It is some way beyond where nearly every example finds another that differs from it.
    """
    gaps = []
    for row in np.unique(np.linspace(0, len(known.classes) - 1, _PROBES).astype(int)):
        away = distances(known, known.features[row])
        gaps += [away[away > 0].min()] if away.any() else []
    return _REACH * float(np.quantile(gaps, _NEARLY_ALL)) if gaps else np.inf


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
    features: Floats, categorical: Bools, weights: Floats, queries: Floats
) -> tuple[Ints, Floats]:
    objects, distances = np.empty(len(queries), np.int64), np.empty(len(queries))
    found = np.empty(features.shape[1])
    for query in range(len(queries)):
        _measure(features, categorical, weights, queries[query], found)
        best, least = 0, np.inf
        for at in range(len(found)):
            if found[at] < least:
                best, least = at, found[at]
        objects[query], distances[query] = best, np.sqrt(least)
    return objects, distances
