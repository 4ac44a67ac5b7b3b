"""Successors on demand (Bordat, 1986; Bertet, Guillas and Ogier, 2007)."""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints, select
from latticedb.compiled import flat, inlined, kernel
from latticedb.fca.bitsets import ONE, ZERO, highest, lowest
from latticedb.fca.context import Context, intersect
from latticedb.fca.subcontexts import Frame, Incidence, Space, make_space, narrow, whole_frame

# Bordat's step (1986): a concept's successors are the maximal columns of its frame.

# Up to this many one-word columns, comparing them with one another beats looking up rivals.
_FEW = 64
_BLOCK = 64


@inlined
def find_covers(incidence: Incidence, space: Space, frame: Frame) -> int:
    """Fill `covers`, `bounds` and `gains`, and return how many successors there are."""
    if frame.width == 1 and frame.size <= _FEW:
        return _by_elimination(space, frame)
    return _by_rivals(incidence, space, frame)


@inlined
def _by_elimination(space: Space, frame: Frame) -> int:
    """The column that is largest as a number lies in no other: take it, and strike its subsets.

    The inner loop has no branch, since the processor could not predict one.
    """
    words, numbers = flat(space.words), flat(space.numbers)
    covers, bounds, gains = flat(space.covers), flat(space.bounds), flat(space.gains)
    largest, found, end = ZERO, 0, 0
    for slot in range(frame.size):
        largest = max(largest, words[frame.columns + slot])
    left = ~ZERO >> np.uint64(64 - frame.size) if frame.size else ZERO
    while left:
        cover, rest, largest, left, equal = largest, left, ZERO, ZERO, ZERO
        while rest:
            column, bit = words[frame.columns + lowest(rest)], rest & (ZERO - rest)
            outside = ZERO - np.uint64(column & ~cover != ZERO)
            left |= bit & outside
            equal |= bit & (ZERO - np.uint64(column == cover))
            largest = max(largest, column & outside)
            rest ^= bit
        covers[found] = lowest(equal)
        while equal:
            gains[end] = numbers[frame.attributes + 2 * lowest(equal)]
            equal &= equal - ONE
            end += 1
        found += 1
        bounds[found] = end
    return found


@inlined
def _by_rivals(incidence: Incidence, space: Space, frame: Frame) -> int:
    numbers, slots, live = flat(space.numbers), flat(space.slots), flat(space.live)
    covers, bounds, found, singles = flat(space.covers), flat(space.bounds), 0, False
    for slot in range(frame.size):
        attribute = numbers[frame.attributes + 2 * slot]
        slots[attribute] = slot
        live[attribute >> 6] |= ONE << np.uint64(attribute & 63)
        singles |= numbers[frame.attributes + 2 * slot + 1] == 1
    if singles:
        _find_shared(space, frame)
    for slot in range(frame.size):
        end = _equals_if_maximal(incidence, space, frame, slot, bounds[found])
        if end:
            covers[found] = slot
            found += 1
            bounds[found] = end
    for slot in range(frame.size):
        attribute = numbers[frame.attributes + 2 * slot]
        slots[attribute], live[attribute >> 6] = -1, ZERO
    return found


@inlined
def _find_shared(space: Space, frame: Frame) -> None:
    words, numbers, shared = flat(space.words), flat(space.numbers), flat(space.shared)
    for word in range(frame.width):
        shared[word] = ZERO
    for slot in range(frame.size):
        several = ZERO - np.uint64(numbers[frame.attributes + 2 * slot + 1] > 1)
        for word in range(frame.width):
            shared[word] |= words[frame.columns + slot * frame.width + word] & several


