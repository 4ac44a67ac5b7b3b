"""Spotting on sketches, by segmentation and classification.

No two hand-drawn copies are alike, so a rigid template cannot find them.

The wires are removed, and the connected ink that is left is grouped into *pieces*. The classifier
names each piece, and elastic matching against that class's examples (`symbols.overlay`) measures
how well it fits. A piece is a proposal like any other: `score` judges it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.classify.answer import Answer
from latticedb.classify.classifier import Classifier
from latticedb.fca.lattice import Lattice
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.images.cleaning import cropped
from latticedb.images.shapes import Symmetry
from latticedb.options import NEGATIVE
from latticedb.spotting.boxes import Box
from latticedb.spotting.proposing.pixel_search import PixelSearch
from latticedb.spotting.proposing.pyramid import PyramidLevel
from latticedb.spotting.raster.ink import Mask, shrink, stroke_width
from latticedb.spotting.templates.selection import TEMPLATES_PER_CLASS, chosen_rows
from latticedb.spotting.templates.template import Template
from latticedb.symbols import overlay
from latticedb.symbols.poses import Poses

# Telling a sketch from a ruled drawing.
_SURE_ON_RULED_SHEET = 30  # places; if templates fit so many, it is at worst a poor scan
_LONG_SIDE = 12  # stroke widths; a shorter line has no room to bend
_BENT = 0.001  # of its length, by which the usual line strays from straight
_ASKEW = math.radians(0.75)  # by which the usual line strays from square with the others
_RULED = 0.65  # of the lines, by weight; if so much is straight, or square, it is no sketch
_SAMPLED_SIDE = 1500  # pixels; a larger sheet is judged at a coarser level
_LEAST_LINE_WIDTH = 2.0  # pixels; lengths in stroke widths take a thinner stroke to be this wide
_CORNER_DEPTH = 2  # stroke widths; an outline that strays further from straight has a corner
_SIDE_PARTS = 5  # a side is measured at three points, and the part at each end is left out
_ANGLE_STEP = 0.25  # degrees between the directions that are tried for the sheet's axes

# As shares of a symbol's usual size. No one value suits every symbol, so each pairing is tried.
_CLEARANCES = 0.25, 0.6  # of paper to both sides of a wire
_GAPS = 0.08, 0.25  # up to which ink belongs together
_SHORTEST_WIRE = 0.12  # a shorter straight stroke is taken for a part of a symbol
_SIZES = 0.4, 2.2  # the least and the greatest diagonal of a piece's box

# Cutting a sketch into pieces.
_WORKING_SIZE = 100  # pixels; sheets with larger symbols are reduced
_THICKEST_WIRE = 2.5  # stroke widths
_LEAST_WIRE_WIDTH = 1.5  # pixels; reducing a sheet leaves its wires one or two pixels wide
_BLURS_PER_STROKE = 3  # a stroke's width over the Gaussian blur that smooths its edges
_EDGE_CONTRASTS = 100, 200  # Canny's two thresholds, for ink on white paper
_LEAST_WIRE_ASPECT = 1.5  # a wire's length over its height
_SMOOTHED_INK = 80  # of 255, from which blurred ink is ink; under half, so thin strokes stay whole
_CROP_MARGIN = 4  # pixels of paper around the image of a piece

# Limits on the cost of elastic matching, which is 0 for a perfect match.
# Printed examples match one another closely, so a class is hand-drawn from this low a median cost.
_HAND_DRAWN_COST = 0.35
# A sketched symbol matches far less well. If no piece beats this, the size was probably wrong.
_FAIR_COST = 1.25


def _lines_waver(levels: Sequence[PyramidLevel]) -> bool:
    """Whether the sheet's long lines neither are straight nor stand square to one another.

    The lines are the *sides* of the ink's outlines: their stretches from one corner to the next.
    Points are complex numbers here.
    """
    ink = next(
        (one.graphics for one in levels if max(one.ink.shape) <= _SAMPLED_SIDE), levels[-1].ink
    )
    stroke = max(_LEAST_LINE_WIDTH, stroke_width(ink))
    lines = []
    for outline in cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
        # An outline runs along both edges of a line, and so is twice as long.
        if len(outline) < 2 * _LONG_SIDE * stroke:
            continue
        points = outline.reshape(-1, 2)
        corners = cv2.approxPolyDP(outline, _CORNER_DEPTH * stroke, closed=True).reshape(-1, 2)
        ends = np.flatnonzero(np.isin(points @ [1, 1j], corners @ [1, 1j]))
        for side in np.split(np.roll(points, -ends[0], axis=0), ends[1:] - ends[0]):
            if len(side) >= _LONG_SIDE * stroke:
                # Averaging each fifth of the side smooths a scan's frayed edges. The first and the
                # last fifth are left out, because they hold the corners.
                parts = np.array_split(side, _SIDE_PARTS)[1:-1]
                means = np.array([part.mean(axis=0) for part in parts])
                to_middle, chord = (means[1:] - means[0]) @ [1, 1j]
                # The cross product gives the middle point's distance from the chord.
                sag = abs((to_middle * chord.conjugate()).imag) / max(abs(chord), 1)
                lines.append((sag / len(side), np.angle(chord), len(side) ** 2))
    if not lines:
        return False
    # A line weighs the square of its length, since long lines tell most.
    bends, angles, weights = np.transpose(lines)
    tried = np.radians(np.arange(0, 90, _ANGLE_STEP))[:, None]
    # Directions × lines: whether the line is parallel or perpendicular to the direction.
    square = np.abs((angles - tried + np.pi / 4) % (np.pi / 2) - np.pi / 4) < _ASKEW
    square_weight = (square @ weights).max()
    straight_weight = weights[bends < _BENT].sum()
    return bool(max(square_weight, straight_weight) < _RULED * weights.sum())


class FreehandPiece(NamedTuple):
    """Ink between wires, with the class that the classifier gave it."""

    label: str
    box: Box
    length: float
    """The total length of its edges, in pixels."""
    matching_cost: float
    """The cost of bending its class's examples to match it."""
    size_error: float
    """The natural logarithm of its image's longer side over its class's median diameter."""
    doubt: float
    """One less the classifier's confidence."""


