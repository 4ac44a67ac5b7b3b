"""What format 1 stored must open for ever. Never regenerate the files that these tests read."""

import gzip
import json
from pathlib import Path
from uuid import uuid4

import pytest

from latticedb import connect
from tests.oracles import NAVIGALA_TABLE_1

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def unpacked(name, folder):
    (folder / name).write_bytes(gzip.decompress((FOLDER / f"{name}.gz").read_bytes()))
    return folder / name


def found(db, name, sample):
    assert not db.check(name).faults
    info = db.info(name)
    sizes = {"objects": len(db.objects(name)), "attributes": info.attributes}
    if not info.method:
        return sizes | {"concepts": info.concepts}
    queries = FOLDER / ("rows.csv" if sample.startswith("table") else "images")
    return sizes | {"labels": [answer.label for answer in db.classify(name, queries)]}


@pytest.mark.parametrize("sample", EXPECTED)
def test_an_embedded_store_opens_and_can_be_changed(sample, tmp_path):
    with connect(unpacked("store.db", tmp_path)) as db:
        assert found(db, sample, sample) == EXPECTED[sample]
        assert (
            db.remove(sample, db.objects(sample)[0].name).objects == EXPECTED[sample]["objects"] - 1
        )


@pytest.mark.parametrize("sample", ["context", "scaled", "table-lattice", "symbols-lattice"])
def test_an_export_opens(sample, embedded, tmp_path):
    embedded.import_("one", unpacked(f"{sample}.json", tmp_path))
    assert found(embedded, "one", sample) == EXPECTED[sample]


def test_a_graph_in_neo4j_opens(neo4j_address, name, tmp_path):
    text = unpacked("neo4j-table-lattice.json", tmp_path).read_text("utf-8")
    text = text.replace(json.loads(text)["key"], uuid4().hex).replace("released-sample", name)
    graph = json.loads(text)
    for node in graph["nodes"]:
        node["properties"] |= {key: bytes.fromhex(value) for key, value in node["bytes"].items()}
    with connect(neo4j_address) as db:
        db.build(f"{name}-first", NAVIGALA_TABLE_1)  # makes the indexes
        with db._client.store.bolt.session() as session:
            session.run(
                """UNWIND $nodes AS node CREATE (n:$(node.labels)) SET n = node.properties
                WITH collect(n) AS made UNWIND $relationships AS link
                WITH made[link[0]] AS a, link[1] AS kind, made[link[2]] AS b
                CREATE (a)-[:$(kind)]->(b)""",
                graph,
            ).consume()
        assert db.info(name).concepts > 1
        assert found(db, name, "table-lattice") == EXPECTED["table-lattice"]
