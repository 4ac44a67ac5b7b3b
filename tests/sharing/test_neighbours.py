"""LatticeDB among other lattices, other people's nodes and other clients."""

import os
import ssl

import pandas as pd
import pytest
import trustme
from py2neo import Graph

from latticedb import Context, connect
from latticedb.errors import StoreError
from latticedb.store import neo4j
from latticedb.store.neo4j import Neo4jStore
from latticedb.store.protocol import FORMAT
from scripts.relay import Relay
from tests.oracles import NAVIGALA_TABLE_1

ODD = ["it's", 'say "x"', "`); MATCH (n) DETACH DELETE n //", "$lattice", "%_", "\\", "Ünï 名"]


@pytest.fixture
def graph(neo4j_address):
    """An independent client."""
    login = os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ["NEO4J_PASSWORD"]
    opened = Graph(neo4j_address, auth=login)
    yield opened
    opened.service.connector.close()


def test_odd_names_are_just_names_and_lattices_keep_apart(db, name):
    names = [f"{name}{odd}" for odd in ODD]
    odd = Context(NAVIGALA_TABLE_1.matrix[:7, :], ODD, ODD[:6])
    db.build(name, odd)
    expected = db.concepts(name, extents=True)
    for one in names:
        db.build(one, odd)
    db.remove(names[0], ODD[2])
    db.prune(names[1])
    db.drop(names[4])
    assert [one.name for one in db.objects(names[0])] == ODD[:2] + ODD[3:]
    assert {info.name for info in db.list()} >= {*names} - {names[4]}
    for one in (name, names[2], names[3], *names[5:]):
        assert db.concepts(one, extents=True) == expected
        assert not db.check(one).faults


def test_py2neo_reads_the_graph(neo4j_address, graph, name):
    with connect(neo4j_address) as db:
        db.build(name, NAVIGALA_TABLE_1)
    lattice = graph.nodes.match("Lattice", name=name).first()
    assert (lattice["format"], lattice["revision"], lattice["complete"]) == (FORMAT, 1, True)
    concepts = graph.nodes.match("Concept", lattice=lattice["key"]).all()
    edges = [edge for concept in concepts for edge in graph.match((concept,), "SUCCESSOR")]
    assert (len(concepts), len(edges)) == (15, 25)
    assert all(set(e.start_node["intent"]) < set(e.end_node["intent"]) for e in edges)
    first = graph.nodes.match("Object", lattice=lattice["key"], name="1").first()
    assert {has.end_node["name"] for has in graph.match((first,), "HAS")} == {"a1", "b1", "c2"}


def test_a_strangers_nodes_are_neither_read_nor_touched(neo4j_address, graph, name):
    graph.run(
        """CREATE (:Lattice {name: $name, key: 'k', owner: $name})-[:HAS]->
        (:Object {name: '1', lattice: 'k', owner: $name})-[:HAS]->
        (:Attribute {name: 'a1', lattice: $name, owner: $name}),
        (:Concept {id: 'x', owner: $name})-[:SUCCESSOR]->(:Concept {id: 'x', owner: $name}),
        (:Lattice {owner: $name})""",
        name=name,
    )
    theirs = (
        "MATCH (n {owner: $name}) RETURN properties(n), COUNT { (n)--() } ORDER BY elementId(n)"
    )
    before = graph.run(theirs, name=name).to_table()
    with connect(neo4j_address) as db:
        assert name not in [info.name for info in db.list()]
        db.build(name, NAVIGALA_TABLE_1)
        db.remove(name, "1")
        assert db.build(name, NAVIGALA_TABLE_1, replace=True).concepts == 15
        assert not db.check(name).faults
        db.drop(name)
    assert len(before) == 6
    assert graph.run(theirs, name=name).to_table() == before
    graph.run("MATCH (n {owner: $name}) DETACH DELETE n", name=name)


def test_an_edit_in_cypher_is_found_by_check(neo4j_address, graph, name):
    with connect(neo4j_address) as db:
        db.build(name, NAVIGALA_TABLE_1)
        graph.run(
            """MATCH (l:Lattice {name: $name}), (c:Concept {lattice: l.key, support: 10})
            SET c.intent = ['a1']""",
            name=name,
        )
        assert len(db.check(name).faults) == 1


