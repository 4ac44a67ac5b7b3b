"""Bordat's algorithm for the successors (lower covers) of one concept.

Restrict the column of each attribute outside the intent to the concept's extent. The maximal
columns, which are subsets of no other, are the successors' extents. The rest of the lattice is not
needed. A successor's *gains* are the attributes that it adds to the intent.

Read `lower_covers` first. It states the algorithm in a few lines, and the tests compare
`successors` with it. `successors` is the version to call. It takes many concepts at once, runs
compiled on bitsets, and first drops the attributes that do not split the extent (see
`subcontexts`). Then `find_covers` picks one of four ways to find the maximal columns:

- `_by_elimination` lets each of a few short columns eliminate its subsets, with vector
  instructions.
- `_by_blocks` does the same for up to some hundreds of one-word columns.
- `_by_size` takes the largest of a few long columns, eliminates its subsets, and repeats.
- `_by_candidates` compares each of many columns only with those that could contain it.

The vector instruction is `bitsets.matching`, which compares `LANES` words at once.

J.-P. Bordat, "Calcul pratique du treillis de Galois d'une correspondance", Mathématiques et
Sciences Humaines 96, 1986. Its use on demand follows Bertet, Guillas and Ogier, "Extensions of
Bordat's algorithm for attributes", CLA 2007.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints, select
from latticedb.compiled import flat, inlined, kernel, tiered
from latticedb.fca.bitsets import LANES, ONE, ZERO, lowest, matching, popcount
from latticedb.fca.context import Context
from latticedb.fca.incidence import Incidence, SparseSets, seek
from latticedb.fca.subcontexts import (
    FEW_COLUMNS,
    MAX_ONE_WORD_COLUMNS,
    SHORT_COLUMN_WORDS,
    Subcontext,
    Workspace,
    make_workspace,
    narrow,
    whole_context,
    write_extent,
)

_ALL_LANES = np.uint64(2**LANES - 1)
# This many words are compared without a branch, so that the loop compiles to vector instructions.
_BLOCK_WORDS = 64


def lower_covers(columns: Sequence[set[int]], extent: set[int]) -> list[set[int]]:
    """The intents of the successors of the concept with this extent, by lowest new attribute.

    `columns` holds each attribute's objects.
    """
    parts = [column & extent for column in columns if not extent <= column]
    maximal: list[set[int]] = []
    for part in parts:
        if part not in maximal and not any(part < other for other in parts):
            maximal.append(part)
    return [{at for at, column in enumerate(columns) if part <= column} for part in maximal]


class Successors(NamedTuple):
    """The successors of several concepts, as a ragged array.

    Those of parent i are rows `offsets[i]` to `offsets[i + 1]` of `intents` and `supports`, in
    order of their lowest new attribute.
    """

    offsets: Ints
    intents: Bitsets
    supports: Ints

    def take(self, parents: Ints) -> "Successors":
        offsets, items = select(self.offsets, parents)
        return Successors(offsets, self.intents[items], self.supports[items])


def successors(context: Context, intents: Bitsets, min_support: int = 0) -> Successors:
    """The lower covers of each closed intent that have at least `min_support` objects."""
    incidence = context.arranged(min_support)
    return Successors(
        *_successors(
            incidence,
            make_workspace(incidence),
            np.ascontiguousarray(intents),
            context.all_attributes[0],
            min_support,
        )
    )


def steps_for(incidence: Incidence, concepts: int) -> float:
    """Estimate the loop steps needed to expand this many concepts, for `tiered`.

    The coefficients were fitted to timings near the top. Deeper concepts cost less, but a call that
    reaches many of them is usually followed by more, so it is better to compile early.
    """
    row_size = incidence.mean_row_size
    attributes = incidence.frequent_count
    setting_up = incidence.rows.height + 2 * incidence.room + attributes**2 / 4
    reading_rows = row_size * (6 + 0.8 * min(row_size, 30))
    per_concept = 48 + 0.4 * incidence.room + reading_rows + len(incidence.supports) / 16
    return setting_up + concepts * per_concept


# Parents tend to lie near the top, where subcontexts are larger than on average.
@tiered(steps=lambda incidence, parents: 3 * steps_for(incidence, len(parents)), compile_seconds=4)
def _successors(
    incidence: Incidence, space: Workspace, parents: Bitsets, bottom: Bitsets, min_support: int
) -> tuple[Ints, Bitsets, Ints]:
    """Return the fields of `Successors`. `bottom` is the set of all attributes."""
    incidence = flat(incidence)
    space = flat(space)
    whole = whole_context(incidence, space)
    words = len(bottom)
    offsets = np.zeros(len(parents) + 1, np.int64)
    intents = np.empty((0, words), np.uint64)
    supports = np.empty(0, np.int64)
    lowest_gains = space.order
    filled = 0
    for parent in range(len(parents)):
        write_extent(incidence, space, whole, flat(parents), parent, words)
        subcontext, _ = narrow(incidence, space, whole, 0, min_support)  # The extent is at 0.
        found = find_covers(incidence, space, subcontext)
        if filled + found >= len(supports):
            intents, supports = _enlarged(intents, supports, 2 * (filled + found + len(parents)))
        # A successor's row is its rank by lowest new attribute.
        for cover in range(found):
            lowest_gains[cover] = 64 * words
            for gain in range(space.gain_offsets[cover], space.gain_offsets[cover + 1]):
                lowest_gains[cover] = min(lowest_gains[cover], space.gains[gain])
        for cover in range(found):
            row = filled
            for other in range(found):
                row += lowest_gains[other] < lowest_gains[cover]
            for word in range(words):
                intents[row, word] = parents[parent, word]
            for gain in range(space.gain_offsets[cover], space.gain_offsets[cover + 1]):
                intents[row, space.gains[gain] >> 6] |= ONE << np.uint64(space.gains[gain] & 63)
            supports[row] = space.numbers[subcontext.attributes + 2 * space.covers[cover] + 1]
        if not found and not min_support:
            # The only successor is the empty bottom, unless the parent is the bottom itself.
            for word in range(words):
                intents[filled, word] = bottom[word]
                supports[filled] = 0
                found |= parents[parent, word] != bottom[word]
        filled += found
        offsets[parent + 1] = filled
    return offsets, intents[:filled], supports[:filled]


@kernel
def _enlarged(intents: Bitsets, supports: Ints, rows: int) -> tuple[Bitsets, Ints]:
    """Copy both arrays into new ones with this many rows."""
    more_intents = np.empty((rows, intents.shape[1]), np.uint64)
    more_supports = np.empty(rows, np.int64)
    for row in range(len(supports)):
        more_supports[row] = supports[row]
        for word in range(intents.shape[1]):
            more_intents[row, word] = intents[row, word]
    return more_intents, more_supports


@inlined
def find_covers(incidence: Incidence, space: Workspace, subcontext: Subcontext) -> int:
    """Find the maximal columns of a subcontext, and return how many there are.

    The result is left in `space.covers`, `space.gain_offsets` and `space.gains`.
    """
    if 0 < subcontext.width <= SHORT_COLUMN_WORDS and subcontext.size <= FEW_COLUMNS:
        return _by_elimination(space, subcontext)
    if subcontext.width == 1 and subcontext.size <= MAX_ONE_WORD_COLUMNS:
        return _by_blocks(space, subcontext)
    if subcontext.width and subcontext.size <= FEW_COLUMNS:
        return _by_size(space, subcontext)
    return _by_candidates(incidence, space, subcontext)


@inlined
def _by_elimination(space: Workspace, subcontext: Subcontext) -> int:
    """Find the maximal columns by letting each remaining column eliminate its subsets.

    `remaining`, `untried` and `subsets` are sets of slots, each held in one word.
    """
    size = subcontext.size
    # From offset `start` on, `table` has a row for each word of the columns, with an entry for each
    # slot. The row at offset `sizes` tells a column's equals from its proper subsets.
    if subcontext.width == 1:  # The columns already form a row, and can be compared themselves.
        table = space.words
        start = sizes = subcontext.columns
    else:
        _transpose(space, subcontext)
        table = space.transposed
        start = 0
        sizes = subcontext.width * size
    remaining = ~ZERO >> np.uint64(64 - size) if size else ZERO  # all slots
    untried = remaining
    while untried:
        slot = lowest(untried)
        subsets = remaining
        for word in range(subcontext.width):
            row = start + word * size
            # A subset has no bit outside this slot's word.
            subsets &= _matching_slots(table, row, size, ~table[row + slot], ZERO)
        as_large = _matching_slots(table, sizes, size, ~ZERO, table[sizes + slot])
        space.equals[slot] = subsets & as_large
        remaining ^= subsets ^ (ONE << np.uint64(slot))  # Remove its subsets, but not itself.
        untried &= ~subsets
    found = end = 0
    while remaining:
        space.covers[found] = slot = lowest(remaining)
        found += 1
        end = _append_gains(space, subcontext.attributes, space.equals[slot], end)
        space.gain_offsets[found] = end
        remaining &= remaining - ONE
    return found


@inlined
def _transpose(space: Workspace, subcontext: Subcontext) -> None:
    """Fill `transposed` with a row for each word of the columns, and a last row of their sizes."""
    transposed = space.transposed
    size = subcontext.size
    width = subcontext.width
    for slot in range(size):
        for word in range(width):
            transposed[word * size + slot] = space.words[subcontext.columns + slot * width + word]
        transposed[width * size + slot] = space.numbers[subcontext.attributes + 2 * slot + 1]


@inlined
def _matching_slots(
    table: Bitsets, row: int, size: int, care: np.uint64, value: np.uint64
) -> np.uint64:
    """Apply `matching` to the `size` words from `table[row]` on, and return the set of slots.

    Bits from `size` up are undefined.
    """
    slots = matching(table, row, care, value)
    first = LANES
    while first < size:
        slots |= matching(table, row + first, care, value) << np.uint64(first)
        first += LANES
    return slots


@inlined
def _by_blocks(space: Workspace, subcontext: Subcontext) -> int:
    """Find the maximal one-word columns by letting each remaining column eliminate its subsets.

    Of equal columns, the first remains. The columns are compared where they lie, in blocks of
    `LANES`, and `remaining` has a set of lanes for each block.
    """
    words = space.words
    remaining = space.remaining
    columns = subcontext.columns
    blocks = (subcontext.size + LANES - 1) // LANES
    # The last block is padded with empty columns, which the first real column eliminates.
    for lane in range(LANES):
        words[columns + subcontext.size + lane] = ZERO
    for block in range(blocks):
        remaining[block] = _ALL_LANES
    for block in range(blocks):
        untried = remaining[block]
        while untried:
            lane = lowest(untried)
            outside = ~words[columns + block * LANES + lane]
            for other in range(blocks):
                remaining[other] &= ~matching(words, columns + other * LANES, outside, ZERO)
            untried &= remaining[block]
            remaining[block] |= ONE << np.uint64(lane)  # It has just eliminated itself.
    found = end = 0
    for block in range(blocks):
        maximal = remaining[block]
        while maximal:
            space.covers[found] = slot = block * LANES + lowest(maximal)
            for other in range(block, blocks):
                equals = matching(words, columns + other * LANES, ~ZERO, words[columns + slot])
                end = _append_gains(space, subcontext.attributes + 2 * other * LANES, equals, end)
            found += 1
            space.gain_offsets[found] = end
            maximal &= maximal - ONE
    return found


@inlined
def _by_size(space: Workspace, subcontext: Subcontext) -> int:
    """Find the maximal columns by repeatedly taking the largest and eliminating its subsets.

    Long columns are costly to compare. So each is first probed at its fullest word, and is read
    whole only if that word lies within the largest column. Multiplying by a truth value stands in
    for a branch.
    """
    words = space.words
    probes = space.probes
    columns = subcontext.columns
    width = subcontext.width
    largest = 0
    found = 0
    end = 0
    for slot in range(subcontext.size):
        largest = max(largest, _size_and_slot(space, subcontext, slot))
        fullest = 0  # A word's size goes above its index, so that one maximum finds both.
        for word in range(width):
            fullest = max(fullest, popcount(words[columns + slot * width + word]) << 32 | word)
        probes[slot] = fullest & 0xFFFF_FFFF
    remaining = ~ZERO >> np.uint64(64 - subcontext.size) if subcontext.size else ZERO
    while remaining:
        size = largest >> 6  # `largest & 63` is its slot: see `_size_and_slot`.
        space.covers[found] = largest & 63
        cover_at = columns + (largest & 63) * width
        equal = ONE << np.uint64(largest & 63)
        remaining ^= equal
        unprobed = remaining
        possible_subsets = ZERO
        # Both passes also find the largest column that is no subset, which is the next cover.
        largest = 0
        while unprobed:
            slot = lowest(unprobed)
            bit = unprobed & (ZERO - unprobed)  # the lowest set bit alone
            inside = (
                not words[columns + slot * width + probes[slot]] & ~words[cover_at + probes[slot]]
            )
            possible_subsets |= bit * np.uint64(inside)
            largest = max(largest, _size_and_slot(space, subcontext, slot) * (not inside))
            unprobed ^= bit
        while possible_subsets:
            slot = lowest(possible_subsets)
            bit = possible_subsets & (ZERO - possible_subsets)
            inside = not _difference(space, columns + slot * width, cover_at, width)
            remaining ^= bit * np.uint64(inside)
            equal |= bit * np.uint64(
                inside & (_size_and_slot(space, subcontext, slot) >> 6 == size)
            )
            largest = max(largest, _size_and_slot(space, subcontext, slot) * (not inside))
            possible_subsets ^= bit
        found += 1
        space.gain_offsets[found] = end = _append_gains(space, subcontext.attributes, equal, end)
    return found


@inlined
def _size_and_slot(space: Workspace, subcontext: Subcontext, slot: int) -> int:
    """Pack a column's size above its 6-bit slot, so that one maximum finds both."""
    return int(space.numbers[subcontext.attributes + 2 * slot + 1] << 6 | slot)


