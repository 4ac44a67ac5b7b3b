"""The limits on a query's time, rows and size, which both engines apply in the same way."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from latticedb.errors import LimitError
from latticedb.query.guard import BEFORE_A_VALUE, first_clause
from latticedb.query.tokens import Tokens
from latticedb.query.values import QueryRequest, Records, timed_out

MAX_ROWS = 1_000_000
MAX_BYTES = 250_000_000
"""The largest result, measured as JSON. As Python objects, it takes about five times as much."""
UNCOUNTED_ROWS = 50_000
"""A result of up to this many rows is cheap enough to fetch without counting it first."""

_COMPOSING = {"UNION", "NEXT"}
_FEWER_ROWS = {"DISTINCT", "GROUP", "SKIP", "OFFSET", "LIMIT"}
_AGGREGATE_PREFIXES = ("COUNT", "SUM", "AVG", "MIN", "MAX", "COLLECT", "STD", "PERCENTILE")

Engine = Callable[[Tokens], Records]


class Budget:
    """One query's time, from now on, for all of the statements that it takes."""

    def __init__(self, request: QueryRequest) -> None:
        self._timeout = request.timeout
        self._deadline = time.monotonic() + request.timeout

    def seconds_left(self) -> float:
        """The time that remains. Raises the timeout's error if there is none."""
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise timed_out(self._timeout)
        return left


def run_counted(engine: Engine, request: QueryRequest) -> Records:
    """Run the query, and refuse one with too many rows before those rows are made.

    Counting rows is far cheaper than making them. Most results are small, so the first try asks
    for a few rows, and only a result that fills it is counted.
    """
    tokens = request.tokens
    returning = _plain_return(tokens)
    if returning is None:
        return engine(tokens)
    first = engine(Tokens(f"{tokens} LIMIT {UNCOUNTED_ROWS + 1}"))
    if len(first.rows) <= UNCOUNTED_ROWS:
        return first
    del first
    [[count]] = engine(Tokens(f"{tokens.text(0, returning)} RETURN count(*)")).rows
    check_rows(count, request)
    return engine(tokens)


def collect(rows: Iterable[list[Any]], request: QueryRequest, budget: Budget) -> list[list[Any]]:
    """Take rows as they are made, and stop at the first one that passes a limit."""
    taken = []
    size = 0
    for row in rows:
        taken.append(row)
        size += len(msgspec.json.encode(row))
        if size > request.max_bytes:
            raise LimitError(
                f"The result is larger than {request.max_bytes / 1e6:g} MB: "
                "return fewer or shorter columns, aggregate it, or add LIMIT."
            )
        check_rows(len(taken), request)
        budget.seconds_left()
    return taken


def check_rows(count: int, request: QueryRequest) -> None:
    if count > request.max_rows:
        raise LimitError(
            f"The result has more than {request.max_rows:,} rows: aggregate it, or add LIMIT."
        )


def _plain_return(tokens: Tokens) -> int | None:
    """Where the query's only RETURN stands, if that gives one row for each row that reaches it."""
    outer = [at for at, bracket in enumerate(tokens.enclosing) if bracket < 0]
    returns = [at for at in outer if tokens[at].key == "RETURN"]
    composed = tokens[first_clause(tokens)].key == "WHEN" or any(
        tokens[at].key in _COMPOSING for at in outer
    )
    if composed or len(returns) != 1:
        return None
    [start] = returns
    last = len(tokens.items) - 1
    # An unfinished query is left as it is, so that the engine's error quotes the user's own text.
    if tokens[last].key in BEFORE_A_VALUE and tokens.text(start + 1, last + 1) != "*":
        return None
    for at in range(start, len(tokens.items)):
        is_call = tokens[at + 1].key == "("
        is_aggregate = is_call and tokens[at].name.upper().startswith(_AGGREGATE_PREFIXES)
        if is_aggregate or tokens[at].key in _FEWER_ROWS:
            return None
    return start
