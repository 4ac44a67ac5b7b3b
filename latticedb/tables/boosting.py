"""Gradient boosting of rules, each of which is found by greedy top-down refinement.

A round draws a sample of the rows, and starts from the empty rule, which they all meet. Each
*refinement* adds the one condition that most raises the rule's gain, Σ G² / (H + λ) over the
outputs. G sums the loss's negative gradient over the rows that meet the rule, and H its second
derivative. Refining stops when no condition gains more than it costs. The rule's points are then a
small share of the Newton step G / (H + λ), and the next round starts.

A rule's *points* are its weights, one for each *output*. Regression and two classes have one
output, and more classes have one each. `cells` is columns × rows, and holds each value's bin.

M. Boley, S. Teshuva, P. Le Bodic and G. I. Webb, "Better short than greedy: interpretable models
through optimal rule boosting", SDM 2021, has the objective. The search here is greedy, and sees a
random part of the rows, columns and thresholds, so that many weak rules average their errors out.
"""

import math
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.compiled import flat, inlined, kernel
from latticedb.tables.bins import LAST_BIN, MISSING, BinCondition, BinRule, Bins, Cells
from latticedb.tables.losses import Loss, Targets
from latticedb.tables.rules import MAX_CONDITIONS

_SQUARED = int(Loss.SQUARED)
_SOFTMAX = int(Loss.SOFTMAX)
# Where the fields of a `BinCondition` stand in a kernel's array. An unused slot of a rule has a
# negative column.
_COLUMN, _LOW, _HIGH, _NEGATED = range(4)
_FIELD_COUNT = len(BinCondition._fields)
# This exceeds MAX_CONDITIONS, since a refinement may also narrow a threshold into a range.
_MAX_REFINEMENTS = 6
# In log odds or, in regression, in standard deviations of the target. Rows that are predicted
# confidently and wrongly have almost no curvature, and would make an unclipped Newton step huge.
_MAX_NEWTON_STEP = 4.0
# Of a column with few thresholds, about this many are tried, whatever `threshold_share` says.
_MIN_THRESHOLDS = 4
# A refinement must multiply the gain by this, so that a rounding error cannot pass off a condition
# that excludes no row as an improvement.
_MIN_GAIN_RATIO = 1.000001
# Random numbers are drawn once, with this many to spare. A round reads them at a random offset.
_SPARE_RANDOM_NUMBERS = 4096


class BoosterSettings(NamedTuple):
    """How rules are searched for, and how fast they learn."""

    rate: float = 0.15
    """The learning rate: the share of a Newton step that a rule's points take."""
    ridge: float = 1.0
    """λ, in units of H: it shrinks the points of a rule that few rows meet."""
    condition_cost: float = 0.5
    """What a further condition must gain, in units of the gain that pure noise gives a rule."""
    row_share: float = 0.6
    """The highest probability with which a round draws a row."""
    sample_size: float = 6000.0
    """About the most rows that one round draws. Those with larger gradients are likelier."""
    column_share: float = 0.4
    """The share of the columns that a refinement tries, drawn anew each time."""
    threshold_share: float = 0.3
    """Likewise, the share of a numeric column's thresholds."""


class _Training(NamedTuple):
    """The training data as kernels take it, with the predictions so far.

    `targets` and `predictions` are rows × outputs. `gradient_sizes` has each row's weighted
    absolute gradient, and is kept in step with `predictions`. Rules may use only `columns`.
    """

    cells: Cells
    columns: Ints
    bin_counts: Ints
    categorical: Bools
    negatable: bool
    loss: int
    targets: Floats
    weights: Floats
    predictions: Floats
    gradient_sizes: Floats


class _Workspace(NamedTuple):
    """Working memory, since a kernel that allocates is slow to compile.

    Along its last axis, each array of floats has G for every output, and then H for every output.
    """

    rows: Ints
    """It begins with the rows that meet the rule so far. Kernels pass their number as `count`."""
    derivatives: Floats
    """G and H of each row."""
    histogram: Floats
    """G and H of each bin of the column that is being tried."""
    filled: Bools
    """Which bins of the histogram hold any row."""
    sums: Floats
    """A running total."""
    present: Floats
    """The total over the rows whose value in that column is not missing."""
    best: Ints
    """The fields of the best `BinCondition` found so far."""


