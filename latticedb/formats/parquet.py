"""Parquet files."""

from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import read_bytes
from latticedb.formats.grid import Grid, Record, cell_text
from latticedb.formats.limits import check_bytes, check_table
from latticedb.formats.notices import Notify

_PANDAS_INDEX = "__index_level_0__"


def read_parquet(path: Path, notify: Notify) -> Grid:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    data = read_bytes(path)
    try:
        file = ParquetFile(pa.BufferReader(data))
        check_table(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        table = file.read()
        columns = [
            # Arrow writes a float32 in its own shortest digits: 5.1, not 5.099999904632568.
            column.cast(pa.string()) if pa.types.is_floating(column.type) else column
            for column in table.columns
        ]
        rows = zip(*(map(cell_text, column.to_pylist()) for column in columns), strict=True)
        records = [Record(line, list(row)) for line, row in enumerate(rows, 1)]
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise InputError("It is damaged, or not a Parquet file. Export it again.") from error
    names = ["" if name == _PANDAS_INDEX else cell_text(name) for name in table.column_names]
    if names[-1:] == [""]:  # pandas stores its index last
        records = [Record(line, [cells[-1], *cells[:-1]]) for line, cells in records]
        names = ["", *names[:-1]]
    return Grid(records, names, ".")
