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


@pytest.fixture
def own(tmp_path):
    with latticedb.connect(tmp_path / "store.db") as db:
        yield db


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
def test_every_classifier_answers_with_the_classes_as_they_now_are(own, source, queries, options):
    if "scales_from" in options:
        own.train("lender", source)
    own.train("parts", source, **options)

    def answers():
        assert not own.check("parts").faults
        return [answer.label for answer in own.classify("parts", queries)]

    own.rename("parts", "lamp", "a light")
    assert answers() == ["diode", "a light", "pump"]
    own.rename("parts", "a light", "pump")
    assert answers() == ["diode", "pump", "pump"]
    own.remove("parts", class_name="diode")
    assert own.lattice("parts").content.classes == ["pump"]


def test_reviews_follow_their_classes(address, name):
    counted, rejected, excluded, _ = Verdict
    first, second, third = (Box(x, 0, x + 20, 20) for x in (0, 50, 100))
    zone = Mark(excluded, Box(0, 50, 90, 90))
    key = page_key("digest", 0)
    marks = [
        *(Mark(rejected, first, "lamp"), Mark(counted, first, "pump")),
        *(Mark(rejected, second, "lamp"), Mark(counted, third, "fan"), zone),
    ]
    with latticedb.connect(address) as db:
        db.train(name, SYMBOLS)
        change_review(db._client, name, key, ReviewChange(marks))
        db.rename(name, "lamp", "pump")
        db.rename(name, "fan", "diode")
        assert read_reviews(db._client, name)[key] == [
            *(Mark(counted, first, "pump"), Mark(rejected, second, "pump")),
            *(Mark(counted, third, "diode"), zone),
        ]
        db.remove(name, class_name="pump")
        assert read_reviews(db._client, name)[key] == [Mark(counted, third, "diode"), zone]
        assert not db.check(name).faults


def test_the_commands_rename_and_remove_and_refuse_what_would_lose_work(own, cli):
    own.train("parts", TABLE)
    store = "--store", own.address
    cli("rename", "parts", "lamp", "light", *store)
    cli("remove", "parts", "--class", "pump", *store)
    assert own.lattice("parts").content.classes == ["diode", "light"]
    with pytest.raises(NotFoundError, match="Its classes are 'diode', 'light'"):
        own.rename("parts", "lamp", "x")
    with pytest.raises(InputError, match="no name"):
        own.rename("parts", "light", " ")
    with pytest.raises(InputError, match="needs an example"):
        own.remove("parts", class_name=["diode", "light"])
    with pytest.raises(InputError, match="objects or classes"):
        own.remove("parts", "1", class_name="diode")
    assert own.info("parts").objects == 40


@pytest.mark.parametrize("labels", [LABELS, LABELS[:2]])
def test_renaming_a_class_of_a_table_changes_nothing_but_its_name(own, labels):
    rng = np.random.default_rng(0)
    codes = rng.integers(len(labels), size=150)
    table = pd.DataFrame(rng.normal(size=(150, 3)) + codes[:, None], columns=["x", "y", "z"])
    own.train("parts", table.assign(**{"class": np.array(labels)[codes]}), weights={"lamp": 2})
    own.add("parts", table[:1] + 0.001, class_name="lamp")

    def observed(lamp):
        answers = own.classify("parts", table, probabilities=True)
        model = Recipe.of(own.lattice("parts").content).model
        return (
            [(one.label == lamp, round(one.probabilities[lamp], 9)) for one in answers],
            own.lattice("parts").context.attributes,
            model.held_out.classes[model.classes.index(lamp)],
        )

    before = observed("lamp")
    own.rename("parts", "lamp", "a light")
    assert observed("a light") == before
    assert not own.check("parts").faults
