"""The rule ensemble as scikit-learn estimators, which work in memory and need no store."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from latticedb.arrays import Floats, Ints
from latticedb.classify.answer import Explanation, Rule
from latticedb.classify.estimators import BaseClassifier, ClassWeight, TableEstimator
from latticedb.fca.concept import Concept, concepts_of
from latticedb.fca.lattice import Lattice
from latticedb.options import check_counts
from latticedb.scaling.columns import categorical_mask
from latticedb.tables.learning import learn_rules
from latticedb.tables.paths import descend, descent_batches
from latticedb.tables.reasons import RULES, Reasoner

Seed = int | np.random.RandomState | None


class RuleEstimator(TableEstimator):
    """The base of the classifier and the regressor: learning the rules, and explaining by them."""

    max_rules: int | None
    random_state: Seed

    def _learn(
        self,
        features: Floats,
        targets: Ints | Floats,
        classes: Sequence[str],
        weights: Floats,
        class_weights: Floats | None = None,
    ) -> None:
        """Set `model_` and `context_`. The arguments are those of `learn_rules`."""
        if self.max_rules is not None:
            check_counts(1, max_rules=self.max_rules)
        self.model_ = learn_rules(
            features,
            categorical_mask(self.table_.columns),
            targets,
            classes,
            sample_weight=weights,
            class_weights=class_weights,
            max_rules=self.max_rules,
            seed=_seed_from(self.random_state),
        )
        self.context_ = self._context(self.model_.rules, features)

    def reasons(self, X: ArrayLike) -> list[Explanation]:
        """Explain each row's score as the base plus the points of the rules that it meets.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        list of Explanation
            The `base` and the `reasons` add up to the row's scores. `lines()` words them.
        """
        features = self._features(X)
        reasoner = Reasoner(self.model_, self.table_.columns)
        return [reasoner.explain(row) for row in features]

    def decision_path(self, X: ArrayLike) -> list[list[Concept]]:
        """The concepts that each row passes through, strongest reason first.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        list of list of Concept
            One path a row, from the top.
        """
        features = self._features(X)
        reasoner = Reasoner(self.model_, self.table_.columns)
        lattice = Lattice(self.context_)
        found = []
        for batch in descent_batches(self.model_, features):
            met = self.model_.rules.met(batch)
            ranked = list(map(reasoner.ranked, met, map(reasoner.answer, batch)))
            paths = descend(lattice, met, ranked)
            found += [concepts_of(self.context_, paths.of(row)) for row in range(len(batch))]
        return found


class LatticeClassifier(BaseClassifier, RuleEstimator):
    """Classifies by a base score, plus points for each rule that a row meets.

    Parameters
    ----------
    max_rules : int or None, default=None
        The most rules. By default, held-out rows choose how many.
    categorical : sequence of str or int, default=()
        Names or positions of the columns whose numbers are only codes. Text is always a category.
    id : str or None, default=None
        A column that only names the rows. Those that `train` would find are left out too, unless
        this is "none".
    class_weight : dict, "balanced" or None, default=None
        What it costs to miss a row of each class. It moves labels, and not probabilities.
    random_state : int, RandomState or None, default=0
        Seeds the search for rules. A whole number gives the answers of `train` with that seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    context_ : Context
        The training rows and the attributes that they have.
    id_columns_ : list of str
        The columns that were not learnt from, since they only tell rows apart.
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        categorical: Sequence[str | int] = (),
        id: str | None = None,
        class_weight: ClassWeight = None,
        random_state: Seed = 0,
    ) -> None:
        self.max_rules = max_rules
        self.categorical = categorical
        self.id = id
        self.class_weight = class_weight
        self.random_state = random_state

    def _fit_classes(self, features: Floats, classes: Ints, weights: Floats) -> None:
        labels = [str(label) for label in self.classes_]
        self._learn(features, classes, labels, weights, self.class_weights_)

    def _probabilities(self, features: Floats) -> Floats:
        return self.model_.probabilities(features)

    def decided_by(self, X: ArrayLike) -> list[str]:
        """How each row was decided, which is always by its "rules"."""
        return [RULES] * len(self._features(X))

    def explain(self, X: ArrayLike) -> list[Rule]:
        """For each row, the strongest reason for its class. `reasons` gives them all.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        list of Rule
            Its conditions, how many training rows meet them, and its precision on new rows.
        """
        rules = [explanation.rule for explanation in self.reasons(X)]
        labels = dict(zip(self.model_.classes, self.classes_, strict=True))
        return [replace(rule, label=labels[rule.label]) for rule in rules if rule]


class LatticeRegressor(RegressorMixin, RuleEstimator):  # type: ignore[misc]
    """Predicts a number as a base, plus points for each rule that a row meets.

    Parameters
    ----------
    max_rules : int or None, default=None
        The most rules. By default, held-out rows choose how many.
    categorical : sequence of str or int, default=()
        Names or positions of the columns whose numbers are only codes. Text is always a category.
    id : str or None, default=None
        A column that only names the rows. Those that `train` would find are left out too, unless
        this is "none".
    random_state : int, RandomState or None, default=0
        Seeds the search for rules. A whole number gives the answers of `train` with that seed.

    Attributes
    ----------
    context_ : Context
        The training rows and the attributes that they have.
    id_columns_ : list of str
        The columns that were not learnt from, since they only tell rows apart.
    """

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        categorical: Sequence[str | int] = (),
        id: str | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.max_rules = max_rules
        self.categorical = categorical
        self.id = id
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the rules and their points.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Numbers, text or categories. None and NaN are missing values.
        y : array-like of shape (n_rows,)
            The target value of each row.
        sample_weight : array-like of shape (n_rows,) or None, default=None
            How much each row counts. 0 leaves a row out.

        Returns
        -------
        self
            The fitted estimator.
        """
        targets = np.asarray(validate_data(self, y=y, y_numeric=True), float)
        features, weights = self._fit_table(X, targets, sample_weight)
        self._learn(features, targets, (), weights)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict the target value of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (n_rows,), float64
            The base, plus the points of the rules that the row meets.
        """
        features = self._features(X)
        return self.model_.scores(features)[:, 0]

    def predict_interval(self, X: ArrayLike) -> Floats:
        """For each row, a prediction interval that holds the true value nine times in ten.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (n_rows, 2), float64
            The low and the high end.
        """
        ends: Floats = self.predict(X)[:, None] + np.array(self.model_.interval)
        return np.round(ends, self.model_.decimals)


def _seed_from(random_state: Seed) -> int:
    """A whole number is the seed itself, so that an estimator agrees with `train --seed`."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
