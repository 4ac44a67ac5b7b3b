"""Teaching a classifier from boxes on the sheets of a count, in steps that can be undone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from latticedb.classify.recipe import Recipe
from latticedb.classify.training import Change
from latticedb.content import Content, Example
from latticedb.database.changing import RemovedAndAdded, change_objects
from latticedb.database.connection import Database
from latticedb.database.reviews import digest_of, read_reviews
from latticedb.errors import InputError
from latticedb.explorer.counting import Lesson
from latticedb.formats.samples import Pictures
from latticedb.messages import some
from latticedb.options import NEGATIVE
from latticedb.spotting.examples import cut_example
from latticedb.spotting.identity import example_name, placed_among
from latticedb.spotting.trial import trouble_with


@dataclass(frozen=True)
class ExampleIdentity:
    """Enough of an example to tell whether it has been changed since."""

    name: str
    label: str | None
    digest: str

    @classmethod
    def of(cls, example: Example) -> Self:
        return cls(example.name, example.label, digest_of(example.raw))


@dataclass(frozen=True)
class ReplacedExample:
    """A whole example, and its position among those that are not synthetic copies."""

    example: Example
    position: int


@dataclass(frozen=True)
class TeachingStep:
    """What one act of teaching did, which is all that `undo` needs."""

    added: list[ExampleIdentity]
    replaced: list[ReplacedExample]


def teach(db: Database, name: str, lessons: Sequence[Lesson], first: bool = False) -> TeachingStep:
    """Add what is in the lessons' boxes, or train a classifier on it if they are the `first`."""
    if not lessons:
        raise InputError(
            "The review holds nothing more to learn. A class's last example stays even if it is "
            "rejected, so box another one first."
        )
    images = tuple(cut_example(lesson.sheet.open(), lesson.box) for lesson in lessons)
    pictures = Pictures(
        tuple(example_name(lesson.sheet.name, lesson.box) for lesson in lessons),
        tuple(lesson.label for lesson in lessons),
        images,
    )
    for lesson, example, image in zip(lessons, pictures.names, images, strict=True):
        if lesson.label != NEGATIVE and (trouble := trouble_with(image, lesson.sheet.open())):
            db._client.notify(trouble.notice([example]))
    if first:
        db.train(name, pictures)
        return TeachingStep(
            [ExampleIdentity.of(one) for one in _without_copies(db._client.content(name))], []
        )

    change = Change(pictures, db._client.progress)
    steps = []  # one for each attempt, of which the last is the one that was stored

    def revise(old: Content, removed: Sequence[str], names: Sequence[str]) -> tuple[Content, bool]:
        new, refitted = change.apply(old, removed, names)
        added = [ExampleIdentity.of(new.examples[new.places[one]]) for one in names]
        replaced = [
            ReplacedExample(example, position)
            for position, example in enumerate(_without_copies(old))
            if example.name in removed
        ]
        steps.append(TeachingStep(added, replaced))
        return new, refitted

    change_objects(db._client, name, lambda old: placed_among(old, pictures), revise)
    return steps[-1]


def undo(db: Database, name: str, step: TeachingStep) -> None:
    """Take out what the step added, and put back what it replaced. Later changes are not lost."""
    examples = [one.example for one in step.replaced]
    pictures = Pictures(
        tuple(example.name for example in examples),
        tuple(example.label for example in examples),
        tuple(example.raw for example in examples),
    )
    change = Change(pictures if examples else None, db._client.progress)

    def choose(old: Content) -> RemovedAndAdded:
        _require_unchanged(old, step)
        added = tuple(one.name for one in step.added)
        return added, placed_among(old.without(added), pictures)[1]

    def revise(old: Content, removed: Sequence[str], names: Sequence[str]) -> tuple[Content, bool]:
        new, refitted = change.apply(old, removed, names)
        positions = [one.position for one in step.replaced]
        return _restore_positions(new, names, positions), refitted

    change_objects(db._client, name, choose, revise)


def undo_first(db: Database, name: str, step: TeachingStep) -> None:
    """Drop the classifier that the step made, unless that would take other work with it."""
    _, content = db._client.load(name)
    _require_unchanged(content, step)
    if len(_without_copies(content)) > len(step.added) or read_reviews(db._client, name):
        raise InputError(f"{name!r} now holds more than that box, so it stays.")
    db.drop(name)


def _without_copies(content: Content) -> tuple[Example, ...]:
    return content.without_copies().examples


def _require_unchanged(content: Content, step: TeachingStep) -> None:
    present = {ExampleIdentity.of(example) for example in _without_copies(content)}
    if changed := [one.name for one in step.added if one not in present]:
        raise InputError(
            f"This step was not undone, because {some(changed)} has been changed or removed since."
        )


def _restore_positions(content: Content, names: Sequence[str], positions: Sequence[int]) -> Content:
    """The content with these examples back at their positions, which must ascend.

    The order matters, because spotting prefers a class's newest example.
    """
    if not names:
        return content
    # Only the real examples are reordered, among their own rows. Synthetic copies stay in theirs.
    slots = [row for row, example in enumerate(content.examples) if example.source is None]
    real_rows = [row for row in slots if content.examples[row].name not in names]
    for name, position in zip(names, positions, strict=True):
        real_rows.insert(position, content.places[name])
    moved = dict(zip(slots, real_rows, strict=True))
    rows = [moved.get(row, row) for row in range(len(content.examples))]
    examples = tuple(content.examples[row] for row in rows)
    return Recipe.of(content).content(examples, content.features[rows])
