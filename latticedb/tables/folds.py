"""The folds of stratified cross-validation, each of which learns a teacher and its students.

learning.py explains those two kinds of model.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.tables.bins import BinRule, Bins, Cells, canonical, covers
from latticedb.tables.boosting import Booster, BoosterSettings
from latticedb.tables.distillation import DistillationSet, Student
from latticedb.tables.losses import Loss, Targets

# Under squared loss each row has a second derivative of 1, many times what it has under log-loss,
# so the ridge is larger in regression. Some targets are nearly additive in the columns and others
# are not, so both a low and a high cost for further conditions are tried.
_CLASSIFICATION_SETTINGS = (BoosterSettings(),)
_REGRESSION_SETTINGS = (
    BoosterSettings(rate=0.25, ridge=4.0, condition_cost=1.0),
    BoosterSettings(rate=0.25, ridge=10.0, condition_cost=3.5),
)
# Beyond this many rows a rule's points are less noisy, so the learning rate rises, up to a limit.
_CAUTIOUS_ROWS = 8000
_MAX_RATE = 0.3
# A round's work grows with its rows times the outputs. That product is capped, so with many classes
# a round draws fewer rows, down to a minimum.
_SAMPLED_SCORES = 45_000
_MIN_SAMPLE_SIZE = 1000
# Of a wide table, each refinement of a rule tries about this many columns.
_TRIED_COLUMNS = 40
_FOLDS = 4
# Only as many folds are used as it takes to hold out this many rows outside the commonest class.
_ENOUGH_HELD_OUT = 500
# With fewer rows than this that can be held out, their loss says nothing.
_MIN_HELD_OUT = 12
# A student imitates the teacher on about this many rows.
_DISTILLATION_ROWS = 5000
# A small table is filled up with synthetic rows, at most this many for each example. Without them
# the two models would agree on the examples alone.
_SYNTHETIC_ROWS_PER_EXAMPLE = 12
# A synthetic row is an example with this share of its cells taken from other examples.
_SWAPPED_CELLS = 0.35
# A student uses only this many of the teacher's columns, which saves time on a wide table.
_TOP_COLUMNS = 40
# Rules that are held against all the rows at once, which bounds memory.
_RULES_AT_ONCE = 200
# In regression a held-out row counts as a third of one, since the ends of the prediction interval
# need more rows than an accuracy does.
_REGRESSION_ROW_DIVISOR = 3
# Passes in which `importance_sample` shares out probability in excess of 1 among the other rows.
_CAPPING_PASSES = 3


class Draft(NamedTuple):
    """A model while it is being learnt: rules on bins, and rules × outputs of `points`."""

    rules: list[BinRule]
    points: Floats

    def total_points(self, cells: Cells) -> Floats:
        """Rows × outputs: the sum of the points of the rules that each row meets."""
        totals = np.zeros((cells.shape[1], self.points.shape[1]))
        for start in range(0, len(self.rules), _RULES_AT_ONCE):
            part = slice(start, start + _RULES_AT_ONCE)
            met = covers(self.rules[part], cells).astype(np.float32)
            totals += met.T @ self.points[part].astype(np.float32)
        return totals

    def top_columns(self) -> Ints:
        """The columns whose rules have the most points, in the table's order."""
        amounts: dict[int, float] = defaultdict(float)
        for rule, size in zip(self.rules, np.abs(self.points).sum(axis=1).tolist(), strict=True):
            for condition in rule:
                amounts[condition.column] += size / len(rule)
        top = sorted(amounts, key=amounts.__getitem__, reverse=True)[:_TOP_COLUMNS]
        return np.array(sorted(top) or [0], np.int64)


