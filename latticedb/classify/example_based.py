"""Instance-based classification: running the models that consult their examples to answer.

These are the default method for images and the papers' methods. Such a model gives `Verdicts`, from
which answers, with a confidence and a status, are made here.
"""

from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.classify.answer import Answer, Status
from latticedb.classify.answering import Extras, ReadableQueries
from latticedb.classify.corrections import corrected, latest_twins
from latticedb.classify.explaining import Explainer, nearest_examples
from latticedb.classify.judging import likely_classes, status_of
from latticedb.classify.model import ExampleBasedModel, TrainingSet, Verdicts
from latticedb.classify.readers import EncodedExamples, Reader, Unfamiliarity
from latticedb.classify.recipe import Plugin, Recipe, Settings, labelled, training_set_of
from latticedb.content import Content, Example
from latticedb.fca.bitsets import distinct
from latticedb.fca.lattice import Lattice
from latticedb.messages import Progress
from latticedb.scaling.scale import Scale

# These are slow to work out, so all the answerers of one content share them.
_TWINS = WeakKeyDictionary[Content, dict[bytes, list[int]]]()
_NOVELTY_TESTS = WeakKeyDictionary[Content, Unfamiliarity]()


class ExampleBasedPlugin(Plugin[ExampleBasedModel]):
    """The plugin of a method whose model is an `ExampleBasedModel`."""

    def fit(
        self, settings: Settings, reader: Reader, encoded: EncodedExamples, progress: Progress
    ) -> ExampleBasedModel:
        progress("Choosing cuts", 0, None)
        training, _ = labelled(reader, *encoded, settings)
        return self.model.fit(training, settings.method_options)

    def answerer(
        self, recipe: Recipe, content: Content | None, training: TrainingSet | None = None
    ) -> "ExampleBasedAnswerer":
        assert content is not None
        return ExampleBasedAnswerer(recipe, self.model_of(recipe), content, training)

    def conditions(self, recipe: Recipe) -> Scale:
        return self.model_of(recipe).scale

    def admits(self, recipe: Recipe, old: Content, new: Content, added: EncodedExamples) -> bool:
        """Whether the features suit the added examples, and the attributes separate them."""
        if self.incremental:
            return True
        if not recipe.settings.borrowed:
            real = [example for example in added.examples if example.source is None]
            # A model holds something for each class, so a new class needs a refit.
            if not recipe.reader.admits(real) or new.classes != old.classes:
                return False
        training, _ = labelled(recipe.reader, new.examples, new.features)
        return _still_separates(new, training, len(old.examples))


def _still_separates(content: Content, training: TrainingSet, old: int) -> bool:
    """Whether the object concept of each new example holds a single class.

    The first `old` examples are the old ones. Synthetic copies are not tested, and nor is a new
    example that has the same attributes and class as an old one, since it changes nothing.
    """
    intents, intent_numbers = distinct(content.context.rows)
    # One number for each combination of an intent and a class.
    pairs = intent_numbers * training.class_count + training.classes
    novel = old + np.flatnonzero(~np.isin(pairs[old:], pairs[:old]) & content.real[old:])
    counts = training.counts(content.context, intents[np.unique(intent_numbers[novel])])
    return bool(np.all(np.count_nonzero(counts, axis=1) == 1))


class ExampleBasedAnswerer:
    """The `Answerer` that turns a model's verdicts into answers."""

    def __init__(
        self,
        recipe: Recipe,
        model: ExampleBasedModel,
        content: Content,
        training: TrainingSet | None,
    ) -> None:
        self._recipe = recipe
        self._model = model
        self._content = content
        self._given_training = training

    def answer(
        self, queries: ReadableQueries, lattice: Lattice | None, extras: Extras
    ) -> list[Answer]:
        if lattice is None:
            lattice = Lattice(self._content.context, self._content.min_support)
        comparable = self._training.comparable(queries.features, self._model.scale)
        verdicts = self._model.decide(self._training, lattice, comparable)
        unfamiliarity = verdicts.unfamiliarity
        if unfamiliarity is None:
            unfamiliarity = self._novelty_test(queries.features, queries.unfamiliarity)
        answers = []
        for row, features in enumerate(queries.features):
            answer = self._judge(queries.names[row], verdicts, row, unfamiliarity[row])
            if twins := self._overruling_twins(answer, queries.fingerprints[row]):
                answer = corrected(answer.input, twins, self._labels, extras.probabilities)
            elif extras.probabilities:
                by_class = dict(zip(self._labels, verdicts.shares[row].tolist(), strict=True))
                answer = replace(answer, probabilities=by_class)
            if extras.explain:
                explanation = self._explainer.explain(answer, features, verdicts, row, twins)
                answer = replace(answer, explanation=explanation)
            if extras.top:
                distances = self._recipe.settings.plugin.distances(self._training, features)
                nearest = nearest_examples(self._content, distances, extras.top)
                answer = replace(answer, nearest=nearest)
            answers.append(answer)
        return answers

    def _judge(self, name: str, verdicts: Verdicts, row: int, unfamiliarity: float) -> Answer:
        """Choose the label, confidence, status and candidates for one row of the verdicts."""
        probabilities = verdicts.shares[row]
        best = int(self._training.favoured(probabilities))
        confidence = float(probabilities[best])
        status = status_of(confidence)
        if unfamiliarity > 1:
            # The probabilities now say only which class is least unlike the query. So the
            # confidence is put below a half, and falls as the query gets stranger.
            confidence = float(confidence / 2 / unfamiliarity)
            status = Status.UNKNOWN
        if verdicts.candidates is None:
            candidates = likely_classes(probabilities, best)
        else:
            order = np.argsort(-probabilities, kind="stable")
            candidates = order[verdicts.candidates[row, order]].tolist()
        return Answer(
            name,
            self._labels[best],
            confidence,
            status,
            decided_by=verdicts.decided_by[row],
            candidates=tuple(self._labels[code] for code in candidates),
        )

    def _overruling_twins(self, answer: Answer, fingerprint: bytes) -> list[Example]:
        """The added examples identical to the query, unless it is accepted as their class."""
        twins = [self._content.examples[at] for at in self._twins.get(fingerprint, [])]
        if twins and answer.status is Status.ACCEPTED and twins[0].label == answer.label:
            return []
        return twins

    @cached_property
    def _training(self) -> TrainingSet:
        return self._given_training or training_set_of(self._content)[0]

    @cached_property
    def _labels(self) -> list[str]:
        return training_set_of(self._content)[1]

    @cached_property
    def _twins(self) -> dict[bytes, list[int]]:
        if self._content not in _TWINS:
            _TWINS[self._content] = latest_twins(self._recipe, self._content.examples)
        return _TWINS[self._content]

    @cached_property
    def _novelty_test(self) -> Unfamiliarity:
        if self._content not in _NOVELTY_TESTS:
            training, _ = training_set_of(self._content)
            test = self._recipe.reader.unfamiliarity(training, self._recipe.settings.borrowed)
            _NOVELTY_TESTS[self._content] = test
        return _NOVELTY_TESTS[self._content]

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._content, self._recipe, self._training, self._labels)
