"""What others have put on a lattice's nodes and edges in Neo4j: relationships, properties, labels.

Many writes replace nodes and edges. Such a write first takes the attachments off, and in the end
puts each on the new node of the same concept, object or attribute, or on the new edge between the
same two. If there is none, it fails and is undone, unless the user has said to discard them.

A *part* of a lattice is one of its nodes, known by a `NodeIdentity` that outlasts the write.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from neo4j import Transaction as BoltTransaction

from latticedb.arrays import Bitsets
from latticedb.content import Content
from latticedb.errors import WorkAtRiskError
from latticedb.fca import bordat
from latticedb.fca.crosses import Crosses
from latticedb.fca.diagram import Level
from latticedb.messages import DISCARD, counted, some
from latticedb.store.bolt import run
from latticedb.store.expansions import are_concepts, store_level, stored_nodes
from latticedb.store.links import Link, create_relationships, links_in
from latticedb.store.notes import LINKS
from latticedb.store.protocol import Head, Transaction

OWN_PROPERTIES = {
    "Concept": [
        *("lattice", "id", "bits", "intent", "support", "examples"),
        *("majority", "purity", "seal", "expanded"),
    ],
    "Object": [
        *("lattice", "name", "class", "synthetic", "source"),
        *("position", "bits", "features", "raw"),
    ],
    "Attribute": ["lattice", "position", "name", "feature", "low", "high", "points"],
    "Lattice": [*(field.name for field in fields(Head)), "complete", "stamp", "base", "classes"],
}
"""What any format has written on each kind of node. Any other property is someone else's."""


class NodeIdentity(NamedTuple):
    """Identifies one of a lattice's nodes across rewrites: by its name, or its intent's names."""

    kind: str
    names: tuple[str, ...]

    @classmethod
    def of(
        cls, labels: list[str], intent: list[str] | None, name: str | None
    ) -> "NodeIdentity | None":
        """None for a node that merely has a property like ours."""
        kind = next((kind for kind in OWN_PROPERTIES if kind in labels), None)
        if kind is None:
            return None
        return cls.concept(intent) if kind == "Concept" else cls(kind, (str(name),))

    @classmethod
    def concept(cls, intent: list[str] | None) -> "NodeIdentity":
        return cls("Concept", tuple(sorted(intent or ())))

    def __str__(self) -> str:
        names = some(self.names)
        return f"the {self.kind.lower()} " + (f"{{{names}}}" if self.kind == "Concept" else names)


class Edge(NamedTuple):
    """One of a lattice's own relationships: SUCCESSOR or HAS."""

    start: NodeIdentity
    end: NodeIdentity

    def __str__(self) -> str:
        return f"the edge from {self.start} to {self.end}"


class _Annotations(NamedTuple):
    labels: list[str]
    properties: dict[str, Any]


class _Relationship(NamedTuple):
    """Someone else's relationship. An end outside the lattice is given by its element id."""

    type: str
    properties: dict[str, Any]
    ends: tuple[NodeIdentity | str, NodeIdentity | str]


