"""Classifying one row or image, and the corrections of such answers."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import pandas as pd
from fastapi import APIRouter, Body, Query, Request, Response

from latticedb.classify.answer import GOOD_PRECISION, Answer
from latticedb.classify.pictures import working_image
from latticedb.classify.recipe import Recipe
from latticedb.content import Content, Example
from latticedb.database import Database
from latticedb.database.handover import added_examples
from latticedb.errors import InputError
from latticedb.explorer.correcting import Corrected, correct, relabel
from latticedb.formats.samples import Pictures
from latticedb.messages import float_text
from latticedb.spotting.identity import site_of
from latticedb.web.jobs import collecting_notices, run_streaming
from latticedb.web.parameters import (
    ClassifierName,
    ClassName,
    CurrentLattice,
    Db,
    Name,
    data_url,
    require_version,
)
from latticedb.web.uploads import Files

Cells = Annotated[dict[str, str], Body()]
ExampleName = Annotated[str, Body(embed=True)]
router = APIRouter()


@dataclass(frozen=True)
class Explained:
    """An answer with what the page shows beside it.

    `isGoodRule` says whether its rule is precise enough to be called good. `notices` say how a cell
    such as 2.500 was read. `picture` is an image as the classifier saw it, as a data URL.
    """

    answer: Answer
    isGoodRule: bool  # noqa: N815
    notices: list[str]
    picture: str | None


@dataclass(frozen=True)
class AddedExample:
    """An example that was added after training. `cells` is a row as text, and None for an image."""

    name: str
    label: str
    cells: str | None


@dataclass(frozen=True)
class Corrections:
    """The `newest` of the `count` examples that were added after training."""

    count: int
    newest: list[AddedExample]


@router.post("/classify/row")
def classify_row(db: Db, name: Name, cells: Cells, version: str | None = None) -> Explained:
    return _answer(db, name, version, _row(cells))


@router.post("/classify/image")
def classify_image(db: Db, name: Name, files: Files, version: str | None = None) -> Explained:
    file, image = next(iter(files.items()))
    return _answer(db, name, version, Pictures((file,), (None,), (image,)))


@router.post("/add/row", response_model=Corrected)
def add_row(
    db: Db,
    name: ClassifierName,
    label: ClassName,
    cells: Cells,
    request: Request,
    discard: bool = False,
) -> Response:
    row = _row(cells)
    return run_streaming(request, lambda _: correct(db._client, name, row, label, discard))


@router.post("/add/image", response_model=Corrected)
def add_image(
    db: Db,
    name: ClassifierName,
    label: ClassName,
    files: Files,
    request: Request,
    discard: bool = False,
) -> Response:
    file, image = next(iter(files.items()))
    picture = Pictures((file,), (label,), (image,))
    return run_streaming(request, lambda _: correct(db._client, name, picture, label, discard))


@router.get("/corrections")
def corrections(lattice: CurrentLattice, most: Annotated[int, Query(ge=1)]) -> Corrections:
    """What was cut from a sheet is left out: it belongs to that sheet's review."""
    content = lattice.content
    added = added_examples(content)
    if content.recipe.get("kind") != "table":
        added = [example for example in added if site_of(example.raw) is None]
    return Corrections(len(added), [_listed(content, one) for one in added[::-1][:most]])


@router.post("/corrections/relabel", response_model=Corrected)
def relabel_correction(
    db: Db,
    name: ClassifierName,
    label: ClassName,
    example: ExampleName,
    request: Request,
    discard: bool = False,
) -> Response:
    return run_streaming(request, lambda _: relabel(db._client, name, example, label, discard))


@router.post("/corrections/remove", response_model=str)
def remove_correction(
    db: Db, name: ClassifierName, example: ExampleName, request: Request, discard: bool = False
) -> Response:
    """The result is the example's name."""

    def work(_: object) -> str:
        db.remove(name, [example], discard=discard)
        return example

    return run_streaming(request, work)


def _row(cells: dict[str, str]) -> pd.DataFrame:
    if not any(cell.strip() for cell in cells.values()):
        raise InputError("The row is empty. Fill in at least one value.")
    return pd.DataFrame([cells], index=["row"])


def _answer(
    db: Database, name: str, version: str | None, query: pd.DataFrame | Pictures
) -> Explained:
    with collecting_notices() as notices:
        [answer] = db.classify(name, query, explain=True, probabilities=True)
    # The version is checked afterwards, since the classifier may have changed while it answered.
    require_version(db._client.store.head(name), version)
    if answer.error:
        raise InputError(answer.error)
    rule = answer.explanation and answer.explanation.rule
    is_good = bool(rule and rule.precision >= GOOD_PRECISION)
    picture = data_url(working_image(query.images[0])) if isinstance(query, Pictures) else None
    return Explained(answer, is_good, notices, picture)


def _listed(content: Content, example: Example) -> AddedExample:
    if content.recipe["kind"] != "table":
        return AddedExample(example.name, str(example.label), None)
    cells = zip(Recipe.of(content).reader.columns, msgspec.json.decode(example.raw), strict=True)
    worded = (
        f"{column.name} = {float_text(cell) if isinstance(cell, float) else cell}"
        for column, cell in cells
        if cell is not None
    )
    return AddedExample(example.name, str(example.label), ", ".join(worded))
