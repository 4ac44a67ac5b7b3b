"""Users' Cypher: what is refused, and that both stores say the same."""

import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from latticedb.content import Content
from latticedb.errors import InputError, LimitError, NotFoundError, QueryError
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.query import embedded, limits, values
from latticedb.query.guard import read_only
from latticedb.query.running import _run, read_parameter, run_query
from latticedb.query.tokens import Tokens
from latticedb.store.lattice import create, store_diagram
from latticedb.store.sqlite import SqliteStore

ODD = 'it\'s `a` $name \\ // "x"'
CHAIN = Content.of(Context(np.tri(15), attributes=[ODD, *"bcdefghijklmno"]), ["x"] * 15)
CONCEPTS = "MATCH (c:Concept {lattice: $lattice})"
TOP = "MATCH (top:Concept {lattice: $lattice, support: 15})"


@pytest.fixture
def ask(store, name):
    """Asks a chain of 15 concepts, and gives the rows as lists."""
    head = create(store, name, CHAIN, 1, replace=False)
    store_diagram(store, head, CHAIN, build_diagram(CHAIN.context))

    def rows(query, timeout=30, **parameters):
        result = run_query(store, name, query, parameters, timeout)
        return [list(row.values()) for row in result.rows]

    return rows


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("CREATE (:Concept)", "CREATE is refused"),
        ("MATCH (n) detach delete n", "DETACH is refused"),
        ("MATCH (n)/**/SET/**/n.a = 1", "SET is refused"),
        ("MATCH (n) // note\rREMOVE n.a", "REMOVE is refused"),
        ("WITH '\\\\' AS a MERGE (n) //'", "MERGE is refused"),
        ("CALL { INSERT (:A) }", "INSERT is refused"),
        ("WITH 1 AS a FOREACH (x IN [1] | CREATE ())", "FOREACH is refused"),
        ("LOAD CSV FROM $file AS row RETURN row", "LOAD CSV"),
        ("WITH 1 AS a load /* */ csv FROM $file AS row RETURN row", "LOAD CSV"),
        ("CALL db.labels()", "Procedures"),
        ("CALL `db`.labels", "Procedures"),
        ("WITH 1 AS as CALL pagerank() YIELD node RETURN node", "Procedures"),
        ("WITH 1. CALL pagerank() YIELD node RETURN node", "Procedures"),
        ("CALL () { CALL db.labels() YIELD label RETURN label } RETURN label", "Procedures"),
        ("RETURN `apoc`.cypher . runFirstColumnSingle('RETURN 1', {})", "apoc.cypher.run"),
        ("RETURN `apoc.version`()", "apoc.version"),
        ("WITH 1 AS distinct WITH distinct CALL order.x() RETURN 1", "Procedures"),
        ("EXPLAIN CYPHER 5 CREATE ()", "CREATE is refused"),
        ("MATCH (n) WITH n AS set SET set.a = 1", "SET is refused"),
        ("WHEN true THEN CREATE end = ()", "CREATE is refused"),
        ("WHEN CASE 1 WHEN 1 THEN true END THEN USE end RETURN 1", "USE is refused"),
        ("WHEN false THEN RETURN 1 AS x ELSE CALL db.labels()", "Procedures"),
        ("SHOW USERS", "SHOW is refused"),
        ("CALL { USE system RETURN 1 AS a } RETURN a", "USE is refused"),
        ("DROP INDEX latticedb_concepts", "DROP is refused"),
        ("ALTER USER neo4j", "starts with one of"),
        ("STOP DATABASE neo4j", "starts with one of"),
        ("  // nothing", "starts with one of"),
        ("RETURN 1; RETURN 2", "one statement"),
        ("RETURN '\\u0027' AS a", "escape"),
        ("\\u0043REATE (n)", "escape"),
        ("RETURN 'a", "' on line 1"),
        ("RETURN (1", "never closed"),
        ("RETURN [1)", "no matching bracket"),
        (f"RETURN {'(' * 60}1{')' * 60}", "nests at most"),
        ("RETURN 1" + " " * 100_000, "at most 100,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_the_guard_refuses(query, message):
    with pytest.raises(QueryError, match=message):
        read_only(query)


@pytest.mark.parametrize(
    "query",
    [
        "RETURN 1 AS drop, 2 AS set ORDER BY drop DESC, set + 1 LIMIT 1",
        "MATCH (use {a: 1}) WITH use AS show WHERE 1 IN show.list RETURN show AS call",
        "CYPHER 5 runtime=slotted EXPLAIN MATCH (n) RETURN n",
        "CYPHER 25 WHEN 1 > 2 THEN RETURN 1 AS x ELSE { MATCH (n) RETURN count(n) AS x }",
        "{ RETURN 1 AS x UNION RETURN 2 AS x } UNION ALL RETURN 3 AS x",
        "WITH 1 AS set, 2 AS use RETURN CASE WHEN true THEN set ELSE use END",
        "CYPHER 25 LET sorted = coll.sort([2, 1]) RETURN sorted",
    ],
)
def test_the_guard_lets_reading_through(query):
    assert str(read_only(query)) == query


def test_keywords_in_strings_comments_and_names_are_harmless(ask):
    assert ask(
        """/* CREATE (n)
        */ WITH {set: 'DELETE n', call: "LOAD CSV \\u00e9"} AS `merge` // CALL a() \\u000a SET
        CALL (`merge`) { RETURN `merge`.set AS a }
        RETURN a, `merge`.call AS b, $create AS c;""",
        create=ODD,
    ) == [["DELETE n", "LOAD CSV é", ODD]]


def test_the_engines_refuse_a_write_that_got_past_the_guard(store, name, ask):
    head = store.head(name)
    write = Tokens(f"{CONCEPTS} SET c.support = 0")
    with pytest.raises(QueryError, match=r"(?i)read|cannot run"):
        _run(store, head, values.QueryRequest(write, {"lattice": head.key}, 30, 10, 1000))
    assert ask(f"{CONCEPTS} RETURN max(c.support)") == [[15]]


def test_open_ranges_reach_past_ten_hops(ask):
    for hops, count in ("*", 14), ("*2..", 13), ("* ..", 14), ("*0..", 15), ("*..3", 3), ("*12", 1):
        assert ask(f"{TOP}-[:SUCCESSOR{hops}]->(c) RETURN count(DISTINCT c)") == [[count]]
    assert ask(f"{TOP} RETURN COUNT {{ (top)-[*]-() }}, COUNT {{ (top)<-[*]-() }}") == [[14, 0]]
    assert ask("RETURN [x IN [2] | x * 3], (7) - ([2 * 3][0])") == [[[6], 1]]


def test_queries_that_kglites_optimiser_gets_wrong(ask):
    assert ask(f"{CONCEPTS}--(b)--(a) RETURN count(*)") == [[26]]
    assert ask(f"{CONCEPTS} WITH c.support AS c WHERE c > 14 RETURN c") == [[15]]


@pytest.mark.parametrize("rest", ["", "WHERE COUNT { (c:Concept) } > 1", "ORDER BY n LIMIT 3"])
def test_a_name_is_free_again_after_grouping(ask, rest):
    query = f"{CONCEPTS} WITH c.majority AS m, count(*) AS n {rest} {CONCEPTS} RETURN count(c) AS k"
    assert ask(query) == ask(f"CALL () {{ {query} }} RETURN k") == [[15]]


def test_absent_properties_are_null(ask):
    keys = ["title", "type", "label", "node_type", "start", "`end`", "start_id", "connection_type"]
    absent = ", ".join(f"{one}.{key}, {one}['{key}']" for one in "cor" for key in keys)
    query = f"{TOP} WITH top AS c MATCH (o:Object {{lattice: $lattice, name: '1'}})-[r]->()"
    [row] = ask(f"{query} RETURN c.name, o.id, r.id, {absent}")
    assert set(row) == {None}
    assert ask(f"{query} RETURN c{{.type}}") == [[{"type": None}]]
    assert ask("RETURN $m.id, $m['type'], {id: 3}, $m", m={"id": 1, "type": 2}) == [
        [1, 2, {"id": 3}, {"id": 1, "type": 2}]
    ]


def test_nodes_relationships_and_paths_are_plain(store, name, ask):
    key = store.head(name).key
    one = {"lattice": key, "name": "1", "class": "x", "synthetic": False}
    attribute = {"lattice": key, "name": ODD}
    has = {"type": "HAS"}
    query = "MATCH p = (o:Object {lattice: $lattice, name: '1'})-[r]->(a) RETURN o, {all: [r]}, p"
    assert ask(query) == [[one, {"all": [has]}, [one, has, attribute]]]
    [[top]] = ask(f"{TOP} RETURN top")
    assert list(top) == list(values.PROPERTIES["Concept"])
    assert (top["intent"], top["purity"], top["expanded"]) == ([ODD], 1.0, True)
    [[lattice]] = ask("MATCH (l:Lattice {key: $lattice}) RETURN l")
    assert (lattice["name"], lattice["complete"], lattice["concepts"]) == (name, True, 15)
    assert ask("RETURN 1 / 0.0, 0 / 0.0") == [[None, None]]
    if not isinstance(store, SqliteStore):
        assert ask("RETURN date('2020-01-02')") == [["2020-01-02"]]
        assert ask("RETURN localtime('10:00:00.000000001')") == [["10:00:00.000000001"]]
        durations = (
            "[duration('PT1.25S'), duration('PT-0.5S'), duration('PT-1.5S'), duration('P1D')]"
        )
        [[found]] = ask(f"RETURN {durations}")
        assert [one["seconds"] for one in found] == [1.25, -0.5, -1.5, 0]


def test_columns_are_named_by_their_text(store, name, ask):
    result = run_query(
        store,
        name,
        f"{CONCEPTS} RETURN c.support % 2, count( * ), max(c.id) > '', 1 AS `a b`"
        " ORDER BY count( * ) DESC",
    )
    assert result.columns == ("c.support % 2", "count( * )", "max(c.id) > ''", "a b")
    assert [row["count( * )"] for row in result.rows] == [8, 7]
    assert run_query(store, name, f"{CONCEPTS} RETURN c.id LIMIT 0").columns == ("c.id",)


def test_a_condition_on_a_shortest_path_is_never_answered_wrongly(store, ask):
    path = f"{TOP} {CONCEPTS} WHERE c.support = 1 MATCH p = shortestPath((top)-[*]->(c))"
    assert ask(f"{path} WHERE c.expanded RETURN length(p)") == [[14]]
    if isinstance(store, SqliteStore):
        with pytest.raises(QueryError, match="shortest path"):
            ask(f"{path} WHERE length(p) > 3 RETURN length(p)")


def test_a_partial_lattice_is_said_to_be_and_later_writes_show(store, name):
    head = create(store, name, CHAIN, 1, replace=False)
    count = f"{CONCEPTS} RETURN count(*) AS n"
    before = run_query(store, name, count)
    assert (before.rows, before.complete) == ([{"n": 1}], False)
    assert "partly built" in before.notes[0]
    store_diagram(store, head, CHAIN, build_diagram(CHAIN.context))
    after = run_query(store, name, count)
    assert (after.rows, after.complete, after.notes) == ([{"n": 15}], True, ())
    create(store, name, replace(CHAIN, min_support=2), 2, replace=True)
    assert run_query(store, name, count).rows == [{"n": 1}]


@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 0)])
def test_an_empty_context_can_be_queried(store, name, shape):
    create(store, name, Content.of(Context(np.zeros(shape))), 1, replace=False)
    assert len(run_query(store, name, "largest-concepts").rows) == 1
    assert len(run_query(store, name, "attribute-supports").rows) == shape[1]


