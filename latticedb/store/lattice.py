"""On-demand construction of a concept lattice, with the store as a shared cache.

A concept's successors are looked for in memory, then in the store, and are otherwise computed by
Bordat's algorithm (`fca/bordat`) and written back. `store_diagram` stores a whole lattice instead.

`protocol` defines the terms *head*, *expanded* and *seal*. A `Level` is any batch of concepts with
their successors, whatever their depth. The base class is `fca`'s lattice, which `draw.notebook`
extends so that a notebook can show it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Self

import numpy as np

from latticedb.arrays import Bitsets, Ints, offsets_of
from latticedb.content import Content
from latticedb.draw.notebook import Lattice
from latticedb.errors import InputError, ReadOnlyError, StaleError, StoreError
from latticedb.fca import bordat
from latticedb.fca.bitsets import distinct
from latticedb.fca.bordat import Successors
from latticedb.fca.crosses import Crosses
from latticedb.fca.diagram import Diagram, Level, in_order, join_levels, stack_levels
from latticedb.messages import Notify, Progress, silent
from latticedb.options import KEEP, MAX_CONCEPTS
from latticedb.store.expansion_cache import ExpansionCache
from latticedb.store.expansions import (
    MISSING,
    Expansions,
    Lookup,
    describe,
    fingerprints,
    seals_of,
)
from latticedb.store.migration import stored_ids
from latticedb.store.notes import Notes
from latticedb.store.protocol import Head, Store, Transaction
from latticedb.store.rows import first_head
from latticedb.store.sets import from_stored

_POSTPONED_EDGES = 5000  # in a write of this many edges, the commit is a small part of the cost
_SAMPLED_CONCEPTS = 1000  # enough to tell which attributes are common
_SORTING_ATTRIBUTES = 32  # that gives 2³² sort keys, far more than a build has chunks
_WORDS_PER_EDGE = 16  # writing this many 64-bit words of an intent costs as much as one edge


class StoredLattice(Lattice):
    """One revision of a stored lattice. It goes on in memory if the store fails or changes.

    It grows the store to at most `keep` concepts, and `saving` says whether it still writes. `read`
    counts the expansions that it found in the store, and `computed` the others. `seen` is the
    client's in-memory cache of expansions, which is consulted first.
    """

    def __init__(
        self,
        store: Store,
        head: Head,
        content: Content,
        keep: int = KEEP,
        notify: Notify = lambda _: None,
        seen: ExpansionCache | None = None,
    ) -> None:
        super().__init__(content.context, content.min_support)
        self.head = head
        self.content = content
        self.saving = head.concepts < keep
        self.read = 0
        self.computed = 0
        self._store = store
        self._keep = keep
        self._notify = notify
        self._store_readable = True
        self._seen = seen or ExpansionCache(head)
        self._unwritten: list[Level] = []
        self._max_postponed_edges = 0

    @contextmanager
    def writing_together(self) -> Iterator[None]:
        """Within this block, join small writes into one, to save the cost of their commits."""
        self._max_postponed_edges = _POSTPONED_EDGES
        try:
            yield
        finally:
            self._max_postponed_edges = 0
        self._flush()

    def expand(self, intents: Bitsets) -> Successors:
        """The successors of these concepts, with at most one read and one write of the store."""
        # While it is saving, a cached expansion that the store lacks is computed again and written.
        places, found, stored_count = self._seen.recall(
            self.context.checked(intents), only_stored=self.saving
        )
        self.read += stored_count
        self.computed += len(places) - stored_count
        return _fill_in_successors(intents, places, found, self._read_or_compute)

    def build(
        self,
        min_support: int | str | None = None,
        *,
        max_concepts: int = MAX_CONCEPTS,
        jobs: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Compute every concept, and store those that are not there yet."""
        if self._support(min_support) != self.min_support:
            raise InputError("A stored lattice's minimum support is changed by Database.build.")
        super().build(max_concepts=max_concepts, jobs=jobs, progress=progress)
        self.head = store_diagram(self._store, self.head, self.content, self.diagram, progress)
        return self

    @property
    def diagram(self) -> Diagram:
        """The stored concepts, and the edges of the expanded ones."""
        if self.head.complete and not self._built:  # computing is quicker than reading
            super().build(max_concepts=self.head.concepts)
        if self._built:
            return self._built
        intents = self.stored_intents()
        return join_levels(self.context, intents, [self.stored_level(intents)])

    def stored_intents(self) -> Bitsets:
        bits = self._store.read(self.head, lambda tx: tx.intents())
        return from_stored(bits, len(self.context.attributes))

    def stored_level(self, intents: Bitsets) -> Level:
        """Those of these concepts that are expanded in the store, with their successors."""
        places, successors = self._read(intents)
        return Level(intents[places], successors)

    def _read_or_compute(self, intents: Bitsets) -> Successors:
        try:
            places, found = self._read(intents if self._store_readable else intents[:0])
        except StoreError as error:
            self._stop_saving(error)
            self._store_readable = False
            places, found = self._read(intents[:0])
        self.read += len(places)
        self._seen.add(Level(intents[places], found), stored=True)
        return _fill_in_successors(intents, places, found, self._compute)

    def _compute(self, intents: Bitsets) -> Successors:
        """Compute the successors, and queue them to be written if the store has room."""
        # What was recalled or read is a concept already, so only new sets need this test.
        if (self.context.closures(intents) != intents).any():
            raise InputError(
                "Only a concept can be expanded, and one of these sets of attributes is not "
                "closed. Take `lattice.closure(attributes).words`."
            )
        found = bordat.successors(self.context, intents, self.min_support)
        self.computed += len(intents)
        if not self.saving:
            self._seen.add(Level(intents, found), stored=False)
            return found
        # A caller may expand a concept under the minimum support, which must not be stored.
        least = min(self.min_support, self.context.shape[0])
        frequent = np.flatnonzero(self.context.supports(intents) >= least)
        if len(frequent):
            self._unwritten.append(Level(intents[frequent], found.take(frequent)))
            queued_edges = sum(len(one.successors.intents) for one in self._unwritten)
            if queued_edges >= self._max_postponed_edges:
                self._flush()
        return found

    def _flush(self) -> None:
        """Write the queued expansions in one transaction."""
        levels = self._unwritten
        self._unwritten = []
        if levels and self.saving:
            parents, successors = stack_levels(levels)
            # Paths of different lengths may reach one concept, so it may be queued twice.
            firsts = np.sort(np.unique(distinct(parents)[1], return_index=True)[1])
            self._write(Level(parents[firsts], successors.take(firsts)))

    def _read(self, intents: Bitsets) -> tuple[Ints, Successors]:
        """The places in `intents` of the concepts that have a valid seal, and their successors."""
        ids = stored_ids(self.head, self.context, intents)
        rows = self._store.successors(self.head, ids) if ids else []
        rows.sort(key=itemgetter(0))
        places = np.array([place for place, _, _ in rows], np.int64)
        stored_seals = [seal for _, seal, _ in rows]
        successor_bits = [bits for _, _, bits in rows]
        offsets = offsets_of([len(bits) for bits in successor_bits])
        children = from_stored(
            list(chain.from_iterable(successor_bits)), len(self.context.attributes)
        )
        # A read on Neo4j may see some rows of a commit that is under way, and their intents may
        # have attributes that this revision lacks. Those are masked off, to be safe as indices.
        children &= self.context.all_attributes
        expected = seals_of(self.context.supports(intents[places]), offsets, fingerprints(children))
        sound = np.flatnonzero(expected == stored_seals)
        found = Successors(offsets, children, self.context.supports(children))
        return places[sound], in_order(Level(intents[places], found)).take(sound)

    def _write(self, level: Level) -> None:
        """Store as many of these expansions, from the first, as `keep` leaves room for."""
        expansions = Expansions.of_level(self.content, level)

        def write(tx: Transaction) -> tuple[Head, Head, int]:
            before = tx.head
            lookup = Lookup.find(tx, expansions.concepts.ids.tolist())
            count = expansions.count_fitting(lookup, self._keep - tx.head.concepts)
            part, rows = expansions.part(np.arange(count))
            part.write(tx, Lookup(lookup.nodes[rows], lookup.seals[rows]))
            return before, tx.head, count

        try:
            before, self.head, count = self._store.write(self.head, write)
        except StoreError as error:
            self._stop_saving(error)
            return
        if before == self._seen.head:  # no one else has written
            self._seen.head = self.head
        written = np.arange(count)
        self._seen.add(Level(level.parents[written], level.successors.take(written)), stored=True)
        # Stopping at the first expansion that does not fit keeps the upper levels first.
        self.saving = count == len(level.parents)

    def _stop_saving(self, error: StoreError) -> None:
        """Go on without writing. Successors follow from the context, so answers stay the same."""
        self.saving = False
        if not isinstance(error, ReadOnlyError | StaleError):
            self._notify(f"Going on in memory, with the same answers. {error}")


