"""Legend tables in many styles, drawn as PDF files, with what each row truly holds."""

import io
import textwrap
from dataclasses import dataclass

import cv2
import numpy as np
import pikepdf
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, PathPatch, Polygon, Rectangle
from matplotlib.textpath import TextPath

from latticedb.spotting.boxes import Box
from latticedb.spotting.sheets import open_page

NAMES = [
    *("Ceiling light", "Duplex outlet", "Smoke detector with sounder base", "Pump", "Gate valve"),
    *("Emergency light, wall mounted, with battery", "Heat detector", "Data outlet", "Fan"),
    *("Pressure gauge", "Manual call point", "Junction box above ceiling", "Fire damper"),
    *("Card reader", "Cold water main", "Thermostat", "Exit sign", "Floor drain with trap primer"),
    *("Motor starter", "Camera, fixed dome"),
]
PIXELS_PER_POINT = 300 / 72
SIDE = 800  # of the square page, in points


@dataclass(frozen=True)
class Style:
    """How a legend is laid out. Sizes are in points, and `wrap` is in characters."""

    rules: str = "grid"  # or "rows", "frame" or "none"
    text: str = "text"  # or "outlines" or "scan"
    turn: int = 0  # of the page, in degrees clockwise
    font: str = "DejaVu Sans"
    size: float = 8
    symbol: float = 1.8  # its side, in font sizes
    spacing: float = 0.8  # between rows, in font sizes
    wrap: int = 60
    capitals: bool = False
    centred: bool = False
    header: bool = False
    title: bool = False
    sections: bool = False
    codes: bool = False
    quantities: bool = False
    blocks: int = 1  # tables side by side
    symbols_on_right: bool = False

    @classmethod
    def random(cls, rng, text):
        def chance(share):
            return bool(rng.random() < share)

        return cls(
            str(rng.choice(["grid", "grid", "rows", "frame", "none"])),
            text,
            int(rng.choice([0, 0, 90, 180, 270])),
            str(rng.choice(["DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono", "STIXGeneral"])),
            rng.uniform(5, 9),
            rng.uniform(1.2, 3),
            rng.uniform(0.5, 1.5),
            int(rng.choice([22, 60])),
            capitals=chance(0.5),
            centred=chance(0.15),
            header=chance(0.5),
            title=chance(0.5),
            sections=chance(0.25),
            codes=chance(0.2),
            quantities=chance(0.25),
            blocks=1 + chance(0.3),
            symbols_on_right=chance(0.15),
        )


class LegendDrawing:
    """A page in points from its bottom left corner, with the middles of the symbols so far."""

    def __init__(self, style, shapes):
        self.style = style
        self.shapes = shapes
        self.middles = {}
        self.font = FontProperties(family=style.font, size=style.size)
        self.figure = Figure(figsize=(SIDE / 72, SIDE / 72))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, SIDE), ylim=(0, SIDE))
        self.axes.set_axis_off()

    def width_of(self, words):
        return TextPath((0, 0), words, prop=self.font).vertices[:, 0].max()

    def write(self, x, y, words, centred=False):
        """Write a line whose middle is at height y, as real text or as its letters' outlines."""
        corner = x - self.width_of(words) / 2 if centred else x, y - 0.35 * self.style.size
        if self.style.text == "text":
            self.axes.text(*corner, words, fontproperties=self.font)
        else:
            self.axes.add_artist(PathPatch(TextPath(corner, words, prop=self.font), lw=0, fc="k"))

    def line(self, xs, ys):
        self.axes.plot(xs, ys, color="black", lw=0.6)

    def table(self, names, widths, left, top):
        """Draw one table, and return its right edge and its bottom. `widths` is by column."""
        style = self.style
        edges = left + np.cumsum([0, *widths.values()])
        centres = dict(zip(widths, (edges[:-1] + edges[1:]) / 2, strict=True))
        rows = [("header", "DESCRIPTION")] * style.header
        for number, name in enumerate(names):
            rows += [("section", "POWER AND LIGHTING")] * (style.sections and number % 4 == 0)
            rows.append(("entry", name))
        y = top
        for kind, name in rows:
            tall = 1.2 * len(textwrap.wrap(name, style.wrap))
            height = style.size * (max(style.symbol * (kind == "entry"), tall) + style.spacing)
            if kind == "section":
                self.write(left + style.size / 2, y - height / 2, name)
            elif kind == "header":
                for column, x in centres.items():
                    self.write(x, y - height / 2, column, centred=True)
            else:
                self.entry(name, centres, widths["DESCRIPTION"], y - height / 2)
            if style.rules in ("grid", "rows"):
                self.line(edges[[0, -1]], [y - height] * 2)
            if style.rules == "grid" and kind != "section":
                self.line([edges[1:-1]] * 2, [y, y - height])
            y -= height
        if style.rules in ("grid", "frame"):
            self.line(edges[[0, -1, -1, 0, 0]], [top, top, y, y, top])
        return edges[-1], y

    def entry(self, name, centres, name_width, y):
        """Draw one row at height y. `centres` gives the x of the middle of each column."""
        style = self.style
        lines = textwrap.wrap(name, style.wrap)
        x = centres["DESCRIPTION"] - (0 if style.centred else name_width / 2 - 0.7 * style.size)
        for at, words in enumerate(lines):
            self.write(x, y + 1.2 * style.size * ((len(lines) - 1) / 2 - at), words, style.centred)
        number = len(self.middles)
        for column, words in (("REF", f"E{number}"), ("QTY", str(7 * number + 1))):
            if column in centres:
                self.write(centres[column], y, words, centred=True)
        draw_symbol(self.axes, self.write, self.shapes[number], centres["SYMBOL"], y, style)
        self.middles[name] = centres["SYMBOL"] * PIXELS_PER_POINT, (SIDE - y) * PIXELS_PER_POINT


