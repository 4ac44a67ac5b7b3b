"""Additive line diagrams, with vectors chosen by simulated annealing.

Each irreducible attribute has a vector, and a concept lies at the sum of its attributes' vectors.
Edges that add the same attribute are then parallel, so that cubes and grids are easy to recognise
(Ganter and Wille, "Formal Concept Analysis", 1999, section 2.2). The dual layout gives the vectors
to objects, and works from the bottom up.
"""

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.compiled import kernel
from latticedb.draw.flaws import LayoutGraph, cost, has_no_violation, overlap

# These lengths are in pixels.
_STEP = 12.0  # vectors are multiples of this, so that nodes line up
_MIN_DROP = 48.0  # every vector points at least this far down
_GAP = 6.0  # kept free around a box

# The terms of the cost function are in units of one edge crossing. An overlap of two boxes costs
# this, plus half a crossing for each edge of the diagram, so that overlapping never pays.
_OVERLAP_COST = 15.0
_LENGTH_COST = 1 / 300  # each pixel of an edge, which keeps the diagram compact
_OFFSET_COST = 1 / 40  # each pixel of horizontal offset between the top and the bottom
_TALLNESS_COST = 1 / 500  # each pixel of height, for each node: sums of vectors run long
_NEW_HEIGHT_COST = 0.6  # each different height of a vector
_NEW_WIDTH_COST = 0.3  # each different width, so that vectors stand upright or mirror each other

# An edge to a separately placed bottom drops at least this far for each pixel sideways.
_MIN_BOTTOM_SLOPE = 0.5
_MOVES_PER_VECTOR = 500
_RESTARTS = 6
# Temperatures are in units of one crossing. The first is 1, plus 1 for so many edges, since one
# move changes more crossings in a larger diagram.
_EDGES_PER_DEGREE = 10
_FINAL_TEMPERATURE = 0.05
# The work is capped, so that a large diagram gets fewer moves and takes no more time.
_MAX_COMPARISONS = 2e8
# These enlargements are tried to clear overlaps. Nudging nodes would spoil the parallel edges.
_ZOOMS = (1.0, 1.25, 1.5, 2.0, 2.5)

# A uniform random number chooses the first kind of move whose bound lies above it. So a move's
# probability is the difference from the bound before. Small moves refine a layout, and the others
# escape local minima.
_SHIFT_BELOW = 0.27  # move a vector's end sideways
_LEAP_BELOW = 0.35  # the same, `_LEAP_FACTOR` times as far
_STRETCH_BELOW = 0.6  # move a vector's end up or down
_SWAP_BELOW = 0.75  # swap two vectors
_SPREAD_BELOW = 0.85  # move two vectors' ends one step in opposite directions
_MIRROR_BELOW = 0.93  # make a vector the mirror image of another; above this, copy only its height
_MAX_STEPS = 4  # a shift or a stretch goes from 1 to this many steps, either way
_LEAP_FACTOR = 4


def additive(graph: LayoutGraph) -> list[Floats]:
    """Return two layouts, by attributes and by objects. Each is nodes × (x, y), in pixels.

    The nodes must be in topological order, so that every edge goes to a later node.
    """
    last = len(graph.side) - 1
    edges = np.ascontiguousarray((last - graph.edges)[::-1, ::-1])
    sizes = (graph.side, graph.below, graph.above, graph.radius)
    upside_down = LayoutGraph(edges, *(size[::-1].copy() for size in sizes))
    by_attributes = _from_the_top(graph)
    by_objects = _from_the_top(upside_down)[::-1] * (1, -1)
    return [by_attributes, by_objects]


