"""The sheets in files and folders. Each page of a TIFF or PDF file is one sheet."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath

from latticedb.arrays import Grey
from latticedb.errors import InputError
from latticedb.formats.images import image_files, page_count, read_page


@dataclass(frozen=True)
class Sheet:
    """`page` counts from 1, and is None in a file of one page."""

    path: Path
    page: int | None = None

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

    def read(self) -> Grey:
        return read_page(self.path, (self.page or 1) - 1)

    @property
    def _page_mark(self) -> str:
        return "" if self.page is None else f"#{self.page}"


def list_sheets(sources: Iterable[Path | str]) -> list[Sheet]:
    """Every sheet once, in the order given. No pixel is decoded."""
    files = dict.fromkeys(file for source in sources for file in image_files(Path(source)))
    counts = {file: _pages(file) for file in files}
    return [
        Sheet(file, page if count > 1 else None)
        for file, count in counts.items()
        for page in range(1, count + 1)
    ]


def _pages(file: Path) -> int:
    """A file that cannot be opened is one sheet, which says why when it is read."""
    try:
        return page_count(file)
    except InputError:
        return 1
