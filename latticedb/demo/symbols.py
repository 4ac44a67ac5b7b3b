"""Technical symbols drawn by LatticeDB itself. No two are alike under rotation or mirroring."""

from dataclasses import dataclass

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.errors import InputError

_OVERSAMPLING = 4  # symbols are drawn this much larger and then shrunk, which smooths their edges
_SIZE_PER_STROKE = 42  # by default, a picture of 128 pixels has strokes of about 3
_CANVAS_UNITS = 27  # the picture's side, in the units of `Polyline`


@dataclass(frozen=True, eq=False)
class Polyline:
    """Points in the square from -10 to 10, with y upwards."""

    points: Floats
    filled: bool = False


def _line(*coordinates: float) -> Polyline:
    return Polyline(np.array(coordinates, dtype=float).reshape(-1, 2))


def _polygon(*coordinates: float) -> Polyline:
    return _line(*coordinates, *coordinates[:2])


def _box(x0: float, y0: float, x1: float, y1: float) -> Polyline:
    return _polygon(x0, y0, x1, y0, x1, y1, x0, y1)


def _arc(x: float, y: float, radius: float, start: float = 0, end: float = 360) -> Polyline:
    """An arc around (x, y), between two angles in degrees. By default it is a whole circle."""
    angles = np.radians(np.linspace(start, end, 64))
    return Polyline(np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)]))


def _solid(outline: Polyline) -> Polyline:
    return Polyline(outline.points, filled=True)


def _leads(gap: float) -> tuple[Polyline, Polyline]:
    """The two wires of an electrical symbol, which end `gap` units from its centre."""
    return _line(-10, 0, -gap, 0), _line(gap, 0, 10, 0)


_WAVE = np.linspace(-5, 5, 48)
_BOW_TIE = _polygon(-9, -5, -9, 5, 9, -5, 9, 5)

