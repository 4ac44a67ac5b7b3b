"""Damage is noticed, a revision cannot repeat, and what is written can be read."""

import gzip
import json
import random
import shutil
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from latticedb import Context, LatticeDBError, connect
from latticedb.errors import DamagedError, InputError, LimitError
from latticedb.store import rows
from tests.oracles import NAVIGALA_TABLE_1


def one_object(name):
    return Context(np.ones((1, 6)), [name], NAVIGALA_TABLE_1.attributes)


def exported(db, name, folder):
    db.export(name, folder / "export.json", replace=True)
    return (folder / "export.json").read_bytes()


def test_a_flipped_bit_is_noticed_or_changes_nothing(embedded, samples, tmp_path):
    embedded.train("plants", samples / "plants.csv")
    embedded.classify("plants", samples / "queries.csv")
    sound = Path(embedded.address).read_bytes()
    expected = exported(embedded, "plants", tmp_path)
    rng = random.Random(0)
    noticed = 0
    for at in rng.sample(np.flatnonzero(np.frombuffer(sound, np.uint8)).tolist(), 150):
        flipped = bytearray(sound)
        flipped[at] ^= 1 << rng.randrange(8)
        (tmp_path / "flipped.db").write_bytes(flipped)
        with connect(tmp_path / "flipped.db") as db:
            try:
                faults = db.check("plants").faults
            except LatticeDBError as error:
                faults = [error]
            noticed += bool(faults)
            assert faults or exported(db, "plants", tmp_path) == expected
    assert noticed > 100


def test_altered_content_is_refused_on_loading_and_can_be_replaced(db, name, tmp_path):
    db.build(name, NAVIGALA_TABLE_1)
    db.export(name, tmp_path / "backup.json")
    store = db._client.store
    head, content = store.load(name)
    altered = replace(content, examples=tuple(replace(e, label="x") for e in content.examples))

    def alter(tx):
        tx.remove_examples(["1"])
        tx.add_examples(altered, range(1), head.revision)

    store.write(head, alter)
    with connect(db.address) as other:
        with pytest.raises(DamagedError, match="checksum"):
            other.objects(name)
        assert "checksum" in other.check(name).faults[0]
        other.import_(name, tmp_path / "backup.json", replace=True)
        assert not other.check(name).faults


def test_an_export_may_be_indented_but_not_altered(embedded, samples, tmp_path):
    embedded.train("plants", samples / "plants.csv")
    document = json.loads(exported(embedded, "plants", tmp_path))
    file = tmp_path / "edited.json"
    file.write_text(json.dumps(document, indent=2, sort_keys=True))
    assert embedded.import_("indented", file).objects == 120
    document["objects"][0]["class"] = "reed"
    file.write_text(json.dumps(document))
    with pytest.raises(InputError, match="checksum"):
        embedded.import_("altered", file)


def test_a_client_notices_that_a_backup_was_restored(embedded, tmp_path):
    embedded.build("one", NAVIGALA_TABLE_1)
    shutil.copy(embedded.address, tmp_path / "backup.db")
    embedded.add("one", one_object("dropped"))
    embedded.objects("one")
    shutil.copy(tmp_path / "backup.db", embedded.address)
    with connect(embedded.address) as other:
        other.add("one", one_object("new"))
    embedded.prune("one")
    with connect(embedded.address) as other:
        assert [one.name for one in other.objects("one")][10:] == ["new"]


def test_copying_a_lattice_over_itself_keeps_a_concurrent_add(db, name):
    db.build(name, NAVIGALA_TABLE_1)

    def add_once(*_):
        if db.info(name).objects == 10:
            db.add(name, one_object("new"))

    with connect(db.address, progress=add_once) as copier:
        assert copier.copy(name, db.address, replace=True).objects == 11
    assert db.objects(name)[-1].name == "new"


def test_other_writers_wait_for_one_that_holds_the_lattice(db, name):
    db.build(name, NAVIGALA_TABLE_1)
    with connect(db.address) as other:
        colleague = threading.Thread(target=other.add, args=(name, one_object("new")))
        store = db._client.store
        with store.holding(name):
            head, _ = store.load(name)
            colleague.start()
            colleague.join(1)
            store.write(head, lambda tx: None)
        colleague.join()
    assert db.info(name).objects == 11


def test_a_lattice_grows_only_as_far_as_its_export_can_be_imported(db, name, tmp_path, monkeypatch):
    most = int(NAVIGALA_TABLE_1.matrix.sum() + one_object("fits").matrix.sum())
    monkeypatch.setattr(rows, "MAX_STORED_CROSSES", most)
    db.build(name, NAVIGALA_TABLE_1)
    db.add(name, one_object("fits"))
    with pytest.raises(LimitError, match=f"limit of {most}"):
        db.add(name, one_object("does not"))
    db.export(name, tmp_path / "full.json")
    assert db.import_(f"{name}-2", tmp_path / "full.json").objects == 11


def test_a_client_stores_again_what_a_restored_backup_lacks(embedded, samples, tmp_path):
    embedded.train("plants", samples / "plants.csv")
    shutil.copy(embedded.address, tmp_path / "backup.db")
    before = embedded.info("plants").concepts
    answers = embedded.classify("plants", samples / "queries.csv")
    grown = embedded.info("plants").concepts
    shutil.copy(tmp_path / "backup.db", embedded.address)
    assert embedded.classify("plants", samples / "queries.csv") == answers
    assert embedded.info("plants").concepts == grown > before


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM recipe WHERE lattice = (SELECT number FROM lattice WHERE name = 'scaled')",
        "UPDATE object SET name = CAST(x'ff' AS TEXT) || name"
        " WHERE lattice = (SELECT number FROM lattice WHERE name = 'scaled')",
        "UPDATE lattice SET objects = 'many' WHERE name = 'scaled'",
    ],
)
def test_a_damaged_lattice_of_format_1_blocks_no_other_and_can_be_dropped(damage, tmp_path):
    released = Path(__file__).parents[1] / "released" / "format-1" / "store.db.gz"
    store = tmp_path / "store.db"
    store.write_bytes(gzip.decompress(released.read_bytes()))
    with closing(sqlite3.connect(store)) as file, file:
        file.execute(damage)
    with connect(store) as db:
        db.remove("context", db.objects("context")[0].name)
        db.build("new", NAVIGALA_TABLE_1)
        assert {"context", "new"} <= {info.name for info in db.list()}
        with pytest.raises(DamagedError):
            db.objects("scaled")
        db.drop("scaled")
        assert all(not db.check(info.name).faults for info in db.list())


def test_a_store_works_within_the_limits_of_an_old_sqlite(embedded, monkeypatch):
    """Before 3.32 a statement takes 999 values, and before 3.33 there is no `sqlite_schema`."""
    opened = sqlite3.connect
    statements = []

    def old(*arguments, **options):
        connection = opened(*arguments, **options)
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", old)
    assert embedded.build("cube", Context(1 - np.eye(9))).concepts == 512
    assert not embedded.check("cube").faults
    assert statements and not any("sqlite_schema" in one for one in statements)
