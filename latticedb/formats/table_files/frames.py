"""A DataFrame's cells, as they would stand in its CSV file."""

import numpy as np
import pandas as pd

from latticedb.formats.limits import check_table
from latticedb.formats.numbers import has_ambiguous_decimal
from latticedb.formats.table_files.grid import Declared, cell_text, named_columns


def frame_cells(frame: pd.DataFrame) -> tuple[pd.DataFrame, Declared]:
    """Convert a frame to text cells, and note which columns and cells had a declared type.

    An index that names the rows becomes the first columns.
    """
    check_table(*frame.shape)
    columns = [(cell_text(name), column) for name, column in frame.items()]
    if names_rows(frame.index):
        # An index that was set with drop=False is among the columns already.
        taken = [name for name, _ in columns]
        levels = enumerate(map(cell_text, frame.index.names))
        columns[:0] = [
            (name, pd.Series(frame.index.get_level_values(level)))
            for level, name in levels
            if name not in taken
        ]
    texts = [column_texts(column) for _, column in columns]
    exact: set[str] = set()
    for (_, column), cells in zip(columns, texts, strict=True):
        if column.dtype == object:
            typed = (
                cell
                for cell, value in zip(cells, column, strict=True)
                if not isinstance(value, str)
            )
            exact.update(filter(has_ambiguous_decimal, set(typed)))
        elif column.dtype.kind == "f":
            exact.update(filter(has_ambiguous_decimal, set(cells)))
    categories = [name for name, column in columns if column.dtype == "category"]
    found = named_columns([name for name, _ in columns], texts, range(1, len(frame) + 1))
    return found, Declared(categories, exact)


def names_rows(index: pd.Index) -> bool:
    """Whether the index names the rows.

    The default 0, 1, 2 does not, and nor do the repeated numbers that `pd.concat` leaves.
    """
    if index.name is None and index.dtype.kind in "iu":
        return bool(index.is_unique) and not index.equals(pd.RangeIndex(len(index)))
    return True


def column_texts(column: pd.Series) -> list[str]:
    """Return a column's cells as text, with empty text for a missing value."""
    if column.dtype.kind == "f" and column.dtype.type is not np.float64:
        column = column.astype("str").astype(float)  # 5.1, not 5.099999904632568
    if column.dtype == object:
        # `factorize` cannot hash lists, and would take 1 and True for the same value.
        return list(map(cell_text, column.where(column.notna(), None).tolist()))
    codes, values = pd.factorize(column)
    # The code of a missing value is -1, which picks the last entry.
    texts: list[str] = np.array([*map(cell_text, values.tolist()), ""], object)[codes].tolist()
    return texts
