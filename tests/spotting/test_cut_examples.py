"""Examples that were cut from a sheet: their size, negative ones, and sketches."""

import cv2
import numpy as np
import pytest

from latticedb.classify.training import train
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.phrases import Phrase
from latticedb.formats.samples import Pictures
from latticedb.options import NEGATIVE, Size, TrainOptions
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.examples import cut_example
from latticedb.spotting.sheets import Page
from latticedb.spotting.spotter import Spotter
from tests.spotting.drawing import all_right, blank, put, tally, written


def taught(sheet, hits):
    """A spotter whose examples are cut from the sheet at these hits, with 2 pixels of margin."""
    images = tuple(
        cut_example(Page(sheet), Box(*np.add(h.box, [-2, -2, 2, 2]).tolist())) for h in hits
    )
    names, labels = tuple(map(str, range(len(hits)))), tuple(hit.label for hit in hits)
    return Spotter(train(Pictures(names, labels, images), TrainOptions()))


def bar(sheet, x, y, scale=1.0, label="stop"):
    """Draw a rectangle, the symbol of the class "stop", and return its true box."""
    width, height = round(90 * scale), round(36 * scale)
    cv2.rectangle(sheet, (x, y), (x + width, y + height), 0, 2)
    return Hit(label, x - 1, y - 1, x + width + 2, y + height + 2)


def plan():
    """Three stops, two pumps, and two outlines of a stop's shape but not of its size."""
    sheet = blank(420, 700)
    truth = [bar(sheet, 30 + 150 * at, 30) for at in range(3)]
    truth += [put(sheet, draw_symbol("pump", 90), "pump", x, 110) for x in (30, 200)]
    return sheet, truth, [bar(sheet, 30, 260, 2), bar(sheet, 300, 260, 0.6)]


def test_a_cut_example_is_sought_at_its_own_size_unless_told_otherwise():
    sheet, truth, others = plan()
    spotter = taught(sheet, truth[2:4])
    all_right(spotter.spot(sheet), truth)
    all_right(spotter.spot(sheet, size=Size.ANY), truth + others)


def test_a_loose_example_is_sought_at_any_size_unless_told_otherwise():
    sheet, truth, others = plan()
    loose = Pictures(("a",), ("stop",), (sheet[20:80, 20:130],))
    spotter = Spotter(train(loose, TrainOptions()))
    all_right(spotter.spot(sheet), truth[:3] + others)
    all_right(spotter.spot(sheet, size=Size.SAME), truth[:3])