def _fill_in_successors(
    intents: Bitsets, places: Ints, found: Successors, expand: Callable[[Bitsets], Successors]
) -> Successors:
    """The successors of all `intents`, in their order.

    `found` holds those of the concepts at the ascending `places`. `expand` supplies the rest.
    """
    if len(places) == len(intents):
        return found
    if not len(places):
        return expand(intents)
    others = np.delete(np.arange(len(intents)), places)
    levels = [Level(intents[places], found), Level(intents[others], expand(intents[others]))]
    return stack_levels(levels).successors.take(np.argsort(np.concatenate([places, others])))


def create(
    store: Store,
    name: str,
    content: Content,
    revision: int,
    replace: bool | Head,
    notes: Notes | None = None,
    discard: bool = False,
) -> Head:
    """Store the content at once, with its top concept alone. See `Store.create`."""
    head = first_head(name, content, revision)
    top = describe(content, Lattice(content.context).top.words)
    rows = None if notes is None else notes.rows()
    return store.create(head, content, top, replace, rows, discard)


def store_diagram(
    store: Store, head: Head, content: Content, diagram: Diagram, progress: Progress = silent
) -> Head:
    """Store a whole lattice from the top down, and keep the concepts that are there already.

    Each chunk is one transaction, so an interrupted build leaves a valid partial lattice.
    """
    expansions = Expansions.of_diagram(content, diagram)
    count = len(expansions.parents)
    known = Lookup.none(count)
    for chosen in _chunks(diagram, edges=store.chunk):
        part, rows = expansions.part(chosen)
        write = partial(_write_part, part=part, rows=rows, known=known, last=head)
        head, written, alone = store.write(head, write)
        known.nodes[rows] = written.nodes
        known.seals[rows] = written.seals
        if not alone:  # another client wrote, so what earlier chunks found may be out of date
            known.seals[np.setdiff1d(np.arange(count), rows)] = MISSING
        progress("Storing concepts", head.expanded, count)
    return head


