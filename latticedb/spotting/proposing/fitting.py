"""Pose refinement by iterative closest point (ICP), with point-to-line distances.

Each round finds the sheet's nearest edge along each probe's normal, and solves a weighted least
squares problem for seven unknowns: the six of the affine pose, and the *half width*, which is the
distance from a stroke's centre line to its edge pixels. See Chen and Medioni, "Object modelling by
registration of multiple range images", Image and Vision Computing 10, 1992.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.compiled import flat, inlined, kernel
from latticedb.spotting.proposing.cascade import MOST_STRETCH, size_and_stretch
from latticedb.spotting.raster.edges import CRACK_X, CRACK_Y, DIRECTIONS, INK, SAME_WAY
from latticedb.spotting.templates.template import GAP, NX, NY, OUTER, WRITTEN, X, Y

# The unit vector of the direction that each of `Edges.codes` stands for. It is 0 for paper and ink.
_COS = np.zeros(256)
_SIN = np.zeros(256)
_COS[:DIRECTIONS] = np.cos((np.arange(DIRECTIONS) + 0.5) * 2 * np.pi / DIRECTIONS)
_SIN[:DIRECTIONS] = np.sin((np.arange(DIRECTIONS) + 0.5) * 2 * np.pi / DIRECTIONS)
_COS[CRACK_X] = _SIN[CRACK_Y] = 1
_PARALLEL = math.cos(math.radians(SAME_WAY))
# The tolerance, by which an edge may stray, is the sum of two parts.
_STRAY_PIXELS = 1.2  # for rounding to the pixel grid
_STRAY_SHARE = 0.022  # of the symbol's diameter, for inexact drawing
# For each round: the probes used, the search range in tolerances, and the share of the probes that
# must find an edge for the fit to go on.
_ROUNDS = ((40, 2.2, 0.6), (40, 1.5, 0.65), (128, 1.0, 0.65))
# Damping keeps still what the edges do not determine, such as a circle's angle. A probe weighs 1.
_DAMPING = 0.05
_PEN_DAMPING = 6.0  # more for the pen, or a solid shape would trade its size for a thicker one
_THINNEST = 0.5  # the least half width, in pixels
_THICKEST = 2  # the greatest, as a multiple of the one that the fit began with
_LEAST_USABLE = 3  # a fit fails unless one probe in so many is open and off the writing
_STRAY_COST = 0.5  # of a probe, when its edge lies a whole tolerance off
_ROUNDING = 0.5  # pixels of offset that cost nothing


@kernel
def fit_poses(
    templates: Ints,
    poses: Floats,
    probes: Floats,
    codes: NDArray[np.uint8],
    half_widths: Floats,
    missing: Floats,
) -> None:
    """Refine the poses (n × 2 × 3) and their `half_widths` in place, and fill in `missing`.

    `templates` has each pose's index into `probes`. `missing` gets the share of the template's
    edges that the sheet lacks, or 1 if the fit fails.
    """
    system = np.empty((7, 8))
    for index in range(len(poses)):
        pose = poses[index]
        own = probes[templates[index]]
        half_widths[index] = half_width = _align(own, pose, codes, half_widths[index], system)
        missing[index] = _share_missing(own, pose, codes, half_width) if half_width > 0 else 1.0


@inlined
def tolerance(size: float) -> float:
    """How far an edge of a symbol of this size may stray, in pixels."""
    return _STRAY_PIXELS + _STRAY_SHARE * size


@inlined
def _expected_edge(
    probe: Floats, pose: Floats, half_width: float
) -> tuple[float, float, float, float]:
    """Where the probe's edge should be, and its unit normal."""
    flip = math.copysign(1.0, pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0])
    nx = pose[1, 1] * probe[NX] - pose[1, 0] * probe[NY]
    ny = pose[0, 0] * probe[NY] - pose[0, 1] * probe[NX]
    norm = flip / max(math.sqrt(nx * nx + ny * ny), 1e-9)
    nx, ny = nx * norm, ny * norm
    x = pose[0, 0] * probe[X] + pose[0, 1] * probe[Y] + pose[0, 2] + half_width * nx
    y = pose[1, 0] * probe[X] + pose[1, 1] * probe[Y] + pose[1, 2] + half_width * ny
    return x, y, nx, ny


