import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel

from latticedb.demo.symbols import SYMBOLS, draw_symbol
from latticedb.images.cleaning import cropped
from latticedb.images.gradients import mirrored
from latticedb.images.kernel_ridge import PENALTY, InvariantKernel, Ridge
from latticedb.images.projection import Projection
from latticedb.images.shapes import Shapes, Symmetry

SYMMETRIES = [Symmetry(turn, mirror) for turn in (True, False) for mirror in (True, False)]


@pytest.fixture(scope="module")
def shapes():
    drawings = [draw_symbol(name, angle=7 * at) for at, name in enumerate(SYMBOLS[:10])]
    return Shapes.joined([Shapes.of(cropped(each), ["gradients"]) for each in drawings])


def poses(rings, symmetry):
    """Unit vectors: the sectors interpolated to twice as many, and rolled step by step."""
    for side in [rings, mirrored(rings)][: 1 + symmetry.mirror]:
        fine = np.fft.irfft(np.fft.rfft(side)[..., :8], 32)
        for step in range(32 if symmetry.turn else 1):
            yield np.roll(fine, step, axis=-1).ravel() / np.linalg.norm(fine)


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_likeness_is_a_gaussian_kernel_summed_over_poses(shapes, symmetry):
    posed = [np.array([*poses(rings, symmetry)]) for rings in shapes.rings]
    sums = np.array([[rbf_kernel(a[:1], b, gamma=3).sum() for b in posed] for a in posed])
    expected = sums / np.sqrt(np.outer(sums.diagonal(), sums.diagonal()))
    assert InvariantKernel(shapes, symmetry).of(shapes) == pytest.approx(expected, abs=1e-4)


def test_left_out_scores_are_those_of_a_refit():
    rng = np.random.default_rng(0)
    likeness = rbf_kernel(rng.random((40, 5)), gamma=2).astype(np.float32)
    classes = np.arange(40) % 3
    groups = rng.integers(6, size=40)
    scores = Ridge(likeness, classes).scores_without(groups)
    for group in range(6):
        out = groups == group
        refit = KernelRidge(alpha=PENALTY, kernel="precomputed")
        refit.fit(likeness[np.ix_(~out, ~out)].astype(float), np.eye(3)[classes[~out]])
        assert scores[out] == pytest.approx(refit.predict(likeness[np.ix_(out, ~out)]), abs=1e-6)


@pytest.mark.parametrize("signature", ["gradients", "zernike"])
def test_hundreds_of_equal_examples_in_two_classes_share_their_score(signature):
    shape = Shapes.of(cropped(draw_symbol("lamp")), [signature])
    rows = np.arange(600)
    projection, _ = Projection.fit(shape[0 * rows], rows % 2, rows, SYMMETRIES[0])
    assert projection.read(shape)[0] == pytest.approx([0.5, 0.5], abs=0.01)
