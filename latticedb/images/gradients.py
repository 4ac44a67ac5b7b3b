"""A polar histogram of oriented gradients, laid out like GLOH (Mikolajczyk and Schmid, 2005).

One descriptor covers the whole symbol. A disc around its centre is divided into rings and sectors,
and each part records how much edge it holds and which way that edge faces. Other modules call the
resulting array, which is 4 rings × 13 channels × 16 sectors, the symbol's "rings". Their
"harmonics" are their Fourier coefficients along the sectors.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.images.cleaning import Ink, moments, resampled

SECTORS = 16
HARMONICS = SECTORS // 2
_DIRECTIONS = 10
_TEXTURES = 3
CHANNELS = _DIRECTIONS + _TEXTURES
# Pixels across the disc that the rings lie in.
_SIZE = 64
# The radii of the rings, as shares of the disc's radius.
_RADII = (0.13, 0.35, 0.58, 0.83)
# Gradients are first counted in this many absolute directions. Each sector then regroups them into
# `_DIRECTIONS` that are relative to its own radius.
_FINE_DIRECTIONS = 32
# The disc's radius, in radii of gyration of the edges.
_DISC_RADIUS_IN_GYRATIONS = 1.8
# In pixels. It bounds the cost of a symbol that has a far-off mark.
_MAX_CANVAS_SIDE = 8 * _SIZE
# A canvas's side is a multiple of this many pixels, so that `_cells` caches few tables.
_CANVAS_STEP = 16
# Textures are pooled over neighbouring cells by a Gaussian blur of this many cells.
_TEXTURE_BLUR = 0.7
# A pooling window's standard deviation at the centre, as a share of the disc's radius. It doubles
# towards the rim, where sectors are wider.
_WINDOW_WIDTH = 0.08
# A Gaussian window is zero beyond this many standard deviations.
_WINDOW_CUTOFF = 5
# This share of the total variance is added along each axis, so that a line is not stretched without
# limit.
_WHITENING_FLOOR = 0.02
# Whitening raises each variance to the power -1/2. This is half of that.
_WHITENING_POWER = -0.25


def gradient_rings(symbol: Ink) -> Floats:
    """Edge strength by ring, channel and sector, as square roots with unit norm.

    The first channels are directions, measured from each sector's own radius; the rest are
    textures. So turning the symbol rolls the last axis and changes nothing else.
    """
    strength, angle = cv2.cartToPolar(*gradient(_whitened(symbol)))
    direction = (angle * (_FINE_DIRECTIONS / 2 / np.pi)).astype(np.intp) % _FINE_DIRECTIONS
    bins = (_cells(len(angle)) + direction).ravel()
    counts = np.bincount(bins, strength.ravel(), _SIZE**2 // 4 * _FINE_DIRECTIONS)
    fine = counts.astype(np.float32).reshape(-1, _FINE_DIRECTIONS)
    pooled = (_pooling_weights() @ fine).reshape(SECTORS, len(_RADII), -1)
    directions = pooled @ _relative_directions()
    textures = (_pooling_weights() @ _textures(fine)).reshape(SECTORS, len(_RADII), -1)
    shares = np.concatenate([part / (part.sum() + 1e-9) for part in (directions, textures)], axis=2)
    return np.asarray(np.sqrt(shares.transpose(1, 2, 0) / 2), float)


def mirrored(rings: NDArray[Any]) -> NDArray[Any]:
    """The rings of the mirrored symbol: sectors and directions run the other way."""
    channels = [*reversed(range(_DIRECTIONS)), *range(_DIRECTIONS, CHANNELS)]
    return rings[..., channels, ::-1]


def ring_harmonics(rings: NDArray[np.float32], *, mirror: bool) -> NDArray[np.complex64]:
    """The Fourier coefficients along the sectors of some symbols' rings, with unit norm.

    The result is sides × symbols × (rings × channels) × harmonics. The first side is the symbol as
    it is. With `mirror`, the second is its mirror image.
    """
    sides = np.array([rings, mirrored(rings)][: 1 + mirror])
    channels = sides.reshape(len(sides), len(rings), np.prod(rings.shape[1:3]), SECTORS)
    harmonics = np.fft.rfft(channels)[..., :HARMONICS]
    # Each harmonic but the constant one also stands for its conjugate, so that one weighs half.
    harmonics[..., 0] /= np.sqrt(2)
    harmonics /= np.sqrt(np.sum(np.abs(harmonics) ** 2, axis=(2, 3), keepdims=True)) + 1e-12
    return np.asarray(harmonics, np.complex64)


def _textures(fine: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each cell, how much of the edge around it is a corner, one-sided, or two-sided.

    Directions cancel between the two sides of a thin line, and doubled ones at a corner. This
    tells lines from the outlines of solids, and counts ends and crossings.
    """
    sums = (fine @ _direction_harmonics()).reshape(_SIZE // 2, _SIZE // 2, -1)
    near = cv2.GaussianBlur(sums, (5, 5), _TEXTURE_BLUR).reshape(len(fine), -1)
    total = near[:, 0]
    one_sided, straight = np.sqrt(near[:, 1:3] ** 2 + near[:, 3:] ** 2).T
    parts = np.column_stack([total - straight, one_sided, total - one_sided])
    return np.asarray(np.maximum(parts, 0), np.float32)


def gradient(image: Ink) -> tuple[Ink, Ink]:
    """The Sobel derivatives along x and along y."""
    along_x = cv2.Sobel(image, cv2.CV_32F, 1, 0, borderType=cv2.BORDER_CONSTANT)
    along_y = cv2.Sobel(image, cv2.CV_32F, 0, 1, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(along_x, np.float32), np.asarray(along_y, np.float32)


def partial_whitening(symbol: Ink, radius: float) -> tuple[Floats, Floats]:
    """The centroid (x, y) of the symbol's edges, and a 2 × 2 map that partly whitens them.

    Whitening would make the edges' covariance a circle. This map goes half-way, which spreads a
    narrow symbol over more sectors but still tells a square from an oblong. It also scales the
    edges to this `radius` of gyration. Edges are used because, unlike ink, they weigh thick and
    thin strokes alike.
    """
    along_x, along_y = gradient(symbol)
    # cv2.magnitude is avoided, because its last digit depends on the arrays' memory alignment.
    centre, spread = moments(np.sqrt(along_x**2 + along_y**2))
    variances, axes = np.linalg.eigh(spread)
    stretch = (variances + _WHITENING_FLOOR * variances.sum()) ** _WHITENING_POWER
    stretch *= radius / np.sqrt(variances @ stretch**2)
    return centre, (axes * stretch) @ axes.T


def _whitened(symbol: Ink) -> Ink:
    """The symbol under its `partial_whitening`, on a canvas large enough to hold all of it."""
    centre, linear = partial_whitening(symbol, _SIZE / 2 / _DISC_RADIUS_IN_GYRATIONS)
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * symbol.shape[::-1] - 0.5
    half_side = np.abs((corners - centre) @ linear).max()
    side = _CANVAS_STEP * int(2 * half_side / _CANVAS_STEP + 1)
    return resampled(symbol, centre, linear, min(side, _MAX_CANVAS_SIDE))


def _bin_centres(count: int) -> Floats:
    return (np.arange(count) + 0.5) * 2 * np.pi / count


@cache
def _cells(side: int) -> Ints:
    """For each pixel, the first bin of its 2 × 2 cell. Ink beyond the disc counts on its rim."""
    steps = np.arange(side) - (side - 1) / 2
    points = np.array(np.meshgrid(steps, steps))
    points /= np.maximum(np.hypot(*points) / (_SIZE / 2 - 1), 1)
    x, y = (points + _SIZE / 2).astype(np.int64) // 2
    return np.asarray((y * (_SIZE // 2) + x) * _FINE_DIRECTIONS)


@cache
def _pooling_weights() -> NDArray[np.float32]:
    """(Sectors × rings) × cells: a Gaussian window for each part. Outer ones are wider."""
    steps = (np.arange(_SIZE // 2) + 0.5) / (_SIZE / 4) - 1
    cells = (steps[None, :] + 1j * steps[:, None]).ravel()
    radii = np.array(_RADII)[None, :, None]
    centres = radii * np.exp(1j * _bin_centres(SECTORS))[:, None, None]
    widths = _WINDOW_WIDTH + _WINDOW_WIDTH * radii
    return _truncated_gaussian(np.abs(cells - centres) / widths, 1 / widths).reshape(-1, len(cells))


@cache
def _relative_directions() -> NDArray[np.float32]:
    """For each sector, the share of each fine direction in each direction from its radius."""
    wanted = _bin_centres(SECTORS)[:, None, None] + _bin_centres(_DIRECTIONS)
    apart = np.angle(np.exp(1j * (_bin_centres(_FINE_DIRECTIONS)[:, None] - wanted)))
    return _truncated_gaussian(apart * _DIRECTIONS / np.pi, 1.0)


@cache
def _direction_harmonics() -> NDArray[np.float32]:
    """For each fine direction a: 1, cos a, cos 2a, sin a and sin 2a."""
    angles = np.outer(_bin_centres(_FINE_DIRECTIONS), range(3))
    return np.asarray(np.hstack([np.cos(angles), np.sin(angles[:, 1:])]), np.float32)


def _truncated_gaussian(deviations: Floats, height: Floats | float) -> NDArray[np.float32]:
    # The tails are cut, because arithmetic on subnormal numbers is very slow.
    bell = np.where(np.abs(deviations) < _WINDOW_CUTOFF, np.exp(-(deviations**2) / 2), 0)
    return np.asarray(height * bell, np.float32)
