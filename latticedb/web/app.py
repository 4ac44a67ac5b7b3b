"""The explorer and the API as an ASGI application."""

import mimetypes
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from latticedb.database import Database
from latticedb.errors import LatticeDBError, NameTakenError, NotFoundError, StaleError, StoreError
from latticedb.explorer.serving import with_callbacks
from latticedb.options import QUERY_SECONDS
from latticedb.store.patience import waiting_at_most
from latticedb.web import (
    answers,
    api,
    batches,
    creating,
    cypher,
    diagrams,
    jobs,
    lattices,
    managing,
    sheets,
    summaries,
    symbols,
)
from latticedb.web.guard import Guard, failure
from latticedb.web.shelf import Shelf
from latticedb.wording import Audience, read_by

_API_VERSION = "1"
_OUTAGE_SECONDS = 1  # enough to replace a broken connection; a client can ask again after a 503
_HTTP_STATUSES = {NotFoundError: 404, NameTakenError: 409, StaleError: 412, StoreError: 503}
# Windows takes these from its registry, and a browser runs no script that comes as plain text.
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}


def explorer(db: Database, token: str, timeout: float = QUERY_SECONDS) -> ASGIApp:
    """The application that serves the page and the API to whoever has the token.

    `timeout` bounds a Cypher query, in seconds.
    """
    app = _app_with_routes(describe_page=False)
    app.state.db = with_callbacks(db, jobs.progress, jobs.notify)
    app.state.timeout = timeout
    app.state.shelf = Shelf()
    app.state.results = cypher.Results()
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(packages=[("latticedb.web", "static")], html=True))
    app.exception_handler(LatticeDBError)(_on_latticedb_error)
    app.exception_handler(RequestValidationError)(_on_invalid_request)
    app.exception_handler(HTTPException)(_on_http_error)
    app.exception_handler(Exception)(_on_unexpected_error)
    static = [f"/{file.name}" for file in (files("latticedb.web") / "static").iterdir()]
    return Guard(_for_clients(app), token, public={"/", *static})


def described() -> dict[str, Any]:
    """The OpenAPI description with the page's own routes, against which its scripts are checked."""
    return _app_with_routes(describe_page=True).openapi()


def _app_with_routes(describe_page: bool) -> FastAPI:
    # FastAPI's pages about the API load their scripts from the network.
    app = FastAPI(title="LatticeDB", version=_API_VERSION, docs_url=None, redoc_url=None)
    app.include_router(api.router, prefix="/api")
    for routes in (
        managing,
        lattices,
        diagrams,
        answers,
        batches,
        cypher,
        creating,
        sheets,
        symbols,
        summaries,
    ):
        app.include_router(routes.router, prefix="/page", include_in_schema=describe_page)
    return app


def _for_clients(app: ASGIApp) -> ASGIApp:
    """Wrap the application in the settings in which a request differs from a command.

    A command waits for Neo4j to restart, but a request is soon told that it is down. And since a
    request has no flags, messages are worded for the page or for an HTTP client.
    """

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        audience = Audience.PAGE if scope["path"].startswith("/page/") else Audience.HTTP
        with waiting_at_most(_OUTAGE_SECONDS), read_by(audience):
            await app(scope, receive, send)

    return answer


def _on_latticedb_error(_: Request, error: LatticeDBError) -> Response:
    status = next((code for kind, code in _HTTP_STATUSES.items() if isinstance(error, kind)), 400)
    return failure(status, str(error))


def _on_invalid_request(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return failure(
        422, f"The request's {' '.join(map(str, first['loc']))} is wrong: {first['msg']}."
    )


def _on_unexpected_error(_: Request, __: Exception) -> Response:
    return failure(500, "The server failed. The terminal that runs it shows why.")


def _on_http_error(_: Request, error: HTTPException) -> Response:
    return failure(error.status_code, error.detail)
