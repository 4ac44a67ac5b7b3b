"""The incidence relation in the sparse form that Bordat's kernels read.

It is held both by rows and by columns, in memory proportional to the number of crosses.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Ints, offsets_of
from latticedb.compiled import flat, inlined, tiered
from latticedb.fca.bitsets import ONE, ZERO, lowest, pack, popcount, word_count
from latticedb.fca.crosses import Cells, Crosses

# Rows are sorted by this many of the commonest attributes. More would hardly change the order.
_SORT_KEY_ATTRIBUTES = 32


class SparseSets(NamedTuple):
    """Bitsets stored without their zero words.

    Set i consists of `words[starts[i] : ends[i]]`. `places` gives each word's index in the full
    bitset, and rises within a set.
    """

    starts: Ints
    ends: Ints
    places: NDArray[np.int32]
    words: Bitsets


class Incidence(NamedTuple):
    """A context by rows and by columns, without the crosses of infrequent attributes.

    The objects are renumbered so that similar rows are neighbours, which leaves columns with fewer
    nonzero words. A kernel passes it on through `compiled.flat`, which turns each array into a
    pointer without a length, so the lengths that are needed are fields too.
    """

    rows: Crosses
    columns: SparseSets
    supports: Ints  # of all attributes, frequent or not
    frequent: Ints  # the attributes that reach the minimum support
    all_objects: Bitsets
    object_count: int
    frequent_count: int
    width: int  # words in a set of objects
    room: int  # words that one subcontext may fill: no more than there are crosses
    mean_row_size: float  # the mean number of crosses in a row


def arrange(cells: Cells, shape: tuple[int, int], min_support: int) -> Incidence:
    """Build the `Incidence` of a context of this shape, objects × attributes.

    An attribute with fewer than `min_support` objects is dropped, since no frequent concept has it.
    One that all objects have is always kept, because the top has it.
    """
    objects, attributes = shape
    given = (
        cells
        if isinstance(cells, Crosses)
        else _crosses_of_bits(pack(cells.reshape(1, -1))[0], *shape)
    )
    supports = _supports(given.members, attributes)
    kept = supports * (supports >= min(min_support, objects))  # 0 for a dropped attribute
    frequent = np.flatnonzero(kept)
    crosses = int(kept.sum())
    width = word_count(objects)

    # With weights that are powers of two, the rows sort lexicographically by these attributes.
    weights = np.zeros(attributes, np.int64)
    commonest = np.argsort(-kept, kind="stable")[:_SORT_KEY_ATTRIBUTES]
    weights[commonest] = 1 << np.arange(len(commonest))[::-1]
    order = np.argsort(_row_weights(given, weights))

    rows = Crosses(np.zeros(objects + 1, np.int64), np.empty(crosses, np.int32))
    # A column has no more nonzero words than it has objects. Each starts empty, with that room.
    offsets = offsets_of(np.minimum(kept, width))
    columns = SparseSets(
        starts=offsets[:-1],
        ends=offsets[:-1].copy(),
        places=np.empty(offsets[-1], np.int32),
        words=np.zeros(offsets[-1], np.uint64),
    )
    _fill(given, order, kept, rows, columns)
    return Incidence(
        rows,
        columns,
        supports,
        frequent,
        all_objects=pack(np.ones((1, objects), bool))[0],
        object_count=objects,
        frequent_count=len(frequent),
        width=width,
        room=min(len(frequent) * width, crosses),
        mean_row_size=crosses / max(1, objects),
    )


@tiered(steps=lambda cells: len(cells) + 3 * int(np.bitwise_count(cells).sum()))
def _crosses_of_bits(cells: Bitsets, objects: int, attributes: int) -> Crosses:
    """List the crosses of a table packed row after row into one bitset.

    This is several times faster than `Crosses.of`.
    """
    count = row = filled = 0
    for word in cells:
        count += popcount(word)
    offsets = np.full(objects + 1, count)
    members = np.empty(count, np.int32)
    for at, rest in enumerate(cells):
        while rest:
            cell = 64 * at + lowest(rest)
            while cell >= row * attributes:
                offsets[row] = filled
                row += 1
            flat(members)[filled] = cell - (row - 1) * attributes
            rest &= rest - ONE
            filled += 1
    return Crosses(offsets, members)


@tiered(steps=lambda members: len(members))
def _supports(members: NDArray[np.int32], attributes: int) -> Ints:
    supports = np.zeros(attributes, np.int64)
    for member in members:
        flat(supports)[member] += 1
    return supports


@tiered(steps=lambda rows: rows.height + len(rows.members))
def _row_weights(rows: Crosses, weights: Ints) -> Ints:
    """The sum of each row's weights."""
    sums = np.empty(len(rows.offsets) - 1, np.int64)
    for row in range(len(sums)):
        total = 0
        for cross in range(rows.offsets[row], rows.offsets[row + 1]):
            total += flat(weights)[flat(rows.members)[cross]]
        sums[row] = total
    return sums


@tiered(steps=lambda given: given.height + 2 * len(given.members))
def _fill(given: Crosses, order: Ints, kept: Ints, rows: Crosses, columns: SparseSets) -> None:
    """Copy the `given` crosses to both `rows` and `columns`, with the rows in `order`.

    An attribute whose entry in `kept` is 0 is left out.
    """
    ends = flat(columns.ends)
    places = flat(columns.places)
    words = flat(columns.words)
    latest = np.full(len(kept), -1)  # the place of each column's last word
    filled = 0
    for row in range(len(order)):
        for cross in range(given.offsets[order[row]], given.offsets[order[row] + 1]):
            attribute = flat(given.members)[cross]
            if flat(kept)[attribute]:
                if flat(latest)[attribute] < row >> 6:
                    places[ends[attribute]] = flat(latest)[attribute] = row >> 6
                    ends[attribute] += 1
                words[ends[attribute] - 1] |= ONE << np.uint64(row & 63)
                flat(rows.members)[filled] = attribute
                filled += 1
        rows.offsets[row + 1] = filled


@inlined
def seek(sets: SparseSets, at: int, end: int, place: int) -> tuple[int, np.uint64]:
    """Advance the cursor `at` in a sparse set to word number `place`, but not past `end`.

    Returns the new cursor and that word, which is zero if the set does not store it.
    """
    places = sets.places
    while at < end and places[at] < place:
        at += 1
    return at, sets.words[at] if at < end and places[at] == place else ZERO
