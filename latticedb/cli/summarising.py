"""The command that shows a model at a glance."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from latticedb.cli.output import Format, table_text
from latticedb.cli.parameters import Name
from latticedb.cli.session import Session
from latticedb.options import SUMMARY_RULES

_COLUMNS = ["label", "coverage", "precision", "conditions"]


def summary(
    session: Session,
    name: Name,
    limit: Annotated[int, Option(metavar="N", help="At most N rules.")] = SUMMARY_RULES,
) -> None:
    """Show a classifier, or a labelled lattice, as a few rules."""
    found = session.db.summary(name, limit=limit)
    if session.format is Format.JSON:
        session.record(asdict(found))
        return
    rules = [asdict(rule) | {"conditions": " and ".join(rule.conditions)} for rule in found.rules]
    if session.format is Format.CSV:
        session.rows(_COLUMNS, rules)
    elif not rules:
        session.print(
            "No rule says much more than the classes' shares do. `draw` shows the lattice."
        )
    else:
        columns = [{"column": each.name, "importance": each.importance} for each in found.columns]
        session.print(table_text(_COLUMNS, rules))
        session.print(f"\n{table_text(['column', 'importance'], columns)}")
        session.tell(
            f"The first rule that a row meets gives its label; otherwise {found.otherwise}."
        )
        if found.accuracy is not None:
            session.tell(f"Such a list was right for {found.accuracy:.1%} of rows held out.")
