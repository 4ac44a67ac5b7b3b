"""The page's Cypher box: read-only, within the server's time limit, and cancellable."""

import json
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict

from latticedb.database.lru import LruCache
from latticedb.errors import NotFoundError
from latticedb.formats.spreadsheet import csv_download
from latticedb.query.running import QueryResult, read_parameter
from latticedb.query.shipped import ShippedQuery, shipped_queries
from latticedb.web.jobs import Job, run_streaming
from latticedb.web.parameters import Db, Name

SHOWN_ROWS = 1000  # a longer table makes the page slow
_HELD_RESULTS = 20  # so that several people can each download their last few
_HELD_ROWS = 200_000  # of all held results together, unless the newest alone has more
router = APIRouter()


class CypherInput(BaseModel):
    """What was typed into the Cypher box. `query` is Cypher or a shipped query's name.

    Parameters are text, as typed. If the query was edited from a shipped one, `like` names that,
    and the parameters are read with the types that they have there.
    """

    model_config = ConfigDict(extra="forbid")
    query: str
    like: str | None = None
    parameters: dict[str, str] = {}


@router.get("/queries")
def queries() -> list[ShippedQuery]:
    return [*shipped_queries().values()]


@dataclass(frozen=True)
class QueryRows:
    """The first `rows` of `count`. `ticket` names them all, for a download.

    `linked` is the columns that hold sets of attributes, each of which leads to a concept.
    """

    columns: tuple[str, ...]
    linked: list[str]
    rows: list[list[Any]]
    count: int
    notes: list[str]
    ticket: str


def _is_over_limit(results: Collection[QueryResult]) -> bool:
    return len(results) > _HELD_RESULTS or sum(len(one.rows) for one in results) > _HELD_ROWS


class Results:
    """The last queries' rows. Running a query again for its download could give other rows."""

    def __init__(self) -> None:
        self._held = LruCache(_is_over_limit)

    def keep(self, result: QueryResult) -> str:
        """Hold a result and return its ticket. Older results are dropped to make room."""
        ticket = secrets.token_hex(8)
        self._held.put(ticket, result)
        return ticket

    def get(self, ticket: str) -> QueryResult:
        if (result := self._held.get(ticket)) is None:
            raise NotFoundError("The server no longer holds these rows. Run the query again.")
        return result


@router.post("/query", response_model=QueryRows)
def query(db: Db, name: Name, question: CypherInput, request: Request) -> Response:
    text = question.query.strip()
    values = {
        key: read_parameter(question.like or text, key, typed)
        for key, typed in question.parameters.items()
    }
    shared = request.app.state

    def work(job: Job) -> QueryRows:
        result = db.query(name, text, values, timeout=shared.timeout, cancel=job.cancelled)
        rows = [[row[column] for column in result.columns] for row in result.rows[:SHOWN_ROWS]]
        notes = [*result.notes, *([] if rows else _number_notes(values))]
        linked = _attribute_columns(result, set(db.lattice(name).context.attributes))
        ticket = shared.results.keep(result)
        return QueryRows(result.columns, linked, rows, len(result.rows), notes, ticket)

    return run_streaming(request, work)


@router.get("/query/rows")
def all_rows(request: Request, ticket: str, format: Literal["csv", "json"]) -> Response:
    """Every row of a query that has run, as a file."""
    result = request.app.state.results.get(ticket)
    text = _csv(result) if format == "csv" else json.dumps(result.rows, ensure_ascii=False)
    return Response(text, media_type="application/octet-stream")


def _attribute_columns(result: QueryResult, attributes: set[str]) -> list[str]:
    """The columns whose cells are lists of the lattice's attributes.

    They are recognised by their values. Only a column of empty lists is judged by its name.
    """

    def holds_attributes(column: str) -> bool:
        cells = [row[column] for row in result.rows[:SHOWN_ROWS] if row[column] is not None]
        if not all(isinstance(cell, list) for cell in cells):
            return False
        items = [item for cell in cells for item in cell]
        if not items:
            return column.endswith("intent")
        return all(isinstance(item, str) and item in attributes for item in items)

    return [*filter(holds_attributes, result.columns)]


def _number_notes(values: dict[str, Any]) -> list[str]:
    """Hints for an empty result, whose cause may be a name such as 7 that was read as a number."""
    return [
        f'${key} was read as a number. For a name, write "{value}", with the quotes.'
        for key, value in values.items()
        if type(value) is int and key != "limit"
    ]


def _csv(result: QueryResult) -> str:
    def cell(value: object) -> object:
        nested = isinstance(value, list | dict | bool)
        return json.dumps(value, ensure_ascii=False) if nested else value

    rows = ([cell(row[column]) for column in result.columns] for row in result.rows)
    return csv_download([result.columns, *rows])
