"""The basis of proper premises: for each attribute, every least set of others that entails it.

A set entails an attribute if each object without the attribute also lacks one of the set. So the
premises are minimal hitting sets (Ryssel, Distel and Borchmann, "Fast algorithms for implication
bases and attribute exploration using proper premises", 2014), which are found here by MMCS
(Murakami and Uno, "Efficient algorithms for dualizing large-scale hypergraphs", 2014).
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from latticedb.arrays import Bools
from latticedb.errors import LimitError
from latticedb.fca.arrows import down_arrows, first_of_each
from latticedb.fca.bitsets import from_integers, pack, to_integers
from latticedb.fca.context import Context
from latticedb.fca.implications import MAX_IMPLICATIONS, ranked_implications
from latticedb.fca.rules import Rule
from latticedb.messages import Progress, silent
from latticedb.options import MAX_CONCEPTS

_TURN = 1 << 14  # sets tried between two reports


def proper_basis(
    context: Context,
    min_support: int = 0,
    max_tried: int = MAX_CONCEPTS,
    max_implications: int = MAX_IMPLICATIONS,
    progress: Progress = silent,
) -> list[Rule]:
    """Each premise that `min_support` objects have, with what no part of it entails."""
    if min_support > len(context.objects):
        return []
    rows = context.matrix[first_of_each(context.matrix)]
    arrows, extents = down_arrows(rows), to_integers(context.columns)
    conclusions: dict[int, int] = defaultdict(int)
    tried = 0
    for attribute in range(len(context.attributes)):
        lacking = ~rows[arrows[:, attribute]]  # the largest rows without it stand for the others
        lacking[:, attribute] = False
        for premise, hits_all in _search(lacking, extents, min_support):
            if hits_all:
                conclusions[premise] |= 1 << attribute
            tried += 1
            if tried % _TURN == 0:
                progress("Finding implications", tried, None)
            if tried > max_tried or len(conclusions) > max_implications:
                limit = (
                    f"{max_tried:,} steps" if tried > max_tried else f"{max_implications:,} rules"
                )
                raise LimitError(
                    f"The proper premises take more than {limit}. Ask for the canonical basis, "
                    "or for the frequent implications alone with --min-support (min_support=)."
                )
    width = len(context.attributes)
    premises = from_integers(conclusions, width)
    return ranked_implications(context, premises, from_integers(conclusions.values(), width))


def _search(edges: Bools, extents: list[int], min_support: int) -> Iterator[tuple[int, bool]]:
    """Frequent sets in which each member alone hits some edge, and whether they hit all edges."""
    edges = edges[np.argsort(edges.sum(axis=1), kind="stable")]  # short edges branch least
    members, hits = to_integers(pack(edges)), to_integers(pack(edges.T))
    # The set, its extent, the members that may join, the edges missed, and each member's own edges.
    stack: list[tuple[int, int, int, int, list[int]]] = [(0, -1, -1, (1 << len(edges)) - 1, [])]
    while stack:
        chosen, extent, free, missed, own = stack.pop()
        yield chosen, not missed
        if not missed:
            continue
        branches = members[(missed & -missed).bit_length() - 1] & free
        free &= ~branches
        while branches:
            member = branches.bit_length() - 1
            branches ^= 1 << member
            hit, left = hits[member], extent & extents[member] if min_support else 0
            kept = [some & ~hit for some in own]
            if all(kept) and left.bit_count() >= min_support:
                stack.append(
                    (chosen | 1 << member, left, free, missed & ~hit, [*kept, missed & hit])
                )
                free |= 1 << member
