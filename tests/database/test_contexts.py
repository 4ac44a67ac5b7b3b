"""Building and changing lattices from the files that people have."""

import numpy as np
import pytest

from latticedb import Context, Lattice, connect
from latticedb.errors import InputError, LimitError, NameTakenError, NotFoundError
from tests.database.listing import attributes_by_object
from tests.oracles import NAVIGALA_TABLE_1, brute_force


def sizes(info):
    return info.concepts, info.edges, info.complete


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def test_a_lattice_can_change_between_whole_iceberg_and_on_demand(db, name):
    assert sizes(db.build(name, NAVIGALA_TABLE_1, on_demand=True)) == (1, 0, False)
    lattice = db.lattice(name)
    below = lattice.successors(lattice.top)
    assert sizes(db.info(name)) == (1 + len(below), len(below), False)
    assert sizes(db.build(name)) == (15, 25, True)
    concepts, edges = brute_force(NAVIGALA_TABLE_1.matrix, 4)
    assert sizes(db.build(name, min_support="31%")) == (len(concepts), len(edges), True)
    assert sizes(db.prune(name)) == (1, 0, False)
    assert sizes(db.build(name, min_support=0)) == (15, 25, True)
    assert not db.check(name).faults


def test_the_complement_of_an_identity_is_saved_and_reopened(db, name, tmp_path):
    db.build(name, Context(~np.eye(10, dtype=bool)))
    db.export(name, tmp_path / "saved.cxt")
    assert sizes(db.import_(f"{name}-2", tmp_path / "saved.cxt")) == (1024, 5120, True)
    assert db.lattice(name).concept_count == len(db.concepts(name)) == 1024


def test_a_build_with_too_many_concepts_stops_with_advice_and_replaces_nothing(embedded):
    before = embedded.build("one", NAVIGALA_TABLE_1)
    with pytest.raises(LimitError, match=r"min_support=.*on_demand=True"):
        embedded.build("one", Context(~np.eye(30, dtype=bool)), replace=True)
    assert embedded.info("one") == before


@pytest.mark.parametrize("support", ["-1", "0.5", "101%", "many", 0.1, "%"])
def test_a_support_is_a_count_or_a_percentage(embedded, support):
    with pytest.raises(InputError, match="count such as"):
        embedded.build("one", NAVIGALA_TABLE_1, min_support=support)
    assert embedded.list() == []


def test_added_objects_are_matched_by_attribute_name(db, name, file):
    db.build(name, file("name,Flies,swims\nduck,x,x\nowl,x,\n"))
    db.add(name, file("name;swims;barks; flies\nseal;1;1;0\n"))
    expected = {"duck": {"Flies", "swims"}, "owl": {"Flies"}, "seal": {"swims", "barks"}}
    assert attributes_by_object(db, name) == expected
    with pytest.raises(NameTakenError, match="owl"):
        db.add(name, file("name,swims\nowl,x\nfish,x\n"))
    assert attributes_by_object(db, name) == expected
    db.add(name, file("name,swims\nowl,x\n"), replace=True)
    info = db.remove(name, "duck")
    assert attributes_by_object(db, name) == {"seal": {"swims", "barks"}, "owl": {"swims"}}
    assert (info.revision, *sizes(info)) == (4, 3, 2, True)
    assert not db.check(name).faults


def test_a_cell_that_is_no_cross_is_never_added_as_false(embedded, file):
    embedded.build("one", file("name,a,b\np,x,\nq,x,x\n"))
    with pytest.raises(InputError, match=r"'r', column 'b': 'perhaps'"):
        embedded.add("one", file("name,a,b\nr,x,perhaps\n"))


def test_removing_an_unknown_object_removes_none(embedded):
    embedded.build("one", NAVIGALA_TABLE_1)
    with pytest.raises(NotFoundError, match="'11'"):
        embedded.remove("one", ["1", "11"])
    assert embedded.info("one").objects == 10
    assert sizes(embedded.remove("one", list(NAVIGALA_TABLE_1.objects))) == (1, 0, True)


def test_added_objects_without_names_get_the_next_numbers(embedded, file):
    embedded.build("one", file("1 2\n2 3\n", "first.dat"))
    embedded.add("one", file("3 7\n", "more.dat"))
    assert attributes_by_object(embedded, "one") == {
        "1": {"1", "2"},
        "2": {"2", "3"},
        "3": {"3", "7"},
    }


