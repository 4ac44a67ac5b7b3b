"""An open store, as every command uses it."""

import random
import time
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from latticedb.content import Content
from latticedb.errors import InputError, NotFoundError, StaleError
from latticedb.messages import Notify, Progress
from latticedb.options import KEEP
from latticedb.store.lattice import StoredLattice
from latticedb.store.location import Location
from latticedb.store.protocol import Head, T, name_taken

if TYPE_CHECKING:
    from latticedb.formats.outputs import Outputs

Revise: TypeAlias = Callable[[Content, Sequence[str], Sequence[str]], tuple[Content, bool]]
"""The content less the objects first named, plus the new ones under the second names, and whether
it was learnt again."""

MAX_NAME = 200  # characters
_ATTEMPTS = 200  # about three minutes of pauses at most, far more than a busy team needs
_PAUSE_STEP, _LONGEST_PAUSE = 0.02, 1.0  # seconds; growing and random, so that rivals fall apart


class Client:
    def __init__(self, location: Location, progress: Progress, notify: Notify) -> None:
        self.location, self.progress, self.notify = location, progress, notify
        self.store = location.open(notify)
        self._last: tuple[Head, Content] | None = None

    def load(self, name: str) -> tuple[Head, Content]:
        """The newest revision. The last one loaded is not read again while it stands."""
        last = self._last
        if last and last[0].name == name:
            head = self.store.head(name)
            if head.is_revision_of(last[0]):
                return replace(head, checksum=last[0].checksum), last[1]
        self._last = loaded = self.store.load(checked_name(name))
        return loaded

    def lattice(self, name: str, keep: int = KEEP) -> StoredLattice:
        return StoredLattice(self.store, *self.load(name), keep, self.notify)

    def outputs(self, replace: bool, inputs: Sequence[object] = (), lattice: str = "") -> "Outputs":
        """Writes files, but never over the store or the inputs."""
        from latticedb.formats.outputs import Outputs

        return Outputs(replace, self.location.address, inputs, lattice)

    def displaced(self, name: str, replace: bool) -> Head | None:
        """What a new lattice would replace. Asking first spares the work if the name is taken."""
        try:
            old = self.store.head(checked_name(name))
        except NotFoundError:
            return None
        if not replace:
            raise name_taken(old)
        return old

    def first_revision(self, name: str, replace: bool) -> int:
        old = self.displaced(name, replace)
        return old.revision + 1 if old else 1

    def on_newest(self, name: str, work: Callable[[StoredLattice], T]) -> T:
        return until_current(lambda: work(self.lattice(name)))

    def exclusively(self, name: str, work: Callable[[StoredLattice], T]) -> T:
        """As `on_newest`, but other writers wait until the work's first write has landed."""

        def held() -> T:
            with self.store.holding(checked_name(name)):
                return work(self.lattice(name))

        return until_current(held)


def until_current(work: Callable[[], T]) -> T:
    """Do the work again whenever another client changes the lattice under it."""
    for attempt in range(1, _ATTEMPTS):
        try:
            return work()
        except StaleError:
            time.sleep(random.uniform(0, min(_PAUSE_STEP * attempt, _LONGEST_PAUSE)))
    return work()


def checked_name(name: str) -> str:
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unprintable or not name.strip() or len(name) > MAX_NAME:
        raise InputError(f"A lattice's name is 1 to {MAX_NAME} printable characters.")
    return name
