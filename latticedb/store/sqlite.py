"""The embedded store: one SQLite file, which several processes may share."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, astuple, fields
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, cast

import numpy as np

from latticedb.arrays import Ints
from latticedb.content import Content
from latticedb.errors import DamagedError, ReadOnlyError, StoreError
from latticedb.messages import Notify
from latticedb.store import snapshots
from latticedb.store.migration import migrate
from latticedb.store.notes import with_notes
from latticedb.store.protocol import (
    FORMAT,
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
    as_json,
    attribute_rows,
    example_rows,
    head_of,
    readable_heads,
    verified,
    verified_recipe,
)
from latticedb.store.sets import to_stored

APPLICATION_ID = int.from_bytes(b"LtDB")
_PATIENCE = 600  # seconds to wait for another client's transaction
_SILENT_WAIT = 2  # seconds before a wait is announced
_BUSY_TIMEOUT = 0.1  # seconds of each try: SQLite sleeps through Ctrl-C, so Python does the waiting
_CACHE_KIB = 1 << 18  # holds a large build's transaction, which would else spill to the file
_ROWS_PER_INSERT = 256  # starting a statement costs more than storing a small row
# SQLite's own integrity check reads the whole file. It is run only if the file has at most
# _FILE_CHECK_RATIO times the lattice's rows, plus _FILE_CHECK_ROWS.
_FILE_CHECK_RATIO = 10
_FILE_CHECK_ROWS = 20_000
_ADDED_COLUMNS = {"format": (2, "1"), "checksum": (2, "NULL"), "notes": (3, "NULL")}
"""Each column that `lattice` has gained: the format that added it, and its value in older files."""
_HEAD_COLUMNS = ", ".join(field.name for field in fields(Head))
_EXAMPLE_COLUMNS = "position, name, class, source, bits, features, raw"


class SqliteStore:
    """The `Store` in one SQLite file. Its tables are in schema.sql."""

    chunk = 1_500_000  # edges: about a second's work, which is all that a kill can lose

    def __init__(self, path: Path, notify: Notify = lambda _: None) -> None:
        self.path = path
        self._notify = notify
        self._file = SqliteFile(path, notify)

    def heads(self) -> list[Head]:
        with self._file.transaction(write=False) as database:
            rows = _head_rows(database)
        return readable_heads([row[1:] for row in rows], self._notify)

    def head(self, name: str) -> Head:
        with self._file.transaction(write=False) as database:
            return _require_named(database, name).head

    def load(self, name: str) -> tuple[Head, Content]:
        with self._file.transaction(write=False) as database:
            lattice = _require_named(database, name)
            rows = lattice.content_rows()
        return verified(lattice.head, *rows)

    def recipe(self, name: str) -> dict[str, Any] | None:
        with self._file.transaction(write=False) as database:
            stored = _require_named(database, name).recipe_json()
        return verified_recipe(stored)

    def successors(self, head: Head, ids: Sequence[str]) -> list[tuple[int, int, list[bytes]]]:
        with self._file.transaction(write=False) as database:
            rows = _require_revision(database, head).run(
                """SELECT wanted.key, parent.seal, child.bits FROM json_each(?2) AS wanted
                CROSS JOIN concept AS parent ON parent.lattice = ?1 AND parent.id = wanted.value
                LEFT JOIN edge ON edge.parent = parent.node
                LEFT JOIN concept AS child ON child.node = edge.child
                WHERE parent.seal""",
                as_json(ids),
            )
            return [
                (place, seal, [row[2] for row in group if row[2] is not None])
                for (place, seal), group in groupby(rows, itemgetter(0, 1))
            ]

    def create(
        self,
        head: Head,
        content: Content,
        top: Concepts,
        replace: bool | Head,
        notes: Sequence[NoteRow] | None,
        discard: bool = False,
    ) -> Head:
        with self._writing(create=True) as database:
            old = _look_up(database, head.name)
            require_replaceable(old.head if old else None, replace, notes)
            predecessor = old if isinstance(replace, Head) else None
            head = with_notes(head, notes, predecessor)
            if predecessor and notes is None:
                notes = predecessor.notes()
            if old:
                _erase(database, old.number)
            placeholders = ", ".join("?" * len(fields(Head)))
            database.execute(
                f"INSERT INTO lattice ({_HEAD_COLUMNS}) VALUES ({placeholders})", astuple(head)
            )
            lattice = _require_named(database, head.name)
            lattice.set_recipe(content.recipe)
            lattice.add_notes(notes or ())
            lattice.add_attributes(content, range(head.attributes))
            lattice.add_examples(content, range(head.objects), head.revision)
            lattice.insert(top, content.context.attributes)
        if old:
            snapshots.discard(old.head.key)
        return head

    def read(self, head: Head, work: Callable[[Transaction], T]) -> T:
        with self._file.transaction(write=False) as database:
            return work(_require_revision(database, head))

    def write(self, head: Head, work: Callable[[Transaction], T]) -> T:
        with self._writing() as database:
            lattice = _require_revision(database, head)
            migrate(lattice, head)
            result = work(lattice)
        snapshots.discard(head.key)
        return result

    def holding(self, name: str) -> AbstractContextManager[None]:
        return self._file.holding()

    def rename(self, name: str, new_name: str) -> None:
        with self._writing() as database:
            lattice = _require_named(database, name)
            if _head_rows(database, new_name):
                raise name_not_free(new_name)
            lattice.run("UPDATE lattice SET name = ?2 WHERE number = ?1", new_name)
        snapshots.discard(lattice.head.key)

    def drop(self, name: str, discard: bool = False) -> None:
        with self._writing() as database:
            query = "SELECT number, key FROM lattice WHERE name = ?"
            if not (found := database.execute(query, [name]).fetchone()):
                raise not_found(name)
            number, key = found
            _erase(database, number)
        snapshots.discard(str(key))
        with suppress(StoreError):  # the lattice is gone in any case
            self._file.compact()

    def sweep(self) -> None:
        """Nothing is ever left behind: a lattice comes and goes in one transaction."""

    def close(self) -> None:
        """Nothing stays open: each transaction has its own connection."""

    @contextmanager
    def _writing(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        with self._file.transaction(write=True, create=create) as database:
            if format_of(database) < FORMAT:
                _upgrade_schema(database)
            yield database


def _upgrade_schema(database: sqlite3.Connection) -> None:
    """Add what an older file lacks. Each lattice keeps its format until it is itself written to."""
    for column, value in _lacking_columns(database).items():
        database.execute(f"ALTER TABLE lattice ADD COLUMN {column} INTEGER DEFAULT {value}")
    _create_schema(database)


def _lacking_columns(database: sqlite3.Connection) -> dict[str, str]:
    found = format_of(database)
    return {column: value for column, (since, value) in _ADDED_COLUMNS.items() if found < since}


def _head_rows(database: sqlite3.Connection, name: str | None = None) -> list[Any]:
    """The number and the head's fields, of the lattice with that name or of all."""
    lacking = _lacking_columns(database)
    columns = ", ".join(lacking.get(field.name, field.name) for field in fields(Head))
    query = f"SELECT number, {columns} FROM lattice WHERE name = coalesce(?, name) ORDER BY name"
    return database.execute(query, [name]).fetchall()


