"""Attribute exploration at a prompt. Questions go to stderr, and the basis to stdout."""

from __future__ import annotations

import csv
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

from latticedb.cli.browsing import print_rules
from latticedb.cli.output import Format
from latticedb.cli.parameters import Discard, Name
from latticedb.cli.session import Session
from latticedb.errors import InputError, NameTakenError, NotFoundError
from latticedb.messages import counted

if TYPE_CHECKING:
    from latticedb.database.answers import ExpertAnswer
    from latticedb.database.exploring import Exploration
    from latticedb.fca.exploration import ExpertQuestion


def explore(
    session: Session,
    name: Name,
    answers: Annotated[bool, Option("--answers", help="List the answers given so far.")] = False,
    undo: Annotated[int | None, Option(metavar="N", help="Take answer N back.")] = None,
    background: Annotated[
        str | None,
        Option(metavar="FILE", help="Implications known beforehand, one a line: a, b -> c."),
    ] = None,
    discard: Discard = False,
) -> None:
    """Complete a context: accept each implication, or give a counterexample."""
    exploration = session.db.exploration(name, discard=discard)
    if background is not None:
        stored = exploration.assume(background)
        session.tell(f"Stored {counted(len(stored), 'new background implication')}.")
    if undo is not None:
        session.tell(f"Took back {exploration.undo(undo)}")
    if answers:
        _print_answers(session, exploration.answers())
    if answers or undo is not None:
        return
    try:
        _Dialogue(session, exploration).run()
    except EOFError:
        session.tell("Stopped. The answers are stored, and `latticedb explore` goes on from them.")
        return
    assumed = any(answer.background for answer in exploration.answers())
    sources = "the background and these implications" if assumed else "these implications"
    session.tell(f"No question is left. Everything follows from {sources}:")
    print_rules(session, exploration.basis(), ["support"])


class _Dialogue:
    """Asks the open questions one by one. It raises `EOFError` if the user quits."""

    def __init__(self, session: Session, exploration: Exploration) -> None:
        self._tell = session.tell
        self._exploration = exploration
        self._own_answers: list[int] = []  # the numbers of the answers given in this dialogue

    def run(self) -> None:
        self._tell(f"Attributes: {', '.join(self._exploration.attributes)}")
        while question := self._exploration.question():
            try:
                if answer := self._ask(question):
                    self._own_answers.append(answer.number)
            except (InputError, NameTakenError, NotFoundError) as error:
                self._tell(f"Refused. {error}")

    def _ask(self, question: ExpertQuestion) -> ExpertAnswer | None:
        self._tell(f"Does {question} always hold?")
        match _read("[y]es, [n]o, [u]ndo, [q]uit:").lower():
            case "y" | "yes":
                return self._exploration.accept(question)
            case "n" | "no":
                name = _read("A counterexample's name:")
                attributes = self._attributes(_read("All its attributes, with commas between:"))
                return self._exploration.refute(question, name, attributes)
            case "u" | "undo" if self._own_answers:
                self._tell(f"Took back {self._exploration.undo(self._own_answers.pop())}")
            case "u" | "undo":
                self._tell("To take back an earlier answer, see --answers and --undo.")
            case "q" | "quit":
                raise EOFError
        return None

    def _attributes(self, line: str) -> list[str]:
        """The names on a line. It is read as CSV, so a name with a comma goes in quotes."""
        known = self._exploration.attributes
        cells = next(csv.reader([line], skipinitialspace=True))
        return [cell if cell in known else cell.strip() for cell in cells if cell.strip()]


def _read(prompt: str) -> str:
    print(prompt, end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):  # no terminal has echoed the line's end
        print(file=sys.stderr)
    if not line:
        raise EOFError
    return line.strip()


def _print_answers(session: Session, answers: list[ExpertAnswer]) -> None:
    if session.format is Format.TABLE:
        rows = [
            {"number": one.number, "question": str(one.question), "answer": _verdict(one)}
            for one in answers
        ]
        session.rows(["number", "question", "answer"], rows)
        return
    columns = ["number", "premise", "conclusion", "counterexample"]
    if any(one.background for one in answers):
        columns.append("background")
    session.rows(columns, ({key: getattr(one, key) for key in columns} for one in answers))


def _verdict(answer: ExpertAnswer) -> str:
    if answer.counterexample is not None:
        return f"no: {answer.counterexample}"
    return "background" if answer.background else "yes"
