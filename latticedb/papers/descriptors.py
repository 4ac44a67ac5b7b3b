"""Local descriptors: SIFT on stable regions, plain SIFT, shape contexts and Fourier magnitudes.

These are the ones that Boumaiza and Tabbone compare for the Frequent Galois Lattice. Each gives one
row for each point of a symbol. The paper's own takes random ink points, and shapes each point's
window by the maximally stable region around it.

Images here are normalised symbols, which are square and centred. Points are (x, y) in pixels.
"""

from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.images.cleaning import Ink, normalised
from latticedb.options import Descriptor

# Ink is above this share of the darkest pixel. It is under half, as resampling fades thin strokes.
_INK_LEVEL = 0.4
# The blur before regions are sought, as a share of the image's side. Stable regions are found among
# nested ones, which a two-tone image has only once it is blurred.
_BLUR = 1 / 40
# Grey levels are reduced to this many, so that a region is not found once for each shade of edge.
_LEVELS = 24

Descriptors: TypeAlias = NDArray[np.float32]
"""Rows of unit length, or of zeros where a window is empty."""
# The points sampled from each symbol, as in the paper.
POINTS = 300
SIDE = 64
"""The side of the normalised symbol, in pixels. All lengths here are in those pixels."""
# A window's axes are this many pixels, plus this share of its ellipse's.
_WINDOW_RADIUS = 10.0
_ELLIPSE_SHARE = 0.4
# This is about the step between a window's samples, so that no line falls between them.
_WINDOW_BLUR = 1.4
# The layout of Lowe's SIFT: samples along a side, cells along a side, and directions in a cell.
_SAMPLES = 16
_CELLS = 4
_DIRECTIONS = 8
# A shape context's bins, as published.
_RINGS = 5
_SECTORS = 12
# The radius of the disc that the Fourier descriptor samples.
_FOURIER_RADIUS = 18.0
# Its samples along a radius and around a circle, and the harmonics around the circle that are kept.
_FOURIER_RADII = 8
_FOURIER_ANGLES = 32
_FOURIER_HARMONICS = 8
# The radii at which a shape context's first ring ends and its last begins.
_RING_RANGE = (SIDE / 16, SIDE / 2)
# Half the side of a SIFT keypoint's window, in multiples of the keypoint's size.
_KEYPOINT_WINDOW = 3
# A region's stability is measured over this many grey levels, and its area may change by this share
# over them. The limit is lenient, because a thin stroke's area changes quickly.
_MSER_DELTA = 2
_MSER_VARIATION = 1.0
# A region's area is between the image's divided by these, which rules out specks and the paper.
_SMALLEST_REGION_DIVISOR = 256
_LARGEST_REGION_DIVISOR = 3


