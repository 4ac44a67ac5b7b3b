"""A scene as SVG, and that as PNG."""

import io
from base64 import b64encode
from math import sqrt
from xml.etree.ElementTree import Element, SubElement, tostring

import resvg_py

from latticedb.draw.labels import (
    ATTRIBUTE_COLOUR,
    DESCENT,
    FONT_FILE,
    FONT_SIZE,
    LINE_HEIGHT,
    OBJECT_COLOUR,
    PICTURE_SIZE,
    RADIUS,
    NodePicture,
    Text,
    printable,
)
from latticedb.draw.scene import (
    BACKDROP_OPACITY,
    HIGHLIGHT_COLOUR,
    HIGHLIGHT_WIDTH,
    RIM_WIDTH,
    Scene,
    thumbnail,
)
from latticedb.draw.sketch import Node

# A PNG is enlarged to be sharp on dense screens, but only up to 100 MB of pixels in memory.
_PNG_ZOOM = 2.0
_PNG_PIXELS = 25e6
_TOOLTIP_NAMES = 200  # more would not fit a screen


def to_png(scene: Scene) -> bytes:
    zoom = min(_PNG_ZOOM, sqrt(_PNG_PIXELS / (scene.width * scene.height)))
    return resvg_py.svg_to_bytes(to_svg(scene).decode(), zoom=zoom, font_files=[str(FONT_FILE)])


def to_svg(scene: Scene) -> bytes:
    """Write SVG. Styles are attributes, since a style sheet would leak into a notebook's page."""
    svg = _add(
        None,
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=scene.width,
        height=scene.height,
        viewBox=f"0 0 {scene.width} {scene.height}",
        font_family="DejaVu Sans, Verdana, sans-serif",
        font_size=FONT_SIZE,
        text_anchor="middle",
        role="img",
    )
    _add(svg, "title").text = scene.title
    _add(svg, "rect", width=scene.width, height=scene.height, fill="white")
    for stroke in scene.strokes:
        group = _add(svg, "g", stroke=stroke.colour, stroke_width=f"{stroke.width:g}")
        for x1, y1, x2, y2 in stroke.lines:
            _add(group, "line", x1=x1, y1=y1, x2=x2, y2=y2)
    for node, x, y, labels in scene.nodes:
        group = _add(svg, "g", transform=f"translate({x} {y})")
        for picture in labels.pictures:
            _draw_picture(group, picture)
        for text in labels.texts:
            _draw_text(group, text)
        _draw_node(group, node)
    if scene.caption:
        _draw_text(svg, scene.caption)
    return tostring(svg, "unicode").encode()


def _draw_node(group: Element, node: Node) -> None:
    """The upper half is filled where attributes are named, the lower half where objects are."""
    _add(group, "title").text = _tooltip(node)
    if node.marked:
        _add(group, "circle", r=RADIUS + HIGHLIGHT_WIDTH, fill=HIGHLIGHT_COLOUR)
    _add(group, "circle", r=RADIUS, fill="white")
    for names, sweep, colour in (
        (node.attributes, 1, ATTRIBUTE_COLOUR),
        (node.objects, 0, OBJECT_COLOUR),
    ):
        if names:
            half = f"M-{RADIUS} 0A{RADIUS} {RADIUS} 0 0 {sweep} {RADIUS} 0Z"
            _add(group, "path", d=half, fill=colour)
    rim = "white" if node.marked else OBJECT_COLOUR
    _add(group, "circle", r=RADIUS, fill="none", stroke=rim, stroke_width=RIM_WIDTH)


def _draw_text(group: Element, text: Text) -> None:
    left = round(text.left, 1)
    y = text.y
    width = round(text.width, 1)
    _add(
        group,
        "rect",
        x=left,
        y=y,
        width=width,
        height=LINE_HEIGHT,
        fill="white",
        opacity=BACKDROP_OPACITY,
    )
    line = _add(
        group, "text", x=round(text.anchor, 1), y=y + LINE_HEIGHT - DESCENT, fill=text.colour
    )
    line.text = text.text
    if text.side:
        line.set("text-anchor", "start" if text.side > 0 else "end")


def _draw_picture(group: Element, picture: NodePicture) -> None:
    thumbnail(picture).save(file := io.BytesIO(), "PNG")
    address = f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"
    x = round(picture.x - PICTURE_SIZE / 2, 1)
    _add(group, "image", x=x, y=picture.y, width=PICTURE_SIZE, height=PICTURE_SIZE, href=address)


def _tooltip(node: Node) -> str:
    lines = [f"Support {node.support:,}"]
    for names in filter(None, (node.attributes, node.objects)):
        rest = ", …" if len(names) > _TOOLTIP_NAMES else ""
        lines.append(printable(", ".join(names[:_TOOLTIP_NAMES])) + rest)
    return "\n".join(lines)


def _add(parent: Element | None, tag: str, **values: object) -> Element:
    attributes = {key.replace("_", "-"): str(value) for key, value in values.items()}
    return Element(tag, attributes) if parent is None else SubElement(parent, tag, attributes)
