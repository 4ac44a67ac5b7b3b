"""Tables of text cells, from every format that holds one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.delimited import read_delimited
from latticedb.formats.disk import naming, read_text
from latticedb.formats.grid import Grid, Record, cell_text, find_table
from latticedb.formats.limits import check_table
from latticedb.formats.parquet import read_parquet
from latticedb.formats.values import Notation, plain_values
from latticedb.formats.workbook import read_workbook
from latticedb.messages import Notify, quoted, to_stderr

TableSource: TypeAlias = Path | str | pd.DataFrame

_HEADERLESS = {".data", ".test"}
_NOT_TABLES = {
    *(".json", ".jsonl", ".xml", ".graphml", ".html", ".docx"),
    *(".zip", ".gz", ".cxt", ".ctx", ".cex"),
}
_ARFF_TYPE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]+(?:numeric|real|integer|date)\b.*""",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, eq=False)
class TextTable:
    """`cells` are indexed by line and stand as written, which is how names must be taken."""

    cells: pd.DataFrame
    decimal: str | None
    like: Notation

    def values(self, columns: list[str], notify: Notify) -> pd.DataFrame:
        """These columns with gaps as NA and numbers in plain digits."""
        return plain_values(self.cells[columns], self.decimal, self.like, notify)


def read_table(source: TableSource, notify: Notify = to_stderr) -> pd.DataFrame:
    """Read a table as text cells, as the commands do.

    Args:
        source: A DataFrame, or the path of a workbook, an ARFF or Parquet file, or delimited text.
            The extension names the format.
        notify: Called with a line for each thing that was assumed or passed over.

    Returns:
        Rows × columns of dtype `str`, indexed from 0. Gaps are NA, decimal commas become points,
        and `01` stays `01`.

    Raises:
        InputError: The file is missing, damaged, ambiguous or past a limit.
    """
    with open_table(source, notify) as table:
        return table.values(list(table.cells), notify).reset_index(drop=True)


@contextmanager
def open_table(
    source: TableSource, notify: Notify, like: Notation | None = None
) -> Iterator[TextTable]:
    """Whatever goes wrong with the table, here or in the block, is told under its name."""
    with naming("DataFrame" if isinstance(source, pd.DataFrame) else source):
        if isinstance(source, pd.DataFrame):
            grid, expect_header = _frame_grid(source), True
        else:
            grid = _file_grid(Path(source), notify)
            expect_header = Path(source).suffix.lower() not in _HEADERLESS
        yield TextTable(find_table(grid, expect_header, notify), grid.decimal, like or Notation())


def _file_grid(path: Path, notify: Notify) -> Grid:
    suffix = path.suffix.lower()
    if suffix in _NOT_TABLES:
        message = f"A {suffix} file is not read as a table. Give CSV, xlsx, ARFF or Parquet."
        if suffix == ".json":
            message += " `latticedb import` reads an export."
        raise InputError(message)
    if suffix in {".xlsx", ".xlsm", ".xls", ".ods"}:
        return read_workbook(path, notify)
    if suffix in {".parquet", ".pq"}:
        return _frame_grid(read_parquet(path))
    if suffix == ".arff":
        return _arff_grid(path, notify)
    return read_delimited(path, notify)


def _frame_grid(frame: pd.DataFrame) -> Grid:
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


def _texts(column: pd.Series) -> list[str]:
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:
        column = column.astype("str").astype(float)  # 5.1, not 5.099999904632568
    return list(map(cell_text, column.astype(object).where(column.notna(), None).tolist()))


def _arff_grid(path: Path, notify: Notify) -> Grid:
    """Weka's format, dense or sparse."""
    import arff

    # Cells stay as they were written. The library would round integers, and knows no dates.
    text = _ARFF_TYPE.sub(r"@attribute \1 string", read_text(path, notify))
    text = re.sub(r"(?m)^[ \t]*(@\w+)[ \t]+", r"\1 ", text)
    try:
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        header = [cell_text(name) for name, _ in content["attributes"]]
        check_table(text.count("\n") - len(header), len(header))
        rows = [list(map(cell_text, row)) for row in content["data"]]
    except InputError:
        raise
    except (arff.ArffException, ValueError, LookupError) as error:
        raise InputError(f"It is not valid ARFF: {quoted(str(error))}. Save it again.") from error
    lines = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in "%"]
    return Grid(list(map(Record, lines[len(lines) - len(rows) :], rows)), header, ".")
