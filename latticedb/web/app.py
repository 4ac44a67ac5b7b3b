"""The explorer as an ASGI application."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from latticedb.database import Database
from latticedb.errors import LatticeDBError, NotFoundError, StoreError
from latticedb.options import QUERY_SECONDS
from latticedb.web import answers, cypher, diagrams, lattices
from latticedb.web.guard import Guard, failure


def explorer(db: Database, timeout: float = QUERY_SECONDS) -> ASGIApp:
    """`timeout` bounds a Cypher query, in seconds."""
    # FastAPI's OpenAPI page loads its scripts from the network.
    app = FastAPI(openapi_url=None)
    app.state.db, app.state.timeout = db, timeout
    for routes in (lattices, diagrams, answers, cypher):
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(packages=[("latticedb.web", "static")], html=True))
    app.exception_handler(LatticeDBError)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    return Guard(app)


def _refused(_: Request, error: LatticeDBError) -> Response:
    status = 503 if isinstance(error, StoreError) else 400
    return failure(404 if isinstance(error, NotFoundError) else status, str(error))


def _malformed(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return failure(
        422, f"The request's {' '.join(map(str, first['loc']))} is wrong: {first['msg']}."
    )
