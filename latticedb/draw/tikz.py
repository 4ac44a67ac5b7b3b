"""A scene as TikZ. The file compiles alone, and can be `\\input` where TikZ is loaded."""

import re

import numpy as np
from matplotlib.textpath import TextPath
from skimage.measure import approximate_polygon, find_contours

from latticedb.arrays import Floats
from latticedb.draw.fonts import font_for
from latticedb.draw.labels import (
    ATTRIBUTE_COLOUR,
    DESCENT,
    FONT_SIZE,
    LINE_HEIGHT,
    NOTE_COLOUR,
    OBJECT_COLOUR,
    PICTURE_SIZE,
    RADIUS,
    NodePicture,
    Text,
)
from latticedb.draw.scene import (
    BACKDROP_OPACITY,
    EDGE_COLOUR,
    HIGHLIGHT_COLOUR,
    HIGHLIGHT_WIDTH,
    RIM_WIDTH,
    Placed,
    Scene,
    thumbnail,
)

_COLOURS = {
    OBJECT_COLOUR: "object",
    ATTRIBUTE_COLOUR: "attribute",
    NOTE_COLOUR: "note",
    EDGE_COLOUR: "cover",
    HIGHLIGHT_COLOUR: "marked",
}
_ANCHORS = {1: "base west", 0: "base", -1: "base east"}
# These need no LaTeX package. Braces keep signs from joining into dashes and quotation marks.
_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"{{{sign}}}" for sign in "-'`,"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", '"': r"\texttt{\char34}"},
    **{"…": r"\dots{}", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$"},
}
# Text that pdfLaTeX can set without extra packages. Any other is drawn as outlines.
_TYPESET = re.compile(r"[ -~À-ÏÑ-Ýß-ïñ-öø-ýÿ…−≤≥]*")
_OUTLINE_SIZE = 100  # letters are traced large and then shrunk, or their curves would be coarse
_INLINE_EMS = 0.85  # the size at which traced letters look as large as those that TeX sets
_TRACING_TOLERANCE = 0.4  # pixels of a thumbnail by which its outline may stray

# In TeX points: the page is this much larger than the picture, so that the picture surely fits.
_PAGE_SLACK = 2
_TEXT_PADDING = 1.5  # pixels of backdrop around a label

_TEMPLATE = r"""% {title}. Compile this file, or \input it after \usepackage{{tikz}}.
\ifdefined\tikzpicture\let\latticedbend\relax\else
\documentclass{{article}}
\usepackage{{tikz}}
\usepackage[papersize={{{width:.0f}pt,{height:.0f}pt}}, margin=0pt]{{geometry}}
\def\latticedbend{{\end{{document}}}}
\begin{{document}}\noindent
\fi
\begin{{tikzpicture}}[x={points:.4f}pt, y=-{points:.4f}pt, even odd rule,
  name tag/.style={{inner sep={padding:.2f}pt, fill=white, fill opacity={backdrop},
    text opacity=1, font=\sffamily\fontsize{{{size:.2f}}}{{{size:.2f}}}\selectfont}}]
{body}
\end{{tikzpicture}}%
\latticedbend
"""


def to_tikz(scene: Scene) -> bytes:
    lines = [
        rf"\definecolor{{{name}}}{{HTML}}{{{colour[1:].upper()}}}"
        for colour, name in _COLOURS.items()
    ]
    lines.append(rf"\useasboundingbox (0,0) rectangle {_at(scene.width, scene.height)};")
    for colour, width, edges in scene.strokes:
        style = f"{_COLOURS[colour]}, line width={width * scene.points:.2f}pt"
        lines += [rf"\draw[{style}] {_at(*edge[:2])} -- {_at(*edge[2:])};" for edge in edges]
    lines += map(_picture, scene.pictures)
    lines += map(_text, scene.texts)
    lines += [line for placed in scene.nodes for line in _node(placed, scene.points)]
    return _TEMPLATE.format(
        title=scene.title,
        width=scene.width * scene.points + _PAGE_SLACK,
        height=scene.height * scene.points + _PAGE_SLACK,
        points=scene.points,
        padding=_TEXT_PADDING * scene.points,
        backdrop=BACKDROP_OPACITY,
        size=FONT_SIZE * scene.points,
        body="\n".join(lines),
    ).encode()


