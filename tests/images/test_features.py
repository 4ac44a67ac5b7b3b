import threading

import numpy as np
import pytest
from joblib import parallel_config

from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.errors import InputError
from latticedb.images import features as features_module
from latticedb.images.copies import noisy_copy
from latticedb.images.examples import copies_of, copy_counts, fair_share
from latticedb.images.features import SignatureDescriber
from latticedb.images.shapes import Symmetry
from latticedb.options import PAPER_SIGNATURES, NavigalaImageOptions, Rotation, SymbolOptions
from latticedb.serialise import from_builtins, to_builtins

NAMES = ["diode", "door", "lamp", "switch"]
IMAGES = [draw_symbol(name) for name in NAMES]


def fit(images=IMAGES, labels=NAMES, kind=SymbolOptions, **options):
    return SignatureDescriber.fit(images, labels, kind(**{"copies": 6} | options))


def symmetry_of(examples, **options):
    labels, images = zip(*examples, strict=True)
    return fit(images, labels, copies=0, **options)[0].symmetry


def drawn(name, count, angle=0):
    return [draw_symbol(name, 100 + 9 * at, angle=angle + 2 * at) for at in range(count)]


@pytest.mark.parametrize("count", [1, 2, 5])
def test_the_examples_decide_on_rotation_and_mirroring(count):
    plain = [(name, image) for name in NAMES for image in drawn(name, count)]
    turned = [("diode up", image) for image in drawn("diode", count, 90)]
    mirrored = [("other switch", image[:, ::-1].copy()) for image in drawn("switch", count)]
    assert symmetry_of(plain) == Symmetry(turn=True, mirror=True)
    assert symmetry_of(plain + mirrored) == Symmetry(turn=True, mirror=False)
    assert symmetry_of(plain + turned) == Symmetry(turn=False, mirror=False)
    assert symmetry_of(plain + turned, rotation=Rotation.ANY).turn


def test_a_legend_drawn_at_odd_angles_stays_rotation_invariant():
    legend = [(name, draw_symbol(name, angle=40 * at)) for at, name in enumerate(SYMBOLS)]
    assert symmetry_of(legend) == Symmetry(turn=True, mirror=True)


@pytest.mark.parametrize("signatures", [(), ("zernike",)])
def test_upright_makes_a_turned_symbol_unfamiliar_and_says_so(signatures):
    describer, _ = fit(rotation=Rotation.UPRIGHT, signatures=signatures, copies=None)
    queries = [draw_symbol("diode", 100, angle=angle) for angle in (2, 90, 180)]
    assert (describer.describe(queries).unfamiliarity > 1).tolist() == [False, True, True]
    assert "Rotation: upright" in " ".join(describer.choices())


@pytest.mark.parametrize(("name", "size"), [("radon", 50), ("zernike", 47), ("fourier-mellin", 76)])
def test_one_signature_without_projection_gives_its_own_values_as_features(name, size):
    describer, described = fit(
        kind=NavigalaImageOptions, signatures=(name,), copies=0, projection=False
    )
    assert describer.blocks == ((name, 0, size),)
    assert described.sources.tolist() == [0, 1, 2, 3]
    assert np.array_equal(described.features, describer.describe(IMAGES).features)


def test_navigala_takes_the_papers_three_signatures_by_default():
    assert fit(kind=NavigalaImageOptions)[0].signatures == PAPER_SIGNATURES


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_few_classes_do_not_accept_everything(classes):
    known = SYMBOLS[9 : 9 + classes]
    rng = np.random.default_rng(0)
    describer, _ = fit([draw_symbol(name) for name in known], known, copies=None)
    own = describer.describe(noisy_copy(draw_symbol(name), rng) for name in known * 4)
    others = describer.describe(draw_symbol(name) for name in SYMBOLS if name not in known)
    assert (own.unfamiliarity <= 1).all()
    assert np.mean(others.unfamiliarity > 1) >= 0.8


def test_features_depend_on_neither_the_batch_nor_storing():
    describer, _ = fit(signatures=("radon", "gradients"))
    queries = [draw_symbol(name, angle=30) for name in SYMBOLS[:10]]
    stored = from_builtins(SignatureDescriber, to_builtins(describer))
    alone = [stored.describe([query]).features[0] for query in queries]
    assert np.array_equal(describer.describe(queries).features, alone)
    assert describer.describe([]).features.shape == (0, len(NAMES))


def test_joblibs_workers_make_the_copies_and_give_the_same_describer(monkeypatch):
    alone = fit()[0]
    threads = set()

    def noting_thread(*arguments):
        threads.add(threading.current_thread())
        return copies_of(*arguments)

    monkeypatch.setattr("latticedb.images.examples.copies_of", noting_thread)
    with parallel_config("threading", n_jobs=2):
        assert to_builtins(fit()[0]) == to_builtins(alone)
    assert threads and threading.main_thread() not in threads


def test_past_the_limit_every_example_is_described_and_the_latest_are_fitted(monkeypatch):
    monkeypatch.setattr(features_module, "MOST_ROWS", 8)
    images = [image for name in NAMES for image in drawn(name, 5)] + [draw_symbol("fan")]
    labels = [*np.repeat(NAMES, 5), "lamp"]
    describer, described = fit(images, labels, copies=0)
    assert (len(describer.projection.rings), len(described.features)) == (8, 21)
    assert describer.recognises(images, labels)


def test_small_classes_are_topped_up_with_copies():
    classes = np.repeat([0, 1, 2], [1, 3, 50])
    assert copy_counts(classes, None)[:5].tolist() == [39, 13, 12, 12, 0]
    assert np.bincount(classes, copy_counts(classes, 7)).tolist() == [7, 7, 7]
    assert np.bincount(classes[fair_share(classes, 10)]).tolist() == [1, 3, 6]


def test_bad_input_is_refused_with_its_cause():
    with pytest.raises(InputError, match=r"no signature 'hog'.*zernike"):
        fit(signatures=("hog",))
    with pytest.raises(InputError, match="Example 2 is a blank"):
        fit([IMAGES[0], np.full((9, 9), 255, np.uint8)], NAMES[:2])
