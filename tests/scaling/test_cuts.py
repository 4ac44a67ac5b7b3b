"""Thresholds and Navigala's intervals, against their definitions."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from latticedb.options import Criterion
from latticedb.papers.intervals import Intervals, entropy, hotelling
from latticedb.scaling.scale import Condition, Scale

CATEGORICAL = np.array([False, False, True, False])


def table(seed, count=40):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(6, size=(count, 4)).astype(float)
    matrix[:, 3] = 1
    return matrix, rng.integers(3, size=count)


def grouped(keys, classes):
    groups = defaultdict(Counter)
    for key, kind in zip(keys.tolist(), classes, strict=True):
        groups[tuple(key)][kind] += 1
    return list(groups.values())


def purity(keys, classes):
    return sum(sum(n * n for n in g.values()) / g.total() for g in grouped(keys, classes))


@pytest.mark.parametrize("method", list(Criterion))
@pytest.mark.parametrize("seed", range(5))
def test_cutting_ends_when_only_identical_rows_are_mixed(method, seed):
    matrix, classes = table(seed)
    scale = Intervals.fit(matrix, classes, CATEGORICAL, method).scale
    assert purity(scale.met(matrix), classes) == pytest.approx(purity(matrix, classes))
    assert 3 not in scale.features


@pytest.mark.parametrize("criterion", Criterion)
def test_a_value_lies_in_one_interval_of_its_feature_and_a_missing_value_in_none(criterion):
    matrix, classes = table(0)
    matrix[::7, 0] = matrix[::5, 2] = np.nan
    scale = Intervals.fit(matrix, classes, CATEGORICAL, criterion).scale
    for feature in range(3):
        held = scale.met(matrix)[:, scale.features == feature].sum(axis=1)
        assert held.tolist() == (~np.isnan(matrix[:, feature])).tolist()


def papers_entropy(values, classes):
    shares = np.unique(classes, return_counts=True)[1] / len(classes)
    return -np.sum(shares * np.log2(shares))


def papers_hotelling(values, classes):
    parts = [values[classes == kind] for kind in set(classes)]
    between = sum(len(p) * (p.mean() - values.mean()) ** 2 for p in parts) / len(values)
    within = sum(len(p) * np.sum((p - p.mean()) ** 2) for p in parts) / len(values)
    return between / (within + 0.01)


@pytest.mark.parametrize(
    ("gains", "measure"), [(entropy, papers_entropy), (hotelling, papers_hotelling)]
)
def test_gains_are_the_papers_equations_4_and_5(gains, measure):
    rng = np.random.default_rng(0)
    values = np.sort(rng.normal(size=20))
    classes = rng.integers(3, size=20)
    expected = [
        measure(values, classes)
        - j / 20 * measure(values[:j], classes[:j])
        - (20 - j) / 20 * measure(values[j:], classes[j:])
        for j in range(1, 20)
    ]
    assert gains(values, np.eye(3)[classes]) == pytest.approx(expected)


def test_maximal_distance_cuts_the_widest_gap_and_drops_the_uncut_feature():
    matrix = np.array([[0, 0], [1, 1], [2, 9], [3, 10]], float)
    found = Intervals.fit(matrix, np.array([0, 0, 1, 1]), np.zeros(2, bool), Criterion.DISTANCE)
    assert [c[:3] for c in found.scale.conditions()] == [(1, -np.inf, 5), (1, 5, np.inf)]


def test_a_trapezoid_reaches_by_its_gravity_centre_and_no_further_than_its_neighbour():
    values = np.array([[0.0], [1], [8], [12], [14]])
    classes = np.array([0, 0, 0, 1, 1])
    found = Intervals.fit(values, classes, np.zeros(1, bool), Criterion.ENTROPY)
    assert found.shapes[:, :4].tolist() == [[-4, 0, 8, 11], [11, 12, 14, 15]]
    distances = found.distances(np.array([[-2], [4], [9.5], [11.75], [np.nan]]))
    np.testing.assert_equal(distances, [[0.5, 1], [0, 1], [0.5, 1], [1, 0.25], [np.nan] * 2])


def test_essential_attributes_pick_the_same_rows_and_none_implies_another():
    numbers = [Condition(0, **{side: cut}) for side in ("low", "high") for cut in (0.5, 1.5, 2.5)]
    codes = [Condition.category(1, code, negated) for code in range(3) for negated in (False, True)]
    gaps = [Condition(feature, negated=negated) for feature in (0, 1) for negated in (False, True)]
    scale = Scale.of([*numbers, *codes, *gaps])
    values = [0, 1, 2, 3, 4, np.nan]
    matrix = np.array([(x, y) for x in values for y in values])
    met = scale.met(matrix)
    rng = np.random.default_rng(0)
    for row in np.repeat(met, 5, axis=0):
        chosen = row & (rng.random(len(scale)) < 0.7)
        kept = met[:, scale.essential(chosen)]
        extent = met[:, chosen].all(axis=1)
        assert np.array_equal(kept.all(axis=1), extent)
        assert np.array_equal(Scale.of(scale.joined(chosen)).met(matrix).all(axis=1), extent)
        assert np.all(kept[:, :, None] <= kept[:, None], axis=0).sum() == kept.shape[1]
