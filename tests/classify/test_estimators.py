"""The estimators, as scikit-learn and its users take them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from latticedb import LatticeClassifier, LatticeDBError, NavigalaClassifier
from tests.tables import parcels

FRAME, LABELS = parcels(200)
both = pytest.mark.parametrize("kind", [LatticeClassifier, NavigalaClassifier])


@parametrize_with_checks([LatticeClassifier(), NavigalaClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), NavigalaClassifier())
    grid = {"navigalaclassifier__criterion": ["entropy", "hotelling"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise")
    search.fit(*load_wine(return_X_y=True))
    assert search.best_score_ > 0.8
    assert len(set(search.cv_results_["mean_test_score"])) == 2


@both
def test_cross_validation_on_a_frame_with_categories_and_gaps(kind):
    assert cross_val_score(make_pipeline(kind()), FRAME, LABELS, cv=3).mean() > 0.75


@both
def test_dtypes_order_and_extra_columns_change_no_answer(kind):
    expected = kind().fit(FRAME, LABELS).predict_proba(FRAME)
    nullable = FRAME.convert_dtypes().astype({"wrap": "category"})
    fitted = kind().fit(nullable, pd.Series(LABELS, dtype="category"))
    shuffled = FRAME[FRAME.columns[::-1]].assign(note="x").set_axis(FRAME.index[::-1])
    assert np.array_equal(fitted.predict_proba(shuffled), expected)
    cells = FRAME.to_numpy(object)
    assert np.array_equal(kind().fit(cells, LABELS).predict_proba(cells), expected)


@both
def test_numbers_can_be_named_as_categories(kind):
    X, y = [[1], [2], [3]] * 5, ["odd", "even", "odd"] * 5
    [rule] = kind(categorical=[0]).fit(X, y).explain([[2]])
    assert (rule.conditions, rule.label, rule.support) == (("x0 = 2",), "even", 5)


@both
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
def test_degenerate_tables(kind, X, y, expected):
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
