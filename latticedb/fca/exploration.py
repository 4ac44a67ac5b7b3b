"""Attribute exploration: which implication to ask about next, and which answers are consistent.

A question follows from the context and the accepted implications alone. So nothing but the answers
needs to be stored: they may come from anyone, and be taken back in any order. An `Agenda` only
saves work from one question to the next, and a new one is made when an answer is taken back.

Three types stand for implications. An `ExpertQuestion` is just a premise and a conclusion, whether
it is still open or has been accepted. An `AssociationRule` also has a support in some context.
`Implication` is the protocol that both follow.

Ganter and Obiedkov, "Conceptual Exploration", Springer, 2016.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from latticedb.errors import InputError
from latticedb.fca.bitsets import named, to_integers
from latticedb.fca.context import Context
from latticedb.fca.entailment import Implication
from latticedb.fca.implications import ranked_implications
from latticedb.fca.rules import AssociationRule, implication_text
from latticedb.messages import some


class ExpertQuestion(NamedTuple):
    """Does everything that has the premise have the conclusion?"""

    premise: tuple[str, ...]
    conclusion: tuple[str, ...]

    def __str__(self) -> str:
        return implication_text(self.premise, self.conclusion)


def as_question(context: Context, given: Any) -> ExpertQuestion:
    """A question, a rule or a pair of names, with its sides disjoint and in the context's order."""
    match given:
        case (premise, conclusion) | AssociationRule(premise=premise, conclusion=conclusion):
            having, entailed = map(context.attribute_set, (premise, conclusion))
        case _:
            raise InputError(f"A question is a premise and a conclusion, not {given!r}.")
    question = ExpertQuestion(*named(np.vstack([having, entailed & ~having]), context.attributes))
    if not question.conclusion:
        raise InputError(f"{question} asks nothing: its conclusion must add to its premise.")
    return question


