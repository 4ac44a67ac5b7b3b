"""Train and test from scratch, on a test set or by cross-validation, beside the usual baselines."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.answer import Answer, Status
from latticedb.classify.classifier import Classifier
from latticedb.classify.model import TrainingSet
from latticedb.classify.pictures import fingerprint, working_image
from latticedb.classify.training import check_labels, train
from latticedb.errors import InputError
from latticedb.formats.samples import Rows, Samples, batches, subset
from latticedb.messages import Notify, Progress, silent, some, to_stderr
from latticedb.options import TrainOptions

FOREST, BOOSTING = "random forest", "gradient boosting"
# Of one column, so that a column of postcodes does not exhaust memory.
_MOST_INDICATORS = 100
# Classes × features. Boosting grows a tree for each class, and past this takes minutes a fold.
_MOST_BOOSTED = 4000
# Equal parts of the answers, by confidence, in which confidence is set against accuracy.
_CALIBRATION_BINS = 5

# Shares of the answers at which accuracy is reported. Closer towards the end, where mistakes are.
_COVERAGES = np.array([0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])

# Queries classified at once, which bounds memory.
_BATCH = 5000
# Images get fewer, since each fold reads and copies them anew.
_TABLE_FOLDS, _IMAGE_FOLDS = 10, 5
# One shuffle of a table of so few rows is a noisy measure, and more are cheap.
_SMALL_TABLE, _SMALL_TABLE_REPEATS = 1000, 5


@dataclass(frozen=True)
class Share:
    """A part of the answers, and how many of those are right. An empty part has no accuracy."""

    share: float
    accuracy: float | None

    @classmethod
    def of(cls, part: Bools, right: Bools) -> Self:
        return cls(float(part.mean()), float(right[part].mean()) if part.any() else None)


@dataclass(frozen=True)
class ClassScore:
    label: str
    tested: int
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class Confusion:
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


class Guess(NamedTuple):
    """A method's label for one query, and each class's probability if it gives any."""

    label: str | None
    probabilities: dict[str, float] | None


@dataclass(frozen=True)
class Scores:
    """AUC needs two classes and probabilities; log-loss, probabilities."""

    accuracy: float
    balanced_accuracy: float
    """The mean of the classes' recalls."""
    auc: float | None
    """The mean area under the ROC curve of each class against the rest."""
    log_loss: float | None
    """In nats. A true class that was given no chance costs 36, as in scikit-learn."""

    @classmethod
    def of(cls, truth: Sequence[str], guesses: Sequence[Guess]) -> Self:
        labels, true = np.unique(np.array(truth, object), return_inverse=True)
        right = labels[true] == np.array([guess.label for guess in guesses], object)
        balanced = float(np.mean(np.bincount(true, right) / np.bincount(true)))
        if not any(guess.probabilities for guess in guesses):
            return cls(float(right.mean()), balanced, None, None)
        shares = np.array([[(g.probabilities or {}).get(k, 0.0) for k in labels] for g in guesses])
        own = shares[np.arange(len(true)), true].clip(np.finfo(float).eps)
        areas = (roc_auc_score(true == code, shares[:, code]) for code in range(len(labels)))
        auc = float(np.mean(list(areas))) if len(labels) > 1 else None
        return cls(float(right.mean()), balanced, auc, float(-np.log(own).mean() + 0.0))


