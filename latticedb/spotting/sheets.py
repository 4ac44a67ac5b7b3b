"""The sheets in files and folders. Each page of a TIFF or PDF file is one sheet."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import blake2b
from pathlib import Path, PurePath, PureWindowsPath

import numpy as np

from latticedb.arrays import Grey, Pixels
from latticedb.errors import InputError, LimitError
from latticedb.formats.bounded import TooCostlyError
from latticedb.formats.colour import as_grey, paper_colour
from latticedb.formats.disk import checked_path, naming
from latticedb.formats.images import (
    image_files,
    is_pdf,
    page_count,
    read_colours,
    read_page,
    read_shifted,
)
from latticedb.formats.limits import MAX_COSTLY_PAGES
from latticedb.formats.pdf_reading.content import pdf_content
from latticedb.formats.phrases import Phrase
from latticedb.formats.strokes import Strokes
from latticedb.spotting.boxes import Box

_LANDMARK = 100  # pixels; a stroke this long belongs to the drawing, and not to the sheet's frame
_MOSTLY_DRAWN = 0.05  # share of a vector sheet that raster images may cover


@dataclass(frozen=True, eq=False)
class Page:
    """What a sheet shows: its pixels, or an image file of them, and a PDF's text and strokes."""

    image: Pixels | bytes
    phrases: Sequence[Phrase] = ()
    annotations: int = 0
    """How many stamps and other drawn annotations a PDF has on top. They are not in the pixels."""
    strokes: Strokes = field(default_factory=Strokes.none)
    pictured: float = 1.0
    """The share of the sheet that raster images cover. Strokes tell nothing of what is in them."""
    shifted: Callable[[Sequence[float]], Pixels] | None = None
    """Draws a PDF page again, so many pixels further across and down."""

    @property
    def is_vector(self) -> bool:
        return len(self.strokes) > 0 and self.pictured <= _MOSTLY_DRAWN

    @cached_property
    def landmark(self) -> tuple[float, float] | None:
        """A point of a vector drawing, which is the same one wherever that stands on its page.

        It is the start of the stroke whose length is nearest to a fixed one.
        """
        if not self.is_vector:
            return None
        stroke = np.abs(self.strokes.lengths - _LANDMARK).round(1).argmin()
        x, y = self.strokes.points[self.strokes.offsets[stroke]].round(4).tolist()
        return x, y

    @property
    def notice(self) -> str | None:
        """What someone who counts on this sheet should be told, after the sheet's name."""
        if not self.annotations:
            return None
        some = "an annotation" if self.annotations == 1 else f"{self.annotations:,} annotations"
        return (
            f"The page has {some}, such as a stamp or markup. Symbols in annotations were not "
            "counted. To count them, flatten the PDF first."
        )

    @cached_property
    def colours(self) -> Pixels:
        return read_colours(self.image)

    @cached_property
    def pixels(self) -> Grey:
        return as_grey(self.colours)

    @property
    def shape(self) -> tuple[int, int]:
        """Its height and width."""
        return self.colours.shape[0], self.colours.shape[1]

    def part(self, box: Box) -> "Page":
        """The pixels in a box, with the strokes that lie wholly there."""
        strokes = self.strokes.within(box)
        pixels = self.colours[box.y0 : box.y1, box.x0 : box.x1].copy()
        return Page(pixels, strokes=replace(strokes, points=strokes.points - box[:2]))

    @cached_property
    def digest(self) -> str:
        """A hash of the pixels, which identifies this sheet whatever its file is called."""
        rows = as_grey(self.colours[::5], paper_colour(self.colours))
        return blake2b(np.ascontiguousarray(rows).data, digest_size=8).hexdigest()


def open_page(source: Path | bytes, index: int = 0) -> Page:
    """A page, counted from 0, of a file or of its bytes."""
    pixels = read_colours(source, index)
    if not is_pdf(source):
        return Page(pixels)
    with nullcontext() if isinstance(source, bytes) else naming(source):
        phrases, annotations, strokes, pictured = pdf_content(source, index, pixels)
    shifted = partial(read_shifted, source, index)
    return Page(pixels, phrases, annotations, strokes, pictured, shifted)


@dataclass(frozen=True)
class Sheet:
    """Where a sheet is stored. `page` counts from 1, and is None in a file of one page.

    `open` reads it, and gives its contents as a `Page`.
    """

    path: Path
    page: int | None = None
    costly_pages: set[int] = field(default_factory=set, compare=False, repr=False)
    """Those of its file that took too much to draw. The sheets of one file share this set."""

    @property
    def name(self) -> str:
        return f"{self.path}{self._page_mark}"

    @property
    def short_name(self) -> str:
        return self.name_in(self.path.parent)

    def name_in(self, folder: Path) -> str:
        return f"{self.path.relative_to(folder).as_posix()}{self._page_mark}"

    def answers_to(self, name: str) -> bool:
        """Whether one of the two paths is the end of the other. An empty name fits any sheet."""
        theirs = PureWindowsPath(name).parts
        mine = PurePath(f"{self.path.absolute()}{self._page_mark}").parts
        return all(a == b for a, b in zip(theirs[::-1], mine[::-1], strict=False) if a != "\\")

    @property
    def index(self) -> int:
        return (self.page or 1) - 1

    def read(self) -> Grey:
        return read_page(self.path, self.index)

    def open(self) -> Page:
        if len(self.costly_pages) >= MAX_COSTLY_PAGES:
            raise LimitError(
                f"{self.name}: It was not tried, since {MAX_COSTLY_PAGES} pages of its file took "
                "too much time or memory to draw. Save it as a file of its own."
            )
        try:
            return open_page(self.path, self.index)
        except TooCostlyError:
            self.costly_pages.add(self.index)
            raise

    @property
    def _page_mark(self) -> str:
        return "" if self.page is None else f"#{self.page}"


def list_sheets(sources: Iterable[Path | str]) -> list[Sheet]:
    """Every sheet once, in the order given. No pixel is decoded."""
    paths = [Path(checked_path(source)) for source in sources]
    files = dict.fromkeys(file for path in paths for file in image_files(path))
    return [sheet for file in files for sheet in _sheets_of(file)]


def _sheets_of(file: Path) -> list[Sheet]:
    count = _pages(file)
    costly_pages: set[int] = set()
    return [Sheet(file, page if count > 1 else None, costly_pages) for page in range(1, count + 1)]


def _pages(file: Path) -> int:
    """A file that cannot be opened is one sheet, which says why when it is read."""
    try:
        return page_count(file)
    except InputError:
        return 1
