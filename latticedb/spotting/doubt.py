"""How well a match has to fit. The sheet's clearest symbols say how the others will be drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from latticedb.spotting.overlaps import settle
from latticedb.spotting.search import Match

_LEAST_FIT = 0.72
_SURE_FIT = 0.85
_ODD_SCALE = 0.18
_SCALE_SLACK = 0.15
_SCALE_RAMP = 0.6
_ODD_STRETCH = 0.16
_STRETCH_SLACK = 0.04
_STRETCH_RAMP = 0.2


@dataclass(frozen=True)
class Bar:
    """All are logarithms: the usual size over the example's, how far that varies, and the most
    stretch that is usual."""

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
            _SCALE_SLACK + 2 * float(np.median(np.abs(scales - usual))),
            _STRETCH_SLACK + 3 * float(np.median(stretches)),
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


def _luck(match: Match) -> float:
    """Small shapes fit by chance, since a pixel's error is a large part of them."""
    return 0.8 * match.tolerance / match.size


def _ramp(value: float) -> float:
    return min(1.0, max(0.0, value))
