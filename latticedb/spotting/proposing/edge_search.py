"""Template matching on the edges of a cleanly rendered sheet, near a known size, at any angle.

This finds the copies of a symbol that look like its example but are made in another way: of other
strokes, of fills, as a glyph or as an image. A rendering has no noise, so each edge pixel's
direction is exact, and laying one of the template's edges on it fixes a whole pose.

1. Choose the template's *pivots*: two probes that lie amid long, straight edges.
2. Lay each pivot on each *seed*. The seeds are the sheet's edge pixels, thinned out.
3. Reject most of those poses by a few look-ups in a coarse map of directions, as `cascade` does,
   and most of the rest by looking for each probe's edge in the pixels.
4. Refine what is left, by `fitting`.

The work grows with the length of the sheet's lines, and hardly with its area.

Repeating that for every size and stretch would be too slow. For the copies that are resized, the
sheet's strokes give the poses instead (`resizing`), and only step 4 is needed.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Grey, Ints, Pixels
from latticedb.compiled import flat, inlined, kernel
from latticedb.formats.strokes import Strokes
from latticedb.spotting.proposing.crowding import refuse_if_crowded
from latticedb.spotting.proposing.fitting import edge_offset, fit_poses, tolerance
from latticedb.spotting.proposing.resizing import ResizedCopies, is_resized
from latticedb.spotting.raster.edges import DIRECTIONS, PAPER, SECTOR_BITS, SECTORS
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.template import GAP, NORMAL, POINT, WRITTEN, Proposal, Template

Points: TypeAlias = NDArray[np.complex128]
"""Points or directions as complex numbers, so that a turn is a multiplication."""

_LEAST_STEP = 16  # grey levels between two pixels, from which there is an edge
_BAND = 128  # rows converted at a time, so that they stay in the processor's cache
_RIM = 3  # pixels at the sheet's border, in which no edge is sought

_FINEST_CELL = 2  # pixels; rounding moves an edge this far
_CELLS_ACROSS = 25  # a symbol spans from this many cells of its map of directions to twice as many
_PIVOTS = 2  # of each template; a copy must show the edge of one of them
_PROBES = 48  # looked up for a pose that fits
_FIRST_PROBES = 3  # looked up for every pose
# The misses allowed from the start, and for each probe tried, since other lines cross a symbol.
_COARSE_MISSES_AT_FIRST = 1
_FINE_MISSES_AT_FIRST = 2
_COARSE_MISSES = 0.12
_FINE_MISSES = 0.15
_POSE_BATCH = 100_000  # poses fitted at a time, so that a sheet full of hatching is refused early
_MOST_MISSING = 0.2  # share of a template's edges; with more, a place is no copy
_MOST_DISTORTION = 0.12  # share by which fitting may change the size, in any direction
# Shares of the edges, for a place at which a pose is known already.
_CLOSE_FIT = 0.12  # If it misses no more, no new pose is tried there.
_BETTER_FIT = 0.05  # Otherwise, a new pose must miss this much less.

# In choosing pivots, as shares of the diameter.
_NEAR_PIVOT = 0.25  # probes count less and less beyond this distance
_PIVOTS_APART = 0.33  # a second pivot is the worse for being nearer than this
_NEAR_LINE = 0.25  # of the furthest probe's distance; a nearer parallel edge tells little more
# Two probes lie on one straight edge if they agree within both of these.
_STRAIGHT_ANGLE = math.radians(20)
_STRAIGHT_OFFSET = 0.02  # of the diameter


class _DirectionMap(NamedTuple):
    """A coarse map of a sheet's edges, in square cells."""

    nearby: NDArray[np.uint16]
    """Bit s says that an edge in the cell, or in one beside it, faces about sector s."""
    seeds: NDArray[np.int32]
    """The x, y and direction of one edge pixel for each cell and sector."""


