"""Templates for template matching: stored examples, prepared to be looked for on a sheet.

A template's coordinates have their origin at its centre, and its diameter as their unit. A pose is
a 2 × 3 affine map from those coordinates to a sheet's pixels. A proposal is a template with a pose.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.formats.strokes import Strokes
from latticedb.spotting.boxes import Box
from latticedb.spotting.examples import Origin
from latticedb.spotting.raster.colours import Tones
from latticedb.spotting.raster.ink import Mask
from latticedb.spotting.raster.patches import Value

X, Y, NX, NY, GAP, OUTER, WRITTEN = range(7)
"""The columns of an array of probes.

- X, Y: a point on the centre line of a stroke.
- NX, NY: the unit normal of the stroke's edge there.
- GAP: the room between it and the next centre line. A thicker pen than this hides the edge.
- OUTER: 1 if the edge faces out of the symbol, where a wall or a pipe may hide it.
- WRITTEN: 1 if it lies on writing, which the searches pass over.
"""
POINT = slice(X, Y + 1)
NORMAL = slice(NX, NY + 1)

SMALLEST = 10.0
"""The least diameter in pixels at which a symbol has a shape to compare."""
AXIS_ALIGNED_TURNS = [
    np.array([[cos, -sin * flip], [sin, cos * flip]], np.float64)
    for flip in (1, -1)
    for cos, sin in ((1, 0), (0, 1), (-1, 0), (0, -1))
]
"""The four quarter turns and their mirror images (the dihedral group D4), as 2 × 2 matrices."""

_ROUND = 0.93  # share of its enclosing circle that the hull of a round symbol fills
_ON_HULL = 0.025  # diameters; a probe that is no deeper inside the hull lies on it
_STRENGTH_PROBES = 40  # at which the strength of the ink is read
_STRENGTH_PERCENTILE = 70  # of those; not the highest, since crossing lines are darker


@dataclass(frozen=True, eq=False)
class Template:
    """One example of a class, in the forms that the searches and the comparison need."""

    label: str
    diameter: float
    """In pixels of the example, or of the sheet that it was cut from. So is `pen_width`."""
    pen_width: float
    has_known_size: bool
    """Whether it is sought at this diameter, or at any."""
    origin: Origin | None
    """Where it was cut. A loose example has none."""
    hull: Floats
    """The corners of its convex hull."""
    padded_hull: Floats
    """The hull, with the margins that the user's box left around the ink. A hit's box holds it."""
    leads: Floats
    """Where lines led from the symbol out of the user's box."""

    # What the score compares.
    ink: Tones
    writing: Mask
    to_image: Floats
    """The pose of the template on those two images."""
    tint: Floats
    is_coloured: bool
    overrun_probes: Floats
    """Probes past the ends of straight edges, which find nothing if its lines end with it."""

    # What the searches propose with.
    strokes: Strokes
    probes: Floats
    """One row for each probe. Any first few of them are spread over the whole shape."""
    distinct_turns: Floats
    """The `AXIS_ALIGNED_TURNS`, without those in which it looks the same as in an earlier one."""
    anchor_signatures: Floats
    """The `Anchor.signature` of each way to lay one of its anchors."""
    anchor_frames: Floats
    """For each of those ways, the map from the template to an anchor's unit frame."""

    def on_lines(self, image: NDArray[Value], poses: Floats) -> NDArray[Value]:
        """Sample an image under the template's lines: poses × probes × the 3 × 3 pixels of each."""
        points = self.probes[:_STRENGTH_PROBES, POINT] @ poses[:, :, :2].transpose(0, 2, 1)
        x, y = np.rint(points + poses[:, None, :, 2]).astype(np.intp).transpose(2, 0, 1)
        down, across = np.divmod(np.arange(9), 3)
        rows = (y[..., None] + down - 1).clip(0, image.shape[0] - 1)
        columns = (x[..., None] + across - 1).clip(0, image.shape[1] - 1)
        return np.asarray(image[rows, columns])

    @cached_property
    def ink_strength(self) -> float:
        """The tone that the example's lines reach at their fullest."""
        return float(strengths_of_lines(self.on_lines(self.ink, self.to_image[None]))[0])

    @cached_property
    def is_round(self) -> bool:
        return cv2.contourArea(self.hull.astype(np.float32)) > _ROUND * math.pi / 4

    @property
    def margin(self) -> float:
        """The wider of the margins that the user's box left around the ink, in diameters."""
        return float((self.padded_hull.max(axis=0) - self.hull.max(axis=0)).max())

    @cached_property
    def bareness(self) -> float:
        """From 1 for a bare convex outline, down to 0 the more of its edges lie inside that.

        It is the share of the probes that lie on the hull. That is squared, so that a little inner
        detail lowers it much.
        """
        hull = self.hull.astype(np.float32)
        drawn = self.probes[self.probes[:, WRITTEN] == 0]
        depths = [cv2.pointPolygonTest(hull, at, True) for at in drawn[:, POINT].tolist()]
        return float(np.mean(np.less(depths, _ON_HULL)) ** 2)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A template laid on a sheet. Lengths are in the sheet's pixels."""

    template: Template
    pose: Floats
    measured_pen_width: float | None = None
    """The width of its strokes on the sheet, if the search measured that."""
    share_on_text: float = 0.0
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
    def pen_width(self) -> float:
        return self.measured_pen_width or self.template.pen_width * self.scale

    @cached_property
    def box(self) -> Box:
        return Box.around(self.placed(self.template.padded_hull), self.pen_width)

    def placed(self, points: Floats) -> Floats:
        """Where these points of the template lie on the sheet."""
        return points @ self.pose[:, :2].T + self.pose[:, 2]


def strengths_of_lines(on_lines: Tones) -> Floats:
    """For each pose, the ink that its lines reach at their fullest, but for a few crossings."""
    return np.asarray(np.percentile(on_lines.max(axis=2), _STRENGTH_PERCENTILE, axis=1)).clip(
        min=1e-3
    )
