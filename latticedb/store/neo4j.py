"""The shared store, on a Neo4j server. Its statements are the files in cypher/store.

Neo4j's isolation level is read committed, so a reader may see only part of another's commit. Every
writer therefore locks the lattice's node first, and every reader verifies what it got.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np
from neo4j import READ_ACCESS
from neo4j import Transaction as BoltTransaction

from latticedb.arrays import Ints
from latticedb.content import Content
from latticedb.errors import DamagedError, ReadOnlyError, StaleError, StoreError
from latticedb.fca.crosses import Crosses, count_of, rows_of
from latticedb.messages import Notify, counted
from latticedb.store.attachments import Attachments, Edge, NodeIdentity
from latticedb.store.bolt import Bolt, kind_of, run
from latticedb.store.links import Link, LinkUpdate, links_in, remove_link, update_link
from latticedb.store.migration import migrate
from latticedb.store.notes import LINKS, with_notes
from latticedb.store.points import graph_points
from latticedb.store.protocol import (
    FORMAT,
    UNEXPANDED,
    Concepts,
    Head,
    Nodes,
    NoteRow,
    StoredConcept,
    T,
    Transaction,
    name_not_free,
    not_found,
    require_current,
    require_format,
    require_replaceable,
)
from latticedb.store.rows import (
    REVISION_STEP,
    as_json,
    attribute_rows,
    damaged,
    example_rows,
    head_of,
    readable_heads,
    verified,
    verified_recipe,
)
from latticedb.store.sets import stored_crosses, to_stored

_SCHEMA = ("unique_key", "unique_name", "index_concepts", "index_objects", "index_attributes")
_RETRY_PAUSES = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0)  # seconds in which a commit under way may finish
# Each of these keeps a transaction within a heap of 512 MB, the default of Neo4j's image.
_EDGES_PER_CHUNK = 60_000
_BYTES_PER_CHUNK = 1 << 23
_NODES_PER_SWEEP = 5_000


class Neo4jStore:
    """The `Store` on a Neo4j server."""

    chunk = _EDGES_PER_CHUNK

    def __init__(self, bolt: Bolt, notify: Notify = lambda _: None) -> None:
        self.bolt = bolt
        self._notify = notify
        self._thread = threading.local()

    def heads(self) -> list[Head]:
        rows = [_head_values(found) for (found,) in self.bolt.read("heads", name=None)]
        return readable_heads(rows, self._notify)

    def head(self, name: str) -> Head:
        return _node_head(self._read_named("heads", name)[0][0])

    def load(self, name: str) -> tuple[Head, Content]:
        """Load and verify the content, and try again if it looks damaged.

        Part of a commit looks like damage too. So damage is reported only if it lasts through all
        the pauses while the revision stays the same.
        """
        pauses = iter(_RETRY_PAUSES)
        suspect = None  # the head at the last failure
        while True:
            try:
                return _decode_content(name, self._read_named("load", name))
            except (DamagedError, StaleError):
                head = self.head(name)
                if suspect and not head.is_revision_of(suspect):  # a new commit, so start afresh
                    pauses = iter(_RETRY_PAUSES)
                if (pause := next(pauses, None)) is None:
                    raise
                suspect = head
                time.sleep(pause)

    def recipe(self, name: str) -> dict[str, Any] | None:
        return verified_recipe(self._read_named("recipe", name)[0][0])

    def successors(self, head: Head, ids: Sequence[str]) -> list[tuple[int, int, list[bytes]]]:
        [[expanded, found]] = self.bolt.read("successors", key=head.key, ids=list(ids))
        require_current(head, _node_head(found) if found and "name" in found else None)
        return [(at, seal, list(map(bytes.fromhex, bits))) for at, seal, bits in expanded]

    def create(
        self,
        head: Head,
        content: Content,
        top: Concepts,
        replace: bool | Head,
        notes: Sequence[NoteRow] | None,
        discard: bool = False,
    ) -> Head:
        """Upload the content under its new key, and then give it its name in one transaction."""
        self._create_schema()
        try:
            # This idle transaction names the key, which keeps `sweep` from erasing the upload.
            with self.bolt.idling(latticedb=head.key):
                self._upload(head, content, top)
                lattice = self._write(
                    lambda tx: _publish(tx, head, content, replace, notes, discard)
                )
                self._tell(lattice.notices)
                return lattice.head
        finally:
            with suppress(StoreError):  # the outcome stands, and the next writer sweeps again
                self.sweep()

    def read(self, head: Head, work: Callable[[Transaction], T]) -> T:
        """Read under the write lock, since nothing else keeps a whole lattice from changing.

        A user who may not write cannot take the lock, and compares the head before and after
        instead.
        """

        def locked(tx: BoltTransaction) -> T:
            return work(Neo4jTransaction(tx, require_current(head, _lock_name(tx, head.name))))

        def unlocked(tx: BoltTransaction) -> T:
            before = require_current(head, self.head(head.name))
            result = work(Neo4jTransaction(tx, before))
            # Any write meanwhile, even of concepts alone, makes the result stale.
            require_current(head, before if self.head(head.name) == before else None)
            return result

        try:
            return self._write(locked)
        except ReadOnlyError:
            return self.bolt.write(unlocked, READ_ACCESS)

    def write(self, head: Head, work: Callable[[Transaction], T]) -> T:
        def locked(tx: BoltTransaction) -> tuple[T, list[str]]:
            lattice = Neo4jTransaction(tx, require_current(head, _lock_name(tx, head.name)))
            migrate(lattice, head)
            return work(lattice), lattice.notices

        result, notices = self._write(locked)
        self._tell(notices)
        return result

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        with self.bolt.idling() as tx:
            _lock_name(tx, name)
            self._thread.held = tx
            try:
                yield
            finally:
                self._thread.held = None

    def rename(self, name: str, new_name: str) -> None:
        def locked(tx: BoltTransaction) -> None:
            if not (head := _lock_name(tx, name)):
                raise not_found(name)
            if _lock_node(tx, new_name):
                raise name_not_free(new_name)
            run(tx, "rename", key=head.key, name=new_name)

        self._write(locked)

    def drop(self, name: str, discard: bool = False) -> None:
        def unname(tx: BoltTransaction) -> list[str]:
            if not (found := _lock_node(tx, name)):
                raise not_found(name)
            _require_known_format(found)
            return _retire(tx, found["key"]).give_up_all(discard)

        self._tell(self._write(unname))
        self.sweep()

    def sweep(self) -> None:
        """Erase the lattices that have no name, except those that are still being uploaded."""
        user = self.bolt.login.username
        if unnamed := self.bolt.read("unnamed", format=FORMAT, user=user):
            alive = self.bolt.write(lambda tx: {key for (key,) in run(tx, "live_writers")})
            for key in {key for (key,) in unnamed} - alive:
                with suppress(StaleError):  # another sweeper finished first
                    while self.bolt.write(partial(_erase_some, key=key, edges=self.chunk)):
                        pass

    def close(self) -> None:
        self.bolt.close()

    def _tell(self, notices: list[str]) -> None:
        for notice in notices:
            self._notify(notice)

    def _write(self, work: Callable[[BoltTransaction], T]) -> T:
        """Run the work in the transaction that `holding` began, or else in a new one."""
        if (held := vars(self._thread).pop("held", None)) is None:
            return self.bolt.write(work)
        with self.bolt.explaining(), held:
            return work(held)

    def _read_named(self, query: str, name: str) -> list[Any]:
        rows = self.bolt.read(query, name=name)
        if not rows:
            time.sleep(_RETRY_PAUSES[0])  # the name may be passing to a replacement
            rows = self.bolt.read(query, name=name)
        if not rows:
            raise not_found(name)
        return rows

    def _create_schema(self) -> None:
        if sum(state == "ONLINE" for _, state in self.bolt.read("indexes")) == len(_SCHEMA):
            return
        for name in _SCHEMA:
            try:
                self.bolt.write(partial(_run, name=name))
            except StoreError as error:
                if kind_of(error.__cause__) == "Forbidden":
                    raise StoreError(
                        f"Neo4j at {self.bolt.uri} does not let this user create the indexes that "
                        "the first lattice needs. Have an administrator build any lattice once, "
                        "or grant INDEX MANAGEMENT and CONSTRAINT MANAGEMENT."
                    ) from error
                # IF NOT EXISTS does not cover a client that does the same at the same time.
                if "AlreadyExists" not in kind_of(error.__cause__):
                    raise
        self.bolt.read("await_indexes", names=[name for name, _ in self.bolt.read("indexes")])

    def _upload(self, head: Head, content: Content, top: Concepts) -> None:
        """Write under the new key, with no name yet, in transactions that fit a small heap."""

        def begin(tx: BoltTransaction) -> None:
            user = self.bolt.login.username
            run(tx, "begin", head=asdict(head) | {"name": None}, user=user)
            lattice = Neo4jTransaction(tx, head)
            lattice.add_attributes(content, range(head.attributes))
            lattice.set_recipe(content.recipe)
            lattice.insert(top, content.context.attributes)

        def add_chunk(tx: BoltTransaction, places: range) -> None:
            _lock_upload(tx, head)
            Neo4jTransaction(tx, head).add_examples(content, places, head.revision)

        self.bolt.write(begin)
        size = content.features.nbytes + sum(len(example.raw) for example in content.examples)
        chunks = 1 + max(count_of(content.cells) // self.chunk, size // _BYTES_PER_CHUNK)
        step = 1 + min(head.objects // chunks, self.chunk)
        for start in range(0, head.objects, step):
            self.bolt.write(partial(add_chunk, places=range(head.objects)[start : start + step]))


def _decode_content(name: str, rows: list[Any]) -> tuple[Head, Content]:
    parts: dict[str, list[Any]] = {"head": [], "recipe": [], "attribute": [], "objects": []}
    for kind, row in rows:
        parts[kind].append(row)
    try:
        [found] = parts["head"]
        [recipe] = parts["recipe"]
        head = _node_head(found)
        # Format 1 has no checksum to show that the recipe is of this revision.
        if head.checksum is None and recipe["stamp"] != found["stamp"]:
            raise ValueError("its recipe is of another revision")
        # Leave out what later revisions added, so that a busy writer starves no reader.
        attributes = sorted(row for row in parts["attribute"] if row[0] < head.attributes)
        examples = sorted(
            _example_row(row)
            for batch in parts["objects"]
            for row in batch
            if row[0] // REVISION_STEP <= head.revision
        )
        return verified(head, recipe["json"], attributes, examples)
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(name, error) from error


def _run(tx: BoltTransaction, name: str) -> None:
    run(tx, name)


def _lock_name(tx: BoltTransaction, name: str) -> Head | None:
    found = _lock_node(tx, name)
    return _node_head(found) if found else None


def _lock_node(tx: BoltTransaction, name: str) -> dict[str, Any] | None:
    while rows := run(tx, "lock_name", name=name):
        # The lock's last holder may have passed the name on.
        if rows[0][0].get("name") == name:
            return dict(rows[0][0])
    return None


def _lock_upload(tx: BoltTransaction, head: Head) -> None:
    rows = run(tx, "lock_key", key=head.key)
    if not rows or "writer" not in rows[0][0]:
        raise StoreError(f"Storing {head.name!r} was cut off, and nothing changed: try again.")


def _publish(
    tx: BoltTransaction,
    head: Head,
    content: Content,
    replace: bool | Head,
    notes: Sequence[NoteRow] | None,
    discard: bool,
) -> "Neo4jTransaction":
    """Give an uploaded lattice its name, with the notes and attachments of any it replaces."""
    _lock_upload(tx, head)
    old = _lock_name(tx, head.name)
    require_replaceable(old, replace, notes)
    predecessor = Neo4jTransaction(tx, old) if old and isinstance(replace, Head) else None
    head = with_notes(head, notes, predecessor)
    attachments = _retire(tx, old.key) if old else None
    if notes:
        Neo4jTransaction(tx, head).add_notes(notes)
    elif notes is None and isinstance(replace, Head):
        run(tx, "move_notes", old=replace.key, key=head.key)
    run(tx, "name", key=head.key, name=head.name)
    lattice = Neo4jTransaction(tx, head, attachments)
    lattice.save(head)
    lattice.reattach(content, discard)
    return lattice


def _retire(tx: BoltTransaction, key: str) -> Attachments:
    """Take a lattice out of sight, and cut all that joins it to the user's graph."""
    attachments = Attachments(tx, key)
    attachments.take(whole=True)
    for link in attachments.links:
        remove_link(tx, key, link, discard=False)
    run(tx, "unname", key=key)
    return attachments