class Booster:
    """Grows an ensemble by one rule a round. Rows of weight 0 are predicted, but not learnt from.

    Its rules may use any column, or only the given `columns`.
    """

    def __init__(
        self,
        bins: Bins,
        cells: Cells,
        targets: Targets,
        seed: int,
        settings: BoosterSettings,
        columns: Ints | None = None,
    ) -> None:
        rows, outputs = targets.values.shape
        self.predictions = np.empty((rows, outputs))
        self._training = _Training(
            cells=cells,
            columns=np.arange(len(cells)) if columns is None else columns,
            bin_counts=bins.counts,
            categorical=bins.categorical,
            negatable=bins.negatable,
            loss=int(targets.loss),
            targets=targets.values,
            weights=targets.weights,
            predictions=self.predictions,
            gradient_sizes=np.empty(rows),
        )
        self._space = _Workspace(
            rows=np.empty(rows + 1, np.int64),
            derivatives=np.empty((rows, 2 * outputs)),
            histogram=np.zeros((MISSING + 1, 2 * outputs)),
            filled=np.zeros(MISSING + 1, bool),
            sums=np.empty(2 * outputs),
            present=np.empty(2 * outputs),
            best=np.empty(_FIELD_COUNT, np.int64),
        )
        self._settings = settings
        self._random = np.random.default_rng(seed)
        needed = max(rows, _MAX_REFINEMENTS * (len(cells) + 1) + MISSING)
        self._uniforms = self._random.random(needed + _SPARE_RANDOM_NUMBERS)
        self._conditions: list[Ints] = []
        self._points: list[Floats] = []
        self.restart(targets.predictions(targets.base[None]))

    def restart(self, predictions: Floats) -> None:
        """Forget the rules so far, and go on from these predictions."""
        training = self._training
        training.predictions[:] = predictions
        training.gradient_sizes[:] = training.weights * np.abs(training.targets - predictions).sum(
            axis=1
        )
        self._conditions.clear()
        self._points.clear()

    def grow(self, rounds: int) -> None:
        """Run this many more rounds, each of which adds at most one rule."""
        conditions = np.full((rounds, MAX_CONDITIONS, _FIELD_COUNT), -1)
        points = np.zeros((rounds, self.predictions.shape[1]))
        starts = self._random.integers(_SPARE_RANDOM_NUMBERS, size=(rounds, 2))
        _boost(
            self._training, self._space, self._settings, self._uniforms, starts, conditions, points
        )
        self._conditions.append(conditions)
        self._points.append(points)

    def rules(self, rounds: int) -> list[tuple[BinRule, Floats]]:
        """Return each of the first rounds' rule and points. Conditions are in the order added."""
        conditions = np.concatenate(self._conditions)[:rounds].tolist()
        points = np.concatenate(self._points)[:rounds]
        rules = [
            tuple(BinCondition(*condition) for condition in rule if condition[_COLUMN] >= 0)
            for rule in conditions
        ]
        return [(rule, own) for rule, own in zip(rules, points, strict=True) if rule]


@kernel
def _boost(
    training: _Training,
    space: _Workspace,
    settings: BoosterSettings,
    uniforms: Floats,
    starts: Ints,
    conditions: Ints,
    points: Floats,
) -> None:
    """Run one round for each row of `conditions` and `points`, which receive its rule.

    A round's two `starts` are offsets into `uniforms`: one for its rows, and one for its columns
    and thresholds.
    """
    for round_ in range(len(conditions)):
        count, noise_gain = _sample(training, space, settings, uniforms, starts[round_, 0])
        rule = conditions[round_]
        gain_to_beat = 0.0
        for refinement in range(_MAX_REFINEMENTS):
            start = starts[round_, 1] + refinement * (len(training.cells) + 1)
            gain = _best_condition(
                training, space, settings, uniforms, start, rule, count, gain_to_beat
            )
            if gain <= gain_to_beat:
                break
            gain_to_beat = gain * _MIN_GAIN_RATIO + settings.condition_cost * noise_gain
            slot = _slot(training, rule, space.best[_COLUMN])
            count = _narrow(training, space, rule[slot], count)
        if rule[0, _COLUMN] >= 0:
            count = _extent(training, space, rule)
            _set_points(training, space, settings, count, points[round_])
            _add_points(training, space, count, points[round_])


@inlined
def _sample(
    training: _Training, space: _Workspace, settings: BoosterSettings, uniforms: Floats, start: int
) -> tuple[int, float]:
    """Draw a round's rows by gradient-based sampling, and compute their derivatives.

    Returns their number, and the gain that pure noise would give a rule. If the gradients g were
    independent noise, G² would on average be Σ g², so that gain is about Σ g² / (H + λ).
    """
    gradient_sizes = flat(training.gradient_sizes)
    total = 1e-300  # This avoids a division by zero when every row is predicted exactly.
    for row in range(len(training.gradient_sizes)):
        total += gradient_sizes[row]
    scale = settings.sample_size / total
    count = 0
    for row in range(len(training.gradient_sizes)):
        space.rows[count] = row
        count += uniforms[start + row] < min(settings.row_share, scale * gradient_sizes[row])
    outputs = training.targets.shape[1]
    squares = 0.0
    curvature = settings.ridge
    for at in range(count):
        row = space.rows[at]
        # A row that was less likely to be drawn weighs more, which keeps the sums unbiased.
        weight = training.weights[row] * max(
            1.0, settings.row_share / (scale * gradient_sizes[row])
        )
        for output in range(outputs):
            prediction = training.predictions[row, output]
            first = weight * (training.targets[row, output] - prediction)
            second = weight if training.loss == _SQUARED else weight * prediction * (1 - prediction)
            space.derivatives[row, output] = first
            space.derivatives[row, outputs + output] = second
            squares += first * first
            curvature += second
    return count, squares / curvature


