"""The context restricted to one extent, and the maximal columns in it (Bordat, 1986).

A *frame* lists the attributes that split an extent, each with its column over that extent alone.
Frames shrink on the way down the lattice, so deep concepts cost a few word operations. They
stack up in two flat pools, because allocating arrays would cost more than the work itself.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.compiled import inlined, kernel
from latticedb.fca.bitsets import ONE, ZERO, highest, lowest, pack, popcount


class Incidence(NamedTuple):
    """Rows sorted so that like objects share words: as bitsets, columns, and attribute lists."""

    rows: Bitsets
    columns: Bitsets
    all_objects: Bitsets
    offsets: Ints
    items: NDArray[np.int32]


def arrange(matrix: Bools) -> Incidence:
    rows = pack(matrix)
    order = np.argsort(rows.view(f"S{8 * rows.shape[1]}")[:, 0], kind="stable")
    return Incidence(rows[order], *_transpose(rows[order], matrix.shape[1]))


@kernel
def _transpose(rows: Bitsets, width: int) -> tuple[Bitsets, Bitsets, Ints, NDArray[np.int32]]:
    words = max(1, (len(rows) + 63) >> 6)
    columns, all_objects = np.zeros((width, words), np.uint64), np.zeros(words, np.uint64)
    total = 0
    for word in rows.flat:
        total += popcount(word)
    offsets, items = np.zeros(len(rows) + 1, np.int64), np.empty(total, np.int32)
    filled = 0
    for row in range(len(rows)):
        bit = ONE << np.uint64(row & 63)
        all_objects[row >> 6] |= bit
        for at in range(rows.shape[1]):
            rest = rows[row, at]
            while rest:
                items[filled] = 64 * at + lowest(rest)
                columns[items[filled], row >> 6] |= bit
                filled += 1
                rest &= rest - ONE
        offsets[row + 1] = filled
    return columns, all_objects, offsets, items


class Frame(NamedTuple):
    """Where one frame lies in the pools."""

    size: int  # how many attributes
    width: int  # words in each column
    columns: int  # in `words`
    attributes: int  # in `numbers`: pairs of an attribute and its column's size
    bases: int  # in `numbers`: for each word, where the objects of its bits are listed
    end: int  # in `numbers`


class Space(NamedTuple):
    """One thread's pools and scratch arrays."""

    words: Bitsets
    numbers: Ints
    slots: Ints  # attribute → its place in the frame at hand, else -1
    live: Bitsets  # the attributes of the frame at hand
    occupied: Ints  # the words of an extent that are not zero
    covers: Ints  # the places of the maximal columns
    bounds: Ints  # cover i adds the attributes gains[bounds[i] : bounds[i + 1]]
    gains: Ints


def make_space(incidence: Incidence, spare: int = 0) -> Space:
    """Room for the whole context, an extent, any one frame, and `spare` more of each pool."""
    (objects, intent_words), (attributes, words) = incidence.rows.shape, incidence.columns.shape
    return Space(
        np.empty(words + 2 * attributes * words + spare, np.uint64),
        np.empty(2 * (objects + 2 * attributes + words) + spare, np.int64),
        np.full(attributes, -1, np.int64),
        np.zeros(intent_words, np.uint64),
        np.empty(words, np.int64),
        np.empty(attributes, np.int64),
        np.zeros(attributes + 1, np.int64),
        np.empty(attributes + 1, np.int64),
    )


@inlined
def whole_frame(incidence: Incidence, space: Space) -> Frame:
    """The frame of the whole context. The words before its columns are left for an extent."""
    objects, (size, width) = len(incidence.rows), incidence.columns.shape
    for number in range(objects):
        space.numbers[number] = number
    for word in range(width):
        space.numbers[objects + word] = 64 * word
    for attribute in range(size):
        space.numbers[objects + width + 2 * attribute] = attribute
        for word in range(width):
            space.words[(attribute + 1) * width + word] = incidence.columns[attribute, word]
    return Frame(size, width, width, objects + width, objects, objects + width + 2 * size)


@inlined
def has_room(incidence: Incidence, space: Space, parent: Frame) -> bool:
    """Whether any frame narrowed from `parent` fits in the pools."""
    attributes = len(incidence.columns)
    words = parent.columns + (parent.size + attributes) * parent.width
    numbers = parent.end + 65 * parent.width + 2 * attributes
    return words <= len(space.words) and numbers <= len(space.numbers)


@inlined
def narrow(
    incidence: Incidence, space: Space, parent: Frame, extent: int, min_support: int
) -> tuple[Frame, int]:
    """The frame and the size of the part of `parent` whose bits start at words[extent]."""
    support = width = 0
    for word in range(parent.width):
        size = popcount(space.words[extent + word])
        space.occupied[width] = word
        width += size > 0
        support += size
    # Reading the rows again also packs the extent into fewer words, which pays further down.
    by_rows = support * len(incidence.items) < 2 * parent.size * width * len(incidence.rows)
    if by_rows:
        frame = _from_rows(incidence, space, parent, extent, width, support)
    else:
        frame = _from_columns(space, parent, extent, width)
    return _keep_splitting(space, frame, max(min_support, 1), support), support


