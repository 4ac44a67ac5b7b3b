"""Subcontexts: the context restricted to one extent, as Bordat's step reads it.

A subcontext lists the attributes that split an extent, each with its column over that extent
alone. They shrink on the way down the lattice, so deep concepts cost a few word operations. They
stack up in two flat pools, because allocating arrays would cost more than the work itself.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Ints, offsets_of
from latticedb.compiled import flat, inlined, tiered
from latticedb.fca.bitsets import ONE, ZERO, lowest, popcount, sizes

_SORTED_BY = 32  # attributes; further ones hardly change the order of the rows
# Reading rows may cost this many times as much as masking columns, if it packs the extent into
# one word: that pays further down.
_PACKING_GAIN = 4


class Subcontext(NamedTuple):
    """Where a subcontext lies in the pools. A *slot* is an attribute's place in it."""

    size: int  # how many attributes
    width: int  # words in each column
    columns: int  # in `words`
    attributes: int  # in `numbers`: pairs of an attribute and its column's size
    bases: int  # in `numbers`: for each word, where the objects of its bits are listed


class Space(NamedTuple):
    """One thread's pools and scratch arrays."""

    words: Bitsets
    numbers: Ints
    slots: Ints  # attribute → its slot in the subcontext at hand, else -1
    live: Bitsets  # the attributes of the subcontext at hand
    shared: Bitsets  # the objects of the subcontext at hand that are in a column with others
    occupied: Ints  # the places of an extent's words that are not zero
    mask: Bitsets  # those words
    covers: Ints  # the slots of the maximal columns
    bounds: Ints  # cover i adds the attributes gains[bounds[i] : bounds[i + 1]]
    gains: Ints


class Incidence(NamedTuple):
    """The context with its rows sorted, so that like objects share words."""

    rows: Bitsets
    columns: Bitsets
    all_objects: Bitsets
    starts: Ints  # row i has the attributes crosses[starts[i] : starts[i + 1]]
    crosses: NDArray[np.int32]
    row_cost: float  # the steps that reading a row takes, on average


def arrange(rows: Bitsets, columns: Bitsets) -> Incidence:
    commonest = np.argsort(-sizes(columns), kind="stable")[:_SORTED_BY]
    keys, _ = transpose(columns[commonest[::-1]], len(rows))
    rows = rows.take(np.argsort(keys[:, 0]), axis=0)
    starts = offsets_of(sizes(rows))
    crosses = _list_crosses(rows, starts[-1])
    row_cost = 1 + len(crosses) / max(1, len(rows))
    return Incidence(rows, *transpose(rows, len(columns)), starts, crosses, row_cost)


@tiered(lambda rows, count: rows.size + count)
def _list_crosses(rows: Bitsets, count: int) -> NDArray[np.int32]:
    crosses, filled = np.empty(count, np.int32), 0
    for row in range(len(rows)):
        for at in range(rows.shape[1]):
            rest = rows[row, at]
            while rest:
                flat(crosses)[filled] = 64 * at + lowest(rest)
                rest &= rest - ONE
                filled += 1
    return crosses


@tiered(lambda rows, _: rows.size + sizes(rows).sum())
def transpose(rows: Bitsets, width: int) -> tuple[Bitsets, Bitsets]:
    """The columns, and the set of all rows."""
    words = max(1, (len(rows) + 63) >> 6)
    columns, all_objects = np.zeros((width, words), np.uint64), np.zeros(words, np.uint64)
    for row in range(len(rows)):
        bit = ONE << np.uint64(row & 63)
        all_objects[row >> 6] |= bit
        for at in range(rows.shape[1]):
            rest = rows[row, at]
            while rest:
                flat(columns)[(64 * at + lowest(rest)) * words + (row >> 6)] |= bit
                rest &= rest - ONE
    return columns, all_objects


def make_space(incidence: Incidence, spare: int = 0) -> Space:
    """Room for an extent, the whole context, any one subcontext, and `spare` more in each pool."""
    intent_words, (attributes, words) = incidence.rows.shape[1], incidence.columns.shape
    return Space(
        np.empty(words + 2 * attributes * words + spare, np.uint64),
        np.empty(2 * (65 * words + 2 * attributes) + spare, np.int64),
        np.full(attributes, -1, np.int64),
        np.zeros(intent_words, np.uint64),
        np.empty(words, np.uint64),
        np.empty(words, np.int64),
        np.empty(words, np.uint64),
        np.empty(attributes + 1, np.int64),
        np.zeros(attributes + 1, np.int64),
        np.empty(attributes + 1, np.int64),
    )


@inlined
def whole_context(incidence: Incidence, space: Space) -> Subcontext:
    """The context as its own subcontext. The words before its columns are left for an extent."""
    objects, (size, width) = len(incidence.rows), incidence.columns.shape
    words, numbers, columns = flat(space.words), flat(space.numbers), flat(incidence.columns)
    for number in range(objects):
        numbers[number] = number
    for word in range(width):
        numbers[objects + word] = 64 * word
    for attribute in range(size):
        numbers[objects + width + 2 * attribute] = attribute
    for word in range(size * width):
        words[width + word] = columns[word]
    return Subcontext(size, width, width, objects + width, objects)


