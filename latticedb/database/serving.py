"""What the explorer asks of a lattice: who is in a concept, and where a name leads."""

import heapq
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.content import Content, Example
from latticedb.database.connection import Database
from latticedb.errors import NotFoundError
from latticedb.fca.bitsets import pack, unpack
from latticedb.fca.concept import Concept, closure, concepts_of
from latticedb.fca.context import class_counts
from latticedb.messages import Notify, Progress
from latticedb.store.protocol import Head


def reporting(db: Database, progress: Progress, notify: Notify) -> Database:
    """The same open store, for a server that tells each request of its own work."""
    client = copy(db._client)
    client.progress, client.notify = progress, notify
    return Database(client)


def version_of(head: Head) -> str:
    """Differs between any two contents that a name has had, as `Head.is_revision_of` does."""
    # A head of format 1 has a checksum only once it is loaded.
    return f"{head.key}.{head.revision}.{head.checksum if head.format > 1 else ''}"


class Membership:
    """Who is in a concept. A synthetic copy is shown, and counted, as its original."""

    def __init__(self, content: Content) -> None:
        self._content = content

    def example(self, name: str) -> Example:
        if name not in self._content.places:
            raise NotFoundError(f"There is no object named {name!r}.")
        return self._content.examples[self._content.places[name]]

    def members(self, concept: Concept) -> Ints:
        """The places of its examples."""
        [extent] = unpack(concept.context.extents(concept.words), len(self._content.sources))
        return np.flatnonzero(np.bincount(self._content.sources[extent]))

    def support(self, concept: Concept) -> int:
        return len(self.members(concept))

    def owners(self, concept: Concept) -> list[str]:
        """The examples that have its attributes and no others."""
        own = (concept.context.rows == concept.words).all(axis=1) & self._content.real
        return [concept.context.objects[at] for at in np.flatnonzero(own)]

    def varied(self, concept: Concept, count: int) -> list[Example]:
        """Some of its examples: one of each class, then a second of each, and so on."""
        members, codes = self.members(concept), self._content.codes
        grouped = members[np.argsort(codes[members], kind="stable")]
        turns = np.arange(len(grouped)) - np.searchsorted(codes[grouped], codes[grouped])
        chosen = grouped[np.argsort(turns, kind="stable")[:count]]
        return [self._content.examples[at] for at in chosen]

    def shares(self, intent: Bitsets) -> list[tuple[str, float]]:
        """Its classes, largest first. The first is the store's `majority`, with its `purity`."""
        content = self._content
        [counts] = class_counts(content.context, intent, content.codes, len(content.classes))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(content.classes[code], float(counts[code] / counts.sum())) for code in order]


Kind = Literal["class", "attribute", "object"]


@dataclass(frozen=True)
class Match:
    """An attribute leads to the largest concept that has it; the others to the smallest."""

    kind: Kind
    name: str
    intent: tuple[str, ...]


def search(content: Content, text: str, most: int) -> Iterator[Match]:
    """At most `most` of each kind whose names hold the text, in either case."""
    context = content.context

    def shared_by(objects: Bitsets) -> tuple[str, ...]:
        return concepts_of(context, context.intents(objects))[0].intent

    for name in _closest(content.classes, text, most):
        members = content.codes == content.classes.index(name)
        yield Match("class", name, shared_by(pack(members[None])))
    for name in _closest(context.attributes, text, most):
        yield Match("attribute", name, closure(context, [name]).intent)
    for name in _closest(compress(context.objects, content.real), text, most):
        yield Match("object", name, shared_by(context.object_set([name])))


def _closest(names: Iterable[str], text: str, most: int) -> list[str]:
    wanted = _folded(text)
    found = (name for name in names if wanted in _folded(name))
    return heapq.nsmallest(most, found, lambda name: (_folded(name).index(wanted), len(name)))


def _folded(text: str) -> str:
    return text.casefold().replace(" ", "")
