"""Spotting with a stored classifier, and delivering the results as files."""

import json
from collections.abc import Sequence
from pathlib import Path

from latticedb.database.client import Client
from latticedb.formats.disk import replacing
from latticedb.lattice.stored import StoredLattice
from latticedb.spotting.files import spot_files
from latticedb.spotting.reports import Spotted, coco
from latticedb.spotting.spotter import Spotter


def spot(
    client: Client,
    lattice: StoredLattice,
    sheets: Sequence[Path | str],
    exclude: Sequence[Sequence[int] | str],
    marked: Path | str | None,
    coco_file: Path | str | None,
) -> list[Spotted]:
    spotter = Spotter(lattice.content)
    found = spot_files(
        spotter, sheets, lattice, exclude=exclude, marked=marked, progress=client.progress
    )
    if coco_file is not None:
        readable = [sheet for sheet in found if not sheet.error]
        with replacing(coco_file) as file:
            file.write(json.dumps(coco(readable, spotter.classes)).encode())
    return found
