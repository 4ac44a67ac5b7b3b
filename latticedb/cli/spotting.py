"""The command that finds symbols on sheets."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Exit, Option

from latticedb.cli.output import Format
from latticedb.cli.parameters import Jobs, Keep, Name, ReplaceFiles, Save, Scheduler
from latticedb.cli.session import Session
from latticedb.errors import InputError
from latticedb.options import KEEP, By, Size


def spot(
    session: Session,
    name: Name,
    sheets: Annotated[
        list[str], Argument(metavar="SHEET…", help="Images, TIFF or PDF files, or folders.")
    ],
    counts: Annotated[
        bool, Option("--counts", help="Print only the counts for each sheet and class.")
    ] = False,
    totals: Annotated[
        bool, Option("--totals", help="Print only each class's count over all sheets.")
    ] = False,
    by: Annotated[
        list[By] | None, Option(help="Split the counts and totals by this too. Repeatable.")
    ] = None,
    area: Annotated[
        list[str] | None,
        Option(metavar="NAME=[SHEET:]BOX", help="Name an area to count by. Repeatable."),
    ] = None,
    doubtful: Annotated[
        bool, Option("--doubtful", help="Also list near misses, which are not counted.")
    ] = False,
    size: Annotated[
        Size | None,
        Option(
            help="Seek examples at their own size or at any. Default: same if cut from a sheet."
        ),
    ] = None,
    marked: Annotated[
        str | None, Option(metavar="FOLDER", help="Write a marked-up copy of each sheet here.")
    ] = None,
    marked_pdf: Annotated[
        str | None, Option(metavar="FILE", help="Write the sheets as one PDF, hits as annotations.")
    ] = None,
    coco: Annotated[
        str | None, Option(metavar="FILE", help="Write the boxes as COCO JSON.")
    ] = None,
    replace: ReplaceFiles = False,
    exclude: Annotated[
        list[str] | None,
        Option(
            metavar="[SHEET:]X0,Y0,X1,Y1", help="Leave out a legend or title block. Repeatable."
        ),
    ] = None,
    keep: Keep = KEEP,
    save: Save = True,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find and count symbols on whole drawings."""
    from latticedb.options import NEGATIVE
    from latticedb.spotting import reports

    if counts and totals:
        raise InputError("--counts and --totals print different tables. Choose one.")
    fields = reports.checked_by(by or (), bool(area))
    found = session.db.spot(
        name,
        sheets,
        exclude=exclude or (),
        area=area or (),
        by=fields,
        size=size,
        doubtful=doubtful,
        marked=marked,
        marked_pdf=marked_pdf,
        coco=coco,
        replace=replace,
        keep=keep,
        save=save,
        jobs=jobs,
        scheduler=scheduler,
    )
    classes = [label for label in session.db.lattice(name).content.classes if label != NEGATIVE]
    tables: list[tuple[Sequence[str], Sequence[Sequence[object]]]] = [
        (reports.BOX_COLUMNS, reports.box_rows(found)),
        (reports.count_columns(fields), reports.count_rows(found, classes, fields)),
        (reports.total_columns(fields), reports.total_rows(found, classes, fields)),
    ]
    if len(found) == 1 and not totals:
        tables.pop()  # the totals of one sheet would repeat its counts
    if totals:
        tables = tables[2:]
    elif counts:
        tables = tables[1:]
    # A person also gets the summaries that follow. CSV and JSON hold only the table asked for.
    if session.format is not Format.TABLE:
        tables = tables[:1]
    for number, (columns, rows) in enumerate(tables):
        if number:
            session.print()
        session.rows(columns, (dict(zip(columns, row, strict=True)) for row in rows))
    for one in found:
        if not reports.count_hits(one.hits) and not one.error:
            session.tell(f"Found no symbol on {one.sheet}.")
    if errors := [one.error for one in found if one.error]:
        for error in errors:
            session.tell(f"Error: {error}")
        raise Exit(1)
