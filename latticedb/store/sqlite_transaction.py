"""One lattice's rows in the embedded store."""

import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from latticedb.arrays import Ints
from latticedb.fca.bitsets import to_bytes
from latticedb.store.content import Content
from latticedb.store.protocol import Concepts, Head, Nodes, StoredConcept
from latticedb.store.rows import as_json, attribute_rows, example_rows

_ROWS_PER_INSERT = 256
_EXAMPLE = "position, name, class, source, bits, features, raw"


class SqliteTransaction:
    def __init__(self, database: sqlite3.Connection, number: int, head: Head) -> None:
        self._database = database
        self._number = number
        self.head = head

    def run(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        """The statement's first parameter is the lattice."""
        return self._database.execute(statement, [self._number, *parameters])

    def content_rows(self) -> tuple[str, list[Any], list[Any]]:
        """The recipe, the attributes and the examples."""
        [[recipe]] = self.run("SELECT (SELECT json FROM recipe WHERE lattice = ?)")
        attributes = self.run(
            "SELECT position, name, feature, low, high FROM attribute"
            " WHERE lattice = ? ORDER BY position"
        ).fetchall()
        examples = self.run(f"SELECT {_EXAMPLE} FROM object WHERE lattice = ? ORDER BY position")
        return recipe, attributes, examples.fetchall()

    def intents(self) -> list[bytes]:
        return [bits for (bits,) in self.run("SELECT bits FROM concept WHERE lattice = ?")]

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
        report = self._database.execute("PRAGMA integrity_check")
        return [f"SQLite reports: {line}" for (line,) in report if line != "ok"]

    def find(self, ids: Sequence[str]) -> list[tuple[int, object, int]]:
        return self.run(
            """SELECT wanted.key, node, seal FROM json_each(?2) AS wanted
            CROSS JOIN concept ON lattice = ?1 AND concept.id = wanted.value""",
            as_json(ids),
        ).fetchall()

    def insert(self, concepts: Concepts, attributes: Sequence[str]) -> Nodes:
        [[first]] = self._database.execute("SELECT coalesce(max(node), 0) + 1 FROM concept")
        table = np.empty((len(concepts.ids), 9), object)
        table[:, 0], table[:, 1] = np.arange(first, first + len(table)), self._number
        table[:, 2], table[:, 3] = concepts.ids, np.array(to_bytes(concepts.intents), object)
        for at, column in enumerate(concepts[2:], 4):
            table[:, at] = column
        self._insert_many("concept", table)
        return table[:, 0].copy()

    def refresh(self, nodes: Nodes, concepts: Concepts) -> None:
        self._database.executemany(
            "UPDATE concept SET support = ?, examples = ?, majority = ?, purity = ?, seal = ?"
            " WHERE node = ?",
            zip(*(column.tolist() for column in (*concepts[2:], nodes)), strict=True),
        )

    def seal(self, nodes: Nodes, seals: Ints) -> None:
        pairs = sorted(zip(nodes.tolist(), seals.tolist(), strict=True))
        self._database.executemany("UPDATE concept SET seal = ?2 WHERE node = ?1", pairs)

    def link(self, nodes: Nodes, parents: Ints, offsets: Ints, children: Ints) -> None:
        numbers = nodes.astype(np.int64)
        edges = np.column_stack([np.repeat(numbers[parents], np.diff(offsets)), numbers[children]])
        self._insert_many("edge", edges[np.argsort(edges[:, 0], kind="stable")])

    def unlink(self, nodes: Nodes) -> int:
        statement = "DELETE FROM edge WHERE parent IN (SELECT value FROM json_each(?))"
        return self._database.execute(statement, [as_json(nodes.tolist())]).rowcount

    def delete(self, nodes: Nodes) -> None:
        statement = "DELETE FROM concept WHERE node IN (SELECT value FROM json_each(?))"
        self._database.execute(statement, [as_json(nodes.tolist())])

    def add_attributes(self, content: Content, places: range) -> None:
        rows = ((self._number, *row) for row in attribute_rows(content, places))
        self._database.executemany("INSERT INTO attribute VALUES (?, ?, ?, ?, ?, ?)", rows)

    def add_examples(self, content: Content, places: range, revision: int) -> None:
        rows = ((self._number, *row) for row in example_rows(content, places, revision))
        self._database.executemany("INSERT INTO object VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def remove_examples(self, names: Sequence[str]) -> list[Any]:
        where = "FROM object WHERE lattice = ? AND name = ?"
        rows = [row for name in names for row in self.run(f"SELECT {_EXAMPLE} {where}", name)]
        self._database.executemany(f"DELETE {where}", ((self._number, name) for name in names))
        return rows

    def set_recipe(self, recipe: dict[str, Any]) -> None:
        self.run("INSERT OR REPLACE INTO recipe VALUES (?, ?)", as_json(recipe))

    def save(self, head: Head) -> None:
        values = asdict(head)
        settings = ", ".join(f"{column} = :{column}" for column in values)
        self._database.execute(f"UPDATE lattice SET {settings} WHERE key = :key", values)
        self.head = head

    def erase(self) -> None:
        self.run("DELETE FROM edge WHERE parent IN (SELECT node FROM concept WHERE lattice = ?)")
        for table in ("concept", "object", "attribute", "recipe"):
            self.run(f"DELETE FROM {table} WHERE lattice = ?")
        self.run("DELETE FROM lattice WHERE number = ?")

    def _insert_many(self, table: str, rows: np.ndarray[Any, Any]) -> None:
        """Many rows a statement: starting one costs more than storing a small row."""
        marks = f"({', '.join('?' * rows.shape[1])})"
        for start in range(0, len(rows), _ROWS_PER_INSERT):
            part = rows[start : start + _ROWS_PER_INSERT]
            statement = f"INSERT INTO {table} VALUES {', '.join([marks] * len(part))}"
            self._database.execute(statement, part.ravel().tolist())
