"""Polar shape descriptors, compared under rotation by circular cross-correlation.

A descriptor is the ink within a figure's convex hull, sampled on rings around its centre: a uint8
array of rings × angles. A rotation is then a shift along the rings, and one Fourier transform tries
all of them. Mirroring reverses the angles.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from latticedb.arrays import Bools, Floats, Grey, Ints

_RINGS = 16
_ANGLES = 72
_BLUR = 0.045  # the Gaussian's sigma as a share of the radius: about half the step along the rim
_LEAST_BLUR = 0.9  # pixels, which hides where a line falls between two of them
_RIM = 1.5  # pixels inside the pen of the hull, which its pale edge may reach
_FADE = 0.15  # of the radius; a sharp edge to the inside would cut lines now here and now there
_PALEST = 0.4  # of a figure's deepest ink; a paler interior is not stretched to full contrast
_INPAINT_RADIUS = 2  # pixels
_FRACTION_BITS = 4  # OpenCV draws at whole coordinates, unless they have bits for a fraction.
_DARK = 128  # a lighter grey is the background of a coloured figure

# The sample points in the unit disc, rings × angles, as complex numbers x + iy.
_POLAR_GRID = (
    (np.arange(_RINGS)[:, None] + 0.5) / _RINGS * np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)
)


@dataclass(frozen=True)
class Region:
    """Where a figure is: its convex hull, and the circle around that."""

    hull: NDArray[np.float32]
    centre: complex
    radius: float

    @classmethod
    def around(cls, points: Floats) -> Self:
        hull = cv2.convexHull(points.astype(np.float32))[:, 0]
        (x, y), radius = cv2.minEnclosingCircle(hull)
        return cls(np.asarray(hull, np.float32), complex(x, y), max(radius, 1.0))

    @cached_property
    def window(self) -> tuple[int, int, int]:
        """The left, the top and the side of a square that holds the circle, with room to blur."""
        half = int(1.2 * self.radius) + 4
        return int(self.centre.real) - half, int(self.centre.imag) - half, 2 * half + 1

    @cached_property
    def inset(self) -> NDArray[np.float32]:
        """How far inside the hull each pixel of the window is."""
        hull = self._drawn([self.hull.astype(np.float64)], [True])
        return np.asarray(
            cv2.distanceTransform((hull > 0.5).view(np.uint8), cv2.DIST_L2, 3), np.float32
        )

    def _drawn(self, lines: list[Floats], is_filled: list[bool]) -> NDArray[np.float32]:
        """The window, with these polylines drawn from 0 to 1."""
        left, top, side = self.window
        image = np.zeros((side, side), np.uint8)
        for line, fill in zip(lines, is_filled, strict=True):
            in_window = line - (left + 0.5, top + 0.5)
            points = np.rint(in_window * 2**_FRACTION_BITS).astype(np.int32)
            if fill:
                cv2.fillPoly(image, [points], (255,), cv2.LINE_AA, _FRACTION_BITS)
            cv2.polylines(image, [points], False, (255,), 1, cv2.LINE_AA, _FRACTION_BITS)
        return _to_unit_range(image)

    def describe_outline(self, lines: list[Floats], is_filled: list[bool]) -> Grey:
        """Return the descriptor of these polylines, drawn on an empty background."""
        rings = self._polar_samples(self._drawn(lines, is_filled))
        return _to_bytes(rings, float(rings.max()))

    def describe_interior(
        self, pixels: Grey, paper: Grey, is_coloured: bool, stroke_width: float, crossed: Bools
    ) -> Grey:
        """Return the descriptor of the sheet's pixels inside the figure's outline.

        `stroke_width` is the outline's width in pixels. `crossed` marks the pixels of the window
        that a wire covers, and these are inpainted from both sides.
        """
        left, top, side = self.window
        middle = (left + side // 2, top + side // 2)
        window = np.atleast_3d(cv2.getRectSubPix(pixels, (side, side), middle))
        # With the channels first, NumPy reduces over them many times as fast.
        channels = np.moveaxis(window, 2, 0).astype(np.float32, order="C")
        depth = np.abs(channels - paper[:, None, None])
        ink = depth.max(axis=0)
        if is_coloured:
            # Keep the colour's chroma and any dark ink, but not the grey of the background.
            greyness = depth.min(axis=0)
            ink = np.maximum(ink - greyness, 2 * (greyness - _DARK))
        if (wires := crossed & (self.inset > 0)).any():
            levels = ink.astype(np.uint8)
            inpainted = cv2.inpaint(levels, wires.view(np.uint8), _INPAINT_RADIUS, cv2.INPAINT_NS)
            ink = inpainted.astype(np.float32)
        inside = np.clip((self.inset - stroke_width / 2 - _RIM) / (_FADE * self.radius), 0, 1)
        rings = self._polar_samples(ink * inside)
        # Pale letters count as much as dark ones, but an empty inside stays empty.
        return _to_bytes(
            rings, max(float(rings.max()), _PALEST * float(self._polar_samples(ink).max()))
        )

    def _polar_samples(self, ink: NDArray[np.float32]) -> NDArray[np.float32]:
        """Rings × angles, from the ink of the window."""
        left, top, _ = self.window
        blurred = cv2.GaussianBlur(ink, (0, 0), max(_LEAST_BLUR, _BLUR * self.radius))
        samples = _POLAR_GRID * self.radius + self.centre - complex(left + 0.5, top + 0.5)
        x, y = samples.real.astype(np.float32), samples.imag.astype(np.float32)
        return np.asarray(cv2.remap(blurred, x, y, cv2.INTER_LINEAR), np.float32)


def _to_bytes(rings: NDArray[np.float32], deepest: float) -> Grey:
    return np.asarray(rings * (255 / max(deepest, 1e-6)), np.uint8)


def descriptor_distances(descriptor: Grey, others: Grey) -> Floats:
    """Return the distance, from 0 to 1, between one descriptor and each of the others.

    It is the greatest difference in ink, in the rotation and mirroring that fit best. The greatest
    difference notices one stroke of a letter, which a mean would not. Ink that is only displaced by
    one sample makes no difference, since rendering moves lines that far.
    """
    own = _to_unit_range(descriptor)
    poses = _to_unit_range(np.stack([others, others[..., ::-1]]))
    spectra = (np.fft.rfft(poses) * np.fft.rfft(own).conj()).sum(axis=2)
    turns = np.fft.irfft(spectra, _ANGLES).argmax(axis=2)
    angles = (np.arange(_ANGLES) + turns[..., None, None]) % _ANGLES
    turned = np.take_along_axis(poses, angles, axis=3)
    excess = np.maximum(turned - _dilated(own), own - _dilated(turned))
    return np.asarray(excess.max(axis=(2, 3)).min(axis=0), np.float64)


def _to_unit_range(levels: Grey) -> NDArray[np.float32]:
    return np.asarray(levels / np.float32(255), np.float32)


def _dilated(descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
    """The deepest ink within one ring and one angle of each sample."""
    along = np.maximum(
        descriptors, np.maximum(np.roll(descriptors, 1, axis=-1), np.roll(descriptors, -1, axis=-1))
    )
    spread = along.copy()
    np.maximum(spread[..., 1:, :], along[..., :-1, :], out=spread[..., 1:, :])
    np.maximum(spread[..., :-1, :], along[..., 1:, :], out=spread[..., :-1, :])
    return spread


def cluster_descriptors(descriptors: Grey, tolerance: float) -> Ints:
    """Give each descriptor a cluster number, by average linkage. The work is quadratic."""
    if len(descriptors) < 2 or descriptor_distances(descriptors[0], descriptors).max() <= tolerance:
        return np.zeros(len(descriptors), np.int64)
    distances = np.concatenate(
        [
            descriptor_distances(descriptor, descriptors[at:])
            for at, descriptor in enumerate(descriptors[:-1], 1)
        ]
    )
    return np.asarray(fcluster(linkage(distances.clip(min=0), "average"), tolerance, "distance"))
