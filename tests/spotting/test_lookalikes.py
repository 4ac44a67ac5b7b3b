"""Symbols that hold one another, that shrink under the same pen, and that look like letters."""

import cv2
import numpy as np
import pytest

from latticedb.demo.symbols import draw_symbol
from latticedb.options import NEGATIVE
from latticedb.spotting.spotter import Spotter
from tests.spotting.drawing import all_right, blank, learn, library_spotter, put, written

NOTES = """GENERAL NOTES: 1. DO NOT SCALE FROM THIS DRAWING. 2. ALL DOORS TO BE 800 O/A.
Loop 08 is fed from board DB-6 or DB-9; go to sheet 10 of 40 for a 6 x 4 box.
A 100 A fuse is OK on No. 0 or No. 8, as is a 60 V coil (o.d. 90 mm) at 0 or 1 bar.
Quod erat demonstrandum: oxo, XOX, ODD, pop, bob, dodo, Q & A, 0.00, 8080, 1000 000.
O = open, X = closed, D = drain, V = vent, A = air, 0 = off."""


def shape(parts, size, pen=2, angle=0):
    """An image of closed outlines, whose corners are complex numbers in the square from -1 to 1.

    That square is `size` pixels across. It is drawn four times as large and then reduced, which
    smooths its edges.
    """
    side = round(size * 1.5) + 4 * pen
    turn = np.exp(1j * np.radians(angle))
    image = blank(4 * side, 4 * side)
    for corners in parts:
        points = (np.array(corners) * turn * size + side * (1 + 1j)) * 2
        outline = np.column_stack([points.real, points.imag]).round().astype(np.int32)
        cv2.polylines(image, [outline], True, 0, 4 * pen)
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


TRIANGLE = np.array([-1j, 1 + 0.8j, -1 + 0.8j])
BOX = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])
RING = np.exp(2j * np.pi * np.arange(48) / 48)
CROSS = [np.array([-1 - 1j, 1 + 1j]) * 0.7, np.array([1 - 1j, -1 + 1j]) * 0.7]
BOW_TIE = BOX[[0, 2, 1, 3]]


@pytest.mark.parametrize("inner", [0.6, 1], ids=["clear of the box", "touching the box"])
def test_a_triangle_in_a_box_is_neither_a_triangle_nor_a_box(inner):
    shapes = {"triangle": [inner * TRIANGLE], "box": [BOX], "both": [BOX, inner * TRIANGLE]}
    spotter = Spotter(learn({name: shape(parts, 80) for name, parts in shapes.items()}))
    sheet = blank(480, 640)
    truth = [
        put(sheet, shape(parts, size, angle=angle), name, 10 + 155 * column, 10 + 155 * row)
        for row, (name, parts) in enumerate(shapes.items())
        for column, (size, angle) in enumerate([(80, 0), (60, 90), (90, 30), (70, 200)])
    ]
    all_right(spotter.spot(sheet), truth)


@pytest.mark.parametrize("pen", [1, 2, 3])
def test_instances_a_twelfth_of_their_example_and_with_strokes_as_thick_are_found(pen):
    shapes = {"triangle": [TRIANGLE], "lamp": [RING, *CROSS], "valve": [BOW_TIE]}
    spotter = Spotter(learn({name: shape(parts, 240, pen) for name, parts in shapes.items()}))
    sheet = blank(220, 300)
    truth = [
        put(sheet, shape(parts, 20, pen, angle), name, 20 + 65 * column, 20 + 65 * row)
        for row, (name, parts) in enumerate(shapes.items())
        for column, angle in enumerate([0, 90, 30, 200])
    ]
    all_right(spotter.spot(sheet), truth)


@pytest.fixture(scope="module")
def tiny():
    """Images of four very small symbols, and a spotter that was trained on them."""
    shapes = {"ring": [RING], "triangle": [TRIANGLE], "box": [BOX], "lamp": [RING, *CROSS]}
    images = {name: shape(parts, 11, pen=1) for name, parts in shapes.items()}
    return images, Spotter(learn(images))


@pytest.mark.parametrize("family", ["DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono"])
@pytest.mark.parametrize("size", [12, 16, 22])
def test_letters_are_not_counted_as_symbols_12_pixels_wide(tiny, family, size):
    images, spotter = tiny
    sheet = written(blank(260, 1200), NOTES, 10, 70, size, family)
    truth = [put(sheet, images[name], name, 40 + 90 * at, 15) for at, name in enumerate(images)]
    all_right(spotter.spot(sheet), truth)


