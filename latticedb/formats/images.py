"""Images and sheets as pixels, and the folders that hold them.

A file's content decides its format. Its extension, if it has one, decides only whether it is
picked from a folder.
"""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from latticedb.arrays import Grey, Pixels
from latticedb.errors import InputError
from latticedb.formats.colour import as_grey
from latticedb.formats.disk import naming
from latticedb.formats.limits import MAX_XML_BYTES
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.pdf_reading.rendering import count_pdf_pages, pdf_page
from latticedb.formats.raster import (
    array_pixels,
    count_raster_pages,
    decoded,
    is_raster,
    raster_page,
)
from latticedb.formats.samples import ImageSource, Pictures
from latticedb.formats.stamps import is_ours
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
# Folders of these names are the splits of a data set, not classes.
_SPLITS = {"train", "test", "dev", "val", "valid", "validation"}
_SORTED_DIGITS = 20
"""Numbers in file names are padded to this length, so that they sort by value."""

_PNG_SIGNATURE = b"\x89PNG"
_NOTE_PREFIX = "latticedb:"
# What follows the dot in scan.0001 or in "plan 1.2 east" is no extension.
_EXTENSION = re.compile(r"\.\d?[a-z]\S*", re.IGNORECASE)
_HEAD_BYTES = 4096
"""So much of a file's start is searched for the signs of PDF, XML and SVG."""
# Viewers allow 1,024 bytes before the header, such as a mail's or a web server's.
_PDF = re.compile(rb"\s*%PDF-\d\.\d\s|.{0,1024}?%PDF-.*\d\s+obj\b", re.DOTALL)
_SVG = re.compile(rb"<(\w+:)?svg\s")
_XML = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff\0)?\s*<")


def read_image(source: ImageSource | str) -> Grey:
    """One image, upright: uint8, rows × columns, 0 for black."""
    if isinstance(source, np.ndarray):
        return as_grey(array_pixels(source))
    with _opened(source) as file:
        if (pages := _count_pages(file)) > 1:
            raise InputError(f"It has {pages} pages, not one symbol. Split it, or use `spot`.")
        return as_grey(_page(file, 0))


def read_page(source: Path | bytes | str, index: int) -> Grey:
    """Return one of the `page_count` pages, counted from 0, in grey."""
    return as_grey(read_colours(source, index))


def read_colours(source: ImageSource | str, index: int = 0) -> Pixels:
    """Return a page as uint8 RGB, rows × columns × 3, or as rows × columns if it is all grey."""
    if isinstance(source, np.ndarray):
        return array_pixels(source)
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
    """The number of pages in a TIFF or PDF file. Any other image has one."""
    with _opened(source) as file:
        return _count_pages(file)


def png_bytes(image: NDArray[np.uint8], notes: Mapping[str, str] = {}) -> bytes:
    """Encode grey (rows × columns), RGB or RGBA (rows × columns × 3 or 4) pixels as a PNG file.

    `notes` are stored in its text chunks, from which `png_notes` reads them.
    """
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
    with decoded(io.BytesIO(source)) as image:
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
        return ".png" if is_raster(file) else None


def _natural_order(path: Path) -> tuple[str, str]:
    """A sort key that puts `2.png` before `10.png`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(_SORTED_DIGITS), path.name), path.name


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
    return bool(found and not _SVG.search(found[0].partition(b"%PDF")[0]) and not is_raster(file))


def _count_pages(file: BinaryIO) -> int:
    if _is_pdf(file):
        return count_pdf_pages(_source_of(file))
    return 1 if _XML.match(_head(file)) else count_raster_pages(file)


def _check_page(file: BinaryIO, index: int) -> None:
    if not 0 <= index < (pages := _count_pages(file)):
        raise InputError(f"It has no page {index + 1}. Choose from 1 to {pages}.")


def _page(file: BinaryIO, index: int) -> Pixels:
    if _is_pdf(file):
        return pdf_page(_source_of(file), index)
    if _XML.match(_head(file)):
        file = io.BytesIO(svg_as_png(file.read(MAX_XML_BYTES + 1)))
    return raster_page(file, index)
