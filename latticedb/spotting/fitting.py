"""Settle a proposed pose on the sheet's edges, and measure how well the two agree.

The fit is iterative closest point with point-to-line distances: Chen and Medioni, "Object modelling
by registration of multiple range images", Image and Vision Computing 10, 1992.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.compiled import flat, inlined, kernel
from latticedb.spotting.edges import CRACK_X, CRACK_Y, INK, SAME_WAY, TURN
from latticedb.spotting.proposals import MOST_STRETCH, sector_of, size_and_stretch
from latticedb.spotting.templates import GAP, GRID, NX, NY, OUTER, PART, PARTS, SPAN, WRITTEN, X, Y

MISSING, WORST, HIDDEN, CLOSED, EXTRA, WRITING, LETTERED, OVERRUN, UNLIKE, LENGTH, REACH = range(11)
"""The columns of measures. Shares of the template's edges: those that the sheet lacks, the same in
its worst part, outer ones under ink, and those that a pen this thick closes up. Shares of the
sheet's edges in its footprint: other ink, and writing. The share of the edges it accounts for that
are lettering, and of its straight edges that run on. How unlike the tones are, which is left
for the caller to fill in. How many edge pixels it accounts for, and the pen."""

# The way that each code faces. Paper and ink face none.
_COS, _SIN = np.zeros(256), np.zeros(256)
_COS[:TURN] = np.cos((np.arange(TURN) + 0.5) * 2 * np.pi / TURN)
_SIN[:TURN] = np.sin((np.arange(TURN) + 0.5) * 2 * np.pi / TURN)
_COS[CRACK_X] = _SIN[CRACK_Y] = 1
_PARALLEL = math.cos(math.radians(SAME_WAY))
# An edge may stray by so many pixels, for the grid, and this share of the size, for the hand.
_STRAY_PIXELS, _STRAY_SHARE = 1.2, 0.022
# Probes used, search range in tolerances, and the share that must find an edge to go on.
_ROUNDS = ((40, 2.2, 0.6), (40, 1.5, 0.65), (128, 1.0, 0.65))
_STIFFNESS = 0.05  # damping, in probes: what the edges leave open, as a circle's angle, stays put
_THINNEST, _THICKEST = 0.5, 2  # the pen's reach: in pixels, and as a multiple of the sheet's
_LETTER_AREA = 0.2  # of a symbol's; a loose mark whose box is smaller may be writing
_OTHER_WORDS = 0.75  # of a probe on writing, when it finds other writing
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
    areas: Floats,
    codes: NDArray[np.uint8],
    marks: tuple[NDArray[np.int32], NDArray[np.int32]],
    lettering: NDArray[np.uint8],
    most: float,
    measures: Floats,
) -> None:
    """Improve the poses in place, and fill in `measures`, which bring each pen's first REACH.

    A pose that misses more than `most` of its edges is left with no LENGTH.
    """
    system, parts = np.empty((7, 8)), np.empty((PARTS, 2))
    for index in range(len(poses)):
        pose, number, row = poses[index], templates[index], measures[index]
        row[REACH] = reach = _align(probes[number], pose, codes, row[REACH], system)
        if reach > 0:
            shares = share_missing(probes[number], pose, codes, reach, parts)
            row[MISSING], row[WORST], row[HIDDEN], row[CLOSED] = shares
            if row[MISSING] + row[HIDDEN] / 2 <= most:
                own, extra, writing, lettered = count_edges(
                    distances[number], areas[number], pose, codes, marks, lettering, reach
                )
                row[EXTRA], row[WRITING] = (
                    extra / max(own + extra, 1),
                    writing / max(own + writing, 1),
                )
                row[LETTERED], row[LENGTH] = lettered / max(own, 1), own
                row[OVERRUN] = share_overrun(beyond[number], pose, codes, reach)


@inlined
def tolerance(size: float) -> float:
    """How far an edge of a symbol of this size may stray, in pixels."""
    return _STRAY_PIXELS + _STRAY_SHARE * size


@inlined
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


@inlined
def edge_offset(
    codes: NDArray[np.uint8], x: float, y: float, nx: float, ny: float, limit: float
) -> float:
    """How far along the normal the nearest edge facing the same way is; infinite past `limit`."""
    height, width, along = np.uint64(codes.shape[0]), np.uint64(codes.shape[1]), 0.0
    for _ in range(2 * int(limit + 0.5) + 1):
        column, row = int(x + along * nx + 0.5), int(y + along * ny + 0.5)
        along = (along <= 0) - along  # 0, 1, -1, 2, -2 and so on
        # Unsigned, so that one test covers both ends.
        if np.uint64(row) < height and np.uint64(column) < width:
            code = codes[np.uint64(row), np.uint64(column)]
            facing = _COS[code] * nx + _SIN[code] * ny
            if (facing if code < TURN else abs(facing)) > _PARALLEL:  # a crack faces both ways
                return (column - x) * nx + (row - y) * ny
    return np.inf


@inlined
def _align(
    probes: Floats, pose: Floats, codes: NDArray[np.uint8], reach: float, system: Floats
) -> float:
    """Point-to-line ICP over the pose and the pen's reach. Gives the reach, or 0 if it is lost."""
    usual, cells = reach, flat(system)
    for count, search, needed in _ROUNDS:
        size = size_and_stretch(pose)[0]
        limit = search * tolerance(size)
        for at in range(system.size):
            cells[at] = 0
        met = tried = 0
        for index in range(count):
            probe = probes[index]
            if probe[GAP] * size < 2 * reach or probe[WRITTEN]:
                continue
            x, y, nx, ny = place(probe, pose, reach)
            offset = edge_offset(codes, x, y, nx, ny, limit)
            tried += 1
            if math.isfinite(offset):
                met += 1
                px, py = probe[X], probe[Y]
                row = nx * px, nx * py, nx, ny * px, ny * py, ny, 1.0, offset
                strayed = 2 * offset / limit
                weight = 1 / (1 + strayed * strayed)
                for i in range(7):
                    for j in range(8):
                        cells[8 * i + j] += weight * row[i] * row[j]
            elif tried - met > (1 - needed) * count:
                return 0.0
        if met < needed * tried or 3 * tried < count:
            return 0.0
        _solve(system)
        for i in range(6):
            pose[i // 3, i % 3] += system[i, 7]
        reach = min(max(reach + system[6, 7], _THINNEST), _THICKEST * usual)
        if not size_and_stretch(pose)[1] <= MOST_STRETCH:
            return 0.0
    return reach


@inlined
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


@inlined
def share_missing(
    probes: Floats, pose: Floats, codes: NDArray[np.uint8], reach: float, parts: Floats
) -> tuple[float, float, float, float]:
    """MISSING, WORST, HIDDEN and CLOSED. An edge that strays is partly missing.

    Edges that a pen this thick would close up are not expected, nor outer ones along a wall.
    """
    size = size_and_stretch(pose)[0]
    limit = tolerance(size)
    found = hidden = expected = worst = 0.0
    for part in range(PARTS):
        parts[part, 0] = parts[part, 1] = 0
    for index in range(len(probes)):
        probe = probes[index]
        x, y, nx, ny = place(probe, pose, reach)
        offset = abs(edge_offset(codes, x, y, nx, ny, limit))
        if math.isfinite(offset):
            found += 1 - _STRAY_COST * min(1.0, max(0.0, offset - _ROUNDING) / limit)
        elif probe[WRITTEN]:
            found += _OTHER_WORDS * _is_marked(codes, x, y, _WRITING_RANGE * limit)
        elif probe[GAP] * size < 2 * reach + 1:
            continue
        elif 0 <= y < codes.shape[0] - 1 and 0 <= x < codes.shape[1] - 1:
            under_ink = probe[OUTER] * (codes[int(y + 0.5), int(x + 0.5)] == INK)
            hidden += under_ink
            parts[int(probe[PART]), 0] += 1 - under_ink
        parts[int(probe[PART]), 1] += 1
        expected += 1
    for part in range(PARTS):
        worst = max(worst, parts[part, 0] / max(parts[part, 1], len(probes) / PARTS / 2))
    missing = 1 - found / max(expected - hidden, 1)
    return missing, worst, hidden / len(probes), 1 - expected / len(probes)


@inlined
def share_overrun(beyond: Floats, pose: Floats, codes: NDArray[np.uint8], reach: float) -> float:
    """The share of the template's straight edges that run on, as a table's rules do past a cell.

    The face of a wall is no such line: windows and doors are drawn flush with it.
    """
    limit = tolerance(size_and_stretch(pose)[0])
    met = tried = 0
    for index in range(len(beyond)):
        probe = beyond[index]
        if math.isfinite(probe[X]):
            x, y, nx, ny = place(probe, pose, reach)
            offset = edge_offset(codes, x, y, nx, ny, limit)
            if math.isfinite(offset):
                back = offset - 2 * reach
                far_side = edge_offset(codes, x + back * nx, y + back * ny, -nx, -ny, reach + 1)
                met += math.isfinite(far_side)
            tried += 1
    return met / max(tried, _FEWEST_BEYOND)


@inlined
def _is_marked(codes: NDArray[np.uint8], x: float, y: float, within: float) -> bool:
    for row in range(max(0, int(y - within)), min(codes.shape[0], int(y + within + 1))):
        for column in range(max(0, int(x - within)), min(codes.shape[1], int(x + within + 1))):
            if codes[row, column] < TURN:
                return True
    return False


@inlined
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


@inlined
def count_edges(
    distances: NDArray[np.float32],
    area: float,
    pose: Floats,
    codes: NDArray[np.uint8],
    marks: tuple[NDArray[np.int32], NDArray[np.int32]],
    lettering: NDArray[np.uint8],
    reach: float,
) -> tuple[int, int, int, int]:
    """Edge pixels in the footprint: the template's, other ink's, writing's, and its lettered."""
    size = size_and_stretch(pose)[0]
    limit = tolerance(size) / size
    wide = 0.5 * math.hypot(pose[0, 0], pose[0, 1]) + reach + 2
    high = 0.5 * math.hypot(pose[1, 0], pose[1, 1]) + reach + 2
    left, right = max(2, int(pose[0, 2] - wide)), min(codes.shape[1] - 2, int(pose[0, 2] + wide))
    top, bottom = max(2, int(pose[1, 2] - high)), min(codes.shape[0] - 2, int(pose[1, 2] + high))
    numbers, box_areas = marks
    own = extra = writing = lettered = 0
    for y in range(top, bottom):
        for x in range(left, right):
            code = codes[y, x]
            if code >= TURN:
                continue
            nx, ny = _COS[code], _SIN[code]
            far = template_distance(distances, pose, x - reach * nx, y - reach * ny, nx, ny)
            row, column = int(y - 1.3 * ny + 0.5), int(x - 1.3 * nx + 0.5)  # the ink behind
            if abs(far) <= limit:
                own += 1
                lettered += int(lettering[row, column] > 0)
            elif far > 0:
                is_small = box_areas[numbers[row, column]] < _LETTER_AREA * area * size**2
                if is_small or lettering[row, column]:
                    writing += 1
                else:
                    extra += 1
    return own, extra, writing, lettered
