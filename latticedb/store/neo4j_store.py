"""The shared store. Neo4j reads only committed data, but may show half of a commit: so every
writer locks the lattice's node first, and every reader verifies what it got."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from neo4j import ManagedTransaction

from latticedb.errors import StaleError, StoreError
from latticedb.store.bolt import Bolt, run
from latticedb.store.content import Content
from latticedb.store.neo4j_transaction import Neo4jTransaction, head_of
from latticedb.store.protocol import (
    FORMAT,
    Concepts,
    Head,
    T,
    Transaction,
    not_found,
    require_current,
    require_replaceable,
)
from latticedb.store.rows import REVISION_STEP, content_of

_SCHEMA = ("unique_key", "unique_name", "index_concepts", "index_objects", "index_attributes")
_PAUSES = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0)  # seconds in which a commit under way may finish
_BYTES_PER_CHUNK = 1 << 23
_NODES_PER_SWEEP = 5_000


class Neo4jStore:
    chunk = 60_000

    def __init__(self, bolt: Bolt) -> None:
        self.bolt = bolt

    def heads(self) -> list[Head]:
        return [head_of(found) for (found,) in self.bolt.read("heads", name=None)]

    def head(self, name: str) -> Head:
        return head_of(self._named("heads", name)[0])

    def load(self, name: str) -> tuple[Head, Content]:
        for pause in _PAUSES:
            try:
                return self._load(name)
            except _TornError:
                time.sleep(pause)
        return self._load(name)

    def successors(self, head: Head, ids: Sequence[str]) -> list[tuple[int, int, list[bytes]]]:
        [[expanded, found]] = self.bolt.read("successors", key=head.key, ids=list(ids))
        require_current(head, head_of(found) if found and "name" in found else None)
        return [(at, seal, list(map(bytes.fromhex, bits))) for at, seal, bits in expanded]

    def create(self, head: Head, content: Content, top: Concepts, replace: bool | Head) -> None:
        self._lay_out()
        try:
            # While this idle transaction is open, sweepers know that the key's writer lives.
            with (
                self.bolt.explaining(),
                self.bolt.session() as session,
                session.begin_transaction(metadata={"latticedb": head.key}),
            ):
                self._upload(head, content, top)
                self.bolt.write(partial(_publish, head=head, replace=replace))
        finally:
            with suppress(StoreError):  # the outcome stands, and the next writer sweeps again
                self.sweep()

    def read(self, head: Head, work: Callable[[Transaction], T]) -> T:
        """Only the writers' lock holds a whole lattice still."""
        return self.write(head, work)

    def write(self, head: Head, work: Callable[[Transaction], T]) -> T:
        def locked(tx: ManagedTransaction) -> T:
            return work(Neo4jTransaction(tx, require_current(head, _lock_name(tx, head.name))))

        return self.bolt.write(locked)

    def drop(self, name: str) -> None:
        def unname(tx: ManagedTransaction) -> None:
            if not (head := _lock_name(tx, name)):
                raise not_found(name)
            run(tx, "unname", key=head.key)

        self.bolt.write(unname)
        self.sweep()

    def sweep(self) -> None:
        user = self.bolt.login.username
        if unnamed := self.bolt.read("unnamed", format=FORMAT, user=user):
            alive = self.bolt.write(lambda tx: {key for (key,) in run(tx, "live_writers")})
            for key in {key for (key,) in unnamed} - alive:
                with suppress(StaleError):  # another sweeper finished first
                    while self.bolt.write(partial(_erase_some, key=key)):
                        pass

    def close(self) -> None:
        self.bolt.close()

    def _named(self, query: str, name: str) -> Any:
        rows = self.bolt.read(query, name=name)
        if len(rows) != 1:
            time.sleep(_PAUSES[0])  # the name may be passing to a replacement
            rows = self.bolt.read(query, name=name)
        if not rows:
            raise not_found(name)
        return rows[0]

    def _load(self, name: str) -> tuple[Head, Content]:
        try:
            found, recipe, attributes, examples = self._named("load", name)
            head = head_of(found)
            # Leave out what later revisions added, so that a busy writer starves no reader.
            attributes = [row for row in attributes if row[0] < head.attributes]
            examples = [
                [*row[:4], bytes.fromhex(row[4]), *row[5:]]
                for row in examples
                if row[0] // REVISION_STEP <= head.revision
            ]
            if (len(attributes), len(examples)) != (head.attributes, head.objects) or not recipe:
                raise _TornError(name)
        except (StaleError, TypeError) as error:  # nodes vanished while they were being read
            raise _TornError(name) from error
        return head, content_of(head, recipe, attributes, examples)

    def _lay_out(self) -> None:
        if self.bolt.read("count_indexes")[0][0] < len(_SCHEMA):
            for name in (*_SCHEMA, "await_indexes"):
                try:
                    self.bolt.write(partial(_run, name=name))
                except StoreError as error:
                    # IF NOT EXISTS does not cover a client that does the same at the same time.
                    if "AlreadyExists" not in getattr(error.__cause__, "code", ""):
                        raise

    def _upload(self, head: Head, content: Content, top: Concepts) -> None:
        """Write under the new key, with no name yet, in transactions that fit a small heap."""

        def begin(tx: ManagedTransaction) -> None:
            user = self.bolt.login.username
            run(tx, "begin", head=asdict(head) | {"name": None}, format=FORMAT, user=user)
            lattice = Neo4jTransaction(tx, head)
            lattice.set_recipe(content.recipe)
            lattice.add_attributes(content, range(head.attributes))
            lattice.insert(top, content.context.attributes)

        def go_on(tx: ManagedTransaction, places: range) -> None:
            _lock_upload(tx, head)
            Neo4jTransaction(tx, head).add_examples(content, places, head.revision)

        self.bolt.write(begin)
        size = content.features.nbytes + sum(len(example.raw) for example in content.examples)
        chunks = 1 + max(int(content.incidence.sum()) // self.chunk, size // _BYTES_PER_CHUNK)
        step = 1 + min(head.objects // chunks, self.chunk)
        for start in range(0, head.objects, step):
            self.bolt.write(partial(go_on, places=range(head.objects)[start : start + step]))


class _TornError(StoreError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The lattice {name!r} lacks some of its objects or attributes: "
            "if no one is changing it, restore it from a backup."
        )


def _run(tx: ManagedTransaction, name: str) -> None:
    run(tx, name)


def _lock_name(tx: ManagedTransaction, name: str) -> Head | None:
    while rows := run(tx, "lock_name", name=name):
        # The lock's last holder may have passed the name on.
        if rows[0][0].get("name") == name:
            return head_of(rows[0][0])
    return None


def _lock_upload(tx: ManagedTransaction, head: Head) -> None:
    rows = run(tx, "lock_key", key=head.key)
    if not rows or "writer" not in rows[0][0]:
        raise StoreError(f"Storing {head.name!r} was cut off, and nothing changed: try again.")


def _publish(tx: ManagedTransaction, head: Head, replace: bool | Head) -> None:
    _lock_upload(tx, head)
    old = _lock_name(tx, head.name)
    require_replaceable(old, replace)
    if old:
        run(tx, "unname", key=old.key)
    run(tx, "name", key=head.key, name=head.name)


def _erase_some(tx: ManagedTransaction, key: str) -> bool:
    """Whether more may be left."""
    rows = run(tx, "lock_key", key=key)
    if not rows or "name" in rows[0][0]:  # its writer finished after all
        return False
    run(tx, "unname", key=key)
    if run(tx, "erase_parts", key=key, limit=_NODES_PER_SWEEP)[0][0]:
        return True
    run(tx, "erase_lattice", key=key)
    return False
