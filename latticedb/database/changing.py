"""Adding and removing objects. Clients that do so at once each get their turn."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from latticedb.database.client import Client
from latticedb.errors import NameTakenError, NotFoundError
from latticedb.formats.notices import some
from latticedb.lattice.building import create
from latticedb.lattice.revising import Revision
from latticedb.lattice.stored import StoredLattice
from latticedb.store.content import Content
from latticedb.store.protocol import Head
from latticedb.words import counted

Grow: TypeAlias = Callable[[Content, tuple[str, ...]], tuple[Content, bool]]
"""Appends the new objects under these names, and says whether it refitted the attributes."""


def add(
    client: Client, name: str, given: Sequence[str], numbered: bool, grow: Grow, replace: bool
) -> Head:
    def work(lattice: StoredLattice) -> Head:
        old = lattice.content
        names = _next_numbers(old, len(given)) if numbered else tuple(given)
        taken = tuple(sorted(set(names) & set(old.context.objects)))
        if taken and not replace:
            raise NameTakenError(
                f"{name!r} already has {some(taken)}: pass --replace, or use other names."
            )
        head = _write(client, lattice, *grow(old.without(taken), names), taken)
        span = f", numbered from {names[0]}" if numbered and names else ""
        client.notify(f"Added {counted(len(names), 'object')}{span}.")
        return head

    client.store.sweep()
    return client.on_newest(name, work)


def remove(client: Client, name: str, objects: Sequence[str]) -> Head:
    names = tuple(dict.fromkeys(objects))

    def work(lattice: StoredLattice) -> Head:
        present = set(lattice.content.without_copies().context.objects)
        if missing := [one for one in names if one not in present]:
            raise NotFoundError(
                f"{name!r} has no object {some(missing)}: `latticedb objects` shows the names."
            )
        head = _write(client, lattice, *_shrunk(client, lattice, names), names)
        client.notify(f"Removed {counted(len(names), 'object')}.")
        return head

    client.store.sweep()
    return client.on_newest(name, work)


def _shrunk(client: Client, old: StoredLattice, names: tuple[str, ...]) -> tuple[Content, bool]:
    if old.head.method is None:
        return old.content.without(names), False
    from latticedb.recognition.training import shrink

    return shrink(old.content, names, client.progress)


def _write(
    client: Client, old: StoredLattice, new: Content, refitted: bool, removed: tuple[str, ...]
) -> Head:
    if not refitted:
        return client.store.write(old.head, Revision(old.content, new, removed).write)
    head = create(client.store, old.head.name, new, old.head.revision + 1, old.head)
    client.notify("Learnt again from all the examples. The concepts will grow anew.")
    return head


def _next_numbers(content: Content, count: int) -> tuple[str, ...]:
    names = content.context.objects
    last = max((int(name) for name in names if name.isdecimal() and len(name) < 19), default=0)
    return tuple(map(str, range(last + 1, last + 1 + count)))
