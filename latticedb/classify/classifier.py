"""Classifying with a trained classifier: from the user's rows or images to answers."""

from latticedb.classify.answer import Answer, Status
from latticedb.classify.answering import Extras, ReadableQueries
from latticedb.classify.model import TrainingSet
from latticedb.classify.recipe import Recipe, training_set_of
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.fca.lattice import Lattice
from latticedb.formats.samples import Samples
from latticedb.messages import Progress, silent
from latticedb.wording import worded


class Classifier:
    """Reads samples with a recipe's reader, and has its method answer the readable ones.

    It is made from a lattice's content, and making a second for the same content is cheap. A
    standalone model can be given as its recipe alone, and then shows no paths and no examples. A
    *path* is the chain of concepts that a sample follows down from the top of the lattice.
    """

    def __init__(self, source: Content | Recipe) -> None:
        self._content = source if isinstance(source, Content) else None
        self.recipe = Recipe.of(source) if isinstance(source, Content) else source
        if self._content is not None and not self._content.examples:
            raise InputError("This classifier has no examples left. Add some with `latticedb add`.")
        self._training: TrainingSet | None = None
        self._answerer = self.recipe.settings.plugin.answerer(self.recipe, self._content)

    @property
    def content(self) -> Content:
        assert self._content is not None
        return self._content

    @property
    def training(self) -> TrainingSet:
        """The examples as the model sees them. Setting it affects only this classifier."""
        return self._training or training_set_of(self.content)[0]

    @training.setter
    def training(self, training: TrainingSet) -> None:
        self._training = training
        self._answerer = self.recipe.settings.plugin.answerer(self.recipe, self._content, training)

    @property
    def labels(self) -> list[str]:
        """The name of each class of `training`."""
        return training_set_of(self.content)[1]

    def classify(
        self,
        samples: Samples,
        lattice: Lattice | None = None,
        *,
        explain: bool = False,
        top: int = 0,
        probabilities: bool = False,
        progress: Progress = silent,
    ) -> list[Answer]:
        """One answer for each sample, in order. An unreadable sample's answer has an `error`.

        `lattice` is this content's lattice, perhaps a stored one; by default it is derived in
        memory. `top` is the number of nearest examples to list with each answer.
        """
        encoded = self.recipe.reader.read(samples, progress)
        answers = {
            at: Answer(samples.names[at], None, 0.0, Status.UNKNOWN, worded(fault))
            for at, fault in encoded.faults.items()
        }
        if readable := [at for at in range(len(samples.names)) if at not in answers]:
            queries = ReadableQueries(
                [samples.names[at] for at in readable],
                encoded.features[readable],
                encoded.unfamiliarity[readable],
                [encoded.fingerprints[at] for at in readable],
            )
            answered = self._answerer.answer(queries, lattice, Extras(explain, top, probabilities))
            answers.update(zip(readable, answered, strict=True))
        return [answers[at] for at in range(len(samples.names))]
