"""Early rejection of poses, on spread gradient orientations, as in LINE-2D.

A pose is tested by looking up a few of the template's probes in `Edges.nearby`. A probe *misses* if
no edge near it faces the same way, and a pose is rejected as soon as it has too many misses. See
Hinterstoisser and others, "Gradient response maps for real-time detection of textureless objects",
IEEE TPAMI 34, 2012.

Poses come from two sources. `poses_from_anchors` pairs similar anchors, at any size and angle.
Where the size is known, `poses_from_sweep` slides the template over the sheet in each axis-aligned
pose, and so also finds symbols whose anchors have merged with other ink.

The kernels take plain arrays from `raster.edges` and `templates.template`:

- `nearby` has a bit at each pixel for each of 16 directions (*sectors*), which is set if an edge
  near the pixel faces that way. Each of its *layers* spreads the edges further than the last.
- `codes` says of each pixel whether it is paper, ink or an edge.
- `seeds` are edge pixels at which a sweep starts, as rows of x, y and the bits of their sectors.
- `probes` has a row for each probe. Its lengths are in diameters of the template. `GAP` is the room
  from its stroke to the next, and `OUTER` says whether it faces out of the symbol.
"""

import math

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints, first_of_equal_rows
from latticedb.compiled import flat, inlined, kernel
from latticedb.spotting.raster.anchors import Anchor
from latticedb.spotting.raster.edges import INK, SECTORS, Edges
from latticedb.spotting.templates.bank import UPRIGHT, TemplateBank
from latticedb.spotting.templates.template import GAP, NORMAL, NX, NY, OUTER, POINT, WRITTEN, X, Y

MOST_STRETCH = 1.5
"""How much more a symbol may be scaled one way than the other."""

# Anchors are paired if their signatures are this close. They are then of one kind, and their
# roundness differs by no more than noise may make it.
_SIGNATURE_SLACK = 0.05
_CASCADE_PROBES = 40  # probes tried; the fit, which costs more, uses the rest
# From each of these diameters in pixels, edges are sought in the next layer of `Edges.nearby`.
_LAYER_DIAMETERS = 28, 56, 100
_ANCHOR_BATCH = 256  # anchors tested in one call, which bounds the size of the result arrays
_SEED_BATCH = 2048  # seeds swept together, so that their part of the sheet stays in the cache

# Costs and limits, in missed probes.
_CLOSED_UP_COST = 0.3  # the pen is too thick to show this edge, so it is no evidence either way
_HIDDEN_COST = 0.4  # an outer edge lies under ink, perhaps a wall
# The misses allowed grow with the probes tried, so most wrong poses are rejected within a few.
_MISSES_AT_FIRST = 2.5
_MISSES_PER_PROBE = 0.2
# A template stays on an anchor if it has at most this many more misses than the best one there.
_RIVAL_MISSES = 5.5

# Poses are duplicates if they fall in one cell of a grid, whose side is a power of two.
_CELLS_ACROSS = 10  # at most, to a symbol's diameter
_LEAST_CELL_BITS = 2  # the least side is 2 ** this many pixels

_TAN_SECTOR = 0.41421356  # the tangent of one sector, which is 22.5 degrees


def poses_from_anchors(
    bank: TemplateBank, edges: Edges, anchors: list[Anchor], sizes: Floats
) -> tuple[Ints, Floats]:
    """Lay the templates' anchors on the sheet's, and keep the poses with few misses.

    `sizes` is templates × 2: the least and greatest diameter in pixels. The result is the index of
    each pose's template, and the poses, n × 2 × 3.
    """
    signatures, frames, owners = bank.anchors
    wanted = sizes[owners, 0] <= sizes[owners, 1]
    signatures = signatures[wanted]
    frames = frames[wanted]
    owners = owners[wanted]
    bounds = np.add.outer([one.signature for one in anchors], [-_SIGNATURE_SLACK, _SIGNATURE_SLACK])
    similar = np.searchsorted(signatures, bounds)
    sheet_frames = np.array([anchor.frame for anchor in anchors])
    misses = np.empty((_ANCHOR_BATCH, len(sizes)))
    poses = np.empty((_ANCHOR_BATCH, len(sizes), 2, 3))
    scratch = np.empty((2, 3))
    found = [(np.empty(0, np.int64), np.empty((0, 2, 3)), np.empty(0))]
    for start in range(0, len(anchors), _ANCHOR_BATCH):
        some = slice(start, start + _ANCHOR_BATCH)
        misses.fill(np.inf)
        _match_anchors(
            sheet_frames[some],
            similar[some],
            frames,
            owners,
            sizes,
            bank.probes,
            edges.nearby,
            edges.codes,
            edges.half_width,
            bank.may_turn,
            bank.may_mirror,
            misses,
            poses,
            scratch,
        )
        best = np.isfinite(misses) & (misses <= misses.min(axis=1, keepdims=True) + _RIVAL_MISSES)
        found.append((best.nonzero()[1], poses[best], misses[best]))
    return _without_duplicate_poses(*map(np.concatenate, zip(*found, strict=True)))


