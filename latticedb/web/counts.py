"""A count as the page shows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from latticedb.database.reviews import Mark, ReviewedHit
from latticedb.draw.palette import hex_colour
from latticedb.explorer.counting import Count, ReviewedSheet, State
from latticedb.explorer.curating import is_unnamed
from latticedb.options import NEGATIVE, By
from latticedb.spotting.boxes import Box, HitStatus
from latticedb.spotting.reports import count_hits, total_rows


@dataclass(frozen=True)
class PageInBrief:
    """A page's entry in the list of pages. `digest` is its file's handle.

    `count` is its counted symbols. `unchecked` is its hits without a verdict, of which `doubtful`
    are near misses.
    """

    name: str
    digest: str
    index: int
    state: State
    error: str | None
    notice: str | None
    count: int
    unchecked: int
    doubtful: int


@dataclass(frozen=True)
class Finding:
    """A hit as the classifier found it, before any review."""

    box: Box
    label: str
    status: HitStatus
    confidence: float
    text: str


@dataclass(frozen=True)
class PlaceShown:
    """A hit, a reviewer's mark, or a hit with the mark about it."""

    found: Finding | None
    mark: Mark | None


@dataclass(frozen=True)
class SplitCount:
    """How many of a class have these values of the fields that the count is split by."""

    label: str
    values: list[str]
    count: int


@dataclass(frozen=True)
class Lessons:
    """How many examples the reviews could still teach the classifier, of each kind."""

    symbols: int
    false_hits: int


@dataclass(frozen=True)
class CountShown:
    """Every page in brief, and in full the page whose index is `at`.

    `counts` are that page's and `totals` all the pages', by class. `shares` are the totals split by
    the fields that the user chose.
    """

    pages: list[PageInBrief]
    at: int
    size: tuple[int, int] | None
    places: list[PlaceShown]
    zones: list[Mark]
    """The page's areas: those that are left out, and those that have a name."""
    counts: list[tuple[str, int]]
    totals: list[tuple[str, int]]
    classes: list[str]
    """In the order of their examples, which puts discovery's likeliest first."""
    unnamed: list[str]
    shares: list[SplitCount]
    colours: list[tuple[str, str]]
    lessons: Lessons


def count_shown(count: Count, at: int, by: Sequence[By]) -> CountShown:
    shown = count.sheets[at]
    spotted = [one.spotted for one in count.sheets]
    is_negative = Counter(lesson.label == NEGATIVE for lesson in count.lessons)
    split = total_rows(spotted, by=by) if by else []
    totals = {str(label): int(total) for label, total in total_rows(spotted, count.classes)}
    learnt = [one.label for one in count.content.examples] if count.content else []
    classes = [str(label) for label in dict.fromkeys([*learnt, *totals]) if label in totals]
    return CountShown(
        pages=[_page_in_brief(one) for one in count.sheets],
        at=at,
        size=shown.sheet.size,
        places=[_shown_hit(reviewed) for reviewed in shown.reviewed_hits],
        zones=[mark for mark in shown.marks if not mark.is_about_a_symbol],
        counts=[*count_hits(shown.spotted.hits).items()],
        totals=[*totals.items()],
        classes=classes,
        unnamed=[*filter(is_unnamed, classes)],
        shares=[SplitCount(str(row[0]), [*map(str, row[1:-1])], int(row[-1])) for row in split],
        colours=[(label, hex_colour(colour)) for label, colour in count.colours.items()],
        lessons=Lessons(symbols=is_negative[False], false_hits=is_negative[True]),
    )


def _page_in_brief(one: ReviewedSheet) -> PageInBrief:
    unchecked = [
        reviewed.hit for reviewed in one.reviewed_hits if reviewed.is_reported and not reviewed.mark
    ]
    return PageInBrief(
        name=one.sheet.name,
        digest=one.sheet.handle,
        index=one.sheet.index,
        state=one.state,
        error=one.sheet.error,
        notice=one.sheet.notice,
        count=len(one.spotted.hits),
        unchecked=len(unchecked),
        doubtful=sum(not hit.counted for hit in unchecked),
    )


def _shown_hit(reviewed: ReviewedHit) -> PlaceShown:
    hit = reviewed.found
    found = Finding(hit.box, hit.label, hit.status, hit.confidence, hit.text) if hit else None
    return PlaceShown(found, reviewed.mark)
