"""The fewest concepts that cover a stored context: in a table of permissions, its roles."""

from __future__ import annotations

from dataclasses import dataclass

from latticedb.database.open_store import OpenStore
from latticedb.fca.bitsets import named, sizes
from latticedb.fca.concept import concepts_of


@dataclass(frozen=True)
class Factor:
    """A concept of the cover. `gain` counts the crosses that it covers and no earlier one does."""

    id: str
    support: int
    gain: int
    intent: tuple[str, ...]
    extent: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Uncovered:
    """Attributes that an object has, and that none of its factors gives it."""

    object: str
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class Factorisation:
    """`coverage` is the share of the crosses that the `factors` cover.

    No fewer than `lower_bound` concepts reach the coverage that was asked for. If there are just
    that many factors, they are `optimal`.
    """

    factors: list[Factor]
    coverage: float
    optimal: bool
    lower_bound: int
    uncovered: list[Uncovered]


def factors(
    self: OpenStore,
    name: str,
    *,
    coverage: float | str = 1.0,
    extents: bool = False,
    timeout: float | None = None,
) -> Factorisation:
    """The fewest concepts that cover the context's crosses, those that cover most first.

    The result has `factors`, their `coverage`, whether their number is proved `optimal`, a
    `lower_bound` on it, and the crosses left `uncovered`. The lattice need not be built.

    Args:
        coverage: The share of the crosses to cover, as "95%" or 0.95.
        extents: Name each factor's objects.
        timeout: Search for up to about this many seconds. Without it, the search does a fixed
            amount of work, so the same context always gives the same factors.
    """
    from latticedb.fca.factors import find_factors

    context = self._client.content(name).without_copies().context
    cover = find_factors(context, coverage, timeout, self._client.progress)
    concepts = concepts_of(context, cover.intents, sizes(cover.extents))
    objects = named(cover.extents, context.objects) if extents else [None] * len(concepts)
    found = [
        Factor(concept.id, concept.support, gain, concept.intent, extent)
        for concept, gain, extent in zip(concepts, cover.gains, objects, strict=True)
    ]
    left = zip(context.objects, cover.uncovered.named(context.attributes), strict=True)
    uncovered = [Uncovered(one, attributes) for one, attributes in left if attributes]
    total = len(context.crosses.members)
    share = sum(cover.gains) / total if total else 1.0
    return Factorisation(found, share, cover.optimal, cover.lower_bound, uncovered)
