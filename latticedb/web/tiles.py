"""Pages that are being looked at, as pyramids of compressed tiles.

A drawing is mostly paper, so its tiles take a small part of its pixels' memory. Many people can
therefore look at different pages, each of which is drawn once, and a view costs only its own tiles.
"""

import threading
import zlib
from itertools import product

import numpy as np

from latticedb.arrays import Pixels
from latticedb.database.lru import LruCache
from latticedb.explorer.counting import HeldSheet
from latticedb.images.cleaning import reduced
from latticedb.spotting.boxes import Box

_TILE_SIDE = 256  # pixels a side
_HELD_BYTES = 400_000_000  # of all pages' tiles
# Averaging turns a thin line pale, so a reduced picture is darkened by this table.
_DARKER = (255 * np.linspace(0, 1, 256) ** 2).round().astype(np.uint8)


class _TiledPicture:
    """One level of a pyramid: a picture as compressed tiles, by their top left corners."""

    def __init__(self, pixels: Pixels) -> None:
        self.shape = pixels.shape
        self.tiles = {
            (top, left): zlib.compress(
                pixels[top : top + _TILE_SIDE, left : left + _TILE_SIDE].tobytes(), 1
            )
            for top, left in product(
                range(0, self.shape[0], _TILE_SIDE), range(0, self.shape[1], _TILE_SIDE)
            )
        }

    def part(self, box: Box) -> Pixels:
        tops = range(box.y0 - box.y0 % _TILE_SIDE, box.y1, _TILE_SIDE)
        lefts = range(box.x0 - box.x0 % _TILE_SIDE, box.x1, _TILE_SIDE)
        rows = [np.hstack([self._tile(top, left) for left in lefts]) for top in tops]
        return np.vstack(rows)[
            box.y0 - tops[0] : box.y1 - tops[0], box.x0 - lefts[0] : box.x1 - lefts[0]
        ]

    def _tile(self, top: int, left: int) -> Pixels:
        values = np.frombuffer(zlib.decompress(self.tiles[top, left]), np.uint8)
        return values.reshape(min(_TILE_SIDE, self.shape[0] - top), -1, *self.shape[2:])


class Pyramid:
    """A page at its own size, at half of it, at a quarter, and so on."""

    def __init__(self, pixels: Pixels) -> None:
        self.shape = pixels.shape
        self._levels = [_TiledPicture(pixels)]
        while max(pixels.shape) > _TILE_SIDE:
            pixels = reduced(pixels, max(pixels.shape) - 1)
            self._levels.append(_TiledPicture(pixels))
        self.bytes = sum(len(tile) for level in self._levels for tile in level.tiles.values())

    def region(self, box: Box, scale: float) -> Pixels:
        """A box on the page, from the smallest level that is at least `scale` times its size."""
        halvings = int(np.clip(-np.log2(scale), 0, len(self._levels) - 1))
        step = 2**halvings
        # The box is rounded outwards: -(-a // b) is a / b rounded up.
        small = Box(box.x0 // step, box.y0 // step, -(-box.x1 // step), -(-box.y1 // step))
        pixels = self._levels[halvings].part(small)
        return _DARKER[pixels] if halvings else pixels


class Pyramids:
    """The pyramids of the most recently viewed pages, up to a total size in bytes."""

    def __init__(self) -> None:
        self._held = LruCache[Pyramid](lambda held: sum(one.bytes for one in held) > _HELD_BYTES)
        self._making = threading.Lock()  # a page's thumbnails all come at once, and one draws it

    def of(self, sheet: HeldSheet) -> Pyramid:
        if pyramid := self._held.get(sheet.key):
            return pyramid
        with self._making:
            pyramid = self._held.get(sheet.key) or Pyramid(sheet.open().colours)
            self._held.put(sheet.key, pyramid)
        return pyramid
