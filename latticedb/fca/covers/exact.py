"""Minimum set cover of the crosses by listed concepts, as a mixed-integer linear programme."""

import math
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bools, Ints
from latticedb.fca.arrows import first_occurrences
from latticedb.fca.bitsets import distinct, from_integers, pack, unpack
from latticedb.fca.covers.effort import Effort
from latticedb.fca.covers.relation import Columns, Rectangle, Relation
from latticedb.fca.crosses import Crosses

MAX_CELLS = 50_000_000
"""The largest table, concepts × crosses, that is built to say which concept covers which cross."""
# The solver cannot be limited in steps. So without a time limit, it gets only problems that it
# solves in seconds: at most this many nonzero entries, and this many branch-and-bound nodes.
_UNTIMED_ENTRIES = 30_000
_UNTIMED_NODES = 100
# With more nonzero entries, the solver overruns its time limit before it first checks the clock.
_TIMED_ENTRIES = 2_000_000
# Rounding errors may make the solver's lower bound too high by this much.
_TOLERANCE = 1e-6


class Solution(NamedTuple):
    """`cover` is None if the solver found none, or was not tried."""

    cover: list[Rectangle] | None = None
    lower_bound: int = 0


def solve(
    relation: Relation, crosses: Columns, concepts: list[Rectangle], may_skip: int, effort: Effort
) -> Solution:
    """Cover all but `may_skip` of the crosses with the fewest of these concepts.

    The lower bound holds for the whole relation only if `concepts` lists them all.
    """
    objects, attributes = relation.listed(crosses)
    if len(concepts) * len(objects) > MAX_CELLS or effort.is_spent:
        return Solution()
    extents = unpack(
        from_integers([one.objects for one in concepts], relation.height), relation.height
    )
    intents = Crosses.of_lists([one.attributes for one in concepts]).sets(len(crosses))
    table = extents[:, objects] & unpack(intents, len(crosses))[:, attributes]
    # Concepts that cover the same crosses are one choice. Crosses in the same ones are one need.
    kept = np.flatnonzero(first_occurrences(table))
    needs, places = distinct(pack(table[kept].T))
    table = unpack(needs, len(kept))
    if np.count_nonzero(table) > (_TIMED_ENTRIES if effort.is_timed else _UNTIMED_ENTRIES):
        return Solution()
    chosen, bound = _solve_programme(table, np.bincount(places), may_skip, effort)
    return Solution(None if chosen is None else [concepts[at] for at in kept[chosen]], bound)


def _solve_programme(
    table: Bools, weights: Ints, may_skip: int, effort: Effort
) -> tuple[Bools | None, int]:
    """Choose the fewest columns that cover all rows, except for a total weight of `may_skip`.

    Returns a mask of the columns, or None if no cover was found, and a lower bound on their number.
    """
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    needs, choices = table.shape
    # One variable for each choice, and then one for each need that says whether it is waived.
    is_choice = np.arange(choices + needs) < choices
    met = sparse.hstack([sparse.csr_array(table, dtype=float), sparse.eye_array(needs)])
    waived = np.concatenate([np.zeros(choices), weights])
    limit = (
        {"time_limit": effort.seconds_left} if effort.is_timed else {"node_limit": _UNTIMED_NODES}
    )
    result = milp(
        is_choice.astype(float),
        integrality=is_choice,
        bounds=Bounds(0, np.where(is_choice, 1, waived <= may_skip)),
        constraints=[LinearConstraint(met, lb=1), LinearConstraint(waived, ub=may_skip)],
        options={"mip_rel_gap": 0, **limit},
    )
    if result.x is None:
        return None, 0
    chosen = result.x[:choices] > 0.5  # Each is 0 or 1, but for rounding errors.
    # The solver works in floats, so its answer is checked in integers.
    is_cover = weights[~table[:, chosen].any(axis=1)].sum() <= may_skip
    return chosen if is_cover else None, math.ceil(max(0, result.mip_dual_bound) - _TOLERANCE)
