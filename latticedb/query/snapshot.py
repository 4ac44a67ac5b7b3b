"""A copy of one embedded lattice in kglite, which gives the embedded store Cypher."""

import math
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kglite

from latticedb.query import values
from latticedb.query.limits import Budget, check_rows, collect, run_counted
from latticedb.query.tokens import Tokens
from latticedb.query.translator.dialect import translate
from latticedb.query.translator.expressions import KEY_PREFIX
from latticedb.query.translator.functions import STOPPED
from latticedb.query.values import QueryRequest, Records

FILE = "graph.kgl"
# Of kglite's optimiser, only the passes that large lattices need. Among the rest,
# fuse_match_return_aggregate, hoist_with_where and optimize_nested_queries give wrong answers.
_PASSES = {
    "push_where_into_match.1",
    "optimize_pattern_start_node",
    "push_limit_into_match",
    "fuse_order_by_top_k",
    "mark_fast_var_length_paths",
}


class Snapshot:
    """A read-only kglite graph that answers users' Cypher through the translator."""

    def __init__(self, graph: kglite.KnowledgeGraph) -> None:
        kglite.set_query_warning_policy("silent")
        graph.read_only(True)
        self._graph = graph
        [lattice] = self._result("MATCH (l:Lattice) RETURN l.bracketed AS bracketed")
        self._list_like_text = lattice["bracketed"]
        self.size: int = sum(graph.shape)
        """How many nodes and relationships it has."""

    @classmethod
    def load(cls, folder: Path) -> "Snapshot | None":
        """The snapshot that is saved in this folder, or None if it is missing or damaged."""
        try:
            os.utime(folder)  # the cache keeps those that were used last
            # kglite unpacks some columns into temporary files, which a kill would leave behind.
            # They stay mapped when their folder has gone.
            with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as unpacked:
                os.environ.update(TMPDIR=unpacked, TMP=unpacked)  # only the worker loads one
                return cls(kglite.load(str(folder / FILE), storage="mapped", verify="eager"))
        except (OSError, kglite.KgError):
            return None

    def run(self, request: QueryRequest) -> Records:
        budget = Budget(request)
        try:
            return run_counted(lambda tokens: self._records(tokens, request, budget), request)
        except kglite.CypherTimeoutError as error:
            raise values.timed_out(request.timeout) from error
        except kglite.KgError as error:
            if stopped := STOPPED.search(str(error)):
                raise values.refused(*stopped.groups()) from error
            raise values.failed(str(error)) from error

    def _records(self, tokens: Tokens, request: QueryRequest, budget: Budget) -> Records:
        query = translate(tokens, request.parameters, self._list_like_text)
        columns = list(query.columns.values())
        if query.explain:
            return Records(columns, [])
        result = self._result(
            query.text,
            params=query.parameters,
            timeout_ms=math.ceil(1000 * budget.seconds_left()),
            row_limit=request.max_rows + 1,
        )
        check_rows(len(result), request)
        rows = ([_plain(row[column]) for column in query.columns] for row in result)
        return Records(columns, collect(rows, request, budget))

    def _result(self, text: str, **options: Any) -> kglite.ResultView:
        """Run Cypher as it stands. The rows become Python objects only as they are read."""
        disabled = sorted(set(kglite.cypher_pass_names()) - _PASSES)
        result = self._graph.cypher(text, disabled_passes=disabled, **options)
        assert isinstance(result, kglite.ResultView)
        return result


def _plain(value: Any) -> Any:
    """A value from kglite in the form that users get from Neo4j, without our key prefixes."""
    if isinstance(value, list):
        if values.is_names(value):  # names that are shared are stored, and sent, once
            return list(map(sys.intern, value))
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return values.scalar_value(value)
    match value:  # keys without the prefix are kglite's own
        case {"labels": labels, "properties": properties}:
            node = _plain(properties)
            if (intent := node.get("intent")) is not None:
                node["intent"] = intent.split(intent[0])[1:] if intent else []
            return values.node_value(labels, node)
        case {"start": _, "end": _, "type": kind}:
            return {"type": kind}
        case {"nodes": nodes, "relationships": steps}:
            return _plain(values.path_value(nodes, steps))
    own = ((key, item) for key, item in value.items() if key.startswith(KEY_PREFIX))
    return {key.removeprefix(KEY_PREFIX): _plain(item) for key, item in own}