class Fold:
    """Learns from the rows that are not `held` out. `validation` has the other rows' targets."""

    def __init__(
        self,
        bins: Bins,
        cells: Cells,
        targets: Targets,
        held: Bools,
        settings: BoosterSettings,
        seed: int,
    ) -> None:
        self.held = held
        self.settings = settings
        self.cells = cells
        self.validation = targets.subset(held)
        self._bins = bins
        self._held_cells = np.ascontiguousarray(cells[:, held])
        self._targets = replace(targets, weights=targets.weights * ~held)
        self._random = np.random.default_rng(seed)
        self.base = self._targets.base
        self.booster = Booster(bins, cells, self._targets, seed, settings)

    def teacher(self, rounds: int, limit: int | None = None) -> Draft:
        """Return the booster's first rounds, with equal rules merged, and at most `limit` rules."""
        indices: dict[BinRule, int] = {}
        points = np.zeros((rounds, len(self.base)))
        for rule, rule_points in self.booster.rules(rounds):
            rule = canonical(rule)
            if len(indices) == limit and rule not in indices:
                break
            points[indices.setdefault(rule, len(indices))] += rule_points
        return Draft(list(indices), points[: len(indices)])

    def students(self, teacher: Draft, sizes: Sequence[int]) -> Iterator[Draft]:
        """Yield a student with at most each of these numbers of rules, each grown from the last."""
        distillation = self._distillation_set(teacher)
        seed = int(self._random.integers(2**31))
        student = Student(
            self._bins, distillation, self.base, seed, teacher.top_columns(), self._uncertainty()
        )
        for size in sizes:
            student.grow(size)
            yield Draft(list(student.rules), student.points)

    def held_points(self, draft: Draft) -> Floats:
        """Held-out rows × outputs: the points that the draft gives each row."""
        return draft.total_points(self._held_cells)

    def held_loss(self, draft: Draft) -> float:
        return self.validation.total_loss(
            self.validation.predictions(self.base + self.held_points(draft))
        )

    def _uncertainty(self) -> float:
        """How unsure the teacher is of the examples, as a share of how unsure the base is."""
        targets = self._targets
        curvatures = targets.weights @ targets.curvatures(self.booster.predictions)
        at_base = targets.weights.sum() * targets.curvatures(targets.mean)
        return float(curvatures.sum() / max(at_base.sum(), 1e-12))

    def _distillation_set(self, teacher: Draft) -> DistillationSet:
        """Return rows for a student to learn from, with what the teacher predicts for them."""
        targets = self._targets
        rows = np.flatnonzero(~self.held)
        # Rows that the teacher is unsure of say most about where the classes meet.
        curvatures = targets.curvatures(self.booster.predictions[rows]).sum(axis=1)
        priorities = targets.weights[rows] * (curvatures + curvatures.mean() + 1e-12)
        drawn, corrections = importance_sample(priorities, _DISTILLATION_ROWS, self._random)
        synthetic_count = min(
            _DISTILLATION_ROWS - len(rows), _SYNTHETIC_ROWS_PER_EXAMPLE * len(rows)
        )
        weights = targets.weights[rows[drawn]] * corrections
        cells = self.cells[:, rows[drawn]]
        values = targets.values[rows[drawn]]
        centred_targets = weights[:, None] * (values - targets.mean)
        if synthetic_count > 0:
            sources = self._random.integers(len(rows), size=synthetic_count)
            donors = self._random.integers(len(rows), size=(len(cells), synthetic_count))
            swapped = self._random.random(donors.shape) < _SWAPPED_CELLS
            synthetic = np.take_along_axis(cells, np.where(swapped, donors, sources), axis=1)
            cells = np.hstack([cells, synthetic])
            weights = np.append(weights, weights[sources])
        cells = np.ascontiguousarray(cells)
        predictions = targets.predictions(self.base + teacher.total_points(cells))
        return DistillationSet(cells, Targets(targets.loss, predictions, weights), centred_targets)


def settings_to_try(targets: Targets, columns: int) -> list[BoosterSettings]:
    """The ways of boosting among which held-out rows are to choose."""
    rows, outputs = targets.values.shape
    rate_factor = math.sqrt(max(rows / _CAUTIOUS_ROWS, 1))
    affordable = float(max(_SAMPLED_SCORES // outputs, _MIN_SAMPLE_SIZE))
    return [
        settings._replace(
            rate=min(settings.rate * rate_factor, _MAX_RATE),
            sample_size=min(settings.sample_size, affordable),
            column_share=min(settings.column_share, _TRIED_COLUMNS / max(columns, 1)),
        )
        for settings in (
            _REGRESSION_SETTINGS if targets.loss is Loss.SQUARED else _CLASSIFICATION_SETTINGS
        )
    ]


def held_out_rows(strata: Ints, random: np.random.Generator) -> list[Bools]:
    """The rows of each stratified fold that is needed. A class's only row is never held out."""
    counts = np.bincount(strata)
    # The rows are sorted by stratum, in random order within each, and dealt to the folds in turn.
    ranks = np.argsort(np.lexsort([random.permutation(len(strata)), strata]))
    fold_of = np.full(len(strata), -1)
    eligible = counts[strata] > 1
    fold_of[eligible] = np.argsort(np.argsort(ranks[eligible])) % _FOLDS
    if np.count_nonzero(eligible) < _MIN_HELD_OUT:
        return []
    if len(counts) > 1:
        informative = int(len(strata) - counts.max())
    else:  # Regression has a single stratum.
        informative = len(strata) // _REGRESSION_ROW_DIVISOR
    needed = math.ceil(_ENOUGH_HELD_OUT * _FOLDS / max(informative, 1))
    return [fold_of == fold for fold in range(min(needed, _FOLDS))]


def importance_sample(
    priorities: Floats, size: int, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw about `size` rows, with probabilities in proportion to their priorities.

    Gives their indices, and the inverse of each one's probability as its weight.
    """
    if len(priorities) <= size:
        return np.arange(len(priorities)), np.ones(len(priorities))
    chances = priorities * size / priorities.sum()
    for _ in range(_CAPPING_PASSES):
        chances = np.minimum(chances, 1)
        chances *= size / chances.sum()
    rows = np.flatnonzero(random.random(len(priorities)) < chances)
    return rows, 1 / np.minimum(chances[rows], 1)
