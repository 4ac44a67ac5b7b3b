"""Export, import and copy keep every answer."""

import json
from dataclasses import replace

import networkx
import pytest

from latticedb import connect
from latticedb.errors import InputError, NameTakenError, StoreError
from tests.oracles import NAVIGALA_TABLE_1, stored_as_sets


def stored(db, name):
    return stored_as_sets(db._client.store, name)


def test_an_export_and_a_copy_give_the_same_answers(db, name, samples, tmp_path):
    table = samples / "plants.csv"
    archive = tmp_path / "plants.json"
    with connect(tmp_path / "other.db") as other:
        other.train("one", table)
        expected = other.classify("one", table, explain=True)
        other.export("one", archive)
        assert other.copy("one", db.address, new_name=name) == replace(other.info("one"), name=name)
        assert stored(db, name) == stored(other, "one")
        db.import_(f"{name}-2", archive)
        db.copy(f"{name}-2", other.address)
        for where, called in ((db, name), (db, f"{name}-2"), (other, f"{name}-2")):
            assert where.classify(called, table, explain=True) == expected
            assert not where.check(called).faults
        with pytest.raises(NameTakenError):
            db.copy(f"{name}-2", other.address)


def test_a_complete_iceberg_stays_one(embedded, tmp_path):
    embedded.build("one", NAVIGALA_TABLE_1, min_support=3)
    embedded.export("one", tmp_path / "one.json")
    for info in (
        embedded.import_("two", tmp_path / "one.json"),
        embedded.copy("one", new_name="3"),
    ):
        assert (info.complete, info.min_support) == (True, 3)
        assert stored(embedded, info.name) == stored(embedded, "one")


def test_graphml_has_the_whole_diagram(embedded, tmp_path):
    embedded.build("one", NAVIGALA_TABLE_1, on_demand=True)
    embedded.export("one", tmp_path / "one.graphml")
    graph = networkx.read_graphml(tmp_path / "one.graphml")
    assert (len(graph), len(graph.edges)) == (15, 25)


DAMAGE = {
    "newer": lambda d: d.update(format=99, objects="in another form"),
    "not ours": lambda d: d.pop("application"),
    "attribute out of range": lambda d: d["objects"][0]["attributes"].append(999),
    "attribute lost": lambda d: d["objects"][0]["attributes"].pop(),
    "twins": lambda d: d["objects"].append(d["objects"][0]),
    "features lost": lambda d: d["objects"][0].pop("features"),
    "orphan copy": lambda d: d["objects"][0].update(source="nobody"),
    "model lost": lambda d: d["recipe"].pop("model"),
    "unknown method": lambda d: d["recipe"].update(method="os.system"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_newer_export_is_refused_and_replaces_nothing(
    embedded, samples, tmp_path, damage
):
    before = embedded.train("one", samples / "plants.csv")
    path = tmp_path / "one.json"
    embedded.export("one", path)
    document = json.loads(path.read_text("utf-8"))
    DAMAGE[damage](document)
    path.write_text(json.dumps(document))
    kind, remedy = (StoreError, "upgrade") if damage == "newer" else (InputError, "Export")
    with pytest.raises(kind, match=remedy):
        embedded.import_("one", path, replace=True)
    assert embedded.info("one") == before
