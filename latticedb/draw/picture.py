"""A sketch as SVG or PNG."""

from math import ceil, sqrt
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import resvg_py

from latticedb.draw.labels import (
    FONT_FILE,
    FONT_SIZE,
    LINE,
    RADIUS,
    Labels,
    label,
    printable,
    text_width,
)
from latticedb.draw.layout import place
from latticedb.draw.sketch import Node, Sketch
from latticedb.errors import InputError

MARGIN = 16  # pixels
_PNG_ZOOM, _PNG_PIXELS = 2.0, 25e6  # sharp on dense screens, but at most 100 MB in memory
_TOOLTIP_NAMES = 200  # more would not fit a screen
_MANY_EDGES = 300  # from here on edges are thinner, or they would merge into a grey field
_INK, _EDGE, _FAINT, _ATTRIBUTE, _MARK = "#1f2933", "#8d99a6", "#66727f", "#1f66b3", "#d9560b"


def picture_bytes(sketch: Sketch, suffix: str) -> bytes:
    """The content of a picture file whose name ends in `suffix`."""
    if suffix.lower() == ".svg":
        return to_svg(sketch).encode()
    if suffix.lower() == ".png":
        return to_png(sketch)
    raise InputError(f"A picture's name ends in .svg or .png, not in {suffix!r}.")


def to_png(sketch: Sketch) -> bytes:
    svg = _svg(sketch)
    area = float(svg.attrib["width"]) * float(svg.attrib["height"])
    zoom = min(_PNG_ZOOM, sqrt(_PNG_PIXELS / area))
    return resvg_py.svg_to_bytes(tostring(svg, "unicode"), zoom=zoom, font_files=[str(FONT_FILE)])


def to_svg(sketch: Sketch) -> str:
    """Styles are attributes, not a style sheet, which would leak into a notebook's page."""
    return tostring(_svg(sketch), "unicode")


def _svg(sketch: Sketch) -> Element:
    labels = [label(node, with_support=bool(sketch.caption)) for node in sketch.nodes]
    boxes = [one.box for one in labels]
    centres = place(boxes, sketch.edges)
    right, bottom = (centres + [(box.side, box.below) for box in boxes]).max(axis=0)
    width = ceil(max(right, text_width(sketch.caption))) + 2 * MARGIN
    height = ceil(bottom) + 2 * MARGIN + (2 * LINE if sketch.caption else 0)
    points = np.add(centres, [(width - right) / 2, MARGIN]).round(1).tolist()
    svg = _add(
        None,
        "svg",
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family="DejaVu Sans, Verdana, sans-serif",
        font_size=FONT_SIZE,
        text_anchor="middle",
        role="img",
    )
    _add(svg, "title").text = f"Hasse diagram of {len(sketch.nodes):,} concepts"
    _add(svg, "rect", width=width, height=height, fill="white")
    _draw_edges(svg, sketch, points)
    for node, its_labels, (x, y) in zip(sketch.nodes, labels, points, strict=True):
        group = _add(svg, "g", transform=f"translate({x} {y})")
        _draw_labels(group, its_labels)
        _draw_node(group, node)
    if sketch.caption:
        _add(svg, "text", x=width / 2, y=height - MARGIN, fill=_FAINT).text = sketch.caption
    return svg


def _draw_edges(svg: Element, sketch: Sketch, points: list[list[float]]) -> None:
    unmarked = _add(
        svg, "g", stroke=_EDGE, stroke_width=1.1 if len(sketch.edges) < _MANY_EDGES else 0.6
    )
    marked = _add(svg, "g", stroke=_MARK, stroke_width=3)
    for parent, child in sketch.edges:
        (x1, y1), (x2, y2) = points[parent], points[child]
        on_path = sketch.nodes[parent].marked and sketch.nodes[child].marked
        _add(marked if on_path else unmarked, "line", x1=x1, y1=y1, x2=x2, y2=y2)


def _draw_node(group: Element, node: Node) -> None:
    """The upper half is filled where attributes are named, the lower half where objects are."""
    _add(group, "title").text = _tooltip(node)
    if node.marked:
        _add(group, "circle", r=RADIUS + 3, fill=_MARK)
    _add(group, "circle", r=RADIUS, fill="white")
    for names, sweep, colour in (node.attributes, 1, _ATTRIBUTE), (node.objects, 0, _INK):
        if names:
            half = f"M-{RADIUS} 0A{RADIUS} {RADIUS} 0 0 {sweep} {RADIUS} 0Z"
            _add(group, "path", d=half, fill=colour)
    rim = "white" if node.marked else _INK
    _add(group, "circle", r=RADIUS, fill="none", stroke=rim, stroke_width=1.2)


def _draw_labels(group: Element, labels: Labels) -> None:
    below = [(text, _FAINT) for text in labels.support] + [(text, _INK) for text in labels.objects]
    for top, lines in (
        (-labels.box.above, [(text, _ATTRIBUTE) for text in labels.attributes]),
        (RADIUS + 3, below),
    ):
        for nth, (text, colour) in enumerate(lines):
            y, width = top + nth * LINE, ceil(text_width(text)) + 4
            _add(
                group,
                "rect",
                x=-width / 2,
                y=y,
                width=width,
                height=LINE,
                fill="white",
                opacity=0.8,
            )
            _add(group, "text", y=y + LINE - 3, fill=colour).text = text


def _tooltip(node: Node) -> str:
    lines = [f"Support {node.support:,}"]
    for names in filter(None, (node.attributes, node.objects)):
        rest = ", …" if len(names) > _TOOLTIP_NAMES else ""
        lines.append(printable(", ".join(names[:_TOOLTIP_NAMES])) + rest)
    return "\n".join(lines)


def _add(parent: Element | None, tag: str, **values: object) -> Element:
    attributes = {key.replace("_", "-"): str(value) for key, value in values.items()}
    return Element(tag, attributes) if parent is None else SubElement(parent, tag, attributes)
