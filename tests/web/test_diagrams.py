"""Whatever part of a lattice is drawn, its order is the lattice's."""

import networkx as nx
import numpy as np
import pytest

import latticedb
from latticedb.content import Attribute, Content, Example
from latticedb.draw import parts
from latticedb.explorer.membership import Membership
from latticedb.fca.concept import closure


@pytest.mark.parametrize("seed", range(5))
def test_a_drawn_part_keeps_the_order_of_the_whole_lattice(seed):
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
        # For each drawn edge: whether it is shown as a true cover, rather than as a shortcut.
        drawn = {(part.concepts[a], part.concepts[b]): (a, b) in part.covers for a, b in part.edges}
        expected = nx.transitive_reduction(order.subgraph(part.concepts)).edges
        assert drawn == {edge: covers.has_edge(*edge) for edge in expected}
        assert {lattice.top, focus} <= {*part.concepts}
        assert all(upper < lower for upper, lower in part.edges)


def test_a_long_path_is_folded_except_around_the_focus(http):
    path = [[f"a{number}" for number in range(length)] for length in range(25)]

    def steps(focus):
        view = {"path": path, "focus": focus}
        nodes = http.post("/page/diagram?lattice=billion", json=view).json()["nodes"]
        return [node["step"] for node in nodes if node["step"] is not None]

    assert steps(path[-1]) == [0, 1, 2, 21, 22, 23, 24]
    assert steps(path[12]) == [0, 1, 2, 11, 12, 13, 21, 22, 23, 24]


def test_counts_and_colours_are_those_of_concepts(http, db):
    http.post("/page/concept?lattice=symbols", json={"intent": []})
    for stored in db.concepts("symbols", limit=5, extents=True):
        shown = http.post("/page/concept?lattice=symbols", json={"intent": stored.intent}).json()
        assert (shown["id"], shown["shares"][0]) == (stored.id, [stored.majority, stored.purity])
        assert shown["support"] == stored.support
        assert {one["name"] for one in shown["objects"]} == {*stored.extent}


def test_a_synthetic_copy_is_not_counted_as_its_original():
    examples = Example("a", "x"), Example("b", "y"), Example("a, turned", "x", source="a")
    content = Content(
        examples, (Attribute("round"),), np.array([[0], [1], [1]], bool), np.empty((3, 0))
    )
    concept = closure(content.context, ["round"])
    membership = Membership(content)
    assert membership.support(concept) == 1
    assert membership.listed(concept, slice(None)) == [examples[1]]
    assert membership.representatives(concept) == ["a", "b"]


def test_a_page_that_shows_an_older_version_is_refused(http, db, name):
    db.copy("plants", new_name=name)
    shown = {
        "lattice": name,
        "version": http.get(f"/page/lattice?lattice={name}").json()["version"],
    }
    bodies = {"diagram": {}, "concept": {"intent": []}, "classify/row": {"height": "1", "soil": ""}}
    for status in (200, 412):  # The removal at the end of the first pass outdates the version.
        for route, body in bodies.items():
            assert http.post(f"/page/{route}", params=shown, json=body).status_code == status
        db.remove(name, db.objects(name)[0].name)


def test_an_iceberg_stays_one_when_a_rare_concept_is_visited(http, db, name):
    before = db.build(name, db.lattice("animals").context, min_support=3)
    asked = {"lattice": name, "text": "otter", "most": 1}
    [otter] = http.get("/page/matches", params=asked).json()["matches"]
    shown = http.post(f"/page/concept?lattice={name}", json={"intent": otter["intent"]}).json()
    drawn = http.post(f"/page/diagram?lattice={name}", json={"focus": otter["intent"]}).json()
    assert shown["id"] in [node["id"] for node in drawn["nodes"]]
    assert db.info(name) == before
