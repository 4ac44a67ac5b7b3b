"""Images and sheets as pixels, and the folders that hold them.

A file's content decides its format. Its extension, if it has one, decides only whether it is
picked from a folder.
"""

import io
import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError
from PIL.PngImagePlugin import PngInfo

from latticedb.arrays import Floats, Grey, Pixels
from latticedb.errors import InputError, LimitError
from latticedb.formats.colour import as_grey
from latticedb.formats.disk import naming
from latticedb.formats.limits import MAX_PIXELS, MAX_XML_BYTES, check_pixels
from latticedb.formats.marks import is_ours
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.pdf import count_pdf_pages, pdf_page
from latticedb.formats.samples import ImageSource, Pictures
from latticedb.formats.svg import svg_as_png
from latticedb.messages import Notify, some

# HEIC cannot be read. It is listed so that a phone's photo is reported, not passed over.
IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".svg"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".avif", ".jp2", ".heic", ".heif"}
)
SHEET_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
# What file managers, archivers and network drives leave behind.
_IGNORED_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}

_PNG_SIGNATURE = b"\x89PNG"
_NOTE_PREFIX = "latticedb:"
# What follows the dot in scan.0001 or in "plan 1.2 east" is no extension.
_EXTENSION = re.compile(r"\.\d?[a-z]\S*", re.IGNORECASE)
_HEAD_BYTES = 4096
# Viewers allow 1,024 bytes before the header, such as a mail's or a web server's.
_PDF = re.compile(rb"\s*%PDF-\d\.\d\s|.{0,1024}?%PDF-.*\d\s+obj\b", re.DOTALL)
_SVG = re.compile(rb"<(\w+:)?svg\s")
_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff\0)?\s*<")
# Pillow knows more, among them PostScript, for which it would start another program.
_FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "PPM", "GIF", "WEBP", "AVIF", "JPEG2000"]
_HIGH_DEPTH_MODES = "I", "F"
"""How the names of Pillow's modes of more than 8 bits begin."""
# A file's type does not give its white level: a scanner stores 12 bits in 16, and floats run to 1
# or to 255. White is taken to be the first of these levels that no pixel exceeds.
_WHITE_LEVELS = [1, 255, 1023, 4095, 16383, 65535]
# Pillow reads 16-bit WhiteIsZero TIFF files only if they are little-endian. This adds big-endian.
TiffImagePlugin.OPEN_INFO.setdefault((b"MM", 0, (1,), 1, (16,), ()), ("I;16B", "I;16B"))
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
_MOST_INK_SHARE = 0.5
"""What covers a greater share of the image is paper, not ink."""
_NEARLY_WHITE = 240
"""Ink this light would vanish on white, however much it covers."""


def read_image(source: ImageSource | str) -> Grey:
    """One image, upright: uint8, rows × columns, 0 for black."""
    if isinstance(source, np.ndarray):
        return as_grey(_from_array(source))
    with _opened(source) as file:
        if (pages := _count_pages(file)) > 1:
            raise InputError(f"It has {pages} pages, not one symbol. Split it, or use `spot`.")
        return as_grey(_page(file, 0))


def read_pages(source: Path | bytes | str) -> Iterator[Grey]:
    """Each page of a TIFF or PDF file in turn, or the one page of any other image."""
    for index in range(page_count(source)):
        yield read_page(source, index)


def read_page(source: Path | bytes | str, index: int) -> Grey:
    """One of the `page_count` pages, counted from 0."""
    return as_grey(read_colours(source, index))


