"""Reviews: a person's corrections of the symbols that were found on a sheet.

A hit is a detection: a box and a class that the classifier found. A mark is a manual annotation: a
box with a person's verdict. A page's review is the list of its marks, which overrule the hits.

A review is stored as a *note* of the classifier: a JSON value that the store keeps beside a
lattice, under a key. Its key has the digest of the file and the number of the page.

Marks refer to boxes, not to hits, so they still hold after the classifier has learnt more.
Two marks are "at the same place" if either box contains the centre of the other.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.database.client import Client
from latticedb.database.handover import REVIEWS
from latticedb.errors import InputError, StaleError
from latticedb.formats.disk import naming
from latticedb.formats.names import clean_text
from latticedb.messages import counted
from latticedb.options import NEGATIVE
from latticedb.serialise import from_builtins, to_builtins
from latticedb.spotting.areas import Area, with_area
from latticedb.spotting.boxes import Box, Hit, HitStatus, paired_overlaps, sides
from latticedb.spotting.reports import Spotted
from latticedb.spotting.sheets import Sheet

_MIN_IOU = 0.5  # intersection over union, as when spotting is scored
_EXACT_MATCH_PRIORITY = 2  # above any other pair's: its IoU is below 1, and its bonus at most 1


class Verdict(StrEnum):
    COUNTED = "counted"
    """The box holds a symbol of this class: a hit accepted or renamed, or one that was missed."""
    REJECTED = "rejected"
    """It holds none of this class. It may hold one of a class that is taught later."""
    EXCLUDED = "excluded"
    """Nothing centred in the box counts. It has no class."""
    AREA = "area"
    """The box is an area to count by, such as a room. The mark's label is its name."""


@dataclass(frozen=True)
class Mark:
    """One judgement by a reviewer about a box on a page. The box is in pixels."""

    verdict: Verdict
    box: Box
    label: str = ""

    @property
    def is_about_a_symbol(self) -> bool:
        return self.verdict in (Verdict.COUNTED, Verdict.REJECTED)


@dataclass(frozen=True)
class ReviewChange:
    """Marks to add to a page and to remove from it.

    `seen` is the review as the sender last saw it, by which a colleague's later marks are noticed.
    """

    add: Sequence[Mark] = ()
    remove: Sequence[Mark] = ()
    seen: Sequence[Mark] = ()
    """The marks in `remove` count as seen too."""
    exact: bool = False
    """Remove only what is listed. Otherwise, a new mark also replaces seen ones at its place."""


@dataclass(frozen=True)
class ReviewOutcome:
    """What `change_review` did."""

    undo: ReviewChange
    """Removes exactly what was added, and adds exactly what was removed."""
    notice: str | None
    """A message, if some places were skipped because another reviewer had changed them."""


@dataclass(frozen=True)
class ReviewedHit:
    """A hit that the classifier `found`, a person's `mark`, or a hit with the mark about it.

    It is `excluded` if it lies in a box that the review leaves out of the count. `area` is the name
    of the area that it lies in, such as a room.
    """

    found: Hit | None
    mark: Mark | None
    excluded: bool
    area: str = ""

    @property
    def hit(self) -> Hit:
        """The hit as it is reported: as found, or with the mark's class and box."""
        if self.mark is None:
            assert self.found
            return replace(self.found, area=self.area) if self.area else self.found
        judged = Hit(self.mark.label, *self.mark.box, 1.0, HitStatus.COUNTED, area=self.area)
        if self.found is None:
            return judged
        return replace(judged, text=self.found.text, colour=self.found.colour)

    @property
    def is_reported(self) -> bool:
        """Whether the hit is reported, being neither excluded nor rejected."""
        return not self.excluded and not (self.mark and self.mark.verdict is Verdict.REJECTED)

    @property
    def label_to_teach(self) -> str | None:
        """The right label if the classifier was wrong here: a class, or `NEGATIVE` for none."""
        if self.mark is None or self.excluded:
            return None
        predicted = self.found.label if self.found and self.found.counted else NEGATIVE
        correct = self.mark.label if self.is_reported else NEGATIVE
        return None if predicted == correct else correct


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def page_key(digest: str, index: int) -> str:
    """The key of the note that holds a page's review. `index` counts from 0."""
    return f"{REVIEWS}{digest}/{index + 1}"


