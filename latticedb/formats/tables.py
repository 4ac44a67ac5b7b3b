"""Tables of text cells, from every format that holds one."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.delimited import read_delimited
from latticedb.formats.disk import naming
from latticedb.formats.layout import find_table
from latticedb.formats.names import column_key as column_key
from latticedb.formats.notices import Notify, to_stderr
from latticedb.formats.parquet import read_parquet
from latticedb.formats.values import plain_values
from latticedb.formats.weka import read_arff
from latticedb.formats.workbook import read_workbook

_READERS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    ".arff": read_arff,
}
_HEADERLESS = {".data", ".test"}
_NOT_TABLES = {".json", ".jsonl", ".xml", ".html", ".docx", ".zip", ".gz", ".cxt", ".ctx", ".cex"}


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` are indexed by line and stand as written, which is how names must be taken."""

    cells: pd.DataFrame
    decimal: str | None

    def values(self, columns: list[str], notify: Notify) -> pd.DataFrame:
        """These columns with gaps as NA and numbers in plain digits."""
        return plain_values(self.cells[columns], self.decimal, notify)


def read_table(path: Path | str, notify: Notify = to_stderr) -> pd.DataFrame:
    """The table as text cells. Gaps are NA, decimal commas become points, and `01` stays `01`."""
    with naming(path):
        table = open_table(Path(path), notify)
        return table.values(list(table.cells), notify).reset_index(drop=True)


def open_table(path: Path, notify: Notify) -> Table:
    """Call it inside `naming`."""
    suffix = path.suffix.lower()
    if suffix in _NOT_TABLES:
        raise InputError(
            f"A {suffix} file is not read as a table. Give CSV, xlsx, ARFF or Parquet."
        )
    grid = _READERS.get(suffix, read_delimited)(path, notify)
    return Table(find_table(grid, suffix not in _HEADERLESS, notify), grid.decimal)
