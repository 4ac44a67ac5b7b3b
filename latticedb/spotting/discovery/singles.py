"""Finding symbols that occur once on each of several sheets.

The strokes that belong to no figure on their own sheets are laid side by side, and mined as if they
were one drawing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from latticedb.arrays import offsets_of
from latticedb.formats.strokes import Strokes
from latticedb.spotting.discovery.figures import Figure, figures_of
from latticedb.spotting.discovery.mining import PLOTTED
from latticedb.spotting.discovery.parts import LARGEST_PLOTTED

_SHEET_SPACING = 1e6  # pixels between the left edges of two sheets; far more than any is wide
_SAME_PLACE = 3.0  # pixels by which two boxes may differ, if sheets have them at the same place
_MOST_STROKES = 200_000  # of all sheets together


def limit_leftovers(leftovers: Strokes, sheets: int) -> Strokes:
    """Cut one sheet's leftover strokes down to its share of `_MOST_STROKES`.

    The last strokes are kept, because devices are drawn last, over the building.
    """
    return leftovers.take(np.arange(len(leftovers))[-(1 + _MOST_STROKES // sheets) :])


def shared_figures(leftovers: Mapping[int, Strokes], most: int) -> dict[int, list[Figure]]:
    """Find the `most` likeliest figures that repeat across sheets, but within none.

    Both `leftovers` and the result are keyed by the sheet's number. Each returned figure has one
    copy.
    """
    numbers = [number for number, strokes in leftovers.items() if len(strokes)]
    if len(numbers) < 2:
        return {}
    pool = _side_by_side([leftovers[number] for number in numbers])
    # These are the same strokes, moved back to the coordinates of their own sheets.
    lefts = np.rint(pool.points[:, :1] / _SHEET_SPACING) * _SHEET_SPACING
    in_place = replace(pool, points=pool.points - lefts * [1, 0])
    shared: list[dict[int, Figure]] = []
    for figure in figures_of(pool, PLOTTED, LARGEST_PLOTTED)[0]:
        sheet_indices = np.rint(figure.boxes[:, 0] / _SHEET_SPACING).astype(int)
        boxes = figure.boxes - _SHEET_SPACING * sheet_indices[:, None] * [1, 0, 1, 0]
        if len(set(sheet_indices.tolist())) < len(sheet_indices):
            continue  # It repeats within a sheet, so it was considered there.
        # A title block, a north arrow and the building are at the same place on several sheets.
        same_places = (abs(boxes[:, None] - boxes).max(axis=2) < _SAME_PLACE).sum(axis=1)
        if (same_places > 1).mean() > 0.5:
            continue
        shared.append(
            {
                numbers[sheet_index]: replace(
                    figure, strokes=in_place, bodies=figure.bodies[[row]], boxes=boxes[[row]]
                )
                for row, sheet_index in enumerate(sheet_indices.tolist())
            }
        )
    by_sheet = {
        number: [one[number] for one in shared[:most] if number in one] for number in numbers
    }
    return {number: figures for number, figures in by_sheet.items() if figures}


def _side_by_side(sheets: Sequence[Strokes]) -> Strokes:
    return Strokes(
        np.vstack(
            [one.points + np.array([_SHEET_SPACING * at, 0]) for at, one in enumerate(sheets)]
        ),
        offsets_of(np.concatenate([np.diff(one.offsets) for one in sheets]).tolist()),
        np.concatenate([one.widths for one in sheets]),
        np.concatenate([one.colours for one in sheets]),
        np.concatenate([one.filled for one in sheets]),
    )