def test_a_scaled_table_takes_more_rows_on_the_same_scales(db, name, file, notices):
    table = file("id,age,town,secret,kind\np,10,Ely,s3cr3t,child\nq,70,Rye,s3cr3t,adult\n")
    db.build(name, table, label="kind", scale=["age=bins:18,65", "secret=ignore"])
    assert any(line.startswith("age: bins") for line in notices)
    db.add(name, file("Town,Kind,ID,age\nWye,adult,r,18\n"))
    assert attributes_by_object(db, name) == {
        "p": {"age<18", "town=Ely"},
        "q": {"age>=65", "town=Rye"},
        "r": {"18<=age<65", "town=Wye"},
    }
    [adults] = db.concepts(name, having="age>=65", limit=1, extents=True)
    assert (adults.extent, adults.majority, adults.purity) == (("q",), "adult", 1)
    db.export(name, table.with_suffix(".json"))
    assert b"secret" not in table.with_suffix(".json").read_bytes()
    assert not db.check(name).faults


def test_concepts_are_listed_by_support_or_by_stability(embedded, samples):
    embedded.build("one", samples / "animals.cxt")
    lattice = Lattice(embedded.lattice("one").context).build()
    listed = embedded.concepts("one", extents=True)
    assert {(c.id, c.intent, c.extent) for c in listed} == {
        (c.id, c.intent, c.extent) for c in lattice
    }
    assert [c.support for c in listed] == sorted((c.support for c in lattice), reverse=True)
    *stable, bottom = embedded.concepts("one", sort="stability")
    upper = [concept.stability[1] for concept in stable]
    assert (upper, bottom.support) == (sorted(upper, reverse=True), 0)


def test_a_partial_lattice_says_so_and_still_has_the_concept_asked_for(embedded, notices):
    embedded.build("one", NAVIGALA_TABLE_1, on_demand=True)
    assert [c.intent for c in embedded.concepts("one", having=["a1"])] == [("a1", "c2")]
    assert "partly built" in notices[-1]


def test_a_lattice_has_meets_and_joins_and_shows_in_a_notebook():
    lattice = Lattice(NAVIGALA_TABLE_1)
    a1 = lattice.closure(["a1"])
    b1 = lattice.closure(["b1"])
    assert lattice.meet(a1, b1).extent == ("1", "2")
    assert lattice.join(a1, b1) == lattice.top
    assert set(lattice.predecessors(lattice.meet(a1, b1))) == {a1, b1}
    assert lattice._repr_svg_().startswith("<svg")


@pytest.mark.parametrize("bad", ["", " ", "a\nb", "\udcff", "x" * 201])
def test_an_unusable_name_is_refused(embedded, bad):
    with pytest.raises(InputError, match="name is"):
        embedded.build(bad, NAVIGALA_TABLE_1)


def test_objects_are_never_added_to_a_classifier_that_took_the_name(tmp_path, samples, file):
    def replace_it(message):  # reading the table gives a notice
        with connect(tmp_path / "store.db") as other:
            other.train("one", samples / "plants.csv", replace=True)

    with connect(tmp_path / "store.db", notify=replace_it) as db:
        db.build("one", NAVIGALA_TABLE_1)
        with pytest.raises(InputError, match="replaced meanwhile"):
            db.add("one", file("name,a1\nnew,x\n"))
        assert not db.check("one").faults


def test_asking_below_an_iceberg_stores_nothing(db, name):
    before = db.build(name, NAVIGALA_TABLE_1, min_support=4)
    lattice = db.lattice(name)
    assert lattice.successors(lattice.closure(["a1", "b1"])) == []
    assert db.info(name) == before


def test_each_build_in_memory_has_its_own_support():
    lattice = Lattice(Context(~np.eye(4, dtype=bool)))
    assert [lattice.build(*given).concept_count for given in ([3], [], ["50%"])] == [5, 16, 11]


def test_lattices_that_are_used_in_turn_are_each_loaded_once(embedded):
    for name in "ab":
        embedded.build(name, NAVIGALA_TABLE_1)
    first = [embedded.lattice(name).content for name in "ab"]
    assert [embedded.lattice(name).content for name in "ab"] == first  # by identity


def test_a_client_does_not_read_back_its_own_change(db, name, monkeypatch):
    db.build(name, NAVIGALA_TABLE_1)
    db.remove(name, NAVIGALA_TABLE_1.objects[0])
    with monkeypatch.context() as patch:
        patch.delattr(type(db._client.store), "load")
        assert [*attributes_by_object(db, name)] == [*NAVIGALA_TABLE_1.objects[1:]]
