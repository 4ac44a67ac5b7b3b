"""What the scikit-learn estimators share: arrays and DataFrames, with categories and ids."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from latticedb.arrays import Floats, Ints
from latticedb.classify.model import AttributeTests, class_weights, favoured_class
from latticedb.classify.rows import TableSchema
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.columns import NO_ID, id_columns, named_id, require_column
from latticedb.formats.table_files.frames import column_texts

ClassWeight = Mapping[Any, float] | Literal["balanced"] | None


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """The base of the estimators, which turns X into a matrix of features.

    A DataFrame's columns are matched by name, whatever their order. Extra columns are ignored.
    """

    categorical: Sequence[str | int]
    id: str | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_table(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Floats, Floats]:
        """Settle how the columns are read. Gives the training rows' features and their weights."""
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y)
        wanted = [self.categorical] if isinstance(self.categorical, str) else self.categorical
        categorical = [_column_name(frame, column) for column in wanted]
        self.id_columns_ = self._id_columns(frame, categorical)
        if len(self.id_columns_) == frame.shape[1]:
            raise InputError(
                f'Every column only tells rows apart. To learn from them, give id="{NO_ID}".'
            )
        self.table_ = TableSchema.fit(frame.drop(columns=self.id_columns_), categorical)
        return self.table_.matrix(frame), _checked_weights(sample_weight, len(frame))

    def _id_columns(self, frame: pd.DataFrame, categorical: Sequence[str]) -> list[str]:
        """The columns that only tell rows apart. None is guessed where columns have no names."""
        if self.id == NO_ID and NO_ID not in frame:
            return []
        given = [require_column(frame.columns, self.id)] if self.id else []
        if not hasattr(self, "feature_names_in_"):
            return given
        # Writing numbers as text is slow, and a measurement is no id anyway.
        texts = {
            name: column_texts(cells)
            for name, cells in frame.items()
            if name not in {*given, *categorical} and (named_id([name]) or not _is_measured(cells))
        }
        return given + id_columns(pd.DataFrame(texts, dtype="str"))

    def _context(self, scale: AttributeTests, features: Floats) -> Context:
        """The context of these rows, with attributes named after the table's columns."""
        names = [attribute.name for attribute in scale.attributes(self.table_.columns)]
        return Context(scale.met(features), attributes=names)

    def _features(self, X: ArrayLike) -> Floats:
        """The features of rows to predict, read as `fit` read its own."""
        check_is_fitted(self)
        return self.table_.matrix(self._frame(X, reset=False))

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


class BaseClassifier(ClassifierMixin, TableEstimator, ABC):  # type: ignore[misc]
    """The base of the classifiers.

    Class weights are applied here, when the label is chosen, so that no subclass's probabilities
    depend on them.
    """

    class_weight: ClassWeight

    @abstractmethod
    def _fit_classes(self, features: Floats, classes: Ints, weights: Floats) -> None:
        """Fit to the rows' features, their indices in `classes_`, and their sample weights."""

    @abstractmethod
    def _probabilities(self, features: Floats) -> Floats:
        """Rows × classes: the probabilities, before any class weights."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Choose the attributes, and make the context of the training rows.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Numbers, text or categories. None and NaN are gaps.
        y : array-like of shape (n_rows,)
            The class of each row.
        sample_weight : array-like of shape (n_rows,) or None, default=None
            How many rows each one stands for, so it does move probabilities. 0 leaves a row out.
            The papers' methods count rows, and take only whole numbers.

        Returns
        -------
        self
            The fitted estimator.
        """
        labels = validate_data(self, y=y)
        check_classification_targets(labels)
        features, weights = self._fit_table(X, labels, sample_weight)
        kept = weights > 0
        self.classes_, classes = np.unique(labels[kept], return_inverse=True)
        self.class_weights_ = self._class_weights(classes, weights[kept], labels)
        self._fit_classes(features[kept], classes, weights[kept])
        return self

    def _class_weights(self, classes: Ints, weights: Floats, labels: NDArray[Any]) -> Floats | None:
        """Check `class_weight`, and give a weight for each of `classes_`."""
        if self.class_weight is None:
            return None
        if self.class_weight == "balanced":
            return np.asarray(weights.sum() / np.bincount(classes, weights))
        if not isinstance(self.class_weight, Mapping):
            raise InputError('class_weight is "balanced", or a dict of a number for each class.')
        if not all(0 < weight < np.inf for weight in self.class_weight.values()):
            raise InputError("A class's weight is a number above 0.")
        known = set(labels.tolist())
        if unknown := [each for each in self.class_weight if each not in known]:
            raise InputError(f"class_weight names {unknown[0]!r}, which is no row's class.")
        return class_weights(self.classes_.tolist(), classes, False, self.class_weight)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row, once probabilities are multiplied by `class_weight`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels from `classes_`.
        """
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[favoured_class(probabilities, self.class_weights_)])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's probability, whatever `class_weight` and the other rows are.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), float64
            In the order of `classes_`. Each row sums to 1.
        """
        return self._probabilities(self._features(X))


def _is_measured(cells: pd.Series) -> bool:
    """Whether the column has a number with a fraction."""
    return cells.dtype.kind == "f" and bool((cells.dropna() % 1 > 0).any())


def _checked_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weights: Floats = check_array(sample_weight, ensure_2d=False, dtype=float)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs one number for each of the {rows:,} rows.")
    if (weights < 0).any() or not weights.any():
        raise InputError("No sample weight may be negative, and not all of them may be zero.")
    return weights


def _column_name(frame: pd.DataFrame, column: str | int) -> str:
    if isinstance(column, str):
        return require_column(frame.columns, column)
    if not 0 <= column < frame.shape[1]:
        raise InputError(f"The table has no column {column}. Use 0 to {frame.shape[1] - 1}.")
    return str(frame.columns[column])
