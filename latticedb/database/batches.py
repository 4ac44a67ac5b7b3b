"""Classifying inputs of any size, a batch at a time, all on one revision of the lattice."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from latticedb.arrays import Grey
from latticedb.classify.answer import Answer
from latticedb.classify.classifier import Classifier
from latticedb.content import Content
from latticedb.database.client import Client
from latticedb.database.examples import ExampleReader
from latticedb.database.workers import Workers, jobs_in_use
from latticedb.errors import InputError
from latticedb.formats.disk import read_bytes
from latticedb.formats.outputs import Outputs
from latticedb.formats.samples import ImageSource, Pictures, Rows, Samples, batches, subset
from latticedb.formats.sources import read_queries
from latticedb.formats.stamps import with_stamp
from latticedb.formats.tables import TableSource
from latticedb.messages import Progress, silent
from latticedb.options import TableOptions, check_counts
from latticedb.store.lattice import StoredLattice
from latticedb.store.location import Location
from latticedb.store.login import Login
from latticedb.store.protocol import Head

Query: TypeAlias = Samples | TableSource | Grey | bytes
BATCH_SIZE = 4000  # inputs that share their trips to the store, and are in memory together
_IMAGES_PER_TASK = 250  # images are slow to describe, so smaller tasks keep all the workers busy
_LONGEST_STEM = 50  # characters; at 4 bytes each, a picture's name stays within 255 bytes


@dataclass(frozen=True)
class ClassifyOptions:
    """The options of one call to `classify`. With `keep` at 0, no concept is stored."""

    keep: int
    explain: bool
    top: int
    probabilities: bool
    table: TableOptions

    def __post_init__(self) -> None:
        check_counts(0, keep=self.keep, top=self.top)

    def answer(
        self,
        classifier: Classifier,
        batch: Samples,
        lattice: StoredLattice | None,
        progress: Progress = silent,
    ) -> list[Answer]:
        """Classify one batch. The concepts that it visits are written to the store together."""
        with nullcontext() if lattice is None else lattice.writing_together():
            return classifier.classify(
                batch,
                lattice,
                explain=self.explain,
                top=self.top,
                probabilities=self.probabilities,
                progress=progress,
            )


def classify(
    client: Client,
    lattice: StoredLattice,
    inputs: Sequence[Query],
    options: ClassifyOptions,
    workers: Workers,
) -> Iterator[tuple[Samples, list[Answer]]]:
    """Classify the inputs. It yields each batch with its answers, in the order of the inputs."""
    classifier = Classifier(lattice.content)
    sources = read_inputs(client, inputs, ExampleReader(options.table).like(lattice.content))
    total = sum(len(samples.names) for samples in sources)
    done = 0

    def progress(stage: str, done_in_batch: int, _: int | None) -> None:
        client.progress("Classifying", done + done_in_batch, total)

    with workers.connected() as in_use:
        with in_use():
            jobs = jobs_in_use()
        if workers.scheduler or jobs > 1:
            parts = _batches(sources, _task_size(sources, total, jobs))
            answers = _answers_from_workers(client.location, lattice, parts, options, workers)
        else:
            parts = _batches(sources, BATCH_SIZE)
            answers = (options.answer(classifier, batch, lattice, progress) for batch in parts)
        for batch in parts:
            with in_use():
                found = next(answers)
            done += len(found)
            client.progress("Classifying", done, total)
            yield batch, found
        # Exhaust the generator, so that joblib finishes instead of being abandoned.
        next(answers, None)


def with_cells(batch: Samples, answers: Sequence[Answer]) -> Iterator[Answer]:
    """The answers, each with the cells of its row. An empty cell becomes None."""
    if not isinstance(batch, Rows):
        raise InputError("--with-input is for tables.")
    given = batch.frame if batch.cells is None else batch.cells
    cells = given.astype(object).where(given.notna() & given.ne(""), None)
    for answer, row in zip(answers, cells.to_dict("records"), strict=True):
        yield replace(answer, cells=row)


def first_answer(client: Client, lattice: StoredLattice, query: Query) -> Answer:
    """The answer for the query's first row or image, with its explanation."""
    classifier = Classifier(lattice.content)
    [samples] = read_inputs(client, [query], ExampleReader().like(lattice.content))
    if not samples.names:
        raise InputError("There is nothing to classify. Give a row or an image.")
    return classifier.classify(subset(samples, slice(1)), lattice, explain=True)[0]


def read_inputs(client: Client, inputs: Sequence[Query], reader: ExampleReader) -> list[Samples]:
    """Read each query as rows or pictures.

    Pictures that follow one another are joined, so that they share their trips to the store.
    """
    sources: list[Samples] = []
    for number, query in enumerate(inputs, 1):
        if isinstance(query, np.ndarray | bytes):
            query = Pictures((str(number),), (None,), (query,))
        elif not isinstance(query, Rows | Pictures | pd.DataFrame | os.PathLike | str):
            raise InputError(f"A {type(query).__name__} is no query. Give a path or a DataFrame.")
        elif not isinstance(query, Rows | Pictures):
            query = reader.queries(query, client.notify)
        sources.append(query)
    return _with_pictures_joined(sources)


