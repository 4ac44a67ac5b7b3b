"""A summary's rules, read as a person would, against the table and against new rows."""

import numpy as np
import pandas as pd
import pytest

from latticedb import LatticeDBError
from tests.tables import coins, loans, meeting, parcels


def table(frame, labels):
    return frame.assign(**{"class": labels})


def test_the_rules_are_concepts_that_say_what_new_rows_show(embedded):
    (frame, labels), (new, truth) = loans(1200), loans(4000, seed=1)
    embedded.train("loans", table(frame, labels))
    summary, lattice = embedded.summary("loans"), embedded.lattice("loans")
    guessed, errors = np.full(len(new), summary.otherwise, object), []
    for rule in summary.rules[::-1]:
        covered = meeting(rule.conditions, frame)
        assert (rule.support, rule.coverage) == (covered.sum(), round(covered.mean(), 4))
        shared = lattice.context.matrix[covered].all(axis=0)
        concept = lattice.closure(np.array(lattice.context.attributes)[shared].tolist())
        assert (concept.id, concept.support) == (rule.concept, rule.support)
        guessed[meeting(rule.conditions, new)] = rule.label
        errors.append(rule.precision - np.mean(truth[meeting(rule.conditions, new)] == rule.label))
    assert abs(np.mean(errors)) < 0.04
    assert {rule.label for rule in summary.rules} == {"default", "repaid"}
    whole = np.mean(truth == [answer.label for answer in embedded.classify("loans", new)])
    assert np.mean(guessed == truth) > whole - 0.03
    assert summary.accuracy == pytest.approx(np.mean(guessed == truth), abs=0.03)
    assert [column.name for column in summary.columns][:2] == ["debt", "home"]
    assert not [rule for rule in summary.rules if "idle" in str(rule.conditions)]
    assert len(embedded.summary("loans", limit=2).rules) == 2


def test_random_labels_have_no_summary(embedded):
    embedded.train("coins", table(*coins(300)))
    assert embedded.summary("coins").rules == ()


def test_a_labelled_lattice_is_summed_up_in_its_own_attributes(embedded):
    frame = parcels(80, gaps=0)[0][["wrap", "fragile"]]
    labels = np.where((frame["wrap"] == "box") & (frame["fragile"] == "yes"), "hand", "belt")
    embedded.build("parcels", table(frame, labels), label="class")
    summary = embedded.summary("parcels")
    [hand] = [rule for rule in summary.rules if rule.label == "hand"]
    assert set(hand.conditions) == {"wrap=box", "fragile"}
    assert hand.concept in {concept.id for concept in embedded.concepts("parcels")}
    assert ({each.name for each in summary.columns}, summary.accuracy) == ({"wrap", "fragile"}, 1)


@pytest.mark.parametrize("labels", ["aaa", "abc"])
def test_one_class_or_one_row_a_class_is_no_error(embedded, labels):
    embedded.train("few", pd.DataFrame({"x": [1.5, 7.5, 4.5], "class": list(labels)}))
    assert all(rule.precision < 0.75 for rule in embedded.summary("few").rules)


def test_a_lattice_without_classes_is_refused(embedded):
    embedded.build("bare", pd.DataFrame({"wrap": ["box", "bag", "box"]}))
    with pytest.raises(LatticeDBError, match="--label"):
        embedded.summary("bare")
