"""From one drawing a class to answers, through the lattice."""

import cv2
import numpy as np
import pytest

from latticedb.classify.answer import Status
from latticedb.classify.classifier import Classifier
from latticedb.classify.training import train
from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.formats.samples import Pictures
from latticedb.images.copies import noisy_copy
from latticedb.options import Method, TrainOptions
from tests.classify.adding import extend
from tests.images.scans import SCANS, lit, vignette

LEFT_OUT = SYMBOLS[4::5]
KNOWN = [name for name in SYMBOLS if name not in LEFT_OUT]


def pictures(labels, images, prefix=""):
    names = tuple(f"{prefix}{at}" for at in range(len(images)))
    return Pictures(names, tuple(labels), tuple(images))


def legend(names):
    return pictures(names, [draw_symbol(name) for name in names])


def accepted(classifier, images):
    """The label of each image, or None where it is not accepted."""
    answers = classifier.classify(pictures([None] * len(images), images))
    return [each.label if each.status is Status.ACCEPTED else None for each in answers]


def noisy(drawings):
    rng = np.random.default_rng(0)
    return [noisy_copy(drawing, rng) for drawing in drawings]


@pytest.fixture(scope="module")
def classifier():
    return Classifier(train(legend(KNOWN), TrainOptions()))


def test_one_example_of_each_class_is_enough_for_noisy_turned_and_mirrored_copies(classifier):
    drawings = [draw_symbol(name) for name in KNOWN]
    queries = noisy([*drawings, *(drawing[:, ::-1].copy() for drawing in drawings)])
    assert accepted(classifier, queries) == KNOWN * 2


@pytest.mark.parametrize("scan", SCANS)
def test_the_same_drawing_gets_the_same_label(classifier, scan):
    names = KNOWN[::3]
    assert accepted(classifier, [SCANS[scan](draw_symbol(name)) for name in names]) == names


def test_classes_left_out_are_not_accepted(classifier):
    labels = accepted(classifier, noisy(map(draw_symbol, LEFT_OUT * 4)))
    assert labels.count(None) >= 0.8 * len(labels)


def test_a_blank_image_a_line_and_static_are_unknown(classifier):
    blank = np.full((80, 80), 255, np.uint8)
    line = cv2.line(blank.copy(), (5, 40), (75, 40), 0, 2)
    static = np.random.default_rng(0).integers(256, size=(80, 80), dtype=np.uint8)
    answers = classifier.classify(pictures([None] * 4, [blank, lit(blank, vignette), line, static]))
    assert [(each.status, each.error) for each in answers] == [(Status.UNKNOWN, None)] * 4


@pytest.mark.parametrize("method", [Method.LATTICE, Method.NAVIGALA])
def test_a_triangle_and_a_triangle_in_a_box_are_told_apart(method):
    corners = np.array([[64, 30], [30, 95], [98, 95]])
    triangle = cv2.polylines(np.full((128, 128), 255, np.uint8), [corners], True, 0, 3)
    boxed = cv2.rectangle(triangle.copy(), (16, 16), (112, 112), 0, 3)
    labels = ["triangle", "triangle in a box"]
    both = Classifier(train(pictures(labels, [triangle, boxed]), TrainOptions(method=method)))
    assert accepted(both, noisy([triangle, boxed] * 5)) == labels * 5


@pytest.mark.parametrize("label", ["table", "lamp"], ids=["a new class", "a correction"])
def test_after_add_other_drawings_of_the_example_are_recognised(label):
    old = ["diode", "door", "lamp", "pump"]
    content = train(legend(old), TrainOptions())
    tables = noisy([draw_symbol("table")] * 4)
    assert accepted(Classifier(content), tables) == [None] * 4
    grown = Classifier(extend(content, pictures([label], [draw_symbol("table")], "new")).content)
    assert accepted(grown, tables + noisy(map(draw_symbol, old))) == [label] * 4 + old
