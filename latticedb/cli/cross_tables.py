"""The command that shows a context as a cross table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import Name, ReplaceFiles
from latticedb.cli.session import Session
from latticedb.messages import counted, some

if TYPE_CHECKING:
    from latticedb.fca.cross_table import CrossTable

_MOST_EXPLAINED = 20  # dropped objects, and as many attributes: more would bury the table


def context(
    session: Session,
    name: Name,
    clarify: Annotated[
        bool, Option("--clarify", help="Keep the first of equal rows, and of equal columns.")
    ] = False,
    reduce: Annotated[
        bool, Option("--reduce", help="Also drop those that are intersections of others.")
    ] = False,
    arrows: Annotated[bool, Option("--arrows", help="Show the arrow relations.")] = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Write a .tex (LaTeX) or a context file."),
    ] = None,
    replace: ReplaceFiles = False,
) -> None:
    """Show the cross table, clarified, reduced or with arrows."""
    table = session.db.context(
        name, clarify=clarify, reduce=reduce, arrows=arrows, output=output, replace=replace
    )
    if session.format is Format.JSON:
        session.record(_record(table))
    elif output is None:
        # The names' column has no heading, unless an attribute is named so.
        corner = ""
        while corner in table.context.attributes:
            corner += " "
        columns = [corner, *table.context.attributes]
        rows = (dict(zip(columns, [one, *cells], strict=True)) for one, cells in table.rows())
        session.rows(columns, rows)
    for line in _explained("object", table.dropped_objects, "it has every attribute"):
        session.tell(line)
    for line in _explained("attribute", table.dropped_attributes, "every object has it"):
        session.tell(line)
    if output is not None:
        session.tell(f"Wrote {output}.")


def _record(table: CrossTable) -> dict[str, Any]:
    context = table.context
    rows = context.crosses.named(context.attributes)
    return {
        "objects": context.objects,
        "attributes": context.attributes,
        "crosses": dict(zip(context.objects, rows, strict=True)),
        "down": sorted(table.arrows.down) if table.arrows else None,
        "up": sorted(table.arrows.up) if table.arrows else None,
        "dropped_objects": table.dropped_objects,
        "dropped_attributes": table.dropped_attributes,
    }


def _explained(kind: str, dropped: dict[str, tuple[str, ...]], if_full: str) -> Iterator[str]:
    """A sentence for each dropped object or attribute, which says why it could be dropped.

    `dropped` gives the kept ones whose intersection each is. A full row or column is the
    intersection of none, and `if_full` is the reason for that case.
    """
    for name, others in list(dropped.items())[:_MOST_EXPLAINED]:
        relation = "equals" if len(others) == 1 else "is the intersection of"
        reason = f"it {relation} {some(others)}" if others else if_full
        yield f"Dropped the {kind} {name!r}: {reason}."
    if (more := len(dropped) - _MOST_EXPLAINED) > 0:
        yield f"Dropped {counted(more, f'more {kind}')}, which --format json lists."
