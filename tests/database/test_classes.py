"""Renaming, merging and removing classes."""

import numpy as np
import pandas as pd
import pytest

import latticedb
from latticedb.classify.recipe import Recipe
from latticedb.database.reviews import (
    Mark,
    ReviewChange,
    Verdict,
    change_review,
    page_key,
    read_reviews,
)
from latticedb.demo.symbols import draw_symbol
from latticedb.errors import InputError, NotFoundError
from latticedb.formats.samples import Pictures
from latticedb.spotting.boxes import Box

LABELS = "diode", "lamp", "pump"
SYMBOLS = Pictures(LABELS, LABELS, tuple(map(draw_symbol, LABELS)))
TABLE = pd.DataFrame({"size": np.arange(60) * 1.5, "class": np.repeat(LABELS, 20)})
ROWS = pd.DataFrame({"size": [10, 45, 80]})


@pytest.mark.parametrize(
    ("source", "queries", "options"),
    [
        (TABLE, ROWS, {"weights": {"lamp": 2}}),
        (TABLE, ROWS, {"method": "navigala"}),
        (TABLE, ROWS, {"method": "frequent"}),
        (TABLE, ROWS, {"scales_from": "lender"}),
        (SYMBOLS, SYMBOLS, {}),
        (SYMBOLS, SYMBOLS, {"method": "navigala", "copies": 4}),
        (SYMBOLS, SYMBOLS, {"method": "iterative", "copies": 4}),
        (SYMBOLS, SYMBOLS, {"scales_from": "lender"}),
    ],
)
def test_every_classifier_answers_with_the_classes_as_they_now_are(
    embedded, source, queries, options
):
    if "scales_from" in options:
        embedded.train("lender", source)
    embedded.train("parts", source, **options)

    def answers():
        assert not embedded.check("parts").faults
        return [answer.label for answer in embedded.classify("parts", queries)]

    embedded.rename("parts", "lamp", "a light")
    assert answers() == ["diode", "a light", "pump"]
    embedded.rename("parts", "a light", "pump")
    assert answers() == ["diode", "pump", "pump"]
    embedded.remove("parts", class_name="diode")
    assert embedded.lattice("parts").content.classes == ["pump"]


def test_reviews_follow_their_classes(address, name):
    counted = Verdict.COUNTED
    rejected = Verdict.REJECTED
    first, second, third = (Box(x, 0, x + 20, 20) for x in (0, 50, 100))
    left_out = Mark(Verdict.EXCLUDED, Box(0, 50, 90, 90))
    key = page_key("digest", 0)
    marks = [
        Mark(rejected, first, "lamp"),
        Mark(counted, first, "pump"),
        Mark(rejected, second, "lamp"),
        Mark(counted, third, "fan"),
        left_out,
    ]
    with latticedb.connect(address) as db:
        db.train(name, SYMBOLS)
        change_review(db._client, name, key, ReviewChange(marks))
        db.rename(name, "lamp", "pump")
        db.rename(name, "fan", "diode")
        assert read_reviews(db._client, name)[key] == [
            Mark(counted, first, "pump"),
            Mark(rejected, second, "pump"),
            Mark(counted, third, "diode"),
            left_out,
        ]
        db.remove(name, class_name="pump")
        assert read_reviews(db._client, name)[key] == [Mark(counted, third, "diode"), left_out]
        assert not db.check(name).faults


def test_the_commands_rename_and_remove_and_refuse_what_would_lose_work(embedded, cli):
    embedded.train("parts", TABLE)
    store = "--store", embedded.address
    cli("rename", "parts", "lamp", "light", *store)
    cli("remove", "parts", "--class", "pump", *store)
    assert embedded.lattice("parts").content.classes == ["diode", "light"]
    with pytest.raises(NotFoundError, match="Its classes are 'diode', 'light'"):
        embedded.rename("parts", "lamp", "x")
    with pytest.raises(InputError, match="no name"):
        embedded.rename("parts", "light", " ")
    with pytest.raises(InputError, match="needs an example"):
        embedded.remove("parts", class_name=["diode", "light"])
    with pytest.raises(InputError, match="objects or classes"):
        embedded.remove("parts", "1", class_name="diode")
    assert embedded.info("parts").objects == 40


@pytest.mark.parametrize("labels", [LABELS, LABELS[:2]])
def test_renaming_a_class_of_a_table_changes_nothing_but_its_name(embedded, labels):
    rng = np.random.default_rng(0)
    codes = rng.integers(len(labels), size=150)
    table = pd.DataFrame(rng.normal(size=(150, 3)) + codes[:, None], columns=["x", "y", "z"])
    embedded.train("parts", table.assign(**{"class": np.array(labels)[codes]}), weights={"lamp": 2})
    embedded.add("parts", table[:1] + 0.001, class_name="lamp")

    def observed(lamp):
        answers = embedded.classify("parts", table, probabilities=True)
        model = Recipe.of(embedded.lattice("parts").content).model
        return (
            [(one.label == lamp, round(one.probabilities[lamp], 9)) for one in answers],
            embedded.lattice("parts").context.attributes,
            model.held_out.classes[model.classes.index(lamp)],
        )

    before = observed("lamp")
    embedded.rename("parts", "lamp", "a light")
    assert observed("a light") == before
    assert not embedded.check("parts").faults
