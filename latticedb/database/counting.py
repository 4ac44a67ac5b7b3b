"""A count that someone is working on: pages searched one by one, reviewed, and learnt from."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, Self

from latticedb.content import Content
from latticedb.database.connection import Database
from latticedb.database.reviews import (
    Mark,
    Place,
    digest_of,
    page_key,
    places_of,
    read_reviews,
)
from latticedb.database.serving import version_of
from latticedb.errors import InputError
from latticedb.formats.images import page_count
from latticedb.formats.marks import with_mark
from latticedb.formats.samples import Pictures
from latticedb.formats.spreadsheet import csv_text
from latticedb.messages import some
from latticedb.options import NEGATIVE
from latticedb.spotting import reports
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.examples import cut_example
from latticedb.spotting.markup import marked_pdf
from latticedb.spotting.reports import Spotted
from latticedb.spotting.sheets import Page, open_page
from latticedb.spotting.spotter import Spotter

State = Literal["waiting", "searched", "stale", "unreadable"]
Download = Literal["totals.csv", "counts.csv", "boxes.csv", "coco.json", "marked.pdf"]

_OPEN_PAGES = 2  # the one on screen, and the one being searched; A0 takes 140 MB
_OPENING = threading.Lock()  # many thumbnails ask for a page at once, and one should decode it


@dataclass(eq=False)
class HeldSheet:
    """A page of a file in memory, with its last search by each classifier's name."""

    content: bytes = field(repr=False)
    digest: str
    index: int
    name: str
    size: tuple[int, int] | None = None
    error: str | None = None
    searches: dict[str, tuple[str, list[Hit]]] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return page_key(self.digest, self.index)

    def open(self) -> Page:
        try:
            with _OPENING:
                page = _opened(self)
        except InputError as error:
            self.error = f"{self.name}: {error}"
            raise InputError(self.error) from error
        self.size = page.pixels.shape[1], page.pixels.shape[0]
        return page

    def example_name(self, box: Box) -> str:
        """As `train --boxes` names it."""
        return f"{self.name}@{','.join(map(str, box))}"


def hold(name: str, content: bytes) -> list[HeldSheet]:
    """A file that cannot be opened is one sheet, with an `error`."""
    digest = digest_of(content)
    try:
        count = page_count(content)
    except InputError as error:
        return [HeldSheet(content, digest, 0, name, error=f"{name}: {error}")]
    names = [f"{name}#{page}" for page in range(1, count + 1)] if count > 1 else [name]
    return [HeldSheet(content, digest, *each) for each in enumerate(names)]


def search(db: Database, name: str, sheet: HeldSheet) -> None:
    """Keep its hits, or its `error`."""
    before, lattice = db._client.store.head(name), db._client.classifier(name)
    # One that was learnt again in memory alone has a key of its own, and stands for the stored one.
    is_stored = lattice.head.key == db._client.store.head(name).key
    version = version_of(lattice.head if is_stored else before)
    spotter = _spotter(lattice.content)
    try:
        page = sheet.open()
    except InputError:
        return
    hits = spotter.spot(page, lattice, doubtful=True, progress=db._client.progress)
    sheet.searches[name] = version, hits


def teach(
    db: Database, name: str, lessons: Sequence[tuple[HeldSheet, Box, str]], first: bool = False
) -> list[str]:
    """Add what is in these boxes under these classes, or train on them if they are the `first`.

    Returns the names of the examples that took no other's place.
    """
    cuts = {
        sheet.example_name(box): (label, cut_example(sheet.open(), box))
        for sheet, box, label in lessons
    }
    if not cuts:
        raise InputError("The review holds nothing that the classifier has not learnt.")
    labels, images = zip(*cuts.values(), strict=True)
    pictures = Pictures(tuple(cuts), labels, images)
    if first:
        db.train(name, pictures)
        return []
    known = db.lattice(name).content.places
    db.add(name, pictures, replace=True)
    return [example for example in cuts if example not in known]


@dataclass(frozen=True)
class ReviewedSheet:
    sheet: HeldSheet
    state: State
    marks: list[Mark]
    hits: list[Hit]

    @cached_property
    def places(self) -> list[Place]:
        return places_of(self.hits, self.marks)

    @property
    def spotted(self) -> Spotted:
        """What `spot` gives for it."""
        hits = tuple(place.hit for place in self.places if place.stands and place.hit.counted)
        return Spotted(self.sheet.name, *(self.sheet.size or (0, 0)), hits, self.sheet.error)


@dataclass(frozen=True)
class Count:
    """Sheets under their reviews as those are now. `taught` is each example's class, by name."""

    sheets: list[ReviewedSheet]
    taught: dict[str, str | None]

    @classmethod
    def of(cls, db: Database, name: str | None, sheets: Sequence[HeldSheet]) -> Self:
        """Without a `name` there is no classifier yet."""
        reviews: dict[str, list[Mark]] = {}
        version, taught = "", {}
        if name is not None:
            head, content = db._client.load(name)
            version, taught = version_of(head), {one.name: one.label for one in content.examples}
            for digest in {sheet.digest for sheet in sheets}:
                reviews |= read_reviews(db._client, name, digest)

        def reviewed(sheet: HeldSheet) -> ReviewedSheet:
            by, hits = sheet.searches.get(name or "", (None, []))
            state: State = "waiting" if by is None else "searched" if by == version else "stale"
            marks = reviews.get(sheet.key, [])
            return ReviewedSheet(sheet, "unreadable" if sheet.error else state, marks, hits)

        return cls([*map(reviewed, sheets)], taught)

    @property
    def classes(self) -> list[str]:
        return sorted(label for label in {*self.taught.values()} if label and label != NEGATIVE)

    @property
    def lessons(self) -> list[tuple[HeldSheet, Box, str]]:
        """Where the reviews correct the present classifier, and it has not been told so yet."""
        return [
            (one.sheet, place.hit.box, place.lesson)
            for one in self.sheets
            if one.state == "searched"
            for place in one.places
            if place.lesson
            and place.lesson != self.taught.get(one.sheet.example_name(place.hit.box))
        ]

    def file(self, kind: Download) -> bytes:
        """Never of a part of the pages, or of several versions of the classifier."""
        if behind := [one.sheet.name for one in self.sheets if one.state in ("waiting", "stale")]:
            raise InputError(f"This classifier has not searched {some(behind)}. Search first.")
        read = [one for one in self.sheets if one.state == "searched"]
        if not read:
            raise InputError("No page could be read, so there is no count.")
        sheets = [one.spotted for one in read]
        match kind:
            case "marked.pdf":
                pages = ((one.sheet.content, one.sheet.index, one.spotted) for one in read)
                return with_mark(marked_pdf(pages))
            case "coco.json":
                return with_mark(json.dumps(reports.coco(sheets, self.classes)).encode())
            case "totals.csv":
                rows = [reports.TOTAL_COLUMNS, *reports.total_rows(sheets, self.classes)]
            case "counts.csv":
                rows = [reports.COUNT_COLUMNS, *reports.count_rows(sheets, self.classes)]
            case "boxes.csv":
                rows = [reports.BOX_COLUMNS, *reports.box_rows(sheets)]
        return csv_text(rows).encode()


@lru_cache(_OPEN_PAGES)
def _opened(sheet: HeldSheet) -> Page:
    return open_page(sheet.content, sheet.index)


@lru_cache(1)
def _spotter(content: Content) -> Spotter:
    return Spotter(content)