def _from_the_top(graph: LayoutGraph) -> Floats:
    """Anneal the attributes' vectors from several random starts, and return the best layout."""
    nodes = len(graph.side)
    edges = len(graph.edges)
    sums, bottom_parents = _summands(nodes, graph.edges)
    vector_count = sums.shape[1]
    padded = graph._replace(
        side=graph.side + _GAP, above=graph.above + _GAP / 2, below=graph.below + _GAP / 2
    )
    # Each of the two layouts gets half of the work, and a move compares all nodes and edges.
    affordable_moves = int(_MAX_COMPARISONS / 2 / (nodes + edges) ** 2)
    moves = min(_MOVES_PER_VECTOR * vector_count, affordable_moves)
    restarts = min(_RESTARTS, affordable_moves // max(1, moves)) or 1
    temperatures = np.geomspace(1 + edges / _EDGES_PER_DEGREE, _FINAL_TEMPERATURE, moves)
    drop = _MIN_DROP + np.median(graph.above + graph.below)
    random = np.random.default_rng(0)
    found = []
    for _ in range(restarts):
        # The vectors start as a fan in random order, with their ends a box's width apart.
        fan = (
            2 * (random.permutation(vector_count) - (vector_count - 1) / 2) * np.median(padded.side)
        )
        vectors = np.round(np.array([fan, np.full(vector_count, drop)]) / _STEP) * _STEP
        randoms = random.random((moves, 4))
        found.append(_anneal(padded, sums, bottom_parents, vectors, randoms, temperatures))
    _, positions = min(found, key=lambda result: result[0])
    centres = positions.T
    for zoom in _ZOOMS:
        if has_no_violation(graph, centres * zoom):
            return centres * zoom
    return centres


def _summands(count: int, edges: Ints) -> tuple[Bools, Ints]:
    """Return which vectors add up to each node's position, and the parents of a separate bottom.

    The first is a matrix of nodes × vectors. A node gets a vector of its own if the union of its
    parents' vectors equals that of an earlier node. In a lattice, that is when it has one parent.

    A bottom that adds several vectors at once would lie far below the rest, so it is placed
    separately, right under its parents. Otherwise the list of its parents is empty.
    """
    sums = np.zeros((count, count), bool)
    seen = {bytes(count)}
    for node in range(count):
        parents = edges[edges[:, 1] == node, 0]
        sums[node] = sums[parents].any(axis=0)
        sums[node, node] = node > 0 and sums[node].tobytes() in seen
        seen.add(sums[node].tobytes())
    # A part of a lattice, such as an AOC-poset, may have several tops. Then none lies at the
    # origin, so the first gets a vector too.
    has_several_tops = len(np.unique(edges[:, 1])) < count - 1
    if has_several_tops:
        sums[0, 0] = True
        for parent, child in edges:
            sums[child, 0] |= sums[parent, 0]
    has_one_bottom = len(np.unique(edges[:, 0])) == count - 1
    bottom_parents = edges[edges[:, 1] == count - 1, 0]
    vectors_added = (sums[-1] & ~sums[bottom_parents]).sum(axis=1)
    if not (has_one_bottom and (vectors_added > 1).all()):
        bottom_parents = bottom_parents[:0]
    return np.ascontiguousarray(sums[:, sums.any(axis=0)]), bottom_parents


@kernel
def _anneal(
    graph: LayoutGraph,
    sums: Bools,
    bottom_parents: Ints,
    vectors: Floats,
    randoms: Floats,
    temperatures: Floats,
) -> tuple[float, Floats]:
    """Run simulated annealing, and return the lowest cost found with its positions.

    Vectors and positions have one row for x and one for y. `randoms` has four uniform numbers for
    each move: three choose the move, and the last decides whether it is accepted.
    """
    best = _positions(graph, sums, bottom_parents, vectors)
    least = present = _cost(graph, best, vectors, np.inf)
    for move in range(len(temperatures)):
        trial = _propose(vectors, randoms[move, 0], randoms[move, 1], randoms[move, 2])
        positions = _positions(graph, sums, bottom_parents, trial)
        # This is the Metropolis rule, solved for the highest cost that would be accepted.
        allowed = present - temperatures[move] * np.log(randoms[move, 3])
        tried = _cost(graph, positions, trial, allowed)
        if tried < allowed:
            vectors = trial
            present = tried
            if tried < least:
                least = tried
                best = positions
    return least, best


@kernel
def _propose(vectors: Floats, which: float, kind: float, amount: float) -> Floats:
    """Return a copy of the vectors with one change, chosen by three uniform random numbers.

    `which` picks the vector, and `kind` the move. For a move of one vector, `amount` says how far
    it goes. For a move of two, it picks the other.
    """
    trial = vectors.copy()
    one = int(which * vectors.shape[1])
    other = int(amount * vectors.shape[1])
    # The last term skips 0.
    steps = np.floor(2 * _MAX_STEPS * amount) - _MAX_STEPS + (amount >= 0.5)
    if kind < _LEAP_BELOW:
        trial[0, one] += _STEP * steps * (1 if kind < _SHIFT_BELOW else _LEAP_FACTOR)
    elif kind < _STRETCH_BELOW:
        trial[1, one] = max(_MIN_DROP, trial[1, one] + _STEP * steps)
    elif kind < _SWAP_BELOW:
        for axis in range(2):
            trial[axis, one] = vectors[axis, other]
            trial[axis, other] = vectors[axis, one]
    elif kind < _SPREAD_BELOW:
        trial[0, one] = vectors[0, one] + _STEP
        trial[0, other] = vectors[0, other] - _STEP
    else:
        trial[1, one] = vectors[1, other]
        if kind < _MIRROR_BELOW:
            trial[0, one] = -vectors[0, other]
    return trial


@kernel
def _positions(graph: LayoutGraph, sums: Bools, bottom_parents: Ints, vectors: Floats) -> Floats:
    """Sum the vectors into positions, (x, y) × nodes."""
    positions = np.zeros((2, len(sums)))
    for node in range(len(sums)):
        for vector in range(sums.shape[1]):
            positions[0, node] += sums[node, vector] * vectors[0, vector]
            positions[1, node] += sums[node, vector] * vectors[1, vector]
    if len(bottom_parents):
        middle = 0.0
        for parent in bottom_parents:
            middle += positions[0, parent] / len(bottom_parents)
        lowest = 0.0
        for parent in bottom_parents:
            drop_for_labels = _MIN_DROP + graph.below[parent] + graph.above[-1]
            drop_for_slope = abs(positions[0, parent] - middle) * _MIN_BOTTOM_SLOPE
            lowest = max(lowest, positions[1, parent] + max(drop_for_labels, drop_for_slope))
        positions[0, -1] = middle
        positions[1, -1] = lowest
    return positions


@kernel
def _cost(graph: LayoutGraph, positions: Floats, vectors: Floats, enough: float) -> float:
    """Return the layout's cost. If the cheap terms reach `enough`, the costly ones are skipped."""
    x, y = positions[0], positions[1]
    total = _OFFSET_COST * abs(x[-1] - x[0]) + _TALLNESS_COST * y[-1] * len(x)
    for one in range(vectors.shape[1]):
        new_height = True
        new_width = vectors[0, one] != 0
        for other in range(one):
            new_height &= vectors[1, other] != vectors[1, one]
            new_width &= abs(vectors[0, other]) != abs(vectors[0, one])
        total += _NEW_HEIGHT_COST * new_height + _NEW_WIDTH_COST * new_width
    for edge in range(len(graph.edges)):
        a, b = graph.edges[edge, 0], graph.edges[edge, 1]
        total += _LENGTH_COST * np.sqrt((x[b] - x[a]) ** 2 + (y[b] - y[a]) ** 2)
    overlap_cost = _OVERLAP_COST + len(graph.edges) / 2
    for one in range(len(x)):
        for other in range(one):
            total += overlap_cost * (overlap(graph, x, y, one, other) > 0)
    if total >= enough:
        return float(total)
    return float(total + cost(graph, x, y, np.ones(len(x), np.bool_)))
