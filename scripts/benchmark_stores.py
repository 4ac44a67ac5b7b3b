"""Storing a lattice against a bare bulk insert, adding an object, and many clients at once.

    python -m scripts.benchmark_stores DATA [--neo4j URI] [--only storing clients graph]

DATA is the folder that docs/data.md describes. With --neo4j it measures that server, and not the
embedded store. Times are wall seconds, compile time apart. It removes all that it stores.
"""

import argparse
import multiprocessing
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd

from latticedb import Context, Lattice, Login, connect
from latticedb.content import Content
from latticedb.fca.bitsets import to_bytes, unpack
from latticedb.store.bolt import Bolt
from latticedb.store.expansions import Expansions
from latticedb.store.sqlite import SqliteFile
from scripts.lattice_cases import nominal, quiet, random_context
from scripts.relay import Relay

NAME = f"benchmark-{uuid4().hex[:8]}"
ROWS_A_TRANSACTION = 50_000
QUERIES, SECONDS = 1000, 10
RELATIONSHIPS = 100_000


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def ready_rows(context):
    """The columns of the concepts, and the edges as pairs of rows."""
    whole = Expansions.of_diagram(Content.of(context), Lattice(context).build().diagram)
    parents = np.repeat(whole.parents, np.diff(whole.offsets))
    return whole.concepts._replace(seals=whole.seals), np.column_stack([parents, whole.children])


