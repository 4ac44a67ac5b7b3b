"""A lattice in a team's own Neo4j: its query, its links, and what the team puts on its nodes."""

import re
import shlex
import sys
from contextlib import nullcontext, redirect_stderr

import pandas as pd
import pytest

from latticedb import Login, connect
from latticedb.cli.session import Reporter
from latticedb.database.sources import Source
from latticedb.errors import InputError, NotFoundError, WorkAtRiskError
from tests.released.samples import restore_graph
from tests.released.test_format_1 import INPUTS, VARIED
from tests.released.test_format_2 import SAMPLES
from tests.sharing.graph import Graph
from tests.test_manual import COMMAND, ROOT, shows


@pytest.fixture
def graph(neo4j_address):
    graph = Graph(neo4j_address)
    graph.grant("ann", "read", "write")
    graph.grant("bob", "read")
    graph.grant("cy", "read", "admin")
    graph.grant("dee", "read", "write", "admin")
    yield graph
    graph.erase()


@pytest.fixture
def team(graph, name, notices):
    with connect(graph.uri, notify=notices.append) as db:
        db.build(name, cypher=graph.query)
        yield db


def grants_in(db, name):
    return {one.name: set(one.attributes) for one in db.objects(name)}


def own_concepts(graph):
    return {user: [sorted(own)] for user, own in graph.grants().items()}


def on_concept(graph, name, intent, rest):
    return graph.run(
        f"""MATCH (l:Lattice {{name: $name}}), (c:Concept {{lattice: l.key}})
        WHERE size(c.intent) = size($intent) AND all(a IN c.intent WHERE a IN $intent) {rest}""",
        name=name,
        intent=intent,
    )


def test_sync_runs_the_saved_query_on_either_store(graph, db, name):
    db.build(name, cypher=graph.query, from_=graph.uri if db.address != graph.uri else None)
    graph.delete("bob")
    graph.grant("ann", "audit")
    graph.grant("eve")
    found = db.sync(name)
    assert (found.added, found.changed, found.removed) == (["eve"], ["ann"], ["bob"])
    assert grants_in(db, name) == graph.grants()
    fewer = graph.query.replace("OPTIONAL ", "")
    assert db.sync(name, cypher=fewer).removed == ["eve"]
    db.sync(name, pd.DataFrame({"who": ["ann", "cy", "dee"], "what": ["x", "x", "y"]}))
    assert db.sync(name).changed == ["ann", "cy", "dee"]


def test_a_slow_sync_does_not_undo_a_later_one(graph, team, name, monkeypatch):
    read = Source.read

    def overtaken(self, client, given):
        monkeypatch.setattr(Source, "read", read)
        outdated = read(self, client, given)
        graph.grant("ann", "latest")
        with connect(graph.uri) as other:
            other.sync(name)
        return outdated

    graph.grant("ann", "earlier")
    monkeypatch.setattr(Source, "read", overtaken)
    team.sync(name)
    assert grants_in(team, name)["ann"] == {"latest"}


def test_no_login_is_saved_and_none_is_sent_where_another_user_said(
    graph, embedded, tmp_path, monkeypatch
):
    embedded.build("roles", cypher=graph.query, from_=graph.uri)
    assert not embedded.sync("roles")
    embedded.export("roles", tmp_path / "roles.json")
    assert "password" not in (tmp_path / "roles.json").read_text("utf-8")

    monkeypatch.setenv("LATTICEDB_CACHE", str(tmp_path / "cache of a colleague"))
    embedded.import_("copy", tmp_path / "roles.json")
    with connect(embedded.address, login=Login("neo4j", "a secret")) as colleague:
        for lattice in ("roles", "copy"):
            with pytest.raises(InputError, match="from_="):
                colleague.sync(lattice)
    embedded.sync("copy", from_=graph.uri)
    assert not embedded.sync("copy")


