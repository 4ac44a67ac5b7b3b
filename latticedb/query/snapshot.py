"""A disposable copy of one embedded lattice in kglite, which gives the embedded store Cypher."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import kglite
import numpy as np
import pandas as pd

from latticedb.fca.bitsets import from_bytes, unpack
from latticedb.query import values
from latticedb.query.dialect import hidden, hide_keys, shown, translate
from latticedb.query.values import Records, Request
from latticedb.store.protocol import UNEXPANDED, Head
from latticedb.store.sqlite import SqliteStore, SqliteTransaction

# Of kglite's optimiser, only the passes that large lattices need. Among the rest,
# fuse_match_return_aggregate and hoist_with_where are known to give wrong answers.
_PASSES = {
    "optimize_nested_queries",
    "push_where_into_match.1",
    "optimize_pattern_start_node",
    "push_limit_into_match",
    "fuse_order_by_top_k",
    "mark_fast_var_length_paths",
}


class Snapshot(NamedTuple):
    head: Head
    graph: kglite.KnowledgeGraph

    def run(self, request: Request) -> Records:
        tokens, parameters, timeout, max_rows, _ = request
        try:
            result = self.graph.cypher(
                translate(tokens, edges=self.graph.shape[1]),
                params={name: hide_keys(value) for name, value in parameters.items()},
                timeout_ms=max(1, round(1000 * timeout)),
                row_limit=max_rows,
                disabled_passes=sorted(set(kglite.cypher_pass_names()) - _PASSES),
                hide_structural_keys=True,
            )
        except kglite.CypherTimeoutError as error:
            raise values.timed_out(timeout) from error
        except kglite.KgError as error:
            raise values.failed(shown(str(error))) from error
        assert isinstance(result, kglite.ResultView)
        columns = list(result.columns)
        rows = [[_plain(row[column]) for column in columns] for row in result.to_list()]
        return Records(columns, rows)


@lru_cache(maxsize=1)
def snapshot(path: Path, head: Head) -> Snapshot:
    """Kept until the next write, since each one changes the head."""
    kglite.set_query_warning_policy("silent")
    head, tables = SqliteStore(path).read(head, _read)
    graph = _graph(head, *tables)
    graph.read_only(True)
    return Snapshot(head, graph)


def _read(lattice: Any) -> tuple[Head, list[pd.DataFrame]]:
    """Nothing but reading, so that writers wait no longer than they must."""
    assert isinstance(lattice, SqliteTransaction)
    tables = []
    for statement in (
        "SELECT name, feature, low, high FROM attribute WHERE lattice = ? ORDER BY position",
        "SELECT name, class, source, bits FROM object WHERE lattice = ? ORDER BY position",
        "SELECT node, id, bits, support, examples, majority, purity, seal FROM concept"
        " WHERE lattice = ? ORDER BY node",
        "SELECT parent, child FROM concept CROSS JOIN edge ON parent = node WHERE lattice = ?",
    ):
        cursor = lattice.run(statement)
        tables.append(pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description]))
    return lattice.head, tables


def _graph(head: Head, *tables: pd.DataFrame) -> kglite.KnowledgeGraph:
    attributes, objects, concepts, edges = tables
    names = attributes["name"].tolist()
    incidence, intents = (
        unpack(from_bytes(table["bits"].tolist(), len(names)), len(names))
        for table in (objects, concepts)
    )
    objects["synthetic"] = objects["source"].notna()
    concepts["expanded"] = concepts["seal"] != UNEXPANDED
    concepts["intent"] = [list(compress(names, intent.tolist())) for intent in intents]
    lattice = pd.DataFrame([asdict(head) | {"complete": head.complete}])

    graph = kglite.KnowledgeGraph()
    _add_nodes(graph, "Lattice", lattice, [0])
    _add_nodes(graph, "Attribute", attributes.assign(lattice=head.key), attributes.index)
    _add_nodes(graph, "Object", objects.assign(lattice=head.key), objects.index)
    _add_nodes(graph, "Concept", concepts.assign(lattice=head.key), concepts["id"])
    crosses = pd.DataFrame(np.argwhere(incidence), columns=["parent", "child"])
    graph.add_relationships(crosses, "HAS", "Object", "parent", "Attribute", "child")
    ids = concepts.set_index("node")["id"]
    edges = edges.apply(lambda nodes: nodes.map(ids))
    graph.add_relationships(edges, "SUCCESSOR", "Concept", "parent", "Concept", "child")
    return graph


def _add_nodes(
    graph: kglite.KnowledgeGraph, label: str, table: pd.DataFrame, ids: Iterable[object]
) -> None:
    # Without a title, kglite invents no `name` and no `title` for a node that has none.
    frame = table[list(values.PROPERTIES[label])].rename(columns=hidden)
    graph.add_nodes(frame.assign(id=ids, title=None), label, "id")


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return values.scalar_value(value)
    # A bare "id" is always kglite's own: the user's keys of that name are hidden.
    match value:
        case {"id": _, "labels": labels, "properties": properties}:
            return values.node_value(labels, _plain(properties))
        case {"id": _, "start": _, "end": _, "type": kind}:
            return {"type": kind}
        case {"nodes": [{"id": _, "labels": _}, *_] as nodes, "relationships": list(steps)} if (
            len(nodes) == len(steps) + 1
        ):
            return _plain(values.path_value(nodes, steps))
    return {shown(key): _plain(item) for key, item in value.items() if key != "id"}