def poses_from_sweep(
    bank: TemplateBank, edges: Edges, template_index: int, size: float, half_width: float
) -> tuple[Ints, Floats]:
    """Slide one template over the sheet in each axis-aligned pose, and keep those with few misses.

    `size` is its diameter in pixels. The result is as for `poses_from_anchors`.
    """
    template = bank.templates[template_index]
    # The edges of a poor scan are frayed, so they are never sought in the tightest layer.
    layer = max(_spread_layer(size), int(edges.is_frayed))
    # Leave out the edges that a pen of this width closes up, and those of the writing.
    probes = template.probes[template.probes[:, GAP] * size >= 2 * half_width]
    probes = probes[probes[:, WRITTEN] == 0][:_CASCADE_PROBES]
    seeds = edges.seeds[layer]
    outer = probes[:, OUTER].copy()
    positions = np.empty((2 * len(seeds), 2), np.int32)
    misses = np.empty(2 * len(seeds))
    found = [(np.empty(0, np.int64), np.empty((0, 2, 3)), np.empty(0))]
    if len(probes) < _CASCADE_PROBES:
        # So few probes would fit nearly anywhere. This template is left to its anchors.
        return np.empty(0, np.int64), np.empty((0, 2, 3))
    for turn in template.distinct_turns:
        if _is_allowed(turn, bank.may_turn, bank.may_mirror):
            normals = probes[:, NORMAL] @ turn.T
            offsets = np.rint(size * probes[:, POINT] @ turn.T + half_width * normals).astype(
                np.int64
            )
            sectors = np.array([_sector_of(*normal) for normal in normals.tolist()])
            count = _slide(
                seeds, offsets, sectors, outer, edges.nearby[layer], edges.codes, positions, misses
            )
            poses = np.empty((count, 2, 3))
            poses[:, :, :2] = size * turn
            poses[:, :, 2] = positions[:count]
            found.append((np.full(count, template_index), poses, misses[:count].copy()))
    return _without_duplicate_poses(*map(np.concatenate, zip(*found, strict=True)))


def _without_duplicate_poses(templates: Ints, poses: Floats, misses: Floats) -> tuple[Ints, Floats]:
    """Of the poses that are so close that fitting would bring them together, keep the best."""
    order = np.argsort(misses, kind="stable")
    sizes = np.sqrt(np.abs(np.linalg.det(poses[order, :, :2])))
    cell_sides = 2.0 ** np.ceil(np.log2(sizes / _CELLS_ACROSS).clip(min=_LEAST_CELL_BITS))
    cells = np.column_stack(
        [templates[order], cell_sides, poses[order].reshape(-1, 6) / cell_sides[:, None]]
    )
    order = order[first_of_equal_rows(np.rint(cells))]
    return templates[order], poses[order]


@kernel
def _slide(
    seeds: NDArray[np.int32],
    offsets: Ints,
    sectors: Ints,
    outer: Floats,
    nearby: NDArray[np.uint16],
    codes: NDArray[np.uint8],
    positions: NDArray[np.int32],
    misses: Floats,
) -> int:
    """Fill in the `positions` at which the template may fit and their `misses`; return how many.

    A place is tried if it puts one of the first two probes on a seed that faces the same way. Each
    probe in turn then thins out a batch of places. The loops always write a place and advance only
    if it is kept, so they have no branch for the processor to mispredict.
    """
    xy = flat(positions)
    missed = flat(misses)
    seed = flat(seeds)
    end = 0
    for run in range(0, len(seeds), _SEED_BATCH):
        start = end
        for at in range(run, min(run + _SEED_BATCH, len(seeds))):
            for first in range(2):
                xy[2 * end] = seed[3 * at] - offsets[first, 0]
                xy[2 * end + 1] = seed[3 * at + 1] - offsets[first, 1]
                missed[end] = 0
                end += seed[3 * at + 2] >> sectors[first] & 1
        for index in range(len(offsets)):
            dx, dy = offsets[index, 0], offsets[index, 1]
            sector = sectors[index]
            out = outer[index]
            allowed = _MISSES_AT_FIRST + _MISSES_PER_PROBE * index
            kept = start
            for at in range(start, end):
                x, y = xy[2 * at], xy[2 * at + 1]
                total = missed[at] + _miss(nearby, codes, x + dx, y + dy, sector, out)
                xy[2 * kept], xy[2 * kept + 1] = x, y
                missed[kept] = total
                kept += total <= allowed
            end = kept
    return end


