"""What decided an answer, in the user's own examples, columns and units."""

from itertools import compress

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.model import Known, Verdicts
from latticedb.classify.rules import RuleWriter
from latticedb.fca.bitsets import to_bytes, unpack
from latticedb.fca.concept import concept_id
from latticedb.recognition.answer import Answer, Explanation, Neighbour, Status, Step
from latticedb.recognition.methods import METHODS
from latticedb.recognition.recipe import Recipe
from latticedb.store.content import Content

MOST_EXAMPLES = 10

_DOUBTS = {
    Status.AMBIGUOUS: "Ambiguous: another class fits too.",
    Status.UNKNOWN: "Unknown: it is unlike every example, so the label is only a guess.",
}


class Explainer:
    """A synthetic copy is shown, and counted, as the example that it was made from."""

    def __init__(self, content: Content, recipe: Recipe, known: Known, labels: list[str]) -> None:
        self._content, self._recipe, self._known = content, recipe, known
        places = {example.name: at for at, example in enumerate(content.examples)}
        self._sources = np.array([places[e.source or e.name] for e in content.examples])
        self._labels = np.array([example.label for example in content.examples], object)
        self._distances = METHODS[recipe.settings.method].distances
        self._rules = RuleWriter(known, recipe.model.scale, recipe.reader.columns, labels)

    def explain(
        self, answer: Answer, query: Floats, verdicts: Verdicts, row: int, twin: int | None
    ) -> Explanation:
        """`twin` is the added example that overruled the verdict in `row`, if one did."""
        trace = verdicts.trace(row)
        path = self._steps(trace.path, query)
        if twin is not None:
            name = self._content.examples[twin].name
            reason = f"Decided by the added example {name}, which is identical to the query."
            return Explanation("correction", path, (name,), reason)
        agreeing = trace.objects[self._labels[trace.objects] == answer.label]
        examples = tuple(each.name for each in self.nearest(query, MOST_EXAMPLES, agreeing))
        rule = None
        if self._recipe.settings.kind == "table":
            rule = self._rules.write(query, trace, int(verdicts.shares[row].argmax()))
        doubt = _DOUBTS.get(answer.status)
        return Explanation(verdicts.decided_by[row], path, examples, trace.reason, rule, doubt)

    def nearest(
        self, query: Floats, count: int, among: Ints | None = None
    ) -> tuple[Neighbour, ...]:
        objects = np.arange(len(self._sources)) if among is None else among
        distances = self._distances(self._known, query)
        ranked = objects[np.argsort(distances[objects], kind="stable")]
        _, firsts = np.unique(self._sources[ranked], return_index=True)
        return tuple(
            Neighbour(
                self._content.examples[self._sources[at]].name,
                self._labels[at],
                float(distances[at]),
            )
            for at in ranked[np.sort(firsts)[:count]]
        )

    def _steps(self, path: Bitsets, query: Floats) -> tuple[Step, ...]:
        context, scale = self._content.context, self._recipe.model.scale
        met, missed = scale.met(query[None])[0], scale.missed(query[None])[0]
        intents = unpack(path, len(scale))
        gains = np.diff(intents, axis=0, prepend=False)
        extents = unpack(context.extents(path), len(context.objects))

        def named(attributes: Bools) -> tuple[str, ...]:
            return tuple(compress(context.attributes, attributes.tolist()))

        return tuple(
            Step(
                concept_id(bits),
                named(intent),
                int(np.count_nonzero(np.bincount(self._sources[extent]))),
                named(gained & met),
                named(gained & missed),
            )
            for bits, intent, gained, extent in zip(
                to_bytes(path), intents, gains, extents, strict=True
            )
        )
