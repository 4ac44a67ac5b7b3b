"""The command that finds the fewest concepts that cover a context."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated

from typer import Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import Name
from latticedb.cli.session import Session
from latticedb.messages import counted

if TYPE_CHECKING:
    from latticedb.database.factoring import Factorisation


def factors(
    session: Session,
    name: Name,
    coverage: Annotated[
        str, Option(metavar="P%", help="Cover this share of the crosses, and list the rest.")
    ] = "100%",
    extents: Annotated[bool, Option("--extents", help="Name each factor's objects.")] = False,
    timeout: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Search for this long. Default: a fixed amount of work."),
    ] = None,
) -> None:
    """List the fewest concepts that cover the context, such as roles."""
    found = session.db.factors(name, coverage=coverage, extents=extents, timeout=timeout)
    rows = [vars(factor) for factor in found.factors]
    uncovered = [vars(one) for one in found.uncovered]
    if session.format is Format.JSON:
        session.record(vars(found) | {"factors": rows, "uncovered": uncovered})
        return
    columns = ["support", "gain", "intent", *(["extent"] if extents else [])]
    if session.format is Format.CSV:
        # One table holds both: a row without an id is an object's crosses that are left over.
        left = [
            {"id": None, "support": None, "gain": None}
            | {"intent": one.attributes, "extent": [one.object]}
            for one in found.uncovered
        ]
        more = ["extent"] if left and not extents else []
        session.rows(["id", *columns, *more], rows + left)
        session.tell(_conclusion(found, timeout))
        return
    session.rows(columns, rows)
    if uncovered:
        session.print()
        left = [{"object": one.object, "uncovered": one.attributes} for one in found.uncovered]
        session.rows(["object", "uncovered"], left)
    session.print()
    session.print(_conclusion(found, timeout))


def _conclusion(found: Factorisation, timeout: float | None) -> str:
    """A sentence on how much the factors cover, and whether fewer could do so."""
    left = sum(len(one.attributes) for one in found.uncovered)
    # Rounded down, so that a cover with exceptions never shows as 100%.
    percent = math.floor(1000 * found.coverage) / 10
    covered = f"{percent:g}% of the crosses, with {left:,} left over" if left else "every cross"
    verb = "covers" if len(found.factors) == 1 else "cover"
    sentence = f"{counted(len(found.factors), 'factor')} {verb} {covered}."
    if found.optimal:
        return f"{sentence} No fewer can."
    longer = "A longer --timeout" if timeout else "--timeout SECONDS searches longer, and"
    return (
        f"{sentence} This is not proved least: the fewest possible lies between "
        f"{found.lower_bound:,} and {len(found.factors):,}. "
        f"{longer} may narrow the gap."
    )
