"""Random points, stable regions, the four descriptors and the vocabulary."""

import tomllib
from pathlib import Path

import cv2
import numpy as np
import pytest
from packaging.requirements import Requirement
from scipy.spatial.distance import cdist

from latticedb.demo.symbols import draw_symbol
from latticedb.images.cleaning import cropped, normalised
from latticedb.options import Descriptor
from latticedb.papers.bags import Vocabulary
from latticedb.papers.descriptors import (
    POINTS,
    Ellipses,
    LocalDescriptor,
    bounding_axes,
    random_points,
    shape_contexts,
    sift,
    stable_regions,
)


def symbol(name, **drawing):
    return cropped(draw_symbol(name, **drawing))


def chamfer_distance(first, second):
    """The mean distance from a descriptor to the nearest one of the other symbol."""
    return cdist(first, second).min(axis=1).mean()


def test_random_points_are_seeded_distinct_and_on_ink():
    image = normalised(symbol("lamp"))
    points = random_points(image, 100, seed=1)
    x, y = points.astype(int).T
    assert len(np.unique(points, axis=0)) == 100
    assert image[y, x].min() > 0.3 * image.max()
    assert np.array_equal(points, random_points(image, 100, seed=1))
    assert not np.array_equal(points, random_points(image, 100, seed=2))


def test_mser_finds_a_drawn_ellipse_with_its_centre_and_axes():
    image = cv2.ellipse(np.zeros((64, 64), np.float32), (36, 28), (16, 8), 30, 0, 360, 1.0, -1)
    regions = stable_regions(image)
    assert len(regions.centres)
    assert np.abs(regions.centres - (36, 28)).max() < 1
    for axes in regions.axes:
        radii, directions = np.linalg.eigh(axes)
        assert radii == pytest.approx([8, 16], abs=4)  # the blur gives nested regions
        assert abs(directions[:, 1] @ [np.cos(np.pi / 6), np.sin(np.pi / 6)]) > 0.99


def test_the_opencv_release_whose_mser_finds_nothing_is_excluded():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, project["dependencies"])
    [opencv] = [each for each in requirements if "opencv" in each.name and not each.marker]
    assert "5.0.0.93" not in opencv.specifier
    assert "5.1.0.1" in opencv.specifier


def test_a_point_takes_the_ellipse_that_it_lies_deepest_in():
    regions = Ellipses(np.array([[10.0, 10], [20, 10]]), np.array([np.eye(2) * 2, np.eye(2) * 20]))
    assert bounding_axes(np.array([[10.0, 10], [13, 10]]), regions)[:, 0, 0].tolist() == [2, 20]


def test_a_point_has_the_same_sift_descriptor_alone_and_among_others():
    image = normalised(symbol("pump"))
    points = random_points(image, 12, seed=0)
    frames = np.geomspace(2, 30, 12)[:, None, None] * np.eye(2)
    alone = [sift(image, points[[at]], frames[[at]])[0] for at in range(12)]
    assert np.allclose(alone, sift(image, points, frames), atol=1e-6)


@pytest.mark.parametrize("eighths", range(8))
def test_sift_puts_an_even_slope_in_one_direction_of_all_16_cells(eighths):
    y, x = np.mgrid[:64, :64]
    slope = np.cos(eighths * np.pi / 4) * x + np.sin(eighths * np.pi / 4) * y
    [found] = sift(slope.astype(np.float32), np.array([[32.0, 32]]), 8.5 * np.eye(2)[None])
    assert np.square(found).reshape(16, 8).sum(axis=0)[eighths] > 0.99
    assert found.reshape(16, 8)[:, eighths].min() > 0.1


def test_a_shape_context_counts_the_other_points_by_ring_and_sector():
    points = np.array([[0.0, 0], [3, 0], [0, 40], [0, 41]])
    shares = np.square(shape_contexts(points, np.zeros(4))[0]).reshape(5, 12)
    assert (shares[0, 0], shares[4, 3]) == pytest.approx((1 / 3, 2 / 3))


@pytest.mark.parametrize("kind", Descriptor)
def test_a_turned_and_scaled_symbol_is_described_alike(kind):
    describe = LocalDescriptor(kind)
    own = describe(symbol("and-gate"))
    other = describe(symbol("resistor"))
    turned = describe(symbol("and-gate", size=200, angle=70))
    assert 0 < len(own) <= POINTS
    assert chamfer_distance(turned, own) < 0.6 * chamfer_distance(turned, other)


def test_upright_windows_tell_a_turned_symbol_apart():
    own = symbol("diode")
    turned = symbol("diode", angle=180)
    turning = LocalDescriptor()
    upright = LocalDescriptor(turn=False)
    assert chamfer_distance(upright(own), upright(turned)) > 2 * chamfer_distance(
        turning(own), turning(turned)
    )


def test_words_are_the_clusters_and_a_bag_counts_them():
    rng = np.random.default_rng(0)
    descriptors = np.float32(np.repeat(np.eye(2), [30, 70], axis=0) + rng.normal(0, 0.01, (100, 2)))
    bag, error = Vocabulary.fit(descriptors, 2, seed=0).bag(descriptors)
    assert sorted(bag) == [30, 70]
    assert error < 0.03
    assert len(Vocabulary.fit(descriptors[[0, 0, 99]], 50, seed=0)) == 2


def test_a_vocabulary_takes_a_seed_of_any_size():
    descriptors = np.random.default_rng(0).random((50, 4), np.float32)
    assert len(Vocabulary.fit(descriptors, 3, seed=2**40)) == 3
