"""Handing people's work on a lattice over to the lattice that replaces it.

"Work" is what people have put in by hand, which no source file can give back: the examples that
they added to a classifier, their reviews of sheets, and experts' answers in attribute exploration.
The new lattice takes over the work that still makes sense in it. What does not is listed with its
reason, so that the user can be asked before it is lost.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from latticedb.content import Content, Example
from latticedb.database.answers import ANSWERS, AnswerLog, carry_answers, pages_in
from latticedb.errors import DamagedError, InputError, WorkAtRiskError
from latticedb.messages import DISCARD, Progress, counted, some
from latticedb.serialise import to_builtins
from latticedb.store.notes import LINKS, Notes
from latticedb.store.protocol import Head
from latticedb.store.rows import as_json

if TYPE_CHECKING:
    from latticedb.database.client import Client
    from latticedb.formats.samples import Samples

REVIEWS = "review/"
"""The prefix of the key of each page's review."""
CAPTIONS = "caption/"
"""The prefix of the key of each caption, which says what sheet a review belongs to."""


@dataclass(frozen=True)
class LatticeData:
    """All that a lattice holds besides its concepts, which can be computed from the content."""

    content: Content
    notes: Notes = field(default_factory=Notes)

    @classmethod
    def stored(cls, client: Client, head: Head) -> LatticeData:
        """What the store holds. Damaged content counts as empty, so a backup can replace it."""
        content = _empty_content()
        with suppress(DamagedError):
            content = client.content(head.name)
        return cls(content, Notes.of(client.store.read(head, lambda tx: tx.notes())))


class Handover:
    """Carries people's work from an old lattice over to its replacement, in memory.

    `new` is then the replacement with that work. `kept` and `lost` are phrases for the user.
    """

    def __init__(self, old: LatticeData, new: LatticeData, progress: Progress) -> None:
        self.new = new
        self.kept: list[str] = []
        self.lost: list[str] = []
        self._old = old
        self._carry_added_examples(progress)
        self._carry_reviews()
        self._carry_captions()
        self._carry_answers()
        self._carry_links()
        self._carry_damaged_notes()

    def refuse_losses(self, discard: bool) -> None:
        """Raise `WorkAtRiskError` if work would be lost, unless the user agrees to `discard`."""
        if self.lost and not discard:
            raise WorkAtRiskError(
                f"This would lose {'; '.join(self.lost)}. Use another name, or give that "
                f"up with {DISCARD}."
            )

    @property
    def discarded_message(self) -> str:
        return f"Discarded {'; '.join(self.lost)}."

    def _carry_added_examples(self, progress: Progress) -> None:
        examples = _missing_added_examples(self._old.content, self.new.content)
        if not examples:
            return
        from latticedb.classify.training import Change

        try:
            samples = self._compatible_examples(examples)
            if samples.names:
                names = _free_names(self.new.content, samples)
                content = Change(samples, progress).apply(self.new.content, (), names).content
                self.new = replace(self.new, content=content)
                self.kept.append(counted(len(names), "added example"))
        except InputError as error:
            self._lose_examples(examples, str(error).rstrip("."))

    def _compatible_examples(self, examples: Sequence[Example]) -> Samples:
        """The examples that the new classifier lacks and can take. The others are listed as lost.

        It raises `InputError` if the new classifier is of another kind, and so can take none.
        """
        from latticedb.classify.recipe import Recipe
        from latticedb.formats.samples import Rows, subset

        old = self._old.content
        new = self.new.content
        if any(old.recipe.get(what) != new.recipe.get(what) for what in ("kind", "label")):
            raise InputError("the new lattice is not a classifier of the same thing")
        samples = Recipe.of(old).reader.restore(examples)
        if isinstance(samples, Rows):
            # The columns may have changed, so rows are compared as the new reader has them.
            examples = Recipe.of(new).reader.learn(samples)[1].examples
        present = {(example.label, example.raw) for example in new.examples}
        added = {example.name for example in added_examples(old)}
        originals = (one for one in old.without_copies().examples if one.name not in added)
        dropped_classes = {example.label for example in originals} - set(new.classes)

        missing = [one for one in examples if (one.label, one.raw) not in present]
        of_lost_classes = [one for one in missing if one.label in dropped_classes]
        conflicting = [
            one for one in missing if one not in of_lost_classes and _has_other_version(new, one)
        ]
        self._lose_examples(of_lost_classes, "the class is gone")
        self._lose_examples(conflicting, "the new lattice has another version")
        compatible = set(missing) - {*of_lost_classes, *conflicting}
        return subset(samples, np.array([one in compatible for one in examples]))

    def _lose_examples(self, examples: Sequence[Example], reason: str) -> None:
        if examples:
            names = some([example.name for example in examples], 3)
            self.lost.append(f"{counted(len(examples), 'added example')} ({names}: {reason})")

    def _carry_reviews(self) -> None:
        reviews = _missing_reviews(self._old.notes, self.new.notes)
        if not reviews:
            return
        if self.new.content.recipe.get("kind") != "symbols":
            lost = _reviews_phrase(len(reviews))
            self.lost.append(f"{lost} (the new lattice does not spot symbols)")
            return
        # An old review is taken only if it includes all of the new lattice's marks on that page.
        # Where each side has marks that the other lacks, they may contradict each other.
        new_notes = self.new.notes.sound
        compatible = {
            key: marks
            for key, marks in reviews.items()
            if _mark_set(new_notes.get(key)) <= _mark_set(marks)
        }
        if disputed := len(reviews) - len(compatible):
            lost = _reviews_phrase(disputed)
            self.lost.append(f"{lost} (the new lattice has other verdicts there)")
        if compatible:
            self.kept.append(_reviews_phrase(len(compatible)))
            self.new = replace(self.new, notes=Notes({**new_notes, **compatible}))

    def _carry_captions(self) -> None:
        old = self._old.notes.sound
        captions = {key: note for key, note in old.items() if key.startswith(CAPTIONS)}
        if captions and self.new.content.recipe.get("kind") == "symbols":
            self.new = replace(self.new, notes=Notes({**captions, **self.new.notes.sound}))

    def _carry_answers(self) -> None:
        old_log = _answer_log(self._old)
        if not old_log.answers:
            return
        carried = carry_answers(self._old.content, old_log, self.new.content, _answer_log(self.new))
        if carried.kept:
            self.kept.append(counted(carried.kept, "answer"))
            notes = self.new.notes.sound
            others = {key: note for key, note in notes.items() if not key.startswith(ANSWERS)}
            self.new = LatticeData(
                carried.content, Notes(others | to_builtins(carried.log.pages()))
            )
        for reason, count in carried.lost.items():
            self.lost.append(f"{counted(count, 'answer')} ({reason})")

    def _carry_links(self) -> None:
        """Keep the note that says which of the user's Neo4j nodes `link` has joined to concepts."""
        if links := self._old.notes.sound.get(LINKS):
            self.new = replace(self.new, notes=Notes({**self.new.notes.sound, LINKS: links}))

    def _carry_damaged_notes(self) -> None:
        """Nobody can tell what a damaged note held, so it stays until another takes its key."""
        undamaged = self.new.notes.sound
        damaged = {key: row for key, row in self._old.notes.damaged.items() if key not in undamaged}
        self.new = replace(self.new, notes=Notes(undamaged, damaged))


