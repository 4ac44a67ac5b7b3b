"""A summary's rules, read as a person would, against the table and against new rows."""

import numpy as np
import pandas as pd
import pytest

from latticedb import LatticeDBError
from tests.tables import coins, loans, meeting, parcels


def table(frame, labels):
    return frame.assign(**{"class": labels})


def test_the_summarys_rules_reproduce_the_model_and_its_scores_hold_on_new_rows(embedded):
    frame, labels = loans(1200)
    new, truth = loans(4000, seed=1)
    embedded.train("loans", table(frame, labels))
    summary = embedded.summary("loans", limit=10_000)
    lattice = embedded.lattice("loans")
    assert len(summary.rules) == summary.rule_count == embedded.info("loans").attributes
    log_odds = np.full(len(new), summary.base["default"] - summary.base["repaid"])
    errors = []
    for rule in summary.rules:
        covered = meeting(rule.conditions, frame)
        assert (rule.support, rule.coverage) == (covered.sum(), round(covered.mean(), 4))
        concept = lattice.closure([" and ".join(rule.conditions)])
        assert (concept.id, concept.support) == (rule.concept, rule.support)
        assert rule.lift == pytest.approx(rule.precision / np.mean(labels == rule.label), abs=0.001)
        met = meeting(rule.conditions, new)
        log_odds[met] += rule.points["default"] - rule.points["repaid"]
        errors.append(rule.precision - np.mean(truth[met] == rule.label))
    assert abs(np.mean(errors)) < 0.03
    answers = embedded.classify("loans", new, probabilities=True, save=False)
    risks = [answer.probabilities["default"] for answer in answers]
    assert risks == pytest.approx(1 / (1 + np.exp(-log_odds)))
    accuracy = np.mean(truth == [answer.label for answer in answers])
    assert summary.accuracy == pytest.approx(accuracy, abs=0.03)
    assert summary.held_out.baseline_accuracy == pytest.approx(
        np.mean(labels == "repaid"), abs=0.01
    )
    assert [column.name for column in summary.columns][:2] == ["debt", "home"]
    assert len(embedded.summary("loans", limit=2).rules) == 2


def test_random_labels_give_no_rules(embedded):
    embedded.train("coins", table(*coins(300)))
    assert embedded.summary("coins").rules == ()


def test_a_labelled_lattice_is_summarised_in_its_own_attributes(embedded):
    frame = parcels(80, gaps=0)[0][["wrap", "fragile"]]
    labels = np.where((frame["wrap"] == "box") & (frame["fragile"] == "yes"), "hand", "belt")
    embedded.build("parcels", table(frame, labels), label="class")
    summary = embedded.summary("parcels")
    hand = next(rule for rule in summary.rules if rule.label == "hand")
    assert set(hand.conditions) == {"wrap=box", "fragile"}
    assert hand.concept in {concept.id for concept in embedded.concepts("parcels")}
    assert ({each.name for each in summary.columns}, summary.accuracy) == ({"wrap", "fragile"}, 1)


@pytest.mark.parametrize("labels", ["aaa", "abc"])
def test_three_examples_give_no_rule_of_high_precision(embedded, labels):
    embedded.train("few", pd.DataFrame({"x": [1.5, 7.5, 4.5], "class": list(labels)}))
    assert all(rule.precision < 0.75 for rule in embedded.summary("few").rules)


def test_a_lattice_without_classes_is_refused(embedded):
    embedded.build("bare", pd.DataFrame({"wrap": ["box", "bag", "box"]}))
    with pytest.raises(LatticeDBError, match="label="):
        embedded.summary("bare")
