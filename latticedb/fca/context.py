"""A formal context, its two derivation operators, and counts over extents.

The terms are those of Ganter and Wille, "Formal Concept Analysis", Springer, 1999.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import compress
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latticedb.arrays import Bitsets, Bools, Ints, owners
from latticedb.compiled import kernel, tiered
from latticedb.errors import InputError, NotFoundError
from latticedb.fca.arrows import Arrows, down_arrows, first_occurrences
from latticedb.fca.bitsets import ONE, lowest, named, pack, popcount, sizes, transpose, unpack
from latticedb.fca.crosses import Cells, Crosses, alike, bitsets_of, count_of, matrix_of, rows_of
from latticedb.fca.ids import name_digests
from latticedb.fca.incidence import Incidence, arrange

if TYPE_CHECKING:
    import pandas as pd

# The most words of extents, or of a sparse context's columns, that are held at once: 32 MB.
_WORDS_AT_ONCE = 1 << 22
# A notebook shows this many rows and columns of a cross table, which is about a screen.
_NOTEBOOK_TABLE_SIZE = 60


class Context:
    """Which objects (rows) have which attributes (columns). Equal tables make equal contexts.

    Sets of objects or of attributes are `Bitsets`: uint64 arrays with one set a row, in which
    member i is bit i % 64 of word i // 64. `attribute_set` and `object_set` make them from names.

    Args:
        matrix: Objects × attributes, holding true and false or 1 and 0. A DataFrame brings its own
            names. A SciPy sparse matrix stays sparse.
        objects: A distinct name for each row. Without any, rows are numbered from 1.
        attributes: A distinct name for each column. Without any, columns are numbered from 1.
        copy: False shares an array of booleans instead of copying it. Never change it afterwards.

    Raises:
        InputError: If the matrix is no such table, or the names do not fit it.
    """

    def __init__(
        self,
        matrix: ArrayLike | Crosses,
        objects: Iterable[object] | None = None,
        attributes: Iterable[object] | None = None,
        *,
        copy: bool = True,
    ) -> None:
        self.cells: Cells
        self._arranged: tuple[int, Incidence] | None = None
        if isinstance(matrix, Crosses):
            if attributes is None:
                raise InputError(
                    "Crosses do not tell how many attributes there are. Pass the attributes too."
                )
            attributes = tuple(attributes)
            self.cells = matrix.checked(len(attributes))
            self.shape = matrix.height, len(attributes)
        else:
            self.cells, self.shape = _cells(matrix, copy)
        rows, columns = getattr(matrix, "axes", (None, None))  # a DataFrame has names
        objects = rows if objects is None else objects
        attributes = columns if attributes is None else attributes
        if objects is not None:
            self.objects = _names("object", objects, self.shape[0])
        self.attributes = _names("attribute", attributes, self.shape[1])

    def __repr__(self) -> str:
        return f"<Context: {len(self.objects)} objects × {len(self.attributes)} attributes>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return NotImplemented
        return self is other or (
            self.attributes == other.attributes
            and alike(self.cells, other.cells)
            and self.objects == other.objects
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.attributes))

    def _repr_html_(self) -> str:
        """For notebooks: the cross table, or its first rows and columns."""
        corner = self.subcontext(
            self.objects[:_NOTEBOOK_TABLE_SIZE], self.attributes[:_NOTEBOOK_TABLE_SIZE]
        ).to_frame()
        table = corner.map(lambda cross: "×" if cross else "").to_html()
        return f"{table}<p>{len(self.objects):,} objects × {len(self.attributes):,} attributes</p>"

    def to_frame(self) -> pd.DataFrame:
        """A DataFrame of booleans, with the objects as its index. `Context(frame)` reads it."""
        import pandas as pd

        return pd.DataFrame(self.matrix.copy(), list(self.objects), list(self.attributes))

    def intent_of(self, objects: Iterable[str]) -> tuple[str, ...]:
        """The attributes that all these objects have.

        Args:
            objects: One name or several. An unknown one raises `NotFoundError`.
        """
        return named(self.intents(self.object_set(objects)), self.attributes)[0]

    def extent_of(self, attributes: Iterable[str]) -> tuple[str, ...]:
        """The objects that have all these attributes.

        Args:
            attributes: One name or several. An unknown one raises `NotFoundError`.
        """
        return named(self.extents(self.attribute_set(attributes)), self.objects)[0]

    def subcontext(
        self, objects: Iterable[str] | None = None, attributes: Iterable[str] | None = None
    ) -> Context:
        """Some rows and columns, in this context's order.

        Args:
            objects, attributes: The names to keep; by default, all.
        """
        rows = self.all_objects if objects is None else self.object_set(objects)
        columns = self.all_attributes if attributes is None else self.attribute_set(attributes)
        height, width = self.shape
        return self._keeping(unpack(rows, height)[0], unpack(columns, width)[0])

    def dual(self) -> Context:
        """Objects and attributes change places, which turns the lattice upside down."""
        cells = self._sparse_columns if isinstance(self.cells, Crosses) else self.cells.T
        return Context(cells, self.attributes, self.objects)

    def clarified(self) -> Context:
        """Of equal rows, and of equal columns, only the first. The lattice keeps its shape."""
        return self._keeping(first_occurrences(self.matrix), first_occurrences(self.matrix.T))

    def reduced(self) -> Context:
        """Clarified, and without rows or columns that are intersections of others.

        It is the smallest context whose lattice has this shape.
        """
        clarified = self.clarified()
        rows = down_arrows(clarified.matrix).any(axis=1)
        columns = down_arrows(clarified.matrix.T).any(axis=1)
        return clarified._keeping(np.asarray(rows), np.asarray(columns))

    def arrows(self) -> Arrows:
        """The arrow relations `down` and `up`, as sets of (object, attribute).

        The object lacks the attribute. Down: every object with a larger intent has it. Up: the
        object has every attribute with a larger extent.
        """
        down, up = (
            frozenset((self.objects[g], self.attributes[m]) for g, m in np.argwhere(found).tolist())
            for found in (down_arrows(self.matrix), down_arrows(self.matrix.T).T)
        )
        return Arrows(down, up)

    def _keeping(self, rows: Bools, columns: Bools) -> Context:
        cells = rows_of(self.cells, np.flatnonzero(rows))
        if isinstance(cells, Crosses):
            cells = cells.renumbered(np.where(columns, np.cumsum(columns) - 1, -1))
        else:
            cells = cells[:, columns]
        return Context(cells, compress(self.objects, rows), compress(self.attributes, columns))

    @cached_property
    def objects(self) -> tuple[str, ...]:
        """The objects' names. Numbering waits until asked: it can take as long as a small build."""
        return _names("object", None, self.shape[0])

    @cached_property
    def matrix(self) -> Bools:
        """Objects × attributes, read-only. Of a vast sparse context, it raises `LimitError`."""
        return matrix_of(self.cells, self.shape[1])

    @cached_property
    def crosses(self) -> Crosses:
        """Object i has the attributes `members[offsets[i] : offsets[i + 1]]`, as rising places."""
        return Crosses.of(self.cells)

    @cached_property
    def row_sizes(self) -> Ints:
        """How many attributes each object has."""
        return self.cells.sizes if isinstance(self.cells, Crosses) else sizes(self.rows)

    @cached_property
    def _name_digests(self) -> NDArray[np.uint64]:
        return name_digests(self.attributes)

    @cached_property
    def _sparse_columns(self) -> Crosses:
        return self.crosses.transposed(self.shape[1])

    @cached_property
    def _is_sparse(self) -> bool:
        """Whether `rows` and `columns` would be large, and larger than the lists."""
        words = self.shape[0] * self.shape[1] // 64
        return words > _WORDS_AT_ONCE and words > count_of(self.cells)

    @cached_property
    def rows(self) -> Bitsets:
        """Each object's attributes."""
        cells = self.cells
        return bitsets_of(cells, self.shape[1]) if isinstance(cells, Crosses) else pack(cells)

    @cached_property
    def columns(self) -> Bitsets:
        """Each attribute's objects."""
        if isinstance(self.cells, Crosses):
            return bitsets_of(self._sparse_columns, self.shape[0])
        return transpose(self.rows, len(self.attributes))[0]

    @cached_property
    def all_objects(self) -> Bitsets:
        """The set of all objects, as one row."""
        return pack(np.ones((1, self.shape[0]), bool))

    @cached_property
    def all_attributes(self) -> Bitsets:
        """The set of all attributes, as one row."""
        return pack(np.ones((1, len(self.attributes)), bool))

    def arranged(self, min_support: int) -> Incidence:
        """The context as Bordat's kernels read it. The last one is kept.

        Args:
            min_support: Attributes with fewer objects are left out.
        """
        last = self._arranged
        if last is None or last[0] != min_support:
            last = self._arranged = min_support, arrange(self.cells, self.shape, min_support)
        return last[1]

    def attribute_set(self, names: Iterable[str]) -> Bitsets:
        """The set of these attributes, as one row.

        Args:
            names: One name or several. An unknown one raises `NotFoundError`.
        """
        return _subset("attribute", self.attributes, names)

    def object_set(self, names: Iterable[str]) -> Bitsets:
        """The set of these objects, as one row.

        Args:
            names: One name or several. An unknown one raises `NotFoundError`.
        """
        return _subset("object", self.objects, names)

    def extents(self, intents: Bitsets) -> Bitsets:
        """For each set of attributes, the objects that have them all.

        Args:
            intents: Sets of attributes, one a row. They need not be closed.
        """
        parts = self._with_columns(self.checked(intents))
        return _concatenated([_derive(*part, self.all_objects[0]) for part in parts])

    def intents(self, extents: Bitsets) -> Bitsets:
        """For each set of objects, the attributes that they all have.

        Args:
            extents: Sets of objects, one a row. They need not be closed.
        """
        sets = _checked(extents, self.all_objects, "object", "intent_of")
        if not self._is_sparse:
            return _derive(sets, self.rows, self.all_attributes[0])
        # Start from all attributes. Intersect with the row of an object that lacks some of them,
        # and repeat until every object has them all.
        intents = np.repeat(self.all_attributes, len(sets), axis=0)
        open_rows = np.arange(len(sets))
        lacking = sets
        while (is_open := lacking.any(axis=1)).any():
            objects = _first_members(lacking)[is_open]
            open_rows = open_rows[is_open]
            intents[open_rows] &= self.crosses.take(objects).sets(self.shape[1])
            lacking = sets[open_rows] & ~self.extents(intents[open_rows])
        return intents

    def closures(self, sets: Bitsets) -> Bitsets:
        """For each set of attributes, the least intent that holds it.

        Args:
            sets: Sets of attributes, one a row.
        """
        sets = self.checked(sets)
        parts = np.array_split(sets, 1 + len(sets) * self.all_objects.size // _WORDS_AT_ONCE)
        return np.concatenate([self.intents(self.extents(part)) for part in parts])

    def supports(self, intents: Bitsets) -> Ints:
        """For each set of attributes, how many objects have them all, as int64.

        Args:
            intents: Sets of attributes, one a row. They need not be closed.
        """
        parts = self._with_columns(self.checked(intents))
        return _concatenated([_supports(*part, self.all_objects[0]) for part in parts])

    def checked(self, intents: Bitsets) -> Bitsets:
        return _checked(intents, self.all_attributes, "attribute", "extent_of")

    def _with_columns(self, intents: Bitsets) -> Iterable[tuple[Bitsets, Bitsets]]:
        """Split the intents into batches, each paired with the columns that its bits refer to.

        A dense context gives one batch with all columns. A sparse one packs only the columns that a
        batch uses, and renumbers the batch's attributes to match.
        """
        if not self._is_sparse:
            return [(intents, self.columns)]
        sets = Crosses.of_sets(intents)
        # A set with one attribute more than the longest row has no object, whatever else it holds.
        ranks = np.arange(len(sets.members)) - sets.offsets[owners(sets.offsets)]
        return self._renumbered(sets.where(ranks <= self.row_sizes.max()))

    def _renumbered(self, sets: Crosses) -> Iterator[tuple[Bitsets, Bitsets]]:
        """Yield the batches of `_with_columns`, halving the sets until their columns fit."""
        used, places = np.unique(sets.members, return_inverse=True)
        if sets.height > 1 and len(used) * self.all_objects.size > _WORDS_AT_ONCE:
            for half in np.array_split(np.arange(sets.height), 2):
                yield from self._renumbered(sets.take(half))
        else:
            columns = self._sparse_columns.take(used.astype(np.int64)).sets(self.shape[0])
            yield Crosses(sets.offsets, places.astype(np.int32)).sets(len(used)), columns


def class_counts(context: Context, intents: Bitsets, classes: Ints, class_count: int) -> Ints:
    """Intents × classes: the objects of each class in each extent. Class -1 is not counted."""
    counted = pack((classes >= 0)[None])[0]
    parts = context._with_columns(np.ascontiguousarray(intents))
    return _concatenated([_count_classes(*part, counted, classes, class_count) for part in parts])


def _concatenated(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _first_members(sets: Bitsets) -> Ints:
    """The first member of each set that has one."""
    at = (sets != 0).argmax(axis=1)
    words = sets[np.arange(len(sets)), at]
    trailing_zeros = np.bitwise_count(~words & (words - ONE))
    return np.asarray(64 * at + trailing_zeros, np.int64)


def _checked(sets: Bitsets, everything: Bitsets, kind: str, by_name: str) -> Bitsets:
    """Validate a caller's bitsets, since a stray bit would make a kernel read out of bounds."""
    if not (isinstance(sets, np.ndarray) and sets.dtype == np.uint64 and sets.ndim == 2):
        raise InputError(
            f"This takes sets of {kind}s as bits, which `{kind}_set` makes. "
            f"For names, there is `{by_name}`."
        )
    if sets.shape[1] != everything.shape[1] or (sets[:, -1] & ~everything[0, -1]).any():
        raise InputError(f"These are not sets of this context's {kind}s: use its `{kind}_set`.")
    return np.ascontiguousarray(sets)


def _cells(matrix: Any, copy: bool) -> tuple[Cells, tuple[int, int]]:
    """Validate a dense or SciPy sparse matrix. Returns the cells and their shape."""
    sparse = hasattr(matrix, "tocoo")  # importing SciPy to ask would cost every command time
    try:
        cells: Any = matrix.tocoo(copy=True) if sparse else np.asarray(matrix)
    except ValueError as error:
        raise InputError("The rows of a context must all have the same length.") from error
    if cells.ndim != 2:
        raise InputError(f"A context is a table of objects × attributes, not {cells.ndim}-D.")
    height, width = cells.shape
    if sparse:
        cells.sum_duplicates()
        cells.eliminate_zeros()
        for at in np.flatnonzero(cells.data != 1)[:1]:
            raise _not_binary(cells.row[at], cells.col[at], cells.data.item(at))
        return Crosses.of_pairs(cells.row, cells.col, height), (height, width)
    if cells.dtype != bool and len(odd := np.argwhere(~_is_binary(cells))):
        row, column = odd[0]
        raise _not_binary(row, column, cells.item(row, column))
    own = np.array(cells, dtype=bool, order="C", copy=copy or None).view()
    own.flags.writeable = False  # the bitsets are made from it once
    return own, (height, width)


def _not_binary(row: int, column: int, cell: object) -> InputError:
    return InputError(
        f"Row {row + 1}, column {column + 1} holds {cell!r}: "
        "a context holds only true and false, or 1 and 0."
    )


def _is_binary(cells: NDArray[Any]) -> Bools:
    if cells.dtype != object:
        return np.asarray((cells == 0) | (cells == 1))
    # One by one, since pandas' missing value is neither equal nor unequal to anything.
    test = np.vectorize(lambda cell: isinstance(cell, Number | np.bool_) and cell in (0, 1), [bool])
    return np.asarray(test(cells))


def _names(kind: str, given: Iterable[object] | None, count: int) -> tuple[str, ...]:
    if not isinstance(given, Iterable | None):
        raise InputError(f"The {kind}s' names are a list, not {given!r}.")
    names = tuple(map(str, range(1, count + 1) if given is None else given))
    if len(names) != count:
        raise InputError(f"The context has {count} {kind}s but {len(names)} {kind} names.")
    if len(set(names)) != count:
        [(name, times)] = Counter(names).most_common(1)
        raise InputError(f"{times} {kind}s are named {name!r}: give each its own name.")
    return names


def _subset(kind: str, names: Sequence[str], chosen: Iterable[str]) -> Bitsets:
    """Return the `chosen` names as a one-row bitset over `names`. `kind` is for error messages."""
    given = [chosen] if isinstance(chosen, str) or not isinstance(chosen, Iterable) else [*chosen]
    if odd := [name for name in given if not isinstance(name, str)]:
        raise InputError(f"An {kind} is given by its name, which is text: not {odd[0]!r}.")
    wanted = set(given)
    if missing := wanted.difference(names):
        near = get_close_matches(min(missing), names, n=3, cutoff=0)
        hint = f" The nearest: {', '.join(map(repr, near))}." if near else ""
        raise NotFoundError(f"There is no {kind} named {min(missing)!r}.{hint}")
    return pack(np.array([[name in wanted for name in names]], dtype=bool))


@kernel
def intersect(members: Bitsets, sets: Bitsets, everything: Bitsets, common: Bitsets) -> None:
    """Write to `common` the intersection of the `sets` that one row of `members` picks."""
    for word in range(len(common)):
        common[word] = everything[word]
    for at in range(len(members)):
        rest = members[at]
        while rest:
            member = 64 * at + lowest(rest)
            rest &= rest - ONE
            for word in range(len(common)):
                common[word] &= sets[member, word]


@tiered(
    steps=lambda members, sets, everything: members.size + sizes(members).sum() * len(everything)
)
def _derive(members: Bitsets, sets: Bitsets, everything: Bitsets) -> Bitsets:
    """Apply a derivation operator: intersect the `sets` that each row of `members` picks."""
    derived = np.empty((len(members), len(everything)), np.uint64)
    for row in range(len(members)):
        intersect(members[row], sets, everything, derived[row])
    return derived


@tiered(steps=lambda intents, everything: (len(intents) + sizes(intents).sum()) * len(everything))
def _supports(intents: Bitsets, columns: Bitsets, everything: Bitsets) -> Ints:
    supports = np.zeros(len(intents), np.int64)
    extent = np.empty_like(everything)
    for row in range(len(intents)):
        intersect(intents[row], columns, everything, extent)
        for word in range(len(extent)):
            supports[row] += popcount(extent[word])
    return supports


@tiered(steps=lambda intents, columns, classes: len(intents) * (columns.size + len(classes) // 4))
def _count_classes(
    intents: Bitsets, columns: Bitsets, counted: Bitsets, classes: Ints, class_count: int
) -> Ints:
    counts = np.zeros((len(intents), class_count), np.int64)
    extent = np.empty_like(counted)
    for row in range(len(intents)):
        intersect(intents[row], columns, counted, extent)
        for word in range(len(extent)):
            rest = extent[word]
            while rest:
                counts[row, classes[64 * word + lowest(rest)]] += 1
                rest &= rest - ONE
    return counts
