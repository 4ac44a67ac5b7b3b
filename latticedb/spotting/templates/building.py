"""Building a template from an example: its edges, probes, anchors, strokes and symmetries."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.formats.strokes import Strokes
from latticedb.spotting.boxes import Box
from latticedb.spotting.examples import ExampleImage, Origin
from latticedb.spotting.raster.anchors import SLACK, Anchor, AnchorKind, find_anchors
from latticedb.spotting.raster.edges import DIRECTIONS, Edges
from latticedb.spotting.raster.ink import Mask, shrink, stroke_width
from latticedb.spotting.raster.patches import resampled
from latticedb.spotting.raster.text import inscription
from latticedb.spotting.templates.template import AXIS_ALIGNED_TURNS, Template

_PROBES = 192  # of each template; they stand for all of its edges when a fit is judged
_WRITTEN_PROBES = 40  # of those lie on writing: few, since it differs from one copy to the next
_OVERRUN_PROBES = 48  # several for each line that ends

# In pixels.
_SMALLEST_EXAMPLE = 5  # a smaller example has no shape
_WORKING_SIZE = 160  # a larger one is reduced, since the probes could not use its detail
_MARGIN = 6  # of paper, so that the outermost ink has edges
_PEN_PIXELS = 3.0  # a stroke may always be this wide

# As shares of the example's size.
_PEN_SHARE = 0.06  # wider ink is a fill, not a stroke
_SLACK_SHARE = 0.02  # how far a side of a large example may bend
_RUN = 0.2  # the length of a straight edge, and how far past its end to look
_STRAIGHT = 0.025  # how far that edge may leave its tangent
_LEAD = 0.05  # a line that passes this near the middle is a lead
_LEAST_DRAWN = 0.5  # what the vector strokes must span, to stand for the symbol
# How far an edge of a turned shape may lie from one of the unturned shape, for the turn to be a
# symmetry. A pixel is added for rounding, up to the second limit.
_SYMMETRY_SLACK = 0.025
_MOST_SYMMETRY_SLACK = 0.05
# Edge points are compared as (x, y, weight × normal), which tells a stroke's two sides apart.
_NORMAL_WEIGHT = 0.07  # in sampling probes and in finding symmetries
_NORMAL_WEIGHT_ALONG_EDGE = 0.1  # in following an edge

_RUN_CHECKS = 0.3, 0.6, 1  # shares of `_RUN` at which a straight edge must still be found
_RAY_STEP = 0.7  # pixels; under 1 / √2, so that a diagonal ray skips no row or column
_SYMMETRIC = 0.97  # share of the edges that a turn must lay on others to count as a symmetry
_ELLIPSE_ANGLES = 36  # angles tried on an ellipse; fitting makes up the few degrees between them
# How many of each kind are kept. Each adds proposals, and a few survive what hides the others.
_ANCHORS_KEPT = {
    AnchorKind.REGION: 3,
    AnchorKind.COMPONENT: 1,
    AnchorKind.FILL: 1,
    AnchorKind.SIDE: 6,
    AnchorKind.BAY: 4,
}


class _Shape(NamedTuple):
    """An example's ink, cropped, reduced and padded. Lengths are in this working image's pixels."""

    crop: Box
    """The box of the ink in the example's own image."""
    reduction: float
    """How many of the example's pixels lie across one of these."""
    edges: Edges
    writing: Mask
    captions: Mask
    """The writing that the body does not enclose. It is a label nearby, and is ignored."""
    edge_pixels: Ints
    """The x and y of each edge pixel, but for those of captions."""
    is_written: Bools
    """Whether each of the edge pixels lies on writing."""
    anchors: list[Anchor]

    @property
    def crop_size(self) -> Ints:
        return np.subtract(self.crop[2:], self.crop[:2])

    @property
    def to_example(self) -> Floats:
        """The 2 × 3 map from the working image to the example's own."""
        across, down = self.crop_size / np.subtract(self.edges.mask.shape[::-1], 2 * _MARGIN)
        left = self.crop.x0 - 0.5 + (0.5 - _MARGIN) * across
        top = self.crop.y0 - 0.5 + (0.5 - _MARGIN) * down
        return np.array([[across, 0, left], [0, down, top]])

    def on_example(self, mask: Mask, example: ExampleImage) -> Mask:
        """A mask of the working image, resampled to the example's own."""
        to_working = np.linalg.inv(np.vstack([self.to_example, [0, 0, 1]]))[:2]
        return resampled(mask, to_working, example.mask.shape, cv2.BORDER_CONSTANT)


