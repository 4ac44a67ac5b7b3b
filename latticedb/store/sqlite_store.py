"""The embedded store: one SQLite file, which several processes may share."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import astuple, fields
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from latticedb.store.content import Content
from latticedb.store.protocol import (
    Concepts,
    Head,
    T,
    Transaction,
    not_found,
    require_current,
    require_replaceable,
)
from latticedb.store.rows import as_json, content_of
from latticedb.store.sqlite_file import transaction
from latticedb.store.sqlite_transaction import SqliteTransaction

_HEAD = ", ".join(field.name for field in fields(Head))


class SqliteStore:
    chunk = 400_000

    def __init__(self, path: Path) -> None:
        self.path = path

    def heads(self) -> list[Head]:
        with transaction(self.path, write=False) as database:
            rows = database.execute(f"SELECT {_HEAD} FROM lattice ORDER BY name")
            return [Head(*row) for row in rows]

    def head(self, name: str) -> Head:
        with transaction(self.path, write=False) as database:
            return _named(database, name).head

    def load(self, name: str) -> tuple[Head, Content]:
        with transaction(self.path, write=False) as database:
            lattice = _named(database, name)
            [[recipe]] = lattice.run("SELECT json FROM recipe WHERE lattice = ?")
            attributes = lattice.run(
                "SELECT position, name, feature, low, high FROM attribute"
                " WHERE lattice = ? ORDER BY position"
            ).fetchall()
            examples = lattice.run(
                "SELECT position, name, class, source, bits, features, raw FROM object"
                " WHERE lattice = ? ORDER BY position"
            ).fetchall()
        return lattice.head, content_of(lattice.head, recipe, attributes, examples)

    def successors(self, head: Head, ids: Sequence[str]) -> list[tuple[int, int, list[bytes]]]:
        with transaction(self.path, write=False) as database:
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
        with transaction(self.path, write=True, create=True) as database:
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
        with transaction(self.path, write=False) as database:
            return work(_current(database, head))

    def write(self, head: Head, work: Callable[[Transaction], T]) -> T:
        with transaction(self.path, write=True) as database:
            return work(_current(database, head))

    def drop(self, name: str) -> None:
        with transaction(self.path, write=True) as database:
            _named(database, name).erase()

    def sweep(self) -> None:
        """Nothing is ever left behind: a lattice comes and goes in one transaction."""

    def close(self) -> None:
        """Nothing stays open: each transaction has its own connection."""


def _look_up(database: sqlite3.Connection, name: str) -> SqliteTransaction | None:
    query = f"SELECT number, {_HEAD} FROM lattice WHERE name = ?"
    row = database.execute(query, [name]).fetchone()
    return SqliteTransaction(database, row[0], Head(*row[1:])) if row else None


def _named(database: sqlite3.Connection, name: str) -> SqliteTransaction:
    if lattice := _look_up(database, name):
        return lattice
    raise not_found(name)


def _current(database: sqlite3.Connection, head: Head) -> SqliteTransaction:
    lattice = _look_up(database, head.name)
    require_current(head, lattice.head if lattice else None)
    assert lattice
    return lattice
