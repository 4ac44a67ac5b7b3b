"""Notes stay with a lattice as long as its examples do."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from latticedb.database.sources import SOURCE
from latticedb.errors import DamagedError
from tests.oracles import NAVIGALA_TABLE_1
from tests.released import observe

NOTES = {"a%/1": {"text": "it's"}, "ab/2": [1, 2.5]}


def noted(db, name):
    db.build(name, NAVIGALA_TABLE_1)
    db._client.change_note(name, SOURCE, lambda _: None)
    for key, value in NOTES.items():
        db._client.change_note(name, key, lambda _, value=value: value)
    return db._client


def test_notes_survive_every_change_and_every_way_of_moving(db, name, tmp_path):
    client = noted(db, name)
    assert db.info(name).revision == 1
    assert client.notes(name, "a%") == {"a%/1": NOTES["a%/1"]}
    db.remove(name, "1")
    db.prune(name)
    db.export(name, tmp_path / "export.json")
    db.import_(f"{name}-imported", tmp_path / "export.json")
    db.copy(name, new_name=f"{name}-copied")
    for ending in ("", "-imported", "-copied"):
        assert client.notes(name + ending) == NOTES


def test_notes_go_with_their_lattice(db, name):
    client = noted(db, name)
    client.change_note(name, "ab/2", lambda _: None)
    assert list(client.notes(name)) == ["a%/1"]
    db.drop(name)
    db.build(name, NAVIGALA_TABLE_1)
    assert list(client.notes(name)) == [SOURCE]


def test_concurrent_changes_to_a_note_each_see_the_one_before(db, name):
    client = noted(db, name)
    with ThreadPoolExecutor(4) as threads:
        for _ in range(12):
            threads.submit(client.change_note, name, "count", lambda old: (old or 0) + 1)
    assert client.notes(name, "count") == {"count": 12}


def damage(db, name, sql, cypher):
    if db.address.startswith(("bolt", "neo4j")):
        key = db._client.store.head(name).key
        match = "MATCH (n:LatticeDBNote {lattice: $key, note: 'ab/2'})"
        observe.cypher(db.address, f"{match} {cypher}", {"key": key})
    else:
        with closing(sqlite3.connect(db.address)) as file, file:
            file.execute(f"{sql} WHERE key = 'ab/2'")


@pytest.mark.parametrize(
    ("sql", "cypher"),
    [
        ("UPDATE note SET json = '[2]'", "SET n.json = '[2]'"),
        ("UPDATE note SET json = CAST(x'ff' AS TEXT)", "REMOVE n.json"),
        ("UPDATE note SET checksum = 'x'", "SET n.checksum = 'x'"),
        ("UPDATE note SET key = CAST(x'ff' AS TEXT)", "REMOVE n.note"),
        ("DELETE FROM note", "DELETE n"),
    ],
)
def test_damage_to_a_note_is_found_blocks_nothing_else_and_can_be_given_up(
    sql, cypher, db, name, tmp_path
):
    client = noted(db, name)
    damage(db, name, sql, cypher)
    client.change_note(name, "other", lambda _: 1)
    db.prune(name)
    assert "note" in db.check(name).faults[0]
    db.export(name, tmp_path / "export.json")
    db.copy(name, new_name=f"{name}-copy")
    assert not db.check(name, repair=True).faults
    assert list(client.notes(name)) == list(client.notes(f"{name}-copy")) == ["a%/1", "other"]


def test_a_damaged_note_is_never_written_over(db, name):
    client = noted(db, name)
    damage(db, name, "UPDATE note SET json = '[2]'", "SET n.json = '[2]'")
    with pytest.raises(DamagedError, match="repair=True"):
        client.change_note(name, "ab/2", lambda _: 1)
