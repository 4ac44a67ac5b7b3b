"""Learning a classifier, and storing it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from latticedb.database.building import Builder
from latticedb.database.handover import LatticeData
from latticedb.database.open_store import OpenStore
from latticedb.database.results import Info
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
    from latticedb.content import Content
    from latticedb.database.client import Client
    from latticedb.database.examples import ExampleSource

# Relationships between examples and rules in Neo4j. Writing so many may take 40 seconds.
_MANY_RELATIONSHIPS = 2_000_000


def train(
    self: OpenStore,
    name: str,
    source: ExampleSource | None = None,
    *,
    label: str | None = None,
    id: str | None = None,
    ignore: Names = (),
    header: bool | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    cypher: str | None = None,
    from_: str | None = None,
    boxes: File | None = None,
    legend: Sequence[int] | str | None = None,
    scales_from: str | None = None,
    replace: bool = False,
    discard: bool = False,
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
) -> Info:
    """Learn a classifier from a table or from images.

    An option that the method or the kind of source has no use for is refused.

    Args:
        source: A table (a path or a DataFrame), or a folder of images.
        label: The column that holds the class.
        id: The column that names the rows. "none" numbers them.
        ignore: Columns to leave out.
        header: Whether a table's first row names its columns.
        decimal: The decimal mark, "." or ",".
        date_order: "dmy", "mdy" or "ymd". These three settle what a file leaves in doubt.
        encoding: Of a text file, such as "windows-1250". By default it is detected.
        cypher: A read query whose rows are the table, in place of `source`.
        from_: The URI of the Neo4j that runs it. By default, the store.
        boxes: A table of boxes. `source` is then sheets, and the examples are cut from them.
        legend: The box of a legend table on the sheet `source`, as (x0, y0, x1, y1) or
            "[SHEET:]x0,y0,x1,y1". Each row becomes a class, named by its text.
        scales_from: The classifier whose features and cuts a gallery borrows.
        replace: Overwrite a lattice of that name. Its added examples, reviews and answers are kept.
        discard: Give up those of them that make no sense in the new lattice, instead of refusing.
        jobs: How many processes to use.
        scheduler: The address of a Dask cluster to run on.
        method: "lattice", "navigala", "iterative" or "frequent".
        seed: Seeds all that is random.
        categorical: Columns whose numbers are codes for categories. Naming the label's column
            makes classes of a label that would be predicted as a number.
        criterion: Where navigala cuts a feature: "distance", "entropy" or "hotelling".
        choice: How navigala picks a successor: "sum", "nearest", "within" or "combined"
            (the default).
        signatures: What describes an image: "radon", "zernike", "fourier-mellin", "gradients" or
            "structural". By default the method chooses.
        copies: Synthetic copies for each class of symbols. By default the method chooses.
        projection: Project signatures before cutting them. They are, by default.
        rotation: "any" if a turned symbol is the same symbol, "upright" if not; "auto", the
            default, asks the data.
        mirror: Whether a mirrored symbol is the same symbol. None asks the data.
        descriptor: What the frequent method clusters into words: "regions" (the default),
            "sift", "shape-context" or "fourier".
        words: The size of its vocabulary: 500 by default.
        word_filter: Keep only its frequent words, as it does by default.
        min_support: The fewest examples in a concept.
        max_rules: The most rules in a table's model. By default held-out rows choose how many.
        balanced: Let every class of a table count alike, however rare.
        weights: For some classes of a table, how many times a miss of one counts.
    """
    # Each of these picks its own keywords out of the arguments.
    table = table_options(locals())
    options = train_options(locals())
    given = given_train_options(locals())
    from latticedb.classify import training
    from latticedb.classify.leakage import warn_of_leakage
    from latticedb.database.examples import ExampleReader
    from latticedb.formats.unused_options import refuse_unused_table_options
    from latticedb.query.source import class_by_default

    client = self._client
    with Workers(jobs, scheduler).running():
        client.head_to_replace(name, replace)
        # A gallery reads its examples with the features and cuts of another classifier.
        lender = None if scales_from is None else client.classifier(scales_from, 0).content
        source = client.source(source, cypher, from_)
        refuse_unused_table_options([source], table)
        if cypher is not None:
            table = class_by_default(source, table, client.notify)
        if legend is not None:
            from latticedb.spotting.legends import legend_examples

            if boxes is not None:
                raise InputError("Examples come from a legend or from a table of boxes. Give one.")
            source = legend_examples(source, legend, client.notify)
        reader = ExampleReader(table, boxes=boxes)
        samples = (reader.like(lender) if lender else reader).read(source, client.notify)
        training.refuse_unused_options(given, options, samples, lender)
        content = training.train(samples, options, client.progress, lender)
    warn_of_leakage(samples, content.recipe["numeric"], client.notify)
    _warn_of_long_write(client, content)
    info = Info.of(
        Builder(client, on_demand=True).store(name, LatticeData(content), replace, discard)
    )
    if info.objects + info.copies != len(content.examples):
        # The old classifier's added examples were kept, and may have changed what was chosen.
        content = client.content(name)
    for line in training.choices(content):
        client.notify(line)
    return info


def _warn_of_long_write(client: Client, content: Content) -> None:
    """Warn of a long write to Neo4j, while the user can still stop and ask for fewer rules."""
    from latticedb.classify.recipe import Recipe
    from latticedb.fca.crosses import count_of

    if client.location.embedded or (count := count_of(content.cells)) < _MANY_RELATIONSHIPS:
        return
    if "max_rules" in Recipe.of(content).settings.plugin.options.names():
        client.notify(
            f"Neo4j is about to get {count:,} relationships, one for each of the "
            f"{len(content.attributes):,} rules that an example meets. Each million may take "
            "20 s to write, and longer to erase when the model is dropped or learnt again. "
            "--max-rules gives a smaller graph, and the embedded store needs none of them."
        )
