"""Turning mined figures into candidate symbols: trimming their leads, filtering and ranking."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints
from latticedb.formats.strokes import Strokes
from latticedb.spotting.discovery.joining import copy_boxes, with_halves_joined
from latticedb.spotting.discovery.lettering import are_lettering
from latticedb.spotting.discovery.mining import (
    COPIES_EXPONENT,
    Tolerance,
    cluster_strokes,
    repeated_figures,
)
from latticedb.spotting.discovery.parts import (
    are_closed,
    are_grey,
    are_straight,
    ends_of,
    sizes_of,
)

_SAMPLE = 24  # copies that are examined to judge a figure
_MOSTLY = 0.7  # share of those of which something must hold

# What is too little to be a symbol.
_SMALLEST = 9.0  # pixels along its longer side; less is a dot
_NARROWEST = 3.0  # pixels along its shorter side; less is a dashed line
_LEAST_LINES = 3  # straight pieces; two are a corner of a wall

# Leads.
_JOINED = 1.5  # pixels between the ends of two strokes that meet
_WIRED = 0.4  # share of the copies in which a lead meets another stroke
_LEAD_STROKES = 2  # the most in one lead, end to end
_STUB = 0.2  # how much of each lead a symbol's box keeps, as a share of its size
_STEM = 0.7  # the same for the lone lead of a simple symbol, such as a ground
_SIMPLE = 4  # the most strokes in such a symbol

# Wiring and hatching.
_PARALLEL = 0.97  # how well lines agree in direction, from 0 to 1
_LONGEST_OPEN = 120  # pixels; a larger sparse figure of lines is wiring
_SPARSE_INK = 2.5  # the most total length of lines in a sparse figure, in units of its size
_WIRE_POINTS = 5  # the most in one stroke of a wire
_JUNCTION = 16.0  # pixels across the dot at which wires meet, at most
_TEXTURE_REACH = 0.75  # lengths of a hatch line, within which the next ones lie

# Quality: how much a figure looks like a symbol.
_INTRICATE = 10  # ink, in units of size, beyond which more is no better
_CLEAR_SIZE = 25  # pixels; a smaller figure is likelier to be a letter or a detail
_GREY_WEIGHT = 0.1  # how much less likely a grey figure is to be a symbol

# Parts and wholes.
_FRAME_SHARE = 0.6  # share of a figure's size that a closed stroke spans, if it frames the figure
_LARGEST_WHOLE = 4.0  # times the size of a part; anything larger is a room
# A whole has at least this share of its part's quality, so a device is no part of grey furniture.
_LEAST_QUALITY = 0.3


@dataclass(frozen=True, eq=False)
class Figure:
    """A figure and its copies on one sheet."""

    strokes: Strokes
    bodies: Ints
    """Copies × the strokes of each, without its leads."""
    boxes: Floats
    """Of each copy, with a stub of each lead."""
    quality: float
    """How much one copy looks like a symbol."""
    has_frame: bool
    """Whether one closed stroke spans most of it, as a box or a circle does."""

    @property
    def score(self) -> float:
        return score_of(self.quality, len(self.boxes))


def score_of(quality: float, copies: int) -> float:
    """Return a score for ranking, which is higher for a likelier symbol. It is no probability."""
    return float(quality * max(copies - 1, 0) ** COPIES_EXPONENT)


def figures_of(
    all_strokes: Strokes, tolerance: Tolerance, largest: float
) -> tuple[list[Figure], Strokes]:
    """Mine a sheet's strokes for symbols of up to `largest` pixels across.

    Returns the figures, the likeliest first, and the strokes that belong to none. Lettering and the
    grey background are left out of those strokes.
    """
    small = all_strokes.take(np.flatnonzero(sizes_of(all_strokes.boxes) <= largest))
    if not len(small):
        return [], Strokes.none()
    stroke_types = cluster_strokes(small, tolerance)
    drawn = np.flatnonzero(~are_lettering(small, stroke_types))
    if not len(drawn):
        return [], Strokes.none()
    strokes = small.take(drawn)
    stroke_types = np.unique(stroke_types[drawn], return_inverse=True)[1]
    figure_filter = _FigureFilter(
        strokes, stroke_types, KDTree(ends_of(all_strokes).reshape(-1, 2))
    )
    mined = with_halves_joined(
        list(repeated_figures(strokes, stroke_types, tolerance)), strokes, tolerance
    )
    found = map(figure_filter.figure, mined)
    figures = [one for one in found if one and sizes_of(one.boxes).min() <= largest]
    is_left = ~are_grey(strokes.colours)
    for figure in figures:
        is_left[figure.bodies] = False
    wholes = _without_parts(sorted(figures, key=lambda figure: -figure.score))
    return wholes, strokes.take(np.flatnonzero(is_left))


class _FigureFilter:
    """Decides which mined figures could be symbols, and measures those that could.

    In its methods, `copies` is copies × strokes, and `copy` is one row of that.
    """

    def __init__(self, strokes: Strokes, stroke_types: Ints, all_ends: KDTree) -> None:
        self.strokes = strokes
        self.stroke_types = stroke_types
        self.all_ends = all_ends
        self.ends = ends_of(strokes)
        self.is_straight = are_straight(strokes)
        self.is_closed = are_closed(strokes)
        self.centres = KDTree(strokes.centres)

    def figure(self, copies: Ints) -> Figure | None:
        """Return the figure without its leads, or None if it is too small, hatching or wiring."""
        first = copies[0]
        segments = np.where(self.is_straight[first], 1, np.diff(self.strokes.offsets)[first] - 1)
        if segments.sum() < _LEAST_LINES and (len(first) == 1 or not self._are_plates(first)):
            return None
        sample = copies[:: 1 + len(copies) // _SAMPLE]
        if self._is_texture(sample) or self._is_wiring(first):
            return None
        bodies = copies[:, ~self._usual_leads(sample)]
        inner = copy_boxes(self.strokes, bodies)
        short, long = np.sort(inner[0, 2:] - inner[0, :2]).tolist()
        if long < _SMALLEST or short < _NARROWEST:
            return None
        outward = np.array([-1, -1, 1, 1])
        # For each copy, how far its leads stick out on each of the four sides.
        leads = (copy_boxes(self.strokes, copies) - inner) * outward
        has_stem = (leads[0] > _JOINED).sum() == 1 and bodies.shape[1] <= _SIMPLE
        stubs = np.minimum(leads, (_STEM if has_stem else _STUB) * long)
        stroke_width = max(self.strokes.widths[bodies[0]].max(), 1)
        boxes = inner + outward * (stubs + stroke_width / 2)
        has_frame = self._largest_closed(first) >= _FRAME_SHARE * long
        return Figure(self.strokes, bodies, boxes, self._quality(first, short, long), has_frame)

    def _quality(self, copy: Ints, short: float, long: float) -> float:
        """Score a copy higher if it is intricate, compact, not tiny and not grey.

        `short` and `long` are the sides of its box in pixels.
        """
        intricacy = min(self.strokes.lengths[copy].sum() / long, _INTRICATE)
        quality = float(np.sqrt(intricacy * short / long)) * min(long / _CLEAR_SIZE, 1)
        return quality * _GREY_WEIGHT if are_grey(self.strokes.colours[copy]).all() else quality

    def _usual_leads(self, copies: Ints) -> Bools:
        """Which of a figure's strokes are leads, peeled from the outside in."""
        is_lead = np.zeros(copies.shape[1], bool)
        for _ in range(_LEAD_STROKES):
            rest = np.flatnonzero(~is_lead)
            wired = np.mean([self._leads(copy) for copy in copies[:, rest]], axis=0) >= _WIRED
            if wired.all() or not wired.any():
                break
            is_lead[rest[wired]] = True
        return is_lead

    def _largest_closed(self, copy: Ints) -> float:
        """Return the size in pixels of the copy's largest closed stroke, or 0."""
        return float(sizes_of(self.strokes.boxes[copy[self.is_closed[copy]]]).max(initial=0))

    def _is_wiring(self, copy: Ints) -> bool:
        """Whether it is only parallel lines, or sparse lines that are large or meet at a dot."""
        size = sizes_of(copy_boxes(self.strokes, copy[None]))[0]
        if self._largest_closed(copy) > min(_JUNCTION, size / 4):
            return False  # That closed stroke is too large to be the dot at a junction.
        lines = copy[~self.is_closed[copy]]
        if self.is_straight[copy].all() and len(copy) > 2:
            # Squaring a line as a complex number doubles its angle, so opposite directions agree.
            # The sum is then as long as its terms together only if all the lines are parallel.
            steps = (self.ends[copy, 1] - self.ends[copy, 0]) @ [1, 1j]
            if abs((steps**2).sum()) > _PARALLEL * (abs(steps) ** 2).sum():
                return True
        is_angular = (np.diff(self.strokes.offsets)[lines] <= _WIRE_POINTS).all()
        is_sparse = len(lines) == 2 or self.strokes.lengths[lines].sum() < _SPARSE_INK * size
        # Wires that meet at a dot are axis-aligned. A switch is a dot too, but has a slanted arm.
        boxes = self.strokes.boxes[lines[self.is_straight[lines]]]
        is_axis_aligned = ((boxes[:, 2:] - boxes[:, :2]).min(axis=1) < _JOINED).all()
        has_junction = len(lines) < len(copy) and is_axis_aligned
        return bool(is_angular and is_sparse and (size > _LONGEST_OPEN or has_junction))

    def _are_plates(self, copy: Ints) -> bool:
        """Whether two lines are alike, as a capacitor's plates and a cross's arms are."""
        return bool(self.stroke_types[copy[0]] == self.stroke_types[copy[1]])

    def _leads(self, copy: Ints) -> Bools:
        """Mark the straight strokes that stick out of the copy and end at another stroke's end."""
        leads = np.zeros(len(copy), bool)
        if len(copy) == 1:
            return leads
        boxes = self.strokes.boxes[copy]
        for at in np.flatnonzero(self.is_straight[copy]).tolist():
            rest = np.delete(boxes, at, axis=0)
            ends = self.ends[copy[at]]
            beyond = np.maximum(rest[:, :2].min(axis=0) - ends, ends - rest[:, 2:].max(axis=0))
            outside = ends[beyond.max(axis=1) > _JOINED]
            if len(outside) == 1:  # The query finds that end itself, so it needs a second one.
                leads[at] = len(self.all_ends.query_ball_point(outside[0], _JOINED)) > 1
        return leads

    def _is_texture(self, copies: Ints) -> bool:
        """Whether it is hatching, in which more strokes like the anchor adjoin most copies."""
        anchors = copies[:, 0]
        if self.is_closed[anchors[0]]:
            return False
        reach = self.strokes.lengths[anchors[0]] * _TEXTURE_REACH
        nearby = self.centres.query_ball_point(self.strokes.centres[anchors], reach)
        anchor_type = self.stroke_types[anchors[0]]
        goes_on = [
            (self.stroke_types[near] == anchor_type).sum()
            > (self.stroke_types[copy] == anchor_type).sum()
            for copy, near in zip(copies, nearby, strict=True)
        ]
        return bool(np.mean(goes_on) >= _MOSTLY)


