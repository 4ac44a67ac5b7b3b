"""Navigala's iterative recognition (Visani, Bertet and Ogier, 2011, section 3.3.3).

A query navigates the lattice of the first signature. Where a step is a close call between classes,
the objects still in question get a new lattice, built on the next signature, and navigation starts
again there.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Bitsets, Floats, Ints
from latticedb.classify.model import Trace, TrainingSet, Verdicts
from latticedb.fca.bitsets import unpack
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from latticedb.options import NavigalaOptions
from latticedb.papers.navigala import Navigala
from latticedb.scaling.scale import Scale

SIMILAR = 5
"""At most this many objects are "very similar" to a query: the nearest ones."""

MOST_REMAINING_OF_A_CLASS = 12
"""At most this many objects of a class, the nearest, go on. It bounds a later lattice's cost."""

# A very similar object is also within this many times the distance of the nearest one.
_SIMILAR_REACH = 2.0


class _Stage(NamedTuple):
    """One lattice's result for a query: its path up to any close call, and the objects `reached`.

    `remaining` holds the objects that go on to the next lattice. It is empty if no call was close.
    """

    shares: Floats
    path: Bitsets
    reached: Ints
    remaining: Ints


@dataclass(frozen=True, eq=False)
class Iterative:
    """The stored lattice is that of the first block of features. Later ones are made per query."""

    first: Navigala

    @classmethod
    def fit(cls, training: TrainingSet, options: NavigalaOptions) -> Self:
        return cls(Navigala.fit(_part(training, 0, np.arange(len(training.classes))), options))

    @property
    def scale(self) -> Scale:
        return self.first.scale

    @property
    def min_support(self) -> int:
        return 0

    def choices(self) -> list[str]:
        return self.first.choices()

    def decide(self, training: TrainingSet, lattice: Lattice, queries: Floats) -> Verdicts:
        everything = np.arange(len(training.classes))
        part = _part(training, 0, everything)
        own = queries[:, _columns(training, 0)]
        verdicts = self.first.decide(part, lattice, own)
        histories = [
            self._later_stages(
                training, query, _stage(part, lattice, own, verdicts, row, everything)
            )
            for row, query in enumerate(queries)
        ]
        return Verdicts(
            np.reshape([_shares(stages) for stages in histories], (-1, training.class_count)),
            ["path" if len(stages) == 1 else "iteration" for stages in histories],
            lambda row: (
                _trace(training, histories[row]) if len(histories[row]) > 1 else verdicts.trace(row)
            ),
        )

    def _later_stages(self, training: TrainingSet, query: Floats, first: _Stage) -> list[_Stage]:
        """Navigate a lattice of each further signature over the objects left, while some are."""
        options = NavigalaOptions(criterion=self.first.criterion, choice=self.first.choice)
        stages = [first]
        while len(stages[-1].remaining) and len(stages) < len(training.blocks):
            objects = stages[-1].remaining
            part = _part(training, len(stages), objects)
            own = query[None, _columns(training, len(stages))]
            model = Navigala.fit(part, options)
            lattice = Lattice(Context(model.scale.met(part.features)))
            verdicts = model.decide(part, lattice, own)
            stages.append(_stage(part, lattice, own, verdicts, 0, objects))
        return stages


def _columns(training: TrainingSet, block: int) -> slice:
    """The columns of the features that belong to one signature."""
    return slice(*training.blocks[block][1:])


def _part(training: TrainingSet, block: int, objects: Ints) -> TrainingSet:
    """These objects, as one signature describes them."""
    columns = _columns(training, block)
    features = training.features[objects, columns]
    classes = training.classes[objects]
    return TrainingSet(features, classes, training.class_count, training.categorical[columns])


def _stage(
    part: TrainingSet,
    lattice: Lattice,
    queries: Floats,
    verdicts: Verdicts,
    row: int,
    objects: Ints,
) -> _Stage:
    """Find the close call, if any, on one query's path. `part` describes these `objects`.

    The close call is the first step that drops an object very similar to the query. There is none
    if all the very similar objects are of the class that the path chose.
    """
    shares = verdicts.shares[row]
    trace = verdicts.trace(row)
    distances = np.linalg.norm(part.features - queries[row], axis=1)
    nearest = np.argsort(distances, kind="stable")
    similar = nearest[:SIMILAR]
    similar = similar[distances[similar] <= _SIMILAR_REACH * distances[similar[0]]]
    rivals = np.union1d(part.classes[similar], [shares.argmax()])
    if len(rivals) == 1:
        return _Stage(shares, trace.path, objects[trace.objects], objects[:0])
    extents = unpack(lattice.context.extents(trace.path), len(objects))
    # The path is kept as far as its concepts hold all the very similar objects.
    depth = np.count_nonzero(extents[:, similar].all(axis=1))
    held = nearest[extents[depth - 1, nearest]]
    by_class = [held[part.classes[held] == each][:MOST_REMAINING_OF_A_CLASS] for each in rivals]
    remaining = objects[np.sort(np.concatenate(by_class))]
    return _Stage(shares, trace.path[:depth], objects[trace.objects], remaining)


def _shares(stages: list[_Stage]) -> Floats:
    """The mean of the stages' class shares. A last stage with no doubt outweighs all before it."""
    weights = np.ones(len(stages))
    weights[-1] = 1 if len(stages[-1].remaining) else len(stages)
    return np.asarray(np.average([stage.shares for stage in stages], axis=0, weights=weights))


def _trace(training: TrainingSet, stages: list[_Stage]) -> Trace:
    names = [name for name, _, _ in training.blocks[: len(stages)]]
    rivals = len(np.unique(training.classes[stages[0].remaining]))
    has_doubt = len(stages[-1].remaining) > 0
    ending = "Doubt remained, so all of them voted" if has_doubt else "The last was sure"
    reason = (
        f"The path, by {names[0]}, stops where {rivals} classes are too close to call. Lattices "
        f"of the examples left went on by {', then '.join(names[1:])}. {ending}."
    )
    reached = np.unique(np.concatenate([stage.reached for stage in stages]))
    return Trace(stages[0].path, reached, reason, on_path=False)
