"""The strokes of a vector drawing, as polylines in the page's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints, owners, select

_DOT_MASS = 1e-9
"""Added to the length of each segment, in pixels, so that a dot has a centre of mass too."""


@dataclass(frozen=True, eq=False)
class Strokes:
    """A stroke is what a pen draws without being lifted, or the outline of one filled area.

    Strokes are in drawing order. Stroke i is `points[offsets[i] : offsets[i + 1]]`, which is at
    least two points (x, y). Pixel (0, 0) spans from 0 to 1 on both axes.
    """

    points: Floats
    offsets: Ints
    widths: Floats
    """The pen's width in pixels. It is 0 for a fill that has no outline, and for a hairline."""
    colours: NDArray[np.uint8]
    """Red, green and blue of the pen, or of the fill if there is no outline."""
    filled: Bools

    @classmethod
    def of_lines(cls, points: Floats, offsets: Ints) -> Self:
        """Make black hairlines of these polylines."""
        widths = np.zeros(len(offsets) - 1)
        return cls(points, offsets, widths, np.zeros((len(widths), 3), np.uint8), widths > 0)

    @classmethod
    def none(cls) -> Self:
        return cls.of_lines(np.empty((0, 2)), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Ints) -> "Strokes":
        """The strokes with these indices, in that order."""
        offsets, items = select(self.offsets, rows)
        return Strokes(
            self.points[items], offsets, self.widths[rows], self.colours[rows], self.filled[rows]
        )

    def within(self, box: Sequence[float]) -> "Strokes":
        """The strokes that lie wholly in a box (x0, y0, x1, y1)."""
        is_inside = (self.boxes[:, :2] >= box[:2]) & (self.boxes[:, 2:] <= box[2:])
        return self.take(np.flatnonzero(is_inside.all(axis=1)))

    @cached_property
    def boxes(self) -> Floats:
        """The x0, y0, x1 and y1 of each stroke's points."""
        starts = self.offsets[:-1]
        low = np.minimum.reduceat(self.points, starts)
        return np.hstack([low, np.maximum.reduceat(self.points, starts)])

    @property
    def lengths(self) -> Floats:
        return self._moments[0]

    @property
    def centres(self) -> Floats:
        """Each stroke's centre of mass, as if it were a uniform wire."""
        return self._moments[1]

    @property
    def radii(self) -> Floats:
        """Radii of gyration. Like a stroke's length, they are the same in any turn or mirror."""
        return self._moments[2]

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """Each stroke's length, centre (x, y) and radius of gyration, in pixels."""
        starts = self.offsets[:-1]
        steps = np.diff(self.points, axis=0, append=self.points[-1:])
        steps[self.offsets[1:] - 1] = 0  # The pen is lifted there.
        segment_lengths = np.hypot(steps[:, 0], steps[:, 1])
        lengths = np.add.reduceat(segment_lengths, starts)
        masses = segment_lengths + _DOT_MASS
        totals = np.add.reduceat(masses, starts)
        middles = self.points + steps / 2
        centres = np.add.reduceat(middles * masses[:, None], starts) / totals[:, None]
        from_centre = middles - centres[owners(self.offsets)]
        squared_distances = from_centre[:, 0] ** 2 + from_centre[:, 1] ** 2
        # By the parallel axis theorem, with length² / 12 for a rod about its own middle.
        inertia = masses * (squared_distances + segment_lengths**2 / 12)
        return lengths, centres, np.sqrt(np.add.reduceat(inertia, starts) / totals)
