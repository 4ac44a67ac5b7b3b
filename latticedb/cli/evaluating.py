"""The command that measures accuracy, and how its reports are printed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from latticedb.classify.answer import amount
from latticedb.cli.groups import Keywords
from latticedb.cli.output import Format, table_text
from latticedb.cli.parameters import ReplaceFiles
from latticedb.cli.session import Session
from latticedb.errors import InputError
from latticedb.messages import counted
from latticedb.options import Method

if TYPE_CHECKING:
    from latticedb.classify.evaluation import Report
    from latticedb.classify.number_evaluation import NumberReport
    from latticedb.spotting.evaluation import SpottingReport

_CONFUSIONS_SHOWN = 10  # the most frequent pairs of classes; JSON holds them all


def evaluate(
    session: Session,
    table: Keywords,
    notation: Keywords,
    training: Keywords,
    source: Annotated[str, Argument(metavar="SOURCE", help="Examples, as for `train`.")],
    test: Annotated[
        str | None, Option(metavar="SOURCE", help="Test on these, instead of cross-validating.")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="K", help="Default: 10 for a table, 5 for images or --time.")
    ] = None,
    repeats: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Average over N shuffles. Default: 5 for a table of up to 1,000 rows, else 1.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep together the rows that share a value here."),
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Test each period after learning from the earlier ones."),
    ] = None,
    baselines: Annotated[
        bool, Option("--baselines", help="Compare with scikit-learn's usual classifiers.")
    ] = False,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Plot confusions, coverage and calibration.")
    ] = None,
    replace: ReplaceFiles = False,
    boxes: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Score spotting against these true boxes, on the sheets in --test or beside "
            "FILE. SOURCE may then name a stored classifier.",
        ),
    ] = None,
) -> None:
    """Measure accuracy by cross-validation or on a test set."""
    if boxes is not None:
        if folds or repeats or group or time or baselines or plot or table or notation:
            raise InputError(
                "--boxes goes with none of --folds, --repeats, --baselines, --plot "
                "and the options for a table."
            )
        _print_spotting(session, session.db.evaluate_spotting(source, boxes, test, **training))
        return
    report = session.db.evaluate(
        source,
        test=test,
        folds=folds,
        repeats=repeats,
        group=group,
        time=time,
        baselines=baselines,
        plot=plot,
        replace=replace,
        **table,
        **notation,
        **training,
    )
    from latticedb.classify.number_evaluation import NumberReport

    method = training.get("method", Method.LATTICE)
    how = _protocol(report.folds, group, time)
    if isinstance(report, NumberReport):
        _print_regression(session, report, method, how)
    elif session.format is Format.JSON:
        session.record(asdict(report))
    elif session.format is Format.CSV:
        session.rows(["label", "tested", "recall", "precision"], map(asdict, report.classes))
    else:
        session.print("\n\n".join(_sections(report, method, how)))


def _print_regression(session: Session, report: NumberReport, method: str, how: str) -> None:
    if session.format is Format.JSON:
        fields = asdict(report)
        del fields["truth"], fields["values"]
        session.record(fields)
        return
    scores = {f"{method} (LatticeDB)": report} | report.baseline_scores
    rows = [(name, each.rmse, each.mae, each.r2) for name, each in scores.items()]
    if session.format is Format.CSV:
        columns = ["method", "rmse", "mae", "r2"]
        session.rows(columns, (dict(zip(columns, row, strict=True)) for row in rows))
        return
    shuffles = len(report.shuffles)
    if shuffles > 1:
        least = amount(min(report.shuffles))
        how += f"; {shuffles} shuffles, {least} to {amount(max(report.shuffles))}"
    sections = [
        f"RMSE {amount(report.rmse)} on {report.tested // shuffles:,} examples ({how})",
        _table(
            ["method", "RMSE", "mean absolute error", "R²"],
            [(*row, r2 and round(r2, 3)) for *row, r2 in rows],
        ),
        f"The 90% intervals hold {report.coverage:.1%} of the true numbers, and are "
        f"{amount(report.width)} wide.",
    ]
    session.print("\n\n".join(sections))


def _protocol(folds: int | None, group: str | None, time: str | None) -> str:
    """How the test was run, in words."""
    if not folds:
        return "the test set"
    how = f"{folds}-fold cross-validation"
    if time:
        how = f"{counted(folds, 'later period')} by {time!r}"
    return f"{how}, with each {group!r} on one side" if group else how


def _sections(report: Report, method: str, how: str) -> list[str]:
    """A classifier's report as a headline and tables. Tables with no rows are left out."""
    shuffles = len(report.shuffles)
    if shuffles > 1:
        least = min(report.shuffles)
        most = max(report.shuffles)
        how += f"; mean of {shuffles} shuffles, {least:.1%} to {most:.1%}"
    scores = {f"{method} (LatticeDB)": report} | report.baseline_scores
    parts = {**report.statuses, **{f"decided by {k}": v for k, v in report.decided_by.items()}}
    mistakes = f"mistakes in {shuffles} shuffles" if shuffles > 1 else "mistakes"
    tables: dict[tuple[str, ...], Sequence[Sequence[object]]] = {
        ("method", "accuracy", "balanced accuracy", "AUC", "log-loss"): [
            (name, each.accuracy, each.balanced_accuracy, each.auc, each.log_loss)
            for name, each in scores.items()
        ],
        ("answers", "share", "accuracy"): [(k, v.share, v.accuracy) for k, v in parts.items()],
        ("class", "examples", "recall", "precision"): [
            (each.label, each.tested // shuffles, each.recall, each.precision)
            for each in report.classes
        ],
        ("true class", "label given", mistakes): [
            (each.true, each.predicted, each.count)
            for each in report.confusions[:_CONFUSIONS_SHOWN]
        ],
        ("confidence at least", "coverage", "accuracy"): list(map(astuple, report.coverage)),
        ("share of answers", "mean confidence", "accuracy"): list(map(astuple, report.calibration)),
    }
    return [
        f"Accuracy {report.accuracy:.1%} on {report.tested // shuffles:,} examples ({how})",
        *(_table(columns, rows) for columns, rows in tables.items() if rows),
    ]


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return table_text(columns, (dict(zip(columns, row, strict=True)) for row in rows))


def _print_spotting(session: Session, report: SpottingReport) -> None:
    total = report.total
    if session.format is Format.JSON:
        session.record(asdict(total) | asdict(report))
        return
    rows = [{"class": name, **asdict(score)} for name, score in report.classes.items()]
    session.rows(["class", *asdict(total)], rows)
    session.tell(f"F1 {total.f1:.3f}: precision {total.precision:.3f}, recall {total.recall:.3f}")
