"""Subcontexts: the context restricted to one extent, as Bordat's algorithm reads it.

Frequent itemset mining calls these conditional databases. A subcontext lists the attributes that
split an extent, which means that some but not all of its objects have them. Each has a column: a
bitset over the objects of that extent alone. `narrow` makes a concept's subcontext from that of its
parent. Subcontexts shrink on the way down the lattice, so deep concepts cost only a few word
operations.

Allocating arrays would cost more than the work itself. So subcontexts are stacked in two
preallocated pools, `Workspace.words` and `Workspace.numbers`, and a `Subcontext` holds only offsets
into them.

A subcontext whose columns would take more words than the context has crosses is left *unfilled*:
its columns are read from the context when needed. That happens only near the top of a sparse
context's lattice.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.compiled import inlined
from latticedb.fca.bitsets import LANES, ONE, ZERO, lowest, popcount
from latticedb.fca.incidence import Incidence, seek

FEW_COLUMNS = 64
"""Up to this many columns, a set of slots fits one word, and no candidate lookup is needed."""
SHORT_COLUMN_WORDS = 8
"""Up to this many words each, columns are worth transposing for vector comparisons."""
MAX_ONE_WORD_COLUMNS = 512
"""Up to this many one-word columns, vector comparisons are faster than looking up candidates."""
# Reading one cross of a row takes as long as masking this many words of a column.
_CROSS_COST = 2
# Reading rows is preferred even at this many times the cost of masking columns, if it packs the
# extent into one word. All concepts further down are then cheaper.
_PACKING_GAIN = 4


class Subcontext(NamedTuple):
    """The position of a subcontext in the pools of a `Workspace`.

    A *slot* is an attribute's index within the subcontext. For slot s:

    - Its column is the `width` words that start at `words[columns + s * width]`.
    - Its attribute is `numbers[attributes + 2 * s]`.
    - The number of objects in its column is `numbers[attributes + 2 * s + 1]`.

    Bit b of word w of any column stands for the object `numbers[numbers[bases + w] + b]`.
    """

    size: int  # how many attributes
    width: int  # words in each column, or 0 if it is unfilled
    columns: int  # an offset into `words`
    attributes: int  # an offset into `numbers`
    bases: int  # an offset into `numbers`


class Workspace(NamedTuple):
    """One thread's pools and scratch arrays. Helpers take it `flat`.

    `bordat.find_covers` leaves its result in `covers`, `gain_offsets` and `gains`.
    """

    words: Bitsets
    numbers: Ints
    word_room: int  # the length of `words`
    number_room: int  # the length of `numbers`
    slots: Ints  # attribute → its slot in the subcontext at hand, else -1
    shared: Bitsets  # the objects of the subcontext at hand that are in a column with others
    occupied: Ints  # the places of an extent's words that are not zero
    mask: Bitsets  # those words
    transposed: Bitsets  # a small subcontext: all columns' first words, their second words, ...
    equals: Bitsets  # for each of its slots, those with the same column
    remaining: Bitsets  # for each block of one-word columns, those not yet eliminated
    probes: Ints  # for each slot, the place of its column's fullest word
    covers: Ints  # the slots of the maximal columns
    gain_offsets: Ints  # cover i adds the attributes gains[gain_offsets[i] : gain_offsets[i + 1]]
    gains: Ints
    order: Ints  # a sort key for each cover


def make_workspace(incidence: Incidence, spare: int = 0) -> Workspace:
    """Allocate room for an extent, the whole context, any one subcontext, and `spare` more."""
    attributes = len(incidence.supports)
    words = incidence.width
    word_room = 2 * (words + incidence.room) + LANES + spare
    # Each word of a column takes 65 numbers: its 64 objects, and its entry in `bases`.
    number_room = 2 * (65 * words + 2 * attributes) + spare
    return Workspace(
        words=np.empty(word_room, np.uint64),
        numbers=np.empty(number_room, np.int64),
        word_room=word_room,
        number_room=number_room,
        slots=np.full(attributes, -1, np.int64),
        shared=np.empty(words, np.uint64),
        occupied=np.empty(words, np.int64),
        mask=np.empty(words, np.uint64),
        transposed=np.empty(FEW_COLUMNS * (SHORT_COLUMN_WORDS + 1) + LANES, np.uint64),
        equals=np.empty(FEW_COLUMNS, np.uint64),
        remaining=np.empty(MAX_ONE_WORD_COLUMNS // LANES, np.uint64),
        probes=np.empty(FEW_COLUMNS, np.int64),
        covers=np.empty(attributes + 1, np.int64),
        gain_offsets=np.zeros(attributes + 1, np.int64),
        gains=np.empty(attributes + 1, np.int64),
        order=np.empty(attributes + 1, np.int64),
    )


@inlined
def whole_context(incidence: Incidence, space: Workspace) -> Subcontext:
    """Write the whole context to the pools, as the subcontext from which all others are narrowed.

    If its columns would not fit, it lists no attribute. The first words of the pool are left free
    for `write_extent`.
    """
    objects = incidence.object_count
    width = incidence.width
    words = space.words
    numbers = space.numbers
    columns = incidence.columns
    size = incidence.frequent_count if incidence.frequent_count * width <= incidence.room else 0
    for number in range(objects):
        numbers[number] = number
    for word in range(width):
        numbers[objects + word] = 64 * word
    for word in range(size * width):
        words[width + word] = ZERO
    for slot in range(size):
        numbers[objects + width + 2 * slot] = attribute = incidence.frequent[slot]
        for at in range(columns.starts[attribute], columns.ends[attribute]):
            words[width + slot * width + columns.places[at]] = columns.words[at]
    return Subcontext(size, width, width, objects + width, objects)


@inlined
def write_extent(
    incidence: Incidence,
    space: Workspace,
    whole: Subcontext,
    intents: Bitsets,
    row: int,
    row_words: int,
) -> None:
    """Write the extent of a row of the flat `intents` to the first words of the pool."""
    words = space.words
    frequent = incidence.frequent
    slot = 0
    for word in range(whole.width):
        words[word] = incidence.all_objects[word]
    for place in range(row_words):
        rest = intents[row * row_words + place]
        while rest:
            attribute = 64 * place + lowest(rest)
            rest &= rest - ONE
            while slot < whole.size and frequent[slot] < attribute:
                slot += 1
            if slot < whole.size and frequent[slot] == attribute:
                for word in range(whole.width):
                    words[word] &= words[whole.columns + slot * whole.width + word]
            else:
                at = incidence.columns.starts[attribute]
                end = incidence.columns.ends[attribute]
                for word in range(whole.width):
                    at, bits = seek(incidence.columns, at, end, word)
                    words[word] &= bits


@inlined
def has_room(incidence: Incidence, space: Workspace, parent: Subcontext) -> bool:
    """Whether any subcontext narrowed from `parent` fits in the pools."""
    attributes = incidence.frequent_count
    largest = min(attributes * parent.width, incidence.room)
    words = parent.columns + (parent.size + 1) * parent.width + largest + LANES
    numbers = parent.attributes + 2 * parent.size + 65 * parent.width + 2 * attributes
    return words <= space.word_room and numbers <= space.number_room


@inlined
def narrow(
    incidence: Incidence, space: Workspace, parent: Subcontext, extent: int, min_support: int
) -> tuple[Subcontext, int]:
    """Restrict `parent` to the extent that starts at `words[extent]`.

    Returns the new subcontext and the extent's size. It keeps the attributes that split the extent
    and hold for at least `min_support` of its objects. The columns are either masked from the
    parent's or filled afresh from the objects' rows, whichever is estimated to be cheaper.
    """
    words = space.words
    occupied = space.occupied
    support = width = 0
    for word in range(parent.width):
        size = popcount(words[extent + word])
        occupied[width] = word
        width += size > 0
        support += size
    min_count = max(min_support, 1)
    if support <= min_count:  # No attribute can split so few objects.
        return Subcontext(0, 0, 0, 0, 0), support
    if incidence.frequent_count * ((support + 63) >> 6) > incidence.room:
        return _count_unfilled(incidence, space, parent, min_count, support), support
    gain = _PACKING_GAIN if width > 1 and support <= 64 else 1
    crosses = support * (1 + incidence.row_size)
    if not parent.size or _CROSS_COST * crosses < gain * parent.size * width:
        source = part = _from_rows(incidence, space, parent, extent, width, support)
    else:
        source = parent
        part = _from_columns(space, parent, extent, width)
    return _keep_splitting_columns(space, source, part, min_count, support), support


@inlined
def _count_unfilled(
    incidence: Incidence, space: Workspace, whole: Subcontext, min_count: int, support: int
) -> Subcontext:
    """Make an unfilled subcontext, by counting each column within the extent of `write_extent`."""
    words = space.words
    numbers = space.numbers
    columns = incidence.columns
    kept = 0
    for slot in range(incidence.frequent_count):
        attribute = incidence.frequent[slot]
        count = 0
        for at in range(columns.starts[attribute], columns.ends[attribute]):
            count += popcount(columns.words[at] & words[columns.places[at]])
        numbers[whole.attributes + 2 * kept] = attribute
        numbers[whole.attributes + 2 * kept + 1] = count
        kept += (count >= min_count) & (count < support)
    return Subcontext(kept, 0, 0, whole.attributes, whole.bases)


@inlined
def _from_columns(space: Workspace, parent: Subcontext, extent: int, width: int) -> Subcontext:
    """Lay out a subcontext that has the parent's words, except those where the extent is empty.

    Its columns are copied afterwards, by `_keep_splitting_columns`.
    """
    words = space.words
    numbers = space.numbers
    occupied = space.occupied
    columns = parent.columns + parent.size * parent.width
    bases = parent.attributes + 2 * parent.size
    for word in range(width):
        numbers[bases + word] = numbers[parent.bases + occupied[word]]
        space.mask[word] = words[extent + occupied[word]]
    return Subcontext(0, width, columns, bases + width, bases)


@inlined
def _from_rows(
    incidence: Incidence,
    space: Workspace,
    parent: Subcontext,
    extent: int,
    occupied: int,
    support: int,
) -> Subcontext:
    """Number the extent's objects afresh, and fill the columns from their rows.

    Attributes without a slot all go to column -1, which spares the inner loop a branch.
    """
    words = space.words
    numbers = space.numbers
    slots = space.slots
    offsets = incidence.rows.offsets
    members = incidence.rows.members
    width = (support + 63) >> 6
    objects = parent.attributes + 2 * parent.size
    columns = parent.columns + parent.size * parent.width + width
    attributes = objects + support + width
    _list_objects(space, parent, extent, occupied, objects)
    for word in range(width):
        numbers[objects + support + word] = objects + 64 * word
        space.occupied[word] = word
        space.mask[word] = ~ZERO
    size = _list_attributes(incidence, space, parent, objects, support, attributes)
    for slot in range(size):
        slots[numbers[attributes + 2 * slot]] = slot
    for word in range(size * width):
        words[columns + word] = ZERO
    for rank in range(support):
        row = numbers[objects + rank]
        bit = ONE << np.uint64(rank & 63)
        for cross in range(offsets[row], offsets[row + 1]):
            words[columns + slots[members[cross]] * width + (rank >> 6)] |= bit
    for slot in range(size):
        slots[numbers[attributes + 2 * slot]] = -1
    return Subcontext(size, width, columns, attributes, objects + support)


@inlined
def _list_objects(
    space: Workspace, parent: Subcontext, extent: int, occupied: int, target: int
) -> None:
    """Write the objects of the extent to `numbers`, from index `target` on."""
    words = space.words
    numbers = space.numbers
    for word in range(occupied):
        at = space.occupied[word]
        rest = words[extent + at]
        base = numbers[parent.bases + at]
        while rest:
            numbers[target] = numbers[base + lowest(rest)]
            rest &= rest - ONE
            target += 1


@inlined
def _list_attributes(
    incidence: Incidence,
    space: Workspace,
    parent: Subcontext,
    objects: int,
    support: int,
    target: int,
) -> int:
    """List the attributes that may split the extent at `numbers[target]`, and return their count.

    These are the attributes in the objects' rows, or the parent's attributes if those are fewer. An
    attribute may be listed twice, in which case one of its two columns stays empty.
    """
    numbers = space.numbers
    offsets = incidence.rows.offsets
    size = 0
    most = parent.size or incidence.frequent_count
    for rank in range(support):
        start, end = offsets[numbers[objects + rank]], offsets[numbers[objects + rank] + 1]
        if size + end - start > most:
            for slot in range(most):
                numbers[target + 2 * slot] = (
                    numbers[parent.attributes + 2 * slot]
                    if parent.size
                    else incidence.frequent[slot]
                )
            return most
        for cross in range(start, end):
            numbers[target + 2 * size] = incidence.rows.members[cross]
            size += 1
    return size


@inlined
def _keep_splitting_columns(
    space: Workspace, source: Subcontext, part: Subcontext, min_count: int, support: int
) -> Subcontext:
    """Mask the columns of `source` with the extent, and copy those that split it to `part`.

    Every column is written, but `kept` advances only past those that stay. This saves a branch.
    """
    words = space.words
    numbers = space.numbers
    occupied = space.occupied
    mask = space.mask
    width = part.width
    kept = 0
    for slot in range(source.size):
        column = source.columns + slot * source.width
        target = part.columns + kept * width
        count = 0
        if width == 1:  # Most concepts fit one word, and need no loop.
            words[target] = bits = words[column + occupied[0]] & mask[0]
            count = popcount(bits)
        else:
            for word in range(width):
                words[target + word] = bits = words[column + occupied[word]] & mask[word]
                count += popcount(bits)
        numbers[part.attributes + 2 * kept] = numbers[source.attributes + 2 * slot]
        numbers[part.attributes + 2 * kept + 1] = count
        kept += (count >= min_count) & (count < support)
    return Subcontext(kept, width, part.columns, part.attributes, part.bases)
