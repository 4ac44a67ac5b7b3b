"""Frequent pattern mining on a drawing's strokes: a figure that repeats is a formal concept.

Strokes are first clustered into *types* by their pen, length and radii of gyration, which no
rotation or mirroring changes. Each type has a formal context, which itemset mining would call a
table of transactions. Its objects (transactions) are the strokes of that type, called *anchors*. An
attribute (item) says that a smaller stroke of some type lies at some distance from the anchor. So a
concept's intent (a closed itemset) is a figure, and its extent is the copies of that figure. Its
*support* is their number, and its *successors* are the next concepts with more strokes and fewer
copies (lower neighbours).

Figures are chosen greedily, as the factors of a Boolean matrix are (Belohlavek and Vychodil, 2010),
except that no stroke belongs to two figures.

In this module a figure is an array of stroke numbers, copies × strokes, with the anchor in column
0. Its *ink* is the total length of one copy's strokes.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.fca.bitsets import unpack
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from latticedb.formats.strokes import Strokes
from latticedb.spotting.discovery.parts import (
    are_closed,
    are_straight,
    colour_numbers,
    minor_radii_of,
)

LEAST_COPIES = 2

# In spans of the anchor. A stroke's span is the length of a line with its radius of gyration.
_REACH = 1.6  # to the centre of another stroke of the figure
_WIDEST_GAP = 0.55  # between the parts of an open figure, such as a capacitor
_WIDEST_GAP_IF_CLOSED = 0.15  # between a closed anchor and the rest

_WIDTH_STEPS = 4  # Pens are told apart in steps of about a quarter of their width.
_GRID_STEPS = 4  # Before clustering, measurements are rounded to 1 / this of the tolerance.
# A distance from the anchor is rounded to steps of half the tolerance. It then moves to the
# commonest distance within this many steps.
_SNAP_STEPS = 3
_SMALLEST_ANCHOR = 6.0  # span in pixels; the tolerance would hardly tell smaller strokes apart
_IN_ROWS = 0.15  # share of a closed shape's copies that lie between two more, if it stands in rows
_INSIDE = 0.25  # spans from a closed anchor's centre; a stroke centred nearer lies inside it

# A concept's score is its support times a power of its ink. So a successor with twice the ink must
# keep 71% of the support, or 62% where the anchor is a line, which many figures share.
_INK_EXPONENT = 0.5
_LINE_INK_EXPONENT = 0.7
# Figures are ranked by their ink times this power of the number of copies after the first. It is
# below 1, so that a whole precedes a part of it that is somewhat commoner.
COPIES_EXPONENT = 0.75
# A bare circle or box is ranked lower, since it is often a part of several figures.
_SINGLE_STROKE_WEIGHT = 0.3
_STOP_SHARE = 0.6  # share of the best score on a path, below which the descent stops

# Bounds on the work for a sheet.
_MOST_TYPES = 600
_MOST_ANCHORS = 1500  # in one context
_MOST_ATTRIBUTES = 128  # in one context
_MOST_TRIES = 6  # descents of one context, each without the attributes that proved to be apart
_MOST_GROWTHS = 3  # rounds of `_Miner.grown`
_MOST_FIGURES = 400


class Tolerance(NamedTuple):
    """How far two copies of a figure may differ, and where its strokes are looked for."""

    pixels: float
    """The absolute error that is allowed in a measurement."""
    share: float
    """The relative error, which matters for large strokes."""
    in_order: int
    """How many strokes before and after the anchor in the drawing order may belong with it."""
    nearest: int
    """How many of the nearest strokes on the page may as well."""


# A vector file is exact, and draws the strokes of one symbol one after another.
PLOTTED = Tolerance(pixels=0.6, share=0.02, in_order=16, nearest=0)
# Strokes that were traced from pixels are noisier, and their order means nothing.
TRACED = Tolerance(pixels=1.5, share=0.06, in_order=0, nearest=10)


def cluster_strokes(strokes: Strokes, tolerance: Tolerance) -> Ints:
    """Give each stroke a type, numbered from 0, by leader clustering.

    The commonest shapes lead. Each takes the unassigned shapes that lie within the tolerance of it.
    """

    def in_tolerances(values: Floats, pixels: float) -> Floats:
        """Warp lengths so that two which differ by `pixels + share * length` lie about 1 apart."""
        return np.asarray(np.log1p(values * tolerance.share / pixels) / tolerance.share)

    # A pen is packed into one integer: 8 bits of width, 1 bit of fill, and the colour above them.
    pens = colour_numbers(strokes) << 9 | strokes.filled << 8
    pens |= np.rint(_WIDTH_STEPS * np.log1p(strokes.widths)).astype(np.int64).clip(0, 255)
    shapes = np.column_stack(
        [
            2 * np.unique(pens, return_inverse=True)[1],  # Two pens are never within the tolerance.
            in_tolerances(strokes.lengths, 2 * tolerance.pixels),
            in_tolerances(strokes.radii, tolerance.pixels / 2),
            in_tolerances(minor_radii_of(strokes), tolerance.pixels),
        ]
    )
    # The rounded measurements are packed into one integer, 12 bits each, so that they sort quickly.
    grid = np.rint(_GRID_STEPS * shapes).astype(np.int64)
    keys = grid @ [1 << 36, 1 << 24, 1 << 12, 1]
    _, firsts, kinds, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    distinct = grid[firsts] / _GRID_STEPS
    tree = KDTree(distinct)
    leaders = np.full(len(distinct), -1)
    for leader in np.argsort(-counts, kind="stable").tolist():
        if leaders[leader] < 0:
            near = np.array(tree.query_ball_point(distinct[leader], 1, p=np.inf))
            leaders[near[leaders[near] < 0]] = leader
    return np.asarray(np.unique(leaders, return_inverse=True)[1][kinds])


def repeated_figures(strokes: Strokes, stroke_types: Ints, tolerance: Tolerance) -> Iterator[Ints]:
    """Yield disjoint figures, each as copies × strokes, by greedy selection.

    A priority queue holds the best figure of each stroke type. The best of all is taken, and its
    type is then mined again among the strokes that remain.
    """
    miner = _Miner(strokes, stroke_types, tolerance)
    queue = [
        queue_entry
        for stroke_type in miner.candidate_types()
        if (queue_entry := miner.queue_entry(stroke_type))
    ]
    heapq.heapify(queue)
    taken = 0
    while queue and taken < _MOST_FIGURES:
        _, stroke_type, figure = heapq.heappop(queue)
        # If another figure has taken some of its strokes, the entry is out of date and is only
        # recomputed.
        if miner.is_free[figure].all():
            figure = miner.grown(figure)
            miner.is_free[figure] = False
            taken += 1
            yield figure
        if queue_entry := miner.queue_entry(stroke_type):
            heapq.heappush(queue, queue_entry)


class _Miner:
    """The strokes of one sheet, and which of them no figure has taken yet (`is_free`)."""

    def __init__(self, strokes: Strokes, stroke_types: Ints, tolerance: Tolerance) -> None:
        self.strokes = strokes
        self.stroke_types = stroke_types
        self.tolerance = tolerance
        self.is_free = np.ones(len(strokes), bool)
        self.is_straight = are_straight(strokes)
        self.is_closed = are_closed(strokes)
        self.counts = np.bincount(stroke_types)
        # A straight line of length L has a radius of gyration of L / √12.
        self.spans = np.bincount(stroke_types, strokes.radii) / self.counts * 12**0.5
        self.by_type = np.split(
            np.argsort(stroke_types, kind="stable"), np.cumsum(self.counts)[:-1]
        )
        self.tree = KDTree(strokes.centres) if tolerance.nearest else None

    def candidate_types(self) -> list[int]:
        """Return the stroke types that are worth trying as anchors, the likeliest first."""
        ink = np.bincount(self.stroke_types, self.strokes.lengths) / self.counts
        is_line = np.bincount(self.stroke_types, self.is_straight) > self.counts / 2
        # Length earns a straight line nothing, or walls and wires would crowd out the symbols.
        priorities = np.where(is_line, 1, np.sqrt(ink)) * self.counts
        usable = np.flatnonzero((self.counts >= LEAST_COPIES) & (self.spans >= _SMALLEST_ANCHOR))
        return list(usable[np.argsort(-priorities[usable], kind="stable")][:_MOST_TYPES].tolist())

    def queue_entry(self, stroke_type: int) -> tuple[float, int, Ints] | None:
        """Return the negated priority, the type and its best figure, or None if it has none."""
        of_type = self.by_type[stroke_type]
        anchors = of_type[self.is_free[of_type]][:_MOST_ANCHORS]
        if len(anchors) < LEAST_COPIES:
            return None
        figure = self._extended(anchors[:, None], self.spans[stroke_type])
        if len(figure) < LEAST_COPIES or self._is_single_line(figure):
            return None
        ink = self.strokes.lengths[figure[0]].sum()
        if figure.shape[1] == 1:
            ink *= _SINGLE_STROKE_WEIGHT
        return -float(ink * (len(figure) - 1) ** COPIES_EXPONENT), stroke_type, figure

    def grown(self, figure: Ints) -> Ints:
        """Extend a figure beyond its anchor's reach, by treating each whole copy as an anchor."""
        for _ in range(_MOST_GROWTHS):
            larger = self._extended(figure, self._centres_and_span(figure)[1])
            if larger.shape[1] == figure.shape[1] or len(larger) < LEAST_COPIES:
                break
            figure = larger
        return figure

    def _is_single_line(self, figure: Ints) -> bool:
        return figure.shape[1] == 1 and bool(self.is_straight[figure[0, 0]])

    def _centres_and_span(self, figure: Ints) -> tuple[Floats, float]:
        """The centre of mass of each copy, and the figure's span."""
        weights = self.strokes.lengths[figure[0]] + 1e-9
        centres = np.average(self.strokes.centres[figure], axis=1, weights=weights)
        # The parallel axis theorem gives the squared radius of gyration of the whole copy.
        squared_distances = ((self.strokes.centres[figure[0]] - centres[0]) ** 2).sum(axis=1)
        squared_radii = self.strokes.radii[figure[0]] ** 2
        inertia = np.average(squared_distances + squared_radii, weights=weights)
        return centres, float(np.sqrt(12 * inertia))

    def _extended(self, figure: Ints, longest: float) -> Ints:
        """Add the strokes that most copies have nearby, and drop the copies that lack them.

        The strokes are the intent of the best concept in the copies' context. Only strokes with a
        span of up to `longest` pixels are considered. If some of the intent's strokes prove to lie
        apart from the figure, their attributes are removed and the search is repeated.
        """
        stroke_table = self._context(figure, longest)
        # One straight line is everywhere, and is no evidence of a figure by itself.
        own_ink = 0 if self._is_single_line(figure) else self.strokes.lengths[figure[0]].sum()
        power = _LINE_INK_EXPONENT if self.is_straight[figure[0, 0]] else _INK_EXPONENT
        for _ in range(_MOST_TRIES):
            incidence = stroke_table >= 0
            if not incidence.shape[1]:
                break
            ink = self.strokes.lengths[stroke_table.max(axis=0)]  # of any one stroke in each column
            intent = _best_intent(incidence, ink, own_ink, power)
            extent = incidence[:, intent].all(axis=1)
            larger = np.hstack([figure[extent], stroke_table[extent][:, intent]])
            known = figure.shape[1]
            is_apart = ~self._connected_strokes(larger[0], known)[known:]
            if not is_apart.any():
                return _disjoint(larger)
            stroke_table = np.delete(stroke_table, np.flatnonzero(intent)[is_apart], axis=1)
        return figure

    def _neighbours(self, figure: Ints, centres: Floats) -> tuple[Ints, Ints]:
        """Pairs of a copy's row and another free stroke that may belong with it."""
        window = np.arange(-self.tolerance.in_order, self.tolerance.in_order + 1)
        lists = [end[:, None] + window for end in (figure.min(axis=1), figure.max(axis=1))]
        if self.tree is not None:
            count = min(self.tolerance.nearest + figure.shape[1], len(self.stroke_types))
            lists.append(self.tree.query(centres, count)[1].reshape(len(figure), -1))
        others = np.sort(np.hstack(lists).clip(0, len(self.stroke_types) - 1), axis=1)
        is_new = np.diff(others, prepend=-1) > 0
        is_own = (others[:, :, None] == figure[:, None]).any(axis=2)
        rows, columns = np.nonzero(is_new & self.is_free[others] & ~is_own)
        return rows, others[rows, columns]

    def _context(self, figure: Ints, longest: float) -> Ints:
        """Build the formal context of the copies, as an array of copies × frequent attributes.

        An entry is the number of the stroke that gives the copy that attribute, or else -1.
        """
        centres, span = self._centres_and_span(figure)
        rows, others = self._neighbours(figure, centres)
        distances = np.hypot(*(self.strokes.centres[others] - centres[rows]).T)
        fits = (distances <= _REACH * span) & (self.spans[self.stroke_types[others]] <= longest)
        anchor = figure[0, 0]
        if self.is_closed[anchor]:
            is_inside = distances <= _INSIDE * span
            is_twin = fits & ~is_inside & (self.stroke_types[others] == self.stroke_types[anchor])
            between_twins = (np.bincount(rows[is_twin]) >= 2).sum()
            if between_twins >= _IN_ROWS * len(figure):
                # Boxes that stand in rows are each a symbol, with only what lies inside them.
                fits &= is_inside
        return self._tabulated(len(figure), rows[fits], others[fits], distances[fits])

    def _tabulated(self, copies: int, rows: Ints, others: Ints, distances: Floats) -> Ints:
        """Make `_context`'s table. Stroke `others[i]` is `distances[i]` from copy `rows[i]`."""
        # A kind is a stroke type and a rounded distance, which takes the lower 20 bits.
        steps = np.rint(2 * distances / self.tolerance.pixels).astype(np.int64)
        kinds = _snap_to_modes(self.stroke_types[others] << 20 | steps, _SNAP_STEPS)
        # Two strokes of one kind, such as a resistor's leads, are two attributes. So an attribute
        # is a kind and, in its lower 8 bits, how many of that kind came before it in the same copy.
        order = np.lexsort([kinds, rows])
        rows = rows[order]
        others = others[order]
        kinds = kinds[order]
        is_first = (np.diff(rows, prepend=-1) != 0) | (np.diff(kinds, prepend=-1) != 0)
        indices = np.arange(len(rows))
        occurrences = indices - np.maximum.accumulate(np.where(is_first, indices, 0))
        _, attributes, supports = np.unique(
            kinds << 8 | occurrences, return_inverse=True, return_counts=True
        )

        frequent = np.argsort(-supports, kind="stable")[:_MOST_ATTRIBUTES]
        frequent = frequent[supports[frequent] >= LEAST_COPIES]
        columns = np.full(len(supports), -1)
        columns[frequent] = np.arange(len(frequent))
        kept = columns[attributes] >= 0
        stroke_table = np.full((copies, len(frequent)), -1)
        stroke_table[rows[kept], columns[attributes[kept]]] = others[kept]
        return stroke_table

    def _connected_strokes(self, copy: Ints, known: int) -> Bools:
        """Mark the strokes of a copy that small gaps link to its first `known` strokes.

        The others belong to a neighbouring symbol.
        """
        boxes = self.strokes.boxes[copy]
        gaps = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:])
        share = _WIDEST_GAP_IF_CLOSED if self.is_closed[copy[0]] else _WIDEST_GAP
        near = gaps.max(axis=2) <= share * self.spans[self.stroke_types[copy[0]]]
        reached = np.arange(len(copy)) < known
        while (grown := near[reached].any(axis=0)).sum() > reached.sum():
            reached = grown
        return reached


