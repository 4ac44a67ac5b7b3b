"""Evaluation on a test set or by cross-validation, beside the usual baselines.

A *shuffle* is one repeat of k-fold cross-validation. Regression is scored in number_evaluation.py.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from latticedb.arrays import Bools, Floats
from latticedb.classify.answer import Answer, Status
from latticedb.classify.baselines import Prediction, baseline_predictions, baselines
from latticedb.classify.classifier import Classifier
from latticedb.classify.labels import is_numeric
from latticedb.classify.leakage import warn_of_leakage
from latticedb.classify.number_evaluation import NumberReport, NumberTally
from latticedb.classify.splitting import forward_splits, splits
from latticedb.classify.training import check_labels, train
from latticedb.errors import InputError
from latticedb.formats.samples import Rows, Samples, batches
from latticedb.messages import Notify, Progress, silent, some, to_stderr
from latticedb.notebook import ShownAsTable
from latticedb.options import TrainOptions

# The reliability diagram sorts the answers by confidence into this many bins of equal count.
_CALIBRATION_BINS = 5

# Shares of the answers at which accuracy is reported. Closer towards the end, where mistakes are.
_COVERAGES = np.array([0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])

# Queries classified at once, which bounds memory.
_BATCH_SIZE = 5000
# The customary number of folds.
_TABLE_FOLDS = 10
# Images get fewer folds, since each fold reads them and makes their synthetic copies anew.
_IMAGE_FOLDS = 5
# More periods would leave the first too short to learn from.
_TIME_FOLDS = 5
# On a table of up to this many rows one shuffle is a noisy measure, and more are cheap.
_SMALL_TABLE_ROWS = 1000
_SMALL_TABLE_REPEATS = 5


@dataclass(frozen=True)
class Share:
    """A part of the answers: its share of all, and its accuracy, which is None if it is empty."""

    share: float
    accuracy: float | None

    @classmethod
    def of(cls, part: Bools, right: Bools) -> Self:
        return cls(float(part.mean()), float(right[part].mean()) if part.any() else None)


@dataclass(frozen=True)
class ClassScore:
    """How one class did, of which `tested` queries were. A score is None if it is undefined."""

    label: str
    tested: int
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class Confusion:
    """A kind of mistake, and how often it was made. An unreadable query is predicted as None."""

    true: str
    predicted: str | None
    count: int


@dataclass(frozen=True)
class Coverage:
    """The answers with at least this `confidence` are this share of all, and this accurate."""

    confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class CalibrationBin:
    """A share of the answers, their mean confidence and their accuracy."""

    share: float
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Scores:
    """One method's scores. AUC and log-loss need probabilities, and AUC two classes or more."""

    accuracy: float
    balanced_accuracy: float
    """The mean of the classes' recalls."""
    auc: float | None
    """The area under the ROC curve, for each class against the rest, averaged over the classes."""
    log_loss: float | None
    """In nats. As in scikit-learn, a probability of 0 counts as machine epsilon, and costs 36."""

    @classmethod
    def of(cls, truth: Sequence[str], predictions: Sequence[Prediction]) -> Self:
        labels, true_codes = np.unique(np.array(truth, object), return_inverse=True)
        right = labels[true_codes] == np.array([each.label for each in predictions], object)
        accuracy = float(right.mean())
        balanced = float(np.mean(np.bincount(true_codes, right) / np.bincount(true_codes)))
        if not any(each.probabilities for each in predictions):
            return cls(accuracy, balanced, None, None)
        by_label = (each.probabilities or {} for each in predictions)
        probabilities = np.array([[row.get(label, 0.0) for label in labels] for row in by_label])
        of_truth = probabilities[np.arange(len(true_codes)), true_codes].clip(np.finfo(float).eps)
        # Adding zero turns a loss of -0.0 into 0.0.
        log_loss = float(-np.log(of_truth).mean() + 0.0)
        if len(labels) < 2:
            return cls(accuracy, balanced, None, log_loss)
        areas = [
            roc_auc_score(true_codes == code, probabilities[:, code]) for code in range(len(labels))
        ]
        return cls(accuracy, balanced, float(np.mean(areas)), log_loss)