@inlined
def _slot(training: _Training, rule: Ints, column: int) -> int:
    """Return the slot of the rule for a new condition on this column, or -1 if the rule is full.

    A numeric column's conditions share one slot, as a range.
    """
    for slot in range(MAX_CONDITIONS):
        is_free = rule[slot, _COLUMN] < 0
        if is_free or (rule[slot, _COLUMN] == column and not training.categorical[column]):
            return slot
    return -1


@inlined
def _best_condition(
    training: _Training,
    space: _Workspace,
    settings: BoosterSettings,
    uniforms: Floats,
    start: int,
    rule: Ints,
    count: int,
    best: float,
) -> float:
    """Return the highest gain that one more condition gives, or `best` if none beats that.

    The condition goes into `space.best`. One random column is always tried, and the others each
    with the probability `column_share`.
    """
    surely_tried = training.columns[
        int(uniforms[start + len(training.cells)] * len(training.columns))
    ]
    for column in training.columns:
        drawn = uniforms[start + column] < settings.column_share or column == surely_tried
        if drawn and _slot(training, rule, column) >= 0:
            _fill_histogram(training, space, column, count)
            best = _scan_histogram(
                training, space, settings, uniforms, start + column, column, best
            )
    return best


@inlined
def _fill_histogram(training: _Training, space: _Workspace, column: int, count: int) -> None:
    """Sum the rows' derivatives by bin into `space.histogram`, and set `space.present`."""
    width = len(space.present)
    histogram = flat(space.histogram)
    derivatives = flat(space.derivatives)
    rows = flat(space.rows)
    cells = flat(training.cells)
    present = flat(space.present)
    offset = column * training.cells.shape[1]
    for at in range(count):
        row = rows[at]
        bin_ = cells[offset + row]
        space.filled[bin_] = True
        for part in range(width):
            histogram[bin_ * width + part] += derivatives[row * width + part]
    # Rare categories share LAST_BIN. They count as present, but no condition may name their bin, so
    # it is emptied here and never scanned.
    for part in range(width):
        present[part] = histogram[LAST_BIN * width + part]
        histogram[LAST_BIN * width + part] = 0.0
        space.sums[part] = 0.0
    for bin_ in range(training.bin_counts[column]):
        if space.filled[bin_]:
            for part in range(width):
                present[part] += histogram[bin_ * width + part]


@inlined
def _scan_histogram(
    training: _Training,
    space: _Workspace,
    settings: BoosterSettings,
    uniforms: Floats,
    start: int,
    column: int,
    best: float,
) -> float:
    """Try the column's conditions and their opposites, as `_best_condition` describes.

    `space.sums` holds the *inside* of a condition: one category, the missing values, or all the
    numeric bins so far. The *outside* is the other rows that have a value. The histogram is left
    empty for the next column.
    """
    width = len(space.sums)
    outputs = width // 2
    histogram = flat(space.histogram)
    sums = flat(space.sums)
    present = flat(space.present)
    bins = training.bin_counts[column]
    is_category = training.categorical[column]
    threshold_share = max(settings.threshold_share, _MIN_THRESHOLDS / (bins + 1))
    previous = -1
    for place in range(bins + 1):
        bin_ = place if place < bins else MISSING
        if not space.filled[bin_]:
            continue
        stands_alone = is_category or bin_ == MISSING
        if stands_alone:
            for part in range(width):
                sums[part] = histogram[bin_ * width + part]
        if stands_alone or (previous >= 0 and uniforms[start + place] < threshold_share):
            # The inside is subtracted from `present`, unless it is the missing values.
            overlap = 0.0 if bin_ == MISSING else 1.0
            inside = 0.0
            outside = 0.0
            for output in range(outputs):
                first = sums[output]
                second = sums[outputs + output]
                inside += first * first / (second + settings.ridge)
                first = present[output] - overlap * first
                second = present[outputs + output] - overlap * second
                outside += first * first / (second + settings.ridge)
            # Of two categories, "= a" reads better than "≠ b", so the opposite gains nothing.
            outside *= training.negatable and not (is_category and bins == 2 and bin_ != MISSING)
            if max(inside, outside) > best:
                best = max(inside, outside)
                _record_condition(space.best, column, is_category, previous, bin_, outside > inside)
        for part in range(width):
            sums[part] += histogram[bin_ * width + part]
            histogram[bin_ * width + part] = 0.0
        space.filled[bin_] = False
        previous = bin_
    return best