def _erase(database: sqlite3.Connection, number: int) -> None:
    edges = "DELETE FROM edge WHERE parent IN (SELECT node FROM concept WHERE lattice = ?)"
    database.execute(edges, [number])
    for table in ("concept", "object", "attribute", "recipe", "note"):
        database.execute(f"DELETE FROM {table} WHERE lattice = ?", [number])
    database.execute("DELETE FROM lattice WHERE number = ?", [number])


def _look_up(database: sqlite3.Connection, name: str) -> SqliteTransaction | None:
    if not (rows := _head_rows(database, name)):
        return None
    number, *values = rows[0]
    return SqliteTransaction(database, number, head_of(values))


def _require_named(database: sqlite3.Connection, name: str) -> SqliteTransaction:
    if lattice := _look_up(database, name):
        return lattice
    raise not_found(name)


def _require_revision(database: sqlite3.Connection, head: Head) -> SqliteTransaction:
    lattice = _look_up(database, head.name)
    require_current(head, lattice.head if lattice else None)
    assert lattice
    return lattice


class SqliteTransaction:
    """The `Transaction` on one lattice. `number` is its row in the table `lattice`."""

    def __init__(self, database: sqlite3.Connection, number: int, head: Head) -> None:
        self._database = database
        self.number = number
        self.head = head

    def run(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        """Run SQL whose first parameter is the lattice's number, followed by `parameters`."""
        return self._database.execute(statement, [self.number, *parameters])

    def recipe_json(self) -> str:
        [[recipe]] = self.run("SELECT (SELECT json FROM recipe WHERE lattice = ?)")
        return cast(str, recipe)

    def content_rows(self) -> tuple[str, list[Any], list[Any]]:
        """The recipe, the attributes and the examples."""
        recipe = self.recipe_json()
        attributes = self.run(
            "SELECT position, name, feature, low, high FROM attribute"
            " WHERE lattice = ? ORDER BY position"
        ).fetchall()
        examples = self.run(
            f"SELECT {_EXAMPLE_COLUMNS} FROM object WHERE lattice = ? ORDER BY position"
        )
        return recipe, attributes, examples.fetchall()

    def intents(self) -> list[bytes]:
        return [bits for (bits,) in self.run("SELECT bits FROM concept WHERE lattice = ?")]

    def attribute_names(self) -> list[str]:
        rows = self.run("SELECT name FROM attribute WHERE lattice = ? ORDER BY position")
        return [name for (name,) in rows]

    def concept_nodes(self) -> tuple[Nodes, list[bytes]]:
        rows = self.run("SELECT node, bits FROM concept WHERE lattice = ? ORDER BY node").fetchall()
        return np.array([node for node, _ in rows], object), [bits for _, bits in rows]

    def set_ids(self, nodes: Nodes, ids: Sequence[str]) -> None:
        pairs = zip(ids, nodes.tolist(), strict=True)
        self._database.executemany("UPDATE concept SET id = ? WHERE node = ?", pairs)

    def concepts(self) -> list[StoredConcept]:
        rows = self.run(
            """SELECT id, bits, support, examples, majority, purity, seal, (
                SELECT group_concat(coalesce(child.id, 'missing'), ' ') FROM edge
                LEFT JOIN concept AS child ON child.node = edge.child
                WHERE edge.parent = parent.node
            ) FROM concept AS parent WHERE lattice = ?"""
        )
        return [StoredConcept._make([*row, (children or "").split()]) for *row, children in rows]

    def faults(self, content: Content) -> list[str]:
        """Check the indexes, and the whole file if this lattice fills much of it.

        The lattice's rows have been verified by now. SQLite cannot check just one lattice's part of
        a file, and checking all of it would make a small lattice wait for its large neighbours.
        """
        faults = [
            f"SQLite's index does not find the {table} {value!r}."
            for table, column, order in (("object", "name", "position"), ("concept", "id", "id"))
            for (value,) in self.run(
                f"""SELECT {column} FROM {table} AS own WHERE lattice = ?1 AND rowid IS NOT (
                    SELECT rowid FROM {table} WHERE lattice = ?1 AND {column} = own.{column}
                ) ORDER BY {order}"""
            )
        ]
        [[own_rows, all_rows]] = self.run(
            """SELECT total(size * (number = ?)), total(size)
            FROM (SELECT number, objects + concepts + edges AS size FROM lattice)"""
        )
        if all_rows <= _FILE_CHECK_RATIO * own_rows + _FILE_CHECK_ROWS:
            report = self._database.execute("PRAGMA integrity_check")
            faults += [f"SQLite reports: {line}" for (line,) in report if line != "ok"]
        return faults

    def find(self, ids: Sequence[str]) -> list[tuple[int, object, int]]:
        return self.run(
            """SELECT wanted.key, node, seal FROM json_each(?2) AS wanted
            CROSS JOIN concept ON lattice = ?1 AND concept.id = wanted.value""",
            as_json(ids),
        ).fetchall()

    def insert(self, concepts: Concepts, attributes: Sequence[str]) -> Nodes:
        [[first]] = self._database.execute("SELECT coalesce(max(node), 0) + 1 FROM concept")
        nodes = np.arange(first, first + len(concepts.ids)).astype(object)
        # sqlite3 binds bytes and None several times as slowly as a bytearray, text or a number.
        columns = {
            "node": nodes,
            "lattice": np.full(len(nodes), self.number),
            "id": concepts.ids,
            "bits": np.fromiter(map(bytearray, to_stored(concepts.intents)), object),
            "support": concepts.supports,
            "examples": concepts.examples,
            "seal": concepts.seals,
        }
        if concepts.purities.any():
            columns |= {"majority": concepts.majorities, "purity": concepts.purities}
        self._insert_many("concept", columns)
        return nodes

    def refresh(self, nodes: Nodes, concepts: Concepts) -> None:
        columns = (column.tolist() for column in (*concepts[2:], nodes))
        self._database.executemany(
            "UPDATE concept SET bits = ?, support = ?, examples = ?, majority = ?, purity = ?,"
            " seal = ? WHERE node = ?",
            zip(to_stored(concepts.intents), *columns, strict=True),
        )

    def seal(self, nodes: Nodes, seals: Ints) -> None:
        pairs = sorted(zip(nodes.tolist(), seals.tolist(), strict=True))
        self._database.executemany("UPDATE concept SET seal = ?2 WHERE node = ?1", pairs)

    def link(self, nodes: Nodes, parents: Ints, offsets: Ints, children: Ints) -> None:
        numbers, ranks = np.unique(nodes.astype(np.int64), return_inverse=True)
        # Insert in primary-key order. Each edge is packed into one number, which sorts faster.
        edges = np.sort(np.repeat(ranks[parents], np.diff(offsets)) * len(nodes) + ranks[children])
        upper, lower = np.divmod(edges, len(nodes))
        self._insert_many("edge", {"parent": numbers[upper], "child": numbers[lower]})

    def unlink(self, nodes: Nodes) -> int:
        statement = "DELETE FROM edge WHERE parent IN (SELECT value FROM json_each(?))"
        return self._database.execute(statement, [as_json(nodes.tolist())]).rowcount

    def delete(self, nodes: Nodes) -> None:
        statement = "DELETE FROM concept WHERE node IN (SELECT value FROM json_each(?))"
        self._database.execute(statement, [as_json(nodes.tolist())])

    def add_attributes(self, content: Content, places: Sequence[int]) -> None:
        rows = ((self.number, *row) for row in attribute_rows(content, places))
        self._database.executemany("INSERT INTO attribute VALUES (?, ?, ?, ?, ?, ?)", rows)

    def remove_attributes(self, places: Sequence[int]) -> None:
        rows = ((self.number, place) for place in places)
        self._database.executemany("DELETE FROM attribute WHERE lattice = ? AND position = ?", rows)

    def add_examples(self, content: Content, places: range, revision: int) -> None:
        rows = ((self.number, *row) for row in example_rows(content, places, revision))
        self._database.executemany("INSERT INTO object VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def remove_examples(self, names: Sequence[str]) -> list[Any]:
        where = "FROM object WHERE lattice = ? AND name = ?"
        rows = [
            row for name in names for row in self.run(f"SELECT {_EXAMPLE_COLUMNS} {where}", name)
        ]
        self._database.executemany(f"DELETE {where}", ((self.number, name) for name in names))
        return rows

    def set_recipe(self, recipe: dict[str, Any]) -> None:
        self.run("INSERT OR REPLACE INTO recipe VALUES (?, ?)", as_json(recipe))

    def notes(self, prefix: str = "") -> list[NoteRow]:
        if format_of(self._database) == 1:
            return []
        # Read as bytes, since sqlite3 would fail the whole query on one note that is not UTF-8.
        rows = self.run(
            """SELECT CAST(key AS BLOB), CAST(json AS BLOB), checksum FROM note
            WHERE lattice = ? AND instr(key, ?) = 1""",
            prefix,
        )
        return [
            (key.decode(errors="replace"), text.decode(errors="replace"), stored)
            for key, text, stored in rows
        ]

    def add_notes(self, rows: Sequence[NoteRow]) -> None:
        owned = ((self.number, *row) for row in rows)
        self._database.executemany("INSERT INTO note VALUES (?, ?, ?, ?)", owned)

    def remove_note(self, key: str) -> None:
        self.run("DELETE FROM note WHERE lattice = ? AND key = ?", key)

    def clear_notes(self) -> None:
        self.run("DELETE FROM note WHERE lattice = ?")

    def reattach(self, content: Content, discard: bool) -> None:
        """No one else has anything in this store's graph."""

    def save(self, head: Head) -> None:
        values = asdict(head)
        settings = ", ".join(f"{column} = :{column}" for column in values)
        self._database.execute(f"UPDATE lattice SET {settings} WHERE key = :key", values)
        self.head = head

    def _insert_many(self, table: str, columns: dict[str, np.ndarray[Any, Any]]) -> None:
        """Insert many rows with each statement.

        Any failure undoes the whole transaction, so OR FAIL can spare SQLite its statement journal.
        """
        rows = np.column_stack([*columns.values()])
        into = f"{table} ({', '.join(columns)})"
        placeholders = f"({', '.join('?' * len(columns))})"
        most_values = self._database.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER)
        step = min(_ROWS_PER_INSERT, most_values // len(columns))
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            statement = f"INSERT OR FAIL INTO {into} VALUES {', '.join([placeholders] * len(part))}"
            self._database.execute(statement, part.ravel().tolist())


class SqliteFile:
    """Transactions on the file, with waits announced and failures told in the user's terms."""

    def __init__(self, path: Path, notify: Notify) -> None:
        self.path = path
        self._notify = notify
        self._thread = threading.local()

    @contextmanager
    def transaction(self, *, write: bool, create: bool = False) -> Iterator[sqlite3.Connection]:
        """Commit when the block ends well. A store that does not exist yet reads as empty."""
        held = vars(self._thread).pop("held", None) if write else None
        with self._translating_errors(), closing(held or self._begin(write, create)) as database:
            if _is_store(database, self.path):
                yield database
            elif create:
                _create_schema(database)
                yield database
            else:
                with closing(sqlite3.connect(":memory:")) as empty:
                    _create_schema(empty)
                    yield empty
                return
            self._retry_while_busy(database.commit)

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Begin this thread's next writing transaction now."""
        with self._translating_errors():
            database = self._begin(write=True, create=False)
        self._thread.held = database
        try:
            yield
        finally:
            self._thread.held = None
            database.close()

    def compact(self) -> None:
        """Turn on auto-vacuum in a file that format 1 made, so that it gives free pages back."""
        with (
            self._translating_errors(),
            closing(self._begin(write=False, create=False)) as database,
        ):
            if not database.execute("PRAGMA auto_vacuum").fetchone()[0]:
                database.commit()
                self._retry_while_busy(
                    lambda: database.executescript("PRAGMA auto_vacuum = FULL; VACUUM")
                )

    def _begin(self, write: bool, create: bool) -> sqlite3.Connection:
        def begin() -> sqlite3.Connection:
            with ExitStack() as on_failure:
                database = on_failure.enter_context(closing(connect(self.path, create=create)))
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                database.execute("SELECT count(*) FROM sqlite_master").fetchall()  # takes the lock
                on_failure.pop_all()
            return database

        return self._retry_while_busy(begin)

    def _retry_while_busy(self, step: Callable[[], T]) -> T:
        started = time.monotonic()
        told = False
        while True:
            try:
                return step()
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - started
                if _code(error) != sqlite3.SQLITE_BUSY or waited > _PATIENCE:
                    raise
                if waited > _SILENT_WAIT and not told:
                    self._notify(f"Waiting for another client to finish with {self.path}…")
                    told = True

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            raise _store_error(error, self.path) from error


def connect(path: Path, *, create: bool) -> sqlite3.Connection:
    """Open the file, or an empty database in memory if it is missing and not to be created.

    The default rollback journal keeps a store to one file, which opens in a read-only folder too.
    """
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    target = path if path.exists() or create else ":memory:"
    database = sqlite3.connect(target, timeout=_BUSY_TIMEOUT, isolation_level=None)
    if create and not path.stat().st_size:
        database.execute("PRAGMA auto_vacuum = FULL")  # what is dropped gives its space back
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    database.execute("PRAGMA synchronous = FULL")
    # Removed examples must not linger in a file that gets passed on.
    database.execute("PRAGMA secure_delete = ON")
    return database


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _is_store(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file. Someone else's database, or a newer store, is refused."""
    if database.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID:
        require_format(format_of(database), f"The store {path}")
        return True
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise StoreError(f"{path} is another program's database: give --store another path.")
    return False


def _create_schema(database: sqlite3.Connection) -> None:
    # executescript would commit first, and so let go of the lock.
    for statement in (files("latticedb.store") / "schema.sql").read_text("utf-8").split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")


def _code(error: Exception) -> int:
    """SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _store_error(error: Exception, path: Path) -> StoreError:
    if "json_each" in str(error):  # optional before SQLite 3.38
        return StoreError(
            f"This Python's SQLite {sqlite3.sqlite_version} lacks the JSON functions that the "
            "store needs. Use a Python with SQLite 3.38 or later."
        )
    match _code(error):
        case sqlite3.SQLITE_READONLY:
            return ReadOnlyError(f"The store {path} is read-only: copy it, or allow writing.")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            cause = f"{error}. Its last change was undone: free some space and try again"
        case sqlite3.SQLITE_NOTADB:
            cause = "it is not a LatticeDB store. Give --store another path"
        case sqlite3.SQLITE_BUSY:
            cause = f"another client has held it for {_PATIENCE} seconds. Try again later"
        # Our SQL fits the schema and we write only UTF-8, so an error in either means damage.
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR | 0 if not isinstance(error, OSError):
            return DamagedError(
                f"The store {path} is damaged ({error!s:.80}): restore it from a backup."
            )
        case _:
            cause = f"{error}. Check that it is a file which you may read and write"
    return StoreError(f"Cannot use the store {path}: {cause}.")
