"""Expansions, which are concepts with their successors, as rows to be written to a store.

Ids and seals depend only on the content, so all clients that expand one concept write identical
rows. `protocol` defines the seal. The place of a seal also tells a concept's state: it holds
MISSING if the concept is not stored, UNEXPANDED if its successors are not, and else the checksum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Bools, Ints, owners, select
from latticedb.content import Content
from latticedb.fca.bitsets import distinct
from latticedb.fca.concept import concept_ids
from latticedb.fca.context import class_counts
from latticedb.fca.diagram import Diagram, Level
from latticedb.store.protocol import UNEXPANDED, Concepts, Head, Nodes, Transaction

MISSING = -1
"""In place of a seal: the concept is not stored."""
_COUNTS_AT_ONCE = 1 << 22  # concepts × classes: 32 MB of counts


def describe(content: Content, intents: Bitsets, supports: Ints | None = None) -> Concepts:
    """The rows of these concepts, not yet expanded: their ids, counts and majority classes."""
    context = content.context
    supports = context.supports(intents) if supports is None else supports
    examples = supports  # the number of real examples: the support, less any synthetic copies
    if not content.real.all():
        examples = class_counts(context, intents, np.where(content.real, 0, -1), 1)[:, 0]
    ids = np.array(concept_ids(context, intents), object)
    seals = np.full(len(intents), UNEXPANDED)
    majorities, purities = majorities_of(content, intents)
    return Concepts(ids, intents, supports, examples, majorities, purities, seals)


def majorities_of(content: Content, intents: Bitsets) -> NDArray[np.object_]:
    """Each extent's commonest class, and its share of the labelled objects: shape (2, concepts).

    A tie goes to the first class by name. Both are None if the extent has no labelled object.
    """
    found = np.full((2, len(intents)), None, object)
    names = content.classes
    codes = content.codes
    if not names:
        return found
    step = 1 + _COUNTS_AT_ONCE // len(names)
    for start in range(0, len(intents), step):
        counts = class_counts(content.context, intents[start : start + step], codes, len(names))
        rows = np.flatnonzero(counts.any(axis=1))
        found[0, start + rows] = np.array(names, object)[counts[rows].argmax(axis=1)]
        found[1, start + rows] = counts[rows].max(axis=1) / counts[rows].sum(axis=1)
    return found


def fingerprints(intents: Bitsets) -> NDArray[np.uint64]:
    """A 64-bit hash of each intent. Zero words add nothing, so new attributes change no hash."""
    rows, words = np.nonzero(intents)
    sums = np.zeros(len(intents), np.uint64)
    np.add.at(sums, rows, _splitmix64(intents[rows, words]) * (2 * words + 1).astype(np.uint64))
    return _splitmix64(sums)


def seals_of(supports: Ints, offsets: Ints, hashes: NDArray[np.uint64]) -> Ints:
    """For each concept, a checksum of its support and its successors' fingerprints.

    Concept i's successors have the fingerprints hashes[offsets[i] : offsets[i + 1]]. They are
    summed, so their order does not matter.

    A reader recomputes the seal from its own context, and so notices successors that belong to
    another revision, to half a commit, or to someone's edit.
    """
    running = np.zeros(len(hashes) + 1, np.uint64)
    np.cumsum(hashes, out=running[1:])
    sums = np.diff(running[offsets]) + _splitmix64(supports.astype(np.uint64))
    # Keeping 62 bits makes a seal a positive signed integer, distinct from UNEXPANDED and MISSING.
    return (sums >> 2).astype(np.int64) + (UNEXPANDED + 1)


def _splitmix64(words: Bitsets) -> Bitsets:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ words >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ words >> 31, np.uint64)


class Lookup(NamedTuple):
    """The node and the seal that each of some concepts has in the store, or None and MISSING."""

    nodes: Nodes
    seals: Ints

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, None, object), np.full(count, MISSING))

    @classmethod
    def find(cls, tx: Transaction, ids: Sequence[str]) -> Self:
        lookup = cls.none(len(ids))
        if found := tx.find(ids):
            places, nodes, seals = map(list, zip(*found, strict=True))
            lookup.nodes[places] = nodes
            lookup.seals[places] = seals
        return lookup


@dataclass(frozen=True)
class Expansions:
    """Some concepts and the edges to their successors, in compressed sparse row form.

    `parents` and `children` are rows of `concepts`. The concept parents[i] has the successors
    children[offsets[i] : offsets[i + 1]] and the seal seals[i].
    """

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
        hashes = fingerprints(concepts.intents)[children]
        seals = seals_of(concepts.supports[parents], offsets, hashes)
        return cls(content.context.attributes, concepts, parents, offsets, children, seals)

    def part(self, chosen: Ints) -> tuple["Expansions", Ints]:
        """Some expansions with just the concepts that they involve, and those concepts' rows."""
        offsets, items = select(self.offsets, chosen)
        parents = self.parents[chosen]
        children = self.children[items]
        involved = np.zeros(len(self.concepts.ids), bool)
        involved[parents] = True
        involved[children] = True
        rows = np.flatnonzero(involved)
        places = np.cumsum(involved) - 1
        part = Expansions(
            attributes=self.attributes,
            concepts=self.concepts.take(rows),
            parents=places[parents],
            offsets=offsets,
            children=places[children],
            seals=self.seals[chosen],
        )
        return part, rows

    def count_fitting(self, lookup: Lookup, room: int) -> int:
        """How many of the first expansions add no more than `room` concepts."""
        count = len(self.parents)
        # A missing concept is charged to the first expansion that involves it.
        first_use = np.full(len(lookup.seals), count)
        np.minimum.at(first_use, self.children, owners(self.offsets))
        np.minimum.at(first_use, self.parents, np.arange(count))
        needed = np.bincount(first_use[lookup.seals == MISSING], minlength=count).cumsum()
        return int(np.searchsorted(needed[:count], room, side="right"))

    def write(self, tx: Transaction, lookup: Lookup) -> Lookup:
        """Store the concepts and edges that `lookup` shows to be missing, and return it updated."""
        nodes = lookup.nodes.copy()
        seals = lookup.seals.copy()
        to_expand = np.flatnonzero(np.isin(seals[self.parents], (MISSING, UNEXPANDED)))
        missing = np.flatnonzero(seals == MISSING)
        if not len(to_expand) and not len(missing):
            return lookup
        parents = self.parents[to_expand]
        stored = parents[seals[parents] != MISSING]
        seals[missing] = UNEXPANDED
        seals[parents] = self.seals[to_expand]
        new = self.concepts._replace(seals=seals).take(missing)
        nodes[missing] = tx.insert(new, self.attributes)
        tx.seal(nodes[stored], seals[stored])
        offsets, items = select(self.offsets, to_expand)
        tx.link(nodes, parents, offsets, self.children[items])
        tx.save(after_write(tx.head, len(missing), len(to_expand), len(items)))
        return Lookup(nodes, seals)