def bare_sqlite(folder, context):
    """One transaction, on the store's own schema and settings."""
    concepts, edges = ready_rows(context)
    columns = [concepts.ids.tolist(), to_bytes(concepts.intents)]
    columns += [column.tolist() for column in concepts[2:]]
    rows = [(node, 1, *row) for node, row in enumerate(zip(*columns, strict=True))]
    pairs = sorted(map(tuple, edges.tolist()))

    def insert():
        with SqliteFile(folder / "bare.db", print).transaction(write=True, create=True) as database:
            database.executemany("INSERT INTO concept VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            database.executemany("INSERT INTO edge VALUES (?, ?)", pairs)

    return timed(insert)


def bare_neo4j(uri, context):
    """The same properties under the same index. Edges find their ends by id, the quickest way."""
    concepts, edges = ready_rows(context)
    names, members = np.array(context.attributes), unpack(concepts.intents, len(context.attributes))
    columns = concepts.ids, to_bytes(concepts.intents), members, concepts.supports, concepts.seals
    rows = [
        {"lattice": NAME, "id": id_, "bits": bits.hex(), "intent": names[has].tolist()}
        | {"support": int(support), "examples": int(support), "seal": int(seal), "expanded": True}
        for id_, bits, has, support, seal in zip(*columns, strict=True)
    ]
    create = "UNWIND $rows AS row CREATE (c:Concept) SET c = row RETURN collect(elementId(c))"
    link = """UNWIND $rows AS row MATCH (a), (b) WHERE elementId(a) = row[0]
        AND elementId(b) = row[1] CREATE (a)-[:SUCCESSOR]->(b)"""
    erase = """MATCH (c:Concept {lattice: $name}) WHERE c.id IS NOT NULL
        CALL (c) { DETACH DELETE c } IN TRANSACTIONS OF 5000 ROWS"""
    with closing(Bolt(uri, Login.from_environment())) as bolt, bolt.session() as session:
        results = []

        def send(statement, rows):
            for start in range(0, len(rows), ROWS_A_TRANSACTION):
                part = rows[start : start + ROWS_A_TRANSACTION]
                results.extend(session.run(statement, rows=part).value())

        seconds = timed(lambda: send(create, rows))
        pairs = np.concatenate(results).astype(object)[edges].tolist()
        seconds += timed(lambda: send(link, pairs))
        session.run(erase, name=NAME).consume()
    return seconds


def storing(db, data, folder):
    def bare(context):
        (folder / "bare.db").unlink(missing_ok=True)
        on_neo4j = "://" in db.address
        return bare_neo4j(db.address, context) if on_neo4j else bare_sqlite(folder, context)

    small = random_context(200, 40, 0.3)  # warms up the kernels, and the server's compiler
    db.build(NAME, small)
    db.add(NAME, Context(small.matrix[:1]))
    db.drop(NAME)
    bare(small)

    mushroom = nominal(data / "tables" / "mushroom.csv")
    built = timed(lambda: db.build(NAME, mushroom))
    info, adds = db.info(NAME), []
    for row in np.random.default_rng(0).choice(len(mushroom.objects), 5, replace=False):
        db.remove(NAME, mushroom.objects[row])
        one = Context(mushroom.matrix[[row]], [f"back {row}"], mushroom.attributes)
        with connect(db.address, notify=quiet) as fresh:  # it loads the lattice, as a command does
            adds.append(timed(lambda: fresh.add(NAME, one)))  # noqa: B023
    assert (db.info(NAME).concepts, db.info(NAME).edges) == (info.concepts, info.edges)
    db.drop(NAME)
    inserted = bare(mushroom)
    print(f"mushroom: {info.concepts:,} concepts, {info.edges:,} edges")
    print(f"  build {built:.1f} s, bare insert {inserted:.1f} s: {built / inserted:.2f} ×")
    middle, most = np.median(adds), max(adds)
    print(f"  add one object: median {middle:.2f} s, {middle / built:.3f} × the build")
    print(f"  the slowest of five: {most:.2f} s, {most / built:.3f} × the build")


def classify_for_a_while(address, queries):
    with connect(address, notify=quiet) as db:
        end, count = time.perf_counter() + SECONDS, 0
        while time.perf_counter() < end:
            count += len(db.classify(NAME, queries))
        return count / (time.perf_counter() - end + SECONDS)


def clients(db, data, folder):
    table = pd.read_csv(data / "tables" / "segment.csv").sample(frac=1, random_state=0)
    queries = table[:QUERIES].reset_index(drop=True)
    db.train(NAME, table[QUERIES:].reset_index(drop=True))
    answers = db.classify(NAME, queries, explain=True)
    depth = max(len(answer.explanation.path) - 1 for answer in answers)
    print(f"segment, {QUERIES:,} queries, warm: {db.info(NAME).concepts:,} concepts, depth {depth}")
    if "://" in db.address:
        with Relay(db.address) as relay, connect(f"bolt://127.0.0.1:{relay.port}") as fresh:
            fresh.classify(NAME, queries)
        print(f"  round trips, with connecting and loading: {relay.round_trips}")
    for count in (1, 2, 4, 8):
        with multiprocessing.get_context("fork").Pool(count) as pool:
            rate = sum(pool.starmap(classify_for_a_while, [(db.address, queries)] * count, 1))
        print(f"  {count} clients: {rate:,.0f} queries a second")
    db.drop(NAME)


def graph(db, data, folder):
    """A graph's relationships as the source of a lattice, against the same pairs in a file."""
    if "://" not in db.address:
        return
    create = """UNWIND range(0, 39) AS n CREATE (s:BenchmarkSpice {name: 'spice ' + n})
        WITH collect(s) AS spices UNWIND range(0, size($uses) - 1) AS n
        CREATE (c:BenchmarkCook {name: 'cook ' + n})
        WITH c, spices, n UNWIND $uses[n] AS used
        WITH c, spices[used] AS s CREATE (c)-[:USES]->(s)"""
    query = "MATCH (c:BenchmarkCook)-[:USES]->(s) RETURN c.name AS cook, s.name AS spice"
    uses = np.random.default_rng(0).random((RELATIONSHIPS // 4, 40)).argsort()[:, :4].tolist()
    file = folder / "pairs.csv"
    with closing(Bolt(db.address, Login.from_environment())) as bolt, bolt.session() as session:
        session.run(create, uses=uses).consume()
        session.run(query).to_df().to_csv(file, index=False)
        with connect(folder / "graph.db", notify=quiet) as embedded:  # the quicker store
            build = partial(embedded.build, NAME, replace=True)
            works = (
                lambda: build(cypher=query, from_=db.address),
                lambda: build(file, shape="pairs"),
                lambda: list(session.run(query)),
            )
            seconds = np.min([[timed(work) for work in works] for _ in range(3)], axis=0)
        session.run("MATCH (n:BenchmarkCook|BenchmarkSpice) DETACH DELETE n").consume()
    ours, from_file, bare = seconds
    print(f"{RELATIONSHIPS:,} relationships: {ours:.2f} s, a file {from_file:.2f} s")
    print(f"  the bare query {bare:.2f} s: {ours / (from_file + bare):.2f} × their sum")


def main():
    parts = {"storing": storing, "clients": clients, "graph": graph}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--neo4j", metavar="URI")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        connect(given.neo4j or Path(folder) / "store.db", notify=quiet) as db,
    ):
        for part in given.only:
            parts[part](db, given.data, Path(folder))


if __name__ == "__main__":
    main()
