"""Writing concepts' successors. Whoever expands a concept writes the same, so the first wins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Ints
from latticedb.fca.bitsets import distinct
from latticedb.fca.diagram import Diagram
from latticedb.fca.levels import Level
from latticedb.fca.ragged import owners, select
from latticedb.lattice.describe import describe, fingerprints, seals_of
from latticedb.store.content import Content
from latticedb.store.protocol import UNEXPANDED, Concepts, Head, Nodes, Transaction

MISSING = -1
"""In place of a seal: the concept is not stored."""


class Presence(NamedTuple):
    """For each of some concepts, its node and its seal in the store."""

    nodes: Nodes
    seals: Ints

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, None, object), np.full(count, MISSING))

    @classmethod
    def find(cls, tx: Transaction, ids: Sequence[str]) -> Self:
        presence = cls.none(len(ids))
        if found := tx.find(ids):
            places, nodes, seals = map(list, zip(*found, strict=True))
            presence.nodes[places], presence.seals[places] = nodes, seals
        return presence


@dataclass(frozen=True)
class Expansions:
    """Row parents[i] of `concepts` has the successors children[offsets[i] : offsets[i + 1]]."""

    attributes: tuple[str, ...]
    concepts: Concepts
    parents: Ints
    offsets: Ints
    children: Ints
    seals: Ints

    @classmethod
    def of_diagram(cls, content: Content, diagram: Diagram) -> Self:
        concepts = describe(content, diagram.intents, diagram.supports)
        rows = np.arange(len(diagram.supports))
        return cls._sealed(content, concepts, rows, diagram.offsets, diagram.children)

    @classmethod
    def of_level(cls, content: Content, level: Level) -> Self:
        intents, rows = distinct(np.concatenate([level.parents, level.successors.intents]))
        parents, children = np.split(rows, [len(level.parents)])
        concepts = describe(content, intents)
        return cls._sealed(content, concepts, parents, level.successors.offsets, children)

    @classmethod
    def _sealed(
        cls, content: Content, concepts: Concepts, parents: Ints, offsets: Ints, children: Ints
    ) -> Self:
        prints = fingerprints(concepts.intents)[children]
        seals = seals_of(concepts.supports[parents], offsets, prints)
        return cls(content.context.attributes, concepts, parents, offsets, children, seals)

    def part(self, chosen: Ints) -> tuple["Expansions", Ints]:
        """Some expansions with just the concepts that they involve, and those concepts' rows."""
        offsets, items = select(self.offsets, chosen)
        parents, children = self.parents[chosen], self.children[items]
        involved = np.zeros(len(self.concepts.ids), bool)
        involved[parents] = involved[children] = True
        rows, places = np.flatnonzero(involved), np.cumsum(involved) - 1
        concepts, seals = self.concepts.take(rows), self.seals[chosen]
        return (
            Expansions(
                self.attributes, concepts, places[parents], offsets, places[children], seals
            ),
            rows,
        )

    def fitting(self, presence: Presence, room: int) -> int:
        """How many of the first expansions add no more than `room` concepts."""
        count = len(self.parents)
        first_use = np.full(len(presence.seals), count)
        np.minimum.at(first_use, self.children, owners(self.offsets))
        np.minimum.at(first_use, self.parents, np.arange(count))
        needed = np.bincount(first_use[presence.seals == MISSING], minlength=count).cumsum()
        return int(np.searchsorted(needed[:count], room, side="right"))

    def write(self, tx: Transaction, presence: Presence) -> Presence:
        """Add what is not there yet."""
        nodes, seals = presence.nodes.copy(), presence.seals.copy()
        due = np.flatnonzero(np.isin(seals[self.parents], (MISSING, UNEXPANDED)))
        missing = np.flatnonzero(seals == MISSING)
        if not len(due) and not len(missing):
            return presence
        parents = self.parents[due]
        stored = parents[seals[parents] != MISSING]
        seals[missing], seals[parents] = UNEXPANDED, self.seals[due]
        new = self.concepts._replace(seals=seals).take(missing)
        nodes[missing] = tx.insert(new, self.attributes)
        tx.seal(nodes[stored], seals[stored])
        offsets, items = select(self.offsets, due)
        tx.link(nodes, parents, offsets, self.children[items])
        tx.save(counted(tx.head, len(missing), len(due), len(items)))
        return Presence(nodes, seals)


def counted(head: Head, concepts: int, expanded: int, edges: int) -> Head:
    """The head after one more write, which changed its counts by this much."""
    return replace(
        head,
        writes=head.writes + 1,
        concepts=head.concepts + concepts,
        expanded=head.expanded + expanded,
        edges=head.edges + edges,
    )
