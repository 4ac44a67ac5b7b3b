"""The classes of a count: discovering, teaching and tidying them, and undoing any of that."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from latticedb.database.reviews import Mark, checked_mark
from latticedb.errors import NotFoundError
from latticedb.explorer import curating, teaching
from latticedb.explorer.counting import Count, HeldSheet, Lesson, file_name
from latticedb.explorer.curating import Reversal
from latticedb.formats.images import png_bytes, read_colours
from latticedb.images.cleaning import reduced
from latticedb.serialise import from_builtins, to_builtins
from latticedb.spotting.boxes import Box
from latticedb.web.jobs import Job, collecting_notices, one_sheet_at_a_time, run_streaming
from latticedb.web.parameters import Db, Name
from latticedb.web.shelf import Sheet, Sheets
from latticedb.web.uploads import on_disk

_THUMBNAIL_SIDE = 256  # pixels at most
router = APIRouter()


@dataclass(frozen=True)
class Learnt:
    """The result of a change: how many examples were added and replaced, and how to undo it."""

    undo: dict[str, Any] | None
    """For the route `teach/undo`. None if nothing was changed."""
    added: int
    replaced: int
    notices: list[str]


def _learning(request: Request, work: Callable[[Job], Reversal | None]) -> Response:
    """Run a change to a classifier as a streamed job, whose result is a `Learnt`."""

    def learn(job: Job) -> Learnt:
        reversal = work(job)
        if reversal is None:
            return Learnt(None, 0, 0, job.notices)
        step = reversal.step
        return Learnt(to_builtins(reversal), len(step.added), len(step.replaced), job.notices)

    return run_streaming(request, learn)


@router.post("/discover", response_model=Learnt)
def discover(db: Db, name: Name, sheets: Sheets, request: Request) -> Response:
    """Make a classifier of the figures that the sheets repeat."""

    def work(job: Job) -> Reversal | None:
        # Discovery reads files. Each has a folder of its own, since two may share a name.
        names = {one.digest: f"{one.digest}/{_base_name(one)}" for one in sheets}
        contents = {names[one.digest]: one.content for one in sheets}
        with one_sheet_at_a_time(), on_disk(contents) as folder:
            held = {(folder.path / names[one.digest], one.index): one for one in sheets}
            reversal = curating.discover(db, name, held)
        # The notices name temporary files. The count gives the same ones under the sheets' names.
        job.notices.clear()
        return reversal

    return _learning(request, work)


def _base_name(sheet: HeldSheet) -> str:
    return PurePosixPath(file_name(sheet.name)).name


@router.post("/teach/legend", response_model=Learnt)
def teach_legend(
    db: Db,
    name: Name,
    sheets: Sheets,
    sheet: Sheet,
    box: str,
    request: Request,
    first: bool = False,
) -> Response:
    """The `first` legend makes the classifier. A later one names its classes."""

    def work(_: Job) -> Reversal:
        with one_sheet_at_a_time():
            return curating.name_from_legend(db, name, sheets, sheet, Box.of(box), first)

    return _learning(request, work)


@router.post("/teach/class", response_model=Learnt)
def change_classes(
    db: Db,
    name: Name,
    sheets: Sheets,
    label: Annotated[list[str], Query()],
    request: Request,
    new: str | None = None,
) -> Response:
    """Rename classes, or merge them into another. Without a `new` name they are dropped."""
    return _learning(request, lambda _: curating.change_classes(db, name, sheets, label, new))


@router.post("/teach/box", response_model=Learnt)
def teach_box(
    db: Db, name: Name, sheet: Sheet, mark: Mark, request: Request, first: bool = False
) -> Response:
    """The `first` box makes the classifier."""
    mark = checked_mark(mark)
    lessons = [Lesson(sheet, mark.box, mark.label)]

    def work(_: Job) -> Reversal:
        return Reversal(teaching.teach(db, name, lessons, first), made_classifier=first)

    return _learning(request, work)


@router.post("/teach/review", response_model=Learnt)
def teach_review(db: Db, name: Name, sheets: Sheets, request: Request) -> Response:
    def work(_: Job) -> Reversal:
        return Reversal(teaching.teach(db, name, Count.of(db, name, sheets).lessons))

    return _learning(request, work)


@router.post("/teach/undo")
def undo_teaching(db: Db, name: Name, undo: dict[str, Any]) -> list[str]:
    """Returns any notices."""
    with collecting_notices() as notices:
        # It holds images, which msgspec wrote as base64 and pydantic would not decode.
        curating.reverse(db, name, from_builtins(Reversal, undo))
    return notices


@router.get("/symbol")
def symbol(db: Db, name: Name, label: str) -> Response:
    """The first example of a class."""
    examples = db._client.content(name).examples
    example = next((one for one in examples if one.label == label and one.source is None), None)
    if example is None:
        raise NotFoundError(f"{name!r} has no example of {label!r}.")
    picture = reduced(read_colours(example.raw), _THUMBNAIL_SIDE)
    return Response(png_bytes(picture), media_type="image/png")
