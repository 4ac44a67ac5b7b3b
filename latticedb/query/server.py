"""A user's query on Neo4j."""

from contextlib import suppress
from itertools import islice
from typing import Any
from uuid import uuid4

import neo4j
from neo4j.exceptions import Neo4jError
from neo4j.graph import Node, Path, Relationship
from neo4j.time import Date, DateTime, Duration, Time

from latticedb.errors import StoreError
from latticedb.query import values
from latticedb.query.values import Records, Request
from latticedb.store.bolt import Bolt

_ROWS_PER_FETCH = 10_000


def run_on_neo4j(bolt: Bolt, request: Request) -> Records:
    """In a transaction that may not write, and that is rolled back in any case."""
    tokens, parameters, timeout, max_rows, cancel = request
    tag = uuid4().hex
    with (
        values.cancelling(cancel, lambda: _terminate(bolt, tag)),
        bolt.explaining(),
        bolt.session(neo4j.READ_ACCESS, _ROWS_PER_FETCH) as session,
    ):
        transaction = session.begin_transaction(metadata={"latticedb_query": tag}, timeout=timeout)
        try:
            result = transaction.run(str(tokens), dict(parameters))
            records = list(islice(result, max_rows))
            transaction.rollback()
        except Neo4jError as error:
            if "TimedOut" in (error.code or ""):
                raise values.timed_out(timeout) from error
            raise values.failed(error.message or str(error)) from error
    return Records(list(result.keys()), [_plain(list(record)) for record in records])


def _terminate(bolt: Bolt, tag: str) -> None:
    with suppress(StoreError):  # the time limit still ends the query
        bolt.read("terminate_query", tag=tag)


def _plain(value: Any) -> Any:
    match value:
        case Node():
            return _plain(values.node_value(value.labels, dict(value)))
        case Relationship():
            return _plain({**value, "type": value.type})
        case Path():
            return _plain(values.path_value(list(value.nodes), list(value.relationships)))
        case Duration():
            return {"months": value.months, "days": value.days, "seconds": value.seconds}
        case Date() | DateTime() | Time():
            return values.scalar_value(value.to_native())
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
    return values.scalar_value(value)
