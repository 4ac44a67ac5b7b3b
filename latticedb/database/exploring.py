"""Attribute exploration on a stored lattice, by any number of experts.

The answers are notes of the lattice. Each is checked against the others and stored, together with
its counterexample, in one transaction under the lattice's lock.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from latticedb.content import Content
from latticedb.database.answers import (
    ANSWERS,
    AnswerLog,
    ExpertAnswer,
    is_explorable,
    pages_in,
    with_object,
)
from latticedb.database.client import Client
from latticedb.database.open_store import OpenStore
from latticedb.errors import InputError, LimitError, NameTakenError, NotFoundError
from latticedb.fca.bitsets import named
from latticedb.fca.context import Context
from latticedb.fca.exploration import (
    Agenda,
    Evidence,
    ExpertQuestion,
    Theory,
    as_question,
    check_counterexample,
    counterexamples,
    relative_basis,
)
from latticedb.fca.implications import canonical_basis
from latticedb.fca.rules import AssociationRule
from latticedb.messages import some
from latticedb.options import File
from latticedb.store.lattice import StoredLattice
from latticedb.store.notes import Notes, write_note
from latticedb.store.protocol import Head, Transaction
from latticedb.store.revising import Revision

Expert: TypeAlias = Callable[[tuple[str, ...], tuple[str, ...]], tuple[str, Iterable[str]] | None]
Background: TypeAlias = File | Iterable[AssociationRule | tuple[Iterable[str], Iterable[str]]]


class _ExplorationState:
    """The experts' answers, checked against one revision of the context.

    `theory` holds the accepted implications, `evidence` the objects, and `agenda` the questions
    that are still open. Each answer is checked once for a revision, so a new answer does not cause
    the earlier ones to be checked again.
    """

    def __init__(self, content: Content, log: AnswerLog) -> None:
        self.content = content
        self.theory = Theory(content.context.attributes)
        self.overruled: list[ExpertAnswer] = []
        """Accepted once, but `add` has since brought an object that breaks them."""
        self.agenda: Agenda | None = None
        self.log = AnswerLog()
        self.evidence = Evidence(content.context)
        self.extend(log)

    def extend(self, log: AnswerLog) -> None:
        """Check and record the further answers of a log that starts with this state's."""
        kept = []
        for answer in log.answers[len(self.log.answers) :]:
            refuters = self.evidence.refuters(answer)
            if answer.counterexample is not None:
                # Drop the answer if its counterexample was removed, or no longer refutes it.
                # `refuters` has one bit for each object.
                place = self.content.places.get(answer.counterexample)
                if place is None or not refuters >> place & 1:
                    continue
            elif refuters:
                self.overruled.append(answer)
            else:
                self.theory.add(answer.question)
            kept.append(answer)
        self.log = AnswerLog((*self.log.answers, *kept), log.given)

    def take_in(self, content: Content) -> None:
        """Move on to content that has gained a counterexample, which breaks no accepted answer."""
        self.content = content
        self.evidence = Evidence(content.context)
        if self.agenda:
            self.agenda.take_in(self.evidence)

    def is_continued_by(self, content: Content, log: AnswerLog) -> bool:
        """Whether the content is this state's, and the log only appends answers to this state's."""
        own = self.log.answers
        return content is self.content and log.answers[: len(own)] == own


class _CachedLog(NamedTuple):
    """A log as it was last read or written, with the checksum of the notes that held it."""

    checksum: int | None
    pages: dict[str, AnswerLog]
    log: AnswerLog


_LogChange: TypeAlias = Callable[[_ExplorationState], tuple[AnswerLog, Content]]
"""Given the present state, it returns the log and the content that are to be stored."""