def _with_pictures_joined(sources: Sequence[Samples]) -> list[Samples]:
    """The sources, with each run of consecutive pictures made one."""
    joined: list[Samples] = []
    for _, run in groupby(sources, type):
        same_type = list(run)
        if pictures := [one for one in same_type if isinstance(one, Pictures)]:
            names = tuple(name for one in pictures for name in one.names)
            images = tuple(image for one in pictures for image in one.images)
            same_type = [Pictures(names, (None,) * len(names), images)]
        joined += same_type
    return joined


def _task_size(sources: Sequence[Samples], total: int, jobs: int) -> int:
    """How many inputs a worker gets at a time: an equal share, up to a limit."""
    most = BATCH_SIZE if all(isinstance(one, Rows) for one in sources) else _IMAGES_PER_TASK
    return int(min(most, 1 + total // jobs))


def _batches(sources: Sequence[Samples], size: int) -> list[Samples]:
    return [batch for samples in sources for batch in batches(samples, size)]


def _answers_from_workers(
    location: Location,
    lattice: StoredLattice,
    parts: Sequence[Samples],
    options: ClassifyOptions,
    workers: Workers,
) -> Iterator[list[Answer]]:
    """The answers for each part, in order, from other processes or from a cluster.

    A cluster shares neither our files nor our password. So images are sent as bytes, an embedded
    store is not used, and its workers log in to Neo4j with their own credentials.
    """
    from joblib import Parallel, delayed

    remote = workers.scheduler is not None
    task = _WorkerTask(
        None if remote and location.embedded else location.address,
        None if remote else location.login,
        lattice.head,
        lattice.content,
        options,
    )
    calls = (
        delayed(_run_task)(task, _with_files_read(batch) if remote else batch) for batch in parts
    )
    yield from Parallel(return_as="generator", batch_size=1)(calls)


@dataclass(frozen=True, eq=False, repr=False)
class _WorkerTask:
    """What a worker needs to classify a batch. Without an `address`, it uses no store."""

    address: str | None
    login: Login | None
    head: Head
    content: Content
    options: ClassifyOptions


def _run_task(task: _WorkerTask, batch: Samples) -> list[Answer]:
    classifier = Classifier(task.content)
    options = task.options
    if task.address is None:
        return options.answer(classifier, batch, None)
    with closing(Location.of(task.address, task.login).open()) as store:
        lattice = StoredLattice(store, task.head, task.content, options.keep)
        return options.answer(classifier, batch, lattice)


def _with_files_read(batch: Samples) -> Samples:
    """The batch with its image files read into bytes, for a worker on another machine."""
    if isinstance(batch, Rows):
        return batch
    return replace(batch, images=tuple(map(_as_bytes, batch.images)))


def _as_bytes(image: ImageSource) -> ImageSource:
    if not isinstance(image, Path):
        return image
    with suppress(OSError, InputError):
        return read_bytes(image)
    return b""  # reported with the other unreadable images


class PictureFolder:
    """Pictures that explain answers. They are numbered, since inputs may share a name."""

    def __init__(self, folder: Path, queries: Sequence[object], outputs: Outputs) -> None:
        self._folder = folder
        self._outputs = outputs
        self._images_seen = 0
        outputs.prepare([self._file(*each) for each in enumerate(_names(queries), 1)], folder)

    def writing(
        self, content: Content, found: Iterator[tuple[Samples, list[Answer]]]
    ) -> Iterator[tuple[Samples, list[Answer]]]:
        """Pass the batches on, each after its pictures have been written."""
        for batch, answers in found:
            self._write(content, batch, answers)
            yield batch, answers

    def _write(self, content: Content, batch: Samples, answers: Sequence[Answer]) -> None:
        from latticedb.classify.illustration import explanation_picture

        for image, answer in zip(_pictures(batch).images, answers, strict=True):
            self._images_seen += 1
            if not answer.error:
                picture = with_stamp(explanation_picture(content, image, answer))
                self._outputs.write(self._file(self._images_seen, answer.input), picture)

    def _file(self, number: int, name: str) -> Path:
        return self._folder / f"{number:04}-{Path(name).stem[:_LONGEST_STEM]}-explained.png"


def _names(queries: Sequence[object]) -> Iterator[str]:
    """The name that each image will have in its answer."""
    for number, query in enumerate(queries, 1):
        if isinstance(query, np.ndarray | bytes):
            yield str(number)
        elif isinstance(query, str | os.PathLike):
            yield from _pictures(read_queries(os.fspath(query), notify=lambda _: None)).names
        else:
            yield from _pictures(query).names


def _pictures(samples: object) -> Pictures:
    if not isinstance(samples, Pictures):
        raise InputError("--pictures is for images. A row's explanation is its rule: --explain.")
    return samples
