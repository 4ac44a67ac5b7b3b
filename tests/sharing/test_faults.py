"""Killed clients, a killed server and a full disk."""

import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from latticedb import Context, Lattice, Login, connect
from latticedb.errors import InputError, StoreError
from tests.conftest import unavailable
from tests.oracles import NAVIGALA_TABLE_1
from tests.servers import LocalNeo4j, has_java

SCRIPT = Path(__file__).parents[2] / "scripts" / "kill_writers.py"
LARGE = Context(np.random.default_rng(0).random((60, 20)) < 0.35)
MORE = Context(np.ones((300, 6)), [f"new {n}" for n in range(300)], NAVIGALA_TABLE_1.attributes)


def test_a_killed_writer_leaves_the_old_or_the_new(address):
    command = [sys.executable, SCRIPT, address, "--kills", "5"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.endswith("5 kills, no fault\n"), done.stderr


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
            embedded.export("large", tmp_path / "old.json")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert embedded.info("one") == before
    assert not embedded.check("one").faults + embedded.check("large").faults
    assert (tmp_path / "old.json").read_bytes() == archive
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.json", "store.db"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not has_java():
        unavailable("Killing a Neo4j server needs Java and Maven")
    with LocalNeo4j(tmp_path_factory.mktemp("doomed"), "doomed-server") as running:
        yield running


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
