"""Training, classifying and correcting through a store."""

import shutil

import pandas as pd
import pytest

from latticedb import connect
from latticedb.classify.classifier import Classifier
from latticedb.errors import InputError, NameTakenError, ReadOnlyError
from latticedb.formats.sources import read_queries
from latticedb.store import sqlite


@pytest.fixture
def legend(samples, tmp_path):
    folder = tmp_path / "legend"
    folder.mkdir()
    for label in ("diode", "lamp", "pump"):
        shutil.copy(samples / "legend" / f"{label}.png", folder)
    return folder


@pytest.mark.parametrize("method", ["lattice", "navigala"])
def test_stored_answers_equal_those_in_memory_and_a_second_run_writes_nothing(
    db, name, samples, method
):
    table = samples / "plants.csv"
    db.train(name, table, method=method)
    expected = Classifier(db.lattice(name).content).classify(read_queries(table), explain=True)
    assert db.classify(name, table, explain=True, save=False) == expected
    assert db.info(name).concepts == 1
    assert db.classify(name, table, explain=True) == expected
    grown = db.lattice(name).head
    assert grown.concepts > 1
    with connect(db.address) as other:
        assert other.classify(name, table, explain=True) == expected
    assert db.lattice(name).head == grown
    assert not db.check(name).faults


def test_train_overwrites_only_when_asked_and_only_on_success(db, name, samples, tmp_path):
    first = db.train(name, samples / "plants.csv")
    with pytest.raises(NameTakenError):
        db.train(name, samples / "plants.csv", label="soil")
    with pytest.raises(InputError):
        db.train(name, tmp_path / "absent.csv", replace=True)
    assert db.info(name) == first
    assert db.train(name, samples / "plants.csv", label="soil", replace=True).revision == 2
    assert db.objects(name)[0].label in {"loam", "sand"}


@pytest.mark.parametrize("options", [{"method": "magic"}, {"jobs": 0}])
def test_a_wrong_option_is_named(embedded, samples, options):
    with pytest.raises(InputError, match=next(iter(options))):
        embedded.train("one", samples / "plants.csv", **options)


def test_the_store_alone_is_enough_to_classify_add_and_remove(db, name, legend, samples):
    assert db.train(name, legend).objects == 3
    shutil.rmtree(legend)
    drawings = [samples / "drawings" / label / "1.png" for label in ("lamp", "pump", "bed")]
    assert [a.label for a in db.classify(name, drawings[:2])] == ["lamp", "pump"]
    db.add(name, samples / "legend" / "bed.png")
    assert db.classify(name, drawings[2])[0].label == "bed"
    info = db.remove(name, "lamp.png")
    assert [one.name for one in db.objects(name)] == ["diode.png", "pump.png", "bed.png"]
    assert info.objects == db.concepts(name)[0].support == 3
    assert db.classify(name, drawings[0])[0].label != "lamp"
    assert not db.check(name).faults


def test_the_store_holds_no_path_and_no_ignored_column(embedded, samples, legend, tmp_path):
    embedded.train("images", legend)
    embedded.train("table", samples / "plants.csv", ignore="soil")
    stored = (tmp_path / "store.db").read_bytes()
    assert b"height" in stored
    assert not any(text.encode() in stored for text in (tmp_path.name, samples.name, "loam"))


def test_a_new_class_of_rows_is_recognised_and_its_rows_get_the_next_numbers(embedded, tmp_path):
    (tmp_path / "a.csv").write_text("size,class\n1,small\n2,small\n8,large\n9,large\n")
    (tmp_path / "b.csv").write_text("size\n100\n110\n")
    embedded.train("one", tmp_path / "a.csv")
    embedded.add("one", tmp_path / "b.csv", class_name="huge")
    assert [one.name for one in embedded.objects("one")] == list("123456")
    assert {answer.label for answer in embedded.classify("one", tmp_path / "b.csv")} == {"huge"}
    with pytest.raises(InputError, match="drop"):
        embedded.remove("one", list("123456"))


