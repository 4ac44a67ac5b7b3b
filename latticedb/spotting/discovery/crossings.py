"""Where wires and walls run through a figure: strokes that are too long to be part of it."""

import cv2
import numpy as np

from latticedb.arrays import Bools, Floats, Grey
from latticedb.formats.strokes import Strokes
from latticedb.spotting.discovery.descriptors import Region
from latticedb.spotting.discovery.parts import are_grey, sizes_of

_CELL = 2  # pixels in the side of a cell of the maps
_TOO_LONG = 1.3  # times a figure's diameter; a larger stroke cannot be one of its own
_CODES_PER_DOUBLING = 8  # Sizes are told apart in steps of about 9%.
_FAR = 1e6  # pixels; coordinates and sizes are clipped to this, so that they fit their integers


class Crossings:
    """Two coarse maps of the page that hold the size of the largest stroke in each cell.

    The first map has all strokes, and the second only those that are not grey.
    """

    def __init__(self, strokes: Strokes, shape: tuple[int, int]) -> None:
        self._maps = np.zeros((2, shape[0] // _CELL + 1, shape[1] // _CELL + 1), np.uint8)
        codes = _size_code(sizes_of(strokes.boxes))
        cells = (strokes.points / _CELL).clip(-_FAR, _FAR).astype(np.int32)
        lines = np.split(cells, strokes.offsets[1:-1])
        is_grey = are_grey(strokes.colours)
        for code in np.unique(codes).tolist():
            for image, is_drawn in zip(self._maps, (True, ~is_grey), strict=True):
                rows = np.flatnonzero((codes == code) & is_drawn).tolist()
                cv2.polylines(image, [lines[row] for row in rows], False, (code,))

    def within(self, region: Region, is_coloured: bool) -> Bools:
        """Mark the pixels of the region's window that a much larger stroke runs through.

        For a coloured figure, grey strokes are ignored, since they do not disturb its descriptor.
        """
        left, top, side = region.window
        image = self._maps[int(is_coloured)]
        rows = (np.arange(top, top + side) // _CELL).clip(0, image.shape[0] - 1)
        columns = (np.arange(left, left + side) // _CELL).clip(0, image.shape[1] - 1)
        is_long = image[np.ix_(rows, columns)] > _size_code(np.array(_TOO_LONG * 2 * region.radius))
        return np.asarray(cv2.dilate(is_long.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)


def _size_code(sizes: Floats) -> Grey:
    """Sizes on a logarithmic scale that fits in a byte."""
    return np.asarray(_CODES_PER_DOUBLING * np.log2(sizes.clip(1, _FAR)), np.uint8)
