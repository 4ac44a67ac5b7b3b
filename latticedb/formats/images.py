"""Image files as grey pixels."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from latticedb.arrays import Grey
from latticedb.errors import InputError
from latticedb.formats.samples import ImageSource

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"})


def read_image(source: ImageSource) -> Grey:
    if isinstance(source, np.ndarray):
        return source
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            return np.array(image.convert("L"))
    except OSError as error:
        raise InputError(f"Cannot read the image: {error}") from error


def read_pages(source: Path | bytes) -> Iterator[Grey]:
    yield read_image(source)


def png_bytes(pixels: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()
