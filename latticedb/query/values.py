"""Requests and results that both query engines share, and the errors that they raise."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any, NamedTuple

from latticedb.errors import QueryError
from latticedb.query.tokens import Tokens

CANCEL_POLL_SECONDS = 0.05  # sooner than a user notices

PROPERTIES: dict[str, dict[str, Any]] = {
    "Lattice": {
        **{"name": str, "key": str, "format": int, "revision": int, "complete": bool},
        **{"method": str, "min_support": int, "objects": int, "copies": int, "attributes": int},
        **{"concepts": int, "expanded": int, "edges": int},
        **{"classes": list[str], "base": list[float]},
    },
    "Attribute": {
        **{"lattice": str, "name": str, "feature": str, "low": float, "high": float},
        "points": list[float],
    },
    "Object": {"lattice": str, "name": str, "class": str, "synthetic": bool, "source": str},
    "Concept": {
        **{"lattice": str, "id": str, "intent": list[str], "support": int, "examples": int},
        **{"majority": str, "purity": float, "expanded": bool},
    },
}
"""The graph that users may rely on. Neo4j's nodes also carry the store's own bookkeeping."""


class QueryRequest(NamedTuple):
    """A query with its limits. `timeout` is in seconds.

    An engine raises an error when it passes one of the limits, or once `cancel` is set.
    """

    tokens: Tokens
    parameters: Mapping[str, Any]
    timeout: float
    max_rows: int
    max_bytes: int
    cancel: Event | None = None


class Records(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]


@contextmanager
def cancelling(cancel: Event | None, stop: Callable[[], object]) -> Iterator[None]:
    """Once `cancel` is set, call `stop` until the block ends: one call may come too early."""
    if cancel is None:
        yield
        return
    if cancel.is_set():
        raise cancelled()
    ended = Event()

    def watch() -> None:
        while not ended.wait(CANCEL_POLL_SECONDS):
            if cancel.is_set():
                stop()

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except Exception:
        if not cancel.is_set():
            raise
    finally:
        ended.set()
        watcher.join()
    if cancel.is_set():
        raise cancelled()


def node_value(labels: Iterable[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    """A node as users see it: the documented properties of ours, or all those of any other."""
    ours = "lattice" in properties or "key" in properties
    keys = next((PROPERTIES[label] for label in labels if ours and label in PROPERTIES), properties)
    return {key: properties[key] for key in keys if properties.get(key) is not None}


def path_value(nodes: list[Any], relationships: list[Any]) -> list[Any]:
    """A path as one list, in which nodes and relationships alternate."""
    steps = [None] * (len(nodes) + len(relationships))
    steps[::2] = nodes
    steps[1::2] = relationships
    return steps


def is_names(items: list[Any]) -> bool:
    """Whether the list holds text alone, as an intent does, and so needs no conversion."""
    return set(map(type, items)) <= {str}


def scalar_value(value: Any) -> Any:
    """A scalar that JSON can hold: infinity and NaN become None, and bytes hexadecimal text."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, bool | int | str):
        return value
    return value.hex() if isinstance(value, bytes | bytearray) else str(value)


def timed_out(seconds: float) -> QueryError:
    return QueryError(f"The query ran past {seconds:g} seconds: narrow it, or raise --timeout.")


def refused(what: str, instead: str) -> QueryError:
    return QueryError(f"The embedded store cannot run {what}: {instead}.")


def cancelled() -> QueryError:
    return QueryError("The query was cancelled.")


def failed(message: str) -> QueryError:
    return QueryError(f"The query failed: {' '.join(message.splitlines()[0].split())}")
