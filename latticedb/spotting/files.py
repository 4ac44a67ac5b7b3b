"""Spotting over files and folders, one sheet in memory at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import naming, replacing
from latticedb.formats.images import png_bytes
from latticedb.lattice import Lattice
from latticedb.progress import Progress, silent
from latticedb.spotting.boxes import Box
from latticedb.spotting.reports import Spotted, marked_up
from latticedb.spotting.sheets import Sheet, list_sheets
from latticedb.spotting.spotter import Spotter


def spot_files(
    spotter: Spotter,
    sources: Iterable[Path | str],
    lattice: Lattice | None = None,
    *,
    exclude: Iterable[Sequence[int] | str] = (),
    marked: Path | str | None = None,
    progress: Progress = silent,
) -> list[Spotted]:
    """Spot each sheet, and write its marked-up copy into the folder `marked`.

    A sheet that cannot be read has an `error`, and the rest are spotted.
    """
    excluded, sheets = [Box.of(box) for box in exclude], list_sheets(sources)
    copies = _copies(sheets, Path(marked)) if marked is not None else {}
    results = []
    for done, sheet in enumerate(sheets):
        progress("Sheets", done, len(sheets))
        try:
            pixels = sheet.read()
        except InputError as error:
            results.append(Spotted(sheet.name, 0, 0, (), str(error)))
            continue
        hits = spotter.spot(pixels, lattice, exclude=excluded, progress=progress)
        results.append(Spotted(sheet.name, pixels.shape[1], pixels.shape[0], tuple(hits)))
        if copies:
            with replacing(copies[sheet]) as file:
                file.write(png_bytes(marked_up(pixels, hits)))
    progress("Sheets", len(sheets), len(sheets))
    return results


def _copies(sheets: Sequence[Sheet], folder: Path) -> dict[Sheet, Path]:
    """A file for each sheet that is neither another's nor a sheet itself."""
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    taken = {str(sheet.path.resolve()).casefold() for sheet in sheets}
    copies = {}
    for sheet in sheets:
        stem = sheet.path.stem if sheet.page is None else f"{sheet.path.stem}-page-{sheet.page}"
        copy, number = folder / f"{stem}-marked.png", 1
        while str(copy.resolve()).casefold() in taken:
            number += 1
            copy = folder / f"{stem}-{number}-marked.png"
        taken.add(str(copy.resolve()).casefold())
        copies[sheet] = copy
    return copies
