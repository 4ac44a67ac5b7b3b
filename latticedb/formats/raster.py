"""Decoding raster images with Pillow: upright, opaque, 8 bits deep and with square pixels."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from latticedb.arrays import Floats, Grey, Pixels
from latticedb.errors import InputError, LimitError
from latticedb.formats.limits import MAX_PIXELS, check_pixels

# Pillow knows more, among them PostScript, for which it would start another program.
_FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "PPM", "GIF", "WEBP", "AVIF", "JPEG2000"]
_HIGH_DEPTH_MODES = "I", "F"
"""How the names of Pillow's modes of more than 8 bits begin."""
# A file's type does not give its white level: a scanner stores 12 bits in 16, and floats run to 1
# or to 255. White is taken to be the first of these levels that no pixel exceeds.
_WHITE_LEVELS = [1, 255, 1023, 4095, 16383, 65535]
# Pillow reads 16-bit WhiteIsZero TIFF files only if they are little-endian. This adds big-endian.
TiffImagePlugin.OPEN_INFO.setdefault((b"MM", 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))
_FAX_ASPECTS = (1.5, 2.5)
"""A fax has about twice as many dots to the inch across as down, such as 204 by 98."""
_BAND_ROWS = 512
"""Rows of pixels converted at a time: some tens of MB of an A0 sheet."""
# `catch_warnings` swaps the process's filters: two threads at once could leave ours in place.
_WARNING_FILTERS = threading.Lock()

# Telling light ink on a clear background. Opacities and tones run from 0 to 255.
_MIN_INK_OPACITY = 32
"""Below this opacity a pixel is a shadow or a fringe, and says nothing of the ink."""
_PIXELS_PER_SPECK = 1000
"""The darkest pixel in this many is a speck, and does not count as the ink's tone."""
_LIGHT = 160
"""Ink this light is hard to see on white."""
_MOST_INK_FRACTION = 0.5
"""What covers a greater fraction of the image is paper, not ink."""
_NEARLY_WHITE = 240
"""Ink this light would vanish on white, however much it covers."""


def is_raster(file: BinaryIO) -> bool:
    """Whether Pillow recognises the file. One that is too large to open counts too."""
    try:
        with decoded(file):
            return True
    except InputError as error:
        return isinstance(error, LimitError)


def array_pixels(pixels: NDArray[np.generic]) -> Pixels:
    """Check a caller's array, and convert it to 8-bit grey or RGB."""
    colour = pixels.ndim == 3 and pixels.shape[2] in {3, 4} and pixels.dtype == np.uint8
    if not pixels.size or pixels.dtype.kind not in "biuf" or not (pixels.ndim == 2 or colour):
        raise InputError(
            f"An array of {pixels.dtype} with shape {pixels.shape} is not an image. "
            "Give rows × columns of numbers, or uint8 RGB."
        )
    check_pixels(*pixels.shape[:2])
    if pixels.dtype == np.uint8 and pixels.shape[2:] != (4,):
        return np.asarray(pixels, np.uint8)
    return _pixels(Image.fromarray(pixels if colour else pixels.astype(np.float32)))


def raster_page(file: BinaryIO, index: int) -> Pixels:
    # Opened for each page, so that Pillow's copy of the pixels is gone while the caller works.
    """Decode one page, counted from 0, as 8-bit grey or RGB."""
    with decoded(file) as image:
        image.seek(_page_frames(image)[index])
        check_pixels(*image.size)
        if image.format == "TIFF":  # its pages differ in size, so Pillow checks each as it loads
            with _without_size_warning():
                image.load()
        ImageOps.exif_transpose(image, in_place=True)
        pixels = _pixels(_with_square_pixels(image))
        return np.invert(pixels, out=pixels) if _needs_inverting(image) else pixels


def _needs_inverting(image: Image.Image) -> bool:
    """Whether Pillow left a WhiteIsZero TIFF as a negative, as it does above 8 bits."""
    return (
        isinstance(image, TiffImagePlugin.TiffImageFile)
        and image.mode.startswith(_HIGH_DEPTH_MODES)
        and image.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == 0
    )


def count_raster_pages(file: BinaryIO) -> int:
    with decoded(file) as image:
        return len(_page_frames(image))


