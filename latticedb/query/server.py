"""Running a user's query on a Neo4j server."""

from contextlib import suppress
from typing import Any
from uuid import uuid4

import neo4j
from neo4j.exceptions import Neo4jError
from neo4j.graph import Node, Path, Relationship
from neo4j.time import Date, DateTime, Duration, Time

from latticedb.errors import StoreError
from latticedb.query import values
from latticedb.query.limits import Budget, collect, run_counted
from latticedb.query.tokens import Tokens
from latticedb.query.values import QueryRequest, Records
from latticedb.store.bolt import Bolt

_ROWS_PER_FETCH = 2_000  # few round trips, and little read past a limit


def run_on_neo4j(bolt: Bolt, request: QueryRequest) -> Records:
    """Run the query in a read-only transaction, which is always rolled back."""
    tag = uuid4().hex
    budget = Budget(request)
    with (
        values.cancelling(request.cancel, lambda: _terminate(bolt, tag)),
        bolt.explaining(),
        bolt.session(neo4j.READ_ACCESS, _ROWS_PER_FETCH) as session,
    ):
        transaction = session.begin_transaction({"latticedb_query": tag}, request.timeout)

        def run(tokens: Tokens) -> Records:
            result = transaction.run(str(tokens), dict(request.parameters))
            rows = ([_plain(value) for value in record] for record in result)
            return Records(list(result.keys()), collect(rows, request, budget))

        try:
            return run_counted(run, request)
        except Neo4jError as error:
            if "TimedOut" in (error.code or ""):
                raise values.timed_out(request.timeout) from error
            raise values.failed(error.message or str(error)) from error
        finally:
            with suppress(Neo4jError):  # the server may have ended the transaction at its limit
                transaction.close()


def _terminate(bolt: Bolt, tag: str) -> None:
    with suppress(StoreError):  # the time limit still ends the query
        bolt.read("terminate_query", tag=tag)


def _plain(value: Any) -> Any:
    """A value from the driver as lists, dictionaries and scalars that JSON can hold."""
    if type(value) is list and values.is_names(value):
        return value
    match value:
        case Node():
            return _plain(values.node_value(value.labels, dict(value)))
        case Relationship():
            return _plain({**value, "type": value.type})
        case Path():
            return _plain(values.path_value(list(value.nodes), list(value.relationships)))
        case Duration():
            seconds = (
                value.seconds + value.nanoseconds / 1e9 if value.nanoseconds else value.seconds
            )
            return {"months": value.months, "days": value.days, "seconds": seconds}
        case Date() | DateTime() | Time():
            return _iso_text(value)
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
    return values.scalar_value(value)


def _iso_text(value: Date | DateTime | Time) -> str:
    """As Python writes it, unless that would lose nanoseconds."""
    if not isinstance(value, Date) and value.nanosecond % 1000:
        return value.iso_format()
    return value.to_native().isoformat()
