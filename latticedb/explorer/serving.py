"""Serving one store to many requests: their own callbacks, and the versions that they see."""

from copy import copy

from latticedb.database.connection import Database
from latticedb.messages import Notify, Progress
from latticedb.store.protocol import Head


def with_callbacks(db: Database, progress: Progress, notify: Notify) -> Database:
    """A `Database` on the same open store, with other callbacks for progress and messages."""
    client = copy(db._client)
    client.progress = progress
    client.notify = notify
    return Database(client)


def version_of(head: Head) -> str:
    """A text that differs between any two contents which a lattice's name has had."""
    # A head of format 1 has a checksum only once it is loaded.
    return f"{head.key}.{head.revision}.{head.checksum if head.format > 1 else ''}"