def make_template(label: str, example: ExampleImage) -> Template | None:
    """Prepare an example to be looked for. The result is None if it has too little ink."""
    shape = _shape_of(example.mask)
    if shape is None:
        return None

    # The smallest enclosing circle gives the origin and the unit of the template's coordinates.
    centres = shape.edges.centres(shape.edge_pixels)
    normals = shape.edges.normals(shape.edge_pixels)
    middle, radius = cv2.minEnclosingCircle(centres.astype(np.float32))
    unit = 2 * radius
    points = (centres - middle) / unit
    hull = cv2.convexHull(points.astype(np.float32)).reshape(-1, 2).astype(np.float64)
    to_working = np.array([[unit, 0, middle[0]], [0, unit, middle[1]], [0, 0, 1]])
    to_image = shape.to_example @ to_working

    # A cut example keeps the size that it had on its sheet, though it may be stored smaller.
    origin = example.origin
    sheet_pixels = origin.zoom if origin else 1.0
    diameter = unit * shape.reduction * sheet_pixels

    writing = shape.on_example(shape.writing, example)
    captions = shape.on_example(shape.captions, example)
    leads = (example.leads - to_image[:, 2]) / to_image.diagonal()
    signatures, frames = zip(*_anchor_frames(shape.anchors, to_working), strict=True)
    is_body = ~shape.is_written
    return Template(
        label=label,
        diameter=diameter,
        pen_width=shape.edges.width * shape.reduction * sheet_pixels,
        has_known_size=origin is not None,
        origin=origin,
        hull=hull,
        padded_hull=_padded(hull, origin, shape.crop_size, diameter) if origin else hull,
        leads=leads,
        ink=example.ink * (captions == 0),
        writing=writing & ~captions,
        to_image=to_image,
        tint=example.tint(writing == 0),
        is_coloured=example.is_coloured,
        overrun_probes=_overrun_probes(points[is_body], normals[is_body], hull, leads),
        strokes=_body_strokes(example.strokes, writing, to_image),
        probes=_probes(shape, centres, points, normals, unit),
        distinct_turns=_distinct_turns(points[is_body], normals[is_body], unit),
        anchor_signatures=np.array(signatures),
        anchor_frames=np.array(frames),
    )


def _shape_of(mask: Mask) -> _Shape | None:
    """Find an example's edges, its writing and its anchors. None if it has nothing to look for."""
    x, y, width, height = cv2.boundingRect(mask)
    if max(width, height) < _SMALLEST_EXAMPLE:
        return None
    reduction = max(1.0, max(width, height) / _WORKING_SIZE)
    working = np.pad(shrink(mask[y : y + height, x : x + width], reduction), _MARGIN)
    side = max(width, height) / reduction
    # A filled shape has no stroke to measure.
    edges = Edges(working, min(stroke_width(working), max(_PEN_PIXELS, _PEN_SHARE * side)))

    writing, captions = inscription(working, edges.width)
    is_own_edge = (edges.codes < DIRECTIONS) & (captions == 0)
    pixels = edges.pixels[is_own_edge[edges.pixels[:, 1], edges.pixels[:, 0]]]
    is_written = writing[pixels[:, 1], pixels[:, 0]] > 0
    body = Edges(working & ~writing, edges.width)
    anchors = _largest(find_anchors(body, np.inf, slack=max(SLACK, _SLACK_SHARE * side)))
    if not anchors or is_written.all():
        return None
    crop = Box(x, y, x + width, y + height)
    return _Shape(crop, reduction, edges, writing, captions, pixels, is_written, anchors)


