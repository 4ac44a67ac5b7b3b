"""The stored encoding of a set of attributes: a bitset, or a list of members if that is shorter.

A bitset is stored without its trailing zero bytes. A list gives each member as four little-endian
bytes, and so always ends in a zero byte. The last byte therefore tells the two apart. Neither
depends on how many attributes there are. Format 1 has only bitsets.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints, offsets_of, owners
from latticedb.fca.bitsets import from_bytes, sizes, to_bytes, unpack, word_count
from latticedb.fca.crosses import Cells, Crosses, places_in

_MEMBER = np.dtype("<u4")
# A bitset of up to this many bytes stays one, so that narrow contexts need not look for lists.
_SHORT_BITSET_BYTES = 32
# A bitset of more bytes than this stays one too: as a list, it would not end in a zero byte.
_LONG_BITSET_BYTES = 1 << 21
_WORDS_AT_ONCE = 1 << 20  # 8 MB of sets, which are copied while they are encoded


def to_stored(sets: Bitsets | Crosses) -> list[bytes]:
    """Encode each set."""
    if isinstance(sets, Crosses):
        return _crosses_to_stored(sets)
    if sets.shape[1] * sets.itemsize <= _SHORT_BITSET_BYTES:
        return to_bytes(sets)
    parts = np.array_split(sets, 1 + sets.size // _WORDS_AT_ONCE)
    return [own for part in parts for own in _bits_to_stored(part)]


def from_stored(stored: Sequence[bytes], width: int) -> Bitsets:
    """Decode into bitsets of `width` attributes. Members past the last word are left out."""
    if width <= 8 * _SHORT_BITSET_BYTES or not (listed := _are_lists(stored)).any():
        return from_bytes(stored, width)
    sets = _from_lists(stored, listed, 64 * word_count(width)).sets(width)
    sets[~listed] = from_bytes([stored[at] for at in np.flatnonzero(~listed).tolist()], width)
    return sets


def stored_crosses(stored: Sequence[bytes], width: int) -> Crosses:
    """Decode into sparse lists, without ever making a row of `width` bits for each set."""
    listed = _are_lists(stored)
    lists = _from_lists(stored, listed, width)
    others = np.flatnonzero(~listed)
    bits = [stored[at] for at in others.tolist()]
    # The bitsets are joined into one, and each set bit is traced back to its row and its member.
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
    """Decode a context's rows: sparse if they take under half a bit a cell, and else dense."""
    stored_bits = 8 * sum(map(len, stored))
    cell_count = len(stored) * width
    if width > 8 * _SHORT_BITSET_BYTES and 2 * stored_bits < cell_count:
        return stored_crosses(stored, width)
    return unpack(from_stored(stored, width), width)


def _bits_to_stored(sets: Bitsets) -> list[bytes]:
    stored = to_bytes(sets)
    listed = np.flatnonzero(_worth_listing(_lengths(stored), sizes(sets)))
    for at, own in zip(listed.tolist(), _lists(Crosses.of_sets(sets[listed])), strict=True):
        stored[at] = own
    return stored


def _crosses_to_stored(crosses: Crosses) -> list[bytes]:
    last_members = np.append(crosses.members, 0)[crosses.offsets[1:] - 1]
    lengths = np.where(crosses.sizes > 0, last_members // 8 + 1, 0)  # in bytes, as bitsets
    stored = np.empty(crosses.height, object)
    listed = _worth_listing(lengths, crosses.sizes)
    stored[listed] = np.array(_lists(crosses.take(np.flatnonzero(listed))), object)
    # Rows are packed in groups of similar length. Otherwise one long row would widen them all.
    powers = np.frexp(lengths)[1]
    for power in np.unique(powers[~listed]).tolist():
        rows = np.flatnonzero(~listed & (powers == power))
        stored[rows] = np.array(to_bytes(crosses.take(rows).sets(8 << power)), object)
    return list(stored)


def _worth_listing(lengths: Ints, counts: Ints) -> Bools:
    """Which sets to store as lists, given their bitsets' bytes and their numbers of members."""
    return (lengths > np.maximum(_MEMBER.itemsize * counts, _SHORT_BITSET_BYTES)) & (
        lengths <= _LONG_BITSET_BYTES
    )


def _lists(crosses: Crosses) -> list[bytes]:
    joined = crosses.members.astype(_MEMBER).tobytes()
    starts = _MEMBER.itemsize * crosses.offsets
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
