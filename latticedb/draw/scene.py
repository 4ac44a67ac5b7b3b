"""The second stage of drawing: a sketch with positions, which every file format draws alike.

Coordinates are in pixels from the top left.
"""

import io
from math import ceil
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from latticedb.draw.label_placement import move_off_edges
from latticedb.draw.labels import (
    LINE_HEIGHT,
    NOTE_COLOUR,
    PICTURE_SIZE,
    Labels,
    NodePicture,
    Text,
    labels_of,
    text_width,
)
from latticedb.draw.layout import place
from latticedb.draw.sketch import Node, Sketch
from latticedb.messages import counted
from latticedb.options import Layout

EDGE_COLOUR = "#7b8794"
HIGHLIGHT_COLOUR = "#d9560b"
# The widths in pixels of a node's outline, and of a marked edge or ring.
RIM_WIDTH = 1.2
HIGHLIGHT_WIDTH = 3.0
# The white behind a label is translucent, so that an edge can still be followed through it.
BACKDROP_OPACITY = 0.7
MARGIN = 16  # pixels
EDGE_WIDTH = 1.1  # pixels
_MANY_EDGES = 300  # from here on edges are thinner, or they would merge into a grey field
_THIN_EDGE_WIDTH = 0.6  # pixels
_POINTS_PER_PIXEL = 0.75  # as in CSS
_LARGEST_PAGE = 14_000  # points: PDF readers and TeX hold little more
_SHARPNESS = 3  # a picture's own pixels to each of the scene's: enough for print


class Placed(NamedTuple):
    """A node with the position of its centre, and its labels."""

    node: Node
    x: float
    y: float
    labels: Labels


class EdgeGroup(NamedTuple):
    """Edges of one colour and width. Each line is (x, y) of its upper end and then of its lower."""

    colour: str
    width: float
    lines: list[tuple[float, float, float, float]]


class Scene(NamedTuple):
    """Everything that a picture shows, with its size in pixels."""

    width: int
    height: int
    strokes: list[EdgeGroup]
    nodes: list[Placed]
    caption: Text | None
    title: str

    @property
    def texts(self) -> list[Text]:
        own = [
            text._replace(x=one.x + text.x, y=one.y + text.y)
            for one in self.nodes
            for text in one.labels.texts
        ]
        return [*own, self.caption] if self.caption else own

    @property
    def pictures(self) -> list[NodePicture]:
        return [
            NodePicture(png, one.x + x, one.y + y)
            for one in self.nodes
            for png, x, y in one.labels.pictures
        ]

    @property
    def points(self) -> float:
        """Points on paper for each pixel: 0.75 as in CSS, or fewer on a very large page."""
        return min(_POINTS_PER_PIXEL, _LARGEST_PAGE / max(self.width, self.height))


def arrange(sketch: Sketch, layout: Layout | None = None) -> Scene:
    """Lay out the sketch, place its labels, and centre it on a page with margins."""
    labels = labels_of(sketch)
    centres = place([one.box for one in labels], sketch.edges, layout)
    labels = move_off_edges(labels, centres, centres[np.array(sketch.edges, int).reshape(-1, 2)])
    spans = centres[:, :1] + [one.span for one in labels]
    heights = centres[:, 1:] + [(-one.box.above, one.box.below) for one in labels]
    width = ceil(max(np.ptp(spans), text_width(sketch.caption))) + 2 * MARGIN
    height = ceil(np.ptp(heights)) + 2 * MARGIN + (2 * LINE_HEIGHT if sketch.caption else 0)
    shift = [(width - spans.min() - spans.max()) / 2, MARGIN - heights.min()]
    # The shift is rounded so that the first node lands on a whole pixel.
    points = (centres - centres[0] + np.round(centres[0] + shift)).round(1).tolist()
    plain = EdgeGroup(
        EDGE_COLOUR, EDGE_WIDTH if len(sketch.edges) < _MANY_EDGES else _THIN_EDGE_WIDTH, []
    )
    marked = EdgeGroup(HIGHLIGHT_COLOUR, HIGHLIGHT_WIDTH, [])
    for parent, child in sketch.edges:
        on_path = sketch.nodes[parent].marked and sketch.nodes[child].marked
        (marked if on_path else plain).lines.append((*points[parent], *points[child]))
    nodes = [
        Placed(node, x, y, own)
        for node, (x, y), own in zip(sketch.nodes, points, labels, strict=True)
    ]
    caption = Text(sketch.caption, width / 2, height - MARGIN - LINE_HEIGHT, NOTE_COLOUR)
    title = f"Hasse diagram of {counted(len(nodes), 'concept')}"
    return Scene(width, height, [plain, marked], nodes, caption if sketch.caption else None, title)


def thumbnail(picture: NodePicture) -> Image.Image:
    """Return the picture as a grey square, padded with white."""
    size = _SHARPNESS * PICTURE_SIZE
    image = Image.open(io.BytesIO(picture.png), formats=["PNG"]).convert("L")
    return ImageOps.pad(image, (size, size), Image.Resampling.LANCZOS, color=255)
