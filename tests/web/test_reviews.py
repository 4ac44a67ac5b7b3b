"""Marks against hits, and marks in the store."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import latticedb
from latticedb.database.reviews import (
    Mark,
    ReviewChange,
    Verdict,
    apply_marks,
    change_review,
    digest_of,
    page_key,
    read_reviews,
    with_classes_changed,
)
from latticedb.errors import StaleError
from latticedb.explorer.captions import Caption, thumbnail_of
from latticedb.formats.images import png_bytes
from latticedb.options import NEGATIVE
from latticedb.serialise import to_builtins
from latticedb.spotting.boxes import Box, Hit, HitStatus, overlaps
from tests.web.serving import copy, sheet_of

HERE = Box(20, 20, 40, 40)
SHIFTED = Box(22, 21, 42, 41)
LOOSE = Box(10, 10, 52, 50)
BESIDE = Box(41, 20, 61, 40)
COUNTED, REJECTED, EXCLUDED, AREA = Verdict


def doubtful(label, box):
    return Hit(label, *box, 0.3, HitStatus.DOUBTFUL)


@pytest.mark.parametrize(
    ("hits", "marks", "counted", "lessons"),
    [
        ([Hit("a", *SHIFTED)], [Mark(COUNTED, HERE, "a")], "a", []),
        ([Hit("a", *HERE)], [Mark(COUNTED, HERE, "b")], "b", ["b"]),
        ([doubtful("a", HERE)], [Mark(COUNTED, HERE, "a")], "a", ["a"]),
        ([], [Mark(COUNTED, HERE, "a")], "a", ["a"]),
        ([Hit("a", *HERE), Hit("a", *BESIDE)], [Mark(COUNTED, LOOSE, "a")], "aa", []),
        ([Hit("b", *HERE)], [Mark(COUNTED, LOOSE, "a")], "ab", ["a"]),
        ([Hit("a", *HERE), doubtful("b", (11, 10, 52, 50))], [Mark(COUNTED, LOOSE, "a")], "a", []),
        ([Hit("a", *SHIFTED), Hit("a", *BESIDE)], [Mark(REJECTED, HERE, "a")], "a", [NEGATIVE]),
        ([Hit("b", *HERE)], [Mark(REJECTED, HERE, "a")], "b", []),
        ([Hit("a", *HERE)], [Mark(REJECTED, LOOSE, "a")], "a", []),
        (
            [Hit("a", *BESIDE)],
            [Mark(COUNTED, HERE, "b"), Mark(EXCLUDED, Box(0, 0, 45, 45))],
            "a",
            [],
        ),
    ],
    ids=[
        "an accepted hit has moved",
        "renamed",
        "a doubtful one accepted",
        "missed",
        "a loose box is found later, and so is its neighbour",
        "another class within a loose box",
        "a doubtful hit fits better than the counted one",
        "a rejected hit has moved",
        "another class where one was rejected",
        "a true hit within a rejected one",
        "an example in the legend",
    ],
)
def test_a_mark_overrules_the_hit_at_its_place_and_no_other(hits, marks, counted, lessons):
    places = apply_marks(hits, marks)
    labels = sorted(one.hit.label for one in places if one.is_reported and one.hit.counted)
    assert labels == list(counted)  # Each letter of `counted` is one hit's class.
    assert [one.label_to_teach for one in places if one.label_to_teach] == lessons


def test_colleagues_marks_are_merged_and_a_change_is_undone(db, address, name):
    copy(db, "animals", address, name)
    key = page_key("digest", 0)
    marks = [Mark(COUNTED, Box(100 * n, 100, 100 * n + 9, 109), "a") for n in range(6)]
    marks.append(Mark(COUNTED, HERE, "a"))

    def review(change):
        with latticedb.connect(address) as own:
            outcome = change_review(own._client, name, key, change)
            return outcome.undo, {*read_reviews(own._client, name)[key]}

    with ThreadPoolExecutor(3) as colleagues:
        list(colleagues.map(review, [ReviewChange([mark]) for mark in marks]))
    same_symbol = Mark(COUNTED, LOOSE, "a")
    undo, now = review(ReviewChange([same_symbol], seen=marks))
    assert now == {*marks[:-1], same_symbol}
    assert review(undo)[1] == {*marks}


ACCEPTED = Mark(COUNTED, HERE, "a")
REFUSED = Mark(REJECTED, HERE, "a")
ELSEWHERE = Mark(COUNTED, Box(100, 20, 120, 40), "a")


@pytest.fixture
def review(db, name):
    """Changes one page's review. Its `marks()` reads it."""
    db.copy("animals", new_name=name)
    key = page_key("digest", 0)

    def change(change):
        return change_review(db._client, name, key, change)

    change.marks = lambda: read_reviews(db._client, name).get(key, [])
    return change