def test_stored_text_that_looks_like_a_list_stays_text(store, name):
    names = ["a", '["a"]', "\x01"]
    create(store, name, Content.of(Context(np.ones((3, 3)), names, names)), 1, replace=False)
    query = f"{CONCEPTS}, (o:Object {{lattice: $lattice, name: 'a'}}) RETURN o.name, c.intent"
    assert run_query(store, name, query).rows == [{"o.name": "a", "c.intent": names}]


def test_results_are_whole_or_refused(store, name, ask, monkeypatch):
    assert len(ask("UNWIND range(1, 25000) AS n RETURN n")) == 25_000
    assert "first 2 rows" in run_query(store, name, "largest-concepts", {"limit": 2}).notes[0]
    monkeypatch.setattr("latticedb.query.running.MAX_ROWS", 10)
    assert len(ask("UNWIND range(1, 10) AS n RETURN n")) == 10
    with pytest.raises(LimitError, match="more than 10 rows"):
        ask("UNWIND range(1, 11) AS n RETURN n")


@pytest.mark.parametrize(
    "query",
    [
        "UNWIND range(1, 11) AS n RETURN DISTINCT n",
        "UNWIND range(1, 11) AS n RETURN n, count(*)",
        "UNWIND range(1, 10) AS n RETURN n UNION ALL RETURN 0 AS n",
        "UNWIND range(1, 20) AS n RETURN n LIMIT 11",
    ],
)
def test_the_row_limit_holds_where_rows_cannot_be_counted_first(ask, monkeypatch, query):
    monkeypatch.setattr("latticedb.query.running.MAX_ROWS", 10)
    with pytest.raises(LimitError, match="more than 10 rows"):
        ask(query)


