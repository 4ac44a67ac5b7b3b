"""Merging duplicate rows, as oversampling and bootstrapping make, into one with more weight.

If one duplicate were held out and another learnt from, even an overfitted model would score well.
"""

import numpy as np

from latticedb.arrays import Floats, Ints

_MIN_UNIQUE_COLUMNS = 3
"""Equal rows are merged only if the table has this many columns of nearly unique values."""
_DISTINCT_SHARE = 0.9
"""A column's values are nearly unique if there are at least this many different ones per row."""
_MIN_ROWS = 8
"""Among fewer different rows than this, even a categorical column may have no value twice."""
_SAMPLE_SIZE = 1000
"""The most rows whose values are counted for that test."""


def merge_duplicates(
    features: Floats, targets: Ints | Floats, weights: Floats
) -> tuple[Ints, Floats]:
    """Return the indices of the rows to learn from, and their weights.

    Their order depends on their contents alone. So, where duplicates are merged, a row with the
    weight 3 gives the same model as that row three times over.
    """
    digests = _digests(np.column_stack([features, targets]))
    _, firsts, group_of = np.unique(digests, return_index=True, return_inverse=True)
    if len(firsts) < len(features) and _rarely_equal_by_chance(features[firsts[:_SAMPLE_SIZE]]):
        return firsts, np.bincount(group_of, weights).astype(float)
    order = np.argsort(digests, kind="stable")
    return order, weights[order]


def _digests(matrix: Floats) -> Ints:
    """Return a 64-bit hash of each row, mixed by shifts and a multiplication by 2⁶⁴ / φ."""
    digests = np.zeros(len(matrix), np.uint64)
    for column in matrix.T:
        # Adding zero makes -0.0 and 0.0 the same bits.
        digests ^= (np.nan_to_num(column, nan=np.inf) + 0.0).view(np.uint64)
        digests ^= digests >> np.uint64(32)
        digests *= np.uint64(0x9E3779B97F4A7C15)
        digests ^= digests >> np.uint64(29)
    return digests.view(np.int64)


def _rarely_equal_by_chance(features: Floats) -> bool:
    """Whether these rows vary so much that two equal ones are unlikely to arise by chance."""
    distinct = 1 + np.count_nonzero(np.diff(np.sort(features, axis=0), axis=0) > 0, axis=0)
    unique_columns = np.count_nonzero(distinct >= _DISTINCT_SHARE * len(features))
    return len(features) >= _MIN_ROWS and bool(unique_columns >= _MIN_UNIQUE_COLUMNS)