@inlined
def _append_gains(space: Workspace, attributes: int, slots: np.uint64, end: int) -> int:
    """Append the attributes of a set of `slots` to `gains[:end]`, and return the new end.

    `attributes` is the offset in `numbers` of the attribute in slot 0.
    """
    while slots:
        space.gains[end] = space.numbers[attributes + 2 * lowest(slots)]
        slots &= slots - ONE
        end += 1
    return end


@inlined
def _by_candidates(incidence: Incidence, space: Workspace, subcontext: Subcontext) -> int:
    """Find the maximal columns by testing each against the candidates that could contain it."""
    numbers = space.numbers
    slots = space.slots
    covers = space.covers
    gain_offsets = space.gain_offsets
    found = 0
    has_single_object_column = False
    for slot in range(subcontext.size):
        slots[numbers[subcontext.attributes + 2 * slot]] = slot
        has_single_object_column |= numbers[subcontext.attributes + 2 * slot + 1] == 1
    if has_single_object_column:
        _find_shared(space, subcontext)
    for slot in range(subcontext.size):
        end = _equals_if_maximal(incidence, space, subcontext, slot, gain_offsets[found])
        if end:
            covers[found] = slot
            found += 1
            gain_offsets[found] = end
    for slot in range(subcontext.size):
        slots[numbers[subcontext.attributes + 2 * slot]] = -1
    return found


