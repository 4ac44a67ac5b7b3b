"""Discovered classes as a sheet of thumbnails, and as the lattice of figures and their variants."""

import io
import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from latticedb.draw.labels import FONT_FILE
from latticedb.draw.picture import picture_bytes
from latticedb.draw.sketch import Node, sketch_lattice, without_empty_bottom
from latticedb.fca.context import Context
from latticedb.formats.images import png_bytes
from latticedb.spotting.discovery.search import DiscoveredClass

_COLUMNS = 8
_LETTERS_A_LINE = 20
# In pixels.
_CELL_WIDTH = 180
_CELL_HEIGHT = 200
_THUMBNAIL = 110
_THUMBNAIL_TOP = 12
_LINE = 18
_FONT_SIZE = 14
_BAND_MARGIN_X = 6  # at the two ends of a family's band
_BAND_MARGIN_Y = 4
_FAMILY_TINT = 230, 238, 250  # behind variants of one figure


def thumbnails(classes: Sequence[DiscoveredClass], counts: Counter[str]) -> bytes:
    """A PNG file of each class's example, name and count. A figure's variants share a band."""
    columns = min(_COLUMNS, len(classes))
    rows = math.ceil(len(classes) / columns)
    sheet = Image.new("RGB", (columns * _CELL_WIDTH, rows * _CELL_HEIGHT), "white")
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.truetype(FONT_FILE, _FONT_SIZE)
    families = [one.family for one in classes]
    for at, one in enumerate(classes):
        left = at % columns * _CELL_WIDTH
        top = at // columns * _CELL_HEIGHT
        if one.family is not None and families.count(one.family) > 1:
            start = left + _BAND_MARGIN_X * (one.family not in families[:at])
            end = left + _CELL_WIDTH - _BAND_MARGIN_X * (one.family not in families[at + 1 :])
            bottom = top + _CELL_HEIGHT - _BAND_MARGIN_Y
            pen.rectangle((start, top + _BAND_MARGIN_Y, end, bottom), _FAMILY_TINT)
        with Image.open(io.BytesIO(one.crops[0].image)) as example:
            small = ImageOps.contain(example.convert("RGB"), (_THUMBNAIL, _THUMBNAIL))
        middle = left + _CELL_WIDTH // 2
        inner_top = top + _THUMBNAIL_TOP
        sheet.paste(
            small, (middle - small.width // 2, inner_top + (_THUMBNAIL - small.height) // 2)
        )
        name = textwrap.wrap(one.label, _LETTERS_A_LINE, max_lines=2, placeholder="…")
        for line, text in enumerate([*name, f"× {counts[one.label]:,}"], 1):
            pen.text((middle, inner_top + _THUMBNAIL + line * _LINE), text, "black", font, "ms")
    return png_bytes(np.asarray(sheet))


def lattice_of_figures(classes: Sequence[DiscoveredClass], counts: Counter[str]) -> bytes:
    """An SVG file. Each figure is a concept below the top, and its variants are its successors."""
    outlines: dict[object, int] = {}
    intents = []
    for one in classes:
        number = outlines.setdefault(
            one.label if one.family is None else one.family, len(outlines) + 1
        )
        intents.append([f"outline {number}", *(f"{number}: {trait}" for trait in one.traits)])
    attributes = list(dict.fromkeys(name for intent in intents for name in intent))
    images = {f"{one.label} × {counts[one.label]:,}": one.crops[0].image for one in classes}
    crosses = [[name in intent for name in attributes] for intent in intents]
    sketch = without_empty_bottom(sketch_lattice(Context(crosses, images, attributes)))

    def pictured(node: Node) -> Node:
        return replace(node, pictures=tuple(images[name] for name in node.objects))

    return picture_bytes(replace(sketch, nodes=tuple(map(pictured, sketch.nodes))), ".svg")