@inlined
def has_room(incidence: Incidence, space: Space, parent: Subcontext) -> bool:
    """Whether any subcontext narrowed from `parent` fits in the pools."""
    attributes = len(incidence.columns)
    words = parent.columns + (parent.size + attributes) * parent.width
    numbers = parent.attributes + 2 * parent.size + 65 * parent.width + 2 * attributes
    return words <= len(space.words) and numbers <= len(space.numbers)


@inlined
def narrow(
    incidence: Incidence, space: Space, parent: Subcontext, extent: int, min_support: int
) -> tuple[Subcontext, int]:
    """The subcontext and the size of the part of `parent` whose bits start at words[extent].

    It keeps the attributes that some but not all of the part has, and at least `min_support`.
    """
    words, occupied = flat(space.words), flat(space.occupied)
    support = width = 0
    for word in range(parent.width):
        size = popcount(words[extent + word])
        occupied[width] = word
        width += size > 0
        support += size
    least = max(min_support, 1)
    gain = _PACKING_GAIN if width > 1 and support <= 64 else 1
    if support * incidence.row_cost < gain * parent.size * width:
        subcontext = _from_rows(incidence, space, parent, extent, width, support)
        return _keep_splitting(space, subcontext, least, support), support
    return _from_columns(space, parent, extent, width, least, support), support


@inlined
def _from_columns(
    space: Space, parent: Subcontext, extent: int, width: int, least: int, support: int
) -> Subcontext:
    """Mask the parent's columns, and drop the words in which the extent has no object."""
    words, numbers, occupied = flat(space.words), flat(space.numbers), flat(space.occupied)
    columns, mask = parent.columns + parent.size * parent.width, flat(space.mask)
    bases = parent.attributes + 2 * parent.size
    attributes, kept = bases + width, 0
    for word in range(width):
        numbers[bases + word] = numbers[parent.bases + occupied[word]]
        mask[word] = words[extent + occupied[word]]
    for slot in range(parent.size):
        source, target, count = parent.columns + slot * parent.width, columns + kept * width, 0
        if width == 1:  # most concepts: spare them the loop
            words[target] = bits = words[source + occupied[0]] & mask[0]
            count = popcount(bits)
        else:
            for word in range(width):
                words[target + word] = bits = words[source + occupied[word]] & mask[word]
                count += popcount(bits)
        numbers[attributes + 2 * kept] = numbers[parent.attributes + 2 * slot]
        numbers[attributes + 2 * kept + 1] = count
        kept += (count >= least) & (count < support)
    return Subcontext(kept, width, columns, attributes, bases)


@inlined
def _from_rows(
    incidence: Incidence, space: Space, parent: Subcontext, extent: int, occupied: int, support: int
) -> Subcontext:
    """Number the extent's objects afresh, and fill the columns from their rows."""
    words, numbers, slots = flat(space.words), flat(space.numbers), flat(space.slots)
    starts, crosses = flat(incidence.starts), flat(incidence.crosses)
    width, columns = (support + 63) >> 6, parent.columns + parent.size * parent.width
    objects = parent.attributes + 2 * parent.size
    attributes, size = objects + support + width, 0
    _list_objects(space, parent, extent, occupied, objects)
    for word in range(width):
        numbers[objects + support + word] = objects + 64 * word
    for rank in range(support):
        row, bit = numbers[objects + rank], ONE << np.uint64(rank & 63)
        for cross in range(starts[row], starts[row + 1]):
            attribute = crosses[cross]
            if slots[attribute] < 0:
                slots[attribute], numbers[attributes + 2 * size] = size, attribute
                for word in range(width):
                    words[columns + size * width + word] = ZERO
                size += 1
            words[columns + slots[attribute] * width + (rank >> 6)] |= bit
    for slot in range(size):
        slots[numbers[attributes + 2 * slot]] = -1
    return Subcontext(size, width, columns, attributes, objects + support)


@inlined
def _list_objects(
    space: Space, parent: Subcontext, extent: int, occupied: int, target: int
) -> None:
    words, numbers = flat(space.words), flat(space.numbers)
    for word in range(occupied):
        at = space.occupied[word]
        rest, base = words[extent + at], numbers[parent.bases + at]
        while rest:
            numbers[target] = numbers[base + lowest(rest)]
            rest &= rest - ONE
            target += 1


@inlined
def _keep_splitting(space: Space, subcontext: Subcontext, least: int, support: int) -> Subcontext:
    words, numbers, width, kept = flat(space.words), flat(space.numbers), subcontext.width, 0
    for slot in range(subcontext.size):
        count = 0
        for word in range(width):
            bits = words[subcontext.columns + slot * width + word]
            words[subcontext.columns + kept * width + word] = bits
            count += popcount(bits)
        numbers[subcontext.attributes + 2 * kept] = numbers[subcontext.attributes + 2 * slot]
        numbers[subcontext.attributes + 2 * kept + 1] = count
        kept += (count >= least) & (count < support)
    return Subcontext(kept, width, subcontext.columns, subcontext.attributes, subcontext.bases)
