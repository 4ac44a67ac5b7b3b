"""Evaluating regression: the errors of predicted numbers, and the coverage of their intervals."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

from latticedb.arrays import Bools, Floats
from latticedb.classify.answer import Answer
from latticedb.classify.baselines import BOOSTING, FOREST, binnable, random_state, with_encoding
from latticedb.classify.classifier import Classifier
from latticedb.classify.labels import with_plain_numbers
from latticedb.classify.training import train
from latticedb.formats.samples import Samples
from latticedb.messages import Notify, Progress
from latticedb.notebook import ShownAsTable
from latticedb.options import TrainOptions
from latticedb.scaling.columns import categorical_mask

MEAN = "always the mean"
"""The baseline that is scored whether or not the others are asked for."""


@dataclass(frozen=True)
class NumberScores:
    """One method's scores. `rmse` and `mae` are in the units of the label."""

    rmse: float
    """The root of the mean squared error."""
    mae: float
    """The mean absolute error."""
    r2: float | None
    """The share of the true numbers' variance that is explained. None if they do not vary."""

    @classmethod
    def of(cls, truth: Floats, values: Floats) -> Self:
        squared_error = float(np.mean((values - truth) ** 2))
        variance = float(truth.var())
        r2 = 1 - squared_error / variance if variance else None
        return cls(squared_error**0.5, float(np.mean(np.abs(values - truth))), r2)


@dataclass(frozen=True)
class NumberReport(NumberScores, ShownAsTable):
    """The result of evaluating a model that predicts a number.

    Every answer is scored, whatever its status. Counts are summed over the shuffles.
    """

    tested: int
    folds: int | None
    shuffles: tuple[float, ...]
    """The RMSE of each shuffle."""
    coverage: float
    """The share of the true numbers that lie in their answer's 90% interval."""
    width: float
    """The mean width of the intervals."""
    baselines: dict[str, float]
    """Each one's RMSE."""
    baseline_scores: dict[str, NumberScores]
    truth: tuple[float, ...] = field(repr=False)
    values: tuple[float, ...] = field(repr=False)
    """The true and the predicted numbers of the first shuffle."""

    @classmethod
    def of_answers(
        cls,
        truth: Sequence[float],
        answers: Sequence[Answer],
        baselines: Mapping[str, Sequence[float]],
        folds: int | None = None,
        repeats: int = 1,
    ) -> Self:
        """Score the answers, which are listed one shuffle after another, as `truth` is.

        A row that could not be read is scored as the mean, and as outside its interval.
        """
        true = np.array(truth, float)
        values, lows, highs = np.array([(a.value, a.low, a.high) for a in answers], float).T
        is_read = ~np.isnan(values)
        values = np.where(is_read, values, baselines[MEAN])
        ours = NumberScores.of(true, values)
        rivals = {name: NumberScores.of(true, np.array(own)) for name, own in baselines.items()}
        shuffle_errors = np.sqrt(((values - true) ** 2).reshape(repeats, -1).mean(1))
        first_shuffle = slice(len(true) // repeats)
        return cls(
            rmse=ours.rmse,
            mae=ours.mae,
            r2=ours.r2,
            tested=len(true),
            folds=folds,
            shuffles=tuple(shuffle_errors.tolist()),
            coverage=float(np.mean((lows <= true) & (true <= highs))),
            width=float(np.mean((highs - lows)[is_read])) if is_read.any() else 0.0,
            baselines={name: scores.rmse for name, scores in rivals.items()},
            baseline_scores=rivals,
            truth=tuple(true[first_shuffle].tolist()),
            values=tuple(values[first_shuffle].tolist()),
        )

    def table_rows(self) -> list[dict[str, Any]]:
        """A row of scores for LatticeDB, and one for each baseline."""
        own = NumberScores(self.rmse, self.mae, self.r2)
        scores = {"LatticeDB": own} | self.baseline_scores
        rows = [{"method": name} | asdict(each) for name, each in scores.items()]
        rows[0] |= {"coverage": self.coverage, "width": self.width}
        return rows


class NumberTally:
    """The true numbers, our answers and the baselines' values, over all the tests so far."""

    def __init__(self, options: TrainOptions, baselines: bool, notify: Notify) -> None:
        self._options = options
        self._with_baselines = baselines
        self._notify = notify
        self._truth: list[float] = []
        self._answers: list[Answer] = []
        self._values: dict[str, list[float]] = defaultdict(list)

    def run(self, samples: Samples, test: Samples, progress: Progress) -> None:
        """Train on `samples`, and record the answers for `test`."""
        self._truth += _numbers(test).tolist()
        classifier = Classifier(train(samples, self._options, progress, numeric=True))
        for answer in classifier.classify(test, progress=progress):
            self._answers.append(answer)
            if answer.error:
                self._notify(f"Scored as the mean: {answer.input}. {answer.error}")
        targets = _numbers(samples)
        self._values[MEAN] += [float(targets.mean())] * len(test.names)
        if self._with_baselines:
            progress("Baselines", 0, None)
            self._compare(classifier, targets, test, progress)

    def _compare(
        self, classifier: Classifier, targets: Floats, test: Samples, progress: Progress
    ) -> None:
        """Record the baselines' predictions. Where one cannot predict, the mean stands in."""
        means = np.full(len(test.names), targets.mean())
        reader = classifier.recipe.reader
        queries = reader.read(test, progress)
        readable = [at for at in range(len(means)) if at not in queries.faults]
        rivals = baseline_regressors(categorical_mask(reader.columns), self._options.seed)
        for name, baseline in rivals.items():
            values = means.copy()
            if readable and len(targets) > 1:
                baseline.fit(binnable(classifier.content.features), targets)
                values[readable] = baseline.predict(queries.features[readable])
            self._values[name] += values.tolist()

    def report(self, folds: int | None = None, repeats: int = 1) -> NumberReport:
        return NumberReport.of_answers(self._truth, self._answers, self._values, folds, repeats)


def _numbers(samples: Samples) -> Floats:
    return np.array(with_plain_numbers(samples).labels, float)


def baseline_regressors(categorical: Bools, seed: int) -> dict[str, Pipeline]:
    """scikit-learn's usual regressors, unfitted, for the features that the rules are made of."""
    state = random_state(seed)
    return {
        "CART": with_encoding(DecisionTreeRegressor(random_state=state), categorical),
        "ridge regression": with_encoding(RidgeCV(), categorical, standardise=True),
        FOREST: with_encoding(RandomForestRegressor(random_state=state), categorical),
        BOOSTING: with_encoding(HistGradientBoostingRegressor(random_state=state), categorical),
    }
