"""scikit-learn's usual classifiers, which an evaluation scores on the same folds."""

from typing import NamedTuple

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from latticedb.arrays import Bools, Floats
from latticedb.classify.model import TrainingSet

FOREST = "random forest"
BOOSTING = "gradient boosting"
# One-hot columns for one categorical column, so that postcodes do not exhaust memory.
_MAX_ONE_HOT_COLUMNS = 100
# Classes × features. Boosting grows a tree for each class, and past this takes minutes a fold.
_MAX_BOOSTING_SIZE = 4000
# scikit-learn's default for kNN.
_NEIGHBOURS = 5
# The share of the largest variance that naive Bayes adds to every variance. Without it, a feature
# that is constant within a class rules that class out for any other value.
_VARIANCE_SMOOTHING = 0.01
# The SVM's cost of a margin violation. scikit-learn's default of 1 regularises more.
_SVM_COST = 10
# Ten times scikit-learn's default, so that logistic regression converges on wide tables.
_LOGISTIC_ITERATIONS = 1000


class Prediction(NamedTuple):
    """A method's label for one query, and each class's probability if it gives any."""

    label: str | None
    probabilities: dict[str, float] | None


def with_encoding(estimator: object, categorical: Bools, standardise: bool = False) -> Pipeline:
    """The estimator behind a step that one-hot encodes the categorical features.

    With `standardise`, missing numbers are filled with the mean, and all are standardised.
    Otherwise they are passed on as they are.
    """
    filled = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    indicators = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MAX_ONE_HOT_COLUMNS
    )
    columns = make_column_transformer(
        (filled if standardise else "passthrough", ~categorical), (indicators, categorical)
    )
    return make_pipeline(columns, estimator)


def random_state(seed: int) -> int:
    """The seed, brought into the range that scikit-learn accepts."""
    return abs(seed) % 2**32


def binnable(features: Floats) -> Floats:
    """Fill with zeros each feature that has no value at all, which boosting cannot bin."""
    return np.where(np.isnan(features).all(axis=0), 0, features)


def baselines(training: TrainingSet, seed: int) -> dict[str, Pipeline]:
    """scikit-learn's usual classifiers, unfitted, for the features that the lattice is built on."""

    def pipeline(classifier: object, standardise: bool = False) -> Pipeline:
        return with_encoding(classifier, training.categorical, standardise)

    neighbours = min(_NEIGHBOURS, len(training.classes))
    state = random_state(seed)
    classifiers = {
        "CART": pipeline(DecisionTreeClassifier(random_state=state)),
        "naive Bayes": pipeline(GaussianNB(var_smoothing=_VARIANCE_SMOOTHING), standardise=True),
        "kNN": pipeline(KNeighborsClassifier(neighbours, weights="distance"), standardise=True),
        "SVM": pipeline(SVC(C=_SVM_COST, class_weight=_svm_weights(training)), standardise=True),
        "logistic regression": pipeline(
            LogisticRegression(max_iter=_LOGISTIC_ITERATIONS), standardise=True
        ),
        "extra trees": pipeline(ExtraTreesClassifier(random_state=state)),
        FOREST: pipeline(RandomForestClassifier(random_state=state)),
    }
    if training.class_count * training.features.shape[1] <= _MAX_BOOSTING_SIZE:
        # Its early stopping needs two rows of each class.
        stopping = "auto" if np.bincount(training.classes).min() > 1 else False
        boosting = HistGradientBoostingClassifier(early_stopping=stopping, random_state=state)
        classifiers[BOOSTING] = pipeline(boosting)
    return classifiers


def _svm_weights(training: TrainingSet) -> dict[int, float] | None:
    """The SVM gives no probabilities to weight afterwards, so it is fitted with the weights."""
    weights = training.class_weights
    return None if weights is None else dict(enumerate(weights / (weights @ training.prior)))


def baseline_predictions(
    baseline: Pipeline, training: TrainingSet, labels: list[str], queries: Floats
) -> list[Prediction]:
    """Fit a baseline and classify the queries. Class weights choose its labels as they do ours."""
    if training.class_count == 1 or not len(queries):
        return [Prediction(labels[0], {labels[0]: 1.0})] * len(queries)
    baseline.fit(binnable(training.features), training.classes)
    if not hasattr(baseline, "predict_proba"):
        return [Prediction(labels[code], None) for code in baseline.predict(queries)]
    probabilities = np.nan_to_num(baseline.predict_proba(queries), nan=1 / len(labels))
    rows = zip(training.favoured(probabilities), probabilities.tolist(), strict=True)
    return [Prediction(labels[code], dict(zip(labels, row, strict=True))) for code, row in rows]
