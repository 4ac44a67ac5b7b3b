"""Subcontexts: the context restricted to one extent, as Bordat's algorithm reads it.

Frequent itemset mining calls these conditional databases. A subcontext lists the attributes that
split an extent, which means that some but not all of its objects have them. Each has a column: a
bitset over the objects of that extent alone. `narrow` makes a concept's subcontext from that of its
parent. Subcontexts shrink on the way down the lattice, so deep concepts cost only a few word
operations.

Allocating arrays would cost more than the work itself. So subcontexts are stacked in two
preallocated pools, `Workspace.words` for bitsets and `Workspace.numbers` for integers. A
`Subcontext` holds only offsets into them, and each one starts where its parent ends:

    words:    | an extent | the whole context's columns | a child's columns | a grandchild's ...
    numbers:  | objects, bases, attributes of the whole | those of a child  | a grandchild's ...

A subcontext has up to three runs in `numbers`:

- Its *objects* say which object each bit of a column stands for. A child that keeps its parent's
  bit positions has no such run, and points into that of an ancestor.
- Its *bases* have an entry for each word of a column: the offset in `numbers` of the object that
  bit 0 of the word stands for. Thanks to them, a child can leave out the words in which its extent
  is empty, without moving any bit.
- Its *attributes* are pairs of an attribute and the number of objects in its column.

For example, take 130 objects and 2 attributes, so that a column has 3 words. The whole context is
`Subcontext(size=2, width=3, columns=3, attributes=133, bases=130)`:

    words[0:3]        free for an extent        numbers[0:130]    objects 0, 1, ..., 129
    words[3:6]        the column of slot 0      numbers[130:133]  bases 0, 64, 128
    words[6:9]        the column of slot 1      numbers[133:137]  two pairs

A child whose objects all lie in words 0 and 2 has columns of 2 words, from `words[9]` on. Its bases
are `numbers[137:139]`, which hold 0 and 128, and its pairs follow. Bit 1 of word 1 of its columns
then stands for the object `numbers[128 + 1]`, which is 129.

If a subcontext's columns would take more words than the context has crosses, they are not
materialised. Such a subcontext is called *unfilled*, and its columns are read from the context when
needed. That happens only near the top of a sparse context's lattice.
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
_PACKING_PREFERENCE = 4


class Subcontext(NamedTuple):
    """The position of a subcontext in the pools of a `Workspace`.

    A *slot* is an attribute's index within the subcontext. For slot s:

    - Its column is the `width` words that start at `words[columns + s * width]`.
    - Its attribute is `numbers[attributes + 2 * s]`.
    - The number of objects in its column is `numbers[attributes + 2 * s + 1]`.

    Word w of any column has the base `base = numbers[bases + w]`, and its bit b stands for the
    object `numbers[base + b]`. The module's docstring has an example.
    """

    size: int  # how many attributes
    width: int  # words in each column, or 0 if it is unfilled
    columns: int  # an offset into `words`
    attributes: int  # an offset into `numbers`
    bases: int  # an offset into `numbers`


class Workspace(NamedTuple):
    """One thread's pools and scratch arrays.

    A kernel passes it to its helpers through `compiled.flat`, which turns each array into a pointer
    without a length. That is why the lengths of the pools are fields too.

    `bordat.find_covers` leaves its result in `covers`, `gain_offsets` and `gains`.
    """

    words: Bitsets
    numbers: Ints
    word_room: int  # the length of `words`
    number_room: int  # the length of `numbers`
    slots: Ints  # attribute → its slot in the subcontext at hand, else -1
    shared: Bitsets  # the objects of the subcontext at hand that are in a column with others
    occupied: Ints  # the indices of an extent's words that are not zero
    mask: Bitsets  # those words
    # The other fields belong to `bordat.find_covers`, which allocates nothing itself.
    transposed: Bitsets  # a small subcontext: all columns' first words, their second words, ...
    equals: Bitsets  # for each of its slots, those with the same column
    remaining: Bitsets  # for each block of one-word columns, those not yet eliminated
    probes: Ints  # for each slot, the index of its column's fullest word
    covers: Ints  # the slots of the maximal columns
    gain_offsets: Ints  # cover i adds the attributes gains[gain_offsets[i] : gain_offsets[i + 1]]
    gains: Ints
    order: Ints  # a sort key for each cover


def make_workspace(incidence: Incidence, spare: int = 0) -> Workspace:
    """Allocate room for an extent, the whole context, any one subcontext, and `spare` more."""
    attributes = len(incidence.supports)
    words = incidence.width
    # `incidence.room` is the most words that one subcontext's columns take. `bitsets.matching`
    # always reads `LANES` words, and so may read that far past the last column.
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
    for `write_extent`. The objects' counts in its pairs are not written, since nothing reads them.
    """
    objects = incidence.object_count
    width = incidence.width
    words = space.words
    numbers = space.numbers
    columns = incidence.columns
    size = incidence.frequent_count if incidence.frequent_count * width <= incidence.room else 0
    # `numbers` gets the objects from offset 0, the bases from `objects`, and then the pairs.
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
    """Write the extent of one intent to the first words of the pool, by intersecting its columns.

    The intent is row `row` of the flat array `intents`, whose rows have `row_words` words. A column
    is read from the `whole` context if that lists it, and otherwise from the sparse `incidence`.
    """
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
    # Each sum is the parent's end in that pool, plus the most that a child can add. In `words`,
    # that includes the spare column of `_from_rows`. For the 65, see `make_workspace`.
    words = parent.columns + (parent.size + 1) * parent.width + largest + LANES
    numbers = parent.attributes + 2 * parent.size + 65 * parent.width + 2 * attributes
    return words <= space.word_room and numbers <= space.number_room


