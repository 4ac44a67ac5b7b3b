"""Boolean matrix factorisation: a small set of concepts that cover a context's crosses.

A concept is a maximal rectangle of crosses, and a *factor* is a concept that is in the cover.
Finding the fewest is NP-hard, so the result comes with a lower bound that shows how far off it may
be. Most of a real context needs no search, though. `covers.reduction` sets that part aside, and
leaves the *kernel* (in the sense of kernelisation, not of compiled code). `covers.search` finds a
small cover of the kernel, and `covers.exact` tries to prove it least or to find a smaller one.
"""

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets
from latticedb.errors import InputError
from latticedb.fca.bitsets import from_integers
from latticedb.fca.context import Context
from latticedb.fca.covers import exact, search
from latticedb.fca.covers.effort import Effort
from latticedb.fca.covers.reduction import reduce_crosses, restore
from latticedb.fca.covers.relation import Columns, Rectangle, Relation, members
from latticedb.fca.crosses import Crosses
from latticedb.messages import Progress, silent

# Without a time limit, each stage gets a fixed number of steps (see `Effort`), so that the result
# is the same on any machine.
_REDUCTION_STEPS = 60_000_000
_SEARCH_STEPS = 8_000_000
_PARTIAL_SEARCH_STEPS = 4 * _SEARCH_STEPS  # This search has all crosses to cover, not the kernel.
# With a time limit, each stage gets a share of the time that is left when it starts. What one stage
# does not use goes to the later ones.
_WHOLE_COVER_TIME_SHARE = 0.5  # if a partial cover is to follow
_REDUCTION_TIME_SHARE = 0.4
_GREEDY_TIME_SHARE = 0.2
_IMPROVING_TIME_SHARE = 0.1  # for each starting cover
_SOLVER_TIME_SHARE = 0.7
_PARTIAL_GREEDY_TIME_SHARE = 0.5
# The most concepts that are enumerated as candidates for a cover.
_MOST_CONCEPTS = 50_000
_SHARE = re.compile(r"(?P<number>[0-9]{0,3}\.?[0-9]{1,20}) ?(?P<percent>%?)")


class Cover(NamedTuple):
    """The factors of a context, in greedy order: each covers the most remaining crosses."""

    intents: Bitsets
    extents: Bitsets
    gains: list[int]
    """How many crosses each factor is the first to cover."""
    lower_bound: int
    """No fewer concepts cover as many crosses as were asked for."""
    uncovered: Crosses

    @property
    def optimal(self) -> bool:
        return len(self.intents) == self.lower_bound


def find_factors(
    context: Context,
    coverage: float | str = 1.0,
    timeout: float | None = None,
    progress: Progress = silent,
) -> Cover:
    """Find few concepts that together cover the share `coverage` of the crosses.

    `timeout` is in seconds. Without one, the result depends only on the crosses and on the
    attributes' names.
    """
    share = _parse_coverage(coverage)
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InputError(f"A time limit is a number of seconds above 0, not {timeout!r}.")
    effort = Effort.until(timeout)
    width = len(context.attributes)
    # The attributes are sorted by name, so that their order in the context changes nothing.
    by_name = np.array(sorted(range(width), key=context.attributes.__getitem__), np.int64)
    relation = Relation.of(context.crosses.renumbered(np.argsort(by_name)), width)
    total = len(relation.crosses.members)
    may_skip = total - math.ceil(share * total)

    progress("Finding factors", 0, None)
    if may_skip:
        whole, bound = _whole_cover(relation, effort.stage(math.inf, _WHOLE_COVER_TIME_SHARE))
        cover, bound = _partial_cover(relation, whole, bound, may_skip, effort)
    else:
        cover, bound = _whole_cover(relation, effort)
    ranked = list(search.greedy(relation, relation.columns, cover))
    left = list(relation.columns)
    for concept, _ in ranked:
        concept.remove_from(left)
    objects, attributes = relation.listed(left)
    intents = Crosses.of_lists([concept.attributes for concept, _ in ranked])
    return Cover(
        intents.renumbered(by_name).sets(width),
        from_integers([concept.objects for concept, _ in ranked], relation.height),
        [gain for _, gain in ranked],
        bound,
        Crosses.of_pairs(objects, by_name[attributes], relation.height),
    )


def _parse_coverage(coverage: float | str) -> Fraction:
    if match := _SHARE.fullmatch(str(coverage).strip()):
        share = Fraction(match["number"]) / (100 if match["percent"] else 1)
        if 0 < share <= 1:
            return share
    raise InputError(f"The coverage is a share of the crosses, such as 95%: not {coverage!r}.")


def _whole_cover(relation: Relation, effort: Effort) -> tuple[list[Rectangle], int]:
    """Concepts that cover every cross, and a lower bound on their number."""
    # Repeated rows and columns change no cover. Sorting makes the objects' order irrelevant.
    rows = sorted({tuple(row) for row in relation.rows if row})
    all_columns = Crosses.of_lists(rows).transposed(len(relation.columns))
    first_with_column: dict[tuple[int, ...], int] = {}
    for attribute, column in enumerate(all_columns.lists()):
        if column:
            first_with_column.setdefault(tuple(column), attribute)
    attributes = list(first_with_column.values())
    columns = Crosses.of_lists(list(first_with_column))
    # The work for a cross grows with the length of its row, so the longer side gives the rows.
    if len(rows) >= len(attributes):
        clarified = Relation.of(columns.transposed(len(rows)), len(attributes))
        intents, bound = _clarified_cover(clarified, effort)
    else:
        clarified = Relation.of(columns, len(rows))
        # Objects and attributes have changed places, so extents and intents do too.
        extents, bound = _clarified_cover(clarified, effort)
        intents = [set(members(clarified.extent(extent))) for extent in extents]
    concepts = [relation.concept(attributes[at] for at in intent) for intent in intents]
    return _irredundant(relation, _sorted_by_intent(concepts), may_skip=0), bound