def _classified(
    classifier: Classifier, crops: Sequence[Grey], lattice: Lattice | None
) -> list[Answer]:
    """The classifier's answers for parts of a sheet, in one batch."""
    if not crops:
        return []
    pictures = Pictures(("crop",) * len(crops), (None,) * len(crops), tuple(crops))
    return list(classifier.classify(pictures, lattice))


class Freehand:
    """Finds pieces on sketches. The examples are prepared only when a sketch first needs them."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier

    @cached_property
    def _hand_drawn_classes(self) -> set[str]:
        """The hand-drawn classes: those with too many examples to use all, which vary widely."""
        content = self._classifier.content
        counts = Counter(str(one.label) for one in content.examples if one.source is None)

        def varies(own: list[overlay.DeformableTemplate]) -> bool:
            fits = (overlay.Fit.of(a.thumbnail, [b for b in own if b is not a]) for a in own)
            return (
                len(own) > 1 and float(np.median([fit.misfit for fit in fits])) > _HAND_DRAWN_COST
            )

        many = {label for label, count in counts.items() if count > TEMPLATES_PER_CLASS} - {
            NEGATIVE
        }
        return {label for label in many if varies(self._examples[label])}

    def pieces(
        self, search: PixelSearch, sure_count: int, lattice: Lattice | None
    ) -> list[FreehandPiece]:
        """The classified pieces of a sheet, which may overlap.

        `sure_count` is the number of sure candidates that templates gave. Every class is sought on
        a sketch, and a hand-drawn class on any sheet. They are sought at the examples' size. If
        none fits, they are sought again at a size in proportion to the sheet's pen width.
        """
        templates = [one for one in search.bank.templates if one.label != NEGATIVE]
        is_sketch = sure_count < _SURE_ON_RULED_SHEET and _lines_waver(search.levels)
        sought = {one.label for one in templates} if is_sketch else self._hand_drawn_classes
        if not templates or not sought:
            return []
        pieces = list(self._pieces_at(1.0, templates, search, lattice))
        if not any(piece.matching_cost < _FAIR_COST for piece in pieces):
            finest = search.levels[0]
            pen_width = stroke_width(finest.graphics) * finest.mean_reduction
            scale = pen_width / float(np.median([one.pen_width for one in templates]))
            pieces += self._pieces_at(scale, templates, search, lattice)
        return [piece for piece in pieces if piece.label in sought]

    def _pieces_at(
        self,
        scale: float,
        templates: Sequence[Template],
        search: PixelSearch,
        lattice: Lattice | None,
    ) -> Iterator[FreehandPiece]:
        """Segment the sheet for symbols of this scale, and classify and match each piece."""
        grey = search.grey
        level = search.levels[0]
        size = scale * float(np.median([one.diameter for one in templates]))
        margin = size * float(np.median([one.margin for one in templates]))
        ink = shrink(level.graphics, size / level.mean_reduction / _WORKING_SIZE)
        reduction = np.divide(grey.shape, ink.shape)[::-1]
        # Each box gets the examples' usual margin on every side, as a pen twice that wide would
        # give it. The 0.5 is from a pixel's corner to its middle.
        boxes = [
            Box.around(np.reshape(piece, (2, 2)) * reduction - 0.5, 2 * margin).within(grey.shape)
            for piece in dict.fromkeys(_segmented(ink, size / reduction.mean()))
        ]
        images = [
            np.pad(grey[y0:y1, x0:x1], _CROP_MARGIN, constant_values=255)
            for x0, y0, x1, y1 in boxes
        ]
        answers = _classified(self._classifier, images, lattice)
        for box, image, answer in zip(boxes, images, answers, strict=True):
            own = [scale * one.diameter for one in templates if one.label == answer.label]
            if answer.label is None or not own or (symbol := cropped(image)) is None:
                continue
            cost = overlay.Fit.of(overlay.Thumbnail.of(symbol), self._examples[answer.label]).misfit
            size_error = math.log(max(image.shape) / np.median(own))
            on_sheet = Box(*np.add(box, np.tile(search.corner, 2)).tolist())
            length = cv2.countNonZero(cv2.Canny(image, *_EDGE_CONTRASTS))
            yield FreehandPiece(
                answer.label, on_sheet, length, cost, size_error, 1 - answer.confidence
            )

    @cached_property
    def _examples(self) -> dict[str, list[overlay.DeformableTemplate]]:
        content = self._classifier.content
        poses = Poses(Symmetry(turn=True, mirror=True))
        examples = defaultdict(list)
        for row in chosen_rows(content):
            if (symbol := cropped(read_image(content.examples[row].raw))) is not None:
                examples[str(content.examples[row].label)].append(
                    overlay.DeformableTemplate(symbol, poses)
                )
        return examples


def _segmented(ink: Mask, size: float) -> Iterator[Box]:
    """The boxes of the ink that is left without the wires, if about `size` pixels across."""
    stroke = max(_LEAST_WIRE_WIDTH, stroke_width(ink))
    blurred = cv2.GaussianBlur(ink * np.uint8(255), (0, 0), stroke / _BLURS_PER_STROKE)
    smooth = (blurred > _SMOOTHED_INK).view(np.uint8)
    for clearance in _CLEARANCES:
        across, down = (_wires(mask, stroke, clearance * size, size) for mask in (smooth, smooth.T))
        rest = (smooth > (across | down.T)).view(np.uint8)  # ink that is no wire
        # Where wires turn or meet, a crumb is left.
        _, marks, stats, _ = cv2.connectedComponentsWithStats(rest)
        rest &= (stats[:, 2:4].max(axis=1) > _THICKEST_WIRE * stroke)[marks]
        # Dilation joins the ink across gaps. Its window's side is made odd, so that it has a
        # middle, and what it added is then taken off each box again.
        for gap in (round(share * size) | 1 for share in _GAPS):
            grown = cv2.dilate(np.pad(rest, gap // 2), np.ones((gap, gap), np.uint8))
            for x, y, *extent, _ in cv2.connectedComponentsWithStats(grown)[2][1:].tolist():
                width, height = (side - gap + 1 for side in extent)
                is_sized = _SIZES[0] < math.hypot(width, height) / size < _SIZES[1]
                if is_sized and min(width, height) > _THICKEST_WIRE * stroke:
                    yield Box(x, y, x + width, y + height)


def _wires(ink: Mask, stroke: float, clearance: float, size: float) -> Mask:
    """The horizontal strokes that have no other ink within `clearance` pixels above or below."""
    ink = np.ascontiguousarray(ink)
    column = (1, 2 * round(clearance) + 1)
    # In a window one pixel wide, count the strokes by their top edges, and count the ink.
    starts = (np.diff(ink.view(np.int8), axis=0, prepend=np.int8(0)) > 0).view(np.uint8)
    strokes, inked = (
        cv2.boxFilter(mask, -1, column, normalize=False, borderType=cv2.BORDER_CONSTANT)
        for mask in (starts, ink)
    )
    alone = ink & (strokes == 1) & (inked <= _THICKEST_WIRE * stroke)
    _, marks, stats, _ = cv2.connectedComponentsWithStats(alone)
    is_wire = (stats[:, 2] >= _SHORTEST_WIRE * size) & (
        stats[:, 2] > _LEAST_WIRE_ASPECT * stats[:, 3]
    )
    return np.asarray(alone & is_wire[marks], np.uint8)