@inlined
def narrow(
    incidence: Incidence, space: Workspace, parent: Subcontext, extent_at: int, min_support: int
) -> tuple[Subcontext, int]:
    """Restrict `parent` to the extent that starts at `words[extent_at]`.

    Returns the new subcontext and the extent's size. It keeps the attributes that split the extent
    and hold for at least `min_support` of its objects. The columns are either masked from the
    parent's or filled afresh from the objects' rows, whichever is estimated to be cheaper.
    """
    words = space.words
    occupied = space.occupied
    support = occupied_count = 0
    for word in range(parent.width):
        size = popcount(words[extent_at + word])
        occupied[occupied_count] = word  # The next word overwrites this if `size` is 0.
        occupied_count += size > 0
        support += size
    min_count = max(min_support, 1)
    if support <= min_count:  # No attribute can split so few objects.
        return Subcontext(0, 0, 0, 0, 0), support
    if incidence.frequent_count * ((support + 63) >> 6) > incidence.room:
        return _count_unfilled(incidence, space, parent, min_count, support), support
    preference = _PACKING_PREFERENCE if occupied_count > 1 and support <= 64 else 1
    crosses = support * (1 + incidence.mean_row_size)  # Starting a row costs as much as a cross.
    if not parent.size or _CROSS_COST * crosses < preference * parent.size * occupied_count:
        source = child = _from_rows(incidence, space, parent, extent_at, occupied_count, support)
    else:
        source = parent
        child = _from_columns(space, parent, extent_at, occupied_count)
    return _keep_splitting_columns(space, source, child, min_count, support), support


@inlined
def _count_unfilled(
    incidence: Incidence, space: Workspace, whole: Subcontext, min_count: int, support: int
) -> Subcontext:
    """Make an unfilled subcontext, by counting each column within the extent of `write_extent`.

    The `whole` context lists no attribute in this case, so the place for its pairs is free to use.
    """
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
def _from_columns(space: Workspace, parent: Subcontext, extent_at: int, width: int) -> Subcontext:
    """Lay out a subcontext that has the parent's words, except those where the extent is empty.

    The first `width` entries of `space.occupied` list the words that stay. This writes their bases,
    and the extent as `space.mask`. The columns are copied afterwards, by `_keep_splitting_columns`.
    """
    words = space.words
    numbers = space.numbers
    occupied = space.occupied
    columns = parent.columns + parent.size * parent.width
    bases = parent.attributes + 2 * parent.size
    for word in range(width):
        numbers[bases + word] = numbers[parent.bases + occupied[word]]
        space.mask[word] = words[extent_at + occupied[word]]
    return Subcontext(0, width, columns, bases + width, bases)


