"""Raster images of any depth, palette, transparency and orientation, as grey pixels."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from latticedb.arrays import Floats, Grey
from latticedb.errors import InputError, LimitError
from latticedb.formats.limits import MAX_PIXELS, check_pixels

# Pillow knows more, among them PostScript, for which it would start another program.
_FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "PPM", "GIF", "WEBP", "AVIF", "JPEG2000"]
# A scanner's 12 bits come in 16, and floats run to 1 or to 255: white is the first of these
# that no pixel exceeds.
_WHITES = [1, 255, 1023, 4095, 16383, 65535]
_BAND = 512
_FAINT = 32
"""Below this opacity a pixel is a shadow or a fringe, and says nothing of the ink."""

# Pillow warns from half the size of an A0 sheet. Our own limit is checked instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def raster_page(file: BinaryIO, index: int) -> Grey:
    # Opened for each page, so that Pillow's copy of the pixels is gone while the caller works.
    with _opened(file) as image:
        image.seek(_frames(image)[index])
        check_pixels(*image.size)
        ImageOps.exif_transpose(image, in_place=True)
        return grey_pixels(_with_square_pixels(image))


def count_raster_pages(file: BinaryIO) -> int:
    with _opened(file) as image:
        return len(_frames(image))


def grey_pixels(image: Image.Image) -> Grey:
    """The drawing in grey, on a background against which it shows."""
    if image.mode.startswith(("I", "F")):
        return _eight_bits(image)
    if image.mode == "LAB":
        return _in_bands(image, lambda band: band.getchannel("L"))
    if image.has_transparency_data:
        return _in_bands(image, partial(_on_white, invert=_is_light_ink(image)))
    return _in_bands(image, lambda band: band.convert("L"))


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


def _frames(image: Image.Image) -> list[int]:
    """The frames that are pages. Outside TIFF, further frames are animations or previews."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return [0]
    thumbnails = [
        image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1 for _ in ImageSequence.Iterator(image)
    ]
    return [frame for frame, thumbnail in enumerate(thumbnails) if not thumbnail] or [0]


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """A fax has half as many rows to the inch as columns."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if image.format != "TIFF" or not 1.5 * down < across < 2.5 * down:
        return image
    size = image.width, round(image.height * across / down)
    check_pixels(*size)
    return image.resize(size, Image.Resampling.NEAREST)


def _bands(image: Image.Image) -> Iterator[Image.Image]:
    """Converted whole, a sheet would be in memory three or four times."""
    for top in range(0, image.height, _BAND):
        yield image.crop((0, top, image.width, min(top + _BAND, image.height)))


def _in_bands(image: Image.Image, convert: Callable[[Image.Image], Floats | Image.Image]) -> Grey:
    grey = np.empty((image.height, image.width), np.uint8)
    for at, band in enumerate(_bands(image)):
        grey[at * _BAND : (at + 1) * _BAND] = np.asarray(convert(band))
    return grey


def _grey_and_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image]:
    colour = image.convert("RGBA")
    return colour.convert("L"), colour.getchannel("A")


def _on_white(image: Image.Image, invert: bool) -> Image.Image:
    grey, alpha = _grey_and_alpha(image)
    page = Image.new("L", image.size, 255)
    page.paste(ImageOps.invert(grey) if invert else grey, mask=alpha)
    return page


def _is_light_ink(image: Image.Image) -> bool:
    """Whether the drawing was made for a dark background, and would vanish on a white one."""
    tones = np.zeros(256, np.int64)
    for grey, alpha in map(_grey_and_alpha, _bands(image)):
        tones += grey.histogram(alpha.point([0] * _FAINT + [255] * (256 - _FAINT)))
    darkest = np.searchsorted(tones.cumsum(), tones.sum() / 1000, side="right")
    covered = tones.sum() / (image.width * image.height)
    # Faint pencil on paper with clear corners is light too, but covers most of the image.
    return bool((darkest >= 160 and covered < 0.5) or (darkest >= 240 and covered < 1))


def _eight_bits(image: Image.Image) -> Grey:
    def levels(band: Image.Image) -> Floats:
        return np.nan_to_num(np.asarray(band, np.float64), posinf=0, neginf=0)

    extremes = np.array([(band.min(), band.max()) for band in map(levels, _bands(image))])
    black = min(0, extremes.min())
    span = extremes.max() - black
    white = next((white for white in _WHITES if span <= white), span)

    def scaled(band: Image.Image) -> Floats:
        pixels = levels(band)
        clear = pixels == image.info.get("transparency", np.nan)
        return np.where(clear, 255, np.rint((pixels - black) * (255 / white)))

    return _in_bands(image, scaled)
