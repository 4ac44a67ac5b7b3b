"""Trying a new example on its own sheet, to tell its user at once if it will not work."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.messages import some
from latticedb.spotting.boxes import Box, overlaps
from latticedb.spotting.evaluation import LEAST_OVERLAP
from latticedb.spotting.scoring.weighing import weigh
from latticedb.spotting.sheets import Page
from latticedb.spotting.template_matching import SheetSearch
from latticedb.spotting.templates.bank import TemplateBank
from latticedb.spotting.templates.selection import template_of

# A box marks no one place if it has this correlation with a shifted copy of itself.
_SELF_SIMILAR = 0.9
# The range of the shifts that are tried, as shares of the box's sides.
_NEAREST = 0.25
_FARTHEST = 0.6


class Trouble(Enum):
    NOT_FOUND = (
        "Not found on their own sheet, so their like may be missed: {}. "
        "Box a clear instance, whole, and at least 10 pixels across."
    )
    TOO_PLAIN = (
        "Too plain to tell from their surroundings, so their counts may be wrong: {}. "
        "Box more of the symbol, such as its outline or its letters, and review its hits."
    )

    def notice(self, names: Sequence[str]) -> str:
        return self.value.format(some(names))


def trouble_with(example: bytes, page: Page) -> Trouble | None:
    """What is wrong with an example that was cut from this page, if anything."""
    template = template_of("", example)
    if template is None or template.origin is None:
        return Trouble.NOT_FOUND
    x0, y0, x1, y1 = template.origin.box
    side = max(x1 - x0, y1 - y0)
    window = Box(x0 - side, y0 - side, x1 + side, y1 + side).within(page.shape)
    around = page.part(window)
    box = Box(x0 - window.x0, y0 - window.y0, x1 - window.x0, y1 - window.y0)
    if _matches_when_shifted(around.pixels, box):
        return Trouble.TOO_PLAIN
    # Told that it was cut from this part, the search keeps to the example's own size.
    origin = replace(template.origin, sheet=around.digest, legend=None)
    search = SheetSearch(TemplateBank([replace(template, origin=origin)]), around)
    found = [
        one.box
        for one in weigh(search.rendering, search.comparisons, search.scales)
        if one.log_odds > 0
    ]
    return None if (overlaps([box], found) >= LEAST_OVERLAP).any() else Trouble.NOT_FOUND


def _matches_when_shifted(pixels: Grey, box: Box) -> bool:
    """Whether the box shows much the same when it is moved, as along a line or over hatching."""
    inside = pixels[box.y0 : box.y1, box.x0 : box.x1]
    correlations = cv2.matchTemplate(pixels, inside, cv2.TM_CCOEFF_NORMED)
    rows, columns = np.nonzero(correlations > _SELF_SIMILAR)
    moves = np.maximum(abs(rows - box.y0) / len(inside), abs(columns - box.x0) / inside.shape[1])
    return bool(((moves >= _NEAREST) & (moves <= _FARTHEST)).any())
