"""Cropping a legend from its sheet, turning it upright, and deskewing it by projection profile."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.formats.phrases import Phrase
from latticedb.spotting.boxes import Box
from latticedb.spotting.raster.ink import Mask, dark_on_light, ink_mask
from latticedb.spotting.sheets import Page

_MARGIN = 6  # pixels around the user's box, which may graze what it means to hold
_SKEWS = np.linspace(-3, 3, 61)  # degrees by which a scan may lean
_SKEW_SAMPLE = 50_000  # the most pixels of ink that are projected, which bounds the time
_SKEW_GAIN = 1.03  # how much sharper the rows must get for a turn to be worth its blur


@dataclass(frozen=True)
class View:
    """A legend's pixels, ink and text, cut out of the page and rotated."""

    grey: Grey
    ink: Mask
    outside: Mask
    """The edge of the cut, and what lies beyond. Ink that reaches it is no part of the legend."""
    phrases: Sequence[Phrase]
    degrees: float
    from_page: Floats
    """The affine matrix, 2 × 3, from the page's pixels to these."""

    @classmethod
    def of(cls, page: Page, box: Box, degrees: float = 0) -> Self:
        """The box of the page, in which text that is turned clockwise by `degrees` is upright."""
        cut = Box(box.x0 - _MARGIN, box.y0 - _MARGIN, box.x1 + _MARGIN, box.y1 + _MARGIN)
        cut = cut.within(page.shape)
        matrix = np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1), np.float64)
        turned = _transformed_box(cut, matrix)
        matrix[:, 2] = -turned.x0, -turned.y0
        size = turned.x1 - turned.x0, turned.y1 - turned.y0

        def warped(image: Grey, background: int) -> Grey:
            # OpenCV's coordinates are those of pixels' centres, and a box's are those of corners.
            shift = matrix @ [cut.x0 + 0.5, cut.y0 + 0.5, 1] - 0.5
            own = np.column_stack([matrix[:, :2], shift])
            return np.asarray(cv2.warpAffine(image, own, size, borderValue=[background]), np.uint8)

        pixels = dark_on_light(np.ascontiguousarray(page.pixels[cut.y0 : cut.y1, cut.x0 : cut.x1]))
        edge = np.pad(np.zeros(np.subtract(pixels.shape, 2), np.uint8), 1, constant_values=1)
        grey = warped(pixels, background=255)
        phrases = [
            phrase._replace(box=_transformed_box(Box(*phrase.box), matrix))
            for phrase in page.phrases
            if box.holds_centre(Box(*phrase.box))
        ]
        ink, _ = ink_mask(grey)
        return cls(grey, ink, warped(edge, background=1), phrases, degrees, matrix)

    def on_page(self, box: Box) -> Box:
        """Convert a box in this view to the page's pixels."""
        return _transformed_box(
            box, np.asarray(cv2.invertAffineTransform(self.from_page), np.float64)
        )

    def skew(self) -> float:
        """Estimate the clockwise skew, as the degrees that give the sharpest row profile."""
        rows, columns = np.nonzero(self.ink)
        step = 1 + len(rows) // _SKEW_SAMPLE
        rows = rows[::step]
        columns = columns[::step]

        def sharpness(degrees: float) -> float:
            """Sum the squares of the profile, which is greatest if the ink falls on few rows."""
            heights = np.rint(rows - columns * np.tan(np.radians(degrees))).astype(np.intp)
            return float(np.square(np.bincount(heights - heights.min(initial=0))).sum())

        best = max(_SKEWS.tolist(), key=sharpness)
        return float(best) if sharpness(best) > _SKEW_GAIN * sharpness(0) else 0.0


def _transformed_box(box: Box, matrix: Floats) -> Box:
    corners = np.array([(x, y, 1) for x in (box.x0, box.x1) for y in (box.y0, box.y1)]) @ matrix.T
    return Box(*(round(side) for side in (*corners.min(axis=0), *corners.max(axis=0))))