@inlined
def _from_columns(space: Space, parent: Frame, extent: int, width: int) -> Frame:
    """Mask the parent's columns, and drop the words in which the extent has no object."""
    words, numbers = space.words, space.numbers
    columns, attributes = parent.columns + parent.size * parent.width, parent.end + width
    for word in range(width):
        numbers[parent.end + word] = numbers[parent.bases + space.occupied[word]]
    for slot in range(parent.size):
        numbers[attributes + 2 * slot] = numbers[parent.attributes + 2 * slot]
        source, target = parent.columns + slot * parent.width, columns + slot * width
        for word in range(width):
            at = space.occupied[word]
            words[target + word] = words[source + at] & words[extent + at]
    return Frame(parent.size, width, columns, attributes, parent.end, 0)


@inlined
def _from_rows(
    incidence: Incidence, space: Space, parent: Frame, extent: int, occupied: int, support: int
) -> Frame:
    """Number the extent's objects afresh, and fill the columns from their rows."""
    words, numbers, slots = space.words, space.numbers, space.slots
    width, columns = (support + 63) >> 6, parent.columns + parent.size * parent.width
    bases = parent.end + support
    attributes = bases + width
    for word in range(width):
        numbers[bases + word] = parent.end + 64 * word
    size = rank = 0
    for word in range(occupied):
        rest = words[extent + space.occupied[word]]
        base = numbers[parent.bases + space.occupied[word]]
        while rest:
            numbers[parent.end + rank] = row = numbers[base + lowest(rest)]
            for item in range(incidence.offsets[row], incidence.offsets[row + 1]):
                attribute = incidence.items[item]
                if slots[attribute] < 0:
                    slots[attribute], numbers[attributes + 2 * size] = size, attribute
                    for blank in range(width):
                        words[columns + size * width + blank] = ZERO
                    size += 1
                bit = ONE << np.uint64(rank & 63)
                words[columns + slots[attribute] * width + (rank >> 6)] |= bit
            rest &= rest - ONE
            rank += 1
    for slot in range(size):
        slots[numbers[attributes + 2 * slot]] = -1
    return Frame(size, width, columns, attributes, bases, 0)


@inlined
def _keep_splitting(space: Space, frame: Frame, least: int, support: int) -> Frame:
    """Drop the attributes that all of the extent has, or too little of it."""
    words, numbers, width, kept = space.words, space.numbers, frame.width, 0
    for slot in range(frame.size):
        count = 0
        for word in range(width):
            bits = words[frame.columns + slot * width + word]
            words[frame.columns + kept * width + word] = bits
            count += popcount(bits)
        numbers[frame.attributes + 2 * kept] = numbers[frame.attributes + 2 * slot]
        numbers[frame.attributes + 2 * kept + 1] = count
        kept += (count >= least) & (count < support)
    end = frame.attributes + 2 * kept
    return Frame(kept, width, frame.columns, frame.attributes, frame.bases, end)


@inlined
def find_covers(incidence: Incidence, space: Space, frame: Frame) -> int:
    """Bordat's step: each maximal column is a successor's extent. Returns how many there are."""
    for slot in range(frame.size):
        attribute = space.numbers[frame.attributes + 2 * slot]
        space.slots[attribute] = slot
        space.live[attribute >> 6] |= ONE << np.uint64(attribute & 63)
    found = 0
    for slot in range(frame.size):
        end = _equals_if_maximal(incidence, space, frame, slot, space.bounds[found])
        if end:
            space.covers[found] = slot
            found += 1
            space.bounds[found] = end
    for slot in range(frame.size):
        attribute = space.numbers[frame.attributes + 2 * slot]
        space.slots[attribute] = -1
        space.live[attribute >> 6] = ZERO
    return found


@inlined
def _equals_if_maximal(
    incidence: Incidence, space: Space, frame: Frame, slot: int, end: int
) -> int:
    """Append to `gains` the attributes with this column, and return its new end.

    Returns 0 if another column is larger, or an equal one has a lower attribute and so speaks
    for both. Only attributes that the column's first and last objects share can contain it.
    """
    words, numbers = space.words, space.numbers
    own, count = numbers[frame.attributes + 2 * slot], numbers[frame.attributes + 2 * slot + 1]
    column, low, high = frame.columns + slot * frame.width, 0, frame.width - 1
    while not words[column + low]:
        low += 1
    while not words[column + high]:
        high -= 1
    first = numbers[numbers[frame.bases + low] + lowest(words[column + low])]
    last = numbers[numbers[frame.bases + high] + highest(words[column + high])]
    for at in range(len(space.live)):
        rivals = space.live[at] & incidence.rows[first, at] & incidence.rows[last, at]
        while rivals:
            rival = 64 * at + lowest(rivals)
            rivals &= rivals - ONE
            place = space.slots[rival]
            other, word = frame.columns + place * frame.width, low
            while word <= high and not words[column + word] & ~words[other + word]:
                word += 1
            if word > high:
                if rival < own or numbers[frame.attributes + 2 * place + 1] > count:
                    return 0
                space.gains[end] = rival
                end += 1
    return end
