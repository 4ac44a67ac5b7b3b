"""Section 4 of Visani, Bertet and Ogier (2011), with drawn symbols in place of GREC's."""

import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from latticedb import Context, Lattice
from latticedb.arrays import Bitsets
from latticedb.classify.baselines import baselines
from latticedb.classify.evaluation import evaluate
from latticedb.fca.bordat import Successors
from latticedb.fca.diagram import Level, in_order
from latticedb.formats.sources import read_labelled
from latticedb.options import (
    Choice,
    Criterion,
    IterativeOptions,
    Method,
    NavigalaOptions,
    TrainOptions,
)
from latticedb.papers.navigala import Navigala
from scripts.papers.sets import CLASSES, MILD, MIXED, STRONG, models, noisy
from scripts.papers.trial import Trial, as_published

TEN_CLASS_SETS = CLASSES[:10], CLASSES[10:20]
"""Figures on ten classes are means over these two sets."""

PUBLISHED_ERRORS = {
    "breast-cancer-wisconsin": {10: 5.4, 5: 5.5},
    "iris": {10: 7.4, 5: 4.1},
    "soybean-small": {10: 2.5, 5: 2.3},
    "zoo": {10: 4.0, 5: 4.9},
}
SHUFFLES = 5


def cutting(data: Path | None) -> pd.DataFrame:
    """Figures 6 to 9. Ten classes, each with 10 training and 90 test images."""
    rows = []
    for classes in TEN_CLASS_SETS:
        training = noisy(classes, 10, MIXED, seed=1)
        test = noisy(classes, 90, MIXED, seed=2)
        for signature in IterativeOptions.DEFAULT_SIGNATURES:
            trial = Trial.of(training, test, as_published(signature))
            for criterion in Criterion:
                model = Navigala.fit(trial.training, NavigalaOptions(criterion=criterion))
                sizes = len(model.scale), trial.whole_size(model)
                rows.append((signature, criterion.value, trial.accuracy(model), *sizes))
    columns = ["signature", "criterion", "accuracy", "intervals", "concepts"]
    return _means(pd.DataFrame(rows, columns=columns), "signature", "criterion")


def choice(data: Path | None) -> pd.DataFrame:
    """Section 3.3.1. Accuracy by choice criterion: 25 classes, 10 training and 20 test images."""
    training = noisy(CLASSES, 10, MIXED, seed=1)
    test = noisy(CLASSES, 20, MIXED, seed=2)
    rows = []
    for signature in IterativeOptions.DEFAULT_SIGNATURES:
        trial = Trial.of(training, test, as_published(signature))
        model = Navigala.fit(trial.training, NavigalaOptions())
        scores = {each.value: trial.accuracy(replace(model, choice=each)) for each in Choice}
        rows.append({"signature": signature} | scores)
    return pd.DataFrame(rows)


def classifiers(data: Path | None) -> pd.DataFrame:
    """Figure 10. On the R-signature; each block in turn is learnt, and the rest are tested."""
    # Each protocol has its classes, the images of each, their noise levels, and for each of the
    # paper's numbered tests the number of blocks into which the images are split.
    protocols = [(classes, 91, MILD, {1: 5, 2: 10, 3: 26}) for classes in TEN_CLASS_SETS]
    rows = []
    for classes, each, levels, tests in [*protocols, (CLASSES, 7, STRONG, {4: 5})]:
        pool = Trial.of(models(classes), noisy(classes, each, levels, 3), as_published("radon"))
        for test, blocks in tests.items():
            for block in np.array_split(np.arange(len(pool.truth)), blocks):
                learnt = replace(
                    pool.training, features=pool.queries[block], classes=pool.truth[block]
                )
                rest = np.delete(pool.queries, block, axis=0), np.delete(pool.truth, block)
                trial = Trial(learnt, *rest)
                rivals = baselines(learnt, seed=0)
                rows.append(
                    {"test": f"Test{test}", "classes": len(classes), "learnt": len(block)}
                    | {"Navigala": trial.accuracy(Navigala.fit(learnt, NavigalaOptions()))}
                    | {n: trial.rival_accuracy(rivals[n]) for n in ("naive Bayes", "SVM", "CART")}
                )
    return _means(pd.DataFrame(rows), "test", "classes", "learnt")