class Evidence:
    """A context's columns as integers, for testing many implications one at a time."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._all_objects = (1 << context.shape[0]) - 1
        self._columns = dict(zip(context.attributes, to_integers(context.columns), strict=True))

    def extent(self, attributes: Iterable[str]) -> int:
        """Return the objects that have all these attributes, as an integer with a bit for each."""
        objects = self._all_objects
        for name in attributes:
            objects &= self._columns[name]
        return objects

    def refuters(self, implication: Implication) -> int:
        """Return the implication's counterexamples, as an integer with a bit for each object."""
        return self.extent(implication.premise) & ~self.extent(implication.conclusion)

    def consequences(self, premise: tuple[str, ...]) -> tuple[str, ...]:
        """The other attributes that every object with the premise has."""
        extent = self.extent(premise)
        shared = (name for name, column in self._columns.items() if column & extent == extent)
        return tuple(name for name in shared if name not in premise)

    def ranked(self, premises: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
        """Sort premises by falling support, and then in lectic order.

        Each attribute weighs a power of two, and the rarest weighs most. So of two premises, the
        one without the rarest attribute in which they differ comes first.
        """
        rarest_first = sorted(self._columns, key=lambda name: self._columns[name].bit_count())
        weights = {name: 1 << place for place, name in enumerate(reversed(rarest_first))}

        def rank(premise: tuple[str, ...]) -> tuple[int, int]:
            return -self.extent(premise).bit_count(), sum(weights[name] for name in premise)

        return sorted(premises, key=rank)


class Theory:
    """A list of implications, used as a closure operator on sets of attributes.

    A subset of the implications is held as an integer, with a bit for each.
    """

    def __init__(self, attributes: Sequence[str]) -> None:
        self.implications: list[ExpertQuestion] = []
        self._stated: set[tuple[tuple[str, ...], tuple[str, ...]]] = set()
        # For each attribute, the set of the implications that need it, and of those that give it.
        self._needing = dict.fromkeys(attributes, 0)
        self._giving = dict.fromkeys(attributes, 0)

    def add(self, implication: ExpertQuestion) -> None:
        bit = 1 << len(self.implications)
        self.implications.append(implication)
        self._stated.add(implication)
        for name in implication.premise:
            self._needing[name] |= bit
        for name in implication.conclusion:
            self._giving[name] |= bit

    def states(self, implication: Implication) -> bool:
        """Whether exactly this implication was added. One that merely follows does not count."""
        return (implication.premise, implication.conclusion) in self._stated

    def closure(self, attributes: Iterable[str]) -> tuple[str, ...]:
        """All that follows from these attributes, in the context's order."""
        known = set(attributes)
        missing = [name for name in self._giving if name not in known]
        while True:
            # An implication applies unless its premise needs an attribute that is still missing.
            blocked = 0
            for name in missing:
                blocked |= self._needing[name]
            applying = ~blocked
            remaining = [name for name in missing if not self._giving[name] & applying]
            if len(remaining) == len(missing):
                break
            missing = remaining
        lacking = set(missing)
        return tuple(name for name in self._giving if name not in lacking)


class Agenda:
    """The open questions: what holds in a context but does not follow from accepted implications.

    The next question is the one whose premise is smallest once it is closed under them. Its subsets
    are then settled, so what is accepted belongs to the canonical basis of the whole domain. If
    some were given beforehand, it is the basis relative to those: Stumme, "Attribute exploration
    with background implications and exceptions", 1996.

    Questions come in rounds, one for each size of premise. A counterexample can settle a premise,
    but never opens another of this size or less. So the round goes on, and only the next round
    needs the new context's basis.
    """

    def __init__(
        self, evidence: Evidence, basis_of: Callable[[Context], Sequence[AssociationRule]]
    ) -> None:
        self._evidence = evidence
        self._basis_of = basis_of
        self._round: deque[tuple[str, ...]] = deque()
        self._heap: list[tuple[int, int, AssociationRule]] | None = None
        """The basis, by a lower bound on each closed premise's size. None until it is needed."""

    def take_in(self, evidence: Evidence) -> None:
        """Go on in a context that has gained objects, which respect all that was accepted."""
        self._evidence = evidence
        self._round = deque(evidence.ranked(self._round))
        self._heap = None

    def next(self, accepted: Theory) -> ExpertQuestion | None:
        """Return the next question, or None if the exploration is complete.

        `accepted` may have gained implications since the last call, but must have lost none.
        """
        while self._round or self._begin_round(accepted):
            premise = self._round[0]
            is_closed = len(accepted.closure(premise)) == len(premise)
            if is_closed and (conclusion := self._evidence.consequences(premise)):
                return ExpertQuestion(premise, conclusion)
            self._round.popleft()
        return None

    def _begin_round(self, accepted: Theory) -> bool:
        """Gather the smallest open premises, and return whether there are any."""
        if self._heap is None:
            basis = self._basis_of(self._evidence.context)
            self._heap = sorted((len(rule.premise), at, rule) for at, rule in enumerate(basis))
        premises: set[tuple[str, ...]] = set()
        smallest = 0
        while self._heap and (not premises or self._heap[0][0] == smallest):
            smallest, place, rule = heapq.heappop(self._heap)
            if accepted.states(rule):
                continue
            premise = accepted.closure(rule.premise)
            if set(premise).issuperset(rule.conclusion):
                continue
            if len(premise) == smallest:
                premises.add(premise)
            # If the rule is still open after this round, its closed premise will have grown.
            heapq.heappush(self._heap, (max(len(premise), smallest + 1), place, rule))
        self._round = deque(self._evidence.ranked(premises))
        return bool(premises)


def relative_basis(
    context: Context, basis: Sequence[AssociationRule], background: Iterable[ExpertQuestion]
) -> list[AssociationRule]:
    """The fewest implications that give all of the `basis`, together with the `background`."""
    theory = Theory(context.attributes)
    for implication in background:
        theory.add(implication)
    if not theory.implications:
        return list(basis)
    agenda = Agenda(Evidence(context), lambda _: basis)
    found = []
    while question := agenda.next(theory):
        theory.add(question)
        found.append(question)
    if not found:
        return []
    premises = np.vstack([context.attribute_set(one.premise) for one in found])
    conclusions = np.vstack([context.attribute_set(one.conclusion) for one in found])
    return ranked_implications(context, premises, conclusions)


def counterexamples(context: Context, implication: Implication) -> list[str]:
    """Return the names of the objects that have the premise, but not all of the conclusion."""
    having, both = (
        context.extents(context.attribute_set(names))
        for names in (implication.premise, implication.premise + implication.conclusion)
    )
    return [] if (having == both).all() else [*named(having & ~both, context.objects)[0]]


def check_counterexample(
    name: str, attributes: set[str], question: ExpertQuestion, accepted: Iterable[ExpertQuestion]
) -> None:
    """Refuse an object that does not refute the question, or that breaks an accepted answer."""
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
