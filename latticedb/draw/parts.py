"""Choosing a legible part of a lattice: all of it, a concept's surroundings, or a path's.

Parts are computed in memory, so that looking at a concept's neighbours does not store theirs.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from latticedb.content import Content
from latticedb.fca.aoc import covering_pairs
from latticedb.fca.bitsets import from_bytes, to_bytes
from latticedb.fca.bordat import successors
from latticedb.fca.concept import Concept
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice

# So that a long path fits a screen: the steps kept at each end, and the other turns at each step.
_PATH_START, _PATH_END, _ALTERNATIVES = 3, 4, 4
_BATCH = 16  # concepts expanded at once; more would expand some that then prove too small


@dataclass(frozen=True)
class Part:
    """Larger concepts come first. `edges` is their order's Hasse diagram, by place.

    Those that are not `covers` pass concepts that are left out.
    """

    concepts: tuple[Concept, ...]
    edges: tuple[tuple[int, int], ...]
    covers: frozenset[tuple[int, int]]


@lru_cache(maxsize=1)
def whole(content: Content, most: int) -> Part | None:
    """None if it has more than `most` concepts."""
    lattice = _in_memory(content)
    support, found = _iceberg(content.context, most, lattice.min_support)
    if support > lattice.min_support:
        return None
    return _part(lattice, [lattice.top, *(Concept(content.context, bits) for bits in found)])


def around(content: Content, focus: Concept, breadth: int, previous: Concept | None) -> Part:
    """The top, the largest covers of the focus, and where those below it meet again.

    The `previous` focus stays if it is a cover, so that one can see the way back.
    """
    lattice = _in_memory(content)
    above, level = lattice.predecessors(focus), _filled(lattice.successors(focus))
    shown = [lattice.top, focus, *largest(above, breadth, previous)]
    level = largest(level, breadth, previous)
    shown += level
    for _ in range(1 if above else 2):
        parents = Counter(chain.from_iterable(_filled(lattice.successors(one)) for one in level))
        level = sorted(parents, key=lambda one: (parents[one] < 2, -one.support))[:breadth]
        shown += level
    return _part(lattice, shown)


def along(content: Content, path: Sequence[Concept], focus: Concept | None, breadth: int) -> Part:
    """A path with other turns that it could take. Of a long one, its ends and around the focus."""
    lattice, last = _in_memory(content), len(path) - 1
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
        shown += [focus, *largest(_filled(lattice.successors(focus)), breadth)]
    return _part(lattice, shown)


def largest(concepts: list[Concept], count: int, favourite: Concept | None = None) -> list[Concept]:
    """The `count` with most objects. The `favourite` comes first, whatever its size."""
    return sorted(concepts, key=lambda one: (one != favourite, -one.support))[:count]


def alternatives(lattice: Lattice, concept: Concept, chosen: Concept, count: int) -> list[Concept]:
    """The largest successors that a path could have taken in place of the `chosen` one."""
    return largest([one for one in _filled(lattice.successors(concept)) if one != chosen], count)


def support_that_fits(context: Context, count: int, min_support: int = 0) -> int:
    """The least support, from `min_support` up, whose iceberg has at most `count` concepts."""
    return _iceberg(context, count, min_support)[0]


def _iceberg(context: Context, count: int, min_support: int) -> tuple[int, list[bytes]]:
    """The support that fits, and the intents of the concepts that reach it."""
    [top] = to_bytes(context.intents(context.all_objects))
    kept, expanded = {top: context.shape[0]}, set()
    # A concept is smaller than its predecessors, so the largest ones hang together from the top.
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


def _filled(concepts: list[Concept]) -> list[Concept]:
    return [concept for concept in concepts if concept.support]


def _part(lattice: Lattice, shown: Iterable[Concept]) -> Part:
    concepts = sorted(set(shown), key=lambda one: (-one.support, one.bits))
    intents = from_bytes([one.bits for one in concepts], len(lattice.context.attributes))
    edges = covering_pairs(intents)
    below = {upper: set(lattice.successors(concepts[upper])) for upper in dict(edges)}
    covers = [(upper, lower) for upper, lower in edges if concepts[lower] in below[upper]]
    return Part(tuple(concepts), tuple(edges), frozenset(covers))
