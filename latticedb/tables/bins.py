"""Histogram binning: a table's cells as small bin numbers, on which rules are learnt.

While a rule is being learnt, its conditions name bins and not values. `Bins.rule_set` translates
them back. A missing value lies in the bin MISSING, and meets only the condition that asks for it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.scaling.scale import Condition, cut_between
from latticedb.tables.rules import MAX_CONDITIONS, NO_CONDITION, RuleSet, conjunctions

Cells: TypeAlias = NDArray[np.uint8]
"""Columns × rows: the bin of each cell."""

MISSING = 255
"""The bin of a missing value."""
LAST_BIN = 254
"""The open upper end of a range. Categories too rare to have their own bins share this one."""
NUMBER_BINS = 128
"""The most bins of a numeric column. Fewer would blur thresholds, and more slow the search."""


class BinCondition(NamedTuple):
    """A row's bin in `column` is from `low` to `high` inclusive or, if `negated` is 1, is not.

    Only a single category is ever negated. Kernels hold a condition as these four integers.
    """

    column: int
    low: int
    high: int
    negated: int


BinRule: TypeAlias = tuple[BinCondition, ...]


@dataclass(frozen=True, eq=False)
class Bins:
    """For each column, `edges` has the cuts between its bins, or the codes of its categories."""

    edges: tuple[Floats, ...]
    categorical: Bools
    negatable: bool = True
    """Whether a rule may ask that a row is not of some category."""

    @classmethod
    def fit(cls, features: Floats, categorical: Bools, negatable: bool = True) -> Self:
        """Choose bins for rows × columns. They ignore the labels, so all folds may share them."""
        edges = (
            _commonest(values) if is_category else _cuts(values)
            for values, is_category in zip(features.T, categorical, strict=True)
        )
        return cls(tuple(edges), categorical, negatable)

    @property
    def counts(self) -> Ints:
        """How many bins of each column a condition can name, from 0."""
        return np.array([len(edges) for edges in self.edges], np.int64) + ~self.categorical

    def cells(self, features: Floats) -> Cells:
        """Bin rows × columns of values. The result is transposed, to keep each column together."""
        cells = np.empty(features.shape[::-1], np.uint8)
        for column, (values, edges) in enumerate(zip(features.T, self.edges, strict=True)):
            bins = np.searchsorted(edges, values)
            if self.categorical[column]:
                bins[~np.isin(values, edges)] = LAST_BIN
            cells[column] = np.where(np.isnan(values), MISSING, bins)
        return cells

    def rule_set(self, rules: Sequence[BinRule]) -> RuleSet:
        """Translate rules on bins into rules on the columns' values."""
        return RuleSet.of([self._condition(condition) for condition in rule] for rule in rules)

    def _condition(self, condition: BinCondition) -> Condition:
        edges = self.edges[condition.column]
        if condition.low == MISSING or (condition.low, condition.high) == (0, LAST_BIN):
            return Condition(condition.column, negated=condition.low == MISSING)
        if self.categorical[condition.column]:
            return Condition.category(
                condition.column, float(edges[condition.low]), bool(condition.negated)
            )
        low = float(edges[condition.low - 1]) if condition.low else -math.inf
        high = float(edges[condition.high]) if condition.high < LAST_BIN else math.inf
        return Condition(condition.column, low, high)


def canonical(rule: BinRule) -> BinRule:
    """Return the rule's conditions in order of column, without those that another implies."""
    if len({condition.column for condition in rule}) == len(rule):
        return tuple(sorted(rule))
    return tuple(
        sorted(
            condition for condition in rule if not any(_implies(other, condition) for other in rule)
        )
    )


def _implies(first: BinCondition, second: BinCondition) -> bool:
    """Whether `first` makes `second` redundant, within one rule.

    Only a categorical column has two conditions in a rule. Any condition on it implies that its
    value is given, and having one category implies not having another.
    """
    if first == second or first.column != second.column:
        return False
    return (second.low, second.high) == (0, LAST_BIN) or (
        first.low == first.high and not first.negated
    )


def covers(rules: Sequence[BinRule], cells: Cells) -> Bools:
    """Rules × rows: which rows meet each rule."""
    numbers: dict[BinCondition, int] = {}
    members = np.full((len(rules), MAX_CONDITIONS), NO_CONDITION)
    for place, rule in enumerate(rules):
        members[place, : len(rule)] = [
            numbers.setdefault(condition, len(numbers)) for condition in rule
        ]
    conditions = np.array(list(numbers), np.int64).reshape(-1, 4)
    tested_cells = cells[conditions[:, 0]]
    lows, highs, negated = conditions[:, 1:].T.astype(np.uint8)[:, :, None]
    inside = (lows <= tested_cells) & (tested_cells <= highs)
    return conjunctions(np.where(negated, ~inside & (tested_cells != MISSING), inside), members)


def _cuts(values: Floats) -> Floats:
    """The cuts between one numeric column's bins.

    If it has few different values, there is a cut between each two. Otherwise the cuts are
    quantiles of an equal mixture of the rows and the distinct values, so that a long tail gets some
    too.
    """
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    places = np.arange(len(levels) - 1)
    if len(levels) > NUMBER_BINS:
        mass = np.cumsum(counts / counts.sum() + 1 / len(levels)) / 2
        wanted = np.arange(1, NUMBER_BINS) / NUMBER_BINS
        places = np.unique(np.searchsorted(mass, wanted).clip(max=len(levels) - 2))
    below = levels[places].tolist()
    above = levels[places + 1].tolist()
    cuts = np.array(list(map(cut_between, below, above)), float)
    # Of a count, "> 0" reads better than "> 0.5".
    return cuts if (levels % 1).any() else np.floor(cuts)


def _commonest(codes: Floats) -> Floats:
    """The sorted codes of the categories that are common enough to get a bin of their own."""
    levels, counts = np.unique(codes[codes >= 0], return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:LAST_BIN]])