class _Fits(NamedTuple):
    """Refined poses, with each one's half width and its share of missing edges."""

    poses: Floats
    half_widths: Floats
    missing: Floats

    @property
    def centres(self) -> Floats:
        return self.poses[:, :, 2]

    def take(self, rows: Ints | Bools) -> "_Fits":
        return _Fits(self.poses[rows], self.half_widths[rows], self.missing[rows])

    def undistorted(self, size: float) -> "_Fits":
        """Those of about this diameter, put back to exactly that and to the template's shape.

        Fitting may stretch a template onto a look-alike, which would then score as a copy.
        """
        left, sizes, right = np.linalg.svd(self.poses[:, :, :2])
        poses = np.concatenate([size * left @ right, self.poses[:, :, 2:]], axis=2)
        is_near = np.abs(sizes / size - 1).max(axis=1) <= _MOST_DISTORTION
        return self._replace(poses=poses).take(is_near)

    def proposals(self, template: Template) -> list[Proposal]:
        pen_widths = np.maximum(1.0, 2 * self.half_widths - 1).tolist()
        return [Proposal(template, *fit) for fit in zip(self.poses, pen_widths, strict=True)]


class EdgeSearch:
    """A rendered sheet, ready to be searched. Its edges are found when they are first needed.

    `words` are boxes of text. No pivot is laid there, since letters have most of the edges.
    """

    def __init__(
        self, pixels: Pixels, is_dark: bool, strokes: Strokes, words: Floats, bank: TemplateBank
    ) -> None:
        self._resized = ResizedCopies(strokes)
        self._words = words
        self._pixels = pixels
        self._is_dark = is_dark
        self._bank = bank
        self._maps: dict[int, _DirectionMap] = {}

    def proposals(
        self, template: Template, scale: float, known: Sequence[Proposal] = ()
    ) -> list[Proposal]:
        """The places at this scale that are not `known`, and then those of resized copies."""
        size = scale * template.diameter
        half_width = (scale * template.pen_width + 1) / 2
        same_size = self._same_size(template, size, half_width, known)
        return same_size + self._other_size(template, size, half_width)

    def _same_size(
        self, template: Template, size: float, half_width: float, known: Sequence[Proposal]
    ) -> list[Proposal]:
        """The places of this diameter that are not `known`. The best fitting come first."""
        radius = 2 * tolerance(size)
        old_poses = np.reshape([one.pose for one in known], (-1, 2, 3))
        old = self._fitted(template, old_poses, half_width).undistorted(size)
        well_fitted = KDTree(old.centres[old.missing <= _CLOSE_FIT])

        def fit_if_new(poses: Floats) -> _Fits:
            is_new = np.isinf(well_fitted.query(poses[:, :, 2], distance_upper_bound=radius)[0])
            return self._fitted(template, poses[is_new], half_width).undistorted(size)

        batches = map(fit_if_new, self._hypotheses(template, size, half_width))
        new = _gathered(template, batches, radius)
        centres = np.concatenate([old.centres, new.centres])
        costs = np.concatenate([old.missing - _BETTER_FIT, new.missing])
        best = _best_at_each_place(centres, costs, radius) - len(old.poses)
        return new.take(best[best >= 0]).proposals(template)

    def _other_size(self, template: Template, size: float, half_width: float) -> list[Proposal]:
        """The poses from `resizing` at which the whole template fits. The best come first."""
        radius = 2 * tolerance(size)
        poses = self._resized.poses(template, size)
        poses = poses[self._bank.allows(poses)]
        batches = (
            self._fitted(template, poses[start : start + _POSE_BATCH], half_width)
            for start in range(0, len(poses), _POSE_BATCH)
        )
        fits = _gathered(template, batches, radius)
        # Fitting brings some poses back onto a copy of the very size, which is proposed already.
        fits = fits.take(is_resized(fits.poses, size))
        return fits.take(_best_at_each_place(fits.centres, fits.missing, radius)).proposals(
            template
        )

    def _hypotheses(self, template: Template, size: float, half_width: float) -> Iterator[Floats]:
        """In batches, the poses that lay a pivot on an edge of the sheet, and miss few probes."""
        probes = template.probes
        probes = probes[(probes[:, WRITTEN] == 0) & (probes[:, GAP] * size >= 2 * half_width + 1)]
        probes = probes[probes[:, NORMAL].any(axis=1)]  # An edge in a pinhole faces no way.
        normals = probes[:, NORMAL] @ [1, 1j]
        points = size * probes[:, POINT] @ [1, 1j] + half_width * normals
        # A mirror image is listed only if it looks different from every plain turn.
        is_chiral = bool((np.linalg.det(template.distinct_turns) < 0).any())
        for pivot, pivot_normal in _pivots(points, normals, size):
            order = _most_informative_first(points - points[pivot], normals, pivot_normal)
            for flip in (1, -1) if is_chiral and self._bank.may_mirror else (1,):
                # One row for each direction in which an edge of the sheet may face.
                turns = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS) / _flipped(
                    pivot_normal, flip
                )
                offsets = np.outer(turns, _flipped(points[order] - points[pivot], flip))
                turned_normals = np.outer(turns, _flipped(normals[order], flip))
                from_pivot = -turns * _flipped(points[pivot], flip)
                columns = np.column_stack([size * turns, size * turns * 1j * flip, from_pivot])
                turned = np.stack([columns.real, columns.imag], axis=1)
                seeds = self._matching_seeds(
                    size, offsets, turned_normals, self._bank.allows(turned)
                )
                for start in range(0, len(seeds), _POSE_BATCH):
                    batch = seeds[start : start + _POSE_BATCH]
                    poses = turned[batch[:, 2]]
                    poses[:, :, 2] += batch[:, :2]
                    yield poses

    def _matching_seeds(
        self, size: float, offsets: Points, turned_normals: Points, allowed: Bools
    ) -> NDArray[np.int32]:
        """The seeds on which the pivot finds most probes, the best first.

        `offsets` from the pivot and `turned_normals` are directions × probes. Only the `allowed`
        directions are kept.
        """
        sectors = np.floor(np.angle(turned_normals) / (2 * np.pi) * SECTORS) % SECTORS
        coarse = np.rint(np.stack([offsets.real, offsets.imag, sectors], axis=-1))
        fine = np.stack(
            [offsets.real, offsets.imag, turned_normals.real, turned_normals.imag], axis=-1
        )
        cell_bits = int(math.log2(max(_FINEST_CELL, size / _CELLS_ACROSS)))
        if cell_bits not in self._maps:
            self._maps[cell_bits] = _direction_map(self._codes, self._edges, self._words, cell_bits)
        nearby, seeds = self._maps[cell_bits]
        is_kept = np.empty(len(seeds), bool)
        _test_coarsely(seeds, coarse.astype(np.int32), nearby, cell_bits, is_kept)
        seeds = seeds[np.flatnonzero(is_kept)]
        seeds = seeds[allowed[seeds[:, 2]]]
        misses = np.empty(len(seeds))
        _test_finely(seeds, fine, self._codes, tolerance(size), misses)
        best = np.argsort(misses, kind="stable")[: np.isfinite(misses).sum()]
        return seeds[best]

    def _fitted(self, template: Template, poses: Floats, half_width: float) -> _Fits:
        """The poses that fit, refined."""
        half_widths = np.full(len(poses), half_width)
        missing = np.ones(len(poses))
        # The kernel is given this one template, so every pose has index 0.
        template_indices = np.zeros(len(poses), np.int64)
        fit_poses(template_indices, poses, template.probes[None], self._codes, half_widths, missing)
        return _Fits(poses, half_widths, missing).take(missing <= _MOST_MISSING)

    @cached_property
    def _codes(self) -> NDArray[np.uint8]:
        """Each pixel's edge direction as in `Edges.codes`, or PAPER if it is on no edge."""
        height, width = self._pixels.shape[:2]
        codes = np.full((height, width), PAPER, np.uint8)
        for top in range(0, height, _BAND):
            rows = slice(top, top + _BAND + 2 * _RIM)
            band = np.ascontiguousarray(self._pixels[rows])
            grey = _as_darkest_channel(255 - band if self._is_dark else band)
            _mark_edges(grey, codes[rows], np.zeros(width, np.uint8))
        return codes

    @cached_property
    def _edges(self) -> NDArray[np.uint32]:
        """The edge pixels in order, as indices into the flat `_codes`."""
        codes = self._codes.ravel()
        step = _BAND * self._codes.shape[1]
        bands = [
            (start + np.flatnonzero(codes[start : start + step] != PAPER)).astype(np.uint32)
            for start in range(0, len(codes), step)
        ]
        return np.concatenate(bands)


