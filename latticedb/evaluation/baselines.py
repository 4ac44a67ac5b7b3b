"""scikit-learn's usual classifiers, on the very features that the lattice is built on."""

from collections.abc import Iterator

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from latticedb.arrays import Floats, Ints
from latticedb.classify.model import Known

FOREST = "random forest"
_MOST_INDICATORS = 100


def baselines(known: Known, seed: int) -> dict[str, Pipeline]:
    """Unfitted. Categories become indicators; the trees take gaps and numbers as they are."""

    def pipeline(classifier: object, standardise: bool) -> Pipeline:
        filled = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
        indicators = OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=_MOST_INDICATORS
        )
        columns = make_column_transformer(
            (filled if standardise else "passthrough", ~known.categorical),
            (indicators, known.categorical),
        )
        return make_pipeline(columns, classifier)

    neighbours, state = min(5, len(known.classes)), abs(seed) % 2**32
    return {
        "CART": pipeline(DecisionTreeClassifier(random_state=state), False),
        # Without smoothing, a feature that is constant within a class has a veto.
        "naive Bayes": pipeline(GaussianNB(var_smoothing=0.01), True),
        "kNN": pipeline(KNeighborsClassifier(neighbours, weights="distance"), True),
        "SVM": pipeline(SVC(C=10), True),
        FOREST: pipeline(RandomForestClassifier(random_state=state), False),
    }


def baseline_guesses(known: Known, queries: Floats, seed: int) -> Iterator[tuple[str, Ints]]:
    """Each baseline's name, and the class that it gives each query."""
    for name, baseline in baselines(known, seed).items():
        if known.class_count == 1 or not len(queries):
            yield name, np.zeros(len(queries), np.int64)
        else:
            yield name, baseline.fit(known.features, known.classes).predict(queries)