def test_a_long_result_is_counted_before_its_rows_are_made(ask, monkeypatch):
    most = limits.UNCOUNTED_ROWS + 10
    monkeypatch.setattr("latticedb.query.running.MAX_ROWS", most)
    query = "UNWIND range(1, $last) AS n RETURN n ORDER BY n DESC"
    assert ask(query, last=most) == [[n] for n in range(most, 0, -1)]
    assert len(ask("UNWIND range(1, $last) AS n RETURN n % 2, count(*)", last=most + 1)) == 2

    asked = []

    def engine(tokens):
        asked.append(str(tokens))
        return values.Records(["n"], [[most + 1]] * (1 if "count" in str(tokens) else most))

    with pytest.raises(LimitError, match="rows"):
        limits.run_counted(engine, values.QueryRequest(Tokens(query), {}, 30, most, 10**9))
    assert query not in asked


def test_a_few_rows_that_are_too_large_are_refused(ask, monkeypatch):
    monkeypatch.setattr("latticedb.query.running.MAX_BYTES", 10_000)
    query = "UNWIND range(1, $last) AS n RETURN $text"
    assert len(ask(query, last=9, text="x" * 1000)) == 9
    with pytest.raises(LimitError, match=r"larger than 0\.01 MB"):
        ask(query, last=5000, text="x" * 1000)
    assert ask("RETURN 1") == [[1]]


