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


@dataclass(frozen=True, eq=False)
class Projection:
    """Kernel ridge regression from shapes to classes, which is a kernel discriminant analysis.

    A perfect member of a class scores 1 on that class's axis and 0 on the others. A shape is
    familiar within `radius` of such a corner. `accuracy` is that on rows left out of the fit.
    """

    symmetry: Symmetry
    rings: NDArray[np.float16]
    invariants: NDArray[np.float16]
    scales: Floats
    weights: NDArray[np.float32]
    radius: float
    accuracy: float

    @classmethod
    def fit(
        cls, shapes: Shapes, classes: Ints, sources: Ints, symmetry: Symmetry
    ) -> tuple[Self, Floats]:
        """The projection, and the shapes' scores. A copy has the same source as its example.

        Each shape is scored as if it had been left out. Fitted scores lie closer to the corners
        than any query's, and cuts learnt on those would fall anywhere.
        """
        scales = _scales(shapes.invariants)
        rings = shapes.rings.astype(np.float16)
        invariants = (shapes.invariants * scales).astype(np.float16)
        known = Shapes(rings.astype(float), invariants.astype(float))
        ridge = Ridge(Likeness(known, symmetry).of(known), classes)
        scores = ridge.scores_without(np.arange(len(classes)))
        # A copy must not vouch for its own example, unless its class has no other.
        firsts = np.unique(sources, return_index=True)[1]
        testable = firsts[np.bincount(classes[firsts])[classes[firsts]] > 1]
        enough = len(testable) >= _ENOUGH_EXAMPLES
        unseen = ridge.scores_without(sources)[testable] if enough else scores
        accuracy = np.mean(unseen.argmax(axis=1) == (classes[testable] if enough else classes))
        radius = _radius(unseen if enough else None, ridge.scores_without(classes))
        weights = ridge.weights.astype(np.float32)
        return cls(symmetry, rings, invariants, scales, weights, radius, float(accuracy)), scores

    def scores(self, shape: Shapes) -> Floats:
        """One shape's score for each class."""
        likeness = self._likeness.of(Shapes(shape.rings, shape.invariants * self.scales))
        return np.asarray(likeness[0].astype(np.float32) @ self.weights, float)

    def unfamiliarity(self, scores: Floats) -> Floats:
        """For each row of scores, its distance from the nearest corner, in radii."""
        return _from_corner(scores) / self.radius

    @cached_property
    def _likeness(self) -> Likeness:
        known = Shapes(self.rings.astype(float), self.invariants.astype(float))
        return Likeness(known, self.symmetry)


def _scales(invariants: Floats) -> Floats:
    """Factors that even out the invariants' spreads, but only half-way: small ones are noisy."""
    spreads = np.sqrt(invariants.std(axis=0) * np.abs(invariants).mean(axis=0)) + 1e-3
    return np.asarray(0.5 / spreads / np.sqrt(max(len(spreads), 1)), float)


def _from_corner(scores: Floats) -> Floats:
    squares = np.sum(scores**2, axis=1) - 2 * scores.max(axis=1) + 1
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _radius(unseen: Floats | None, strangers: Floats) -> float:
    """Wide enough for most unseen examples, then half-way on to where left-out classes begin."""
    radius = np.quantile(_from_corner(strangers), _STRANGERS_WITHIN)
    if unseen is not None:
        needed = np.quantile(_from_corner(unseen), _KNOWN_WITHIN)
        radius = max(needed, (needed + radius) / 2)
    return float(np.clip(radius, *_RADIUS_RANGE))
