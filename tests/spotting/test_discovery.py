"""Finding symbols with no example, on drawings whose symbols are known."""

import weakref
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import latticedb
from latticedb.classify import training
from latticedb.demo.plan import LEGEND, Canvas, draw_plan
from latticedb.errors import InputError
from latticedb.formats.images import png_bytes
from latticedb.formats.samples import Pictures
from latticedb.messages import silent
from latticedb.spotting import findings
from latticedb.spotting.boxes import Box, Hit, overlaps
from latticedb.spotting.discovery import pages
from latticedb.spotting.discovery.classes import variants_of
from latticedb.spotting.discovery.naming import match_legend_rows
from latticedb.spotting.discovery.search import OPTIONS, DiscoveredClass, Discovery, with_labels
from latticedb.spotting.discovery.survey import survey
from latticedb.spotting.examples import cut_example
from latticedb.spotting.proposing.stroke_search import StrokeSearch
from latticedb.spotting.reports import Spotted
from latticedb.spotting.sheets import list_sheets, open_page
from latticedb.spotting.spotter import Spotter

BLACK = (0, 0, 0)
GREY = (0.7, 0.7, 0.7)
RED = (1, 0, 0)
BLUE = (0, 0, 1)
GREEN = (0, 0.6, 0)


def places(count, row=0):
    """Points on one row of a page, unevenly spaced."""
    rng = np.random.default_rng(row)
    return [
        (30 + 45 * at + rng.uniform(-7, 7), 30 + 50 * row + rng.uniform(-7, 7))
        for at in range(count)
    ]


def mined(*canvases):
    """The variants that are found with each canvas as a sheet."""
    pages = [open_page(canvas.pdf()) for canvas in canvases]
    return variants_of(
        [one for at, page in enumerate(pages) for one in survey(page, at, 40)[0]], 40
    )


def assert_classes(variants, *truths):
    """The variants' copies are these lists of boxes, in this order."""
    assert [len(variant.copies) for variant in variants] == [len(truth) for truth in truths]
    for variant, truth in zip(variants, truths, strict=True):
        assert overlaps([copy.box for copy in variant.copies], truth).max(axis=1).min() > 0.6


@pytest.fixture
def canvas():
    return Canvas(400, 220)


@pytest.mark.parametrize("name", ["lamp", "socket", "earth", "transformer", "cooker", "amplifier"])
def test_a_symbol_is_found_whole_in_any_turn(canvas, name):
    truth = [
        canvas.symbol(name, *place, BLACK, angle=37 * at) for at, place in enumerate(places(8))
    ]
    assert_classes(mined(canvas), truth)


def test_a_symbol_is_found_without_its_wires(canvas):
    truth = []
    for at, (x, y) in enumerate(places(8)):
        truth.append(canvas.symbol("lamp", x, y, BLACK))
        canvas.line([(x, y + 6.4), (x, y + 30 + 20 * (at % 2))], BLACK)
    assert_classes(mined(canvas), truth)


def test_boxes_that_touch_are_variants_by_their_letters(canvas):
    truth = {letter: [] for letter in "BEL"}
    for (x, y), letters in zip(places(4), ["BEL", "EBB", "LBE", "BEL"], strict=True):
        for at, letter in enumerate(letters):
            truth[letter].append(canvas.symbol(letter, x, y + 12.8 * at, BLUE))
    variants = mined(canvas)
    assert_classes(variants, *truth.values())
    assert len({variant.family for variant in variants}) == 1


def test_copies_that_each_hold_another_number_are_one_class(canvas):
    truth = [
        canvas.symbol(digit, *at, BLACK) for digit, at in zip("1234578", places(7), strict=True)
    ]
    assert_classes(mined(canvas), truth)


def test_two_colours_make_variants_unless_other_figures_have_them_too(canvas):
    def draw(name, row):
        colours = [RED] * 5 + [GREEN] * 3
        return [
            canvas.symbol(name, *at, colour)
            for at, colour in zip(places(8, row), colours, strict=True)
        ]

    lamps = draw("lamp", 0)
    assert_classes(mined(canvas), lamps[:5], lamps[5:])
    draw("socket", 1)
    assert [len(variant.copies) for variant in mined(canvas)] == [8, 8]


