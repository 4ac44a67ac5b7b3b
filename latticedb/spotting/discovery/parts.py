"""Measuring strokes, and repairing the ways in which plotters split or join them."""

from collections.abc import Iterator

import cv2
import numpy as np

from latticedb.arrays import Bools, Floats, Grey, Ints, offsets_of, owners
from latticedb.formats.strokes import Strokes

# In pixels.
LARGEST_PLOTTED = 450.0  # a symbol is at most an inch and a half across
_SAME_POINT = 0.05  # Two ends that are nearer differ only by the rounding of coordinates.
_SHORT_SEGMENT = 6.0  # a plotter draws a curve as many lines of about this length, or less
_TOUCHING = 0.5  # the widest gap between two boxes that count as overlapping
_SHORTEST_TAIL = 20.0  # a shorter end of a stroke is no wire

_EQUAL_STEPS = 0.05  # relative difference between the lines of a larger plotted curve
_BENT = 0.03  # radians by which a stroke must turn to have a corner
_LEAST_CORNERS = 4  # of a winding stroke
# A mesh is a solid object that is drawn as a wire frame: a run of this many overlapping strokes.
_LEAST_MESH = 40  # if they cover their box with ink
_SURE_MESH = 300  # whether they cover it or not
_MESH_MARGIN = (
    0.3  # how far its other runs may reach beyond the largest, in units of that one's size
)
_TRIANGLE_POINTS = 4  # The first point is repeated at the end.
_LEAST_TRIANGLES = 3  # of a fill that a plotter has cut up
_STRAIGHT = 0.98  # the distance between a straight stroke's ends, as a share of its length
_CLOSED = 0.05  # the same share, for a closed one
_GREY_CHROMA = 40  # levels between the channels of a colour that passes for grey
_BLACK = 100  # the lightest level that passes for black


def sizes_of(boxes: Floats) -> Floats:
    """The longer side of each box."""
    return np.asarray(np.maximum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]))


def ends_of(strokes: Strokes) -> Floats:
    """Strokes × 2 × 2: the first and the last point of each."""
    places = np.column_stack([strokes.offsets[:-1], strokes.offsets[1:] - 1])
    return np.asarray(strokes.points[places])


def are_straight(strokes: Strokes) -> Bools:
    return _end_to_end(strokes) >= _STRAIGHT * strokes.lengths


def are_closed(strokes: Strokes) -> Bools:
    return (_end_to_end(strokes) < _CLOSED * strokes.lengths) | strokes.filled


def are_grey(colours: Grey) -> Bools:
    """Whether each colour is the grey in which plans draw their background."""
    return np.asarray((np.ptp(colours, axis=-1) < _GREY_CHROMA) & (colours.min(axis=-1) > _BLACK))


def minor_radii_of(strokes: Strokes) -> Floats:
    """Each stroke's radius of gyration across its long axis. It tells a square from a thin bar."""
    points = strokes.points @ [1, 1j]
    steps = np.diff(points, append=points[-1:])
    steps[strokes.offsets[1:] - 1] = 0  # No segment joins one stroke to the next.
    midpoints = points + steps / 2 - (strokes.centres @ [1, 1j])[owners(strokes.offsets)]
    # With points as complex numbers z about the centre, |mean of z²| is the difference between the
    # squared major and minor radii. Their sum is the squared radius of gyration.
    moments = np.add.reduceat(abs(steps) * (midpoints**2 + steps**2 / 12), strokes.offsets[:-1])
    elongations = abs(moments) / (strokes.lengths + 1e-9)
    return np.asarray(np.sqrt(np.maximum(strokes.radii**2 - elongations, 0) / 2))


def colour_numbers(strokes: Strokes) -> Ints:
    """Return each stroke's colour as one integer, 0xRRGGBB."""
    return np.asarray(strokes.colours.astype(np.int64) @ [1 << 16, 1 << 8, 1])


def points_of(strokes: Strokes, row: int) -> Floats:
    return strokes.points[strokes.offsets[row] : strokes.offsets[row + 1]]


