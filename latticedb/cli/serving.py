"""The command that serves the explorer."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

from typer import Option

from latticedb.cli.session import Session
from latticedb.options import QUERY_SECONDS


def serve(
    session: Session,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="On 127.0.0.1. 0 takes any free port.")
    ] = 8765,
    timeout: Annotated[
        float,
        Option(min=0.1, max=3600, metavar="SECONDS", help="Stop a Cypher query after this long."),
    ] = QUERY_SECONDS,
) -> None:
    """Explore the store in a browser."""
    from latticedb.web.server import Server, listen, url_of

    with listen(port) as listener:
        from latticedb.web.app import explorer

        session.db.list()  # a store that cannot be reached should fail here, not in the browser
        server = Server(explorer(session.db, timeout))
        session.print(f"The explorer is at {url_of(listener)} (Ctrl-C stops it)")
        with suppress(KeyboardInterrupt):
            server.run([listener])
