"""The AOC-poset (Galois sub-hierarchy): the object concepts and the attribute concepts.

These are the concepts that bear a label in a diagram. They are found without the rest of the
lattice.

Godin and Mili, "Building and maintaining analysis-level class hierarchies using Galois lattices",
OOPSLA 1993.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints, offsets_of, owners
from latticedb.fca.bitsets import distinct
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses

# This many pairs of a set and a candidate row are tested together, which takes a few megabytes.
_PAIRS_AT_ONCE = 500_000


class AocConcepts(NamedTuple):
    """The concepts of an AOC-poset. Intents are sparse, since there may be one for every object."""

    intents: Crosses
    supports: Ints


def aoc_concepts(context: Context) -> AocConcepts:
    """Each object's and each attribute's concept once, by falling support."""
    find = _from_lists if isinstance(context.cells, Crosses) else _from_bitsets
    intents, supports = find(context)
    order = _distinct_rows(intents)
    order = order[np.lexsort([intents.sizes[order], -supports[order]])]
    return AocConcepts(intents.take(order), supports[order])


def _from_bitsets(context: Context) -> AocConcepts:
    attributes = context.intents(context.columns)
    intents, _ = distinct(np.vstack([context.rows, attributes]))
    return AocConcepts(Crosses.of_sets(intents), context.supports(intents))


def _from_lists(context: Context) -> AocConcepts:
    """Find the concepts of a sparse context, without a table of objects × attributes.

    A concept that is both an object's and an attribute's is listed twice.
    """
    rows = context.crosses
    columns = rows.transposed(len(context.attributes))
    intents: list[Crosses] = []
    supports: list[Ints] = []
    # An attribute's intent holds the attributes whose columns contain its own.
    for attributes, closures in _containing(columns.take(_distinct_rows(columns)), columns, rows):
        intents.append(closures)
        supports.append(attributes.sizes)
    for objects, extents in _containing(rows.take(_distinct_rows(rows)), rows, columns):
        intents.append(objects)
        supports.append(extents.sizes)
    offsets = offsets_of(np.concatenate([part.sizes for part in intents]))
    members = np.concatenate([part.members for part in intents])
    return AocConcepts(Crosses(offsets, members), np.concatenate(supports))


def _distinct_rows(sets: Crosses) -> Ints:
    """The index of one row for each distinct set, in lexicographic order of the sets."""
    # Big-endian bytes sort as the lists of numbers would, and take far less time and memory.
    data = sets.members.astype(">u4").tobytes()
    bounds = pairwise((4 * sets.offsets).tolist())
    rows = {data[start:end]: row for row, (start, end) in enumerate(bounds)}
    return np.array([rows[key] for key in sorted(rows)], np.int64)


def _containing(
    sets: Crosses, rows: Crosses, columns: Crosses
) -> Iterator[tuple[Crosses, Crosses]]:
    """Yield batches of the `sets`, with the indices of the `rows` that contain each set.

    `columns` is the transpose of `rows`. A set's candidate rows are those that have its rarest
    member, and its other members are tested from rare to common.
    """
    if not sets.sizes.all():  # Every row contains the empty set, which has no rarest member.
        yield Crosses.of_lists([[]]), Crosses.of_lists([range(rows.height)])
        sets = sets.take(np.flatnonzero(sets.sizes))
    rarest_first = sets.members[np.lexsort([columns.sizes[sets.members], owners(sets.offsets)])]
    rarest = rarest_first[sets.offsets[:-1]].astype(np.int64)
    # Each cross as one number, in rising order, so that a binary search can look it up.
    cells = owners(columns.offsets) * rows.height + columns.members
    batches = offsets_of(columns.sizes[rarest])[:-1] // _PAIRS_AT_ONCE
    for batch in np.split(np.arange(sets.height), 1 + np.flatnonzero(np.diff(batches))):
        candidates = columns.take(rarest[batch])
        # Pair i asks whether row `pair_rows[i]` contains set `pair_sets[i]` of the batch.
        pair_sets = owners(candidates.offsets)
        pair_rows = candidates.members
        starts = sets.offsets[batch]
        sizes = sets.sizes[batch]
        tested = 1  # how many members of each set
        # Most candidates fail at once, so each round can afford to test twice as many members.
        while (counts := np.clip(sizes[pair_sets] - tested, 0, tested)).any():
            pairs = np.repeat(np.arange(len(pair_sets)), counts)
            ranks = tested + np.arange(len(pairs)) - offsets_of(counts)[pairs]
            members = rarest_first[starts[pair_sets[pairs]] + ranks].astype(np.int64)
            wanted = members * rows.height + pair_rows[pairs]
            # Searches in rising order stay within the processor's cache.
            rising = np.argsort(wanted)
            wanted = wanted[rising]
            lacking = rising[cells.take(np.searchsorted(cells, wanted), mode="clip") != wanted]
            pair_sets = np.delete(pair_sets, pairs[lacking])
            pair_rows = np.delete(pair_rows, pairs[lacking])
            tested *= 2
        yield sets.take(batch), Crosses.of_pairs(pair_sets, pair_rows, len(batch))


def covering_pairs(intents: Bitsets) -> list[tuple[int, int]]:
    """The Hasse diagram of these distinct concepts alone, as pairs of rows with the upper first."""
    above = np.array([(intents & own == own).all(axis=1) for own in intents], np.float32)
    above = above.reshape(len(intents), len(intents)) - np.eye(len(intents), dtype=np.float32)
    # `above @ above` counts the concepts between two others. Floats make that product fast.
    pairs = np.argwhere((above > 0) & (above @ above == 0))
    return [(upper, lower) for upper, lower in pairs.tolist()]
