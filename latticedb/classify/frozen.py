"""A classifier that an earlier release fitted, of whose model only the attributes are still read.

Most are refitted to their examples before they answer. A gallery of images cannot be, since
its features came from another lattice, so it answers with the class of its nearest example.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify.model import Trace, TrainingSet, Verdicts
from latticedb.classify.neighbours import distances
from latticedb.errors import InputError
from latticedb.fca.lattice import Lattice
from latticedb.options import MethodOptions
from latticedb.scaling.scale import Scale

# Probability falls with this power of the distance: twice as far is a sixteenth as likely.
_SHARPNESS = 4
# Added to each distance, so that an exact match does not divide by zero.
_LEAST_DISTANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Frozen:
    """An `ExampleBasedModel` that keeps an old scale, and answers by nearest neighbour."""

    min_support: ClassVar[int] = 0

    scale: Scale

    @classmethod
    def fit(cls, training: TrainingSet, options: MethodOptions) -> Self:
        raise InputError("An earlier release's model cannot be fitted. Train a new classifier.")

    def choices(self) -> list[str]:
        return []

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        # Queries × classes: the distance to each class's nearest example.
        nearest = np.full((len(queries), training.class_count), np.inf)
        for to_classes, query in zip(nearest, queries, strict=True):
            np.minimum.at(
                to_classes, training.classes, distances(training, query) + _LEAST_DISTANCE
            )
        probabilities = (nearest.min(axis=1, keepdims=True) / nearest) ** _SHARPNESS
        probabilities /= probabilities.sum(axis=1, keepdims=True)

        def trace(query: int) -> Trace:
            everything = np.arange(len(training.classes))
            reason = "Likeness chose the class of the nearest example."
            return Trace(lattice.top.words, everything, reason, on_path=False)

        return Verdicts(probabilities, ["likeness"] * len(queries), trace)