def _probes(shape: _Shape, centres: Floats, points: Floats, normals: Floats, unit: float) -> Floats:
    """Sample the probes from the edge points.

    `centres` are those points in the working image, and `points` in the template's coordinates.
    """
    chosen = _choose_probes(np.hstack([points, _NORMAL_WEIGHT * normals]), shape.is_written)
    gaps = _gaps(centres[chosen], normals[chosen], centres, shape.edges.width) / unit
    is_outer = _face_out(shape.edges, shape.edge_pixels[chosen])
    is_written = shape.is_written[chosen]
    return np.column_stack([points[chosen], normals[chosen], gaps, is_outer, is_written])


def _padded(hull: Floats, origin: Origin, ink_size: Ints, diameter: float) -> Floats:
    """The hull, widened by the margins that the user's box left around the ink."""
    spare = np.subtract(origin.box[2:], origin.box[:2]) - origin.zoom * ink_size
    corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * spare.clip(0) / 2 / diameter
    return np.asarray((hull[:, None] + corners).reshape(-1, 2))


def _body_strokes(strokes: Strokes, writing: Mask, to_image: Floats) -> Strokes:
    """The body's strokes in the template's coordinates, or none if they span too little of it."""
    starts = strokes.points[strokes.offsets[:-1]]
    x, y = np.rint(starts).astype(int).clip(0, np.subtract(writing.shape[::-1], 1)).T
    body = strokes.take(np.flatnonzero((writing[y, x] == 0) & (strokes.lengths > 0)))
    points = (body.points - to_image[:, 2]) / to_image.diagonal()
    if not len(body) or np.hypot(*np.ptp(points, axis=0)) < _LEAST_DRAWN:
        return Strokes.none()
    return replace(body, points=points)


def _distinct_turns(points: Floats, normals: Floats, diameter: float) -> Floats:
    """The axis-aligned turns in which a shape looks different. `diameter` is in pixels."""
    edges = KDTree(np.hstack([points, _NORMAL_WEIGHT * normals]))
    within = min(_SYMMETRY_SLACK + 1 / diameter, _MOST_SYMMETRY_SLACK)

    def is_symmetry(turn: Floats) -> bool:
        turned = np.hstack([points @ turn.T, _NORMAL_WEIGHT * normals @ turn.T])
        apart = edges.query(turned, distance_upper_bound=within)[0]
        return bool(np.isfinite(apart).mean() > _SYMMETRIC)

    kept: list[Floats] = []
    for turn in AXIS_ALIGNED_TURNS:
        if not any(is_symmetry(other.T @ turn) for other in kept):
            kept.append(turn)
    return np.array(kept)


def _largest(anchors: list[Anchor]) -> list[Anchor]:
    """The few largest anchors of each kind, since large anchors fix a pose most exactly."""
    anchors = sorted(anchors, key=lambda anchor: -anchor.size)
    largest = []
    for kind, count in _ANCHORS_KEPT.items():
        largest += [anchor for anchor in anchors if anchor.kind == kind][:count]
    return largest


def _anchor_frames(anchors: list[Anchor], to_working: Floats) -> Iterator[tuple[float, Floats]]:
    """The signature and the frame for each way in which each anchor may lie on one of the sheet's.

    An ellipse does not fix the angle, so many are tried, and any anchor may be mirrored.
    """
    angles = np.arange(_ELLIPSE_ANGLES) * 2 * np.pi / _ELLIPSE_ANGLES
    turns = [
        np.array([[cos, -sin * flip, 0], [sin, cos * flip, 0]])
        for cos, sin in zip(np.cos(angles), np.sin(angles), strict=True)
        for flip in (1, -1)
    ]
    ends = [np.array([[1, 0, 0], [0, 1, 0]]), np.array([[-1, 0, 1], [0, 1, 0]])]
    for anchor in anchors:
        to_unit = np.linalg.solve(np.vstack([anchor.frame, [0, 0, 1]]), to_working)
        for way in ends if anchor.kind in (AnchorKind.SIDE, AnchorKind.BAY) else turns:
            yield anchor.signature, way @ to_unit


