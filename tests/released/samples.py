"""Restoring what a release stored, and comparing it with what that release recorded."""

import gzip
import json
from uuid import uuid4

import pytest

from tests.released import observe

CENTRE_TOLERANCE = 20  # pixels: a quarter of a symbol


def unzipped(path):
    return gzip.decompress(path.with_name(f"{path.name}.gz").read_bytes())


def unpacked(path, folder):
    (folder / path.name).write_bytes(unzipped(path))
    return folder / path.name


def assert_examples(db, name, examples):
    assert observe.examples(db, name) == examples
    assert [[one.name, one.label] for one in db.objects(name)] == [one[:2] for one in examples]
    assert not db.check(name).faults


def assert_concepts(db, name, recorded):
    """The ids that were recorded followed the attributes' positions, and are not kept."""
    found, expected = (
        one | {"stored": sorted(one["stored"].values())}
        for one in (observe.concepts(db, name), recorded)
    )
    assert found == expected


def assert_answers(db, name, queries, recorded):
    found = observe.answers(db, name, queries)
    may_be_learnt_again = db.info(name).method == "lattice"
    for query, (label, status, corrected) in recorded.items():
        if may_be_learnt_again and status == "unknown":  # its label is only a guess
            assert found[query][1] == status, query
        else:
            assert found[query] == [label, status, corrected], query


def assert_same_hits(found, recorded):
    """Each hit is a list of its class and the x and y of its centre."""
    assert [hit[0] for hit in found] == [hit[0] for hit in recorded]
    for hit, old in zip(found, recorded, strict=True):
        assert hit[1:] == pytest.approx(old[1:], abs=CENTRE_TOLERANCE)


def assert_content_and_answers(db, name, recorded, inputs):
    """Compare without writing. The recorded queries are files in the folder `inputs`."""
    info = db.info(name)
    assert (info.method, info.min_support) == (recorded["method"], recorded["min_support"])
    assert_examples(db, name, recorded["examples"])
    if "context" in recorded:
        assert observe.context(db, name) == recorded["context"]
    for queries, answers in recorded["answers"].items():
        assert_answers(db, name, inputs / queries, answers)


def grow(db, name, recorded, inputs):
    """Store more concepts, and change no content."""
    for queries in recorded["answers"]:
        db.classify(name, inputs / queries)
    if not recorded["method"]:
        db.build(name)
        assert_concepts(db, name, recorded["whole"])


NEO4J_SCHEMA = [
    "CONSTRAINT latticedb_key IF NOT EXISTS FOR (n:LatticeDB) REQUIRE n.key IS UNIQUE",
    "CONSTRAINT latticedb_name IF NOT EXISTS FOR (n:LatticeDB) REQUIRE n.name IS UNIQUE",
    "INDEX latticedb_attributes IF NOT EXISTS FOR (n:Attribute) ON (n.lattice)",
    "INDEX latticedb_concepts IF NOT EXISTS FOR (n:Concept) ON (n.lattice, n.id)",
    "INDEX latticedb_objects IF NOT EXISTS FOR (n:Object) ON (n.lattice)",
]


def restore_graph(uri, dump, name):
    """The released indexes and nodes, under this name and a new key, which it returns."""
    text = unzipped(dump).decode()
    key = uuid4().hex
    graph = json.loads(text.replace(json.loads(text)["key"], key).replace("released-sample", name))
    for node in graph["nodes"]:
        node["properties"] |= {field: bytes.fromhex(data) for field, data in node["bytes"].items()}
    for statement in NEO4J_SCHEMA:
        observe.cypher(uri, f"CREATE {statement}", {})
    observe.cypher(
        uri,
        """UNWIND $nodes AS node CREATE (n:$(node.labels)) SET n = node.properties
        WITH collect(n) AS made UNWIND $relationships AS link
        WITH made[link[0]] AS a, link[1] AS kind, made[link[2]] AS b
        CREATE (a)-[:$(kind)]->(b)""",
        graph,
    )
    return key


def nodes(uri, key):
    """Without `writes`, which counts the times that the lock was taken and holds no data."""
    found = observe.cypher(
        uri,
        """MATCH (n) WHERE $key IN [n.key, n.lattice]
        RETURN elementId(n), labels(n), n {.*, writes: 0}, COUNT { (n)--() }""",
        {"key": key},
    )
    return {id: rest for id, *rest in found}
