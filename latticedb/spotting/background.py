"""Take the text off a sheet, but not the rows of symbols that only look like text."""

import cv2
import numpy as np

from latticedb.spotting.anchors import components
from latticedb.spotting.edges import Edges
from latticedb.spotting.fitting import EXPLAINED, FOUND, fit_poses
from latticedb.spotting.ink import Mask
from latticedb.spotting.proposals import propose, size_and_stretch
from latticedb.spotting.pyramid import LARGEST, SMALLEST
from latticedb.spotting.templates import Legend
from latticedb.spotting.text import written_lines

_CLOSE_FIT = 0.88
_MOST_STRETCH = 1.2
_MOSTLY = 0.7


def without_text(legend: Legend, ink: Mask, stroke: float) -> Mask:
    """A line is no text if most of its ink is marks that fit a template closely."""
    lines = written_lines(ink, stroke)
    written = lines > 0
    if not written.any():
        return ink
    fitting = _close_fits(legend, Edges(written.view(np.uint8), stroke))
    is_text = np.bincount(lines[written], fitting[written]) < _MOSTLY * np.bincount(lines[written])
    return np.asarray(ink > is_text[lines]).view(np.uint8)


def _close_fits(legend: Legend, edges: Edges) -> Mask:
    """The footprints of the templates that fit a whole mark."""
    templates, poses = propose(legend, edges, components(edges), (SMALLEST, LARGEST))
    measures = fit_poses(
        templates, poses, legend.probes, legend.beyond, legend.distances,
        edges.codes, edges.reach, _CLOSE_FIT,
    )  # fmt: skip
    footprints = np.zeros_like(edges.mask)
    for index in np.flatnonzero(measures[:, FOUND] * measures[:, EXPLAINED] > _CLOSE_FIT):
        if size_and_stretch(poses[index])[1] < _MOST_STRETCH:
            hull = legend.templates[templates[index]].hull_at(poses[index]).round().astype(np.int32)
            cv2.fillConvexPoly(footprints, hull, (1,))
            cv2.polylines(footprints, [hull], True, (1,), round(2 * edges.reach))
    return footprints
