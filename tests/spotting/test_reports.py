"""Counts split by colour, text and area, and what a marked PDF says of them."""

import io
from itertools import combinations

import numpy as np
import pikepdf
import pypdfium2
import pytest
from skimage.color import rgb2lab

import latticedb
from latticedb.draw.palette import DOUBTFUL, class_colours
from latticedb.errors import InputError
from latticedb.formats.images import png_bytes
from latticedb.spotting.boxes import Box, Hit, HitStatus
from latticedb.spotting.markup import marked_pdf
from latticedb.spotting.reports import Spotted
from latticedb.spotting.sheets import open_page
from latticedb.spotting.spotter import Spotter
from latticedb.spotting.tags import with_text
from tests.web.serving import client, serving, sheet_of

HITS = [
    Hit("lamp", 10, 10, 30, 30, text="L1", colour="red"),
    Hit("lamp", 60, 10, 80, 30, text="L2", colour="red"),
    Hit("lamp", 160, 10, 180, 30, text="L1", colour="blue"),
    Hit("lamp", 10, 60, 30, 80, 0.3, HitStatus.DOUBTFUL, colour="red"),
]
AREAS = ["floor=0,0,100,100", "hall=plan.png:50,0,100,50"]


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """A store with the classifier `parts`, and a sheet on which it finds the HITS."""
    (legend := tmp_path / "legend").mkdir()
    for label in ("lamp", "pump"):
        (legend / f"{label}.png").write_bytes(png_bytes(sheet_of(label)))
    (file := tmp_path / "plan.png").write_bytes(png_bytes(sheet_of("lamp")))
    monkeypatch.setattr(Spotter, "spot", lambda *_, **__: HITS)
    with latticedb.connect(tmp_path / "store.db") as db:
        db.train("parts", legend)
        yield db, file


def test_python_the_command_and_http_split_a_count_alike(plan, cli):
    db, file = plan
    rows = [
        {"label": "lamp", "colour": "blue", "area": "", "count": 1},
        {"label": "lamp", "colour": "red", "area": "floor", "count": 1},
        {"label": "lamp", "colour": "red", "area": "hall", "count": 1},
    ]
    [sheet] = db.spot("parts", file, area=AREAS, by=["colour", "area"], doubtful=True)
    assert list(sheet.counts) == rows
    assert [hit.area for hit in sheet.hits] == ["floor", "hall", "", "floor"]

    options = [f"--area={area}" for area in AREAS] + ["--by=colour", "--by=area", "--format=json"]
    printed = cli("spot", "parts", file, "--totals", *options, "--store", db.address).json
    assert printed == [*rows, {"label": "pump", "colour": "", "area": "", "count": 0}]

    with serving(db) as url, client(url) as http:
        reply = http.post(
            "/api/spot",
            params={"lattice": "parts", "area": AREAS, "by": ["colour", "area"]},
            files={"files": ("plan.png", file.read_bytes())},
        ).json()
    assert reply["totals"] == reply["sheets"][0]["counts"] == rows
    assert reply["counts"] == {"lamp": 3}


def test_a_count_is_split_by_text_and_by_areas_that_are_given_alone(plan):
    db, file = plan
    [by_text] = db.spot("parts", file, by="text")
    assert [(row["text"], row["count"]) for row in by_text.counts] == [("L1", 2), ("L2", 1)]
    [by_area] = db.spot("parts", file, area={"west": (0, 0, 100, 100)})
    assert [(row["area"], row["count"]) for row in by_area.counts] == [("", 1), ("west", 2)]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"by": "area"}, "some areas are named"),
        ({"by": "size"}, "not by 'size'"),
        ({"area": "0,0,9,9"}, "Give NAME="),
        ({"area": " =0,0,9,9"}, "no name"),
        ({"area": "a=other.png:0,0,9,9"}, "the sheets are 'plan.png'"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(plan, options, complaint):
    db, file = plan
    with pytest.raises(InputError, match=complaint):
        db.spot("parts", file, **options)


def test_colours_are_far_apart_and_stay_when_classes_are_added():
    labels = [f"class {number}" for number in range(40)]
    colours = class_colours(labels)
    lab = rgb2lab(np.array([*colours.values(), DOUBTFUL]) / 255)
    assert min(np.linalg.norm(one - other) for one, other in combinations(lab, 2)) > 15
    assert class_colours(labels[:5]).items() <= colours.items()


def pdf_with(rotate=0, content=b"", annotations=()):
    document = pikepdf.new()
    page = document.add_blank_page(page_size=(288, 144))
    page.Rotate = rotate
    page.Contents = document.make_stream(content)
    page.Annots = [document.make_indirect(pikepdf.Dictionary(one)) for one in annotations]
    document.save(file := io.BytesIO())
    return file.getvalue()


def shown(pdf):
    return pypdfium2.PdfDocument(pdf)[0].render(300 / 72, rev_byteorder=True).to_numpy()[..., :3]


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_the_marked_pdf_has_an_upright_legend_on_empty_paper_and_shows_what_was_left_out(rotate):
    # Bars fill the page up to x = 128, so the only empty paper is to the right of that.
    pdf = pdf_with(rotate, b"".join(b"%d 0 2 144 re f " % x for x in range(0, 130, 6)))
    height, width = open_page(pdf).shape
    hits = (Hit("lamp", 10, 10, 30, 30), Hit("lamp", 40, 10, 60, 30), Hit("$ф_$", 70, 10, 90, 30))
    sheet = Spotted("plan", width, height, hits, excluded=(Box(0, 100, 50, 150),))
    colours = {"lamp": (200, 0, 0), "$ф_$": (0, 0, 200)}
    marked = marked_pdf([(pdf, 0, sheet)], colours)
    with pikepdf.open(io.BytesIO(marked)) as document:
        left_out, *_, legend = document.pages[0].Annots
        assert left_out.Subj == "Left out"
        assert str(legend.Contents).splitlines() == ["$ф_$: 1", "lamp: 2", "Total: 3"]
        assert legend.Rect[0] > 128
        document.pages[0].Annots = [legend]
        document.save(alone := io.BytesIO())
    picture = shown(alone.getvalue())
    red, blue = (np.argwhere((picture == one).all(axis=2)).mean(axis=0) for one in colours.values())
    # The two classes' colours stand one above the other, so the panel is upright.
    assert blue[0] < red[0]
    assert abs(blue[1] - red[1]) < 1


def test_autocads_notes_are_text_of_the_drawing():
    def note(text, rect, flags=64, author="AutoCAD SHX Text"):
        subtype = pikepdf.Name.Square
        return {"/Subtype": subtype, "/T": author, "/Contents": text, "/Rect": rect, "/F": flags}

    # In AutoCAD's text, "%%U" underlines and "%%c" is the sign for a diameter. Flag 2 hides.
    notes = [
        note("%%UL-1 %%c25", [60, 112, 38, 124]),
        note("HIDDEN", [60, 112, 38, 124], flags=2),
        note("A comment", [60, 112, 38, 124], author="Ann"),
    ]
    page = open_page(pdf_with(annotations=notes))
    [hit] = with_text([Hit("lamp", 90, 80, 150, 140)], page.phrases)
    assert hit.text == "L-1 Ø25"
    assert page.annotations == 1
