"""Answering queries with a rule ensemble: the label or value, its status, and its explanation."""

from dataclasses import replace
from functools import cached_property

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.answer import Answer, Explanation, Neighbour, Status
from latticedb.classify.answering import Extras, ReadableQueries
from latticedb.classify.corrections import corrected, correction_explanation
from latticedb.classify.explaining import MOST_EXAMPLES, nearest_examples
from latticedb.classify.judging import likely_classes, status_of, why_ambiguous
from latticedb.classify.model import TrainingSet, extent_of, softmax
from latticedb.classify.neighbours import distances
from latticedb.classify.readers import Reader
from latticedb.classify.recipe import Recipe
from latticedb.content import Content, Example
from latticedb.fca.lattice import Lattice
from latticedb.messages import float_text
from latticedb.tables.model import INTERVAL_COVERAGE, RuleModel
from latticedb.tables.paths import descend, descent_batches, path_steps
from latticedb.tables.reasons import RULES, Reasoner
from latticedb.tables.unknown import unknown_cells, why_unknown


def rule_model(recipe: Recipe) -> RuleModel | None:
    """The recipe's model, if it is one of rules."""
    return recipe.model if isinstance(recipe.model, RuleModel) else None


class RuleAnswerer:
    """The `Answerer` of a model of rules.

    Answers and their reasons need only the model. Paths and nearest examples need the `content`.
    """

    def __init__(self, model: RuleModel, reader: Reader, content: Content | None) -> None:
        self._model = model
        self._reader = reader
        self._content = content
        self._reasoner = Reasoner(model, reader.columns)

    def answer(
        self, queries: ReadableQueries, lattice: Lattice | None, extras: Extras
    ) -> list[Answer]:
        explain, top, probabilities = extras
        model = self._model
        features = queries.features
        scores = model.scores(features)
        class_probabilities = softmax(scores)
        unknown = unknown_cells(model, features)
        is_unknown = (unknown.sum(axis=1) > 0).tolist()
        if explain and lattice is None and self._content is not None:
            lattice = Lattice(self._content.context, self._content.min_support)
        paths = [] if lattice is None else self._paths(lattice, features, explain)
        answers = []
        for row, name in enumerate(queries.names):
            answer = self._answer(name, scores[row], class_probabilities[row], probabilities)
            if is_unknown[row]:
                answer = replace(answer, status=Status.UNKNOWN)
            if duplicates := self._corrections.get(queries.fingerprints[row]):
                answer = corrected(answer.input, duplicates, model.classes, probabilities)
            if explain and duplicates:
                answer = replace(answer, explanation=correction_explanation(duplicates, ()))
            elif explain:
                explanation = self._reasoner.explain(features[row])
                doubt = self._doubt(answer, class_probabilities[row], features[row], unknown[row])
                explanation = replace(explanation, doubt=doubt)
                if lattice is not None:
                    explanation = self._with_path(explanation, lattice, paths[row], features[row])
                answer = replace(answer, explanation=explanation)
            if top:
                answer = replace(answer, nearest=self._nearest(features[row], top))
            answers.append(answer)
        return answers

    def _answer(
        self, name: str, scores: Floats, class_probabilities: Floats, probabilities: bool
    ) -> Answer:
        """Return one row's answer by the rules alone, as if neither unknown nor corrected."""
        model = self._model
        if model.interval is not None:
            value = float(scores[0])
            low, high = (round(value + offset, model.decimals) for offset in model.interval)
            answer = Answer(name, float_text(value), INTERVAL_COVERAGE, Status.ACCEPTED)
            return replace(answer, decided_by=RULES, value=value, low=low, high=high)
        best = int(model.favoured(class_probabilities))
        confidence = float(class_probabilities[best])
        return Answer(
            name,
            model.classes[best],
            confidence,
            status_of(confidence),
            decided_by=RULES,
            candidates=tuple(
                model.classes[code] for code in likely_classes(class_probabilities, best)
            ),
            probabilities=self._reasoner.by_class(class_probabilities) if probabilities else None,
        )

    def _doubt(
        self, answer: Answer, class_probabilities: Floats, features: Floats, unknown: Bools
    ) -> str | None:
        """Say why an answer was not accepted, or return None if it was."""
        if answer.status is Status.UNKNOWN:
            return why_unknown(self._model, self._reader.columns, features, unknown)
        if answer.status is Status.AMBIGUOUS:
            best = int(self._model.favoured(class_probabilities))
            return why_ambiguous(class_probabilities, best, self._model.classes)
        return None

    @cached_property
    def _corrections(self) -> dict[bytes, list[Example]]:
        """By fingerprint, the added examples that overrule the model."""
        examples = [
            Example(each.name, each.label, raw=each.cells.encode())
            for each in self._model.corrections
        ]
        fingerprints = self._reader.fingerprints(examples) if examples else []
        duplicates: dict[bytes, list[Example]] = {}
        for fingerprint, example in zip(fingerprints, examples, strict=True):
            duplicates.setdefault(fingerprint, []).append(example)
        return duplicates

    def _paths(self, lattice: Lattice, features: Floats, wanted: bool) -> list[Bitsets]:
        """Each row's path, if they are `wanted`. Otherwise rows descend only to grow the store."""
        model = self._model
        paths: list[Bitsets] = []
        for batch in descent_batches(model, features):
            if not (wanted or lattice.saving):
                break
            met = model.rules.met(batch)
            labels = model.favoured(model.probabilities(batch)).tolist()
            found = descend(lattice, met, list(map(self._reasoner.ranked, met, labels)))
            if wanted:
                paths += map(found.of, range(len(batch)))
        return paths

    def _with_path(
        self, explanation: Explanation, lattice: Lattice, path: Bitsets, features: Floats
    ) -> Explanation:
        """Add the path, and the nearest of the examples at its end that agree with the answer."""
        model = self._model
        answer = self._reasoner.answer(features)
        met = model.rules.met(features[None])[0]
        steps = path_steps(model, lattice.context, path, met, self._reasoner.about(answer))
        reached = extent_of(lattice.context, path[-1])
        if model.classes:
            reached = reached[self._examples.classes[reached] == answer]
        nearest = self._nearest(features, MOST_EXAMPLES, reached)
        return replace(explanation, path=steps, examples=tuple(each.name for each in nearest))

    def _nearest(
        self, features: Floats, count: int, among: Ints | None = None
    ) -> tuple[Neighbour, ...]:
        assert self._content is not None
        return nearest_examples(self._content, distances(self._examples, features), count, among)

    @cached_property
    def _examples(self) -> TrainingSet:
        content = self._content
        assert content is not None
        categorical = self._model.ranges.categorical
        return TrainingSet(content.features, content.codes, len(content.classes), categorical)