def read_colours(source: ImageSource | str, index: int = 0) -> Pixels:
    """A page in its own colours. If it has none, it comes as grey."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    with _opened(source) as file:
        _check_page(file, index)
        return _page(file, index)


def read_region(
    source: Path | bytes, index: int, box: Sequence[float], zoom: float
) -> Pixels | None:
    """Render a box (x0, y0, x1, y1) of a PDF page again, `zoom` times as large.

    The box is in the pixels of `read_colours`. For any other kind of file, the result is None.
    """
    with _opened(source) as file:
        if not _is_pdf(file):
            return None
        _check_page(file, index)
        return pdf_page(_source_of(file), index, box, zoom)


def read_shifted(pdf: Path | bytes, index: int, shift: Sequence[float]) -> Pixels:
    """Render a PDF page as `read_colours` does, moved by `shift` pixels across and down."""
    with _opened(pdf) as file:
        return pdf_page(_source_of(file), index, shift=shift)


def is_pdf(source: Path | bytes) -> bool:
    with _opened(source) as file:
        return _is_pdf(file)


def page_count(source: Path | bytes | str) -> int:
    with _opened(source) as file:
        return _count_pages(file)


def png_bytes(image: NDArray[np.uint8], notes: Mapping[str, str] = {}) -> bytes:
    """A PNG file of grey (rows × columns), RGB or RGBA (rows × columns × 3 or 4) pixels."""
    file = io.BytesIO()
    chunks = PngInfo()
    for key, text in notes.items():
        chunks.add_text(_NOTE_PREFIX + key, text)
    Image.fromarray(image).save(file, "PNG", pnginfo=chunks)
    return file.getvalue()


def png_notes(source: ImageSource | str) -> dict[str, str]:
    """Return the notes that `png_bytes` was given. They are read only from bytes, never files."""
    if not isinstance(source, bytes) or not source.startswith(_PNG_SIGNATURE):
        return {}
    with _decoded(io.BytesIO(source)) as image:
        chunks = {str(key): str(text) for key, text in image.info.items()}
    return {
        key.removeprefix(_NOTE_PREFIX): text
        for key, text in chunks.items()
        if key.startswith(_NOTE_PREFIX)
    }


def is_image(path: Path) -> bool:
    """Whether a file is an image or a sheet, by its extension or else by its content."""
    return path.suffix.lower() in SHEET_SUFFIXES or _suffix_by_content(path) is not None


def image_files(path: Path | str, suffixes: frozenset[str] = SHEET_SUFFIXES) -> list[Path]:
    """The file itself, or the images in and below a folder, `2.png` before `10.png`.

    Pictures that we wrote into the folder are results, not sheets, examples or queries.
    """
    with naming(path):
        if not Path(path).is_dir():
            Path(path).stat()
            return [Path(path)]
        files = [file for file in files_below(Path(path)) if _suffix(file) in suffixes]
        if not files:
            raise InputError("The folder holds no image. Give one with PNG, JPEG or TIFF files.")
        if not (files := [file for file in files if not is_ours(file)]):
            raise InputError("It holds only pictures that LatticeDB wrote. Give the originals.")
        return files


def labelled_pictures(path: Path, class_name: str | None, notify: Notify) -> Pictures:
    """List the images at `path` with their classes.

    The class is `class_name` if that is given. Otherwise it is the name of the image's top folder
    or, for an image in no folder, the name of its file.
    """
    root = path if path.is_dir() else path.parent
    files = image_files(path, IMAGE_SUFFIXES)
    paths = [file.relative_to(root) for file in files]
    if class_name is not None:
        # The class is part of the name, so that two classes can each have a 1.png.
        names = [f"{class_name}/{_storable_name(file.as_posix())}" for file in paths]
        return Pictures(unique_names(names, notify), (class_name,) * len(files), tuple(files))
    with naming(path):
        paths = _labelled_paths(paths, notify)
    return Pictures(
        unique_names([_storable_name(file.as_posix()) for file in paths], notify),
        tuple(_storable_name(file.parts[0] if file.parent.name else file.stem) for file in paths),
        tuple(root / file for file in paths),
    )


def _labelled_paths(paths: list[Path], notify: Notify) -> list[Path]:
    """Return the images to use: either those in class folders, or those named for a class."""
    loose = [file for file in paths if not file.parent.name]
    filed = [file for file in paths if file.parent.name]
    folders = sorted({file.parts[0] for file in filed})
    if "train" in (lowered := set(map(str.lower, folders))) and lowered <= _SPLITS:
        raise InputError(f"Its folders {some(folders)} are not classes. Give one of them.")
    if not loose or not filed:
        return paths
    if len(loose) >= len(folders):
        raise InputError(
            f"It holds both images ({some([p.name for p in loose], 2)}) and folders of images "
            f"({some(folders, 2)}). Give each class a folder, or each class one image."
        )
    notify(f"Passed over images outside the class folders: {some([p.name for p in loose])}.")
    return filed


def files_below(folder: Path, above: frozenset[Path] = frozenset()) -> list[Path]:
    """List the files in a folder at any depth, without hidden and system files.

    `above` holds the folders that are being listed, so that a link back to one is not followed.
    """
    if (real := folder.resolve()) in above:  # a link that leads back up
        return []
    files = []
    for entry in sorted(folder.iterdir(), key=_natural_order):
        if entry.name.startswith(_IGNORED_PREFIXES):
            continue
        if entry.is_dir():
            files += files_below(entry, above | {real})
        else:
            files.append(entry)
    return files


def _suffix(path: Path) -> str | None:
    return path.suffix.lower() if _EXTENSION.fullmatch(path.suffix) else _suffix_by_content(path)


def _suffix_by_content(path: Path) -> str | None:
    """Guess a file's extension from its content, with .png for any raster image.

    A pipe is left unread, since it can be read only once.
    """
    if not path.is_file():
        return None
    with _opened(path) as file:
        if _is_pdf(file):
            return ".pdf"
        if _XML.match(head := _head(file)):
            return ".svg" if _SVG.search(head.replace(b"\0", b"")) else None
        return ".png" if _is_raster(file) else None


def _natural_order(path: Path) -> tuple[str, str]:
    """A sort key that puts `2.png` before `10.png`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name


