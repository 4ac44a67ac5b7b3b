"""Whether a match or a piece counts, and as what.

The sheet's clearest symbols set the threshold that a match's fit has to pass. The lattice
classifier then names it, and moves its margin over that threshold up or down.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.classify.answer import Answer, Status
from latticedb.spotting.boxes import Hit
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.overlaps import settle
from latticedb.spotting.pieces import Piece
from latticedb.spotting.search import Match

# The fit that a match needs, from 0 to 1.
_LEAST_FIT = 0.72  # at the sheet's usual size and shape
_SURE_FIT = 0.85  # to be among the matches that say what is usual
_ODD_SCALE, _ODD_STRETCH = 0.18, 0.16  # more, at the oddest: chance fits come in any size and shape
_LUCK = 0.8  # more, for each unit of tolerance over size

# How odd a size or a stretch is, in natural logarithms of ratios.
_SCALE_SLACK, _STRETCH_SLACK = 0.15, 0.04  # never odd, even if the sure matches all agree
_SCALE_DEVIATIONS, _STRETCH_DEVIATIONS = 2, 3  # nor are so many of their median deviations
_SCALE_RAMP, _STRETCH_RAMP = 0.6, 0.2  # from there to the oddest
_ODDEST_PIECE = 1 / 3  # of that ramp; a piece has no fit to make up for its size

# What the classifier's answer adds to a match's margin, in units of fit.
AGREED = 0.05  # it names the template's own class
_UNKNOWN = -0.05  # it finds the crop unknown, as noise can make it do
_OTHER_CLASS = -0.07  # it names another class
_UNKNOWN_AND_OTHER = -0.09  # both
_TELLING_LENGTH = 500  # edge pixels for agreement to count in full
_SURE_MARGIN = 0.2  # from here on, the fit gives its whole half of the confidence


@dataclass(frozen=True)
class Threshold:
    """How well a match has to fit on one sheet.

    The fields are logarithms: the usual size over the example's, how far that varies, and the most
    stretch that is usual.
    """

    scale: float
    spread: float
    stretch: float

    @classmethod
    def of(cls, matches: Sequence[Match]) -> Self:
        sure = [match for match in matches if match.fit > _SURE_FIT + _luck(match)]
        sure.sort(key=lambda match: -match.length * (match.fit - _LEAST_FIT))
        sure = [sure[index] for index in settle(sure)]
        scales = np.log([match.size / match.template.diameter for match in sure] or [1.0])
        stretches = np.log([match.stretch for match in sure] or [1.0])
        usual = float(np.median(scales))
        return cls(
            usual,
            _SCALE_SLACK + _SCALE_DEVIATIONS * float(np.median(np.abs(scales - usual))),
            _STRETCH_SLACK + _STRETCH_DEVIATIONS * float(np.median(stretches)),
        )

    def margin(self, match: Match) -> float:
        """By how much the match fits better than one of its size and shape has to."""
        odd_scale = self.odd_scale(match.size / match.template.diameter)
        odd_stretch = _ramp((math.log(match.stretch) - self.stretch) / _STRETCH_RAMP)
        needed = _LEAST_FIT + _luck(match) + _ODD_SCALE * odd_scale + _ODD_STRETCH * odd_stretch
        return match.fit - needed

    def odd_scale(self, ratio: float) -> float:
        """From 0 to 1: how unusual it is here to be so many times the size of an example."""
        scale = math.log(ratio)
        # An example may have been cut from a sheet like this, whatever the scale of the others.
        beyond = min(abs(scale - self.scale) - self.spread, abs(scale) - _SCALE_SLACK)
        return _ramp(beyond / _SCALE_RAMP)


class Candidate(NamedTuple):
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


def name_match(match: Match, margin: float, answer: Answer, strict: bool) -> Candidate:
    """The class is the classifier's, and each objection of its takes a closer fit to outweigh.

    It objects by naming another class than the template's, and by finding the crop unknown, as
    noise can make it do; then the template's class stands. If `strict`, unknown is final: a fit
    cannot tell that a symbol is turned.
    """
    own, unknown = match.template.label, answer.status is Status.UNKNOWN
    other = answer.label != own
    if answer.label is None or (unknown and strict):
        return Candidate(match, NEGATIVE, -1.0, 0.0)
    if unknown:
        margin += _UNKNOWN_AND_OTHER if other else _UNKNOWN
    elif other:
        margin += _OTHER_CLASS
    else:
        # Any few strokes that fit a simple template look like it once the rest is painted out.
        margin += AGREED * min(1.0, match.length / match.zoom / _TELLING_LENGTH)
    label = own if unknown and answer.label != NEGATIVE else answer.label
    confidence = (answer.confidence + min(1.0, margin / _SURE_MARGIN)) / 2
    return Candidate(match, NEGATIVE if own == NEGATIVE else label, margin, confidence)


def best_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that count, by the ink that they account for, so that a whole beats its parts."""
    counted = [one for one in candidates if one.margin > 0]
    return sorted(counted, key=lambda one: -one.match.length * (one.margin + _SURE_MARGIN))


def name_piece(
    piece: Piece, answer: Answer, threshold: Threshold, diameters: Mapping[str, Sequence[float]]
) -> Hit | None:
    """A piece counts if the classifier accepts it, and an example of its class has a like size."""
    if answer.label is None or answer.status is not Status.ACCEPTED:
        return None
    odd = [threshold.odd_scale(piece.size / size) for size in diameters.get(answer.label, ())]
    if min(odd, default=1) > _ODDEST_PIECE:
        return None
    # Only one of the two witnesses that a match has.
    return Hit(answer.label, *piece.box, answer.confidence / 2)


def _luck(match: Match) -> float:
    """Small shapes fit by chance, since a pixel's error is a large part of them."""
    return _LUCK * match.tolerance / match.size


def _ramp(value: float) -> float:
    return min(1.0, max(0.0, value))
