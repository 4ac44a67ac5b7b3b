"""Tables with a row for each object: cross tables, and many-valued ones.

In a cross table every cell says yes or no, and a yes is called a cross.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from latticedb.arrays import Bools
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.columns import (
    NO_ID,
    holds_names,
    id_columns,
    is_identifier_header,
    named_id,
    naming_column,
    require_column,
)
from latticedb.formats.names import column_key, unique_names
from latticedb.formats.numbers import is_plain
from latticedb.formats.table_files.grid import ROW_NAMES
from latticedb.formats.tables import TextTable
from latticedb.formats.values import ColumnNotation, Notation, kind_of, missing_labels
from latticedb.messages import float_text, quoted, some

_YES = {"1", "true", "yes", "x", "×", "✓", "✔"}
_NO = {"0", "false", "no"}
# These are also codes for other things, so they count only beside their own opposite.
_YES_NO_PAIRS = [
    ("y", "n"),
    ("t", "f"),
    ("x", "."),
    ("+", "-"),
    ("ja", "nein"),
    ("wahr", "falsch"),
    ("oui", "non"),
    ("vrai", "faux"),
]
_VOCABULARIES = [(_YES, _NO), *(({yes}, {no}) for yes, no in _YES_NO_PAIRS)]
_MOST_SPELLINGS = 100
"""A column with more distinct cells than this is not searched for crosses, to save time."""
_MIN_DISTINCT_NAMES = 0.9
"""The least fraction of distinct values among object names, of which a few may recur."""
_MIN_DISTINCT_NAMES_BEFORE_CROSSES = 0.7
"""The same for a first column that is followed only by crosses."""


def cross_column(cells: pd.Series) -> Bools | None:
    """Where the column has a cross, or None if any cell is neither a yes, a no nor empty."""
    codes, values = pd.factorize(cells)
    if len(values) > _MOST_SPELLINGS:
        return None
    spellings = list(map(_normalised, values.tolist()))
    for yes, no in _VOCABULARIES:
        if all(not word or word in yes or word in no for word in spellings):
            # The code of a missing value is -1, which picks the last entry.
            crosses: Bools = np.array([*(word in yes for word in spellings), False])[codes]
            return crosses
    return None


def any_means_yes(cells: Collection[str]) -> bool:
    """Whether any of the cells is a usual way to write a cross."""
    return not _YES.isdisjoint(map(_normalised, cells))


def cross_table(frame: pd.DataFrame) -> Context | None:
    """The context of a table indexed by object name, or None if a column is many-valued."""
    matrix = np.empty(frame.shape, bool)
    for at, (_, cells) in enumerate(frame.items()):
        if (crosses := cross_column(cells)) is None:
            return None
        matrix[:, at] = crosses
    return Context(matrix, frame.index, frame.columns)


class ObjectRows(NamedTuple):
    """A table's attribute columns, with each object's class.

    `frame` is indexed by object name. The index is named after the column that the names came from,
    and has no name if the objects are numbered.
    """

    frame: pd.DataFrame
    labels: list[str | None]
    label_column: str | None
    notation: Notation


def object_rows(
    table: TextTable,
    features: Collection[str] = (),
    like: Notation | None = None,
    classes: Collection[str] = (),
) -> ObjectRows:
    """Split a table into object names, classes and attribute columns.

    `features` are known to be attributes, so none is taken for the names. `like` and `classes` are
    those of an existing lattice that the rows are for.
    """
    options = table.options
    notify = table.notify
    cells = table.cells.drop(
        columns=[require_column(table.cells.columns, n) for n in options.ignore]
    )
    label = options.label and require_column(cells.columns, options.label)
    id = _id_column(cells, options.id, [*features, label or ""])
    if id not in {None, ROW_NAMES}:
        notify(f"The objects' names are in column {quoted(id)}.")
    if id is not None and (empty := cells.eq("").all(axis=1)).any():
        notify(f"Passed over line {some(cells.index[empty].tolist())}: it has not even a name.")
        cells = cells[~empty]
    if not (columns := [name for name in cells if name not in {id, label, ROW_NAMES}]):
        raise InputError(
            f"It has no column for an attribute. Add one, or give --shape or --id {NO_ID}."
        )
    table = replace(table, cells=cells)
    notation = table.notation(columns, like)
    if like is None:
        notation = _with_literal_columns(notation, cells)
    labels: list[str | None] = [None] * len(cells)
    if label:
        given = cells[label].tolist()
        missing = missing_labels(set(given), classes, label in table.declared.categories)
        labels = [None if value in missing else value for value in given]
    names = unique_names([""] * len(cells) if id is None else cells[id].tolist(), notify)
    frame = table.read(notation).set_axis(pd.Index(names, dtype="str", name=id))
    return ObjectRows(frame, labels, label, notation)


def _id_column(cells: pd.DataFrame, wanted: str | None, features: Collection[str]) -> str | None:
    """The column that names the objects, as the user asks or else by a guess."""
    if wanted == NO_ID and NO_ID not in cells:
        return None
    return require_column(cells.columns, wanted) if wanted else _guess_id_column(cells, features)


def _with_literal_columns(notation: Notation, cells: pd.DataFrame) -> Notation:
    """Have columns of text and of crosses read as they are written.

    In a context, only numbers and dates can be missing. In any other column an empty cell means
    "no", and a ? or an NA is a value of its own.
    """
    columns = dict(notation.columns)
    for name, written in notation.columns.items():
        if written.kind == "text" or _holds_crosses(cells[name], written):
            columns[name] = ColumnNotation("literal")
    return Notation(columns)


def _holds_crosses(cells: pd.Series, notation: ColumnNotation) -> bool:
    """Whether every cell that is not missing is a yes or a no."""
    values = pd.Series([value for value in cells.unique() if not notation.is_missing(value)])
    return cross_column(values) is not None


def _normalised(value: object) -> str:
    """Give a cell one spelling: lower case, and 1 for 1.0 or 1,0."""
    text = str(value).strip().casefold()
    digits = re.sub(",(?=0{1,2}$)", ".", text)
    return float_text(float(digits)) if is_plain(digits) else text


def _guess_id_column(cells: pd.DataFrame, features: Collection[str]) -> str | None:
    """Guess which column names the objects, or return None if they must be numbered.

    It is the row names, the first column or the only one without crosses if that holds names, or
    else an id column.
    """
    known = {column_key(feature) for feature in features}
    cells = cells[[name for name in cells if column_key(name) not in known]]
    many_valued = [
        name for name, column in cells.items() if name != ROW_NAMES and cross_column(column) is None
    ]
    if ROW_NAMES in cells:
        # A sorted or filtered frame has its old row numbers as an index. An id column is better.
        named = named_id(many_valued) if cells[ROW_NAMES].str.isdigit().all() else None
        return named or ROW_NAMES
    if not many_valued:
        return None
    cells = cells[cells.ne("").any(axis=1)]
    first: str = many_valued[0]
    is_alone = len(many_valued) == 1
    is_leading = first == cells.columns[0]
    # A first column that is followed only by crosses names the objects, even if some names recur or
    # if they are dates.
    fraction = (
        _MIN_DISTINCT_NAMES_BEFORE_CROSSES if is_alone and is_leading else _MIN_DISTINCT_NAMES
    )
    if (is_alone or is_leading) and holds_names(cells[first], fraction):
        return first
    before_crosses = is_alone and is_leading and cells.shape[1] > 1 and cells[first].is_unique
    if before_crosses and (kind_of(cells[first]) == "date" or is_identifier_header(first)):
        return first
    return naming_column(cells[id_columns(cells[many_valued])])
