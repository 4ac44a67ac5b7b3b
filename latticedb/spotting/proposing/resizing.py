"""Poses for the copies on a vector drawing that are larger, smaller or stretched.

A program draws a block with the same strokes in the same order, whatever its width and height. So
points along a stroke of the example correspond to points along a stroke of the copy, and least
squares gives the affine map between them. A straight stroke says nothing of the scale across it,
so a *run* of two successive strokes may serve instead of one.

A run is only a part of its symbol. `edge_search` tests each pose against the whole.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from latticedb.arrays import Bools, Floats, first_of_equal_rows
from latticedb.formats.strokes import Strokes
from latticedb.spotting.proposing.cascade import MOST_STRETCH
from latticedb.spotting.templates.template import Template

MOST_SIZE_ERROR = 1.45
"""How many times larger or smaller than expected a cut example's copy may be."""

_LANDMARKS = 6  # points along each stroke; more than a pose needs, so that they test its shape too
_RUN_LENGTHS = 1, 2  # strokes
_RUNS = 2  # of each length; a copy is found if it has any one of them
_MOST_CORNERS = 4  # of a polygon that is tried from each corner; each one costs a search
_SAME_SIZE = 1.5  # pixels of diameter; `stroke_search` finds a copy that differs by less
_SAME_POSE = 2.0  # pixels; several runs give one copy's pose, and it is tested once
# As shares of the diameter.
_LEAST_SPREAD = 0.04  # of a run's landmarks, in its narrowest direction; less fixes no pose
_MOST_RESIDUAL = 0.03  # by which landmarks may miss their places, as a root mean square


@dataclass(frozen=True, eq=False)
class ResizedCopies:
    """A sheet's strokes, ready to be matched with an example's under an affine map."""

    strokes: Strokes

    def poses(self, template: Template, size: float) -> Floats:
        """The poses, within `MOST_SIZE_ERROR` of this diameter, that lay a run on a like one."""
        runs = (run for length in _RUN_LENGTHS for run in _widest_runs(template.strokes, length))
        # A symmetric symbol looks the same from several corners, so it needs fewer ways.
        ways = (way for run in runs for way in _ways_to_draw(run)[: len(template.distinct_turns)])
        poses = np.concatenate([np.empty((0, 2, 3)), *(self._fits(way, size) for way in ways)])
        poses = poses[np.sort(first_of_equal_rows(np.rint(poses.reshape(-1, 6) / _SAME_POSE)))]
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
        return np.asarray(poses[is_resized(poses, size)])

    @cached_property
    def _landmarks(self) -> Floats:
        return _landmarks(self.strokes)


def is_resized(poses: Floats, size: float) -> Bools:
    """Whether each pose differs from this diameter, but by no more than a copy may."""
    longer, shorter = np.linalg.svd(poses[:, :, :2] / size, compute_uv=False).T
    scales = np.sqrt(longer * shorter)
    is_same = size * np.maximum(longer - 1, 1 - shorter) < _SAME_SIZE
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


def _ways_to_draw(run: Strokes) -> list[Strokes]:
    """The run itself, or a simple polygon begun at each of its corners.

    Some programs begin every rectangle at its top left, however the symbol is turned.
    """
    corners = len(run.points) - 1
    if len(run) > 1 or corners > _MOST_CORNERS or not np.allclose(run.points[0], run.points[-1]):
        return [run]
    orders = (np.arange(first, first + corners + 1) % corners for first in range(corners))
    return [replace(run, points=run.points[order]) for order in orders]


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