def _without_parts(figures: list[Figure]) -> list[Figure]:
    """Drop each figure that is mostly a part of another, or is the wiring around a likelier one.

    `figures` must be sorted with the likeliest first. One figure holds another if a box of the one
    holds the centre of a box of the other.
    """
    if not figures:
        return []
    # These arrays have an entry for every copy of every figure.
    ranks = np.repeat(np.arange(len(figures)), [len(figure.boxes) for figure in figures])
    boxes = np.vstack([figure.boxes for figure in figures])
    qualities = np.array([figure.quality for figure in figures])[ranks]
    are_frames = np.array([figure.has_frame for figure in figures])[ranks]
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    sizes = sizes_of(boxes)
    wholes = []
    for rank, figure in enumerate(figures):
        sample = figure.boxes[:: 1 + len(figure.boxes) // _SAMPLE]
        is_larger = areas > areas[ranks == rank].max()
        is_likelier = ranks < rank

        # A whole is larger than its part, but not vastly so. It is likelier, or it has a frame.
        could_be_whole = (
            is_larger
            & (are_frames | is_likelier)
            & (sizes < _LARGEST_WHOLE * sizes_of(sample).max())
            & (qualities > _LEAST_QUALITY * figure.quality)
        )
        is_held = hold_centres(boxes[could_be_whole], sample).any(axis=0)
        is_part = is_held.mean() >= _MOSTLY

        # Wiring has no frame, and surrounds a likelier figure that is no larger.
        holds_likelier = hold_centres(sample, boxes[is_likelier & ~is_larger]).any(axis=1)
        is_wiring = not figure.has_frame and holds_likelier.mean() >= _MOSTLY

        if not is_part and not is_wiring:
            wholes.append(figure)
    return wholes


def hold_centres(these: Floats, those: Floats) -> Bools:
    """Whether each of these boxes (rows) holds the centre of each of those (columns)."""
    centres = (those[:, :2] + those[:, 2:]) / 2
    is_within = (these[:, None, :2] < centres) & (centres < these[:, None, 2:])
    return np.asarray(is_within.all(axis=2))
