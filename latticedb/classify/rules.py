"""A row's explanation: a short rule that picks out the objects that decided it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.answer import Rule
from latticedb.classify.model import Trace, TrainingSet
from latticedb.fca.bitsets import unpack
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Condition, Scale, cut_between

# Of a column's categories, the commonest. A rule that lists postcodes explains nothing.
_MOST_EXCLUDED = 12


@dataclass(frozen=True, eq=False)
class RuleWriter:
    """`scale` is the lattice's, and `labels` names the classes."""

    training: TrainingSet
    scale: Scale
    columns: Sequence[Column]
    labels: Sequence[object]

    def write(self, query: Floats, trace: Trace, class_number: int) -> Rule:
        """Few conditions that pick out the objects that decided, and all that are violated."""
        if trace.on_path:
            intent = unpack(trace.path, len(self.scale))[-1]
            scale = Scale.of(compress(self.scale.conditions(), intent))
        else:
            scale = _enclosing(self.training, trace.objects, query)
        holds = scale.met(self.training.features)
        met, missed = scale.met(query[None])[0], scale.missed(query[None])[0]
        chosen = _fewest(holds, preferred=met) | missed
        covered = self.training.classes[holds[:, chosen].all(axis=1)]
        return Rule(
            self._named(scale, chosen),
            str(self.labels[class_number]),
            len(covered),
            int(np.sum(covered == class_number)),
            self._named(scale, missed),
            self._named(scale, chosen & ~met & ~missed),
        )

    def _named(self, scale: Scale, chosen: Bools) -> tuple[str, ...]:
        """The thresholds on one number are joined into a range."""
        names = []
        for feature, group in groupby(compress(scale.conditions(), chosen), lambda c: c.feature):
            own = list(group)
            if not self.training.categorical[feature]:
                own = [Condition(feature, max(c.low for c in own), min(c.high for c in own))]
            names += [condition.attribute(self.columns[feature]).name for condition in own]
        return tuple(names)


def _enclosing(training: TrainingSet, objects: Ints, query: Floats) -> Scale:
    """The tightest conditions that the objects and the query share: the intent of a walk's end."""
    conditions: list[Condition] = []
    for feature, column in enumerate(training.by_feature):
        if not np.isnan(column[objects]).any():
            inside = np.append(column[objects], query[feature])
            sides = _categories if training.categorical[feature] else _bounds
            conditions += sides(feature, column[~np.isnan(column)], inside[~np.isnan(inside)])
    return Scale.of(conditions)


def _fewest(holds: Bools, preferred: Bools) -> Bools:
    """Few conditions that exclude the same objects as all do.

    `holds` is objects × conditions. This is greedy set cover (Chvátal, 1979), then pruned.
    """
    excludes = ~holds[~holds.all(axis=1)]
    chosen: list[int] = []
    rest = excludes
    while len(rest):
        counts = rest.sum(axis=0)
        chosen.append(int(np.argmax(counts + len(rest) * (preferred & (counts > 0)))))
        rest = rest[~rest[:, chosen[-1]]]
    for condition in chosen[::-1]:
        others = [other for other in chosen if other != condition]
        if excludes[:, others].any(axis=1).all():
            chosen = others
    return np.isin(np.arange(holds.shape[1]), chosen)


def _bounds(feature: int, everywhere: Floats, inside: Floats) -> Iterator[Condition]:
    low, high = inside.min(), inside.max()
    if len(below := everywhere[everywhere < low]):
        yield Condition(feature, low=cut_between(below.max(), low))
    if len(above := everywhere[everywhere > high]):
        yield Condition(feature, high=cut_between(high, above.min()))


def _categories(feature: int, everywhere: Floats, inside: Floats) -> Iterator[Condition]:
    if inside.min() == inside.max():
        yield Condition.category(feature, inside[0])
    else:
        codes, sizes = np.unique(everywhere[~np.isin(everywhere, inside)], return_counts=True)
        for code in np.sort(codes[np.argsort(-sizes, kind="stable")[:_MOST_EXCLUDED]]):
            yield Condition.category(feature, code, negated=True)
