"""The server while searches wait, clients leave, Neo4j is down, or it is told to stop."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from neo4j.exceptions import ServiceUnavailable

import latticedb
from latticedb.errors import NotFoundError
from latticedb.formats.images import png_bytes
from latticedb.spotting.spotter import Spotter
from latticedb.store import bolt
from tests.web.serving import TOKEN, client, serving, sheet_of

SHEET = png_bytes(sheet_of("lamp"))
FILES = {"files": ("plan.png", SHEET)}
PATIENCE = 30  # seconds; only a failing test waits this long


@pytest.fixture
def search(monkeypatch):
    """Every search reports its progress until it is cancelled, or `may_end` is set."""
    events = SimpleNamespace(
        started=threading.Event(), ended=threading.Event(), may_end=threading.Event()
    )

    def spot(*_, progress, **__):
        events.started.set()
        try:
            while not events.may_end.wait(0.02):
                progress("Searching", 0, None)
        finally:
            events.ended.set()
        return []

    monkeypatch.setattr(Spotter, "spot", spot)
    yield events
    events.may_end.set()


def test_an_abandoned_search_stops(http, search):
    request = http.build_request("POST", "/api/spot?lattice=symbols", files=FILES)
    with closing(HTTPConnection(request.url.host, request.url.port)) as connection:
        connection.request("POST", request.url.raw_path.decode(), request.read(), request.headers)
        assert search.started.wait(PATIENCE)
    assert search.ended.wait(PATIENCE)


@pytest.mark.parametrize("route", ["/api/spot", "/page/search"])
def test_waiting_searches_stall_no_other_route(http, search, route):
    [digest] = http.post("/page/sheets", files=FILES).json()
    asked = {"lattice": "symbols", "digest": digest, "index": 0}
    crowd = 45  # more than the threads that Starlette or asyncio share among requests
    with ThreadPoolExecutor(crowd + 1) as pool:
        try:
            waiting = [
                pool.submit(http.post, route, params=asked, files=FILES) for _ in range(crowd)
            ]
            assert search.started.wait(PATIENCE)
            time.sleep(1)
            assert http.get("/api/lattices", timeout=PATIENCE).is_success
            job = {"lattice": "animals", "sample": "animals"}
            other = pool.submit(http.post, "/page/sample", params=job)
            assert "error" in other.result(PATIENCE).text, "the name is taken"
        finally:
            search.may_end.set()
    assert all(reply.result().is_success for reply in waiting)


def test_a_large_upload_is_not_spooled_to_disk(http, monkeypatch):
    spooled = []
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: spooled.append(1))
    padded = SHEET + bytes(3_000_000)
    assert http.post("/page/sheets", files={"files": ("large.png", padded)}).is_success
    assert not spooled


_ENDLESS_SERVER = """
import signal
import time
from latticedb.cli import main
from latticedb.database import Database

# Under nohup, or in the background, the tests would hand these signals down as ignored.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)

def spot(*_, **__):
    print("searching", flush=True)
    time.sleep(600)

Database.spot = spot
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_server_that_is_stopped_leaves_no_upload(tmp_path, stop):
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-c", _ENDLESS_SERVER, "serve", "--port", "0"]
    settings = {
        "TMPDIR": str(temporary),
        "LATTICEDB_TOKEN": TOKEN,
        "LATTICEDB_STORE": str(tmp_path / "store.db"),
    }
    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen(
            command, env=os.environ | settings, stdout=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            [url] = [word for word in server.stdout.readline().split() if "://" in word]
            with client(url) as http:
                pool.submit(http.post, "/api/spot?lattice=any", files=FILES)
                assert server.stdout.readline() == "searching\n"
                assert [*temporary.rglob("plan.png")]
                server.send_signal(getattr(signal, stop))
                server.wait(PATIENCE)
        finally:
            server.kill()
    assert not [*temporary.iterdir()]


@pytest.fixture
def outage(monkeypatch):
    """`outage(n)` fails the next n statements as the driver does when Neo4j has stopped."""
    run = bolt.run
    failures = []

    def failing(*arguments, **values):
        if failures:
            raise failures.pop()
        return run(*arguments, **values)

    monkeypatch.setattr(bolt, "run", failing)
    return lambda count: failures.extend([ServiceUnavailable("Connection refused")] * count)


def test_the_server_says_soon_that_neo4j_is_down(neo4j_uri, name, outage):
    with latticedb.connect(neo4j_uri) as db, serving(db) as url, client(url) as http:
        ask = partial(http.post, f"/api/query?lattice={name}", json={"query": "RETURN 1"})
        assert ask().status_code == 404
        outage(15)  # more than ten seconds of tries
        reply = ask()
    assert reply.status_code == 503
    assert "Cannot reach Neo4j" in reply.json()["error"]


def test_a_client_says_once_that_it_waits_for_neo4j(neo4j_uri, name, outage):
    notices = []
    with latticedb.connect(neo4j_uri, notify=notices.append) as db:
        for failures in (0, 3):
            outage(failures)
            with pytest.raises(NotFoundError):
                db.info(name)
    assert notices == [f"Neo4j at {neo4j_uri} does not answer. Waiting up to 90 seconds for it."]
