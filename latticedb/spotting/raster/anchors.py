"""Recognition by alignment, on anchors: parts that fix a position, a size and a direction.

Laying one of an example's anchors on a similar one of the sheet proposes a pose for the whole
example, at any scale and rotation, without a search over either. See Huttenlocher
and Ullman, "Recognizing solid objects by alignment with an image", IJCV 5, 1990.
"""

import cmath
import math
from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.spotting.raster.edges import Edges
from latticedb.spotting.raster.ink import Mask

SLACK = 1.5  # pixels that a straight side may bend, as its staircase of pixels does
_SHORTEST_SIDE = 7  # pixels; a shorter side gives too rough a direction
_LEAST_SPAN = 3  # pixels; a smaller blob has no shape
_WIDEST_NOTCH = math.radians(120)  # a wider opening is only a bend
_NOTCH_DEPTH = 1.5  # half widths from a notch to where the centre lines meet
# How far a corner may move the end of a side, in half widths. Without these bounds, a sharp corner
# would move it without limit.
_OUTER_CORNER = 0.7
_INNER_CORNER = 1.5


class AnchorKind(IntEnum):
    REGION = 0
    """Paper that strokes enclose."""
    COMPONENT = 1
    """Connected ink."""
    FILL = 2
    """Ink much wider than a stroke."""
    SIDE = 3
    """A straight edge, from corner to corner."""
    BAY = 4
    """An edge of any shape, from one notch to the next."""


class Anchor(NamedTuple):
    """A part of a drawing, whose `size` is in pixels.

    `frame` (2 × 3) maps the unit disc onto the part, or for a side or a bay the unit x axis.
    `roundness` is the area of its hull over that of its ellipse of inertia, and 0 for those two.
    """

    kind: AnchorKind
    roundness: float
    size: float
    frame: Floats

    @property
    def signature(self) -> float:
        """A number that is close for anchors that may be the same part, and never across kinds."""
        return 2 * self.kind + self.roundness


def find_anchors(edges: Edges, largest: float, slack: float = SLACK) -> list[Anchor]:
    """The anchors up to `largest` pixels across. A side bends by at most `slack` pixels."""
    anchors: list[Anchor] = []
    shapes = []
    for outline, is_hole in _outlines(edges.mask):
        span = max(cv2.boundingRect(outline)[2:])
        # An outer outline lies half a width outside the centre line, on both sides.
        if span - (0 if is_hole else 2 * edges.half_width) >= _LEAST_SPAN:
            shapes.append((outline, is_hole, span))
    centres = _centres(edges, [outline for outline, _, span in shapes if span <= largest])
    for outline, is_hole, span in shapes:
        if span <= largest:
            kind = AnchorKind.REGION if is_hole else AnchorKind.COMPONENT
            anchors.extend(_blob(kind, next(centres)))
        corners = cv2.approxPolyDP(outline, slack, closed=True).reshape(-1, 2).tolist()
        anchors.extend(_sides(corners, edges.half_width, largest))
        anchors.extend(_bays(corners, edges.half_width, largest))
    for outline, is_hole in _outlines(_fills(edges)):
        if not is_hole and max(cv2.boundingRect(outline)[2:]) <= largest:
            anchors.extend(_blob(AnchorKind.FILL, outline.astype(np.float64)))
    return anchors


def components(edges: Edges) -> list[Anchor]:
    """Only the anchors of connected ink."""
    centres = _centres(edges, [line for line, is_hole in _outlines(edges.mask) if not is_hole])
    return [anchor for points in centres for anchor in _blob(AnchorKind.COMPONENT, points)]


def _centres(edges: Edges, outlines: list[NDArray[np.int32]]) -> Iterator[Floats]:
    """The centre lines behind each outline, found for all at once."""
    if outlines:
        centres = edges.centres(np.concatenate(outlines))
        for start, end in pairwise(accumulate(map(len, outlines), initial=0)):
            yield centres[start:end]


