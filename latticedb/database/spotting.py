"""Finding symbols on sheets, and scoring that against true boxes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.database.open_store import OpenStore
from latticedb.database.workers import Workers
from latticedb.errors import InputError
from latticedb.options import (
    KEEP,
    Choice,
    Criterion,
    Descriptor,
    File,
    Method,
    Names,
    Rotation,
    Size,
    TrainOptions,
    as_list,
    given_train_options,
    train_options,
)

if TYPE_CHECKING:
    from latticedb.database.examples import ExampleSource
    from latticedb.spotting.evaluation import SpottingReport
    from latticedb.spotting.reports import Spotted


def spot(
    self: OpenStore,
    name: str,
    sheets: File | Sequence[File],
    *,
    exclude: Sequence[Sequence[int] | str] = (),
    area: Mapping[str, Sequence[int] | str] | Names = (),
    by: Names = (),
    size: Size | str | None = None,
    doubtful: bool = False,
    marked: File | None = None,
    marked_pdf: File | None = None,
    coco: File | None = None,
    replace: bool = False,
    keep: int = KEEP,
    save: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[Spotted]:
    """Find the symbols on each sheet.

    Args:
        sheets: Images, TIFF or PDF files, or folders of them.
        exclude: Boxes to leave out, in pixels: each (x0, y0, x1, y1) or "[SHEET:]x0,y0,x1,y1".
        area: Named boxes, as {name: box} or as "NAME=[SHEET:]x0,y0,x1,y1". Each hit's `area` is
            the smallest that holds its centre.
        by: Split each sheet's `counts` by "colour", "text" or "area". By default, by any areas.
        size: Seek examples at the "same" size or at "any". By default only those cut from a sheet
            keep their size.
        doubtful: Also list near misses, with the status "doubtful".
        marked: A folder for marked-up copies of the sheets.
        marked_pdf: A PDF file for all the sheets, with the hits and their totals as annotations.
        coco: A file for the boxes, as COCO JSON.
        replace: Overwrite files that LatticeDB cannot tell are its own.
        keep: Grow the stored lattice to at most this many concepts.
        save: False stores no concept. The answers are the same.
        jobs: How many processes to use. Each takes a sheet at a time, and stores no concept.
        scheduler: The address of a Dask cluster to run on.
    """
    if size not in (None, *Size):
        raise InputError(f"The size is 'same' or 'any', not {size!r}.")
    from latticedb.database.reviews import reviewer
    from latticedb.spotting.runs import spot_files
    from latticedb.spotting.spotter import Spotter

    lattice = self._client.classifier(name, keep if save else 0)
    sources = as_list(sheets)
    with Workers(jobs, scheduler).running():
        return spot_files(
            Spotter(lattice.content),
            sources,
            lattice,
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            area=area,
            by=as_list(by),
            size=None if size is None else Size(size),
            doubtful=doubtful,
            marked=marked,
            marked_pdf=marked_pdf,
            coco_file=coco,
            outputs=self._client.outputs(replace, sources),
            remote=scheduler is not None,
            review=reviewer(self._client, name),
            progress=self._client.progress,
            notify=self._client.notify,
        )


def evaluate_spotting(
    self: OpenStore,
    source: ExampleSource,
    boxes: File,
    sheets: File | Sequence[File] | None = None,
    *,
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
) -> SpottingReport:
    """Score spotting against true boxes.

    Args:
        source: Symbols to learn from or, if there is no such path, a stored classifier's name.
        boxes: The table of true boxes.
        sheets: By default, those in the folder of `boxes`.
        method, seed, categorical, criterion, choice, signatures, copies, projection, rotation,
            mirror, descriptor, words, word_filter, min_support, max_rules, balanced, weights, jobs,
            scheduler: As for `train`.
    """
    options = train_options(locals())
    given = given_train_options(locals())
    from latticedb.classify import training
    from latticedb.database.examples import ExampleReader
    from latticedb.spotting.evaluation import evaluate_spotting as evaluate

    client = self._client
    sheet_paths = as_list(sheets or Path(boxes).parent)
    with Workers(jobs, scheduler).running():
        if isinstance(source, str) and not Path(source).exists():
            content = client.classifier(source, 0).content
            training.refuse_other_options(given, options, content)
        else:
            samples = ExampleReader().read(source, client.notify)
            training.refuse_unused_options(given, options, samples)
            content = training.train(samples, options, client.progress)
        return evaluate(content, sheet_paths, boxes, progress=client.progress, notify=client.notify)