@dataclass(frozen=True)
class Report(Scores):
    """`accuracy` scores every label, whatever its status. Counts are summed over the shuffles."""

    tested: int
    folds: int | None
    shuffles: tuple[float, ...]
    """The accuracy of each shuffle."""
    statuses: dict[str, Share]
    decided_by: dict[str, Share]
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
        baselines: Mapping[str, Sequence[Guess]],
        folds: int | None = None,
        repeats: int = 1,
    ) -> Self:
        """The answers of one shuffle follow those of the last."""
        true = np.array(truth, object)
        guessed = np.array([answer.label for answer in answers], object)
        right = true == guessed
        statuses = np.array([str(answer.status) for answer in answers])
        deciders = np.array([answer.decided_by or "" for answer in answers])
        mistakes = Counter(zip(true[~right], guessed[~right], strict=True)).most_common()
        confidences = np.array([answer.confidence for answer in answers])
        ours = Scores.of(truth, [Guess(each.label, each.probabilities) for each in answers])
        # A baseline that sat out a fold has no score.
        rivals = {
            name: Scores.of(truth, own) for name, own in baselines.items() if len(own) == len(truth)
        }
        return cls(
            ours.accuracy,
            ours.balanced_accuracy,
            ours.auc,
            ours.log_loss,
            len(right),
            folds,
            tuple(right.reshape(repeats, -1).mean(axis=1).tolist()),
            {str(status): Share.of(statuses == status, right) for status in Status},
            {how: Share.of(deciders == how, right) for how in sorted({*deciders.tolist()} - {""})},
            _coverage(confidences, right),
            _class_scores(truth, [answer.label for answer in answers]),
            tuple(Confusion(*pair, count) for pair, count in mistakes),
            {name: scores.accuracy for name, scores in rivals.items()},
            rivals,
            _calibration(confidences, right),
        )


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
) -> Report:
    """Columns, copies, projection and cuts are all fitted anew to each fold's training part."""
    check_labels(samples)
    if test is not None:
        if folds is not None or repeats is not None:
            raise InputError(
                "--folds and --repeats are for cross-validation. Drop them or --test (test=)."
            )
        check_labels(test)
        if unseen := sorted(map(str, set(test.labels) - set(samples.labels))):
            notify(f"Test classes with no training example count as mistakes: {some(unseen)}.")
        tally = _Tally(options, baselines, notify)
        tally.run(samples, test, progress)
        return Report.of_answers(tally.truth, tally.answers, tally.guesses)
    is_table = isinstance(samples, Rows)
    if folds is None:
        folds = min(_TABLE_FOLDS if is_table else _IMAGE_FOLDS, len(samples.names))
    if repeats is None:
        repeats = _SMALL_TABLE_REPEATS if is_table and len(samples.names) <= _SMALL_TABLE else 1
    if repeats < 1:
        raise InputError("--repeats must be 1 or more (repeats=).")
    tally = _Tally(options, baselines, notify)
    for done, (training, held_out) in enumerate(splits(samples, folds, repeats, options.seed)):
        progress("Folds", done, folds * repeats)
        tally.run(training, held_out, silent)
    progress("Folds", folds * repeats, folds * repeats)
    return Report.of_answers(tally.truth, tally.answers, tally.guesses, folds, repeats)


class _Tally:
    """The true classes, our answers and the baselines' labels, over all the tests so far."""

    def __init__(self, options: TrainOptions, baselines: bool, notify: Notify) -> None:
        self._options, self._baselines, self._notify = options, baselines, notify
        self.truth: list[str] = []
        self.answers: list[Answer] = []
        self.guesses: dict[str, list[Guess]] = defaultdict(list)

    def run(self, samples: Samples, test: Samples, progress: Progress) -> None:
        classifier = Classifier(train(samples, self._options, progress))
        self.truth += map(str, test.labels)
        for batch in batches(test, _BATCH):
            for answer in classifier.classify(batch, probabilities=True, progress=progress):
                self.answers.append(answer)
                if answer.error:
                    self._notify(f"Counted as a mistake: {answer.input}. {answer.error}")
        if self._baselines:
            self._compare(classifier, test, progress)

    def _compare(self, classifier: Classifier, test: Samples, progress: Progress) -> None:
        queries = classifier.recipe.reader.read(test, progress)
        readable = [at for at in range(len(test.names)) if at not in queries.faults]
        progress("Baselines", 0, None)
        training, labels = classifier.training, classifier.labels
        for name, baseline in baselines(training, self._options.seed).items():
            found = guesses(baseline, training, labels, queries.features[readable])
            by_place = dict(zip(readable, found, strict=True))
            self.guesses[name] += [
                by_place.get(at, Guess(None, None)) for at in range(len(test.names))
            ]


def splits(
    samples: Samples, folds: int, repeats: int, seed: int
) -> Iterator[tuple[Samples, Samples]]:
    """Training and test samples, for each fold of each shuffle. Folds are stratified by class."""
    units = _units(samples)
    firsts = np.unique(units, return_index=True)[1]
    classes = pd.factorize(pd.Series(samples.labels))[0][firsts]
    if np.bincount(classes + 1).max(initial=0) < 2:
        raise InputError(
            "Each class has one example, so none can be held out. Give others with --test (test=)."
        )
    if not 2 <= folds <= len(firsts):
        raise InputError(
            f"--folds must be from 2 to the number of examples, {len(firsts):,} (folds=)."
        )
    for repeat in range(repeats):
        rng = np.random.default_rng([abs(seed), repeat])
        dealt = np.lexsort([rng.permutation(len(firsts)), classes])
        fold_of = (np.argsort(dealt) % folds)[units]
        for fold in range(folds):
            yield subset(samples, fold_of != fold), subset(samples, fold_of == fold)


def _units(samples: Samples) -> Ints:
    """What is dealt as one. Equal images are copies of each other; equal rows need not be."""
    keys: Sequence[Hashable] = range(len(samples.names))
    if not isinstance(samples, Rows):
        keys = [fingerprint(working_image(source)) for source in samples.images]
    return np.asarray(pd.factorize(pd.Series(keys, dtype=object))[0])


