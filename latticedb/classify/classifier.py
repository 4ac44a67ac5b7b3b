"""From queries to answers, each with a confidence and a status."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify.answer import Answer, Status
from latticedb.classify.explaining import Explainer
from latticedb.classify.model import Verdicts
from latticedb.classify.readers import Unfamiliarity
from latticedb.classify.recipe import Recipe, labelled
from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.fca.lattice import Lattice
from latticedb.formats.samples import Samples
from latticedb.messages import Progress, silent

LEAST_CONFIDENCE = 0.75
"""Below this share an answer is ambiguous: its odds are then worse than three to one."""
_CANDIDATES_SHARE = 0.95
"""The candidates are the fewest classes that together have this share."""


class _Loaded:
    """What is worked out once for a content. It must not hold the content, or that would stay."""

    def __init__(self, content: Content) -> None:
        self.recipe = Recipe.of(content)
        if not content.examples:
            raise InputError("This classifier has no examples left. Add some with `latticedb add`.")
        self.training, self.labels = labelled(
            self.recipe.reader, content.examples, content.features, self.recipe.settings
        )
        self.corrections: dict[bytes, list[int]] | None = None

    @cached_property
    def unfamiliarity(self) -> Unfamiliarity:
        return self.recipe.reader.unfamiliarity(self.training, self.recipe.settings.borrowed)


_LOADED = WeakKeyDictionary[Content, _Loaded]()


class Classifier:
    """A lattice's content, ready to classify. No answer depends on the rest of its batch.

    A second one of the same content costs nothing.
    """

    def __init__(self, content: Content) -> None:
        if content not in _LOADED:
            _LOADED[content] = _Loaded(content)
        self.content, self._loaded = content, _LOADED[content]
        self.recipe, self.training = self._loaded.recipe, self._loaded.training
        self.labels = self._loaded.labels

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
        """`lattice` is this content's, perhaps a stored one; `top` asks for nearest examples."""
        queries = self.recipe.reader.read(samples, progress)
        answers = {
            at: Answer(samples.names[at], None, 0.0, Status.UNKNOWN, fault)
            for at, fault in queries.faults.items()
        }
        if readable := [at for at in range(len(samples.names)) if at not in answers]:
            features = queries.features[readable]
            if lattice is None:
                lattice = Lattice(self.content.context, self.content.min_support)
            verdicts = self.recipe.model.decide(
                self.training, lattice, self.training.comparable(features, self.recipe.model.scale)
            )
            unfamiliarity = verdicts.unfamiliarity
            if unfamiliarity is None:
                unfamiliarity = self._loaded.unfamiliarity(
                    features, queries.unfamiliarity[readable]
                )
            for row, at in enumerate(readable):
                answer = self._judge(samples.names[at], verdicts, row, unfamiliarity[row])
                answer = replace(
                    answer,
                    decided_by=verdicts.decided_by[row],
                    candidates=self._candidates(verdicts, row),
                )
                shares, twin = verdicts.shares[row], None
                if twins := self._overruling(answer, queries.fingerprints[at]):
                    answer, shares, twin = self._corrected(answer.input, twins)
                if probabilities:
                    by_class = dict(zip(self.labels, shares.tolist(), strict=True))
                    answer = replace(answer, probabilities=by_class)
                if explain:
                    why = self._explainer.explain(answer, features[row], verdicts, row, twin)
                    answer = replace(answer, explanation=why)
                if top:
                    answer = replace(answer, nearest=self._explainer.nearest(features[row], top))
                answers[at] = answer
        return [answers[at] for at in range(len(samples.names))]

    def _judge(self, name: str, verdicts: Verdicts, row: int, unfamiliarity: float) -> Answer:
        shares = verdicts.shares[row]
        best = int(self.training.favoured(shares))
        label, confidence = self.labels[best], float(shares[best])
        if unfamiliarity > 1:
            if not verdicts.calibrated:  # the shares say only which class is least unlike it
                confidence = float(confidence / 2 / unfamiliarity)
            return Answer(name, label, confidence, Status.UNKNOWN)
        return Answer(name, label, confidence, _status(confidence))

    def _candidates(self, verdicts: Verdicts, row: int) -> tuple[str, ...]:
        shares = verdicts.shares[row]
        order = np.argsort(-shares, kind="stable")
        if verdicts.candidates is None:
            order = order[: 1 + np.searchsorted(shares[order].cumsum(), _CANDIDATES_SHARE)]
        else:
            order = order[verdicts.candidates[row, order]]
        if self.training.class_weights is not None:  # the label need not be the likeliest class
            best = int(self.training.favoured(shares))
            order = np.append(best, order[order != best])
        return tuple(self.labels[code] for code in order)

    def _overruling(self, answer: Answer, fingerprint: bytes) -> list[int]:
        """The added examples that are this very query, unless it is accepted as their class."""
        if self._loaded.corrections is None:
            self._loaded.corrections = self._corrections()
        twins = self._loaded.corrections.get(fingerprint, [])
        if twins and answer.status is Status.ACCEPTED:
            return [] if self.content.examples[twins[0]].label == answer.label else twins
        return twins

    def _corrected(self, name: str, twins: list[int]) -> tuple[Answer, Floats, int]:
        """The answer, each class's share and the example that speaks. Twins may disagree."""
        classes = self.training.classes[twins]
        shares = np.bincount(classes, minlength=len(self.labels)) / len(twins)
        candidates = tuple(dict.fromkeys(self.labels[code] for code in classes))
        confidence = float(shares[classes[0]])
        answer = Answer(name, candidates[0], confidence, _status(confidence))
        return replace(answer, decided_by="correction", candidates=candidates), shares, twins[0]

    def _corrections(self) -> dict[bytes, list[int]]:
        """By fingerprint, the examples of the latest add that has it: its majority's first."""
        examples, corrections = self.content.examples, dict[bytes, list[int]]()
        for names in self.recipe.settings.additions:
            places = self.content.places
            added = [places[name] for name in names if name in places]
            prints = self.recipe.reader.fingerprints([examples[at] for at in added])
            votes = Counter(zip(prints, self.training.classes[added], strict=True))
            ranked = sorted(
                zip(prints, added, strict=True),
                key=lambda pair: votes[pair[0], self.training.classes[pair[1]]],
            )
            twins = defaultdict[bytes, list[int]](list)
            for fingerprint, at in reversed(ranked):
                twins[fingerprint].append(at)
            corrections.update(twins)
        return corrections

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.content, self.recipe, self.training, self.labels)


def _status(confidence: float) -> Status:
    return Status.ACCEPTED if confidence >= LEAST_CONFIDENCE else Status.AMBIGUOUS