def _pixels(image: Image.Image) -> Pixels:
    """Convert an image to 8-bit grey or RGB. Transparency becomes white, and light ink dark."""
    if image.mode.startswith(_HIGH_DEPTH_MODES):
        return _eight_bits(image)
    if image.mode == "LAB":
        return _in_bands(image, lambda band: band.getchannel("L"))
    opaque: Callable[[Image.Image], Image.Image] = Image.Image.copy
    if image.has_transparency_data:
        opaque = partial(_on_white, invert=_is_light_ink(image))
    if image.mode in {"1", "L", "LA"}:
        return _in_bands(image, lambda band: opaque(band).convert("L"))
    colours = _in_bands(image, lambda band: opaque(band).convert("RGB"), channels=(3,))
    red, green, blue = np.moveaxis(colours, 2, 0)
    return red.copy() if np.array_equal(red, green) and np.array_equal(red, blue) else colours


@contextmanager
def decoded(file: BinaryIO) -> Iterator[Image.Image]:
    """Open an image with Pillow, and turn any failure in the block into an `InputError`."""
    try:
        with _without_size_warning():
            image = Image.open(file, formats=_FORMATS)
        with image:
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


@contextmanager
def _without_size_warning() -> Iterator[None]:
    """Pillow warns of images smaller than an A0 sheet. We check `MAX_PIXELS` instead."""
    ignored = Image.DecompressionBombWarning
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore", category=ignored):
        yield


def _page_frames(image: Image.Image) -> list[int]:
    """The frames that are pages. Outside TIFF, further frames are animations or previews."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return [0]
    # The lowest bit of this tag says that a frame is a reduced copy of another.
    thumbnails = [
        image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1 for _ in ImageSequence.Iterator(image)
    ]
    return [frame for frame, thumbnail in enumerate(thumbnails) if not thumbnail] or [0]


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """Stretch a fax, which has half as many rows to the inch as it has columns."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    least, most = _FAX_ASPECTS
    if image.format != "TIFF" or not least * down < across < most * down:
        return image
    size = image.width, round(image.height * across / down)
    check_pixels(*size)
    return image.resize(size, Image.Resampling.NEAREST)


def _bands(image: Image.Image) -> Iterator[Image.Image]:
    """Cut the image into strips. Converted whole, it would be in memory three or four times."""
    for top in range(0, image.height, _BAND_ROWS):
        yield image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))


def _in_bands(
    image: Image.Image,
    convert: Callable[[Image.Image], Floats | Image.Image],
    channels: tuple[int, ...] = (),
) -> Pixels:
    """Apply `convert` strip by strip, and collect the result in one uint8 array."""
    pixels = np.empty((image.height, image.width, *channels), np.uint8)
    for at, band in enumerate(_bands(image)):
        pixels[at * _BAND_ROWS : (at + 1) * _BAND_ROWS] = np.asarray(convert(band))
    return pixels


def _grey_and_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image]:
    colour = image.convert("RGBA")
    return colour.convert("L"), colour.getchannel("A")


def _on_white(image: Image.Image, invert: bool) -> Image.Image:
    """Lay a transparent image on white paper, with its colours inverted if `invert` is set."""
    colour = image.convert("RGBA")
    ink = colour.convert("RGB")
    page = Image.new("RGB", image.size, "white")
    page.paste(ImageOps.invert(ink) if invert else ink, mask=colour.getchannel("A"))
    return page


def _is_light_ink(image: Image.Image) -> bool:
    """Whether the drawing was made for a dark background, and would vanish on a white one."""
    tones = np.zeros(256, np.int64)
    for grey, alpha in map(_grey_and_alpha, _bands(image)):
        is_ink = alpha.point([0] * _MIN_INK_OPACITY + [255] * (256 - _MIN_INK_OPACITY))
        tones += grey.histogram(mask=is_ink)
    darkest = np.searchsorted(tones.cumsum(), tones.sum() / _PIXELS_PER_SPECK, side="right")
    covered = tones.sum() / (image.width * image.height)
    if darkest >= _NEARLY_WHITE:
        return bool(covered < 1)
    return bool(darkest >= _LIGHT and covered < _MOST_INK_FRACTION)


def _eight_bits(image: Image.Image) -> Grey:
    """Scale an image of more than 8 bits to grey levels from 0 to 255."""

    def levels(band: Image.Image) -> Floats:
        return np.nan_to_num(np.asarray(band, np.float64), posinf=0, neginf=0)

    extremes = np.array([(band.min(), band.max()) for band in map(levels, _bands(image))])
    black = min(0, extremes.min())
    span = extremes.max() - black
    white = next((white for white in _WHITE_LEVELS if span <= white), span)

    def scaled(band: Image.Image) -> Floats:
        pixels = levels(band)
        clear = pixels == image.info.get("transparency", np.nan)
        return np.where(clear, 255, np.rint((pixels - black) * (255 / white)))

    return _in_bands(image, scaled)
