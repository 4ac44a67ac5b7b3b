"""How much a concept depends on particular objects, bounded after Buzmakov, Kuznetsov and Napoli.

Stability is the share of the extent's subsets that still give the same intent. Counting them is
#P-complete, but a subset fails exactly when it lies within a successor's extent.

Their paper is "Scalable estimates of concept stability", ICFCA 2014.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Floats, owners
from latticedb.fca.bordat import successors
from latticedb.fca.context import Context


class Stability(NamedTuple):
    """`delta` is the fewest objects lost in one step down: infinite at the bottom.

    Rank by it first, since both bounds round to 1 once it passes 53.
    """

    lower: Floats
    upper: Floats
    delta: Floats


def stability_bounds(context: Context, intents: Bitsets) -> Stability:
    """Bounds for each concept, from all of its successors, even those that an iceberg omits."""
    below = successors(context, intents)
    parents = owners(below.offsets)
    lost = (context.supports(intents)[parents] - below.supports).astype(float)
    delta = np.full(len(intents), np.inf)
    np.minimum.at(delta, parents, lost)
    failing = np.bincount(parents, weights=np.exp2(-lost), minlength=len(intents))
    return Stability(np.maximum(0.0, 1.0 - failing), 1.0 - np.exp2(-delta), delta)