def _gathered(template: Template, batches: Iterable[_Fits], radius: float) -> _Fits:
    """The batches joined. The sheet is refused as soon as they fill too many places."""
    gathered = [_Fits(np.empty((0, 2, 3)), np.empty(0), np.empty(0))]
    occupied: set[complex] = set()
    for fits in batches:
        gathered.append(fits)
        occupied.update((np.floor(fits.centres / radius) @ [1, 1j]).tolist())
        refuse_if_crowded(template.label, len(occupied))
    return _Fits(*map(np.concatenate, zip(*gathered, strict=True)))


def _flipped(points: Points, flip: int) -> Points:
    """The points as they are if `flip` is 1, and mirrored in the x axis if it is -1."""
    return points.real + 1j * flip * points.imag


def _pivots(points: Points, normals: Points, size: float) -> list[tuple[int, Points]]:
    """A few probes far apart, each amid a long straight edge, and the way that edge faces."""
    if len(points) < _PROBES:
        return []
    apart = points - points[:, None]
    is_parallel = (normals / normals[:, None]).real > math.cos(_STRAIGHT_ANGLE)
    is_in_line = np.abs((apart / normals[:, None]).real) < 1 + _STRAIGHT_OFFSET * size
    on_edge = is_parallel & is_in_line
    # Near probes count most, so a pivot keeps away from corners, where directions are unsure.
    merits = (on_edge * np.exp(-np.abs(apart) / (_NEAR_PIVOT * size))).sum(axis=1)
    pivots = []
    for _ in range(_PIVOTS):
        pivot = int(merits.argmax())
        pivot_normal = normals[on_edge[pivot]].sum()
        pivots.append((pivot, pivot_normal / abs(pivot_normal)))
        merits = (
            merits * ~on_edge[pivot] * np.minimum(1, np.abs(apart[pivot]) / (_PIVOTS_APART * size))
        )
    return pivots


