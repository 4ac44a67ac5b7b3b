"""Corrections, reviews and answers outlive a replacement, or the user is asked first."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from latticedb import Context, connect
from latticedb.database.handover import Handover
from latticedb.database.reviews import (
    Mark,
    ReviewChange,
    Verdict,
    change_review,
    digest_of,
    page_key,
    read_reviews,
)
from latticedb.errors import WorkAtRiskError
from latticedb.spotting.boxes import Box

PAGE = page_key("0" * 64, 0)
NUMBERS = Context(np.array([[1, 1, 0], [0, 0, 1]]), ["2", "9"], ["even", "prime", "square"])


@pytest.fixture
def legend(samples, tmp_path):
    folder = tmp_path / "legend"
    folder.mkdir()
    for symbol in ("lamp", "pump"):
        shutil.copy(samples / "legend" / f"{symbol}.png", folder)
    return folder


@pytest.fixture
def plants(samples):
    return pd.read_csv(samples / "plants.csv").head(30)


def review(db, name, left=0, page=PAGE):
    mark = Mark(Verdict.COUNTED, Box(left, 0, left + 20, 20), "lamp")
    change_review(db._client, name, page, ReviewChange([mark]))
    return read_reviews(db._client, name)


def explored(db, name):
    db.build(name, NUMBERS)
    steps = db.exploration(name)
    steps.refute((("prime",), ("even",)), "3", ["prime"])
    steps.accept((("prime", "square"), ("even",)))
    return steps.answers()


def test_reviews_and_corrections_outlive_training_again(db, name, legend, samples, notices):
    db.train(name, legend)
    db.add(name, samples / "legend" / "fan.png")
    db.add(name, samples / "legend" / "bed.png", negative=True)
    reviews = review(db, name)
    examples = db.objects(name)
    for _ in range(2):
        db.train(name, legend, replace=True)
        assert any("2 added examples, the review of 1 page" in notice for notice in notices)
        notices.clear()
    assert read_reviews(db._client, name) == reviews
    assert [(one.name, one.label) for one in db.objects(name)] == [
        (one.name, one.label) for one in examples
    ]
    assert not db.check(name).faults


def test_a_review_made_during_the_replacement_is_kept(db, name, legend, monkeypatch):
    db.train(name, legend)
    carry = Handover._carry_reviews

    def overtaken(self):
        monkeypatch.setattr(Handover, "_carry_reviews", carry)
        review(db, name)

    monkeypatch.setattr(Handover, "_carry_reviews", overtaken)
    db.train(name, legend, replace=True)
    assert list(read_reviews(db._client, name)) == [PAGE]


def test_work_that_makes_no_sense_is_kept_until_discarded(db, name, legend, notices):
    db.train(name, legend)
    reviews = review(db, name)
    with pytest.raises(WorkAtRiskError, match="review of 1 page"):
        db.build(name, NUMBERS, replace=True)
    assert read_reviews(db._client, name) == reviews
    assert db.build(name, NUMBERS, replace=True, discard=True).objects == 2
    assert notices[-1].startswith("Discarded the review")
    assert not read_reviews(db._client, name)


def test_added_rows_are_kept_once_whatever_the_order_of_columns(embedded, plants):
    rows = plants.drop(columns="id")
    embedded.train("plants", rows[:20])
    embedded.add("plants", rows[20:].reset_index(drop=True))
    reordered = rows[["soil", "leaf", "height", "class"]]
    assert embedded.train("plants", reordered[:25], replace=True).objects == 30
    assert embedded.train("plants", reordered, replace=True).objects == 30


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda rows: rows.assign(width=rows.leaf * 2), "width"),
        (lambda rows: rows[rows["class"] != "daisy"], "class is gone"),
        (lambda rows: rows.replace({"id": {"p2": "new"}}), "another version"),
    ],
)
def test_an_added_row_that_does_not_fit_is_not_lost_unasked(change, reason, embedded, plants):
    embedded.train("plants", plants)
    embedded.add("plants", plants[:1].assign(id="new", height=15.5))
    with pytest.raises(WorkAtRiskError, match=reason):
        embedded.train("plants", change(plants), replace=True)
    info = embedded.train("plants", change(plants), replace=True, discard=True)
    assert info.objects == len(change(plants))


def test_answers_and_counterexamples_outlive_building_again(db, name):
    answers = explored(db, name)
    more = Context(np.eye(3), ["9", "5", "6"], ["square", "prime", "even"])
    assert db.build(name, more, replace=True).objects == 4
    assert db.exploration(name).answers() == answers
    assert db.objects(name)[-1].attributes == ("prime",)
    assert not db.check(name).faults


@pytest.mark.parametrize(
    ("objects", "attributes", "reason", "left"),
    [
        (["2"], ["even", "prime"], "no attribute 'square'", [1]),
        (["2"], ["even", "prime", "square", "odd"], "whether the counterexample has 'odd'", [2]),
        (["3"], ["even", "prime", "square"], "'3' is no counterexample", [2]),
    ],
)
def test_only_answers_that_make_no_sense_are_discarded(objects, attributes, reason, left, embedded):
    explored(embedded, "numbers")
    new = Context(np.ones((1, len(attributes))), objects, attributes)
    with pytest.raises(WorkAtRiskError, match=reason):
        embedded.build("numbers", new, replace=True)
    embedded.build("numbers", new, replace=True, discard=True)
    assert [answer.number for answer in embedded.exploration("numbers").answers()] == left


def test_importing_and_copying_keep_later_work(db, name, tmp_path):
    db.build(f"{name}-old", NUMBERS, on_demand=True)
    db.export(f"{name}-old", tmp_path / "old.json")
    answers = explored(db, name)
    db.import_(name, tmp_path / "old.json", replace=True)
    assert db.exploration(name).answers() == answers
    db.copy(f"{name}-old", new_name=name, replace=True)
    assert db.exploration(name).answers() == answers
    assert not db.check(name).faults


def test_a_longer_review_wins_and_conflicting_reviews_are_refused(embedded, legend, tmp_path):
    embedded.train("one", legend)
    review(embedded, "one")
    embedded.copy("one", new_name="two")
    longer = review(embedded, "one", left=100)
    embedded.copy("two", new_name="one", replace=True)
    assert read_reviews(embedded._client, "one") == longer
    review(embedded, "two", left=200)
    with pytest.raises(WorkAtRiskError, match="other verdicts"):
        embedded.copy("two", new_name="one", replace=True)


@pytest.mark.parametrize("kind", ["review", "added example", "answer"])
def test_an_export_with_more_work_is_not_replaced_unasked(kind, embedded, legend, tmp_path):
    def start():
        return embedded.build("one", NUMBERS) if kind == "answer" else embedded.train("one", legend)

    backup = tmp_path / "backup.json"
    start()
    embedded.export("one", backup)
    if kind == "answer":
        embedded.exploration("one").accept((("prime",), ("even",)))
    elif kind == "review":
        review(embedded, "one")
    else:
        shutil.move(legend / "pump.png", tmp_path / "blower.png")
        embedded.add("one", tmp_path / "blower.png")
    embedded.export("one", backup)
    saved = backup.read_bytes()
    embedded.drop("one")
    start()
    with pytest.raises(WorkAtRiskError, match=kind):
        embedded.export("one", backup)
    assert backup.read_bytes() == saved
    embedded.export("one", backup, replace=True)
    assert backup.read_bytes() != saved


def test_a_damaged_review_stops_its_own_sheet_alone_and_a_backup_mends_it(legend, tmp_path):
    sheets = [legend / "lamp.png", legend / "pump.png"]
    with connect(tmp_path / "store.db") as db:
        db.train("one", legend)
        reviews = review(db, "one", page=page_key(digest_of(sheets[0].read_bytes()), 0))
        db.export("one", tmp_path / "backup.json")
        with closing(sqlite3.connect(db.address)) as file, file:
            file.execute("UPDATE note SET json = '[]'")
        db.train("one", legend, replace=True)
        damaged, sound = db.spot("one", sheets, jobs=1)
        assert "damaged" in damaged.error
        assert sound.error is None
        with pytest.raises(WorkAtRiskError):
            db.export("one", tmp_path / "backup.json")
        db.import_("one", tmp_path / "backup.json", replace=True)
        assert read_reviews(db._client, "one") == reviews
        assert not db.check("one").faults