@inlined
def edge_offset(
    codes: NDArray[np.uint8], x: float, y: float, nx: float, ny: float, limit: float
) -> float:
    """How far along the normal the nearest edge facing the same way is; infinite past `limit`."""
    height, width = np.uint64(codes.shape[0]), np.uint64(codes.shape[1])
    along = 0.0
    for _ in range(2 * int(limit + 0.5) + 1):
        column, row = int(x + along * nx + 0.5), int(y + along * ny + 0.5)
        along = (along <= 0) - along  # 0, 1, -1, 2, -2 and so on
        # Unsigned, so that one test covers both ends.
        if np.uint64(row) < height and np.uint64(column) < width:
            code = codes[np.uint64(row), np.uint64(column)]
            facing = _COS[code] * nx + _SIN[code] * ny
            if (
                facing if code < DIRECTIONS else abs(facing)
            ) > _PARALLEL:  # a crack faces both ways
                return (column - x) * nx + (row - y) * ny
    return np.inf


@inlined
def _align(
    probes: Floats, pose: Floats, codes: NDArray[np.uint8], half_width: float, system: Floats
) -> float:
    """Run the rounds of ICP on a pose, in place. Return the fitted half width, or 0 on failure.

    `system` is 7 × 8 scratch space for the normal equations and their right-hand side.
    """
    initial_half_width = half_width
    cells = flat(system)
    for count, search, needed in _ROUNDS:
        size = size_and_stretch(pose)[0]
        limit = search * tolerance(size)
        for at in range(system.size):
            cells[at] = 0
        matched = tried = 0
        for index in range(count):
            probe = probes[index]
            if probe[GAP] * size < 2 * half_width or probe[WRITTEN]:
                continue
            x, y, nx, ny = _expected_edge(probe, pose, half_width)
            offset = edge_offset(codes, x, y, nx, ny, limit)
            tried += 1
            if math.isfinite(offset):
                matched += 1
                px, py = probe[X], probe[Y]
                # How the offset depends on each of the seven unknowns, and then the offset itself.
                row = nx * px, nx * py, nx, ny * px, ny * py, ny, 1.0, offset
                strayed = 2 * offset / limit
                # Cauchy weights, so that an edge of other ink pulls little.
                weight = 1 / (1 + strayed * strayed)
                for i in range(7):
                    for j in range(8):
                        cells[8 * i + j] += weight * row[i] * row[j]
            elif tried - matched > (1 - needed) * count:
                return 0.0
        if matched < needed * tried or _LEAST_USABLE * tried < count:
            return 0.0
        _solve(system)
        for i in range(6):
            pose[i // 3, i % 3] += system[i, 7]
        half_width = min(max(half_width + system[6, 7], _THINNEST), _THICKEST * initial_half_width)
        if not size_and_stretch(pose)[1] <= MOST_STRETCH:
            return 0.0
    return half_width


@inlined
def _solve(system: Floats) -> None:
    """Damp the equations and solve them by Gauss-Jordan elimination, into the last column."""
    for i in range(7):
        system[i, i] += _DAMPING
    system[6, 6] += _PEN_DAMPING
    for i in range(7):
        pivot = 1 / system[i, i]
        for j in range(8):
            system[i, j] *= pivot
        for other in range(7):
            factor = system[other, i] if other != i else 0.0
            for j in range(8):
                system[other, j] -= factor * system[i, j]


@inlined
def _share_missing(
    probes: Floats, pose: Floats, codes: NDArray[np.uint8], half_width: float
) -> float:
    """The share of the body's edges that the sheet lacks. An edge that strays is partly missing.

    Edges that a pen this thick would close up are not expected, and an outer edge that lies under
    ink, perhaps a wall, is half missing.
    """
    size = size_and_stretch(pose)[0]
    limit = tolerance(size)
    missing = expected = 0.0
    for index in range(len(probes)):
        probe = probes[index]
        if probe[WRITTEN]:
            continue
        x, y, nx, ny = _expected_edge(probe, pose, half_width)
        offset = abs(edge_offset(codes, x, y, nx, ny, limit))
        if math.isfinite(offset):
            missing += _STRAY_COST * min(1.0, max(0.0, offset - _ROUNDING) / limit)
        elif probe[GAP] * size < 2 * half_width + 1:
            continue
        elif 0 <= y < codes.shape[0] - 1 and 0 <= x < codes.shape[1] - 1:
            missing += 1 - probe[OUTER] * (codes[int(y + 0.5), int(x + 0.5)] == INK) / 2
        else:
            missing += 1
        expected += 1
    return missing / max(expected, 1)