def draw_legend(style, names, rng):
    """The file's bytes, the box around the table, and the middle of each name's symbol."""
    drawing = LegendDrawing(style, rng.permutation(len(names)).tolist())
    size = style.size
    names = [name.upper() if style.capitals else name for name in names]
    lines = [line for name in [*names, "DESCRIPTION"] for line in textwrap.wrap(name, style.wrap)]
    widths = {
        "SYMBOL": max(6, 3.2 * style.symbol) * size,
        "DESCRIPTION": max(map(drawing.width_of, lines)) + 1.5 * size,
    }
    if style.symbols_on_right:
        widths = dict(reversed(widths.items()))
    if style.codes:
        widths = {"REF": 4 * size} | widths
    if style.quantities:
        widths["QTY"] = 4 * size
    left = 30
    top = bottom = SIDE - 30
    if style.title:
        drawing.write(left + size, top - size, "ELECTRICAL SYMBOLS")
        top -= 2.2 * size
    for block in np.array_split(names, style.blocks):
        right, lowest = drawing.table(block.tolist(), widths, left, top)
        left = right + 2 * size
        bottom = min(bottom, lowest)
    middles = drawing.middles
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):
        drawing.figure.savefig(file, format="pdf")
    with pikepdf.open(file) as document:
        document.pages[0].Rotate = style.turn
        document.save(turned := io.BytesIO())
    content = turned.getvalue()
    corners = np.array([(24, 24), (left, SIDE - bottom + 6)]) * PIXELS_PER_POINT
    # Two corners of the table, and then the symbols' middles. All are turned with the page.
    points = np.vstack([corners, [*middles.values()]])
    for _ in range(style.turn // 90):
        points = np.column_stack([SIDE * PIXELS_PER_POINT - points[:, 1], points[:, 0]])
    if style.text == "scan":
        content, points = _scanned(open_page(content), points, rng)
    slack = 0.02 * np.ptp(points[:2], axis=0).max() * (style.text == "scan")
    box = Box.of([*points[:2].min(axis=0) - slack, *points[:2].max(axis=0) + slack])
    return content, box, dict(zip(middles, points[2:].tolist(), strict=True))


def draw_symbol(axes, write, shape, x, y, style):
    """Draw one of nine shapes about (x, y). `write` is as `LegendDrawing.write`."""
    r = style.symbol * style.size / 2
    pen = {"fill": False, "lw": 0.7, "color": ["black", "red", "blue"][shape % 3]}

    def line(xs, ys, **more):
        axes.plot(x + r * np.array(xs), y + r * np.array(ys), color=pen["color"], lw=0.7, **more)

    match shape % 9:
        case 0:  # a crossed circle
            axes.add_patch(Circle((x, y), r, **pen))
            line([-0.7, 0.7, 0, 0.7, -0.7], [-0.7, 0.7, 0, -0.7, 0.7])
        case 1:  # a box with letters in it
            axes.add_patch(Rectangle((x - 1.6 * r, y - r), 3.2 * r, 2 * r, **pen))
            write(x, y, "CR", centred=True)
        case 2:  # a bow tie
            line([-1, 1, 1, -1, -1], [-0.6, 0.6, -0.6, 0.6, -0.6])
        case 3:  # a solid triangle
            axes.add_patch(Polygon([(x - r, y - r), (x + r, y - r), (x, y + r)], color="black"))
        case 4:  # a dashed line
            line([-2.4, 2.4], [0, 0], dashes=(6, 3))
        case 5:  # in two parts, side by side
            for side in (-1, 1):
                line([1.5 * side, 0.25 * side, 0.25 * side, 0.25 * side], [0, 0, 1, -1])
        case 6:  # in three, one above another
            line([0, 0, -1, 1], [1, 0, 0, 0])
            line([-0.6, 0.6], [-0.45, -0.45])
            line([-0.3, 0.3], [-0.9, -0.9])
        case 7:  # a circle with letters beside it
            axes.add_patch(Circle((x, y), 0.7 * r, **pen))
            write(x + 0.9 * r, y - 0.2 * r, "WP")
        case 8:  # a circle around a dot
            axes.add_patch(Circle((x, y), r, **pen))
            axes.add_patch(Circle((x, y), r / 3, color="black"))


def _scanned(page, points, rng):
    """At 200 dpi: askew, blurred, on grainy paper, and saved as a JPEG."""
    side = len(page.pixels) * 2 // 3
    small = cv2.resize(page.pixels, (side, side), interpolation=cv2.INTER_AREA)
    points = points * 2 / 3
    matrix = cv2.getRotationMatrix2D(points[:2].mean(axis=0).tolist(), rng.uniform(-1.5, 1.5), 1)
    askew = cv2.GaussianBlur(
        cv2.warpAffine(small, matrix, (side, side), borderValue=255), (0, 0), 0.6
    )
    grainy = (20 + 0.85 * askew + rng.normal(0, 4, askew.shape)).clip(0, 255).astype(np.uint8)
    jpeg = cv2.imencode(".jpg", grainy, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    points[2:] = points[2:] @ matrix[:, :2].T + matrix[:, 2]
    return jpeg.tobytes(), points


def rightly_named(rows, middles):
    """The names of the rows that have their true name, and a box around their own symbol alone."""

    def holds(box, point):
        return box.x0 - 3 <= point[0] <= box.x1 + 3 and box.y0 - 3 <= point[1] <= box.y1 + 3

    return [
        row.name
        for row in rows
        if [name for name, point in middles.items() if holds(row.box, point)] == [row.name]
    ]