def _most_informative_first(offsets: Points, normals: Points, pivot_normal: Points) -> Ints:
    """The probes to look up. Those that the pivot's own line would satisfy come last."""
    is_on_line = np.abs((offsets / pivot_normal).real) < _NEAR_LINE * np.abs(offsets).max()
    is_on_line &= np.abs((normals / pivot_normal).real) > math.cos(2 * _STRAIGHT_ANGLE)
    return np.argsort(is_on_line[:_PROBES], kind="stable")


def _best_at_each_place(centres: Floats, costs: Floats, radius: float) -> Ints:
    """The indices of the poses that have no better one within the radius, the best first."""
    order = np.argsort(costs, kind="stable")
    # Thinning on a grid first keeps the number of close pairs small.
    cells = np.floor(2 * centres[order] / radius) @ [1, 1j]
    order = order[np.sort(np.unique(cells, return_index=True)[1])]
    pairs = KDTree(centres[order]).query_pairs(radius, output_type="ndarray")
    return np.delete(order, pairs[:, 1])


def _direction_map(
    codes: NDArray[np.uint8], edges: NDArray[np.uint32], words: Floats, cell_bits: int
) -> _DirectionMap:
    """The map whose cells are 2 ** `cell_bits` pixels wide. It has a rim of one cell."""
    shape = [(side >> cell_bits) + 3 for side in codes.shape]
    nearby = np.zeros(shape, np.uint16)
    seeds = np.empty((len(edges), 3), np.int32)
    is_text = np.zeros(shape, bool)
    for x0, y0, x1, y1 in ((words.astype(np.int64).clip(min=0) >> cell_bits) + 1).tolist():
        is_text[y0:y1, x0:x1] = True
    seen = np.zeros((shape[1], 2), np.int64)
    count = _spread(codes, edges, cell_bits, is_text, seen, nearby, seeds)
    return _DirectionMap(nearby, seeds[:count])


