"""Shape traits that a person can check by eye: pieces, holes, ends, outlines and symmetries.

They are measured by connected components, thinning and contour fitting. A measure gives NaN where
it is unsure, so that a trait that is stated is true of the image. No trait changes when the symbol
is turned, mirrored or scaled.
"""

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np

from latticedb.arrays import Bools, Floats, Grey, Ints
from latticedb.images.cleaning import Ink


def _count_names(thing: str, most: int) -> tuple[str, ...]:
    several = (f"{count} {thing}s" for count in range(2, most))
    return f"no {thing}", f"1 {thing}", *several, f"{most} or more {thing}s"


TRAITS: dict[str, tuple[str, ...]] = {
    "pieces": _count_names("piece", 5)[1:],
    "enclosed areas": _count_names("enclosed area", 7),
    "free ends": _count_names("free end", 7),
    "fill": ("no solid part", "has a solid part"),
    "outline": ("round outline", "triangular outline", "rectangular outline"),
    "circle": ("has a circle",),
    "triangle": ("has a triangle",),
    "rectangle": ("has a rectangle",),
    "proportions": ("compact", "oblong"),
    "mirror": ("not mirror-symmetric", "mirror-symmetric"),
    "half turn": ("changed by a half turn", "same after a half turn"),
    "third of a turn": ("same after a third of a turn",),
    "quarter turn": ("same after a quarter turn",),
}
"""For each measure, the trait that each of its values 0, 1, … stands for.

A value is an index into these names, and not a truth value. Some measures can show that a trait is
present but never that it is absent. They have one name, so their value is 0 or NaN.
"""
# The values of the measure "outline".
_ROUND = 0.0
_TRIANGULAR = 1.0
_RECTANGULAR = 2.0
# The values of a measure that has two names, and that of a measure that has one.
_NO = 0.0
_YES = 1.0
_ONLY_VALUE = 0.0

# The symbol is scaled to this many pixels across. All lengths and areas below are in those pixels.
_SIDE = 128
_MARGIN = 6
# The pixels of a cropped symbol's side that do not count towards its scale. Its margins add up to
# 4, and one of those is left to the blurred edges of its ink. Stored traits depend on this.
_IGNORED_MARGIN = 3
# The Gaussian blur that smooths jagged edges before thresholding.
_BLUR = 0.8
# A stroke's usual darkness is measured over the pixels above this share of the darkest.
_STROKE_LEVEL = 0.2
# Shares of a stroke's usual darkness from which a pixel is ink. A count must hold at all three.
_FAINT = 0.3
_USUAL = 0.45
_DARK = 0.6
# Each pair below holds two limits. Under the first a thing is absent, over the second it is
# present, and between them the measure is unsure.
_PIECE_AREA = (8, 24)
_ENCLOSED_AREA = (12, 36)
_END_LENGTH = (3.0, 6.0)
# A free end's length, in radii of the ink where it joins. A sharp corner has a short spur too.
_END_RADII = (0.9, 2.4)
# A solid's thickness, in radii of the usual stroke. Lines that meet also make the ink thicker.
_SOLID_IN_STROKE_RADII = (1.6, 2.6)
# The greatest width over the least. A square has 1.41, and its diagonal half has 2.
_LENGTH_TO_WIDTH = (1.5, 2.1)
# How far from any ink a point of the outline lands when it is mirrored or turned.
_ASYMMETRY = (2.1, 6.0)
# This share of the outline may miss, so that a speck on a line does not prove asymmetry.
_STRAY_POINTS = 0.03
# The radius of a disc that fits in the ink: under the first is a line, over the second a solid.
_SOLID_IN_PIXELS = (5.0, 16.0)
# Radii are measured between the centres of pixels, so they can be off by this much.
_RADIUS_ERROR = 0.5
# Cutting off spurs can leave new ones. If some remain after this many rounds, the count is unsure.
_PRUNING_ROUNDS = 3
# A smaller area has too few pixels for its shape to be told.
_SHAPELY_AREA = 70
# A circle's radius deviates by this share, plus these pixels. An octagon's does by 0.024.
_CIRCLE_SHARE = 0.01
_CIRCLE_PIXELS = 0.32
# The share of its least enclosing triangle or rectangle that a shape must fill to be called one. A
# quarter of a disc fills 0.79.
_FILLS_TRIANGLE = 0.89
_FILLS_RECTANGLE = 0.94
# This many mirror axes are tried on a sample of the outline's points. The best few are refined, by
# trying some angles around each on all the points.
_AXES = 60
_SAMPLE = 120
_REFINED_AXES = 2
_REFINING_ANGLES = 7

