"""Settle a proposed pose on the sheet's edges, and measure how well the two agree.

The fit is iterative closest point with point-to-line distances: Chen and Medioni, "Object modelling
by registration of multiple range images", Image and Vision Computing 10, 1992.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.compiled import kernel
from latticedb.spotting.edges import INK, SAME_WAY, TURN
from latticedb.spotting.proposals import MOST_STRETCH, sector_of, size_and_stretch
from latticedb.spotting.templates import GAP, GRID, NX, NY, OUTER, SPAN, WRITTEN, X, Y

FOUND, DETAIL, EXPLAINED, OVERRUN, LENGTH, REACH = range(6)
"""The columns of measures: the share of the template's edges that the sheet has; the share that a
pen this thick can show; the share of the sheet's edges in its footprint that the template has; the
share of its straight edges that run on; how many edge pixels it accounts for; and the pen."""

_COS = np.cos((np.arange(TURN) + 0.5) * 2 * np.pi / TURN)
_SIN = np.sin((np.arange(TURN) + 0.5) * 2 * np.pi / TURN)
_PARALLEL = math.cos(math.radians(SAME_WAY))
# An edge may stray by so many pixels, for the grid, and this share of the size, for the hand.
_STRAY_PIXELS, _STRAY_SHARE = 1.2, 0.022
# Probes used, search range in tolerances, and the share that must find an edge to go on.
_ROUNDS = ((40, 2.2, 0.6), (40, 1.5, 0.65), (96, 1.2, 0.65), (192, 1.0, 0.6))
_STIFFNESS = 0.05  # damping, in probes: what the edges leave open, as a circle's angle, stays put
_THINNEST, _THICKEST = 0.5, 2  # the pen's reach: in pixels, and as a multiple of the sheet's
_LEGIBLE = 16  # size in reaches; a smaller symbol has no room for writing
_WRITING_RANGE = 1.5  # tolerances; other words have their strokes elsewhere
_STRAY_COST = 0.5  # of a probe, when its edge lies a whole tolerance off
_ROUNDING = 0.5  # pixels of offset that cost nothing
_FEWEST_BEYOND = 24  # probes that overrun is a share of, so that one stray line weighs little


@kernel
def fit_poses(
    templates: Ints,
    poses: Floats,
    probes: Floats,
    beyond: Floats,
    distances: NDArray[np.float32],
    codes: NDArray[np.uint8],
    reach: float,
    least: float,
) -> Floats:
    """Improve the poses in place. A pose that finds under `least` of its edges measures zero."""
    measures = np.zeros((len(poses), 6))
    for index in range(len(poses)):
        pose, own = poses[index], probes[templates[index]]
        fitted = _align(own, pose, codes, reach)
        if fitted > 0:
            found, detail = share_found(own, pose, codes, fitted)
            if found >= least:
                explained, seen = count_explained(distances[templates[index]], pose, codes, fitted)
                overrun = share_overrun(beyond[templates[index]], pose, codes, fitted)
                share = explained / max(seen, 1)
                measures[index] = found, detail, share, overrun, float(explained), fitted
    return measures


@kernel
def tolerance(size: float) -> float:
    """How far an edge of a symbol of this size may stray, in pixels."""
    return _STRAY_PIXELS + _STRAY_SHARE * size


@kernel
def place(probe: Floats, pose: Floats, reach: float) -> tuple[float, float, float, float]:
    """Where the probe's edge should be, and its unit normal."""
    flip = math.copysign(1.0, pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0])
    nx = pose[1, 1] * probe[NX] - pose[1, 0] * probe[NY]
    ny = pose[0, 0] * probe[NY] - pose[0, 1] * probe[NX]
    norm = flip / max(math.sqrt(nx * nx + ny * ny), 1e-9)
    nx, ny = nx * norm, ny * norm
    x = pose[0, 0] * probe[X] + pose[0, 1] * probe[Y] + pose[0, 2] + reach * nx
    y = pose[1, 0] * probe[X] + pose[1, 1] * probe[Y] + pose[1, 2] + reach * ny
    return x, y, nx, ny


@kernel
def edge_offset(
    codes: NDArray[np.uint8], x: float, y: float, nx: float, ny: float, limit: float
) -> float:
    """How far along the normal the nearest edge facing the same way is; infinite past `limit`."""
    for step in range(2 * int(limit + 0.5) + 1):
        along = (step + 1) // 2 * (1 if step % 2 else -1)
        column, row = int(x + along * nx + 0.5), int(y + along * ny + 0.5)
        if 0 <= row < codes.shape[0] and 0 <= column < codes.shape[1]:
            code = codes[row, column]
            if code < TURN and _COS[code] * nx + _SIN[code] * ny > _PARALLEL:
                return (column - x) * nx + (row - y) * ny
    return np.inf


