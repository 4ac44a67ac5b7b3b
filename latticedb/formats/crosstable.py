"""Tables with a row for each object: cross tables, and many-valued ones."""

import csv
import io
from collections.abc import Collection
from typing import BinaryIO

import numpy as np
import pandas as pd

from latticedb.arrays import Bools
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.columns import holds_names, id_columns, require_column
from latticedb.formats.grid import ROW_NAMES
from latticedb.formats.names import column_key, unique_names
from latticedb.formats.numbers import is_plain
from latticedb.formats.spreadsheet import safe_cell
from latticedb.formats.tables import TextTable
from latticedb.formats.values import is_numeric
from latticedb.messages import Notify, float_text, quoted

_YES = {"1", "true", "yes", "x", "×", "✓", "✔"}
_NO = {"0", "false", "no"}
# Such marks are also codes for other things, so they count only beside their own opposite.
_PAIRS = [
    ("y", "n"),
    ("t", "f"),
    ("x", "."),
    ("+", "-"),
    ("ja", "nein"),
    ("wahr", "falsch"),
    ("oui", "non"),
    ("vrai", "faux"),
]
_VOCABULARIES = [(_YES, _NO), *(({yes}, {no}) for yes, no in _PAIRS)]
_MOST_SPELLINGS = 100
"""A column with more different cells than this is not searched for marks, to save time."""


def cross_column(cells: pd.Series) -> Bools | None:
    """Where the column has a cross, or None if any cell is neither a yes, a no nor empty."""
    codes, values = pd.factorize(cells)
    if len(values) > _MOST_SPELLINGS:
        return None
    marks = list(map(_mark, values.tolist()))
    for yes, no in _VOCABULARIES:
        if all(not mark or mark in yes or mark in no for mark in marks):
            # The code of a gap is -1, which picks the last entry.
            crosses: Bools = np.array([*(mark in yes for mark in marks), False])[codes]
            return crosses
    return None


def cross_table(frame: pd.DataFrame) -> Context | None:
    """The context of a table indexed by object name, or None if a column is many-valued."""
    matrix = np.empty(frame.shape, bool)
    for at, (_, cells) in enumerate(frame.items()):
        if (crosses := cross_column(cells)) is None:
            return None
        matrix[:, at] = crosses
    return Context(matrix, frame.index, frame.columns)


def object_rows(
    table: TextTable, id: str | None, features: Collection[str], notify: Notify
) -> pd.DataFrame:
    cells = table.cells
    id = require_column(cells.columns, id) if id else _name_column(cells, features)
    if id not in {None, ROW_NAMES}:
        notify(f"The objects' names are in column {quoted(id)}.")
    frame = table.values([name for name in cells if name != id], notify)
    for name, column in frame.items():
        # An empty cell says no, and a ? or an NA does not. Only a measurement has true gaps.
        unknown = column.isna() & (cells[name] != "")
        if unknown.any() and (cross_column(column) is not None or not is_numeric(column.dropna())):
            frame[name] = column.mask(unknown, cells[name])
    names = [""] * len(frame) if id is None else cells[id].tolist()
    return frame.set_axis(pd.Index(unique_names(names, notify), dtype="str", name=id))


def write_cross_table(context: Context, file: BinaryIO, delimiter: str = ",") -> None:
    if not context.matrix.size:
        raise InputError("A table needs an object and an attribute. Use .cxt.")
    # Excel needs the byte order mark to see UTF-8; other programs are happier without.
    plain = all(map(str.isascii, context.objects + context.attributes))
    text = io.TextIOWrapper(file, "utf-8" if plain else "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["", *map(safe_cell, context.attributes)])
    for name, row in zip(context.objects, context.matrix, strict=True):
        writer.writerow([safe_cell(name), *row.view("u1").tolist()])
    text.detach()


def _mark(value: object) -> str:
    text = str(value).strip().casefold()
    return float_text(float(text)) if is_plain(text) else text


def _name_column(cells: pd.DataFrame, features: Collection[str]) -> str | None:
    """An id column; else names in the first column, or in the only one that is not crosses."""
    known = {column_key(feature) for feature in features}
    cells = cells[[name for name in cells if column_key(name) not in known]]
    if ROW_NAMES in cells:
        return ROW_NAMES
    many_valued = [name for name, column in cells.items() if cross_column(column) is None]
    if not many_valued:
        return None
    first: str = many_valued[0]
    alone, leading = len(many_valued) == 1, first == cells.columns[0]
    # Before a block of crosses, names are names even if some of them recur.
    if (alone or leading) and holds_names(cells[first], 0.7 if alone and leading else 0.9):
        return first
    return next((name for name in id_columns(cells) if name in many_valued), None)
