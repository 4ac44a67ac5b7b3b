"""Notes stay with a lattice as long as its examples do."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.oracles import NAVIGALA_TABLE_1

NOTES = {"a%/1": {"text": "it's"}, "ab/2": [1, 2.5]}


def noted(db, name):
    db.build(name, NAVIGALA_TABLE_1)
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
    db.copy(name, new_name=f"{name}-copy")
    db.build(name, NAVIGALA_TABLE_1, replace=True)
    db.copy(name, new_name=f"{name}-copy", replace=True)
    assert client.notes(name) == client.notes(f"{name}-copy") == {}


def test_changes_at_once_each_see_the_last(db, name):
    client = noted(db, name)
    with ThreadPoolExecutor(4) as threads:
        for _ in range(12):
            threads.submit(client.change_note, name, "count", lambda old: (old or 0) + 1)
    assert client.notes(name, "count") == {"count": 12}


def test_an_altered_note_fails_the_check(embedded):
    noted(embedded, "one")
    with closing(sqlite3.connect(embedded.address)) as file, file:
        file.execute("UPDATE note SET json = '[2]'")
    assert "note" in embedded.check("one").faults[0]