@inlined
def _find_shared(space: Workspace, subcontext: Subcontext) -> None:
    """Set `space.shared` to the union of the columns that have more than one object.

    A column that holds only one object, and a shared one, cannot be maximal.
    """
    words = space.words
    numbers = space.numbers
    shared = space.shared
    for word in range(subcontext.width):
        union = ZERO
        for slot in range(subcontext.size):
            several = np.uint64(numbers[subcontext.attributes + 2 * slot + 1] > 1)
            union |= words[subcontext.columns + slot * subcontext.width + word] * several
        shared[word] = union


@inlined
def _equals_if_maximal(
    incidence: Incidence, space: Workspace, subcontext: Subcontext, slot: int, end: int
) -> int:
    """If this slot's column is maximal, append the attributes that have it to `gains[:end]`.

    Returns the new end, or 0 if the column has a proper superset or equals one in a lower slot.
    Only an attribute of the column's first object can contain the column. So that object's row
    gives the candidates, unless the subcontext has fewer attributes than the row.
    """
    words = space.words
    numbers = space.numbers
    slots = space.slots
    offsets = incidence.rows.offsets
    members = incidence.rows.members
    pairs = subcontext.attributes
    width = subcontext.width
    first_word = 0
    own = numbers[pairs + 2 * slot]
    count = numbers[pairs + 2 * slot + 1]
    column = subcontext.columns + slot * width
    if width:
        while not words[column + first_word]:
            first_word += 1
        if count == 1 and words[column + first_word] & space.shared[first_word]:
            return 0  # most columns of a sparse context end here
        first_object = numbers[
            numbers[subcontext.bases + first_word] + lowest(words[column + first_word])
        ]
    else:
        first_object = _first_unfilled(incidence.columns, space, own)
    start = offsets[first_object]
    length = offsets[first_object + 1] - offsets[first_object]
    for nth in range(min(length, subcontext.size)):
        candidate = slots[members[start + nth]] if length < subcontext.size else nth
        if candidate < 0:
            continue
        attribute = numbers[pairs + 2 * candidate]
        size = numbers[pairs + 2 * candidate + 1]
        other = subcontext.columns + candidate * width
        # These cheap tests are joined with `|`, so that they take one branch and not three.
        if (
            (candidate == slot)
            | (size < count)
            | (words[column + first_word] & ~words[other + first_word] != ZERO)
        ):
            continue
        if (
            _is_subset(space, column + first_word, other + first_word, width - first_word)
            if width
            else _is_subset_unfilled(incidence.columns, space, own, attribute)
        ):
            if candidate < slot or size > count:
                return 0
            space.gains[end] = attribute
            end += 1
    space.gains[end] = own
    return end + 1


