"""A stored model of rules outside `classify`: in SQL, in Cypher, in a notebook, and by itself."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from latticedb import connect
from latticedb.database import models
from latticedb.errors import DamagedError, InputError
from tests.classify.test_sql import on_duckdb, on_sqlite
from tests.tables import parcels

FRAME, LABELS = parcels(200)
PRICES = (FRAME["length"].fillna(0) * 7 + np.random.default_rng(0).normal(size=200)).round(2)
TABLES = {"classes": FRAME.assign(label=LABELS), "number": FRAME.assign(label=PRICES)}
tables = pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)


@tables
def test_the_exported_query_gives_the_answers_of_classify(embedded, tmp_path, table):
    embedded.train("one", table)
    embedded.export("one", tmp_path / "model.sql")
    expected = embedded.classify("one", table, probabilities=True).to_frame()
    for run in (on_sqlite, on_duckdb):
        found = run((tmp_path / "model.sql").read_text("utf-8"), table)
        found.columns = found.columns.str.replace(r"probability_(.*)", r"p(\1)", regex=True)
        shared = expected.columns.drop(["input", "status", "confidence"], errors="ignore")
        pd.testing.assert_frame_equal(found[shared], expected[shared], check_dtype=False)


def test_an_edited_query_is_not_overwritten_and_other_methods_have_none(embedded, tmp_path):
    path = tmp_path / "model.sql"
    embedded.train("one", TABLES["classes"], max_rules=2)
    embedded.export("one", path)
    embedded.train("one", TABLES["classes"], max_rules=3, replace=True)
    embedded.export("one", path)
    path.write_text(path.read_text("utf-8").replace("FROM input", "FROM parcels"), "utf-8")
    with pytest.raises(InputError, match="replace=True"):
        embedded.export("one", path)
    embedded.train("other", TABLES["classes"], method="navigala")
    with pytest.raises(InputError, match="default method"):
        embedded.export("other", tmp_path / "other.sql")


@tables
def test_the_graph_alone_gives_the_examples_scores(db, name, table):
    db.train(name, table[:199])
    db.add(name, table[199:].reset_index(drop=True))
    found = pd.DataFrame(db.query(name, "scores").rows)
    found = found.assign(object=found["object"].astype(int)).sort_values("object", kind="stable")
    answers = db.classify(name, table, explain=True)
    expected = [
        base + sum(reason.points[key] for reason in answer.explanation.reasons)
        for answer in answers[:199]
        for key, base in answer.explanation.base.items()
    ]
    np.testing.assert_allclose(found["score"][: len(expected)], expected, atol=1e-9)
    assert found["object"].nunique() == 200
    assert not db.check(name).faults


@tables
def test_a_large_classifier_gives_the_same_answers_without_loading_its_examples(
    address, name, table, monkeypatch
):
    with connect(address, notify=lambda _: None) as db:
        db.train(name, table)
        expected = db.classify(name, FRAME, probabilities=True)
    monkeypatch.setattr(models, "_MOST_EXAMPLES_READ", 100)
    with connect(address, notify=lambda _: None) as db:
        monkeypatch.setattr(type(db._client.store), "load", None)
        assert db.classify(name, FRAME, probabilities=True) == expected
        with pytest.raises(InputError, match="decimal="):
            db.classify(name, FRAME[:1].assign(length="45,000"))


def test_a_damaged_recipe_is_noticed_without_its_examples(embedded, tmp_path, monkeypatch):
    embedded.train("one", TABLES["classes"])
    with closing(sqlite3.connect(tmp_path / "store.db")) as file, file:
        file.execute("""UPDATE recipe SET json = replace(json, '"decimals":3', '"decimals":0')""")
    monkeypatch.setattr(models, "_MOST_EXAMPLES_READ", 100)
    with connect(tmp_path / "store.db") as db, pytest.raises(DamagedError):
        db.classify("one", FRAME)


def test_results_are_tables_in_which_text_stays_text(embedded):
    table = pd.DataFrame({"<i>x": range(40), "label": ["<b>a"] * 20 + ["b"] * 20})
    embedded.train("one", table, id="none")
    answers = embedded.classify("one", table, explain=True, with_input=True)
    assert answers.to_frame()["label"].tolist() == answers.to_frame()["input label"].tolist()
    summary = embedded.summary("one")
    assert len(summary.to_frame()) == len(summary.rules) > 0
    for result in (answers[:3], answers[0], summary):
        html = result._repr_html_()
        assert "<table" in html
        assert "&lt;i&gt;x" in html
        assert "<i>" not in html
        assert "<b>" not in html
    report = embedded.evaluate(table, id="none", folds=2, repeats=1)
    assert report.to_frame()["accuracy"].tolist() == [report.accuracy]
