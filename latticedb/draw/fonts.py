"""Fonts for formats that carry their letters' shapes, and so cannot leave them to the reader."""

from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from latticedb.errors import InputError

_OWN = "DejaVu Sans"  # matplotlib brings it along


def font_for(text: str, size: float) -> FontProperties:
    return FontProperties(family=[*dict.fromkeys([_OWN, *map(_family_with, text)])], size=size)


@cache
def _family_with(letter: str) -> str:
    """An empty box for each letter would make all names look alike, so that is an error."""
    # The Last Resort font has just such boxes, and the TeX fonts have their own encodings.
    others = {font.name for font in fontManager.ttflist if not font.name.startswith(("Last", "cm"))}
    for family in [_OWN, *sorted(others)]:
        if get_font(findfont(FontProperties(family=[family]))).get_char_index(ord(letter)):
            return family
    raise InputError(
        f"No font on this machine has {letter!r}, which a label needs. Draw an .svg file instead."
    )
