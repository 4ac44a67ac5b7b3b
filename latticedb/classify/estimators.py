"""scikit-learn estimators, for arrays and for DataFrames with categories and gaps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from enum import StrEnum
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from latticedb.arrays import Floats
from latticedb.classify.methods.frequent import Frequent
from latticedb.classify.methods.lattice import NavigateOrVote
from latticedb.classify.methods.navigala import Navigala
from latticedb.classify.model import Model, TrainingSet, Verdicts
from latticedb.classify.rows import Table
from latticedb.classify.rules import Rule, RuleWriter
from latticedb.errors import InputError
from latticedb.fca.concept import Concept, concepts_of
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from latticedb.options import Choice, Criterion, TrainOptions
from latticedb.scaling.columns import categorical_mask

_BATCH = 10_000

Option = TypeVar("Option", bound=StrEnum)
Seed = int | np.random.RandomState | None


class NavigatingClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """What the estimators share. After `fit`, `context_` is the context of the training rows.

    A DataFrame's columns are matched by name, whatever their order, and others are passed over.
    """

    categorical: Sequence[str | int] = ()

    @abstractmethod
    def _fit_model(self, known: TrainingSet) -> Model: ...

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        y = validate_data(self, y=y)
        check_classification_targets(y)
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        wanted = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        self.table_ = Table.fit(frame, [_column_name(frame, column) for column in wanted])
        features, columns = self.table_.matrix(frame), self.table_.columns
        self.known_ = TrainingSet(features, classes, len(self.classes_), categorical_mask(columns))
        self.model_ = self._fit_model(self.known_)
        attributes = [attribute.name for attribute in self.model_.scale.attributes(columns)]
        self.context_ = Context(self.model_.scale.met(features), attributes=attributes)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: ArrayLike) -> Floats:
        return np.vstack([verdicts.shares for _, verdicts in self._decide(X)])

    def decided_by(self, X: ArrayLike) -> list[str]:
        """For each row, "path" if one path through the lattice decided it, else "vote"."""
        return [how for _, verdicts in self._decide(X) for how in verdicts.decided_by]

    def decision_path(self, X: ArrayLike) -> list[list[Concept]]:
        """For each row, the concepts that it passes through, from the top."""
        return [
            concepts_of(self.context_, verdicts.trace(row).path)
            for queries, verdicts in self._decide(X)
            for row in range(len(queries))
        ]

    def explain(self, X: ArrayLike) -> list[Rule]:
        """For each row, a rule that picks out the training rows that decided it."""
        check_is_fitted(self)
        writer = RuleWriter(
            self.known_, self.model_.scale, self.table_.columns, list(self.classes_)
        )
        return [
            writer.write(query, verdicts.trace(row), int(verdicts.shares[row].argmax()))
            for queries, verdicts in self._decide(X)
            for row, query in enumerate(queries)
        ]

    def _decide(self, X: ArrayLike) -> Iterator[tuple[Floats, Verdicts]]:
        check_is_fitted(self)
        features = self.table_.matrix(self._frame(X, reset=False))
        for start in range(0, len(features), _BATCH):
            queries = self.known_.comparable(features[start : start + _BATCH])
            lattice = Lattice(self.context_, getattr(self.model_, "min_support", 0))
            yield queries, self.model_.decide(self.known_, lattice, queries)

    def _frame(self, X: ArrayLike, reset: bool) -> pd.DataFrame:
        """X with named columns. Unnamed ones are x0, x1, and so on, or as they were in `fit`."""
        if not isinstance(X, pd.DataFrame):
            # NumPy would make text of every cell in a list that has some, gaps included.
            cells = np.array(X, object) if isinstance(X, list) else X
            array = validate_data(self, cells, reset=reset, dtype=None, ensure_all_finite=False)
            frame = pd.DataFrame(array)
        elif not X.size:
            raise InputError(f"The table is empty: it has the shape {X.shape}.")
        elif reset or not hasattr(self, "feature_names_in_"):
            frame = validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            return X
        unnamed = [f"x{place}" for place in range(frame.shape[1])]
        return frame.set_axis(getattr(self, "feature_names_in_", unnamed), axis=1)


class LatticeClassifier(NavigatingClassifier):
    """Navigates a lattice of thresholds, and votes over random walks when that path is in doubt.

    `categorical` names or numbers the columns whose numbers are only codes. Text is always so.
    """

    def __init__(self, *, categorical: Sequence[str | int] = (), random_state: Seed = 0) -> None:
        self.categorical = categorical
        self.random_state = random_state

    def _fit_model(self, known: TrainingSet) -> Model:
        return NavigateOrVote.fit(known, TrainOptions(seed=seed_from(self.random_state)))


class NavigalaClassifier(NavigatingClassifier):
    """Navigala as published (Visani, Bertet and Ogier, 2011).

    `criterion` is "hotelling", "entropy" or "distance"; `choice` is "combined", "sum", "nearest"
    or "within". `categorical` is as for LatticeClassifier.
    """

    def __init__(
        self,
        *,
        criterion: str = "hotelling",
        choice: str = "combined",
        categorical: Sequence[str | int] = (),
    ) -> None:
        self.criterion = criterion
        self.choice = choice
        self.categorical = categorical

    def _fit_model(self, known: TrainingSet) -> Model:
        criterion, choice = _option(Criterion, self.criterion), _option(Choice, self.choice)
        return Navigala.fit(known, TrainOptions(criterion=criterion, choice=choice))


def seed_from(random_state: Seed) -> int:
    """A whole number is the seed itself, so that an estimator agrees with `train --seed`."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _column_name(frame: pd.DataFrame, column: str | int) -> str:
    if isinstance(column, str):
        return column
    if not 0 <= column < frame.shape[1]:
        raise InputError(f"The table has no column {column}. Use 0 to {frame.shape[1] - 1}.")
    return str(frame.columns[column])


def _option(kind: type[Option], value: str) -> Option:
    if value not in list(kind):
        raise InputError(f"The {kind.__name__.lower()} is one of {', '.join(kind)}, not {value!r}.")
    return kind(value)


# The Frequent Galois Lattice as a scikit-learn estimator.


class FrequentLatticeClassifier(NavigatingClassifier):
    """Descends an iceberg lattice of frequent words (Boumaiza and Tabbone).

    A row's words are its categories and the ranges that its numbers lie in. Without `word_filter`
    the rare ones stay too. `min_support` is the fewest rows in a concept; None is 2, or 1 if a
    class has a single row. `categorical` is as for LatticeClassifier.
    """

    def __init__(
        self,
        *,
        min_support: int | None = None,
        word_filter: bool = True,
        categorical: Sequence[str | int] = (),
    ) -> None:
        self.min_support = min_support
        self.word_filter = word_filter
        self.categorical = categorical

    def _fit_model(self, known: TrainingSet) -> Model:
        options = TrainOptions(min_support=self.min_support, word_filter=self.word_filter)
        return Frequent.fit(known, options)
