"""Parquet files as DataFrames, with the index that pandas stored in them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.disk import read_bytes
from latticedb.formats.limits import check_bytes, check_table

if TYPE_CHECKING:
    from arro3.core import ChunkedArray, Table


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a Parquet file with arro3. Call it inside `naming`."""
    data = read_bytes(path)
    try:
        return _frame(_unpacked(data))
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        raise InputError("It is damaged, or not a Parquet file. Export it again.") from error


def _unpacked(data: bytes) -> "Table":
    """Read the table in batches and check the limits after each, since its size is unknown."""
    import arro3.io
    from arro3.core import Table

    reader = arro3.io.read_parquet(data)
    schema = reader.schema
    batches = []
    rows = 0
    size = 0
    for batch in reader:
        rows += batch.num_rows
        size += batch.nbytes
        check_table(rows, batch.num_columns)
        check_bytes(size)
        batches.append(batch)
    return Table.from_batches(batches, schema=schema)


def _frame(table: "Table") -> pd.DataFrame:
    """Convert the table to a frame, with the index that pandas recorded in its metadata, if any."""
    stored = json.loads(table.schema.metadata.get(b"pandas", b"{}"))
    described = {
        entry.get("field_name", entry["name"]): entry for entry in stored.get("columns", [])
    }
    names = table.column_names
    columns = [
        _series(column, described.get(name, {}))
        for name, column in zip(names, table.columns, strict=True)
    ]
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)
    levels = stored.get("index_columns", [])
    if fields := [level for level in levels if level in names]:
        return frame.set_index(fields).rename_axis([described[field]["name"] for field in fields])
    if levels and isinstance(run := levels[0], dict):  # evenly spaced numbers are not written out
        index = pd.RangeIndex(run["start"], run["stop"], run["step"], name=run["name"])
        if len(index) == len(frame):  # else another program has since dropped rows
            frame.index = index
    return frame


def _series(column: "ChunkedArray", described: dict[str, Any]) -> pd.Series:
    """Convert a column, restoring the pandas type that its metadata `described` names."""
    from arro3.core import DataType

    values = column.to_pylist()
    if described.get("pandas_type") == "categorical":
        return pd.Series(values, dtype=object).astype("category")
    if DataType.is_float32(column.type):
        return pd.Series(values, dtype="float32")
    if DataType.is_float16(column.type):
        return pd.Series(values, dtype="float16")
    dtype = described.get("numpy_type", "")
    if dtype.startswith("period["):  # stored as counts
        step = pd.PeriodDtype(dtype).freq
        values = [None if n is None else pd.Period(ordinal=n, freq=step) for n in values]
    elif dtype.startswith("interval["):  # stored as their two ends
        closed = pd.IntervalDtype(dtype).closed
        values = [ends and pd.Interval(**ends, closed=closed) for ends in values]
    elif DataType.is_integer(column.type):  # a NaN would make them floats, and round long ones
        return pd.Series(values, dtype=object)
    return pd.Series(values)