def _best_intent(incidence: Bools, ink: Floats, own_ink: float, power: float) -> Bools:
    """Descend greedily from the lattice's top concept, and return the best intent on the path.

    Each step goes to the successor with the highest score.

    `incidence` is copies × attributes, and `ink` is the length of each attribute's stroke. A
    concept's score grows with its support, and more slowly with its ink. So strokes that nearly
    always come with the anchor join it, and a wire or a neighbour that comes now and then does not.
    """
    lattice = Lattice(Context(incidence), LEAST_COPIES)
    intents = lattice.top.words
    supports = np.array([len(incidence)])
    best = np.zeros(len(ink), bool)
    best_score = 0.0
    while len(intents):
        held = unpack(intents, len(ink))
        scores = supports * (own_ink + held @ ink) ** power
        at = int(scores.argmax())
        if scores[at] > best_score:
            best = held[at]
            best_score = scores[at]
        elif scores[at] < _STOP_SHARE * best_score:
            break
        _, intents, supports = lattice.expand(intents[at : at + 1])
    return best


def _snap_to_modes(keys: Ints, reach: int) -> Ints:
    """Move each key to the commonest key within `reach`, so that rounding splits no group.

    This is done twice, as in mean shift, so a key may move by up to twice the `reach`.
    """
    distinct, indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if not len(keys):
        return keys
    nearby = (np.arange(len(distinct))[:, None] + np.arange(-reach, reach + 1)).clip(
        0, len(distinct) - 1
    )
    votes = np.where(abs(distinct[nearby] - distinct[:, None]) <= reach, counts[nearby], 0)
    modes = nearby[np.arange(len(distinct)), votes.argmax(axis=1)]
    return np.asarray(distinct[modes[modes]][indices])


def _disjoint(figure: Ints) -> Ints:
    """Drop each copy that shares a stroke with an earlier one.

    A symmetric figure is found once from each of its anchors.
    """
    seen: set[int] = set()
    rows = []
    for row, copy in enumerate(figure.tolist()):
        if seen.isdisjoint(copy):
            seen.update(copy)
            rows.append(row)
    return figure[rows]
