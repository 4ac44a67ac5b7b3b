import cv2
import numpy as np
import pandas as pd
import pytest

from latticedb.classify.training import train
from latticedb.demo.sheet import compose_sheet
from latticedb.demo.symbols import draw_symbol
from latticedb.errors import InputError
from latticedb.formats.samples import Pictures
from latticedb.formats.sources import read_labelled
from latticedb.images.copies import kanungo, turned
from latticedb.options import NEGATIVE, Rotation, TrainOptions
from latticedb.spotting.boxes import Hit, overlaps
from latticedb.spotting.spotter import Spotter
from tests.classify.adding import extend
from tests.spotting.drawing import (
    NAMES,
    all_right,
    blank,
    learn,
    library_content,
    library_spotter,
    put,
    tally,
    written,
)

SHEET, TRUTH = compose_sheet(NAMES, rows=2, columns=4)


def scaled(hits, factor):
    return [Hit(hit.label, *(round(side * factor) for side in hit.box)) for hit in hits]


def as_poor_jpeg(sheet):
    _, encoded = cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 25])
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)


def with_grey_bands(sheet):
    """Every other band of 90 rows is a fifth darker."""
    rows = np.indices(sheet.shape)[0]
    return np.where(rows // 90 % 2, sheet, sheet // 5 * 4)


def test_turned_and_scaled_symbols_on_lines_and_among_text_get_tight_boxes():
    hits = library_spotter().spot(SHEET)
    all_right(hits, TRUTH)
    assert overlaps([h.box for h in hits], [t.box for t in TRUTH]).max(axis=1).min() > 0.85
    assert all(0.5 < hit.confidence <= 1 for hit in hits)
    assert [hit.y0 for hit in hits] == sorted(hit.y0 for hit in hits)


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(lambda s: 255 - s, id="light on dark"),
        pytest.param(lambda s: 160 + s // 3, id="faint"),
        pytest.param(lambda s: (s * np.linspace(0.5, 1, s.shape[1])).astype("u1"), id="shaded"),
        pytest.param(with_grey_bands, id="tint"),
        pytest.param(as_poor_jpeg, id="JPEG"),
        pytest.param(lambda s: kanungo(s, np.random.default_rng(0)), id="speckled"),
        pytest.param(lambda s: np.dstack([s, s, np.full_like(s, 255)]), id="blue ink"),
    ],
)
def test_a_sheet_gives_the_same_symbols_however_it_was_scanned(saved):
    all_right(library_spotter().spot(saved(SHEET)), TRUTH)


@pytest.mark.parametrize("paper", [(255, 255, 255), (235, 225, 200)], ids=["white", "tinted"])
@pytest.mark.parametrize("ink", [(255, 255, 0), (0, 255, 255), (255, 190, 200), None], ids=str)
def test_pale_ink_is_ink_beside_black_ink_and_a_highlighter_is_not(paper, ink):
    pale, black, marker = blank(200, 640), blank(200, 640), blank(200, 640)
    truth = [
        put(layer, draw_symbol(name), name, 20 + 150 * at, 30)
        for at, (layer, name) in enumerate(
            [(pale, "pump"), (pale, "diode"), (black, "lamp"), (black, "door")]
        )
    ]
    cv2.line(marker, (330, 95), (620, 85), 0, 30)
    sheet = np.full((200, 640, 3), paper, float)
    for layer, colour in (
        (pale, ink or (225, 225, 225)),
        (marker, (255, 255, 0)),
        (black, (0, 0, 0)),
    ):
        # Each layer absorbs its share of the light, as inks on top of one another do.
        sheet *= 1 - (1 - layer[..., None] / 255) * (1 - np.divide(colour, 255))
    all_right(library_spotter().spot(sheet.astype("u1")), truth)


def test_a_skewed_grainy_scan_gives_the_same_counts():
    scan = cv2.GaussianBlur(turned(SHEET, 2), (0, 0), 0.8)
    scan = (scan + np.random.default_rng(0).normal(0, 15, scan.shape)).clip(0, 255).astype("u1")
    labels = sorted(hit.label for hit in library_spotter().spot(scan))
    assert labels == sorted(hit.label for hit in TRUTH)


