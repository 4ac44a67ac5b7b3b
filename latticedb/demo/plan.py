"""A made-up electrical plan, as a vector PDF: devices over a grey building, and a legend."""

import io
import random
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pikepdf

from latticedb.arrays import Floats
from latticedb.demo.symbols import symbol_strokes
from latticedb.formats.pdf_reading.rendering import DPI
from latticedb.spotting.boxes import Box, Hit

Colour = tuple[float, float, float]

# In points, from the lower left corner.
_WIDTH = 720
_HEIGHT = 432
_ROOM_WIDTH = 120
_ROOM_HEIGHT = 170
_DEVICE_SIZE = 16
_LEGEND_LEFT = 552
_LEGEND_RIGHT = 696
_LEGEND_TOP = 396
_LEGEND_ROW_HEIGHT = 30

_PIXELS_PER_POINT = DPI / 72

_GREY = 0.65, 0.65, 0.65
_BLACK = 0.0, 0.0, 0.0
_BLUE = 0.0, 0.3, 0.8
_RED = 0.8, 0.1, 0.1
_GREEN = 0.0, 0.5, 0.2

# Each is a symbol's name, or the letter in a box.
DEVICES: dict[str, tuple[str, Colour]] = {
    "Ceiling light": ("lamp", _BLUE),
    "Socket": ("socket", _GREEN),
    "Smoke detector": ("S", _RED),
    "Heat detector": ("H", _RED),
    "Loudspeaker": ("loudspeaker", _RED),
    "Extractor fan": ("fan", _BLUE),
}

LEGEND = Box(2290, 140, 2910, 910)
"""Around the legend, in pixels."""


class Canvas:
    """A PDF page's content, in points from its lower left corner."""

    def __init__(self, width: float, height: float) -> None:
        self._size = width, height
        self._operations: list[str] = []

    def line(
        self, points: Floats | Sequence[Sequence[float]], colour: Colour, fill: bool = False
    ) -> None:
        start, *rest = (f"{x:.2f} {y:.2f}" for x, y in points)
        paint = " ".join(map(str, colour))
        path = f"{start} m " + "".join(f"{point} l " for point in rest)
        self._operations.append(f"{paint} RG {paint} rg {path}{'B' if fill else 'S'}")

    def box(self, x0: float, y0: float, x1: float, y1: float, colour: Colour) -> None:
        self.line([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)], colour)

    def text(self, words: str, x: float, y: float, size: float, colour: Colour = _BLACK) -> None:
        paint = " ".join(map(str, colour))
        self._operations.append(f"{paint} rg BT /F {size} Tf {x} {y} Td ({words}) Tj ET")

    def symbol(
        self,
        name: str,
        x: float,
        y: float,
        colour: Colour,
        size: float = _DEVICE_SIZE,
        angle: float = 0,
    ) -> Box:
        """Draw a symbol, or a box around a name of one letter. Returns its box in pixels."""
        if len(name) == 1:
            half = 0.4 * size
            self.box(x - half, y - half, x + half, y + half, colour)
            self.text(name, x - 0.2 * size, y - 0.21 * size, 0.6 * size, colour)
            points = np.array([(x - half, y - half), (x + half, y + half)])
        else:
            cosine = np.cos(np.radians(angle))
            sine = np.sin(np.radians(angle))
            # A symbol is drawn in a square of 20 units.
            turn = np.array([[cosine, sine], [-sine, cosine]]) * size / 20
            lines = [(part.points @ turn + (x, y), part.filled) for part in symbol_strokes(name)]
            for line, fill in lines:
                self.line(line, colour, fill)
            points = np.vstack([line for line, _ in lines])
        # In a picture, y runs downwards from the top.
        return Box.around((points * (1, -1) + (0, self._size[1])) * _PIXELS_PER_POINT, 2)

    def pdf(self) -> bytes:
        document = pikepdf.new()
        page = document.add_blank_page(page_size=self._size)
        names = pikepdf.Name
        font = pikepdf.Dictionary(Type=names.Font, Subtype=names.Type1, BaseFont=names.Helvetica)
        page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font))
        page.Contents = document.make_stream("\n".join(["0.5 w 1 j", *self._operations]).encode())
        file = io.BytesIO()
        document.save(file, deterministic_id=True)
        return file.getvalue()


def draw_plan() -> tuple[bytes, list[Hit]]:
    """The PDF file, and the devices on the plan. The legend lists one that the plan lacks."""
    canvas = Canvas(_WIDTH, _HEIGHT)
    rng = random.Random(0)
    rooms = [(36 + _ROOM_WIDTH * x, 46 + _ROOM_HEIGHT * y) for y in (1, 0) for x in range(4)]
    for number, (left, bottom) in enumerate(rooms, 101):
        canvas.box(left + 2, bottom + 2, left + _ROOM_WIDTH - 2, bottom + _ROOM_HEIGHT - 2, _GREY)
        canvas.text(f"ROOM {number}", left + 10, bottom + _ROOM_HEIGHT - 16, 7, _GREY)
    canvas.box(34, 44, 38 + 4 * _ROOM_WIDTH, 48 + 2 * _ROOM_HEIGHT, _GREY)

    truth = []

    def put(label: str, x: float, y: float, angle: float = 0) -> None:
        name, colour = DEVICES[label]
        truth.append(Hit(label, *canvas.symbol(name, x, y, colour, angle=angle)))

    for number, (left, bottom) in enumerate(rooms):
        x = left + rng.randrange(45, 75)
        heights = bottom + np.linspace(40, 135, 2 + number % 2).round() + rng.randrange(-8, 8)
        for y in heights:
            put("Ceiling light", x, y)
        for low, high in pairwise(heights):
            canvas.line([(x, low + 0.4 * _DEVICE_SIZE), (x, high - 0.4 * _DEVICE_SIZE)], _BLUE)
        put("Socket", left + 10, bottom + rng.randrange(30, 120), 90)
        put("Socket", left + _ROOM_WIDTH - 10, bottom + rng.randrange(30, 120), -90)
        detector = "Heat detector" if number % 3 == 0 else "Smoke detector"
        put(detector, left + rng.randrange(90, 105), bottom + rng.randrange(140, 155))
        if number % 2:
            put("Loudspeaker", left + rng.randrange(20, 100), bottom + 14, 90)
    _draw_legend(canvas)
    return canvas.pdf(), truth


def _draw_legend(canvas: Canvas) -> None:
    canvas.text("LEGEND", _LEGEND_LEFT, _LEGEND_TOP + 8, 10)
    for row, (label, (name, colour)) in enumerate(DEVICES.items()):
        top = _LEGEND_TOP - row * _LEGEND_ROW_HEIGHT
        canvas.box(_LEGEND_LEFT, top - _LEGEND_ROW_HEIGHT, _LEGEND_RIGHT, top, _BLACK)
        canvas.symbol(name, _LEGEND_LEFT + 18, top - _LEGEND_ROW_HEIGHT / 2, colour)
        canvas.text(label, _LEGEND_LEFT + 42, top - _LEGEND_ROW_HEIGHT / 2 - 3, 8)