@dataclass(frozen=True)
class Report(Scores, ShownAsTable):
    """The result of evaluating a classifier.

    `accuracy` scores every label, whatever its status. Counts are summed over the shuffles.
    """

    tested: int
    folds: int | None
    shuffles: tuple[float, ...]
    """The accuracy of each shuffle."""
    statuses: dict[str, Share]
    decided_by: dict[str, Share]
    """The answers, split by the stage that settled them, as `Answer.decided_by` names it."""
    coverage: tuple[Coverage, ...]
    classes: tuple[ClassScore, ...]
    confusions: tuple[Confusion, ...]
    """The mistakes, commonest first."""
    baselines: dict[str, float]
    """Each one's accuracy."""
    baseline_scores: dict[str, Scores]
    calibration: tuple[CalibrationBin, ...]

    @classmethod
    def of_answers(
        cls,
        truth: Sequence[str],
        answers: Sequence[Answer],
        baselines: Mapping[str, Sequence[Prediction]],
        folds: int | None = None,
        repeats: int = 1,
    ) -> Self:
        """Score the answers, which are listed one shuffle after another, as `truth` is."""
        true = np.array(truth, object)
        predicted = np.array([answer.label for answer in answers], object)
        right = true == predicted
        statuses = np.array([str(answer.status) for answer in answers])
        deciders = np.array([answer.decided_by or "" for answer in answers])
        mistakes = Counter(zip(true[~right], predicted[~right], strict=True)).most_common()
        confidences = np.array([answer.confidence for answer in answers])
        ours = Scores.of(truth, [Prediction(each.label, each.probabilities) for each in answers])
        # A baseline that was skipped in some fold, as too slow, has no score.
        rivals = {
            name: Scores.of(truth, own) for name, own in baselines.items() if len(own) == len(truth)
        }
        return cls(
            accuracy=ours.accuracy,
            balanced_accuracy=ours.balanced_accuracy,
            auc=ours.auc,
            log_loss=ours.log_loss,
            tested=len(right),
            folds=folds,
            shuffles=tuple(right.reshape(repeats, -1).mean(axis=1).tolist()),
            statuses={str(status): Share.of(statuses == status, right) for status in Status},
            decided_by={
                how: Share.of(deciders == how, right) for how in sorted({*deciders.tolist()} - {""})
            },
            coverage=_coverage(confidences, right),
            classes=_class_scores(truth, [answer.label for answer in answers]),
            confusions=tuple(Confusion(*pair, count) for pair, count in mistakes),
            baselines={name: scores.accuracy for name, scores in rivals.items()},
            baseline_scores=rivals,
            calibration=_calibration(confidences, right),
        )

    def table_rows(self) -> list[dict[str, Any]]:
        """A row of scores for LatticeDB, and one for each baseline."""
        own = Scores(self.accuracy, self.balanced_accuracy, self.auc, self.log_loss)
        scores = {"LatticeDB": own} | self.baseline_scores
        return [{"method": name} | asdict(each) for name, each in scores.items()]


def evaluate(
    samples: Samples,
    options: TrainOptions,
    *,
    test: Samples | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    baselines: bool = False,
    progress: Progress = silent,
    notify: Notify = to_stderr,
) -> Report | NumberReport:
    """Score a method on `test` or, if there is none, by cross-validation on the samples.

    Everything is fitted anew to each fold's training part, including the features and the
    synthetic copies of images, so nothing is learnt from the part that is tested.
    """
    check_labels(samples)
    # Settled on all the rows, since a fold may have too few different numbers to tell.
    numeric = isinstance(samples, Rows) and is_numeric(samples, options)
    warn_of_leakage(samples, numeric, notify)
    tally = (
        NumberTally(options, baselines, notify)
        if numeric
        else _ClassTally(samples, options, baselines, notify)
    )
    if test is not None:
        if folds is not None or repeats is not None:
            raise InputError("--folds and --repeats are for cross-validation. Drop them or --test.")
        check_labels(test)
        unseen = sorted(map(str, set(test.labels) - set(samples.labels)))
        if unseen and not numeric:
            notify(f"Test classes with no training example count as mistakes: {some(unseen)}.")
        tally.run(samples, test, progress)
        return tally.report()
    folds = _usual_folds(samples) if folds is None else folds
    repeats = _checked_repeats(samples, repeats)
    if isinstance(samples, Rows) and samples.times is not None:
        parts = forward_splits(samples, folds)
    else:
        parts = splits(samples, folds, repeats, options.seed, numeric)
    for done, (training, held_out) in enumerate(parts):
        progress("Folds", done, folds * repeats)
        tally.run(training, held_out, silent)
    progress("Folds", folds * repeats, folds * repeats)
    return tally.report(folds, repeats)


def _checked_repeats(samples: Samples, repeats: int | None) -> int:
    """How many shuffles to run: as many as were asked for, or the usual number."""
    is_in_time_order = isinstance(samples, Rows) and samples.times is not None
    if repeats is None:
        is_small = isinstance(samples, Rows) and len(samples.names) <= _SMALL_TABLE_ROWS
        return _SMALL_TABLE_REPEATS if is_small and not is_in_time_order else 1
    if repeats < 1:
        raise InputError("--repeats must be 1 or more.")
    if is_in_time_order and repeats > 1:
        raise InputError("Rows in order of time are not shuffled. Drop --repeats.")
    return repeats


