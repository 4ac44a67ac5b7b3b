"""Commands that list objects, concepts, implications and rules."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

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
from latticedb.options import MAX_CONCEPTS, Ranking

if TYPE_CHECKING:
    from latticedb.fca.rules import Rule


def objects(
    session: Session, name: Name, more: MoreAttributes = None, having: Having = None
) -> None:
    """List the objects with their classes and attributes."""
    found = session.db.objects(name, having=attributes_given("--having", having, more))
    rows = [{"name": one.name, "class": one.label, "attributes": one.attributes} for one in found]
    session.rows(_filled(["name", "class", "attributes"], rows, session), rows)


def concepts(
    session: Session,
    name: Name,
    more: MoreAttributes = None,
    having: Having = None,
    sort: Annotated[Ranking, Option(help="What comes first.")] = Ranking.SUPPORT,
    limit: Limit = None,
    extents: Annotated[bool, Option("--extents", help="Name each concept's objects.")] = False,
) -> None:
    """List the stored concepts."""
    found = session.db.concepts(
        name,
        having=attributes_given("--having", having, more),
        sort=sort,
        limit=limit,
        extents=extents,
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
    rows = [{column: getattr(one, column) for column in columns} for one in found]
    session.rows(_filled(columns, rows, session), rows)


def implications(
    session: Session,
    name: Name,
    min_support: MinSupport = None,
    max_concepts: MaxConcepts = MAX_CONCEPTS,
) -> None:
    """List the Duquenne-Guigues basis of implications."""
    found = session.db.implications(name, min_support=min_support, max_concepts=max_concepts)
    _print_rules(session, found, ["support"])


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
    found = session.db.rules(
        name,
        min_confidence=min_confidence,
        min_support=min_support,
        limit=limit,
        max_concepts=max_concepts,
    )
    _print_rules(session, found, ["support", "confidence", "lift"])


def _filled(columns: list[str], rows: list[dict[str, Any]], session: Session) -> list[str]:
    """A reader is spared empty columns. A program gets the same ones every time."""
    if session.format is not Format.TABLE or not rows:
        return columns
    return [column for column in columns if any(row[column] is not None for row in rows)]


def _print_rules(session: Session, found: list[Rule], measures: list[str]) -> None:
    if session.format is Format.TABLE:
        rows = ({"rule": str(one), **{m: getattr(one, m) for m in measures}} for one in found)
        session.rows([*measures, "rule"], rows)
    else:
        session.rows(["premise", "conclusion", "support", "confidence", "lift"], map(asdict, found))
