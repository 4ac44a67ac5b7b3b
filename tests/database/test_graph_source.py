"""A query on the user's own graph, in place of a file."""

import pandas as pd
import pytest

from latticedb import LatticeDBError, connect
from tests.database.listing import attributes_by_object
from tests.released.observe import cypher

USES = {"Ada": ["salt", "mace"], "Bo": ["salt"], "Cy": ["mace", "dill"]}
PAIRS = "MATCH (c:Cook {owner: '%s'})-[:USES]->(s) RETURN c.name, s.name"
ROWS = """UNWIND range(%d, %d) AS n
RETURN n %% 20 + 0.5 AS size, date('2020-01-01') + duration({days: n %% 7}) AS day,
CASE WHEN n %% 20 < 10 THEN 'small' ELSE 'large' END AS class"""


@pytest.fixture
def kitchen(neo4j_address, name):
    """Puts a user's own graph on the server, and yields a function that lists its nodes."""
    cypher(
        neo4j_address,
        """UNWIND keys($uses) AS cook CREATE (c:Cook {name: cook, owner: $name})
        FOREACH (spice IN $uses[cook] |
          MERGE (s:Spice {name: spice, owner: $name}) CREATE (c)-[:USES]->(s))""",
        {"uses": USES, "name": name},
    )
    theirs = "MATCH (n {owner: $name}) RETURN properties(n), COUNT { (n)--() } ORDER BY n.name"
    yield lambda: cypher(neo4j_address, theirs, {"name": name})
    cypher(neo4j_address, "MATCH (n {owner: $name}) DETACH DELETE n", {"name": name})


def test_pairs_become_a_lattice_and_the_graph_stays(neo4j_address, name, kitchen):
    before = kitchen()
    with connect(neo4j_address) as db:
        db.build(name, cypher=PAIRS % name)
        db.add(name, cypher="RETURN 'Di' AS cook, 'dill' AS spice")
        found = attributes_by_object(db, name)
    assert found == {cook: set(spices) for cook, spices in USES.items()} | {"Di": {"dill"}}
    assert kitchen() == before


def test_rows_train_and_are_classified_from_another_store(neo4j_address, cli):
    graph = ["--from", neo4j_address, "--format", "json"]
    assert cli("train", "t", "--cypher", ROWS % (0, 99), *graph).json["objects"] == 100
    assert cli("add", "t", "--cypher", ROWS % (100, 104), *graph).json["objects"] == 105
    answers = cli("classify", "t", "--cypher", ROWS % (18, 21), *graph).json
    assert [one["label"] for one in answers] == ["large", "large", "small", "small"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("CREATE (n:Cook) RETURN 'a', 'b'", "CREATE"),
        ("RETURN 'a', [['b']]", "Return a property"),
        ("RETURN 'a', {name: 'b'}", "Return a property"),
        ("RETURN 'a', ['b'] AS reads, ['b'] AS writes", "one list"),
        ("RETURN 'a', 'sales' AS team, ['b']", "ignore="),
        ("MATCH (n:Nothing) RETURN n.a, n.b", "no row"),
        ("RETURN $cook, 'b'", "no parameter"),
        ("RETURN 1 / 0, 'b'", "by zero"),
    ],
)
def test_a_query_that_gives_no_table_is_refused(neo4j_address, embedded, query, cause):
    with pytest.raises(LatticeDBError, match=cause):
        embedded.build("one", cypher=query, from_=neo4j_address)
    assert embedded.list() == []


def test_exactly_one_source_is_required_and_a_query_needs_a_server(embedded):
    with pytest.raises(LatticeDBError, match="from_="):
        embedded.build("one", cypher="RETURN 'a', 'b'")
    for source in ({}, {"source": pd.DataFrame(), "cypher": "RETURN 1"}):
        with pytest.raises(LatticeDBError, match="Give a source"):
            embedded.train("one", **source)


