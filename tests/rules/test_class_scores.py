"""A summary says how each class did on held-out rows, with the labels that answers would have."""

import numpy as np
import pandas as pd
import pytest

import latticedb


def claims(count, seed):
    rng = np.random.default_rng(seed)
    amount = rng.integers(0, 100, count)
    fraud = rng.random(count) < np.where(amount > 70, 0.35, 0.02)
    return pd.DataFrame({"amount": amount, "class": np.where(fraud, "fraud", "honest")})


@pytest.mark.parametrize("balanced", [False, True])
def test_held_out_scores_predict_the_scores_on_new_rows(tmp_path, balanced):
    new = claims(3000, seed=1)
    with latticedb.connect(tmp_path / "store.db") as db:
        db.train("claims", claims(1500, seed=0), balanced=balanced)
        summary = db.summary("claims")
        answers = db.classify("claims", new[["amount"]], save=False)
    labels = np.array([answer.label for answer in answers])
    assert summary.accuracy == pytest.approx((labels == new["class"]).mean(), abs=0.04)
    for one in summary.classes:
        recall = (labels[new["class"] == one.label] == one.label).mean()
        assert one.held_out.recall == pytest.approx(recall, abs=0.12)
    assert (summary.classes[0].held_out.recall > 0.5) == balanced


def test_an_estimators_held_out_scores_are_those_of_its_weighted_labels():
    old = claims(1500, seed=0)
    new = claims(3000, seed=1)
    estimator = latticedb.LatticeClassifier(class_weight="balanced")
    estimator.fit(old[["amount"]], old["class"])
    accuracy = estimator.score(new[["amount"]], new["class"])
    assert estimator.model_.held_out.accuracy == pytest.approx(accuracy, abs=0.04)
