"""Local change detection after ECC image registration (Evangelidis and Psarakis, 2008).

This is the last check on a symbol. A different letter, bar or fill is a small part of its ink, and
hardly changes a measure of the whole. So an example is registered on the query, and the place where
they differ most is compared with the rest: noise and different handwriting show everywhere, but a
changed detail shows in one place. Only the inside of both outlines is compared, because walls,
pipes and leads of any length lie outside.
"""

from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.images.cleaning import Ink
from latticedb.images.gradients import gradient
from latticedb.symbols.overlay import SIDE, place_of_peak
from latticedb.symbols.poses import Singles

CLEAR_DIFFERENCE = 0.15
"""A difference of this strength is real. Noise gives less, and a different letter up to 1."""

# Lengths are in pixels of a thumbnail. Differences are pooled by a Gaussian blur of this width.
_POOLING_SIGMA = 2.5
# The disc around the worst place that is registered again on its own.
_DETAIL_RADIUS = 18
# This much of the rim of the convex hull is the symbol's outline, and is not compared.
_OUTLINE_DEPTH = 3
# Noise is expected to reach this many times the median difference along the strokes.
_NOISE_FACTOR = 5.0
# Pens differ, so a stroke is matched by any within a pixel that has this share of its strength.
_MATCHED_SHARE = 0.5
# An edge counts for the directions within the angle that has this cosine: 41°.
_SAME_DIRECTION_COSINE = 0.75
_ANGLES = np.arange(8) * np.pi / 4
_DIRECTION_FILTERS = np.array(
    [np.cos(_ANGLES), np.sin(_ANGLES), np.full(8, -_SAME_DIRECTION_COSINE)], np.float32
)
# The weight of the ink layer beside the edge layers. Edges alone would see only a fill's rim.
_INK_WEIGHT = 0.5
# Ink that can hold this square is a solid, and not a stroke.
_SOLID = np.ones((5, 5), np.uint8)
# The most iterations of a registration.
_ECC_STEPS = 15
# A registration that stretches or shears by more than this share is taken to have failed.
_MOST_STRETCH = 0.4
# A registration stops once its correlation gains less than this.
_ECC_TOLERANCE = 1e-3
# The side of the Gaussian filter with which OpenCV smooths both images before registering them.
_ECC_FILTER_SIDE = 7
# Contrast is normalised so that this quantile of the pixels above this share of the darkest is 1.
_FULL_INK_QUANTILE = 0.75
_FAINTEST_INK = 0.15
# After that, a pixel above the first level is in a stroke. The hull also takes paler ones.
_STROKE_LEVEL = 0.5
_HULL_LEVEL = 0.4
# Sobel's operator gives this for a step from 0 to 1.
_SOBEL_GAIN = 4


class LocalDifference(NamedTuple):
    """The `worst` local difference between two images, and what noise is `expected` to give."""

    worst: float
    expected: float
    place: str
    """Where the worst place is on the query, in words such as "at the top left"."""

    @property
    def strength(self) -> float:
        """How far the worst difference stands out from the noise."""
        return self.worst - self.expected


def difference(query: Ink, example: Ink) -> LocalDifference:
    """The worst local difference between two thumbnails' images that are roughly aligned."""
    query, example = _registered(query, example)
    unmatched, inside = _unmatched(query, example)
    # Noise is measured on the rims of the ink only. Otherwise a fill would be most of the symbol,
    # and would raise the expected noise enough to hide itself.
    strokes = (np.maximum(query, example) > _STROKE_LEVEL).view(np.uint8)
    rims = strokes > cv2.erode(strokes, np.ones((3, 3), np.uint8))
    expected = _NOISE_FACTOR * float(np.median(_pooled(unmatched)[rims]))
    differences = _pooled(unmatched * inside)
    if differences.max() - expected > CLEAR_DIFFERENCE / 2:
        differences = _after_moving_detail(query, example, differences, inside)
    return LocalDifference(float(differences.max()), expected, place_of_peak(differences))


