"""An open store, with the caching and the retries that every command needs.

It uses optimistic concurrency control: a command works on one revision of a lattice, and the store
raises `StaleError` if another client has written since. `until_current` then runs the command
again.
"""

import random
import time
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from latticedb.content import Content
from latticedb.database.known_servers import remember_server
from latticedb.database.lru import LruCache
from latticedb.errors import InputError, NotFoundError, StaleError, StoreError, WorkAtRiskError
from latticedb.messages import Notify, Progress
from latticedb.options import KEEP
from latticedb.store.expansion_cache import ExpansionCache
from latticedb.store.lattice import StoredLattice, create
from latticedb.store.location import Location
from latticedb.store.notes import Notes, damage_message, read_note, write_note
from latticedb.store.protocol import Head, NoteRow, T, Transaction, name_taken
from latticedb.store.rows import first_head

if TYPE_CHECKING:
    from pandas import DataFrame

    from latticedb.formats.outputs import Outputs

Revise: TypeAlias = Callable[[Content, Sequence[str], Sequence[str]], tuple[Content, bool]]
"""Called as `revise(content, names to remove, names for the new objects)`. It returns the changed
content, and whether a classifier's model had to be learnt again."""

MAX_NAME = 200  # characters
_CACHE_SIZE = 4  # lattices, since a server is asked about several in turn
_ATTEMPTS = 200  # about three minutes of pauses at most, far more than a busy team needs
# Linear backoff with jitter, so that clients which collided do not try again at the same moment.
_PAUSE_STEP = 0.02  # seconds added with each attempt
_LONGEST_PAUSE = 1.0  # seconds


