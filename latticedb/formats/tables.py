"""Tables of text cells, from every format that holds one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.delimited import read_delimited
from latticedb.formats.disk import naming
from latticedb.formats.frames import frame_grid, read_parquet
from latticedb.formats.grid import Grid
from latticedb.formats.layout import find_table
from latticedb.formats.notices import Notify, to_stderr
from latticedb.formats.values import Notation, plain_values
from latticedb.formats.weka import read_arff
from latticedb.formats.workbook import read_workbook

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
