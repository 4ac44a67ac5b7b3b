"""The command that shows a model at a glance."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from latticedb.cli.output import Format, table_text
from latticedb.cli.parameters import Name
from latticedb.cli.session import Session
from latticedb.messages import counted
from latticedb.options import SUMMARY_RULES

if TYPE_CHECKING:
    from latticedb.tables.model import HeldOut
    from latticedb.tables.summary import Summary, SummaryRule


def summary(
    session: Session,
    name: Name,
    limit: Annotated[int, Option(metavar="N", help="At most N rules.")] = SUMMARY_RULES,
) -> None:
    """Show a classifier's rules and their points, or rules that describe a labelled lattice."""
    found = session.db.summary(name, limit=limit)
    if session.format is Format.JSON:
        session.record(asdict(found))
        return
    rules = [_row(rule) for rule in found.rules]
    is_regression = found.held_out is not None and found.held_out.rmse is not None
    columns = ["label", "points", "coverage", "precision", "lift", "conditions"]
    if is_regression or any(rule.label is None for rule in found.rules):
        columns = ["points", "coverage", "mean", "conditions"]
    if session.format is Format.CSV:
        session.rows(columns, rules)
        return
    if rules:
        importances = [{"column": one.name, "importance": one.importance} for one in found.columns]
        session.print(table_text(columns, rules))
        session.print(f"\n{table_text(['column', 'importance'], importances)}\n")
    for line in _remarks(found):
        session.print(line)


def _row(rule: SummaryRule) -> dict[str, Any]:
    """A rule as a row of output, with its points for the class that it favours.

    With two classes, the points shown are that class's lead over the other.
    """
    points = max(rule.points.values()) if rule.label is None else rule.points[rule.label]
    if len(rule.points) == 2:
        points -= min(rule.points.values())
    return asdict(rule) | {"points": points, "conditions": " and ".join(rule.conditions)}


def _remarks(found: Summary) -> list[str]:
    rules = counted(found.rule_count, "rule")
    if not found.rule_count:
        lines = [f"No rule holds up on held-out rows, so the answer is always {found.otherwise}."]
    elif found.is_classifier:
        lines = [f"The model is {rules}. A row gets the points of all that it meets."]
    else:
        lines = [f"These {rules} only describe the lattice. A row gets the points of all it meets."]
    if len(found.rules) < found.rule_count:
        lines.append(f"The strongest {len(found.rules):,} are shown: --limit shows more.")
    if found.held_out:
        lines.append(_scores(found.held_out, found.otherwise))
    return lines


def _scores(held_out: HeldOut, otherwise: str) -> str:
    from latticedb.classify.answer import amount

    start = f"On {counted(held_out.rows, 'held-out row')}"
    if held_out.rmse is not None and held_out.baseline_rmse is not None:
        return (
            f"{start}, its root mean squared error was {amount(held_out.rmse)}. Always answering "
            f"the mean gives {amount(held_out.baseline_rmse)}."
        )
    return (
        f"{start}, {held_out.accuracy:.1%} were right, with a log-loss of {held_out.log_loss:.3f}. "
        f"Always answering {otherwise} gives {held_out.baseline_accuracy:.1%} and "
        f"{held_out.baseline_log_loss:.3f}."
    )