def _as_darkest_channel(pixels: Pixels) -> Grey:
    """Every pure colour is as dark as black in one of its channels."""
    if pixels.ndim == 2:
        return pixels
    grey = np.empty(pixels.shape[:2], np.uint8)
    _take_darkest(pixels, grey)
    return grey


@kernel
def _take_darkest(colours: Pixels, grey: Grey) -> None:
    channels = flat(colours)
    levels = flat(grey)
    for at in range(grey.size):
        levels[at] = min(channels[3 * at], channels[3 * at + 1], channels[3 * at + 2])


@kernel
def _mark_edges(grey: Grey, codes: NDArray[np.uint8], is_lighter: NDArray[np.uint8]) -> None:
    """Give its direction to each pixel on the light side of a step. `is_lighter` is scratch space.

    The first loop over a row has no branch, so the processor takes many pixels at once.
    """
    height, width = grey.shape
    levels = flat(grey)
    lighter = flat(is_lighter)
    for y in range(_RIM, height - _RIM):
        row = y * width
        for x in range(_RIM, width - _RIM):
            at = row + x
            above = min(levels[at - width - 1], levels[at - width], levels[at - width + 1])
            below = min(levels[at + width - 1], levels[at + width], levels[at + width + 1])
            darkest = min(above, below, levels[at - 1], levels[at + 1])
            lighter[x] = levels[at] >= darkest + _LEAST_STEP
        for x in range(_RIM, width - _RIM):
            at = row + x
            if lighter[x] and _is_gradient_maximum(levels, at, width):
                angle = math.atan2(_sobel(levels, at, width, 1), _sobel(levels, at, 1, width))
                codes[y, x] = (
                    int(angle * (DIRECTIONS / (2 * math.pi)) + DIRECTIONS + 0.5) % DIRECTIONS
                )


@inlined
def _is_gradient_maximum(levels: Grey, at: int, width: int) -> bool:
    """Whether the rise from some neighbour is greater than the rises before it and after it.

    This thins an edge to one pixel, as non-maximum suppression does in Canny's detector.
    """
    here = np.int64(levels[at])
    for step in (1, -1, width, -width, width + 1, -width - 1, width - 1, 1 - width):
        last = np.int64(levels[at - step])
        before = last - np.int64(levels[at - 2 * step])
        after = np.int64(levels[at + step]) - here
        rise = here - last
        if rise >= _LEAST_STEP and rise >= before and rise > after:
            return True
    return False


@inlined
def _sobel(levels: Grey, at: int, along: int, across: int) -> float:
    """The 5 × 5 Sobel derivative, whose direction is true to a degree or two."""
    total = 0.0
    for side, weight in ((-2, 1), (-1, 4), (0, 6), (1, 4), (2, 1)):
        middle = at + side * across
        near = float(levels[middle + along]) - float(levels[middle - along])
        far = float(levels[middle + 2 * along]) - float(levels[middle - 2 * along])
        total += weight * (2 * near + far)
    return total


