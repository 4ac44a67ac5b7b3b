"""Classifying one row or image, correcting the answer, and taking a correction back."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Body, Request, Response

from latticedb.classify.answer import GOOD_PRECISION
from latticedb.classify.pictures import working_image
from latticedb.database import Database
from latticedb.errors import InputError
from latticedb.formats.names import unique_names
from latticedb.formats.samples import Pictures
from latticedb.web.jobs import listening, streamed
from latticedb.web.parameters import ClassifierName, ClassName, Db, Name, data_url, require_version
from latticedb.web.uploads import Files

Cells = Annotated[dict[str, str], Body()]
router = APIRouter()


@router.post("/classify/row")
def classify_row(db: Db, name: Name, cells: Cells, version: str | None = None) -> dict[str, Any]:
    return _answer(db, name, version, _row("row", cells))


@router.post("/classify/image")
def classify_image(db: Db, name: Name, files: Files, version: str | None = None) -> dict[str, Any]:
    file, image = next(iter(files.items()))
    reply = _answer(db, name, version, Pictures((file,), (None,), (image,)))
    return reply | {"picture": data_url(working_image(image))}


@router.post("/add/row")
def add_row(
    db: Db, name: ClassifierName, label: ClassName, cells: Cells, request: Request
) -> Response:
    own = _free_name(db, name, "correction")
    return _added(request, own, partial(db.add, name, _row(own, cells), class_name=label))


@router.post("/add/image")
def add_image(
    db: Db, name: ClassifierName, label: ClassName, files: Files, request: Request
) -> Response:
    file, image = next(iter(files.items()))
    own = _free_name(db, name, file)
    return _added(request, own, partial(db.add, name, Pictures((own,), (label,), (image,))))


@router.post("/remove")
def remove(db: Db, name: Name, names: Annotated[list[str], Body(embed=True)]) -> None:
    db.remove(name, names)


def _row(name: str, cells: dict[str, str]) -> pd.DataFrame:
    if not any(cell.strip() for cell in cells.values()):
        raise InputError("The row is empty. Fill in at least one value.")
    return pd.DataFrame([cells], index=[name])


def _answer(
    db: Database, name: str, version: str | None, query: pd.DataFrame | Pictures
) -> dict[str, Any]:
    """`notices` say how a cell such as 2.500 was read."""
    with listening() as notices:
        [answer] = db.classify(name, query, explain=True, probabilities=True)
    # Afterwards, since the classifier may have changed while it answered.
    require_version(db._client.store.head(name), version)
    if answer.error:
        raise InputError(answer.error)
    rule = answer.explanation and answer.explanation.rule
    is_good = bool(rule and rule.precision >= GOOD_PRECISION)
    return {"answer": answer, "isGoodRule": is_good, "notices": notices}


def _added(request: Request, example: str, add: Callable[[], object]) -> Response:
    """The result is the example's name."""

    def work(_: object) -> str:
        add()
        return example

    return streamed(request, work)


def _free_name(db: Database, name: str, wanted: str) -> str:
    """A correction never takes the place of an example."""
    return unique_names([*db.lattice(name).context.objects, wanted], lambda _: None)[-1]