def test_text_that_runs_up_the_sheet_is_text_too(tiny):
    assert tiny[1].spot(np.rot90(written(blank(200, 900), NOTES, 10, 10, 16))) == []


def test_a_row_of_one_symbol_is_no_word(tiny):
    images, spotter = tiny
    sheet = blank(60, 200)
    truth = [put(sheet, images["lamp"], "lamp", 20 + 16 * at, 20) for at in range(6)]
    all_right(spotter.spot(sheet), truth)


def test_a_row_of_unlike_symbols_is_no_word():
    sheet = blank(140, 520)
    truth = [
        put(sheet, draw_symbol(name, 100, stroke=3), name, 10 + 80 * at, 20)
        for at, name in enumerate(["lamp", "pump", "diode", "lamp", "door", "pump"])
    ]
    all_right(library_spotter().spot(sheet), truth)


def test_a_symbol_that_stands_inside_another_is_counted_too():
    door, lamp = draw_symbol("door", 400, stroke=3), draw_symbol("lamp", 120, stroke=3)
    spotter = Spotter(learn({"door": door, "lamp": lamp, "pump": draw_symbol("pump")}))
    sheet = blank(420, 420)
    truth = [put(sheet, door, "door", 0, 0), put(sheet, lamp, "lamp", 130, 160)]
    all_right(spotter.spot(sheet), truth)


@pytest.mark.parametrize("whole", ["control valve", "boxed"])
def test_a_shape_that_contains_a_known_symbol_is_ruled_out_by_a_negative_example(whole):
    valve = BOW_TIE.real + 0.5j * BOW_TIE.imag
    added = [1.2 * BOX] if whole == "boxed" else [np.array([0, -0.8j]), 0.35 * RING - 1.15j]
    larger = shape([part / 1.5 for part in (valve, *added)], 120)
    sheet = blank(260, 520)
    truth = [put(sheet, shape([valve / 1.5], 120), "valve", 20, 30)]
    put(sheet, larger, "", 280, 30)
    all_right(Spotter(learn({"valve": shape([valve], 80), NEGATIVE: larger})).spot(sheet), truth)


@pytest.mark.parametrize("pen", [3, 4])
def test_small_thick_instances_of_large_thin_examples_are_found(pen):
    shapes = {"triangle": [TRIANGLE], "lamp": [RING, *CROSS], "valve": [BOW_TIE]}
    spotter = Spotter(learn({name: shape(parts, 300, 3) for name, parts in shapes.items()}))
    sheet = blank(260, 220)
    truth = [
        put(sheet, shape(parts, 24, pen, angle), name, 20 + 90 * column, 20 + 75 * row)
        for row, (name, parts) in enumerate(shapes.items())
        for column, angle in enumerate([0, 90])
    ]
    all_right(spotter.spot(sheet), truth)


def test_near_twins_are_told_apart():
    arrow = np.array([0.3, -0.2 + 0.2j, -0.2 - 0.2j]) + 0.3j
    stem = np.array([-1 + 0.3j, 1 + 0.3j])
    body = [RING, stem * 0.95, np.array([-0.5 - 0.85j, -0.5 + 0.85j])]
    # The two differ only in which way a small arrowhead points.
    shapes = {"in": [*body, arrow], "out": [*body, -arrow.conj()]}
    spotter = Spotter(learn({name: shape(parts, 80) for name, parts in shapes.items()}))
    sheet = blank(280, 560)
    truth = [
        put(sheet, shape(parts, 70, angle=angle), name, 10 + 135 * column, 10 + 135 * row)
        for row, (name, parts) in enumerate(shapes.items())
        for column, angle in enumerate([0, 90, 180, 40])
    ]
    all_right(spotter.spot(sheet), truth)


def test_the_cells_of_a_table_are_not_boxes():
    spotter = Spotter(learn({"box": shape([BOX], 50), "ring": shape([RING], 50)}))
    sheet = blank(300, 460)
    for at in range(5):
        cv2.line(sheet, (200 + 50 * at, 40), (200 + 50 * at, 240), 0, 2)
        cv2.line(sheet, (200, 40 + 50 * at), (400, 40 + 50 * at), 0, 2)
    truth = [put(sheet, shape([BOX], 50), "box", 40, 100)]
    all_right(spotter.spot(sheet), truth)
