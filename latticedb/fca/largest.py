"""The largest successors of a concept, without computing all of them.

The top of a wide, sparse context has tens of thousands of successors, and each intent is a bitset
over all the attributes. A view that shows only the largest should not pay for the rest.
"""

from collections.abc import Iterator

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.fca.bitsets import pack, sizes, unpack
from latticedb.fca.concept import Concept, concepts_of
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses, places_in


def attribute_supports(context: Context, intent: Bitsets) -> Ints:
    """For each attribute, how many of the objects with this intent have it."""
    extent = context.extents(intent)
    if not isinstance(context.cells, Crosses):
        return sizes(context.columns & extent)
    members = context.cells.take(places_in(extent)).members
    return np.bincount(members, minlength=len(context.attributes))


def successors_by_size(concept: Concept, min_support: int = 0) -> Iterator[Concept]:
    """Yield the lower covers that have objects, largest first, computing each when it is asked for.

    This is Bordat's algorithm by elimination. Within the extent, the largest column is a subset of
    no other, so it is a successor's extent. Its subsets are eliminated, and the step repeats.
    """
    context = concept.context
    supports = attribute_supports(context, concept.words)
    # The size of each column that may still be a successor's extent, and 0 for the others.
    remaining = np.where(supports < concept.support, supports, 0)
    while remaining.size and remaining.max() >= max(1, min_support):
        size = remaining.max(keepdims=True)
        chosen = np.arange(len(remaining)) == remaining.argmax()
        within = attribute_supports(context, concept.words | pack(chosen[None]))
        remaining[within == supports] = 0  # These columns lie wholly within the chosen one.
        intent = pack((within == size)[None])
        yield concepts_of(context, intent, size)[0]


def is_successor(lower: Concept, upper: Concept, supports: Ints) -> bool:
    """Whether `lower` is a lower cover of `upper`, whose `attribute_supports` are `supports`.

    A concept between the two would have one of the attributes that `lower` adds, and more objects.
    """
    added = unpack(lower.words & ~upper.words, len(supports))[0]
    return lower < upper and bool((supports[added] == lower.support).all())


def attribute_concept_supports(context: Context) -> Ints:
    """The support of each distinct column, the largest first.

    Sparse columns are told apart by a random sum over their objects. Should two sums collide, one
    is left out, so the lattice has at least these concepts in any case.
    """
    height, width = context.shape
    if isinstance(context.cells, Crosses):
        weights = np.random.default_rng(0).random(height).repeat(context.cells.sizes)
        sums = np.bincount(context.cells.members, weights, width)
        _, firsts = np.unique(sums, return_index=True)
    else:
        _, firsts = np.unique(context.columns, axis=0, return_index=True)
    no_attribute = np.zeros_like(context.all_attributes)
    return np.sort(attribute_supports(context, no_attribute)[firsts])[::-1]
