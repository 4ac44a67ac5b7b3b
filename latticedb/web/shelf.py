"""The files that were dropped on the page, held in memory with their searches."""

import threading
from collections.abc import Collection
from dataclasses import replace
from typing import Annotated

from fastapi import Body, Depends, Request

from latticedb.database.lru import LruCache
from latticedb.database.reviews import digest_of
from latticedb.errors import NotFoundError
from latticedb.explorer import counting
from latticedb.explorer.counting import HeldSheet
from latticedb.web.guard import MAX_UPLOAD
from latticedb.web.tiles import Pyramids

_HELD_BYTES = 3 * MAX_UPLOAD  # of files, so that a few counts can be open at once


class Shelf:
    """The pages of the most recently used files, by a handle.

    The handle is the file's digest. The same bytes under another name get a longer handle, so that
    each person's count keeps its own file names and nobody's search is disturbed.
    """

    def __init__(self) -> None:
        self._files = LruCache(_is_over_limit)
        self._lock = threading.Lock()  # so that two uploads of one file end up with the same sheets
        self.pyramids = Pyramids()

    def __contains__(self, handle: str) -> bool:
        return handle in self._files

    def put(self, name: str, content: bytes) -> str:
        """Hold a file, and return its handle."""
        sheets = counting.sheets_of_file(name, content)
        handle = sheets[0].digest
        with self._lock:
            same_content = self._files.get(handle)
            if same_content and same_content[0].name != sheets[0].name:
                handle = f"{handle}-{digest_of(name.encode())[:16]}"
                sheets = [
                    replace(held, name=sheet.name, error=sheet.error, searches=dict(held.searches))
                    for held, sheet in zip(same_content, sheets, strict=True)
                ]
            for sheet in sheets:
                sheet.handle = handle
            # A file that is held already keeps its sheets, and with them its searches.
            self._files.put(handle, self._files.get(handle) or sheets)
        return handle

    def get(self, handle: str) -> list[HeldSheet]:
        if (sheets := self._files.get(handle)) is None:
            raise NotFoundError(
                "The server no longer holds this sheet. Drop it again: its review is kept."
            )
        return sheets


def _is_over_limit(files: Collection[list[HeldSheet]]) -> bool:
    """Whether the files take too much memory. Those with the same content share their bytes."""
    sizes = {first.digest: len(first.content) for first, *_ in files}
    return sum(sizes.values()) > _HELD_BYTES


def _shelf(request: Request) -> Shelf:
    shelf: Shelf = request.app.state.shelf
    return shelf


SharedShelf = Annotated[Shelf, Depends(_shelf)]


def _sheet(shelf: SharedShelf, digest: str, index: int) -> HeldSheet:
    if not 0 <= index < len(sheets := shelf.get(digest)):
        raise NotFoundError(f"The file has no page {index + 1}.")
    return sheets[index]


def _sheets(
    shelf: SharedShelf, digests: Annotated[list[str], Body(min_length=1)]
) -> list[HeldSheet]:
    """A page counts once, under the first of its names."""
    sheets: dict[str, HeldSheet] = {}
    for handle in digests:
        for sheet in shelf.get(handle):
            sheets.setdefault(sheet.key, sheet)
    return [*sheets.values()]


Sheet = Annotated[HeldSheet, Depends(_sheet)]
Sheets = Annotated[list[HeldSheet], Depends(_sheets)]