def test_the_time_limit_covers_reading_the_rows():
    def slow_rows():
        while True:
            time.sleep(0.01)
            yield [1]

    request = values.QueryRequest(Tokens("RETURN 1"), {}, 0.05, 100, 1000)
    with pytest.raises(QueryError, match=r"past 0\.05 seconds"):
        limits.collect(slow_rows(), request, limits.Budget(request))


@pytest.mark.parametrize("address", ["embedded"], indirect=True)
def test_an_engine_that_ignores_the_time_limit_is_killed(ask, monkeypatch):
    # The worker then has 30 s by its own clock, and the asker allows it 0.2 s.
    monkeypatch.setattr(embedded, "_GRACE_SECONDS", -29.8)
    with pytest.raises(QueryError, match="ran past"):
        ask("MATCH (:Object {lattice: $lattice})-[*]-(n) RETURN count(*)")
    monkeypatch.setattr(embedded, "_GRACE_SECONDS", 1)
    assert ask("RETURN 1") == [[1]]


def test_a_slow_query_is_stopped(ask):
    with pytest.raises(QueryError, match=r"past 0\.2 seconds"):
        ask("MATCH (:Object {lattice: $lattice})-[*]-(n) RETURN count(*)", timeout=0.2)
    assert ask("RETURN 1") == [[1]]


