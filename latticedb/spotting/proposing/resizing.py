"""Poses for the copies on a vector drawing that are larger, smaller or stretched.

A program draws a block with the same strokes in the same order, whatever its width and height. So
points along a stroke of the example correspond to points along a stroke of the copy, and least
squares gives the affine map between them. A straight stroke says nothing of the scale across it,
so a *run* of two successive strokes may serve instead of one.

A run is only a part of its symbol. `edge_search` tests each pose against the whole.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.formats.strokes import Strokes
from latticedb.spotting.proposing.cascade import MOST_STRETCH
from latticedb.spotting.templates.template import Template

MOST_SIZE_ERROR = 1.45
"""How many times larger or smaller than expected a cut example's copy may be."""

_LANDMARKS = 6  # points along each stroke; more than a pose needs, so that they test its shape too
_RUN_LENGTHS = 1, 2  # strokes
_RUNS = 2  # of each length; a copy is found if it has any one of them
# As shares of the diameter.
_LEAST_SPREAD = 0.04  # of a run's landmarks, in its narrowest direction; less fixes no pose
_SAME_SIZE = 0.02  # `stroke_search` finds a copy that differs by less, in any direction
_MOST_RESIDUAL = 0.03  # by which landmarks may miss their places, as a root mean square


@dataclass(frozen=True, eq=False)
class ResizedCopies:
    """A sheet's strokes, ready to be matched with an example's under an affine map."""

    strokes: Strokes

    def poses(self, template: Template, size: float) -> Floats:
        """The poses, within `MOST_SIZE_ERROR` of this diameter, that lay a run on a like one."""
        runs = (run for length in _RUN_LENGTHS for run in _widest_runs(template.strokes, length))
        poses = np.concatenate([np.empty((0, 2, 3)), *(self._fits(run, size) for run in runs)])
        # Strokes measure from a pixel's corner, and poses from its middle.
        poses[:, :, 2] -= 0.5
        return poses

    def _fits(self, run: Strokes, size: float) -> Floats:
        """The affine maps that take the run onto a run of the sheet, at about this diameter."""
        most_factor = MOST_SIZE_ERROR * MOST_STRETCH**0.5
        starts = np.arange(len(self.strokes) - len(run) + 1)
        for step, radius in enumerate(size * run.radii):
            radii = self.strokes.radii[starts + step]
            starts = starts[(radii > radius / most_factor) & (radii < radius * most_factor)]

        source = np.column_stack([_landmarks(run).reshape(-1, 2), np.ones(len(run) * _LANDMARKS)])
        targets = self._landmarks[starts[:, None] + np.arange(len(run))].reshape(-1, len(source), 2)
        targets = targets.transpose(0, 2, 1).reshape(-1, len(source))
        maps = targets @ np.linalg.pinv(source).T
        squares = ((maps @ source.T - targets) ** 2).reshape(-1, 2 * len(source)).sum(axis=1)
        poses = maps.reshape(-1, 2, 3)[squares < len(source) * (_MOST_RESIDUAL * size) ** 2]
        return poses[_is_resized(poses, size)]

    @cached_property
    def _landmarks(self) -> Floats:
        return _landmarks(self.strokes)


def _is_resized(poses: Floats, size: float) -> Bools:
    """Whether each pose differs from this diameter, but by no more than a copy may."""
    longer, shorter = np.linalg.svd(poses[:, :, :2] / size, compute_uv=False).T
    scales = np.sqrt(longer * shorter)
    is_same = (longer < 1 + _SAME_SIZE) & (shorter > 1 - _SAME_SIZE)
    is_in_range = (scales > 1 / MOST_SIZE_ERROR) & (scales < MOST_SIZE_ERROR)
    return np.asarray(~is_same & is_in_range & (longer <= MOST_STRETCH * shorter))


def _widest_runs(strokes: Strokes, length: int) -> list[Strokes]:
    """The runs of so many strokes that fix a pose best, since they spread widest both ways."""
    runs = np.arange(len(strokes) - length + 1)[:, None] + np.arange(length)
    points = _landmarks(strokes)[runs].reshape(-1, length * _LANDMARKS, 2)
    centred = points - points.mean(axis=1, keepdims=True)
    spreads = np.linalg.svd(centred, compute_uv=False)[:, 1] / np.sqrt(length * _LANDMARKS)
    widest = np.argsort(-spreads, kind="stable")[:_RUNS]
    return [strokes.take(runs[at]) for at in widest if spreads[at] >= _LEAST_SPREAD]


def _landmarks(strokes: Strokes) -> Floats:
    """Strokes × landmarks × 2: points from each stroke's start to its end.

    They are spaced evenly by the number of the vertex, since a stretch would change a spacing by
    length. A large arc that has more vertices than a small one still gets the same landmarks.
    """
    places = np.linspace(strokes.offsets[:-1], strokes.offsets[1:] - 1, _LANDMARKS, axis=1)
    before = np.floor(places).astype(np.int64)
    after = np.ceil(places).astype(np.int64)
    shares = (places - before)[..., None]
    return np.asarray((1 - shares) * strokes.points[before] + shares * strokes.points[after])
