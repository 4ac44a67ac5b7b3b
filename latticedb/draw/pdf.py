"""A scene as a PDF of one page, with its fonts embedded and its text selectable."""

import io

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Rectangle, Wedge

from latticedb.draw.fonts import font_for
from latticedb.draw.labels import (
    ATTRIBUTE_COLOUR,
    DESCENT,
    FONT_SIZE,
    LINE_HEIGHT,
    OBJECT_COLOUR,
    PICTURE_SIZE,
    RADIUS,
)
from latticedb.draw.scene import (
    BACKDROP_OPACITY,
    HIGHLIGHT_COLOUR,
    HIGHLIGHT_WIDTH,
    RIM_WIDTH,
    Placed,
    Scene,
    thumbnail,
)

_INCH = 72  # points
# By `Text.side`.
_ALIGNMENTS = {1: "left", 0: "center", -1: "right"}
# Type 42 embeds TrueType fonts, since journals refuse matplotlib's usual Type 3. A "$" in a name is
# text, not mathematics. These are laid over the defaults, so a user's matplotlibrc has no effect.
_STYLE = {"pdf.fonttype": 42, "text.parse_math": False}


def to_pdf(scene: Scene) -> bytes:
    with style.context(["default", _STYLE]):
        figure = Figure((scene.width * scene.points / _INCH, scene.height * scene.points / _INCH))
        axes = figure.add_axes((0, 0, 1, 1))
        _draw(axes, scene)
        axes.set(xlim=(0, scene.width), ylim=(scene.height, 0))
        axes.set_axis_off()
        metadata = {"Title": scene.title, "Creator": "LatticeDB", "CreationDate": None}
        figure.savefig(file := io.BytesIO(), format="pdf", metadata=metadata)
    return file.getvalue()


def _draw(axes: Axes, scene: Scene) -> None:
    for colour, width, lines in scene.strokes:
        ends = [(line[:2], line[2:]) for line in lines]
        axes.add_collection(LineCollection(ends, colors=colour, lw=width * scene.points, zorder=1))
    for picture in scene.pictures:
        left = picture.x - PICTURE_SIZE / 2
        square = (left, left + PICTURE_SIZE, picture.y + PICTURE_SIZE, picture.y)
        pixels = thumbnail(picture).convert("RGB")
        axes.imshow(pixels, extent=square, aspect="auto", interpolation="none", zorder=2)
    patches: list[Patch] = []
    for text in scene.texts:
        corner = (text.left, text.y)
        patches.append(
            Rectangle(corner, text.width, LINE_HEIGHT, fc="white", lw=0, alpha=BACKDROP_OPACITY)
        )
        font = font_for(text.text, FONT_SIZE * scene.points)
        at = (text.anchor, text.y + LINE_HEIGHT - DESCENT)
        align = _ALIGNMENTS[text.side]
        axes.text(*at, text.text, color=text.colour, font=font, ha=align, zorder=4)
    patches += [patch for placed in scene.nodes for patch in _node(placed, scene.points)]
    axes.add_collection(PatchCollection(patches, match_original=True, zorder=3))


def _node(placed: Placed, points: float) -> list[Patch]:
    """Return a node's disc. Its upper half is filled for attributes, and its lower for objects."""
    node = placed.node
    centre = (placed.x, placed.y)
    patches: list[Patch] = []
    if node.marked:
        patches.append(Circle(centre, RADIUS + HIGHLIGHT_WIDTH, fc=HIGHLIGHT_COLOUR))
    patches.append(Circle(centre, RADIUS, fc="white"))
    for names, start, colour in (
        (node.attributes, 180, ATTRIBUTE_COLOUR),
        (node.objects, 0, OBJECT_COLOUR),
    ):
        if names:
            patches.append(Wedge(centre, RADIUS, start, start + 180, fc=colour))
    rim = "white" if node.marked else OBJECT_COLOUR
    return [*patches, Circle(centre, RADIUS, fill=False, ec=rim, lw=RIM_WIDTH * points)]
