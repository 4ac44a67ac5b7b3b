"""scikit-learn estimators for the methods of the two papers."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from latticedb.arrays import Floats, Ints
from latticedb.classify.answer import Rule
from latticedb.classify.estimators import BaseClassifier, ClassWeight
from latticedb.classify.model import ExampleBasedModel, TrainingSet, Verdicts
from latticedb.classify.rules import RuleWriter
from latticedb.errors import InputError
from latticedb.fca.concept import Concept, concepts_of
from latticedb.fca.lattice import Lattice
from latticedb.formats.limits import MAX_OBJECTS
from latticedb.options import Choice, Criterion, FrequentOptions, NavigalaOptions
from latticedb.papers.frequent import Frequent
from latticedb.papers.navigala import Navigala
from latticedb.scaling.columns import categorical_mask

# Rows decided at once, which bounds the memory for their paths.
_BATCH = 10_000

Option = TypeVar("Option", bound=StrEnum)


class NavigatingClassifier(BaseClassifier):
    """A classifier that decides by the examples at the end of a row's path."""

    @abstractmethod
    def _fit_model(self, training: TrainingSet) -> ExampleBasedModel: ...

    def _fit_classes(self, features: Floats, classes: Ints, weights: Floats) -> None:
        if (weights % 1).any() or weights.sum() > MAX_OBJECTS:
            raise InputError(
                "This method counts rows, so its sample weights are whole numbers, and at most "
                f"{MAX_OBJECTS:,} in all. LatticeClassifier takes any."
            )
        rows = np.repeat(np.arange(len(classes)), weights.astype(int))
        self.training_ = TrainingSet(
            features[rows],
            classes[rows],
            len(self.classes_),
            categorical_mask(self.table_.columns),
            class_weights=self.class_weights_,
        )
        self.model_ = self._fit_model(self.training_)
        self.context_ = self._context(self.model_.scale, self.training_.features)

    def _probabilities(self, features: Floats) -> Floats:
        return np.vstack([verdicts.shares for _, verdicts in self._decide(features)])

    def decided_by(self, X: ArrayLike) -> list[str]:
        """How each row was decided.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        list of str
            "path" for Navigala, and "descents" for the frequent lattice.
        """
        return [
            how for _, verdicts in self._decide(self._features(X)) for how in verdicts.decided_by
        ]

    def decision_path(self, X: ArrayLike) -> list[list[Concept]]:
        """The concepts that each row passes through.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        list of list of Concept
            One path a row, from the top.
        """
        return [
            concepts_of(self.context_, verdicts.trace(row).path)
            for queries, verdicts in self._decide(self._features(X))
            for row in range(len(queries))
        ]

    def explain(self, X: ArrayLike) -> list[Rule]:
        """For each row, a short rule for its class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Rows with the columns that `fit` saw.

        Returns
        -------
        list of Rule
            Its conditions, how many training rows meet them, and its precision on new rows.
        """
        features = self._features(X)
        writer = RuleWriter(
            self.training_, self.model_.scale, self.table_.columns, list(self.classes_)
        )
        return [
            writer.write(
                query, verdicts.trace(row), int(self.training_.favoured(verdicts.shares[row]))
            )
            for queries, verdicts in self._decide(features)
            for row, query in enumerate(queries)
        ]

    def _decide(self, features: Floats) -> Iterator[tuple[Floats, Verdicts]]:
        for start in range(0, len(features), _BATCH):
            queries = self.training_.comparable(features[start : start + _BATCH], self.model_.scale)
            lattice = Lattice(self.context_, self.model_.min_support)
            yield queries, self.model_.decide(self.training_, lattice, queries)


class NavigalaClassifier(NavigatingClassifier):
    """Navigala as published (Visani, Bertet and Ogier, 2011).

    Parameters
    ----------
    criterion : {"hotelling", "entropy", "distance"}, default="hotelling"
        Where a column is cut: by Hotelling's coefficient, by entropy, or at the widest gap.
    choice : {"combined", "sum", "nearest", "within"}, default="combined"
        How a row picks a successor: see docs/papers.md.
    categorical : sequence of str or int, default=()
        Names or positions of the columns whose numbers are only codes. Text is always a category.
    id : str or None, default=None
        A column that only names the rows. Those that `train` would find are left out too, unless
        this is "none".
    class_weight : dict, "balanced" or None, default=None
        What it costs to miss a row of each class. It moves labels, and not probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    context_ : Context
        The training rows and the attributes that they have.
    """

    def __init__(
        self,
        *,
        criterion: str = "hotelling",
        choice: str = "combined",
        categorical: Sequence[str | int] = (),
        id: str | None = None,
        class_weight: ClassWeight = None,
    ) -> None:
        self.criterion = criterion
        self.choice = choice
        self.categorical = categorical
        self.id = id
        self.class_weight = class_weight

    def _fit_model(self, training: TrainingSet) -> ExampleBasedModel:
        criterion = _option(Criterion, self.criterion)
        choice = _option(Choice, self.choice)
        return Navigala.fit(training, NavigalaOptions(criterion=criterion, choice=choice))


class FrequentLatticeClassifier(NavigatingClassifier):
    """Descends an iceberg lattice of frequent words (Boumaiza and Tabbone).

    A row's words are its categories and the ranges that its numbers lie in.

    Parameters
    ----------
    min_support : int or None, default=None
        The fewest rows in a concept. None is 2, or 1 if a class has a single row.
    word_filter : bool, default=True
        Whether rare words are dropped.
    categorical : sequence of str or int, default=()
        Names or positions of the columns whose numbers are only codes. Text is always a category.
    id : str or None, default=None
        A column that only names the rows. Those that `train` would find are left out too, unless
        this is "none".
    class_weight : dict, "balanced" or None, default=None
        What it costs to miss a row of each class. It moves labels, and not probabilities.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    context_ : Context
        The training rows and the attributes that they have.
    """

    def __init__(
        self,
        *,
        min_support: int | None = None,
        word_filter: bool = True,
        categorical: Sequence[str | int] = (),
        id: str | None = None,
        class_weight: ClassWeight = None,
    ) -> None:
        self.min_support = min_support
        self.word_filter = word_filter
        self.categorical = categorical
        self.id = id
        self.class_weight = class_weight

    def _fit_model(self, training: TrainingSet) -> ExampleBasedModel:
        options = FrequentOptions(min_support=self.min_support, word_filter=self.word_filter)
        return Frequent.fit(training, options)


def _option(kind: type[Option], value: str) -> Option:
    if value not in list(kind):
        raise InputError(f"The {kind.__name__.lower()} is one of {', '.join(kind)}, not {value!r}.")
    return kind(value)
