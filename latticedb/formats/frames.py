"""Tables with typed columns: DataFrames, and Parquet files."""

from pathlib import Path

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.disk import read_bytes
from latticedb.formats.grid import Grid, Record, cell_text
from latticedb.formats.limits import check_bytes, check_table
from latticedb.formats.notices import Notify


def frame_grid(frame: pd.DataFrame) -> Grid:
    """An index that says more than 0, 1, 2 … comes first, as it would in the frame's CSV file."""
    check_table(*frame.shape)
    header = [cell_text(name) for name in frame.columns]
    columns = [_texts(column) for _, column in frame.items()]
    if frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame))):
        for level, name in reversed(list(enumerate(map(cell_text, frame.index.names)))):
            if name not in header:  # else it was set with drop=False
                header.insert(0, name)
                columns.insert(0, _texts(pd.Series(frame.index.get_level_values(level))))
    rows = enumerate(zip(*columns, strict=True), 1)
    return Grid([Record(line, list(cells)) for line, cells in rows], header, ".")


def read_parquet(path: Path, notify: Notify) -> Grid:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    data = read_bytes(path)
    try:
        file = ParquetFile(pa.BufferReader(data))
        check_table(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        return frame_grid(file.read().to_pandas(integer_object_nulls=True))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise InputError("It is damaged, or not a Parquet file. Export it again.") from error


def _texts(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        column = column.astype("str").astype(float)  # 5.1, not 5.099999904632568
    return list(map(cell_text, column.astype(object).where(column.notna(), None).tolist()))
