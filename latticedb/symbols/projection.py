"""From shapes to one axis a class, and to how unfamiliar a shape is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.symbols.likeness import Likeness
from latticedb.symbols.ridge import Ridge
from latticedb.symbols.shapes import Shapes, Symmetry

_KNOWN_WITHIN = 0.9
_STRANGERS_WITHIN = 0.15
_RADIUS_RANGE = (0.4, 0.8)
_ENOUGH_EXAMPLES = 20
_UNTESTED_RADIUS = 0.5
_ROWS_WITHIN, _SLACK, _LEAST_REACH = 0.95, 1.5, 0.07


@dataclass(frozen=True, eq=False)
class Projection:
    """Kernel ridge regression from shapes to classes, which is a kernel discriminant analysis.

    A perfect member of a class scores 1 on that class's axis and 0 on the others. A shape is
    familiar within `radius` of such a corner, if it is also within `reach` of some fitted shape:
    where classes are few, anything at all can score like one of them.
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
        """The projection, and the shapes' scores. A copy comes after its example, with its source.

        Each shape is scored as if it had been left out. Fitted scores lie closer to the corners
        than any query's, and cuts learnt on those would fall anywhere.
        """
        scales = _scales(shapes.invariants)
        # In the order in which a store gives them back, since rounding depends on it.
        rings = shapes.rings.astype(np.float16, order="C")
        invariants = (shapes.invariants * scales).astype(np.float16)
        known = Shapes(rings.astype(np.float32), invariants.astype(float))
        likeness = Likeness(known, symmetry).of(known)
        ridge = Ridge(likeness, classes)
        weights = ridge.weights.astype(np.float32, order="C")
        limits = _radius(ridge, classes, sources), _reach(likeness, classes)
        scores = ridge.scores_without(np.arange(len(classes)))
        return cls(rings, invariants, scales, weights, symmetry, *limits), scores

    def read(self, shape: Shapes) -> tuple[Floats, float]:
        """One shape's score for each class, and its unfamiliarity: above 1 if past a limit."""
        likeness = self._likeness.of(Shapes(shape.rings, shape.invariants * self.scales))
        scores = np.asarray(likeness @ self.weights, float)
        remoteness = _distance(likeness.max(axis=1))[0] / self.reach
        return scores[0], max(_from_corner(scores)[0] / self.radius, remoteness)

    @cached_property
    def _likeness(self) -> Likeness:
        known = Shapes(self.rings.astype(np.float32), self.invariants.astype(float))
        return Likeness(known, self.symmetry)


def _scales(invariants: Floats) -> Floats:
    """Factors that even out the invariants' spreads, but only half-way: small ones are noisy."""
    spreads = np.sqrt(invariants.std(axis=0) * np.abs(invariants).mean(axis=0)) + 1e-3
    return np.asarray(0.5 / spreads / np.sqrt(max(len(spreads), 1)), float)


def _from_corner(scores: Floats) -> Floats:
    squares = np.sum(scores**2, axis=1) - 2 * scores.max(axis=1) + 1
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _distance(likeness: NDArray[np.float32]) -> Floats:
    return np.asarray(-np.log(np.maximum(likeness, 1e-30)), float)


def _radius(ridge: Ridge, classes: Ints, sources: Ints) -> float:
    """Wide enough for most unseen examples, then half-way on to where left-out classes begin."""
    examples = np.unique(sources, return_index=True)[1]
    strangers = ridge.scores_without(classes)[examples]
    radius = np.quantile(_from_corner(strangers), _STRANGERS_WITHIN)
    # A copy must not vouch for its own example, so a class's only example cannot be tested.
    testable = examples[np.bincount(classes[examples])[classes[examples]] > 1]
    if len(testable) >= _ENOUGH_EXAMPLES:
        needed = np.quantile(_from_corner(ridge.scores_without(sources)[testable]), _KNOWN_WITHIN)
        radius = max(needed, (needed + radius) / 2)
    else:
        radius = np.minimum(radius, _UNTESTED_RADIUS)
    return float(np.clip(radius, *_RADIUS_RANGE))


def _reach(likeness: NDArray[np.float32], classes: Ints) -> float:
    """Some way past where nearly every row finds another of its class."""
    classmates = (classes[:, None] == classes) & ~np.eye(len(classes), dtype=bool)
    nearest = _distance(likeness.max(axis=1, where=classmates, initial=0))
    if classmates.any():
        nearest = nearest[classmates.any(axis=1)]
    # The more classes there are, the more the scores can be trusted to tell a stranger alone.
    least = _LEAST_REACH * np.cbrt(classes.max() + 1)
    return float(max(_SLACK * np.quantile(nearest, _ROWS_WITHIN), least))