@inlined
def _is_subset(space: Workspace, part: int, whole: int, width: int) -> bool:
    """Whether the column at words[part] is a subset of the one at words[whole]."""
    outside = ZERO
    start = 0
    while start < width and not outside:
        outside = _difference(space, part + start, whole + start, min(_BLOCK_WORDS, width - start))
        start += _BLOCK_WORDS
    return not outside


@inlined
def _difference(space: Workspace, part: int, whole: int, width: int) -> np.uint64:
    """Return a word that is zero just if the column at `words[part]` lies within `words[whole]`."""
    words = space.words
    outside = ZERO
    for word in range(width):
        outside |= words[part + word] & ~words[whole + word]
    return outside


@inlined
def _first_unfilled(columns: SparseSets, space: Workspace, attribute: int) -> int:
    """The attribute's first object in the extent of an unfilled subcontext."""
    at = columns.starts[attribute] - 1
    bits = ZERO
    while not bits:
        at += 1
        bits = columns.words[at] & space.words[columns.places[at]]
    return 64 * int(columns.places[at]) + lowest(bits)


@inlined
def _is_subset_unfilled(columns: SparseSets, space: Workspace, part: int, whole: int) -> bool:
    """Whether one attribute implies another, in the extent of an unfilled subcontext."""
    cursor = columns.starts[whole]
    for at in range(columns.starts[part], columns.ends[part]):
        cursor, bits = seek(columns, cursor, columns.ends[whole], columns.places[at])
        if columns.words[at] & space.words[columns.places[at]] & ~bits:
            return False
    return True
