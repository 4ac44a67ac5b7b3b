"""Supervised feature extraction: class scores from signatures, by kernel ridge regression.

The manual calls this the "projection", which has nothing to do with the Radon transform or PCA. The
scores are the features of the papers' lattices, and also tell when a symbol is of no known class.
"Likeness" is the value of the kernel in `kernel_ridge`.

The default method fits a local regression for each query instead (`symbols.resemblance`). This
global one stays because stored classifiers hold its weights and the features that it made.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.images.kernel_ridge import (
    InvariantKernel,
    Ridge,
    distance_from_one_hot,
    invariant_scales,
)
from latticedb.images.shapes import Shapes, Symmetry

# `Projection.radius` should accept this share of left-out examples of known classes.
_MEMBERS_WITHIN = 0.9
# It should accept only this share of the examples of a class that was left out altogether.
_UNKNOWNS_WITHIN = 0.15
# The radius stays in this range, whatever the examples suggest. Scores of all zeros are at 1.
_RADIUS_RANGE = (0.4, 0.8)
# With fewer testable examples their quantile is too noisy, and the radius is capped.
_ENOUGH_EXAMPLES = 20
_UNTESTED_RADIUS = 0.5
# `Projection.reach` is this quantile of the distance from a row to the nearest of its class, times
# a margin, and no less than a minimum. Distances are in -log likeness.
_ROWS_WITHIN = 0.95
_REACH_MARGIN = 1.5
_LEAST_REACH = 0.07


@dataclass(frozen=True, eq=False)
class Projection:
    """A fitted regression from shapes to class scores, with two thresholds for novelty detection.

    A perfect member of a class has one-hot scores: 1 for that class and 0 for the others. A shape
    is familiar if its scores are within `radius` of a one-hot vector, and it is also within `reach`
    of some fitted shape. The second test is needed because, among few classes, anything can score
    like one of them.
    """

    rings: NDArray[np.float16]
    invariants: NDArray[np.float16]
    scales: Floats
    weights: NDArray[np.float32]
    symmetry: Symmetry
    radius: float
    reach: float

    @classmethod
    def fit(
        cls, shapes: Shapes, classes: Ints, sources: Ints, symmetry: Symmetry
    ) -> tuple[Self, Floats]:
        """The projection, and each row's leave-one-out scores, as rows × classes.

        `sources` gives the example that each row comes from, and examples come before their copies.
        In-sample scores would be nearer to one-hot than any query's, so cuts learnt on them would
        not carry over to queries.
        """
        scales = invariant_scales(shapes.invariants)
        # Use the memory order in which a store returns arrays, because rounding depends on it.
        rings = shapes.rings.astype(np.float16, order="C")
        invariants = (shapes.invariants * scales).astype(np.float16)
        fitted = Shapes(rings.astype(np.float32), invariants.astype(float))
        likeness = InvariantKernel(fitted, symmetry).of(fitted)
        ridge = Ridge(likeness, classes)
        weights = ridge.weights.astype(np.float32, order="C")
        radius = _radius(ridge, classes, sources)
        reach = _reach(likeness, classes)
        scores = ridge.scores_without(np.arange(len(classes)))
        return cls(rings, invariants, scales, weights, symmetry, radius, reach), scores

    def read(self, shape: Shapes) -> tuple[Floats, float]:
        """One shape's score for each class, and its unfamiliarity: above 1 if past a limit."""
        likeness = self._likeness.of(Shapes(shape.rings, shape.invariants * self.scales))
        scores = np.asarray(likeness @ self.weights, float)
        remoteness = _distance(likeness.max(axis=1))[0] / self.reach
        return scores[0], max(distance_from_one_hot(scores)[0] / self.radius, remoteness)

    @cached_property
    def _likeness(self) -> InvariantKernel:
        fitted = Shapes(self.rings.astype(np.float32), self.invariants.astype(float))
        return InvariantKernel(fitted, self.symmetry)


def _distance(likeness: NDArray[np.float32]) -> Floats:
    return np.asarray(-np.log(np.maximum(likeness, 1e-30)), float)


def _radius(ridge: Ridge, classes: Ints, sources: Ints) -> float:
    """A threshold that accepts most left-out examples, moved half-way to left-out classes."""
    examples = np.unique(sources, return_index=True)[1]
    unknowns = ridge.scores_without(classes)[examples]
    radius = np.quantile(distance_from_one_hot(unknowns), _UNKNOWNS_WITHIN)
    # An example is left out together with its copies, so a class's only example cannot be tested.
    testable = examples[np.bincount(classes[examples])[classes[examples]] > 1]
    if len(testable) >= _ENOUGH_EXAMPLES:
        members = ridge.scores_without(sources)[testable]
        needed = np.quantile(distance_from_one_hot(members), _MEMBERS_WITHIN)
        radius = max(needed, (needed + radius) / 2)
    else:
        radius = np.minimum(radius, _UNTESTED_RADIUS)
    return float(np.clip(radius, *_RADIUS_RANGE))


def _reach(likeness: NDArray[np.float32], classes: Ints) -> float:
    """A distance somewhat above that within which nearly every row has another of its class."""
    classmates = (classes[:, None] == classes) & ~np.eye(len(classes), dtype=bool)
    nearest = _distance(likeness.max(axis=1, where=classmates, initial=0))
    if classmates.any():
        nearest = nearest[classmates.any(axis=1)]
    # With more classes the scores alone detect unknown symbols better, so this test is relaxed.
    least = _LEAST_REACH * np.cbrt(classes.max() + 1)
    return float(max(_REACH_MARGIN * np.quantile(nearest, _ROWS_WITHIN), least))
