"""Scoring a method on what the user points at."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from latticedb.database.client import Client
from latticedb.database.learning import ExampleSource, Reading
from latticedb.evaluation import experiment
from latticedb.evaluation.report import Report
from latticedb.evaluation.spotting import SpottingReport, evaluate_spotting
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.formats.samples import Rows
from latticedb.formats.values import Notation
from latticedb.options import TrainOptions
from latticedb.recognition.training import train


@dataclass(frozen=True)
class Trial:
    options: TrainOptions
    test: ExampleSource | None
    folds: int | None
    repeats: int | None
    baselines: bool


def evaluate(
    client: Client,
    source: ExampleSource,
    reading: Reading,
    trial: Trial,
    plot: Path | str | None,
    outputs: Outputs,
) -> Report:
    if plot is not None:
        from latticedb.evaluation.plots import check_plot_suffix, plot_bytes

        check_plot_suffix(Path(plot).suffix)
        outputs.prepare([Path(plot)])
    samples = reading.samples(client, source)
    if isinstance(samples, Rows):
        columns = tuple(samples.frame.columns)
        reading = Reading(
            samples.label_column,
            samples.id_column,
            features=columns,
            notation=Notation.of(samples.frame),
            classes=frozenset(samples.labels),
        )
    report = experiment.evaluate(
        samples,
        trial.options,
        test=None if trial.test is None else reading.samples(client, trial.test),
        folds=trial.folds,
        repeats=trial.repeats,
        baselines=trial.baselines,
        progress=client.progress,
        notify=client.notify,
    )
    if plot is not None:
        outputs.write(Path(plot), with_mark(plot_bytes(report, Path(plot).suffix)))
    return report


def evaluate_sheets(
    client: Client,
    source: ExampleSource,
    options: TrainOptions,
    sheets: Sequence[Path | str],
    boxes: Path | str,
) -> SpottingReport:
    """A source that is no path names a stored classifier."""
    if isinstance(source, str) and not Path(source).exists():
        content = client.load(source)[1]
    else:
        content = train(Reading().samples(client, source), options, client.progress)
    return evaluate_spotting(content, sheets, boxes, progress=client.progress, notify=client.notify)
