"""The frequent and iterative methods and gallery mode, from images to answers."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from latticedb import LatticeDBError
from latticedb.classify.classifier import Classifier
from latticedb.classify.training import choices, train
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.samples import Pictures, Rows
from latticedb.images.copies import noisy_copy
from latticedb.options import Descriptor, Method, Rotation, TrainOptions
from latticedb.store.checking import find_faults
from latticedb.store.lattice import StoredLattice, create
from tests.classify.adding import extend

CLASSES = ("and-gate", "diode", "lamp", "resistor", "stairs")
OTHERS = ("fuse", "pump", "transformer")
METHODS = [Method.FREQUENT, Method.ITERATIVE]
BLANK = np.full((60, 60), 255, np.uint8)
LINE = cv2.line(np.full((9, 300), 255, np.uint8), (0, 4), (299, 4), 0)


def pictures(labels, images):
    return Pictures(
        tuple(f"{label} {at}" for at, label in enumerate(labels)), labels, tuple(images)
    )


def models(classes):
    return pictures(classes, map(draw_symbol, classes))


def noisy(classes, level=1.0):
    rng = np.random.default_rng(0)
    return pictures(classes, [noisy_copy(draw_symbol(name), rng, level) for name in classes])


@cache
def trained(method, **options):
    return train(models(CLASSES), TrainOptions(method, copies=8, words=80, **options))


def labels(content, queries):
    return tuple(answer.label for answer in Classifier(content).classify(queries))


@pytest.mark.parametrize("descriptor", Descriptor)
def test_each_descriptor_recognises_noisy_symbols(descriptor):
    content = trained(Method.FREQUENT, descriptor=descriptor)
    assert np.mean(np.equal(labels(content, noisy(CLASSES * 2)), CLASSES * 2)) >= 0.8


@pytest.mark.parametrize("options", [{}, {"projection": False}, {"rotation": Rotation.UPRIGHT}])
def test_iterative_recognises_its_symbols_by_all_four_signatures(options):
    content = trained(Method.ITERATIVE, **options)
    queries = models(CLASSES) if "rotation" in options else noisy(CLASSES)
    assert labels(content, queries) == CLASSES
    assert all(name in choices(content)[1] for name in ("radon", "zernike", "mellin", "structural"))


@pytest.mark.parametrize("method", METHODS)
def test_memory_store_cold_warm_and_one_by_one_agree(store, name, method):
    queries = noisy(CLASSES + OTHERS, level=2)
    asked = {"explain": True, "top": 2}
    expected = Classifier(trained(method)).classify(queries, **asked)
    assert method is Method.FREQUENT or "iteration" in [each.decided_by for each in expected]
    create(store, name, trained(method), 1, False)
    for cold in (True, False):
        head, content = store.load(name)
        classifier = Classifier(content)
        lattice = StoredLattice(store, head, content)
        assert classifier.classify(queries, lattice, **asked) == expected
        assert bool(lattice.computed) == cold
    last = Pictures(queries.names[-1:], (None,), queries.images[-1:])
    assert classifier.classify(last, lattice, **asked) == expected[-1:]
    assert not find_faults(store, *store.load(name))[1]


def test_top_retrieves_real_examples_nearest_first():
    for answer in Classifier(trained(Method.FREQUENT)).classify(noisy(CLASSES), top=9):
        distances = [each.distance for each in answer.nearest]
        assert answer.nearest[0].name == answer.input
        assert sorted(each.label for each in answer.nearest) == sorted(CLASSES)
        assert distances == sorted(distances)


@pytest.mark.parametrize("descriptor", Descriptor)
def test_a_straight_line_and_a_blank_are_not_accepted_and_raise_nothing(descriptor):
    classifier = Classifier(trained(Method.FREQUENT, descriptor=descriptor))
    line, blank = classifier.classify(pictures(("", ""), [LINE, BLANK]), explain=True, top=1)
    assert line.label in CLASSES
    assert line.status != "accepted"
    assert blank.status == "unknown"


def test_a_straight_line_can_be_a_class():
    examples = pictures(("line", "lamp"), [LINE, draw_symbol("lamp")])
    content = train(examples, TrainOptions(Method.FREQUENT, copies=2, words=20))
    assert labels(content, examples) == examples.labels


def test_upright_words_tell_a_symbol_from_itself_turned():
    examples = pictures(("left", "right"), [draw_symbol("diode", angle=at) for at in (180, 0)])
    options = TrainOptions(Method.FREQUENT, copies=4, words=40, rotation=Rotation.UPRIGHT)
    answers = Classifier(train(examples, options)).classify(examples)
    assert [(each.label, each.status) for each in answers] == [
        ("left", "accepted"),
        ("right", "accepted"),
    ]


@pytest.mark.parametrize("method", METHODS)
def test_an_added_class_is_recognised(method):
    grown = extend(trained(method), models(OTHERS[:1])).content
    assert labels(grown, noisy(("fuse", "lamp"))) == ("fuse", "lamp")


@pytest.mark.parametrize("method", METHODS)
def test_a_gallery_has_the_generic_cuts_and_its_own_classes(method):
    gallery = train(models(OTHERS), TrainOptions(), scales_from=trained(method))
    assert gallery.attributes == trained(method).attributes
    assert {example.label for example in gallery.examples} == set(OTHERS)
    assert labels(gallery, noisy(OTHERS)) == OTHERS


def test_what_cannot_be_done_is_refused_with_the_reason():
    table = Rows(("1", "2"), ("a", "b"), pd.DataFrame({"x": [0, 1]}))
    with pytest.raises(LatticeDBError, match="is for images"):
        train(table, TrainOptions(Method.ITERATIVE))
    with pytest.raises(LatticeDBError, match="words= must be"):
        train(models(OTHERS), TrainOptions(Method.FREQUENT, words=10**6))


def test_the_experiments_script_finds_the_same_paths_whole_and_on_demand(tmp_path):
    options = ["--only", "on-demand", "uci", "--out", tmp_path]
    command = [sys.executable, "-m", "scripts.rerun_papers", *options]
    assert "needs DATA" in subprocess.check_output(
        command, cwd=Path(__file__).parents[2], text=True
    )
    table = pd.read_csv(tmp_path / "on-demand.csv")
    assert table["same paths"].tolist() == [250, 250]
    assert table["concepts"][1] < table["concepts"][0]
