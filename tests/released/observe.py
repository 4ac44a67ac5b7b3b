"""What a user can see of a stored lattice, as plain values. It records samples, and checks them."""

import hashlib
import io
import json
import os

from neo4j import GraphDatabase
from PIL import Image


def examples(db, name):
    """Name, class and stored value of the user's own examples. The one reach into internals."""
    stored = db.lattice(name, keep=0).content.examples
    return [[one.name, one.label, _value(one.raw)] for one in stored if one.source is None]


def _value(raw):
    """An image's size and the digest of its pixels, or a row's cells, however they are encoded."""
    if raw.startswith(b"\x89PNG"):
        image = Image.open(io.BytesIO(raw)).convert("L")
        return [*image.size, hashlib.sha256(image.tobytes()).hexdigest()]
    cells = json.loads(raw or b"[]")
    return list(cells.values()) if isinstance(cells, dict) else cells


def context(db, name):
    """With the synthetic copies, since they shape the concepts."""
    table = db.lattice(name, keep=0).context
    rows = ["".join(".X"[cross] for cross in row) for row in table.matrix.tolist()]
    return {
        "attributes": list(table.attributes),
        "rows": dict(zip(table.objects, rows, strict=True)),
    }


def concepts(db, name):
    info = db.info(name)
    stored = {
        one.id: [list(one.intent), list(one.extent), one.majority]
        for one in db.concepts(name, extents=True)
    }
    return {"complete": info.complete, "edges": info.edges, "stored": stored}


def answers(db, name, queries):
    """Label, status, and whether a correction decided, by the query's id or its file's name."""
    return {
        one.input.replace("\\", "/").rpartition("/")[2]: [
            one.label,
            str(one.status),
            one.decided_by == "correction",
        ]
        for one in db.classify(name, queries, save=False)
    }


def hits(db, name, sheet):
    """The class of each hit, and its centre."""
    [spotted] = db.spot(name, sheet, save=False)
    return sorted([h.label, (h.x0 + h.x1) // 2, (h.y0 + h.y1) // 2] for h in spotted.hits)


def cypher(uri, query, parameters):
    """Through the driver alone, so that no code of ours stands between a test and the graph."""
    auth = os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ.get("NEO4J_PASSWORD", "")
    with GraphDatabase.driver(uri, auth=auth) as driver:
        database = os.environ.get("NEO4J_DATABASE")
        return driver.execute_query(query, parameters, database_=database).records
