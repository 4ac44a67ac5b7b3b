"""The command that labels rows and images, and how an answer is printed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice
from typing import Annotated, Any

from typer import Argument, Exit, Option

from latticedb.classify.answer import Answer, rounded
from latticedb.cli.groups import Keywords
from latticedb.cli.output import Format, printable
from latticedb.cli.parameters import (
    Jobs,
    Keep,
    Name,
    ReplaceFiles,
    Save,
    Scheduler,
)
from latticedb.cli.session import Session
from latticedb.messages import float_text
from latticedb.options import KEEP

_ROWS_BEFORE_HEADER = 1000  # the columns are those that any of these rows has


def classify(
    session: Session,
    notation: Keywords,
    graph: Keywords,
    name: Name,
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT…]", help="Tables, images or folders.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show what decided each answer.")] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add the probability of every class.")
    ] = False,
    with_input: Annotated[
        bool, Option("--with-input", help="Keep each row's own columns.")
    ] = False,
    pictures: Annotated[
        str | None, Option(metavar="FOLDER", help="Picture each image beside the examples reached.")
    ] = None,
    replace: ReplaceFiles = False,
    top: Annotated[int, Option(min=0, metavar="K", help="List the K nearest examples.")] = 0,
    keep: Keep = KEEP,
    save: Save = True,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Label rows or images, each with a confidence and a status."""
    tally = Counter[str]()
    answers = session.db.stream(
        name,
        inputs or None,
        probabilities=probabilities,
        with_input=with_input,
        explain=explain,
        pictures=pictures,
        replace=replace,
        top=top,
        keep=keep,
        save=save,
        jobs=jobs,
        scheduler=scheduler,
        **notation,
        **graph,
    )
    answers = _tallied(session, answers, tally)
    if explain and session.format is Format.TABLE:
        for answer in answers:
            session.print(f"{explained(answer)}\n")
    else:
        rows = (_row(answer, session.format, explain) for answer in answers)
        first = list(islice(rows, _ROWS_BEFORE_HEADER))
        is_regression = any("value" in row and "label" not in row for row in first)
        answered = ["value", "low", "high"] if is_regression else ["label", "confidence"]
        columns = dict.fromkeys(chain(["input", *answered, "status"], *first))
        columns.pop("error", None)
        session.rows(list(columns), chain(first, rows))
    if tally.total() > 1:
        session.tell(", ".join(f"{count:,} {status}" for status, count in sorted(tally.items())))
    if tally["unreadable"]:
        raise Exit(1)


def explained(answer: Answer) -> str:
    """An answer as text: a heading, then its reasons on indented lines."""
    lines = answer.explanation.lines() if answer.explanation else []
    if answer.probabilities:
        shares = (
            f"{label} {rounded(share, 2):.2f}" for label, share in answer.probabilities.items()
        )
        lines.append(f"Probabilities: {', '.join(shares)}")
    if answer.cells:
        lines.append(f"Row: {', '.join(f'{k} = {v}' for k, v in answer.cells.items())}")
    if answer.nearest:
        lines.append(f"Nearest: {_nearest(answer)}")
    verdict = f"{answer.label} ({answer.status}, confidence {rounded(answer.confidence, 2):.2f})"
    if answer.value is not None:
        interval = " to ".join(float_text(end or 0) for end in (answer.low, answer.high))
        verdict = f"{answer.label} ({answer.status}, 90% interval {interval})"
    heading = f"{answer.input}: {'unreadable' if answer.error else verdict}"
    return "\n  ".join(map(printable, [heading, *lines]))


def _tallied(session: Session, answers: Iterable[Answer], tally: Counter[str]) -> Iterator[Answer]:
    """Pass the answers on, while counting each status in `tally` and reporting errors."""
    for answer in answers:
        tally["unreadable" if answer.error else answer.status] += 1
        if answer.error:
            prefix = f"{answer.input}: "
            session.tell(f"Error: {prefix}{answer.error.removeprefix(prefix)}")
        yield answer


def _row(answer: Answer, format: Format, explain: bool) -> dict[str, Any]:
    """An answer as a row of output. JSON nests what the other formats flatten."""
    is_json = format is Format.JSON
    digits = 3 if format is Format.TABLE else 6
    row: dict[str, Any] = {
        "input": answer.input,
        "label": answer.label,
        "confidence": rounded(answer.confidence, digits),
        "status": answer.status,
    }
    if answer.value is not None:
        row |= {"value": answer.value, "low": answer.low, "high": answer.high}
        if not is_json:  # these would only repeat the value, and the interval's coverage
            del row["label"], row["confidence"]
    if is_json:
        row["candidates"] = answer.candidates
    if answer.error:
        row["error"] = answer.error
    if answer.probabilities:
        shares = {label: rounded(share, digits) for label, share in answer.probabilities.items()}
        row |= {"probabilities": shares} if is_json else {f"p({k})": v for k, v in shares.items()}
    if answer.nearest:
        row["nearest"] = list(map(asdict, answer.nearest)) if is_json else _nearest(answer)
    if explain and (explanation := answer.explanation):
        row["explanation"] = asdict(explanation) if is_json else "\n".join(explanation.lines())
    for column, cell in (answer.cells or {}).items():
        while column in row:  # the user's own "label" must not hide ours
            column = f"input {column}"
        row[column] = cell
    return row


def _nearest(answer: Answer) -> str:
    return ", ".join(f"{one.name} ({one.label}, {one.distance:.3g})" for one in answer.nearest)