@kernel
def _align(probes: Floats, pose: Floats, codes: NDArray[np.uint8], reach: float) -> float:
    """Point-to-line ICP over the pose and the pen's reach. Gives the reach, or 0 if it is lost."""
    usual = reach
    system, row = np.empty((7, 8)), np.empty(8)
    for count, search, needed in _ROUNDS:
        size = size_and_stretch(pose)[0]
        system[:] = 0
        met = tried = 0
        for probe in probes[:count]:
            if probe[GAP] * size < 2 * reach or probe[WRITTEN]:
                continue
            x, y, nx, ny = place(probe, pose, reach)
            offset = edge_offset(codes, x, y, nx, ny, search * tolerance(size))
            tried += 1
            if math.isfinite(offset):
                met += 1
                row[0], row[1], row[2] = nx * probe[X], nx * probe[Y], nx
                row[3], row[4], row[5] = ny * probe[X], ny * probe[Y], ny
                row[6], row[7] = 1, offset
                weight = 1 / (1 + (2 * offset / (search * tolerance(size))) ** 2)
                for i in range(7):
                    for j in range(8):
                        system[i, j] += weight * row[i] * row[j]
        if met < needed * tried or 3 * tried < count:
            return 0.0
        _solve(system)
        for i in range(6):
            pose[i // 3, i % 3] += system[i, 7]
        reach = min(max(reach + system[6, 7], _THINNEST), _THICKEST * usual)
        if not size_and_stretch(pose)[1] <= MOST_STRETCH:
            return 0.0
    return reach


@kernel
def _solve(system: Floats) -> None:
    """Damped Gauss-Jordan in place: the last column becomes the solution."""
    for i in range(7):
        system[i, i] += _STIFFNESS
    for i in range(7):
        pivot = 1 / system[i, i]
        for j in range(8):
            system[i, j] *= pivot
        for other in range(7):
            factor = system[other, i] if other != i else 0.0
            for j in range(8):
                system[other, j] -= factor * system[i, j]


@kernel
def share_found(
    probes: Floats, pose: Floats, codes: NDArray[np.uint8], reach: float
) -> tuple[float, float]:
    """The share of the template's edges that the sheet has, less for those that stray.

    Edges that a pen this thick would close up are not expected. Outer edges under ink, as along a
    wall, are excused while they are few.
    """
    size = size_and_stretch(pose)[0]
    limit = tolerance(size)
    found = hidden = expected = 0.0
    for probe in probes:
        x, y, nx, ny = place(probe, pose, reach)
        offset = abs(edge_offset(codes, x, y, nx, ny, limit))
        if probe[WRITTEN]:
            found += size > _LEGIBLE * reach and _is_marked(codes, x, y, _WRITING_RANGE * limit)
        elif math.isfinite(offset):
            found += 1 - _STRAY_COST * min(1.0, max(0.0, offset - _ROUNDING) / limit)
        elif probe[GAP] * size < 2 * reach + 1:
            continue
        elif probe[OUTER] and 0 <= y < codes.shape[0] - 1 and 0 <= x < codes.shape[1] - 1:
            hidden += codes[int(y + 0.5), int(x + 0.5)] == INK
        expected += 1
    excused = hidden * max(0.0, 1 - 2 * hidden / max(expected, 1))
    return found / max(expected - excused, 1), expected / len(probes)


@kernel
def share_overrun(beyond: Floats, pose: Floats, codes: NDArray[np.uint8], reach: float) -> float:
    """The share of the template's straight edges that run on, as a table's rules do past a cell.

    The face of a wall is no such line: windows and doors are drawn flush with it.
    """
    limit = tolerance(size_and_stretch(pose)[0])
    met = tried = 0
    for probe in beyond:
        if math.isfinite(probe[X]):
            x, y, nx, ny = place(probe, pose, reach)
            offset = edge_offset(codes, x, y, nx, ny, limit)
            if math.isfinite(offset):
                back = offset - 2 * reach
                far_side = edge_offset(codes, x + back * nx, y + back * ny, -nx, -ny, reach + 1)
                met += math.isfinite(far_side)
            tried += 1
    return met / max(tried, _FEWEST_BEYOND)


@kernel
def _is_marked(codes: NDArray[np.uint8], x: float, y: float, within: float) -> bool:
    rows = codes[max(0, int(y - within)) : max(0, int(y + within + 1))]
    return bool((rows[:, max(0, int(x - within)) : max(0, int(x + within + 1))] < TURN).any())


@kernel
def template_distance(
    distances: NDArray[np.float32], pose: Floats, x: float, y: float, nx: float, ny: float
) -> float:
    """A template's `distances` at a centre-line point of the sheet whose edge has this normal."""
    area = pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]
    x, y = (x - pose[0, 2]) / area, (y - pose[1, 2]) / area
    column = ((pose[1, 1] * x - pose[0, 1] * y) / SPAN + 0.5) * GRID
    row = ((pose[0, 0] * y - pose[1, 0] * x) / SPAN + 0.5) * GRID
    if not (0 <= row < GRID and 0 <= column < GRID):
        return -np.inf
    sector = sector_of(pose[0, 0] * nx + pose[1, 0] * ny, pose[0, 1] * nx + pose[1, 1] * ny)
    return float(distances[sector, int(row), int(column)])


@kernel
def count_explained(
    distances: NDArray[np.float32], pose: Floats, codes: NDArray[np.uint8], reach: float
) -> tuple[int, int]:
    """How many edge pixels in the template's footprint it accounts for, and how many there are."""
    size = size_and_stretch(pose)[0]
    limit = tolerance(size) / size
    wide = 0.5 * math.hypot(pose[0, 0], pose[0, 1]) + reach + 2
    high = 0.5 * math.hypot(pose[1, 0], pose[1, 1]) + reach + 2
    left, right = max(0, int(pose[0, 2] - wide)), min(codes.shape[1], int(pose[0, 2] + wide))
    explained = seen = 0
    for y in range(max(0, int(pose[1, 2] - high)), min(codes.shape[0], int(pose[1, 2] + high))):
        for x in range(left, right):
            code = codes[y, x]
            if code < TURN:
                nx, ny = _COS[code], _SIN[code]
                far = template_distance(distances, pose, x - reach * nx, y - reach * ny, nx, ny)
                explained += abs(far) <= limit
                seen += far >= -limit
    return explained, seen
