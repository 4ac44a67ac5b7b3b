"""The text and pictures at a node, and the room that they take."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import ImageFont

from latticedb.draw.layout import NodeBox
from latticedb.draw.sketch import Node, Sketch

# matplotlib brings this font along, so that text shows on a machine that has none.
FONT_FILE = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
# These sizes are in pixels: of the font, a line of text, a node's radius and a picture's side.
FONT_SIZE = 11
LINE_HEIGHT = 13
RADIUS = 7
PICTURE_SIZE = 48
DESCENT = 3  # pixels from a line's baseline to its foot
OBJECT_COLOUR = "#1f2933"
NOTE_COLOUR = "#66727f"
ATTRIBUTE_COLOUR = "#1f66b3"
# These limit one label, so that no node crowds out the others.
MAX_LINES = 12
MAX_LETTERS = 48
_PADDING = 3  # pixels between a node and its labels, and around each
_PICTURES_PER_ROW = 3


class Text(NamedTuple):
    """A line of text whose top is at y.

    `side` is 0 if it is centred on x, 1 if it lies to the right of x, and -1 if to the left.
    """

    text: str
    x: float
    y: float
    colour: str
    side: int = 0

    @property
    def left(self) -> float:
        return self.x + (self.side - 1) * self.width / 2

    @property
    def anchor(self) -> float:
        """The x at which a renderer aligns the text, so that it stays in place in any font."""
        return self.x + self.side * _PADDING / 2

    @property
    def width(self) -> float:
        return text_width(self.text) + _PADDING


class NodePicture(NamedTuple):
    """A PNG that is fitted into a square. (x, y) is the middle of the square's upper side."""

    png: bytes
    x: float
    y: float


class Labels(NamedTuple):
    """A node's texts and pictures, positioned relative to its centre.

    Attributes stand above the node. Its support and its objects stand below.
    """

    texts: list[Text]
    pictures: list[NodePicture]

    @property
    def span(self) -> tuple[float, float]:
        """The leftmost and the rightmost x of the node with its labels."""
        lefts = [one.left for one in self.texts]
        lefts += [one.x - PICTURE_SIZE / 2 for one in self.pictures]
        rights = [one.left + one.width for one in self.texts]
        rights += [one.x + PICTURE_SIZE / 2 for one in self.pictures]
        return min([-RADIUS, *lefts]), max([RADIUS, *rights])

    @property
    def box(self) -> NodeBox:
        least = RADIUS + _PADDING
        above = max([least, *(-one.y for one in self.texts)])
        # Pictures need no term here, since each has its name below it.
        below = max([least, *(one.y + LINE_HEIGHT for one in self.texts)])
        return NodeBox(max(least, -self.span[0], self.span[1]), above, below, RADIUS)


def labels_of(sketch: Sketch) -> list[Labels]:
    names = (name for node in sketch.nodes for name in (*node.attributes, *node.objects))
    short = short_names(names, MAX_LETTERS)
    return [_labels(node, short, sketch.with_supports) for node in sketch.nodes]


def printable(text: str) -> str:
    """Replace with spaces the characters that XML cannot hold, such as control characters."""
    return "".join(
        " " if c < " " or "\ud800" <= c <= "\udfff" or c in "\ufffe\uffff" else c for c in text
    )


def short_names(names: Iterable[str], letters: int) -> dict[str, str]:
    """Shorten each name to `letters` letters, or to more if two would then look the same."""
    short = {name: _shortened(name, letters) for name in names}
    while True:
        times = Counter(short.values())
        alike = [name for name, shown in short.items() if times[shown] > 1 and shown != name]
        if not alike:
            return short
        letters += letters // 2
        short |= {name: _shortened(name, letters) for name in alike}


def text_width(text: str) -> float:
    return _font().getlength(text)


def label_lines(names: Sequence[str], most: int, kept: int, letters: int) -> list[str]:
    """A line for each name. Of more than `most`, the first `kept` and a count of the rest."""
    return _lines(names, most, kept, short_names(names, letters))


def _lines(names: Sequence[str], most: int, kept: int, short: Mapping[str, str]) -> list[str]:
    shown = names if len(names) <= most else names[:kept]
    lines = [printable(short[name]) for name in shown]
    return lines if shown is names else [*lines, f"and {len(names) - len(shown):,} more"]


def _labels(node: Node, short: Mapping[str, str], with_support: bool) -> Labels:
    above = _lines(node.attributes, MAX_LINES, MAX_LINES // 2, short)
    below = _lines(node.objects, MAX_LINES, MAX_LINES // 2, short)
    y = RADIUS + _PADDING
    texts = [
        Text(line, 0, -y - LINE_HEIGHT * (len(above) - at), ATTRIBUTE_COLOUR)
        for at, line in enumerate(above)
    ]
    if with_support:
        texts.append(Text(f"{node.support:,}", 0, y, NOTE_COLOUR))
        y += LINE_HEIGHT
    # If objects were left out, the last line counts them, and gets no picture.
    named = len(below) - 1 if len(below) < len(node.objects) else len(below)
    pictured = min(len(node.pictures), named)
    pictures = []
    for start in range(0, pictured, _PICTURES_PER_ROW):
        row = range(start, min(start + _PICTURES_PER_ROW, pictured))
        cell = max(PICTURE_SIZE, *(text_width(below[at]) for at in row)) + 2 * _PADDING
        for at in row:
            x = cell * (at - (row[0] + row[-1]) / 2)
            pictures.append(NodePicture(node.pictures[at], x, y))
            texts.append(Text(below[at], x, y + PICTURE_SIZE, OBJECT_COLOUR))
        y += PICTURE_SIZE + LINE_HEIGHT
    texts += [
        Text(line, 0, y + LINE_HEIGHT * at, OBJECT_COLOUR)
        for at, line in enumerate(below[pictured:])
    ]
    return Labels(texts, pictures)


def _shortened(name: str, letters: int) -> str:
    """Cut out the middle of a long name, since names often differ only in their last letters."""
    half = letters // 2
    return name if len(name) <= letters else f"{name[:half]}…{name[1 - half :]}"


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_FILE, FONT_SIZE)