class Exploration:
    """One question at a time. Every call sees the answers that colleagues have given meanwhile.

    Give each thread its own.
    """

    def __init__(self, client: Client, name: str, discard: bool = False) -> None:
        self._client = client
        self._name = name
        self._discard = discard
        self._basis: tuple[Context, list[AssociationRule]] | None = None
        self._last_state: _ExplorationState | None = None
        self._cached = _CachedLog(None, {}, AnswerLog())
        state = self._current_state()
        for answer in state.overruled:
            found = counterexamples(state.content.context, answer)
            client.notify(f"Answer {answer} no longer counts, because of {some(found)}.")

    @property
    def attributes(self) -> tuple[str, ...]:
        return self._context.attributes

    @property
    def _context(self) -> Context:
        return self._client.content(self._name).context

    def answers(self) -> list[ExpertAnswer]:
        """Everyone's, oldest first."""
        return list(self._current_state().log.answers)

    def question(self) -> ExpertQuestion | None:
        """The next one, or None when all that holds in the context has been accepted."""
        state = self._current_state()
        if state.agenda is None:
            state.agenda = Agenda(state.evidence, self._basis_of)
        return state.agenda.next(state.theory)

    def basis(self) -> list[AssociationRule]:
        """The context's canonical basis, which is the domain's once no question is left.

        With background implications, it is the fewest that are needed besides those.
        """
        state = self._current_state()
        context = state.content.context
        background = [
            answer.question
            for answer in state.log.answers
            if answer.background and answer not in state.overruled
        ]
        return relative_basis(context, self._basis_of(context), background)

    def assume(self, background: Background) -> list[ExpertAnswer]:
        """Store implications that are known beforehand, all or none. Returns those that are new."""
        if isinstance(background, str | Path):
            from latticedb.formats.implications import read_implications

            background = read_implications(Path(background), self._client.notify)
        if not isinstance(background, Iterable):
            raise InputError(f"The background is a file or a list of pairs, not {background!r}.")
        context = self._context
        questions = dict.fromkeys(as_question(context, given) for given in background)

        def change(state: _ExplorationState) -> tuple[AnswerLog, Content]:
            log = state.log
            for question in questions:
                if found := counterexamples(state.content.context, question):
                    raise InputError(
                        f"{question} cannot be assumed: it is refuted by {some(found)}. "
                        "Correct the implication or the objects."
                    )
                if not state.theory.states(question):
                    log = log.plus(question, background=True)
            return log, state.content

        before, after = self._change(change)
        return list(after.answers[len(before.answers) :])

    def accept(self, question: ExpertQuestion) -> ExpertAnswer | None:
        """None, with a message, if it has been accepted or refuted, say by a colleague."""
        question = as_question(self._context, question)
        why_not_stored = ""

        def change(state: _ExplorationState) -> tuple[AnswerLog, Content]:
            nonlocal why_not_stored
            if found := counterexamples(state.content.context, question):
                why_not_stored = f"Not stored: {question} is refuted by {some(found)}."
            elif state.theory.states(question):
                why_not_stored = f"{question} has been accepted already."
            else:
                return state.log.plus(question), state.content
            return state.log, state.content

        before, after = self._change(change)
        if after is before:
            self._client.notify(why_not_stored)
            return None
        return after.answers[-1]

    def refute(
        self, question: ExpertQuestion, name: str, attributes: Iterable[str]
    ) -> ExpertAnswer | None:
        """Add a counterexample with all its attributes. None if a colleague has just done so."""
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A counterexample needs a name, which is text: not {name!r}.")
        context = self._context
        question = as_question(context, question)
        [given] = named(context.attribute_set(attributes), context.attributes)

        def change(state: _ExplorationState) -> tuple[AnswerLog, Content]:
            content = state.content
            check_counterexample(name, set(given), question, state.theory.implications)
            if name not in content.places:
                return state.log.plus(question, name), with_object(content, name, given)
            if content.context.intent_of(name) != given:
                raise NameTakenError(f"There is an object {name!r} already, with other attributes.")
            return state.log, content

        before, after = self._change(change)
        return None if after is before else after.answers[-1]

    def undo(self, number: int) -> ExpertAnswer:
        """Take back the answer with this number, and remove its counterexample."""

        def change(state: _ExplorationState) -> tuple[AnswerLog, Content]:
            log = state.log
            answer = next((one for one in log.answers if one.number == number), None)
            if answer is None:
                raise NotFoundError(f"{self._name!r} has no answer {number!r}.")
            content = state.content
            if answer.counterexample is not None:
                content = content.without([answer.counterexample])
            return replace(log, answers=tuple(one for one in log.answers if one != answer)), content

        before, _ = self._change(change)
        return next(one for one in before.answers if one.number == number)

    def _current_state(self) -> _ExplorationState:
        def read(lattice: StoredLattice) -> _ExplorationState:
            return self._client.store.read(lattice.head, lambda tx: self._read(tx, lattice.content))

        return self._client.on_newest(self._name, read)

    def _read(self, tx: Transaction, content: Content) -> _ExplorationState:
        """The state as this transaction sees it. What has not changed is not read again."""
        self._require_explorable(content)
        if self._cached.checksum is None or self._cached.checksum != tx.head.notes:
            notes = Notes.of(tx.notes(ANSWERS))
            pages = pages_in({key: notes.get(key) for key in (*notes.damaged, *notes.sound)})
            self._cached = _CachedLog(tx.head.notes, pages, AnswerLog.joined(pages))
        log = self._cached.log
        if self._last_state and self._last_state.is_continued_by(content, log):
            self._last_state.extend(log)
        else:
            self._last_state = _ExplorationState(content, log)
        return self._last_state

    def _change(self, change: _LogChange) -> tuple[AnswerLog, AnswerLog]:
        """Apply a change under the lattice's lock, and return the log before and after it."""

        def write(
            tx: Transaction, old: Content
        ) -> tuple[Head, _ExplorationState, AnswerLog, Content]:
            state = self._read(tx, old)
            after, new = change(state)
            if new is not old:
                removed = tuple(old.places.keys() - new.places.keys())
                Revision(old, new, removed, self._discard).write(tx)
            self._write_log(tx, after)
            return tx.head, state, after, new

        def attempt(lattice: StoredLattice) -> tuple[AnswerLog, AnswerLog]:
            old = lattice.content
            head, state, after, new = self._client.store.write(
                lattice.head, lambda tx: write(tx, old)
            )
            if len(new.examples) > len(old.examples):
                self._client.remember(head, new)
                state.take_in(new)
            return state.log, after

        return self._client.exclusively(self._name, attempt)

    def _write_log(self, tx: Transaction, log: AnswerLog) -> None:
        """Write the pages that differ from those which this transaction has read."""
        stored = self._cached.pages
        pages = log.pages()
        for key in stored.keys() | pages.keys():
            if pages.get(key) != stored.get(key):
                write_note(tx, key, pages.get(key))
        # If the commit fails, the store never shows this checksum, and the log is read again.
        self._cached = _CachedLog(tx.head.notes, pages, log)

    def _require_explorable(self, content: Content) -> None:
        if not is_explorable(content):
            raise InputError(
                f"The attributes of {self._name!r} are computed, so an object cannot be given by "
                "them. Export it as .cxt, build a lattice from that, and explore this one."
            )

    def _basis_of(self, context: Context) -> list[AssociationRule]:
        """The context's canonical basis. The last one is cached, since it can take long to find."""
        if self._basis is None or self._basis[0] is not context:
            try:
                self._basis = context, canonical_basis(context, progress=self._client.progress)
            except LimitError as error:
                raise LimitError(
                    f"{self._name!r} is too large to explore. Take fewer attributes."
                ) from error
        return self._basis[1]


