"""The interface of a classification method: its training set, its model and its verdicts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.content import Attribute
from latticedb.fca.bitsets import pack, unpack
from latticedb.fca.context import Context, class_counts
from latticedb.fca.lattice import Lattice
from latticedb.scaling.columns import UNSEEN, Column, standard_deviations, varying
from latticedb.scaling.scale import Scale

# Additive smoothing keeps a small pure concept from being certain. This many imaginary objects
# are always spread over the classes, and the second number more for each unit of class noise.
_PSEUDO_COUNT = 0.25
_PSEUDO_COUNT_PER_NOISE = 5.0


class LabelledObjects:
    """Objects that each have one of `class_count` classes."""

    classes: Ints
    class_count: int

    @cached_property
    def prior(self) -> Floats:
        """Each class's share of the objects."""
        return np.asarray(np.bincount(self.classes, minlength=self.class_count) / len(self.classes))

    @cached_property
    def members(self) -> Bitsets:
        """For each class, the bitset of its objects."""
        return pack(self.classes == np.arange(self.class_count)[:, None])


@dataclass(frozen=True, eq=False)
class TrainingSet(LabelledObjects):
    """The labelled objects that a method learns from, in the context's order.

    `features` is objects × features. A category is held as its code and a missing value as NaN.
    `categorical` says which features are categories. `classes` holds each object's class number.
    """

    features: Floats
    classes: Ints
    class_count: int
    categorical: Bools
    blocks: tuple[tuple[str, int, int], ...] = ()
    """For images: each signature, and where its features start and end."""
    class_weights: Floats | None = None
    """What it costs to miss an object of each class."""
    borrowed: bool = False
    """Whether these are a gallery's examples, and the model was fitted to others."""

    def favoured(self, shares: Floats) -> Ints:
        """The class with the highest probability times class weight, for one row or for each."""
        return favoured_class(shares, self.class_weights)

    @cached_property
    def by_feature(self) -> Floats:
        """Features × objects, for kernels that read one feature at a time."""
        return np.ascontiguousarray(self.features.T)

    @cached_property
    def weights(self) -> Floats:
        """Each feature's 1 / standard deviation, which scales distances; 0 if it is constant."""
        return varying(self.features) / standard_deviations(self.features)

    def comparable(self, queries: Floats, scale: Scale) -> Floats:
        """The queries, with a missing value in place of each category that no example has.

        Such a category is evidence for no class. It is left alone in a column where being blank is
        itself an attribute, since a missing value would be evidence there.
        """
        uninformative = self.categorical & ~scale.blanks(len(self.categorical))
        return np.where(uninformative & (queries == UNSEEN), np.nan, queries)

    def counts(self, context: Context, intents: Bitsets) -> Ints:
        """Intents × classes: how many objects of each class each extent holds."""
        return class_counts(context, intents, self.classes, self.class_count)


def class_weights(
    labels: Sequence[Any], classes: Ints, balanced: bool, given: Mapping[Any, float] | None
) -> Floats | None:
    """Each class's weight, or None if no weights were asked for.

    Balanced weights make all classes count equally. A class that `given` leaves out weighs 1.
    """
    if balanced:
        return np.asarray(1 / np.bincount(classes))
    return np.array([given.get(label, 1) for label in labels], float) if given else None


def favoured_class(probabilities: Floats, weights: Floats | None) -> Ints:
    """The class with the highest probability times class weight, for one row or for each."""
    weighted = probabilities if weights is None else probabilities * weights
    return np.asarray(np.argmax(weighted, axis=-1))


class Trace(NamedTuple):
    """Why one query got its class.

    `path` holds the intents that it passed through, from the top. `objects` are the examples that
    the answer rests on, and `reason` is a sentence for the user.
    """

    path: Bitsets
    objects: Ints
    reason: str
    on_path: bool = True
    """Whether the objects are the extent of the path's last concept."""
    shared: tuple[int, ...] = ()
    """The query's attributes that every example of its class has. Only some methods give them."""

    @classmethod
    def along(cls, context: Context, path: Bitsets, reason: str) -> Self:
        """The trace of a path whose last concept decided."""
        return cls(path, extent_of(context, path[-1]), reason)


class Verdicts(NamedTuple):
    """A model's output for a batch of queries.

    `shares` is queries × classes, and holds probabilities. `decided_by` names the stage that
    settled each query. `trace` takes a query's row number, so that only the explanations that are
    asked for are worked out.
    """

    shares: Floats
    decided_by: list[str]
    trace: Callable[[int], Trace]
    candidates: Bools | None = None
    """Queries × classes: the classes still possible. None leaves that to the probabilities."""
    unfamiliarity: Floats | None = None
    """A novelty score, above 1 for a query unlike every example. None leaves it to the reader."""


def extent_of(context: Context, intent: Bitsets) -> Ints:
    """The numbers of the objects that have every attribute of this intent."""
    return np.flatnonzero(unpack(context.extents(intent[None]), len(context.objects))[0])


def softmax(scores: Floats) -> Floats:
    """Probabilities from rows × classes scores. Subtracting the highest prevents overflow."""
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def smoothed(counts: Ints | Floats, noise: float) -> Floats:
    """Probabilities from concepts × classes counts, by additive smoothing.

    `noise` is the share of objects whose nearest neighbour has another class. The more there are,
    the less a concept's counts are trusted.
    """
    classes = counts.shape[1]
    weights = (
        counts + _PSEUDO_COUNT / classes + _PSEUDO_COUNT_PER_NOISE * noise / max(classes - 1, 1)
    )
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class AttributeTests(Protocol):
    """How features become the attributes of a context: by single conditions, or by rules."""

    def attributes(self, columns: Sequence[Column]) -> tuple[Attribute, ...]:
        """Each attribute, named in terms of these columns."""

    def met(self, features: Floats, /) -> Bools:
        """Rows × attributes: whether each row has each attribute."""


class Model(Protocol):
    """What a method has fitted: a frozen dataclass of plain data, which the recipe stores."""

    @property
    def scale(self) -> AttributeTests:
        """How features become the attributes of the context."""

    @property
    def min_support(self) -> int:
        """The fewest objects in a concept of the lattice that it needs; 0 for the whole lattice."""

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""


class ExampleBasedModel(Model, Protocol):
    """A model that consults the examples to answer (instance-based learning), but holds none.

    Examples may be added or removed between `fit` and `decide`. A query's verdict must not depend
    on the other queries in its batch.
    """

    @property
    def scale(self) -> Scale: ...

    @classmethod
    def fit(cls, training: TrainingSet, options: Any) -> Self:
        """Fit the model. `options` are of its plugin's options class."""

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        """Classify the rows of `queries`, which is queries × features."""