@inlined
def _from_rows(
    incidence: Incidence,
    space: Workspace,
    parent: Subcontext,
    extent_at: int,
    occupied_count: int,
    support: int,
) -> Subcontext:
    """Number the extent's objects afresh from bit 0, and fill the columns from their rows.

    An attribute that the subcontext does not list has slot -1. Its bits go to a spare column just
    before column 0, which nothing reads. That saves the inner loop a branch.
    """
    words = space.words
    numbers = space.numbers
    slots = space.slots
    offsets = incidence.rows.offsets
    members = incidence.rows.members
    width = (support + 63) >> 6
    # `numbers` gets `support` objects, then `width` bases, and then the pairs.
    objects_at = parent.attributes + 2 * parent.size
    columns_at = parent.columns + parent.size * parent.width + width  # past the spare column
    attributes_at = objects_at + support + width
    _list_objects(space, parent, extent_at, occupied_count, objects_at)
    for word in range(width):
        numbers[objects_at + support + word] = objects_at + 64 * word
        # The columns hold nothing outside the extent, so the later masking must keep every bit.
        space.occupied[word] = word
        space.mask[word] = ~ZERO
    size = _list_attributes(incidence, space, parent, objects_at, support, attributes_at)
    for slot in range(size):
        slots[numbers[attributes_at + 2 * slot]] = slot
    for word in range(size * width):
        words[columns_at + word] = ZERO
    for rank in range(support):
        row = numbers[objects_at + rank]
        bit = ONE << np.uint64(rank & 63)
        for cross in range(offsets[row], offsets[row + 1]):
            words[columns_at + slots[members[cross]] * width + (rank >> 6)] |= bit
    for slot in range(size):
        slots[numbers[attributes_at + 2 * slot]] = -1
    return Subcontext(size, width, columns_at, attributes_at, objects_at + support)


@inlined
def _list_objects(
    space: Workspace, parent: Subcontext, extent_at: int, occupied_count: int, target: int
) -> None:
    """Write the objects of the extent at `words[extent_at]` to `numbers`, from `target` on."""
    words = space.words
    numbers = space.numbers
    for nth in range(occupied_count):
        word = space.occupied[nth]
        rest = words[extent_at + word]
        base = numbers[parent.bases + word]
        while rest:
            numbers[target] = numbers[base + lowest(rest)]
            rest &= rest - ONE
            target += 1


@inlined
def _list_attributes(
    incidence: Incidence,
    space: Workspace,
    parent: Subcontext,
    objects_at: int,
    support: int,
    attributes_at: int,
) -> int:
    """List the attributes that may split an extent, and return their count.

    The extent's `support` objects start at `numbers[objects_at]`. Each attribute is written as the
    first half of a pair, from `numbers[attributes_at]` on.

    These are the attributes in the objects' rows, or the parent's attributes if those are fewer. An
    attribute may be listed twice, in which case one of its two columns stays empty.
    """
    numbers = space.numbers
    offsets = incidence.rows.offsets
    size = 0
    parent_size = parent.size or incidence.frequent_count
    for rank in range(support):
        start, end = offsets[numbers[objects_at + rank]], offsets[numbers[objects_at + rank] + 1]
        if size + end - start > parent_size:
            for slot in range(parent_size):
                numbers[attributes_at + 2 * slot] = (
                    numbers[parent.attributes + 2 * slot]
                    if parent.size
                    else incidence.frequent[slot]
                )
            return parent_size
        for cross in range(start, end):
            numbers[attributes_at + 2 * size] = incidence.rows.members[cross]
            size += 1
    return size


@inlined
def _keep_splitting_columns(
    space: Workspace, source: Subcontext, child: Subcontext, min_count: int, support: int
) -> Subcontext:
    """Mask the columns of `source` with the extent, and copy those that split it to `child`.

    The extent is `space.mask`, whose word w belongs to word `space.occupied[w]` of the `source`.
    Every column is written, but `kept` advances only past those that stay. This saves a branch.
    """
    words = space.words
    numbers = space.numbers
    occupied = space.occupied
    mask = space.mask
    width = child.width
    kept = 0
    for slot in range(source.size):
        column_at = source.columns + slot * source.width
        target = child.columns + kept * width
        count = 0
        if width == 1:  # Most concepts fit one word, and need no loop.
            words[target] = bits = words[column_at + occupied[0]] & mask[0]
            count = popcount(bits)
        else:
            for word in range(width):
                words[target + word] = bits = words[column_at + occupied[word]] & mask[word]
                count += popcount(bits)
        numbers[child.attributes + 2 * kept] = numbers[source.attributes + 2 * slot]
        numbers[child.attributes + 2 * kept + 1] = count
        kept += (count >= min_count) & (count < support)
    return Subcontext(kept, width, child.columns, child.attributes, child.bases)
