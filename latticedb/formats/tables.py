"""Tables of text cells, from every format that holds one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.delimited import read_delimited
from latticedb.formats.disk import naming, read_bytes
from latticedb.formats.grid import Grid, Record, cell_text, find_table
from latticedb.formats.limits import check_bytes, check_table
from latticedb.formats.values import Notation, plain_values
from latticedb.formats.weka import read_arff
from latticedb.formats.workbook import read_workbook
from latticedb.messages import Notify, to_stderr

# Tables with typed columns: DataFrames, and Parquet files.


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


TableSource: TypeAlias = Path | str | pd.DataFrame

_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    ".arff": read_arff,
}
_HEADERLESS = {".data", ".test"}
_NOT_TABLES = {
    ".json",
    ".jsonl",
    ".xml",
    ".graphml",
    ".html",
    ".docx",
    ".zip",
    ".gz",
    ".cxt",
    ".ctx",
    ".cex",
}


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` are indexed by line and stand as written, which is how names must be taken."""

    cells: pd.DataFrame
    decimal: str | None
    like: Notation

    def values(self, columns: list[str], notify: Notify) -> pd.DataFrame:
        """These columns with gaps as NA and numbers in plain digits."""
        return plain_values(self.cells[columns], self.decimal, self.like, notify)


def read_table(source: TableSource, notify: Notify = to_stderr) -> pd.DataFrame:
    """The table as text cells. Gaps are NA, decimal commas become points, and `01` stays `01`."""
    with open_table(source, notify) as table:
        return table.values(list(table.cells), notify).reset_index(drop=True)


@contextmanager
def open_table(
    source: TableSource, notify: Notify, like: Notation | None = None
) -> Iterator[Table]:
    """Whatever goes wrong with the table, here or in the block, is told under its name."""
    if isinstance(source, pd.DataFrame):
        with naming("DataFrame"):
            yield _table(frame_grid(source), True, like, notify)
        return
    with naming(source):
        suffix = Path(source).suffix.lower()
        if suffix in _NOT_TABLES:
            raise InputError(
                f"A {suffix} file is not read as a table. Give CSV, xlsx, ARFF or Parquet."
                + " `latticedb import` reads an export." * (suffix == ".json")
            )
        read = _READERS.get(suffix, read_delimited)
        yield _table(read(Path(source), notify), suffix not in _HEADERLESS, like, notify)


def _table(grid: Grid, expect_header: bool, like: Notation | None, notify: Notify) -> Table:
    return Table(find_table(grid, expect_header, notify), grid.decimal, like or Notation())
