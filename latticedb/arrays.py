"""The array types that cross module boundaries, and ragged arrays.

A ragged array keeps rows of different lengths as one array of items, and the offsets at which rows
start: row i is items[offsets[i] : offsets[i + 1]].
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]

Bitsets: TypeAlias = NDArray[np.uint64]
"""One set a row: member i is bit i % 64 of word i // 64."""

Grey: TypeAlias = NDArray[np.uint8]
"""An image, rows × columns, from 0 (black) to 255 (white)."""
Pixels: TypeAlias = NDArray[np.uint8]
"""An image that is either `Grey`, or rows × columns × red, green and blue."""


def offsets_of(degrees: Sequence[int] | Ints) -> Ints:
    """Return the offsets of a ragged array whose rows have these lengths."""
    return np.concatenate([[0], np.cumsum(degrees, dtype=np.int64)])


def owners(offsets: Ints) -> Ints:
    """Return, for each item of a ragged array, the index of the row that holds it."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def select(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Take some rows of a ragged array.

    Returns the offsets of the smaller array, and the index of each of its items in the original
    one.
    """
    degrees = offsets[rows + 1] - offsets[rows]
    chosen = offsets_of(degrees)
    return chosen, np.arange(chosen[-1]) + np.repeat(offsets[rows] - chosen[:-1], degrees)


def first_of_equal_rows(rows: Floats) -> Ints:
    """The indices that `np.unique(rows, axis=0)` would keep, several times as fast."""
    order = np.lexsort(rows.T[::-1])
    ordered = rows[order]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    return order[is_first]
