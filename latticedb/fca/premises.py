"""The basis of proper premises, found as minimal hitting sets with the MMCS algorithm.

A proper premise of an attribute is a minimal set of other attributes that entails it. A set entails
an attribute if each object without the attribute also lacks a member of the set. Take a hypergraph
with an edge for each such object, which holds the attributes that the object lacks. The proper
premises are then its minimal hitting sets.

Ryssel, Distel and Borchmann, "Fast algorithms for implication bases and attribute exploration using
proper premises". Murakami and Uno, "Efficient algorithms for dualizing large-scale
hypergraphs", Discrete Applied Mathematics 170, 2014.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from latticedb.arrays import Bools
from latticedb.errors import LimitError
from latticedb.fca.arrows import down_arrows, first_occurrences
from latticedb.fca.bitsets import from_integers, pack, to_integers
from latticedb.fca.context import Context
from latticedb.fca.implications import MAX_IMPLICATIONS, ranked_implications
from latticedb.fca.rules import AssociationRule
from latticedb.messages import Progress, silent
from latticedb.options import MAX_CONCEPTS

# The search branches on the smallest of this many edges. Comparing more costs more than it saves.
_EDGES_COMPARED = 8
_STEPS_PER_REPORT = 1 << 14  # A step is one set tried.


def proper_basis(
    context: Context,
    min_support: int = 0,
    max_tried: int = MAX_CONCEPTS,
    max_implications: int = MAX_IMPLICATIONS,
    progress: Progress = silent,
) -> list[AssociationRule]:
    """Return a rule for each proper premise that at least `min_support` objects have.

    Its conclusion holds the attributes that the premise entails and no subset of it does.
    """
    if min_support > len(context.objects):
        return []
    rows = context.matrix[first_occurrences(context.matrix)]
    arrows = down_arrows(rows)
    extents = to_integers(context.columns)
    conclusions: dict[int, int] = defaultdict(int)
    tried = reported = 0
    for attribute in range(len(context.attributes)):
        # Only maximal rows without the attribute matter: a set that hits their edges hits all.
        lacking = ~rows[arrows[:, attribute]]
        lacking[:, attribute] = False
        for premise, steps in _minimal_hitting_sets(lacking, extents, min_support):
            if premise is not None:
                conclusions[premise] |= 1 << attribute
            tried += steps
            if tried > reported + _STEPS_PER_REPORT:
                progress("Finding implications", tried, None)
                reported = tried
            _check_limits(tried, max_tried, len(conclusions), max_implications)
    width = len(context.attributes)
    premises = from_integers(conclusions, width)
    return ranked_implications(context, premises, from_integers(conclusions.values(), width))


def _check_limits(tried: int, max_tried: int, found: int, max_implications: int) -> None:
    if tried > max_tried:
        excess = f"take more than {max_tried:,} steps, which --max-concepts raises"
    elif found > max_implications:
        excess = f"make more than {max_implications:,} rules"
    else:
        return
    raise LimitError(
        f"The proper premises {excess}. Ask for the canonical basis, or for the frequent "
        "implications alone with --min-support."
    )


def _minimal_hitting_sets(
    edges: Bools, extents: list[int], min_support: int
) -> Iterator[tuple[int | None, int]]:
    """Search for the frequent minimal hitting sets of `edges`, a matrix of edges × attributes.

    Yields `(set, 0)` for each one found, and `(None, steps)` in between so that the caller can
    limit the work. All sets are Python integers, and -1 is the set of everything.
    """
    edges = edges[np.argsort(-edges.sum(axis=1), kind="stable")]  # the last are looked at first
    members = to_integers(pack(edges))  # for each edge, its attributes
    hits = to_integers(pack(edges.T))  # for each attribute, the edges that hold it
    misses = to_integers(pack(~edges.T))  # and those that do not
    # An entry holds the chosen set, its extent, the candidate attributes, the edges not yet hit,
    # and each member's critical edges, which it alone hits. A member without any is redundant.
    stack: list[tuple[int, int, int, int, list[int]]] = [(0, -1, -1, (1 << len(edges)) - 1, [])]
    while stack:
        chosen, extent, candidates, missed, critical = stack.pop()
        if not missed:
            yield chosen, 0
            continue
        branches = _fewest_branches(members, missed, candidates)
        yield None, branches.bit_count()
        candidates &= ~branches
        while branches:
            member = branches.bit_length() - 1
            branches ^= 1 << member
            new_extent = extent & extents[member] if min_support else 0
            if new_extent.bit_count() < min_support:
                continue
            still_critical = [own_edges & misses[member] for own_edges in critical]
            if all(still_critical):
                still_critical.append(missed & hits[member])
                stack.append(
                    (
                        chosen | 1 << member,
                        new_extent,
                        candidates,
                        missed & misses[member],
                        still_critical,
                    )
                )
                candidates |= 1 << member


def _fewest_branches(members: list[int], missed: int, candidates: int) -> int:
    """Among a few `missed` edges, take the one with the fewest `candidates`, and return those."""
    found: list[int] = []
    while missed and len(found) < _EDGES_COMPARED:
        edge = missed.bit_length() - 1
        found.append(members[edge] & candidates)
        missed ^= 1 << edge
    return min(found, key=int.bit_count)
