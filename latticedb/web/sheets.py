"""Spotting on an uploaded sheet, which is never written to disk."""

import json
import threading
from typing import Any

from fastapi import APIRouter

from latticedb.errors import LimitError
from latticedb.formats.images import page_count, read_pages
from latticedb.formats.spreadsheet import csv_text
from latticedb.images.cleaning import reduced
from latticedb.spotting.reports import Spotted, coco, count_hits
from latticedb.spotting.spotter import Spotter
from latticedb.web.parameters import FileName, Stored, Upload, data_url

MAX_PAGES = 20
_SHOWN_SIDE = 4000
# A large sheet takes gigabytes.
_ONE_AT_A_TIME = threading.Lock()
router = APIRouter()


@router.post("/spot")
def spot(lattice: Stored, file: FileName, data: Upload) -> dict[str, Any]:
    """Each page with its picture, and the text of the files to download."""
    spotter, count = Spotter(lattice.content), page_count(data)
    if count > MAX_PAGES:
        raise LimitError(
            f"It has {count:,} pages, and the explorer takes {MAX_PAGES}. Use `latticedb spot`."
        )
    sheets, pictures = [], []
    with _ONE_AT_A_TIME:
        for page, pixels in enumerate(read_pages(data), 1):
            name, hits = file if count == 1 else f"{file}#{page}", spotter.spot(pixels, lattice)
            sheets.append(Spotted(name, pixels.shape[1], pixels.shape[0], tuple(hits)))
            pictures.append(data_url(reduced(pixels, _SHOWN_SIDE)))
    boxes = [(one.sheet, hit.label, *hit.box, hit.confidence) for one in sheets for hit in one.hits]
    counts = [(one.sheet, *pair) for one in sheets for pair in count_hits(one.hits).items()]
    files = {
        "boxes.csv": csv_text([("sheet", "label", "x0", "y0", "x1", "y1", "confidence"), *boxes]),
        "counts.csv": csv_text([("sheet", "label", "count"), *counts]),
        "coco.json": json.dumps(coco(sheets, spotter.classes)),
    }
    return {"sheets": sheets, "pictures": pictures, "files": files}
