"""Classifying one row or image, and adding it as a correction."""

from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Body, Depends

from latticedb.classify.answer import Answer
from latticedb.classify.pictures import working_image
from latticedb.database import Database
from latticedb.errors import InputError
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.samples import Pictures, Rows
from latticedb.web.parameters import Db, FileName, Name, Upload, data_url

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