def are_concepts(content: Content, intents: Bitsets) -> Bools:
    """Which of these sets of attributes are closed, and frequent enough for the lattice."""
    context = content.context
    closed = (context.closures(intents) == intents).all(axis=1)
    least = min(content.min_support, len(context.objects))  # the top always stays
    return np.asarray(closed & (context.supports(intents) >= least))


def stored_nodes(tx: Transaction, content: Content, intents: Bitsets) -> Nodes:
    """The nodes of these distinct concepts. Those that are not stored yet are added, unexpanded."""
    nodes, seals = Lookup.find(tx, concept_ids(content.context, intents))
    missing = np.flatnonzero(seals == MISSING)
    if len(missing):
        nodes[missing] = tx.insert(describe(content, intents[missing]), content.context.attributes)
        tx.save(after_write(tx.head, concepts=len(missing), expanded=0, edges=0))
    return nodes


def store_level(tx: Transaction, content: Content, level: Level) -> None:
    """Store those of the level's expansions that are not stored yet."""
    expansions = Expansions.of_level(content, level)
    expansions.write(tx, Lookup.find(tx, expansions.concepts.ids.tolist()))


def after_write(head: Head, concepts: int, expanded: int, edges: int) -> Head:
    """The head after one more write, which changed its counts by this much."""
    return replace(
        head,
        writes=head.writes + 1,
        concepts=head.concepts + concepts,
        expanded=head.expanded + expanded,
        edges=head.edges + edges,
    )
