"""The command that labels rows and images, and how an answer is printed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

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
from latticedb.options import KEEP

if TYPE_CHECKING:
    from latticedb.classify.answer import Answer


def classify(
    session: Session,
    name: Name,
    inputs: Annotated[list[str], Argument(metavar="INPUT…", help="Tables, images or folders.")],
    explain: Annotated[bool, Option("--explain", help="Show what decided each answer.")] = False,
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
        inputs,
        explain=explain,
        pictures=pictures,
        replace=replace,
        top=top,
        keep=keep,
        save=save,
        jobs=jobs,
        scheduler=scheduler,
    )
    answers = _counted(session, answers, tally)
    if explain and session.format is Format.TABLE:
        for answer in answers:
            session.print(f"{explained(answer)}\n")
    else:
        columns = ["input", "label", "confidence", "status"]
        if top:
            columns.append("nearest")
        if explain:
            columns.append("explanation")
        session.rows(columns, (_row(answer, session.format, explain) for answer in answers))
    if tally.total() > 1:
        session.tell(", ".join(f"{count:,} {status}" for status, count in sorted(tally.items())))
    if tally["unreadable"]:
        raise Exit(1)


def explained(answer: Answer) -> str:
    lines = answer.explanation.lines() if answer.explanation else []
    lines += [f"Nearest: {_nearest(answer)}"] if answer.nearest else []
    verdict = f"{answer.label} ({answer.status}, confidence {answer.confidence:.2f})"
    heading = f"{answer.input}: {'unreadable' if answer.error else verdict}"
    return "\n  ".join(map(printable, [heading, *lines]))


def _counted(session: Session, answers: Iterable[Answer], tally: Counter[str]) -> Iterator[Answer]:
    for answer in answers:
        tally["unreadable" if answer.error else answer.status] += 1
        if answer.error:
            named = answer.error.startswith(f"{answer.input}: ")
            session.tell(f"Error: {'' if named else f'{answer.input}: '}{answer.error}")
        yield answer


def _row(answer: Answer, format: Format, explain: bool) -> dict[str, Any]:
    whole = format is Format.JSON
    row: dict[str, Any] = {
        "input": answer.input,
        "label": answer.label,
        "confidence": round(answer.confidence, 6),
        "status": answer.status,
    }
    if answer.error:
        row["error"] = answer.error
    if answer.nearest:
        row["nearest"] = list(map(asdict, answer.nearest)) if whole else _nearest(answer)
    if explain and (why := answer.explanation):
        row["explanation"] = asdict(why) if whole else "\n".join(why.lines())
    return row


def _nearest(answer: Answer) -> str:
    return ", ".join(f"{one.name} ({one.label}, {one.distance:.3g})" for one in answer.nearest)
