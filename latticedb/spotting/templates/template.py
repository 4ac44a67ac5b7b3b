"""Templates for template matching: stored examples, prepared to be looked for on a sheet.

A template's coordinates have their origin at its centre, and its diameter as their unit. A pose is
a 2 × 3 affine map from those coordinates to a sheet's pixels. A proposal is a template with a pose.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.formats.strokes import Strokes
from latticedb.options import Size
from latticedb.spotting.boxes import Box
from latticedb.spotting.examples import ExampleImage, Origin
from latticedb.spotting.raster.anchors import SLACK, Anchor, AnchorKind, find_anchors
from latticedb.spotting.raster.colours import Tones
from latticedb.spotting.raster.edges import TURN, Edges
from latticedb.spotting.raster.ink import Mask, shrink, stroke_width
from latticedb.spotting.raster.patches import Value, resampled
from latticedb.spotting.raster.text import inscription

PROBES = 192  # of each template: as many as the last round of fitting uses
X, Y, NX, NY, GAP, OUTER, WRITTEN = range(7)
"""The columns of an array of probes.

- X, Y: a point on the centre line of a stroke.
- NX, NY: the unit normal of the stroke's edge there.
- GAP: the room between it and the next centre line. A thicker pen than this hides the edge.
- OUTER: 1 if the edge faces out of the symbol, where a wall or a pipe may hide it.
- WRITTEN: 1 if it lies on writing, which the searches pass over.
"""

SMALLEST = 10.0
"""The least diameter in pixels at which a symbol has a shape to compare."""
UPRIGHT = math.cos(math.radians(20))
"""The cosine of the greatest angle by which an upright symbol may lean."""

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
# The distance that a unit of difference in normals counts as, to tell a stroke's two sides apart.
_FACING_APART = 0.07  # in sampling probes
_FACING_ALONG = 0.1  # in following an edge

_WRITTEN_PROBES = 40  # few, since writing differs from one instance to the next
_LEAST_DRAWN = 0.5  # of a symbol's diameter, which its strokes must span to stand for it
_SYMMETRIC = 0.97  # of the edges, which a turn must lay on others to count as a symmetry
_ROUND = 0.93  # of its enclosing circle, which the hull of a round symbol fills
_PEN_PROBES = 40  # at which the strength of a pen is read
_PEN_PERCENTILE = 70  # the percentile of those that counts
_BEYOND_PROBES = 48  # several for each line that ends
_ELLIPSE_ANGLES = 36  # angles tried on an ellipse; fitting makes up the few degrees between them
SQUARE_TURNS = [
    np.array([[cos, -sin * flip], [sin, cos * flip]], np.float64)
    for flip in (1, -1)
    for cos, sin in ((1, 0), (0, 1), (-1, 0), (0, -1))
]
# How many of each kind are kept. Each adds proposals, and a few survive what hides the others.
_ANCHORS_KEPT = {
    AnchorKind.REGION: 3,
    AnchorKind.COMPONENT: 1,
    AnchorKind.FILL: 1,
    AnchorKind.SIDE: 6,
    AnchorKind.BAY: 4,
}


@dataclass(frozen=True, eq=False)
class Template:
    """One example of a class, in the forms that the searches and the comparison need."""

    label: str
    diameter: float
    """In pixels of the example, or of the sheet that it was cut from. So is `pen`."""
    pen: float
    sized: bool
    """Whether it is sought at this diameter, or at any."""
    origin: Origin | None
    outline: Floats
    """The hull, with the margins that the user's box left around the ink."""
    hull: Floats
    leads: Floats
    """Where lines led from the symbol out of the user's box."""

    # What the score compares.
    ink: Tones
    writing: Mask
    to_image: Floats
    """The pose of the template on those two images."""
    tint: Floats
    is_coloured: bool
    beyond: Floats
    """Probes past the ends of straight edges, which find nothing if its lines end with it."""

    # What the two searches propose with.
    strokes: Strokes
    probes: Floats
    """Any first few of them are spread over the whole shape."""
    square_turns: Floats
    """The quarter turns and their mirror images, but for those that look like an earlier one."""
    keys: Floats
    """The `Anchor.key` of each way to lay one of its anchors."""
    frames: Floats
    """For each of `keys`, the map from the template to an anchor's unit frame."""

    def on_lines(self, image: NDArray[Value], poses: Floats) -> NDArray[Value]:
        """Sample an image under the template's lines: poses × probes × the 3 × 3 pixels of each."""
        points = self.probes[:_PEN_PROBES, :NX] @ poses[:, :, :2].transpose(0, 2, 1)
        x, y = np.rint(points + poses[:, None, :, 2]).astype(np.intp).transpose(2, 0, 1)
        down, across = np.divmod(np.arange(9), 3)
        rows = (y[..., None] + down - 1).clip(0, image.shape[0] - 1)
        columns = (x[..., None] + across - 1).clip(0, image.shape[1] - 1)
        return np.asarray(image[rows, columns])

    @cached_property
    def pen_strength(self) -> float:
        return float(pen_strengths(self.on_lines(self.ink, self.to_image[None]))[0])

    @cached_property
    def is_round(self) -> bool:
        return cv2.contourArea(self.hull.astype(np.float32)) > _ROUND * math.pi / 4

    @property
    def margin(self) -> float:
        """The wider of the margins that the user's box left around the ink, in diameters."""
        return float((self.outline.max(axis=0) - self.hull.max(axis=0)).max())

    @cached_property
    def plainness(self) -> float:
        """From 1 for a bare convex outline, down to 0 the more of its edges lie inside that."""
        outline = self.hull.astype(np.float32)
        drawn = self.probes[self.probes[:, WRITTEN] == 0]
        depths = [cv2.pointPolygonTest(outline, at, True) for at in drawn[:, :NX].tolist()]
        return float(np.mean(np.less(depths, _STRAIGHT)) ** 2)