@pytest.mark.parametrize("on_demand", [False, True])
def test_links_stay_true_through_every_change(on_demand, graph, team, name):
    team.build(name, cypher=graph.query, replace=True, on_demand=on_demand)
    assert graph.linked("IS") == {}
    assert team.link(name, to=f"{graph.user}.name", type="IS").added == 4
    team.link(name, to=f"{graph.user}.name", type="HAS_ROLE", factors=True)
    changes = [
        lambda: team.sync(name),
        lambda: team.build(name, cypher=graph.query, replace=True, on_demand=on_demand),
        lambda: (team.add(name, cypher=graph.query, replace=True), team.prune(name)),
    ]
    for number, change in enumerate(changes):
        graph.grant("ann", "read", f"own {number}")
        graph.grant(f"new {number}", "admin", "write")
        change()
        assert graph.linked("IS") == own_concepts(graph)
        factors = team.factors(name, extents=True).factors
        assert graph.linked("HAS_ROLE") == {
            user: sorted(sorted(one.intent) for one in factors if user in one.extent)
            for user in graph.grants()
        }
        assert not team.check(name).faults
    team.drop(name)
    assert graph.linked("IS") == {}


def test_a_node_that_is_made_again_is_linked_again_and_a_copy_links_nothing(graph, team, name):
    team.link(name, to=f"{graph.user}.name", type="IS")
    graph.delete("bob")
    graph.grant("bob", "read")
    assert not team.sync(name)
    team.copy(name, new_name=f"{name}-copy")
    assert graph.linked("IS") == own_concepts(graph)


def test_remove_takes_back_exactly_its_own_relationships(graph, team, name):
    on_concept(graph, name, ["read"], "MATCH (u:User {name: 'bob'}) CREATE (u)-[:IS]->(c)")
    team.link(name, to=f"{graph.user}.name", type="IS")
    graph.run("MATCH (:User {name: 'ann'})-[r:IS]->() SET r.approved = true")
    with pytest.raises(WorkAtRiskError, match="1 IS link"):
        team.link(name, remove=True)
    assert team.link(name, remove=True, discard=True).removed == 4
    team.sync(name)
    assert graph.linked("IS") == {"bob": [["read"]]}


def test_integer_ids_are_linked_and_mistakes_are_refused(graph, team, name, embedded):
    graph.run("MATCH (u:User) SET u.id = 9007199254740993 + size(u.name) + COUNT { (u)-->() } * 9")
    team.build(name, cypher=graph.query.replace("u.name", "u.id"), replace=True)
    with pytest.raises(NotFoundError, match="Check the label"):
        team.link(name, to=f"{graph.user}.name", type="IS")
    with pytest.raises(InputError, match="backticks"):
        team.link(name, to=f"{graph.user}`) DETACH DELETE n //.id", type="IS")
    with pytest.raises(InputError, match="stored there"):
        embedded.link(name, to="User.id", type="IS")
    assert team.link(name, to=f"{graph.user}.id", type="is a").relationships == 4


def test_labels_and_types_may_be_written_as_in_cypher(graph, team, name):
    label = f"`org.acme.{name}`"
    graph.run(f"MATCH (u:User) SET u:{label}, u.`log in` = u.name")
    assert team.link(name, to=f":{label}.`log in`", type=":IS").added == 4
    assert graph.linked("IS") == own_concepts(graph)
    assert team.link(name, to=f"{label}.log in", type="IS", remove=True).removed == 4


def test_a_fault_in_a_querys_rows_is_told_as_the_querys(team, name):
    with pytest.raises(InputError, match=r"^The query's result: "):
        team.sync(name, cypher="UNWIND ['ann', null] AS user RETURN user, ['read'] AS can")


ATTACH = """MATCH (u:User {name: 'bob'}), (o:Object {lattice: l.key, name: 'ann'}),
    (a:Attribute {lattice: l.key, name: 'write'})
    SET c:Role, c.title = 'Editor', c.since = date('2020-01-02'), o.seen = 1, a.risk = 2, l.team = 3
    CREATE (u)-[:OWNS {share: 0.5}]->(c), (c)-[:NOTIFIES]->(u), (c)-[:ABOUT]->(a), (c)-[:SELF]->(c),
    (u)-[:HAS]->(a), (u)-[:RUNS]->(l), (o)-[:LEADS]->(c)"""
