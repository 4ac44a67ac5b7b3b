"""Looking inside a lattice without Cypher: objects, concepts, implications and rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from latticedb.arrays import Bitsets
from latticedb.content import Content
from latticedb.database.building import least_support
from latticedb.database.results import ConceptInfo, ObjectInfo
from latticedb.errors import InputError
from latticedb.fca.bitsets import distinct, named, sizes, unpack
from latticedb.fca.diagram import build_diagram
from latticedb.fca.implications import canonical_basis
from latticedb.fca.rules import Rule, luxenburger_basis
from latticedb.fca.stability import stability_bounds
from latticedb.options import (
    MAX_CONCEPTS,
    Names,
    Ranking,
    as_list,
    check_counts,
)
from latticedb.store.expansions import describe
from latticedb.store.lattice import StoredLattice

if TYPE_CHECKING:
    from latticedb.database.connection import Database


_AT_ONCE = 20_000  # concepts whose extents are in memory together


def objects(self: Database, name: str, *, having: Names = ()) -> list[ObjectInfo]:
    """The objects, with their classes and attributes.

    Args:
        having: Only those that have all these attributes.
    """
    real = self._client.load(name)[1].without_copies()
    context = real.context
    wanted = context.attribute_set(as_list(having))
    [kept] = unpack(context.extents(wanted), len(context.objects))
    return [
        ObjectInfo(example.name, example.label, tuple(compress(context.attributes, row.tolist())))
        for example, row in compress(zip(real.examples, real.incidence, strict=True), kept)
    ]


def concepts(
    self: Database,
    name: str,
    *,
    having: Names = (),
    sort: Ranking | str = Ranking.SUPPORT,
    limit: int | None = None,
    extents: bool = False,
) -> list[ConceptInfo]:
    """The stored concepts.

    Args:
        having: Only those that have all these attributes.
        sort: "support" or "stability", the greatest first.
        limit: Only the first so many.
        extents: Name each concept's objects.
    """
    check_counts(0, limit=limit)

    def work(lattice: StoredLattice) -> list[ConceptInfo]:
        found = _listed(lattice, as_list(having), sort, limit, extents)
        if not lattice.head.complete:
            self._client.notify(f"{name!r} is partly built: `latticedb build` completes it.")
        return found

    return self._client.on_newest(name, work)


def implications(
    self: Database,
    name: str,
    *,
    min_support: int | str | None = None,
    max_concepts: int = MAX_CONCEPTS,
) -> list[Rule]:
    """The Duquenne-Guigues basis of implications.

    Args:
        min_support: Only what at least this many objects have, or a share such as "20%". By
            default, an iceberg's own.
        max_concepts: Fail past this many concepts.
    """
    real = self._client.load(name)[1].without_copies()
    least = least_support(min_support, real)
    return canonical_basis(real.context, least, max_concepts, progress=self._client.progress)


def rules(
    self: Database,
    name: str,
    *,
    min_confidence: float = 0.0,
    min_support: int | str | None = None,
    limit: int | None = None,
    max_concepts: int = MAX_CONCEPTS,
) -> list[Rule]:
    """The Luxenburger basis of association rules, the most confident first.

    Args:
        min_confidence: Only rules this sure, from 0 to 1.
        min_support, max_concepts: As for `implications`.
        limit: Only the first so many.
    """
    check_counts(0, limit=limit)
    real = self._client.load(name)[1].without_copies()
    least = least_support(min_support, real)
    diagram = build_diagram(real.context, least, max_concepts, progress=self._client.progress)
    return luxenburger_basis(real.context, diagram, min_confidence, least, limit)


def _listed(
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
        for concept in _described(lattice.content, part, extents)
    ]
    if sort == Ranking.STABILITY:
        bounds = zip(lower[order].tolist(), upper[order].tolist(), strict=True)
        found = [replace(one, stability=pair) for one, pair in zip(found, bounds, strict=True)]
    return found


def _described(content: Content, intents: Bitsets, extents: bool) -> Iterator[ConceptInfo]:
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
