"""A classifier's scale, in which each attribute is a condition on one feature.

The helpers at the end serve the methods that choose such conditions (discretisation).
"""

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

# This many significant digits spell any float exactly.
_FLOAT_DIGITS = 17
# A cut may lie off the middle between two values by one part in this many of their distance.
_CUT_SLACK_DIVISOR = 10


class Condition(NamedTuple):
    """The test low < value ≤ high on one feature, or its opposite if `negated`.

    A missing value meets neither. The exception is a condition without bounds, which means "is
    given", and whose opposite means "is blank".
    """

    feature: int
    low: float = -math.inf
    high: float = math.inf
    negated: bool = False

    @classmethod
    def category(cls, feature: int, code: float, negated: bool = False) -> Self:
        """The test for one category, as a narrow interval around its code."""
        return cls(feature, code - 0.5, code + 0.5, negated)

    @property
    def category_code(self) -> int:
        """The code that `category` was given."""
        return int(self.high)

    @property
    def is_unbounded(self) -> bool:
        """Whether the condition asks only if there is a value."""
        return self.low == -math.inf and self.high == math.inf

    def attribute(self, column: Column) -> Attribute:
        """The condition in the column's own name and units."""
        if self.is_unbounded:
            return Attribute(
                f"{column.name} is {'blank' if self.negated else 'given'}", column.name
            )
        if column.categories is not None:
            sign = "≠" if self.negated else "="
            category = column.categories[self.category_code]
            return Attribute(f"{column.name} {sign} {category}", column.name)
        low, low_is_exact = _bound(self.low, column)
        high, high_is_exact = _bound(self.high, column)
        below_high = f"{'≤' if high_is_exact else '<'} {high}"
        if self.low == -math.inf:
            return Attribute(f"{column.name} {below_high}", column.name, None, self.high)
        if self.high == math.inf:
            name = f"{column.name} {'>' if low_is_exact else '≥'} {low}"
            return Attribute(name, column.name, self.low, None)
        name = f"{low} {'<' if low_is_exact else '≤'} {column.name} {below_high}"
        return Attribute(name, column.name, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Scale:
    """One `Condition` for each attribute, held as an array for each of its fields."""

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
        """For each of `width` features, whether some attribute tests for a missing value."""
        return np.isin(np.arange(width), self.features[self.on_gaps])

    def met(self, matrix: Floats) -> Bools:
        """Rows × attributes: the incidence of these rows."""
        return np.ascontiguousarray(self.extents(matrix).T)

    def extents(self, matrix: Floats) -> Bools:
        """Attributes × rows: which of these rows have each attribute."""
        columns = np.ascontiguousarray(matrix.T)
        values = columns[self.features]
        inside = (self.lows[:, None] < values) & (values <= self.highs[:, None])
        is_known = ~np.isnan(columns)[self.features] | self.on_gaps[:, None]
        return np.asarray((inside != self.negated[:, None]) & is_known)

    def missed(self, matrix: Floats) -> Bools:
        """Rows × attributes: what each row contradicts, as opposed to having no value there."""
        silent = np.isnan(matrix) & ~self.blanks(matrix.shape[1])
        return ~(self.met(matrix) | silent[:, self.features])

    def essential(self, chosen: Bools) -> Bools:
        """These attributes, less those that another of them implies in every possible row."""
        return np.asarray(chosen & ~self._supersedes[chosen].any(axis=0))

    @cached_property
    def _supersedes(self) -> Bools:
        """Attributes × attributes: whether the first makes the second redundant.

        It does if it implies the second. Of two equivalent attributes, the earlier is kept.
        """
        supersedes = np.zeros((len(self), len(self)), bool)
        for feature in np.unique(self.features):
            at = np.flatnonzero(self.features == feature)
            low = self.lows[at]
            high = self.highs[at]
            negated = self.negated[at]
            within = (low[:, None] >= low) & (high[:, None] <= high)
            disjoint = (low[:, None] >= high) | (high[:, None] <= low)
            implies = ~negated[:, None] & np.where(negated, disjoint, within)
            # Any test of a value implies that the value is given.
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
    """The cut as text, and whether that text is exact.

    A cut between two dates is not: it is shown as the later date.
    """
    between = column.time_unit is not None and cut % 1 > 0
    return column.format(math.ceil(cut) if between else cut), not between


def cut_between(below: float, above: float) -> float:
    """The number with the fewest digits near the middle, so that a rule reads well and is exact."""
    # Dividing first avoids overflow.
    middle = below / 2 + above / 2
    slack = above / _CUT_SLACK_DIVISOR - below / _CUT_SLACK_DIVISOR
    for digits in range(1, _FLOAT_DIGITS + 1):
        cut = float(f"{middle:.{digits}g}")
        if abs(cut - middle) <= slack and below <= cut < above:
            return cut
    return float(below)


def mixed_groups(rows: Ints, keys: Ints, classes: Ints) -> tuple[Ints, Ints]:
    """Group the rows by key, and keep the groups that hold more than one class.

    These are the rows that the cuts made so far cannot tell apart. `keys[i]` belongs to `rows[i]`,
    while `classes` is indexed by row. Gives the kept rows, sorted by key, and each one's group
    number, counted from 0.
    """
    order = np.argsort(keys, kind="stable")
    rows = rows[order]
    keys = keys[order]
    first = np.diff(keys, prepend=-1) != 0
    starts = np.flatnonzero(first)
    own = classes[rows]
    mixed = np.minimum.reduceat(own, starts) < np.maximum.reduceat(own, starts)
    kept = mixed[np.cumsum(first) - 1]
    return rows[kept], np.cumsum(first[kept]) - 1
