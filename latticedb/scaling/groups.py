"""Groups of objects that the cuts made so far cannot tell apart."""

import numpy as np

from latticedb.arrays import Ints


def mixed_groups(rows: Ints, keys: Ints, classes: Ints) -> tuple[Ints, Ints]:
    """The rows whose key more than one class shares, sorted by it, and each one's group from 0."""
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    first = np.diff(keys, prepend=-1) != 0
    starts, own = np.flatnonzero(first), classes[rows]
    mixed = np.minimum.reduceat(own, starts) < np.maximum.reduceat(own, starts)
    kept = mixed[np.cumsum(first) - 1]
    return rows[kept], np.cumsum(first[kept]) - 1
