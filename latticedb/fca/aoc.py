"""The AOC-poset: the concepts that bear a label, found without the rest of the lattice.

Godin and Mili, "Building and maintaining analysis-level class hierarchies using Galois lattices",
OOPSLA 1993.
"""

import numpy as np

from latticedb.arrays import Bitsets
from latticedb.fca.bitsets import distinct, sizes
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses, bitsets_of


def aoc_intents(context: Context) -> Bitsets:
    """Each object's and each attribute's concept once, by falling support."""
    width = len(context.attributes)
    singles = Crosses.of_pairs(np.arange(width), np.arange(width), width)
    attributes = context.closures(bitsets_of(singles, width))
    intents, _ = distinct(np.vstack([context.rows, attributes]))
    return intents[np.lexsort([sizes(intents), -context.supports(intents)])]


def covering_pairs(intents: Bitsets) -> list[tuple[int, int]]:
    """The Hasse diagram of these distinct concepts alone, as pairs of rows with the upper first."""
    above = np.array([(intents & own == own).all(axis=1) for own in intents], np.float32)
    above = above.reshape(len(intents), len(intents)) - np.eye(len(intents), dtype=np.float32)
    pairs = np.argwhere((above > 0) & (above @ above == 0))
    return [(upper, lower) for upper, lower in pairs.tolist()]
