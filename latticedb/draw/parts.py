"""A legible part of a lattice of any size: all of it, a concept's surroundings, or a path's.

Parts are computed in memory, so that looking at a concept's neighbours does not store theirs.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np

from latticedb.content import Content
from latticedb.fca.bitsets import from_bytes
from latticedb.fca.concept import Concept
from latticedb.fca.lattice import Lattice

WHOLE = 48
"""A lattice of at most this many concepts is shown whole."""
_PATH_START, _PATH_END, _ALTERNATIVES = 3, 4, 4


@dataclass(frozen=True)
class Part:
    """Larger concepts come first. `edges` is their order's Hasse diagram, by place.

    Those that are not `covers` pass concepts that are left out.
    """

    concepts: tuple[Concept, ...]
    edges: tuple[tuple[int, int], ...]
    covers: frozenset[tuple[int, int]]


@lru_cache(maxsize=1)
def whole(content: Content) -> Part | None:
    """None if it has too many concepts."""
    lattice = _in_memory(content)
    found = [lattice.top]
    for concept in found:
        found += [one for one in lattice.successors(concept)[:WHOLE] if one not in found]
        if len(found) > WHOLE:
            return None
    return _part(lattice, found)


def around(content: Content, focus: Concept, breadth: int, previous: Concept | None) -> Part:
    """The top, the largest covers of the focus, and where those below it meet again.

    The `previous` focus stays if it is a cover, so that one can see the way back.
    """
    lattice = _in_memory(content)
    above, level = lattice.predecessors(focus), _filled(lattice.successors(focus))
    shown = [lattice.top, focus, *_largest(above, breadth, previous)]
    level = _largest(level, breadth, previous)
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
            turns = [one for one in _filled(lattice.successors(path[at])) if one != path[at + 1]]
            shown += _largest(turns, _ALTERNATIVES, None)
    if focus is not None:
        shown += [focus, *_largest(_filled(lattice.successors(focus)), breadth, None)]
    return _part(lattice, shown)


def _in_memory(content: Content) -> Lattice:
    return Lattice(content.context, content.min_support)


def _filled(concepts: list[Concept]) -> list[Concept]:
    return [concept for concept in concepts if concept.support]


def _largest(concepts: list[Concept], count: int, favourite: Concept | None) -> list[Concept]:
    return sorted(concepts, key=lambda one: (one != favourite, -one.support))[:count]


def _part(lattice: Lattice, shown: Iterable[Concept]) -> Part:
    concepts = sorted(set(shown), key=lambda one: (-one.support, one.bits))
    intents = from_bytes([one.bits for one in concepts], len(lattice.context.attributes))
    above = ~(intents[:, None] & ~intents[None]).any(axis=2) & ~np.eye(len(concepts), dtype=bool)
    edges = [(upper, lower) for upper, lower in np.argwhere(above & ~(above @ above)).tolist()]
    successors = {upper: set(lattice.successors(concepts[upper])) for upper in dict(edges)}
    covers = [(upper, lower) for upper, lower in edges if concepts[lower] in successors[upper]]
    return Part(tuple(concepts), tuple(edges), frozenset(covers))