@kernel
def _spread(
    codes: NDArray[np.uint8],
    edges: NDArray[np.uint32],
    cell_bits: int,
    is_text: Bools,
    seen: Ints,
    nearby: NDArray[np.uint16],
    seeds: NDArray[np.int32],
) -> int:
    """Fill in the fields of `_DirectionMap`, and return the number of seeds.

    `seen` starts as 0. For each column of cells, it has the last row visited and its sectors.
    """
    directions = flat(codes)
    width = codes.shape[1]
    count = 0
    y = 0
    for at in edges:
        while at >= (y + 1) * width:
            y += 1
        x = at - y * width
        code = directions[at]
        row = (y >> cell_bits) + 1
        column = (x >> cell_bits) + 1
        sector = 1 << code * SECTORS // DIRECTIONS
        if seen[column, 0] != row:
            seen[column, 0], seen[column, 1] = row, 0
        if not seen[column, 1] & sector:
            seen[column, 1] |= sector
            seeds[count, 0], seeds[count, 1], seeds[count, 2] = x, y, code
            # A seed on text is not counted, so the next one overwrites it.
            count += not is_text[row, column]
            for cell in range(9):
                nearby[row + cell // 3 - 1, column + cell % 3 - 1] |= SECTOR_BITS[code]
    return count


@kernel
def _test_coarsely(
    seeds: NDArray[np.int32],
    table: NDArray[np.int32],
    nearby: NDArray[np.uint16],
    cell_bits: int,
    is_kept: Bools,
) -> None:
    """Fill in whether nearly every probe has an edge in a cell nearby, with the pivot on each seed.

    `table` is directions × probes × 3: a probe's x and y from the pivot, and its sector.
    """
    count = table.shape[1]
    for at in range(len(seeds)):
        x, y = seeds[at, 0], seeds[at, 1]
        probes = table[np.uint64(seeds[at, 2])]
        # The first few probes reject nearly every seed. The processor could not guess which of them
        # does, so they are all looked up without a branch.
        missed = 0
        for index in range(_FIRST_PROBES):
            missed += _lacks(nearby, cell_bits, x, y, probes, index)
        index = _FIRST_PROBES
        while missed <= _COARSE_MISSES_AT_FIRST + _COARSE_MISSES * index and index < count:
            missed += _lacks(nearby, cell_bits, x, y, probes, index)
            index += 1
        is_kept[at] = missed <= _COARSE_MISSES_AT_FIRST + _COARSE_MISSES * index


@inlined
def _lacks(
    nearby: NDArray[np.uint16], cell_bits: int, x: int, y: int, probes: Ints, index: int
) -> int:
    """1 if no edge near the probe faces its way, and 0 if one does."""
    # Unsigned, so that a probe off either end of the sheet lands on the map's far rim.
    column = min(np.uint64((x + probes[index, 0] >> cell_bits) + 1), np.uint64(nearby.shape[1] - 1))
    row = min(np.uint64((y + probes[index, 1] >> cell_bits) + 1), np.uint64(nearby.shape[0] - 1))
    return int(~nearby[row, column] >> probes[index, 2] & 1)


@kernel
def _test_finely(
    seeds: NDArray[np.int32], table: Floats, codes: NDArray[np.uint8], limit: float, misses: Floats
) -> None:
    """Fill in how many probes have no edge within `limit` pixels, or infinity if too many.

    `table` is directions × probes × 4: a probe's x and y from the pivot, and its normal.
    """
    for at in range(len(seeds)):
        probes = table[seeds[at, 2]]
        missed = 0.0
        for index in range(len(probes)):
            x = seeds[at, 0] + probes[index, 0]
            y = seeds[at, 1] + probes[index, 1]
            missed += math.isinf(
                edge_offset(codes, x, y, probes[index, 2], probes[index, 3], limit)
            )
            if missed > _FINE_MISSES_AT_FIRST + _FINE_MISSES * index:
                missed = np.inf
                break
        misses[at] = missed
