"""Storing one part of a lattice that is too large to build whole."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latticedb.arrays import Bitsets
from latticedb.content import Content
from latticedb.database.client import Client, until_current
from latticedb.errors import InputError, LimitError, StoreError
from latticedb.fca import bordat
from latticedb.fca.bitsets import from_bytes, to_bytes
from latticedb.fca.concept import closure
from latticedb.messages import Progress, counted, some
from latticedb.store.protocol import Head, require_current

EXPANSIONS_AT_ONCE = 2000
"""Concepts whose successors go into one write: few trips to the store, yet short transactions."""


@dataclass(frozen=True)
class RequestedPart:
    """What `build` is asked to store with `below` and `depth`.

    That is the concept of the attributes `below`, and the concepts up to `depth` edges under it. A
    `depth` of None sets no limit.
    """

    below: Sequence[str]
    depth: int | None
    max_concepts: int

    def parents(self, content: Content, progress: Progress) -> Bitsets:
        """The intents of the concepts that have to be expanded, found by breadth-first search."""
        context = content.context
        start = closure(context, self.below)
        if self.below and start.support < content.min_support:
            raise InputError(
                f"This iceberg holds no concept of {some(self.below)}: its support is "
                f"{start.support:,}, and the minimum is {content.min_support:,}."
            )
        width = len(context.attributes)
        seen = {start.bits}
        level = [start.bits]
        parents: list[bytes] = []
        depth = 0
        while level and depth != self.depth:
            parents += level
            next_level = []
            for batch in _batches(from_bytes(level, width)):
                found = bordat.successors(context, batch, content.min_support)
                new = [bits for bits in dict.fromkeys(to_bytes(found.intents)) if bits not in seen]
                seen.update(new)
                next_level += new
                self._check_limit(len(seen), depth)
                progress("Finding concepts", len(seen), None)
            level = next_level
            depth += 1
        return from_bytes(parents, width)

    def _check_limit(self, concepts: int, fitting_depth: int) -> None:
        if concepts > self.max_concepts:
            shallower = f"give --depth {fitting_depth}, " if fitting_depth else ""
            raise LimitError(
                f"That part has more than {self.max_concepts:,} concepts. Name more attributes, "
                f"{shallower}or raise --max-concepts."
            )


def grow(client: Client, name: str, part: RequestedPart) -> Head:
    """Store a part. It is computed first, so that the store is unchanged if it is too large."""

    def attempt() -> Head:
        lattice = client.lattice(name, keep=sys.maxsize)
        before = lattice.head
        parents = part.parents(lattice.content, client.progress)
        done = 0
        for batch in _batches(parents):
            lattice.expand(batch)
            if not lattice.saving:  # it would go on in memory, which is of no use here
                require_current(before, client.store.head(name))
                raise StoreError(
                    f"The store did not take more concepts of {name!r}: "
                    "check that it can be reached, and that you may write to it."
                )
            done += len(batch)
            client.progress("Storing concepts", done, len(parents))
        client.notify(f"Stored {counted(lattice.head.concepts - before.concepts, 'new concept')}.")
        return lattice.head

    return until_current(attempt)


def _batches(intents: Bitsets) -> list[Bitsets]:
    return np.split(intents, range(EXPANSIONS_AT_ONCE, len(intents), EXPANSIONS_AT_ONCE))
