"""Removing objects and classes, and renaming classes. Reviews change in the same transaction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from latticedb.content import Content
from latticedb.database import upkeep
from latticedb.database.changing import RemovedAndAdded, change_objects
from latticedb.database.client import Client, Revise
from latticedb.database.open_store import OpenStore
from latticedb.database.results import Info
from latticedb.errors import InputError, NotFoundError
from latticedb.formats.names import clean_text
from latticedb.messages import counted, quoted, some
from latticedb.options import NEGATIVE, Names, as_list
from latticedb.store.notes import Notes

_CLASSES_LISTED = 12  # in an error message, to help with a misspelt one; more are only counted


def rename(
    self: OpenStore, name: str, class_name: str, new_name: str, *, discard: bool = False
) -> Info:
    """Give a class another name, in its examples and in every review.

    Args:
        class_name: The class as it is called now.
        new_name: If another class has this name, the two are merged.
        discard: Give up what others have put on concepts that cease to exist, instead of refusing.
    """
    client = self._client
    new = clean_text(str(new_name))
    if new in ("", NEGATIVE):
        raise InputError("The class has no name. Give it one.")
    known = _classes(client, name)
    old = _known_class(name, class_name, known)
    if old == NEGATIVE:
        raise InputError("False hits are no class. Add the examples again under a class instead.")
    if old == new:
        return upkeep.info(self, name)

    def revise(content: Content, *_: Sequence[str]) -> tuple[Content, bool]:
        from latticedb.classify.renaming import with_class_renamed

        return with_class_renamed(content, old, new, client.progress)

    def update_notes(notes: Notes) -> Notes:
        return _with_reviews_relabelled(notes, {old: new})

    head, _ = change_objects(client, name, lambda _: ((), ()), revise, discard, update_notes)
    verb = "Merged {} into {}." if new in known else "Renamed {} to {}."
    client.notify(verb.format(quoted(old), quoted(new)))
    return Info.of(head)


def remove(
    self: OpenStore,
    name: str,
    objects: Names = (),
    *,
    class_name: Names = (),
    discard: bool = False,
) -> Info:
    """Take objects out, and their synthetic copies with them.

    Args:
        objects: Their names, as the method `objects` gives them.
        class_name: Take out these classes instead: their examples, and reviews' verdicts on them.
        discard: Give up what others have put on concepts that cease to exist, instead of refusing.
    """
    client = self._client
    names = tuple(dict.fromkeys(as_list(objects)))
    labels = as_list(class_name)
    if names and labels:
        raise InputError("Remove either objects or classes, not both at once.")
    if labels:
        return _remove_classes(client, name, labels, discard)

    def choose(old: Content) -> RemovedAndAdded:
        present = set(old.without_copies().context.objects)
        if missing := [one for one in names if one not in present]:
            raise NotFoundError(
                f"{name!r} has no object {some(missing)}: `latticedb objects` shows the names."
            )
        return names, ()

    head, _ = change_objects(client, name, choose, _unlearning(client), discard)
    client.notify(f"Removed {counted(len(names), 'object')}.")
    return Info.of(head)


def _unlearning(client: Client) -> Revise:
    """A `Revise` that removes objects. A classifier also updates its model."""

    @cache  # so that another attempt can use what the first one learnt
    def unlearn() -> Revise:
        from latticedb.classify.training import Change

        return Change(progress=client.progress).apply

    def revise(old: Content, removed: Sequence[str], added: Sequence[str]) -> tuple[Content, bool]:
        if "method" in old.recipe:
            return unlearn()(old, removed, added)
        return old.without(removed), False

    return revise


def _remove_classes(client: Client, name: str, given: Sequence[str], discard: bool) -> Info:
    """Take out the classes' examples, and the verdicts on them."""
    known = _classes(client, name)
    labels = [*dict.fromkeys(_known_class(name, one, known) for one in given)]
    removed: list[str] = []

    def choose(content: Content) -> RemovedAndAdded:
        examples = content.without_copies().examples
        removed[:] = [example.name for example in examples if example.label in labels]
        return tuple(removed), ()

    def update_notes(notes: Notes) -> Notes:
        return _with_reviews_relabelled(notes, dict.fromkeys(labels))

    head, _ = change_objects(client, name, choose, _unlearning(client), discard, update_notes)
    client.notify(f"Removed {some(labels)}: {counted(len(removed), 'example')}, and any verdicts.")
    return Info.of(head)


def _classes(client: Client, name: str) -> list[str]:
    """The classes of the examples, and those that only a review has."""
    content = client.content(name)
    if content.recipe.get("numeric"):
        raise InputError(f"{name!r} predicts a number, so it has no classes.")
    if content.recipe.get("kind") != "symbols":
        return content.classes
    from latticedb.database.reviews import read_reviews

    marks = (mark for review in read_reviews(client, name).values() for mark in review)
    return sorted({*content.classes, *(mark.label for mark in marks if mark.is_about_a_symbol)})


def _known_class(name: str, given: object, known: Sequence[str]) -> str:
    """The class that the user means: as it was typed if there is one, or else with clean text."""
    label = str(given) if str(given) in known else clean_text(str(given))
    if label not in known:
        others = (
            f"Its classes are {some(known, _CLASSES_LISTED)}." if known else "It has no classes."
        )
        raise NotFoundError(f"{name!r} has no class {quoted(label)}. {others}")
    return label


def _with_reviews_relabelled(notes: Notes, new_names: dict[str, str | None]) -> Notes:
    """The notes, with these classes renamed in every review or, for None, dropped."""
    if not notes.sound:
        return notes
    from latticedb.database.reviews import with_classes_changed

    return replace(notes, sound=with_classes_changed(notes.sound, new_names))
