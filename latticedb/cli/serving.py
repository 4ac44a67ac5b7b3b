"""The command that serves the explorer."""

from __future__ import annotations

import secrets
from contextlib import suppress
from typing import Annotated

from typer import Option

from latticedb.cli.session import Session
from latticedb.options import QUERY_SECONDS


def serve(
    session: Session,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8765,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 in a container that publishes the port.")
    ] = "127.0.0.1",
    timeout: Annotated[
        float,
        Option(min=0.1, max=3600, metavar="SECONDS", help="Stop a Cypher query after this long."),
    ] = QUERY_SECONDS,
) -> None:
    """Work in a browser, and answer other programs over HTTP."""
    from latticedb.web.server import Server, given_token, listen, url_of

    given = given_token()
    token = given or secrets.token_urlsafe()
    with listen(port, host) as listener:
        from latticedb.web.app import explorer

        session.db.list()  # a store that cannot be reached should fail here, not in the browser
        server = Server(explorer(session.db, token, timeout))
        # A token that outlives the server is kept out of logs.
        access = " and asks for LATTICEDB_TOKEN" if given else f"?token={token}"
        session.print(f"The explorer is at {url_of(listener)}{access} (Ctrl-C stops it)")
        with suppress(KeyboardInterrupt):
            server.run([listener])
