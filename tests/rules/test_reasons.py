"""Nothing but the listed reasons makes an answer, and they hold in the user's own table."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from latticedb import LatticeDBError, connect
from latticedb.classify.classifier import Classifier
from latticedb.classify.recipe import Recipe
from latticedb.classify.training import train
from latticedb.fca.lattice import Lattice
from latticedb.options import TrainOptions
from tests.classify.adding import extend
from tests.tables import loans, meeting, parcels, rows

FRAME, LABELS = parcels(300)
QUERIES = parcels(40, seed=1, gaps=0.1)[0]


@pytest.fixture(scope="module")
def content():
    return train(rows(FRAME, LABELS), TrainOptions())


@pytest.fixture(scope="module")
def answers(content):
    return Classifier(content).classify(rows(QUERIES), explain=True, probabilities=True)


def scores_of(why, parts):
    return {key: base + sum(part[key] for part in parts) for key, base in why.base.items()}


def test_the_base_and_the_reasons_give_the_probabilities(content, answers):
    rules = [attribute.name for attribute in content.attributes]
    for at, answer in enumerate(answers):
        why = answer.explanation
        met = {rule for rule in rules if meeting([rule], QUERIES)[at]}
        assert {" and ".join(reason.conditions) for reason in why.reasons} == met
        scores = scores_of(why, [reason.points for reason in why.reasons])
        powers = np.exp(list(scores.values()))
        assert list(answer.probabilities.values()) == pytest.approx(powers / powers.sum())
        assert scores_of(why, why.columns.values()) == pytest.approx(scores)
        assert np.exp(why.base["van"]) == pytest.approx(np.mean(LABELS == "van"), abs=0.001)


def test_a_reasons_counts_are_what_filtering_the_table_gives(answers):
    for answer in answers:
        why = answer.explanation
        for reason in why.reasons:
            covered = meeting(reason.conditions, FRAME)
            assert len(reason.conditions) <= 4
            assert reason.support == covered.sum()
            assert reason.mean == pytest.approx(np.mean(LABELS[covered] == why.about))
            assert reason.mean_of_rest == pytest.approx(np.mean(LABELS[~covered] == why.about))
        covered = meeting(why.rule.conditions, FRAME)
        assert (why.rule.label, why.rule.support) == (answer.label, covered.sum())
        assert why.rule.agreeing == np.sum(LABELS[covered] == answer.label)


def test_a_path_descends_through_successors_towards_the_strongest_reason(content, answers):
    lattice = Lattice(content.context)
    reached = 0
    for at, answer in enumerate(answers):
        why = answer.explanation
        concepts = [lattice.closure(step.intent) for step in why.path]
        assert concepts[0] == lattice.top
        assert all(lower in lattice.successors(upper) for upper, lower in pairwise(concepts))
        points = {" and ".join(one.conditions): one.points for one in why.reasons}
        for step in why.path:
            assert meeting(step.intent, QUERIES)[at]
            assert step.support == meeting(step.intent, FRAME).sum() > 0
            powers = {
                k: np.exp(v) for k, v in scores_of(why, [*map(points.get, step.intent)]).items()
            }
            assert step.prediction == pytest.approx(powers[why.about] / sum(powers.values()))
        reached += " and ".join(why.rule.conditions) in why.path[-1].intent
    assert reached > 0.8 * len(answers)


def test_answers_and_reasons_need_no_examples(content, answers):
    alone = Classifier(Recipe.decoded(content.recipe))
    found = alone.classify(rows(QUERIES), explain=True, probabilities=True)
    for own, whole in zip(found, answers, strict=True):
        assert (own.probabilities, own.status) == (whole.probabilities, whole.status)
        assert own.explanation.reasons == whole.explanation.reasons


def test_reasons_state_the_risk_of_the_rare_class():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(10, size=(8000, 4)), columns=list("abcd"))
    labels = np.where(random.random(8000) < np.where(frame["a"] > 8, 0.06, 0.002), "fraud", "fair")
    content = train(rows(frame, labels), TrainOptions(balanced=True))
    [answer] = Classifier(content).classify(rows(frame[frame["a"] > 8][:1]), explain=True)
    why = answer.explanation
    assert (answer.label, why.rule.conditions) == ("fraud", ("a > 8",))
    inside = np.mean(labels[frame["a"] > 8] == "fraud")
    assert f"a > 8: {inside:.1%} of these are fraud, against 0." in "\n".join(why.lines())


def test_the_counts_follow_an_added_example_that_needs_no_new_rules(content):
    sure = [one.confidence > 0.9 for one in Classifier(content).classify(rows(FRAME))]
    more = FRAME[sure][:1]
    grown, refitted = extend(content, rows(more, LABELS[sure][:1], "more"))
    before, after = (
        Classifier(each).classify(rows(more), explain=True)[0] for each in (content, grown)
    )
    assert not refitted
    assert (after.decided_by, after.confidence) == ("rules", before.confidence)
    assert after.explanation.rule.support == before.explanation.rule.support + 1


def prices(count, seed=0):
    frame, _ = loans(count, seed)
    noise = np.random.default_rng(seed + 100).normal(0, 5, count)
    return frame.assign(price=(200 + 30 * frame["debt"] + 50 * (frame["home"] == "own") + noise))


def test_a_label_of_many_different_numbers_gives_a_regression(embedded):
    embedded.train("prices", prices(1200).round(2), label="price")
    new = prices(1000, seed=1)
    answers = embedded.classify("prices", new, explain=True)
    covered = [one.low <= true <= one.high for one, true in zip(answers, new["price"], strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)
    for answer in answers[:20]:
        why = answer.explanation
        total = scores_of(why, [reason.points for reason in why.reasons])["value"]
        assert answer.value == float(answer.label) == pytest.approx(total)
    assert embedded.lattice("prices").content.classes == []
    assert embedded.summary("prices").held_out.rmse == pytest.approx(6, abs=1.5)
    assert embedded.add("prices", new[:3]).objects == 1203
    with pytest.raises(LatticeDBError, match="predicts a number, and 'dear' is none"):
        embedded.add("prices", new[:1].assign(price="dear"))


def test_numeric_labels_are_classes_if_they_are_few_or_declared_categorical(embedded):
    table = pd.DataFrame({"x": np.arange(90) // 3 * 2.5, "grade": np.arange(90) // 3})
    embedded.train("few", table[:45], label="grade")
    embedded.train("many", table, label="grade", categorical="grade")
    assert [len(embedded.lattice(name).content.classes) for name in ("few", "many")] == [15, 30]
    with pytest.raises(LatticeDBError, match="no classes to weight"):
        embedded.train("weighted", table, label="grade", balanced=True)


def test_training_reports_the_model_that_it_stores_with_the_kept_corrections(tmp_path):
    table = pd.DataFrame({"x": np.arange(40) / 2, "class": np.repeat(["low", "high"], 20)})
    notices = []
    with connect(tmp_path / "store.db", notify=notices.append) as db:
        db.train("steps", table)
        db.add("steps", pd.DataFrame({"x": [3.25], "class": ["odd"]}))
        notices.clear()
        info = db.train("steps", table, replace=True)
    assert "Classes: 'high', 'low', 'odd'." in notices
    assert any(line.startswith(f"The model has {info.attributes} rule") for line in notices)


def test_only_neo4j_announces_many_relationships(db, name, notices, monkeypatch):
    monkeypatch.setattr("latticedb.database.training._MANY_RELATIONSHIPS", 10)
    db.train(name, FRAME[:60].assign(label=LABELS[:60]), label="label", max_rules=4)
    count = db.lattice(name).content.incidence.sum()
    announced = any(f"{count:,} relationships" in notice for notice in notices)
    assert announced == db.address.startswith(("bolt", "neo4j"))


@pytest.mark.parametrize("table", [(FRAME, LABELS), loans(300)], ids=["parcels", "loans"])
def test_reasons_are_ordered_by_the_points_that_are_shown(table):
    frame, labels = table
    classifier = Classifier(train(rows(frame, labels), TrainOptions()))
    for answer in classifier.classify(rows(frame[:40]), explain=True):
        why = answer.explanation
        sizes = [abs(reason.points[why.about]) for reason in why.reasons]
        assert sizes == sorted(sizes, reverse=True)
