"""A set of attributes as the bytes that a store keeps: its bits, or a list if that is shorter.

Bits never end in a zero byte. A list gives each member in four bytes, lowest first, and so always
does. Neither depends on how many attributes there are. Format 1 has bits alone.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints, offsets_of, owners
from latticedb.fca.bitsets import from_bytes, sizes, to_bytes, unpack, word_count
from latticedb.fca.crosses import Cells, Crosses, places_in

_MEMBER = np.dtype("<u4")
_SHORT = 32  # bytes of bits that are never listed, so that narrow contexts need not look for lists
_WORDS_AT_ONCE = 1 << 20  # of sets, which are copied on the way: 8 MB
_LONGEST = 1 << 21  # bytes of bits: a later member would not leave the last byte of a list zero


def to_stored(sets: Bitsets | Crosses) -> list[bytes]:
    if isinstance(sets, Crosses):
        return _crosses_to_stored(sets)
    if sets.shape[1] * sets.itemsize <= _SHORT:
        return to_bytes(sets)
    parts = np.array_split(sets, 1 + sets.size // _WORDS_AT_ONCE)
    return [own for part in parts for own in _bits_to_stored(part)]


def from_stored(stored: Sequence[bytes], width: int) -> Bitsets:
    """As with `from_bytes`, members past the last word are left out."""
    if width <= 8 * _SHORT or not (listed := _are_lists(stored)).any():
        return from_bytes(stored, width)
    sets = _from_lists(stored, listed, 64 * word_count(width)).sets(width)
    sets[~listed] = from_bytes([stored[at] for at in np.flatnonzero(~listed).tolist()], width)
    return sets


def stored_crosses(stored: Sequence[bytes], width: int) -> Crosses:
    listed = _are_lists(stored)
    lists = _from_lists(stored, listed, width)
    others = np.flatnonzero(~listed)
    bits = [stored[at] for at in others.tolist()]
    starts = 8 * offsets_of(_lengths(bits))
    places = places_in(from_bytes([b"".join(bits)], int(starts[-1])))
    rows = np.searchsorted(starts, places, side="right") - 1
    members = places - starts[rows]
    return Crosses.of_pairs(
        np.concatenate([owners(lists.offsets), others[rows][members < width]]),
        np.concatenate([lists.members, members[members < width]]),
        len(stored),
    )


def stored_cells(stored: Sequence[bytes], width: int) -> Cells:
    """A context's rows, as lists if they were stored in under half a bit a cell."""
    if width > 8 * _SHORT and 16 * sum(map(len, stored)) < len(stored) * width:
        return stored_crosses(stored, width)
    return unpack(from_stored(stored, width), width)


def _bits_to_stored(sets: Bitsets) -> list[bytes]:
    stored = to_bytes(sets)
    listed = np.flatnonzero(_worth_listing(_lengths(stored), sizes(sets)))
    for at, own in zip(listed.tolist(), _lists(Crosses.of_sets(sets[listed])), strict=True):
        stored[at] = own
    return stored


def _crosses_to_stored(crosses: Crosses) -> list[bytes]:
    lasts = np.append(crosses.members, 0)[crosses.offsets[1:] - 1]
    lengths = np.where(crosses.sizes > 0, lasts // 8 + 1, 0)
    stored = np.empty(crosses.height, object)
    listed = _worth_listing(lengths, crosses.sizes)
    stored[listed] = np.array(_lists(crosses.take(np.flatnonzero(listed))), object)
    # Rows of like length together, or one long row would widen them all.
    powers = np.frexp(lengths)[1]
    for power in np.unique(powers[~listed]).tolist():
        rows = np.flatnonzero(~listed & (powers == power))
        stored[rows] = np.array(to_bytes(crosses.take(rows).sets(8 << power)), object)
    return list(stored)


def _worth_listing(lengths: Ints, counts: Ints) -> Bools:
    return (lengths > np.maximum(_MEMBER.itemsize * counts, _SHORT)) & (lengths <= _LONGEST)


def _lists(crosses: Crosses) -> list[bytes]:
    joined, starts = crosses.members.astype(_MEMBER).tobytes(), _MEMBER.itemsize * crosses.offsets
    return [joined[start:end] for start, end in pairwise(starts.tolist())]


def _are_lists(stored: Sequence[bytes]) -> Bools:
    ends = np.array([own[-1:] == b"\0" for own in stored], bool)
    return np.asarray(ends & (_lengths(stored) % _MEMBER.itemsize == 0))


def _from_lists(stored: Sequence[bytes], listed: Bools, width: int) -> Crosses:
    """The rows that are not `listed` are left empty."""
    rows = np.flatnonzero(listed)
    lists = [stored[at] for at in rows.tolist()]
    members = np.frombuffer(b"".join(lists), _MEMBER)
    known = members < width
    rows = np.repeat(rows, _lengths(lists) // _MEMBER.itemsize)
    return Crosses.of_pairs(rows[known], members[known], len(stored))


def _lengths(stored: Sequence[bytes]) -> Ints:
    return np.fromiter(map(len, stored), np.int64, len(stored))
