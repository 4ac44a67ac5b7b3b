"""The lines of text at a node, and the room that they take."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import ImageFont

from latticedb.draw.layout import Box
from latticedb.draw.sketch import Node

# matplotlib brings this font along, so that text shows on a machine that has none.
FONT_FILE = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
FONT_SIZE, LINE, RADIUS = 11, 13, 7  # pixels
MAX_LINES, MAX_LETTERS = 12, 48  # of one label, so that no node crowds out the others


class Labels(NamedTuple):
    """Attributes stand above a node; its support, if shown, and its objects below."""

    attributes: list[str]
    support: list[str]
    objects: list[str]

    @property
    def box(self) -> Box:
        side = max(map(text_width, self.attributes + self.support + self.objects), default=0) / 2
        above, below = len(self.attributes), len(self.support) + len(self.objects)
        return Box(max(side + 2, RADIUS), RADIUS + 3 + LINE * above, RADIUS + 3 + LINE * below)


def label(node: Node, with_support: bool) -> Labels:
    support = [f"{node.support:,}"] if with_support else []
    return Labels(_lines(node.attributes), support, _lines(node.objects))


def printable(text: str) -> str:
    """XML has no way to hold most control characters."""
    return "".join(
        " " if c < " " or "\ud800" <= c <= "\udfff" or c in "\ufffe\uffff" else c for c in text
    )


def shortened(name: str, letters: int) -> str:
    """Both ends stay, since names often differ only in their last letters."""
    half = letters // 2
    return name if len(name) <= letters else f"{name[:half]}…{name[1 - half :]}"


def text_width(text: str) -> float:
    return _font().getlength(text)


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_FILE, FONT_SIZE)


def label_lines(names: Sequence[str], most: int, kept: int, letters: int) -> list[str]:
    """A line for each name. Of more than `most`, the first `kept` and a count of the rest."""
    shown = names if len(names) <= most else names[:kept]
    lines = [shortened(name, letters) for name in shown]
    return lines if shown is names else [*lines, f"and {len(names) - len(shown):,} more"]


def _lines(names: tuple[str, ...]) -> list[str]:
    return [*map(printable, label_lines(names, MAX_LINES, MAX_LINES // 2, MAX_LETTERS))]
