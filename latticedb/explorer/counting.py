"""A count of symbols that someone is working on in the explorer.

Each page of an uploaded file is a `HeldSheet`. `search` spots the symbols on one sheet, and caches
the hits on it. A `Count` lays the stored reviews over the sheets' hits. From that come the totals,
the files to download, and the lessons: the boxes where the classifier was wrong.
"""

import json
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, Self

from latticedb.content import Content
from latticedb.database.connection import Database
from latticedb.database.reviews import (
    Mark,
    ReviewedHit,
    apply_marks,
    areas_of,
    digest_of,
    excluded_boxes,
    page_key,
    read_reviews,
)
from latticedb.draw.palette import Colour
from latticedb.errors import InputError
from latticedb.explorer.captions import Caption, thumbnail_of
from latticedb.explorer.serving import version_of
from latticedb.formats.images import page_count
from latticedb.formats.spreadsheet import csv_download
from latticedb.formats.stamps import with_stamp
from latticedb.messages import some
from latticedb.options import NEGATIVE, By
from latticedb.spotting import reports
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.identity import Site, examples_by_site, legends_on
from latticedb.spotting.markup import hit_colours, marked_pdf
from latticedb.spotting.reports import Spotted
from latticedb.spotting.sheets import Page, open_page
from latticedb.spotting.spotter import Spotter

State = Literal["waiting", "searched", "stale", "unreadable"]
Download = Literal["totals.csv", "counts.csv", "boxes.csv", "coco.json", "marked.pdf"]

# Decoded pages in memory: the one being taught from, and the one being searched. A page of the
# paper size A0 takes 420 MB.
_OPEN_PAGES = 2
_OPENING = threading.Lock()  # several requests may ask for a page at once, and one should decode it


class CachedSearch(NamedTuple):
    """A page's hits, and the `version_of` the classifier that found them."""

    version: str | None
    hits: list[Hit]


@dataclass(eq=False)
class HeldSheet:
    """One page of a file that is held in memory. `content` and `digest` are the whole file's."""

    content: bytes = field(repr=False)
    digest: str
    index: int
    name: str
    size: tuple[int, int] | None = None
    page_digest: str = ""
    """The digest of what the page shows. It and `size` are known once the page has been opened."""
    thumbnail: bytes = field(default=b"", repr=False)
    """A thumbnail, as in a `Caption`."""
    error: str | None = None
    notice: str | None = None
    searches: dict[str, CachedSearch] = field(default_factory=dict)
    """The last search of this page by each classifier, under the classifier's name."""
    handle: str = ""
    """The id by which the browser refers to the file, once the server holds it."""

    @property
    def key(self) -> str:
        """The key under which the page's review is stored."""
        return page_key(self.digest, self.index)

    def open(self) -> Page:
        """Decode the page. The first call also records its size, digest and thumbnail."""
        try:
            with _OPENING:
                page = _open_cached(self)
        except InputError as error:
            self.error = f"{self.name}: {error}"
            raise InputError(self.error) from error
        if self.size is None:
            self.page_digest = page.digest
            self.thumbnail = thumbnail_of(page.colours)
            self.notice = page.notice
            self.size = page.shape[1], page.shape[0]
        return page

    def caption(self) -> Caption:
        if self.size is None:
            self.open()
        assert self.size
        return Caption(self.name, self.size, self.thumbnail)

    def last_search(self, name: str) -> CachedSearch:
        """This classifier's last search. It has no version if the page has not been searched."""
        return self.searches.get(name, CachedSearch(None, []))

    def relabel(self, name: str, new_names: Mapping[str, str | None], version: str | None) -> None:
        """Rename the hits of these classes or, for None, drop them.

        They are then as good as a search by this `version` of the classifier, if one is given.
        """
        old_version, hits = self.searches[name]
        labels = (new_names.get(hit.label, hit.label) for hit in hits)
        kept = [replace(hit, label=new) for hit, new in zip(hits, labels, strict=True) if new]
        self.searches[name] = CachedSearch(version or old_version, kept)

    def site(self, box: Box) -> Site:
        """Where an example cut along this box would come from. The page must have been opened."""
        assert self.size
        width, height = self.size
        return Site(self.page_digest, box.within((height, width)))


class Lesson(NamedTuple):
    """A labelled training example that is still to be cut from a sheet.

    The label is a class, or `NEGATIVE` for a false hit (a hard negative example).
    """

    sheet: HeldSheet
    box: Box
    label: str


def file_name(sheet_name: str) -> str:
    """The sheet's name without its page number: "plan.pdf#2" gives "plan.pdf"."""
    return re.sub(r"#\d+$", "", sheet_name)


def sheets_of_file(name: str, content: bytes) -> list[HeldSheet]:
    """A sheet for each page of the file. One that cannot be opened is one sheet with an `error`."""
    digest = digest_of(content)
    try:
        count = page_count(content)
    except InputError as error:
        return [HeldSheet(content, digest, 0, name, error=f"{name}: {error}")]
    names = [f"{name}#{page}" for page in range(1, count + 1)] if count > 1 else [name]
    return [HeldSheet(content, digest, *each) for each in enumerate(names)]


def search(db: Database, name: str, sheet: HeldSheet) -> None:
    """Spot symbols on the sheet, and record on it the hits or the `error`."""
    before = db._client.store.head(name)
    lattice = db._client.classifier(name)
    # A classifier from an older release is trained again on first use, and the result cannot always
    # be stored. `Count` compares versions with the store, so in that case the hits get the stored
    # classifier's version. Otherwise they would count as stale for ever.
    is_stored = lattice.head.key == db._client.store.head(name).key
    version = version_of(lattice.head if is_stored else before)
    spotter = _spotter(lattice.content)
    try:
        page = sheet.open()
    except InputError:
        return
    hits = spotter.spot(page, lattice, doubtful=True, progress=db._client.progress)
    sheet.searches[name] = CachedSearch(version, hits)


