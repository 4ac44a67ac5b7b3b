"""What is removed or replaced leaves no trace, even while a colleague changes the lattice."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from latticedb import Lattice, connect
from latticedb.classify import training
from latticedb.errors import LimitError
from latticedb.formats.samples import Pictures
from latticedb.store.lattice import create
from tests.database.listing import attributes_by_object
from tests.tables import parcels

AGES = [21, 23, 25, 31.5, 35, 38, 41.0625, 44, 47, 52, 58, 99.125]
PATIENTS = pd.DataFrame(
    {
        "id": [f"p{number}" for number in range(11)] + ["Zelda"],
        "age": AGES,
        "town": ["Ely", "Rye"] * 5 + ["Ely", "Aberlour"],
        "class": ["cold"] * 6 + ["flu"] * 5 + ["kuru"],
    }
)
SECRETS = ["99.125", "Aberlour", "kuru"]


@pytest.fixture(params=["remove", "replace"])
def remove_or_overwrite(request, db):
    """Takes a patient out, or overwrites them with the values of the first one."""

    def act(name, patient):
        if request.param == "remove":
            return db.remove(name, patient)
        return db.add(name, PATIENTS[:1].assign(id=patient), replace=True)

    return act


@pytest.fixture
def traces(db, tmp_path):
    """`traces(name, words)` lists the words that the lattice, its export or the store holds."""

    def find(name, words):
        (tmp_path / "export.json").unlink(missing_ok=True)
        db.export(name, tmp_path / "export.json")
        content = db.lattice(name).content
        held = repr((content.examples, content.attributes, content.recipe, db.concepts(name)))
        files = [tmp_path / "export.json", *tmp_path.glob("store.db*")]
        data = held.encode() + b"".join(map(Path.read_bytes, files))
        return [word for word in words if word.encode() in data]

    return find


def assert_complete_and_sound(db, name):
    stored = db.lattice(name)
    assert stored.head.complete
    assert stored.head.concepts == Lattice(stored.context, stored.min_support).build().concept_count
    assert not db.check(name).faults


def assert_true_of_ages(db, name):
    """Each attribute's name, read as Python, says which patients have it."""
    found = attributes_by_object(db, name)
    ages = dict(zip(PATIENTS["id"], AGES, strict=True))
    for attribute in db.lattice(name).context.attributes:
        for patient in found.keys() & ages.keys() if "age" in attribute else ():
            assert (attribute in found[patient]) == eval(attribute, {"age": ages[patient]})


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "interordinal", "bins:12"])
def test_a_scaled_lattice_forgets_values(db, name, remove_or_overwrite, traces, scale):
    db.build(name, PATIENTS, label="class", scale=f"age={scale}")
    assert traces(name, SECRETS) == SECRETS
    remove_or_overwrite(name, "Zelda")
    assert traces(name, SECRETS) == []
    assert attributes_by_object(db, name)["p1"] >= {"town=Rye"}
    assert_complete_and_sound(db, name)


@pytest.mark.parametrize("scale", ["bins:2", "ordinal:2", "interordinal:2"])
def test_a_cut_at_a_removed_value_moves_to_the_next_value(db, name, traces, scale):
    db.build(name, PATIENTS, label="class", scale=f"age={scale}")
    assert "age>=41.0625" in attributes_by_object(db, name)["p7"]
    db.remove(name, "p6")
    assert traces(name, ["41.0625"]) == []
    assert "age>=44" in attributes_by_object(db, name)["p7"]
    assert_true_of_ages(db, name)
    assert_complete_and_sound(db, name)


@pytest.mark.parametrize("scale", ["bins:4", "bins:12", "ordinal", "interordinal:12"])
def test_scales_stored_without_values_forget_a_level_that_empties(
    db, store, name, traces, notices, scale
):
    db.build(name, PATIENTS, label="class", scale=f"age={scale}")
    content = db.lattice(name).content
    recipe = json.loads(json.dumps(content.recipe))
    for column in recipe["scales"]["columns"]:
        del column["origin"]
    create(store, name, replace(content, recipe=recipe, features=content.features[:, :0]), 2, True)
    db.build(name)
    db.remove(name, ["p9", "p10", "Zelda"])
    assert any("Build the lattice again" in line for line in notices) != ("inter" in scale)
    assert traces(name, [*SECRETS, "age>=52", "age<52"]) == []
    assert_true_of_ages(db, name)
    db.add(name, PATIENTS[9:10])
    assert_true_of_ages(db, name)
    assert_complete_and_sound(db, name)


