"""The pages of a set of sheets, which discovery goes through several times."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from latticedb.errors import InputError
from latticedb.messages import Progress
from latticedb.spotting.findings import Findings
from latticedb.spotting.sheets import Page, Sheet

_KEPT_BYTES = 200_000_000  # of pixels and points: four A3 sheets in colour, and no A0 sheet


class _OpenPage(NamedTuple):
    page: Page
    findings: Findings


class Pages:
    """A cache of pages. It keeps the first few small ones, and beyond those only the one in use.

    A caller should not keep a page in a variable, since it would stay in memory while the next is
    read.
    """

    def __init__(self, sheets: Sequence[Sheet], progress: Progress) -> None:
        self.sheets = list(sheets)
        self.unreadable: dict[Sheet, InputError] = {}
        self._progress = progress
        self._kept: dict[Sheet, _OpenPage] = {}
        self._current: dict[Sheet, _OpenPage] = {}
        self._room = _KEPT_BYTES

    def __getitem__(self, sheet: Sheet) -> Page:
        return self._held(sheet).page

    def findings(self, sheet: Sheet) -> Findings:
        """Return the cache of the searches on this sheet, which lasts as long as its page."""
        return self._held(sheet).findings

    def each(self, stage: str, numbers: Sequence[int] | None = None) -> Iterator[tuple[int, Sheet]]:
        """Yield the number and sheet of each readable sheet, and report progress as `stage`.

        The sheet that is in use comes first, to save reading it again. Errors go into `unreadable`.
        """
        wanted = range(len(self.sheets)) if numbers is None else numbers
        ordered = sorted(wanted, key=lambda number: self.sheets[number] not in self._current)
        for done, number in enumerate(ordered):
            self._progress(stage, done, len(ordered))
            sheet = self.sheets[number]
            if sheet in self.unreadable:
                continue
            try:
                self._held(sheet)
            except InputError as error:
                self.unreadable[sheet] = error
                continue
            yield number, sheet
        self._progress(stage, len(ordered), len(ordered))

    def _held(self, sheet: Sheet) -> _OpenPage:
        if held := self._kept.get(sheet) or self._current.get(sheet):
            return held
        self._current.clear()  # The last page's memory is free before the next takes its own.
        held = _OpenPage(sheet.open(), Findings())
        size = held.page.colours.nbytes + held.page.strokes.points.nbytes
        if size <= self._room:
            self._room -= size
            self._kept[sheet] = held
        else:
            self._current[sheet] = held
        return held
