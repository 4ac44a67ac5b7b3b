"""The embedded store: one SQLite file, which several processes may share."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import astuple, fields, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from latticedb.errors import StoreError
from latticedb.progress import Notify
from latticedb.store.content import Content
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
from latticedb.store.rows import as_json, head_of, stored_checksum, verified
from latticedb.store.sqlite_file import SqliteFile, format_of
from latticedb.store.sqlite_transaction import SqliteTransaction

_HEAD = ", ".join(field.name for field in fields(Head))


class SqliteStore:
    chunk = 400_000

    def __init__(self, path: Path, notify: Notify = lambda _: None) -> None:
        self.path = path
        self._file = SqliteFile(path, notify)

    def heads(self) -> list[Head]:
        with self._file.transaction(write=False) as database:
            return [lattice.head for lattice in _lattices(database)]

    def head(self, name: str) -> Head:
        with self._file.transaction(write=False) as database:
            return _named(database, name).head

    def load(self, name: str) -> tuple[Head, Content]:
        with self._file.transaction(write=False) as database:
            lattice = _named(database, name)
            rows = lattice.content_rows()
        return verified(lattice.head, *rows)

    def successors(self, head: Head, ids: Sequence[str]) -> list[tuple[int, int, list[bytes]]]:
        with self._file.transaction(write=False) as database:
            rows = _current(database, head).run(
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

    def create(self, head: Head, content: Content, top: Concepts, replace: bool | Head) -> None:
        with self._writing(create=True) as database:
            old = _look_up(database, head.name)
            require_replaceable(old.head if old else None, replace)
            if old:
                old.erase()
            marks = ", ".join("?" * len(fields(Head)))
            database.execute(f"INSERT INTO lattice ({_HEAD}) VALUES ({marks})", astuple(head))
            lattice = _named(database, head.name)
            lattice.set_recipe(content.recipe)
            lattice.add_attributes(content, range(head.attributes))
            lattice.add_examples(content, range(head.objects), head.revision)
            lattice.insert(top, content.context.attributes)

    def read(self, head: Head, work: Callable[[Transaction], T]) -> T:
        with self._file.transaction(write=False) as database:
            return work(_current(database, head))

    def write(self, head: Head, work: Callable[[Transaction], T]) -> T:
        with self._writing() as database:
            return work(_current(database, head))

    def holding(self, name: str) -> AbstractContextManager[None]:
        return self._file.holding()

    def drop(self, name: str) -> None:
        with self._writing() as database:
            _named(database, name).erase()
        with suppress(StoreError):  # the lattice is gone in any case
            self._file.compact()

    def sweep(self) -> None:
        """Nothing is ever left behind: a lattice comes and goes in one transaction."""

    def close(self) -> None:
        """Nothing stays open: each transaction has its own connection."""

    @contextmanager
    def _writing(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        with self._file.transaction(write=True, create=create) as database:
            if format_of(database) == 1:
                _migrate(database)
            yield database


def _migrate(database: sqlite3.Connection) -> None:
    """From format 1, within the first write's own transaction."""
    database.execute(f"ALTER TABLE lattice ADD COLUMN format INTEGER NOT NULL DEFAULT {FORMAT}")
    database.execute("ALTER TABLE lattice ADD COLUMN checksum INTEGER")
    database.execute(f"PRAGMA user_version = {FORMAT}")
    for lattice in _lattices(database):
        total = stored_checksum(lattice.head, *lattice.content_rows())
        lattice.save(replace(lattice.head, checksum=total))


def _lattices(database: sqlite3.Connection, name: str | None = None) -> list[SqliteTransaction]:
    """The lattice of that name, or all of them."""
    columns = _HEAD.replace("format, checksum", "1, NULL") if format_of(database) == 1 else _HEAD
    query = f"SELECT number, {columns} FROM lattice WHERE name = coalesce(?, name) ORDER BY name"
    rows = database.execute(query, [name]).fetchall()
    return [SqliteTransaction(database, row[0], head_of(row[1:])) for row in rows]


def _look_up(database: sqlite3.Connection, name: str) -> SqliteTransaction | None:
    return next(iter(_lattices(database, name)), None)


def _named(database: sqlite3.Connection, name: str) -> SqliteTransaction:
    if lattice := _look_up(database, name):
        return lattice
    raise not_found(name)


def _current(database: sqlite3.Connection, head: Head) -> SqliteTransaction:
    lattice = _look_up(database, head.name)
    require_current(head, lattice.head if lattice else None)
    assert lattice
    return lattice
