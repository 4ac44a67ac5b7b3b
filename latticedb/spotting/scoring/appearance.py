"""What an example looks like at the size at which it is compared with a place.

All the places of one example are resampled into the example's own frame, so that the masks here
hold for every one of their patches.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.spotting.raster.colours import Tones
from latticedb.spotting.raster.patches import INKED, SECTORS, Gradients, blurred, grown, resampled
from latticedb.spotting.templates.template import (
    AXIS_ALIGNED_TURNS,
    NORMAL,
    POINT,
    Proposal,
    Template,
)

_MOST_PIXELS = 4500  # in the box of a patch's symbol; letters in a circle are then still legible
_LONGEST = 200  # pixels along a patch's symbol
_SIZE_STEPS = 3  # to a halving; places of about one size share an appearance
_MARGIN = 0.2  # of the symbol's diameter, so that lines which run on can be seen
_EDGE = 0.1  # the change of tone in a pixel from which there is an edge
_CREST = 0.7  # of the steepest slope nearby, which an edge pixel must have
_LEAD_RADIUS = 6  # pixels from where a line left the box, within which its stub ends
_ROUND_ANGLES = 36  # at which the writing in a round symbol is tried
_MOST_WRITING = 0.8  # share of a symbol's ink
_RIDGE = 0.9  # of the darkest tone beside it, which a pixel in the middle of a line has
_FAINTEST_LINE = 0.25  # of the example's darkest tone; anything paler has no skeleton
_WRITING_INSIDE = 0.9  # share of the writing that must stay inside the body when it is turned
_TOUCHED = 0.1  # share of a patch's pixel that writing must cover, for the pixel to be writing
_THICKEN_SOONER = 0.25  # pixels added before the extra pen width is rounded down
_LEAD_GAP = 0.25  # of the symbol's diameter; strokes this close together belong to its body


@dataclass(frozen=True, eq=False)
class Appearance:
    """A template rendered as a patch, with the masks that a comparison needs.

    `size` is the symbol's diameter in the patch, and `thicker` the pixels added to its pen.
    """

    template: Template
    size: float
    thicker: int

    @staticmethod
    def of(proposal: Proposal) -> "Appearance":
        """The appearance for a proposal: with its pen, and no finer than the example or place."""
        template = proposal.template
        own = float(template.to_image[0, 0])
        wanted = min(proposal.size, _finest_size(template))
        size = own / 2 ** (round(_SIZE_STEPS * math.log2(own / wanted)) / _SIZE_STEPS)
        extra_pen = size * (
            proposal.pen_width / proposal.size - template.pen_width / template.diameter
        )
        return _appearance(template, size, max(0, int(extra_pen + _THICKEN_SOONER)))

    @cached_property
    def to_patch(self) -> Floats:
        """The 3 × 3 map from the template's coordinates to the patch's pixels.

        It is aligned with the example's own pixels, so that resampling does not blur them.
        """
        to_image = self.template.to_image
        in_step = to_image[:, 2] * self.size / to_image[0, 0] % 1
        x, y = np.ceil(self._margin - self.size * self.template.hull.min(axis=0)) + in_step
        return np.array([[self.size, 0, x], [0, self.size, y], [0, 0, 1]])

    @cached_property
    def shape(self) -> tuple[int, int]:
        width, height = self.placed(self.template.hull).max(axis=0) + self._margin + 1
        return math.ceil(height), math.ceil(width)

    def placed(self, points: Floats) -> Floats:
        return np.asarray(points * self.size + self.to_patch[:2, 2])

    @cached_property
    def skeleton(self) -> Ints:
        """The pixels along the middle of the body's lines, as indices into a flat patch."""
        tones = self._raw * ~self._written
        is_top = tones >= _RIDGE * grown(tones, 1)
        return np.flatnonzero(is_top & (tones > _FAINTEST_LINE * tones.max()))

    @cached_property
    def line_tone(self) -> float:
        """The usual amount of ink on its lines, which is tone 1."""
        return max(float(np.median(grown(self._raw, 1).ravel()[self.skeleton])), 1e-3)

    @cached_property
    def tones(self) -> Tones:
        return np.asarray(np.minimum(self._raw / self.line_tone, 1))

    @cached_property
    def body(self) -> Tones:
        """Its tones without the writing."""
        return np.asarray(self.tones * ~self._written)

    @cached_property
    def leads(self) -> Bools:
        """The stubs of wire or wall that led out of the example's box. A copy may have others."""
        if not len(self.template.leads):
            return np.zeros(self.shape, bool)
        ink = self.body > INKED / 2
        ends = np.zeros(self.shape, np.uint8)
        for x, y in np.rint(self.placed(self.template.leads)).astype(int).tolist():
            cv2.circle(ends, (x, y), _LEAD_RADIUS, (1,), cv2.FILLED)
        # Closing joins the body's strokes into one bulk, and opening then drops lone lines.
        gap = round(_LEAD_GAP * self.size / 2) + 1
        line = round(self._pen_width / 2) + 1
        core = ~grown(~grown(np.pad(ink, gap + 1), gap), gap + line)
        bulk = grown(core, line)[gap + 1 : -gap - 1, gap + 1 : -gap - 1]
        _, pieces = cv2.connectedComponents((ink & ~grown(bulk, 1)).view(np.uint8))
        leads = np.isin(pieces, pieces[(ends > 0) & (pieces > 0)])
        if 2 * leads.sum() > ink.sum():  # Then they are the symbol.
            return np.zeros(self.shape, bool)
        return np.asarray(grown(leads, 1) & ~bulk)

    @cached_property
    def inside(self) -> Bools:
        """The convex hull of its ink, but for the leads."""
        inside = np.zeros(self.shape, np.uint8)
        points = cv2.findNonZero(((self.tones > INKED / 2) & ~self.leads).view(np.uint8))
        cv2.fillConvexPoly(inside, cv2.convexHull(points), (1,))
        return inside.view(bool)

    @cached_property
    def footprint(self) -> Bools:
        """`inside` and a rim of paper, without which a solid shape would match any larger one."""
        return grown(self.inside, 2)

    @cached_property
    def near_body(self) -> Bools:
        return grown(self.body > INKED / 2, 1)

    @cached_property
    def claimed(self) -> Bools:
        """The pixels whose ink a copy accounts for, and which no other symbol may use."""
        return self.near_body | self.writing_area

    @cached_property
    def writings(self) -> Tones:
        """Its writing in each way that it could stand at a place. Without writing, one blank.

        The searches go by the body alone, so a symmetric body leaves the writing's pose open, and
        many drawings keep writing upright when a symbol turns.
        """
        writing = self.tones * self._written
        if not writing.any():
            return writing[None]
        turns = AXIS_ALIGNED_TURNS
        if self.template.is_round:
            angles = np.arange(_ROUND_ANGLES) * 360 / _ROUND_ANGLES
            rotations = [cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] for angle in angles]
            turns = [turn * [1, flip] for turn in rotations for flip in (1, -1)]
        corners = self.placed(self.template.hull)
        middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
        variants = [
            cv2.warpAffine(
                writing, np.column_stack([turn, middle + shift - turn @ middle]), self.shape[::-1]
            )
            for turn in turns
            for shift in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
        ]
        return np.stack(
            [way for way in variants if way[self.inside].sum() > _WRITING_INSIDE * way.sum()]
            or variants
        )

    def with_writing(self, index: int) -> Tones:
        """The patch that an exact copy would give, with this one of the `writings`."""
        return np.asarray(np.maximum(self.body, self.writings[index]))

    @cached_property
    def writing_area(self) -> Bools:
        """The room within the body where its writing may stand."""
        reached = grown(self.writings.max(axis=0) > INKED / 2, 2)
        return np.asarray(reached & self.inside & ~self.near_body)

    @cached_property
    def soft_writings(self) -> Tones:
        """Each of the `writings` blurred, as a row of the pixels of the writing area."""
        return blurred(self.writings * self.writing_area)[:, self.writing_area]

    @cached_property
    def soft_body(self) -> Tones:
        return blurred(self.body)

    @cached_property
    def gradients(self) -> Gradients:
        return Gradients.of(self.soft_body)

    @cached_property
    def edges(self) -> tuple[Ints, NDArray[np.uint16]]:
        """The body's edge pixels, as indices into a flat patch, and each one's sector as a bit."""
        slopes = self.gradients.slopes
        is_edge = (slopes > _EDGE) & (slopes > _CREST * grown(slopes, 1)) & ~self.leads
        pixels = np.flatnonzero(is_edge if is_edge.any() else slopes == slopes.max())
        return pixels, np.uint16(1) << self.gradients.sectors.ravel()[pixels]

    @cached_property
    def writing_edges(self) -> int:
        """About how many edge pixels its writing has."""
        return int(
            (Gradients.of(blurred(self.writings[0])).slopes[self.writing_area] > _EDGE).sum()
        )

    @cached_property
    def explained(self) -> NDArray[np.uint16]:
        """At each pixel, the directions in which an edge there is one of the body's."""
        return self.gradients.nearby(_EDGE / 2)

    @cached_property
    def overrun_edges(self) -> tuple[Ints, NDArray[np.uint16]]:
        """As `edges`, where its straight edges would be if they ran on past the symbol."""
        probes = self.template.overrun_probes
        normals = probes[:, NORMAL]
        points = np.rint(
            self.placed(probes[:, POINT]) + normals * (self._pen_width + 1) / 2
        ).astype(int)
        pixels = np.ravel_multi_index(tuple(points.T[::-1]), self.shape, mode="clip")
        angles = np.arctan2(-normals[:, 1], -normals[:, 0]) % (2 * np.pi)
        bits = np.uint16(1) << (angles * SECTORS / (2 * np.pi)).astype(np.uint16) % SECTORS
        # In a very small symbol, they would still be within a pixel of its own edges.
        is_clear = (self.gradients.nearby(_EDGE / 4).ravel()[pixels] & bits) == 0
        return pixels[is_clear], bits[is_clear]

    @property
    def _margin(self) -> float:
        return _MARGIN * self.size + self._pen_width / 2 + 3

    @property
    def _pen_width(self) -> float:
        return self.template.pen_width * self.size / self.template.diameter + self.thicker

    @cached_property
    def _raw(self) -> Tones:
        """The example's ink as a patch, thickened to the place's pen width."""
        radius = round(self.thicker * self.template.to_image[0, 0] / self.size / 2)
        if not radius:
            return self._resampled(self.template.ink)
        # A square and a diamond make an octagon: nearly a round pen, and much quicker.
        square = round(radius * (math.sqrt(2) - 1))
        tones = grown(np.pad(self.template.ink, radius), square)
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
        thick = cv2.dilate(tones, cross, iterations=radius - square)
        return self._resampled(np.asarray(thick, np.float32), radius)

    @cached_property
    def _written(self) -> Bools:
        """The pixels of the example's own writing."""
        writing = self._resampled(self.template.writing.astype(np.float32)) > _TOUCHED
        written = grown(writing, (self.thicker + 1) // 2)
        # In a very small copy, the writing and the body have run together.
        return written & bool(self._raw[written].sum() < _MOST_WRITING * self._raw.sum())

    def _resampled(self, image: Tones, padding: int = 0) -> Tones:
        to_image = self.template.to_image @ np.linalg.inv(self.to_patch)
        to_image[:, 2] += padding
        return resampled(image, to_image, self.shape, cv2.BORDER_CONSTANT)


@lru_cache(1024)
def _finest_size(template: Template) -> float:
    """The greatest diameter in pixels at which this template is compared."""
    own = float(template.to_image[0, 0])
    width, height = np.ptp(template.hull, axis=0) + 4 / own
    return min(own, _LONGEST, math.sqrt(_MOST_PIXELS / (width * height)))


_appearance = lru_cache(1024)(Appearance)
