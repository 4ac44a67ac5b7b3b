"""A depth-first walk that meets every concept once and notes every edge (Bordat, 1986).

A successor is entered only if it has no *barred* attribute: one that an earlier sibling, of its
own or of an ancestor, added. It would then lie under that sibling too, and be met there. So
branches share nothing, and any thread can take any of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Ints
from latticedb.compiled import inlined, kernel
from latticedb.fca.bitsets import ONE, lowest
from latticedb.fca.context import intersect
from latticedb.fca.frames import (
    Frame,
    Incidence,
    Space,
    find_covers,
    has_room,
    make_space,
    narrow,
    whole_frame,
)

_SPARE_POOL = 1 << 20
_SPARE_STACK = 1 << 12
_EDGES_PER_CONCEPT = 16


class Branches(NamedTuple):
    """Concepts still to be entered, each with the attributes barred below it."""

    intents: Bitsets
    barred: Bitsets


class Visited(NamedTuple):
    """Concepts, and their edges in order. An edge names its child by hash, support and one gain."""

    intents: Bitsets
    hashes: Bitsets
    supports: Ints
    degrees: Ints
    edge_hashes: Bitsets
    edge_facts: NDArray[np.int32]


def descend(
    incidence: Incidence, keys: Bitsets, branches: Branches, min_support: int, budget: int
) -> tuple[Visited, Branches]:
    """Visit up to `budget` concepts, and hand back the rest. A hash sums its attributes' keys."""
    attributes, (waiting, words) = len(keys), branches.intents.shape
    edges = budget * _EDGES_PER_CONCEPT + attributes
    visited = Visited(
        np.empty((budget, words), np.uint64),
        np.empty(budget, np.uint64),
        np.empty(budget, np.int64),
        np.empty(budget, np.int64),
        np.empty(edges, np.uint64),
        np.empty((edges, 2), np.int32),
    )
    stack = Branches(*np.empty((2, waiting + attributes + _SPARE_STACK, words), np.uint64))
    stack.intents[:waiting], stack.barred[:waiting] = branches
    space = make_space(incidence, _SPARE_POOL)
    concepts, edges, waiting = _descend(
        incidence, space, keys, stack, waiting, visited, min_support
    )
    return (
        Visited(
            *(column[:concepts].copy() for column in visited[:4]),
            *(column[:edges].copy() for column in visited[4:]),
        ),
        Branches(stack.intents[:waiting].copy(), stack.barred[:waiting].copy()),
    )


@kernel
def _descend(
    incidence: Incidence,
    space: Space,
    keys: Bitsets,
    stack: Branches,
    waiting: int,
    visited: Visited,
    min_support: int,
) -> tuple[int, int, int]:
    whole = whole_frame(incidence, space)
    # For each waiting concept, its parent's frame and its own column there. Column 0 stands for
    # a branch handed in, whose extent is still to be derived.
    parents, extents = [whole] * len(stack.intents), np.zeros(len(stack.intents), np.int64)
    barred = np.empty(stack.barred.shape[1], np.uint64)
    concepts = edges = 0
    while (
        waiting
        and concepts < len(visited.supports)
        and edges + len(keys) <= len(visited.edge_hashes)
        and waiting + len(keys) <= len(extents)
        and has_room(incidence, space, parents[waiting - 1])
    ):
        waiting -= 1
        total = np.uint64(0)
        for word in range(len(barred)):
            barred[word] = stack.barred[waiting, word]
            visited.intents[concepts, word] = rest = stack.intents[waiting, word]
            while rest:
                total += keys[64 * word + lowest(rest)]
                rest &= rest - ONE
        if not extents[waiting]:
            extent = space.words[: whole.width]
            intersect(stack.intents[waiting], incidence.columns, incidence.all_objects, extent)
        frame, support = narrow(incidence, space, parents[waiting], extents[waiting], min_support)
        found = find_covers(incidence, space, frame)
        visited.hashes[concepts], visited.supports[concepts] = total, support
        visited.degrees[concepts] = found
        for cover in range(found):
            _note_edge(space, frame, keys, cover, total, visited, edges + cover)
            if _push(space, cover, visited.intents, concepts, barred, stack, waiting):
                parents[waiting] = frame
                extents[waiting] = frame.columns + space.covers[cover] * frame.width
                waiting += 1
        concepts += 1
        edges += found
    return concepts, edges, waiting


@inlined
def _note_edge(
    space: Space,
    frame: Frame,
    keys: Bitsets,
    cover: int,
    total: np.uint64,
    visited: Visited,
    edge: int,
) -> None:
    for gain in range(space.bounds[cover], space.bounds[cover + 1]):
        total += keys[space.gains[gain]]
    visited.edge_hashes[edge] = total
    visited.edge_facts[edge, 0] = space.numbers[frame.attributes + 2 * space.covers[cover] + 1]
    visited.edge_facts[edge, 1] = space.gains[space.bounds[cover]]


@inlined
def _push(
    space: Space,
    cover: int,
    intents: Bitsets,
    parent: int,
    barred: Bitsets,
    stack: Branches,
    top: int,
) -> bool:
    """Put the cover on the stack unless it is barred; if it goes, bar its gains for the rest."""
    for gain in range(space.bounds[cover], space.bounds[cover + 1]):
        if barred[space.gains[gain] >> 6] >> np.uint64(space.gains[gain] & 63) & ONE:
            return False
    for word in range(len(barred)):
        stack.intents[top, word], stack.barred[top, word] = intents[parent, word], barred[word]
    for gain in range(space.bounds[cover], space.bounds[cover + 1]):
        word, bit = space.gains[gain] >> 6, ONE << np.uint64(space.gains[gain] & 63)
        stack.intents[top, word] |= bit
        barred[word] |= bit
    return True