def baselines(training: TrainingSet, seed: int) -> dict[str, Pipeline]:
    """scikit-learn's usual classifiers, unfitted, for the features that the lattice is built on.

    Categories become indicators; the trees take gaps and numbers as they are.
    """

    def pipeline(classifier: object, standardise: bool) -> Pipeline:
        filled = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
        indicators = OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=_MOST_INDICATORS
        )
        columns = make_column_transformer(
            (filled if standardise else "passthrough", ~training.categorical),
            (indicators, training.categorical),
        )
        return make_pipeline(columns, classifier)

    neighbours, state = min(5, len(training.classes)), abs(seed) % 2**32
    found = {
        "CART": pipeline(DecisionTreeClassifier(random_state=state), False),
        # Without smoothing, a feature that is constant within a class has a veto.
        "naive Bayes": pipeline(GaussianNB(var_smoothing=0.01), True),
        "kNN": pipeline(KNeighborsClassifier(neighbours, weights="distance"), True),
        "SVM": pipeline(SVC(C=10, class_weight=_svm_weights(training)), True),
        "logistic regression": pipeline(LogisticRegression(max_iter=1000), True),
        "extra trees": pipeline(ExtraTreesClassifier(random_state=state), False),
        FOREST: pipeline(RandomForestClassifier(random_state=state), False),
    }
    if training.class_count * training.features.shape[1] <= _MOST_BOOSTED:
        # Its early stopping needs two rows of each class.
        stopping = "auto" if np.bincount(training.classes).min() > 1 else False
        boosting = HistGradientBoostingClassifier(early_stopping=stopping, random_state=state)
        found[BOOSTING] = pipeline(boosting, False)
    return found


def _svm_weights(training: TrainingSet) -> dict[int, float] | None:
    """It gives no probabilities to weigh, so it learns with the weights."""
    weights = training.class_weights
    return None if weights is None else dict(enumerate(weights / (weights @ training.prior)))


def guesses(
    baseline: Pipeline, training: TrainingSet, labels: list[str], queries: Floats
) -> list[Guess]:
    """Class weights choose a baseline's labels as they do ours."""
    if training.class_count == 1 or not len(queries):
        return [Guess(labels[0], {labels[0]: 1.0})] * len(queries)
    # Boosting cannot bin a feature that has no value at all.
    features = np.where(np.isnan(training.features).all(axis=0), 0, training.features)
    baseline.fit(features, training.classes)
    if not hasattr(baseline, "predict_proba"):
        return [Guess(labels[code], None) for code in baseline.predict(queries)]
    shares = np.nan_to_num(baseline.predict_proba(queries), nan=1 / len(labels))
    rows = zip(training.favoured(shares), shares.tolist(), strict=True)
    return [Guess(labels[code], dict(zip(labels, row, strict=True))) for code, row in rows]


def _calibration(confidences: Floats, right: Bools) -> tuple[CalibrationBin, ...]:
    """Equal confidences are dealt at random, since the order of a file may follow its classes."""
    order = np.lexsort([np.random.default_rng(0).random(len(right)), confidences])
    return tuple(
        CalibrationBin(len(at) / len(right), float(confidences[at].mean()), float(right[at].mean()))
        for at in np.array_split(order, min(_CALIBRATION_BINS, len(right)))
    )


def _class_scores(truth: Sequence[str], guesses: Sequence[str | None]) -> tuple[ClassScore, ...]:
    """A class never tested has no recall, and one never given has no precision."""
    labels = sorted({label for label in (*truth, *guesses) if label is not None})
    # As numbers, since scikit-learn takes no None, the label of an unreadable query.
    true, guessed = (pd.Index(labels, object).get_indexer(list(each)) for each in (truth, guesses))
    precisions, recalls, _, tested = precision_recall_fscore_support(
        true, guessed, labels=np.arange(len(labels)), zero_division=np.nan
    )
    recalls, precisions = (
        [None if np.isnan(x) else float(x) for x in xs] for xs in (recalls, precisions)
    )
    return tuple(map(ClassScore, labels, map(int, tested), recalls, precisions))


def _coverage(confidences: Floats, right: Bools) -> tuple[Coverage, ...]:
    """Equal confidences stay together, so each point can really be had."""
    floors = np.floor(1000 * np.quantile(confidences, 1 - _COVERAGES, method="lower"))
    kept = [
        (floor / 1000, 1000 * confidences >= floor) for floor in np.unique(floors)[::-1].tolist()
    ]
    return tuple(Coverage(floor, float(on.mean()), float(right[on].mean())) for floor, on in kept)
