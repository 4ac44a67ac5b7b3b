"""How well a match has to fit. The sheet itself says at what scale its symbols are drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from latticedb.spotting.overlaps import settle
from latticedb.spotting.search import Match

_LEAST_FIT = 0.70
_SURE_FIT = 0.84
_ODD_SCALE = 0.18
_SCALE_SLACK = 0.15
_SCALE_RAMP = 0.6


@dataclass(frozen=True)
class Bar:
    """The usual log of a symbol's size over its example's, and how far that varies."""

    scale: float
    spread: float

    @classmethod
    def of(cls, matches: Sequence[Match]) -> Self:
        sure = [match for match in matches if match.fit > _SURE_FIT + _luck(match)]
        sure.sort(key=lambda match: -match.length * (match.fit - _LEAST_FIT))
        scales = np.array([_log_scale(sure[index]) for index in settle(sure)] or [0.0])
        usual = float(np.median(scales))
        return cls(usual, _SCALE_SLACK + 2 * float(np.median(np.abs(scales - usual))))

    def margin(self, match: Match) -> float:
        """By how much the match fits better than one of its size has to."""
        scale = _log_scale(match)
        # An example may have been cut from a sheet like this, whatever the scale of the others.
        odd = min(abs(scale - self.scale) - self.spread, abs(scale) - _SCALE_SLACK) / _SCALE_RAMP
        return match.fit - _LEAST_FIT - _luck(match) - _ODD_SCALE * min(1, max(0, odd))


def _luck(match: Match) -> float:
    """Small shapes fit by chance, since a pixel's error is a large part of them."""
    return 0.8 * match.tolerance / match.size


def _log_scale(match: Match) -> float:
    return math.log(match.size / match.template.diameter)
