"""How the classes are spread over concepts' extents."""

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.compiled import kernel
from latticedb.fca.bitsets import ONE, lowest, pack
from latticedb.fca.context import Context, intersect


def class_counts(context: Context, intents: Bitsets, classes: Ints, class_count: int) -> Ints:
    """Intents × classes: the objects of each class in each extent. Class -1 is not counted."""
    counted = pack((classes >= 0)[None])[0]
    return _count(np.ascontiguousarray(intents), context.columns, counted, classes, class_count)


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
