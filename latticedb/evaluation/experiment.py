"""Train and test from scratch: on a test set, or by cross-validation."""

from collections import defaultdict

import numpy as np

from latticedb.errors import InputError
from latticedb.evaluation.baselines import baseline_guesses
from latticedb.evaluation.folds import splits
from latticedb.evaluation.report import Report
from latticedb.formats.notices import Notify, some, to_stderr
from latticedb.formats.samples import Rows, Samples, batches
from latticedb.options import TrainOptions
from latticedb.progress import Progress, silent
from latticedb.recognition.answer import Answer
from latticedb.recognition.classifier import Classifier
from latticedb.recognition.training import check_labels, train

_BATCH = 5000
# One shuffle of a small table is a noisy measure, and more are cheap.
_SMALL_TABLE, _SMALL_TABLE_REPEATS = 1000, 5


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
            raise InputError("--folds and --repeats are for cross-validation. Drop them or --test.")
        check_labels(test)
        if unseen := sorted(map(str, set(test.labels) - set(samples.labels))):
            notify(f"Test classes with no training example count as mistakes: {some(unseen)}.")
        tally = _Tally(options, baselines, notify)
        tally.run(samples, test, progress)
        return Report.of(tally.truth, tally.answers, tally.guesses)
    is_table = isinstance(samples, Rows)
    if folds is None:
        folds = min(10 if is_table else 5, len(samples.names))
    if repeats is None:
        repeats = _SMALL_TABLE_REPEATS if is_table and len(samples.names) <= _SMALL_TABLE else 1
    if repeats < 1:
        raise InputError("--repeats must be 1 or more.")
    tally = _Tally(options, baselines, notify)
    for done, (training, held_out) in enumerate(splits(samples, folds, repeats, options.seed)):
        progress("Folds", done, folds * repeats)
        tally.run(training, held_out, silent)
    progress("Folds", folds * repeats, folds * repeats)
    return Report.of(tally.truth, tally.answers, tally.guesses, folds, repeats)


class _Tally:
    """The true classes, our answers and the baselines' labels, over all the tests so far."""

    def __init__(self, options: TrainOptions, baselines: bool, notify: Notify) -> None:
        self._options, self._baselines, self._notify = options, baselines, notify
        self.truth: list[str] = []
        self.answers: list[Answer] = []
        self.guesses: dict[str, list[str | None]] = defaultdict(list)

    def run(self, training: Samples, test: Samples, progress: Progress) -> None:
        classifier = Classifier(train(training, self._options, progress))
        self.truth += map(str, test.labels)
        for batch in batches(test, _BATCH):
            for answer in classifier.classify(batch, progress=progress):
                self.answers.append(answer)
                if answer.error:
                    self._notify(f"Counted as a mistake: {answer.input}. {answer.error}")
        if self._baselines:
            self._compare(classifier, test, progress)

    def _compare(self, classifier: Classifier, test: Samples, progress: Progress) -> None:
        queries = classifier.recipe.reader.read(test, progress)
        readable = [at for at in range(len(test.names)) if at not in queries.faults]
        progress("Baselines", 0, None)
        found = baseline_guesses(classifier.known, queries.features[readable], self._options.seed)
        for name, classes in found:
            labels = np.full(len(test.names), None)
            labels[readable] = np.array(classifier.labels, object)[classes]
            self.guesses[name] += labels.tolist()
