"""Rows of different lengths, kept as one array of items and the offsets at which rows start."""

from collections.abc import Sequence

import numpy as np

from latticedb.arrays import Ints


def offsets_of(degrees: Sequence[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(degrees, dtype=np.int64)])


def owners(offsets: Ints) -> Ints:
    """For each item, its row."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def select(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen rows alone, and where their items lie among all items."""
    degrees = offsets[rows + 1] - offsets[rows]
    chosen = offsets_of(degrees)
    return chosen, np.arange(chosen[-1]) + np.repeat(offsets[rows] - chosen[:-1], degrees)