@pytest.mark.parametrize("factor", [0.5, 1.41, 3])
def test_a_sheet_may_be_plotted_at_another_scale_as_a_whole(factor):
    sheet, truth, _ = plan()
    other = cv2.resize(sheet, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    scaled = [Hit(hit.label, *(round(side * factor) for side in hit.box)) for hit in truth]
    all_right(taught(sheet, truth[2:4]).spot(other), scaled)


def test_a_few_outlines_on_a_sheet_without_symbols_do_not_set_its_scale():
    sheet, truth, _ = plan()
    other = blank(300, 700)
    for at in range(3):
        bar(other, 30 + 210 * at, 40, 2)
    assert taught(sheet, truth[2:4]).spot(other) == []


@pytest.mark.parametrize("scale", [1, 2])
def test_a_negative_example_never_takes_true_symbols_with_it(scale):
    sheet, truth, _ = plan()
    refused = bar(sheet, 480, 260, scale, NEGATIVE)
    spotter = taught(sheet, [*truth[2:4], refused])
    all_right(spotter.spot(sheet), truth)
    elsewhere = blank(120, 300)
    stop = bar(elsewhere, 40, 40)
    all_right(spotter.spot(elsewhere), [stop])


def test_a_long_negative_example_leaves_the_small_symbols_along_it():
    sheet = blank(200, 620)
    truth = [bar(sheet, x, y, 0.4) for x, y in ((30, 150), (420, 54))]
    for x in (20, 320):
        cv2.rectangle(sheet, (x, 40), (x + 260, 54), 0, 2)
    spotter = taught(sheet, [truth[0], Hit(NEGATIVE, 19, 39, 282, 56)])
    assert tally(spotter.spot(sheet, doubtful=True), truth)[0] == 2


def test_a_negative_example_rules_out_its_like_on_other_sheets():
    def stroked(sheet, x, y):
        cv2.line(sheet, (x + 45, y), (x + 45, y + 36), 0, 2)
        return bar(sheet, x, y, label=NEGATIVE)

    sheet, truth, _ = plan()
    refused = stroked(sheet, 480, 260)
    other = blank(120, 400)
    stop = bar(other, 40, 40)
    stroked(other, 240, 40)
    assert len(taught(sheet, truth[2:4]).spot(other, doubtful=True)) == 2
    all_right(taught(sheet, [*truth[2:4], refused]).spot(other, doubtful=True), [stop])


def test_writing_inside_a_symbol_does_not_lose_it_and_is_its_text():
    sheet, truth, _ = plan()
    spotter = taught(sheet, truth[2:4])
    sheet = written(written(sheet, "R12", 52, 33, 24), "7", 218, 33, 24)
    all_right(spotter.spot(sheet), truth)
    hits = spotter.spot(Page(sheet, [Phrase("R12", (52, 37, 100, 58))]))
    assert [hit.text for hit in hits] == ["R12", "", "", "", ""]


def test_a_text_layer_tells_a_letter_from_a_symbol():
    sheet = blank(100, 300)
    rings = [Hit("ring", x - 14, 36, x + 15, 65) for x in (50, 200)]
    for x in (50, 200):
        cv2.circle(sheet, (x, 50), 13, 0, 2, cv2.LINE_AA)
    spotter = taught(sheet, rings[:1])
    plain, lettered = (
        spotter.spot(Page(sheet, layer), doubtful=True)
        for layer in ([], [Phrase("NO", (180, 30, 220, 70))])
    )
    assert [hit.counted for hit in plain] == [True, True]
    assert [hit.counted for hit in lettered] == [True]


def sketch(rng, kinds):
    """A wavering loop of wire, with a zigzag or a coil in the middle of each side.

    Points are complex numbers. A symbol is a displacement from its wire, whose real part is along
    the wire and whose imaginary part is across it.
    """
    sheet = blank(620, 620)
    truth = []
    jitter = rng.normal(0, 14, (4, 2)) @ [1, 1j]
    corners = np.array([90 + 90j, 530 + 90j, 530 + 530j, 90 + 530j]) + jitter
    for kind, start, end in zip(kinds, corners, np.roll(corners, -1), strict=True):
        along = np.linspace(0, 1, 600)
        # The symbol takes up the side from 0.37 to 0.63 of its length. `phase` counts its turns.
        inside = np.abs(along - 0.5) < 0.13
        turns = rng.integers(3, 6)
        phase = (along - 0.37) / 0.26 * turns
        coil = 13 * np.sin(2 * np.pi * phase) + 18j * (1 - np.cos(2 * np.pi * phase))
        shape = coil if kind == "coil" else 24j * (4 * np.abs((phase - 0.25) % 1 - 0.5) - 1)
        symbol = inside * shape * rng.uniform(0.9, 1.15)
        waver = 4j * np.sin(along * rng.choice([2, 3]) * np.pi)
        aside = symbol + waver
        line = start + along * (end - start) + aside * (end - start) / abs(end - start)
        points = np.column_stack([line.real, line.imag])
        cv2.polylines(sheet, [points.round().astype(np.int32)], False, 0, 3, cv2.LINE_AA)
        truth.append(Hit(kind, *Box.around(points[inside], 20)))
    return sheet, truth


def test_freehand_symbols_are_found_on_their_wires_from_one_example():
    rng = np.random.default_rng(0)
    kinds = ["coil", "zigzag", "zigzag", "coil"]
    sheet, truth = sketch(rng, kinds)
    spotter = taught(sheet, truth[:2])
    sketches = [sketch(rng, rng.permutation(kinds).tolist()) for _ in range(4)]
    right, found, _ = np.sum([tally(spotter.spot(one), true) for one, true in sketches], axis=0)
    assert right >= 14
    assert found <= 16
