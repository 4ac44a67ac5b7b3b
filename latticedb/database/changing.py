"""Adding objects, and storing any change of a lattice's objects.

A change is described by two functions, and not by its result. A `Choose` says which objects go and
what the new ones are called, and a `Revise` computes the content that results. If another client
writes first, both are applied again to the newer content, so neither change is lost.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from latticedb.blas import one_blas_thread
from latticedb.content import Content, Example
from latticedb.database import upkeep
from latticedb.database.answers import is_explorable
from latticedb.database.client import Client, Revise
from latticedb.database.open_store import OpenStore
from latticedb.database.results import Info
from latticedb.errors import (
    InputError,
    LimitError,
    NameTakenError,
    StaleError,
)
from latticedb.fca.context import Context
from latticedb.fca.crosses import alike, rows_of
from latticedb.messages import counted, quoted, some
from latticedb.options import (
    MAX_CONCEPTS,
    File,
    Names,
    Shape,
    table_options,
)
from latticedb.serialise import from_builtins, to_builtins
from latticedb.store.lattice import StoredLattice, create
from latticedb.store.notes import Notes
from latticedb.store.protocol import Head, T
from latticedb.store.revising import Revision

if TYPE_CHECKING:
    from latticedb.database.contexts import ContextSource
    from latticedb.database.examples import ExampleReader, ExampleSource

_CHANGES_SHOWN = 5  # in one message; the others are only counted
_MAX_SERIAL_DIGITS = 18  # a longer number may not fit in 64 bits, and is taken for a plain name

RemovedAndAdded: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]
"""The names of the objects to remove, and the names of the objects to add."""
Choose: TypeAlias = Callable[[Content], RemovedAndAdded]
"""Given the present content, it decides which objects to remove and what to call the new ones."""


class _StoredChange(NamedTuple):
    """A stored change: the heads after and before it, the added names, and what to report."""

    head: Head
    before: Head
    names: tuple[str, ...]
    notices: list[str]


def add(
    self: OpenStore,
    name: str,
    source: ExampleSource | ContextSource | None = None,
    *,
    class_name: str | None = None,
    label: str | None = None,
    id: str | None = None,
    ignore: Names = (),
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    shape: Shape | str | None = None,
    cypher: str | None = None,
    from_: str | None = None,
    boxes: File | None = None,
    negative: bool = False,
    replace: bool = False,
    merge: bool = False,
    discard: bool = False,
) -> Info:
    """Add objects: new rows, corrections or a new class.

    A correction replaces an earlier one that gave the same image or row another class.

    Args:
        source: Objects, in the form that the lattice came from.
        class_name: The class of them all.
        label, id, ignore, header, decimal, date_order, encoding, cypher, from_,
            boxes: As for `train`.
        shape: As for `build`.
        negative: The images are false hits. What looks like them is no longer spotted.
        replace: Overwrite objects that have the same names. An example that is cut from a sheet
            is known by its page and its box instead, so it overwrites only an example that was cut
            along the same box from an identical page.
        merge: Give objects that have the same names these attributes besides their own.
        discard: Give up what others have put on concepts that cease to exist, instead of refusing.
    """
    table = table_options(locals())  # picks out the keywords that say how a table is read
    client = self._client
    class_name = None if class_name is None else str(class_name)
    method = upkeep.info(self, name).method
    if merge and replace:
        raise InputError("Give --merge or --replace, not both.")
    if merge and method:
        raise InputError("A classifier's examples cannot be merged, only replaced.")
    source = client.source(source, cypher, from_)
    if method is None:
        from latticedb.database.contexts import additions, is_scaled
        from latticedb.query.source import pairs_by_default

        # The lattice is no classifier, so the new objects come with their attributes or cells.
        if boxes or negative:
            raise InputError("--boxes and --negative are for a classifier of symbols.")
        if cypher is not None and not is_scaled(client.content(name)):
            table = pairs_by_default(source, table)
        given, numbered, revise = additions(client, name, source, table, class_name, merge)
        choose = _choose_by_name(given, numbered)
        return Info.of(_add(client, name, choose, numbered, revise, replace or merge, discard))
    from latticedb.database.examples import ExampleReader

    reader = ExampleReader(table, class_name, boxes)
    return Info.of(_add_examples(client, name, source, reader, negative, replace, discard))


def _add_examples(
    client: Client,
    name: str,
    source: ExampleSource | Context,
    reader: ExampleReader,
    negative: bool,
    overwrite: bool,
    discard: bool,
) -> Head:
    """Teach a classifier more rows or images."""
    from latticedb.classify.training import Change
    from latticedb.database.corrections import contradicted
    from latticedb.database.examples import refuse_serial_numbers
    from latticedb.formats.samples import Rows

    if isinstance(source, Context):
        raise InputError("A classifier learns from rows or images, not from a context.")
    if negative:
        from latticedb.options import NEGATIVE

        if reader.class_name:
            raise InputError("A negative example has no class. Drop --class or --negative.")
        reader = replace(reader, class_name=NEGATIVE)
    reader = reader.like(client.content(name))
    samples = reader.read(source, client.notify)
    if negative and isinstance(samples, Rows):
        raise InputError("--negative is for images of false hits. Give a row its --class.")
    if isinstance(source, Path | str) and not reader.class_name and not reader.boxes:
        refuse_serial_numbers(Path(source), samples, reader.classes)

    change = Change(samples, client.progress)
    numbered = isinstance(samples, Rows) and samples.id_column is None
    if isinstance(samples, Rows):
        choose = _choose_by_name(samples.names, numbered)
    else:
        from latticedb.spotting.identity import placed_among

        choose = partial(placed_among, pictures=samples)
    # A correction is an example that overrules earlier corrections of the same input. Any image may
    # be one. A row is one only if it comes alone, has no id, and gets its class from `class_name`.
    may_be_correction = not isinstance(samples, Rows) or (
        numbered and len(samples.names) == 1 and reader.class_name is not None
    )
    find_contradicted = partial(contradicted, samples=samples) if may_be_correction else None
    head = _add(client, name, choose, numbered, change.apply, overwrite, discard, find_contradicted)
    # A regression model has no classes, so none of its labels is reported as new.
    new = sorted(map(str, set(samples.labels) - reader.classes))
    if new and reader.classes and not negative:
        client.notify(f"New classes: {some(new)}.")
    return head


def _choose_by_name(given: Sequence[str], numbered: bool) -> Choose:
    """A `Choose` in which new objects replace those that have their names.

    If `numbered`, the objects have no names of their own, and get the next free numbers.
    """

    def choose(old: Content) -> RemovedAndAdded:
        names = _next_numbers(old, len(given)) if numbered else tuple(given)
        return tuple(sorted(set(names) & set(old.context.objects))), names

    return choose


def _add(
    client: Client,
    name: str,
    choose: Choose,
    numbered: bool,
    revise: Revise,
    overwrite: bool,
    discard: bool,
    find_contradicted: Callable[[Content], list[Example]] | None = None,
) -> Head:
    """Store new objects, and report what was added and replaced.

    A name that is taken is refused unless `overwrite` is set. `find_contradicted` finds the earlier
    corrections that the new objects contradict. Those are always replaced, whatever their names.
    """
    reports = []  # one for each attempt, of which the last is the one that was stored

    def choose_or_refuse(old: Content) -> RemovedAndAdded:
        taken, names = choose(old)
        earlier = [example.name for example in find_contradicted(old)] if find_contradicted else []
        if not overwrite and (refused := [one for one in taken if one not in earlier]):
            merge = ", give them more attributes with --merge" if is_explorable(old) else ""
            raise NameTakenError(
                f"{name!r} already has {some(refused)}: pass --replace{merge}, or use other names."
            )
        return tuple(dict.fromkeys([*taken, *earlier])), names

    def revise_and_report(
        old: Content, taken: Sequence[str], names: Sequence[str]
    ) -> tuple[Content, bool]:
        new, refitted = revise(old, taken, names)
        lines = _describe_replacements(old, new, taken)
        if (count := len(names) - len(taken)) > 0 or not taken:
            span = f", numbered from {names[0]}" if numbered and names else ""
            lines.append(f"Added {counted(count, 'object')}{span}.")
        reports.append(lines)
        return new, refitted

    head, _ = change_objects(client, name, choose_or_refuse, revise_and_report, discard)
    for line in reports[-1]:
        client.notify(line)
    return head


def _describe_replacements(old: Content, new: Content, names: Sequence[str]) -> list[str]:
    """A message about the replaced objects, which names lost attributes before gained ones."""
    if not names:
        return []
    if "method" in old.recipe:
        return [f"Replaced {counted(len(names), 'object')}: {some(names)}."]

    def attributes_in(content: Content) -> Sequence[tuple[str, ...]]:
        rows = np.array([content.places[name] for name in names])
        return content.context.crosses.take(rows).named(content.context.attributes)

    losses = []
    gains = []
    for name, before, after in zip(names, attributes_in(old), attributes_in(new), strict=True):
        if lost := sorted(set(before) - set(after)):
            losses.append(f"{quoted(name)} lost {some(lost)}")
        if gained := sorted(set(after) - set(before)):
            gains.append(f"{quoted(name)} gained {some(gained)}")
    changes = [*losses, *gains] or ["the attributes are as they were"]
    shown = "; ".join(changes[:_CHANGES_SHOWN])
    if more := changes[_CHANGES_SHOWN:]:
        shown += f"; and {counted(len(more), 'more change')}"
    return [f"{'Replaced' if losses else 'Updated'} {counted(len(names), 'object')}: {shown}."]


@one_blas_thread()
def change_objects(
    client: Client,
    name: str,
    choose: Choose,
    revise: Revise,
    discard: bool = False,
    update_notes: Callable[[Notes], Notes] | None = None,
) -> tuple[Head, tuple[str, ...]]:
    """Remove and add objects, and return the new head with the names of the added ones.

    The stored concepts are updated in place where possible, and otherwise the lattice is created
    anew. If notes must change in the same transaction, `update_notes` maps the stored notes to the
    new ones.
    """

    def attempt(lattice: StoredLattice) -> _StoredChange:
        old = lattice.content
        before = lattice.head
        removed, names = choose(old)
        new, refitted = revise(old, removed, names)
        notices = ["Learnt again from all the examples."] if refitted else []
        if removed and old.recipe.get("scales"):
            new, scale_notices = _rescaled(old, new)
            notices += scale_notices
        notes = None  # None leaves the stored notes as they are
        if update_notes:
            stored = client.stored_notes(name)
            updated = update_notes(stored)
            notes = None if updated == stored else updated
        if notes is None and _only_appends(old.without(removed), new):
            head = client.store.write(before, Revision(old, new, removed, discard).write)
        else:
            head = create(client.store, name, new, before.revision + 1, before, notes, discard)
        client.remember(head, new)
        return _StoredChange(head, before, names, notices)

    client.store.sweep()  # deletes the rows that replaced or dropped lattices have left behind
    head, before, names, notices = _with_lock_on_conflict(client, name, attempt)
    for notice in notices:
        client.notify(notice)
    if before.complete and not head.complete:
        head = store_all_concepts(client, head, max(MAX_CONCEPTS, before.concepts))
    return head, names


def _with_lock_on_conflict(client: Client, name: str, attempt: Callable[[StoredLattice], T]) -> T:
    """Make the attempt without a lock. If another client wrote first, repeat it under the lock."""
    try:
        return attempt(client.lattice(name))
    except StaleError:
        return client.exclusively(name, attempt)


def store_all_concepts(client: Client, head: Head, max_concepts: int) -> Head:
    """Store all the concepts of a lattice whose content has just been replaced, if they fit."""

    def attempt(lattice: StoredLattice) -> Head:
        return lattice.build(max_concepts=max_concepts, progress=client.progress).head

    try:
        return _with_lock_on_conflict(client, head.name, attempt)
    except LimitError:  # the change itself is stored already
        client.notify(f"{head.name!r} now has over {max_concepts:,} concepts, and grows on demand.")
        return head


def _only_appends(old: Content, new: Content) -> bool:
    """Whether `new` only appends examples and attributes to `old`.

    The stored concepts can then be updated in place. So can they after a removal, which is why the
    caller first takes the removed objects out of `old`.
    """
    rows = len(old.examples)
    columns = len(old.attributes)
    return (
        old.min_support == new.min_support
        and old.attributes == new.attributes[:columns]
        and old.examples == new.examples[:rows]
        and alike(old.cells, rows_of(new.cells, np.arange(rows)))
        and old.features.tobytes() == new.features[:rows].tobytes()
    )


def _rescaled(old: Content, new: Content) -> tuple[Content, list[str]]:
    """Remove from the scales the values that only the removed rows had.

    It returns the content on the new scales, and messages for the user.
    """
    from latticedb.scaling.conceptual import Scaled, Scales
    from latticedb.scaling.forgetting import forget

    def as_scaled(content: Content) -> Scaled:
        scales = from_builtins(Scales, content.recipe["scales"])
        return Scaled(scales, content.incidence, content.features)

    scaled = forget(as_scaled(old), as_scaled(new))
    recipe = new.recipe | {"scales": to_builtins(scaled.scales)}
    new = replace(new, attributes=scaled.scales.attributes, cells=scaled.incidence, recipe=recipe)
    return new, list(scaled.notes)


def _next_numbers(content: Content, count: int) -> tuple[str, ...]:
    """Names for `count` new objects, which continue from the highest numbered one."""
    names = content.context.objects
    numbers = (int(name) for name in names if name.isdecimal() and len(name) <= _MAX_SERIAL_DIGITS)
    last = max(numbers, default=0)
    return tuple(map(str, range(last + 1, last + 1 + count)))