def work_lacking(old: LatticeData, new: LatticeData) -> list[str]:
    """The work that `old` holds and `new` does not, as a phrase for each kind."""
    phrases = []
    if examples := _missing_added_examples(old.content, new.content):
        phrases.append(counted(len(examples), "added example"))
    if reviews := _missing_reviews(old.notes, new.notes):
        phrases.append(_reviews_phrase(len(reviews)))
    if answers := _answer_log(old).missing_from(_answer_log(new)):
        phrases.append(counted(len(answers), "answer"))
    return phrases


def work_in(data: LatticeData) -> list[str]:
    """All the work that a lattice holds, as a phrase for each kind."""
    return work_lacking(data, LatticeData(_empty_content()))


def _empty_content() -> Content:
    return Content((), (), np.empty((0, 0), bool), np.empty((0, 0)))


def added_examples(content: Content) -> list[Example]:
    """The examples that were added to a classifier after its training, oldest first."""
    names = (name for addition in content.recipe.get("additions", ()) for name in addition)
    return [content.examples[content.places[name]] for name in names if name in content.places]


def _missing_added_examples(old: Content, new: Content) -> list[Example]:
    """The examples added to `old` that `new` lacks, when compared by class and raw bytes."""
    present = {(example.label, example.raw) for example in new.examples}
    return [one for one in added_examples(old) if (one.label, one.raw) not in present]


def _has_other_version(content: Content, example: Example) -> bool:
    """Whether the content has another version of the example, which `add` would overwrite.

    A row is identified by its id, an image that was cut from a sheet by its site (the page and the
    box), and any other image by its name.
    """
    if content.recipe["kind"] == "table":
        return content.recipe.get("id") is not None and example.name in content.places
    from latticedb.spotting.identity import examples_by_site, site_of

    site = site_of(example.raw)
    return example.name in content.places if site is None else site in examples_by_site(content)


def _free_names(content: Content, samples: Samples) -> tuple[str, ...]:
    """Unique names for the samples, whose old names may have passed to other examples."""
    from latticedb.formats.names import unique_names

    return unique_names([*content.places, *samples.names], lambda _: None)[len(content.places) :]


def _missing_reviews(old: Notes, new: Notes) -> dict[str, Any]:
    """The reviews in `old` that have a mark which `new` lacks."""
    return {
        key: marks
        for key, marks in old.sound.items()
        if key.startswith(REVIEWS) and not _mark_set(marks) <= _mark_set(new.sound.get(key))
    }


def _mark_set(review: Any) -> set[str]:
    """A stored review's marks as canonical JSON, so that reviews can be compared as sets."""
    return {as_json(dict(sorted(mark.items()))) for mark in review or ()}


def _reviews_phrase(count: int) -> str:
    return f"the review of {counted(count, 'page')}"


def _answer_log(data: LatticeData) -> AnswerLog:
    return AnswerLog.joined(pages_in(data.notes.sound))
