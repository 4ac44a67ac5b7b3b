"""Putting lattices into the store: whole, as icebergs, or with their top alone."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING

from latticedb.content import Content
from latticedb.database.client import Client, until_current
from latticedb.database.growing import RequestedPart, grow
from latticedb.database.handover import Handover, LatticeData
from latticedb.database.open_store import OpenStore
from latticedb.database.results import Info
from latticedb.database.sources import Source
from latticedb.errors import InputError, NameTakenError, StaleError
from latticedb.fca.diagram import build_diagram
from latticedb.fca.lattice import support_count
from latticedb.options import (
    MAX_CONCEPTS,
    Names,
    Shape,
    TableOptions,
    as_list,
    check_counts,
    table_options,
)
from latticedb.store.lattice import StoredLattice, create, store_diagram
from latticedb.store.notes import Notes
from latticedb.store.protocol import Head

if TYPE_CHECKING:
    from latticedb.database.contexts import ContextSource


def build(
    self: OpenStore,
    name: str,
    source: ContextSource | None = None,
    *,
    min_support: int | str | None = None,
    on_demand: bool = False,
    below: Names = (),
    depth: int | None = None,
    max_concepts: int = MAX_CONCEPTS,
    scale: Names = (),
    id: str | None = None,
    label: str | None = None,
    ignore: Names = (),
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    shape: Shape | str | None = None,
    cypher: str | None = None,
    from_: str | None = None,
    replace: bool = False,
    discard: bool = False,
    jobs: int | None = None,
) -> Info:
    """Build the lattice of a context or a table.

    Args:
        source: A Context, a context file or a table. Without it, the stored lattice is completed.
        min_support: Only what at least this many objects have, or a share such as "20%".
        on_demand: Store the top alone, and other concepts when they are visited.
        below: Store just the concept of these attributes and those under it, beside what is there.
        depth: Store just the concepts up to this many edges under that concept, or under the top.
        max_concepts: Fail past this many concepts.
        scale: How columns become attributes, each as "age=bins:5" or "size=ordinal:S,M,L".
        shape: A row is an object ("table"), an object and an attribute ("pairs"), or a list of
            attributes ("baskets").
        label, id, ignore, header, decimal, date_order, encoding, cypher, from_: As for `train`.
        replace: Overwrite a lattice of that name. Its added examples, reviews and answers are kept.
        discard: Give up those of them that make no sense in the new lattice, and what others have
            put on concepts that cease to exist, instead of refusing.
        jobs: How many threads to use. By default, all.
    """
    table = table_options(locals())
    check_counts(0, max_concepts=max_concepts)
    check_counts(1, jobs=jobs)
    part = None
    if depth is not None:
        check_counts(1, depth=depth)
    if as_list(below) or depth is not None:
        part = RequestedPart(as_list(below), depth, max_concepts)
    builder = Builder(self._client, on_demand or part is not None, max_concepts, jobs)
    if source is None and cypher is None and from_ is None:
        if scale or replace or table != TableOptions():
            raise InputError("--scale, --replace and the options for a table need a SOURCE.")
        if part and min_support is not None:
            raise InputError("Change the minimum support first, and then grow a part.")
        if part:
            return Info.of(grow(self._client, name, part))
        return Info.of(builder.complete(name, min_support, discard))
    self._client.head_to_replace(name, replace)
    saved = Source(cypher, from_, table, tuple(as_list(scale))).with_support(min_support)
    content = saved.read(self._client, source)
    content = dataclasses.replace(content, min_support=least_support(min_support, content))
    if part:
        # Try the part in memory first, so that a misspelt attribute or too large a part is
        # reported before the old lattice has been replaced.
        part.parents(content, self._client.progress)
    head = builder.store(name, LatticeData(content, Notes(saved.as_note())), replace, discard)
    return Info.of(grow(self._client, name, part) if part else head)


@dataclass(frozen=True)
class Builder:
    """Stores lattices with all their concepts or, if `on_demand`, with the top concept alone."""

    client: Client
    on_demand: bool = False
    max_concepts: int = MAX_CONCEPTS
    jobs: int | None = None

    def store(self, name: str, new: LatticeData, replace: bool, discard: bool) -> Head:
        """Store a new lattice, which takes over people's work from any that it replaces."""
        return until_current(
            lambda: self.displace(name, self.client.head_to_replace(name, replace), new, discard)
        )

    def displace(self, name: str, old: Head | None, new: LatticeData, discard: bool) -> Head:
        """Store a new lattice in place of `old`, or under a free name if `old` is None.

        It raises `StaleError` if another client has meanwhile taken the name, or has changed the
        old lattice or its notes.
        """
        if old is None:
            try:
                return self.create(name, new.content, revision=1, replace=False, notes=new.notes)
            except NameTakenError as error:
                raise StaleError(f"Another client created {name!r} meanwhile.") from error
        handover = Handover(LatticeData.stored(self.client, old), new, self.client.progress)
        handover.refuse_losses(discard)
        new = handover.new
        head = self.create(name, new.content, old.revision + 1, old, new.notes, discard)
        if handover.kept:
            self.client.notify(f"Kept from the old {name!r}: {', '.join(handover.kept)}.")
        if handover.lost:
            self.client.notify(handover.discarded_message)
        return head

    def create(
        self,
        name: str,
        content: Content,
        revision: int,
        replace: bool | Head,
        notes: Notes | None = None,
        discard: bool = False,
    ) -> Head:
        """Write the content and its concepts. `replace` may be the head that is to be replaced.

        The concepts are computed first, so that the store is unchanged if there are too many.
        """
        store = self.client.store
        progress = self.client.progress
        if self.on_demand:
            return create(store, name, content, revision, replace, notes, discard)
        diagram = build_diagram(
            content.context, content.min_support, self.max_concepts, self.jobs, progress
        )
        head = create(store, name, content, revision, replace, notes, discard)
        try:
            return store_diagram(store, head, content, diagram, progress)
        except StaleError:
            # Another client wrote meanwhile. Complete its revision instead, unless it has put a
            # lattice of another method under this name.
            if store.head(name).method != head.method:
                raise
            return self.complete(name)

    def complete(
        self, name: str, min_support: int | str | None = None, discard: bool = False
    ) -> Head:
        """Store the concepts that are missing. A new minimum support rebuilds the lattice."""

        def attempt(lattice: StoredLattice) -> Head:
            head = lattice.head
            content = lattice.content
            min_count = least_support(min_support, content)
            if min_count != content.min_support:
                if head.method:
                    raise InputError("A classifier's minimum support is set by `latticedb train`.")
                iceberg = dataclasses.replace(content, min_support=min_count)
                notes = self.client.stored_notes(name)
                if source := Source.saved_in(notes):
                    changed = source.with_support(min_support).as_note()
                    notes = Notes({**notes.sound, **changed}, notes.damaged)
                return self.create(name, iceberg, head.revision + 1, head, notes, discard)
            if not head.complete and not self.on_demand:
                lattice.build(
                    max_concepts=self.max_concepts, jobs=self.jobs, progress=self.client.progress
                )
            return lattice.head

        self.client.store.sweep()
        return self.client.on_newest(name, attempt)


def least_support(given: int | str | None, content: Content) -> int:
    """The minimum support as a number of objects, from a count or a share such as "20%".

    If none is given, it is the content's own.
    """
    return content.min_support if given is None else support_count(given, len(content.examples))
