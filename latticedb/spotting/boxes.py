"""Rectangles on a sheet, in pixels from its top left corner. x1 and y1 lie just outside."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Floats
from latticedb.errors import InputError


class Box(NamedTuple):
    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def of(cls, sides: Sequence[int] | str) -> Self:
        """A box that a user gave, as four numbers or as the text `x0,y0,x1,y1`."""
        try:
            parts = sides.split(",") if isinstance(sides, str) else sides
            x0, y0, x1, y1 = (round(float(part)) for part in parts)
        except (TypeError, ValueError, OverflowError):
            x0 = y0 = x1 = y1 = 0
        if x0 >= x1 or y0 >= y1:
            raise InputError(
                f"{sides!r} is not a box. Give x0,y0,x1,y1 in pixels, with x0 < x1 and y0 < y1."
            )
        return cls(x0, y0, x1, y1)

    @classmethod
    def around(cls, points: Floats, pen_width: float) -> Self:
        """The box of what a pen this wide draws through these points."""
        low = points.min(axis=0) - pen_width / 2
        high = points.max(axis=0) + pen_width / 2
        # Points are measured from the middle of a pixel, and boxes from its corner.
        return cls(*(round(side + 0.5) for side in (*low.tolist(), *high.tolist())))

    def holds_centre(self, other: "Box") -> bool:
        x, y = (other.x0 + other.x1) / 2, (other.y0 + other.y1) / 2
        return self.x0 <= x < self.x1 and self.y0 <= y < self.y1

    def within(self, shape: Sequence[int]) -> "Box":
        """The part that lies on an image of this height and width."""
        return Box(max(0, self.x0), max(0, self.y0), min(shape[1], self.x1), min(shape[0], self.y1))


class HitStatus(StrEnum):
    COUNTED = "counted"
    DOUBTFUL = "doubtful"
    """Not counted, but worth a look."""


@dataclass(frozen=True)
class Hit:
    """A symbol on a sheet. `confidence` is the chance that it is one, and of this class."""

    label: str
    x0: int
    y0: int
    x1: int
    y1: int
    confidence: float = 1.0
    status: HitStatus = HitStatus.COUNTED
    text: str = ""
    """What a PDF's text layer has in or beside it."""
    colour: str = ""
    """The name of the colour in which it is drawn, such as "red" or "black"."""
    area: str = ""
    """The name of the smallest of the user's areas that holds its centre."""

    @property
    def counted(self) -> bool:
        return self.status == HitStatus.COUNTED

    @property
    def box(self) -> Box:
        return Box(self.x0, self.y0, self.x1, self.y1)


def logistic(log_odds: float) -> float:
    """The logistic function, from log odds to a probability, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2


def sides(boxes: Sequence[Box] | Floats) -> Floats:
    """The boxes as an n × 4 array of x0, y0, x1 and y1."""
    return np.asarray(boxes, dtype=np.float64).reshape(-1, 4)


def overlaps(these: Sequence[Box] | Floats, those: Sequence[Box] | Floats) -> Floats:
    """Intersection over union, for each of `these` (rows) with each of `those` (columns)."""
    return paired_overlaps(sides(these)[:, None], sides(those))


def paired_overlaps(these: Floats, those: Floats) -> Floats:
    """Intersection over union, for each pair of boxes at the same position."""
    shared, mine, theirs = _areas(these, those)
    return np.asarray(shared / np.maximum(mine + theirs - shared, 1))


def covered(box: Box | Floats, others: Sequence[Box] | Floats) -> Floats:
    """For each of the others, how much of the smaller of the two lies in the larger."""
    shared, mine, theirs = _areas(sides(np.asarray(box)), sides(others))
    return np.asarray(shared / np.maximum(np.minimum(mine, theirs), 1))


def _areas(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """The areas of the intersections, of the boxes `a`, and of the boxes `b`."""
    both = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    mine, theirs = ((box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (a, b))
    return both.clip(min=0).prod(axis=-1), mine, theirs