def test_declared_attributes_and_listed_levels_stay(db, name):
    crosses = pd.DataFrame({"id": ["owl", "eel"], "flies": ["x", ""], "swims": ["", "x"]})
    db.build(name, crosses)
    assert db.remove(name, "eel").attributes == 2
    db.build(name, PATIENTS, label="class", scale="age=bins:30,65", replace=True)
    db.remove(name, "Zelda")
    assert "age>=65" in db.lattice(name).context.attributes


def test_a_scaled_lattice_can_be_emptied_and_filled_again(db, name):
    db.build(name, PATIENTS, label="class")
    db.remove(name, PATIENTS["id"])
    db.add(name, PATIENTS[:1])
    assert attributes_by_object(db, name) == {"p0": {"age is given", "town=Ely"}}
    assert_complete_and_sound(db, name)


@pytest.mark.parametrize("make", ["build", "train"])
def test_a_removal_that_loses_no_value_keeps_the_stored_lattice(db, name, notices, make):
    twins = pd.concat([PATIENTS, PATIENTS[-1:].assign(id="twin")], ignore_index=True)
    # A model of rules is learnt again, since every example has shaped its points.
    options = {"method": "navigala"} if make == "train" else {}
    getattr(db, make)(name, twins, label="class", **options)
    key = db.lattice(name).head.key
    notices.clear()
    db.remove(name, "twin")
    assert (db.lattice(name).head.key, notices) == (key, ["Removed 1 object."])


@pytest.mark.parametrize("method", ["lattice", "navigala", "frequent"])
@pytest.mark.parametrize("unique", ["age", "town", "class"])
def test_a_table_classifier_equals_one_that_never_saw_the_removed_row(
    db, name, remove_or_overwrite, traces, method, unique
):
    zelda = PATIENTS[:1].assign(id="Zelda", **{unique: PATIENTS[unique].iloc[-1]})
    db.train(name, pd.concat([PATIENTS[:-1], zelda]), method=method)
    db.build(name)
    info = remove_or_overwrite(name, "Zelda")
    assert traces(name, SECRETS) == []
    assert_complete_and_sound(db, name)
    left = pd.concat([PATIENTS[:-1], PATIENTS[:1].assign(id="Zelda")])[: info.objects]
    db.train(f"{name}-fresh", left, method=method)
    ours, fresh = (db.lattice(each).content.recipe for each in (name, f"{name}-fresh"))
    assert (ours["reader"], ours["model"]) == (fresh["reader"], fresh["model"])


@pytest.mark.parametrize("method", ["lattice", "navigala", "frequent"])
def test_a_gallery_forgets_its_own_categories(db, name, remove_or_overwrite, traces, method):
    generic = f"{name}-generic"
    db.train(generic, PATIENTS[:-1], method=method)
    later = PATIENTS[:1].assign(id="later", town="Wye")
    db.train(name, pd.concat([PATIENTS, later]), scales_from=generic)
    before = attributes_by_object(db, name)
    remove_or_overwrite(name, "Zelda")
    assert traces(name, SECRETS) == []
    own, generic_model = (db.lattice(each).content.recipe["model"] for each in (name, generic))
    assert method == "lattice" or own == generic_model  # a gallery of rules has points of its own
    assert attributes_by_object(db, name)["later"] == before["later"]
    assert not db.check(name).faults


@pytest.mark.parametrize("method", ["lattice", "navigala", "iterative", "frequent"])
def test_a_replaced_image_is_unlearnt(db, name, samples, tmp_path, method):
    legend = samples / "legend"
    folder = tmp_path / "symbols"
    for path, label in {"lamp/a.png": "lamp", "pump/a.png": "pump", "pump/b.png": "bed"}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(legend / f"{label}.png", folder / path)
    options = {"method": method, "copies": 4}
    if method == "frequent":
        options["words"] = 20
    db.train(name, folder, **options)
    shutil.copy(legend / "pump.png", folder / "pump/b.png")
    db.add(name, Pictures(("pump/b.png",), ("pump",), (legend / "pump.png",)), replace=True)
    db.train(f"{name}-fresh", folder, **options)
    ours, fresh = (db.lattice(each).content.recipe for each in (name, f"{name}-fresh"))
    assert (ours["reader"], ours["model"]) == (fresh["reader"], fresh["model"])
    if method == "lattice":
        assert db.classify(name, legend / "bed.png")[0].status != "accepted"


