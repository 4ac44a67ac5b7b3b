"""Commands that list objects, concepts, implications and rules."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import (
    Having,
    Limit,
    MaxConcepts,
    MinSupport,
    MoreAttributes,
    Name,
    attributes_given,
)
from latticedb.cli.session import Session
from latticedb.options import MAX_CONCEPTS, Basis, Ranking

if TYPE_CHECKING:
    from latticedb.fca.rules import AssociationRule

Aoc = Annotated[bool, Option("--aoc", help="Only each object's and each attribute's concept.")]
WhichBasis = Annotated[Basis, Option(help="The fewest implications, or the shortest premises.")]


def objects(
    session: Session, name: Name, more: MoreAttributes = None, having: Having = None
) -> None:
    """List the objects with their classes and attributes."""
    listed = session.db.objects(name, having=attributes_given("--having", having, more))
    rows = [{"name": one.name, "class": one.label, "attributes": one.attributes} for one in listed]
    session.rows(_columns_to_show(["name", "class", "attributes"], rows, session), rows)


def concepts(
    session: Session,
    name: Name,
    more: MoreAttributes = None,
    having: Having = None,
    sort: Annotated[Ranking, Option(help="What comes first.")] = Ranking.SUPPORT,
    limit: Limit = None,
    extents: Annotated[bool, Option("--extents", help="Name each concept's objects.")] = False,
    aoc: Aoc = False,
) -> None:
    """List the stored concepts."""
    listed = session.db.concepts(
        name,
        having=attributes_given("--having", having, more),
        sort=sort,
        limit=limit,
        extents=extents,
        aoc=aoc,
    )
    shown = {
        "id": session.format is not Format.TABLE,
        "support": True,
        "majority": True,
        "purity": True,
        "stability": sort is Ranking.STABILITY,
        "intent": True,
        "extent": extents,
    }
    columns = [column for column, wanted in shown.items() if wanted]
    rows = [{column: getattr(one, column) for column in columns} for one in listed]
    if session.format is Format.TABLE:
        rows = [row | {"intent": one.conditions} for row, one in zip(rows, listed, strict=True)]
    if session.format is Format.TABLE and sort is Ranking.STABILITY:
        for row in rows:
            row["stability"] = sorted(set(row["stability"]))  # one number where it is exact
    session.rows(_columns_to_show(columns, rows, session), rows)


def implications(
    session: Session,
    name: Name,
    basis: WhichBasis = Basis.CANONICAL,
    min_support: MinSupport = None,
    max_concepts: MaxConcepts = MAX_CONCEPTS,
) -> None:
    """List a basis of the implications between attributes."""
    listed = session.db.implications(
        name, basis=basis, min_support=min_support, max_concepts=max_concepts
    )
    print_rules(session, listed, ["support"])


def closure(
    session: Session,
    name: Name,
    attributes: Annotated[list[str] | None, Argument(metavar="ATTRIBUTE…")] = None,
    basis: WhichBasis = Basis.CANONICAL,
) -> None:
    """Show what some attributes entail, and by which implications."""
    listed = session.db.closure(name, attributes or (), basis=basis)
    if not listed.support:
        session.tell("No object has these attributes, so they entail all the others.")
    if session.format is not Format.TABLE:
        session.record(asdict(listed))
        return
    session.record({"closure": listed.closure, "support": listed.support})
    if listed.implications:
        session.print()
        print_rules(session, [*listed.implications], ["support"])


def rules(
    session: Session,
    name: Name,
    min_confidence: Annotated[
        float, Option(min=0, max=1, metavar="SHARE", help="Only rules this sure.")
    ] = 0.0,
    min_support: MinSupport = None,
    limit: Limit = None,
    max_concepts: MaxConcepts = MAX_CONCEPTS,
) -> None:
    """List the Luxenburger basis of association rules."""
    listed = session.db.rules(
        name,
        min_confidence=min_confidence,
        min_support=min_support,
        limit=limit,
        max_concepts=max_concepts,
    )
    print_rules(session, listed, ["support", "confidence", "lift"])


def _columns_to_show(columns: list[str], rows: list[dict[str, Any]], session: Session) -> list[str]:
    """A table leaves out empty columns. CSV and JSON, which programs read, keep them all."""
    if session.format is not Format.TABLE or not rows:
        return columns
    return [column for column in columns if any(row[column] is not None for row in rows)]


def print_rules(session: Session, listed: list[AssociationRule], measures: list[str]) -> None:
    """Print rules. A table shows just these `measures`, and CSV and JSON show them all."""
    if session.format is Format.TABLE:
        rows = ({"rule": str(one), **{m: getattr(one, m) for m in measures}} for one in listed)
        session.rows([*measures, "rule"], rows)
    else:
        columns = ["premise", "conclusion", "support", "confidence", "lift"]
        # `asdict` would copy every name.
        session.rows(columns, ({key: getattr(one, key) for key in columns} for one in listed))
