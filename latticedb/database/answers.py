"""Experts' answers in attribute exploration, and how they pass to a replacement of the lattice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from latticedb.content import Content, Example
from latticedb.fca.bitsets import unpack
from latticedb.fca.crosses import stacked
from latticedb.fca.exploration import ExpertQuestion, counterexamples
from latticedb.messages import some
from latticedb.serialise import from_builtins

ANSWERS = "exploration"
"""The prefix of the keys of the notes that hold the pages of a lattice's `AnswerLog`."""
_ANSWERS_PER_PAGE = 50  # a new answer rewrites the last page alone


@dataclass(frozen=True)
class ExpertAnswer:
    """The implication was accepted, unless there is a `counterexample`: an object's name.

    A `background` implication was given beforehand, and never asked about.
    """

    number: int
    premise: tuple[str, ...]
    conclusion: tuple[str, ...]
    counterexample: str | None = None
    background: bool = False

    @property
    def question(self) -> ExpertQuestion:
        return ExpertQuestion(self.premise, self.conclusion)

    def __str__(self) -> str:
        verdict = "yes" if self.counterexample is None else f"no, {self.counterexample}"
        return f"{self.number}. {self.question}: {'background' if self.background else verdict}"


@dataclass(frozen=True)
class AnswerLog:
    """The experts' answers, oldest first.

    `given` counts the answers that were taken back too, so that no number is used twice.
    """

    answers: tuple[ExpertAnswer, ...] = ()
    given: int = 0

    @classmethod
    def joined(cls, pages: Mapping[str, AnswerLog]) -> AnswerLog:
        """The whole log from its stored pages."""
        answers = tuple(answer for key in sorted(pages) for answer in pages[key].answers)
        return cls(answers, max((page.given for page in pages.values()), default=0))

    def pages(self) -> dict[str, AnswerLog]:
        """The log as it is stored, by the keys of its notes. The last page keeps the count."""
        starts = range(0, max(len(self.answers), 1), _ANSWERS_PER_PAGE)
        return {
            f"{ANSWERS}/{start:09}" if start else ANSWERS: AnswerLog(
                self.answers[start : start + _ANSWERS_PER_PAGE],
                self.given if start == starts[-1] else 0,
            )
            for start in starts
        }

    def plus(
        self, question: ExpertQuestion, counterexample: str | None = None, background: bool = False
    ) -> AnswerLog:
        """The log with one more answer, which gets the next number."""
        answer = ExpertAnswer(self.given + 1, *question, counterexample, background)
        return AnswerLog((*self.answers, answer), answer.number)

    def missing_from(self, other: AnswerLog) -> list[ExpertAnswer]:
        """The answers that the other log lacks, whatever their numbers there."""
        known = {_meaning(answer) for answer in other.answers}
        return [answer for answer in self.answers if _meaning(answer) not in known]


def pages_in(notes: Mapping[str, Any]) -> dict[str, AnswerLog]:
    """The pages of answers among a lattice's notes. Format 2 has all its answers on one."""
    keys = (key for key in notes if key.startswith(ANSWERS))
    return {key: from_builtins(AnswerLog, notes[key]) for key in keys}


def _meaning(answer: ExpertAnswer) -> tuple[frozenset[str], frozenset[str], str | None]:
    """What an answer says, whatever its number and the order of its attributes."""
    return frozenset(answer.premise), frozenset(answer.conclusion), answer.counterexample


class CarriedAnswers(NamedTuple):
    """The new content with the counterexamples, its log, and the answers lost for each reason."""

    content: Content
    log: AnswerLog
    kept: int
    lost: Counter[str]


def carry_answers(old: Content, old_log: AnswerLog, new: Content, log: AnswerLog) -> CarriedAnswers:
    """Add to `new` and its `log` those of the old answers that still make sense."""
    keeps_numbers = not log.answers  # otherwise the old numbers could clash with the new log's
    kept = 0
    lost: Counter[str] = Counter()
    for answer in old_log.missing_from(log):
        name = answer.counterexample
        # An answer lapses when its counterexample is removed or changed, so that is no loss. If the
        # old content is damaged, it has no examples by which to tell.
        if name is not None and old.examples and name not in counterexamples(old.context, answer):
            continue
        if reason := _reason_to_drop(answer, old, new):
            lost[reason] += 1
            continue
        if name is not None and name not in new.places:
            attributes = set(old.context.intent_of(name)) & set(new.context.attributes)
            new = with_object(new, name, attributes)
        if keeps_numbers:
            log = AnswerLog((*log.answers, answer), old_log.given)
        else:
            log = log.plus(answer.question, name, answer.background)
        kept += 1
    return CarriedAnswers(new, log, kept, lost)


def _reason_to_drop(answer: ExpertAnswer, old: Content, new: Content) -> str | None:
    """Why the answer would mean nothing, or something else, in the new content."""
    if not is_explorable(new):
        return "the new lattice's attributes are computed"
    attributes = set(new.context.attributes)
    if gone := sorted({*answer.premise, *answer.conclusion} - attributes):
        return f"there is no attribute {some(gone)} now"
    name = answer.counterexample
    if name is None:
        return None
    if name in new.places:
        refutes = name in counterexamples(new.context, answer)
        return None if refutes else f"the new {name!r} is no counterexample"
    if name not in old.places:
        return "the counterexample is damaged"
    if unasked := sorted(attributes - set(old.context.attributes)):
        return f"nobody has said whether the counterexample has {some(unasked)}"
    return None


def is_explorable(content: Content) -> bool:
    """Whether an object can be given by its attributes, which it cannot if they are computed."""
    return "method" not in content.recipe and not content.recipe.get("scales")


def with_object(content: Content, name: str, attributes: Iterable[str]) -> Content:
    """The content with one more object, which has these attributes."""
    row = unpack(content.context.attribute_set(attributes), len(content.attributes))
    return replace(
        content,
        examples=(*content.examples, Example(name)),
        cells=stacked([content.cells, row], len(content.attributes)),
        features=np.empty((len(content.examples) + 1, 0)),
    )