@dataclass(frozen=True, eq=False)
class Legend:
    """The templates that are sought together, with their arrays stacked for the kernels.

    This is not the legend table that is printed on a drawing, which `spotting.legends` reads.
    """

    templates: Sequence[Template]
    turns: bool = True
    mirrors: bool = True
    """Whether a symbol may be turned, and mirrored."""

    def at(self, size: Size) -> Self:
        """With every template sought at its own size, or every one at any."""
        templates = [replace(one, sized=size is Size.SAME) for one in self.templates]
        return replace(self, templates=templates)

    def allows(self, poses: Floats) -> Bools:
        """Whether each pose is turned or mirrored only as this legend permits."""
        is_upright = poses[:, 1, 1] > UPRIGHT * np.hypot(poses[:, 0, 1], poses[:, 1, 1])
        is_mirrored = np.linalg.det(poses[:, :, :2]) < 0
        return np.asarray((self.turns | is_upright) & (self.mirrors | ~is_mirrored))

    @cached_property
    def probes(self) -> Floats:
        return np.stack([template.probes for template in self.templates])

    @cached_property
    def anchors(self) -> tuple[Floats, Floats, Ints]:
        """Every anchor's key, frame and template, in order of key."""
        keys = np.concatenate([template.keys for template in self.templates])
        frames = np.concatenate([template.frames for template in self.templates])
        owners = np.repeat(np.arange(len(self.templates)), [len(t.keys) for t in self.templates])
        order = np.argsort(keys, kind="stable")
        return keys[order], frames[order], owners[order]


@dataclass(frozen=True, eq=False)
class Proposal:
    """A template laid on a sheet. Lengths are in the sheet's pixels."""

    template: Template
    pose: Floats
    measured_pen: float | None = None
    lettered: float = 0.0
    """The share of its lines that lie on what looks like running text."""

    @cached_property
    def size(self) -> float:
        """Its diameter."""
        (a, b, _), (c, d, _) = self.pose.tolist()
        return math.sqrt(abs(a * d - b * c))

    @cached_property
    def scale(self) -> float:
        return self.size / self.template.diameter

    @property
    def stretch(self) -> float:
        """The natural logarithm of the ratio of its two scales."""
        (a, b, _), (c, d, _) = self.pose.tolist()
        return math.acosh(max(1.0, (a * a + b * b + c * c + d * d) / (2 * self.size**2)))

    @property
    def pen(self) -> float:
        return self.measured_pen or self.template.pen * self.scale

    @cached_property
    def box(self) -> Box:
        return Box.around(self.placed(self.template.outline), self.pen)

    def placed(self, points: Floats) -> Floats:
        return points @ self.pose[:, :2].T + self.pose[:, 2]


def pen_strengths(on_lines: Tones) -> Floats:
    """For each pose, the ink that its lines reach at their fullest, but for a few crossings."""
    return np.asarray(np.percentile(on_lines.max(axis=2), _PEN_PERCENTILE, axis=1)).clip(min=1e-3)


