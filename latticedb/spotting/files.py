"""Spotting over files and folders, one sheet in memory at a time."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.images import png_bytes
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.lattice import Lattice
from latticedb.progress import Progress, silent
from latticedb.spotting.boxes import Box
from latticedb.spotting.reports import Spotted, coco, marked_up
from latticedb.spotting.sheets import Sheet, list_sheets
from latticedb.spotting.spotter import Spotter


def spot_files(
    spotter: Spotter,
    sources: Sequence[Path | str],
    lattice: Lattice | None = None,
    *,
    exclude: Iterable[Sequence[int] | str] = (),
    marked: Path | str | None = None,
    coco_file: Path | str | None = None,
    outputs: Outputs | None = None,
    progress: Progress = silent,
) -> list[Spotted]:
    """Spot each sheet, write its marked-up copy into the folder `marked`, and all to `coco_file`.

    A sheet that cannot be read has an `error`, and the rest are spotted.
    """
    excluded, sheets = [Box.of(box) for box in exclude], list_sheets(sources)
    outputs = outputs or Outputs(inputs=sources)
    folder = None if marked is None else Path(marked)
    copies = {} if folder is None else _copies(sheets, folder)
    outputs.prepare([*copies.values(), *([] if coco_file is None else [Path(coco_file)])], folder)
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
            outputs.write(copies[sheet], with_mark(png_bytes(marked_up(pixels, hits))))
    progress("Sheets", len(sheets), len(sheets))
    if coco_file is not None:
        document = coco([sheet for sheet in results if not sheet.error], spotter.classes)
        outputs.write(Path(coco_file), with_mark(json.dumps(document).encode()))
    return results


def _copies(sheets: Sequence[Sheet], folder: Path) -> dict[Sheet, Path]:
    """A file for each sheet that is neither another's nor a sheet itself."""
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