@dataclass(frozen=True)
class LocalDescriptor:
    """Computes descriptors of one `kind`.

    With `turn`, each window faces away from the centroid, which makes it invariant to rotation.
    With `mirror`, half of the points are taken from the mirror image.
    """

    kind: Descriptor = Descriptor.REGIONS
    turn: bool = True
    mirror: bool = False
    seed: int = 0

    def __call__(self, symbol: Ink) -> Descriptors:
        """Describe a cropped symbol. The SIFT detector may find no point to describe."""
        image = normalised(symbol, SIDE)
        sides = [image, np.ascontiguousarray(image[:, ::-1])][: 1 + self.mirror]
        return np.concatenate([self._describe(side, POINTS // len(sides)) for side in sides])

    def _describe(self, image: Ink, count: int) -> Descriptors:
        if self.kind is Descriptor.SIFT:
            return sift(image, *self._keypoints(image, count))
        points = random_points(image, count, self.seed)
        if self.kind is Descriptor.FOURIER:
            return fourier(image, points)
        outward = points - (SIDE - 1) / 2
        if self.kind is Descriptor.SHAPE_CONTEXT:
            return shape_contexts(points, self._angles(outward))
        # A stroke's own ellipse is a sliver that shows nothing but the stroke: widen it.
        own_axes = bounding_axes(points, stable_regions(image))
        axes = _WINDOW_RADIUS * np.eye(2) + _ELLIPSE_SHARE * own_axes
        angles = self._angles(np.einsum("pij,pj->pi", np.linalg.inv(axes), outward))
        return sift(image, points, axes @ _rotations(angles))

    def _angles(self, directions: Floats) -> Floats:
        """The angle of each window: that of its direction with `turn`, and otherwise 0."""
        return np.asarray(np.arctan2(directions[:, 1], directions[:, 0]) * self.turn)

    def _keypoints(self, image: Ink, count: int) -> tuple[Floats, Floats]:
        """Lowe's difference-of-Gaussians points, and their windows."""
        found = cv2.SIFT.create(count).detect(cv2.convertScaleAbs(image, alpha=255 / image.max()))
        keypoints = np.array([(*each.pt, each.size, each.angle) for each in found]).reshape(-1, 4)
        angles = np.radians(keypoints[:, 3]) * self.turn
        return keypoints[:, :2], _KEYPOINT_WINDOW * keypoints[:, 2, None, None] * _rotations(angles)


@dataclass(frozen=True, eq=False)
class Ellipses:
    """Ellipse i is `centres[i] + axes[i] @ u`, over all u in the unit disc."""

    centres: Floats
    axes: Floats


def random_points(image: Ink, count: int, seed: int) -> Floats:
    """At most `count` different ink pixels."""
    inked = np.argwhere(image > _INK_LEVEL * image.max())[:, ::-1]
    chosen = np.random.default_rng(seed).permutation(len(inked))[:count]
    return np.asarray(inked[chosen], np.float64)


def stable_regions(image: Ink) -> Ellipses:
    """The strokes, junctions and enclosed spaces whose areas vary least with the threshold.

    These are maximally stable extremal regions (Matas et al., 2002).
    """
    blurred = cv2.GaussianBlur(image, (0, 0), _BLUR * len(image))
    levels = cv2.convertScaleAbs(blurred, alpha=_LEVELS / max(float(blurred.max()), 1e-6))
    finder = cv2.MSER.create(
        delta=_MSER_DELTA,
        min_area=image.size // _SMALLEST_REGION_DIVISOR,
        max_area=image.size // _LARGEST_REGION_DIVISOR,
        max_variation=_MSER_VARIATION,
    )
    regions = [np.asarray(pixels, np.float64) for pixels in finder.detectRegions(levels)[0]]
    # A region that reaches the border takes its shape from the canvas, not from the symbol.
    return _ellipses([each for each in regions if each.min() > 1 and each.max() < len(image) - 2])


def bounding_axes(points: Floats, regions: Ellipses) -> Floats:
    """The axes of the ellipse in which each point lies deepest; zero if there is no region."""
    if not len(regions.centres):
        return np.zeros((len(points), 2, 2))
    offsets = (points - regions.centres[:, None]) @ np.linalg.inv(regions.axes).mT
    return np.asarray(regions.axes[np.square(offsets).sum(axis=2).argmin(axis=0)])


def _ellipses(regions: list[Floats]) -> Ellipses:
    """The ellipses that have the regions' first and second moments."""
    centres = np.array([pixels.mean(axis=0) for pixels in regions]).reshape(-1, 2)
    spreads = np.array([np.cov(pixels.T, bias=True) for pixels in regions]).reshape(-1, 2, 2)
    # Each pixel is a unit square, which has a variance of 1/12 along each axis.
    variances, directions = np.linalg.eigh(spreads + np.eye(2) / 12)
    return Ellipses(centres, (directions * 2 * np.sqrt(variances)[:, None]) @ directions.mT)


def sift(image: Ink, points: Floats, frames: Floats) -> Descriptors:
    """SIFT descriptors (Lowe, 2004) of the windows `points[i] + frames[i] @ [-1, 1]²`.

    OpenCV's is not used, because it takes no elliptical window, and its result for one keypoint
    depends on the other keypoints' octaves.
    """
    if not len(points):
        return np.zeros((0, _CELLS**2 * _DIRECTIONS), np.float32)
    steps = np.linspace(-1, 1, _SAMPLES + 2)
    patches = _sampled(image, points, frames @ np.reshape(np.meshgrid(steps, steps), (2, -1)))
    patches = patches.reshape(-1, len(steps), len(steps))
    strength, angle = cv2.cartToPolar(
        (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]).reshape(len(points), -1),
        (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]).reshape(len(points), -1),
    )
    votes = _shared_between_directions(strength.ravel(), angle.ravel())
    # Each sample is shared between the nearest cells, and fades towards the window's edge.
    cells = (np.arange(_SAMPLES) + 0.5) * _CELLS / _SAMPLES - 0.5
    weights = np.maximum(0, 1 - np.abs(cells - np.arange(_CELLS)[:, None]))
    weights = (weights * np.exp(-(steps[1:-1] ** 2) / 2)).astype(np.float32)
    histograms = np.kron(weights, weights) @ votes.reshape(len(points), -1, _DIRECTIONS)
    return _hellinger_normalised(histograms.reshape(len(points), -1))


def shape_contexts(points: Floats, angles: Floats) -> Descriptors:
    """Where the other points lie, in log-polar bins (Belongie, Malik and Puzicha, 2002)."""
    x, y = (points - points[:, None]).astype(np.float32).transpose(2, 0, 1)
    distances = np.hypot(x, y)
    rings = np.searchsorted(np.geomspace(*_RING_RANGE, _RINGS - 1), distances)
    sectors = np.rint((np.arctan2(y, x) - angles[:, None]) * _SECTORS / (2 * np.pi)).astype(int)
    bins = (np.arange(len(points))[:, None] * _RINGS + rings) * _SECTORS + sectors % _SECTORS
    counts = np.bincount(bins[distances > 0], minlength=len(points) * _RINGS * _SECTORS)
    return _hellinger_normalised(counts.reshape(len(points), -1))


def fourier(image: Ink, points: Floats) -> Descriptors:
    """The magnitudes of the polar Fourier transform of a disc around each point."""
    radii = np.linspace(1, _FOURIER_RADIUS, _FOURIER_RADII)
    turns = np.linspace(0, 2 * np.pi, _FOURIER_ANGLES, endpoint=False)
    disc = np.reshape([np.outer(radii, np.cos(turns)), np.outer(radii, np.sin(turns))], (1, 2, -1))
    patches = _sampled(image, points, disc).reshape(-1, len(radii), len(turns))
    magnitudes = np.abs(np.fft.rfft2(patches)[..., :_FOURIER_HARMONICS])
    return _hellinger_normalised(magnitudes.reshape(len(points), -1))


def _rotations(angles: Floats) -> Floats:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)


