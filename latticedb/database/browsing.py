"""Looking inside a lattice without Cypher."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from latticedb.arrays import Bitsets
from latticedb.database.results import ConceptInfo, ObjectInfo
from latticedb.errors import InputError
from latticedb.fca.bitsets import distinct, named, sizes, unpack
from latticedb.fca.stability import stability_bounds
from latticedb.lattice.describe import describe
from latticedb.lattice.stored import StoredLattice
from latticedb.options import Ranking
from latticedb.store.content import Content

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