def test_another_thread_cancels_a_query(store, name, ask):
    endless = "MATCH (:Object {lattice: $lattice})-[*]-(n) RETURN count(*)"
    assert ask("RETURN 1") == [[1]]
    cancel = threading.Event()
    threading.Timer(0.2, cancel.set).start()
    with pytest.raises(QueryError, match="cancelled"):
        run_query(store, name, endless, timeout=3600, cancel=cancel)
    assert run_query(store, name, "RETURN 1 AS n", cancel=threading.Event()).rows == [{"n": 1}]


@pytest.mark.skipif(sys.platform != "linux", reason="memory is capped on Linux alone")
@pytest.mark.parametrize("address", ["embedded"], indirect=True)
def test_a_query_that_runs_out_of_memory_ends_alone(ask, monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(embedded, "_QUERY_BYTES", 100_000_000)
        embedded._dismiss_worker()
        assert ask("RETURN 1") == [[1]]
        with pytest.raises(LimitError, match="out of memory"):
            ask("UNWIND range(1, 2000) AS n WITH $text + n AS t RETURN t", text="x" * 2_000_000)
    assert ask("RETURN 1") == [[1]]
    assert not capfd.readouterr().err


def test_mistakes_get_one_line(ask):
    for query, parameters, error, message in [
        ("MATCH (n) RETURN m", {}, QueryError, "(?i)variable"),
        ("MATCH (n RETURN n)", {}, QueryError, "The query failed|cannot run"),
        ("RETURN 1 +", {}, QueryError, "^(?!.*50001)"),
        ("RETURN 1 / $n", {"n": 0}, QueryError, "by zero"),
        ("RETURN $n", {}, InputError, "parameters={'n': VALUE}"),
        ("RETURN $n", {"n": 2**70}, InputError, "64-bit"),
        ("RETURN $n", {"n": 1, "m": 2}, InputError, "no parameter 'm'"),
        ("RETURN $lattice", {"lattice": "x"}, InputError, "cannot be set"),
        ("RETURN 1", {"timeout": 0}, InputError, "time limit"),
        ("biggest", {}, NotFoundError, "largest-concepts"),
        ("ancestors", {}, InputError, "needs a value for attributes"),
        ("ancestors", {"attributes": ["b", "z"]}, NotFoundError, "no attribute 'z'"),
        ("object-concepts", {"object": "z"}, NotFoundError, "no object 'z'"),
        ("frontier", {"limit": "all"}, InputError, "parameters={'limit': 20}"),
    ]:
        with pytest.raises(error, match=message) as raised:
            ask(query, **parameters)
        assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("query", "key", "text", "value"),
    [
        ("RETURN $a", "a", "12", 12),
        ("RETURN $a", "a", '"12"', "12"),
        ("RETURN $a", "a", "007", "007"),
        ("RETURN $a", "a", '["b", 0.5]', ["b", 0.5]),
        ("object-concepts", "object", "12", "12"),
        ("ancestors", "attributes", "12", ["12"]),
        ("ancestors", "attributes", '["a,b", "c"]', ["a,b", "c"]),
    ],
)
def test_parameters_keep_their_types(query, key, text, value):
    assert read_parameter(query, key, text) == value
