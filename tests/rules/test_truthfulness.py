"""Confidences and rules on tables whose classes overlap, held against rows never seen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from latticedb import LatticeClassifier, LatticeDBError
from latticedb.classify.calibration import Shrinkage, Trial
from latticedb.classify.classifier import Classifier
from latticedb.classify.training import train
from latticedb.demo.files import _plants
from latticedb.options import Method, TrainOptions
from latticedb.tables.folds import held_out_rows
from tests.classify.adding import extend
from tests.tables import coins, loans, meeting, rows

LOANS = loans(1200)
NEW, TRUTH = loans(2500, seed=1)


def classifier(frame, labels, **options):
    return Classifier(train(rows(frame, labels), TrainOptions(**options)))


@pytest.fixture(scope="module")
def loan_classifier():
    return classifier(*LOANS)


def test_mean_confidence_matches_accuracy_in_each_quintile(loan_classifier):
    answers = loan_classifier.classify(rows(NEW))
    confidences = np.array([answer.confidence for answer in answers])
    right = [answer.label for answer in answers] == TRUTH
    for fifth in np.split(np.argsort(confidences), 5):
        assert confidences[fifth].mean() == pytest.approx(right[fifth].mean(), abs=0.05)


def test_an_answers_rule_is_short_fits_its_row_and_has_its_stated_precision(loan_classifier):
    errors = []
    for at, answer in enumerate(loan_classifier.classify(rows(NEW[:80]), explain=True)):
        rule = answer.explanation.rule
        covered = meeting(rule.conditions, NEW)
        assert covered[at] and len(rule.conditions) <= 4
        errors.append(rule.precision - np.mean(TRUTH[covered] == rule.label))
    assert abs(np.mean(errors)) < 0.03


@pytest.mark.parametrize("method", [Method.LATTICE, Method.NAVIGALA, Method.FREQUENT])
def test_random_labels_give_no_rule_that_looks_sure(method):
    answers = classifier(*coins(300), method=method).classify(rows(coins(60, 1)[0]), explain=True)
    assert max(answer.explanation.rule.precision for answer in answers) < 2 / 3
    if method is Method.LATTICE:
        assert max(answer.confidence for answer in answers) < 0.75


def test_a_row_is_unknown_only_for_what_its_answer_relies_on(loan_classifier):
    assert "unknown" not in {
        one.status for one in loan_classifier.classify(rows(NEW[:200].assign(idle=60)))
    }
    [far] = loan_classifier.classify(rows(NEW[:1].assign(idle=60, debt=50)), explain=True)
    assert far.status == "unknown"
    assert "any example's. Its debt is 50; the examples have -" in far.explanation.doubt
    [near] = loan_classifier.classify(rows(NEW[:1].assign(debt=LOANS[0]["debt"].max() + 0.5)))
    assert near.status != "unknown"
    [empty] = loan_classifier.classify(rows(NEW[:1].mask(NEW[:1].notna())))
    assert empty.status == "unknown"
    assert empty.confidence == pytest.approx(np.mean(LOANS[1] == "repaid"), abs=0.001)


def test_an_answer_does_not_depend_on_its_batch(loan_classifier):
    queries = NEW[:12].mask(np.eye(12, 3, dtype=bool))
    together = [answer.confidence for answer in loan_classifier.classify(rows(queries))]
    assert together == [
        loan_classifier.classify(rows(queries[at : at + 1]))[0].confidence for at in range(12)
    ]


def test_a_gallery_on_borrowed_rules_fits_points_for_its_own_labels(loan_classifier):
    frame = LOANS[0][:200]
    labels = np.where(LOANS[0]["debt"][:200] > 0, "repaid", "default")
    gallery = Classifier(
        train(rows(frame, labels), TrainOptions(), scales_from=loan_classifier.content)
    )
    answers = gallery.classify(rows(frame[:2].assign(debt=[-1.5, 1.5])))
    assert [answer.label for answer in answers] == ["default", "repaid"]


@pytest.mark.parametrize("column", ["idle", "home"])
def test_a_blank_is_a_reason_where_it_goes_with_a_class(column):
    frame, _ = loans(300)
    blank = np.arange(300) % 4 == 0
    frame.loc[blank, column] = None
    fitted = classifier(frame, np.where(blank, "default", "repaid"))
    for answer in fitted.classify(rows(NEW[:5].assign(**{column: None})), explain=True):
        assert (answer.label, answer.status) == ("default", "accepted")
        assert answer.explanation.rule.conditions == (f"{column} is blank",)
    [unseen] = fitted.classify(rows(NEW[:1].assign(home="boat")), explain=True)
    assert unseen.explanation.rule.conditions == (f"{column} is given",)


def test_an_uninformative_missing_value_gives_low_confidence():
    frame, _ = loans(400)
    labels = np.where(frame["debt"] > 0.1, "default", "repaid")
    answers = classifier(frame, labels).classify(rows(NEW[:100].assign(debt=None)))
    assert np.mean([answer.confidence for answer in answers]) < 0.72


@pytest.mark.parametrize("options", [{"balanced": True}, {"weights": {"default": 4.0}}])
def test_class_weights_change_labels_but_not_probabilities(loan_classifier, options):
    before = loan_classifier.classify(rows(NEW), probabilities=True)
    weighted = classifier(*LOANS, **options)
    after = weighted.classify(rows(NEW), probabilities=True)
    assert [one.probabilities for one in after] == [one.probabilities for one in before]
    old, new = (np.array([answer.label for answer in answers]) for answers in (before, after))
    risky = TRUTH == "default"
    assert np.mean(new[risky] == "default") > np.mean(old[risky] == "default") + 0.2
    stated = np.array([answer.confidence for answer in after])[new != old]
    assert stated.mean() == pytest.approx(np.mean(risky[new != old]), abs=0.05)
    assert all(
        a.confidence == a.probabilities[a.label] and a.candidates[0] == a.label for a in after
    )
    [moved] = weighted.classify(rows(NEW[new != old][:1]), explain=True)
    assert moved.explanation.rule.label == "default"
    assert "weights" in moved.explanation.doubt
    estimator = LatticeClassifier(class_weight=options.get("weights", "balanced")).fit(*LOANS)
    assert np.array_equal(estimator.predict(NEW), new)


def test_a_weight_for_an_unknown_class_is_refused():
    with pytest.raises(LatticeDBError, match="'defualt', but the classes are 'default'"):
        classifier(*loans(20), weights={"defualt": 2.0})
    with pytest.raises(LatticeDBError, match="'defualt'"):
        LatticeClassifier(class_weight={"defualt": 2}).fit(*loans(20))


def test_shrinkage_is_recovered_from_trials():
    counts = [(n, n) for n in (2, 10, 50, 400)] + [(30, 40)]
    trials = [Trial(a, n, 0.3, 0.3 + 0.8 * (a - 0.3 * n) / (n + 8)) for a, n in counts]
    assert Shrinkage.fit(trials) == Shrinkage(8, 0.8)


def test_every_fold_leaves_each_class_to_learn_from():
    classes = np.repeat([0, 1, 2], [40, 2, 1])
    parts = held_out_rows(classes, np.random.default_rng(0))
    assert all(set(classes[~held]) == {0, 1, 2} for held in parts)
    assert np.sum(parts, axis=0).tolist() == [1] * 42 + [0]


def test_no_answer_is_surer_than_its_examples_can_show():
    frame = pd.DataFrame({"x": [*range(40), *range(100, 104)]})
    fitted = classifier(frame, ["low"] * 40 + ["high"] * 4, balanced=True)
    [answer] = fitted.classify(rows(frame[5:6]), probabilities=True)
    assert answer.label == "low"
    assert 0.9 < answer.confidence < 0.995
    assert sum(answer.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("count", [2, 4, 8])
def test_a_table_too_small_to_calibrate_is_no_surer_than_its_rows_can_show(count):
    frame = pd.DataFrame({"x": range(count)})
    labels = np.repeat(["low", "high"], count // 2)
    answers = classifier(frame, labels).classify(rows(frame), probabilities=True)
    assert [answer.label for answer in answers] == list(labels)
    for answer in answers:
        assert answer.confidence <= (count + 1) / (count + 2) + 0.05
        assert sum(answer.probabilities.values()) == pytest.approx(1)


def test_identical_rows_added_under_several_classes_give_an_ambiguous_answer():
    old = classifier(pd.DataFrame({"home": ["own", "rent"] * 4}), ["repaid", "default"] * 4)
    same = pd.DataFrame({"home": ["other"] * 5})
    added = rows(same, ["default", "repaid", "default", "default", "repaid"])
    grown = Classifier(extend(old.content, replace(added, names=tuple("abcde"))).content)
    [answer] = grown.classify(rows(same[:1]), explain=True, probabilities=True)
    assert (answer.label, answer.confidence, answer.status) == ("default", 0.6, "ambiguous")
    assert answer.probabilities == {"default": 0.6, "repaid": 0.4}
    assert answer.candidates == ("default", "repaid")
    assert "another class" in answer.explanation.doubt


def test_small_tables_give_confidences_that_hold_on_new_rows():
    # One small table's few mistakes say little, so several tables are pooled.
    confidences = []
    right = []
    for seed in range(6):
        plants = pd.DataFrame(
            _plants(np.random.default_rng(seed), "p", 1120),
            columns=["id", "height", "leaf", "petals", "soil", "class"],
        ).set_index("id")
        labels = plants.pop("class")
        model = LatticeClassifier().fit(plants[:120], labels[:120])
        confidences.extend(model.predict_proba(plants[120:]).max(axis=1))
        right.extend(model.predict(plants[120:]) == labels[120:])
    confidences = np.array(confidences)
    right = np.array(right)
    assert confidences.mean() == pytest.approx(right.mean(), abs=0.015)
    sure = confidences > 0.98
    assert sure.mean() > 0.5
    assert right[sure].mean() > confidences[sure].mean() - 0.005
