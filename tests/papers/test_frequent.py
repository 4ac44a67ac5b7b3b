"""The frequent lattice's words, descents and estimator."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from latticedb import Context, FrequentLatticeClassifier, Lattice, LatticeDBError
from latticedb.classify.model import TrainingSet
from latticedb.classify.navigation import STOP
from latticedb.fca.bitsets import pack, unpack
from latticedb.options import FrequentOptions
from latticedb.papers.frequent import Frequent, bag_distances, choose_successors, frequent


def bags(counts, classes):
    counts = np.array(counts, float)
    classes = np.array(classes)
    width = counts.shape[1]
    return TrainingSet(
        counts, classes, classes.max() + 1, np.zeros(width, bool), (("words", 0, width),)
    )


def decide(training, queries, **options):
    model = Frequent.fit(training, FrequentOptions(**options))
    lattice = Lattice(Context(model.scale.met(training.features)), model.min_support)
    return lattice, model.decide(training, lattice, np.array(queries, float))


@parametrize_with_checks([FrequentLatticeClassifier()])
def test_the_estimator_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_threshold_is_the_papers_on_a_set_of_the_papers_size():
    totals = np.array([333.0, 334, 866, 867, *[600] * 496])
    assert totals.sum() == 1000 * 300
    for scale in (1, 0.01):
        assert np.flatnonzero(~frequent(scale * totals[None], np.zeros(1, int))).tolist() == [0]


def test_a_small_class_keeps_a_word_and_a_concept():
    training = bags([[9, 9, 0, 0]] * 20 + [[0, 0, 5, 1]], [0] * 20 + [1])
    assert Frequent.fit(training, FrequentOptions()).scale.features.tolist() == [0, 1, 2]
    assert decide(training, [[1, 0, 4, 0]])[1].shares.argmax() == 1


@pytest.mark.parametrize("width", [9, 64, 130])
def test_the_kernel_chooses_as_its_plain_twin_does(width):
    rng = np.random.default_rng(width)
    lattice = Lattice(Context(rng.random((30, width)) < 0.4))
    parents = lattice.expand(lattice.top.words).intents[:5]
    found = lattice.expand(parents)
    states = rng.choice(3, (60, width), p=[0.8, 0.1, 0.1])
    met = states == 0
    missed = states == 1
    places = rng.integers(len(parents), size=60)
    ranks = rng.integers(4, size=60)
    expected = []
    for query, (place, rank) in enumerate(zip(places, ranks, strict=True)):
        offers = []
        for row in range(*found.offsets[place : place + 2]):
            new = unpack(found.intents[[row]] & ~parents[place], width)[0]
            if (new & met[query]).any() and not (new & missed[query]).any() and found.supports[row]:
                offers.append((-np.sum(new & met[query]), found.supports[row], row))
        expected.append(sorted(offers)[rank][2] if rank < len(offers) else STOP)
    chosen = choose_successors(
        parents, found, places, ranks, np.arange(60), *map(pack, (met, missed))
    )
    assert chosen.tolist() == expected
    assert max(expected) > 0


def test_a_descent_follows_edges_of_the_iceberg_through_the_querys_words():
    rng = np.random.default_rng(0)
    training = bags(rng.random((60, 12)) < 0.5, np.arange(60) % 3)
    queries = rng.random((20, 12)) < 0.6
    lattice, verdicts = decide(training, queries, min_support=5, word_filter=False)
    for row, query in enumerate(queries):
        path = verdicts.trace(row).path
        assert len(path) > 1
        assert lattice.context.supports(path).min() >= 5
        assert not np.any(unpack(path, 12) & ~query)
        for upper, lower in pairwise(path):
            assert lower.tolist() in lattice.expand(upper[None]).intents.tolist()


def test_a_symbol_within_another_is_told_from_it():
    triangle = [1, 1, 1, 0, 0]
    boxed = [1, 1, 1, 1, 1]
    training = bags([triangle] * 3 + [boxed] * 30, [0] * 3 + [1] * 30)
    assert np.diag(decide(training, [triangle, boxed])[1].shares).min() > 0.9


def test_a_faint_likeness_gives_the_label_but_no_confidence():
    training = bags(np.repeat(np.eye(2), 10, axis=1).repeat(3, axis=0), [0, 0, 0, 1, 1, 1])
    [shares] = decide(training, [[0] * 18 + [1, 1]])[1].shares
    assert 0.5 < shares[1] < 0.6


def test_the_distance_between_bags_is_hellingers():
    counts = np.array([[4.0, 0, 0], [1, 1, 2], [0, 3, 5]])
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    expected = np.linalg.norm(roots - roots[1], axis=1) / np.sqrt(2)
    assert bag_distances(bags(counts, [0, 1, 2]), 3 * counts[1]) == pytest.approx(
        expected, abs=1e-7
    )


def test_it_learns_numbers_in_a_grid_search():
    search = GridSearchCV(FrequentLatticeClassifier(), {"min_support": [1, 5]}, cv=3)
    assert search.fit(*load_wine(return_X_y=True)).cv_results_["mean_test_score"].min() > 0.88


def test_categories_missing_values_and_unseen_values_are_classified():
    frame = pd.DataFrame({"leaf": ["oval"] * 6 + ["spiky"] * 5 + [None], "height": range(12)})
    fitted = FrequentLatticeClassifier().fit(frame, ["low"] * 6 + ["tall"] * 6)
    queries = pd.DataFrame({"height": [np.nan, 11, 0], "leaf": ["spiky", None, "round"]})
    assert fitted.predict(queries).tolist() == ["tall", "tall", "low"]
    assert [rule.label for rule in fitted.explain(queries)] == ["tall", "tall", "low"]
    nothing = pd.DataFrame({"leaf": [None], "height": [np.nan]})
    assert fitted.predict_proba(nothing)[0] == pytest.approx([0.5, 0.5])


def test_a_negative_support_is_refused():
    with pytest.raises(LatticeDBError, match="minimum support"):
        FrequentLatticeClassifier(min_support=-1).fit([[0], [1]], [0, 1])
