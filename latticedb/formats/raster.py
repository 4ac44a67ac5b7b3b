"""Raster images of any depth, palette, transparency and orientation, as grey pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from latticedb.arrays import Grey
from latticedb.errors import InputError, LimitError
from latticedb.formats.limits import MAX_PIXELS, check_pixels

# Pillow knows more, among them PostScript, for which it would start another program.
_FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "PPM", "GIF", "WEBP", "AVIF", "JPEG2000"]
# A scanner's 12 bits come in 16, and floats run to 1 or to 255: white is the first of these
# that no pixel exceeds.
_WHITES = [1, 255, 1023, 4095, 16383, 65535]
_BAND = 512

# Pillow warns from half the size of an A0 sheet. Our own limit is checked instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def raster_pages(file: BinaryIO) -> Iterator[Grey]:
    for page in _page_numbers(file):
        yield _page(file, page)


def count_raster_pages(file: BinaryIO) -> int:
    return len(_page_numbers(file))


def grey_pixels(image: Image.Image) -> Grey:
    """The drawing in grey, on a background against which it shows."""
    if image.mode.startswith(("I", "F")):
        return _eight_bits(image)
    if not image.has_transparency_data:
        return np.array(image.getchannel("L") if image.mode == "LAB" else image.convert("L"))
    if image.mode not in {"RGBA", "LA"}:
        image = image.convert("RGBA")
    grey, alpha = image.convert("L"), image.getchannel("A")
    page = Image.new("L", image.size, 255)
    page.paste(ImageOps.invert(grey) if _is_light_ink(grey, alpha) else grey, mask=alpha)
    return np.array(page)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Image.Image]:
    try:
        with Image.open(file, formats=_FORMATS) as image:
            yield image
    except InputError:
        raise
    except UnidentifiedImageError as error:
        raise InputError("It is not an image in a known format. Save it as PNG.") from error
    except Image.DecompressionBombError as error:
        raise LimitError(
            f"It has more pixels than the limit of {MAX_PIXELS:,}. Scale it down or cut it up."
        ) from error
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files
        raise InputError(f"The image is damaged ({error}). Save or copy it again.") from error


def _page_numbers(file: BinaryIO) -> list[int]:
    """Only TIFF has pages. The further frames of other formats are animations or previews."""
    with _opened(file) as image:
        if not isinstance(image, TiffImagePlugin.TiffImageFile):
            return [0]
        thumbnails = [
            image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
            for _ in ImageSequence.Iterator(image)
        ]
        return [number for number, thumbnail in enumerate(thumbnails) if not thumbnail] or [0]


def _page(file: BinaryIO, number: int) -> Grey:
    # Opened for each page, so that Pillow's copy of the pixels is gone while the caller works.
    with _opened(file) as image:
        image.seek(number)
        check_pixels(*image.size)
        ImageOps.exif_transpose(image, in_place=True)
        return grey_pixels(image)


def _is_light_ink(grey: Image.Image, alpha: Image.Image) -> bool:
    """Whether the drawing was made for a dark background, and would vanish on a white one."""
    opacities = np.array(alpha.histogram())
    solid = np.flatnonzero(opacities)[-1] / 2
    tones = np.cumsum(grey.histogram(alpha.point(lambda opacity: 255 * (opacity > solid))))
    darkest = np.searchsorted(tones, tones[-1] / 1000, side="right")
    covered = tones[-1] / opacities.sum()
    # Faint pencil on paper with clear corners is light too, but covers most of the image.
    return bool((darkest >= 160 and covered < 0.5) or (darkest >= 240 and covered < 1))


def _eight_bits(image: Image.Image) -> Grey:
    pixels = np.asarray(image)
    if image.mode == "F":
        pixels = np.nan_to_num(pixels, posinf=0, neginf=0)
    black = min(0.0, float(pixels.min()))
    span = float(pixels.max()) - black
    white = next((white for white in _WHITES if span <= white), span)
    grey = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(grey), _BAND):  # in bands, or a sheet would take gigabytes as floats
        band = pixels[top : top + _BAND].astype(np.float64)
        grey[top : top + _BAND] = np.rint((band - black) * (255 / white))
    if "transparency" in image.info:
        grey[pixels == image.info["transparency"]] = 255
    return grey