def _after_moving_detail(query: Ink, example: Ink, differences: Singles, inside: Grey) -> Singles:
    """What is left of a map of differences once the part around its peak is registered again.

    This forgives a letter that is the same, but larger, narrower or off centre.
    """
    _, _, _, peak = cv2.minMaxLoc(_pooled(differences))
    around = np.zeros_like(inside)
    cv2.circle(around, peak, _DETAIL_RADIUS, (1,), -1)
    detail = around & _inside(example, 2 * _OUTLINE_DEPTH)
    moved = _warped(example, _registration(example, query, detail))
    unmatched, _ = _unmatched(query, moved)
    # The dilation keeps a difference that has only been pushed aside.
    after = cv2.dilate(_pooled(unmatched * inside), np.ones((5, 5), np.uint8))
    return np.asarray(np.minimum(differences, after))


def worst_anywhere(query: Ink, example: Ink) -> float:
    """As `LocalDifference.worst`, but outside the outlines too, and with no detail moved."""
    return float(_pooled(_unmatched(*_registered(query, example))[0]).max())


def _registered(query: Ink, example: Ink) -> tuple[Ink, Ink]:
    query = _contrast_normalised(query)
    example = _contrast_normalised(example)
    whole = np.asarray(cv2.dilate(_inside(example, 0), _SOLID), np.uint8)
    return query, _warped(example, _registration(_hollow(example), _hollow(query), whole))


def _contrast_normalised(image: Ink) -> Ink:
    """The image with its strokes at full strength, however thin the pen was."""
    strokes = image[image >= _FAINTEST_INK * image.max()]
    full_ink = np.quantile(strokes, _FULL_INK_QUANTILE) + 1e-6
    return np.asarray(np.minimum(image / full_ink, 1), np.float32)


def _inside(image: Ink, depth: int) -> Grey:
    """A mask of the ink's convex hull, eroded by `depth` pixels."""
    hull = np.zeros(image.shape, np.uint8)
    if (points := cv2.findNonZero((image > _HULL_LEVEL).view(np.uint8))) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(points), (1,))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * depth + 1,) * 2)
    return np.asarray(cv2.erode(hull, disc, borderValue=(0,)), np.uint8)


def _registration(example: Ink, query: Ink, part: Grey) -> Singles:
    """The affine map that lays this part of the example best on the query, or else the identity."""
    start = np.eye(2, 3, dtype=np.float32)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _ECC_STEPS, _ECC_TOLERANCE
    try:
        _, found = cv2.findTransformECC(
            query, example, start.copy(), cv2.MOTION_AFFINE, until, part, _ECC_FILTER_SIDE
        )
    except cv2.error:  # OpenCV raises this when the registration does not converge.
        return start
    modest = np.abs(found - start)[:, :2].max() <= _MOST_STRETCH
    return np.asarray(found, np.float32) if modest else start


def _warped(image: Ink, registration: Singles) -> Ink:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, registration, (SIDE, SIDE), flags=flags), np.float32)


def _hollow(image: Ink) -> Ink:
    """The image with solids reduced to outlines, so that a fill does not attract other strokes."""
    return np.asarray(image - cv2.erode(image, _SOLID), np.float32)


def _unmatched(query: Ink, example: Ink) -> tuple[Singles, Grey]:
    """A map of the edges and ink that only one image has, and a mask of the inside of both."""
    ours = _layers(query)
    theirs = _layers(example)
    lacking = sum(
        np.maximum(one - cv2.dilate(other, np.ones((3, 3), np.uint8)) / _MATCHED_SHARE, 0)
        for one, other in ((ours, theirs), (theirs, ours))
    )
    inside = _inside(query, _OUTLINE_DEPTH) & _inside(example, _OUTLINE_DEPTH)
    return np.einsum("yxl->yx", lacking), inside


def _layers(image: Ink) -> Singles:
    """Rows × columns × layers: the edges that face each way, and the ink."""
    along_x, along_y = gradient(image)
    edges = np.dstack([along_x, along_y, np.hypot(along_x, along_y)]) @ _DIRECTION_FILTERS
    step_height = _SOBEL_GAIN * (1 - _SAME_DIRECTION_COSINE)
    return np.dstack([np.maximum(edges, 0) / step_height, _INK_WEIGHT * image])


def _pooled(pixels: Singles) -> Singles:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), _POOLING_SIGMA), np.float32)