def make_template(label: str, example: ExampleImage) -> Template | None:
    """Prepare an example to be looked for. The result is None if it has too little ink."""
    mask = example.mask
    origin = example.origin

    # Crop and reduce the ink, and find its edges, its writing and its anchors.
    x, y, width, height = cv2.boundingRect(mask)
    if max(width, height) < _SMALLEST_EXAMPLE:
        return None
    factor = max(1.0, max(width, height) / _WORKING_SIZE)
    small = np.pad(shrink(mask[y : y + height, x : x + width], factor), _MARGIN)
    side = max(width, height) / factor
    # A filled shape has no stroke to measure.
    edges = Edges(small, min(stroke_width(small), max(_PEN_PIXELS, _PEN_SHARE * side)))
    writing, labels = inscription(small, edges.width)
    pixels = edges.pixels[((edges.codes < TURN) > labels)[edges.pixels[:, 1], edges.pixels[:, 0]]]
    written = writing[pixels[:, 1], pixels[:, 0]] > 0
    drawn = Edges(small & ~writing, edges.width)
    anchors = _largest(find_anchors(drawn, np.inf, slack=max(SLACK, _SLACK_SHARE * side)))
    if not anchors or written.all():
        return None

    # Take the smallest enclosing circle as the unit of the coordinates, and sample the probes.
    centres = edges.centres(pixels)
    normals = edges.normals(pixels)
    middle, radius = cv2.minEnclosingCircle(centres.astype(np.float32))
    unit = 2 * radius
    points = (centres - middle) / unit
    hull = cv2.convexHull(points.astype(np.float32)).reshape(-1, 2).astype(np.float64)
    chosen = _choose_probes(np.hstack([points, _FACING_APART * normals]), written)
    gaps = _gaps(centres[chosen], normals[chosen], centres, edges.width) / unit
    outer = _face_out(edges, pixels[chosen])
    probes = np.column_stack([points[chosen], normals[chosen], gaps, outer, written[chosen]])
    to_pixels = np.array([[unit, 0, middle[0]], [0, unit, middle[1]], [0, 0, 1]])
    keys, frames = zip(*_anchor_frames(anchors, to_pixels), strict=True)

    # Map from the reduced and padded image back to the example's own.
    across, down = np.divide((width, height), np.subtract(small.shape[::-1], 2 * _MARGIN))
    corner = (x - 0.5 + (0.5 - _MARGIN) * across, y - 0.5 + (0.5 - _MARGIN) * down)
    to_example = np.array([[across, 0, corner[0]], [0, down, corner[1]]])
    to_image = to_example @ to_pixels
    to_small = np.linalg.inv(np.vstack([to_example, [0, 0, 1]]))[:2]
    writing, labels = (
        resampled(part, to_small, mask.shape, cv2.BORDER_CONSTANT) for part in (writing, labels)
    )

    # A cut example keeps its size on the sheet, and the margins of the user's box.
    zoom = origin.zoom if origin else 1.0
    diameter = unit * factor * zoom
    outline = hull
    if origin:
        spare = np.subtract(origin.box[2:], origin.box[:2]) - zoom * np.array([width, height])
        corners = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * spare.clip(0) / 2 / diameter
        outline = (hull[:, None] + corners).reshape(-1, 2)
    leads = (example.leads - to_image[:, 2]) / to_image.diagonal()
    return Template(
        label=label,
        diameter=diameter,
        pen=edges.width * factor * zoom,
        sized=origin is not None,
        origin=origin,
        outline=outline,
        hull=hull,
        leads=leads,
        ink=example.ink * (labels == 0),
        writing=writing & ~labels,
        to_image=to_image,
        tint=example.tint(writing == 0),
        is_coloured=example.is_coloured,
        beyond=_overrun_probes(points[~written], normals[~written], hull, leads),
        strokes=_body_strokes(example.strokes, writing, to_image),
        probes=probes,
        square_turns=_distinct_turns(points[~written], normals[~written], unit),
        keys=np.array(keys),
        frames=np.array(frames),
    )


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
    """The square turns in which a shape looks different, given its edges and its size in pixels."""
    edges = KDTree(np.hstack([points, _FACING_APART * normals]))
    within = _STRAIGHT + 1 / diameter

    def is_symmetry(turn: Floats) -> bool:
        turned = np.hstack([points @ turn.T, _FACING_APART * normals @ turn.T])
        apart = edges.query(turned, distance_upper_bound=min(within, _LEAD))[0]
        return bool(np.isfinite(apart).mean() > _SYMMETRIC)

    kept: list[Floats] = []
    for turn in SQUARE_TURNS:
        if not any(is_symmetry(other.T @ turn) for other in kept):
            kept.append(turn)
    return np.array(kept)


