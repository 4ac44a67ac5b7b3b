"""What printing and scanning do to a drawing. Images here are dark ink on white."""

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey


def kanungo(image: Grey, rng: np.random.Generator, level: float = 1.0) -> Grey:
    """Kanungo's degradation, in black and white: 0 is none, 1 a poor scan, 3 a very poor one.

    A pixel at distance d from the edge of the ink flips with probability α₀·exp(-α·d²) + η.
    A 2 × 2 closing then joins neighbouring flips, as toner does.
    """
    inked = (image < 128).astype(np.uint8)
    distance = np.maximum(*(cv2.distanceTransform(x, cv2.DIST_L2, 3) for x in (inked, 1 - inked)))
    chance = level * (0.25 * np.exp(-0.5 * np.minimum(distance, 10) ** 2) + 0.005)
    flipped = inked ^ (rng.random(image.shape, np.float32) < chance)
    square = np.ones((2, 2), np.uint8)
    # Opposite anchors keep an even-sized closing from moving the image.
    closed = cv2.erode(cv2.dilate(flipped, square, anchor=(0, 0)), square, anchor=(1, 1))
    return np.asarray(255 - 255 * closed, np.uint8)


def rotation(angle: float) -> Floats:
    """The matrix that turns image coordinates (x, y) by `angle` degrees anticlockwise."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.array([[cos, sin], [-sin, cos]])


def warped(image: Grey, linear: Floats) -> Grey:
    """The image under a 2 × 2 linear map of (x, y), on a canvas that holds all of it."""
    size = np.array(image.shape[::-1])
    canvas = np.ceil(np.abs(linear) @ size - 1e-6).astype(int)
    shift = (canvas - 1) / 2 - linear @ (size - 1) / 2
    affine = np.column_stack([linear, shift])
    return np.asarray(cv2.warpAffine(image, affine, canvas.tolist(), borderValue=(255,)), np.uint8)


def turned(image: Grey, angle: float, scale: float = 1.0) -> Grey:
    """The image turned by `angle` degrees anticlockwise, and scaled."""
    if scale < 1:
        # Averaging keeps the thin lines that a warp would step over.
        size = [max(1, round(side * scale)) for side in image.shape[::-1]]
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
    return warped(image, rotation(angle) * max(scale, 1))


def noisy_copy(image: Grey, rng: np.random.Generator, level: float = 1.0) -> Grey:
    """The image at any angle and at 75 to 130% of its size, under Kanungo noise."""
    return kanungo(turned(image, rng.uniform(0, 360), rng.uniform(0.75, 1.3)), rng, level)
