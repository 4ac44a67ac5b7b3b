"""Pieces of ink that stand apart once text and long lines are gone.

They need no template, so they find the symbols that no two people draw alike.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Floats
from latticedb.messages import Progress, silent
from latticedb.spotting.boxes import Box
from latticedb.spotting.ink import Mask, stroke_width
from latticedb.spotting.pyramid import LARGEST, Level, tiles

# In stroke widths. No one length or gap suits every symbol, so each pairing is tried.
_LONG_LINES = (25, 60)  # from this length, a line is a wall or a pipe
_GAPS = (2, 8)  # up to this gap, ink belongs together
_SMALLEST, _NARROWEST = 10, 3  # less is a letter, or a stub of a line


class Piece(NamedTuple):
    """In the sheet's pixels. `size` is the diameter."""

    box: Box
    hull: Floats
    size: float


def find_pieces(levels: Sequence[Level], progress: Progress = silent) -> list[Piece]:
    """The largest first. Pieces are cut in several ways, and so may overlap."""
    pieces: dict[Box, Piece] = {}
    for level, (rows, columns) in tiles(levels, "Cutting the sheet", progress):
        for outline in _outlines(np.ascontiguousarray(level.drawing[rows, columns])):
            hull = (outline + np.array([columns.start, rows.start]) + 0.5) * level.zoom - 0.5
            size = 2 * cv2.minEnclosingCircle(hull.astype(np.float32))[1]
            box = Box.around(hull, level.zoom.mean())
            if size >= level.smallest * level.zoom.mean():
                pieces.setdefault(box, Piece(box, hull, size))
    return sorted(pieces.values(), key=lambda piece: -piece.size)


def _outlines(tile: Mask) -> Iterator[Floats]:
    stroke = max(2, round(stroke_width(tile)))
    for length in _LONG_LINES:
        loose = (tile > _lines(tile, length * stroke, stroke)).view(np.uint8)
        for gap in _GAPS:
            yield from _clusters(loose, gap * stroke, stroke)


def _lines(mask: Mask, length: int, stroke: int) -> Mask:
    """Lines across and down. Widening them first lets in those that a skewed scan has tilted."""
    wide = cv2.dilate(mask, np.ones((stroke | 1, stroke | 1), np.uint8))
    across, down = (
        cv2.morphologyEx(wide, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        for shape in ((1, length | 1), (length | 1, 1))
    )
    return np.asarray(cv2.bitwise_or(across, down))


def _clusters(mask: Mask, gap: int, stroke: int) -> Iterator[Floats]:
    """The convex hulls of the groups of ink that no wider gap divides."""
    grown = cv2.dilate(mask, np.ones((gap | 1, gap | 1), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(grown)
    for label, (x, y, width, height, _) in enumerate(stats.tolist()):
        short, long = sorted((width - gap, height - gap))
        if label and short > _NARROWEST * stroke and _SMALLEST * stroke <= long <= LARGEST:
            window = np.s_[y : y + height, x : x + width]
            points = cv2.findNonZero(mask[window] * (labels[window] == label))
            yield cv2.convexHull(points).reshape(-1, 2) + np.array([x, y], dtype=np.float64)