class Attachments:
    """The attachments that one transaction has taken off a lattice, until it restores them."""

    def __init__(self, tx: BoltTransaction, key: str) -> None:
        self._tx = tx
        self._key = key
        self._annotations: dict[NodeIdentity, _Annotations] = {}
        self._edges: dict[Edge, dict[str, Any]] = {}
        self._relationships: list[_Relationship] = []

    @cached_property
    def links(self) -> list[Link]:
        return links_in(run(self._tx, "notes", key=self._key, prefix=LINKS))

    def take(
        self,
        *,
        concepts: Sequence[object] = (),
        objects: Sequence[str] = (),
        attributes: Sequence[int] = (),
        whole: bool = False,
    ) -> None:
        """Take the attachments off some nodes, or off all if `whole` is set, and remember them.

        Concepts are given by their nodes, objects by their names, and attributes by their
        positions.
        """
        if not (concepts or objects or attributes or whole):
            return
        rows = run(
            self._tx,
            "attachments",
            key=self._key,
            concepts=list(concepts),
            objects=list(objects),
            attributes=list(attributes),
            whole=whole,
            own=OWN_PROPERTIES,
            links=[[link.type, link.mark] for link in self.links],
        )
        stripped = []
        found = {}  # by element id, since a relationship between two of the nodes comes twice
        for node, identity, labels, properties, relationships in rows:
            part = NodeIdentity.of(*identity)
            assert part
            if labels or properties:
                self._annotations[part] = _Annotations(labels, dict(properties))
                stripped.append({"node": node, **self._annotations[part]._asdict()})
            for id_, type_, ours, values, outgoing, other_node, other_identity in relationships:
                other = (other_identity and NodeIdentity.of(*other_identity)) or other_node
                ends = (part, other) if outgoing else (other, part)
                if ours:
                    self.keep_edge(Edge(*ends), values)
                else:
                    found[id_] = _Relationship(type_, values, ends)
        self._relationships += found.values()
        if rows:
            run(self._tx, "strip_nodes", rows=stripped)
            run(self._tx, "delete_relationships", relationships=list(found))

    def keep_edge(self, edge: Edge, properties: dict[str, Any]) -> None:
        """Note what others have put on an edge that the write deletes."""
        self._edges[edge] = properties

    def restore(self, lattice: Transaction, content: Content, discard: bool) -> list[str]:
        """Put the attachments on the lattice's new nodes. Returns a message if any were lost."""
        parts = self._parts()
        edge_ends = {end for edge in self._edges for end in edge}
        nodes = self._new_nodes(lattice, content, parts | edge_ends)
        edges = self._restore_edges(lattice, content, nodes)
        notices = self._give_up(parts - nodes.keys(), self._edges.keys() - edges, discard)
        annotated = [
            {"node": nodes[part], **annotations._asdict()}
            for part, annotations in self._annotations.items()
            if part in nodes
        ]
        if annotated:
            run(self._tx, "mark_nodes", rows=annotated)
        by_type = defaultdict(list)
        for relationship in self._relationships:
            ends = [
                nodes.get(end) if isinstance(end, NodeIdentity) else end
                for end in relationship.ends
            ]
            if None not in ends:
                by_type[relationship.type].append((tuple(ends), relationship.properties))
        for type_, kept in by_type.items():
            pairs, properties = zip(*kept, strict=True)
            create_relationships(self._tx, type_, pairs, list(properties))
        return notices

    def give_up_all(self, discard: bool) -> list[str]:
        """For a lattice that nothing replaces. Returns a message if some were discarded."""
        return self._give_up(self._parts(), set(self._edges), discard)

    def _give_up(self, parts: set[NodeIdentity], edges: set[Edge], discard: bool) -> list[str]:
        """Refuse to lose what is on these parts and edges, unless told to discard it."""
        if not parts and not edges:
            return []
        annotations = [self._annotations[part] for part in parts if part in self._annotations]
        annotations += [_Annotations([], self._edges[edge]) for edge in edges]
        names = {
            "relationship": Counter(one.type for one in self._relationships if parts & {*one.ends}),
            "property": Counter(key for one in annotations for key in one.properties),
            "label": Counter(label for one in annotations for label in one.labels),
        }
        counts = ", ".join(
            f"{counted(found.total(), noun, 'properties' if noun == 'property' else None)} "
            f"({some(sorted(found), 3, str)})"
            for noun, found in names.items()
            if found
        )
        lost = f"what others have put on {some([*sorted(parts), *sorted(edges)], 2, str)}: {counts}"
        if not discard:
            raise WorkAtRiskError(
                f"This would delete {lost}. Move that first, or give it up with {DISCARD}."
            )
        return [f"Discarded {lost}."]

    def _parts(self) -> set[NodeIdentity]:
        ends = (
            end for one in self._relationships for end in one.ends if isinstance(end, NodeIdentity)
        )
        return {*self._annotations, *ends}

    def _restore_edges(
        self, lattice: Transaction, content: Content, nodes: dict[NodeIdentity, str]
    ) -> set[Edge]:
        """Returns the edges that the lattice still has. They are stored if they were not."""
        edges = [edge for edge in self._edges if edge.start in nodes and edge.end in nodes]
        if not edges:
            return set()
        if parents := {edge.start for edge in edges if edge.start.kind == "Concept"}:
            intents = _intents(content, parents)
            successors = bordat.successors(content.context, intents, content.min_support)
            store_level(lattice, content, Level(intents, successors))
        rows = [
            {"start": nodes[edge.start], "end": nodes[edge.end], "properties": self._edges[edge]}
            for edge in edges
        ]
        return {edges[at] for (at,) in run(self._tx, "mark_edges", rows=rows)}

    def _new_nodes(
        self, lattice: Transaction, content: Content, parts: set[NodeIdentity]
    ) -> dict[NodeIdentity, str]:
        """The node of each part that the lattice still has. A concept is stored if it was not."""
        if not parts:
            return {}
        names = [part.names[0] for part in parts if part.kind != "Concept"]
        rows = run(self._tx, "named_parts", key=lattice.head.key, names=names)
        nodes = {NodeIdentity(kind, (name,)): node for kind, name, node in rows}

        attributes = set(content.context.attributes)
        concepts = [p for p in parts if p.kind == "Concept" and attributes.issuperset(p.names)]
        intents = _intents(content, concepts)
        alive = np.flatnonzero(are_concepts(content, intents))
        stored = stored_nodes(lattice, content, intents[alive])
        return nodes | {concepts[at]: node for at, node in zip(alive.tolist(), stored, strict=True)}


def _intents(content: Content, concepts: Collection[NodeIdentity]) -> Bitsets:
    places = {name: place for place, name in enumerate(content.context.attributes)}
    members = Crosses.of_lists([[places[name] for name in part.names] for part in concepts])
    return members.sets(len(places))