def read_reviews(client: Client, name: str, digest: str = "") -> dict[str, list[Mark]]:
    """The marks by `page_key`: of one file, or of all."""
    return {key: _marks_in_note(note) for key, note in client.notes(name, REVIEWS + digest).items()}


def change_review(client: Client, name: str, key: str, change: ReviewChange) -> ReviewOutcome:
    """Make the change at each place where the review still is as its sender saw it.

    The other places keep what they have. If that leaves nothing to do, a `StaleError` says so.
    """
    change = replace(change, add=[checked_mark(mark) for mark in change.add])
    outcomes = []  # one for each attempt, of which the last is the one that was stored

    def write(note: Any) -> Any:
        marks, outcome = _applied(change, _marks_in_note(note))
        outcomes.append(outcome)
        return to_builtins(marks) or None

    client.change_note(name, key, write)
    outcome = outcomes[-1]
    if outcome.notice and not (outcome.undo.add or outcome.undo.remove):
        raise StaleError(outcome.notice)
    return outcome


def _applied(change: ReviewChange, stored: list[Mark]) -> tuple[list[Mark], ReviewOutcome]:
    """The marks after the change, and its outcome.

    This is compare-and-swap for each place on the page: a place is changed only if its stored marks
    are those that the sender saw.
    """
    seen = {*change.seen, *change.remove}
    to_add = set(change.add)
    to_remove = set(change.remove)
    if not change.exact:
        to_remove |= _superseded([*seen], change.add)

    blocked = _blocked(to_remove | to_add, changed_by_others=seen ^ set(stored))
    leaving = to_remove - blocked - to_add
    joining = to_add - blocked - set(stored)
    removed = [mark for mark in stored if mark in leaving]
    added = [mark for mark in dict.fromkeys(change.add) if mark in joining]
    marks = [mark for mark in stored if mark not in leaving] + added

    # Where someone else has already done what the sender wanted, there is nothing to report.
    wanted = (seen - to_remove) | to_add
    notice = _conflict_notice(_at_places_of(blocked, wanted ^ set(marks)))

    # An undo is a change too. It has seen the marks that are now at the places that were changed.
    nearby = _at_places_of(set(marks), {*added, *removed})
    undo = ReviewChange(
        add=removed, remove=added, seen=[mark for mark in marks if mark in nearby], exact=True
    )
    return marks, ReviewOutcome(undo, notice)


def _blocked(involved: set[Mark], changed_by_others: set[Mark]) -> set[Mark]:
    """Those of a change's marks that are at a place which someone else has changed meanwhile."""
    directly_blocked = _at_places_of(involved, changed_by_others)
    # A mark and the one that replaces it may have different boxes, and must stay or go together.
    return _at_places_of(involved, directly_blocked)


def _conflict_notice(disputed: set[Mark]) -> str | None:
    """A message for the sender about the marks that were not changed as asked, if there are any."""
    if not disputed:
        return None
    places = counted(len({mark.box for mark in disputed}), "place")
    return (
        f"Someone else has meanwhile changed the verdict at {places}, "
        "and theirs stays. Look again before you judge."
    )


def _superseded(marks: Sequence[Mark], new: Sequence[Mark]) -> set[Mark]:
    """The marks that a new one contradicts or repeats."""
    confirmations = _confirmations(marks)
    repeated = {
        confirmations[match.other] for match in _matches(_confirmations(new), confirmations)
    }
    judged = {(mark.box, mark.label) for mark in new}
    return repeated | {mark for mark in marks if (mark.box, mark.label) in judged}


def _at_places_of(marks: set[Mark], others: set[Mark]) -> set[Mark]:
    """The marks that may be about the same symbol as one of the others, whatever its class.

    An area is about no symbol, so it shares a place only with itself.
    """
    mine = [mark for mark in marks - others if mark.is_about_a_symbol]
    my_boxes = sides([mark.box for mark in mine])
    their_boxes = sides([mark.box for mark in others if mark.is_about_a_symbol])
    rows, columns = _candidate_pairs(my_boxes, their_boxes)
    is_near = _either_holds_centre(my_boxes[rows], their_boxes[columns])
    return (marks & others) | {mine[row] for row in rows[is_near].tolist()}


