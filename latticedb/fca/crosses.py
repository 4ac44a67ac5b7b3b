"""Sparse boolean matrices in compressed sparse row (CSR) form.

A *cross* is a true cell of a context, as in a cross table. Only the crosses take memory.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Bools, Ints, offsets_of, owners, select
from latticedb.errors import InputError, LimitError

MAX_DENSE_BYTES = 500_000_000
"""The largest dense table that a sparse context may be expanded into."""
# A cell of a matrix takes one byte and a listed cross four. With more cells than this for each
# cross, a matrix would take over four times the room of lists, which outweighs its speed.
_SPARSE_CELLS_PER_CROSS = 16

T = TypeVar("T")


class Crosses(NamedTuple):
    """A boolean matrix in CSR form, which does not store its own width.

    The true columns of row i are `members[offsets[i] : offsets[i + 1]]`, in rising order.
    """

    offsets: Ints
    members: NDArray[np.int32]

    @classmethod
    def of(cls, cells: Cells) -> Crosses:
        if isinstance(cells, Crosses):
            return cells
        return cls._of_places(np.flatnonzero(cells), *cells.shape)

    @classmethod
    def of_sets(cls, sets: Bitsets) -> Crosses:
        return cls._of_places(places_in(sets), len(sets), 64 * sets.shape[1])

    @classmethod
    def of_pairs(
        cls, rows: NDArray[np.integer], members: NDArray[np.integer], height: int
    ) -> Crosses:
        """Build from each cross's row and column. The pairs may be in any order, and may repeat."""
        width = int(members.max(initial=0)) + 1
        places = np.multiply(rows, width, dtype=np.int64)
        places += members
        places.sort()
        if (repeats := np.flatnonzero(places[1:] == places[:-1])).size:
            places = np.delete(places, repeats)
        return cls._of_places(places, height, width)

    @classmethod
    def of_lists(cls, lists: Sequence[Sequence[int]]) -> Crosses:
        rows = np.repeat(np.arange(len(lists)), np.fromiter(map(len, lists), np.int64))
        return cls.of_pairs(rows, np.fromiter(chain.from_iterable(lists), np.int64), len(lists))

    @classmethod
    def _of_places(cls, places: NDArray[np.integer], height: int, width: int) -> Crosses:
        """Build from the sorted indices of the crosses in the flattened matrix."""
        starts = np.arange(height + 1) * width
        offsets = np.searchsorted(places, starts)
        members = np.repeat(-starts[:-1], np.diff(offsets))
        members += places
        return cls(offsets, members.astype(np.int32))

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    def checked(self, width: int) -> Crosses:
        """Return self if it is well formed and fits `width` attributes. Kernels check no index."""
        if not self._is_well_formed():
            raise InputError("These are not the crosses of a context: take `Context.crosses`.")
        if self.members.max(initial=-1) >= width:
            raise InputError(
                f"The crosses reach attribute {self.members.max() + 1}, "
                f"but only {width} attributes are named."
            )
        return self

    def _is_well_formed(self) -> bool:
        offsets, members = self
        if not all(isinstance(part, np.ndarray) and part.ndim == 1 for part in self):
            return False
        if offsets.dtype.kind != "i" or members.dtype.kind != "i" or not len(offsets):
            return False
        if offsets[0] != 0 or offsets[-1] != len(members) or (self.sizes < 0).any():
            return False
        # A member may be no greater than the one before it only where a row starts.
        in_order = np.ones(len(members) + 1, bool)
        in_order[1:-1] = members[1:] > members[:-1]
        in_order[offsets] = True
        return bool(in_order.all() and members.min(initial=0) >= 0)

    def equals(self, other: Crosses) -> bool:
        return np.array_equal(self.offsets, other.offsets) and np.array_equal(
            self.members, other.members
        )

    def take(self, rows: Ints) -> Crosses:
        offsets, items = select(self.offsets, rows)
        return Crosses(offsets, self.members[items])

    def where(self, kept: Bools) -> Crosses:
        """The same rows, with only the crosses that are `kept`."""
        return Crosses(np.searchsorted(np.flatnonzero(kept), self.offsets), self.members[kept])

    def renumbered(self, numbers: NDArray[np.integer]) -> Crosses:
        """Move column m to `numbers[m]`, or drop it if that is negative."""
        rest = self.where(numbers[self.members] >= 0)
        return Crosses.of_pairs(owners(rest.offsets), numbers[rest.members], self.height)

    def transposed(self, width: int) -> Crosses:
        return Crosses.of_pairs(self.members, owners(self.offsets), width)

    def matrix(self, width: int) -> Bools:
        if _is_sparse(self.height * width, len(self.members)):
            _require_room(self.height, width, cells_per_byte=1)
        matrix = np.zeros((self.height, width), bool)
        matrix[owners(self.offsets), self.members] = True
        matrix.flags.writeable = False
        return matrix

    def cells(self, width: int) -> Cells:
        """These lists if the context is sparse, and else its matrix, which is quicker to use."""
        return self if _is_sparse(self.height * width, len(self.members)) else self.matrix(width)

    def sets(self, width: int) -> Bitsets:
        """Return the rows as bitsets over `width` members."""
        words = max(1, -(-width // 64))
        sets = np.zeros(self.height * words, np.uint64)
        bits = np.uint64(1) << (self.members & 63).astype(np.uint64)
        np.add.at(sets, owners(self.offsets) * words + (self.members >> 6), bits)
        return sets.reshape(self.height, words)

    def lists(self) -> Iterator[list[int]]:
        return (self.members[start:end].tolist() for start, end in pairwise(self.offsets.tolist()))

    def named(self, names: Sequence[T]) -> list[tuple[T, ...]]:
        return [tuple([names[member] for member in row]) for row in self.lists()]


Cells: TypeAlias = Bools | Crosses
"""A context's cells, dense or sparse. They stay in the form given until the other is needed."""


def places_in(sets: Bitsets) -> Ints:
    """Return the indices of the set bits, counting through all rows. Zero words are skipped."""
    words = np.flatnonzero(sets != 0)
    octets = sets.ravel()[words].view(np.uint8)
    bits = np.flatnonzero(np.unpackbits(octets, bitorder="little").view(np.bool_))
    return np.asarray(64 * words[bits >> 6] + (bits & 63), np.int64)


def count_of(cells: Cells) -> int:
    """Return the number of crosses."""
    return len(cells.members) if isinstance(cells, Crosses) else int(np.count_nonzero(cells))


def matrix_of(cells: Cells, width: int) -> Bools:
    return cells.matrix(width) if isinstance(cells, Crosses) else cells


def rows_of(cells: Cells, rows: Ints) -> Cells:
    return cells.take(rows) if isinstance(cells, Crosses) else cells[rows]


def stacked(parts: Sequence[Cells], width: int) -> Cells:
    """Stack the parts vertically. A part narrower than `width` is padded with false cells."""
    height = sum(part.height if isinstance(part, Crosses) else len(part) for part in parts)
    if not _is_sparse(height * width, sum(map(count_of, parts))):
        matrices = [matrix_of(part, width) for part in parts]
        return np.vstack([np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in matrices])
    offsets, members = zip(*map(Crosses.of, parts), strict=True)
    return Crosses(offsets_of(np.concatenate([*map(np.diff, offsets)])), np.concatenate(members))


def alike(first: Cells, second: Cells) -> bool:
    """Whether two tables have the same rows, ignoring trailing columns that are empty."""
    if isinstance(first, Crosses) or isinstance(second, Crosses):
        return Crosses.of(first).equals(Crosses.of(second))
    shared = min(first.shape[1], second.shape[1])
    return np.array_equal(first[:, :shared], second[:, :shared]) and not (
        first[:, shared:].any() or second[:, shared:].any()
    )


def bitsets_of(crosses: Crosses, width: int) -> Bitsets:
    """Return the rows as bitsets, or raise `LimitError` if those would take too much memory."""
    _require_room(crosses.height, width, cells_per_byte=8)
    return crosses.sets(width)


def _is_sparse(cells: int, crosses: int) -> bool:
    return cells > _SPARSE_CELLS_PER_CROSS * crosses


def _require_room(height: int, width: int, cells_per_byte: int) -> None:
    if height * width > (limit := MAX_DENSE_BYTES * cells_per_byte):
        raise LimitError(
            f"This needs the context as a full table, and {height:,} × {width:,} cells are past "
            f"the limit of {limit:,}. Keep fewer objects or attributes."
        )