_Outline: TypeAlias = cv2.typing.MatLike


def measure_traits(symbol: Ink) -> Floats:
    """A value for each of `TRAITS`, of a symbol as `cleaning.cropped` gives it."""
    faint, usual, dark = _thresholded(symbol)
    pieces = _agreed([_count_pieces(mask) for mask in (faint, usual, dark)])
    areas = _agreed([_count_enclosed_areas(mask) for mask in (faint, usual, dark)])
    inked = _without_specks(usual)
    if not inked.any():
        return np.full(len(TRAITS), np.nan)
    depths = cv2.distanceTransform(inked, cv2.DIST_L2, 5)
    skeleton = _skeleton(inked)
    stroke_radius = float(np.median(depths[skeleton > 0]))
    fill = _fill(float(depths.max()), stroke_radius)
    # A solid's skeleton has ends that the eye does not see, and so has a line that may be broken.
    ends = np.nan if fill == _YES or np.isnan(pieces + areas) else _free_ends(skeleton, depths)
    outlines, _ = cv2.findContours(inked, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(outlines, dtype=np.int64)[:, 0]
    values = [
        pieces - 1 if pieces else np.nan,
        areas,
        ends,
        fill,
        *_shapes(inked, outlines, stroke_radius),
        _proportions(points),
        *_symmetries(inked, points),
    ]
    # A measure's last name, such as "5 or more pieces", also stands for all higher counts.
    return np.asarray(np.minimum(values, [len(names) - 1 for names in TRAITS.values()]))


def _thresholded(symbol: Ink) -> list[Grey]:
    """Three masks of the ink, scaled to `_SIDE`: at a faint, a usual and a dark threshold."""
    scale = _SIDE / (max(symbol.shape) - _IGNORED_MARGIN)
    size = [max(1, round(side * scale)) for side in symbol.shape[::-1]]
    image = cv2.resize(symbol, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    image = np.pad(image, _MARGIN)
    image = cv2.GaussianBlur(image, (0, 0), _BLUR)
    darkest_nearby = cv2.dilate(image, np.ones((5, 5), np.uint8))
    darkness = np.median(darkest_nearby[image > _STROKE_LEVEL * image.max()])
    return [(image > level * darkness).view(np.uint8) for level in (_FAINT, _USUAL, _DARK)]


def _count_pieces(inked: Grey) -> float:
    # Label 0 is the paper.
    return _count_regions(inked, _PIECE_AREA, connectivity=8, first_label=1)


def _count_enclosed_areas(inked: Grey) -> float:
    # Label 0 is the ink, and label 1 is the paper around the symbol.
    return _count_regions(1 - inked, _ENCLOSED_AREA, connectivity=4, first_label=2)


def _count_regions(
    mask: Grey, limits: tuple[int, int], *, connectivity: int, first_label: int
) -> float:
    """The number of connected components, or NaN if it depends on which area limit is applied."""
    count, labels = cv2.connectedComponents(mask, connectivity=connectivity, ltype=cv2.CV_16U)
    areas = cv2.calcHist([labels], [0], None, [count], [0, count]).ravel()[first_label:]
    return _agreed([float(np.count_nonzero(areas > limit)) for limit in limits])


def _agreed(counts: Sequence[float]) -> float:
    """The count if all the counts are equal, and otherwise NaN."""
    return float(counts[0]) if all(count == counts[0] for count in counts) else np.nan


def _absent_or_present(value: float, limits: tuple[float, float]) -> float:
    if value < limits[0]:
        return _NO
    return _YES if value > limits[1] else np.nan


def _without_specks(inked: Grey) -> Grey:
    """The mask with specks of ink removed and pinholes filled."""
    outlines, _ = cv2.findContours(inked, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cleaned = inked.copy()
    for outline in outlines:
        # An outline runs along the outermost ink, and the other way round about a hole.
        area = cv2.contourArea(outline, oriented=True)
        is_hole = area > 0
        # The outline passes through the centres of ink pixels, so about half of each lies on either
        # side of it. This corrects the area to a count of pixels, as in Pick's theorem.
        rim = cv2.arcLength(outline, closed=True) / 2
        least_area, _ = _ENCLOSED_AREA if is_hole else _PIECE_AREA
        if abs(area - rim) < least_area:
            cv2.drawContours(cleaned, [outline], 0, (int(is_hole),), cv2.FILLED)
    return cleaned


def _skeleton(inked: Grey) -> Grey:
    """The ink thinned to lines one pixel wide, from two sides in turn (Guo and Hall, 1989).

    The result equals `skimage.morphology.thin`, which is several times slower and slow to import.
    This runs for every query.
    """
    previous_count = -1
    while (count := cv2.countNonZero(inked)) != previous_count:
        previous_count = count
        for stays in _thinning_tables()[:2]:
            inked = _select_by_neighbours(inked, stays)
    return inked


def _select_by_neighbours(inked: Grey, table: Grey) -> Grey:
    """The pixels whose pattern of neighbours the table marks."""
    # Each neighbour has a bit, anticlockwise from the east.
    bits = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)
    return inked & np.asarray(cv2.LUT(cv2.filter2D(inked, -1, bits), table), np.uint8)


@cache
def _thinning_tables() -> Grey:
    """By pattern: whether a pixel stays when thinned from each side, and whether it is a tip."""
    # This is 8 neighbours × 256 patterns, anticlockwise from the east.
    around = ((np.arange(256) >> np.arange(8)[:, None]) & 1).astype(bool)
    sides = around[::2]
    corners = around[1::2]
    # Guo and Hall's C(p): the number of separate groups of ink around the pixel.
    groups = np.sum(~sides & (corners | np.roll(sides, -1, axis=0)), axis=0)
    # Their N(p): how many pairs of adjacent neighbours hold ink, by the lesser of both pairings.
    pairs = np.minimum(*(np.sum(sides | np.roll(corners, by, axis=0), axis=0) for by in (0, 1)))
    removable = (groups == 1) & (pairs >= 2) & (pairs <= 3)

    def stays(neighbours: Bools) -> Bools:
        east, north_east, north, *_, south_east = neighbours
        return np.asarray(~removable | ((north_east | north | ~south_east) & east))

    is_tip = (groups == 1) & (pairs == 1)
    return np.array([stays(around), stays(np.roll(around, 4, axis=0)), is_tip], np.uint8)


def _fill(thickest: float, stroke_radius: float) -> float:
    """Whether the symbol has a solid part. `thickest` is the radius of the largest disc of ink."""
    line_ratio, solid_ratio = _SOLID_IN_STROKE_RADII
    line_radius, solid_radius = _SOLID_IN_PIXELS
    if thickest > solid_radius or thickest > max(solid_ratio * stroke_radius, line_radius):
        return _YES
    evenly_thick = thickest < line_ratio * stroke_radius + _RADIUS_ERROR
    return _NO if evenly_thick and stroke_radius < solid_radius / 2 else np.nan


def _free_ends(skeleton: Grey, depths: cv2.typing.MatLike) -> float:
    """The ends of the skeleton, once the spurs that corners and rough edges make are cut off."""
    for _ in range(_PRUNING_ROUNDS):
        # These counts include the pixel itself, so a junction has more than 3.
        neighbours = cv2.boxFilter(skeleton, -1, (3, 3), normalize=False) * skeleton
        # Without its junctions, the skeleton falls apart into branches.
        count, numbered = cv2.connectedComponents(skeleton & (neighbours <= 3))
        labels = np.asarray(numbered, np.int32)
        pixels = np.nonzero(labels)
        tips = np.nonzero(_select_by_neighbours(skeleton, _thinning_tables()[2]))
        branches = labels[tips]
        greatest_radii = np.zeros(count)
        np.maximum.at(greatest_radii, labels[pixels], depths[pixels])
        radii = greatest_radii[branches]
        lengths = np.bincount(labels[pixels], minlength=count)[branches]
        # How far each tip's ink sticks out of the ink that its branch joins.
        protrusions = lengths + 1 + depths[tips] - radii
        spurs = protrusions < np.maximum(_END_LENGTH[0], _END_RADII[0] * radii)
        if not spurs.any():
            sure = protrusions > np.maximum(_END_LENGTH[1], _END_RADII[1] * radii)
            # A dot is a piece with no length, and whether it has ends is a matter of taste.
            return float(len(sure)) if sure.all() and not np.any(neighbours == 1) else np.nan
        if np.any(np.bincount(branches[spurs]) > 1):
            return np.nan
        skeleton = _skeleton(skeleton & ~np.isin(labels, branches[spurs]))
    return np.nan


def _shapes(inked: Grey, outlines: Sequence[_Outline], stroke_radius: float) -> list[float]:
    """The values of the traits "outline", "circle", "triangle" and "rectangle"."""
    outer, _ = cv2.findContours(inked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    filled = cv2.drawContours(np.zeros_like(inked), outer, -1, (1,), cv2.FILLED)
    # Opening takes the leads off a body, and leaves nothing of a mere line.
    width = 2 * round(min(stroke_radius, _SOLID_IN_PIXELS[1] / 2) + 1) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    opened = cv2.morphologyEx(filled, cv2.MORPH_OPEN, disc)
    bodies, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    # Where lines cross, opening leaves a blob of their own width.
    bodies = [each for each in bodies if cv2.contourArea(each) > 2 * width**2]
    holes = [each for each in outlines if cv2.contourArea(each, oriented=True) > 0]
    whole = _shape(outer[0]) if len(outer) == len(bodies) == 1 else np.nan
    found = {whole, *map(_shape, bodies), *map(_shape, holes)}
    shapes = (_ROUND, _TRIANGULAR, _RECTANGULAR)
    return [whole, *(_ONLY_VALUE if shape in found else np.nan for shape in shapes)]


def _shape(outline: _Outline) -> float:
    """`_ROUND`, `_TRIANGULAR` or `_RECTANGULAR`, and NaN for any other shape."""
    moments = cv2.moments(outline)
    hull = cv2.convexHull(outline)
    area = moments["m00"]
    if area < max(_SHAPELY_AREA, _FILLS_TRIANGLE * cv2.contourArea(hull)):
        return np.nan
    radii = np.hypot(*(outline[:, 0] - (moments["m10"] / area, moments["m01"] / area)).T)
    if radii.std() < _CIRCLE_SHARE * radii.mean() + _CIRCLE_PIXELS:
        return _ROUND
    if area > _FILLS_RECTANGLE * np.prod(cv2.minAreaRect(hull)[1]):
        return _RECTANGULAR
    triangle, _ = cv2.minEnclosingTriangle(hull.astype(np.float32))
    return _TRIANGULAR if area > _FILLS_TRIANGLE * triangle else np.nan


def _proportions(points: Ints) -> float:
    """0 for a compact symbol and 1 for an oblong one, by its greatest and least caliper widths."""
    corners = cv2.convexHull(points.astype(np.int32))[:, 0] @ (1, 1j)
    widths = np.ptp(np.outer(corners, np.exp(1j * np.linspace(0, np.pi, _AXES))).real, axis=0) + 1
    return _absent_or_present(widths.max() / widths.min(), _LENGTH_TO_WIDTH)


def _symmetries(inked: Grey, points: Ints) -> list[float]:
    """The symmetry traits: a mirror, and a half, third and quarter turn about the centroid."""
    distance_to_ink = cv2.distanceTransform(1 - inked, cv2.DIST_L2, 5)
    moments = cv2.moments(inked)
    centre = complex(moments["m10"], moments["m01"]) / moments["m00"]
    # Points are complex numbers here, so a turn is a product and a mirror image is a conjugate.
    offsets = points @ (1, 1j) - centre

    def landing_distances(moved: Floats, angles: Floats) -> Floats:
        """Angles × points: how far from ink each point lands."""
        landed = (np.outer(np.exp(1j * angles), moved) + centre).astype(np.complex64)
        places = landed.view(np.float32).reshape(len(angles), -1, 2)
        far = (float(_SIDE),)
        return np.asarray(
            cv2.remap(distance_to_ink, places, None, cv2.INTER_LINEAR, borderValue=far)
        )

    step = 2 * np.pi / _AXES
    angles = np.arange(_AXES, dtype=np.float64) * step
    flipped = offsets.conj()
    sample = flipped[:: 1 + len(offsets) // _SAMPLE]
    errors = np.square(landing_distances(sample, angles)).mean(axis=1)
    best_angles = angles[np.argsort(errors)[:_REFINED_AXES], None]
    near_best = best_angles + step * np.linspace(-0.5, 0.5, _REFINING_ANGLES)
    mirrored = landing_distances(flipped, near_best.ravel())
    turned = landing_distances(offsets, np.pi * np.array([1, 2 / 3, 1 / 2]))
    half, third, quarter = turned.max(axis=1)
    return [
        _symmetric(mirrored),
        _symmetric(turned[:1]),
        _ONLY_VALUE if third < _ASYMMETRY[0] else np.nan,
        _ONLY_VALUE if max(half, quarter) < _ASYMMETRY[0] else np.nan,
    ]


def _symmetric(distances: Floats) -> float:
    """Yes if in some pose every point lands on ink, and no if in each many land far from it.

    `distances` is poses × points, in pixels.
    """
    if distances.max(axis=1).min() < _ASYMMETRY[0]:
        return _YES
    stray_shares = np.mean(distances > _ASYMMETRY[1], axis=1)
    return _NO if stray_shares.min() > _STRAY_POINTS else np.nan