def _chunks(diagram: Diagram, edges: int) -> list[Ints]:
    """Split the diagram's rows into parts of about this many edges.

    No concept comes before one that is above it. The order is lectic (lexicographic) on the
    commonest attributes. That keeps neighbours together, so a chunk touches about half as many
    stored concepts as it would in order of support.
    """
    sample = diagram.intents[:: 1 + len(diagram.intents) // _SAMPLED_CONCEPTS]
    frequencies = np.bincount(Crosses.of_sets(sample).members)
    keys = np.zeros(len(diagram.intents), np.uint64)
    for attribute in np.argsort(-frequencies, kind="stable")[:_SORTING_ATTRIBUTES].tolist():
        has_attribute = (diagram.intents[:, attribute // 64] >> (attribute % 64)) & 1
        keys = (keys << 1) | has_attribute
    order = np.argsort(keys, kind="stable")
    weight = 1 + diagram.intents.shape[1] // _WORDS_PER_EDGE
    edges_before = offsets_of(np.diff(diagram.offsets)[order])[:-1]
    chunk_numbers = edges_before * weight // edges
    chunk_starts = 1 + np.flatnonzero(np.diff(chunk_numbers))
    return [np.sort(rows) for rows in np.split(order, chunk_starts)]


def _write_part(
    tx: Transaction, part: Expansions, rows: Ints, known: Lookup, last: Head
) -> tuple[Head, Lookup, bool]:
    """Write one chunk, whose concepts are the diagram's `rows`.

    Returns the new head, the chunk's nodes and seals, and whether no one else has written since the
    head `last`. In that case `known` may cover every stored concept, which saves looking them up.
    """
    alone = tx.head.writes == last.writes
    if alone and np.count_nonzero(known.seals != MISSING) == tx.head.concepts:
        lookup = Lookup(known.nodes[rows], known.seals[rows])
    elif tx.head.concepts == 1 and rows[0] == 0:  # only the top is stored
        lookup = Lookup.none(len(rows))
        top = Lookup.find(tx, [part.concepts.ids[0]])
        lookup.nodes[:1] = top.nodes
        lookup.seals[:1] = top.seals
    else:
        lookup = Lookup.find(tx, part.concepts.ids.tolist())
    lookup = part.write(tx, lookup)
    return tx.head, lookup, alone
