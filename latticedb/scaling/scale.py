"""Attributes as conditions on the columns of a matrix of features, and steps in choosing them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.content import Attribute
from latticedb.scaling.columns import Column


class Condition(NamedTuple):
    """low < value ≤ high, or with `negated` its opposite. A gap meets neither.

    Without bounds it says that there is a value, and then its opposite is met by gaps alone.
    """

    feature: int
    low: float = -math.inf
    high: float = math.inf
    negated: bool = False

    @classmethod
    def category(cls, feature: int, code: float, negated: bool = False) -> Self:
        return cls(feature, code - 0.5, code + 0.5, negated)

    def attribute(self, column: Column) -> Attribute:
        """The condition in the column's own name and units."""
        if (self.low, self.high) == (-math.inf, math.inf):
            return Attribute(
                f"{column.name} is {'blank' if self.negated else 'given'}", column.name
            )
        if column.categories is not None:
            sign, category = "≠" if self.negated else "=", column.categories[int(self.high)]
            return Attribute(f"{column.name} {sign} {category}", column.name)
        (low, above), (high, below) = _bound(self.low, column), _bound(self.high, column)
        if self.low == -math.inf:
            return Attribute(
                f"{column.name} {'≤' if below else '<'} {high}", column.name, None, self.high
            )
        if self.high == math.inf:
            return Attribute(
                f"{column.name} {'>' if above else '≥'} {low}", column.name, self.low, None
            )
        name = f"{low} {'<' if above else '≤'} {column.name} {'≤' if below else '<'} {high}"
        return Attribute(name, column.name, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Scale:
    """One condition for each attribute, held as arrays."""

    features: Ints
    lows: Floats
    highs: Floats
    negated: Bools

    @classmethod
    def of(cls, conditions: Iterable[Condition]) -> Self:
        features, lows, highs, negated = np.array(list(conditions), float).reshape(-1, 4).T.copy()
        return cls(features.astype(np.int64), lows, highs, negated.astype(bool))

    def __len__(self) -> int:
        return len(self.features)

    def conditions(self) -> list[Condition]:
        fields = (self.features, self.lows, self.highs, self.negated)
        return list(map(Condition, *(field.tolist() for field in fields)))

    def attributes(self, columns: Sequence[Column]) -> tuple[Attribute, ...]:
        return tuple(each.attribute(columns[each.feature]) for each in self.conditions())

    @property
    def on_gaps(self) -> Bools:
        """Which attributes say only whether there is a value."""
        return np.asarray(np.isinf(self.lows) & np.isinf(self.highs))

    def blanks(self, width: int) -> Bools:
        """In which of `width` features a gap is an attribute."""
        return np.isin(np.arange(width), self.features[self.on_gaps])

    def met(self, matrix: Floats) -> Bools:
        """Rows × attributes: the incidence of these rows."""
        values = matrix[:, self.features]
        inside = (self.lows < values) & (values <= self.highs)
        return np.ascontiguousarray((inside != self.negated) & (~np.isnan(values) | self.on_gaps))

    def missed(self, matrix: Floats) -> Bools:
        """Rows × attributes: what each row contradicts, as opposed to having a gap there."""
        silent = np.isnan(matrix) & ~self.blanks(matrix.shape[1])
        return ~(self.met(matrix) | silent[:, self.features])

    def essential(self, chosen: Bools) -> Bools:
        """These attributes, less those that another of them implies in every possible row."""
        return np.asarray(chosen & ~self._supersedes[chosen].any(axis=0))

    @cached_property
    def _supersedes(self) -> Bools:
        """Attributes × attributes: the first implies the second, and is the earlier of equals."""
        supersedes = np.zeros((len(self), len(self)), bool)
        for feature in np.unique(self.features):
            at = np.flatnonzero(self.features == feature)
            low, high, negated = self.lows[at], self.highs[at], self.negated[at]
            within = (low[:, None] >= low) & (high[:, None] <= high)
            apart = (low[:, None] >= high) | (high[:, None] <= low)
            implies = ~negated[:, None] & np.where(negated, apart, within)
            implies |= ~self.on_gaps[at, None] & self.on_gaps[at] & ~negated
            supersedes[np.ix_(at, at)] = implies & (~implies.T | (at[:, None] < at))
        return supersedes

    def joined(self, chosen: Bools) -> list[Condition]:
        """What these attributes say, with two thresholds on one number joined into a range."""
        joined: list[Condition] = []
        for each in sorted(compress(self.conditions(), self.essential(chosen))):
            last = joined[-1] if joined else None
            if (
                last
                and last.feature == each.feature
                and last.low < each.low < last.high < each.high
            ):
                joined[-1] = last._replace(low=each.low)
            else:
                joined.append(each)
        return joined

    def names(self, chosen: Bools, columns: Sequence[Column]) -> tuple[str, ...]:
        return tuple(each.attribute(columns[each.feature]).name for each in self.joined(chosen))


def _bound(cut: float, column: Column) -> tuple[str, bool]:
    """The cut as text, and whether that is the cut itself and not the first date after it."""
    between = column.time_unit is not None and cut % 1 > 0
    return column.format(math.ceil(cut) if between else cut), not between


def cut_between(below: float, above: float) -> float:
    """The number with the fewest digits near the middle, so that a rule reads well and is exact."""
    # A tenth of the gap either way leaves a margin; 17 digits spell any float.
    middle, slack = below / 2 + above / 2, above / 10 - below / 10
    for digits in range(1, 18):
        cut = float(f"{middle:.{digits}g}")
        if abs(cut - middle) <= slack and below <= cut < above:
            return cut
    return float(below)


def mixed_groups(rows: Ints, keys: Ints, classes: Ints) -> tuple[Ints, Ints]:
    """The rows whose key more than one class shares, sorted by it, and each one's group from 0.

    These are the groups that the cuts made so far cannot tell apart.
    """
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    first = np.diff(keys, prepend=-1) != 0
    starts, own = np.flatnonzero(first), classes[rows]
    mixed = np.minimum.reduceat(own, starts) < np.maximum.reduceat(own, starts)
    kept = mixed[np.cumsum(first) - 1]
    return rows[kept], np.cumsum(first[kept]) - 1