@pytest.mark.parametrize("other", ["null", "0.5"])
def test_long_integers_stay_exact_beside_other_values(neo4j_address, embedded, other):
    ids = [2**62 + 1, 2**62 + 2]
    pairs = f"[['a', {ids[0]}], ['b', {ids[1]}], ['c', {other}]]"
    query = f"UNWIND {pairs} AS pair RETURN pair[0] AS user, pair[1] AS post"
    embedded.build("posts", cypher=query, from_=neo4j_address, shape="pairs")
    found = {one.name: list(one.attributes) for one in embedded.objects("posts")}
    assert (found["a"], found["b"]) == ([str(ids[0])], [str(ids[1])])


@pytest.mark.parametrize(
    "returned", ["n.id, n.class, n.age", "n.`class`, n.age, n.id", "n.age, n.kind, n.id"]
)
def test_the_class_and_the_id_are_found_by_their_properties(neo4j_address, embedded, returned):
    query = f"""UNWIND range(1, 40) AS i
    WITH i, CASE WHEN i % 10 < 5 THEN 'young' ELSE 'old' END AS class
    WITH {{id: 7 * i, age: i % 10, class: class, kind: class}} AS n RETURN {returned}"""
    embedded.train("ages", cypher=query, from_=neo4j_address)
    found = {one.name: one.label for one in embedded.objects("ages")}
    assert (found["7"], found["35"]) == ("young", "old")


@pytest.mark.parametrize(
    ("returned", "options"),
    [
        ("n.name, n.tags", {}),
        ("n.tags, n.name", {}),
        ("n.name, n.team, n.tags", {"label": "n.team"}),
        ("n.team, n.name, n.tags", {"ignore": "n.team"}),
        ("n.name, n.tags", {"shape": "baskets"}),
    ],
)
def test_a_list_holds_an_objects_attributes(neo4j_address, embedded, returned, options):
    long = 2**62 + 1
    query = f"""UNWIND [['a', ['x', {long}, null]], ['b', []], ['c', null], ['d', 'x']] AS row
    WITH {{name: row[0], tags: row[1], team: 't'}} AS n RETURN {returned}"""
    embedded.build("tags", cypher=query, from_=neo4j_address, **options)
    more = query.replace("row[0]", "row[0] + 2")
    embedded.add("tags", cypher=more, from_=neo4j_address, **options)
    found = attributes_by_object(embedded, "tags")
    first = {"a": {"x", str(long)}, "b": set(), "c": set(), "d": {"x"}}
    assert found == first | {f"{name}2": tags for name, tags in first.items()}


def test_lists_are_not_taken_for_categories(neo4j_address, embedded):
    source = {"cypher": "RETURN ['x'] AS tags, 'a' AS class", "from_": neo4j_address}
    with pytest.raises(LatticeDBError, match="holds lists"):
        embedded.train("tags", **source)
    for options in ({"shape": "table"}, {"scale": "nominal"}):
        with pytest.raises(LatticeDBError, match="holds lists"):
            embedded.build("tags", **source, **options)


@pytest.mark.parametrize(
    ("returned", "are_pairs"),
    [
        ("u.id, p.id", True),
        ("u.id AS user, p.id AS grant", True),
        ("u.id AS u, p.id AS p", True),
        ("i AS user, p.id AS grant", True),
        ("'u' + u.id AS user, p.id AS grant", True),
        ("u.id, CASE WHEN i > 1 THEN p.id END AS grant", True),
        ("i AS id, p.id AS age", False),
        ("'u' + i AS name, p.id AS salary", False),
        ("p.rooms, p.rent", False),
        ("u.id AS age, p.id AS rent", False),
    ],
)
def test_integer_ids_are_pairs_and_amounts_are_scaled(neo4j_address, embedded, returned, are_pairs):
    query = f"""UNWIND range(1, 40) AS i
    WITH i, {{id: i % 7}} AS u, {{id: 100 + i % 13, rooms: i, rent: 100 + i % 13}} AS p
    RETURN {returned}"""
    embedded.build("ids", cypher=query, from_=neo4j_address)
    attributes = embedded.lattice("ids").context.attributes
    assert (attributes == tuple(map(str, range(100, 113)))) == are_pairs
