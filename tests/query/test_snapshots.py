"""The snapshot in the cache folder: reused, private, bounded, never stale, and erased."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from latticedb import connect
from latticedb.query import embedded as workers
from latticedb.query.running import run_query
from latticedb.store import snapshots
from latticedb.store.lattice import StoredLattice, create
from latticedb.store.sqlite import SqliteStore
from tests.query.lattices import CONTENT

PETS = pd.DataFrame(np.tri(3, dtype=bool), ["cat", "dog", "secret"], ["a", "b", "c"])
NAMES = "MATCH (o:Object) RETURN o.name AS name ORDER BY name"
EXPANDED = "MATCH (c:Concept {expanded: true}) RETURN c.id ORDER BY c.id"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LATTICEDB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "snapshots"


@pytest.fixture
def pets(embedded):
    embedded.build("pets", PETS)
    assert names(embedded) == ["cat", "dog", "secret"]
    return embedded


def names(db, lattice="pets"):
    return [row["name"] for row in db.query(lattice, NAMES).rows]


def graphs(cache):
    return sorted(cache.glob("*/*.kgl"))


def test_a_new_process_reuses_a_snapshot_unless_it_is_damaged(pets, cache):
    [file] = graphs(cache)
    written = file.stat().st_ino, file.stat().st_mtime_ns
    pets.build("other", PETS)
    workers._dismiss_worker()
    assert len(names(pets)) == 3
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == written
    if os.name == "posix":
        assert cache.stat().st_mode & 0o777 == file.parent.stat().st_mode & 0o777 == 0o700
    workers._dismiss_worker()
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    assert len(names(pets)) == 3
    assert file.stat().st_size > len(whole) // 2


@pytest.mark.parametrize(
    "change",
    [
        lambda db: db.remove("pets", ["secret"]),
        lambda db: db.add("pets", ~PETS[2:], replace=True),
        lambda db: db.build("pets", PETS[:2], replace=True),
        lambda db: db.drop("pets"),
    ],
    ids=["remove", "add-replace", "build-replace", "drop"],
)
def test_a_snapshot_is_erased_with_its_data_even_after_the_store_has_moved(
    pets, cache, tmp_path, change
):
    assert graphs(cache)
    with connect((tmp_path / "store.db").rename(tmp_path / "moved.db")) as moved:
        change(moved)
    assert not list(cache.iterdir())


OVERTAKEN_COPY = """
import sys
from pathlib import Path
from latticedb.query import copying
from latticedb import connect
from latticedb.store.sqlite import SqliteStore

path, folder = map(Path, sys.argv[1:])
make = copying._graph

def overtaken(*tables):
    with connect(path) as db:
        db.remove("pets", ["secret"])
    return make(*tables)

copying._graph = overtaken
copying.copy(path, SqliteStore(path).head("pets"), folder)
"""


def test_a_copy_that_a_removal_overtakes_is_not_saved(pets, cache, tmp_path):
    """In a process of its own, as for a user: the engine may not load after other libraries."""
    [file] = graphs(cache)
    command = [sys.executable, "-c", OVERTAKEN_COPY, tmp_path / "store.db", file.parent]
    subprocess.run(command, check=True)
    assert not list(cache.iterdir())


def test_a_restored_backup_that_grew_another_way_is_not_mistaken(tmp_path):
    stores = [SqliteStore(tmp_path / f"{at}.db") for at in range(5)]
    head = create(stores[0], "one", CONTENT, 1, replace=False)
    seen = {}
    for store in stores[1:]:
        shutil.copy(stores[0].path, store.path)
    for at, store in enumerate(stores):
        lattice = StoredLattice(store, head, CONTENT)
        lattice.successors(lattice.successors(lattice.top)[at])
    for store in stores:  # with no write between them, that would erase the snapshot
        rows = run_query(store, "one", EXPANDED).rows
        assert rows not in seen.setdefault(store.head("one"), [])
        seen[store.head("one")].append(rows)
    assert max(map(len, seen.values())) > 1


def test_content_without_a_checksum_is_known_by_its_rows(pets, tmp_path):
    """As in format 1."""
    for name in ("ant", "bee"):
        with closing(sqlite3.connect(tmp_path / "store.db")) as database, database:
            database.execute("UPDATE lattice SET format = 1, checksum = NULL")
            database.execute("UPDATE object SET name = ? WHERE name < 'd'", [name])
        assert names(pets) == [name, "dog", "secret"]


def test_the_cache_keeps_the_last_used_within_its_size(pets, cache, tmp_path, monkeypatch):
    [first] = graphs(cache)
    for name in ("second", "third"):
        pets.build(name, PETS)
        names(pets, name)
    for age, graph in enumerate(sorted(graphs(cache), key=first.__eq__), 1):
        os.utime(graph.parent, (1e9 - age, 1e9 - age))  # a file's clock ticks too slowly to tell
    names(pets)
    assert len(graphs(cache)) == 3
    monkeypatch.setattr(snapshots, "MAX_BYTES", 1.5 * first.stat().st_size)
    snapshots.trim(cache)
    assert graphs(cache) == [first]
    (tmp_path / "store.db").unlink()
    (cache / "holiday").mkdir()
    snapshots.trim(cache)
    assert list(cache.iterdir()) == [cache / "holiday"]


def test_everything_runs_with_no_writable_cache_folder(tmp_path):
    """A folder under a file cannot be made, even by root."""
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "cache")
    settings = {
        "LATTICEDB_CACHE": nowhere,
        "NUMBA_CACHE_DIR": nowhere,
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    with connect() as db:
        db.build("pets", PETS)
    command = [sys.executable, "-m", "latticedb", "query", "pets", NAMES]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.stdout.split() == ["name", "cat", "dog", "secret"], done.stderr