def test_a_read_only_store_gives_the_same_answers(embedded, samples, monkeypatch):
    embedded.train("one", samples / "plants.csv")
    expected = embedded.classify("one", samples / "queries.csv", explain=True, save=False)
    opening = sqlite.connect

    def read_only(path, create):  # root may write to a file of any mode
        database = opening(path, create=create)
        database.execute("PRAGMA query_only = ON")
        return database

    monkeypatch.setattr(sqlite, "connect", read_only)
    assert embedded.classify("one", samples / "queries.csv", explain=True) == expected
    assert embedded.check("one").info.concepts == 1
    with pytest.raises(ReadOnlyError):
        embedded.prune("one")


def test_pictures_explain_images_and_a_path_is_drawn(embedded, legend, samples, tmp_path):
    embedded.train("one", legend)
    drawings = [samples / "drawings" / label / "1.png" for label in ("lamp", "pump")]
    embedded.classify("one", drawings, pictures=tmp_path / "why")
    assert sorted(path.name for path in (tmp_path / "why").iterdir()) == [
        "0001-1-explained.png",
        "0002-1-explained.png",
    ]
    embedded.draw("one", tmp_path / "path.svg", path=drawings[0])
    assert ">lamp<" in (tmp_path / "path.svg").read_text("utf-8")


def test_a_label_written_as_a_float_is_the_same_class(embedded, notices):
    table = pd.DataFrame({"size": [1, 2, 8, 9], "class": ["1", "1", "10", "10"]})
    again = table.assign(**{"class": ["1.0", "1.0", "10.0", "10.0"]})
    assert embedded.evaluate(table, test=again).accuracy == 1
    embedded.train("one", table)
    embedded.add("one", again.replace("10.0", "3.5"))
    assert {one.label for one in embedded.objects("one")} == {"1", "10", "3.5"}
    assert notices[-1] == "New classes: '3.5'."


def test_later_tables_keep_to_the_units_and_the_decimal_mark(embedded, tmp_path):
    def file(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    table = file("mass;price;class\n1 kg;1,5;cheap\n2 kg;2,5;cheap\n1 kg;1.200,5;dear\n")
    embedded.train("one", table)
    embedded.build("scaled", table)
    assert embedded.classify("one", file("mass;price\n1 kg;1.210\n"))[0].label == "dear"
    assert embedded.classify("one", file("mass,price\n1,1.210\n"), decimal=".")[0].label == "cheap"
    grams = file("Mass;price;class\n900 g;2,5;cheap\n")
    for command, name in (
        (embedded.classify, "one"),
        (embedded.add, "one"),
        (embedded.add, "scaled"),
    ):
        with pytest.raises(InputError, match="in g, and the lattice has it in kg"):
            command(name, grams)


def test_a_generator_a_series_or_a_set_is_accepted_as_a_list(embedded, samples):
    embedded.train("one", samples / "plants.csv")
    assert len(embedded.classify("one", samples.glob("quer*.csv"))) == 6
    assert embedded.remove("one", pd.Series(["p1", "p2"])).objects == 118
    assert embedded.remove("one", {"p3"}).objects == 117
    for inputs, options in (({"height": 1}, {}), (samples / "queries.csv", {"top": -1})):
        with pytest.raises(InputError):
            embedded.classify("one", inputs, **options)


def test_nothing_of_a_removed_row_stays_in_the_store(embedded, samples, tmp_path):
    embedded.train("one", samples / "plants.csv")
    row = {"id": "Jane", "height": 60, "leaf": 5, "petals": 4, "soil": "private", "class": "rare"}
    embedded.add("one", pd.DataFrame([row]))
    embedded.classify("one", pd.DataFrame([row]))
    embedded.remove("one", "Jane")
    stored = (tmp_path / "store.db").read_bytes()
    assert [word for word in (b"loam", b"Jane", b"private", b"rare") if word in stored] == [b"loam"]


def test_a_path_is_stored_in_one_write(db, name):
    table = pd.DataFrame({"x": range(80), "class": [f"c{at // 10}" for at in range(80)]})
    db.train(name, table)
    before = db.lattice(name).head
    db.classify(name, table[["x"]][35:36])
    after = db.lattice(name).head
    assert after.expanded - before.expanded > 1
    assert after.writes - before.writes == 1
    assert not db.check(name).faults
