"""Greedy non-maximum suppression: of the detections that claim the same ink, the best is kept.

The usual form compares boxes. This one also compares the ink that each detection accounts for. So
symbols that touch are each counted, and so is a symbol that stands inside another, while a part of
a symbol is not.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Protocol, TypeVar

from latticedb.arrays import Bools, Floats
from latticedb.spotting.boxes import Box

# The share of its ink that a claim may have in common with another. Neighbours may share one side,
# and a part of a symbol shares more.
_MAX_SHARED_INK = 0.42
# Above this intersection over union, two boxes hold the same symbol, whatever their ink.
_SAME_PLACE_IOU = 0.6
# Kept claims are filed in a grid of square cells, so that only near ones are compared.
_GRID_CELL_PIXELS = 128


class Claim(Protocol):
    """A detection, with the ink that it accounts for. Points are n × 2: x and y on the sheet."""

    @property
    def box(self) -> Box: ...

    @property
    def points(self) -> Floats:
        """Points of the sheet, spread evenly over the ink that it claims."""

    def covers(self, points: Floats) -> Bools:
        """Whether each of these points lies on that ink."""


AnyClaim = TypeVar("AnyClaim", bound=Claim)


def non_maximum_suppression(claims: Iterable[AnyClaim]) -> list[AnyClaim]:
    """Keep each claim that conflicts with no better one that was kept. Give the best first."""
    kept: list[AnyClaim] = []
    grid: dict[tuple[int, int], list[AnyClaim]] = defaultdict(list)
    for claim in claims:
        x0, y0, x1, y1 = (side // _GRID_CELL_PIXELS for side in claim.box)
        cells = [grid[cell] for cell in product(range(x0, x1 + 1), range(y0, y1 + 1))]
        if not any(conflict(claim, other) for cell in cells for other in cell):
            kept.append(claim)
            for cell in cells:
                cell.append(claim)
    return kept


def conflict(one: Claim, other: Claim) -> bool:
    """Whether two claims have nearly the same box, or too much of the same ink."""
    a = one.box
    b = other.box
    width = min(a.x1, b.x1) - max(a.x0, b.x0)
    height = min(a.y1, b.y1) - max(a.y0, b.y0)
    if width <= 0 or height <= 0:
        return False
    areas = (a.x1 - a.x0) * (a.y1 - a.y0) + (b.x1 - b.x0) * (b.y1 - b.y0)
    intersection = width * height
    union = areas - intersection
    return bool(
        intersection > _SAME_PLACE_IOU * union
        or other.covers(one.points).mean() > _MAX_SHARED_INK
        or one.covers(other.points).mean() > _MAX_SHARED_INK
    )
