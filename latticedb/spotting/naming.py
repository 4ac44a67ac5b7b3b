"""The lattice classifier names or rejects each match and each piece."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.classify.answer import Answer, Status
from latticedb.messages import Progress, silent
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.doubt import Bar
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.ink import Mask, stroke_width
from latticedb.spotting.pyramid import LARGEST, Level, tiles
from latticedb.spotting.search import Match

# Pieces of ink that stand apart once text and long lines are gone.
#
# They need no template, so they find the symbols that no two people draw alike.

# In stroke widths.
_LONG_LINES = (25, 60)
_GAPS = (2, 8)
_SMALLEST = 10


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
        if label and short > 3 * stroke and _SMALLEST * stroke <= long <= LARGEST:
            window = np.s_[y : y + height, x : x + width]
            points = cv2.findNonZero(mask[window] * (labels[window] == label))
            yield cv2.convexHull(points).reshape(-1, 2) + np.array([x, y], dtype=np.float64)


AGREED = 0.05
"""What the classifier adds to a match's margin when it names the template's own class."""

_UNKNOWN = -0.05
_UNKNOWN_AND_OTHER = -0.09
_OTHER_CLASS = -0.07
_TELLING_LENGTH = 500
_SURE_MARGIN = 0.2
_ODDEST_PIECE = 1 / 3


class Named(NamedTuple):
    """A match counts if its `margin`, after the classifier has spoken, is above 0."""

    match: Match
    label: str
    margin: float
    confidence: float


def crop(page: Grey, hull: Floats, grow: float) -> Grey:
    """What lies within `grow` pixels of a hull: walls, pipes and text outside are painted out."""
    x0, y0 = np.floor(hull.min(axis=0) - grow).astype(int).clip(min=0)
    x1, y1 = np.ceil(hull.max(axis=0) + grow + 1).astype(int).clip(min=1)
    pixels = page[y0:y1, x0:x1]
    outside = np.full(pixels.shape, 255, np.uint8)
    corners = np.rint(hull - (x0, y0)).astype(np.int32)
    cv2.fillConvexPoly(outside, corners, (0,))
    cv2.polylines(outside, [corners], True, (0,), max(1, round(2 * grow)))
    return np.pad(pixels | outside, 2 + max(pixels.shape) // 16, constant_values=255)


def name_match(match: Match, margin: float, answer: Answer, strict: bool) -> Named:
    """The class is the classifier's, and each objection of its takes a closer fit to outweigh.

    It objects by naming another class than the template's, and by finding the crop unknown, as
    noise can make it do; then the template's class stands. If `strict`, unknown is final: a fit
    cannot tell that a symbol is turned.
    """
    own, unknown = match.template.label, answer.status is Status.UNKNOWN
    other = answer.label != own
    if answer.label is None or (unknown and strict):
        return Named(match, NEGATIVE, -1.0, 0.0)
    if unknown:
        margin += _UNKNOWN_AND_OTHER if other else _UNKNOWN
    elif other:
        margin += _OTHER_CLASS
    else:
        # Any few strokes that fit a simple template look like it once the rest is painted out.
        margin += AGREED * min(1.0, match.length / match.zoom / _TELLING_LENGTH)
    label = own if unknown and answer.label != NEGATIVE else answer.label
    confidence = (answer.confidence + min(1.0, margin / _SURE_MARGIN)) / 2
    return Named(match, NEGATIVE if own == NEGATIVE else label, margin, confidence)


def best_first(named: Sequence[Named]) -> list[Named]:
    """Those that count, by the ink that they account for, so that a whole beats its parts."""
    counted = [one for one in named if one.margin > 0]
    return sorted(counted, key=lambda one: -one.match.length * (one.margin + _SURE_MARGIN))


def name_piece(
    piece: Piece, answer: Answer, bar: Bar, diameters: Mapping[str, Sequence[float]]
) -> Hit | None:
    """A piece counts if the classifier accepts it, and an example of its class has a like size."""
    if answer.label is None or answer.status is not Status.ACCEPTED:
        return None
    odd = [bar.odd_scale(piece.size / size) for size in diameters.get(answer.label, ())]
    if min(odd, default=1) > _ODDEST_PIECE:
        return None
    # Only one of the two witnesses that a match has.
    return Hit(answer.label, *piece.box, answer.confidence / 2)