def _sampled(image: Ink, points: Floats, offsets: Floats) -> Ink:
    """Points × samples: the blurred image at these (x, y) offsets from each point."""
    places = offsets.astype(np.float32) + points[..., None].astype(np.float32)
    smooth = cv2.GaussianBlur(image, (0, 0), _WINDOW_BLUR)
    return np.asarray(cv2.remap(smooth, places[:, 0], places[:, 1], cv2.INTER_LINEAR), np.float32)


def _shared_between_directions(strength: cv2.typing.MatLike, angle: cv2.typing.MatLike) -> Ink:
    """Each gradient's strength, split between the two nearest directions."""
    position = angle * np.float32(_DIRECTIONS / (2 * np.pi))
    lower = position.astype(np.uint8)
    first = np.arange(len(angle)) * _DIRECTIONS
    upper_part = strength * (position - lower)
    votes = np.zeros(len(angle) * _DIRECTIONS, np.float32)
    votes[first + lower % _DIRECTIONS] = strength - upper_part
    votes[first + (lower + 1) % _DIRECTIONS] = upper_part
    return votes


def _hellinger_normalised(histograms: NDArray[np.number]) -> Descriptors:
    """Square roots of shares, so that k-means compares histograms by Hellinger's distance."""
    totals = np.maximum(histograms.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(np.sqrt(histograms / totals), np.float32)