def _storable_name(name: str) -> str:
    """A file's name as text that can be stored, whatever bytes the system has for it."""
    return clean_text(os.fsencode(name).decode(errors="replace"))


@contextmanager
def _opened(source: Path | bytes | str) -> Iterator[BinaryIO]:
    if isinstance(source, bytes):
        yield io.BytesIO(source)
    else:
        with naming(source), Path(source).open("rb") as file:
            yield file


def _source_of(file: BinaryIO) -> Path | bytes:
    """What `_opened` opened, in a form that can be sent to another process."""
    return file.getvalue() if isinstance(file, io.BytesIO) else Path(file.name)


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head


def _is_pdf(file: BinaryIO) -> bool:
    """Whether the file is a PDF, and not an image that has a PDF among its metadata."""
    found = _PDF.match(_head(file))
    return bool(found and not _SVG.search(found[0].partition(b"%PDF")[0]) and not _is_raster(file))


def _is_raster(file: BinaryIO) -> bool:
    try:
        with _decoded(file):
            return True
    except InputError as error:
        return isinstance(error, LimitError)


def _count_pages(file: BinaryIO) -> int:
    if _is_pdf(file):
        return count_pdf_pages(_source_of(file))
    return 1 if _XML.match(_head(file)) else _count_raster_pages(file)


def _check_page(file: BinaryIO, index: int) -> None:
    if not 0 <= index < (pages := _count_pages(file)):
        raise InputError(f"It has no page {index + 1}. Choose from 1 to {pages}.")


def _page(file: BinaryIO, index: int) -> Pixels:
    if _is_pdf(file):
        return pdf_page(_source_of(file), index)
    if _XML.match(_head(file)):
        file = io.BytesIO(svg_as_png(file.read(MAX_XML_BYTES + 1)))
    return _raster_page(file, index)


def _from_array(pixels: NDArray[np.generic]) -> Pixels:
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


def _raster_page(file: BinaryIO, index: int) -> Pixels:
    # Opened for each page, so that Pillow's copy of the pixels is gone while the caller works.
    with _decoded(file) as image:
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


def _count_raster_pages(file: BinaryIO) -> int:
    with _decoded(file) as image:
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
def _decoded(file: BinaryIO) -> Iterator[Image.Image]:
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
    thumbnails = [
        image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1 for _ in ImageSequence.Iterator(image)
    ]
    return [frame for frame, thumbnail in enumerate(thumbnails) if not thumbnail] or [0]


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """Stretch a fax, which has half as many rows to the inch as it has columns."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if image.format != "TIFF" or not 1.5 * down < across < 2.5 * down:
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
    colour = image.convert("RGBA")
    ink = colour.convert("RGB")
    page = Image.new("RGB", image.size, "white")
    page.paste(ImageOps.invert(ink) if invert else ink, mask=colour.getchannel("A"))
    return page


def _is_light_ink(image: Image.Image) -> bool:
    """Whether the drawing was made for a dark background, and would vanish on a white one."""
    tones = np.zeros(256, np.int64)
    for grey, alpha in map(_grey_and_alpha, _bands(image)):
        tones += grey.histogram(
            alpha.point([0] * _MIN_INK_OPACITY + [255] * (256 - _MIN_INK_OPACITY))
        )
    darkest = np.searchsorted(tones.cumsum(), tones.sum() / _PIXELS_PER_SPECK, side="right")
    covered = tones.sum() / (image.width * image.height)
    if darkest >= _NEARLY_WHITE:
        return bool(covered < 1)
    return bool(darkest >= _LIGHT and covered < _MOST_INK_SHARE)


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
