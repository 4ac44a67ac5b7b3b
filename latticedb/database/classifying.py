"""Labelling rows and images with a stored classifier."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from latticedb.classify.answer import Answer, AnswerList
from latticedb.database.open_store import OpenStore
from latticedb.database.workers import Workers
from latticedb.options import (
    KEEP,
    File,
    as_list,
    table_options,
)
from latticedb.store.lattice import StoredLattice

if TYPE_CHECKING:
    from latticedb.database.batches import Query


def classify(
    self: OpenStore,
    name: str,
    inputs: Query | Sequence[Query] | None = None,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    cypher: str | None = None,
    from_: str | None = None,
    explain: bool = False,
    probabilities: bool = False,
    with_input: bool = False,
    pictures: File | None = None,
    replace: bool = False,
    top: int = 0,
    keep: int = KEEP,
    save: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> AnswerList:
    """An answer for each row or image, in order. The list has `to_frame()`.

    Args:
        inputs: Paths of tables, images or folders; DataFrames; or images as bytes or arrays.
        explain: Give each answer an `explanation`.
        probabilities: Give each answer the `probabilities` of all the classes.
        with_input: Give each row's answer its `cells`, as they were written.
        pictures: A folder for pictures of each image beside the examples that it reached.
        replace: Overwrite files that LatticeDB cannot tell are its own.
        top: List this many nearest examples in each answer.
        keep: Grow the stored lattice to at most this many concepts.
        save: False stores no concept. The answers are the same.
        header, decimal, date_order, encoding, cypher, from_, jobs, scheduler: As for `train`.
    """
    return AnswerList(stream(**locals()))


def stream(
    self: OpenStore,
    name: str,
    inputs: Query | Sequence[Query] | None = None,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    cypher: str | None = None,
    from_: str | None = None,
    explain: bool = False,
    probabilities: bool = False,
    with_input: bool = False,
    pictures: File | None = None,
    replace: bool = False,
    top: int = 0,
    keep: int = KEEP,
    save: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Answer]:
    """The answers of `classify` as they come, so that any number of images fits in memory.

    Args:
        inputs, header, decimal, date_order, encoding, cypher, from_, explain, probabilities,
            with_input, pictures, replace, top, keep, save, jobs, scheduler: As for `classify`.
    """
    table = table_options(locals())
    from latticedb.database import batches, models
    from latticedb.formats.unused_options import refuse_unused_table_options

    explain = explain or pictures is not None
    options = batches.ClassifyOptions(keep if save else 0, explain, top, probabilities, table)
    client = self._client
    workers = Workers(jobs, scheduler)
    is_local = jobs is None and scheduler is None
    recipe = models.recipe_alone(client, name, options) if is_local and pictures is None else None
    classifier = recipe or client.classifier(name, options.keep)
    queries = as_list(client.source(inputs, cypher, from_))
    refuse_unused_table_options(queries, table)
    if not isinstance(classifier, StoredLattice):
        found = models.classify(client, classifier, queries, options)
    elif pictures is None:
        found = batches.classify(client, classifier, queries, options, workers)
    else:
        folder = batches.PictureFolder(Path(pictures), queries, client.outputs(replace, queries))
        found = batches.classify(client, classifier, queries, options, workers)
        found = folder.writing(classifier.content, found)
    for batch, answers in found:
        yield from batches.with_cells(batch, answers) if with_input else answers
