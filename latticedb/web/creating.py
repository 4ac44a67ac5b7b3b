"""New lattices, from dropped files or from the demo's samples."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from latticedb.demo.files import write_sample_files
from latticedb.errors import InputError
from latticedb.formats.columns import named_label
from latticedb.formats.images import IMAGE_SUFFIXES
from latticedb.formats.tables import read_table
from latticedb.options import Shape
from latticedb.web import jobs
from latticedb.web.jobs import Job, run_streaming
from latticedb.web.parameters import Db, Name
from latticedb.web.shelf import SharedShelf
from latticedb.web.uploads import Folder, FolderFiles, on_disk

router = APIRouter()


def _reading(
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    return {"header": header, "decimal": decimal, "encoding": encoding}


Reading = Annotated[dict[str, Any], Depends(_reading)]


def _table(
    reading: Reading,
    ignore: Annotated[list[str], Query(default_factory=list)],
    label: str | None = None,
    id: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
) -> dict[str, Any]:
    return reading | {"label": label, "id": id, "ignore": ignore, "date_order": date_order}


TableKeywords = Annotated[dict[str, Any], Depends(_table)]
"""How to read a table, as `Database` takes it."""


@dataclass(frozen=True)
class Columns:
    """A table's columns. `label` is the one whose name says that it holds the class, if any."""

    columns: list[str]
    label: str | None


@dataclass(frozen=True)
class Created:
    """A new lattice. If a sample sheet comes with it, `sheet` is that sheet's handle."""

    name: str
    notices: list[str]
    sheet: str | None = None


@router.post("/columns")
def columns(files: FolderFiles, reading: Reading) -> Columns:
    with on_disk(files) as folder:
        names = list(read_table(source_in(folder, files), jobs.notify, **reading))
    return Columns(names, named_label(names))


@router.post("/create", response_model=Created)
def create(
    db: Db,
    name: Name,
    files: FolderFiles,
    table: TableKeywords,
    request: Request,
    make: Literal["lattice", "classifier"],
    shape: Shape | None = None,
    min_support: str | None = None,
    on_demand: bool = False,
    replace: bool = False,
    discard: bool = False,
) -> Response:
    keywords: dict[str, Any] = table | {"replace": replace, "discard": discard}

    def work(job: Job) -> Created:
        with on_disk(files) as folder:
            source = source_in(folder, files)
            if make == "classifier":
                if shape or min_support or on_demand:
                    raise InputError("A classifier has no use for shape, min_support or on_demand.")
                db.train(name, source, **keywords)
            else:
                keywords.update(shape=shape, min_support=min_support, on_demand=on_demand)
                db.build(name, source, **keywords)
        return Created(name, [*map(folder.hide, job.notices)])

    return run_streaming(request, work)


@router.post("/sample", response_model=Created)
def sample(
    db: Db,
    name: Name,
    shelf: SharedShelf,
    request: Request,
    sample: Literal["animals", "plants", "symbols"],
) -> Response:
    """The symbols come with a sheet to count."""

    def work(_: Job) -> Created:
        sheet = None
        with on_disk({}) as folder:
            write_sample_files(folder.path)
            if sample == "animals":
                db.build(name, folder.path / "animals.cxt")
            elif sample == "plants":
                db.train(name, folder.path / "plants.csv")
            else:
                db.train(name, folder.path / "legend")
                sheet = shelf.put("sheet.png", (folder.path / "sheet.png").read_bytes())
        return Created(name, [], sheet)

    return run_streaming(request, work)


def source_in(folder: Folder, files: dict[str, bytes]) -> Path:
    """A table or a context comes alone. Images, even one, are a folder of symbols."""
    first = folder.path / next(iter(files))
    return first if len(files) == 1 and first.suffix.lower() not in IMAGE_SUFFIXES else folder.path
