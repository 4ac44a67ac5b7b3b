"""One lattice's nodes and relationships in Neo4j."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from neo4j import Transaction as BoltTransaction

from latticedb.arrays import Bools, Ints
from latticedb.fca.bitsets import from_bytes, to_bytes, unpack
from latticedb.fca.ragged import offsets_of
from latticedb.store.bolt import run
from latticedb.store.content import Content
from latticedb.store.protocol import (
    UNEXPANDED,
    Concepts,
    Head,
    Nodes,
    StoredConcept,
    require_format,
)
from latticedb.store.rows import as_json, attribute_rows, example_rows, head_of


def node_head(properties: dict[str, Any]) -> Head:
    require_format(properties["format"], f"The lattice {properties.get('name')!r}")
    return head_of([properties.get(field.name) for field in fields(Head)])


def example_row(row: list[Any]) -> list[Any]:
    """Bits are stored as hexadecimal text."""
    return [*row[:4], bytes.fromhex(row[4]), *row[5:]]


class Neo4jTransaction:
    """Values travel as a list a property: the driver packs that faster than a map a row."""

    def __init__(self, tx: BoltTransaction, head: Head) -> None:
        self._tx = tx
        self.head = head

    def intents(self) -> list[bytes]:
        return list(map(bytes.fromhex, self._run("intents")[0][0]))

    def concepts(self) -> list[StoredConcept]:
        return [
            StoredConcept(id_, bytes.fromhex(bits or ""), *rest)
            for id_, bits, *rest in self._run("concepts")
        ]

    def faults(self, content: Content) -> list[str]:
        """What Cypher shows of a node must agree with the bits that navigation reads."""
        names = np.array(content.context.attributes, object)
        faults = []
        for kind in ("concept", "object"):
            rows = self._run(f"shown_{kind}s")
            members = unpack(
                from_bytes([bytes.fromhex(r[1]) for r in rows], len(names)), len(names)
            )
            faults += [
                f"The {kind} {name} shows other attributes or flags than it has."
                for (name, _, shown, flags_agree), own in zip(rows, members, strict=True)
                if sorted(shown or ()) != sorted(names[own]) or not flags_agree
            ]
        return faults

    def find(self, ids: Sequence[str]) -> list[tuple[int, object, int]]:
        return list(map(tuple, self._run("find_concepts", ids=list(ids))[0][0]))

    def insert(self, concepts: Concepts, attributes: Sequence[str]) -> Nodes:
        [[nodes]] = self._run(
            "insert_concepts",
            ids=concepts.ids.tolist(),
            bits=[bits.hex() for bits in to_bytes(concepts.intents)],
            names=list(attributes),
            **_members(unpack(concepts.intents, len(attributes))),
            **_summaries(concepts),
        )
        return np.array(nodes, object)

    def refresh(self, nodes: Nodes, concepts: Concepts) -> None:
        self._run("refresh_concepts", nodes=nodes.tolist(), **_summaries(concepts))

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
        return int(self._run("unlink_concepts", nodes=nodes.tolist())[0][0])

    def delete(self, nodes: Nodes) -> None:
        self._run("delete_concepts", nodes=nodes.tolist())

    def add_attributes(self, content: Content, places: range) -> None:
        self._run("add_attributes", rows=[r._asdict() for r in attribute_rows(content, places)])

    def add_examples(self, content: Content, places: range, revision: int) -> None:
        rows = example_rows(content, places, revision)
        self._run(
            "add_objects",
            rows=[row._asdict() | {"bits": row.bits.hex()} for row in rows],
            **_members(content.incidence[places.start : places.stop]),
        )

    def remove_examples(self, names: Sequence[str]) -> list[Any]:
        return [example_row(row) for (row,) in self._run("remove_objects", names=list(names))]

    def set_recipe(self, recipe: dict[str, Any]) -> None:
        self._run("set_recipe", json=as_json(recipe))

    def save(self, head: Head) -> None:
        self._run("save_head", head=asdict(head) | {"complete": head.complete})
        self.head = head

    def _run(self, name: str, /, **values: Any) -> list[Any]:
        return run(self._tx, name, key=self.head.key, unexpanded=UNEXPANDED, **values)


def _members(matrix: Bools) -> dict[str, Any]:
    """Row i has the attributes at positions members[offsets[i] .. offsets[i + 1]]."""
    offsets = offsets_of(matrix.sum(axis=1))
    return {"members": np.nonzero(matrix)[1].tolist(), "offsets": offsets.tolist()}


def _summaries(concepts: Concepts) -> dict[str, Any]:
    return {name: getattr(concepts, name).tolist() for name in Concepts._fields[2:]}
