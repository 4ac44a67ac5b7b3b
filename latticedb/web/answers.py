"""Answers about an upload: classifying a row or an image, correcting one, and spotting a sheet."""

import json
import threading
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Body, Depends

from latticedb.classify.answer import Answer
from latticedb.classify.pictures import working_image
from latticedb.database import Database
from latticedb.errors import InputError, LimitError
from latticedb.formats.images import page_count, read_pages
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.samples import Pictures, Rows
from latticedb.formats.spreadsheet import csv_text
from latticedb.images.cleaning import reduced
from latticedb.spotting.reports import (
    BOX_COLUMNS,
    COUNT_COLUMNS,
    Spotted,
    box_rows,
    coco,
    count_rows,
)
from latticedb.spotting.spotter import Spotter
from latticedb.web.parameters import Db, FileName, Name, Stored, Upload, data_url

MAX_PAGES = 20  # the picture of each goes back in one response
_SHOWN_SIDE = 4000  # pixels; browsers are slow with larger pictures
_ONE_AT_A_TIME = threading.Lock()  # a large sheet takes gigabytes

Cells = Annotated[dict[str, str], Body()]
router = APIRouter()


def _label(label: str) -> str:
    if not (label := clean_text(label)):
        raise InputError("The class has no name. Give it one.")
    return label


Label = Annotated[str, Depends(_label)]


@router.post("/classify/row")
def classify_row(db: Db, name: Name, cells: Cells) -> dict[str, Any]:
    return {"answer": _answer(db, name, _row("row", None, cells))}


@router.post("/classify/image")
def classify_image(db: Db, name: Name, file: FileName, data: Upload) -> dict[str, Any]:
    pixels = working_image(data)
    answer = _answer(db, name, Pictures((file,), (None,), (pixels,)))
    return {"answer": answer, "picture": data_url(pixels)}


@router.post("/add/row")
def add_row(db: Db, name: Name, label: Label, cells: Cells) -> dict[str, str]:
    own = _free_name(db, name, "correction")
    db.add(name, _row(own, label, cells))
    return {"name": own}


@router.post("/add/image")
def add_image(db: Db, name: Name, label: Label, file: FileName, data: Upload) -> dict[str, str]:
    own = _free_name(db, name, file)
    db.add(name, Pictures((own,), (label,), (data,)))
    return {"name": own}


@router.post("/spot")
def spot(lattice: Stored, file: FileName, data: Upload) -> dict[str, Any]:
    """Each page with its picture, and the text of the files to download. Nothing goes to disk."""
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
    files = {
        "boxes.csv": csv_text([BOX_COLUMNS, *box_rows(sheets)]),
        "counts.csv": csv_text([COUNT_COLUMNS, *count_rows(sheets)]),
        "coco.json": json.dumps(coco(sheets, spotter.classes)),
    }
    return {"sheets": sheets, "pictures": pictures, "files": files}


def _row(name: str, label: str | None, cells: dict[str, str]) -> Rows:
    if not any(cell.strip() for cell in cells.values()):
        raise InputError("The row is empty. Fill in at least one value.")
    return Rows((name,), (label,), pd.DataFrame([cells]), id_column="name")


def _answer(db: Database, name: str, query: Rows | Pictures) -> Answer:
    [answer] = db.classify(name, query, explain=True)
    if answer.error:
        raise InputError(answer.error)
    return answer


def _free_name(db: Database, name: str, wanted: str) -> str:
    """A correction never takes the place of an example."""
    lattice = db.lattice(name)
    if lattice.head.method is None:
        raise InputError("This lattice is not a classifier. Make one with `latticedb train`.")
    return unique_names([*lattice.context.objects, wanted], lambda _: None)[-1]