_DRAWINGS: dict[str, tuple[Polyline, ...]] = {
    "ac-source": (
        _arc(0, 0, 8),
        Polyline(np.column_stack([_WAVE, -3 * np.sin(_WAVE * np.pi / 5)])),
    ),
    "amplifier": (
        _polygon(-6, -8, -6, 8, 7, 0),
        *(_line(-10, y, -6, y) for y in (-4, 4)),
        _line(7, 0, 10, 0),
    ),
    "and-gate": (
        _line(0, 6, -6, 6, -6, -6, 0, -6),
        _arc(0, 0, 6, -90, 90),
        *(_line(-10, y, -6, y) for y in (-3, 3)),
        _line(6, 0, 10, 0),
    ),
    "antenna": (_polygon(-7, 9, 7, 9, 0, 0), _line(0, 9, 0, -10)),
    "bath": (
        _box(-10, -5.5, 10, 5.5),
        _line(4.5, 3.5, -8, 3.5, -8, -3.5, 4.5, -3.5),
        _arc(4.5, 0, 3.5, -90, 90),
        _arc(-5.5, 0, 0.8),
    ),
    "battery": (
        *_leads(4.5),
        *(_line(x, -h, x, h) for x, h in ((-4.5, 8), (-1.5, 3.5), (1.5, 8), (4.5, 3.5))),
    ),
    "bed": (
        _box(-7, -10, 7, 10),
        _box(-5.5, 5, -1, 8.5),
        _box(1, 5, 5.5, 8.5),
        _line(-7, 3, 7, 3),
        _line(1, 3, 7, -3),
    ),
    "capacitor": (*_leads(2), _line(-2, -7, -2, 7), _line(2, -7, 2, 7)),
    "control-valve": (
        _polygon(-8, -9, -8, 0, 8, -9, 8, 0),
        _line(0, -4.5, 0, 4),
        _arc(0, 4, 5, 0, 180),
        _line(-5, 4, 5, 4),
    ),
    "cooker": (_box(-9, -9, 9, 9), *(_arc(x, y, 2.7) for x in (-4, 4) for y in (-4, 4))),
    "diode": (*_leads(4), _solid(_polygon(-4, -5, -4, 5, 4, 0)), _line(4, -5, 4, 5)),
    "door": (_line(9, -9, -9, -9, -9, 9), _arc(-9, -9, 18, 0, 90), _line(-7, -9, -7, 8.9)),
    "earth": (
        _line(0, 10, 0, 0),
        *(_line(-w, y, w, y) for y, w in ((0, 9), (-3.5, 5.5), (-7, 2))),
    ),
    "fan": (
        _arc(0, 0, 9),
        _solid(_polygon(0, 0, -2.5, 7, 2.5, 7)),
        _solid(_polygon(0, 0, -7.3, -1.3, -4.8, -5.7)),
        _solid(_polygon(0, 0, 7.3, -1.3, 4.8, -5.7)),
    ),
    "filter": (
        _polygon(-9, 0, 0, 9, 9, 0, 0, -9),
        *(_line(0, y, 0, y + 2.5) for y in (-6.5, -1.25, 4)),
    ),
    "fuse": (_box(-7, -3, 7, 3), _line(-10, 0, 10, 0)),
    "gate-valve": (_BOW_TIE,),
    "heat-exchanger": (_arc(0, 0, 8), _line(-10, 4, 4, 4, -2, 0, 4, -4, -10, -4)),
    "inductor": (*_leads(7.5), *(_arc(x, 0, 2.5, 0, 180) for x in (-5, 0, 5))),
    "lamp": (_arc(0, 0, 8), _line(-5.6, -5.6, 5.6, 5.6), _line(-5.6, 5.6, 5.6, -5.6)),
    "loudspeaker": (_box(-7, -4, -1, 4), _line(-1, 4, 6, 9.5, 6, -9.5, -1, -4)),
    "pump": (_arc(0, 0, 8), _polygon(-4, -6.9, -4, 6.9, 8, 0)),
    "resistor": (_line(-10, 0, -6, 0, -5, 3, -3, -3, -1, 3, 1, -3, 3, 3, 5, -3, 6, 0, 10, 0),),
    "socket": (_arc(0, -6, 8, 0, 180), _line(0, 2, 0, 9), _line(-8, 2, 8, 2)),
    "stairs": (_box(-6, -10, 6, 10), *(_line(-6, y, 6, y) for y in (-6, -2, 2, 6))),
    "switch": (*_leads(6.5), _arc(-5, 0, 1.5), _arc(5, 0, 1.5), _line(-3.8, 0.9, 5, 7)),
    "table": (
        _arc(0, 0, 6),
        *(_box(x, -2.5, x + 2.5, 2.5) for x in (-10, 7.5)),
        *(_box(-2.5, y, 2.5, y + 2.5) for y in (-10, 7.5)),
    ),
    "transformer": (_arc(-3.7, 0, 6), _arc(3.7, 0, 6)),
}

SYMBOLS = tuple(_DRAWINGS)


def symbol_strokes(name: str) -> tuple[Polyline, ...]:
    if name not in _DRAWINGS:
        raise InputError(f"There is no symbol {name!r}. Choose from: {', '.join(SYMBOLS)}.")
    return _DRAWINGS[name]


def draw_symbol(
    name: str, size: int = 128, *, angle: float = 0.0, stroke: float | None = None
) -> Grey:
    """Black on a white square, turned `angle` degrees anticlockwise; `stroke` is in pixels.

    The margin leaves room for any angle, so that turning a symbol does not change its scale.
    """
    side = size * _OVERSAMPLING
    width = max(1, round((size / _SIZE_PER_STROKE if stroke is None else stroke) * _OVERSAMPLING))
    cos = np.cos(np.radians(angle))
    sin = np.sin(np.radians(angle))
    to_pixels = np.array([[cos, -sin], [-sin, -cos]]) * side / _CANVAS_UNITS
    canvas = np.full((side, side), 255, np.uint8)
    for part in symbol_strokes(name):
        points = [np.rint(part.points @ to_pixels + (side - 1) / 2).astype(np.int32)]
        if part.filled:
            cv2.fillPoly(canvas, points, (0,))
        cv2.polylines(canvas, points, False, (0,), width)
    return np.asarray(cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA), np.uint8)