def test_devices_come_before_grey_furniture_and_hatching_is_left_out(canvas):
    beds = [canvas.symbol("bed", *place, GREY, size=28) for place in places(8)]
    fans = [canvas.symbol("fan", *place, RED) for place in places(3, 1)]
    for x in range(20, 380, 3):
        canvas.line([(x, 150), (x + 10, 160)], BLACK)
    assert_classes(mined(canvas), fans, beds)


def test_stroked_letters_are_no_symbols(canvas):
    glyphs = {
        "M": [(0, 0), (0, 6), (2, 3), (4, 6), (4, 0)],
        "N": [(0, 0), (0, 6), (4, 0), (4, 6)],
        "U": [(0, 6), (0, 1), (1, 0), (3, 0), (4, 1), (4, 6)],
    }
    for (x, y), word in zip(places(6, 1), ["MUN", "NUM", "UMN", "MUM", "NUN", "U"], strict=True):
        for at, letter in enumerate(word):
            canvas.line(np.add(glyphs[letter], (x + 5.5 * at, y)), BLACK)
    truth = [canvas.symbol("pump", *place, BLACK) for place in places(3)]
    assert_classes(mined(canvas), truth)


def test_a_switch_is_a_symbol_and_a_junction_of_wires_is_not(canvas):
    turns = np.linspace(0, 2 * np.pi, 13)
    dot = 0.9 * np.column_stack([np.cos(turns), np.sin(turns)])
    switch_arms = [[(0, 0), (8, 8)], [(8, 8), (10, 6)]]
    junction_arms = [[(0, 0), (12, 0)], [(0, 0), (0, 9)]]
    for arms, colour, centres in [
        (switch_arms, BLACK, places(5, row=0)),
        (junction_arms, BLUE, places(6, row=1)),
    ]:
        for centre in centres:
            canvas.line(dot + centre, colour, fill=True)
            for arm in arms:
                canvas.line(np.add(arm, centre), colour)
    assert [len(variant.copies) for variant in mined(canvas)] == [5]


def test_a_wire_drawn_in_one_stroke_with_its_symbol_is_left_out(canvas):
    zigzag = [(0, 0), (1, 3), (3, -3), (5, 3), (7, -3), (9, 3), (11, -3), (12, 0)]
    for at, place in enumerate(places(6)):
        canvas.line(np.add([(-7 - at, 0), *zigzag, (26 - at, 0)], place), BLACK)
    [resistor] = mined(canvas)
    assert len(resistor.copies) == 6
    assert max(copy.box.x1 - copy.box.x0 for copy in resistor.copies) < 18 * 300 / 72


def test_a_wire_mesh_is_one_figure(canvas):
    rng = np.random.default_rng(0)
    for place in places(4):
        for angles in rng.uniform(0, 2 * np.pi, (400, 2)):
            canvas.line(place + 5 * np.column_stack([np.cos(angles), np.sin(angles)]), BLACK)
    assert [len(variant.copies) for variant in mined(canvas)] == [4]


def test_sheets_at_two_scales_share_their_classes():
    canvases = [Canvas(400, 220), Canvas(400, 220)]
    for canvas, size in zip(canvases, (16, 21), strict=True):
        for row, name in enumerate(["lamp", "socket", "pump", "loudspeaker"]):
            for place in places(3, row):
                canvas.symbol(name, *place, BLACK, size)
    found = [(len(variant.copies), len(variant.examples)) for variant in mined(*canvases)]
    assert found == [(6, 2)] * 4


@pytest.fixture
def plan(tmp_path):
    """The demo's plan as a file, and the true count of each of its classes."""
    content, truth = draw_plan()
    (tmp_path / "plan.pdf").write_bytes(content)
    return tmp_path / "plan.pdf", Counter(hit.label for hit in truth)


@pytest.fixture
def told():
    """The messages that the store has given its user."""
    return []


