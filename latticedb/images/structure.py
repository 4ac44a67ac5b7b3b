"""A structural signature: counts of short paths in the graph of a symbol's segments and arcs.

The skeleton is vectorised into strokes, each pair of strokes gets a spatial relation, and paths are
counted by the kinds of their strokes and relations. Visani et al. (2011) name such a signature
without defining it, so this definition is our own.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from skimage.morphology import skeletonize

from latticedb.arrays import Bools, Floats, Ints
from latticedb.images.cleaning import Ink, normalised

SIDE = 96
"""The side of the normalised symbol, in pixels. All lengths here are in those pixels."""

# Ink is above this share of the darkest pixel. It is under half, as resampling fades thin strokes.
_INK_LEVEL = 0.35
# Pixels that a point may lie off its stroke, since a skeleton is jagged.
_TOLERANCE = 1.5
# A stroke ends at a gap in the skeleton of this many pixels.
_MAX_GAP = 3.0
# A stroke is kept only if it covers this many new points, and this share of its points is new.
_LEAST_NEW_POINTS = 5
_LEAST_NEW_SHARE = 0.4
# An arc that sweeps a smaller angle is covered by segments instead.
_LEAST_SWEEP = np.radians(55)
# An arc that sweeps a larger angle is a circle.
_FULL_SWEEP = np.radians(325)
# An arc's points count for less, because it has one more parameter and so fits more by chance.
_ARC_HANDICAP = 0.75
# How often a curve is fitted again to the points that it covers, which lets it grow along a stroke.
_GROWING_ROUNDS = 3
# These bound the time spent on a noisy or hatched symbol.
_MOST_STROKES = 48
_MOST_GUESSES = 300
# Strokes touch if they come this near.
_TOUCH_DISTANCE = SIDE / 28
# Two ends, or two centres, coincide if they are this near.
_SAME_END_DISTANCE = SIDE / 16
# Pixels from which a segment is long.
_LONG_SEGMENT_LENGTH = SIDE / 3
# Pixels. A shorter stroke may be noise, and counts in proportion.
_SURE_LENGTH = SIDE / 8
# How far from parallel or square two segments may be, as drawn by hand.
_SAME_DIRECTION = np.radians(14)


class StrokeKind(IntEnum):
    SHORT_SEGMENT = 0
    LONG_SEGMENT = 1
    ARC = 2
    CIRCLE = 3


class SpatialRelation(IntEnum):
    NONE = -1
    CROSSING = 0
    TEE = 1
    RIGHT_CORNER = 2
    OTHER_CORNER = 3
    PARALLEL = 4
    """Segments of one direction, or arcs with one centre, that do not touch."""
    PERPENDICULAR = 5
    """Segments at right angles that do not touch."""


@dataclass(frozen=True, eq=False)
class Primitives:
    """The strokes, which are segments and arcs, into which a skeleton was vectorised.

    Stroke i covers the skeleton's `points[members[i]]`, from `ends[i, 0]` to `ends[i, 1]`.

    A segment's `sweep` is 0. An arc's `centre` is its circle's, and a whole circle is `closed`.
    """

    points: Floats
    members: Bools
    ends: Floats
    centres: Floats
    lengths: Floats
    sweeps: Floats

    @property
    def closed(self) -> Bools:
        return np.asarray(self.sweeps > _FULL_SWEEP)


class _Curves(NamedTuple):
    """Candidate lines or circles.

    `across` and `along` are curves × points: each skeleton point's signed distance from the curve,
    and its position along the curve from the curve's anchor.
    """

    across: Floats
    along: Floats
    centres: Floats
    curvatures: Floats


def structural_signature(symbol: Ink) -> Floats:
    """Square roots of the counts of strokes by kind, of paths of one and two edges, and of loops.

    A stroke so short that it may be noise counts in part, and so do the paths through it.
    """
    strokes = find_strokes(symbol)
    weights = np.minimum(1, strokes.lengths / _SURE_LENGTH)
    by_kind = np.eye(len(StrokeKind))[kinds(strokes)] * weights[:, None]
    edges = (relations(strokes) == np.arange(len(SpatialRelation) - 1)[:, None, None]).astype(float)
    # `edges` is relations × strokes × strokes. Count paths of one edge by relation and the kinds of
    # both strokes, and paths of two edges by the middle stroke's kind and both relations.
    singles = by_kind.T @ edges @ by_kind
    degrees = edges @ weights
    pairs = np.einsum("rs,qs,sk->krq", degrees, degrees, by_kind)
    # A path does not go back along the edge that it came by.
    pairs -= np.einsum("rs,sk,rq->krq", edges @ weights**2, by_kind, np.eye(len(edges)))
    # A loop is a triangle of touching strokes, which the cube of this matrix counts six times.
    touching = edges[: SpatialRelation.PARALLEL].sum(axis=0) * weights
    counts = [
        by_kind.sum(axis=0),
        by_kind.T @ strokes.lengths / SIDE,
        _one_way(singles),
        _one_way(pairs),
        [np.trace(touching @ touching @ touching) / 6],
    ]
    return np.asarray(np.sqrt(np.maximum(np.concatenate(counts), 0)))


def kinds(strokes: Primitives) -> Ints:
    """The `StrokeKind` of each stroke."""
    tests = [strokes.closed, strokes.sweeps > 0, strokes.lengths > _LONG_SEGMENT_LENGTH]
    return np.select(
        tests,
        [StrokeKind.CIRCLE, StrokeKind.ARC, StrokeKind.LONG_SEGMENT],
        StrokeKind.SHORT_SEGMENT,
    )


def relations(strokes: Primitives) -> Ints:
    """Strokes × strokes: the `SpatialRelation` of each pair."""
    touch, ends_on, corner = _contacts(strokes)
    straight = strokes.sweeps == 0
    segments = np.outer(straight, straight)
    arcs = np.outer(~straight, ~straight)
    directions = np.angle((strokes.ends[:, 1] - strokes.ends[:, 0]) @ [1, 1j])
    between = directions - directions[:, None]
    aligned = segments & (np.abs(np.sin(between)) < np.sin(_SAME_DIRECTION))
    square = segments & (np.abs(np.cos(between)) < np.sin(_SAME_DIRECTION))
    concentric = arcs & (cdist(strokes.centres, strokes.centres) < _SAME_END_DISTANCE)
    cases = [
        (np.eye(len(straight), dtype=bool), SpatialRelation.NONE),
        (corner & square, SpatialRelation.RIGHT_CORNER),
        (corner, SpatialRelation.OTHER_CORNER),
        (ends_on | ends_on.T, SpatialRelation.TEE),
        (touch, SpatialRelation.CROSSING),
        (aligned | concentric, SpatialRelation.PARALLEL),
        (square, SpatialRelation.PERPENDICULAR),
    ]
    return np.select(
        [test for test, _ in cases], [found for _, found in cases], SpatialRelation.NONE
    )


def _contacts(strokes: Primitives) -> tuple[Bools, Bools, Bools]:
    """Three strokes × strokes tables: they touch, one ends on the other, they share an end."""
    count = len(strokes.ends)
    covers = strokes.members.astype(np.float32)
    near = (cdist(strokes.points, strokes.points) <= _TOUCH_DISTANCE).astype(np.float32)
    touch = covers @ near @ covers.T > 0
    ends = np.where(strokes.closed[:, None, None], np.nan, strokes.ends).reshape(-1, 2)
    reached = (cdist(ends, strokes.points) <= _TOUCH_DISTANCE) @ covers.T > 0
    shared = (cdist(ends, ends) <= _SAME_END_DISTANCE).reshape(count, 2, count, 2).any(axis=(1, 3))
    return touch, reached.reshape(count, 2, count).any(axis=1), shared & touch


def _one_way(counts: Floats) -> Floats:
    """Symmetric tables that count each path in both directions, as one count for each path."""
    rows, columns = np.triu_indices(counts.shape[1])
    return np.asarray(counts[:, rows, columns] / (1 + (rows == columns))).ravel()


def find_strokes(symbol: Ink) -> Primitives:
    """Vectorise a cropped symbol into strokes, those that cover most of it first.

    Many segments and arcs are fitted to its skeleton, and the few that cover it are kept.
    """
    image = normalised(symbol, SIDE)
    skeleton = skeletonize(image > _INK_LEVEL * image.max())
    points = np.argwhere(skeleton)[:, ::-1].astype(np.float64)
    corners = _corners(skeleton)
    lines, on_lines = _grown(points, corners[:, :2], points[corners[:, :2]].mean(axis=1))
    circles, on_circles = _grown(points, corners, points[corners[:, 1]])
    curves = _Curves(*map(np.concatenate, zip(lines, circles, strict=True)))
    members = np.concatenate([on_lines, on_circles])
    first = np.where(members, curves.along, np.inf).argmin(axis=1)
    last = np.where(members, curves.along, -np.inf).argmax(axis=1)
    rows = np.arange(len(members))
    lengths = curves.along[rows, last] - curves.along[rows, first]
    sweeps = lengths * curves.curvatures
    worth = np.where(sweeps > 0, _ARC_HANDICAP * (sweeps > _LEAST_SWEEP), 1.0)
    kept = _greedy_cover(members, worth)
    ends = np.stack([points[first], points[last]], axis=1)
    return Primitives(
        points, members[kept], ends[kept], curves.centres[kept], lengths[kept], sweeps[kept]
    )


def _corners(skeleton: Bools) -> Ints:
    """Triples of consecutive corners of the skeleton's simplified polygons, as point numbers."""
    numbers = np.cumsum(skeleton).reshape(skeleton.shape) - 1
    triples = []
    contours, _ = cv2.findContours(skeleton.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for contour in contours:
        x, y = cv2.approxPolyDP(contour, _TOLERANCE, closed=True).reshape(-1, 2).astype(int).T
        ring = numbers[y, x]
        triples.append(ring[(np.arange(len(ring))[:, None] + np.arange(3)) % len(ring)])
    guesses = np.concatenate(triples)
    return np.asarray(guesses[:: 1 + len(guesses) // _MOST_GUESSES], np.int64)


def _grown(points: Floats, seeds: Ints, anchors: Floats) -> tuple[_Curves, Bools]:
    """Lines through pairs of points, or circles through triples, refitted to what they cover."""
    fit = _lines if seeds.shape[1] == 2 else _circles
    members = np.zeros((len(seeds), len(points)), bool)
    np.put_along_axis(members, seeds, True, axis=1)
    for _ in range(_GROWING_ROUNDS):
        curves = fit(points, members / np.maximum(members.sum(axis=1, keepdims=True), 1), anchors)
        members = _unbroken(curves)
    return curves, members


def _lines(points: Floats, weights: Floats, anchors: Floats) -> _Curves:
    """Total least squares, with points as complex numbers."""
    z = points @ [1, 1j]
    centres = weights @ points
    middle = centres @ [1, 1j]
    turn = np.exp(-0.5j * np.angle(weights @ z**2 - middle**2))[:, None]
    placed = (z - middle[:, None]) * turn
    start = ((anchors @ [1, 1j] - middle)[:, None] * turn).real
    return _Curves(placed.imag, placed.real - start, centres, np.zeros(len(weights)))


def _circles(points: Floats, weights: Floats, anchors: Floats) -> _Curves:
    """Kåsa's fit (1976): least squares on x² + y² = 2ax + 2by + c."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    normal = (weights @ (terms[:, :, None] * terms[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    right = weights @ (terms * np.square(points).sum(axis=1, keepdims=True))
    solved = np.linalg.solve(normal + 1e-9 * np.eye(3), right[..., None])[..., 0]
    centres = solved[:, :2]
    radii = np.sqrt(np.maximum(solved[:, 2] + np.square(centres).sum(axis=1), 1))[:, None]
    offsets = (points @ [1, 1j] - (centres @ [1, 1j])[:, None]).astype(np.complex64)
    start = ((anchors - centres) @ [1, -1j]).astype(np.complex64)[:, None]
    along = np.angle(offsets * start) * radii
    return _Curves(np.abs(offsets) - radii, along, centres, 1 / radii[:, 0])


def _unbroken(curves: _Curves) -> Bools:
    """Curves × points: which points lie on each curve, with no gap between them and its anchor."""
    rows, points = np.nonzero(np.abs(curves.across) <= _TOLERANCE)
    # Each curve is divided into cells as long as a gap, with its anchor in the middle one.
    middle = int(2 * SIDE / _MAX_GAP)
    steps = np.rint(curves.along[rows, points] / _MAX_GAP)
    cells = np.clip(steps, -middle, middle).astype(int) + middle
    empty = np.ones((len(curves.along), 2 * middle + 1), bool)
    empty[rows, cells] = False
    empty[:, middle] = False
    # Two cells have the same running count if no empty cell lies between them.
    runs = empty.cumsum(axis=1)
    members = np.zeros(curves.along.shape, bool)
    members[rows, points] = runs[rows, cells] == runs[rows, middle]
    return members


def _greedy_cover(members: Bools, worth: Floats) -> list[int]:
    """Greedy set cover: repeatedly take the curve whose new points, times its `worth`, are most."""
    covers = members.astype(np.float32)
    uncovered = np.ones(members.shape[1], np.float32)
    needed = np.maximum(_LEAST_NEW_POINTS, _LEAST_NEW_SHARE * members.sum(axis=1))
    kept: list[int] = []
    while len(kept) < _MOST_STROKES:
        new = covers @ uncovered
        gains = new * worth * (new >= needed)
        if not gains.any():
            break
        kept.append(int(gains.argmax()))
        uncovered[members[kept[-1]]] = 0
    return kept
