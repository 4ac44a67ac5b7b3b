"""The context as Bordat's kernels read it, in memory that follows its crosses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Ints, offsets_of, owners
from latticedb.compiled import flat, inlined, tiered
from latticedb.fca.bitsets import ONE, ZERO, lowest, pack, word_count
from latticedb.fca.crosses import Cells, Crosses

_SORTED_BY = 32  # attributes; further ones hardly change the order of the rows


class SparseSets(NamedTuple):
    """Sets without their zero words: set i is words[starts[i] : ends[i]], at rising `places`."""

    starts: Ints
    ends: Ints
    places: NDArray[np.int32]
    words: Bitsets


class Incidence(NamedTuple):
    """The rows are sorted, so that like objects share words. Rare attributes have no crosses."""

    rows: SparseSets
    columns: SparseSets
    supports: Ints  # of all attributes, rare or not
    frequent: Ints  # the attributes that are not rare
    all_objects: Bitsets
    room: int  # words that one subcontext may fill: no more than there are crosses
    row_cost: float  # the steps that reading a row takes, on average


def arrange(cells: Cells, shape: tuple[int, int], min_support: int) -> Incidence:
    """No concept but the top has an attribute that is rarer than `min_support`."""
    objects, attributes = shape
    owner, places, words = _nonzero_words(cells)
    supports = _supports(places, words, attributes)
    is_frequent = supports >= max(1, min(min_support, objects))
    words &= pack(is_frequent[None])[0][places]
    kept = np.flatnonzero(words != 0)
    offsets = offsets_of(np.bincount(owner[kept], minlength=objects))
    rows = SparseSets(offsets[:-1], offsets[1:], places[kept], words[kept])

    weights = np.zeros(attributes, np.int64)
    commonest = np.argsort(-supports, kind="stable")[:_SORTED_BY]
    weights[commonest] = 1 << np.arange(len(commonest))[::-1]
    order = np.argsort(_weigh(rows, weights))
    rows = rows._replace(starts=rows.starts[order], ends=rows.ends[order])

    frequent, width = np.flatnonzero(is_frequent), word_count(objects)
    offsets = offsets_of(np.minimum(supports, width) * is_frequent)
    unwritten = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.uint64)
    columns = SparseSets(offsets[:-1], offsets[:-1].copy(), *unwritten)
    _transpose(rows, columns)

    crosses, all_objects = int(supports[frequent].sum()), pack(np.ones((1, objects), bool))[0]
    room, row_cost = min(len(frequent) * width, crosses), 1 + crosses / max(1, objects)
    return Incidence(rows, columns, supports, frequent, all_objects, room, row_cost)


def _nonzero_words(cells: Cells) -> tuple[Ints, NDArray[np.int32], Bitsets]:
    """The rows' words that are not zero, in order: the row and the place of each, and the word."""
    if not isinstance(cells, Crosses):
        rows = pack(cells)
        at = np.flatnonzero(rows != 0)
        owner = at // rows.shape[1]
        return owner, (at - owner * rows.shape[1]).astype(np.int32), rows.ravel()[at]
    owner, places = owners(cells.offsets), cells.members >> 6
    at = np.flatnonzero(np.diff(owner, prepend=-1) | np.diff(places, prepend=-1))
    bits = ONE << (cells.members & 63).astype(np.uint64)
    return owner[at], places[at], np.bitwise_or.reduceat(bits, at)


def _members(words: Bitsets) -> int:
    return int(np.bitwise_count(words).sum())


@tiered(lambda _, words, __: 2 * _members(words))
def _supports(places: NDArray[np.int32], words: Bitsets, attributes: int) -> Ints:
    supports = np.zeros(attributes, np.int64)
    for at in range(len(words)):
        rest = words[at]
        while rest:
            supports[64 * places[at] + lowest(rest)] += 1
            rest &= rest - ONE
    return supports


@tiered(lambda rows, _: len(rows.starts) + 2 * _members(rows.words))
def _weigh(rows: SparseSets, weights: Ints) -> Ints:
    """The sum of each row's weights."""
    sums = np.zeros(len(rows.starts), np.int64)
    for row in range(len(sums)):
        total = 0
        for at in range(rows.starts[row], rows.ends[row]):
            rest = rows.words[at]
            while rest:
                total += flat(weights)[64 * rows.places[at] + lowest(rest)]
                rest &= rest - ONE
        sums[row] = total
    return sums


@tiered(lambda rows, _: len(rows.starts) + 4 * _members(rows.words))
def _transpose(rows: SparseSets, columns: SparseSets) -> None:
    """Append to the columns, 64 rows at a time."""
    pending, touched = np.zeros(len(columns.starts), np.uint64), np.empty_like(columns.starts)
    count = 0
    for row in range(len(rows.starts)):
        for at in range(rows.starts[row], rows.ends[row]):
            rest = rows.words[at]
            while rest:
                column = 64 * rows.places[at] + lowest(rest)
                if not flat(pending)[column]:
                    touched[count] = column
                    count += 1
                flat(pending)[column] |= ONE << np.uint64(row & 63)
                rest &= rest - ONE
        if row & 63 == 63 or row == len(rows.starts) - 1:
            for nth in range(count):
                column, end = touched[nth], columns.ends[touched[nth]]
                columns.places[end], columns.words[end] = row >> 6, pending[column]
                columns.ends[column], pending[column] = end + 1, ZERO
            count = 0


@inlined
def seek(sets: SparseSets, at: int, end: int, place: int) -> tuple[int, np.uint64]:
    """Read on in a set up to `place`: where that stops, and the set's word there."""
    places = flat(sets.places)
    while at < end and places[at] < place:
        at += 1
    return at, flat(sets.words)[at] if at < end and places[at] == place else ZERO
