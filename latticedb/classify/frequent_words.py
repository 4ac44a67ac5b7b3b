"""The attributes of a frequent lattice: the words that occur often enough."""

from collections.abc import Iterator

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify import neighbours
from latticedb.classify.model import Known
from latticedb.scaling.scale import Condition, Scale, cut_between

LEAST_FREQUENCY = 5 / 9
"""Of the mean word's occurrences. The paper's θ, 2/3 × 500, where the mean is 1,000 × 300 / 500."""

_BINS, _BINS_PER_WORD = 8, 3


def all_words(known: Known) -> tuple[Scale, Floats]:
    """Every word as a condition, and objects × words: how often it occurs.

    An image's features are its counts of visual words. A row's words are its categories, and the
    ranges that its numbers lie in.
    """
    if known.blocks:
        count = known.features.shape[1]
        return Scale.of(Condition(word, low=0) for word in range(count)), known.features
    scale = Scale.of(
        condition
        for feature, values in enumerate(known.by_feature)
        for condition in (_categories if known.categorical[feature] else _ranges)(feature, values)
    )
    return scale, scale.met(known.features).astype(np.float64)


def frequent(occurrences: Floats, classes: Ints) -> Bools:
    """Which words are frequent. A class's commonest word stays, or a small class would vanish."""
    totals = occurrences.sum(axis=0)
    kept = totals * len(totals) >= LEAST_FREQUENCY * totals.sum()
    for label in np.unique(classes):
        own = occurrences[classes == label].sum(axis=0)
        kept |= (own == own.max(initial=0)) & (own > 0)
    return np.asarray(kept)


def bag_distances(known: Known, query: Floats) -> Floats:
    """From one query to each object. Between bags of words it is Hellinger's, from 0 to 1."""
    if not known.blocks:
        return neighbours.distances(known, query)
    words = np.flatnonzero(query)
    common = np.sqrt(known.by_feature[words] * query[words, None]).sum(axis=0)
    totals = np.maximum(known.features.sum(axis=1) * query.sum(), 1)
    return np.asarray(np.sqrt(np.maximum(1 - common / np.sqrt(totals), 0)))


def _categories(feature: int, values: Floats) -> Iterator[Condition]:
    return (Condition.category(feature, code) for code in np.unique(values[~np.isnan(values)]))


def _ranges(feature: int, values: Floats) -> Iterator[Condition]:
    """Runs of quantile bins. They overlap, so that near values share words."""
    ordered = np.sort(values[~np.isnan(values)])
    levels = np.unique(ordered)
    if len(levels) < 2:
        return
    places = np.searchsorted(levels, ordered[np.arange(1, _BINS) * len(ordered) // _BINS])
    above = np.unique(np.maximum(places, 1))
    cuts = list(map(cut_between, levels[above - 1], levels[above]))
    run = min(_BINS_PER_WORD, len(cuts))
    for low, high in zip([-np.inf] * run + cuts, cuts + [np.inf] * run, strict=True):
        yield Condition(feature, low, high)
