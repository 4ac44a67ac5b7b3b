"""Looking inside a lattice without Cypher."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.content import Content, Example
from latticedb.database.results import ConceptInfo, ObjectInfo
from latticedb.errors import InputError, NotFoundError
from latticedb.fca.bitsets import distinct, named, pack, sizes, unpack
from latticedb.fca.concept import Concept, closure, concepts_of
from latticedb.fca.context import class_counts
from latticedb.fca.stability import stability_bounds
from latticedb.options import Ranking
from latticedb.store.expansions import describe
from latticedb.store.lattice import StoredLattice

_AT_ONCE = 20_000


def list_objects(content: Content, having: Sequence[str]) -> list[ObjectInfo]:
    real = content.without_copies()
    context = real.context
    [kept] = unpack(context.extents(context.attribute_set(having)), len(context.objects))
    return [
        ObjectInfo(example.name, example.label, tuple(compress(context.attributes, row.tolist())))
        for example, row in compress(zip(real.examples, real.incidence, strict=True), kept)
    ]


def list_concepts(
    lattice: StoredLattice, having: Sequence[str], sort: str, limit: int | None, extents: bool
) -> list[ConceptInfo]:
    """The stored concepts with these attributes, and their own concept even if it is not stored."""
    if sort not in list(Ranking):
        raise InputError(f"Concepts are sorted by {' or '.join(Ranking)}, not by {sort!r}.")
    context, real = lattice.context, lattice.content.without_copies().context
    own, intents = lattice.closure(having), lattice.stored_intents()
    intents = intents[(intents & own.words == own.words).all(axis=1)]
    if own.support >= lattice.min_support:
        intents, _ = distinct(np.vstack([intents, own.words]))
    keys = [sizes(intents), -real.supports(intents)]
    if sort == Ranking.STABILITY:
        parts = [stability_bounds(context, part) for part in _parts(intents)]
        lower, upper, delta = map(np.concatenate, zip(*parts, strict=True))
        # The bottom is stable only because it has nothing to lose.
        keys += [-lower, -delta, context.supports(intents) == 0]
    order = np.lexsort(keys)[:limit]
    found = [
        concept
        for part in _parts(intents[order])
        for concept in describe_concepts(lattice.content, part, extents)
    ]
    if sort == Ranking.STABILITY:
        bounds = zip(lower[order].tolist(), upper[order].tolist(), strict=True)
        found = [replace(one, stability=pair) for one, pair in zip(found, bounds, strict=True)]
    return found


def describe_concepts(content: Content, intents: Bitsets, extents: bool) -> Iterator[ConceptInfo]:
    real, rows = content.without_copies().context, describe(content, intents)
    for at, intent in enumerate(named(intents, real.attributes)):
        extent = None
        if extents:
            [extent] = named(real.extents(intents[at : at + 1]), real.objects)
        support = int(rows.examples[at])
        yield ConceptInfo(
            rows.ids[at], support, intent, rows.majorities[at], rows.purities[at], extent
        )


def _parts(intents: Bitsets) -> list[Bitsets]:
    return np.array_split(intents, 1 + len(intents) // _AT_ONCE)


# Who is in a concept. A synthetic copy is shown, and counted, as the example it was made from.


class Census:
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


# Finding concepts by the names of classes, attributes and objects.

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
    wanted = _plain(text)
    found = (name for name in names if wanted in _plain(name))
    return heapq.nsmallest(most, found, lambda name: (_plain(name).index(wanted), len(name)))


def _plain(text: str) -> str:
    return text.casefold().replace(" ", "")
