"""The scorecard's kernels against a plain descent, and against shares that are known."""

import numpy as np
import pytest

from latticedb import LatticeClassifier
from latticedb.classify.model import TrainingSet, softmax
from latticedb.classify.scorecard import Scorecard
from tests.tables import coins, parcels

BLANKS = np.array([False, True, False, True, False])


def plain_points(card, tree, row, categorical, node=0):
    if node >= card.features.shape[1]:
        return card.points[tree, node - card.features.shape[1]]
    feature, edge = card.features[tree, node], card.edges[tree, node]
    value = -np.inf if np.isnan(row[feature]) and BLANKS[feature] else row[feature]
    left, right = (plain_points(card, tree, row, categorical, 2 * node + side) for side in (1, 2))
    if np.isnan(edge):
        return left
    if np.isnan(value):
        return left + card.rights[tree, node] * (right - left)
    return right if (value != edge if categorical[feature] else value > edge) else left


def test_scores_are_those_of_a_plain_descent_and_learn_the_classes():
    fitted = LatticeClassifier().fit(*parcels(150, gaps=0.1))
    training, (frame, labels) = fitted.training_, parcels(60, seed=1, gaps=0.1)
    card, queries = Scorecard.fit(training, BLANKS, 0, 20), fitted.table_.matrix(frame)
    scores = card.scores(queries, training.categorical)
    for row, found in zip(queries, scores, strict=True):
        plain = sum(plain_points(card, tree, row, training.categorical) for tree in range(20))
        assert found == pytest.approx(plain)
    assert (
        np.mean(fitted.classes_[(scores + np.log(training.prior)).argmax(axis=1)] == labels) > 0.8
    )


@pytest.mark.parametrize("categorical", [False, True])
def test_scores_converge_to_each_values_class_shares(categorical):
    shares = np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0.3, 0.6, 0.1]])
    values = np.repeat(np.arange(3.0), 500)[:, None]
    classes = np.repeat(np.tile(np.arange(3), 3), (500 * shares).astype(int).ravel())
    training = TrainingSet(values, classes, 3, np.array([categorical]))
    card = Scorecard.fit(training, np.zeros(1, bool), 0, 100)
    scores = card.scores(values[::500], training.categorical) + np.log(training.prior)
    assert softmax(scores) == pytest.approx(shares, abs=0.02)


def test_growing_stops_when_rows_held_out_gain_nothing():
    frame, labels = coins(1000)
    whole = TrainingSet(frame.to_numpy(float), (labels == "heads") * 1, 2, np.zeros(6, bool))
    held = np.arange(1000) < 500
    card = Scorecard.fit(whole.subset(~held), np.zeros(6, bool), 0, held_out=whole.subset(held))
    assert len(card.points) < 10
