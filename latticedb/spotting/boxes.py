"""Rectangles on a sheet, in pixels from its top left corner. x1 and y1 lie just outside."""

from collections.abc import Sequence
from dataclasses import dataclass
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

    def holds_centre(self, other: "Box") -> bool:
        x, y = (other.x0 + other.x1) / 2, (other.y0 + other.y1) / 2
        return self.x0 <= x < self.x1 and self.y0 <= y < self.y1

    def within(self, shape: Sequence[int]) -> "Box":
        """The part that lies on an image of this height and width."""
        return Box(max(0, self.x0), max(0, self.y0), min(shape[1], self.x1), min(shape[0], self.y1))


@dataclass(frozen=True)
class Hit:
    """A symbol on a sheet."""

    label: str
    x0: int
    y0: int
    x1: int
    y1: int
    confidence: float = 1.0

    @property
    def box(self) -> Box:
        return Box(self.x0, self.y0, self.x1, self.y1)


def overlaps(these: Sequence[Box] | Floats, those: Sequence[Box] | Floats) -> Floats:
    """Intersection over union, for each of `these` (rows) with each of `those` (columns)."""
    a = np.asarray(these, dtype=np.float64).reshape(-1, 1, 4)
    b = np.asarray(those, dtype=np.float64).reshape(1, -1, 4)
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(min=0).prod(axis=2)
    areas = (a[..., 2:] - a[..., :2]).prod(axis=2) + (b[..., 2:] - b[..., :2]).prod(axis=2)
    return np.asarray(shared / np.maximum(areas - shared, 1))