def _choose_probes(points: Floats, is_written: Bools) -> Ints:
    """Probes on writing come last, and are few."""
    on_body = np.flatnonzero(~is_written)
    on_writing = np.flatnonzero(is_written)
    if not len(on_writing):
        return on_body[_farthest_point_sample(points[on_body], _PROBES)]
    first = on_body[_farthest_point_sample(points[on_body], _PROBES - _WRITTEN_PROBES)]
    last = on_writing[_farthest_point_sample(points[on_writing], _WRITTEN_PROBES)]
    return np.concatenate([first, last])


def _farthest_point_sample(points: Floats, count: int) -> list[int]:
    """Farthest-point sampling (Gonzalez, Theoretical Computer Science 38, 1985)."""
    axes = np.ascontiguousarray(points.T)
    nearest = np.full(len(points), np.inf)
    chosen = [int(np.argmax((axes**2).sum(axis=0)))]
    while len(chosen) < count:
        np.minimum(nearest, ((axes - axes[:, chosen[-1], None]) ** 2).sum(axis=0), out=nearest)
        farthest = int(nearest.argmax())
        if nearest[farthest]:
            chosen.append(farthest)
        else:  # Every point has been taken, so they are repeated in the same order.
            chosen.append(chosen[len(chosen) - len(points)])
    return chosen


def _overrun_probes(points: Floats, normals: Floats, hull: Floats, leads: Floats) -> Floats:
    """Rows of x, y and normal, where straight edges would be if they ran on past the symbol."""
    edges = KDTree(np.hstack([points, _NORMAL_WEIGHT_ALONG_EDGE * normals]))
    # Each edge is followed in both directions.
    points = np.tile(points, (2, 1))
    normals = np.tile(normals, (2, 1))
    along = normals[:, ::-1] * [-1, 1] * np.repeat([1, -1], len(points) // 2)[:, None]
    behind = [
        np.hstack([points - _RUN * part * along, _NORMAL_WEIGHT_ALONG_EDGE * normals])
        for part in _RUN_CHECKS
    ]
    straight = np.isfinite(edges.query(behind, distance_upper_bound=_STRAIGHT)[0]).all(axis=0)
    # A line through the middle is a lead, and is meant to go on.
    straight &= np.abs((points * normals).sum(axis=1)) > _LEAD
    past = np.hstack([points + _RUN * along, normals])[straight]
    # Only what lies well outside the symbol counts, and not where a lead left its box.
    outline = hull.astype(np.float32)
    past = past[[cv2.pointPolygonTest(outline, p, True) < -_RUN / 2 for p in past[:, :2].tolist()]]
    for lead in leads:
        aside = np.abs(((lead - past[:, :2]) * past[:, 2:]).sum(axis=1))
        past = past[(aside > 2 * _LEAD) | (np.hypot(*(lead - past[:, :2]).T) > 2 * _RUN)]
    chosen = _farthest_point_sample(past, min(len(past), _OVERRUN_PROBES)) if len(past) else []
    return np.asarray(past[chosen])


def _gaps(points: Floats, normals: Floats, centres: Floats, width: float) -> Floats:
    """The diameter of the largest disc that touches each point and holds no other stroke."""
    dx, dy = (centres[:, axis] - points[:, axis, None] for axis in (0, 1))
    ahead = dx * normals[:, :1] + dy * normals[:, 1:]
    discs = (dx * dx + dy * dy) / np.maximum(ahead, width)
    return np.asarray(discs.min(axis=1, where=ahead > width, initial=np.inf))


def _face_out(edges: Edges, pixels: Ints) -> Bools:
    """Whether a ray along each edge pixel's normal leaves the symbol without meeting ink."""
    steps = np.arange(1, max(edges.mask.shape), _RAY_STEP)
    x, y = (
        np.rint(start[:, None] + steps * way[:, None]).clip(0, side - 1).astype(np.intp)
        for start, way, side in zip(
            pixels.T, edges.normals(pixels).T, edges.mask.shape[::-1], strict=True
        )
    )
    return np.asarray(~edges.mask[y, x].any(axis=1))