def _clarified_cover(relation: Relation, effort: Effort) -> tuple[list[set[int]], int]:
    """Reduce the relation, cover its kernel and undo the reduction. Returns intents and a bound."""
    reduction = reduce_crosses(relation, effort.stage(_REDUCTION_STEPS, _REDUCTION_TIME_SHARE))
    cover, bound = _kernel_cover(relation, reduction.kernel, effort)
    return restore(reduction, cover), reduction.forced + bound


def _kernel_cover(
    relation: Relation, kernel: Columns, effort: Effort
) -> tuple[list[Rectangle], int]:
    """Cover the crosses that the reduction left. Returns the cover and a lower bound on its size.

    Three starting covers are improved by iterated greedy. If the best does not meet the bound, and
    the concepts are few enough, an integer programme tries to close the gap.
    """
    if not any(kernel):
        return [], 0
    bound = search.fooling_set_bound(relation, kernel)
    by_attribute = relation.attribute_concepts(kernel)
    growing = effort.stage(_SEARCH_STEPS, _GREEDY_TIME_SHARE)
    grown = [concept for concept, _ in search.greedy(relation, kernel, by_attribute, growing)]
    improved = []
    for start in (grown, by_attribute, search.object_concepts(relation, kernel)):
        improving = effort.stage(_SEARCH_STEPS, _IMPROVING_TIME_SHARE)
        improved.append(search.improve(relation, kernel, start, bound, improving))
    cover = min(improved, key=len)
    if len(cover) > bound and not effort.is_spent:
        concepts = relation.restricted_to(kernel).concepts(_concept_limit(kernel))
        if concepts is not None:
            solving = effort.stage(math.inf, _SOLVER_TIME_SHARE)
            solution = exact.solve(relation, kernel, concepts, may_skip=0, effort=solving)
            bound = max(bound, solution.lower_bound)
            cover = min(cover, solution.cover or cover, key=len)
    if effort.is_timed:
        cover = search.improve(relation, kernel, cover, bound, effort, patience=math.inf)
    return cover, bound


def _concept_limit(crosses: Columns) -> int:
    """How many concepts the solver could choose from, to cover these crosses."""
    return min(_MOST_CONCEPTS, exact.MAX_CELLS // sum(map(int.bit_count, crosses)))


def _partial_cover(
    relation: Relation, whole: list[Rectangle], whole_bound: int, may_skip: int, effort: Effort
) -> tuple[list[Rectangle], int]:
    """Concepts that cover all but `may_skip` crosses, and a lower bound on their number."""
    crosses = relation.columns
    wanted = len(relation.crosses.members) - may_skip
    concepts = None if effort.is_spent else relation.concepts(_MOST_CONCEPTS)
    by_attribute = relation.attribute_concepts(crosses)
    growing = effort.stage(_PARTIAL_SEARCH_STEPS, _PARTIAL_GREEDY_TIME_SHARE)
    rankings = [
        search.greedy(relation, crosses, whole),
        search.greedy(relation, crosses, by_attribute, growing),
    ]
    if concepts is not None:
        rankings.append(search.greedy(relation, crosses, concepts))
    covers = [_irredundant(relation, _shortest_prefix(one, wanted), may_skip) for one in rankings]
    cover = min(covers, key=len)
    # One more concept for each cross that is left over would make a whole cover.
    bound = max(1, whole_bound - may_skip)
    if concepts is not None:
        bound = max(bound, search.marginal_gain_bound(crosses, concepts, cover, wanted))
        if len(cover) > bound:
            solution = exact.solve(relation, crosses, concepts, may_skip, effort)
            bound = max(bound, solution.lower_bound)
            cover = min(cover, solution.cover or cover, key=len)
    return _irredundant(relation, _sorted_by_intent(cover), may_skip), bound


def _shortest_prefix(ranking: Iterable[tuple[Rectangle, int]], wanted: int) -> list[Rectangle]:
    """The first concepts of a ranking, until they cover so many crosses."""
    cover = []
    for concept, gain in ranking:
        cover.append(concept)
        wanted -= gain
        if wanted <= 0:
            break
    return cover


def _sorted_by_intent(concepts: list[Rectangle]) -> list[Rectangle]:
    return sorted(set(concepts), key=lambda concept: concept.attributes)


def _irredundant(relation: Relation, cover: list[Rectangle], may_skip: int) -> list[Rectangle]:
    """Drop redundant concepts, last first, while at most `may_skip` crosses are left uncovered."""
    # For each concept and each of its attributes, the objects that no earlier concept covers.
    uncovered = list(relation.columns)
    first_covered = []
    for concept in cover:
        first_covered.append([uncovered[one] & concept.objects for one in concept.attributes])
        concept.remove_from(uncovered)
    may_skip -= sum(map(int.bit_count, uncovered))
    # Dropping a concept loses the crosses that it covers first, unless a later, kept one has them.
    outside_kept = list(relation.columns)
    kept = []
    for concept, columns in zip(cover[::-1], first_covered[::-1], strict=True):
        pairs = zip(concept.attributes, columns, strict=True)
        lost = sum((outside_kept[attribute] & objects).bit_count() for attribute, objects in pairs)
        if lost <= may_skip:
            may_skip -= lost
        else:
            kept.append(concept)
            concept.remove_from(outside_kept)
    return kept[::-1]