@inlined
def _equals_if_maximal(
    incidence: Incidence, space: Space, frame: Frame, slot: int, end: int
) -> int:
    """Append to `gains` the attributes with this column, and return its new end.

    Returns 0 if another column is larger, or an equal one has a lower attribute and so speaks
    for both. Only attributes that the column's first and last objects share can contain it.
    """
    words, numbers, slots = flat(space.words), flat(space.numbers), flat(space.slots)
    rows, live, row_words = flat(incidence.rows), flat(space.live), len(space.live)
    own, count = numbers[frame.attributes + 2 * slot], numbers[frame.attributes + 2 * slot + 1]
    column, low, high = frame.columns + slot * frame.width, 0, frame.width - 1
    while not words[column + low]:
        low += 1
    if count == 1 and words[column + low] & flat(space.shared)[low]:
        return 0  # most columns of a sparse context end here
    while not words[column + high]:
        high -= 1
    first = row_words * numbers[numbers[frame.bases + low] + lowest(words[column + low])]
    last = row_words * numbers[numbers[frame.bases + high] + highest(words[column + high])]
    for at in range(row_words):
        rivals = live[at] & rows[first + at] & rows[last + at]
        while rivals:
            rival = 64 * at + lowest(rivals)
            rivals &= rivals - ONE
            size = numbers[frame.attributes + 2 * slots[rival] + 1]
            if size < count:
                continue
            other = frame.columns + slots[rival] * frame.width
            if rival == own or _within(space, column + low, other + low, high + 1 - low):
                if rival < own or size > count:
                    return 0
                flat(space.gains)[end] = rival
                end += 1
    return end


@inlined
def _within(space: Space, part: int, whole: int, width: int) -> bool:
    """It stops only between blocks, so that each block compiles to vector instructions."""
    words, outside, start = flat(space.words), ZERO, 0
    while start < width and not outside:
        for word in range(start, min(start + _BLOCK, width)):
            outside |= words[part + word] & ~words[whole + word]
        start += _BLOCK
    return not outside


class Successors(NamedTuple):
    """Parent i's successors are rows offsets[i] to offsets[i + 1], by lowest new attribute."""

    offsets: Ints
    intents: Bitsets
    supports: Ints

    def take(self, parents: Ints) -> "Successors":
        offsets, items = select(self.offsets, parents)
        return Successors(offsets, self.intents[items], self.supports[items])


def successors(context: Context, intents: Bitsets, min_support: int = 0) -> Successors:
    """The lower covers of each closed intent that have at least `min_support` objects."""
    incidence = context.incidence
    return Successors(
        *_successors(
            incidence,
            make_space(incidence),
            np.ascontiguousarray(intents),
            context.all_attributes[0],
            min_support,
        )
    )


@kernel
def _successors(
    incidence: Incidence, space: Space, parents: Bitsets, bottom: Bitsets, min_support: int
) -> tuple[Ints, Bitsets, Ints]:
    whole, words = whole_frame(incidence, space), len(bottom)
    offsets = np.zeros(len(parents) + 1, np.int64)
    intents, supports = np.empty((0, words), np.uint64), np.empty(0, np.int64)
    firsts, filled = np.empty_like(space.covers), 0
    for parent in range(len(parents)):
        intersect(
            parents[parent], incidence.columns, incidence.all_objects, space.words[: whole.width]
        )
        frame, _ = narrow(incidence, space, whole, 0, min_support)
        found = find_covers(incidence, space, frame)
        if filled + found >= len(supports):
            intents, supports = _enlarged(intents, supports, 2 * (filled + found + len(parents)))
        for cover in range(found):
            firsts[cover] = 64 * words
            for gain in range(space.bounds[cover], space.bounds[cover + 1]):
                firsts[cover] = min(firsts[cover], space.gains[gain])
        for cover in range(found):
            row = filled
            for other in range(found):
                row += firsts[other] < firsts[cover]
            for word in range(words):
                intents[row, word] = parents[parent, word]
            for gain in range(space.bounds[cover], space.bounds[cover + 1]):
                intents[row, space.gains[gain] >> 6] |= ONE << np.uint64(space.gains[gain] & 63)
            supports[row] = space.numbers[frame.attributes + 2 * space.covers[cover] + 1]
        if not found and not min_support:
            for word in range(words):
                intents[filled, word], supports[filled] = bottom[word], 0
                found |= parents[parent, word] != bottom[word]
        filled += found
        offsets[parent + 1] = filled
    return offsets, intents[:filled], supports[:filled]


@kernel
def _enlarged(intents: Bitsets, supports: Ints, rows: int) -> tuple[Bitsets, Ints]:
    more_intents = np.empty((rows, intents.shape[1]), np.uint64)
    more_supports = np.empty(rows, np.int64)
    for row in range(len(supports)):
        more_supports[row] = supports[row]
        for word in range(intents.shape[1]):
            more_intents[row, word] = intents[row, word]
    return more_intents, more_supports