@dataclass(frozen=True)
class ReviewedSheet:
    """A sheet with its hits and its review's marks. It is "stale" if the hits are outdated."""

    sheet: HeldSheet
    state: State
    marks: list[Mark]
    hits: list[Hit]
    legends: Sequence[Box] = ()

    @cached_property
    def reviewed_hits(self) -> list[ReviewedHit]:
        return apply_marks(self.hits, self.marks)

    @cached_property
    def spotted(self) -> Spotted:
        """The sheet's result after its review, as `Database.spot` would give it."""
        hits = tuple(one.hit for one in self.reviewed_hits if one.is_reported and one.hit.counted)
        size = self.sheet.size or (0, 0)
        excluded = (*self.legends, *excluded_boxes(self.marks))
        areas = tuple(areas_of(self.marks))
        name = self.sheet.name
        return Spotted(name, *size, hits, self.sheet.error, excluded=excluded, areas=areas)


@dataclass(frozen=True)
class Count:
    """Sheets with their present reviews. `content` is the classifier's, if there is one."""

    sheets: list[ReviewedSheet]
    content: Content | None

    @classmethod
    def of(cls, db: Database, name: str | None, sheets: Sequence[HeldSheet]) -> Self:
        """Without a `name` there is no classifier yet."""
        reviews: dict[str, list[Mark]] = {}
        version = ""
        content = None
        if name is not None:
            head, content = db._client.load(name)
            version = version_of(head)
            for digest in {sheet.digest for sheet in sheets}:
                reviews |= read_reviews(db._client, name, digest)

        def reviewed(sheet: HeldSheet) -> ReviewedSheet:
            searched_version, hits = sheet.last_search(name or "")
            state: State
            if sheet.error:
                state = "unreadable"
            elif searched_version is None:
                state = "waiting"
            elif searched_version == version:
                state = "searched"
            else:
                state = "stale"
            marks = reviews.get(sheet.key, [])
            legends = legends_on(content, sheet.page_digest) if content else ()
            return ReviewedSheet(sheet, state, marks, hits, legends)

        return cls([*map(reviewed, sheets)], content)

    @property
    def classes(self) -> list[str]:
        labels = self.content.classes if self.content else []
        return [label for label in labels if label != NEGATIVE]

    @property
    def colours(self) -> dict[str, Colour]:
        hits = (hit for one in self.sheets for hit in one.spotted.hits)
        return hit_colours(self.content, hits) if self.content else {}

    @property
    def lessons(self) -> list[Lesson]:
        """Where the reviews correct the present classifier, and it has not been told so yet.

        A rejection never removes a class's last example. People box a symbol in a legend, and then
        reject that box only so that it is not counted.
        """
        if self.content is None:
            return []
        wanted = {
            page.sheet.site(one.hit.box): Lesson(page.sheet, one.hit.box, one.label_to_teach)
            for page in self.sheets
            if page.state == "searched"
            for one in page.reviewed_hits
            if one.label_to_teach
        }
        if not wanted:
            return []
        taught = examples_by_site(self.content)
        replaced = {example.name for site in wanted for example in taught.get(site, ())}
        # An example that has a `source` is a synthetic copy, and goes when its original does.
        originals = (example for example in self.content.examples if example.source is None)
        surviving_classes = {example.label for example in originals if example.name not in replaced}
        surviving_classes |= {lesson.label for lesson in wanted.values()}
        lessons = []
        for site, lesson in wanted.items():
            labels = {example.label for example in taught.get(site, ())}
            ends_a_class = lesson.label == NEGATIVE and not labels <= surviving_classes
            if labels != {lesson.label} and not ends_a_class:
                lessons.append(lesson)
        return lessons

    def file(self, kind: Download, by: Sequence[By] = ()) -> bytes:
        """A download. It is refused until the present classifier has searched every page."""
        if unsearched := [
            one.sheet.name for one in self.sheets if one.state in ("waiting", "stale")
        ]:
            raise InputError(f"This classifier has not searched {some(unsearched)}. Search first.")
        searched = [one for one in self.sheets if one.state == "searched"]
        if not searched:
            raise InputError("No page could be read, so there is no count.")
        sheets = [one.spotted for one in searched]
        rows: list[Sequence[object]]
        match kind:
            case "marked.pdf":
                pages = [(one.sheet.content, one.sheet.index, one.spotted) for one in searched]
                return with_stamp(marked_pdf(pages, self.colours))
            case "coco.json":
                return with_stamp(json.dumps(reports.coco(sheets, self.classes)).encode())
            case "totals.csv":
                rows = [reports.total_columns(by), *reports.total_rows(sheets, self.classes, by)]
            case "counts.csv":
                rows = [reports.count_columns(by), *reports.count_rows(sheets, self.classes, by)]
            case "boxes.csv":
                rows = [reports.BOX_COLUMNS, *reports.box_rows(sheets)]
        return csv_download(rows).encode()


@lru_cache(_OPEN_PAGES)
def _open_cached(sheet: HeldSheet) -> Page:
    return open_page(sheet.content, sheet.index)


@lru_cache(1)
def _spotter(content: Content) -> Spotter:
    return Spotter(content)
