"""What every classification method is given, keeps and gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.fca.bitsets import unpack
from latticedb.fca.context import Context, class_counts
from latticedb.fca.lattice import Lattice
from latticedb.options import TrainOptions
from latticedb.scaling.columns import UNSEEN, standard_deviations, varying
from latticedb.scaling.scale import Scale

# Pseudo-counts, in objects, that `smoothed` spreads over the classes: always, and for each unit of
# class noise. They keep a small pure concept from being certain.
_UNSEEN_OBJECTS, _UNSEEN_BY_NOISE = 0.25, 5.0


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The labelled objects, in the context's order. A category is its code; a gap is NaN."""

    features: Floats
    classes: Ints
    class_count: int
    categorical: Bools
    blocks: tuple[tuple[str, int, int], ...] = ()
    """For images: each signature, and where its features start and end."""

    @cached_property
    def by_feature(self) -> Floats:
        """Features × objects, for kernels that read one feature at a time."""
        return np.ascontiguousarray(self.features.T)

    @cached_property
    def weights(self) -> Floats:
        """What turns a difference into standard deviations. A constant feature has no weight."""
        return varying(self.features) / standard_deviations(self.features)

    def comparable(self, queries: Floats) -> Floats:
        """A category that no example has speaks for no class, so it becomes a gap."""
        return np.where(self.categorical & (queries == UNSEEN), np.nan, queries)

    def counts(self, context: Context, intents: Bitsets) -> Ints:
        """Intents × classes: how many objects of each class each extent holds."""
        return class_counts(context, intents, self.classes, self.class_count)


class Trace(NamedTuple):
    """Why one query got its class: its stored path, the objects that spoke, and a sentence."""

    path: Bitsets
    objects: Ints
    reason: str
    on_path: bool = True
    """Whether the objects are the extent of the path's last concept."""

    @classmethod
    def along(cls, context: Context, path: Bitsets, reason: str) -> Self:
        """The trace of a path whose last concept decided."""
        return cls(path, extent_of(context, path[-1]), reason)


class Verdicts(NamedTuple):
    """Each row of `shares` sums to 1; its first maximum is the class, and the confidence in it."""

    shares: Floats
    decided_by: list[str]
    trace: Callable[[int], Trace]
    candidates: Bools | None = None
    """Queries × classes: those still possible. By default the shares decide."""


def extent_of(context: Context, intent: Bitsets) -> Ints:
    return np.flatnonzero(unpack(context.extents(intent[None]), len(context.objects))[0])


def smoothed(counts: Ints | Floats, noise: float) -> Floats:
    """Class counts as shares, with room for other classes: the more, the more classes overlap."""
    classes = counts.shape[1]
    weights = counts + _UNSEEN_OBJECTS / classes + _UNSEEN_BY_NOISE * noise / max(classes - 1, 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Model(Protocol):
    """A fitted method: a frozen dataclass of plain data that holds no example.

    Examples come and go between `fit` and `decide`, and a verdict never depends on its batch.
    """

    @property
    def scale(self) -> Scale:
        """How features become the attributes of the context."""

    @property
    def min_support(self) -> int:
        """The fewest objects in a concept of the lattice that it needs; 0 for the whole lattice."""

    @classmethod
    def fit(cls, training: TrainingSet, options: TrainOptions) -> Self: ...

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts: ...
