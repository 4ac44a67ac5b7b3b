"""Many real processes on one lattice at once."""

import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from latticedb import Context, connect
from latticedb.classify.classifier import Classifier
from latticedb.formats.samples import Pictures
from latticedb.formats.sources import read_queries
from tests.oracles import brute_force, stored_as_sets
from tests.servers import free_port

CLIENTS = 8
ADDS = 6


def table(seed, count, prefix):
    rng = np.random.default_rng(seed)
    rows = rng.random((count, 3)).round(2)
    classes = np.array([*"xyz"])[(rows + rng.normal(0, 0.1, rows.shape)).argmax(axis=1)]
    frame = pd.DataFrame(rows, columns=[*"abc"])
    return frame.assign(id=[f"{prefix}{n}" for n in range(count)], label=classes)


QUERIES = table(1, 30, "q").drop(columns="label")


def quiet(address):
    return connect(address, notify=lambda _: None)


def classify_and_build(address, name, number, start, stop, results):
    with quiet(address) as db:
        start.wait()
        batches = []
        while not batches or not stop.is_set():
            batches.append(db.classify(name, QUERIES, explain=True))
            if number % 2:
                db.build(name)
            time.sleep(0.05)
        results.put(batches)


def test_eight_clients_classify_and_build_while_another_adds(db, name):
    db.train(name, table(0, 40, "p"), method="navigala")
    db.classify(name, QUERIES, save=False)  # loads the kernels, so that all start together
    processes = multiprocessing.get_context("fork")
    start = processes.Barrier(CLIENTS + 1)
    stop = processes.Event()
    results = processes.Queue()
    clients = [
        processes.Process(
            target=classify_and_build, args=(db.address, name, n, start, stop, results), daemon=True
        )
        for n in range(CLIENTS)
    ]
    revisions = [db.lattice(name).content]
    more = table(2, ADDS, "new")
    for client in clients:
        client.start()
    try:
        start.wait(30)
        for row in range(ADDS):
            db.add(name, more.iloc[[row]])
            revisions.append(db.lattice(name).content)
    finally:
        stop.set()
    batches = [batch for _ in clients for batch in results.get(timeout=90)]
    for client in clients:
        client.join()

    assert [client.exitcode for client in clients] == [0] * CLIENTS
    queries = read_queries(QUERIES)
    possible = [Classifier(content).classify(queries, explain=True) for content in revisions]
    assert all(batch in possible for batch in batches)
    assert {*more["id"]} <= {one.name for one in db.objects(name)}
    assert not db.check(name).faults
    db.build(name)
    assert stored_as_sets(db._client.store, name) == brute_force(revisions[-1].incidence)


def test_clients_that_add_at_once_all_get_their_turn(db, name):
    rng = np.random.default_rng(0)
    db.build(name, Context(rng.random((5, 8)) < 0.5))
    rows = [Context(rng.random((1, 9)) < 0.5, [f"new {n}"]) for n in range(8)]

    def add(row):
        with quiet(db.address) as own:
            own.add(name, row)

    with ThreadPoolExecutor(len(rows)) as threads:
        list(threads.map(add, rows))
    info = db.info(name)
    assert (info.objects, info.revision, info.complete) == (13, 9, True)
    assert stored_as_sets(db._client.store, name) == brute_force(db.lattice(name).context.matrix)


@pytest.fixture(scope="module")
def scheduler(neo4j_uri, tmp_path_factory):
    """A Dask scheduler and a worker of their own, started once Neo4j's password is set."""
    address = f"tcp://127.0.0.1:{free_port()}"
    folder = tmp_path_factory.mktemp("dask")
    dask = [sys.executable, "-m", "dask"]
    private = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        [*dask, "scheduler", "--host", address, *private],
        [*dask, "worker", address, "--host", "127.0.0.1", "--no-nanny", "--nthreads=2", *private],
    ]
    servers = [subprocess.Popen(command, cwd=folder) for command in commands]
    from distributed import Client

    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(1, timeout=120)
        yield address
    finally:
        for server in servers:
            server.kill()
            server.wait()


def test_a_cluster_gives_the_same_answers_and_shares_neo4j(
    db, name, scheduler, samples, monkeypatch
):
    monkeypatch.chdir(samples)  # which the worker does not share
    legend = Pictures(
        ("a", "b"), ("lamp", "pump"), tuple(sorted(samples.glob("legend/*[au]mp.png")))
    )
    db.train(name, legend, copies=6, scheduler=scheduler)
    db.train(f"{name}-here", legend, copies=6)
    inputs = ["drawings/lamp", "drawings/pump"]
    found = db.classify(name, inputs, explain=True, scheduler=scheduler)
    assert found == db.classify(f"{name}-here", inputs, explain=True)
    assert (db.info(name).concepts > 1) == ("://" in db.address)


def test_jobs_change_no_answer(db, name):
    db.train(name, table(0, 40, "p"))
    found = db.classify(name, QUERIES, explain=True, jobs=2)
    assert db.info(name).concepts > 1
    assert found == db.classify(name, QUERIES, explain=True)
