"""A classifier that an earlier release fitted, of whose model only the attributes are still read.

Most are learnt again from their examples before they answer. A gallery of images cannot be, since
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

# A class's share falls with this power of its distance: twice as far is a sixteenth as likely.
_SHARPNESS = 4


@dataclass(frozen=True, eq=False)
class Frozen:
    """A `Model` that keeps an earlier release's scale, and answers by nearest neighbour."""

    min_support: ClassVar[int] = 0

    scale: Scale

    @classmethod
    def fit(cls, training: TrainingSet, options: MethodOptions) -> Self:
        raise InputError("An earlier release's model cannot be fitted. Train a new classifier.")

    def choices(self) -> list[str]:
        return []

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        nearest = np.full((len(queries), training.class_count), np.inf)
        for own, query in zip(nearest, queries, strict=True):
            np.minimum.at(own, training.classes, distances(training, query) + 1e-9)
        shares = (nearest.min(axis=1, keepdims=True) / nearest) ** _SHARPNESS
        shares /= shares.sum(axis=1, keepdims=True)

        def trace(query: int) -> Trace:
            everything = np.arange(len(training.classes))
            reason = "Likeness chose the class of the nearest example."
            return Trace(lattice.top.words, everything, reason, on_path=False)

        return Verdicts(shares, ["likeness"] * len(queries), trace)