def explore(
    self: OpenStore,
    name: str,
    expert: Expert,
    *,
    background: Background | None = None,
    discard: bool = False,
) -> list[AssociationRule]:
    """Ask about each implication that is still open, and return the canonical basis.

    Every answer is stored at once, so after an exception a new call goes on from there. A
    counterexample that does not refute its question, or breaks an accepted one, is an `InputError`.

    Args:
        expert: Called as `expert(premise, conclusion)`, with tuples of attributes. It returns None
            to accept, or a counterexample as `(name, attributes)`.
        background: Implications that are known beforehand, as pairs `(premise, conclusion)` or a
            text file. They are stored, what follows from them is not asked, and the basis returned
            holds only what is needed besides them.
        discard: As for `exploration`.
    """
    if not callable(expert):
        raise InputError(f"An expert is a function of a premise and a conclusion, not {expert!r}.")
    steps = exploration(self, name, discard=discard)
    if background is not None:
        steps.assume(background)
    while question := steps.question():
        match expert(*question):
            case None:
                steps.accept(question)
            case (counterexample, attributes):
                steps.refute(question, counterexample, attributes)
            case other:
                raise InputError(f"An expert returns None or (name, attributes), not {other!r}.")
    return steps.basis()


def exploration(self: OpenStore, name: str, *, discard: bool = False) -> Exploration:
    """Attribute exploration step by step.

    It has `question()`, `accept(question)`, `refute(question, name, attributes)`, `answers()`,
    `assume(background)`, `undo(number)` and `basis()`.

    Args:
        discard: Give up what others have put on concepts and edges that cease to exist when a
            counterexample comes or goes, instead of refusing.
    """
    return Exploration(self._client, name, discard)
