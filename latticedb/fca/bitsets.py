"""Bitsets: sets of objects or attributes, stored as rows of 64-bit words.

Member i is bit i % 64 of word i // 64, which kernels write as `i & 63` and `i >> 6`. A kernel
(a function that Numba compiles, see `compiled`) visits the members of a word by taking
`lowest(rest)`, and then clearing that bit with `rest &= rest - ONE`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.compiled import flat, instruction, tiered
from latticedb.fca.crosses import Crosses

WORD = np.dtype("<u8")
# In a kernel, mixing an unsigned word with a plain integer would give a float.
ZERO = np.uint64(0)
ONE = np.uint64(1)


def word_count(width: int) -> int:
    """Return how many words a set of up to `width` members takes, which is at least one."""
    return max(1, -(-width // 64))


def pack(members: Bools) -> Bitsets:
    """Turn a boolean matrix, sets × members, into bitsets, sets × words."""
    count, width = members.shape
    packed = np.zeros((count, 8 * word_count(width)), np.uint8)
    packed[:, : -(-width // 8)] = np.packbits(members, axis=1, bitorder="little")
    return packed.view(WORD)


def unpack(sets: Bitsets, width: int) -> Bools:
    """Turn bitsets into a boolean matrix of sets × `width` members."""
    octets = np.ascontiguousarray(sets).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=width, bitorder="little").view(np.bool_)


def sizes(sets: Bitsets) -> Ints:
    """Count the members of each set."""
    counts: Ints = np.bitwise_count(sets).sum(axis=1, dtype=np.int64)
    return counts


@tiered(steps=lambda rows: rows.size + sizes(rows).sum())
def transpose(rows: Bitsets, width: int) -> tuple[Bitsets, Bitsets]:
    """Transpose a bit matrix. Returns its `width` columns, and the set of all row indices."""
    words = max(1, (len(rows) + 63) >> 6)
    columns = np.zeros((width, words), np.uint64)
    all_objects = np.zeros(words, np.uint64)
    for row in range(len(rows)):
        bit = ONE << np.uint64(row & 63)
        all_objects[row >> 6] |= bit
        for at in range(rows.shape[1]):
            rest = rows[row, at]
            while rest:
                flat(columns)[(64 * at + lowest(rest)) * words + (row >> 6)] |= bit
                rest &= rest - ONE
    return columns, all_objects


def distinct(sets: Bitsets) -> tuple[Bitsets, Ints]:
    """Return the distinct sets, and for each input row the index of its set among them.

    The order of the distinct sets does not depend on the order of the input.
    """
    _, first, inverse = np.unique(_as_strings(sets), return_index=True, return_inverse=True)
    return sets[first], inverse


def named(sets: Bitsets, names: Sequence[str]) -> list[tuple[str, ...]]:
    """The names of each set's members."""
    return Crosses.of_sets(sets).named(names)


def to_bytes(sets: Bitsets) -> list[bytes]:
    """Return each set's bytes without trailing zeros, so that new attributes do not change them."""
    return _as_strings(sets).tolist()  # type: ignore[no-any-return]


def from_bytes(sets: Sequence[bytes], width: int) -> Bitsets:
    """The inverse of `to_bytes`, for sets of up to `width` members."""
    words = word_count(width)
    return np.array(sets, dtype=f"S{8 * words}").view(WORD).reshape(len(sets), words)


def to_integers(sets: Bitsets) -> list[int]:
    """Return each set as a Python integer, for searches that take one set at a time."""
    return [int.from_bytes(bits, "little") for bits in to_bytes(sets)]


def from_integers(sets: Iterable[int], width: int) -> Bitsets:
    return from_bytes([one.to_bytes(8 * word_count(width), "little") for one in sets], width)


def _as_strings(sets: Bitsets) -> np.ndarray[Any, np.dtype[np.bytes_]]:
    """View each set as one byte string, which NumPy sorts and compares as a whole."""
    return np.ascontiguousarray(sets).view(f"S{8 * sets.shape[1]}")[:, 0]


def _word_intrinsic(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Define a Numba intrinsic from a word to an integer. `emit(builder, word, true)` writes it."""

    def definition(typing_context: Any, word: Any) -> Any:
        from numba import boolean, int64, uint64

        return int64(uint64), lambda context, builder, _, args: emit(
            builder, args[0], context.get_constant(boolean, True)
        )

    return definition


@instruction(_word_intrinsic(lambda builder, word, _: builder.ctpop(word)))
def popcount(word: Any) -> int:
    """The number of members in a word."""
    return int(word).bit_count()


@instruction(_word_intrinsic(lambda builder, word, true: builder.cttz(word, true)))
def lowest(word: Any) -> int:
    """The index of the lowest set bit. The word must not be zero."""
    return (int(word) & -int(word)).bit_length() - 1


@instruction(
    _word_intrinsic(
        lambda builder, word, true: builder.sub(word.type(63), builder.ctlz(word, true))
    )
)
def highest(word: Any) -> int:
    """The index of the highest set bit. The word must not be zero."""
    return int(word).bit_length() - 1


LANES = 16
"""How many words `matching` compares at once."""
_LANE_BITS = ONE << np.arange(LANES, dtype=np.uint64)


def _vector_comparison(typing_context: Any, words: Any, start: Any, care: Any, value: Any) -> Any:
    """Define `matching` in LLVM, which picks whatever vector instructions the processor has."""
    from llvmlite import ir
    from numba import int64, uint64

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer, start, care, value = args
        vector = ir.VectorType(ir.IntType(64), LANES)

        def repeated(word: Any) -> Any:
            first = builder.insert_element(vector(None), word, start.type(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

        address = builder.bitcast(builder.gep(pointer, [start]), vector.as_pointer())
        masked = builder.and_(builder.load(address, align=8), repeated(care))
        flags = builder.icmp_unsigned("==", masked, repeated(value))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), vector.element)

    return uint64(words, int64, uint64, uint64), emit


@instruction(_vector_comparison)
def matching(words: Any, start: int, care: np.uint64, value: np.uint64) -> np.uint64:
    """Test `word & care == value` for `LANES` words at once, from `words[start]` on.

    Bit i of the result is set if the test holds for `words[start + i]`.
    """
    lanes: np.uint64 = _LANE_BITS.dot(words[start : start + LANES] & care == value)
    return lanes