class Client:
    """A connection to one store, with the callbacks for progress and messages.

    Threads may share it.
    """

    def __init__(self, location: Location, progress: Progress, notify: Notify) -> None:
        self.location = location
        self.progress = progress
        self.notify = notify
        self.store = location.open(notify)
        self._recent = LruCache[tuple[Head, Content]](lambda held: len(held) > _CACHE_SIZE)
        self._expansions: ExpansionCache | None = None
        # The content of the last outdated classifier that was used, before and after retraining.
        self._relearnt: tuple[Content, Content] | None = None

    def load(self, name: str) -> tuple[Head, Content]:
        """The head and content of the newest revision. Unchanged content comes from a cache."""
        head, content = self._cached(name) or self.store.load(checked_name(name))
        self.remember(head, content)
        return head, content

    def content(self, name: str) -> Content:
        """The content of the newest revision."""
        _, content = self.load(name)
        return content

    def _cached(self, name: str) -> tuple[Head, Content] | None:
        """The cached content under the store's present head, unless the content has changed."""
        cached = self._recent.get(name)
        if cached is None:
            return None
        cached_head, content = cached
        head = self.store.head(name)
        if not head.is_revision_of(cached_head):
            return None
        return replace(head, checksum=cached_head.checksum), content

    def remember(self, head: Head, content: Content) -> None:
        """Cache content that the store holds under this head, so `load` need not read it."""
        self._recent.put(head.name, (head, content))

    def lattice(self, name: str, keep: int = KEEP) -> StoredLattice:
        """The newest revision, ready to navigate. It stores at most `keep` concepts."""
        head, content = self.load(name)
        expansions = self._expansions
        if expansions is None or expansions.head != head:
            expansions = ExpansionCache(head)
            self._expansions = expansions
        return StoredLattice(self.store, head, content, keep, self.notify, expansions)

    def classifier(self, name: str, keep: int = KEEP) -> StoredLattice:
        """As `lattice`, but a classifier of an older model is learnt again from its examples.

        The new model is stored if `keep` is above 0 and the store can be written. Otherwise it is
        kept in memory only.
        """
        from latticedb.classify.training import is_outdated, relearnt

        old = self.lattice(name, keep)
        if not is_outdated(old.content):
            return old
        last = self._relearnt
        if not last or last[0] is not old.content:
            self.notify(f"Learning {name!r} again from its examples, with this version's model.")
            last = old.content, relearnt(old.content, self.progress)
            self._relearnt = last
        _, content = last
        revision = old.head.revision + 1
        head = first_head(name, content, revision)  # stands in unless the new model gets stored
        if keep:
            try:
                with suppress(StoreError):
                    head = create(self.store, name, content, revision, old.head)
            except WorkAtRiskError:
                self.notify(
                    "That is not stored, since others have attached things to concepts of the old "
                    "model. `latticedb train --replace` lists them."
                )
        return StoredLattice(self.store, head, content, keep, self.notify)

    def notes(self, name: str, prefix: str = "") -> dict[str, Any]:
        """The values of `stored_notes`. A damaged note is reported and left out."""
        notes = self.stored_notes(name, prefix)
        for key in notes.damaged:
            self.notify(f"Left out: {damage_message(key)}")
        return dict(notes.sound)

    def stored_notes(self, name: str, prefix: str = "") -> Notes:
        """The lattice's notes whose keys start with `prefix`."""

        def read() -> list[NoteRow]:
            return self.store.read(self.store.head(checked_name(name)), lambda tx: tx.notes(prefix))

        return Notes.of(until_current(read))

    def change_note(self, name: str, key: str, change: Callable[[Any], T]) -> T:
        """Store and return `change(old value)`, while holding the lattice's lock.

        None stands for a missing note, both as the old value and as the new one.
        """

        def write(tx: Transaction) -> T:
            value = change(read_note(tx, key))
            write_note(tx, key, value)
            return value

        return until_current(lambda: self.store.write(self.load(name)[0], write))

    def source(self, given: T | None, cypher: str | None, uri: str | None) -> "T | DataFrame":
        """What a command reads: the source `given`, or the rows of a query on a Neo4j."""
        if given is not None and cypher is None and uri is None:
            return given
        if given is not None or cypher is None:
            raise InputError("Give a source to read, or --cypher with any --from.")
        from latticedb.query.source import read_rows

        server = Location.of(uri or self.location.address, self.location.login)
        rows = read_rows(server, cypher)
        if uri and server.login.password:
            remember_server(uri)
        return rows

    def outputs(self, replace: bool, inputs: Sequence[object] = (), lattice: str = "") -> "Outputs":
        """A writer of files that refuses to overwrite the store or the inputs."""
        from latticedb.formats.outputs import Outputs

        return Outputs(replace, self.location.address, inputs, lattice)

    def head_to_replace(self, name: str, replace: bool) -> Head | None:
        """The head of the lattice that a new one of this name would replace, if there is one.

        It raises `NameTakenError` unless `replace` allows that. Commands call it before their long
        work, so that a taken name is reported at once.
        """
        try:
            old = self.store.head(checked_name(name))
        except NotFoundError:
            return None
        if not replace:
            raise name_taken(old)
        return old

    def on_newest(self, name: str, attempt: Callable[[StoredLattice], T]) -> T:
        """Run `attempt` on the newest revision, and again if another client writes meanwhile."""
        return until_current(lambda: attempt(self.lattice(name)))

    def exclusively(self, name: str, attempt: Callable[[StoredLattice], T]) -> T:
        """As `on_newest`, but other writers wait until the attempt's first write is committed."""

        def attempt_under_lock() -> T:
            with self.store.holding(checked_name(name)):
                return attempt(self.lattice(name))

        return until_current(attempt_under_lock)


def until_current(attempt: Callable[[], T]) -> T:
    """Call `attempt`, and call it again whenever another client changes the lattice under it."""
    for number in range(1, _ATTEMPTS):
        try:
            return attempt()
        except StaleError:
            time.sleep(random.uniform(0, min(_PAUSE_STEP * number, _LONGEST_PAUSE)))
    return attempt()


def checked_name(name: str) -> str:
    """The name itself, or an `InputError` if a lattice cannot have it."""
    # Cc is Unicode's category of control characters, and Cs that of lone surrogates.
    unprintable = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if unprintable or not name.strip() or len(name) > MAX_NAME:
        raise InputError(f"A lattice's name is 1 to {MAX_NAME} printable characters.")
    return name
