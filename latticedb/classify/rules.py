"""Short rules: the conditions that pick out a concept, or that best speak for a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.answer import Rule
from latticedb.classify.calibration import Shrinkage, Trial
from latticedb.classify.model import Labelled, Premise, Trace, TrainingSet
from latticedb.classify.neighbours import class_noise
from latticedb.fca.bitsets import sizes, unpack
from latticedb.fca.context import Context
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Scale

MOST_CONDITIONS = 4
"""As many as a reader holds in mind at once."""

# A further condition must raise the precision by this much.
_LEAST_GAIN = 0.01
# The search shrinks counts by so many objects, and more for each unit of noise: it favours rules
# that cover many.
_CAUTION, _CAUTION_BY_NOISE = 2.0, 60.0


@dataclass(frozen=True, eq=False)
class RuleSearch(Labelled):
    """Rules over a context's attributes, as lists of their numbers."""

    context: Context
    classes: Ints
    class_count: int
    noise: float

    def extent(self, attributes: Sequence[int]) -> Bitsets:
        columns = self.context.columns[list(attributes)]
        return np.asarray(self.context.all_objects & np.bitwise_and.reduce(columns))

    def counts(self, attributes: Sequence[int], label: int) -> tuple[int, int, float]:
        """The objects that agree with the rule, those it covers, and the class's share of all."""
        extent = self.extent(attributes)
        agreeing = int(sizes(extent & self.members[label])[0])
        return agreeing, int(sizes(extent)[0]), float(self.prior[label])

    def trial(self, attributes: Sequence[int], label: int, met: Bools, classes: Ints) -> Trial:
        """The rule on other rows, of which it covers one at least."""
        covered = classes[met[:, list(attributes)].all(axis=1)]
        return Trial(*self.counts(attributes, label), float(np.mean(covered == label)))

    def best(self, allowed: Bools, label: int) -> list[int]:
        return self.pruned(self.steps(allowed, label))

    def steps(self, allowed: Bools, label: int) -> list[int]:
        """Add the attribute that most raises the m-estimate, as in CN2 (Džeroski et al., 1993)."""
        offered, chosen = np.flatnonzero(allowed), list[int]()
        extents, caution = self.context.columns[offered], _CAUTION + _CAUTION_BY_NOISE * self.noise
        reached = base = self.prior[label]
        while len(offered) and len(chosen) < MOST_CONDITIONS:
            agreeing = sizes(extents & self.members[label])
            estimates = (agreeing + caution * base) / (sizes(extents) + caution) * (agreeing > 0)
            best = estimates.argmax()
            if estimates[best] < reached + _LEAST_GAIN:
                break
            chosen.append(int(offered[best]))
            reached, extents = estimates[best], extents & extents[best]
        return chosen

    def generator(self, intent: Bools, preferred: Bools) -> list[int]:
        """Few attributes of an intent that have its extent: greedy set cover (Chvátal, 1979)."""
        offered, chosen = np.flatnonzero(intent), list[int]()
        rest = self.context.all_objects & ~self.extent(offered.tolist())
        while left := int(sizes(rest)[0]):
            excluded = sizes(rest & ~self.context.columns[offered])
            chosen.append(
                int(offered[np.argmax(excluded + left * (preferred[offered] & (excluded > 0)))])
            )
            rest = rest & self.context.columns[chosen[-1]]
        return self.pruned(chosen)

    def pruned(self, chosen: list[int]) -> list[int]:
        """Without the attributes that exclude no object which the others leave."""
        extent = self.extent(chosen)
        for attribute in chosen[::-1]:
            others = [other for other in chosen if other != attribute]
            if np.array_equal(self.extent(others), extent):
                chosen = others
        return sorted(chosen)


_SEARCHES = WeakKeyDictionary[TrainingSet, tuple[Scale, RuleSearch]]()


@dataclass(frozen=True, eq=False)
class RuleWriter:
    """`scale` is the lattice's, and `labels` names the classes."""

    training: TrainingSet
    scale: Scale
    columns: Sequence[Column]
    labels: Sequence[object]

    def write(self, query: Floats, trace: Trace, class_number: int) -> Rule:
        met, missed = self.scale.met(query[None])[0], self.scale.missed(query[None])[0]
        premise = trace.premise or self._premise(trace, met, missed, class_number)
        chosen = np.isin(np.arange(len(self.scale)), premise.attributes)
        return Rule(
            self._named(chosen),
            str(self.labels[class_number]),
            premise.support,
            premise.agreeing,
            self._named(chosen & missed),
            self._named(chosen & ~met & ~missed),
            round(premise.precision, 3),
            premise.decides,
        )

    def _premise(self, trace: Trace, met: Bools, missed: Bools, label: int) -> Premise:
        """For a method that gives none: its path's concept, with all that the row violates."""
        search = self._search
        if trace.on_path:
            intent = unpack(trace.path, len(self.scale))[-1]
            attributes = sorted({*search.generator(intent, met), *np.flatnonzero(intent & missed)})
        else:
            attributes = search.best(met, label)
        shrinkage = Shrinkage.for_noise(search.noise, search.prior)
        counts = search.counts(attributes, label)
        return Premise(attributes, *counts[:2], float(shrinkage.precision(*counts)), trace.on_path)

    @property
    def _search(self) -> RuleSearch:
        """A writer is made for each row, and a search serves them all."""
        training = self.training
        if training not in _SEARCHES or _SEARCHES[training][0] is not self.scale:
            context, noise = Context(self.scale.met(training.features)), class_noise(training)
            search = RuleSearch(context, training.classes, training.class_count, noise)
            _SEARCHES[training] = self.scale, search
        return _SEARCHES[training][1]

    def _named(self, chosen: Bools) -> tuple[str, ...]:
        return self.scale.names(chosen, self.columns)
