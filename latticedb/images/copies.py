"""Data augmentation: synthetic copies of an example, as if redrawn on a drawing and scanned.

A copy gets an elastic distortion, another pen width, an affine map, clutter and scanning noise.
Images here are dark ink on white. The ranges below are choices that trade variety against realism:
wider ones cover more drawings, but make similar classes overlap. A stored classifier's copies
depend on them, and on the order in which random numbers are drawn.
"""

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.images.cleaning import Ink

# A symbol is scaled to this many pixels first, so that pens and specks have one size for all.
_SIDE = 112
# Grey levels below this are ink.
_MID_GREY = 128
# The shares of the copies that get each treatment. They are under half, because most symbols on a
# drawing are aligned with its axes, stand alone and are well scanned.
_OBLIQUE_SHARE = 0.4
_CLUTTERED_SHARE = 0.4
_COARSE_SHARE = 0.2
_COARSE_OR_NOISY_SHARE = 0.45
# The share of the ink that must grow back after thinning. With less, a stroke has vanished.
_THINNING_KEEPS = 0.93
# The pixels that a copy's pen adds to each side of a stroke. One is drawn at random.
_PEN_CHANGES = (-1, 0, 0, 1, 1, 2)
# Standard deviations: of an upright copy's lean in degrees, and of each entry of its affine map.
_LEAN_DEGREES = 3
_AFFINE_DEVIATION = 0.05
# The elastic distortion moves a grid with this many knots a side. Their standard deviation is at
# most this share of the image's shorter side.
_KNOTS = 4
_MOST_DISTORTION = 0.03
# Pixels of paper that leave the distortion and a thicker pen some room.
_ROOM = 8
# A box is drawn around the grey levels below this, which include the pale rims of strokes.
_PALEST_INK = 200
# The range of a coarse copy's scale, and of a noisy copy's Kanungo level.
_COARSE_SCALES = (0.3, 0.6)
_NOISE_LEVELS = (0.3, 2)

# Ranges of whole numbers, without their upper ends: the pieces of clutter in a cluttered copy, and
# in pixels a box's margin, a wall's thickness and a pipe's.
_CLUTTER_COUNTS = (1, 3)
_BOX_MARGINS = (0, 6)
_WALL_WIDTHS = (1, 7)
_PIPE_WIDTHS = (2, 6)
# The shares of the clutter that are walls, and walls or corners. The rest are pipes.
_WALL_SHARE = 0.35
_WALL_OR_CORNER_SHARE = 0.65
# How far a neighbour's corner reaches along an edge and into the image, as shares of its sides.
_CORNER_LENGTHS = (0.2, 1)
_CORNER_DEPTHS = (0.05, 0.3)
# A pipe enters near the middle of an edge, with this standard deviation and no later than this, as
# shares of the edge. It is no longer than the image's side divided by the last number.
_PIPE_DEVIATION = 0.15
_LAST_PIPE_START = 0.95
_PIPE_LENGTH_DIVISOR = 5

# The parameters α₀, α and η of Kanungo's model, at level 1.
_EDGE_FLIP_CHANCE = 0.25
_FLIP_DECAY = 0.5
_UNIFORM_FLIP_CHANCE = 0.005
# Distances are capped at this many pixels, where the chance is nil, to avoid subnormal numbers.
_FARTHEST_FLIP = 10


