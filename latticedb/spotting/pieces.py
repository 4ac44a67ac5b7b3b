"""Pieces of ink that stand apart once text and long lines are gone.

They need no template, so they find the symbols that no two people draw alike.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from latticedb.spotting.boxes import Box
from latticedb.spotting.ink import Mask, stroke_width
from latticedb.spotting.pyramid import LARGEST, Level, windows

# In stroke widths.
_LONG_LINES = (25, 60)
_GAPS = (2, 8)
_SMALLEST = 10


def find_pieces(level: Level) -> list[Box]:
    """Each piece's box on the level. Pieces are cut in several ways, and so may overlap."""
    stroke = max(2, round(stroke_width(level.drawing)))
    boxes: set[Box] = set()
    for rows, columns in windows(level.drawing):
        tile = np.ascontiguousarray(level.drawing[rows, columns])
        for length in _LONG_LINES:
            loose = _without_lines(tile, length * stroke)
            for gap in _GAPS:
                boxes.update(
                    Box(columns.start + x0, rows.start + y0, columns.start + x1, rows.start + y1)
                    for x0, y0, x1, y1 in _clusters(loose, gap * stroke)
                    if _SMALLEST * stroke <= max(x1 - x0, y1 - y0) <= LARGEST
                    and min(x1 - x0, y1 - y0) > 3 * stroke
                )
    return sorted(boxes)


def _without_lines(mask: Mask, length: int) -> Mask:
    across, down = (
        cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        for shape in ((1, length | 1), (length | 1, 1))
    )
    return np.asarray(mask > cv2.dilate(across | down, np.ones((3, 3), np.uint8))).view(np.uint8)


def _clusters(mask: Mask, gap: int) -> Iterator[Box]:
    """The boxes of the groups of ink that no wider gap divides."""
    half = gap // 2
    grown = cv2.dilate(np.pad(mask, half), np.ones((2 * half + 1, 2 * half + 1), np.uint8))
    for x, y, width, height in cv2.connectedComponentsWithStats(grown)[2][1:, :4].tolist():
        yield Box(x, y, x + width - 2 * half, y + height - 2 * half)
