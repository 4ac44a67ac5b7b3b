"""Images and sheets as grey pixels. The content decides the format, not the file's name."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from latticedb.arrays import Grey
from latticedb.errors import InputError
from latticedb.formats.disk import naming
from latticedb.formats.limits import MAX_XML_BYTES, check_pixels
from latticedb.formats.pdf import count_pdf_pages, pdf_page
from latticedb.formats.raster import count_raster_pages, grey_pixels, raster_page
from latticedb.formats.samples import ImageSource
from latticedb.formats.svg import svg_as_png

# HEIC cannot be read. It is listed so that a phone's photo is reported, not passed over.
IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".svg"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".jp2", ".heic", ".heif"}
)
_PDF = re.compile(rb"\s*%PDF")
_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff\0)?\s*<")


def read_image(source: ImageSource | str) -> Grey:
    """One image, upright: uint8, rows × columns, 0 for black."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    with _opened(source) as file:
        if (pages := _count_pages(file)) > 1:
            raise InputError(f"It has {pages} pages, not one symbol. Split it, or use `spot`.")
        return _page(file, 0)


def read_pages(source: Path | bytes | str) -> Iterator[Grey]:
    """Each page of a TIFF or PDF file in turn, or the one page of any other image."""
    for index in range(page_count(source)):
        yield read_page(source, index)


def read_page(source: Path | bytes | str, index: int) -> Grey:
    """One of the `page_count` pages, counted from 0."""
    with _opened(source) as file:
        if not 0 <= index < (pages := _count_pages(file)):
            raise InputError(f"It has no page {index + 1}. Choose from 1 to {pages}.")
        return _page(file, index)


def page_count(source: Path | bytes | str) -> int:
    with _opened(source) as file:
        return _count_pages(file)


def png_bytes(pixels: NDArray[np.uint8]) -> bytes:
    """A PNG file of grey (rows × columns), RGB or RGBA (rows × columns × 3 or 4) pixels."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


@contextmanager
def _opened(source: Path | bytes | str) -> Iterator[BinaryIO]:
    if isinstance(source, bytes):
        yield io.BytesIO(source)
    else:
        with naming(source), Path(source).open("rb") as file:
            yield file


def _starts_with(file: BinaryIO, signature: re.Pattern[bytes]) -> bool:
    file.seek(0)
    start = file.read(256)
    file.seek(0)
    return signature.match(start) is not None


def _count_pages(file: BinaryIO) -> int:
    if _starts_with(file, _PDF):
        return count_pdf_pages(file)
    return 1 if _starts_with(file, _XML) else count_raster_pages(file)


def _page(file: BinaryIO, index: int) -> Grey:
    if _starts_with(file, _PDF):
        return pdf_page(file, index)
    if _starts_with(file, _XML):
        file = io.BytesIO(svg_as_png(file.read(MAX_XML_BYTES + 1)))
    return raster_page(file, index)


def _from_array(pixels: NDArray[np.generic]) -> Grey:
    colour = pixels.ndim == 3 and pixels.shape[2] in {3, 4} and pixels.dtype == np.uint8
    if not pixels.size or pixels.dtype.kind not in "biuf" or not (pixels.ndim == 2 or colour):
        raise InputError(
            f"An array of {pixels.dtype} with shape {pixels.shape} is not an image. "
            "Give rows × columns of numbers, or uint8 RGB."
        )
    check_pixels(*pixels.shape[:2])
    if pixels.dtype == np.uint8 and not colour:
        return np.asarray(pixels, np.uint8)
    return grey_pixels(Image.fromarray(pixels if colour else pixels.astype(np.float32)))
