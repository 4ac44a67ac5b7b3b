"""Asking a stored lattice a question in Cypher."""

from __future__ import annotations

from collections.abc import Mapping
from threading import Event
from typing import TYPE_CHECKING, Any

from latticedb.database.client import checked_name, until_current
from latticedb.database.open_store import OpenStore
from latticedb.options import QUERY_SECONDS

if TYPE_CHECKING:
    from latticedb.query.running import QueryResult


def query(
    self: OpenStore,
    name: str,
    query: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    timeout: float = QUERY_SECONDS,
    cancel: Event | None = None,
) -> QueryResult:
    """Ask a question in read-only Cypher.

    Args:
        query: Cypher, in which `$lattice` is the lattice's key, or a shipped query's name.
        parameters: Values for its other `$names`.
        timeout: The time limit, in seconds.
        cancel: Set it from another thread to stop the query, which then raises `QueryError`.
    """
    from latticedb.query.running import run_query

    store = self._client.store
    name = checked_name(name)
    result = until_current(lambda: run_query(store, name, query, parameters, timeout, cancel))
    for note in result.notes:
        self._client.notify(note)
    return result
