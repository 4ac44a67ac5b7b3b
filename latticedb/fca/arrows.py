"""The arrow relations, and with them the objects and attributes that a lattice needs.

An object has a down arrow to an attribute if it lacks it, and every object with more attributes has
it. Up arrows are the dual. Ganter and Wille, "Formal Concept Analysis", Springer, 1999.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools
from latticedb.fca.bitsets import distinct, pack, unpack


class Arrows(NamedTuple):
    """Pairs of an object and an attribute. A double arrow is in both."""

    down: frozenset[tuple[str, str]]
    up: frozenset[tuple[str, str]]


def down_arrows(matrix: Bools) -> Bools:
    """Return where the down arrows are, as a matrix of the same shape.

    A row without any is reducible, which means that it is the intersection of larger rows.
    """
    rows, row_indices = distinct(pack(matrix))
    crosses = unpack(rows, matrix.shape[1])
    columns = pack(crosses.T)
    arrows = np.empty_like(rows)
    for at, row in enumerate(rows):
        # Intersecting the row's columns tests 64 other rows with each word.
        extent = np.bitwise_and.reduce(columns[crosses[at]], keepdims=True)
        larger = unpack(extent, len(rows))[0]
        larger[at] = False
        arrows[at] = np.bitwise_and.reduce(rows[np.flatnonzero(larger)]) & ~row
    return unpack(arrows[row_indices], matrix.shape[1])


def first_occurrences(matrix: Bools) -> Bools:
    """Return a mask of the rows that do not repeat an earlier row."""
    firsts = np.unique(distinct(pack(matrix))[1], return_index=True)[1]
    return np.isin(np.arange(len(matrix)), firsts)
