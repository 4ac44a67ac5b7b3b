"""What decided an answer, in the user's own examples, columns and units."""

from collections.abc import Iterator
from itertools import compress, islice

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints
from latticedb.classify.answer import Answer, Explanation, Neighbour, Status, Step
from latticedb.classify.model import TrainingSet, Verdicts
from latticedb.classify.recipe import METHODS, Recipe
from latticedb.classify.rules import RuleWriter
from latticedb.content import Content
from latticedb.fca.bitsets import to_bytes, unpack
from latticedb.fca.concept import concept_id
from latticedb.scaling.columns import format_number

MOST_EXAMPLES = 10
_MOST_ODDITIES = 3
_THIN = "Ambiguous: the examples reached are too few, or fit it too loosely."


class Explainer:
    """A synthetic copy is shown, and counted, as the example that it was made from."""

    def __init__(
        self, content: Content, recipe: Recipe, known: TrainingSet, labels: list[str]
    ) -> None:
        self._content, self._recipe, self._known = content, recipe, known
        self._labels = np.array([example.label for example in content.examples], object)
        self._classes = labels
        self._distances = METHODS[recipe.settings.method].distances
        self._rules = RuleWriter(known, recipe.model.scale, recipe.reader.columns, labels)

    def explain(
        self, answer: Answer, query: Floats, verdicts: Verdicts, row: int, twin: int | None
    ) -> Explanation:
        """`twin` is the added example that overruled the verdict in `row`, if one did."""
        trace = verdicts.trace(row)
        given, query = query, self._known.comparable(query)
        path = self._steps(trace.path, query)
        if twin is not None:
            name = self._content.examples[twin].name
            reason = f"Decided by the added example {name}, which is identical to the query."
            return Explanation("correction", path, (name,), reason)
        agreeing = trace.objects[self._labels[trace.objects] == answer.label]
        examples = tuple(each.name for each in self.nearest(given, MOST_EXAMPLES, agreeing))
        rule = None
        if self._recipe.settings.kind == "table":
            rule = self._rules.write(query, trace, int(verdicts.shares[row].argmax()))
        doubt = None
        if answer.status is Status.UNKNOWN:
            doubt = self._strangeness(given)
        elif answer.status is Status.AMBIGUOUS:
            unanimous = trace.on_path and len(agreeing) == len(trace.objects)
            doubt = _THIN if unanimous else self._rivalry(verdicts.shares[row])
        return Explanation(verdicts.decided_by[row], path, examples, trace.reason, rule, doubt)

    def nearest(
        self, query: Floats, count: int, among: Ints | None = None
    ) -> tuple[Neighbour, ...]:
        objects = np.arange(len(self._content.sources)) if among is None else among
        distances = self._distances(self._known, query)
        ranked = objects[np.argsort(distances[objects], kind="stable")]
        _, firsts = np.unique(self._content.sources[ranked], return_index=True)
        return tuple(
            Neighbour(
                self._content.examples[self._content.sources[at]].name,
                self._labels[at],
                float(distances[at]),
            )
            for at in ranked[np.sort(firsts)[:count]]
        )

    def _rivalry(self, shares: Floats) -> str:
        rival = np.argsort(-shares, kind="stable")[1]
        return f"Ambiguous: it may also be {self._classes[rival]} ({shares[rival]:.2f})."

    def _strangeness(self, query: Floats) -> str:
        doubt = "Unknown: it is unlike every example, so the label is only a guess."
        if self._recipe.settings.kind != "table":
            return doubt
        if np.isnan(query).all():
            return "Unknown: the row is empty, so the label is only a guess."
        return " ".join([doubt, *islice(self._oddities(query), _MOST_ODDITIES)])

    def _oddities(self, query: Floats) -> Iterator[str]:
        """The row's values that lie outside all that the examples have, the oddest first."""
        known, columns = self._known, self._recipe.reader.columns
        low, high = np.fmin.reduce(known.features), np.fmax.reduce(known.features)
        beyond = np.maximum(low - query, query - high) * known.weights
        for at in np.argsort(-beyond, kind="stable")[: np.count_nonzero(beyond > 0)]:
            if known.categorical[at]:
                yield f"No example has this {columns[at].name}."
            else:
                value, least, most = map(format_number, (query[at], low[at], high[at]))
                yield f"Its {columns[at].name} is {value}; the examples have {least} to {most}."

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
                int(np.count_nonzero(np.bincount(self._content.sources[extent]))),
                named(gained & met),
                named(gained & missed),
            )
            for bits, intent, gained, extent in zip(
                to_bytes(path), intents, gains, extents, strict=True
            )
        )
