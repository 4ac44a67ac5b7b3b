"""The panel on a marked PDF with each class's colour and count, where the sheet is emptiest."""

import io
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from matplotlib.backends.backend_pdf import FigureCanvasPdf
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D

from latticedb.arrays import Floats
from latticedb.draw.fonts import font_for
from latticedb.draw.palette import Colour, hex_colour
from latticedb.errors import InputError
from latticedb.formats.colour import as_grey
from latticedb.formats.images import read_page, read_region
from latticedb.formats.pdf_annotations import Panel
from latticedb.images.cleaning import reduced
from latticedb.spotting.boxes import Box, sides
from latticedb.spotting.reports import Spotted, count_hits

# In points, before the panel is scaled to its sheet.
_FONT = 10
_ROW = 14
_PADDING = 6
_NUMBER = 48  # the width of a column of counts

_MOST_ROWS = 40  # in one column
_LONGEST_NAME = 48  # letters that are drawn; the annotation's text has them all
_ROWS_A_SIDE = 70  # rows of the usual size that would span the sheet's shorter side
_SMALLEST_ROW = 40  # pixels, which is 10 points; a sheet with no room for it gets smaller ones
_SHRINKING = 1, 0.8, 0.6, 0.45  # scales at which the panel is tried, in search of an empty place
_MAP_SIDE = 800  # pixels of the map of where a sheet has ink
_LEAST_CONTRAST = 6  # grey levels; a hairline is pale on so small a map
_MARGINS_A_SIDE = 50  # the unprinted margin is taken as the shorter side over this
_HIT_WEIGHT = 100  # covering a hit is this many times worse than covering other ink


class _Row(NamedTuple):
    name: str
    counts: Sequence[object]
    colour: Colour | None = None


def totals_panel(
    source: Path | bytes,
    index: int,
    sheet: Spotted,
    totals: Mapping[str, int] | None,
    colours: Mapping[str, Colour],
) -> Panel:
    """The panel for one page of a file. `totals` are those of its set, if it has other sheets."""
    own = count_hits(sheet.hits)
    columns = {"Count": own} if totals is None else {"Sheet": own, "All": totals}
    rows = [
        _Row(label, [counts.get(label, 0) for counts in columns.values()], colours[label])
        for label in totals or own
    ]
    rows.append(_Row("Total", [sum(counts.values()) for counts in columns.values()]))
    pdf, width, height = _drawn(_Row("Symbol", [*columns]), rows)
    suffix = "" if totals is None else " on this sheet, {} in all"
    lines = [f"{row.name}: {row.counts[0]}{suffix.format(row.counts[-1])}" for row in rows]
    box = _emptiest_box(_clutter(source, index, sheet), sheet, width, height)
    return Panel(box, pdf, "Legend", "\n".join(lines))


def _drawn(header: _Row, rows: Sequence[_Row]) -> tuple[bytes, float, float]:
    """The table as a PDF file, and its width and height in points."""
    names = [_shortened(row.name) for row in (header, *rows)]
    font = font_for("", _FONT)
    # Better an empty box for a letter than no marked file.
    with suppress(InputError):
        font = font_for("".join(names), _FONT)
    longest = max(text_to_path.get_text_width_height_descent(one, font, False)[0] for one in names)
    column_width = _ROW + longest + _NUMBER * len(header.counts) + 2 * _PADDING
    column_count = math.ceil(len(rows) / _MOST_ROWS)
    depth = math.ceil(len(rows) / column_count)
    width = column_count * column_width
    height = _ROW * (depth + 1) + 2 * _PADDING

    figure = Figure(
        (width / 72, height / 72), facecolor=(1, 1, 1, 0.85), edgecolor="black", linewidth=2
    )
    points = Affine2D().scale(1 / 72) + figure.dpi_scale_trans
    style: dict[str, Any] = {
        "font": font,
        "transform": points,
        "parse_math": False,
        "color": "black",
    }
    for column in range(column_count):
        left = column * column_width + _PADDING
        right = left + column_width - 2 * _PADDING
        for number, row in enumerate([header, *rows[column * depth : (column + 1) * depth]], 1):
            y = height - _PADDING - number * _ROW + (_ROW - _FONT)
            if row.colour:
                colour = hex_colour(row.colour)
                figure.add_artist(Rectangle((left, y - 1), 9, 9, color=colour, transform=points))
            figure.text(left + _ROW, y, _shortened(row.name), **style)
            for place, count in enumerate(reversed(row.counts)):
                figure.text(right - place * _NUMBER, y, str(count), ha="right", **style)
    file = io.BytesIO()
    FigureCanvasPdf(figure).print_pdf(file)  # type: ignore[no-untyped-call]
    return file.getvalue(), width, height


def _shortened(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def _clutter(source: Path | bytes, index: int, sheet: Spotted) -> Floats:
    """A small map of what it would cost to cover each part of the sheet."""
    zoom = min(1, _MAP_SIDE / max(sheet.width, sheet.height))
    small = read_region(source, index, (0, 0, sheet.width, sheet.height), zoom)
    if small is None:
        small = reduced(read_page(source, index), _MAP_SIDE)
    contrast = cv2.morphologyEx(as_grey(small), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    clutter = (contrast > _LEAST_CONTRAST).astype(np.float64)
    # Printers do not reach the edge.
    edge = min(clutter.shape) // _MARGINS_A_SIDE
    inner = clutter[edge : len(clutter) - edge, edge : clutter.shape[1] - edge]
    clutter = np.pad(inner, edge, constant_values=1)
    zoom = small.shape[1] / sheet.width
    for x0, y0, x1, y1 in np.rint(zoom * sides(sheet.excluded)).astype(int).tolist():
        cv2.rectangle(clutter, (x0, y0), (x1, y1), [1], thickness=3)
    for hit in sheet.hits:
        x0, y0, x1, y1 = (max(0, round(zoom * side)) for side in hit.box)
        clutter[y0 : y1 + 1, x0 : x1 + 1] = _HIT_WEIGHT
    return clutter


def _emptiest_box(clutter: Floats, sheet: Spotted, width: float, height: float) -> Box:
    """A box of this shape: the largest that covers nothing, or else the one that covers least."""
    zoom = clutter.shape[1] / sheet.width
    usual = max(_SMALLEST_ROW, min(sheet.width, sheet.height) / _ROWS_A_SIDE) / _ROW
    largest = min(usual, sheet.width / width, sheet.height / height)
    sums = cv2.integral(clutter)
    options = []
    for scale in np.multiply(_SHRINKING, largest).tolist():
        wide = min(math.ceil(width * scale * zoom), clutter.shape[1])
        high = min(math.ceil(height * scale * zoom), clutter.shape[0])
        # The clutter under every position of the box, from the summed-area table.
        costs = sums[high:, wide:] + sums[:-high, :-wide] - sums[high:, :-wide]
        costs -= sums[:-high, wide:]
        # Of equally empty places, the one nearest to the top right corner.
        rows, columns = np.nonzero(costs == costs.min())
        nearest = (rows - columns).argmin()
        x = columns[nearest] / zoom
        y = rows[nearest] / zoom
        box = Box(round(x), round(y), math.ceil(x + width * scale), math.ceil(y + height * scale))
        options.append((float(costs.min()), box))
    return min(options, key=lambda option: option[0])[1]