@pytest.fixture
def store(tmp_path, told):
    with latticedb.connect(tmp_path / "store.db", notify=told.append) as db:
        yield db


def spot_counts(db, name, sheets):
    return Counter(hit.label for sheet in db.spot(name, sheets) for hit in sheet.hits)


def test_a_legend_names_the_classes_and_the_counts_are_those_of_spot(store, plan, told, tmp_path):
    file, truth = plan
    found = store.discover("plan", file, legend=LEGEND, pictures=tmp_path / "out")
    assert {one.label: one.count for one in found} == truth == spot_counts(store, "plan", file)
    assert {one.label: one.variant_of for one in found if one.variant_of} == {
        "Heat detector": "Smoke detector"
    }
    assert told[-1] == "In the legend, but found nowhere: 'Extractor fan'."
    assert "Heat detector × 3" in (tmp_path / "out" / "lattice.svg").read_text("utf-8")
    with Image.open(tmp_path / "out" / "figures.png") as picture:
        assert picture.width > 4 * picture.height


def test_figures_that_the_legend_lacks_are_listed(store, plan, told):
    first_two_rows = LEGEND._replace(y1=LEGEND.y0 + 266)
    found = store.discover("plan", plan[0], legend=first_two_rows)
    assert [one.label for one in found][:2] == ["Ceiling light", "Socket"]
    assert told[-1] == "Found, but not in the legend: 'figure 3a', 'figure 3b', 'figure 4'."


def test_a_picture_is_searched_by_its_ink(store, canvas, tmp_path):
    for row, (name, count) in enumerate([("lamp", 6), ("loudspeaker", 4)]):
        for place in places(count, row):
            canvas.symbol(name, *place, BLACK)
    (tmp_path / "scan.png").write_bytes(png_bytes(open_page(canvas.pdf()).pixels))
    assert [one.count for one in store.discover("scan", tmp_path / "scan.png")] == [6, 4]


def test_the_limit_holds_and_a_stored_classifier_is_not_replaced_unasked(store, plan):
    assert [one.label for one in store.discover("plan", plan[0], limit=1)] == ["figure 1"]
    with pytest.raises(latticedb.LatticeDBError, match="replace"):
        store.discover("plan", plan[0])
    with pytest.raises(InputError, match="limit"):
        store.discover("other", plan[0], limit=0)


@pytest.mark.parametrize("names", [[], ["lamp", "socket"]])
def test_a_sheet_on_which_nothing_repeats_gets_a_plain_message(
    store, canvas, told, tmp_path, names
):
    for name, place in zip(names, places(2), strict=False):
        canvas.symbol(name, *place, BLACK)
    (tmp_path / "bare.pdf").write_bytes(canvas.pdf())
    assert store.discover("bare", tmp_path / "bare.pdf") == []
    assert "No symbol repeats" in told[0]
    assert store.list() == []


def test_a_damaged_sheet_is_named_and_the_rest_are_searched(store, plan, told, tmp_path):
    (tmp_path / "torn.pdf").write_text("not a drawing")
    with pytest.raises(InputError, match=r"torn\.pdf"):
        store.discover("plan", tmp_path / "torn.pdf")
    assert len(store.discover("plan", [tmp_path / "torn.pdf", plan[0]], limit=2)) == 2
    assert "torn.pdf" in told[0]


def test_a_symbol_drawn_once_on_each_sheet_is_found_and_their_frame_is_not(store, tmp_path):
    for at, place in enumerate(places(3)):
        canvas = Canvas(400, 220)
        truth = canvas.symbol("pump", *place, BLACK, angle=90 * at)
        canvas.symbol("loudspeaker", 370, 190, BLACK)
        (tmp_path / f"{at}.pdf").write_bytes(canvas.pdf())
    [found] = store.discover("set", sorted(tmp_path.glob("*.pdf")))
    assert found.count == 3
    [hit] = store.spot("set", tmp_path / "2.pdf")[0].hits
    assert overlaps([hit.box], [truth])[0, 0] > 0.6


