"""The fixtures that all tests share: stores of both kinds, sample files, and the command line."""

import json
import os
import sys
from math import inf
from typing import NamedTuple
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from latticedb import compiled, connect
from latticedb.cli import run as run_command
from latticedb.store.location import Location
from tests.servers import any_neo4j

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

# Every kernel is compiled at its first call. Otherwise the tests that ran before would decide that.
# The fixture `tier` also runs kernels as Python. A command in its own process runs as for a user.
compiled.LOADING_SECONDS = 0
compiled.REPAID_SHARE = 0


@pytest.fixture
def plainly(monkeypatch):
    """Once this is called, every kernel runs as Python."""

    def switch():
        monkeypatch.setattr(compiled, "LOADING_SECONDS", inf)
        monkeypatch.setattr(compiled, "REPAID_SHARE", inf)

    return switch


@pytest.fixture(params=["plain", "compiled"])
def tier(request, plainly):
    """Runs a test twice: with the kernels as plain Python, and as machine code."""
    if request.param == "plain":
        plainly()


def unavailable(reason):
    """Skip a test that lacks a tool, or fail it in CI, which must have every tool."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def no_default_store(tmp_path, monkeypatch):
    """No test reaches the user's own store."""
    monkeypatch.setenv("LATTICEDB_STORE", str(tmp_path / "default.db"))


@pytest.fixture(scope="session", autouse=True)
def no_default_cache(tmp_path_factory):
    """No test reaches the user's own cache, even from a fixture that outlives one test."""
    os.environ["LATTICEDB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def neo4j_uri(tmp_path_factory):
    with any_neo4j(tmp_path_factory.mktemp("neo4j")) as uri:
        if not uri:
            unavailable("Neo4j needs LATTICEDB_TEST_NEO4J, a Docker engine, or Java and Maven")
        yield uri


@pytest.fixture
def name():
    """A lattice name of this test's own. Lattices that start with it are dropped afterwards."""
    return f"test-{uuid4().hex[:12]}"


@pytest.fixture
def neo4j_address(neo4j_uri, name):
    store = Location.of(neo4j_uri).open()
    yield neo4j_uri
    for head in store.heads():
        if head.name.startswith(name):
            store.drop(head.name, discard=True)
    store.close()


@pytest.fixture(params=["embedded", "neo4j"])
def address(request, tmp_path):
    """What --store takes, for each kind of store."""
    if request.param == "neo4j":
        return request.getfixturevalue("neo4j_address")
    return str(tmp_path / "store.db")


@pytest.fixture
def store(address):
    opened = Location.of(address).open()
    yield opened
    opened.close()


@pytest.fixture
def notices():
    return []


@pytest.fixture
def db(address, notices):
    with connect(address, notify=notices.append) as opened:
        yield opened


@pytest.fixture
def embedded(tmp_path, notices):
    """For behaviour that does not depend on the kind of store."""
    with connect(tmp_path / "store.db", notify=notices.append) as opened:
        yield opened


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The folder of the demo's files. Tests only read it."""
    from latticedb.demo.files import write_sample_files

    folder = tmp_path_factory.mktemp("samples")
    write_sample_files(folder)
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["latticedb", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run_command()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run