@kernel
def _match_anchors(
    anchors: Floats,
    similar: Ints,
    frames: Floats,
    owners: Ints,
    sizes: Floats,
    probes: Floats,
    nearby: NDArray[np.uint16],
    codes: NDArray[np.uint8],
    half_width: float,
    may_turn: bool,
    may_mirror: bool,
    misses: Floats,
    poses: Floats,
    pose: Floats,
) -> None:
    """Fill in each template's best pose on each of the sheet's anchors, and its misses.

    `misses` is anchors × templates and must start as infinity; `poses` has a 2 × 3 map for each.
    `frames` are the templates' anchors and `owners` their templates. `similar` gives the range of
    `frames` that resembles each of the sheet's anchors. `pose` is scratch space.

    A template's frame maps it to the unit disc, and a sheet's anchor maps that disc to the sheet.
    So their product is a pose.
    """
    for at in range(len(anchors)):
        least = np.inf
        anchor = anchors[at]
        fewest = misses[at]
        for index in range(similar[at, 0], similar[at, 1]):
            frame = frames[index]
            owner = owners[index]
            for row in range(2):
                for column in range(3):
                    pose[row, column] = (
                        anchor[row, 0] * frame[0, column] + anchor[row, 1] * frame[1, column]
                    )
                pose[row, 2] += anchor[row, 2]
            size, stretch = size_and_stretch(pose)
            fits = sizes[owner, 0] <= size <= sizes[owner, 1] and stretch <= MOST_STRETCH
            if fits and _is_allowed(pose, may_turn, may_mirror):
                most = min(fewest[owner], least + _RIVAL_MISSES)
                missed = _misses(probes, owner, pose, size, nearby, codes, half_width, most)
                # Of two poses with equal misses, the less stretched one wins.
                missed = missed + stretch - 1
                if missed < fewest[owner]:
                    fewest[owner] = missed
                    least = min(least, missed)
                    for cell in range(6):
                        poses[at, owner, cell // 3, cell % 3] = pose[cell // 3, cell % 3]


@inlined
def _is_allowed(pose: Floats, may_turn: bool, may_mirror: bool) -> bool:
    """`TemplateBank.allows`, for one pose in a kernel."""
    upright = pose[1, 1] > UPRIGHT * math.sqrt(pose[0, 1] ** 2 + pose[1, 1] ** 2)
    return bool(
        (may_turn or upright) and (may_mirror or pose[0, 0] * pose[1, 1] > pose[0, 1] * pose[1, 0])
    )


@inlined
def _spread_layer(size: float) -> int:
    """The layer of `Edges.nearby` for a symbol of this diameter. Larger symbols stray further."""
    return (
        int(size >= _LAYER_DIAMETERS[0])
        + int(size >= _LAYER_DIAMETERS[1])
        + int(size >= _LAYER_DIAMETERS[2])
    )


@inlined
def size_and_stretch(pose: Floats) -> tuple[float, float]:
    """The geometric mean of the pose's two scales, and their ratio."""
    a, b, c, d = pose[0, 0], pose[0, 1], pose[1, 0], pose[1, 1]
    area = abs(a * d - b * c)
    # This is the mean of the ratio and its inverse, from which the ratio follows.
    mean_ratio = (a * a + b * b + c * c + d * d) / (2 * area)
    return math.sqrt(area), mean_ratio + math.sqrt(max(0.0, mean_ratio * mean_ratio - 1))


@inlined
def _sector_of(x: float, y: float) -> int:
    """Which sixteenth of the turn holds the direction, without an arc tangent."""
    across, up = abs(x), abs(y)
    sector = int(up > _TAN_SECTOR * across) + int(up > across) + int(_TAN_SECTOR * up > across)
    sector = SECTORS // 2 - 1 - sector if x < 0 else sector
    return SECTORS - 1 - sector if y < 0 else sector


@inlined
def _misses(
    probes: Floats,
    owner: int,
    pose: Floats,
    size: float,
    nearby: NDArray[np.uint16],
    codes: NDArray[np.uint8],
    half_width: float,
    most: float,
) -> float:
    """How many of the first probes find no edge; infinite as soon as too many have not."""
    missed = 0.0
    shrink = 1 / size
    layer = nearby[max(1, _spread_layer(size))]
    for index in range(_CASCADE_PROBES):
        # An edge shows only if a pixel of paper is left between its stroke and the next.
        if probes[owner, index, GAP] * size < 2 * half_width + 1:
            missed += _CLOSED_UP_COST
            continue
        px, py = probes[owner, index, X], probes[owner, index, Y]
        ux, uy = probes[owner, index, NX] * shrink, probes[owner, index, NY] * shrink
        nx, ny = pose[0, 0] * ux + pose[0, 1] * uy, pose[1, 0] * ux + pose[1, 1] * uy
        x = int(pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] + half_width * nx + 0.5)
        y = int(pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] + half_width * ny + 0.5)
        missed += _miss(layer, codes, x, y, _sector_of(nx, ny), probes[owner, index, OUTER])
        if missed > min(most, _MISSES_AT_FIRST + _MISSES_PER_PROBE * index):
            return np.inf
    return missed


@inlined
def _miss(
    nearby: NDArray[np.uint16], codes: NDArray[np.uint8], x: int, y: int, sector: int, outer: float
) -> float:
    """The cost of one probe: 0 if an edge near (x, y) faces its sector, and otherwise up to 1."""
    row, column = np.uint64(y), np.uint64(x)  # unsigned, so that one test covers both ends
    if row >= np.uint64(codes.shape[0]) or column >= np.uint64(codes.shape[1]):
        return 1.0
    # No branch, since the processor could not guess it.
    lacking = ~nearby[row, column] >> sector & 1
    return float(lacking * (_HIDDEN_COST if (outer != 0) & (codes[row, column] == INK) else 1.0))