def test_a_strangers_constraint_is_named_as_the_cause(neo4j_address, graph, name):
    graph.run("CREATE CONSTRAINT theirs FOR (o:Object) REQUIRE (o.name, o.class) IS UNIQUE")
    table = pd.DataFrame({"x": [1, 0], "kind": name})
    try:
        with connect(neo4j_address) as db:
            db.build(name, table, label="kind")
            with pytest.raises(StoreError, match="constraint that is not LatticeDB's"):
                db.copy(name, new_name=f"{name}-2")
    finally:
        graph.run("DROP CONSTRAINT theirs")


def test_an_upload_outlives_the_transaction_that_marks_it(neo4j_address, graph, name, monkeypatch):
    upload = Neo4jStore._upload

    def slow(store, head, *rest):
        upload(store, head, *rest)
        marker = "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData.latticedb = $key"
        [[transaction]] = graph.run(f"{marker} RETURN transactionId", key=head.key)
        graph.run("TERMINATE TRANSACTIONS $id", id=transaction)

    monkeypatch.setattr(Neo4jStore, "_upload", slow)
    with connect(neo4j_address) as db:
        assert db.build(name, NAVIGALA_TABLE_1).concepts == 15


def test_a_lattice_of_a_newer_format_is_refused_untouched(neo4j_address, graph, name):
    mark = "MATCH (l:Lattice {name: $name}) SET l.format = $format RETURN l.key, l.writes"
    with connect(neo4j_address) as db:
        db.build(name, NAVIGALA_TABLE_1)
        before = graph.run(mark, name=name, format=FORMAT + 1).to_table()
        try:
            for command in (db.info, db.prune, db.drop, db.objects):
                with pytest.raises(StoreError, match="upgrade"):
                    command(name)
            db.build(f"{name}-2", NAVIGALA_TABLE_1)
        finally:
            assert graph.run(mark, name=name, format=FORMAT).to_table() == before


@pytest.fixture
def tls_port(neo4j_address, tmp_path, monkeypatch):
    """The same server behind TLS, with a certificate from an authority that is trusted here."""
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with Relay(neo4j_address, context) as relay:
        yield relay.port


@pytest.mark.parametrize("scheme", ["neo4j+s", "bolt+s"])
def test_encrypted_uris_work_and_verify_the_certificate(tls_port, name, scheme, monkeypatch):
    with connect(f"{scheme}://127.0.0.1:{tls_port}") as db:
        assert db.build(name, NAVIGALA_TABLE_1).concepts == 15
    monkeypatch.delenv("SSL_CERT_FILE")
    with connect(f"{scheme}://127.0.0.1:{tls_port}") as db, pytest.raises(StoreError):
        db.info(name)


def test_a_warm_batch_takes_a_round_trip_a_level(neo4j_address, name, samples):
    with connect(neo4j_address) as db:
        db.train(name, samples / "plants.csv")
        answers = db.classify(name, samples / "plants.csv", explain=True)
    with Relay(neo4j_address) as relay, connect(f"bolt://127.0.0.1:{relay.port}") as db:
        db.classify(name, samples / "plants.csv")
    assert 3 < relay.round_trips <= max(len(a.explanation.path) - 1 for a in answers) + 5


def test_a_routing_uri_works(neo4j_address, name):
    with connect(neo4j_address.replace("bolt", "neo4j", 1)) as db:
        assert db.build(name, NAVIGALA_TABLE_1).concepts == 15
        assert len(db.query(name, "largest-concepts", {"limit": 4}).rows) == 4


def test_a_dropped_lattice_is_erased_in_batches_of_few_relationships(
    neo4j_address, name, graph, monkeypatch
):
    """One transaction for all the crosses of a long model would exhaust the server's memory."""
    crosses = "MATCH (:Object {lattice: $key})-[r:HAS]->() RETURN count(r)"
    erase_some = neo4j._erase_some
    left = []

    def watched(tx, key, edges):
        if key == own_key:
            left.append(graph.evaluate(crosses, key=key))
        return erase_some(tx, key, edges)

    with connect(neo4j_address) as db:
        db.build(name, Context([[1] * 50] * 10))
        own_key = db._client.store.head(name).key
        db._client.store.chunk = 100
        monkeypatch.setattr(neo4j, "_erase_some", watched)
        db.drop(name)
    assert left[:6] == [500, 400, 300, 200, 100, 0]
    assert not graph.evaluate("MATCH (n:Attribute {lattice: $key}) RETURN count(n)", key=own_key)