@inlined
def _record_condition(
    condition: Ints, column: int, is_category: bool, previous: int, bin_: int, opposite: bool
) -> None:
    """Write the condition that the scan found at `bin_`, or its opposite, into `condition`.

    A numeric column is cut halfway between the filled bins `previous` and `bin_`.
    """
    condition[_COLUMN] = column
    condition[_LOW] = bin_
    condition[_HIGH] = bin_
    condition[_NEGATED] = opposite and is_category and bin_ != MISSING
    if bin_ == MISSING:
        if opposite:
            condition[_LOW] = 0
            condition[_HIGH] = LAST_BIN
    elif not is_category:
        cut = (previous + bin_ - 1) // 2
        condition[_LOW] = cut + 1 if opposite else 0
        condition[_HIGH] = LAST_BIN if opposite else cut


@inlined
def _narrow(training: _Training, space: _Workspace, condition: Ints, count: int) -> int:
    """Intersect this slot of a rule with `space.best`, and keep the rows that still meet it."""
    best = space.best
    is_new = condition[_COLUMN] < 0
    condition[_COLUMN] = best[_COLUMN]
    condition[_LOW] = max(best[_LOW], condition[_LOW])
    condition[_HIGH] = best[_HIGH] if is_new else min(best[_HIGH], condition[_HIGH])
    condition[_NEGATED] = best[_NEGATED]
    return _keep_passing(training, space, condition, count)


@inlined
def _keep_passing(training: _Training, space: _Workspace, condition: Ints, count: int) -> int:
    """Keep those of the first `count` rows that meet the condition, and return their number."""
    cells = flat(training.cells)
    rows = flat(space.rows)
    offset = condition[_COLUMN] * training.cells.shape[1]
    low = condition[_LOW]
    high = condition[_HIGH]
    negated = condition[_NEGATED] == 1
    kept = 0
    for at in range(count):
        row = rows[at]
        bin_ = cells[offset + row]
        rows[kept] = row
        kept += (((low <= bin_) & (bin_ <= high)) != negated) & (
            (bin_ != MISSING) | (low == MISSING)
        )
    return kept


@inlined
def _extent(training: _Training, space: _Workspace, rule: Ints) -> int:
    """List all the rows that meet the rule, drawn or not, and give their number."""
    count = len(training.gradient_sizes)
    rows = flat(space.rows)
    for row in range(count):
        rows[row] = row
    for slot in range(MAX_CONDITIONS):
        if rule[slot, _COLUMN] >= 0:
            count = _keep_passing(training, space, rule[slot], count)
    return count


@inlined
def _set_points(
    training: _Training, space: _Workspace, settings: BoosterSettings, count: int, points: Floats
) -> None:
    """Set a rule's points to its clipped Newton step, times the learning rate."""
    outputs = len(points)
    rows = flat(space.rows)
    sums = flat(space.sums)
    predictions = flat(training.predictions)
    targets = flat(training.targets)
    for part in range(2 * outputs):
        sums[part] = 0.0
    for at in range(count):
        weight = training.weights[rows[at]]
        offset = rows[at] * outputs
        for output in range(outputs):
            prediction = predictions[offset + output]
            second = 1.0 if training.loss == _SQUARED else prediction * (1 - prediction)
            sums[output] += weight * (targets[offset + output] - prediction)
            sums[outputs + output] += weight * second
    for output in range(outputs):
        step = sums[output] / (sums[outputs + output] + settings.ridge)
        points[output] = settings.rate * min(max(step, -_MAX_NEWTON_STEP), _MAX_NEWTON_STEP)


@inlined
def _add_points(training: _Training, space: _Workspace, count: int, points: Floats) -> None:
    """Update the predictions and gradient sizes of the rows that meet a rule with these points.

    Adding points to a score multiplies the odds by a factor that all the rows share. So their
    probabilities are multiplied and renormalised, which needs no exponential for each row.
    """
    outputs = len(points)
    rows = flat(space.rows)
    factors = flat(space.sums)
    predictions = flat(training.predictions)
    targets = flat(training.targets)
    for output in range(outputs):
        factors[output] = math.exp(points[output])
    for at in range(count):
        offset = rows[at] * outputs
        total = 0.0 if training.loss == _SOFTMAX else 1 - predictions[offset]
        for output in range(outputs):
            total += predictions[offset + output] * factors[output]
        error = 0.0
        for output in range(outputs):
            if training.loss == _SQUARED:
                predictions[offset + output] += points[output]
            else:
                predictions[offset + output] *= factors[output] / total
            error += abs(targets[offset + output] - predictions[offset + output])
        training.gradient_sizes[rows[at]] = training.weights[rows[at]] * error
