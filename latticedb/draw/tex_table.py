"""A cross table as LaTeX. The file compiles alone, and can be `\\input` where TikZ is loaded."""

from latticedb.draw.tikz import inline_text
from latticedb.errors import LimitError
from latticedb.fca.cross_table import CellSign, CrossTable

# TeX cannot measure a box of more than 5.7 m, and its memory holds only so many cells.
_MAX_ROWS = 800
_MAX_CELLS = 10_000
_SIGNS = {
    CellSign.BLANK: "",
    CellSign.CROSS: r"$\times$",
    CellSign.DOWN: r"$\swarrow$",
    CellSign.UP: r"$\nearrow$",
    CellSign.DOUBLE: r"\rlap{$\swarrow$}$\nearrow$",
}
# Alone, the table is set in a box, and the page is cut to fit that.
_OPENING = r"""% A formal context. Compile this file, or \input it after \usepackage{tikz}.
\ifdefined\tikzpicture\let\latticedbend\relax\else
\documentclass{article}
\usepackage{tikz}
\def\latticedbend{\egroup
  \paperwidth=\dimexpr\wd0+8pt\relax \paperheight=\dimexpr\ht0+\dp0+8pt\relax
  \ifdefined\pdfpagewidth \pdfpagewidth=\paperwidth \pdfpageheight=\paperheight \fi
  \ifdefined\pagewidth \pagewidth=\paperwidth \pageheight=\paperheight \fi
  \hoffset=\dimexpr4pt-1in\relax \voffset=\hoffset
  \shipout\box0 \end{document}}
\begin{document}\setbox0=\hbox\bgroup
\fi
"""


def to_tex(table: CrossTable) -> bytes:
    height, width = table.context.shape
    if height > _MAX_ROWS or width > _MAX_ROWS or height * width > _MAX_CELLS:
        raise LimitError(
            f"A table of {height:,} × {width:,} is too large for LaTeX, which takes {_MAX_ROWS} "
            f"rows or columns and {_MAX_CELLS:,} cells. Write it as .csv."
        )
    heads = (rf"\rotatebox{{90}}{{{inline_text(name)}~}}" for name in table.context.attributes)
    lines = [
        r"{\setlength{\tabcolsep}{3pt}%",
        rf"\begin{{tabular}}{{|l||{'c|' * width}}}",
        r"\hline",
        "\n  & ".join(["", *heads]).lstrip("\n") + r" \\ \hline\hline",
    ]
    for name, marks in table.rows():
        # The braces keep a name that starts with [ or * from being read as an option of \\.
        cells = [f"{{{inline_text(name)}}}", *(_SIGNS[mark] for mark in marks)]
        lines.append(" & ".join(cells) + r" \\ \hline")
    lines += [r"\end{tabular}}%", r"\latticedbend", ""]
    return (_OPENING + "\n".join(lines)).encode()