def with_classes_changed(
    notes: Mapping[str, Any], new_names: Mapping[str, str | None]
) -> dict[str, Any]:
    """A lattice's notes, with the marks of these classes renamed or, for None, dropped."""
    changed = dict(notes)
    for key in (key for key in notes if key.startswith(REVIEWS)):
        marks = _marks_in_note(notes[key])
        if not any(mark.is_about_a_symbol and mark.label in new_names for mark in marks):
            continue
        renamed = [
            replace(mark, label=label)
            for mark in marks
            if (label := _label_after(mark, new_names)) is not None
        ]
        # "It is no A, but a B" says only "it is a B" once the two are one class.
        rejections = [mark for mark in renamed if mark.verdict is Verdict.REJECTED]
        overruled = {
            rejections[match.mark] for match in _matches(rejections, _confirmations(renamed))
        }
        kept = [mark for mark in dict.fromkeys(renamed) if mark not in overruled]
        if kept:
            changed[key] = to_builtins(kept)
        else:
            del changed[key]
    return changed


def _label_after(mark: Mark, new_names: Mapping[str, str | None]) -> str | None:
    """The mark's new label, or None if it goes. An area keeps its name, even if a class has it."""
    return new_names.get(mark.label, mark.label) if mark.is_about_a_symbol else mark.label


def checked_mark(mark: Mark) -> Mark:
    """The mark with a clean label and a valid box, or an `InputError`."""
    label = "" if mark.verdict is Verdict.EXCLUDED else clean_text(mark.label)
    if mark.verdict is not Verdict.EXCLUDED and label in ("", NEGATIVE):
        named = "area" if mark.verdict is Verdict.AREA else "class"
        raise InputError(f"The {named} has no name. Give it one.")
    return replace(mark, box=Box.of(mark.box), label=label)


def excluded_boxes(marks: Sequence[Mark]) -> list[Box]:
    """The boxes in which nothing counts."""
    return [mark.box for mark in marks if mark.verdict is Verdict.EXCLUDED]


def areas_of(marks: Sequence[Mark]) -> list[Area]:
    """The named areas by which the count is split."""
    return [Area(mark.label, mark.box) for mark in marks if mark.verdict is Verdict.AREA]


def apply_marks(hits: Sequence[Hit], marks: Sequence[Mark]) -> list[ReviewedHit]:
    """Pair the hits with the marks about them, and list all from the top of the page down."""
    left_out = excluded_boxes(marks)
    areas = areas_of(marks)
    marks = [mark for mark in marks if mark.is_about_a_symbol]
    matches = _matches(marks, hits)
    hit_of_mark, unpaired_hits = _greedy_matching(matches, marks, hits)

    # A doubtful hit is not listed where a mark confirms a symbol, since that has ended the doubt.
    confirmed = {match.other for match in matches if marks[match.mark].verdict is Verdict.COUNTED}
    entries: list[tuple[Box, Hit | None, Mark | None]] = [
        (hits[at].box, hits[at], None)
        for at in unpaired_hits
        if hits[at].counted or at not in confirmed
    ]
    entries += [(mark.box, hit_of_mark.get(at), mark) for at, mark in enumerate(marks)]
    entries.sort(key=lambda entry: (entry[0].y0, entry[0].x0))

    reviewed = []
    for box, hit, mark in entries:
        is_excluded = any(excluded.holds_centre(box) for excluded in left_out)
        area = with_area(Hit("", *box), areas).area if areas else ""
        reviewed.append(ReviewedHit(hit, mark, is_excluded, area))
    return reviewed


def _greedy_matching(
    matches: Sequence["_Match"], marks: Sequence[Mark], hits: Sequence[Hit]
) -> tuple[dict[int, Hit], set[int]]:
    """Take the best matches first, and use no hit or mark twice.

    It returns the hit for the index of each paired mark, and the indices of the unpaired hits.
    """

    def priority(match: _Match) -> float:
        if match.overlap == 1:
            return _EXACT_MATCH_PRIORITY
        # A mark that confirms a symbol prefers a counted hit to a doubtful one. Otherwise both the
        # mark and that hit would be counted.
        both_count = marks[match.mark].verdict is Verdict.COUNTED and hits[match.other].counted
        return match.overlap + (1 if both_count else 0)

    hit_of_mark: dict[int, Hit] = {}
    unpaired_hits = set(range(len(hits)))
    for match in sorted(matches, key=priority, reverse=True):
        if match.mark not in hit_of_mark and match.other in unpaired_hits:
            hit_of_mark[match.mark] = hits[match.other]
            unpaired_hits.remove(match.other)
    return hit_of_mark, unpaired_hits


