"""Local kernel ridge regression (Bottou and Vapnik, 1992), which scores a symbol for each class.

This is the "likeness" of the manual, and the first look at a query. A regression is fitted anew for
each query, to the examples and synthetic copies that are nearest to it. Nothing is trained in
advance, so an example can be added or removed without touching the others.

A "row" is an example or one of its copies. It is described by its rings, which are a polar
histogram of gradients (`images.gradients`), and by any invariant signatures that the user chose.

`images.projection` fits one regression to all examples instead. It cannot be replaced by this one,
because stored classifiers hold its weights and the features that it made.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.images.examples import ranks
from latticedb.images.kernel_ridge import PENALTY, invariant_scales
from latticedb.images.shapes import Shapes, Symmetry
from latticedb.symbols.poses import Poses, Singles

# The Gaussian kernel is exp(-gamma × d²), where d is the distance between rings of unit norm.
_GAMMA = 2.0
# A quota is the most rows that a class gives to a regression: the nearest class, the next nearest,
# and so on. The narrow regression is quick, so it is tried first.
_NARROW_QUOTAS = (20, 16, 12, 8, 6, 6, 4, 4, 4, 4)
_WIDE_QUOTAS = (60, 50, *[40] * 6, *[20] * 8)
# The wide regression is skipped if the best class leads the next by this much of a score.
_CLEAR_MARGIN = 0.7
# Only this many of the nearest rows are considered. They fill the quotas unless a few classes are
# very large.
_MOST_RANKED_ROWS = 2000
# A class with this many examples shows which way up its symbol is usually drawn.
_ORIENTED_CLASS = 5
# A query is upright if the squared distance to some unturned row is within this many times that to
# the nearest row in any pose.
_UPRIGHT_WITHIN = 2.0
# For an upright query, the share of its scores that comes from a regression on unturned rows.
_UPRIGHT_WEIGHT = 0.6
# Without regression, a class's score falls as this power of its least squared distance. It is
# steep, so that the nearest class takes most of the score.
_DISTANCE_POWER = -3

# The constants below belong to the two tests of `ClassScores.unfamiliarity`.

# The limit of the test by scores. About nine in ten hand-drawn members of a class fall under it.
_FAMILIAR_LIMIT = 0.4
# Above this usual variance the limit rises in proportion, because true members score poorly too.
_HIGH_VARIANCE = 0.1
# That test is scaled by the query's variance over the usual one. The ratio is capped and raised to
# a power below 1, because a wall beside a known symbol raises the variance too.
_VARIANCE_POWER = 0.75
_MOST_VARIANCE_RATIO = 1.5
# The limit of the test by variance is the usual variance times this factor, times the cube root of
# the number of classes.
_FAR_VARIANCE = 2.0
# The variance that scanning alone causes. It is a lower bound on the usual variance in that test,
# or examples that are all alike would make every scan unknown.
_SCAN_VARIANCE = 0.04


class ClassScores(NamedTuple):
    """The result of the first look at one query."""

    scores: Floats
    """For each class: near 1 for the query's own and 0 for another, or NaN if it is not near."""
    squared_distances: Singles
    """The squared distance to each example and copy."""
    variance: float = 0.0
    """The regression's predictive variance, from 0 (at a row) to 1 (far off). A blank's is inf."""
    usual_variance: float = 1.0
    """The median leave-one-out variance of the nearest rows. It is higher for hand drawings."""
    upright: bool = False
    """Whether the scores take into account that the query is the same way up as the examples."""

    def unfamiliarity(self, as_one: Sequence[int] = ()) -> float:
        """An open-set novelty score, which is above 1 if the query is unlike every class.

        It is the worse of two tests, because an unknown symbol can pass either alone. The classes
        `as_one` have the same shape, and count as one class.
        """
        return float(max(self._novelty_by_scores(list(as_one)), self._novelty_by_variance()))

    def _novelty_by_scores(self, as_one: list[int]) -> float:
        """How far the scores are from a one-hot vector, which a perfect member of a class has."""
        scores = np.nan_to_num(self.scores)
        scores = np.append(np.delete(scores, as_one), scores[as_one].sum())
        from_one_hot = np.sqrt(max(scores @ scores - 2 * scores.max() + 1, 0))
        variance_ratio = min(self.variance / self.usual_variance, _MOST_VARIANCE_RATIO)
        limit = _FAMILIAR_LIMIT * max(self.usual_variance / _HIGH_VARIANCE, 1)
        return float(from_one_hot * variance_ratio**_VARIANCE_POWER / limit)

    def _novelty_by_variance(self) -> float:
        """How far the query is from every row.

        Among few classes anything scores like one of them, so this test is strictest there.
        """
        usual = max(self.usual_variance, _SCAN_VARIANCE)
        limit = _FAR_VARIANCE * np.cbrt(len(self.scores)) * usual
        return float(self.variance / limit)


class _Regression(NamedTuple):
    scores: Floats
    variance: float
    kernel: Floats


