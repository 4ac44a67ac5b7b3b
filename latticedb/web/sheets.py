"""Sheets on screen: their pictures, their search, their review and their downloads."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from latticedb.database.reviews import Mark, ReviewChange, ReviewOutcome, change_review
from latticedb.errors import InputError
from latticedb.explorer import counting
from latticedb.explorer.captions import keep_caption
from latticedb.explorer.counting import Count, Download
from latticedb.explorer.reviewed import Likeness, reviews_like, stored_reviews
from latticedb.formats.images import png_bytes, read_region
from latticedb.options import By
from latticedb.spotting.boxes import Box
from latticedb.web.counts import CountShown, count_shown
from latticedb.web.jobs import one_sheet_at_a_time, run_streaming
from latticedb.web.parameters import Db, Name
from latticedb.web.shelf import SharedShelf, Sheet, Sheets
from latticedb.web.uploads import FolderFiles

_LONGEST_SIDE = 3000  # pixels to ask of a picture, which may come with twice as many
router = APIRouter()
Split = Annotated[list[By], Query(default_factory=list)]


@router.post("/sheets")
def upload(shelf: SharedShelf, files: FolderFiles) -> list[str]:
    """Their handles, which other routes take as `digest`. A file that comes twice counts once."""
    names: dict[bytes, str] = {}
    for name, content in files.items():
        names.setdefault(content, name)
    return [shelf.put(name, content) for content, name in names.items()]


@router.get("/region")
def region(
    shelf: SharedShelf, sheet: Sheet, box: str, scale: Annotated[float, Query(gt=0)]
) -> Response:
    """A box of the page, with at least `scale` pixels for each of its own if it has them."""
    pyramid = shelf.pyramids.of(sheet)
    inside = Box.of(Box.of(box).within(pyramid.shape))
    scale = min(scale, _LONGEST_SIDE / max(inside.x1 - inside.x0, inside.y1 - inside.y0))
    picture = read_region(sheet.content, sheet.index, inside, scale) if scale > 1 else None
    if picture is None:
        picture = pyramid.region(inside, scale)
    return Response(png_bytes(picture), media_type="image/png")


@router.post("/search")
def search(db: Db, name: Name, sheet: Sheet, request: Request) -> Response:
    def work(_: object) -> None:
        with one_sheet_at_a_time():
            counting.search(db, name, sheet)

    return run_streaming(request, work)


@router.post("/count")
def count(db: Db, sheets: Sheets, by: Split, lattice: str | None = None, at: int = 0) -> CountShown:
    at = min(max(at, 0), len(sheets) - 1)
    if not sheets[at].size and not sheets[at].error:
        with suppress(InputError):  # it then has its `error`
            sheets[at].open()
    return count_shown(Count.of(db, lattice, sheets), at, by)


@router.post("/review")
def review(db: Db, name: Name, sheet: Sheet, change: ReviewChange) -> ReviewOutcome:
    # The caption is stored first. If it failed after the verdict had been stored, the page would
    # report that verdict as lost.
    keep_caption(db._client, name, sheet.key, sheet.caption())
    return change_review(db._client, name, sheet.key, change)


@router.post("/download")
def download(db: Db, name: Name, sheets: Sheets, kind: Download, by: Split) -> Response:
    content = Count.of(db, name, sheets).file(kind, by)
    return Response(content, media_type="application/octet-stream")


@dataclass(frozen=True)
class ReviewedFile:
    """A file that a classifier has counted, with its numbers of reviewed pages and of marks."""

    lattice: str
    name: str | None
    """A review of format 2 has none until its next verdict."""
    pages: int
    marks: int
    digest: str | None
    """Its handle, if the server holds the file."""


@router.get("/reviewed")
def reviewed(db: Db, shelf: SharedShelf) -> list[ReviewedFile]:
    """The files that the store's classifiers have counted."""
    pages: Counter[tuple[str, str]] = Counter()
    marks: Counter[tuple[str, str]] = Counter()
    names = {}
    for one in stored_reviews(db._client):
        file = one.lattice, one.digest
        pages[file] += 1
        marks[file] += len(one.marks)
        if one.caption:
            names[file] = counting.file_name(one.caption.name)
    return [
        ReviewedFile(
            lattice=lattice,
            name=names.get((lattice, digest)),
            pages=count,
            marks=marks[lattice, digest],
            digest=digest if digest in shelf else None,
        )
        for (lattice, digest), count in pages.items()
    ]


@dataclass(frozen=True)
class RelatedReview:
    """A stored review, and the page that it may be of."""

    lattice: str
    name: str
    digest: str
    index: int
    likeness: Likeness
    marks: list[Mark]


@router.post("/related")
def related(db: Db, sheets: Sheets) -> list[RelatedReview]:
    return [
        RelatedReview(one.lattice, sheet.name, sheet.handle, sheet.index, likeness, one.marks)
        for sheet, one, likeness in reviews_like(sheets, stored_reviews(db._client))
    ]