def _outlines(mask: Mask) -> Iterator[tuple[NDArray[np.int32], bool]]:
    """Chains of edge pixels, and whether each bounds a hole. Hairline breaks are bridged."""
    grown = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    outlines, _ = cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for outline in outlines:
        yield (
            np.asarray(outline, np.int32).reshape(-1, 2),
            cv2.contourArea(outline, oriented=True) > 0,
        )


def _fills(edges: Edges) -> Mask:
    """The ink that survives an opening with a disc over twice as wide as a stroke."""
    across = 2 * round(edges.width) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (across + 2, across + 2))
    return np.asarray(cv2.morphologyEx(edges.mask, cv2.MORPH_OPEN, disc))


def _blob(kind: AnchorKind, points: Floats) -> Iterator[Anchor]:
    """The ellipse of inertia of the convex hull, which ignores dents made by text and stubs."""
    moments = cv2.moments(cv2.convexHull(points.astype(np.float32)))
    area = moments["m00"]
    if area < _LEAST_SPAN**2:
        return
    xx, xy, yy = moments["mu20"] / area, moments["mu11"] / area, moments["mu02"] / area
    # The frame is twice the square root of the covariance matrix, in closed form.
    root = math.sqrt(xx * yy - xy * xy)
    norm = math.sqrt(xx + yy + 2 * root) / 2
    frame = [
        [(xx + root) / norm, xy / norm, moments["m10"] / area],
        [xy / norm, (yy + root) / norm, moments["m01"] / area],
    ]
    yield Anchor(kind, area / (4 * np.pi * root), math.sqrt(area), np.array(frame))


def _sides(corners: list[list[float]], half_width: float, largest: float) -> Iterator[Anchor]:
    """An anchor for each long enough side of a polygon, moved in to the stroke's centre line."""
    for index, (x0, y0) in enumerate(corners):
        x1, y1 = corners[(index + 1) % len(corners)]
        dx, dy = x1 - x0, y1 - y0
        length = (dx * dx + dy * dy) ** 0.5
        if not _SHORTEST_SIDE <= length <= largest:
            continue
        (xa, ya), (xb, yb) = corners[index - 1], corners[(index + 2) % len(corners)]
        ux, uy = dx / length, dy / length
        # The centre line stops short of an outer corner, and runs on past an inner one.
        start = half_width * _corner(x0 - xa, y0 - ya, ux, uy)
        span = length - start - half_width * _corner(dx, dy, xb - x1, yb - y1)
        x, y = x0 + start * ux + half_width * uy, y0 + start * uy - half_width * ux
        if span >= _SHORTEST_SIDE:
            frame = [[span * ux, -span * uy, x], [span * uy, span * ux, y]]
            yield Anchor(AnchorKind.SIDE, 0.0, span, np.array(frame))


def _bays(corners: list[list[float]], half_width: float, largest: float) -> Iterator[Anchor]:
    """An anchor for each stretch of a polygon between two notches, such as where strokes meet."""
    points = [complex(x, y) for x, y in corners]
    notches = []
    for index, point in enumerate(points):
        before = points[index - 1] - point
        after = points[(index + 1) % len(points)] - point
        if before and after and 0 < cmath.phase(before / after) < _WIDEST_NOTCH:
            opening = before / abs(before) + after / abs(after)
            notches.append((index, point - _NOTCH_DEPTH * half_width * opening / abs(opening)))
    for (first, start), (second, end) in zip(notches, notches[1:] + notches[:1], strict=True):
        step = end - start
        if (second - first) % len(points) > 1 and _SHORTEST_SIDE <= abs(step) <= largest:
            frame = [[step.real, -step.imag, start.real], [step.imag, step.real, start.imag]]
            yield Anchor(AnchorKind.BAY, 0.0, abs(step), np.array(frame))


def _corner(ax: float, ay: float, bx: float, by: float) -> float:
    """How many half widths a corner adds to a side: the tangent of half the turn, within bounds."""
    added = math.tan(math.atan2(ay * bx - ax * by, ax * bx + ay * by) / 2)
    return min(_OUTER_CORNER, max(-_INNER_CORNER, added))
