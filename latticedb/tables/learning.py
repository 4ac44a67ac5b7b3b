"""Learning a model from examples.

1. Boosting makes a *long* model of many weak rules, and stops when held-out rows gain no more.
2. Ever larger *short* models imitate it, and the held-out rows choose among them and the long one.
3. Both steps run once more, on all the rows, with the lengths that were chosen.

The base score is never fitted: it is the base rate, or the mean. So a row can be given a rare class
only by rules that speak for it, and those are its reasons.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.blas import one_blas_thread
from latticedb.classify.calibration import Shrinkage
from latticedb.messages import Progress, silent
from latticedb.tables.assessment import Assessment
from latticedb.tables.bins import Bins
from latticedb.tables.boosting import Settings
from latticedb.tables.copies import merged_copies
from latticedb.tables.folds import Draft, Fold, held_out_rows, importance_sample, settings_to_try
from latticedb.tables.lengths import boost_with_early_stopping, choose_size, short_sizes
from latticedb.tables.losses import Loss, Targets
from latticedb.tables.model import INTERVAL_COVERAGE, RuleModel, outcomes
from latticedb.tables.points import PointFit
from latticedb.tables.ranges import Ranges
from latticedb.tables.rules import RuleSet

# Rows that a model learns from, with rare classes kept whole. More would cost time, and rules of
# four conditions gain little by them.
_MAX_ROWS = 100_000
# The final model has more rows than a fold's three quarters, so it gets this many times the rounds.
_MORE_ROUNDS = 1.2
# Where no rows can be held out: the rounds, the rules for each class, and the rules' shrinkage.
_UNTESTED_ROUNDS = 200
_UNTESTED_RULES_PER_CLASS = 2
_UNTESTED_SHRINKAGE = Shrinkage(2.0, 1.0)
# With this many rows, Laplace's rule allows a confidence of 0.999, and need not be checked.
_FEW_ROWS = 1000
# For the points of given rules: the ridge, and the steps of Newton's method.
_GIVEN_RIDGE = 0.03
_GIVEN_STEPS = 20
# Points are rounded to this many decimals. For a number they count from its standard deviation.
_DECIMALS = 3


@dataclass(frozen=True, eq=False)
class _Task:
    """The targets as the learner sees them. A number is standardised by `centre` and `spread`."""

    classes: tuple[str, ...]
    targets: Targets
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, targets: Ints | Floats, classes: Sequence[str], weights: Floats) -> Self:
        weights = weights / weights.mean()
        values = outcomes(targets, classes)
        if len(classes) == 2:
            return cls(tuple(classes), Targets(Loss.LOGISTIC, values[:, 1:].copy(), weights))
        if classes:
            return cls(tuple(classes), Targets(Loss.SOFTMAX, values, weights))
        centre = float(values.mean())
        largest = float(np.abs(values - centre).max())
        # Dividing first keeps the squares of very large or very small numbers within a float.
        spread = largest * float(np.std((values - centre) / largest)) if largest else 1.0
        return cls((), Targets(Loss.SQUARED, (values - centre) / spread, weights), centre, spread)

    def tempered(self, points: Floats, totals: Floats) -> Floats:
        """The points, scaled down until the mean confidence is no more than the examples justify.

        `totals` are each example's points. After n right answers, the next is right with a
        probability of (n + 1) / (n + 2): Laplace's rule of succession.
        """
        if len(self.classes) < 2:
            return points
        surest = (len(totals) + 1) / (len(totals) + 2)
        for factor in np.geomspace(1, 0.1, 60):
            predictions = self.targets.predictions(self.targets.base + factor * totals)
            if self.targets.loss is Loss.LOGISTIC:
                predictions = np.maximum(predictions, 1 - predictions)
            if predictions.max(axis=1).mean() <= surest:
                break
        return np.asarray(factor * points)

    def model(self, rules: RuleSet, points: Floats, ranges: Ranges) -> RuleModel:
        """The model, with a score for each class or in the number's units. It has no counts yet."""
        base = self.centre + self.spread * self.targets.base
        points = self.spread * points
        interval = None
        if self.targets.loss is Loss.LOGISTIC:
            # The commoner class stays at 0, so the other's points are plain log odds.
            signs = np.array([0, 1] if base[0] <= 0 else [-1, 0])
            base = base * signs
            points = points * signs
        elif self.targets.loss is Loss.SQUARED:
            reach = self.spread * NormalDist().inv_cdf((1 + INTERVAL_COVERAGE) / 2)
            interval = (-reach, reach)
        decimals = _DECIMALS - math.floor(math.log10(self.spread))
        return RuleModel(
            rules,
            self.classes,
            np.round(base, decimals) + 0.0,  # The sum turns -0 into 0.
            np.round(points, decimals) + 0.0,
            decimals,
            ranges,
            _UNTESTED_SHRINKAGE,
            interval,
        )


