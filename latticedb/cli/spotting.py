"""The command that finds symbols on sheets."""

from typing import Annotated

from typer import Argument, Exit, Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import Keep, Name, ReplaceFiles, Save
from latticedb.cli.session import Session
from latticedb.options import KEEP


def spot(
    session: Session,
    name: Name,
    sheets: Annotated[
        list[str], Argument(metavar="SHEET…", help="Images, TIFF or PDF files, or folders.")
    ],
    counts: Annotated[
        bool, Option("--counts", help="Print only the counts for each sheet and class.")
    ] = False,
    marked: Annotated[
        str | None, Option(metavar="FOLDER", help="Write a marked-up copy of each sheet here.")
    ] = None,
    coco: Annotated[
        str | None, Option(metavar="FILE", help="Write the boxes as COCO JSON.")
    ] = None,
    replace: ReplaceFiles = False,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="X0,Y0,X1,Y1", help="Leave out a legend or title block. Repeatable."),
    ] = None,
    keep: Keep = KEEP,
    save: Save = True,
) -> None:
    """Find and count symbols on whole drawings."""
    from latticedb.spotting.reports import BOX_COLUMNS, COUNT_COLUMNS, box_rows, count_rows

    found = session.db.spot(
        name,
        sheets,
        exclude=exclude or (),
        marked=marked,
        coco=coco,
        replace=replace,
        keep=keep,
        save=save,
    )
    if not counts:
        session.rows(
            BOX_COLUMNS, (dict(zip(BOX_COLUMNS, row, strict=True)) for row in box_rows(found))
        )
    if not counts and session.format is Format.TABLE:
        session.print()
    if counts or session.format is Format.TABLE:
        session.rows(
            COUNT_COLUMNS, (dict(zip(COUNT_COLUMNS, row, strict=True)) for row in count_rows(found))
        )
    for one in found:
        if not one.hits and not one.error:
            session.tell(f"Found no symbol on {one.sheet}.")
    if errors := [one.error for one in found if one.error]:
        for error in errors:
            session.tell(f"Error: {error}")
        raise Exit(1)