def group_boxes(boxes: Floats, offsets: Ints) -> Floats:
    """The box around each run of boxes."""
    low = np.minimum.reduceat(boxes[:, :2], offsets[:-1])
    return np.hstack([low, np.maximum.reduceat(boxes[:, 2:], offsets[:-1])])


def vector_parts(strokes: Strokes, largest: float) -> Strokes:
    """The strokes with a plotter's fragments put together again.

    `largest` is the side of the largest symbol, in pixels.
    """
    return _with_tails_split(_with_curves_joined(_with_meshes_outlined(strokes, largest)))


def overlapping_runs(strokes: Strokes, largest: float) -> Ints:
    """Group consecutive strokes of one pen whose boxes overlap, and return the groups' offsets.

    A stroke larger than `largest` pixels is a group by itself.
    """
    is_large = sizes_of(strokes.boxes) > largest
    breaks = np.append(True, ~_same_pen(strokes) | is_large[1:] | is_large[:-1])
    done: list[int] = []
    # The runs since the last change of pen. A growing run may come to overlap earlier ones.
    stack: list[tuple[int, float, float, float, float]] = []
    columns = (strokes.boxes + _TOUCHING / 2 * np.array([-1, -1, 1, 1])).T.tolist()
    for start, (is_break, x0, y0, x1, y1) in enumerate(zip(breaks.tolist(), *columns, strict=True)):
        if is_break:
            done += [run[0] for run in stack]
            stack.clear()
        while stack:
            first, left, top, right, bottom = stack[-1]
            if x0 > right or x1 < left or y0 > bottom or y1 < top:
                break
            if left <= x0 and top <= y0 and x1 <= right and y1 <= bottom:
                x0, y0, x1, y1 = left, top, right, bottom
            else:
                x0, y0, x1, y1 = min(x0, left), min(y0, top), max(x1, right), max(y1, bottom)
            start = first
            stack.pop()
        stack.append((start, x0, y0, x1, y1))
    return np.array([*done, *(run[0] for run in stack), len(strokes)])


def _end_to_end(strokes: Strokes) -> Floats:
    ends = ends_of(strokes)
    return np.asarray(np.hypot(*(ends[:, 1] - ends[:, 0]).T))


def _same_pen(strokes: Strokes) -> Bools:
    """Whether each stroke but the first has the colour and the fill of the one before it."""
    same_colour = (strokes.colours[1:] == strokes.colours[:-1]).all(axis=1)
    return np.asarray(same_colour & (strokes.filled[1:] == strokes.filled[:-1]))


def _with_curves_joined(strokes: Strokes) -> Strokes:
    """Join consecutive segments that meet end to end and are short or of equal length."""
    ends = ends_of(strokes)
    before = strokes.lengths[:-1]
    after = strokes.lengths[1:]
    is_open = ~are_closed(strokes)
    joins = (
        _same_pen(strokes)
        & is_open[1:]
        & is_open[:-1]
        & (np.abs(ends[1:, 0] - ends[:-1, 1]).max(axis=1) < _SAME_POINT)
        & (
            (np.maximum(before, after) < _SHORT_SEGMENT)
            | (abs(after - before) < _EQUAL_STEPS * after)
        )
    )
    firsts = np.flatnonzero(np.append(True, ~joins))
    offsets = np.append(strokes.offsets[firsts], len(strokes.points))
    return Strokes(
        strokes.points,
        offsets,
        strokes.widths[firsts],
        strokes.colours[firsts],
        strokes.filled[firsts],
    )


