"""Incremental update of a stored concept lattice, when objects are added or removed.

Only a concept whose intent is a subset of a changed object's row can change (Godin, Missaoui and
Alaoui, "Incremental concept formation algorithms based on Galois (concept) lattices", 1995). Those
concepts are expanded again by Bordat's algorithm, and the rest of the lattice is left alone.

A stored concept is *expanded* if all its successors are stored too, and a lattice is *complete* if
all its concepts are. An expanded concept has a *seal*: a checksum of its support and successors.
So comparing seals tells whether a concept's edges can stay, without reading them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.content import Content
from latticedb.errors import LimitError
from latticedb.fca import bordat
from latticedb.fca.bitsets import distinct, from_bytes, sizes, to_bytes
from latticedb.fca.concept import concept_ids
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses, rows_of, stacked
from latticedb.fca.diagram import Level, stack_levels
from latticedb.fca.lattice import Lattice
from latticedb.options import MAX_CONCEPTS
from latticedb.store.expansions import (
    MISSING,
    Lookup,
    after_write,
    are_concepts,
    describe,
    fingerprints,
    seals_of,
    store_level,
)
from latticedb.store.protocol import UNEXPANDED, Head, Transaction
from latticedb.store.rows import write_change
from latticedb.store.sets import from_stored, to_stored


@dataclass(frozen=True)
class Revision:
    """The step from one revision of a lattice's content to the next.

    `new` has the examples of `old` that are not `removed`, in the same order, followed by any added
    ones. An example is an object of the context, and so one of its rows.

    Attributes may be added freely. One may be removed, or moved to another position, only if none
    of the examples that stay has it, because their stored rows are not rewritten.

    On Neo4j, users may have put relationships, properties or labels on the nodes that the change
    deletes (see `attachments`). It is then refused, unless `discard` is set. A change that touches
    over `max_concepts` concepts raises a `LimitError`.
    """

    old: Content
    new: Content
    removed: tuple[str, ...] = ()
    discard: bool = False
    max_concepts: int = MAX_CONCEPTS

    def write(self, tx: Transaction) -> Head:
        """Apply the change. A complete lattice stays complete, and an expanded concept expanded."""
        is_complete = tx.head.complete

        # Find the stored concepts that may change, and which of them are still concepts.
        before, lookup = self._touched(tx, is_complete)
        intents = self._to_new_places(before)
        keeps_attributes = sizes(intents) == sizes(before)
        alive = keeps_attributes & are_concepts(self.new, intents)

        # Expand them in the new context. In a complete lattice, go on to the new concepts below.
        to_expand = intents[alive & (lookup.seals != UNEXPANDED)]
        descend_to = self._may_change if is_complete else _none_of
        level = self._expand_from(self.new, [*to_bytes(to_expand), _top(self.new)], descend_to)

        # Delete the edges and concepts that no longer hold, and rewrite the concepts that stay.
        kept_seals = np.full(len(intents), UNEXPANDED)
        kept_seals[alive] = self._kept_seals(level, before[alive], lookup.seals[alive])
        loses_edges = (lookup.seals != UNEXPANDED) & (kept_seals == UNEXPANDED)
        unlinked = tx.unlink(lookup.nodes[loses_edges])
        tx.delete(lookup.nodes[~alive])
        survivors = describe(self.new, intents[alive])._replace(seals=kept_seals[alive])
        tx.refresh(lookup.nodes[alive], survivors)
        head = after_write(
            tx.head,
            concepts=-int((~alive).sum()),
            expanded=-int(loses_edges.sum()),
            edges=-unlinked,
        )
        gone = [self.old.examples[at].name for at in np.flatnonzero(self._gone)]
        write_change(tx, head, self.old, self.new, gone)

        # Store the expansions whose edges were not kept.
        sealed = set(to_bytes(intents[kept_seals != UNEXPANDED]))
        unsealed = np.flatnonzero([bits not in sealed for bits in to_bytes(level.parents)])
        store_level(tx, self.new, Level(level.parents[unsealed], level.successors.take(unsealed)))

        # Update the links, and put back what users had attached to the nodes.
        tx.reattach(self.new, self.discard)
        return tx.head

    @cached_property
    def _gone(self) -> Bools:
        """A mask of the old examples that are removed: those named, and their synthetic copies."""
        return self.old.belonging_to(self.removed)

    @cached_property
    def _new_places(self) -> Ints:
        """Each old attribute's place among the new, or -1."""
        places = {name: place for place, name in enumerate(self.new.context.attributes)}
        return np.array([places.get(name, -1) for name in self.old.context.attributes], np.int64)

    @cached_property
    def _attributes_stay(self) -> bool:
        """Whether each old attribute is where it was."""
        return bool((self._new_places == np.arange(len(self._new_places))).all())

    def _to_new_places(self, intents: Bitsets) -> Bitsets:
        """Old intents in the new attributes' places, without the attributes that are gone."""
        width = len(self.new.attributes)
        if self._attributes_stay:
            return from_bytes(to_bytes(intents), width)
        return Crosses.of_sets(intents).renumbered(self._new_places).sets(width)

    def _to_old_places(self, intents: Bitsets) -> Bitsets:
        """New intents in the old attributes' places. An attribute that is new comes after those."""
        if self._attributes_stay:
            return intents
        old_width = len(self.old.attributes)
        places = old_width + np.arange(len(self.new.attributes))
        staying = np.flatnonzero(self._new_places >= 0)
        places[self._new_places[staying]] = staying
        return Crosses.of_sets(intents).renumbered(places).sets(old_width + len(places))

    @cached_property
    def _changed_rows(self) -> Context:
        """A context of just the removed and the added objects, over the new attributes."""
        gone = Crosses.of(rows_of(self.old.cells, np.flatnonzero(self._gone)))
        first_added = int((~self._gone).sum())
        added = rows_of(self.new.cells, np.arange(first_added, len(self.new.examples)))
        names = self.new.context.attributes
        return Context(stacked([gone.renumbered(self._new_places), added], len(names)), None, names)

    def _may_change(self, intents: Bitsets) -> Bools:
        """Which of these new intents are a subset of a changed row, or are the bottom's."""
        bottom = (intents == self.new.context.all_attributes).all(axis=1)
        return np.asarray(bottom | (self._changed_rows.supports(intents) > 0))

    def _old_may_change(self, intents: Bitsets) -> Bools:
        return self._may_change(self._to_new_places(intents))

    def _touched(self, tx: Transaction, is_complete: bool) -> tuple[Bitsets, Lookup]:
        """The stored concepts that may change. A complete lattice need not be read to find them."""
        width = len(self.old.attributes)
        if is_complete:
            stored = None
            bits = to_bytes(
                self._expand_from(self.old, [_top(self.old)], self._old_may_change).parents
            )
        else:
            stored = from_stored(tx.intents(), width)
            bits = [_top(self.old), *to_bytes(stored[self._old_may_change(stored)])]
        bits += to_bytes(self.old.context.all_attributes)
        if self.new.context.attributes != self.old.context.attributes:
            bits += self._above_bottom(stored)
        intents, _ = distinct(from_bytes(bits, width))
        lookup = Lookup.find(tx, concept_ids(self.old.context, intents))
        there = lookup.seals != MISSING
        return intents[there], Lookup(lookup.nodes[there], lookup.seals[there])

    def _above_bottom(self, stored: Bitsets | None) -> list[bytes]:
        """The intents of the object concepts, whose edges a new bottom concept may change.

        `stored` limits them to the stored intents, and is None if the lattice is complete.
        """
        # A new bottom concept has no objects, so an iceberg neither holds it nor has edges to it.
        if self.old.min_support:
            return []
        if stored is None:
            return to_bytes(self.old.context.rows)
        rows = set(to_stored(self.old.context.crosses))
        return to_bytes(stored[[own in rows for own in to_stored(stored)]])

    def _kept_seals(self, level: Level, before: Bitsets, stored: Ints) -> Ints:
        """For each of these old concepts whose edges can stay, its new seal; else UNEXPANDED."""
        row_of = {bits: row for row, bits in enumerate(to_bytes(level.parents))}
        intents = self._to_new_places(before)
        bits = to_bytes(intents)
        places = np.flatnonzero([own in row_of for own in bits])
        found = level.successors.take(np.array([row_of[bits[at]] for at in places], np.int64))
        # The edges can stay if the new successors would have given the old concept its stored seal.
        old_hashes = fingerprints(self._to_old_places(found.intents))
        old_seals = seals_of(self.old.context.supports(before[places]), found.offsets, old_hashes)
        hashes = old_hashes if self._attributes_stay else fingerprints(found.intents)
        seals = seals_of(self.new.context.supports(intents[places]), found.offsets, hashes)
        kept_seals = np.full(len(intents), UNEXPANDED)
        kept_seals[places] = np.where(old_seals == stored[places], seals, UNEXPANDED)
        return kept_seals

    def _expand_from(
        self, content: Content, seeds: list[bytes], descend_to: Callable[[Bitsets], Bools]
    ) -> Level:
        """Breadth-first search: expand the seeds, and the successors that `descend_to` picks."""
        levels = []
        seen = set(seeds)
        frontier = sorted(seen)
        while frontier:
            if len(seen) > self.max_concepts:
                raise LimitError(
                    f"This change touches more than {self.max_concepts:,} concepts. `latticedb "
                    "prune` makes the lattice an on-demand one, which takes any change."
                )
            parents = from_bytes(frontier, len(content.attributes))
            found = bordat.successors(content.context, parents, content.min_support)
            levels.append(Level(parents, found))
            frontier = sorted(set(to_bytes(found.intents[descend_to(found.intents)])) - seen)
            seen.update(frontier)
        return stack_levels(levels)


def _none_of(intents: Bitsets) -> Bools:
    return np.zeros(len(intents), bool)


def _top(content: Content) -> bytes:
    return Lattice(content.context).top.bits
