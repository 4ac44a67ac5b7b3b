"""What a case of the survey is made of: a command line, a method's call and a request."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import pandas as pd

from latticedb import Database, LatticeDBError

Step = Callable[[Database], object]
Preparation = Callable[[httpx.Client, str], dict[str, Any]]


class Call:
    """A method of `Database` with its arguments."""

    def __init__(self, method: str, *arguments: object, **keywords: object) -> None:
        self.method = method
        self._arguments = arguments
        self._keywords = keywords

    def __call__(self, db: Database) -> object:
        result = getattr(db, self.method)(*self._arguments, **self._keywords)
        return list(result) if isinstance(result, Iterator) else result


@dataclass(frozen=True)
class Request:
    """`files` is a pattern of files to upload, and `rows` a table to send.

    `prepare` makes the requests that must come first, which are not timed. It returns further
    query parameters, and perhaps the body under the key "body".
    """

    verb: str
    path: str
    files: str = ""
    rows: str = ""
    body: object = None
    prepare: Preparation = lambda _http, _name: {}
    query: dict[str, object] = field(default_factory=dict)

    def prepared(self, http: httpx.Client, name: str) -> Callable[[], httpx.Response]:
        """A function that only sends the request, about the lattice `name`."""
        query = {"lattice": name, **self.query, **self.prepare(http, name)}
        body = query.pop("body", self.body)
        if self.rows:
            body = {"rows": pd.read_csv(self.rows).to_dict("records")}
        paths = sorted(Path().glob(self.files)) if self.files else []
        uploads = [("files", (str(path), path.read_bytes())) for path in paths]
        request = http.build_request(
            self.verb, self.path, params=query, files=uploads or None, json=body
        )
        return partial(_send, http, request)

    def result(self, http: httpx.Client, name: str) -> Any:
        """Send the request now. A streamed reply has its result on its last line."""
        reply = json.loads(_last_line(self.prepared(http, name)()))
        return reply["result"] if isinstance(reply, dict) and [*reply] == ["result"] else reply


def _request(verb: str, path: str, files: str = "", **more: Any) -> Request:
    own = {key: more.pop(key) for key in ("rows", "body", "prepare") if key in more}
    return Request(verb, path, files, query=more, **own)


get = partial(_request, "GET")
post = partial(_request, "POST")


def _send(http: httpx.Client, request: httpx.Request) -> httpx.Response:
    reply = http.send(request)
    if reply.is_error or _last_line(reply).startswith(b'{"error"'):
        raise LatticeDBError(reply.text[-300:].strip())
    return reply


def _last_line(reply: httpx.Response) -> bytes:
    return reply.content.rstrip().rpartition(b"\n")[2]


class Case(NamedTuple):
    """One job, through each interface that has it.

    The command line and the route act on `lattice`, which the line writes as {}. If there is a
    `copy_of`, then `lattice` is a fresh copy of that one. `before` is not timed.
    """

    lattice: str
    line: str | None = None
    method: Step | None = None
    route: Request | Callable[[httpx.Client, str], object] | None = None
    before: Step = lambda _: None
    copy_of: str | None = None
    needs_neo4j: bool = False
