"""Measuring how well a method classifies."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.database.open_store import OpenStore
from latticedb.database.workers import Workers
from latticedb.errors import InputError
from latticedb.options import (
    Choice,
    Criterion,
    Descriptor,
    File,
    Method,
    Names,
    Rotation,
    TrainOptions,
    given_train_options,
    table_options,
    train_options,
)

if TYPE_CHECKING:
    from latticedb.classify.evaluation import Report
    from latticedb.classify.number_evaluation import NumberReport
    from latticedb.database.examples import ExampleSource


def evaluate(
    self: OpenStore,
    source: ExampleSource,
    *,
    test: ExampleSource | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    group: str | None = None,
    time: str | None = None,
    baselines: bool = False,
    plot: File | None = None,
    replace: bool = False,
    label: str | None = None,
    id: str | None = None,
    ignore: Names = (),
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    method: Method | str = TrainOptions.method,
    seed: int = TrainOptions.seed,
    categorical: Names = (),
    criterion: Criterion | str | None = None,
    choice: Choice | str | None = None,
    signatures: Names = (),
    copies: int | None = None,
    projection: bool | None = None,
    rotation: Rotation | str | None = None,
    mirror: bool | None = None,
    descriptor: Descriptor | str | None = None,
    words: int | None = None,
    word_filter: bool | None = None,
    min_support: int | None = None,
    max_rules: int | None = None,
    balanced: bool = False,
    weights: Mapping[str, float] | None = None,
) -> Report | NumberReport:
    """Train and test in memory. The store is not used.

    Where the label is a number, the report has `rmse`, `mae`, `r2` and the intervals' `coverage`.

    Args:
        source: Examples, as for `train`.
        test: Examples to test on, in place of cross-validation.
        folds: By default 10 for a table, and 5 for images or with `time`.
        repeats: Average over this many shuffles. By default 5 for a table of up to 1,000 rows
            without `time`, and otherwise 1.
        group: A column whose rows stay together, such as a patient's. It is not learnt from.
        time: A column of dates or numbers. Each period is tested after learning from the past.
        baselines: Also score scikit-learn's usual classifiers, on the same folds.
        plot: A file for a plot of confusions, and of accuracy against coverage and confidence.
            For a number, it shows the predictions against the truth.
        replace: Overwrite files that LatticeDB cannot tell are its own.
        header, decimal, date_order, encoding, max_rules, balanced, weights: As for `train`.
        label, id, ignore, method, seed, categorical, criterion, choice, signatures, copies,
            projection, rotation, mirror, descriptor, words, word_filter, min_support, jobs,
            scheduler: As for `train`.
    """
    table = table_options(locals())
    options = train_options(locals())
    given = given_train_options(locals())
    from latticedb.classify import evaluation, training
    from latticedb.database.examples import ExampleReader
    from latticedb.formats.stamps import with_stamp
    from latticedb.formats.unused_options import refuse_unused_table_options

    refuse_unused_table_options([source] if test is None else [source, test], table)
    if test is not None and (group or time):
        raise InputError("--group and --time are for cross-validation. Drop them or --test.")
    client = self._client
    reader = ExampleReader(table, group=group, time=time)
    outputs = client.outputs(replace, [source, test])
    if plot is not None:
        from latticedb.classify.plots import check_plot_suffix, plot_bytes

        check_plot_suffix(Path(plot).suffix)
        outputs.prepare([Path(plot)])
    with Workers(jobs, scheduler).running():
        samples = reader.read(source, client.notify)
        training.refuse_unused_options(given, options, samples)
        report = evaluation.evaluate(
            samples,
            options,
            test=None if test is None else reader.for_test_of(samples).read(test, client.notify),
            folds=folds,
            repeats=repeats,
            baselines=baselines,
            progress=client.progress,
            notify=client.notify,
        )
    if plot is not None:
        outputs.write(Path(plot), with_stamp(plot_bytes(report, Path(plot).suffix)))
    return report