def _largest(anchors: list[Anchor]) -> list[Anchor]:
    """The few largest anchors of each kind, since large anchors fix a pose most exactly."""
    anchors = sorted(anchors, key=lambda anchor: -anchor.size)
    return [
        a for kind, n in _ANCHORS_KEPT.items() for a in [a for a in anchors if a.kind == kind][:n]
    ]


def _anchor_frames(anchors: list[Anchor], to_pixels: Floats) -> Iterator[tuple[float, Floats]]:
    """The key and the frame for each way in which each anchor may lie on one of the sheet's.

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
        to_unit = np.linalg.solve(np.vstack([anchor.frame, [0, 0, 1]]), to_pixels)
        for way in ends if anchor.kind in (AnchorKind.SIDE, AnchorKind.BAY) else turns:
            yield anchor.key, way @ to_unit


def _choose_probes(points: Floats, written: Bools) -> Ints:
    """Probes on writing come last, and are few."""
    on_writing = _WRITTEN_PROBES if written.any() else 0
    parts = (np.flatnonzero(~written), PROBES - on_writing), (np.flatnonzero(written), on_writing)
    return np.concatenate([part[_farthest_point_sample(points[part], n)] for part, n in parts if n])


def _farthest_point_sample(points: Floats, count: int) -> list[int]:
    """Farthest-point sampling (Gonzalez, Theoretical Computer Science 38, 1985)."""
    axes = np.ascontiguousarray(points.T)
    nearest = np.full(len(points), np.inf)
    chosen = [int(np.argmax((axes**2).sum(axis=0)))]
    while len(chosen) < count:
        np.minimum(nearest, ((axes - axes[:, chosen[-1], None]) ** 2).sum(axis=0), out=nearest)
        farthest = int(nearest.argmax())
        chosen.append(farthest if nearest[farthest] else chosen[len(chosen) - len(points)])
    return chosen


def _overrun_probes(points: Floats, normals: Floats, hull: Floats, leads: Floats) -> Floats:
    """Rows of x, y and normal, where straight edges would be if they ran on past the symbol."""
    edges = KDTree(np.hstack([points, _FACING_ALONG * normals]))
    # Each edge is followed in both directions.
    points = np.tile(points, (2, 1))
    normals = np.tile(normals, (2, 1))
    along = normals[:, ::-1] * [-1, 1] * np.repeat([1, -1], len(points) // 2)[:, None]
    behind = [
        np.hstack([points - _RUN * part * along, _FACING_ALONG * normals]) for part in (0.3, 0.6, 1)
    ]
    straight = np.isfinite(edges.query(behind, distance_upper_bound=_STRAIGHT)[0]).all(axis=0)
    # A line through the middle is a lead, and is meant to go on.
    straight &= np.abs((points * normals).sum(axis=1)) > _LEAD
    past = np.hstack([points + _RUN * along, normals])[straight]
    outline = hull.astype(np.float32)
    past = past[[cv2.pointPolygonTest(outline, p, True) < -_RUN / 2 for p in past[:, :2].tolist()]]
    for lead in leads:
        aside = np.abs(((lead - past[:, :2]) * past[:, 2:]).sum(axis=1))
        past = past[(aside > 2 * _LEAD) | (np.hypot(*(lead - past[:, :2]).T) > 2 * _RUN)]
    chosen = _farthest_point_sample(past, min(len(past), _BEYOND_PROBES)) if len(past) else []
    return np.asarray(past[chosen])


def _gaps(points: Floats, normals: Floats, centres: Floats, width: float) -> Floats:
    """The diameter of the largest disc that touches each point and holds no other stroke."""
    dx, dy = (centres[:, axis] - points[:, axis, None] for axis in (0, 1))
    ahead = dx * normals[:, :1] + dy * normals[:, 1:]
    discs = (dx * dx + dy * dy) / np.maximum(ahead, width)
    return np.asarray(discs.min(axis=1, where=ahead > width, initial=np.inf))


def _face_out(edges: Edges, pixels: Ints) -> Bools:
    """Whether a ray along each edge pixel's normal leaves the symbol without meeting ink."""
    steps = np.arange(1, max(edges.mask.shape), 0.7)
    x, y = (
        np.rint(start[:, None] + steps * way[:, None]).clip(0, side - 1).astype(np.intp)
        for start, way, side in zip(
            pixels.T, edges.normals(pixels).T, edges.mask.shape[::-1], strict=True
        )
    )
    return np.asarray(~edges.mask[y, x].any(axis=1))