def _erase_some(tx: BoltTransaction, key: str, edges: int) -> bool:
    """Erase one batch of an unnamed lattice's nodes, and return whether more may be left."""
    rows = run(tx, "lock_key", key=key)
    if not rows or "name" in rows[0][0]:  # its writer finished after all
        return False
    run(tx, "unname", key=key)
    if run(tx, "erase_parts", key=key, nodes=_NODES_PER_SWEEP, edges=edges)[0][0]:
        return True
    run(tx, "erase_lattice", key=key)
    return False


def _node_head(properties: dict[str, Any]) -> Head:
    return head_of(_head_values(properties))


def _head_values(properties: dict[str, Any]) -> list[Any]:
    _require_known_format(properties)
    return [properties.get(field.name) for field in fields(Head)]


def _require_known_format(properties: dict[str, Any]) -> None:
    if isinstance(found := properties.get("format"), int):  # anything else is damage
        require_format(found, f"The lattice {properties.get('name')!r}")


def _example_row(row: list[Any]) -> list[Any]:
    """An example's row with its bits as bytes. Neo4j stores them as hexadecimal text."""
    return [*row[:4], bytes.fromhex(row[4]), *row[5:]]


class Neo4jTransaction:
    """The `Transaction` on one lattice in Neo4j. Its nodes are element ids.

    Values are sent as one list for each property, which the driver packs faster than a map a row.
    """

    def __init__(
        self, tx: BoltTransaction, head: Head, attachments: Attachments | None = None
    ) -> None:
        self._tx = tx
        self._attachments = attachments or Attachments(tx, head.key)
        self.head = head
        self.notices: list[str] = []
        """What to tell the user once the transaction has been committed."""

    def intents(self) -> list[bytes]:
        return list(map(bytes.fromhex, self._run("intents")[0][0]))

    def attribute_names(self) -> list[str]:
        return [name for (name,) in self._run("attribute_names")]

    def concept_nodes(self) -> tuple[Nodes, list[bytes]]:
        [[nodes, bits]] = self._run("concept_nodes")
        return np.array(nodes, object), list(map(bytes.fromhex, bits))

    def set_ids(self, nodes: Nodes, ids: Sequence[str]) -> None:
        self._run("set_ids", nodes=nodes.tolist(), ids=list(ids))

    def concepts(self) -> list[StoredConcept]:
        return [
            StoredConcept(id_, bytes.fromhex(bits or ""), *rest)
            for id_, bits, *rest in self._run("concepts")
        ]

    def faults(self, content: Content) -> list[str]:
        """What Cypher shows of a node must agree with the bits that navigation reads."""
        names = content.context.attributes
        faults = []
        for kind in ("concept", "object"):
            rows = self._run(f"shown_{kind}s")
            members = stored_crosses([bytes.fromhex(r[1]) for r in rows], len(names))
            faults += [
                f"The {kind} {name} shows other attributes or flags than it has."
                for (name, _, shown, flags_agree), own in zip(
                    rows, members.named(names), strict=True
                )
                if sorted(shown or ()) != sorted(own) or not flags_agree
            ]
        if model := graph_points(content.recipe):
            [[classes, base, points]] = self._run("shown_points")
            if (classes, base, [own for [own] in points]) != model:
                faults.append("The graph shows other points than its model has.")
        return faults

    def find(self, ids: Sequence[str]) -> list[tuple[int, object, int]]:
        return list(map(tuple, self._run("find_concepts", ids=list(ids))[0][0]))

    def insert(self, concepts: Concepts, attributes: Sequence[str]) -> Nodes:
        [[nodes]] = self._run(
            "insert_concepts",
            ids=concepts.ids.tolist(),
            bits=[bits.hex() for bits in to_stored(concepts.intents)],
            names=list(attributes),
            **_members(Crosses.of_sets(concepts.intents)),
            **_summaries(concepts),
        )
        return np.array(nodes, object)

    def refresh(self, nodes: Nodes, concepts: Concepts) -> None:
        bits = [own.hex() for own in to_stored(concepts.intents)]
        self._run("refresh_concepts", nodes=nodes.tolist(), bits=bits, **_summaries(concepts))

    def seal(self, nodes: Nodes, seals: Ints) -> None:
        self._run("seal_concepts", nodes=nodes.tolist(), seals=seals.tolist())

    def link(self, nodes: Nodes, parents: Ints, offsets: Ints, children: Ints) -> None:
        self._run(
            "link_concepts",
            nodes=nodes.tolist(),
            parents=parents.tolist(),
            offsets=offsets.tolist(),
            children=children.tolist(),
        )

    def unlink(self, nodes: Nodes) -> int:
        [[count, marked]] = self._run("unlink_concepts", nodes=nodes.tolist())
        for parent, child, properties in marked:
            self._attachments.keep_edge(
                Edge(NodeIdentity.concept(parent), NodeIdentity.concept(child)), properties
            )
        return int(count)

    def delete(self, nodes: Nodes) -> None:
        self._attachments.take(concepts=nodes.tolist())
        self._run("delete_concepts", nodes=nodes.tolist())

    def add_attributes(self, content: Content, places: Sequence[int]) -> None:
        self._run("add_attributes", rows=[r._asdict() for r in attribute_rows(content, places)])

    def remove_attributes(self, places: Sequence[int]) -> None:
        if places:
            self._attachments.take(attributes=places)
            self._run("remove_attributes", positions=list(places))

    def add_examples(self, content: Content, places: range, revision: int) -> None:
        rows = example_rows(content, places, revision)
        self._run(
            "add_objects",
            rows=[row._asdict() | {"bits": row.bits.hex()} for row in rows],
            **_members(Crosses.of(rows_of(content.cells, np.array(places, np.int64)))),
        )

    def remove_examples(self, names: Sequence[str]) -> list[Any]:
        self._attachments.take(objects=names)
        return [_example_row(row) for (row,) in self._run("remove_objects", names=list(names))]

    def set_recipe(self, recipe: dict[str, Any]) -> None:
        self._run("set_recipe", json=as_json(recipe))
        if model := graph_points(recipe):
            self._run("set_points", **model._asdict())

    def notes(self, prefix: str = "") -> list[NoteRow]:
        return list(map(tuple, self._run("notes", prefix=prefix)))

    def add_notes(self, rows: Sequence[NoteRow]) -> None:
        self._run("add_notes", rows=list(rows))

    def remove_note(self, key: str) -> None:
        self._run("remove_note", note=key)

    def clear_notes(self) -> None:
        self._run("clear_notes")

    def reattach(self, content: Content, discard: bool) -> None:
        self.notices += self._attachments.restore(self, content, discard)
        for link in self.links():
            update = self.update_link(content, link, discard)
            if update.added or update.removed:
                links = counted(update.relationships, f"{link.type} link")
                self.notices.append(f"Brought {links} up to date.")

    def links(self) -> list[Link]:
        return links_in(self.notes(LINKS))

    def update_link(self, content: Content, link: Link, discard: bool) -> LinkUpdate:
        return update_link(self._tx, self, content, link, discard)

    def remove_link(self, link: Link, discard: bool) -> int:
        return remove_link(self._tx, self.head.key, link, discard)

    def save(self, head: Head) -> None:
        self._run("save_head", head=asdict(head) | {"complete": head.complete})
        self.head = head

    def _run(self, name: str, /, **values: Any) -> list[Any]:
        return run(self._tx, name, key=self.head.key, unexpanded=UNEXPANDED, **values)


def _members(sets: Crosses) -> dict[str, Any]:
    """Sets as two flat lists: set i is members[offsets[i] : offsets[i + 1]]."""
    return {"members": sets.members.tolist(), "offsets": sets.offsets.tolist()}


def _summaries(concepts: Concepts) -> dict[str, Any]:
    """Every column but the ids and the intents, as the parameters of a statement."""
    return {name: getattr(concepts, name).tolist() for name in Concepts._fields[2:]}