def reviewer(client: Client, name: str) -> Callable[[Sheet, Spotted], Spotted]:
    """A function that applies a sheet's stored review to the hits that were found on it.

    That function raises `DamagedError` if the review is damaged.
    """
    reviews = client.stored_notes(name, REVIEWS)

    @cache
    def digest(path: Path) -> str:
        with naming(path), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def review(sheet: Sheet, found: Spotted) -> Spotted:
        marks = (
            _marks_in_note(reviews.get(page_key(digest(sheet.path), sheet.index)))
            if reviews
            else []
        )
        if not marks:
            return found
        client.notify(f"{sheet.name}: applied its review, of {counted(len(marks), 'mark')}.")
        hits = tuple(one.hit for one in apply_marks(found.hits, marks) if one.is_reported)
        return replace(found, hits=hits, excluded=(*found.excluded, *excluded_boxes(marks)))

    return review


def _marks_in_note(note: Any) -> list[Mark]:
    return from_builtins(list[Mark], note or [])


def _confirmations(marks: Sequence[Mark]) -> list[Mark]:
    """The marks that confirm a symbol, as opposed to rejections, exclusions and areas."""
    return [mark for mark in marks if mark.verdict is Verdict.COUNTED]


class _Match(NamedTuple):
    """The index of a mark, the index of what it is about, and their intersection over union."""

    mark: int
    other: int
    overlap: float


def _matches(marks: Sequence[Mark], others: Sequence[Hit | Mark]) -> list[_Match]:
    """Every pair of a mark and a hit, or another mark, that it is about.

    A rejection is about an overlapping box of its own class. A mark that counts a symbol is about
    an overlapping box of any class, and about a box of its own class at roughly its place.
    """
    my_boxes = sides([mark.box for mark in marks])
    their_boxes = sides([one.box for one in others])
    rows, columns = _candidate_pairs(my_boxes, their_boxes)
    overlap = paired_overlaps(my_boxes[rows], their_boxes[columns])
    my_labels = np.array([mark.label for mark in marks], object)
    same_class = my_labels[rows] == np.array([one.label for one in others], object)[columns]
    is_confirmation = np.array([mark.verdict is Verdict.COUNTED for mark in marks], bool)[rows]
    # A box drawn by hand may be much looser than the one that is found there later.
    holds_centre = _either_holds_centre(my_boxes[rows], their_boxes[columns])
    is_close_match = (overlap >= _MIN_IOU) & (same_class | is_confirmation)
    is_loose_match = same_class & is_confirmation & holds_centre
    is_match = is_close_match | is_loose_match
    return [
        *map(
            _Match, rows[is_match].tolist(), columns[is_match].tolist(), overlap[is_match].tolist()
        )
    ]


def _candidate_pairs(these: Floats, those: Floats) -> tuple[Ints, Ints]:
    """Indices of the pairs of boxes in which one's centre lies within reach of the other.

    Both arrays have rows (x0, y0, x1, y1). The pairs include all that overlap by half, so the rest
    need never be compared.
    """
    if not len(these) or not len(those):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    rows, columns = _centres_within_reach(these, those)
    more_columns, more_rows = _centres_within_reach(those, these)
    # Each pair is packed into one integer, so that the union removes the duplicates.
    pairs = np.union1d(rows * len(those) + columns, more_rows * len(those) + more_columns)
    return pairs // len(those), pairs % len(those)


def _centres_within_reach(boxes: Floats, others: Floats) -> tuple[Ints, Ints]:
    """Index pairs whose centres differ, in x and y, by at most half the first's longer side."""
    reach = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 2
    near = KDTree(_centres(others)).query_ball_point(_centres(boxes), reach, p=np.inf)
    rows = np.repeat(np.arange(len(boxes)), [*map(len, near)])
    return rows, np.fromiter(chain.from_iterable(near), np.int64)


def _either_holds_centre(these: Floats, those: Floats) -> Bools:
    """Row by row, whether either of the two boxes contains the other's centre."""

    def holds(boxes: Floats, centres: Floats) -> Bools:
        return np.asarray(((boxes[:, :2] <= centres) & (centres < boxes[:, 2:])).all(axis=1))

    return holds(these, _centres(those)) | holds(those, _centres(these))


def _centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
