"""The estimators, as scikit-learn and its users take them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from latticedb import LatticeClassifier, LatticeDBError, LatticeRegressor, NavigalaClassifier
from tests.tables import parcels

FRAME, LABELS = parcels(200)
both_classifiers = pytest.mark.parametrize("kind", [LatticeClassifier, NavigalaClassifier])


@parametrize_with_checks([LatticeClassifier(), LatticeRegressor(), NavigalaClassifier()])
def test_an_estimator_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), NavigalaClassifier())
    grid = {"navigalaclassifier__criterion": ["entropy", "hotelling"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise")
    search.fit(*load_wine(return_X_y=True))
    assert search.best_score_ > 0.8
    assert len(set(search.cv_results_["mean_test_score"])) == 2


@both_classifiers
def test_cross_validation_on_a_frame_with_categories_and_gaps(kind):
    assert cross_val_score(make_pipeline(kind()), FRAME, LABELS, cv=3).mean() > 0.75


@both_classifiers
def test_dtypes_order_and_extra_columns_change_no_answer(kind):
    expected = kind().fit(FRAME, LABELS).predict_proba(FRAME)
    nullable = FRAME.convert_dtypes().astype({"wrap": "category"})
    fitted = kind().fit(nullable, pd.Series(LABELS, dtype="category"))
    shuffled = FRAME[FRAME.columns[::-1]].assign(note="x").set_axis(FRAME.index[::-1])
    assert np.array_equal(fitted.predict_proba(shuffled), expected)
    cells = FRAME.to_numpy(object)
    assert np.array_equal(kind().fit(cells, LABELS).predict_proba(cells), expected)


@both_classifiers
def test_numbers_can_be_named_as_categories(kind):
    X = [[1], [2], [3]] * 5
    y = ["odd", "even", "odd"] * 5
    [rule] = kind(categorical=[0]).fit(X, y).explain([[2]])
    assert (rule.conditions, rule.label, rule.support) == (("x0 = 2",), "even", 5)


@both_classifiers
@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([[1.0]], ["a"], ["a"]),
        ([[1.0], [1.0], [1.0]], ["a", "b", "b"], ["b", "b", "b"]),
        ([[np.nan, 1], [np.nan, 2]], ["a", "b"], ["a", "b"]),
        ([[1e-200], [2e-200], [3e-200]], ["a", "b", "c"], ["a", "b", "c"]),
        ([[-1e300], [0], [1e300]], ["a", "b", "c"], ["a", "b", "c"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_degenerate_table_still_gets_an_answer(kind, X, y, expected):
    fitted = kind().fit(X, y)
    assert fitted.predict(X).tolist() == expected
    assert [rule.label for rule in fitted.explain(X)] == expected


@pytest.mark.parametrize(
    ("estimator", "queries", "message"),
    [
        (LatticeClassifier(), FRAME.drop(columns="length"), "no column 'length'"),
        (LatticeClassifier(), FRAME.assign(length="long"), "Row 1: Column 'length' needs a number"),
        (LatticeClassifier(categorical=["colour"]), FRAME, "no column 'colour'"),
        (LatticeClassifier(categorical=[9]), FRAME, "no column 9"),
        (NavigalaClassifier(criterion="gini"), FRAME, "one of distance, entropy, hotelling"),
    ],
)
def test_bad_input_is_named(estimator, queries, message):
    with pytest.raises(LatticeDBError, match=message):
        estimator.fit(FRAME, LABELS).predict(queries)


def test_id_columns_are_left_out_as_train_leaves_them_out(embedded):
    table = FRAME.assign(id=range(200), PassengerId=range(700, 500, -1), note=FRAME.index.map(hex))
    fitted = LatticeClassifier().fit(table, LABELS)
    assert fitted.id_columns_ == ["id", "PassengerId", "note"]
    embedded.train("one", table.assign(label=LABELS))
    answers = embedded.classify("one", FRAME, probabilities=True)
    stored = [list(answer.probabilities.values()) for answer in answers]
    np.testing.assert_allclose(fitted.predict_proba(FRAME), stored)
    assert LatticeClassifier(id="none").fit(table, LABELS).id_columns_ == []
    assert LatticeClassifier(id="length").fit(FRAME, LABELS).id_columns_ == ["length"]


def test_sample_weights_move_probabilities_and_class_weights_do_not():
    X = [[0]] * 100
    y = np.array(["a", "b"] * 50)
    weighted = LatticeClassifier().fit(X, y, sample_weight=np.where(y == "b", 1.5, 0.5))
    assert weighted.predict_proba([[0]])[0, 1] == pytest.approx(0.75, abs=0.02)
    costly = LatticeClassifier(class_weight={"b": 3}).fit(X, y)
    assert (costly.predict([[0]])[0], costly.predict_proba([[0]])[0, 1]) == ("b", 0.5)
    with pytest.raises(LatticeDBError, match="whole numbers"):
        NavigalaClassifier().fit(X, y, sample_weight=[0.5] * 100)


def test_copies_of_rows_do_not_make_noise_look_learnable():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    y = rng.integers(2, size=150)
    fitted = LatticeClassifier().fit(X.repeat(4, axis=0), y.repeat(4))
    assert fitted.model_.held_out.accuracy < 0.65


def test_a_regressors_reasons_add_up_and_its_intervals_hold():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.uniform(0, 10, 1600), "kind": rng.choice(["a", "b"], 1600)})
    y = 3 * X["size"] + 10 * (X["kind"] == "b") + rng.normal(size=1600)
    fitted = LatticeRegressor(max_rules=30).fit(X[:600], y[:600])
    assert fitted.score(X[600:], y[600:]) > 0.97
    low, high = fitted.predict_interval(X[600:]).T
    assert 0.85 < y[600:].between(low, high).mean() < 0.95
    [why] = fitted.reasons(X[:1])
    total = why.base["value"] + sum(reason.points["value"] for reason in why.reasons)
    assert total == pytest.approx(fitted.predict(X[:1])[0])
