"""The walk's kernel against the same walk in plain Python."""

import numpy as np
import pytest

from latticedb.classify.estimators import LatticeClassifier
from latticedb.classify.model import TrainingSet
from latticedb.classify.vote import vote, walk
from tests.tables import parcels


class SplitMix:
    def __init__(self, state):
        self.state = int(state)

    def next(self):
        bits = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    def uniform(self):
        return (self.next() >> 11) / 2**53

    def value(self, values):
        while np.isnan(value := values[int(self.uniform() * len(values))]):
            pass
        return value


def plain_cut(values, is_category, blank, random):
    """A random test for the left side, or None if nothing parts these values."""
    gaps = np.isnan(values)
    if len(set(values[~gaps])) < 2 or (blank and gaps.any() and random.uniform() < 1 / 2):
        return (lambda x: ~np.isnan(x)) if gaps.any() and not gaps.all() else None
    guide, low, high = random.value(values), np.nanmin(values), np.nanmax(values)
    if is_category:
        code = random.value(values)
        return lambda x: np.where(np.isnan(x), guide, x) == code
    share, one, other = random.uniform(), low, high
    if random.uniform() < 1 / 3:
        one, other = random.value(values), random.value(values)
    threshold = one * (1 - share) + other * share
    threshold = threshold if low <= threshold < high else low
    return lambda x: np.where(np.isnan(x), guide, x) <= threshold


BLANKS = np.array([True, False, True, False, False])


def plain_walk(training, query, seed, number, tries):
    """The extent in which one query ends."""
    state = np.random.SeedSequence([seed, number]).generate_state(2).view(np.uint64)[0]
    random, extent = SplitMix(state), np.arange(len(training.classes))
    while len(set(classes := training.classes[extent])) > 1:
        features, cuts = list(range(len(query))), []
        while features and len(cuts) < tries:
            place = int(random.uniform() * len(features))
            feature, features[place] = features[place], features[-1]
            features.pop()
            values = training.features[extent, feature]
            if test := plain_cut(values, training.categorical[feature], BLANKS[feature], random):
                left = test(values)
                sides = classes[left], classes[~left]
                purity = sum(np.sum(np.bincount(side) ** 2) / len(side) for side in sides)
                cuts.append((purity, left, test(query[feature])))
        if not cuts:
            break
        _, left, goes_left = max(cuts, key=lambda cut: cut[0])
        # Later draws pick objects by place, so they are ordered as the kernel's swaps leave them.
        count = 0
        for at, is_left in enumerate(left):
            extent[[at, count]] = extent[[count, at]]
            count += int(is_left)
        states = random.next(), random.next()
        extent = extent[:count] if goes_left else extent[count:]
        random = SplitMix(states[0] if goes_left else states[1])
    return extent


@pytest.mark.parametrize("tries", [1, 3])
def test_a_walk_ends_where_the_plain_one_does(tries):
    fitted = LatticeClassifier().fit(*parcels(150, gaps=0.1))
    training, queries = fitted.training_, fitted.table_.matrix(parcels(30, seed=1, gaps=0.1)[0])
    for number, query in enumerate(queries):
        found = walk(training, query[:, None].copy(), BLANKS, 7, number, tries, 0.0)
        start, end = found.spans[-1]
        expected = plain_walk(training, query, 7, number, tries)
        assert found.objects[start:end].tolist() == expected.tolist()


def test_a_lone_object_among_thousands_is_found_though_a_sample_chooses_the_cuts():
    features = np.random.default_rng(0).normal(size=(9000, 2))
    classes = (np.arange(9000) == 17).astype(np.int64)
    training, blanks = TrainingSet(features, classes, 2, np.zeros(2, bool)), np.zeros(2, bool)
    assert vote(training, features[16:19], blanks, 0, 0.0, 5).tolist() == [[1, 0], [0, 1], [1, 0]]


def test_a_vote_among_thousands_is_the_same_alone_and_in_a_batch():
    features = np.random.default_rng(0).normal(size=(9000, 3))
    classes = (features.sum(axis=1) > 0).astype(np.int64)
    training, blanks = (
        TrainingSet(features[:, :2], classes, 2, np.zeros(2, bool)),
        np.zeros(2, bool),
    )
    queries = features[:6, 1:]
    alone = [vote(training, query[None], blanks, 0, 0.05, 5)[0] for query in queries]
    assert np.array_equal(alone, vote(training, queries, blanks, 0, 0.05, 5))
