"""Explaining a model's verdict in terms of the user's own examples, columns and units."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.answer import Answer, Explanation, Neighbour, Status, Step
from latticedb.classify.corrections import correction_explanation
from latticedb.classify.judging import why_ambiguous
from latticedb.classify.model import TrainingSet, Verdicts
from latticedb.classify.recipe import Recipe
from latticedb.content import Content, Example
from latticedb.fca.bitsets import unpack
from latticedb.fca.concept import concept_ids

# Examples named in an explanation: as many as a user would look up.
MOST_EXAMPLES = 10
_WEAK_EVIDENCE = "Ambiguous: the examples reached are too few, or fit it too loosely."


def nearest_examples(
    content: Content, distances: Floats, count: int, among: Ints | None = None
) -> tuple[Neighbour, ...]:
    """The `count` examples nearest to a query, of all the objects or of those in `among`.

    `distances` holds the query's distance to every object. A synthetic copy stands for the example
    that it was made from, which is listed once, at the least distance of them all.
    """
    objects = np.arange(len(distances)) if among is None else among
    ranked = objects[np.argsort(distances[objects], kind="stable")]
    if not content.real.all():
        _, firsts = np.unique(content.sources[ranked], return_index=True)
        ranked = ranked[np.sort(firsts)]
    neighbours = []
    for at in ranked[:count]:
        example = content.examples[content.sources[at]]
        neighbours.append(Neighbour(example.name, str(example.label), float(distances[at])))
    return tuple(neighbours)


class Explainer:
    """Builds the explanations of an example-based model's answers.

    A synthetic copy is shown, and counted, as the example that it was made from.
    """

    def __init__(
        self, content: Content, recipe: Recipe, training: TrainingSet, labels: list[str]
    ) -> None:
        self._content = content
        self._recipe = recipe
        self._training = training
        self._classes = labels
        self._scale = recipe.settings.plugin.conditions(recipe)
        self._distances = recipe.settings.plugin.distances

    def explain(
        self, answer: Answer, query: Floats, verdicts: Verdicts, row: int, twins: Sequence[Example]
    ) -> Explanation:
        """`twins` are the added examples that overruled the verdict in `row`, if any did."""
        trace = verdicts.trace(row)
        comparable = self._training.comparable(query, self._scale)
        path = self._steps(trace.path, comparable)
        if twins:
            return correction_explanation(twins, path)
        best = int(self._training.favoured(verdicts.shares[row]))
        agreeing = trace.objects[self._training.classes[trace.objects] == best]
        distances = self._distances(self._training, query)
        nearest = nearest_examples(self._content, distances, MOST_EXAMPLES, agreeing)
        examples = tuple(neighbour.name for neighbour in nearest)
        reader = self._recipe.reader
        scale = self._scale
        rule = reader.rule(self._training, scale, self._classes, comparable, trace, best)
        doubt = None
        if answer.status is Status.UNKNOWN:
            doubt = reader.why_unknown(self._training, query)
        elif answer.status is Status.AMBIGUOUS:
            # With no rival among the examples reached, naming a runner-up would mislead.
            unanimous = trace.on_path and len(agreeing) == len(trace.objects)
            doubt = (
                _WEAK_EVIDENCE
                if unanimous
                else why_ambiguous(verdicts.shares[row], best, self._classes)
            )
        shared = tuple(self._content.context.attributes[at] for at in trace.shared)
        decided_by = verdicts.decided_by[row]
        return Explanation(decided_by, path, examples, trace.reason, rule, doubt, shared)

    def _steps(self, path: Bitsets, query: Floats) -> tuple[Step, ...]:
        """Describe each concept on a path, and which of its new attributes the query meets."""
        context = self._content.context
        scale = self._scale
        met = scale.met(query[None])[0]
        missed = scale.missed(query[None])[0]
        intents = unpack(path, len(scale))
        # The attributes that each concept adds to the one before it.
        gains = np.diff(intents, axis=0, prepend=False)
        extents = unpack(context.extents(path), len(context.objects))

        def named(attributes: Bools) -> tuple[str, ...]:
            return tuple(compress(context.attributes, scale.essential(attributes).tolist()))

        def support(extent: Bools) -> int:
            if self._content.real.all():
                return int(np.count_nonzero(extent))
            return int(np.count_nonzero(np.bincount(self._content.sources[extent])))

        return tuple(
            Step(
                id_,
                named(intent),
                support(extent),
                named(gained & met),
                named(gained & missed),
            )
            for id_, intent, gained, extent in zip(
                concept_ids(context, path), intents, gains, extents, strict=True
            )
        )
