"""Adding and removing examples, and what a recipe holds."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from latticedb.classify.classifier import Classifier
from latticedb.classify.training import Change, train
from latticedb.errors import InputError
from latticedb.options import Method, TrainOptions
from tests.classify.adding import extend
from tests.classify.shapes import legend
from tests.tables import parcels, rows

FRAME, LABELS = parcels(120, gaps=0, slips=0)


@pytest.fixture(params=[Method.LATTICE, Method.NAVIGALA])
def options(request):
    return TrainOptions(method=request.param)


@pytest.fixture
def content(options):
    return train(rows(FRAME, LABELS), options)


def remove(content, names):
    return Change().apply(content, names, ())


def outcomes(content, samples):
    return [(answer.label, answer.status) for answer in Classifier(content).classify(samples)]


def test_examples_that_the_cuts_separate_are_appended(content):
    grown, refitted = extend(content, rows(FRAME[:3], LABELS[:3], "new"))
    assert not refitted
    assert (grown.attributes, grown.examples[:120]) == (content.attributes, content.examples)
    assert np.array_equal(grown.incidence[120:], content.incidence[:3])


def test_a_new_class_is_learnt_from_the_content_alone_as_from_the_whole_table(content, options):
    heavy = FRAME[:6].assign(**{"weight kg": np.arange(200.0, 206), "wrap": "pallet"})
    nearby = rows(heavy[:5].assign(**{"weight kg": np.arange(200.5, 205)}))
    assert {status for _, status in outcomes(content, nearby)} == {"unknown"}
    grown, refitted = extend(content, rows(heavy, ["lorry"] * 6, "new"))
    assert refitted
    assert {label for label, _ in outcomes(grown, nearby)} == {"lorry"}
    fresh = train(rows(pd.concat([FRAME, heavy]), [*LABELS, *["lorry"] * 6]), options)
    assert grown.attributes == fresh.attributes
    assert np.array_equal(grown.incidence, fresh.incidence)


def test_the_latest_correction_stands_until_it_is_removed(content):
    row = FRAME[:1]
    query = rows(FRAME[:1])
    once = extend(content, rows(row, ["drone"], "first")).content
    twice = extend(once, rows(row, ["barge"], "second")).content
    assert outcomes(once, query) == [("drone", "accepted")]
    [answer] = Classifier(twice).classify(query, explain=True)
    assert (answer.label, answer.decided_by) == ("barge", "correction")
    assert answer.explanation.examples == ("second0",)
    undone = remove(twice, ["second0"]).content
    assert outcomes(undone, query) == [("drone", "accepted")]
    assert "second0" not in json.dumps(undone.recipe)
    assert outcomes(remove(undone, ["first0"]).content, query)[0][0] == LABELS[0]


def test_a_correction_of_a_wrong_answer_is_recognised(content):
    queries, truth = parcels(150, seed=2, slips=0.2)
    wrong = np.array([label for label, _ in outcomes(content, rows(queries))]) != truth
    assert wrong.sum() > 10
    mended = extend(content, rows(queries[wrong], truth[wrong], "fix")).content
    assert outcomes(mended, rows(queries[wrong])) == [(label, "accepted") for label in truth[wrong]]


def test_a_symbol_is_recognised_once_added_and_leaves_no_trace_once_removed():
    content = train(legend("box", "cross", "ring"), TrainOptions(copies=8))
    grown = extend(content, legend("wedge")).content
    assert outcomes(grown, legend("wedge", "ring", size=80)) == [
        ("wedge", "accepted"),
        ("ring", "accepted"),
    ]
    assert remove(grown, ["wedge.png"]).content.recipe == content.recipe


def test_a_gallery_keeps_the_cuts_of_the_generic_set(content, options):
    gallery = rows(FRAME[:20], np.where(LABELS[:20] == "freight", "heavy", "light"))
    borrowed = train(gallery, options, scales_from=content)
    lent = {part for each in content.attributes for part in re.findall(r"[\d.]+", each.name)}
    assert {cut for each in borrowed.attributes for cut in re.findall(r"[\d.]+", each.name)} == lent
    assert [label for label, _ in outcomes(borrowed, gallery)] == list(gallery.labels)


def test_a_recipe_is_strict_json_and_a_damaged_one_is_refused(content):
    recipe = json.loads(json.dumps(content.recipe, allow_nan=False))
    queries = rows(parcels(20, seed=1)[0])
    assert outcomes(replace(content, recipe=recipe), queries) == outcomes(content, queries)
    with pytest.raises(InputError, match="damaged"):
        Classifier(replace(content, recipe=recipe | {"model": {"scale": 1}}))


@pytest.mark.parametrize(
    ("samples", "method", "message"),
    [
        (rows(FRAME), "lattice", "'r0' has no class"),
        (rows(FRAME[:0], []), "lattice", "no examples"),
        (rows(FRAME[[]], LABELS), "lattice", "no column to learn from"),
        (rows(FRAME, LABELS), "iterative", "is for images"),
        (rows(pd.DataFrame({"x": range(1001)}), range(1001)), "lattice", "1,001 classes"),
    ],
)
def test_what_cannot_be_learnt_is_refused(samples, method, message):
    with pytest.raises(InputError, match=message):
        train(samples, TrainOptions(method=Method(method)))


@pytest.mark.parametrize("support", [-3, 10**20])
def test_a_minimum_support_that_no_store_or_export_holds_is_refused(support):
    with pytest.raises(InputError, match="minimum support"):
        train(rows(FRAME, LABELS), TrainOptions(min_support=support))
