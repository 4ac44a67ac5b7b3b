"""Attribute exploration: which implication to ask about next, and which answers are consistent.

A question follows from the context and the accepted implications alone, so there is no position to
keep: answers may come from anyone, and be taken back in any order. Ganter and Obiedkov, "Conceptual
Exploration", Springer, 2016.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from latticedb.errors import InputError
from latticedb.fca.bitsets import named
from latticedb.fca.context import Context
from latticedb.fca.entailment import Implication, derive
from latticedb.fca.rules import Rule, implication_text
from latticedb.messages import some


class Question(NamedTuple):
    """Does everything that has the premise have the conclusion?"""

    premise: tuple[str, ...]
    conclusion: tuple[str, ...]

    def __str__(self) -> str:
        return implication_text(self.premise, self.conclusion)


def as_question(context: Context, given: Any) -> Question:
    """A question, a rule or a pair of names, with its sides disjoint and in the context's order."""
    match given:
        case (premise, conclusion) | Rule(premise=premise, conclusion=conclusion):
            having, entailed = map(context.attribute_set, (premise, conclusion))
        case _:
            raise InputError(f"A question is a premise and a conclusion, not {given!r}.")
    question = Question(*named(np.vstack([having, entailed & ~having]), context.attributes))
    if not question.conclusion:
        raise InputError(f"{question} asks nothing: its conclusion must add to its premise.")
    return question


def next_question(
    context: Context, basis: Sequence[Rule], accepted: Sequence[Question]
) -> Question | None:
    """The first of the context's canonical `basis` that does not follow from what is accepted.

    Short premises come first. A premise's subsets are then settled, so whatever is accepted belongs
    to the canonical basis of the whole domain.
    """
    settled = set(accepted)
    for rule in sorted(basis, key=lambda rule: len(rule.premise)):
        if (rule.premise, rule.conclusion) in settled:
            continue
        known, _ = derive(rule.premise, accepted)
        if conclusion := tuple(name for name in rule.conclusion if name not in known):
            return Question(tuple(name for name in context.attributes if name in known), conclusion)
    return None


def counterexamples(context: Context, implication: Implication) -> list[str]:
    """The objects that have the premise, but not all of the conclusion."""
    having, both = (
        context.extents(context.attribute_set(names))
        for names in (implication.premise, implication.premise + implication.conclusion)
    )
    return [] if (having == both).all() else [*named(having & ~both, context.objects)[0]]


def check_counterexample(
    name: str, attributes: set[str], question: Question, accepted: Iterable[Question]
) -> None:
    if lacking := [one for one in question.premise if one not in attributes]:
        raise InputError(f"{name!r} does not refute {question}: it lacks {some(lacking)}.")
    if attributes.issuperset(question.conclusion):
        raise InputError(f"{name!r} does not refute {question}: it has all of the conclusion.")
    for rule in accepted:
        lacking = [one for one in rule.conclusion if one not in attributes]
        if lacking and attributes.issuperset(rule.premise):
            raise InputError(
                f"{name!r} breaks {rule}, which was accepted: it lacks {some(lacking)}. "
                "Correct it, or take that answer back."
            )
