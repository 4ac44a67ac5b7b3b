"""Looking inside a lattice without Cypher: objects, concepts, implications and rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Ints
from latticedb.classify.intents import without_implied
from latticedb.content import Content
from latticedb.database.building import least_support
from latticedb.database.open_store import OpenStore
from latticedb.database.results import ConceptInfo, ObjectInfo
from latticedb.fca.aoc import aoc_concepts
from latticedb.fca.bitsets import distinct, named, sizes
from latticedb.fca.concept import concept_ids
from latticedb.fca.crosses import Crosses, places_in
from latticedb.fca.diagram import build_diagram
from latticedb.fca.entailment import Entailment, entailment
from latticedb.fca.implications import canonical_basis
from latticedb.fca.premises import proper_basis
from latticedb.fca.rules import AssociationRule, luxenburger_basis
from latticedb.fca.stability import stability
from latticedb.options import (
    MAX_CONCEPTS,
    Basis,
    Names,
    Ranking,
    as_list,
    check_counts,
    chosen,
)
from latticedb.store.expansions import majorities_of
from latticedb.store.lattice import StoredLattice

# To bound memory, concepts are described in parts. A part has at most so many concepts, and its
# intents take at most so many machine words.
_CONCEPTS_AT_ONCE = 20_000
_WORDS_AT_ONCE = 1_000_000


def objects(self: OpenStore, name: str, *, having: Names = ()) -> list[ObjectInfo]:
    """The objects, with their classes and attributes.

    Args:
        having: Only those that have all these attributes.
    """
    real = self._client.content(name).without_copies()
    context = real.context
    wanted = context.attribute_set(as_list(having))
    kept = places_in(context.extents(wanted))
    rows = context.crosses.take(kept).named(context.attributes)
    return [
        ObjectInfo(real.examples[at].name, real.examples[at].label, row)
        for at, row in zip(kept.tolist(), rows, strict=True)
    ]


def concepts(
    self: OpenStore,
    name: str,
    *,
    having: Names = (),
    sort: Ranking | str = Ranking.SUPPORT,
    limit: int | None = None,
    extents: bool = False,
    aoc: bool = False,
) -> list[ConceptInfo]:
    """The stored concepts.

    Args:
        having: Only those that have all these attributes.
        sort: "support" or "stability", the greatest first.
        limit: Only the first so many.
        extents: Name each concept's objects.
        aoc: The AOC-poset instead, stored or not.
    """
    check_counts(0, limit=limit)
    ranking = chosen(Ranking, sort)
    having = as_list(having)

    def attempt(lattice: StoredLattice) -> list[ConceptInfo]:
        listing = _aoc_listing(lattice.content, having) if aoc else _stored_listing(lattice, having)
        found = _ranked(lattice.content, listing, ranking, limit, extents)
        if not (aoc or lattice.head.complete):
            self._client.notify(
                f"{name!r} is partly built: `latticedb build` completes it, or with --below "
                "grows one part."
            )
        return found

    return self._client.on_newest(name, attempt)


def implications(
    self: OpenStore,
    name: str,
    *,
    basis: Basis | str = Basis.CANONICAL,
    min_support: int | str | None = None,
    max_concepts: int = MAX_CONCEPTS,
) -> list[AssociationRule]:
    """Implications from which all others follow.

    Args:
        basis: "canonical" (Duquenne-Guigues) has the fewest. In "proper", no premise has an
            attribute to spare.
        min_support: A count or a share. By default, an iceberg's own.
        max_concepts: Fail past this many concepts, or steps of the search for proper premises.
    """
    check_counts(0, max_concepts=max_concepts)
    real = self._client.content(name).without_copies()
    min_count = least_support(min_support, real)
    find = proper_basis if chosen(Basis, basis) is Basis.PROPER else canonical_basis
    return find(real.context, min_count, max_concepts, progress=self._client.progress)


def closure(
    self: OpenStore, name: str, attributes: Names = (), *, basis: Basis | str = Basis.CANONICAL
) -> Entailment:
    """What some attributes entail: their `closure` and `support`, and by which `implications`.

    Args:
        attributes: Their names.
        basis: As for `implications`.
    """
    context = self._client.content(name).without_copies().context
    return entailment(context, as_list(attributes), chosen(Basis, basis), self._client.progress)


def rules(
    self: OpenStore,
    name: str,
    *,
    min_confidence: float = 0.0,
    min_support: int | str | None = None,
    limit: int | None = None,
    max_concepts: int = MAX_CONCEPTS,
) -> list[AssociationRule]:
    """The Luxenburger basis of association rules, the most confident first.

    Args:
        min_confidence: Only rules this sure, from 0 to 1.
        min_support, max_concepts: As for `implications`.
        limit: Only the first so many.
    """
    check_counts(0, limit=limit, max_concepts=max_concepts)
    real = self._client.content(name).without_copies()
    min_count = least_support(min_support, real)
    diagram = build_diagram(real.context, min_count, max_concepts, progress=self._client.progress)
    return luxenburger_basis(real.context, diagram, min_confidence, min_count, limit)


class _Listing(NamedTuple):
    """Concepts to rank, with the size of each intent and each support, less synthetic copies.

    `intents(positions)` gives the intents of some of them as bitsets, and `lists(positions)` as
    lists. So only those that are shown need be converted.
    """

    sizes: Ints
    supports: Ints
    intents: Callable[[Ints], Bitsets]
    lists: Callable[[Ints], Crosses]


def _stored_listing(lattice: StoredLattice, having: Sequence[str]) -> _Listing:
    """The stored concepts with these attributes, and their own concept even if it is not stored."""
    own_concept = lattice.closure(having)
    intents = lattice.stored_intents()
    intents = intents[(intents & own_concept.words == own_concept.words).all(axis=1)]
    if own_concept.support >= lattice.min_support:
        intents, _ = distinct(np.vstack([intents, own_concept.words]))
    real = lattice.content.without_copies().context
    return _Listing(
        sizes(intents),
        real.supports(intents),
        intents.__getitem__,
        lambda places: Crosses.of_sets(intents[places]),
    )


def _aoc_listing(content: Content, having: Sequence[str]) -> _Listing:
    """The object concepts and attribute concepts that have these attributes."""
    context = content.without_copies().context
    wanted = places_in(context.attribute_set(having))
    all_intents, supports = aoc_concepts(context)
    kept = np.flatnonzero(
        all_intents.where(np.isin(all_intents.members, wanted)).sizes == len(wanted)
    )
    intents = all_intents.take(kept)
    width = len(context.attributes)
    return _Listing(
        intents.sizes, supports[kept], lambda places: intents.take(places).sets(width), intents.take
    )


def _ranked(
    content: Content, listing: _Listing, sort: Ranking, limit: int | None, extents: bool
) -> list[ConceptInfo]:
    """The first `limit` concepts of the listing, in the order that `sort` asks for."""
    context = content.context
    # `lexsort` sorts by the last key first, and breaks ties by the earlier ones.
    keys: list[NDArray[np.generic]] = [listing.sizes, -listing.supports]
    if sort == Ranking.STABILITY:
        intents = listing.intents(np.arange(len(listing.sizes)))
        lower, upper, risk, delta = stability(context, intents)
        # A concept with no objects is trivially stable, so it is ranked last.
        keys += [-delta, risk, context.supports(intents) == 0]
    order = np.lexsort(keys)[:limit]
    found: list[ConceptInfo] = []
    at_once = min(_CONCEPTS_AT_ONCE, _WORDS_AT_ONCE // context.all_attributes.size)
    for part in np.array_split(order, 1 + len(order) // at_once):
        found += _described(content, listing, part, extents)
    if sort == Ranking.STABILITY:
        bounds = zip(lower[order].tolist(), upper[order].tolist(), strict=True)
        found = [replace(one, stability=pair) for one, pair in zip(found, bounds, strict=True)]
    return found


def _described(
    content: Content, listing: _Listing, positions: Ints, extents: bool
) -> Iterator[ConceptInfo]:
    """The concepts at these positions of the listing, with the names of their attributes."""
    real = content.without_copies().context
    lists = listing.lists(positions)
    ids = concept_ids(content.context, lists)
    supports = listing.supports[positions].tolist()
    majorities = purities = [None] * len(positions)
    # A bitset has a bit for every attribute, so these are made only if extents must be found.
    if extents or content.classes:
        intents = listing.intents(positions)
        majorities, purities = majorities_of(content, intents)
    for at, intent in enumerate(lists.named(real.attributes)):
        extent = None
        if extents:
            [extent] = named(real.extents(intents[at : at + 1]), real.objects)
        yield ConceptInfo(
            ids[at],
            supports[at],
            intent,
            majorities[at],
            purities[at],
            extent,
            conditions=without_implied(content, intent),
        )
