"""Classifying a dropped table, or many images, whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response

from latticedb.classify.answer import Answer, Status, rounded
from latticedb.classify.recipe import Recipe
from latticedb.database import Database, batches, models
from latticedb.database.examples import ExampleReader
from latticedb.database.workers import Workers
from latticedb.errors import InputError
from latticedb.formats.columns import find_column
from latticedb.formats.images import IMAGE_SUFFIXES
from latticedb.formats.samples import Pictures
from latticedb.formats.spreadsheet import csv_download
from latticedb.options import table_options
from latticedb.store.lattice import StoredLattice
from latticedb.tables.classifier import rule_model
from latticedb.web.jobs import Job, run_streaming
from latticedb.web.parameters import ClassifierName, Db
from latticedb.web.uploads import FolderFiles, on_disk

_MOST_LISTED = 50_000  # answers that the page gets to sort and filter; the download has all
_REASONS = 3  # of a row's strongest, each in a column of the download
_DIGITS = 6  # of a probability, as in the command's CSV
router = APIRouter()


@dataclass(frozen=True)
class BatchItem:
    """One answer in brief. `cells` are a row's own, as they were written."""

    input: str
    label: str | None
    confidence: float
    status: Status
    error: str | None
    value: float | None
    low: float | None
    high: float | None
    reason: str
    cells: list[str]


@dataclass(frozen=True)
class Batch:
    """`items` are the first of the `count` answers, all of which are in `csv`.

    `fields` gives the place in `columns` of each column that the classifier reads.
    """

    count: int
    columns: list[str]
    fields: dict[str, int]
    items: list[BatchItem]
    csv: str
    notices: list[str]


@router.post("/classify/files", response_model=Batch)
def classify_files(
    db: Db,
    name: ClassifierName,
    files: FolderFiles,
    request: Request,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
) -> Response:
    table = table_options(
        {"header": header, "decimal": decimal, "date_order": date_order, "encoding": encoding}
    )
    asked = batches.ClassifyOptions(keep=0, explain=True, top=0, probabilities=True, table=table)

    def work(job: Job) -> Batch:
        lattice = db._client.classifier(name, 0)
        if lattice.content.recipe["kind"] != "table":
            return _batch(_answers(db, lattice, _pictures(files), asked), (), job.notices)
        if len(files) > 1:
            raise InputError("Drop one table at a time.")
        with on_disk(files) as folder:
            reader = ExampleReader(table).like(lattice.content)
            rows = reader.queries(folder.path / next(iter(files)), db._client.notify)
            fields = [column.name for column in reader.columns]
            batch = _batch(_answers(db, lattice, rows, asked), fields, job.notices)
        return replace(batch, notices=[*map(folder.hide, job.notices)])

    return run_streaming(request, work)


def _pictures(files: dict[str, bytes]) -> Pictures:
    """A folder may hold other files too, which are passed over as the command does."""
    names = tuple(name for name in files if Path(name).suffix.lower() in IMAGE_SUFFIXES)
    if not names:
        raise InputError("This classifier was trained on images, and none of these files is one.")
    return Pictures(names, (None,) * len(names), tuple(files[name] for name in names))


def _answers(
    db: Database, lattice: StoredLattice, query: batches.Query, asked: batches.ClassifyOptions
) -> Iterator[Answer]:
    """The answers. A model of rules gives its reasons without paths, which are slow to find."""
    recipe = Recipe.of(lattice.content)
    if rule_model(recipe):
        found = models.classify(db._client, recipe, [query], asked)
    else:
        found = batches.classify(db._client, lattice, [query], asked, Workers(None, None))
    for part, answers in found:
        yield from answers if isinstance(part, Pictures) else batches.with_cells(part, answers)


def _batch(answers: Iterator[Answer], fields: Sequence[str], notices: list[str]) -> Batch:
    items: list[BatchItem] = []
    records = []
    columns: list[str] = []
    for answer in answers:
        cells = ["" if cell is None else str(cell) for cell in (answer.cells or {}).values()]
        reasons = _reasons(answer)
        records.append((_record(answer, reasons), cells))
        if not items:
            columns = [*map(str, answer.cells or ())]
        if len(items) < _MOST_LISTED:
            items.append(_item(answer, reasons[0], cells))
    if not items:
        raise InputError("The table has no rows to classify.")
    found_columns = {field: find_column(columns, field) for field in fields}
    column_of_field = {
        field: columns.index(column) for field, column in found_columns.items() if column
    }
    return Batch(len(records), columns, column_of_field, items, _csv(records, columns), notices)


def _item(answer: Answer, reason: str, cells: list[str]) -> BatchItem:
    return BatchItem(
        answer.input,
        answer.label,
        answer.confidence,
        answer.status,
        answer.error,
        answer.value,
        answer.low,
        answer.high,
        reason,
        cells,
    )


def _reasons(answer: Answer) -> list[str]:
    """At least one reason, the strongest first. A rule's points are for the class it names."""
    why = answer.explanation
    if why is None:
        return [answer.error or ""]
    if not why.reasons or why.about is None:
        return [" and ".join(why.rule.conditions if why.rule else ()) or why.reason]
    whose = "" if answer.value is not None else f" for {why.about}"
    return [
        f"{' and '.join(reason.conditions)} ({reason.points[why.about]:+,.12g}{whose})"
        for reason in why.reasons[:_REASONS]
    ]


def _record(answer: Answer, reasons: Sequence[str]) -> dict[str, object]:
    record: dict[str, object] = {"input": answer.input}
    if answer.error:
        return record | {"status": "unreadable", "remark": answer.error}
    if answer.value is None:
        record |= {"label": answer.label, "confidence": rounded(answer.confidence, _DIGITS)}
    else:
        record |= {"value": answer.value, "low": answer.low, "high": answer.high}
    record["status"] = answer.status
    record["remark"] = answer.explanation and answer.explanation.doubt
    record |= {f"reason {place}": reason for place, reason in enumerate(reasons, 1)}
    shares = (answer.probabilities or {}).items()
    return record | {f"p({label})": rounded(share, _DIGITS) for label, share in shares}


def _csv(records: Sequence[tuple[dict[str, object], list[str]]], columns: Sequence[str]) -> str:
    """The answers' columns, and then the table's own."""
    fullest = max((record for record, _ in records), key=len)
    answer_columns = [*dict.fromkeys([*fullest, *(key for record, _ in records for key in record)])]
    header = list(answer_columns)
    for column in columns:
        while column in header:  # the user's own "label" must not hide ours
            column = f"input {column}"
        header.append(column)
    return csv_download(
        [header, *([*map(record.get, answer_columns), *cells] for record, cells in records)]
    )