class LocalRidge:
    """Scores queries against a fixed set of rows, which are examples and their copies.

    Row i of `shapes` is of class `classes[i]`. It is a user's example if `real[i]`.
    """

    def __init__(self, shapes: Shapes, classes: Ints, real: Bools, symmetry: Symmetry) -> None:
        self._poses = Poses(symmetry if shapes.rings.size else Symmetry(False, False))
        self._harmonics = self._poses.harmonics(shapes.rings)
        self._has_rings = bool(shapes.rings.size)
        self._scales = invariant_scales(shapes.invariants) / np.sqrt(_GAMMA)
        self._invariants = (shapes.invariants * self._scales).astype(np.float32)
        self._classes = classes
        self._example_counts = np.bincount(classes[real])

    def squared_distances(self, shape: Shapes) -> Singles:
        """The squared distance from one shape to each row, in the pose that brings it nearest."""
        return np.asarray(self._distances_by_pose(shape)[1].min(axis=0).clip(min=0))

    def by_neighbours(self, shape: Shapes) -> ClassScores:
        """Score each class by an inverse power of its nearest distance, with no regression."""
        distances = self.squared_distances(shape)
        nearest = np.full(len(self._example_counts), np.inf)
        np.minimum.at(nearest, self._classes, distances + 1e-6)
        weights = nearest**_DISTANCE_POWER
        return ClassScores(weights / weights.sum(), distances)

    def by_regression(self, shape: Shapes) -> ClassScores:
        """Score by a narrow regression, and by a wide one if no class then leads clearly."""
        query, by_pose = self._distances_by_pose(shape)
        all_poses = np.arange(self._poses.count)
        distances = by_pose.min(axis=0)
        narrow = self._regress(query, by_pose, all_poses, _NARROW_QUOTAS)
        scores = narrow.scores
        upright = False
        if _margin(scores) < _CLEAR_MARGIN:
            scores = self._regress(query, by_pose, all_poses, _WIDE_QUOTAS).scores
            # Some symbols differ only in which way up they are. If the query seems to be upright,
            # blend in a regression that may not turn the rows.
            unturned = by_pose[self._poses.upright]
            upright = bool(
                len(unturned) < len(by_pose)
                and self._example_counts[np.nanargmax(scores)] >= _ORIENTED_CLASS
                and unturned.min() < _UPRIGHT_WITHIN * distances.min()
            )
            if upright:
                regression = self._regress(query, unturned, self._poses.upright, _WIDE_QUOTAS)
                scores = _blended(regression.scores, scores)
                distances = (distances + unturned.min(axis=0)) / 2
        # A row's leave-one-out variance is the reciprocal of its diagonal entry in the inverse.
        usual = float(np.median(1 / np.linalg.inv(narrow.kernel).diagonal()))
        return ClassScores(scores, distances, narrow.variance, usual, upright)

    def _distances_by_pose(self, shape: Shapes) -> tuple[Singles, Singles]:
        """The shape as a vector, and poses × rows: its squared distance to each."""
        rings = self._poses.harmonics(shape.rings)
        invariants = (shape.invariants[0] * self._scales).astype(np.float32)
        by_pose = self._poses.correlations(rings, self._harmonics)
        # Rings have unit norm, so their squared distance is 2 - 2 × their correlation.
        by_pose *= -2
        by_pose += np.square(self._invariants - invariants).sum(axis=1) + 2 * self._has_rings
        return np.concatenate([rings[0].ravel().view(np.float32), invariants]), by_pose

    def _regress(
        self, query: Singles, by_pose: Singles, poses: Ints, quotas: tuple[int, ...]
    ) -> _Regression:
        """Fit to the nearest rows, and predict the query's one-hot class vector.

        Each row is first put in its pose nearest to the query, so the kernel need not be invariant.
        """
        rows = self._nearest(by_pose.min(axis=0), quotas)
        posed = self._poses.posed(self._harmonics, rows, poses[by_pose[:, rows].argmin(axis=0)])
        offsets = np.hstack([posed, self._invariants[rows]]) - query
        products = (offsets @ offsets.T).astype(float)
        squares = products.diagonal()
        kernel = np.exp(_GAMMA * (2 * products - squares - squares[:, None]))
        kernel[np.diag_indices_from(kernel)] += PENALTY
        query_kernel = np.exp(-_GAMMA * squares)
        # These are the rows' weights in the prediction. A class's score is the sum over its rows.
        weights = np.linalg.solve(kernel, query_kernel)
        classes = self._classes[rows]
        scores = np.full(len(self._example_counts), np.nan)
        scores[classes] = np.bincount(classes, weights)[classes]
        # This is the predictive variance of the equivalent Gaussian process.
        variance = max(1 + PENALTY - weights @ query_kernel, 0)
        return _Regression(scores, variance, kernel)

    def _nearest(self, distances: Singles, quotas: tuple[int, ...]) -> Ints:
        """The nearest rows, of which the k-th nearest class gives at most `quotas[k]`."""
        order = np.argsort(distances)[:_MOST_RANKED_ROWS]
        classes = self._classes[order]
        _, firsts, places = np.unique(classes, return_index=True, return_inverse=True)
        class_ranks = np.argsort(np.argsort(firsts))[places]
        row_quotas = np.take([*quotas, 0], class_ranks, mode="clip")
        return np.asarray(order[ranks(classes) < row_quotas])


def _blended(upright: Floats, any_pose: Floats) -> Floats:
    """The weighted mean of two sets of scores. A missing one counts as 0, unless both are."""
    both = np.array([upright * _UPRIGHT_WEIGHT, any_pose * (1 - _UPRIGHT_WEIGHT)])
    return np.where(np.isnan(both).all(axis=0), np.nan, np.nansum(both, axis=0))


def _margin(scores: Floats) -> float:
    """The margin of the best score over the second best."""
    *_, second, first = np.sort(np.nan_to_num(np.append(scores, 0)))
    return float(first - second)
