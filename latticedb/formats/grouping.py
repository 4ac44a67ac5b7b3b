"""The group and time columns, by which an evaluation splits a table's rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.dates import parse_date
from latticedb.formats.numbers import is_plain
from latticedb.formats.tables import TextTable
from latticedb.formats.values import missing_among
from latticedb.messages import quoted


def group_numbers(cells: pd.Series) -> tuple[int, ...]:
    """A number for each value of the column. A row without one is a group by itself."""
    is_missing = cells.isin(missing_among(cells.unique().tolist()) | {""}).to_numpy()
    codes = pd.factorize(cells)[0]
    return tuple(np.where(is_missing, len(cells) + np.arange(len(cells)), codes).tolist())


def time_ranks(table: TextTable, name: str, lines: pd.Index) -> tuple[int, ...]:
    """Rank the rows at `lines` by the dates, times or numbers in a column. Ties share a rank."""
    # Notices are dropped here, since the user gets them when the column is read as a feature.
    table = replace(table, cells=table.cells.loc[lines, [name]], notify=lambda _: None)
    notation = table.notation([name])
    is_numeric = notation.columns[name].kind == "number"
    values = table.read(notation)[name].astype("str")
    # Dates and times are in ISO form by now, and so sort as text.
    is_time = is_plain if is_numeric else parse_date
    wrong = [value for value in values.dropna().unique() if not is_time(value)]
    faults = values.isna() | values.isin(wrong)
    if faults.any():
        line = faults.idxmax()
        raise InputError(
            f"Column {quoted(name)} cannot put the rows in order of time: line {line} has "
            f"{quoted(table.cells.at[line, name])}. Give every row a date or a number."
        )
    keys = values.astype(float) if is_numeric else values
    return tuple(pd.factorize(keys, sort=True)[0].tolist())
