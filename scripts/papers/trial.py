"""Training and test images described once, so that many classifiers can be tried on them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin

from latticedb import Context, Lattice
from latticedb.arrays import Floats, Ints
from latticedb.classify.classifier import Classifier
from latticedb.classify.model import Model, TrainingSet
from latticedb.classify.training import train
from latticedb.errors import LimitError
from latticedb.formats.samples import Samples
from latticedb.messages import silent
from latticedb.options import Method, TrainOptions

# A whole lattice is given up at this size, which bounds an experiment's time and memory.
MOST_CONCEPTS = 300_000


def as_published(*signatures: str) -> TrainOptions:
    """No synthetic copies and no projection."""
    return TrainOptions(Method.NAVIGALA, signatures=signatures, copies=0, projection=False)


@dataclass(frozen=True, eq=False)
class Trial:
    """A training set and the features of some queries.

    `truth` is each query's class, or -1 for a class that training did not have.
    """

    training: TrainingSet
    queries: Floats
    truth: Ints

    @classmethod
    def of(cls, training: Samples, test: Samples, options: TrainOptions) -> Self:
        classifier = Classifier(train(training, options))
        numbers = {label: number for number, label in enumerate(classifier.labels)}
        truth = np.array([numbers.get(label, -1) for label in test.labels])
        return cls(classifier.training, classifier.recipe.reader.read(test, silent).features, truth)

    def block(self, start: int, end: int) -> Self:
        """The same trial with only the features from `start` up to `end`."""
        training = self.training
        own = slice(start, end)
        part = TrainingSet(
            training.features[:, own],
            training.classes,
            training.class_count,
            training.categorical[own],
        )
        return replace(self, training=part, queries=self.queries[:, own])

    def lattice(self, model: Model) -> Lattice:
        context = Context(model.scale.met(self.training.features))
        return Lattice(context, model.min_support)

    def accuracy(self, model: Model, lattice: Lattice | None = None) -> float:
        """The model's accuracy on the queries, in per cent."""
        verdicts = model.decide(self.training, lattice or self.lattice(model), self.queries)
        return 100 * float(np.mean(verdicts.shares.argmax(axis=1) == self.truth))

    def rival_accuracy(self, rival: ClassifierMixin) -> float:
        rival.fit(self.training.features, self.training.classes)
        return 100 * float(rival.score(self.queries, self.truth))

    def whole_size(self, model: Model) -> float:
        """The concepts of the whole lattice; infinity past MOST_CONCEPTS."""
        try:
            return self.lattice(model).build(max_concepts=MOST_CONCEPTS, jobs=1).concept_count
        except LimitError:
            return np.inf