def _usual_folds(samples: Samples) -> int:
    """The default number of folds, or fewer if the samples cannot be split into so many."""
    if not isinstance(samples, Rows):
        return min(_IMAGE_FOLDS, len(samples.names))
    if samples.times is not None:
        # Times are ranks from 0, so the highest is the number of times after the first.
        return min(_TIME_FOLDS, max(samples.times))
    return min(_TABLE_FOLDS, len(set(samples.groups or range(len(samples.names)))))


class _ClassTally:
    """The true classes, our answers and the baselines' labels, over all the tests so far."""

    def __init__(
        self, samples: Samples, options: TrainOptions, baselines: bool, notify: Notify
    ) -> None:
        self._classes = set(samples.labels)
        self._options = options
        self._with_baselines = baselines
        self._notify = notify
        self._truth: list[str] = []
        self._answers: list[Answer] = []
        self._predictions: dict[str, list[Prediction]] = defaultdict(list)

    def run(self, samples: Samples, test: Samples, progress: Progress) -> None:
        """Train on `samples`, and record the answers for `test`."""
        # A rare class, or one that comes late, may be missing from a training part.
        absent = self._classes - set(samples.labels)
        weights = {k: v for k, v in (self._options.weights or {}).items() if k not in absent}
        options = replace(self._options, weights=weights or None)
        classifier = Classifier(train(samples, options, progress, numeric=False))
        self._truth += map(str, test.labels)
        for batch in batches(test, _BATCH_SIZE):
            for answer in classifier.classify(batch, probabilities=True, progress=progress):
                self._answers.append(answer)
                if answer.error:
                    self._notify(f"Counted as a mistake: {answer.input}. {answer.error}")
        if self._with_baselines:
            self._compare(classifier, test, progress)

    def report(self, folds: int | None = None, repeats: int = 1) -> Report:
        return Report.of_answers(self._truth, self._answers, self._predictions, folds, repeats)

    def _compare(self, classifier: Classifier, test: Samples, progress: Progress) -> None:
        """Record the baselines' predictions, made from the classifier's own features."""
        queries = classifier.recipe.reader.read(test, progress)
        readable = [at for at in range(len(test.names)) if at not in queries.faults]
        progress("Baselines", 0, None)
        training = classifier.training
        labels = classifier.labels
        for name, baseline in baselines(training, self._options.seed).items():
            found = baseline_predictions(baseline, training, labels, queries.features[readable])
            by_place = dict(zip(readable, found, strict=True))
            self._predictions[name] += [
                by_place.get(at, Prediction(None, None)) for at in range(len(test.names))
            ]


def _calibration(confidences: Floats, right: Bools) -> tuple[CalibrationBin, ...]:
    """The bins of a reliability diagram.

    Ties in confidence are broken at random, since the order of a file may follow its classes.
    """
    order = np.lexsort([np.random.default_rng(0).random(len(right)), confidences])
    return tuple(
        CalibrationBin(len(at) / len(right), float(confidences[at].mean()), float(right[at].mean()))
        for at in np.array_split(order, min(_CALIBRATION_BINS, len(right)))
    )


def _class_scores(truth: Sequence[str], given: Sequence[str | None]) -> tuple[ClassScore, ...]:
    """A class that was never tested has no recall, and one never given has no precision."""
    labels = sorted({label for label in (*truth, *given) if label is not None})
    # Labels are passed as codes, since scikit-learn refuses None, the label of an unreadable query.
    codes_of = pd.Index(labels, object).get_indexer
    precisions, recalls, _, tested = precision_recall_fscore_support(
        codes_of(list(truth)),
        codes_of(list(given)),
        labels=np.arange(len(labels)),
        zero_division=np.nan,
    )
    return tuple(
        ClassScore(label, int(count), _unless_nan(recall), _unless_nan(precision))
        for label, count, recall, precision in zip(labels, tested, recalls, precisions, strict=True)
    )


def _unless_nan(score: float) -> float | None:
    return None if np.isnan(score) else float(score)


def _coverage(confidences: Floats, right: Bools) -> tuple[Coverage, ...]:
    """The accuracy-coverage curve. Each point is what a threshold of three decimals would give."""
    thousandths = np.floor(1000 * np.quantile(confidences, 1 - _COVERAGES, method="lower"))
    points = []
    for threshold in np.unique(thousandths)[::-1].tolist():
        kept = 1000 * confidences >= threshold
        points.append(Coverage(threshold / 1000, float(kept.mean()), float(right[kept].mean())))
    return tuple(points)
