"""The Frequent Galois Lattice as a scikit-learn estimator."""

from collections.abc import Sequence

from latticedb.classify.estimators import NavigatingClassifier
from latticedb.classify.frequent import Frequent
from latticedb.classify.model import Known, Model
from latticedb.options import TrainOptions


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

    def _fit_model(self, known: Known) -> Model:
        options = TrainOptions(min_support=self.min_support, word_filter=self.word_filter)
        return Frequent.fit(known, options)
