"""Heuristics for covering crosses with rectangles (GreConD, iterated greedy), and lower bounds.

They serve where there are too many concepts for the exact solver.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from latticedb.fca.covers.effort import Effort
from latticedb.fca.covers.relation import Columns, Rectangle, Relation, members

_MAX_IDLE_ROUNDS = 200  # rounds without a smaller cover, after which more seldom help
# `marginal_gain_bound` tries these numbers of free concepts. Each costs a pass over all concepts.
_FREE_CONCEPTS = (0, 1, 2, 4, 8, 16, 32)


def greedy(
    relation: Relation,
    crosses: Columns,
    candidates: Sequence[Rectangle],
    growing: Effort | None = None,
) -> Iterator[tuple[Rectangle, int]]:
    """Greedy set cover: keep yielding the candidate with most new crosses, and their number.

    If `growing` is given, then while that effort lasts, the candidate first gains attributes for as
    long as it then covers more. From the attributes' concepts, that is GreConD: Belohlavek and
    Vychodil, "Discovery of optimal factors in binary data via a novel method of matrix
    decomposition", 2010.
    """
    left = list(crosses)
    # Lazy evaluation: a gain can only fall, so a stale one is an upper bound, and only the top of
    # the heap needs counting again.
    heap = [
        (-one.objects.bit_count() * len(one.attributes), index)
        for index, one in enumerate(candidates)
    ]
    heapq.heapify(heap)
    while heap:
        _, index = heapq.heappop(heap)
        gain = candidates[index].count(left)
        if not gain:
            continue
        heapq.heappush(heap, (-gain, index))
        if heap[0][1] == index:
            chosen = candidates[index]
            if growing is not None:
                chosen, gain = _grown(relation, left, chosen, gain, growing)
            chosen.remove_from(left)
            yield chosen, gain


def _grown(
    relation: Relation, left: Columns, best: Rectangle, gain: int, effort: Effort
) -> tuple[Rectangle, int]:
    """Add the best attribute to a concept while it then covers more of the crosses `left`."""
    row_size = 1 + len(relation.crosses.members) // relation.height
    start = None
    while best != start and not effort.is_spent:
        start = best
        extents = dict.fromkeys(start.objects & column for column in relation.columns)
        effort.spend(len(relation.columns), relation.height)
        for objects in filter(None, extents):
            if effort.is_spent:
                break
            effort.spend(2 * row_size, relation.height)
            concept = Rectangle(objects, relation.intent(objects))
            if (count := concept.count(left)) > gain:
                best = concept
                gain = count
    return best, gain


def improve(
    relation: Relation,
    crosses: Columns,
    cover: list[Rectangle],
    lower_bound: int,
    effort: Effort,
    patience: float = _MAX_IDLE_ROUNDS,
) -> list[Rectangle]:
    """Iterated greedy: rebuild the cover in another order, which never makes it larger.

    It is a method for colouring a graph, with a rectangle for a colour: Culberson, "Iterated greedy
    graph coloring and the difficulty landscape", 1992. Rounds alternate between the reverse order
    and a random one. The search stops after `patience` rounds without a smaller cover.
    """
    random = Random(0)
    idle = 0
    while len(cover) > lower_bound and idle < patience and not effort.is_spent:
        order = cover[::-1]
        if idle % 2:
            random.shuffle(order)
        rebuilt = _rebuilt(relation, crosses, order, effort)
        idle = 0 if len(rebuilt) < len(cover) else idle + 1
        cover = rebuilt
    return cover


def _rebuilt(
    relation: Relation, crosses: Columns, order: list[Rectangle], effort: Effort
) -> list[Rectangle]:
    """Each rectangle keeps its crosses that are left, and takes in all later ones that fit."""
    columns = relation.columns
    # The rectangles cut into columns: for each attribute, (index in `order`, attribute, objects).
    pieces: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for index, rectangle in enumerate(order):
        for attribute in rectangle.attributes:
            pieces[attribute].append((index, attribute, rectangle.objects))
    left = list(crosses)
    rebuilt: list[Rectangle] = []
    for index, rectangle in enumerate(order):
        if effort.is_spent:
            return rebuilt + order[index:]
        own = rectangle.spanned(left)
        if not own.objects:
            continue
        objects = own.objects
        attributes = set(own.attributes)
        room = relation.extent(attributes)  # the objects that the rectangle could take in
        later = sorted(
            piece
            for attribute in relation.intent(objects)
            if left[attribute] & room
            for piece in pieces[attribute]
            if piece[0] > index
        )
        for _, attribute, theirs in later:
            fitting = theirs & room & left[attribute]
            if fitting and columns[attribute] & objects == objects:
                objects |= fitting
                attributes.add(attribute)
                room &= columns[attribute]
        # This is a rough count of the set operations above. Changing it changes untimed results.
        operations = 4 * len(later) + 8 * len(relation.rows[objects.bit_length() - 1])
        effort.spend(operations, relation.height)
        rebuilt.append(Rectangle(objects, tuple(sorted(attributes))))
        rebuilt[-1].remove_from(left)
    return rebuilt


def object_concepts(relation: Relation, crosses: Columns) -> list[Rectangle]:
    """A cover of these crosses that needs no search: each object's own row."""
    objects = 0
    for some in crosses:
        objects |= some
    return [Rectangle(1 << one, tuple(relation.rows[one])) for one in members(objects)]


def fooling_set_bound(relation: Relation, crosses: Columns) -> int:
    """Return a lower bound on a cover: the size of a greedily chosen fooling set.

    No two crosses of a fooling set fit in one rectangle, so each needs its own.
    """
    objects, attributes = relation.listed(crosses)
    supports = np.bincount(relation.crosses.members, minlength=len(crosses))
    # A cross in a short row and a short column rules out few others.
    order = np.argsort(relation.crosses.sizes[objects] * supports[attributes], kind="stable")
    left = list(crosses)
    count = 0
    for one, attribute in zip(objects[order].tolist(), attributes[order].tolist(), strict=True):
        if left[attribute] >> one & 1:
            count += 1
            others = ~relation.columns[attribute]
            for other in relation.rows[one]:
                left[other] &= others
    return count


def marginal_gain_bound(
    crosses: Columns, concepts: list[Rectangle], cover: list[Rectangle], wanted: int
) -> int:
    """A lower bound on how many of all the `concepts` cover the `wanted` number of crosses.

    Suppose that the first few concepts of `cover` came free. Several other concepts together add no
    more crosses than the sum of what each adds alone. So at least as many are needed as it takes
    for the largest of those gains to reach `wanted`.
    """
    left = list(crosses)
    bound = taken = 0
    for free in _FREE_CONCEPTS:
        for concept in cover[taken:free]:
            wanted -= concept.count(left)
            concept.remove_from(left)
        taken = free
        if wanted <= 0:
            break
        gains = sorted((concept.count(left) for concept in concepts), reverse=True)
        bound = max(bound, 1 + int(np.searchsorted(np.cumsum(gains), wanted)))
    return bound
