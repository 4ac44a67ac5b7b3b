"""Killed clients, a killed or restricted server, a held lock and a full disk."""

import resource
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from neo4j.exceptions import Neo4jError

from latticedb import Context, Lattice, Login, connect
from latticedb.errors import InputError, ReadOnlyError, StoreError
from latticedb.store import bolt, neo4j, sqlite
from tests.conftest import unavailable
from tests.oracles import NAVIGALA_TABLE_1
from tests.servers import LocalNeo4j, has_java

ROOT = Path(__file__).parents[2]
LARGE = Context(np.random.default_rng(0).random((60, 20)) < 0.35)
MORE = Context(np.ones((300, 6)), [f"new {n}" for n in range(300)], NAVIGALA_TABLE_1.attributes)


def test_a_killed_writer_leaves_the_old_or_the_new(address):
    command = [sys.executable, "-m", "scripts.kill_writers", address, "--kills", "7"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.endswith("7 kills, no fault\n"), done.stderr


def test_a_killed_sync_leaves_true_links_while_the_graph_changes(neo4j_address):
    command = [sys.executable, "-m", "scripts.kill_syncs", neo4j_address, "--kills", "4"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.endswith("4 kills, no fault\n"), done.stderr


def test_a_full_disk_under_the_embedded_store_loses_nothing(embedded, tmp_path):
    before = embedded.build("one", NAVIGALA_TABLE_1)
    embedded.export("one", tmp_path / "old.json")
    archive = (tmp_path / "old.json").read_bytes()
    embedded.build("large", LARGE, on_demand=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    wide = Context(np.ones((3000, 1)))
    try:
        resource.setrlimit(
            resource.RLIMIT_FSIZE, (Path(embedded.address).stat().st_size, limits[1])
        )
        for write in (
            lambda: embedded.build("one", wide, replace=True),
            lambda: embedded.add("one", MORE),
            lambda: embedded.build("large"),
        ):
            with pytest.raises(StoreError, match="free some space"):
                write()
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        with pytest.raises(InputError):
            embedded.export("large", tmp_path / "old.json", replace=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert embedded.info("one") == before
    assert not embedded.check("one").faults + embedded.check("large").faults
    assert (tmp_path / "old.json").read_bytes() == archive
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.json", "store.db"]


def test_classifying_goes_on_in_memory_when_the_disk_is_full(embedded, notices, samples):
    embedded.train("plants", samples / "plants.csv")
    expected = embedded.classify("plants", samples / "queries.csv", save=False)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        found = embedded.classify("plants", samples / "queries.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert found == expected
    assert "free some space" in notices[-1]


def test_a_dropped_lattice_gives_its_space_back(embedded):
    embedded.build("kept", NAVIGALA_TABLE_1)
    before = Path(embedded.address).stat().st_size
    embedded.build("large", LARGE)
    assert Path(embedded.address).stat().st_size > 2 * before
    embedded.drop("large")
    assert Path(embedded.address).stat().st_size <= 1.2 * before


@pytest.mark.parametrize("lock", ["BEGIN", "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"])
def test_a_wait_for_the_lock_is_announced_and_can_be_interrupted(embedded, lock, monkeypatch):
    before = embedded.build("one", NAVIGALA_TABLE_1)
    monkeypatch.setattr(sqlite, "_SILENT_WAIT", 0)

    def interrupt(message):
        assert message.startswith("Waiting for another client")
        raise KeyboardInterrupt

    with closing(sqlite3.connect(embedded.address, isolation_level=None)) as other:
        other.execute(lock).execute("SELECT * FROM lattice").fetchall()
        with connect(embedded.address, notify=interrupt) as db, pytest.raises(KeyboardInterrupt):
            db.remove("one", "1")
    assert embedded.info("one") == before


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not has_java():
        unavailable("Killing a Neo4j server needs Java and Maven")
    folder = tmp_path_factory.mktemp("doomed")
    (folder / "neo4j.conf").write_text("db.memory.transaction.max=24m")
    with LocalNeo4j(folder, "doomed-server") as running:
        yield running


@pytest.fixture
def on_server(server):
    with connect(server.uri, login=Login(password=server.password)) as db:
        yield db


def test_a_user_who_may_not_create_indexes_is_told_so(on_server, monkeypatch):
    """Community edition has no roles, so this is Enterprise's refusal, raised in its place."""

    def refusing(runner, name, **values):
        if name in neo4j._SCHEMA:
            raise Neo4jError._hydrate_neo4j(code="Neo.ClientError.Security.Forbidden", message="")
        return bolt.run(runner, name, **values)

    monkeypatch.setattr(neo4j, "run", refusing)
    with pytest.raises(StoreError, match="INDEX MANAGEMENT"):
        on_server.build("first", NAVIGALA_TABLE_1)


def test_a_strangers_failed_index_does_not_fail_the_first_build(on_server):
    with on_server._client.store.bolt.session() as session:
        session.run("CREATE (:Theirs {text: $text})", text="x" * 50_000).consume()
        session.run("CREATE INDEX theirs FOR (n:Theirs) ON (n.text)").consume()
        with pytest.raises(Neo4jError):
            session.run("CALL db.awaitIndex('theirs')").consume()
    assert on_server.build("first", NAVIGALA_TABLE_1).complete


def test_content_larger_than_a_transaction_is_read_but_not_added_at_once(on_server):
    def rows(prefix):
        return Context(np.ones((1200, 1)), [f"{prefix}{n:030000}" for n in range(1200)])

    on_server._client.store.chunk = 100
    on_server.build("wide", rows("a"))
    assert len(on_server.objects("wide")) == 1200
    with pytest.raises(StoreError, match="Change fewer objects at once"):
        on_server.add("wide", rows("b"))
    assert on_server.info("wide").objects == 1200


def test_a_build_goes_on_across_a_restart_of_neo4j(server):
    restarts = []

    def restart_once(stage, done, total):
        if stage == "Storing concepts" and done > total // 3 and not restarts:
            server.kill()
            restarts.append(background.submit(server.start))

    login = Login(password=server.password)
    with (
        ThreadPoolExecutor(1) as background,
        connect(server.uri, login=login, progress=restart_once) as db,
    ):
        db._client.store.chunk = 600
        info = db.build("restarted", LARGE)
        assert restarts
        assert (info.concepts, info.complete) == (Lattice(LARGE).build().concept_count, True)
        assert not db.check("restarted").faults


def test_a_read_only_neo4j_is_read_checked_and_copied(server, on_server, samples, tmp_path):
    on_server.build("frozen", LARGE, on_demand=True)
    lattice = on_server.lattice("frozen")
    lattice.successors(lattice.top)
    on_server.train("plants", samples / "plants.csv")
    concepts = on_server.concepts("frozen")
    settings = server.folder / "neo4j.conf"
    settings.write_text("server.databases.read_only=neo4j")
    server.kill()
    server.start()
    try:
        assert on_server.concepts("frozen") == concepts
        assert not on_server.check("frozen").faults
        assert on_server.copy("frozen", tmp_path / "copy.db").concepts == len(concepts)
        assert len(on_server.classify("plants", samples / "queries.csv")) == 6
        with pytest.raises(ReadOnlyError, match="is read-only"):
            on_server.remove("frozen", "1")
    finally:
        settings.unlink()
        server.kill()
        server.start()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process's files")
def test_a_full_disk_under_neo4j_loses_nothing(server, monkeypatch):
    monkeypatch.setattr("latticedb.store.bolt._RETRY_SECONDS", 1)
    with connect(server.uri, login=Login(password=server.password)) as db:
        before = db.build("full", NAVIGALA_TABLE_1)
        log = max(
            (server.folder / "data" / "transactions" / "neo4j").glob("neostore.transaction.*")
        )
        room = log.stat().st_size + 4000
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(StoreError):
            db.build("full", LARGE, replace=True)
        server.kill()
        server.start()
        assert db.info("full") == before
        assert not db.check("full").faults
        db.drop("full")
        with db._client.store.bolt.session() as session:
            assert session.run("MATCH (l:Lattice) WHERE l.name IS NULL RETURN l").values() == []
