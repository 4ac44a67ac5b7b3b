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


@dataclass(frozen=True, eq=False)
class Projection:
    """Kernel ridge regression from shapes to classes. `least_score` bounds the familiar."""

    symmetry: Symmetry
    rings: NDArray[np.float16]
    invariants: NDArray[np.float16]
    scales: Floats
    weights: NDArray[np.float32]
    least_score: float

    @classmethod
    def fit(
        cls, shapes: Shapes, classes: Ints, sources: Ints, symmetry: Symmetry
    ) -> tuple[Self, Floats]:
        """The projection, and each shape's class scores. A copy has the source of its example."""
        scales = _scales(shapes.invariants)
        rings = shapes.rings.astype(np.float16)
        invariants = (shapes.invariants * scales).astype(np.float16)
        known = Shapes(rings.astype(float), invariants.astype(float))
        ridge = Ridge(Likeness(known, symmetry).of(known), classes)
        weights = ridge.weights.astype(np.float32)
        least = _least_score(ridge, classes, sources)
        return cls(symmetry, rings, invariants, scales, weights, least), ridge.scores()

    def scores(self, shape: Shapes) -> Floats:
        """One shape's score for each class: near 1 for its own, and near 0 for the others."""
        likeness = self._likeness.of(Shapes(shape.rings, shape.invariants * self.scales))
        return np.asarray(likeness[0].astype(np.float32) @ self.weights, float)

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(
            Shapes(self.rings.astype(float), self.invariants.astype(float)), self.symmetry
        )


def leads(scores: Floats) -> Floats:
    """How far each class's score lies above the best of the others'."""
    ranked = np.sort(np.column_stack([scores, np.zeros(len(scores))]), axis=1)
    best, second = ranked[:, -1:], ranked[:, -2:-1]
    return scores - np.where(scores == best, second, best)


def _scales(invariants: Floats) -> Floats:
    """Factors that even out the invariants' spreads, but only half-way: small ones are noisy."""
    spreads = np.sqrt(invariants.std(axis=0) * invariants.mean(axis=0)) + 1e-3
    return np.asarray(0.5 / spreads / np.sqrt(max(len(spreads), 1)), float)


def _least_score(ridge: Ridge, classes: Ints, sources: Ints) -> float:
    strangers = ridge.scores_without(classes).max(axis=1)
    return float(np.clip(np.quantile(strangers, 0.8), 0.35, 0.7))