def synthetic_copy(symbol: Ink, rng: np.random.Generator, *, turn: bool, mirror: bool) -> Grey:
    """A cropped symbol with another shape, pen and surroundings, as dark ink on white."""
    if mirror and rng.random() < 0.5:
        symbol = symbol[:, ::-1]
    image = _elastically_distorted(_enlarged(symbol), rng)
    image = _with_other_pen(image, rng)
    if turn:
        angle = rng.uniform(0, 360) if rng.random() < _OBLIQUE_SHARE else 90 * int(rng.integers(4))
    else:
        angle = rng.normal(0, _LEAN_DEGREES)
    linear = rotation(angle) @ (np.eye(2) + rng.normal(0, _AFFINE_DEVIATION, (2, 2)))
    image = _trimmed(warped(image, linear), rng)
    if rng.random() < _CLUTTERED_SHARE:
        _add_clutter(image, rng)
    image = np.pad(image, _SIDE // 8, constant_values=255)
    return _scanned(image, rng)


def noisy_copy(image: Grey, rng: np.random.Generator, level: float = 1.0) -> Grey:
    """The image at any angle and at 75 to 130% of its size, under Kanungo noise."""
    return kanungo(turned(image, rng.uniform(0, 360), rng.uniform(0.75, 1.3)), rng, level)


def kanungo(image: Grey, rng: np.random.Generator, level: float = 1.0) -> Grey:
    """Kanungo's degradation, in black and white: 0 is none, 1 a poor scan, 3 a very poor one.

    A pixel at distance d from the edge of the ink flips with probability α₀·exp(-α·d²) + η.
    A 2 × 2 closing then joins neighbouring flips, as toner does. See Kanungo, Haralick and
    Phillips (1993).
    """
    inked = (image < _MID_GREY).astype(np.uint8)
    distance = np.maximum(*(cv2.distanceTransform(x, cv2.DIST_L2, 3) for x in (inked, 1 - inked)))
    near_edge = np.exp(-_FLIP_DECAY * np.minimum(distance, _FARTHEST_FLIP) ** 2)
    chance = level * (_EDGE_FLIP_CHANCE * near_edge + _UNIFORM_FLIP_CHANCE)
    flipped = inked ^ (rng.random(image.shape, np.float32) < chance)
    square = np.ones((2, 2), np.uint8)
    # Opposite anchors keep an even-sized closing from moving the image.
    closed = cv2.erode(cv2.dilate(flipped, square, anchor=(0, 0)), square, anchor=(1, 1))
    return np.asarray(255 - 255 * closed, np.uint8)


def turned(image: Grey, angle: float, scale: float = 1.0) -> Grey:
    """The image turned by `angle` degrees anticlockwise, and scaled."""
    if scale < 1:
        # Averaging keeps the thin lines that a warp would step over.
        size = [max(1, round(side * scale)) for side in image.shape[::-1]]
        image = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
    return warped(image, rotation(angle) * max(scale, 1))


def warped(image: Grey, linear: Floats) -> Grey:
    """The image under a 2 × 2 linear map of (x, y), on a canvas that holds all of it."""
    size = np.array(image.shape[::-1])
    # Without the small subtraction, rounding would add a pixel to a quarter turn.
    canvas = np.ceil(np.abs(linear) @ size - 1e-6).astype(int)
    shift = (canvas - 1) / 2 - linear @ (size - 1) / 2
    affine = np.column_stack([linear, shift])
    return np.asarray(cv2.warpAffine(image, affine, canvas.tolist(), borderValue=(255,)), np.uint8)


def rotation(angle: float) -> Floats:
    """The matrix that turns image coordinates (x, y) by `angle` degrees anticlockwise."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return np.array([[cos, sin], [-sin, cos]])


def _enlarged(symbol: Ink) -> Grey:
    """The symbol at `_SIDE` pixels, as black ink on white."""
    size = [max(1, round(side * _SIDE / max(symbol.shape))) for side in symbol.shape[::-1]]
    method = cv2.INTER_AREA if max(symbol.shape) > _SIDE else cv2.INTER_LINEAR
    covered = cv2.resize(symbol, size, interpolation=method)
    image = np.rint(255 - 255 * covered / max(covered.max(), 0.01)).astype(np.uint8)
    return np.pad(image, _ROOM, constant_values=255)


def _elastically_distorted(image: Grey, rng: np.random.Generator) -> Grey:
    """The image under a smooth random displacement field, which imitates other handwriting."""
    height, width = image.shape
    deviation = rng.uniform(0, _MOST_DISTORTION) * min(height, width)
    knots = rng.normal(0, deviation, (_KNOTS, _KNOTS, 2)).astype(np.float32)
    field = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)
    x = field[..., 0] + np.arange(width, dtype=np.float32)
    y = field[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    return np.asarray(cv2.remap(image, x, y, cv2.INTER_LINEAR, borderValue=(255,)), np.uint8)


def _with_other_pen(image: Grey, rng: np.random.Generator) -> Grey:
    """The image with thicker strokes, or with thinner ones if none of them then vanishes."""
    pen = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
    change = rng.choice(_PEN_CHANGES)
    if change >= 0:
        return np.asarray(cv2.erode(image, pen, iterations=int(change)), np.uint8)
    thinner = np.asarray(cv2.dilate(image, pen), np.uint8)
    regrown = cv2.erode(thinner, pen)
    keeps_strokes = np.sum(regrown < _MID_GREY) > _THINNING_KEEPS * np.sum(image < _MID_GREY)
    return thinner if keeps_strokes else image


def _trimmed(image: Grey, rng: np.random.Generator) -> Grey:
    """Cut out as by a box drawn around the symbol, with a small uneven margin."""
    x, y, width, height = cv2.boundingRect((image < _PALEST_INK).view(np.uint8))
    if not width:
        return image
    margins = rng.integers(*_BOX_MARGINS, size=(2, 2))
    return np.pad(image[y : y + height, x : x + width], margins, constant_values=255)


def _add_clutter(image: Grey, rng: np.random.Generator) -> None:
    """Draw what a box around a symbol also catches: walls, pipes and bits of neighbours."""
    for _ in range(rng.integers(*_CLUTTER_COUNTS)):
        # This is a view, so drawing along its top draws along a random side of the image.
        side = np.rot90(image, int(rng.integers(4)))
        kind = rng.random()
        if kind < _WALL_SHARE:
            side[: rng.integers(*_WALL_WIDTHS)] = 0
        elif kind < _WALL_OR_CORNER_SHARE:
            _add_corner(side, rng)
        else:
            _add_pipe(side, rng)


def _add_corner(image: Grey, rng: np.random.Generator) -> None:
    """Draw a triangle at the top left, as the corner of a solid neighbour."""
    height, width = image.shape
    y, x = np.ogrid[:height, :width]
    length = rng.uniform(*_CORNER_LENGTHS)
    depth = rng.uniform(*_CORNER_DEPTHS)
    image[x / length / width + y / depth / height < 1] = 0


def _add_pipe(image: Grey, rng: np.random.Generator) -> None:
    """Draw a line down from the top edge until it meets the symbol."""
    height, width = image.shape
    start = int(np.clip(rng.normal(0.5, _PIPE_DEVIATION), 0, _LAST_PIPE_START) * width)
    pipe = image[:, start : start + rng.integers(*_PIPE_WIDTHS)]
    first_inked_row = np.argmax((pipe < _MID_GREY).any(axis=1))
    pipe[: min(first_inked_row, height // _PIPE_LENGTH_DIVISOR)] = 0


def _scanned(image: Grey, rng: np.random.Generator) -> Grey:
    """The image unchanged, at a low resolution or under Kanungo noise, chosen at random."""
    kind = rng.random()
    if kind < _COARSE_SHARE:
        scale = rng.uniform(*_COARSE_SCALES)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return np.asarray(small, np.uint8)
    if kind < _COARSE_OR_NOISY_SHARE:
        return kanungo(image, rng, rng.uniform(*_NOISE_LEVELS))
    return image
