"""Read-only Cypher, within the server's time limit."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict

from latticedb.query.running import read_parameter
from latticedb.query.shipped import ShippedQuery, shipped_queries
from latticedb.web.parameters import Db, Name

SHOWN_ROWS = 1000  # a longer table makes the page slow
router = APIRouter()


class Question(BaseModel):
    """`query` is Cypher or a shipped query's name. Parameters are as typed."""

    model_config = ConfigDict(extra="forbid")
    query: str
    parameters: dict[str, str] = {}


@router.get("/queries")
def queries() -> list[ShippedQuery]:
    return [*shipped_queries().values()]


@router.post("/query")
def query(db: Db, name: Name, question: Question, request: Request) -> dict[str, Any]:
    """The first rows, and the `count` of them all."""
    text, typed = question.query.strip(), question.parameters
    values = {key: read_parameter(text, key, value) for key, value in typed.items()}
    result = db.query(name, text, values, timeout=request.app.state.timeout)
    return {
        "columns": result.columns,
        "rows": [[row[column] for column in result.columns] for row in result.rows[:SHOWN_ROWS]],
        "count": len(result.rows),
        "notes": [note.replace("pass --param limit=N", "raise $limit") for note in result.notes],
    }