@pytest.mark.parametrize("factor", [0.5, 3])
def test_the_sheet_need_not_have_the_resolution_of_the_examples(factor):
    sheet = cv2.resize(SHEET, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    all_right(library_spotter().spot(sheet), scaled(TRUTH, factor))


def test_symbols_against_walls_and_under_lines_are_found():
    sheet = blank(220, 620)
    truth = [
        put(sheet, draw_symbol(name, stroke=2), name, 30 + 140 * at, 40)
        for at, name in enumerate(["door", "gate-valve", "pump", "transformer"])
    ]
    # A wall under the door, a wall beside the valve, and a line across the other two.
    sheet[truth[0].y1 - 2 : truth[0].y1 + 20, :170] = 0
    sheet[:, truth[1].x0 - 16 : truth[1].x0 + 2] = 0
    cv2.line(sheet, (300, 80), (619, 125), 0, 2)
    all_right(library_spotter().spot(sheet), truth)


def test_a_symbol_is_counted_once_wherever_the_tiles_meet():
    # The second tile begins 2048 pixels along, and the first overlaps it.
    sheet = blank(140, 2700)
    truth = [put(sheet, draw_symbol("pump"), "pump", x, 5) for x in (0, 1990, 2130, 2290, 2570)]
    all_right(library_spotter().spot(sheet), truth)


@pytest.mark.parametrize(
    "sheet",
    [blank(1, 1), blank(3, 900), blank(300, 300), 0 * blank(300, 300)],
    ids=["one pixel", "a strip", "white", "black"],
)
def test_an_empty_sheet_has_no_symbols(sheet):
    assert library_spotter().spot(sheet) == []


def test_symbols_that_have_no_example_are_not_counted():
    strangers = ["bed", "stairs", "fuse", "earth", "inductor", "resistor", "bath"]
    sheet, truth = compose_sheet(["lamp", *strangers], rows=2, columns=4)
    all_right(library_spotter().spot(sheet), [hit for hit in truth if hit.label == "lamp"])


def test_one_example_of_one_class_is_enough():
    hits = Spotter(learn({"pump": draw_symbol("pump")})).spot(SHEET)
    all_right(hits, [hit for hit in TRUTH if hit.label == "pump"])


def test_an_upright_classifier_does_not_count_a_turned_symbol():
    examples = {name: draw_symbol(name) for name in ("diode", "door", "lamp")}
    sheet = blank(150, 300)
    upright = put(sheet, draw_symbol("diode"), "diode", 10, 10)
    put(sheet, draw_symbol("diode", angle=90), "diode", 150, 10)
    all_right(Spotter(learn(examples, rotation=Rotation.UPRIGHT)).spot(sheet), [upright])


def test_symbols_centred_in_an_excluded_box_are_left_out():
    first, second, *_ = TRUTH
    # The second box takes only a corner of its symbol.
    exclude = [first.box, (0, 0, second.x0 + 10, second.y0 + 10)]
    all_right(library_spotter().spot(SHEET, exclude=exclude), TRUTH[1:])


def test_after_a_negative_example_its_like_is_not_counted_and_the_rest_still_is():
    sheet, truth = compose_sheet(["gate-valve", "control-valve"], rows=2, columns=4, seed=1)
    wanted = [hit for hit in truth if hit.label == "gate-valve"]
    # At first the four control valves are taken for gate valves too.
    assert tally(library_spotter().spot(sheet, doubtful=True), wanted) == (4, 8, 4)
    x0, y0, x1, y1 = next(hit.box for hit in truth if hit.label == "control-valve")
    cut = np.pad(sheet[y0:y1, x0:x1], 8, constant_values=255)
    spotter = Spotter(extend(library_content(), Pictures(("no",), (NEGATIVE,), (cut,))).content)
    all_right(spotter.spot(sheet, doubtful=True), wanted)
    assert spotter.classes == sorted(NAMES)


def freehand(name, rng):
    """A coil or a zigzag whose turns differ in number, height and spacing."""
    turns = rng.integers(3, 8)
    along = np.linspace(0, turns, 200)
    x = np.interp(along, np.arange(turns + 1), np.cumsum(rng.uniform(0.6, 1.4, turns + 1)))
    x = (x - x[0]) / np.ptp(x) * 84
    heights = np.interp(along, np.arange(turns + 1), rng.uniform(12, 26, turns + 1))
    if name == "coil":
        x, y = x + 40 / turns * np.sin(2 * np.pi * along), np.cos(2 * np.pi * along)
    else:
        # A triangle wave from -1 to 1.
        y = 4 * np.abs(along % 1 - 0.5) - 1
    image = blank(80, 120)
    points = np.column_stack([x + 18, heights * y + 40]).round().astype(np.int32)
    return cv2.polylines(image, [points], False, 0, 2, cv2.LINE_AA)


def test_freehand_symbols_that_no_template_fits_are_found_from_many_examples():
    rng, labels = np.random.default_rng(0), ("coil", "zigzag") * 20
    images = tuple(freehand(label, rng) for label in labels)
    content = train(Pictures(tuple(map(str, range(40))), labels, images), TrainOptions())
    sheet = written(blank(300, 900), "Heater and choke, as built", 20, 250, 18)
    truth = [
        put(sheet, freehand(label, rng), label, 10 + 145 * (at % 6), 10 + 120 * (at // 6))
        for at, label in enumerate(labels[:12])
    ]
    right, found, _ = tally(Spotter(content).spot(sheet), truth)
    assert right >= 10
    assert found <= 13


def test_a_classifier_of_tables_is_refused():
    table = pd.DataFrame({"size": [1, 2, 8, 9], "class": list("aabb")})
    with pytest.raises(InputError, match="Train one on images"):
        Spotter(train(read_labelled(table), TrainOptions()))
