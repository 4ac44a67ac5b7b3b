"""Sections III and IV of Boumaiza and Tabbone, on drawn symbols and on hand-drawn circuits."""

from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from latticedb.options import Descriptor, FrequentOptions, Method, TrainOptions
from latticedb.papers.frequent import Frequent, bag_distances
from scripts.papers.sets import symbol_sets
from scripts.papers.trial import Trial

SIZES = (50, 100, 200, 500)
RETRIEVED = (1, 5, 10, 20, 40, 80, 160)

DEFAULTS = TrainOptions(Method.FREQUENT)
# Both rivals do better on the square roots of the counts than on the counts.
RIVALS = {
    "kNN": make_pipeline(FunctionTransformer(np.sqrt), KNeighborsClassifier(weights="distance")),
    "SVM": make_pipeline(FunctionTransformer(np.sqrt), SVC(C=10)),
}


@cache
def _trial(data: Path | None, name: str, options: TrainOptions) -> Trial:
    return Trial.of(*symbol_sets(data, "circuit")[name], options)


def vocabulary(data: Path | None) -> pd.DataFrame:
    """Figures 4 to 7 and Table I. Frequent words against all words, kNN and SVM."""
    rows = []
    for name, size in product(symbol_sets(data, "circuit"), SIZES):
        trial = _trial(data, name, replace(DEFAULTS, words=size))
        frequent = Frequent.fit(trial.training, FrequentOptions())
        unfiltered = Frequent.fit(trial.training, FrequentOptions(word_filter=False, min_support=0))
        row = {"set": name, "words": size, "kept": len(frequent.scale)}
        for kind, model in {"frequent": frequent, "unfiltered": unfiltered}.items():
            lattice = trial.lattice(model)
            row[kind] = trial.accuracy(model, lattice)
            row[f"{kind} generated"] = lattice.concept_count
            row[f"{kind} whole"] = trial.whole_size(model)
        rows.append(row | {kind: trial.rival_accuracy(rival) for kind, rival in RIVALS.items()})
    return pd.DataFrame(rows)


def descriptors(data: Path | None) -> pd.DataFrame:
    """Table II. Accuracy by descriptor, and the precision and recall of `classify --top K`."""
    rows = []
    for name, descriptor in product(symbol_sets(data, "circuit"), Descriptor):
        trial = _trial(data, name, replace(DEFAULTS, descriptor=descriptor))
        accuracy = trial.accuracy(Frequent.fit(trial.training, FrequentOptions()))
        training = trial.training
        ranked = np.argsort(
            [bag_distances(training, query) for query in trial.queries], stable=True
        )
        hits = np.cumsum(training.classes[ranked] == trial.truth[:, None], axis=1)
        for count in RETRIEVED:
            found = hits[:, count - 1]
            precision = np.mean(found / count)
            recall = np.mean(found / hits[:, -1])
            rows.append((name, descriptor.value, accuracy, count, precision, recall))
    columns = ["set", "descriptor", "accuracy", "retrieved", "precision", "recall"]
    return pd.DataFrame(rows, columns=columns)
