"""The routes that other programs may rely on. /openapi.json is made from these types."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Query, Request, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from latticedb.classify.answer import Answer
from latticedb.database.results import Info
from latticedb.explorer.serving import version_of
from latticedb.formats.samples import Pictures
from latticedb.options import By
from latticedb.query.running import QueryResult
from latticedb.spotting.reports import Spotted, checked_by, count_hits, total_records
from latticedb.web.guard import MAX_UPLOAD
from latticedb.web.jobs import Job, collecting_notices, one_sheet_at_a_time, run_cancellable
from latticedb.web.parameters import ClassifierName, ClassName, Db, Name
from latticedb.web.uploads import Files, on_disk


@dataclass(frozen=True)
class Failure:
    """One line that names the cause and the remedy."""

    error: str


router = APIRouter(
    # This describes the token. The guard checks it, before the body is read.
    dependencies=[Security(HTTPBearer(auto_error=False))],
    responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
    generate_unique_id_function=lambda route: route.name,
)


@dataclass(frozen=True)
class Listed(Info):
    """A lattice's sizes. `version` changes whenever its content does, or it is replaced."""

    version: str


class Listing(BaseModel):
    store: str
    lattices: list[Listed]
    max_upload: int = Field(serialization_alias="maxUpload", description="Bytes in one request.")


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid")
    rows: list[dict[str, str | int | float | bool | None]] = Field(
        min_length=1,
        description="Each row's cells, by column. Text is read as in the lattice's first table. "
        "Null is a gap. A classifier refuses rows that all lack one of its columns.",
    )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, dtype=object)


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")
    query: str = Field(description="Read-only Cypher, or a shipped query's name.")
    parameters: dict[str, Any] = {}


class Reply(BaseModel):
    notices: list[str] = Field(description="What was assumed or passed over.")


class Answers(Reply):
    answers: list[Answer] = Field(description="In order. An unreadable input has an `error`.")


class Counted(Reply):
    sheets: list[Spotted] = Field(description="One a page. An unreadable one has an `error`.")
    counts: dict[str, int] = Field(description="Of each class, over all the sheets.")
    totals: list[dict[str, str | int]] = Field(
        description="The same as rows, split by `by`: the `label`, those fields, and the `count`."
    )


class Added(Reply):
    lattice: Info


@router.get("/lattices")
def list_lattices(db: Db) -> Listing:
    """The sizes and state of every lattice in the store."""
    heads = db._client.store.heads()
    listed = [Listed(**asdict(Info.of(head)), version=version_of(head)) for head in heads]
    return Listing(store=db.address, lattices=listed, max_upload=MAX_UPLOAD)


@router.post("/classify/rows")
def classify_rows(
    db: Db, name: Name, table: Table, explain: bool = False, probabilities: bool = False
) -> Answers:
    """An answer for each row."""
    with collecting_notices() as notices:
        answers = db.classify(name, table.frame(), explain=explain, probabilities=probabilities)
    return Answers(answers=answers, notices=notices)


@router.post("/classify/images")
def classify_images(
    db: Db, name: Name, files: Files, explain: bool = False, probabilities: bool = False
) -> Answers:
    """An answer for each image of one symbol."""
    pictures = Pictures(tuple(files), (None,) * len(files), tuple(files.values()))
    with collecting_notices() as notices:
        answers = db.classify(name, pictures, explain=explain, probabilities=probabilities)
    return Answers(answers=answers, notices=notices)


@router.post("/spot")
async def spot(
    db: Db,
    name: Name,
    files: Files,
    request: Request,
    doubtful: bool = False,
    area: Annotated[list[str] | None, Query(description="NAME=[FILE:]x0,y0,x1,y1")] = None,
    by: Annotated[list[By] | None, Query(description="What to split the counts by.")] = None,
) -> Counted:
    """The symbols on each sheet, as any review of it has them. `doubtful` adds near misses."""
    fields = checked_by(by or (), bool(area))

    def work(job: Job) -> Counted:
        with one_sheet_at_a_time(), on_disk(files) as folder:
            paths = [folder.path / file for file in files]
            found = db.spot(name, paths, doubtful=doubtful, area=area or (), by=fields)
        sheets = [
            replace(one, sheet=folder.hide(one.sheet), error=one.error and folder.hide(one.error))
            for one in found
        ]
        counts = count_hits(hit for sheet in sheets for hit in sheet.hits)
        totals = [*total_records(sheets, fields)]
        notices = [*map(folder.hide, job.notices)]
        return Counted(sheets=sheets, counts=counts, totals=totals, notices=notices)

    return await run_cancellable(request, work)


@router.post("/add/rows")
def add_rows(db: Db, name: Name, table: Table, class_name: str | None = None) -> Added:
    """Add all the rows, or none. Each has its class in its own column, or `class_name`."""
    with collecting_notices() as notices:
        info = db.add(name, table.frame(), class_name=class_name)
    return Added(lattice=info, notices=notices)


@router.post("/add/images")
def add_images(db: Db, name: ClassifierName, files: Files, class_name: ClassName) -> Added:
    """Add all the images as examples of one class, or none. Each is named CLASS/FILE."""
    names = tuple(f"{class_name}/{file}" for file in files)
    with collecting_notices() as notices:
        info = db.add(name, Pictures(names, (class_name,) * len(files), tuple(files.values())))
    return Added(lattice=info, notices=notices)


@router.post("/query")
async def query(db: Db, name: Name, question: Question, request: Request) -> QueryResult:
    """Every row of a read-only query, in which `$lattice` is the lattice's key."""
    timeout = request.app.state.timeout

    def work(job: Job) -> QueryResult:
        return db.query(
            name, question.query, question.parameters, timeout=timeout, cancel=job.cancelled
        )

    return await run_cancellable(request, work)
