"""Looking after a store: listing, checking, pruning, renaming and dropping its lattices."""

from __future__ import annotations

from contextlib import suppress

from latticedb.content import Content
from latticedb.database.client import checked_name, until_current
from latticedb.database.open_store import OpenStore
from latticedb.database.results import CheckResult, Info
from latticedb.errors import DamagedError, InputError, ReadOnlyError
from latticedb.store.checking import find_faults
from latticedb.store.lattice import StoredLattice, create
from latticedb.store.notes import repair_notes
from latticedb.store.protocol import Head


def list_(self: OpenStore) -> list[Info]:
    """The sizes and state of every lattice in the store."""
    return [Info.of(head) for head in self._client.store.heads()]


def info(self: OpenStore, name: str) -> Info:
    """A lattice's sizes and state."""
    return Info.of(self._client.store.head(checked_name(name)))


def check(self: OpenStore, name: str, *, repair: bool = False) -> CheckResult:
    """Recompute all that is stored, and list the differences.

    Args:
        repair: First give up the notes, such as reviews, that are damaged or have been deleted.
    """
    client = self._client
    if repair:
        for key in client.on_newest(name, lambda old: client.store.write(old.head, repair_notes)):
            client.notify(f"Deleted the damaged note {key!r}.")

    def attempt() -> CheckResult:
        try:
            head, content = client.store.load(checked_name(name))  # bypasses the cache
            head, faults = find_faults(client.store, head, content, client.progress)
        except DamagedError as error:
            return CheckResult(Info.of(client.store.head(name)), (str(error),))
        return CheckResult(Info.of(head), (*recipe_faults(content), *faults))

    with suppress(ReadOnlyError):
        client.store.sweep()
    return until_current(attempt)


def prune(self: OpenStore, name: str) -> Info:
    """Forget the computed concepts, and keep the objects and any concept that is in use."""

    def attempt(old: StoredLattice) -> Head:
        # Under a new key, so that the old concepts vanish at once however many they are.
        return create(self._client.store, name, old.content, old.head.revision, old.head)

    return Info.of(self._client.on_newest(name, attempt))


def move(self: OpenStore, name: str, new_name: str) -> Info:
    """Give a lattice another name. It keeps its reviews, answers, source and links.

    Args:
        new_name: No other lattice may have it.
    """
    if checked_name(new_name) != name:
        self._client.store.rename(checked_name(name), new_name)
    return info(self, new_name)


def drop(self: OpenStore, name: str, *, discard: bool = False) -> None:
    """Delete a lattice with all its objects and links.

    Args:
        discard: Go ahead even if others have put relationships or properties on its nodes.
    """
    self._client.store.sweep()
    self._client.store.drop(checked_name(name), discard)


def recipe_faults(content: Content) -> list[str]:
    """A fault if the recipe does not give the objects their stored attributes, or else none."""
    if "method" in content.recipe:
        from latticedb.database.examples import agrees_with_recipe
    else:
        from latticedb.database.contexts import agrees_with_recipe
    with suppress(InputError):
        if agrees_with_recipe(content):
            return []
    return ["The recipe does not give the objects the attributes that they have."]
