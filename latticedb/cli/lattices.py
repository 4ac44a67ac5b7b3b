"""Commands that build, change and look into a lattice."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import (
    Boxes,
    Having,
    Id,
    Label,
    Limit,
    MaxConcepts,
    MinSupport,
    MoreAttributes,
    Name,
    Replace,
    ReplaceFiles,
)
from latticedb.cli.session import Session
from latticedb.errors import InputError
from latticedb.options import MAX_CONCEPTS, Ranking

if TYPE_CHECKING:
    from latticedb.fca.rules import Rule


def build(
    session: Session,
    name: Name,
    source: Annotated[
        str | None,
        Argument(
            metavar="[SOURCE]",
            help="A .cxt, .ctx, .cex or .dat file, or a table. Without it, complete NAME.",
        ),
    ] = None,
    min_support: MinSupport = None,
    on_demand: Annotated[
        bool, Option("--on-demand", help="Store the top alone, and the rest when it is visited.")
    ] = False,
    max_concepts: MaxConcepts = MAX_CONCEPTS,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="[COLUMN=]KIND",
            help="nominal, ordinal, interordinal, bins, yes-no or ignore, as in age=bins:5, "
            "age=bins:18,65 or size=ordinal:S,M,L. Repeatable.",
        ),
    ] = None,
    id: Id = None,
    label: Label = None,
    replace: Replace = False,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Threads. Default: all.")] = None,
) -> None:
    """Build the lattice of a context or a table."""
    info = session.db.build(
        name,
        source,
        min_support=min_support,
        on_demand=on_demand,
        max_concepts=max_concepts,
        scale=scale or (),
        id=id,
        label=label,
        replace=replace,
        jobs=jobs,
    )
    session.changed(info)


def add(
    session: Session,
    name: Name,
    source: Annotated[str, Argument(metavar="SOURCE", help="Objects, in the form NAME came from.")],
    class_name: Annotated[
        str | None, Option("--class", metavar="CLASS", help="The class of them all.")
    ] = None,
    label: Label = None,
    id: Id = None,
    boxes: Boxes = None,
    negative: Annotated[
        bool, Option("--negative", help="These are false hits: do not spot their like.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Overwrite objects that have the same names.")
    ] = False,
) -> None:
    """Add objects: new rows, corrections or a new class."""
    info = session.db.add(
        name,
        source,
        class_name=class_name,
        label=label,
        id=id,
        boxes=boxes,
        negative=negative,
        replace=replace,
    )
    session.changed(info)


def remove(
    session: Session,
    name: Name,
    objects: Annotated[list[str], Argument(metavar="OBJECT…", help="As `objects` names them.")],
) -> None:
    """Remove objects."""
    session.changed(session.db.remove(name, objects))


def objects(
    session: Session, name: Name, more: MoreAttributes = None, having: Having = None
) -> None:
    """List the objects with their classes and attributes."""
    found = session.db.objects(name, having=_attributes("--having", having, more))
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
        name, having=_attributes("--having", having, more), sort=sort, limit=limit, extents=extents
    )
    columns = ["id"] * (session.format is not Format.TABLE) + ["support", "majority", "purity"]
    columns += ["stability"] * (sort is Ranking.STABILITY) + ["intent"] + ["extent"] * extents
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


def draw(
    session: Session,
    name: Name,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="An .svg or .png file.")],
    more: MoreAttributes = None,
    min_support: MinSupport = None,
    around: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE…", help="The concept of these attributes, and its neighbours."),
    ] = None,
    path: Annotated[
        str | None, Option(metavar="INPUT", help="The path of an image, or of a table's first row.")
    ] = None,
    replace: ReplaceFiles = False,
) -> None:
    """Draw the Hasse diagram, or a part of it."""
    centre = _attributes("--around", around, more)
    session.db.draw(
        name, output, min_support=min_support, around=centre, path=path, replace=replace
    )
    session.tell(f"Wrote {output}.")


def _attributes(option: str, first: list[str] | None, more: list[str] | None) -> list[str]:
    if more and not first:
        raise InputError(f"What is {more[0]!r}? If it is an attribute, put {option} before it.")
    return [*(first or ()), *(more or ())]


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
