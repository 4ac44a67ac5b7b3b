"""Evaluation does not flatter: groups stay together, time runs forwards, and leaks are named."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

from latticedb import connect
from latticedb.classify.leakage import leaking_columns
from latticedb.classify.splitting import forward_splits, splits
from latticedb.errors import InputError
from latticedb.formats.sources import read_labelled


@pytest.fixture
def said():
    """The notices that `db` has given."""
    return []


@pytest.fixture
def db(tmp_path, said):
    with connect(tmp_path / "store.db", notify=said.append) as opened:
        yield opened


def visits():
    """Each patient has a pulse of their own and a class at random, so there is nothing to learn."""
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(30), 8)
    return pd.DataFrame(
        {
            "patient": [f"p{number}" for number in patients],
            "pulse": patients + rng.normal(0, 0.05, len(patients)).round(2),
            "seen": (pd.Timestamp("2023-12-01") + pd.to_timedelta(patients * 3, "D")).strftime(
                "%d/%m/%Y"
            ),
            "class": rng.permutation(["ill", "well"] * 15)[patients],
        }
    ).sample(frac=1, random_state=0, ignore_index=True)


def test_a_score_that_rests_on_recognising_patients_falls_once_they_stay_together(db, said):
    options = {"folds": 3, "repeats": 1, "ignore": "seen"}
    assert db.evaluate(visits(), **options).accuracy > 0.85
    assert any("'patient'" in line and "gives the class away" in line for line in said)
    assert db.evaluate(visits(), group="patient", **options).accuracy < 0.7


def test_no_group_is_on_both_sides_and_each_row_is_tested_once():
    rows = read_labelled(visits(), group="Patient")
    assert "patient" not in rows.frame
    parts = list(splits(rows, folds=4, repeats=1, seed=0))
    assert all(set(training.groups).isdisjoint(test.groups) for training, test in parts)
    assert sorted(name for _, test in parts for name in test.names) == sorted(rows.names)


@pytest.mark.parametrize("folds", [1, 4, 29])
def test_every_tested_row_is_later_than_all_that_were_learnt_from(folds):
    parts = list(forward_splits(read_labelled(visits(), time="seen"), folds))
    assert len(parts) == folds
    assert all(past.frame["seen"].max() < test.frame["seen"].min() for past, test in parts)
    never_tested, _ = parts[0]
    tested_count = sum(len(test.names) for _, test in parts)
    assert len(never_tested.names) + tested_count == len(visits())


def test_a_class_may_be_weighted_before_it_first_occurs(db):
    table = pd.DataFrame({"n": range(60), "class": ["a", "b"] * 25 + ["late"] * 10})
    assert db.evaluate(table, time="n", folds=2, weights={"late": 3}).tested == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "ward"}, "no column 'ward'"),
        ({"group": "class"}, "cannot both be predicted"),
        ({"time": "patient"}, "in order of time: line 1 has 'p"),
        ({"time": "seen", "repeats": 2}, "Drop repeats="),
        ({"group": "patient", "folds": 31}, "number of groups, 30"),
        ({"group": "patient", "test": visits()}, "Drop them or test="),
    ],
)
def test_a_column_that_cannot_split_the_rows_is_refused(db, options, message):
    with pytest.raises(InputError, match=message):
        db.evaluate(visits(), **options)


def test_only_columns_that_give_the_label_away_are_named():
    rng = np.random.default_rng(1)
    amounts = rng.normal(size=400)
    table = pd.DataFrame(
        {
            "refund": amounts,
            "hint": amounts + rng.normal(0, 0.5, 400),
            "noise": rng.normal(size=400),
            "town": rng.integers(0, 250, 400).astype(str).astype(object) + "x",
            "closed": np.where(amounts > 1, "2024-01-01", None),
        }
    )
    classes = read_labelled(table.assign(target=np.where(amounts > 1, "left", "stayed")))
    assert leaking_columns(classes, numeric=False) == ["refund", "closed"]
    numbers = read_labelled(table.assign(target=3 * amounts))
    assert leaking_columns(numbers, numeric=True) == ["refund"]


def test_a_single_class_is_named(db, said):
    db.evaluate(pd.DataFrame({"x": [1, 2, 3], "class": "a"}), repeats=1)
    assert any("only one class, 'a'" in line for line in said)


def test_a_number_is_scored_by_its_errors_and_its_intervals(db, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(0, 10, 400).round(2)})
    table["price"] = (table["x"] ** 2 + rng.normal(0, 3, 400)).round(2)
    training = table[:300]
    test = table[300:].reset_index(drop=True)
    report = db.evaluate(training, test=test, baselines=True, plot=tmp_path / "plot.svg")
    db.train("one", training)
    answers = db.classify("one", test).to_frame()
    assert report.rmse == pytest.approx(root_mean_squared_error(test["price"], answers["value"]))
    assert report.r2 == pytest.approx(r2_score(test["price"], answers["value"]))
    assert report.coverage == test["price"].between(answers["low"], answers["high"]).mean()
    blind = root_mean_squared_error(test["price"], [training["price"].mean()] * 100)
    assert report.baselines["always the mean"] == pytest.approx(blind)
    assert report.baselines["gradient boosting"] < report.baselines["ridge regression"] < blind
    assert db.evaluate(table[:24], folds=2, repeats=2).tested == 48


def test_dates_that_give_the_label_away_call_for_a_test_on_later_rows(db, said):
    table = visits().drop(columns="patient")
    db.evaluate(table, folds=2, repeats=1)
    assert any("'seen'" in line and "time=" in line for line in said)
    said.clear()
    db.evaluate(table, folds=2, time="seen")
    assert not any("time=" in line for line in said)
