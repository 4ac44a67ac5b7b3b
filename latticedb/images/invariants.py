"""The Radon, Zernike and Fourier-Mellin signatures that Navigala uses (Visani et al., 2011).

Each takes a cropped symbol and returns a vector that does not change with its position, scale or
rotation.
"""

from functools import cache
from math import factorial
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats
from latticedb.images.cleaning import Ink, normalised

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The side of the normalised symbol, in pixels. Stored features depend on all of these constants.
_SIZE = 64
_RADON_ANGLES = 100
_ZERNIKE_ORDER = 12
# The transform is singular at the centre, where one pixel would outweigh the rest. So radii are
# softened by this share of the disc's radius.
_MELLIN_CORE = 0.2
_MELLIN_SIGMA = 0.5
_MELLIN_HARMONICS = range(9)
_MELLIN_FREQUENCIES = range(-4, 5)


def r_signature(symbol: Ink) -> Floats:
    """The R-signature (Tabbone, Wendling and Salmon, 2006), as 50 values.

    It is the energy of the Radon transform at each angle.
    Rotation shifts that curve, so these are the magnitudes of its harmonics, over its mean.
    """
    half = cv2.resize(normalised(symbol, _SIZE), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    projections = (_radon_matrix() @ half.ravel()).reshape(_RADON_ANGLES, -1)
    harmonics = np.abs(np.fft.rfft(np.sum(projections**2, axis=1)))
    return np.asarray(harmonics[1:] / harmonics[0], float)


def zernike_moments(symbol: Ink) -> Floats:
    """The magnitudes of Zernike moments (Teague, 1980) of orders 2 to 12, over the mass."""
    return _magnitudes(_zernike_basis(), normalised(symbol, _SIZE))


def fourier_mellin_invariants(symbol: Ink) -> Floats:
    """The analytical Fourier-Mellin transform (Derrode and Ghorbel, 2001): |M| over M(0, 0)."""
    return _magnitudes(_mellin_basis(), normalised(symbol, _SIZE))


def _magnitudes(basis: NDArray[np.float32], disc: Ink) -> Floats:
    """The magnitudes of the image's inner products with a basis, divided by that of the first."""
    values = np.hypot(*(basis @ disc.ravel()))
    return np.asarray(values[1:] / values[0], float)


def _disc(size: int) -> NDArray[np.complex128]:
    """Each pixel's centre as a point of the complex plane, where the inscribed disc is the unit."""
    steps = (np.arange(size) - (size - 1) / 2) / (size / 2)
    return np.asarray(steps[None, :] + 1j * steps[:, None]).ravel()


def _as_basis(functions: list[NDArray[np.complex128]]) -> NDArray[np.float32]:
    """2 × functions × pixels: the real and imaginary parts, set to zero outside the unit disc."""
    inside = np.array(functions) * (np.abs(_disc(_SIZE)) <= 1)
    return np.array([inside.real, inside.imag], np.float32)


@cache
def _radon_matrix() -> "csr_array":
    """The Radon transform as a sparse matrix, (angles × rays) × pixels.

    A quadratic B-spline shares each pixel among the nearest rays, which blurs all angles equally.
    Stored features depend on that, so `skimage.transform.radon` cannot take its place.
    """
    from scipy.sparse import csr_array

    size = _SIZE // 2
    directions = np.exp(-1j * np.pi * np.arange(_RADON_ANGLES) / _RADON_ANGLES)
    offsets = (directions[:, None] * _disc(size)).real * size / 2
    rays = np.arange(-size // 2 - 1, size // 2 + 2)
    distance = np.abs(offsets[:, None, :] - rays[None, :, None])
    spline = np.where(distance < 0.5, 0.75 - distance**2, np.maximum(1.5 - distance, 0) ** 2 / 2)
    return csr_array(spline.reshape(-1, size * size).astype(np.float32))


@cache
def _zernike_basis() -> NDArray[np.float32]:
    radius = np.abs(_disc(_SIZE))
    angle = np.angle(_disc(_SIZE))
    # Order 1 is left out: centring makes it zero.
    orders = [0, *range(2, _ZERNIKE_ORDER + 1)]
    return _as_basis(
        [
            (n + 1) * _radial_polynomial(n, m, radius) * np.exp(-1j * m * angle)
            for n in orders
            for m in range(n % 2, n + 1, 2)
        ]
    )


def _radial_polynomial(n: int, m: int, radius: Floats) -> Floats:
    """The radial Zernike polynomial of order n and repetition m."""
    total = np.zeros_like(radius)
    for k in range((n - m) // 2 + 1):
        below = factorial(k) * factorial((n + m) // 2 - k) * factorial((n - m) // 2 - k)
        total += (-1) ** k * factorial(n - k) / below * radius ** (n - 2 * k)
    return total


@cache
def _mellin_basis() -> NDArray[np.float32]:
    radius = np.hypot(np.abs(_disc(_SIZE)), _MELLIN_CORE)
    angle = np.angle(_disc(_SIZE))
    # At harmonic 0, a frequency and its negative have the same magnitude.
    pairs = [(k, v) for k in _MELLIN_HARMONICS for v in _MELLIN_FREQUENCIES if k or v >= 0]
    return _as_basis(
        [radius ** (_MELLIN_SIGMA - 2 - 1j * v) * np.exp(-1j * k * angle) for k, v in pairs]
    )