def test_only_the_first_pages_and_the_one_in_use_are_kept(canvas, tmp_path, monkeypatch):
    for at in range(5):
        (tmp_path / f"{at}.pdf").write_bytes(canvas.pdf())
    sheets = list_sheets([tmp_path])
    # There is room to keep two pages.
    monkeypatch.setattr(pages, "_KEPT_BYTES", 2.5 * sheets[0].open().colours.nbytes)
    held = pages.Pages(sheets, silent)
    opened = [weakref.ref(held[sheet]) for _, sheet in held.each("First")]
    assert [page() is not None for page in opened] == [True, True, False, False, True]
    assert [number for number, _ in held.each("Second")] == [4, 0, 1, 2, 3]


def test_a_second_search_reuses_the_first_and_finds_the_same(store, plan, monkeypatch):
    store.discover("plan", plan[0], limit=2)
    page = open_page(plan[0])
    kept = findings.Findings()
    Spotter(store._client.classifier("plan", 0).content).spot(page, findings=kept)
    store.rename("plan", "figure 2", "Socket")
    store.remove("plan", class_name="figure 1")
    spotter = Spotter(store._client.classifier("plan", 0).content)
    fresh = spotter.spot(page, doubtful=True)
    monkeypatch.setattr(StrokeSearch, "proposals", None)  # Searching again would now fail.
    assert spotter.spot(page, doubtful=True, findings=kept) == fresh
    assert {hit.label for hit in fresh} == {"Socket"}


def test_a_rows_symbol_is_named_at_each_of_its_sizes(canvas):
    small = [canvas.symbol("pump", *place, BLACK, 16) for place in places(4)]
    large = [canvas.symbol("pump", *place, BLACK, 30) for place in places(2, 1)]
    other = [canvas.symbol("loudspeaker", *place, BLACK, 30) for place in places(2, 2)]
    page = open_page(canvas.pdf())
    example = Pictures(("row",), ("Pump",), (cut_example(page, Box.of(small[0])),))
    legend = Spotter(training.train(example, OPTIONS, silent))
    classes = {"small": small, "large": large, "other": other}
    boxes = {name: [Box.of(box) for box in own] for name, own in classes.items()}
    assert match_legend_rows(page, legend, boxes) == {"small": "Pump", "large": "Pump"}


def test_a_figure_that_fits_everywhere_is_passed_over(store, told, tmp_path, monkeypatch):
    monkeypatch.setattr("latticedb.spotting.proposing.crowding.MOST_ON_A_TILE", 35)
    canvas = Canvas(400, 350)
    for row in range(5):
        for place in places(8, row):
            canvas.symbol("lamp", *place, BLACK)
    for place in places(4, 5):
        canvas.symbol("loudspeaker", *place, BLACK)
    (tmp_path / "scan.png").write_bytes(png_bytes(open_page(canvas.pdf()).pixels))
    assert [one.count for one in store.discover("scan", tmp_path / "scan.png")] == [4]
    assert "Passed over figure 1, which fits in too many places to count." in told


def test_a_class_that_inherits_a_likelier_ones_symbols_from_a_dropped_one_is_dropped(monkeypatch):
    boxes = [Box(50 * at, 0, 50 * at + 30, 30) for at in range(12)]
    mined_at = [boxes[:8], boxes[8:11], boxes[11:]]
    classes = with_labels(
        [
            DiscoveredClass("", (), family, places=tuple(("sheet", box) for box in own))
            for family, own in enumerate(mined_at)
        ]
    )

    def spot(self, trained):
        """The last class always wins half of the places where the first was mined."""
        winners = {box: one.label for one in trained for _, box in one.places}
        winners |= dict.fromkeys(boxes[:4], trained[-1].label)
        hits = tuple(Hit(label, *box, 0.9) for box, label in winners.items())
        return {"sheet": Spotted("sheet", 600, 30, hits)}

    monkeypatch.setattr(Discovery, "train", lambda self, classes: classes)
    monkeypatch.setattr(Discovery, "spot", spot)
    kept, _, found = Discovery([], None, silent, print).train_and_spot(classes)
    assert kept == classes[:1]
    assert [hit.label for hit in found["sheet"].hits] == ["figure 1"] * 8
