"""Whatever part of a lattice is drawn, its order is the lattice's."""

import networkx as nx
import numpy as np
import pytest

import latticedb
from latticedb.content import Content
from latticedb.draw import parts


@pytest.mark.parametrize("seed", range(5))
def test_a_part_has_the_order_of_the_whole(seed):
    rng = np.random.default_rng(seed)
    content = Content.of(latticedb.Context(rng.random((14, 9)) < 0.6))
    lattice = latticedb.Lattice(content.context).build()
    concepts = list(lattice)
    order = nx.DiGraph((a, b) for a in concepts for b in concepts if {*a.intent} < {*b.intent})
    covers = nx.transitive_reduction(order)
    focus = concepts[rng.integers(len(concepts))]
    path = nx.dag_longest_path(covers)
    for part in (
        parts.around(content, focus, 3, None),
        parts.along(content, path, focus, 3),
    ):
        drawn = {(part.concepts[a], part.concepts[b]): (a, b) in part.covers for a, b in part.edges}
        expected = nx.transitive_reduction(order.subgraph(part.concepts)).edges
        assert drawn == {edge: covers.has_edge(*edge) for edge in expected}
        assert {lattice.top, focus} <= {*part.concepts}
        assert all(upper < lower for upper, lower in part.edges)


def test_a_long_path_is_folded_but_around_the_focus(http):
    path = [[f"a{number}" for number in range(length)] for length in range(25)]

    def steps(focus):
        view = {"path": path, "focus": focus}
        nodes = http.post("/page/diagram?lattice=billion", json=view).json()["nodes"]
        return [node["step"] for node in nodes if node["step"] is not None]

    assert steps(None) == [0, 1, 2, 21, 22, 23, 24]
    assert steps(path[12]) == [0, 1, 2, 11, 12, 13, 21, 22, 23, 24]


def test_colours_follow_the_stored_majority_and_purity(http, db):
    http.post("/page/concept?lattice=symbols", json={"intent": []})
    for stored in db.concepts("symbols", limit=5):
        shown = http.post("/page/concept?lattice=symbols", json={"intent": stored.intent}).json()
        assert (shown["id"], shown["shares"][0]) == (stored.id, [stored.majority, stored.purity])


def test_an_iceberg_stays_one_when_a_rare_concept_is_visited(http, db, name):
    before = db.build(name, db.lattice("animals").context, min_support=3)
    [otter] = http.get("/page/search", params={"lattice": name, "text": "otter"}).json()
    shown = http.post(f"/page/concept?lattice={name}", json={"intent": otter["intent"]}).json()
    drawn = http.post(f"/page/diagram?lattice={name}", json={"focus": otter["intent"]}).json()
    assert shown["id"] in [node["id"] for node in drawn["nodes"]]
    assert db.info(name) == before
