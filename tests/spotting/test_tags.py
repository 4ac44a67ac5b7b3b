"""The text of a PDF page: only what can be seen, once, in reading order, and with its own hit.

Pages are written in the PDF operators that `plans` lists, and in these: `Tm` places and turns text,
`3 Tr` makes it invisible and `1 Tr` outlined, `W n` clips, `gs` sets the opacity, `BDC` and `EMC`
enclose a layer's content, and `Do` draws a form.
"""

import pytest

from latticedb.spotting.boxes import Hit
from latticedb.spotting.sheets import open_page
from latticedb.spotting.tags import with_text
from tests.formats.test_pdf import BUTTON, PLACED, annotated, pdf, stream

FONT = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
RESOURCES = (
    f"/Resources<<{FONT}/Properties<</Off 5 0 R>>/XObject<</Form 6 0 R>>"
    "/ExtGState<</Clear<</ca 0>>/Tint<</ca 0.4>>>>>>"
)
LAYERS = "/OCProperties<</OCGs[5 0 R]/D<</OFF[5 0 R]>>>>"
PIXELS = 300 / 72


def text(words, x=40, y=52, turn="1 0 0 1", size=6):
    return f"q BT /F {size} Tf {turn} {x} {y} Tm ({words}) Tj ET Q "


def page(content, entries=""):
    """A page with this content. Its object 5 is a layer that is off, and object 6 a form."""
    form = stream(text("FORM", 0, 1), "/Subtype/Form/BBox[0 0 50 20]/Matrix[1 0 0 1 10 0]")
    more = ["<</Type/OCG/Name(Prices)>>", form]
    return open_page(pdf(content, f"/MediaBox[0 0 144 108]{RESOURCES}{entries}", LAYERS, more))


def texts(content, entries=""):
    return [phrase.text for phrase in page(content, entries).phrases]


def tags(content, lefts=(40,)):
    """The tags of symbols 18 points square, whose lower left corners are at (left, 60)."""
    hits = [Hit("lamp", *(round(PIXELS * side) for side in (x, 30, x + 18, 48))) for x in lefts]
    return [hit.text for hit in with_text(hits, page(content).phrases)]


HIDDEN = {
    "invisible mode": "q 3 Tr {} Q ",
    "layer off": "/OC /Off BDC {} EMC ",
    "clipped": "q 0 0 5 5 re W n {} Q ",
    "painted over": "{} q 1 g 30 50 60 10 re f Q ",
    "all but its feet painted over": "{} q 1 g 30 52.7 60 10 re f Q ",
    "white on white": "q 1 g {} Q ",
    "transparent": "q /Clear gs {} Q ",
    "off the page": "q 1 0 0 1 0 500 cm {} Q ",
}


@pytest.mark.parametrize("hide", HIDDEN.values(), ids=HIDDEN)
def test_hidden_text_is_not_read_even_under_visible_text(hide):
    assert texts(hide.format(text("L-OLD"))) == []
    assert texts(hide.format(text("L-OLD")) + text("L-NEW")) == ["L-NEW"]
    twice = text("FIRST", y=90) + hide.format(text("L-1")) + text("L-1")
    assert texts(twice) == ["FIRST", "L-1"]


@pytest.mark.parametrize(
    "show",
    ["30 50 60 10 re f 1 g {}", "1 1 0 rg {}", "{} /Tint gs 1 1 0 rg 30 50 60 10 re f", "1 Tr {}"],
    ids=["white on black", "yellow", "highlighted", "outlined"],
)
def test_text_that_shows_is_read(show):
    assert texts(show.format(text("L-1.5 i"))) == ["L-1.5 i"]


def test_only_the_letters_inside_a_clip_are_read():
    assert texts("0 0 48 108 re W n " + text("ABCDE")) == ["AB"]


def test_text_in_a_form_is_placed_and_can_be_hidden():
    placed = "q 1 0 0 1 30 51 cm /Form Do Q "
    assert tags(placed) == ["FORM"]
    assert tags(placed + "q 1 g 38 50 30 8 re f Q " + text("OVER")) == ["OVER"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1", "0.707 0.707 -0.707 0.707"])
def test_turned_text_is_one_phrase_where_its_ink_is(turn, rotation):
    sheet = page(text("DIAG-104 B", 60, 50, turn), f"/Rotate {rotation}/CropBox[9 7 140 100]")
    [phrase] = sheet.phrases
    x0, y0, x1, y1 = phrase.box
    assert phrase.text == "DIAG-104 B"
    assert (sheet.pixels[y0:y1, x0:x1] < 128).sum() == (sheet.pixels < 128).sum() > 0


def test_overprinted_text_is_read_once():
    assert tags(text("AB-11") + text("AB-11", 40.2)) == ["AB-11"]
    letters = [(letter, 40 + 4.4 * at) for at, letter in enumerate("GH-44")]
    content = "".join(text(letter, x + shift) for shift in (0, 0.2) for letter, x in letters[::-1])
    assert tags(content) == ["GH-44"]


@pytest.mark.parametrize(
    ("content", "tag"),
    [
        (text("DAMPER", y=82) + text("FIRE", y=89), "FIRE DAMPER"),
        (text("AHU-", y=45) + text("1A", y=38), "AHU-1A"),
        (text("A1", y=52) + text("B2", y=45) + text("C3", y=38), "A1 B2 C3"),
        (text("TWO", 70, 60, "0 1 -1 0") + text("ONE", 63, 60, "0 1 -1 0"), "ONE TWO"),
        (text("7", 47, 48), "7"),
        (text("FAR", y=20), ""),
    ],
)
def test_a_tag_is_in_reading_order(content, tag):
    assert tags(content) == [tag]


def test_each_symbol_of_a_tight_row_has_its_own_tag():
    lefts = [20, 41, 62]
    names = ["LT-101", "LT-102", "LT-103"]
    assert tags("".join(map(text, names, lefts)), lefts) == names
    assert tags(text(" ".join(names), 20), lefts) == names


def test_a_phrase_that_runs_towards_another_symbol_stays_whole():
    assert tags(text("FIRE DAMPER", 39, 66), [20, 85]) == ["FIRE DAMPER", ""]


@pytest.mark.parametrize(
    ("entries", "count"),
    [
        (f"/Subtype/Stamp{PLACED}", 1),
        # Flag 2 hides an annotation, and flag 4 prints it.
        (f"/Subtype/Stamp{PLACED.replace('/F 4', '/F 2')}", 0),
        (f"/Subtype/Link{PLACED}", 0),
        (f"/Subtype/Square/T(AutoCAD SHX Text){PLACED}", 0),
        (BUTTON, 0),
    ],
)
def test_annotations_that_could_show_a_symbol_get_a_notice(entries, count):
    sheet = open_page(annotated(entries))
    assert sheet.annotations == count
    assert ("not counted" in (sheet.notice or "")) == bool(count)


@pytest.mark.parametrize(
    ("colour", "pen", "expected"),
    [("red", "1 0 0 rg", "L1 S"), ("red", "0.6 g", "L1 S HALL"), ("black", "0 g", "L1 S HALL")],
    ids=["a device over a grey building", "tags in grey", "a black symbol"],
)
def test_a_grey_name_of_a_room_is_no_tag_of_a_coloured_device(colour, pen, expected):
    sheet = page(f"{pen} {text('L1', y=66)} 0.6 g {text('HALL', y=46)} {text('S', y=56)}")
    device = Hit("lamp", 160, 185, 220, 230, 0.99, colour=colour)
    assert with_text([device], sheet.phrases)[0].text == expected
