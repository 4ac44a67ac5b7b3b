"""The command that runs Cypher."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from latticedb.cli.parameters import Name
from latticedb.cli.session import Session
from latticedb.errors import InputError
from latticedb.options import QUERY_SECONDS


def query(
    session: Session,
    name: Name,
    query: Annotated[
        str | None,
        Argument(metavar="[CYPHER|SHIPPED-QUERY]", help="Without it, list the shipped queries."),
    ] = None,
    param: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Text or JSON for $KEY. Repeatable.")
    ] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="The time limit.")] = QUERY_SECONDS,
) -> None:
    """Ask a question in read-only Cypher."""
    from latticedb.query.running import read_parameter
    from latticedb.query.shipped import shipped_queries

    if query is None:
        shipped = shipped_queries().values()
        session.rows(
            ["query", "parameters", "description"],
            (
                {"query": one.name, "parameters": [*one.parameters], "description": one.description}
                for one in shipped
            ),
        )
        return
    parameters = {}
    for pair in param or ():
        key, has_value, text = pair.partition("=")
        if not has_value:
            raise InputError(f"--param takes KEY=VALUE, not {pair!r}.")
        parameters[key] = read_parameter(query, key, text)
    result = session.db.query(name, query, parameters, timeout=timeout)
    session.rows(result.columns, result.rows)
