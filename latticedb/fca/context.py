"""A formal context, its two derivation operators, and counts over extents.

The terms are those of Ganter and Wille, "Formal Concept Analysis", Springer, 1999.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.compiled import kernel
from latticedb.errors import InputError, NotFoundError
from latticedb.fca.bitsets import ONE, lowest, pack, popcount
from latticedb.fca.subcontexts import Incidence, arrange, transpose

_WORDS_AT_ONCE = 1 << 22  # of extents, while closing many sets: 32 MB


class Context:
    """Which objects (rows) have which attributes (columns).

    Sets of objects or of attributes are `Bitsets`: uint64 arrays with one set a row, in which
    member i is bit i % 64 of word i // 64. `attribute_set` and `object_set` make them from names.

    Args:
        matrix: Objects × attributes, holding true and false or 1 and 0. It is copied. A DataFrame
            brings its own names.
        objects: A distinct name for each row. Without any, rows are numbered from 1.
        attributes: A distinct name for each column. Without any, columns are numbered from 1.

    Raises:
        InputError: If the matrix is no such table, or the names do not fit it.
    """

    def __init__(
        self,
        matrix: ArrayLike,
        objects: Iterable[object] | None = None,
        attributes: Iterable[object] | None = None,
    ) -> None:
        self.matrix = _crosses(matrix)
        rows, columns = getattr(matrix, "axes", (None, None))  # a DataFrame has names
        objects = rows if objects is None else objects
        attributes = columns if attributes is None else attributes
        if objects is not None:
            self.objects = _names("object", objects, self.matrix.shape[0])
        self.attributes = _names("attribute", attributes, self.matrix.shape[1])

    def __repr__(self) -> str:
        return f"<Context: {len(self.objects)} objects × {len(self.attributes)} attributes>"

    @cached_property
    def objects(self) -> tuple[str, ...]:
        """The objects' names. Numbering waits until asked: it can take as long as a small build."""
        return _names("object", None, len(self.matrix))

    @cached_property
    def rows(self) -> Bitsets:
        """Each object's attributes."""
        return pack(self.matrix)

    @cached_property
    def columns(self) -> Bitsets:
        """Each attribute's objects."""
        return transpose(self.rows, len(self.attributes))[0]

    @cached_property
    def all_objects(self) -> Bitsets:
        """The set of all objects, as one row."""
        return pack(np.ones((1, len(self.matrix)), bool))

    @cached_property
    def all_attributes(self) -> Bitsets:
        """The set of all attributes, as one row."""
        return pack(np.ones((1, len(self.attributes)), bool))

    @cached_property
    def incidence(self) -> Incidence:
        """The context as Bordat's kernels read it."""
        return arrange(self.rows, self.columns)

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
        return _derive(np.ascontiguousarray(intents), self.columns, self.all_objects[0])

    def intents(self, extents: Bitsets) -> Bitsets:
        """For each set of objects, the attributes that they all have.

        Args:
            extents: Sets of objects, one a row. They need not be closed.
        """
        return _derive(np.ascontiguousarray(extents), self.rows, self.all_attributes[0])

    def closures(self, sets: Bitsets) -> Bitsets:
        """For each set of attributes, the least intent that holds it.

        Args:
            sets: Sets of attributes, one a row.
        """
        parts = np.array_split(sets, 1 + len(sets) * self.columns.shape[1] // _WORDS_AT_ONCE)
        return np.concatenate([self.intents(self.extents(part)) for part in parts])

    def supports(self, intents: Bitsets) -> Ints:
        """For each set of attributes, how many objects have them all, as int64.

        Args:
            intents: Sets of attributes, one a row. They need not be closed.
        """
        return _supports(np.ascontiguousarray(intents), self.columns, self.all_objects[0])


def class_counts(context: Context, intents: Bitsets, classes: Ints, class_count: int) -> Ints:
    """Intents × classes: the objects of each class in each extent. Class -1 is not counted."""
    counted = pack((classes >= 0)[None])[0]
    return _count(np.ascontiguousarray(intents), context.columns, counted, classes, class_count)


def _crosses(matrix: ArrayLike) -> Bools:
    try:
        cells = np.asarray(matrix)
    except ValueError as error:
        raise InputError("The rows of a context must all have the same length.") from error
    if cells.ndim != 2:
        raise InputError(f"A context is a table of objects × attributes, not {cells.ndim}-D.")
    if cells.dtype != bool and len(odd := np.argwhere((cells != 0) & (cells != 1))):
        row, column = odd[0]
        raise InputError(
            f"Row {row + 1}, column {column + 1} holds {cells.item(row, column)!r}: "
            "a context holds only true and false, or 1 and 0."
        )
    crosses = np.array(cells, dtype=bool, order="C")
    crosses.flags.writeable = False  # the bitsets are made from it once
    return crosses


def _names(kind: str, given: Iterable[object] | None, count: int) -> tuple[str, ...]:
    names = tuple(map(str, range(1, count + 1) if given is None else given))
    if len(names) != count:
        raise InputError(f"The context has {count} {kind}s but {len(names)} {kind} names.")
    if len(set(names)) != count:
        [(name, times)] = Counter(names).most_common(1)
        raise InputError(f"{times} {kind}s are named {name!r}: give each its own name.")
    return names


def _subset(kind: str, names: Sequence[str], chosen: Iterable[str]) -> Bitsets:
    wanted = {chosen} if isinstance(chosen, str) else set(chosen)
    if missing := wanted.difference(names):
        near = get_close_matches(min(missing), names, 3, 0)
        raise NotFoundError(
            f"There is no {kind} named {min(missing)!r}. The nearest: {', '.join(map(repr, near))}."
        )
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


@kernel
def _derive(members: Bitsets, sets: Bitsets, everything: Bitsets) -> Bitsets:
    derived = np.empty((len(members), len(everything)), np.uint64)
    for row in range(len(members)):
        intersect(members[row], sets, everything, derived[row])
    return derived


@kernel
def _supports(intents: Bitsets, columns: Bitsets, everything: Bitsets) -> Ints:
    supports = np.zeros(len(intents), np.int64)
    extent = np.empty_like(everything)
    for row in range(len(intents)):
        intersect(intents[row], columns, everything, extent)
        for word in range(len(extent)):
            supports[row] += popcount(extent[word])
    return supports


@kernel
def _count(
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
