"""Kernelisation for biclique cover: setting aside the crosses that need no search.

Two crosses are *compatible* if one rectangle can hold both. Cross A *dominates* cross B if B is
compatible with every cross that A is compatible with. Whichever rectangle covers A can then be
widened to cover B. So B is set aside, and this is repeated among the rest. If all the crosses that
are compatible with A fit in one rectangle, that rectangle is *forced*: some least cover has it. The
crosses that remain at the end are the *kernel*.

Ene, Horne, Milosavljevic, Rao, Schreiber and Tarjan, "Fast exact and heuristic methods for role
minimization problems", SACMAT 2008.
"""

from collections import defaultdict
from typing import NamedTuple

from latticedb.fca.covers.effort import Effort
from latticedb.fca.covers.relation import Columns, Rectangle, Relation


class Dominance(NamedTuple):
    """The rectangle that covers this cross can take in the `dominated` rectangle too."""

    object: int
    attribute: int
    dominated: Rectangle


class Reduction(NamedTuple):
    """A least cover has `forced` rectangles more than a least cover of the `kernel`'s crosses."""

    kernel: Columns
    forced: int
    steps: list[Dominance]


def reduce_crosses(relation: Relation, effort: Effort) -> Reduction:
    """Remove dominated crosses until none is left. Stopping early only leaves a larger kernel."""
    kernel = list(relation.columns)
    steps: list[Dominance] = []
    forced = 0
    # A cross in a short row and a short column is compatible with few others, and dominates most.
    supports = [column.bit_count() for column in kernel]
    objects = sorted(range(relation.height), key=lambda one: len(relation.rows[one]))
    pending = [(one, sorted(relation.rows[one], key=supports.__getitem__)) for one in objects]
    changed = True
    while changed:
        changed = False
        for one, attributes in pending:
            if effort.is_spent:
                return Reduction(kernel, forced, steps)
            bit = 1 << one
            attributes[:] = [attribute for attribute in attributes if kernel[attribute] & bit]
            for attribute in attributes:
                if not kernel[attribute] & bit:
                    continue
                # `_dominated` and `count` make about four passes over the row.
                effort.spend(4 * len(relation.rows[one]), relation.height)
                dominated, is_forced = _dominated(relation, kernel, one, attribute)
                if is_forced or dominated.count(kernel) > 1:
                    dominated.remove_from(kernel)
                    if not is_forced:  # The dominating cross itself must still be covered.
                        kernel[attribute] |= bit
                    steps.append(Dominance(one, attribute, dominated))
                    forced += is_forced
                    changed = True
    return Reduction(kernel, forced, steps)


def _dominated(
    relation: Relation, kernel: Columns, one: int, attribute: int
) -> tuple[Rectangle, bool]:
    """Return the rectangle of the crosses that this cross dominates, and whether it is forced."""
    columns = relation.columns
    column = columns[attribute]
    # The compatible crosses lie among the attribute's objects and the object's attributes.
    compatible_objects = 0
    compatible_attributes = []
    for other in relation.rows[one]:
        if compatible := kernel[other] & column:
            compatible_objects |= compatible
            compatible_attributes.append(other)
    objects = relation.extent(compatible_attributes) & compatible_objects
    if objects == compatible_objects:
        return Rectangle(objects, tuple(compatible_attributes)), True
    attributes = [
        other
        for other in compatible_attributes
        if columns[other] & compatible_objects == compatible_objects
    ]
    return Rectangle(objects, tuple(attributes)), False


def restore(reduction: Reduction, cover: list[Rectangle]) -> list[set[int]]:
    """From a cover of the kernel, the attributes of each rectangle in a cover of the relation.

    The steps are undone from the last. A rectangle must span no more than the crosses that are
    back so far, since only with those is a dominated cross known to be compatible.
    """
    extents: list[int] = []
    intents: list[set[int]] = []
    with_attribute: dict[int, list[int]] = defaultdict(list)

    def widen(index: int, rectangle: Rectangle) -> None:
        """Merge the rectangle into the one at this index, or append it if the index is new."""
        if index == len(extents):
            extents.append(0)
            intents.append(set())
        extents[index] |= rectangle.objects
        for attribute in set(rectangle.attributes) - intents[index]:
            intents[index].add(attribute)
            with_attribute[attribute].append(index)

    for rectangle in cover:
        widen(len(extents), rectangle.spanned(reduction.kernel))
    for step in reversed(reduction.steps):
        bit = 1 << step.object
        holding = (index for index in with_attribute[step.attribute] if extents[index] & bit)
        widen(next(holding, len(extents)), step.dominated)
    return [intent for intent in intents if intent]