@one_blas_thread()
def learn_rules(
    features: Floats,
    categorical: Bools,
    targets: Ints | Floats,
    classes: Sequence[str],
    *,
    sample_weight: Floats | None = None,
    class_weights: Floats | None = None,
    max_rules: int | None = None,
    seed: int = 0,
    negatable: bool = True,
    progress: Progress = silent,
) -> RuleModel:
    """Learn a model from these rows, in the three steps that the module describes.

    Args:
        features: Rows × columns. A category is its code, and a gap is NaN.
        categorical: Which columns hold categories.
        targets: Each row's place in `classes` or, if there are no classes, its number.
        sample_weight: How much each row counts. Only the ratios matter, and 0 leaves a row out.
        class_weights: They choose the labels, those of the held-out rows too, and move no points.
        negatable: Whether a rule may test that a row is not of some category.
    """
    random = np.random.default_rng(abs(seed))
    weights = np.ones(len(features)) if sample_weight is None else np.asarray(sample_weight, float)
    if not weights.all():
        features = features[weights > 0]
        targets = targets[weights > 0]
        weights = weights[weights > 0]
    strata = targets.astype(np.int64) if len(classes) else np.zeros(len(targets), np.int64)
    distinct, weights = merged_copies(features, targets, weights)
    importances = 1 / np.bincount(strata[distinct])[strata[distinct]]
    drawn, factors = importance_sample(importances, _MAX_ROWS, random)
    rows = distinct[drawn]
    task = _Task.of(targets[rows], list(classes), weights[drawn] * factors)
    bins = Bins.fit(features[rows], categorical, negatable)
    cells = bins.cells(features[rows])
    parts = held_out_rows(strata[rows], random)
    candidates = settings_to_try(task.targets, len(cells))

    def fold(settings: Settings, held: Bools | None = None) -> Fold:
        held = np.zeros(len(rows), bool) if held is None else held
        return Fold(bins, cells, task.targets, held, settings, int(random.integers(2**31)))

    ranges = Ranges.of(features, categorical)
    progress("Finding rules", 0, None)
    if not parts:  # too few rows to hold any out
        most = _UNTESTED_RULES_PER_CLASS * max(len(classes), 2)
        draft = _final(
            fold(candidates[0]), _UNTESTED_ROUNDS, short_sizes(min(most, max_rules or most)), None
        )
        points = task.tempered(draft.points, draft.total_points(cells))
        model = task.model(bins.rule_set(draft.rules), points, ranges)
    else:
        tried = (
            boost_with_early_stopping([fold(each, held) for held in parts]) for each in candidates
        )
        folds, rounds, _ = min(tried, key=lambda boosted: boosted.cost)
        progress("Shortening the model", 0, None)
        choice = choose_size(folds, rounds, max_rules)
        assessment = Assessment(folds, choice.drafts)
        progress("Learning from all the examples", 0, None)
        whole = fold(folds[0].settings)
        draft = _final(whole, round(rounds * _MORE_ROUNDS), choice.sizes, max_rules)
        points = assessment.factor * draft.points
        if len(rows) < _FEW_ROWS:
            points = task.tempered(points, assessment.factor * draft.total_points(cells))
        model = task.model(bins.rule_set(draft.rules), points, ranges)
        model = replace(model, held_out=assessment.scores(task.spread, class_weights))
        if len(classes):
            model = replace(model, shrinkage=assessment.shrinkage(strata[rows]) or model.shrinkage)
        else:
            model = replace(model, interval=assessment.interval(task.spread))
    model = replace(model, class_weights=class_weights, learnt_from=len(features))
    return model.without_idle_rules().counted(features, targets)


def learn_points(
    rules: RuleSet,
    features: Floats,
    categorical: Bools,
    targets: Ints | Floats,
    classes: Sequence[str],
) -> RuleModel:
    """As `learn_rules`, where the rules are given."""
    task = _Task.of(targets, classes, np.ones(len(targets)))
    fit = PointFit(task.targets, task.targets.base, _GIVEN_RIDGE)
    fit.add(rules.met(features).T.astype(np.float32))
    for _ in range(_GIVEN_STEPS):
        fit.improve()
    model = task.model(
        rules, task.tempered(fit.points, fit.met.T @ fit.points), Ranges.of(features, categorical)
    )
    return replace(model, learnt_from=len(features)).counted(features, targets)


def _final(whole: Fold, rounds: int, sizes: Sequence[int], limit: int | None) -> Draft:
    """The short model that grows through `sizes` or, without any, the long one."""
    whole.booster.grow(rounds)
    if not sizes:
        return whole.long(rounds, limit)
    return deque(whole.short_models(whole.long(rounds), sizes), maxlen=1)[0]