@pytest.mark.parametrize(
    "late",
    [ACCEPTED, Mark(COUNTED, SHIFTED, "a"), Mark(COUNTED, LOOSE, "a"), Mark(COUNTED, HERE, "b")],
)
def test_a_verdict_that_the_sender_has_not_seen_stays(review, late):
    review(ReviewChange([REFUSED]))
    with pytest.raises(StaleError, match="Someone else"):
        review(ReviewChange([late]))
    outcome = review(ReviewChange([late, ELSEWHERE]))
    assert "1 place" in outcome.notice
    assert review.marks() == [REFUSED, ELSEWHERE]
    assert review(outcome.undo).notice is None
    assert review.marks() == [REFUSED]


def test_undo_leaves_a_verdict_that_came_after_it(review):
    accepting = review(ReviewChange([ACCEPTED, ELSEWHERE]))
    review(ReviewChange(add=[REFUSED], remove=[ACCEPTED]))
    assert "1 place" in review(accepting.undo).notice
    assert review.marks() == [REFUSED]

    renaming = review(ReviewChange(add=[Mark(COUNTED, HERE, "b")], remove=[REFUSED]))
    review(ReviewChange(add=[ACCEPTED], remove=review.marks()))
    with pytest.raises(StaleError):
        review(renaming.undo)
    assert review.marks() == [ACCEPTED]


def test_agreeing_with_a_colleague_is_no_conflict_and_undoes_nothing_of_theirs(review):
    review(ReviewChange([REFUSED]))
    agreeing = review(ReviewChange([REFUSED]))
    assert agreeing.notice is None
    review(agreeing.undo)
    assert review.marks() == [REFUSED]


def test_undo_puts_a_mark_back_beside_the_one_that_it_overlapped(review):
    both = [ACCEPTED, Mark(COUNTED, SHIFTED, "b")]
    review(ReviewChange(both))
    rejecting = review(ReviewChange(add=[REFUSED], remove=[ACCEPTED], seen=both))
    review(rejecting.undo)
    assert set(review.marks()) == set(both)


def test_a_review_goes_into_an_export_and_fits_only_its_own_sheet(db, name, tmp_path):
    for file, labels in {"a.png": ["lamp"], "b.png": ["lamp", "pump"]}.items():
        (tmp_path / file).write_bytes(png_bytes(sheet_of(*labels)))
    db.copy("symbols", new_name=name)
    key = page_key(digest_of((tmp_path / "a.png").read_bytes()), 0)
    change_review(db._client, name, key, ReviewChange([Mark(COUNTED, Box(0, 0, 9, 9), "added")]))
    db.export(name, tmp_path / "export.json")
    with latticedb.connect(tmp_path / "other.db") as other:
        other.import_(name, tmp_path / "export.json")
        sheets = other.spot(name, [tmp_path / "a.png", tmp_path / "b.png"])
    found = [sorted(hit.label for hit in sheet.hits) for sheet in sheets]
    assert found == [["added", "lamp"], ["lamp", "pump"]]


def test_a_rejection_finds_each_hit_that_it_overlaps_by_half_whatever_their_sizes():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 12, (600, 2, 2))
    pairs = np.dstack([corners, corners + rng.integers(4, 40, (600, 2, 2))]).tolist()
    matched = [
        len(apply_marks([Hit("a", *a)], [Mark(REJECTED, Box(*b), "a")])) == 1 for a, b in pairs
    ]
    assert matched == [overlaps([a], [b])[0, 0] >= 0.5 for a, b in pairs]
    assert 20 < sum(matched) < 580


def test_an_area_holds_hits_and_is_no_class_though_it_has_the_name_of_one():
    room = Mark(AREA, Box(0, 0, 45, 45), "a")
    places = apply_marks([Hit("a", *HERE), Hit("a", *BESIDE)], [room])
    assert [one.hit.area for one in places] == ["a", ""]
    key = page_key("digest", 0)
    notes = {key: to_builtins([room, ACCEPTED])}
    assert with_classes_changed(notes, {"a": None}) == {key: to_builtins([room])}


def test_a_page_looks_the_same_as_a_jpeg_but_not_with_another_symbol():
    def caption(pixels):
        return Caption("plan", pixels.shape[::-1], thumbnail_of(pixels))

    sheet = np.tile(sheet_of("lamp", "pump", "door"), (6, 4))
    Image.fromarray(sheet).save(file := io.BytesIO(), "JPEG", quality=75)
    assert caption(sheet).looks_like(caption(np.asarray(Image.open(file))))
    revised = sheet.copy()
    revised[:240, :600] = sheet_of("lamp", "lamp", "door")
    assert not caption(sheet).looks_like(caption(revised))
    assert not caption(sheet).looks_like(caption(sheet[:-1]))
