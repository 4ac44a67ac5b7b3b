"""A user's read-only Cypher, or a shipped analysis, on either store."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Event
from typing import Any

import msgspec
import numpy as np

from latticedb.content import Content
from latticedb.errors import InputError, NotFoundError
from latticedb.options import QUERY_SECONDS
from latticedb.query.guard import read_only
from latticedb.query.limits import MAX_BYTES, MAX_ROWS
from latticedb.query.shipped import ShippedQuery, shipped_queries
from latticedb.query.tokens import Tokens
from latticedb.query.values import QueryRequest, Records
from latticedb.store.migration import has_old_ids
from latticedb.store.protocol import Head, Store, require_current
from latticedb.store.sqlite import SqliteStore
from latticedb.wording import worded

_MAX_TIMEOUT = 86_400  # seconds: one day


@dataclass(frozen=True)
class QueryResult:
    """Every row of the answer. `complete` says whether the lattice had all of its concepts.

    `notes` are what a reader must know in order to trust the rows.
    """

    columns: tuple[str, ...]
    rows: list[dict[str, Any]]
    complete: bool
    notes: tuple[str, ...] = ()


def run_query(
    store: Store,
    name: str,
    query: str,
    parameters: Mapping[str, Any] | None = None,
    timeout: float = QUERY_SECONDS,
    cancel: Event | None = None,
) -> QueryResult:
    """Run Cypher, or the shipped query of that name, with `$lattice` bound to the lattice's key."""
    if not 0 < timeout <= _MAX_TIMEOUT:
        raise InputError(f"The time limit is above 0 and at most {_MAX_TIMEOUT:,} seconds.")
    given = {key: _plain(key, value) for key, value in (parameters or {}).items()}
    if shipped := _shipped(query):
        query = shipped.text
        given = _with_defaults(shipped, given)
    tokens = read_only(query)
    _check_parameters(tokens, given)
    head = store.head(name)
    request = QueryRequest(
        tokens, given | {"lattice": head.key}, timeout, MAX_ROWS, MAX_BYTES, cancel
    )
    head, (columns, rows) = _run(store, head, request)
    if shipped and not rows:
        _check_names(store.load(name)[1], given)
    notes = []
    if shipped and len(rows) == given.get("limit"):
        notes.append(f"These are the first {len(rows):,} rows: for more, pass --param limit=N.")
    if not head.complete:
        notes.append(
            f"The lattice {name!r} is partly built, and Cypher sees only the concepts stored so "
            f"far ({head.concepts:,}): "
            "`latticedb build NAME --below ATTRIBUTE… --depth N` "
            "stores the part that you ask about. Without those options, it builds all of it."
        )
    if has_old_ids(head) and not isinstance(store, SqliteStore):
        notes.append(
            f"Cypher sees the concept ids of an earlier version until {name!r} is next written to. "
            "`latticedb check --repair` renews them."
        )
    if "lattice" not in tokens.parameters and not isinstance(store, SqliteStore):
        notes.append(
            "This query saw the whole Neo4j database: match {lattice: $lattice} to keep to one."
        )
    named = [dict(zip(columns, row, strict=True)) for row in rows]
    return QueryResult(tuple(columns), named, head.complete, tuple(map(worded, notes)))


def read_parameter(query: str, key: str, text: str) -> Any:
    """A value typed as text: JSON if it is that, unless the shipped query asks for text."""
    shipped = _shipped(query)
    example = shipped.parameters.get(key) if shipped else None
    if isinstance(example, str):
        return text
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        value = text
    if not isinstance(example, list):
        return value
    return list(map(str, value)) if isinstance(value, list) else [text]


def _run(store: Store, head: Head, request: QueryRequest) -> tuple[Head, Records]:
    """Run the query on the store's engine, which is imported only now, to save start-up time."""
    if isinstance(store, SqliteStore):
        from latticedb.query.embedded import run_embedded

        return run_embedded(store, head, request)

    from latticedb.query.server import run_on_neo4j
    from latticedb.store.neo4j import Neo4jStore

    assert isinstance(store, Neo4jStore)
    records = run_on_neo4j(store.bolt, request)
    # Neo4j shows a running query what others commit: the rows may mix two revisions.
    require_current(head, store.head(head.name))
    return head, records


def _plain(key: str, value: Any) -> Any:
    """A parameter as plain Python values, which both engines can hold and read alike."""
    match value:
        case np.generic() | np.ndarray():
            return _plain(key, value.tolist())
        case list() | tuple():
            return [_plain(key, item) for item in value]
        case dict():
            return {str(name): _plain(key, item) for name, item in value.items()}
        case None | str() | float():
            return value
        case int() if -(2**63) <= value < 2**63:
            return value
    raise InputError(f"The parameter {key} may hold text, 64-bit numbers, lists and maps alone.")


def _shipped(query: str) -> ShippedQuery | None:
    if not re.fullmatch(r"[\w-]+", query):
        return None
    if query not in shipped_queries():
        raise NotFoundError(
            f"There is no shipped query {query!r}: choose from {', '.join(shipped_queries())}."
        )
    return shipped_queries()[query]


def _with_defaults(shipped: ShippedQuery, given: dict[str, Any]) -> dict[str, Any]:
    for key, example in shipped.parameters.items():
        if not _is_like(given.get(key, None if key in shipped.required else example), example):
            raise InputError(
                f"{shipped.name} needs a value for {key}, as in --param '{key}="
                f"{example if isinstance(example, str) else json.dumps(example)}'."
            )
    return shipped.parameters | given


def _is_like(value: Any, example: Any) -> bool:
    """Whether a parameter has the type of the shipped query's example value."""
    if isinstance(example, list):
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return isinstance(value, int | float if isinstance(example, float) else type(example))


def _check_names(content: Content, given: dict[str, Any]) -> None:
    """Raise if a parameter names an unknown attribute or object, which explains an empty answer."""
    if unknown := set(given.get("attributes", ())) - set(content.context.attributes):
        raise NotFoundError(
            f"There is no attribute {min(unknown)!r}: the query attribute-supports lists them."
        )
    if "object" in given and given["object"] not in content.context.objects:
        raise NotFoundError(
            f"There is no object {given['object']!r}: `latticedb objects` lists them."
        )


def _check_parameters(tokens: Tokens, given: dict[str, Any]) -> None:
    wanted = tokens.parameters - {"lattice"}
    if "lattice" in given:
        raise InputError("$lattice is the key of the named lattice, and cannot be set.")
    if missing := wanted - given.keys():
        raise InputError(f"The query uses ${min(missing)}: pass --param {min(missing)}=VALUE.")
    if unused := given.keys() - wanted:
        raise InputError(
            f"The query has no parameter {min(unused)!r}: "
            f"it takes {', '.join(sorted(wanted)) or 'none'}."
        )
