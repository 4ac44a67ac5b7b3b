"""The command that draws a lattice."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from latticedb.cli.browsing import Aoc
from latticedb.cli.parameters import (
    MinSupport,
    MoreAttributes,
    Name,
    ReplaceFiles,
    attributes_given,
)
from latticedb.cli.session import Session
from latticedb.options import Layout


def draw(
    session: Session,
    name: Name,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="An .svg, .png, .pdf or .tex (TikZ) file."),
    ],
    more: MoreAttributes = None,
    min_support: MinSupport = None,
    around: Annotated[
        list[str] | None,
        Option(metavar="ATTRIBUTE…", help="The concept of these attributes, and its neighbours."),
    ] = None,
    path: Annotated[
        str | None, Option(metavar="INPUT", help="The path of an image, or of a table's first row.")
    ] = None,
    aoc: Aoc = False,
    layout: Annotated[Layout | None, Option(help="Default: whichever reads better.")] = None,
    replace: ReplaceFiles = False,
) -> None:
    """Draw the Hasse diagram, a part of it, or a legend's key."""
    centre = attributes_given("--around", around, more)
    session.db.draw(
        name,
        output,
        min_support=min_support,
        around=centre,
        path=path,
        aoc=aoc,
        layout=layout,
        replace=replace,
    )
    session.tell(f"Wrote {output}.")