ATTACHED = """MATCH (u:User)-[r:OWNS]->(c)-[:NOTIFIES]->(u), (c)-[:ABOUT]->(a)<-[:HAS]-(u),
    (c)-[:SELF]->(c), (u)-[:RUNS]->(l), (o {lattice: l.key})-[:LEADS]->(c)
    RETURN c:Role, c.title, c.since.year, r.share, o.seen, a.risk, l.team, a.lattice = l.key"""


@pytest.mark.parametrize("command", ["build", "prune", "import", "copy", "sync", "iceberg"])
def test_attachments_pass_to_the_same_concept(command, graph, team, name, tmp_path):
    on_concept(graph, name, ["read", "write"], ATTACH)
    team.export(name, tmp_path / "roles.json")
    graph.grant("cy", "read")
    graph.grant("dee", "read", "write")
    {
        "build": lambda: team.build(name, cypher=graph.query, replace=True),
        "prune": lambda: team.prune(name),
        "import": lambda: team.import_(name, tmp_path / "roles.json", replace=True),
        "copy": lambda: team.copy(name, team.address, replace=True),
        "sync": lambda: team.sync(name),
        "iceberg": lambda: team.build(name, min_support=2),
    }[command]()
    found = on_concept(graph, name, ["read", "write"], ATTACHED)
    assert found == [[True, "Editor", 2020, 0.5, 1, 2, 3, True]]
    assert not team.check(name).faults


@pytest.mark.parametrize("command", ["build", "sync", "add", "remove", "iceberg", "drop"])
def test_attachments_to_a_concept_that_goes_are_lost_only_when_told(
    command, graph, team, name, notices
):
    attach = "MATCH (u:User {name: 'bob'}) SET c.title = 'Editor' CREATE (u)-[:OWNS]->(c)"
    on_concept(graph, name, ["read", "write"], attach)
    before = team.info(name)
    graph.grant("ann", "read", "write", "admin")
    run = {
        "build": lambda **told: team.build(name, cypher=graph.query, replace=True, **told),
        "sync": lambda **told: team.sync(name, **told),
        "add": lambda **told: team.add(name, cypher=graph.query, replace=True, **told),
        "remove": lambda **told: team.remove(name, "ann", **told),
        "iceberg": lambda **told: team.build(name, min_support=3, **told),
        "drop": lambda **told: team.drop(name, **told),
    }[command]
    with pytest.raises(WorkAtRiskError, match=r"1 relationship \(OWNS\), 1 property \(title\)"):
        run()
    assert team.info(name) == before
    assert graph.linked("OWNS") == {"bob": [["read", "write"]]}
    run(discard=True)
    assert any(notice.startswith("Discarded") for notice in notices)
    assert graph.linked("OWNS") == {}


MARK_EDGES = """MATCH (c)-[edge:SUCCESSOR]->(d), (:Object {lattice: l.key, name: 'ann'})-[has]->()
    WHERE 'write' IN d.intent SET edge.weight = 2, has.since = 2020"""
MARKED_EDGES = """MATCH (l:Lattice {name: $name}), (a {lattice: l.key})-[edge]->(b)
    WHERE size(keys(edge)) > 0
    RETURN coalesce(a.name, a.intent), properties(edge) ORDER BY b.name"""


@pytest.mark.parametrize("command", ["build", "on demand", "prune", "sync", "add"])
def test_properties_on_the_lattices_own_edges_stay(command, graph, team, name):
    on_concept(graph, name, ["read"], MARK_EDGES)
    graph.grant("ann", "read", "write", "audit")
    graph.grant("eve", "read", "write")
    graph.grant("flo", "read", "pay")
    {
        "build": lambda: team.build(name, cypher=graph.query, replace=True),
        "on demand": lambda: team.build(name, cypher=graph.query, replace=True, on_demand=True),
        "prune": lambda: team.prune(name),
        "sync": lambda: team.sync(name),
        "add": lambda: team.add(name, cypher=graph.query, replace=True),
    }[command]()
    assert graph.run(MARKED_EDGES, name=name) == [
        ["ann", {"since": 2020}],
        ["ann", {"since": 2020}],
        [["read"], {"weight": 2}],
    ]
    assert not team.check(name).faults