def _node(placed: Placed, points: float) -> list[str]:
    """Draw a node's disc. Its upper half is filled for attributes, and its lower for objects."""
    node, x, y, _ = placed
    disc = f"{_at(x, y)} circle[radius={RADIUS}]"
    lines = []
    if node.marked:
        lines.append(rf"\fill[marked] {_at(x, y)} circle[radius={RADIUS + HIGHLIGHT_WIDTH}];")
    lines.append(rf"\fill[white] {disc};")
    for names, end, colour in (
        (node.attributes, -180, ATTRIBUTE_COLOUR),
        (node.objects, 180, OBJECT_COLOUR),
    ):
        if names:
            lines.append(rf"\fill[{_COLOURS[colour]}] {_at(x + RADIUS, y)} arc(0:{end}:{RADIUS});")
    rim = "white" if node.marked else _COLOURS[OBJECT_COLOUR]
    return [*lines, rf"\draw[{rim}, line width={RIM_WIDTH * points:.2f}pt] {disc};"]


def _text(text: Text) -> str:
    """Letters that pdfLaTeX would stop at, such as Greek or phonetic ones, are drawn as shapes."""
    colour = _COLOURS[text.colour]
    baseline = text.y + LINE_HEIGHT - DESCENT
    if _TYPESET.fullmatch(text.text):
        style = f"name tag, anchor={_ANCHORS[text.side]}, text={colour}"
        return rf"\node[{style}] at {_at(text.x, baseline)} {{{_escaped(text.text)}}};"
    shapes = _shapes(text.text)
    scale = np.array([1, -1]) * FONT_SIZE / _OUTLINE_SIZE
    left = text.left + text.width / 2 - shapes.get_extents().intervalx.mean() * scale[0]
    outlines = [np.asarray(one) * scale + (left, baseline) for one in shapes.to_polygons()]
    corners = _at(text.left, text.y), _at(text.left + text.width, text.y + LINE_HEIGHT)
    backdrop = rf"\fill[white, opacity={BACKDROP_OPACITY}] {corners[0]} rectangle {corners[1]};"
    return f"{backdrop}\n{_filled(colour, outlines)}"


def inline_text(text: str) -> str:
    """A name for running text. As in a diagram, letters that pdfLaTeX lacks become shapes."""
    text = " ".join(text.split())
    if _TYPESET.fullmatch(text):
        return _escaped(text)
    outlines = [np.asarray(one) for one in _shapes(text).to_polygons()]
    unit = f"{_INLINE_EMS / _OUTLINE_SIZE:g}em"
    return (
        rf"\tikz[baseline=0pt, x={unit}, y={unit}, even odd rule]{{{_filled('black', outlines)}}}"
    )


def _escaped(text: str) -> str:
    return "".join(_ESCAPES.get(letter, letter) for letter in text)


def _shapes(text: str) -> TextPath:
    return TextPath((0, 0), text.replace("$", r"\$"), prop=font_for(text, _OUTLINE_SIZE))


def _picture(picture: NodePicture) -> str:
    """Draw a picture as traced outlines, since a TeX file cannot hold an image."""
    grey = np.asarray(thumbnail(picture), float)
    left = picture.x - PICTURE_SIZE / 2
    scale = PICTURE_SIZE / len(grey)
    # A white border closes the contours of ink that touches the edge. A contour's points are (row,
    # column) of pixel centres in the padded image, which the half pixel below corrects for.
    contours = find_contours(np.pad(grey, 1, constant_values=255), (grey.min() + grey.max()) / 2)
    outlines = [
        (approximate_polygon(one, _TRACING_TOLERANCE)[:, ::-1] - 0.5) * scale + (left, picture.y)
        for one in contours
    ]
    corners = _at(left, picture.y), _at(left + PICTURE_SIZE, picture.y + PICTURE_SIZE)
    return rf"\fill[white] {corners[0]} rectangle {corners[1]};" + "\n" + _filled("black", outlines)


def _filled(colour: str, outlines: list[Floats]) -> str:
    # A line for each outline, since TeX's input buffer is limited.
    paths = (" -- ".join(_at(x, y) for x, y in outline) + " -- cycle" for outline in outlines)
    return rf"\fill[{colour}] " + "\n  ".join(paths) + ";"


def _at(x: float, y: float) -> str:
    return f"({round(x, 2):.10g},{round(y, 2):.10g})"