@pytest.fixture
def while_refitting(db, monkeypatch):
    """`while_refitting(act)` calls `act(colleague)` on another connection during the next refit.

    It returns a list that collects the number of examples in each of our own refits.
    """
    fit = training.fit
    refits = []

    def arrange(act):
        def overtaken(samples, *rest):
            if not refits:
                monkeypatch.setattr(training, "fit", fit)
                with connect(db.address) as colleague:
                    act(colleague)
                monkeypatch.setattr(training, "fit", overtaken)
            refits.append(len(samples.names))
            return fit(samples, *rest)

        monkeypatch.setattr(training, "fit", overtaken)
        return refits

    return arrange


def test_rows_added_during_a_refit_are_carried_onto_it(db, name, while_refitting, traces):
    db.train(name, PATIENTS, method="navigala")
    more = [PATIENTS[at : at + 1].assign(id=f"new{at}") for at in (0, 7)]
    refits = while_refitting(lambda colleague: [colleague.add(name, row) for row in more])
    db.remove(name, "Zelda")
    assert refits == [11]
    assert list(attributes_by_object(db, name)) == [*PATIENTS["id"][:-1], "new0", "new7"]
    assert db.lattice(name).content.recipe["additions"] == [["new0"], ["new7"]]
    assert traces(name, SECRETS) == []
    assert not db.check(name).faults


def test_images_added_during_a_refit_are_carried_onto_it(db, name, samples, while_refitting):
    labels = ("bed", "lamp", "pump")
    files = tuple(samples / "legend" / f"{label}.png" for label in labels)
    db.train(name, Pictures(labels, labels, files), method="navigala", copies=8)
    more = Pictures(("more",), ("lamp",), files[1:2])
    refits = while_refitting(lambda colleague: colleague.add(name, more))
    db.remove(name, "bed")
    assert (refits, list(attributes_by_object(db, name))) == ([2], ["lamp", "pump", "more"])
    assert not db.check(name).faults


def test_new_rows_are_numbered_after_those_added_during_their_refit(db, name, while_refitting):
    frame, labels = parcels(60, gaps=0, slips=0)
    table = frame.assign(**{"class": labels})
    db.train(name, table)
    refits = while_refitting(lambda colleague: colleague.add(name, table[:1]))
    db.add(name, frame[:1].assign(**{"weight kg": 500.0}), class_name="lorry")
    found = {one.name: one.label for one in db.objects(name)}
    assert (refits, len(found), found["61"], found["62"]) == ([61], 62, labels[0], "lorry")
    assert not db.check(name).faults


def test_a_row_removed_during_a_refit_is_not_brought_back(db, name, while_refitting, traces):
    db.train(name, PATIENTS)
    refits = while_refitting(lambda colleague: colleague.remove(name, "Zelda"))
    db.remove(name, "p0")
    assert refits == [11, 10]
    assert traces(name, ["Zelda", *SECRETS]) == []


def test_too_many_copies_are_refused_before_any_image_is_read(db, name, samples):
    labels = tuple(map(str, range(51)))
    unreadable = Pictures(labels, labels, (b"",) * 51)
    with pytest.raises(LimitError, match=r"51,000.*copies=980"):
        db.train(name, unreadable, copies=1000)
    with pytest.raises(LimitError, match="copies= must be from 0 to 1,000"):
        db.train(name, unreadable, copies=10**9)
    db.train(name, samples / "legend" / "bed.png", copies=60)
    labels = tuple(map(str, range(900)))
    with pytest.raises(LimitError, match="901 classes"):
        db.add(name, Pictures(labels, labels, (b"",) * 900))


def test_a_row_is_stored_without_its_headers(db, name):
    db.train(name, PATIENTS.assign(town=[None, *PATIENTS["town"][1:]]))
    stored = [json.loads(example.raw) for example in db.lattice(name).content.examples[:2]]
    assert stored == [[21, None], [23, "Rye"]]
