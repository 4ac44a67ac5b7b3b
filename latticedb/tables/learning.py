"""Learning an additive rule ensemble, by gradient boosting and knowledge distillation.

A rule is a conjunction of conditions, and its *points* are its weights, one for each output. A
row's score is the base score plus the points of all the rules that it meets.

1. Boosting makes the *teacher*, an ensemble of many weak rules, with early stopping on held-out
   rows (boosting.py).
2. Ever larger *students*, which are small ensembles, imitate it (distillation.py). The held-out
   rows choose among them and the teacher (model_selection.py).
3. Both steps run once more, on all the rows, with the rounds and the size that were chosen.
4. Temperature scaling calibrates the points, by what the held-out rows showed (assessment.py).

The base score is never fitted: it is the base rate, or the mean. So a row can be given a rare class
only by rules that speak for it, and those are its reasons.
"""

import math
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
from latticedb.tables.bins import Bins, Cells
from latticedb.tables.boosting import BoosterSettings
from latticedb.tables.duplicates import merge_duplicates
from latticedb.tables.folds import Draft, Fold, held_out_rows, importance_sample, settings_to_try
from latticedb.tables.losses import Loss, Targets
from latticedb.tables.model import INTERVAL_COVERAGE, RuleModel, outcomes
from latticedb.tables.model_selection import boost_with_early_stopping, choose_size, student_sizes
from latticedb.tables.points import PointFit
from latticedb.tables.ranges import Ranges
from latticedb.tables.rules import RuleSet

# Rows that a model learns from, with rare classes kept whole. More would cost time, and rules of
# four conditions gain little by them.
_MAX_ROWS = 100_000
# The final model has more rows than a fold's three quarters, so it gets this many times the rounds.
_MORE_ROUNDS = 1.2
# With too few rows to hold any out, the teacher's rounds and the student's size are fixed.
_UNVALIDATED_ROUNDS = 200
_UNVALIDATED_RULES_PER_CLASS = 2
# Unless held-out rows fit a better one, a rule's precision is the plain m-estimate with m = 2.
_DEFAULT_SHRINKAGE = Shrinkage(objects=2.0, trust=1.0)
# The factors that `with_capped_confidence` tries on the points, from the mildest.
_CONFIDENCE_SCALES = np.geomspace(1, 0.1, 60)
# With this many rows, Laplace's rule allows a confidence of 0.999, and need not be checked.
_FEW_ROWS = 1000
# For the points of given rules: the ridge, and the steps of Newton's method.
_GIVEN_RIDGE = 0.03
_GIVEN_STEPS = 20
# Points are rounded to this many decimals. In regression these are counted from the first digit of
# the target's standard deviation: if that is 250, one decimal is left.
_DECIMALS = 3


@dataclass(frozen=True, eq=False)
class _LearningTask:
    """The targets as the learner sees them.

    A regression target is standardised by its mean, `centre`, and its standard deviation, `spread`.
    """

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

    def with_capped_confidence(self, points: Floats, totals: Floats) -> Floats:
        """The points, scaled down until the mean confidence is no more than the examples justify.

        `totals` are each example's points. After n right answers, the next is right with a
        probability of (n + 1) / (n + 2): Laplace's rule of succession.
        """
        if len(self.classes) < 2:
            return points
        max_confidence = (len(totals) + 1) / (len(totals) + 2)
        for scale in _CONFIDENCE_SCALES:
            predictions = self.targets.predictions(self.targets.base + scale * totals)
            if self.targets.loss is Loss.LOGISTIC:
                predictions = np.maximum(predictions, 1 - predictions)
            if predictions.max(axis=1).mean() <= max_confidence:
                break
        return np.asarray(scale * points)

    def model(self, rules: RuleSet, points: Floats, ranges: Ranges) -> RuleModel:
        """The model, with a score for each class or in the target's units. It has no counts yet."""
        base = self.centre + self.spread * self.targets.base
        points = self.spread * points
        interval = None
        if self.targets.loss is Loss.LOGISTIC:
            # The one output becomes a score for each class. The commoner class's is always 0, so
            # that the rarer one's points are plain log odds.
            per_class = np.array([0, 1] if base[0] <= 0 else [-1, 0])
            base = base * per_class
            points = points * per_class
        elif self.targets.loss is Loss.SQUARED:
            half_width = self.spread * NormalDist().inv_cdf((1 + INTERVAL_COVERAGE) / 2)
            interval = (-half_width, half_width)
        decimals = _DECIMALS - math.floor(math.log10(self.spread))
        return RuleModel(
            rules,
            self.classes,
            np.round(base, decimals) + 0.0,  # The sum turns -0 into 0.
            np.round(points, decimals) + 0.0,
            decimals,
            ranges,
            _DEFAULT_SHRINKAGE,
            interval,
        )


