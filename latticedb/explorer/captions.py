"""Captions, which say what sheet a review belongs to: its name, size and thumbnail.

A review itself knows only its file's digest, which changes whenever the file is saved again. The
caption lets such a file be recognised. It is a second note, which the reviews of format 2 lack
until their next verdict.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from latticedb.arrays import Pixels
from latticedb.database.client import Client
from latticedb.database.handover import CAPTIONS, REVIEWS
from latticedb.formats.colour import as_grey
from latticedb.formats.images import png_bytes, read_colours
from latticedb.images.cleaning import reduced
from latticedb.serialise import from_builtins, to_builtins

_THUMBNAIL_SIDE = 256  # pixels at most: too few to read, and enough to show a symbol that was added
_JPEG_NOISE = 5  # grey levels by which saving as JPEG may move a pixel of the thumbnail


@dataclass(frozen=True)
class Caption:
    """What is stored about a reviewed page. `size` is its width and height in pixels."""

    name: str
    size: tuple[int, int]
    look: bytes
    """The page's thumbnail, as a PNG file. This field's name is part of the stored format."""

    def has_name(self, name: str) -> bool:
        """Whether the file names match. Folders are ignored, as a saved file often moves."""
        return PurePosixPath(self.name).name.casefold() == PurePosixPath(name).name.casefold()

    def looks_like(self, other: "Caption") -> bool:
        """Whether the pages have the same size and, but for JPEG's noise, the same thumbnail."""
        if self.size != other.size:
            return False
        difference = read_colours(self.look).astype(int) - read_colours(other.look)
        return bool(np.abs(difference).max() <= _JPEG_NOISE)


def thumbnail_of(pixels: Pixels) -> bytes:
    """A grey thumbnail of the page, as a PNG file."""
    return png_bytes(as_grey(reduced(pixels, _THUMBNAIL_SIDE)))


def read_captions(client: Client, name: str) -> dict[str, Caption]:
    """The lattice's captions, each under the key of its review."""
    return {
        REVIEWS + key.removeprefix(CAPTIONS): from_builtins(Caption, note)
        for key, note in client.notes(name, CAPTIONS).items()
    }


def keep_caption(client: Client, name: str, review_key: str, caption: Caption) -> None:
    """Store a caption unless the review has one, so that a sheet keeps its first name."""
    key = CAPTIONS + review_key.removeprefix(REVIEWS)
    if key not in client.stored_notes(name, key).sound:
        client.change_note(name, key, lambda old: old or to_builtins(caption))
