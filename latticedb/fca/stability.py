"""Intensional stability: how little a concept depends on particular objects.

Stability is the share of the extent's subsets that still give the same intent. Every other subset
gives a concept further down, so the shares follow from the bottom up.

Where the lattice is too large for that, the successors give bounds, after Buzmakov, Kuznetsov and
Napoli, "Scalable estimates of concept stability", ICFCA 2014.
"""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Floats, Ints, owners
from latticedb.compiled import tiered
from latticedb.errors import LimitError
from latticedb.fca.bitsets import ONE, distinct, lowest, transpose
from latticedb.fca.bordat import successors
from latticedb.fca.context import Context
from latticedb.fca.crosses import places_in, rows_of
from latticedb.fca.diagram import build_diagram

# Stability is exact up to this many concepts, which takes some seconds. The work is quadratic.
MAX_EXACT = 250_000
_WORDS_AT_ONCE = 1 << 22  # of successors' intents in memory together: 32 MB


class Stability(NamedTuple):
    """The stability of some concepts, with one entry for each in every array.

    `lower` and `upper` are bounds, and are equal if the value is exact. Stability often rounds to
    1, so two more measures tell concepts apart. `risk` is 1 - `lower`, computed without that
    rounding. `delta` is the smallest number of objects lost on the way to a successor.
    """

    lower: Floats
    upper: Floats
    risk: Floats
    delta: Floats


def stability(context: Context, intents: Bitsets, max_exact: int = MAX_EXACT) -> Stability:
    """Compute the stability of the concepts with these intents.

    It is exact if at most `max_exact` concepts lie below their join, and is otherwise bounded.
    """
    join = np.bitwise_and.reduce(intents, keepdims=True) & context.all_attributes
    below = Context(
        rows_of(context.cells, places_in(context.extents(join))), None, context.attributes
    )
    try:
        diagram = build_diagram(below, max_concepts=max_exact)
    except LimitError:
        return _bounds_in_batches(context, intents)
    count = len(diagram.supports)
    parents = owners(diagram.offsets)
    concepts_with, _ = transpose(diagram.intents, len(context.attributes))
    risk = _risks(diagram.intents, diagram.supports, concepts_with)
    delta = _smallest_losses(
        count, parents, diagram.supports[parents] - diagram.supports[diagram.children]
    )
    # Equal intents get equal numbers, which leads from each given intent to its row of the diagram.
    _, numbers = distinct(np.vstack([diagram.intents, intents]))
    rows = np.argsort(numbers[:count])[numbers[count:]]
    return Stability(1 - risk[rows], 1 - risk[rows], risk[rows], delta[rows])


def _bounds_in_batches(context: Context, intents: Bitsets) -> Stability:
    """Apply `_bounds` to few enough concepts at a time that their successors fit in memory."""
    # Each successor adds an attribute of its own, which one of the objects has.
    most_successors = np.minimum(
        context.supports(intents) * context.row_sizes.max(), context.shape[1]
    )
    batch_numbers = np.cumsum(most_successors * intents.shape[1]) // _WORDS_AT_ONCE
    batches = np.split(intents, 1 + np.flatnonzero(np.diff(batch_numbers)))
    fields = zip(*(_bounds(context, batch) for batch in batches), strict=True)
    return Stability(*map(np.concatenate, fields))


def _bounds(context: Context, intents: Bitsets) -> Stability:
    """Bound the stability from the successors alone.

    A subset of the extent keeps the intent if, for each successor, it holds an object that the
    successor lacks. These events are positively correlated (Harris's inequality), so the product of
    their probabilities is a lower bound. The least likely event gives an upper bound.
    """
    below = successors(context, intents)
    parents = owners(below.offsets)
    lost = context.supports(intents)[parents] - below.supports
    delta = _smallest_losses(len(intents), parents, lost)
    log_lower = np.bincount(parents, np.log1p(-np.exp2(-lost)), len(intents))
    upper = 1 - np.exp2(-delta)
    return Stability(np.minimum(np.exp(log_lower), upper), upper, -np.expm1(log_lower), delta)


def _smallest_losses(count: int, parents: Ints, lost: Ints) -> Floats:
    """Return each concept's smallest loss over its edges, or infinity if it has no successor."""
    delta = np.full(count, np.inf)
    np.minimum.at(delta, parents, lost.astype(float))
    return delta


@tiered(
    steps=lambda intents, concepts_with: len(intents) * (len(intents) + concepts_with.size // 2)
)
def _risks(intents: Bitsets, supports: Ints, concepts_with: Bitsets) -> Floats:
    """Return 1 - stability for all concepts of a lattice, which are sorted by falling support.

    `concepts_with` has, for each attribute, the set of the concepts whose intent contains it.
    """
    count = len(supports)
    words = concepts_with.shape[1]
    risks = np.zeros(count)
    below = np.empty(words, np.uint64)
    powers_of_half = 0.5 ** np.arange(supports[0] + 1.0)
    for row in range(count - 2, -1, -1):
        # The concepts below this one are the later rows that have all of its attributes.
        first = row >> 6
        later = below[first:]
        later[:] = ~np.uint64(0)
        later[0] &= ~ONE << np.uint64(row & 63)  # Clear this row and those before it.
        later[-1] &= ~np.uint64(0) >> np.uint64(-count & 63)  # Clear the bits past the last row.
        for at in range(intents.shape[1]):
            rest = intents[row, at]
            while rest:
                holding = concepts_with[64 * at + lowest(rest), first:]
                rest &= rest - ONE
                for word in range(len(later)):
                    later[word] &= holding[word]
        # Each of them accounts for a share of this extent's subsets.
        risk = 0.0
        for word in range(first, words):
            rest = below[word]
            while rest:
                other = 64 * word + lowest(rest)
                rest &= rest - ONE
                risk += (1 - risks[other]) * powers_of_half[supports[row] - supports[other]]
        risks[row] = risk
    return risks