@dataclass(frozen=True, eq=False)
class _Learner:
    """Learns a model from binned rows, with held-out rows or without.

    `cells` is columns × rows, and holds each value's bin. Until the last step a model is a `Draft`:
    its conditions are on bins rather than on values, and its points are not calibrated.
    """

    task: _LearningTask
    bins: Bins
    cells: Cells
    ranges: Ranges
    random: np.random.Generator
    max_rules: int | None

    def validated(
        self,
        held_out_masks: Sequence[Bools],
        strata: Ints,
        class_weights: Floats | None,
        progress: Progress,
    ) -> RuleModel:
        """Follow all the module's steps, with one fold for each mask of held-out rows."""
        task = self.task
        tried = (
            boost_with_early_stopping([self._fold(settings, held) for held in held_out_masks])
            for settings in self._settings_to_try()
        )
        folds, rounds, _ = min(tried, key=lambda boosted: boosted.cost)

        progress("Shortening the model", 0, None)
        choice = choose_size(folds, rounds, self.max_rules)

        progress("Learning from all the examples", 0, None)
        draft = self._final_draft(folds[0].settings, round(rounds * _MORE_ROUNDS), choice.sizes)

        assessment = Assessment(folds, choice.drafts)
        points = assessment.inverse_temperature * draft.points
        if len(strata) < _FEW_ROWS:
            totals = assessment.inverse_temperature * draft.total_points(self.cells)
            points = task.with_capped_confidence(points, totals)
        model = task.model(self.bins.rule_set(draft.rules), points, self.ranges)
        model = replace(model, held_out=assessment.scores(task.spread, class_weights))
        if task.classes:
            return replace(model, shrinkage=assessment.shrinkage(strata) or model.shrinkage)
        return replace(model, interval=assessment.interval(task.spread))

    def unvalidated(self) -> RuleModel:
        """Learn a student of a fixed size, for a table too small to hold any rows out."""
        size = _UNVALIDATED_RULES_PER_CLASS * max(len(self.task.classes), 2)
        sizes = student_sizes(min(size, self.max_rules or size))
        draft = self._final_draft(self._settings_to_try()[0], _UNVALIDATED_ROUNDS, sizes)
        points = self.task.with_capped_confidence(draft.points, draft.total_points(self.cells))
        return self.task.model(self.bins.rule_set(draft.rules), points, self.ranges)

    def _settings_to_try(self) -> list[BoosterSettings]:
        return settings_to_try(self.task.targets, columns=len(self.cells))

    def _fold(self, settings: BoosterSettings, held: Bools) -> Fold:
        seed = int(self.random.integers(2**31))
        return Fold(self.bins, self.cells, self.task.targets, held, settings, seed)

    def _final_draft(self, settings: BoosterSettings, rounds: int, sizes: Sequence[int]) -> Draft:
        """Learn from all the rows: the student that grows through `sizes`, or else the teacher."""
        nothing_held_out = np.zeros(self.cells.shape[1], bool)
        fold = self._fold(settings, nothing_held_out)
        fold.booster.grow(rounds)
        if not sizes:
            return fold.teacher(rounds, self.max_rules)
        return list(fold.students(fold.teacher(rounds), sizes))[-1]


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
    """Learn a model from these rows, in the steps that the module describes.

    Args:
        features: Rows × columns. A category is its code, and a missing value is NaN.
        categorical: Which columns hold categories.
        targets: Each row's index in `classes` or, if there are none, its regression target.
        sample_weight: How much each row counts. Only the ratios matter, and 0 leaves a row out.
        class_weights: Decision weights. The label is the class with the highest probability times
            weight, for the held-out scores too. They change no rule and no points.
        negatable: Whether a rule may test that a row is not of some category.
    """
    random = np.random.default_rng(abs(seed))
    weights = np.ones(len(features)) if sample_weight is None else np.asarray(sample_weight, float)
    if not weights.all():
        features = features[weights > 0]
        targets = targets[weights > 0]
        weights = weights[weights > 0]
    strata = targets.astype(np.int64) if len(classes) else np.zeros(len(targets), np.int64)
    rows, weights = _training_rows(features, targets, weights, strata, random)
    task = _LearningTask.of(targets[rows], list(classes), weights)
    bins = Bins.fit(features[rows], categorical, negatable)
    ranges = Ranges.of(features, categorical)
    learner = _Learner(task, bins, bins.cells(features[rows]), ranges, random, max_rules)
    held_out_masks = held_out_rows(strata[rows], random)
    progress("Finding rules", 0, None)
    if held_out_masks:
        model = learner.validated(held_out_masks, strata[rows], class_weights, progress)
    else:
        model = learner.unvalidated()
    model = replace(model, class_weights=class_weights, learnt_from=len(features))
    # Rules whose points were rounded to 0 go, and the others get the counts of their examples.
    return model.without_idle_rules().counted(features, targets)


def learn_points(
    rules: RuleSet,
    features: Floats,
    categorical: Bools,
    targets: Ints | Floats,
    classes: Sequence[str],
) -> RuleModel:
    """Fit only the points, for rules that are given. The arguments are those of `learn_rules`."""
    task = _LearningTask.of(targets, classes, np.ones(len(targets)))
    fit = PointFit(task.targets, task.targets.base, _GIVEN_RIDGE)
    fit.add(rules.met(features).T.astype(np.float32))
    for _ in range(_GIVEN_STEPS):
        fit.improve()
    points = task.with_capped_confidence(fit.points, fit.met.T @ fit.points)
    model = task.model(rules, points, Ranges.of(features, categorical))
    return replace(model, learnt_from=len(features)).counted(features, targets)


def _training_rows(
    features: Floats,
    targets: Ints | Floats,
    weights: Floats,
    strata: Ints,
    random: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Return the indices and weights of about `_MAX_ROWS` rows at most, with duplicates merged.

    A row of a rarer class is likelier to be kept, and the weights make up for that.
    """
    distinct, weights = merge_duplicates(features, targets, weights)
    priorities = 1 / np.bincount(strata[distinct])[strata[distinct]]
    drawn, corrections = importance_sample(priorities, _MAX_ROWS, random)
    return distinct[drawn], weights[drawn] * corrections
