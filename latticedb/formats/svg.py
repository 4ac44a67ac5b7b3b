"""SVG drawings, rendered from the file's own content alone."""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from latticedb.errors import InputError
from latticedb.formats.bounded import allow_pixels, run_bounded
from latticedb.formats.limits import check_pixels
from latticedb.formats.markup import parse_xml
from latticedb.formats.pdf_reading.rendering import DPI
from latticedb.messages import quoted

_NAMESPACE = "http://www.w3.org/2000/svg"
_CSS_DPI = 96  # CSS defines an inch as this many pixels
_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72, "pc": 6}
_LENGTH = re.compile(r"\+?(\d{0,20}\.?\d{1,20}(?:e[+-]?\d\d?)?)(in|cm|mm|pt|pc|px|)")
# For each element that can link, how a link starts that stays within the file.
_EMBEDDED_LINKS = {"image": "data:[^,]*,", "feImage": "data:[^,]*,|#", "use": "#"}
_LEAST_SIDE = 512  # pixels; a small icon is enlarged to this, so that its shape shows
_MOST_UNSTATED_SIDE = 8192  # pixels; the limit for a drawing that gives only a view box
# This font comes with Matplotlib. It stands in for any that a drawing names, so that every machine
# draws the same pixels.
_FONT = "DejaVu Sans"
_FONT_FILE = "DejaVuSans{}.ttf"
_STYLES = "", "-Bold", "-Oblique", "-BoldOblique"
_UNDRAWN_TEXT = "foreignObject", "flowRoot"


def svg_as_png(data: bytes) -> bytes:
    """Render an SVG file as a PNG file. Raise if it needs other files, or would lose text."""
    root = parse_xml(data)
    if _tag(root) != "svg":
        raise InputError("It is XML, but not an SVG drawing. Save it as SVG or PNG.")
    for element in root.iter():
        _check_links(element)
        _check_text(element)
        if "}" not in element.tag:  # copied out of a web page, where no namespace is needed
            element.tag = f"{{{_NAMESPACE}}}{element.tag}"
    width, height = _set_pixel_size(root)
    draw = partial(_draw, tostring(root, "unicode"), width, height, _font_files(root))
    return run_bounded(draw, len(data))


def _draw(svg: str, width: int, height: int, font_files: list[str]) -> bytes:
    """Render with resvg. This runs in the child process of `run_bounded`."""
    import resvg_py

    allow_pixels(width * height)
    try:
        return bytes(
            resvg_py.svg_to_bytes(
                svg_string=svg,
                width=width,
                height=height,
                dpi=_CSS_DPI,
                resources_dir=os.devnull,
                skip_system_fonts=True,
                font_files=font_files,
                font_family=_FONT,
                serif_family=_FONT,  # which also stands in for any font that resvg lacks
            )
        )
    except ValueError as error:
        raise InputError(f"The drawing cannot be rendered ({error}). Save it as PNG.") from error


def _tag(element: Element) -> str:
    """The element's name without its namespace."""
    return element.tag.rpartition("}")[2]


def _check_links(element: Element) -> None:
    """Refuse a link to anything outside the file."""
    if pattern := _EMBEDDED_LINKS.get(_tag(element)):
        for name, target in element.items():
            if name.rpartition("}")[2] == "href" and not re.match(pattern, target):
                raise InputError(f"It links to {quoted(target)}, which is not read. Embed that.")


def _check_text(parent: Element) -> None:
    """Refuse text that resvg cannot draw, unless a `switch` offers plain text in its place."""
    for element in parent:
        if _tag(element) in _UNDRAWN_TEXT and _tag(parent) != "switch" and _letters(element):
            raise InputError(
                f"Its text in a {_tag(element)} cannot be drawn. Save it as PDF or PNG."
            )


def _letters(element: Element) -> set[str]:
    letters = {letter for text in element.itertext() for letter in text if letter.isprintable()}
    return letters - {" "}


def _font_files(root: Element) -> list[str]:
    """Our font, and the machine's only for letters that ours lacks, such as Chinese."""
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font

    folder = Path(get_data_path(), "fonts", "ttf")
    files = [str(folder / _FONT_FILE.format(style)) for style in _STYLES]
    missing = {letter for e in root.iter() if _tag(e) == "text" for letter in _letters(e)}
    for file in chain(files[:1], _system_fonts()):
        font = FT2Font(file)
        if found := {letter for letter in missing if font.get_char_index(ord(letter))}:
            files.append(file)
        if not (missing := missing - found):
            return list(dict.fromkeys(files))
    raise InputError(
        f"No font here has {quoted(''.join(sorted(missing)))}. Turn its text into paths."
    )


def _system_fonts() -> Iterator[str]:
    from matplotlib import get_data_path
    from matplotlib.font_manager import fontManager

    # Among Matplotlib's own is one that has the same box for every letter of a script.
    files = {font.fname for font in fontManager.ttflist}
    yield from sorted(file for file in files if not Path(file).is_relative_to(get_data_path()))


def _set_pixel_size(root: Element) -> tuple[int, int]:
    """Size the drawing in pixels, and give the width and height that it will not exceed."""
    width = _pixels(root.get("width", ""))
    height = _pixels(root.get("height", ""))
    view_box = re.split(r"[\s,]+", root.get("viewBox", "").strip())  # x, y, width and height
    box = [_pixels(number) for number in view_box[2:]]
    has_view_box = len(box) == 2 and all(box)
    if not (width and height):
        shape = box if has_view_box else [1.0, 1.0]
        side = min(max(width, height) or max(shape), _MOST_UNSTATED_SIDE)
        width, height = (side * length / max(shape) for length in shape)
    zoom = max(1, _LEAST_SIDE / max(width, height))
    width = max(1, round(width * zoom))
    height = max(1, round(height * zoom))
    check_pixels(width, height)
    if has_view_box:  # resvg rounds a size before it zooms, which would squash a small drawing
        root.attrib.update(width=str(width), height=str(height))
    return width, height


def _pixels(length: str) -> float:
    """Convert a length to pixels, at `DPI` for units on paper. A relative or absent one is 0."""
    if not (match := _LENGTH.fullmatch(length.strip().lower())):
        return 0
    return float(match[1]) * DPI / _PER_INCH.get(match[2], DPI)
