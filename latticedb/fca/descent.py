"""Bordat's depth-first enumeration, which visits each concept once and records every edge.

A concept has several parents, but must be entered from only one. So each concept on the stack
carries a set of *barred* attributes: those added by an earlier sibling of itself or of an ancestor.
A successor with a barred attribute also lies below that sibling and is visited there, so here only
its edge is recorded. Branches therefore share no state, and any thread can take any of them.

The module `bordat` finds the successors, and cites the paper.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.compiled import flat, inlined, tiered
from latticedb.fca.bitsets import ONE, ZERO
from latticedb.fca.bordat import find_covers, steps_for
from latticedb.fca.incidence import Incidence
from latticedb.fca.subcontexts import (
    Subcontext,
    Workspace,
    has_room,
    make_workspace,
    narrow,
    whole_context,
    write_extent,
)

# These size the buffers of one call of `descend`. A call that runs out of room returns the
# unvisited branches, so they change only speed. The spare pool is in words, for nested subcontexts.
_SPARE_POOL = 1 << 18
_SPARE_STACK = 1 << 10  # waiting concepts
_EDGES_PER_CONCEPT = 16


class Branches(NamedTuple):
    """Concepts still to be entered, each with the attributes barred below it."""

    intents: Bitsets
    barred: Bitsets
    hashes: Bitsets


class Visited(NamedTuple):
    """Visited concepts, one a row, and their edges.

    `degrees` counts each concept's successors. `edge_hashes` lists the successors' hashes, concept
    after concept.
    """

    intents: Bitsets
    hashes: Bitsets
    supports: Ints
    degrees: Ints
    edge_hashes: Bitsets


def descend(
    incidence: Incidence,
    keys: Bitsets,
    idle: list[Workspace],
    branches: Branches,
    min_support: int,
    budget: int,
) -> tuple[Visited, Branches]:
    """Visit up to `budget` concepts. Returns them, and the branches that are still to be visited.

    `keys` has a random word for each attribute. A concept's hash is the sum of the keys of the
    attributes that it adds to the top. `idle` holds the workspaces that earlier calls with this
    `incidence` have finished with: on a small lattice, touching fresh memory is much of the cost.
    """
    attributes = len(incidence.frequent)
    waiting, words = branches.intents.shape
    # One concept has at most as many successors as there are attributes, so the first always fits.
    edge_room = budget * _EDGES_PER_CONCEPT + attributes
    visited = Visited(
        intents=np.empty((budget, words), np.uint64),
        hashes=np.empty(budget, np.uint64),
        supports=np.empty(budget, np.int64),
        degrees=np.empty(budget, np.int64),
        edge_hashes=np.empty(edge_room, np.uint64),
    )
    height = waiting + attributes + _SPARE_STACK
    stack = Branches(*(np.empty((height, *column.shape[1:]), np.uint64) for column in branches))
    stack.intents[:waiting], stack.barred[:waiting], stack.hashes[:waiting] = branches
    try:
        space = idle.pop()  # in one step, because other threads take from the list too
    except IndexError:
        space = make_workspace(incidence, _SPARE_POOL)
    concepts, edges, waiting = _descend(
        incidence, space, keys, stack, waiting, visited, min_support
    )
    idle.append(space)
    return (
        Visited(
            visited.intents[:concepts],
            visited.hashes[:concepts],
            visited.supports[:concepts],
            visited.degrees[:concepts],
            visited.edge_hashes[:edges],
        ),
        Branches(*(column[:waiting] for column in stack)),
    )


@tiered(
    steps=lambda incidence, visited: steps_for(incidence, len(visited.supports)),
    compile_seconds=4,
)
def _descend(
    incidence: Incidence,
    space: Workspace,
    keys: Bitsets,
    stack: Branches,
    waiting: int,
    visited: Visited,
    min_support: int,
) -> tuple[int, int, int]:
    """Fill `visited` from the first `waiting` entries of the `stack`, while there is room.

    Returns the numbers of concepts visited, of edges recorded, and of entries left on the stack.
    """
    # A flat array has no shape, so the sizes are read first.
    (height, words) = stack.intents.shape
    budget = len(visited.supports)
    edge_room = len(visited.edge_hashes)
    incidence = flat(incidence)
    space = flat(space)
    keys = flat(keys)
    stack = flat(stack)
    visited = flat(visited)
    whole = whole_context(incidence, space)
    # For each waiting concept, this holds its parent's subcontext and the offset of its own extent,
    # which is a column there. Offset 0 means that the extent must still be computed, because the
    # concept came from the caller or its parent's subcontext is unfilled.
    origins = [(whole, 0)] * height
    concept = edges = 0
    while waiting and concept < budget:
        parent, extent_at = origins[waiting - 1]
        if (
            edges + incidence.frequent_count > edge_room
            or waiting + incidence.frequent_count > height
            or not has_room(incidence, space, parent)
        ):
            break
        waiting -= 1
        for word in range(words):
            visited.intents[concept * words + word] = stack.intents[waiting * words + word]
        if not extent_at:
            write_extent(incidence, space, whole, visited.intents, concept, words)
        subcontext, support = narrow(incidence, space, parent, extent_at, min_support)
        found = find_covers(incidence, space, subcontext)
        visited.hashes[concept] = stack.hashes[waiting]
        visited.supports[concept] = support
        visited.degrees[concept] = found
        unbarred_count = _record_edges(
            space, subcontext, keys, visited, concept, edges, stack.barred, waiting * words
        )
        for nth in range(unbarred_count):
            cover = space.order[nth] & 0xFFFF_FFFF  # The upper half is the sort key.
            _push(space, cover, visited.intents, concept, stack, waiting, words, nth > 0)
            stack.hashes[waiting] = visited.edge_hashes[edges + cover]
            column = subcontext.columns + space.covers[cover] * subcontext.width
            origins[waiting] = (subcontext if subcontext.width else whole, column)
            waiting += 1
        concept += 1
        edges += found
    return concept, edges, waiting


@inlined
def _record_edges(
    space: Workspace,
    subcontext: Subcontext,
    keys: Bitsets,
    visited: Visited,
    concept: int,
    edges: int,
    barred: Bitsets,
    start: int,
) -> int:
    """Record the hash of each successor, list the unbarred ones in `space.order`, and count those.

    They are listed smallest first. The first has the fewest barred attributes and so takes most of
    the lattice below, and a small extent has the cheapest subcontexts. An entry holds the
    successor's size in its upper 32 bits and its index in the lower, so that entries sort as plain
    numbers. The barred attributes are the set that begins at `barred[start]`.
    """
    gain_offsets = space.gain_offsets
    gains = space.gains
    order = space.order
    unbarred_count = 0
    for cover in range(visited.degrees[concept]):
        child_hash = visited.hashes[concept]
        is_barred = ZERO
        for gain in range(gain_offsets[cover], gain_offsets[cover + 1]):
            child_hash += keys[gains[gain]]
            word = barred[start + (gains[gain] >> 6)]
            is_barred |= word >> np.uint64(gains[gain] & 63)
        visited.edge_hashes[edges + cover] = child_hash
        size = space.numbers[subcontext.attributes + 2 * space.covers[cover] + 1]
        # Every successor is written, but only bit 0 of `is_barred` being clear makes it stay.
        order[unbarred_count] = size << 32 | cover
        unbarred_count += not is_barred & ONE
    for nth in range(1, unbarred_count):  # insertion sort
        entry = order[nth]
        at = nth
        while at and order[at - 1] > entry:
            order[at] = order[at - 1]
            at -= 1
        order[at] = entry
    return unbarred_count


@inlined
def _push(
    space: Workspace,
    cover: int,
    intents: Bitsets,
    parent: int,
    stack: Branches,
    top: int,
    words: int,
    has_sibling: bool,
) -> None:
    """Write a successor of row `parent` of `intents` to row `top` of the stack.

    The first successor takes its parent's row, and so inherits the parent's barred attributes. One
    that `has_sibling` in the row below takes that sibling's barred attributes and its intent as its
    own barred set.
    """
    gain_offsets = space.gain_offsets
    gains = space.gains
    waiting_intents = stack.intents
    barred = stack.barred
    for word in range(words):
        waiting_intents[top * words + word] = intents[parent * words + word]
    if has_sibling:
        for word in range((top - 1) * words, top * words):
            barred[word + words] = barred[word] | waiting_intents[word]
    for gain in range(gain_offsets[cover], gain_offsets[cover + 1]):
        waiting_intents[top * words + (gains[gain] >> 6)] |= ONE << np.uint64(gains[gain] & 63)