@pytest.mark.parametrize("command", ["build", "sync", "drop"])
def test_properties_on_an_edge_that_goes_are_lost_only_when_told(command, graph, team, name):
    # Both concepts stay, but a new one comes between them.
    graph.grant("ann", "read", "write", "audit")
    graph.delete("dee")
    team.sync(name)
    on_concept(graph, name, ["read"], MARK_EDGES)
    before = graph.run(MARKED_EDGES, name=name)
    graph.grant("eve", "read", "write")
    run = {
        "build": lambda **told: team.build(name, cypher=graph.query, replace=True, **told),
        "sync": lambda **told: team.sync(name, **told),
        "drop": lambda **told: team.drop(name, **told),
    }[command]
    with pytest.raises(WorkAtRiskError, match=r"the edge from the concept \{'read'\} to .*weight"):
        run()
    assert graph.run(MARKED_EDGES, name=name) == before
    run(discard=True)
    assert graph.run(MARKED_EDGES, name=name) == ([] if command == "drop" else before[:3])


def test_a_successor_relationship_to_the_users_own_concept_is_kept(graph, team, name):
    on_concept(graph, name, ["read"], "CREATE (:User:Concept {name: 'own'})-[:SUCCESSOR]->(c)")
    team.prune(name)
    assert graph.linked("SUCCESSOR") == {"own": [["read"]]}


def test_an_answer_is_taken_back_past_attachments_only_when_told(graph, team, name, cli):
    steps = team.exploration(name)
    steps.refute(steps.question(), "eve", ["write"])
    on_concept(graph, name, ["write"], "SET c.title = 'Writer'")
    with pytest.raises(WorkAtRiskError, match="discard=True"):
        steps.undo(1)
    cli("explore", name, "--undo", "1", "--discard", "--store", graph.uri)
    assert not steps.answers()


@pytest.mark.parametrize("first_write", ["prune", "check"])
def test_migration_keeps_what_is_attached_and_renews_its_id(first_write, graph, name):
    key = restore_graph(graph.uri, SAMPLES / "neo4j" / "explored.json", name)
    graph.run(
        "MATCH (u:User {name: 'bob'}), (c:Concept {lattice: $key}) CREATE (u)-[:OWNS]->(c)", key=key
    )
    before = graph.linked("OWNS")
    with connect(graph.uri) as db:
        assert "earlier version" in db.query(name, "shape").notes[0]
        db.prune(name) if first_write == "prune" else db.check(name, repair=True)
        assert graph.linked("OWNS") == before
        ids = graph.run("MATCH (:User)-[:OWNS]->(c) RETURN c.id")
        assert {id_ for (id_,) in ids} == {one.id for one in db.concepts(name)}
        assert not db.check(name).faults


def test_learning_an_old_classifier_again_deletes_nothing_attached(graph, name, notices):
    key = restore_graph(graph.uri, VARIED / "neo4j" / "symbols-corrected.json", name)
    graph.run(
        "MATCH (u:User {name: 'bob'}), (c:Concept {lattice: $key}) CREATE (u)-[:OWNS]->(c)", key=key
    )
    before = graph.linked("OWNS")
    with connect(graph.uri, notify=notices.append) as db:
        assert db.classify(name, INPUTS / "symbols")
    assert any("not stored" in notice for notice in notices)
    assert graph.linked("OWNS") == before


def test_the_roles_tutorial_gives_what_it_shows(graph, name, cli, monkeypatch):
    graph.erase()
    monkeypatch.setenv("LATTICEDB_STORE", graph.uri)
    monkeypatch.setattr(Reporter, "progress", lambda *_: None)
    monkeypatch.setattr("latticedb.compiled.announcing", nullcontext)
    page = (ROOT / "docs" / "roles.md").read_text("utf-8")
    blocks = re.findall(r"^```(cypher|shell)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert blocks
    for kind, block in blocks:
        if kind == "cypher":
            graph.run(block)
        for line, shown in COMMAND.findall(block):
            own = line.replace("User", graph.user).replace("Permission", graph.permission)
            with redirect_stderr(sys.stdout):  # as on a terminal
                outcome = cli(*shlex.split(own.replace("access", name))[1:])
            printed = outcome.out.replace(name, "access")
            assert shows(shown, printed), f"{line} prints:\n{printed}"
