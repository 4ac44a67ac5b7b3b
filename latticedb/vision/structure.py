"""A structural signature: strokes, how they meet, and counts of short paths in that graph.

Visani et al. name such a signature and do not define it. This definition is ours.
"""

from enum import IntEnum

import numpy as np
from scipy.spatial.distance import cdist

from latticedb.arrays import Bools, Floats, Ints
from latticedb.vision.cleaning import Ink
from latticedb.vision.structure_strokes import SIDE, Strokes, find_strokes

_TOUCH, _SAME_END = SIDE / 28, SIDE / 16
_LONG = SIDE / 3
_SURE_LENGTH = SIDE / 8
_SAME_DIRECTION = np.radians(14)


class Kind(IntEnum):
    SHORT_SEGMENT = 0
    LONG_SEGMENT = 1
    ARC = 2
    CIRCLE = 3


class Relation(IntEnum):
    NONE = -1
    CROSSING = 0
    TEE = 1
    RIGHT_CORNER = 2
    OTHER_CORNER = 3
    PARALLEL = 4
    """Segments of one direction, or arcs with one centre, that do not touch."""
    PERPENDICULAR = 5
    """Segments at right angles that do not touch."""


def structural_signature(symbol: Ink) -> Floats:
    """Square roots of the counts of strokes by kind, of paths of one and two edges, and of loops.

    A stroke so short that it may be noise counts in part, and so do the paths through it.
    """
    strokes = find_strokes(symbol)
    weights = np.minimum(1, strokes.lengths / _SURE_LENGTH)
    by_kind = np.eye(len(Kind))[kinds(strokes)] * weights[:, None]
    edges = (relations(strokes) == np.arange(len(Relation) - 1)[:, None, None]).astype(float)
    singles = by_kind.T @ edges @ by_kind
    degrees = edges @ weights
    pairs = np.einsum("rs,qs,sk->krq", degrees, degrees, by_kind)
    # A path does not go back along the edge that it came by.
    pairs -= np.einsum("rs,sk,rq->krq", edges @ weights**2, by_kind, np.eye(len(edges)))
    touching = edges[: Relation.PARALLEL].sum(axis=0) * weights
    counts = [
        by_kind.sum(axis=0),
        by_kind.T @ strokes.lengths / SIDE,
        _one_way(singles),
        _one_way(pairs),
        [np.trace(touching @ touching @ touching) / 6],
    ]
    return np.asarray(np.sqrt(np.maximum(np.concatenate(counts), 0)))


def kinds(strokes: Strokes) -> Ints:
    tests = [strokes.closed, strokes.sweeps > 0, strokes.lengths > _LONG]
    return np.select(tests, [Kind.CIRCLE, Kind.ARC, Kind.LONG_SEGMENT], Kind.SHORT_SEGMENT)


def relations(strokes: Strokes) -> Ints:
    """Strokes × strokes: the `Relation` of each pair."""
    touch, ends_on, corner = _contacts(strokes)
    straight = strokes.sweeps == 0
    segments, arcs = np.outer(straight, straight), np.outer(~straight, ~straight)
    directions = np.angle((strokes.ends[:, 1] - strokes.ends[:, 0]) @ [1, 1j])
    between = directions - directions[:, None]
    aligned = segments & (np.abs(np.sin(between)) < np.sin(_SAME_DIRECTION))
    square = segments & (np.abs(np.cos(between)) < np.sin(_SAME_DIRECTION))
    concentric = arcs & (cdist(strokes.centres, strokes.centres) < _SAME_END)
    cases = [
        (np.eye(len(straight), dtype=bool), Relation.NONE),
        (corner & square, Relation.RIGHT_CORNER),
        (corner, Relation.OTHER_CORNER),
        (ends_on | ends_on.T, Relation.TEE),
        (touch, Relation.CROSSING),
        (aligned | concentric, Relation.PARALLEL),
        (square, Relation.PERPENDICULAR),
    ]
    return np.select([test for test, _ in cases], [found for _, found in cases], Relation.NONE)


def _contacts(strokes: Strokes) -> tuple[Bools, Bools, Bools]:
    """Which strokes touch; which end on which; and which of those share an end."""
    count, covers = len(strokes.ends), strokes.members.astype(np.float32)
    near = (cdist(strokes.points, strokes.points) <= _TOUCH).astype(np.float32)
    touch = covers @ near @ covers.T > 0
    ends = np.where(strokes.closed[:, None, None], np.nan, strokes.ends).reshape(-1, 2)
    reached = (cdist(ends, strokes.points) <= _TOUCH) @ covers.T > 0
    shared = (cdist(ends, ends) <= _SAME_END).reshape(count, 2, count, 2).any(axis=(1, 3))
    return touch, reached.reshape(count, 2, count).any(axis=1), shared & touch


def _one_way(counts: Floats) -> Floats:
    """Symmetric tables that count each path in both directions, as one count for each path."""
    rows, columns = np.triu_indices(counts.shape[1])
    return np.asarray(counts[:, rows, columns] / (1 + (rows == columns))).ravel()
