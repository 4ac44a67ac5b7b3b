"""A table in any of its shapes, read as the objects of a context."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from latticedb.fca.context import Context
from latticedb.formats.columns import find_column
from latticedb.formats.names import report_near_duplicates
from latticedb.formats.shapes.crosstable import object_rows
from latticedb.formats.shapes.lists import are_pairs, read_baskets, read_pairs, refuse_baskets
from latticedb.formats.table_files.arff import read_arff
from latticedb.formats.table_files.grid import Grid
from latticedb.formats.tables import ExampleValues, TableSource, load, reading, text_table
from latticedb.formats.values import Notation
from latticedb.messages import Notify, to_stderr
from latticedb.options import Shape, TableOptions

_MOST_COMPARED = 50_000
"""Objects whose spellings are compared, so that a long list of pairs takes no longer."""


class Objects(NamedTuple):
    """The objects that a source holds, with their attributes and classes.

    If `numbered`, the source gave no names, and each object is named by its position.
    """

    cells: Context | pd.DataFrame
    """A frame holds text cells, indexed by object name, whether or not they are all crosses."""
    labels: list[str | None]
    numbered: bool
    options: TableOptions
    """The options given, completed with the shape and the id and class columns that were found."""
    notation: Notation = Notation()

    @property
    def names(self) -> Sequence[str]:
        return self.cells.objects if isinstance(self.cells, Context) else self.cells.index.tolist()


class Earlier(NamedTuple):
    """What an existing lattice was built from, so that further rows are read in the same way."""

    columns: Collection[str] = ()
    id: str | None = None
    label: str | None = None
    notation: Notation | None = None
    classes: Collection[str] = ()
    examples: ExampleValues | None = None


def read_objects(
    source: TableSource,
    options: TableOptions = TableOptions(),  # noqa: B008
    earlier: Earlier = Earlier(),  # noqa: B008
    *,
    scaled: Collection[str] = (),
    notify: Notify = to_stderr,
) -> Objects:
    """Read a table, a list of pairs or a list of baskets as objects.

    If the options give no shape, the source is read as a table, unless it can only be pairs. An
    ambiguous source is refused. Neither the `earlier` columns nor those to be `scaled` are taken
    for the objects' names.
    """
    must_guess_shape = not (options.shape or options.id or options.label or earlier.columns)
    with reading(source):
        loaded = load(source, options, notify)
        if options.shape in {Shape.PAIRS, Shape.BASKETS}:
            return _read_pairs_or_baskets(loaded, options, notify)
        if must_guess_shape and not isinstance(loaded, str):
            refuse_baskets(loaded)
        table = text_table(source, loaded, options, notify, earlier.columns)
        if must_guess_shape and not options.ignore and are_pairs(table.cells):
            notify("Read it as pairs of an object and an attribute. If not, give --shape table.")
            return _read_pairs_or_baskets(loaded, replace(options, shape=Shape.PAIRS), notify)
        names = table.cells.columns
        options = replace(
            options,
            id=options.id or (earlier.id and find_column(names, earlier.id)),
            label=options.label or (earlier.label and find_column(names, earlier.label)),
        )
        frame, labels, label, notation = object_rows(
            replace(table, options=options, examples=earlier.examples or {}),
            [*earlier.columns, *scaled],
            earlier.notation,
            earlier.classes,
        )
    found = replace(options, id=frame.index.name, label=label)
    return Objects(frame, labels, frame.index.name is None, found, notation)


def _read_pairs_or_baskets(
    loaded: Grid | pd.DataFrame | str, options: TableOptions, notify: Notify
) -> Objects:
    if isinstance(loaded, str):
        loaded = read_arff(loaded, notify)[0].reset_index(drop=True)
    if options.shape is Shape.PAIRS:
        context, labels = read_pairs(loaded, options, notify)
        numbered = False
        report_near_duplicates(context.objects[:_MOST_COMPARED], "the objects", notify)
    else:
        context, labels, numbered = read_baskets(loaded, options, notify)
    report_near_duplicates(context.attributes, "the attributes", notify)
    return Objects(context, labels, numbered, options)
