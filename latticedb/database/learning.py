"""Training a classifier from what the user points at, and changing its examples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from latticedb.classify import evaluation, training
from latticedb.classify.evaluation import Report
from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.database import changing
from latticedb.database.client import Client
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.formats.samples import Pictures, Rows, Samples
from latticedb.formats.sources import read_labelled
from latticedb.formats.tables import TableSource
from latticedb.formats.values import Notation
from latticedb.messages import some
from latticedb.options import TrainOptions
from latticedb.spotting.scoring import SpottingReport, evaluate_spotting
from latticedb.store.lattice import create
from latticedb.store.protocol import Head

ExampleSource: TypeAlias = Samples | TableSource


@dataclass(frozen=True)
class Reading:
    """How to read examples. With `boxes`, the source is sheets to cut them from."""

    label: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    class_name: str | None = None
    boxes: Path | str | None = None
    features: Sequence[str] = ()
    notation: Notation | None = None
    classes: frozenset[str | None] = frozenset()

    def like(self, content: Content) -> "Reading":
        """For more examples of a classifier's kind."""
        own = Recipe.of(content).settings
        return replace(
            self,
            label=self.label or own.label,
            id=self.id or own.id,
            features=own.columns,
            notation=own.notation,
            classes=frozenset(example.label for example in content.examples),
        )

    def samples(self, client: Client, source: ExampleSource) -> Samples:
        if isinstance(source, Rows | Pictures):
            return source
        if self.boxes is not None:
            from latticedb.spotting.examples import cut_examples

            return cut_examples(
                source, self.boxes, class_name=self.class_name, notify=client.notify
            )
        samples = read_labelled(
            source,
            label=self.label,
            id=self.id,
            ignore=self.ignore,
            class_name=self.class_name,
            features=self.features,
            like=self.notation,
            notify=client.notify,
        )
        # Programs write 1 as 1.0 once a column has had a gap: that is no new class.
        known = {_whole(label): label for label in sorted(map(str, self.classes))}
        labels = (
            label if label in self.classes else known.get(_whole(str(label)), label)
            for label in samples.labels
        )
        return replace(samples, labels=tuple(labels))


def _whole(label: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", label)


def train_options(given: Mapping[str, Any]) -> TrainOptions:
    names = [field.name for field in fields(TrainOptions)]
    if unknown := given.keys() - names:
        raise InputError(f"There is no option {min(unknown)!r}. Choose from {', '.join(names)}.")
    try:
        return msgspec.convert(given, TrainOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"A training option is wrong: {error}.") from error


def train(
    client: Client,
    name: str,
    source: ExampleSource,
    reading: Reading,
    options: TrainOptions,
    scales_from: str | None,
    replace: bool,
) -> Head:
    revision = client.first_revision(name, replace)
    generic = None if scales_from is None else client.load(scales_from)[1]
    samples = (reading.like(generic) if generic else reading).samples(client, source)
    content = training.train(samples, options, client.progress, generic)
    classes = sorted(map(str, set(samples.labels)))
    for line in (f"Classes: {some(classes)}.", *training.choices(content)):
        client.notify(line)
    return create(client.store, name, content, revision, replace)


def add(
    client: Client,
    name: str,
    source: ExampleSource | Context,
    reading: Reading,
    negative: bool,
    overwrite: bool,
) -> Head:
    if isinstance(source, Context):
        raise InputError("A classifier learns from rows or images, not from a context.")
    if negative:
        from latticedb.spotting.examples import NEGATIVE

        if reading.class_name:
            raise InputError("A negative example has no class. Drop --class or --negative.")
        reading = replace(reading, class_name=NEGATIVE)
    reading = reading.like(client.load(name)[1])
    samples = reading.samples(client, source)
    if negative and isinstance(samples, Rows):
        raise InputError("--negative is for images of false hits. Give a row its --class.")
    if isinstance(source, Path | str) and not reading.class_name and not reading.boxes:
        _refuse_serial_numbers(Path(source), samples, reading.classes)

    change = training.Change(samples, client.progress)
    numbered = isinstance(samples, Rows) and samples.id_column is None
    head = changing.add(client, name, samples.names, numbered, change.apply, overwrite)
    if not negative and (new := sorted(map(str, set(samples.labels) - reading.classes))):
        client.notify(f"New classes: {some(new)}.")
    return head


def _refuse_serial_numbers(source: Path, samples: Samples, classes: frozenset[str | None]) -> None:
    """Loose images are named for their class, but the 1.png and 2.png of a class folder are not."""
    if isinstance(samples, Rows) or "/" in samples.names[0] or classes & set(samples.labels):
        return
    folder = (source if source.is_dir() else source.parent).absolute().name
    if folder in classes or all(str(label).isdecimal() for label in samples.labels):
        raise InputError(
            f"{source}: Each image would be a class named for its file, such as "
            f"{samples.labels[0]!r}. Say which class they are with --class."
        )


def agrees_with_recipe(content: Content) -> bool:
    """Whether the recipe gives these examples the attributes that they have."""
    try:
        expected = Recipe.of(content).content(content.examples, content.features)
    except (ValueError, LookupError, TypeError):
        return False
    return expected.attributes == content.attributes and bool(
        (expected.incidence == content.incidence).all()
    )


# Scoring a method on what the user points at.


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
        from latticedb.classify.plots import check_plot_suffix, plot_bytes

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
    report = evaluation.evaluate(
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
        content = training.train(Reading().samples(client, source), options, client.progress)
    return evaluate_spotting(content, sheets, boxes, progress=client.progress, notify=client.notify)