def tree(data: Path | None) -> pd.DataFrame:
    """Section 4.2.1. Lattice against CART on the same cuts: 10 models, 900 test images."""
    rows = []
    for copies, classes in product((0, 40), TEN_CLASS_SETS):
        options = replace(as_published("radon"), copies=copies)
        trial = Trial.of(models(classes), noisy(classes, 90, MIXED, seed=2), options)
        model = Navigala.fit(trial.training, NavigalaOptions())
        intervals = len(model.scale)
        rows.append((copies, "lattice", trial.accuracy(model), intervals, trial.whole_size(model)))
        # With one example a class many splits tie, and the seed chooses among them.
        for seed in range(10):
            cart = DecisionTreeClassifier(random_state=seed)
            cart.fit(model.scale.met(trial.training.features), trial.training.classes)
            accuracy = 100 * cart.score(model.scale.met(trial.queries), trial.truth)
            rows.append((copies, "CART", accuracy, intervals, cart.tree_.node_count))
    columns = ["copies", "classifier", "accuracy", "intervals", "nodes"]
    return _means(pd.DataFrame(rows, columns=columns), "copies", "classifier")


class Prebuilt(Lattice):
    """Looks successors up in the whole diagram, and computes none."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        whole = self.build(jobs=1).diagram
        self._places = {intent.tobytes(): at for at, intent in enumerate(whole.intents)}
        covers = whole.intents[whole.children], whole.supports[whole.children]
        self._covers = in_order(Level(whole.intents, Successors(whole.offsets, *covers)))

    def expand(self, intents: Bitsets) -> Successors:
        return self._covers.take(np.array([self._places[intent.tobytes()] for intent in intents]))


def on_demand(data: Path | None) -> pd.DataFrame:
    """Table 3. The whole lattice against generation on demand: 25 models, 250 test images."""
    trial = Trial.of(models(CLASSES), noisy(CLASSES, 10, MIXED, seed=2), as_published("radon"))
    model = Navigala.fit(trial.training, NavigalaOptions())
    # This first run loads the compiled kernels, so that neither timing includes that.
    trial.accuracy(model, Prebuilt(trial.lattice(model).context))
    rows = []
    paths = []
    for generation in ("whole", "on demand"):
        start = time.process_time()
        lattice = trial.lattice(model)
        if generation == "whole":
            lattice = Prebuilt(lattice.context)
        learnt = time.process_time()
        verdicts = model.decide(trial.training, lattice, trial.queries)
        times = 1000 * (learnt - start), 1000 * (time.process_time() - learnt)
        paths.append([verdicts.trace(query).path.tobytes() for query in range(len(trial.truth))])
        same = sum(ours == whole for ours, whole in zip(paths[-1], paths[0], strict=True))
        rows.append((generation, *times, lattice.concept_count, same))
    columns = ["generation", "building ms", "classifying ms", "concepts", "same paths"]
    return pd.DataFrame(rows, columns=columns)


def uci(data: Path | None) -> pd.DataFrame:
    """Table 5. Error in per cent by cross-validation, averaged over five shuffles."""
    rows = []
    for name, folds in product(PUBLISHED_ERRORS, (10, 5)):
        if data and (path := data / "tables" / f"{name}.csv").exists():
            samples = read_labelled(path)
            options = TrainOptions(Method.NAVIGALA)
            report = evaluate(samples, options, folds=folds, repeats=SHUFFLES)
            rows.append((name, folds, 100 * (1 - report.accuracy), PUBLISHED_ERRORS[name][folds]))
    return pd.DataFrame(rows, columns=["table", "folds", "error", "published"])


def _means(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
    return table.groupby(list(keys), sort=False, as_index=False).mean()
