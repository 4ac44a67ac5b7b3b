"""The lattice classifier names or rejects each match."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.recognition.answer import Answer, Status
from latticedb.spotting.examples import NEGATIVE
from latticedb.spotting.search import Match

BENEFIT = 0.03
"""What the classifier's word adds to a match's margin when it names the template's own class."""

_OBJECTION = 0.1
_SURE_MARGIN = 0.2


class Named(NamedTuple):
    """A match counts if its `margin`, after the classifier has spoken, is above 0."""

    match: Match
    label: str
    margin: float
    confidence: float


def crop(page: Grey, match: Match) -> Grey:
    """The match alone: walls, pipes and text outside its hull are painted out."""
    grow = (match.pen + match.tolerance) / 2
    x0, y0 = np.floor(match.hull.min(axis=0) - grow).astype(int).clip(min=0)
    x1, y1 = np.ceil(match.hull.max(axis=0) + grow + 1).astype(int).clip(min=1)
    pixels = page[y0:y1, x0:x1]
    outside = np.full(pixels.shape, 255, np.uint8)
    hull = np.rint(match.hull - (x0, y0)).astype(np.int32)
    cv2.fillConvexPoly(outside, hull, (0,))
    cv2.polylines(outside, [hull], True, (0,), max(1, round(2 * grow)))
    return np.pad(pixels | outside, 2 + round(match.size / 16), constant_values=255)


def name(match: Match, margin: float, answer: Answer, strict: bool) -> Named:
    """The class is the classifier's. Each objection of its own takes a closer fit to outweigh.

    It objects by naming another class than the template's, or by finding the crop unknown, as
    noise can make it do. If `strict`, unknown is final: a fit cannot tell that a symbol is turned.
    """
    if match.template.label == NEGATIVE:
        return Named(match, NEGATIVE, margin + BENEFIT - _OBJECTION * (answer.label != NEGATIVE), 1)
    other, unknown = answer.label != match.template.label, answer.status is Status.UNKNOWN
    if answer.label is None or (unknown and (other or strict)):
        return Named(match, NEGATIVE, -1.0, 0.0)
    margin += BENEFIT - _OBJECTION * (other or unknown)
    confidence = (answer.confidence + min(1.0, margin / _SURE_MARGIN)) / 2
    return Named(match, answer.label, margin, confidence)


def best_first(named: Sequence[Named]) -> list[Named]:
    """Those that count, by the ink that they account for, so that a whole beats its parts."""
    counted = [one for one in named if one.margin > 0]
    return sorted(counted, key=lambda one: -one.match.length * (one.margin + 0.02))
