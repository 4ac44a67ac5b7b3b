"""Where a symbol's edges lie and which way they face, on rings around its centre."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Ints
from latticedb.vision.cleaning import Ink
from latticedb.vision.normalisation import moments, resampled

SECTORS = 16
DIRECTIONS = 12

_SIZE = 64
_RADII = (0.1, 0.27, 0.45, 0.65, 0.85)
_FINE_DIRECTIONS = 32
_GYRATIONS = 1.8


def gradient_rings(symbol: Ink) -> Floats:
    """Edge strength by ring, direction and sector, as square roots with unit norm.

    Directions are measured from each sector's own radius. So turning the symbol rolls the last
    axis, and mirroring it reverses the last two.
    """
    strength, angle = cv2.cartToPolar(*_gradient(_rounded(symbol)))
    direction = (angle * (_FINE_DIRECTIONS / 2 / np.pi)).astype(np.intp) % _FINE_DIRECTIONS
    bins = (_cells() + direction).ravel()
    fine = np.bincount(bins, strength.ravel(), _SIZE**2 // 4 * _FINE_DIRECTIONS)
    pooled = _pools() @ fine.astype(np.float32).reshape(-1, _FINE_DIRECTIONS)
    relative = pooled.reshape(SECTORS, len(_RADII), -1) @ _relative_directions()
    return np.sqrt(relative.transpose(1, 2, 0) / max(relative.sum(), 1e-9), dtype=float)


def _gradient(image: Ink) -> tuple[Ink, Ink]:
    along_x = cv2.Sobel(image, cv2.CV_32F, 1, 0, borderType=cv2.BORDER_CONSTANT)
    along_y = cv2.Sobel(image, cv2.CV_32F, 0, 1, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(along_x, np.float32), np.asarray(along_y, np.float32)


def _rounded(symbol: Ink) -> Ink:
    """The symbol centred and scaled by its edges, and stretched half-way to being round.

    Edges, unlike ink, weigh thick and thin strokes alike. The stretch spreads a narrow symbol
    over more sectors, and leaves enough of its proportions to tell a square from an oblong.
    """
    centre, spread = moments(np.asarray(cv2.magnitude(*_gradient(symbol)), np.float32))
    variances, axes = np.linalg.eigh(spread)
    stretch = (variances + 0.02 * variances.sum()) ** -0.25
    stretch *= _SIZE / 2 / _GYRATIONS / np.sqrt(variances @ stretch**2)
    return resampled(symbol, centre, (axes * stretch) @ axes.T, _SIZE)


def _bin_centres(count: int) -> Floats:
    return (np.arange(count) + 0.5) * 2 * np.pi / count


@cache
def _cells() -> Ints:
    """For each pixel, the first bin of its 2 × 2 cell."""
    half = np.arange(_SIZE) // 2
    return (half[:, None] * (_SIZE // 2) + half) * _FINE_DIRECTIONS


@cache
def _pools() -> NDArray[np.float32]:
    """A Gaussian over the cells for each sector and ring; outer ones are wider."""
    steps = (np.arange(_SIZE // 2) + 0.5) / (_SIZE / 4) - 1
    cells = (steps[None, :] + 1j * steps[:, None]).ravel()
    radii = np.array(_RADII)[None, :, None]
    centres = radii * np.exp(1j * _bin_centres(SECTORS))[:, None, None]
    widths = 0.07 + 0.08 * radii
    return _bell(np.abs(cells - centres) / widths, 1 / widths).reshape(-1, len(cells))


@cache
def _relative_directions() -> NDArray[np.float32]:
    """For each sector, the share of each fine direction in each direction from its radius."""
    wanted = _bin_centres(SECTORS)[:, None, None] + _bin_centres(DIRECTIONS)
    apart = np.angle(np.exp(1j * (_bin_centres(_FINE_DIRECTIONS)[:, None] - wanted)))
    return _bell(apart * DIRECTIONS / np.pi, 1.0)


def _bell(deviations: Floats, height: Floats | float) -> NDArray[np.float32]:
    # The tails are cut, because arithmetic on subnormal numbers is very slow.
    bell = np.where(np.abs(deviations) < 5, np.exp(-(deviations**2) / 2), 0)
    return np.asarray(height * bell, np.float32)
