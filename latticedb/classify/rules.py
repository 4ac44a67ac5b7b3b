"""A short rule for the concept at a path's end, by greedy set cover (Chvátal, 1979).

The papers' methods explain their answers on tables in this way. The rule's conditions are a minimal
generator of the concept: they have its extent, and none of them can be left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.answer import Rule
from latticedb.classify.calibration import Shrinkage
from latticedb.classify.model import LabelledObjects, Trace, TrainingSet
from latticedb.classify.neighbours import class_noise
from latticedb.fca.bitsets import sizes, unpack
from latticedb.fca.context import Context
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Scale


@dataclass(frozen=True, eq=False)
class RuleSearch(LabelledObjects):
    """Finds and scores rules in a context. A rule is a list of attribute numbers."""

    context: Context
    classes: Ints
    class_count: int
    noise: float

    def extent(self, attributes: Sequence[int]) -> Bitsets:
        """The objects that have all these attributes."""
        columns = self.context.columns[list(attributes)]
        return np.asarray(self.context.all_objects & np.bitwise_and.reduce(columns))

    def counts(self, attributes: Sequence[int], label: int) -> tuple[int, int, float]:
        """The objects that agree with the rule, those it covers, and the class's share of all."""
        extent = self.extent(attributes)
        agreeing = int(sizes(extent & self.members[label])[0])
        return agreeing, int(sizes(extent)[0]), float(self.prior[label])

    def generator(self, intent: Bools, preferred: Bools) -> list[int]:
        """A minimal generator of an intent.

        Each step takes the attribute that excludes the most objects still outside the extent. One
        that is `preferred` and excludes any at all comes before all that are not.
        """
        offered = np.flatnonzero(intent)
        chosen: list[int] = []
        outsiders = self.context.all_objects & ~self.extent(offered.tolist())
        while remaining := int(sizes(outsiders)[0]):
            excluded = sizes(outsiders & ~self.context.columns[offered])
            # No attribute excludes more than `remaining`, so the bonus outweighs any difference.
            bonus = remaining * (preferred[offered] & (excluded > 0))
            best = int(offered[np.argmax(excluded + bonus)])
            chosen.append(best)
            outsiders = outsiders & self.context.columns[best]
        return self.pruned(chosen)

    def pruned(self, chosen: list[int]) -> list[int]:
        """Drop each attribute without which the extent stays the same, the last chosen first."""
        extent = self.extent(chosen)
        for attribute in chosen[::-1]:
            others = [other for other in chosen if other != attribute]
            if np.array_equal(self.extent(others), extent):
                chosen = others
        return sorted(chosen)


_SEARCHES = WeakKeyDictionary[TrainingSet, tuple[Scale, RuleSearch]]()


@dataclass(frozen=True, eq=False)
class RuleWriter:
    """Writes rules in the user's columns. `scale` is the lattice's; `labels` names the classes."""

    training: TrainingSet
    scale: Scale
    columns: Sequence[Column]
    labels: Sequence[object]

    def write(self, query: Floats, trace: Trace, class_number: int) -> Rule:
        """The rule for the trace's last concept, with every condition that the query missed."""
        met = self.scale.met(query[None])[0]
        missed = self.scale.missed(query[None])[0]
        search = self._search
        intent = unpack(trace.path, len(self.scale))[-1]
        attributes = sorted({*search.generator(intent, met), *np.flatnonzero(intent & missed)})
        agreeing, support, prior = search.counts(attributes, class_number)
        shrinkage = Shrinkage.for_noise(search.noise, search.prior)
        chosen = np.isin(np.arange(len(self.scale)), attributes)
        return Rule(
            conditions=self._named(chosen),
            label=str(self.labels[class_number]),
            support=support,
            agreeing=agreeing,
            violated=self._named(chosen & missed),
            untested=self._named(chosen & ~met & ~missed),
            precision=round(float(shrinkage.precision(agreeing, support, prior)), 3),
            decides=trace.on_path,
        )

    @property
    def _search(self) -> RuleSearch:
        """The search is cached by training set, since a new writer is made for each row."""
        training = self.training
        if training not in _SEARCHES or _SEARCHES[training][0] is not self.scale:
            context = Context(self.scale.met(training.features))
            noise = class_noise(training)
            search = RuleSearch(context, training.classes, training.class_count, noise)
            _SEARCHES[training] = self.scale, search
        return _SEARCHES[training][1]

    def _named(self, chosen: Bools) -> tuple[str, ...]:
        return self.scale.names(chosen, self.columns)
