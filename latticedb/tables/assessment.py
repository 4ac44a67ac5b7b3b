"""Assessing a model on held-out rows: temperature scaling, scores, interval and rule precision."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.calibration import Shrinkage, Trial
from latticedb.tables.bins import covers
from latticedb.tables.folds import Draft, Fold
from latticedb.tables.losses import Loss, Targets
from latticedb.tables.model import INTERVAL_COVERAGE, HeldOut, HeldOutClass

# The inverse temperatures that are tried.
_INVERSE_TEMPERATURES = np.geomspace(1 / 2, 2, 29)
# Each is penalised by this many nats times its squared logarithm, so that a few held-out rows
# cannot move it far from 1.
_TEMPERATURE_PENALTY = 10.0
# Rules from each fold whose precision is tried on its held-out rows.
_TRIED_RULES = 200


class Assessment:
    """Pools the predictions that each fold's draft makes for the rows held out from it."""

    def __init__(self, folds: Sequence[Fold], drafts: Sequence[Draft]) -> None:
        self._pairs = list(zip(folds, drafts, strict=True))
        self._validation = Targets(
            folds[0].validation.loss,
            np.vstack([fold.validation.values for fold in folds]),
            np.concatenate([fold.validation.weights for fold in folds]),
        )
        self._bases = np.vstack([np.tile(fold.base, (fold.held.sum(), 1)) for fold in folds])
        self._points = np.vstack([fold.held_points(draft) for fold, draft in self._pairs])
        self.inverse_temperature = float(min(_INVERSE_TEMPERATURES, key=self._cost))
        """Multiplying all the points by this calibrates the predictions."""

    def _predictions(self, inverse_temperature: float) -> Floats:
        return self._validation.predictions(self._bases + inverse_temperature * self._points)

    def _cost(self, inverse_temperature: float) -> float:
        loss = self._validation.total_loss(self._predictions(inverse_temperature))
        return loss + _TEMPERATURE_PENALTY * math.log(inverse_temperature) ** 2

    def scores(self, target_unit: float, class_weights: Floats | None) -> HeldOut:
        """Score the calibrated predictions, beside those of the base alone.

        `target_unit` is what a regression target was divided by. `class_weights` choose the labels.
        """
        validation = self._validation
        predictions = self._predictions(self.inverse_temperature)
        baseline = self._predictions(0)
        loss = validation.total_loss(predictions) / validation.weights.sum()
        baseline_loss = validation.total_loss(baseline) / validation.weights.sum()
        scores = HeldOut(len(predictions))
        if validation.loss is Loss.SQUARED:
            rmse = target_unit * math.sqrt(2 * loss)
            return replace(
                scores, rmse=rmse, baseline_rmse=target_unit * math.sqrt(2 * baseline_loss)
            )
        truth = _likeliest(validation.values, validation.loss)
        labels = _likeliest(predictions, validation.loss, class_weights)
        commonest = _likeliest(validation.mean[None], validation.loss)
        class_count = 2 if validation.loss is Loss.LOGISTIC else predictions.shape[1]
        return replace(
            scores,
            accuracy=self._share(labels == truth),
            baseline_accuracy=self._share(commonest == truth),
            log_loss=round(float(loss), 4),
            baseline_log_loss=round(float(baseline_loss), 4),
            classes=tuple(
                HeldOutClass(
                    rows=int(np.count_nonzero(truth == code)),
                    recall=self._share(labels == code, among=truth == code),
                    precision=self._share(truth == code, among=labels == code),
                )
                for code in range(class_count)
            ),
        )

    def _share(self, chosen: Bools, among: Bools | bool = True) -> float | None:
        """The weighted share of the rows `among` that are `chosen`. None if there are none."""
        weights = self._validation.weights * among
        return round(float(np.average(chosen, weights=weights)), 4) if weights.any() else None

    def interval(self, target_unit: float) -> tuple[float, float]:
        """Bounds for nine in ten new errors, from the held-out ones (conformal prediction)."""
        errors = (
            np.sort((self._validation.values - self._predictions(self.inverse_temperature))[:, 0])
            * target_unit
        )
        # This many errors lie at or beyond each end. The small term guards against rounding down.
        outside = max(math.floor((len(errors) + 1) * (1 - INTERVAL_COVERAGE) / 2 + 1e-9), 1)
        return min(float(errors[outside - 1]), 0.0), max(float(errors[-outside]), 0.0)

    def shrinkage(self, classes: Ints) -> Shrinkage | None:
        """Fit how far rules' precision falls on held-out rows. `classes` has each row's class."""
        return Shrinkage.fit([trial for pair in self._pairs for trial in _trials(*pair, classes)])


def _likeliest(predictions: Floats, loss: Loss, class_weights: Floats | None = None) -> Ints:
    if loss is Loss.LOGISTIC:
        predictions = np.hstack([1 - predictions, predictions])
    return np.asarray((predictions * (1 if class_weights is None else class_weights)).argmax(1))


def _trials(fold: Fold, draft: Draft, classes: Ints) -> Iterator[Trial]:
    """For the class that each rule speaks for: its counts, and its precision on held-out rows."""
    step = 1 + len(draft.rules) // _TRIED_RULES
    labels = _likeliest(fold.validation.predictions(draft.points[::step]), fold.validation.loss)
    priors = np.bincount(classes[~fold.held]) / np.count_nonzero(~fold.held)
    for met, label in zip(covers(draft.rules[::step], fold.cells), labels, strict=True):
        tested = int(np.count_nonzero(met & fold.held))
        if tested and label < len(priors):
            agreeing = met & (classes == label)
            found = int(np.count_nonzero(agreeing & fold.held))
            learnt = int(np.count_nonzero(agreeing)) - found
            yield Trial(learnt, int(np.count_nonzero(met)) - tested, priors[label], found / tested)