def _with_tails_split(strokes: Strokes) -> Strokes:
    """A long straight end of a winding stroke becomes a stroke of its own.

    Some programs draw a resistor and its wires without lifting the pen. The wires vary in length.
    """
    rows = owners(strokes.offsets)
    steps = np.diff(strokes.points @ [1, 1j])
    is_inner = rows[:-2] == rows[2:]
    corners = 1 + np.flatnonzero(is_inner & (abs(np.angle(steps[1:] * steps[:-1].conj())) > _BENT))
    winding, starts, counts = np.unique(rows[corners], return_index=True, return_counts=True)
    # For each stroke that has corners, these are its first and its last.
    bends = corners[np.column_stack([starts, starts + counts - 1])]
    tails = np.linalg.norm(strokes.points[bends] - ends_of(strokes)[winding], axis=2)
    # A tail must be longer than the mean distance between the stroke's corners.
    usual = (strokes.lengths[winding] - tails.sum(axis=1)) / np.maximum(counts - 1, 1)
    is_winding = (counts >= _LEAST_CORNERS) & ~are_closed(strokes)[winding]
    cuts = bends[is_winding[:, None] & (tails > np.maximum(_SHORTEST_TAIL, usual)[:, None])]

    # The point of a cut ends one stroke and starts the next.
    repeats = np.ones(len(rows), np.int64)
    repeats[cuts] = 2
    last_repeats = np.cumsum(repeats) - 1
    firsts = np.sort(np.concatenate([strokes.offsets[:-1], cuts]))
    points = np.repeat(strokes.points, repeats, axis=0)
    source_rows = rows[firsts]
    offsets = np.append(last_repeats[firsts], len(points))
    return Strokes(
        points,
        offsets,
        strokes.widths[source_rows],
        strokes.colours[source_rows],
        strokes.filled[source_rows],
    )


def _with_meshes_outlined(strokes: Strokes, largest: float) -> Strokes:
    """Each wire mesh, and each fill made of triangles, becomes one filled convex outline."""
    is_plain = np.ones(len(strokes), bool)
    firsts = []
    hulls = []
    for first, end in _meshes(strokes, largest):
        points = strokes.points[strokes.offsets[first] : strokes.offsets[end]]
        hull = cv2.convexHull(points.astype(np.float32))[:, 0]
        hulls.append(np.vstack([hull, hull[:1]]))
        firsts.append(first)
        is_plain[first:end] = False
    kept = strokes.take(np.flatnonzero(is_plain))
    rows = np.concatenate([np.flatnonzero(is_plain), np.array(firsts, np.int64)])
    together = Strokes(
        np.vstack([kept.points, *hulls]),
        offsets_of([*np.diff(kept.offsets), *map(len, hulls)]),
        strokes.widths[rows],
        strokes.colours[rows],
        np.append(kept.filled, np.ones(len(hulls), bool)),
    )
    return together.take(np.argsort(rows))


def _meshes(strokes: Strokes, largest: float) -> Iterator[tuple[int, int]]:
    """The range of strokes in each mesh, and in each fill made of triangles."""
    offsets = overlapping_runs(strokes, largest)
    starts = offsets[:-1]
    counts = np.diff(offsets)
    boxes = group_boxes(strokes.boxes, offsets)
    sizes = sizes_of(boxes)
    ink = np.add.reduceat(strokes.lengths * np.maximum(strokes.widths, 1), starts)
    is_covered = ink >= (boxes[:, 2:] - boxes[:, :2] + 1).prod(axis=1)
    is_mesh = (counts >= _SURE_MESH) | ((counts >= _LEAST_MESH) & is_covered)
    is_triangle = strokes.filled & (np.diff(strokes.offsets) <= _TRIANGLE_POINTS)
    triangles = np.add.reduceat(is_triangle.astype(np.int64), starts)
    is_fill = triangles >= np.maximum(counts / 2, _LEAST_TRIANGLES)
    is_free = np.ones(len(starts), bool)
    seeds = np.flatnonzero((is_mesh | is_fill) & (sizes <= largest))
    for seed in seeds[np.argsort(-sizes[seeds], kind="stable")].tolist():
        if not is_free[seed]:
            continue
        first = last = seed
        if is_mesh[seed]:
            # A mesh is drawn in pieces, and takes those before and after it that lie on it.
            around = boxes[seed] + _MESH_MARGIN * sizes[seed] * np.array([-1, -1, 1, 1])
            lies_on = is_free & (boxes[:, :2] >= around[:2]).all(axis=1)
            lies_on &= (boxes[:, 2:] <= around[2:]).all(axis=1)
            # `argmin` finds the first False, and so counts the unbroken run on each side.
            first -= int(np.append(lies_on[:seed][::-1], False).argmin())
            last += int(np.append(lies_on[seed + 1 :], False).argmin())
        is_free[first : last + 1] = False
        yield int(offsets[first]), int(offsets[last + 1])
