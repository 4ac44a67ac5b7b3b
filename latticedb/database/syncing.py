"""Making a lattice's objects equal to its source's again, by writing only what differs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from latticedb.content import Content
from latticedb.database.changing import store_all_concepts
from latticedb.database.client import Client, until_current
from latticedb.database.differences import Difference, difference, rearranged
from latticedb.database.handover import Handover, LatticeData
from latticedb.database.known_servers import require_known_server
from latticedb.database.open_store import OpenStore
from latticedb.database.sources import Source
from latticedb.errors import InputError, LimitError, StaleError, WorkAtRiskError
from latticedb.fca.lattice import support_count
from latticedb.messages import counted, some
from latticedb.options import (
    MAX_CONCEPTS,
    Names,
    Shape,
    TableOptions,
    given_options,
    table_options,
)
from latticedb.store.lattice import create
from latticedb.store.notes import LINKS, Notes, write_note
from latticedb.store.protocol import Head, Transaction
from latticedb.store.revising import Revision

if TYPE_CHECKING:
    from latticedb.database.contexts import ContextSource

_MAX_REMOVED_SHARE = 0.5
"""A source that removes over this share of the objects is likelier to be wrong than right."""


def sync(
    self: OpenStore,
    name: str,
    source: ContextSource | None = None,
    *,
    dry_run: bool = False,
    force: bool = False,
    discard: bool = False,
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
) -> Difference:
    """Make the objects equal to the source's, in one transaction, and update what `link` made.

    The result names the objects that were `added`, `changed` and `removed`, and has the
    `added_attributes` and `removed_attributes`.

    Args:
        source: A Context, a context file or a table. By default, the query that the lattice was
            built from is run again.
        dry_run: Find the difference, and change nothing.
        force: Go ahead even if most of the objects would be removed.
        discard: Give up answers that no longer make sense, and what others have put on concepts
            that cease to exist, instead of refusing.
        label, id, ignore, header, decimal, date_order, encoding, shape: As for `build`. By default,
            those that the lattice was built with.
        cypher, from_: Another query, or another Neo4j to run it on. They are saved.
    """
    # Of the options for a query or a table, this holds only those that this call was given.
    requested = Source(cypher, from_, table_options(locals()))
    client = self._client

    def attempt() -> Difference:
        # The lattice is read before the source, so a slow client never overwrites a newer state.
        head, content = client.load(name)
        if head.method:
            raise InputError(
                f"{name!r} is a classifier. To follow its source, train it again with "
                "--replace, which keeps its corrections."
            )
        old = LatticeData.stored(client, head)
        handover = Handover(old, _read(client, name, old, source, requested), client.progress)
        changes = difference(content, handover.new.content)
        try:
            _refuse_mass_removal(changes, content, force)
            handover.refuse_losses(discard)
        except (InputError, WorkAtRiskError) as refusal:
            if not dry_run:
                raise
            client.notify(f"It would be refused: {refusal}")
        if dry_run:
            return changes
        _Update(client, head, old, handover.new, discard).apply(changes)
        if handover.lost:
            client.notify(handover.discarded_message)
        return changes

    if not dry_run:
        client.store.sweep()
    return until_current(attempt)


def _refuse_mass_removal(changes: Difference, old: Content, force: bool) -> None:
    if len(changes.removed) > _MAX_REMOVED_SHARE * len(old.examples) and not force:
        raise InputError(
            f"The source lacks {len(changes.removed):,} of the "
            f"{counted(len(old.examples), 'object')} ({some(changes.removed, 3)}). "
            "If they really are gone, pass --force."
        )


def _read(
    client: Client,
    name: str,
    old: LatticeData,
    given_source: ContextSource | None,
    requested: Source,
) -> LatticeData:
    """What `build` would make of the source now, with the note of how it was read.

    `given_source` is the file or table that was passed to `sync`, if any. `requested` holds the
    options that were passed with it. They override the saved ones, which `build` was given.
    """
    from latticedb.database.contexts import is_scaled

    saved = Source.saved_in(old.notes)
    source = _source_to_read(name, old.content, saved or Source(), given_source, requested)
    if source.address and not requested.address:
        require_known_server(source.address, client.location)
    content = source.read(client, given_source)
    if saved is None and (is_scaled(old.content) or is_scaled(content)):
        raise InputError(
            f"{name!r} does not remember how its columns were scaled. Build it once more with "
            "--replace, and from then on it will."
        )
    min_support = old.content.min_support
    if source.share:
        min_support = support_count(source.share, len(content.examples))
    # A file stands in for the saved query just this once.
    if saved and saved.cypher and given_source is not None:
        source = saved
    return LatticeData(replace(content, min_support=min_support), Notes(source.as_note()))


def _source_to_read(
    name: str, old: Content, saved: Source, given_source: ContextSource | None, requested: Source
) -> Source:
    """The saved query and options, overridden by those that the user has `requested` for."""
    from latticedb.database.contexts import is_context

    if given_source is not None and is_context(given_source, requested.table):
        return replace(requested, share=saved.share)
    cypher = requested.cypher or (saved.cypher if given_source is None else None)
    if given_source is None and cypher is None:
        raise InputError(f"{name!r} has no saved query. Give the source to read, or --cypher.")
    # The options for a query's columns do not fit a file's, nor another query's.
    table = TableOptions()
    if cypher == saved.cypher:
        table = _with_guesses_kept(saved.table, old)
    elif cypher is None and old.recipe.get("shape") == Shape.PAIRS:
        table = replace(table, shape=Shape.PAIRS)
    overrides = {
        option: getattr(requested.table, option) for option in given_options(requested.table)
    }
    source = replace(saved, cypher=cypher, table=replace(table, **overrides))
    if requested.address or cypher is None:
        return replace(source, address=requested.address)
    return source


def _with_guesses_kept(table: TableOptions, old: Content) -> TableOptions:
    """The options, with the id, label and shape that were guessed when the lattice was built.

    Guessing again from today's rows might read the same source in another way.
    """
    shape = old.recipe.get("shape")
    return replace(
        table,
        id=table.id or old.recipe.get("id"),
        label=table.label or old.recipe.get("label"),
        shape=table.shape or (Shape(shape) if shape else None),
    )


@dataclass(frozen=True)
class _Update:
    """Writing `new` over `old`, which the store holds under `head`."""

    client: Client
    head: Head
    old: LatticeData
    new: LatticeData
    discard: bool

    def apply(self, changes: Difference) -> None:
        """Write the difference in the cheapest way that is correct."""
        old = self.old.content
        new = self.new.content
        if new.min_support != old.min_support or _has_other_scales(old, new):
            self._replace()
        elif changes or new.recipe != old.recipe:
            try:
                self._revise(*rearranged(old, new, changes))
            except LimitError:  # too many concepts change for one transaction
                self._replace()
        elif self.new.notes != self.old.notes or LINKS in self.old.notes.sound:
            self._write_notes_and_links()

    def _revise(self, content: Content, removed: tuple[str, ...]) -> None:
        """Update the stored concepts in place, or raise `LimitError` if too many change."""
        # The store's chunk is how much one transaction may write without straining a small
        # server's memory. Here it bounds the number of concepts that change.
        limit = min(self.client.store.chunk, MAX_CONCEPTS)
        revision = Revision(self.old.content, content, removed, self.discard, limit)

        def write(tx: Transaction) -> Head:
            self._write_notes(tx)
            return revision.write(tx)

        self.client.remember(self.client.store.write(self.head, write), content)

    def _replace(self) -> None:
        """Replace the lattice. Objects and links change at once, and the concepts follow."""
        head = create(
            self.client.store,
            self.head.name,
            self.new.content,
            self.head.revision + 1,
            self.head,
            self.new.notes,
            self.discard,
        )
        if self.head.complete:
            store_all_concepts(self.client, head, max(MAX_CONCEPTS, self.head.concepts))

    def _write_notes_and_links(self) -> None:
        """Write the notes and renew the links, whose nodes may change though no object has."""

        def write(tx: Transaction) -> None:
            self._write_notes(tx)
            tx.reattach(self.old.content, self.discard)

        self.client.store.write(self.head, write)

    def _write_notes(self, tx: Transaction) -> None:
        if Notes.of(tx.notes()) != self.old.notes:
            raise StaleError(f"Another client changed {self.head.name!r} meanwhile: try again.")
        old = self.old.notes.sound
        new = self.new.notes.sound
        for key in {*old, *new}:
            if old.get(key) != new.get(key):
                write_note(tx, key, new.get(key))


def _has_other_scales(old: Content, new: Content) -> bool:
    """Whether the scales differ, which calls for a new lattice.

    Scales fix the order of their attributes, so new attributes cannot just be appended.
    """
    from latticedb.database.contexts import is_scaled

    return (is_scaled(old) or is_scaled(new)) and (
        old.attributes != new.attributes or old.features.shape[1] != new.features.shape[1]
    )
