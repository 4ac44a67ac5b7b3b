"""Choosing a legible part of a lattice: all of it, or the surroundings of a concept or a path.

Parts are computed in memory, so that looking at a concept does not add concepts to the store.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, islice

from latticedb.content import Content
from latticedb.fca.aoc import covering_pairs
from latticedb.fca.bitsets import from_bytes, to_bytes
from latticedb.fca.bordat import successors
from latticedb.fca.concept import Concept, meet
from latticedb.fca.context import Context
from latticedb.fca.largest import (
    attribute_concept_supports,
    attribute_supports,
    is_successor,
    successors_by_size,
)
from latticedb.fca.lattice import Lattice

# A long path is cut to fit a screen. These are the steps kept at its start and at its end, and the
# other successors shown at each step.
_PATH_START = 3
_PATH_END = 4
_ALTERNATIVES = 4
# This many concepts are expanded at once. More would waste work on some that then prove too small.
_BATCH = 16


@dataclass(frozen=True)
class Part:
    """Some concepts of a lattice, largest first, and the Hasse diagram of their order.

    `edges` are pairs of indices into `concepts`, upper first. `covers` are those that are edges of
    the full lattice too. The others skip concepts that are left out.
    """

    concepts: tuple[Concept, ...]
    edges: tuple[tuple[int, int], ...]
    covers: frozenset[tuple[int, int]]


@lru_cache(maxsize=1)
def whole(content: Content, most: int) -> Part | None:
    """Return the whole lattice, or None if it has more than `most` concepts."""
    lattice = _in_memory(content)
    if _support_bound(content.context, most) > lattice.min_support:
        return None
    support, found = _iceberg(content.context, most, lattice.min_support)
    if support > lattice.min_support:
        return None
    concepts, edges = _ordered([lattice.top, *(Concept(content.context, bits) for bits in found)])
    return Part(concepts, edges, frozenset(edges))


def around(content: Content, focus: Concept, breadth: int, previous: Concept | None) -> Part:
    """The top, the largest covers of the focus, and where those below it meet again.

    The `previous` focus stays if it is a cover, so that one can see the way back.
    """
    lattice = _in_memory(content)
    above = lattice.predecessors(focus)
    shown = [lattice.top, focus, *largest(above, breadth, previous)]
    level = _largest_successors(lattice, focus, breadth)
    if previous and previous not in level and _is_shown_successor(lattice, previous, focus):
        level = [previous, *level[:-1]]
    shown += level
    # With nothing above the focus, there is room for one more level below it.
    for _ in range(1 if above else 2):
        level = _next_level(lattice, level, breadth)
        shown += level
    return _part(shown)


def _next_level(lattice: Lattice, level: list[Concept], breadth: int) -> list[Concept]:
    """The largest successors of a level. Those that two of its concepts share come first."""
    supports = {one: attribute_supports(lattice.context, one.words) for one in level}
    shared = []
    for pair in combinations(level, 2):
        lower = meet(*pair)
        is_frequent = lower.support >= max(1, lattice.min_support)
        if is_frequent and all(is_successor(lower, one, supports[one]) for one in pair):
            shared.append(lower)
    others = [lower for one in level for lower in _largest_successors(lattice, one, breadth)]
    ranked = [*largest(shared, len(shared)), *largest(others, len(others))]
    return [*dict.fromkeys(ranked)][:breadth]


def along(content: Content, path: Sequence[Concept], focus: Concept | None, breadth: int) -> Part:
    """Return a path, with the other successors that it could have taken at each step.

    Of a long path, only the two ends and the steps around the `focus` are kept.
    """
    lattice = _in_memory(content)
    last = len(path) - 1
    kept = {*range(_PATH_START), *range(last + 1 - _PATH_END, last + 1)}
    if focus in path:
        kept |= {path.index(focus) + step for step in (-1, 0, 1)}
    kept |= {at + 1 for at in kept if at + 2 in kept}  # leaving out one step saves nothing
    shown = []
    for at in sorted(kept.intersection(range(len(path)))):
        shown.append(path[at])
        if at + 1 in kept and at < last:
            shown += alternatives(lattice, path[at], path[at + 1], _ALTERNATIVES)
    if focus is not None:
        shown += [focus, *_largest_successors(lattice, focus, breadth)]
    return _part(shown)


def largest(concepts: list[Concept], count: int, favourite: Concept | None = None) -> list[Concept]:
    """The `count` with most objects. The `favourite` comes first, whatever its size."""
    return sorted(concepts, key=lambda one: (one != favourite, -one.support))[:count]


def alternatives(lattice: Lattice, concept: Concept, chosen: Concept, count: int) -> list[Concept]:
    """The largest successors that a path could have taken in place of the `chosen` one."""
    candidates = _largest_successors(lattice, concept, count + 1)
    return [one for one in candidates if one != chosen][:count]


def support_that_fits(context: Context, count: int, min_support: int = 0) -> int:
    """The least support, from `min_support` up, whose iceberg has at most `count` concepts."""
    return _iceberg(context, count, min_support)[0]


def _support_bound(context: Context, count: int) -> int:
    """Return a support below which the attribute concepts alone are more than `count`."""
    supports = attribute_concept_supports(context)
    return int(supports[count]) + 1 if len(supports) > count else 0


def _iceberg(context: Context, count: int, min_support: int) -> tuple[int, list[bytes]]:
    """Return the lowest support whose iceberg has at most `count` concepts, and their intents."""
    min_support = max(min_support, _support_bound(context, count))
    [top] = to_bytes(context.intents(context.all_objects))
    kept = {top: context.shape[0]}
    expanded = set()
    # A concept is smaller than its predecessors, so the largest ones are all reached by expanding
    # only the largest ones, starting from the top.
    while waiting := [bits for bits in kept if bits not in expanded][:_BATCH]:
        expanded.update(waiting)
        found = successors(context, from_bytes(waiting, len(context.attributes)), min_support)
        kept.update(zip(to_bytes(found.intents), found.supports.tolist(), strict=True))
        ranked = sorted(kept.items(), key=lambda item: -item[1])
        if len(ranked) > count:
            min_support = ranked[count][1] + 1
        kept = {bits: support for bits, support in ranked if support >= min_support}
    return min_support, list(kept)


def _in_memory(content: Content) -> Lattice:
    return Lattice(content.context, content.min_support)


def _largest_successors(lattice: Lattice, concept: Concept, count: int) -> list[Concept]:
    return [*islice(successors_by_size(concept, lattice.min_support), count)]


def _is_shown_successor(lattice: Lattice, lower: Concept, upper: Concept) -> bool:
    if lower.support < max(1, lattice.min_support):
        return False
    return is_successor(lower, upper, attribute_supports(lattice.context, upper.words))


def _ordered(shown: Iterable[Concept]) -> tuple[tuple[Concept, ...], tuple[tuple[int, int], ...]]:
    """Return the concepts, largest first, and the edges of their Hasse diagram."""
    concepts = sorted(set(shown), key=lambda one: (-one.support, one.bits))
    intents = from_bytes([one.bits for one in concepts], len(concepts[0].context.attributes))
    return tuple(concepts), tuple(covering_pairs(intents))


def _part(shown: Iterable[Concept]) -> Part:
    """Order these concepts, and find which of their edges are edges of the full lattice too."""
    concepts, edges = _ordered(shown)
    context = concepts[0].context
    supports = {upper: attribute_supports(context, concepts[upper].words) for upper in dict(edges)}
    covers = [
        (upper, lower)
        for upper, lower in edges
        if is_successor(concepts[lower], concepts[upper], supports[upper])
    ]
    return Part(concepts, edges, frozenset(covers))
