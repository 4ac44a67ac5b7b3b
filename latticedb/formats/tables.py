"""Reading a table from any format that holds one.

`load` reads the file, and `text_table` finds the table in it, whose cells are still text.
`TextTable.notation` then infers how each column is written, and `TextTable.read` normalises it.
"""

import gc
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from latticedb.arrays import Floats
from latticedb.errors import InputError
from latticedb.formats.columns import find_column
from latticedb.formats.dates import century_of, date_order, refuse_mixed_durations
from latticedb.formats.disk import checked_path, naming, read_text
from latticedb.formats.magnitudes import refuse_thousands, with_percent_scale
from latticedb.formats.numbers import has_ambiguous_decimal
from latticedb.formats.table_files.arff import read_arff
from latticedb.formats.table_files.delimited import read_delimited
from latticedb.formats.table_files.frames import frame_cells
from latticedb.formats.table_files.grid import Declared, Grid
from latticedb.formats.table_files.parquet import read_parquet
from latticedb.formats.table_files.suffixes import (
    HEADERLESS_SUFFIXES,
    NON_TABLE_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
)
from latticedb.formats.table_files.table_detection import find_table
from latticedb.formats.table_files.workbook import read_workbook
from latticedb.formats.values import (
    ColumnNotation,
    Notation,
    assumed_mark,
    declared_notation,
    evident_marks,
    mark_needed,
    notation_of,
    values_to_normalise,
)
from latticedb.messages import Notify, quoted, to_stderr
from latticedb.options import TableOptions, table_options

TableSource: TypeAlias = Path | str | pd.DataFrame
ExampleValues: TypeAlias = Mapping[str, Floats]
"""For each column of numbers, the values in the lattice that a later table is for."""

ORIGIN = "latticedb.origin"
"""The key in `attrs` of what to call a DataFrame that the user did not make."""


@dataclass(frozen=True, eq=False)
class TextTable:
    """A table's cells as they were written, indexed by line, with the options to read them.

    Names are taken from `cells` directly, so that an id such as 007 is not read as a number.
    """

    cells: pd.DataFrame
    declared: Declared
    options: TableOptions
    notify: Notify
    examples: ExampleValues = field(default_factory=dict)

    def notation(
        self, columns: Sequence[str], like: Notation | None = None, dates: bool = True
    ) -> Notation:
        """Infer how these columns are written, or take that from `like`, an earlier table's.

        Without `dates`, a column of dates is left as text.
        """
        if like is not None:
            return self._inherited_notation(like, columns)
        values = {name: self._values(name) for name in columns}
        notations = {
            name: declared_notation(values[name])
            if name in self.declared.categories
            else notation_of(values[name], dates)
            for name in values
        }
        column_marks = {
            name: evident_marks(values[name])
            for name in columns
            if notations[name].kind == "number"
        }
        table_marks = set().union(*column_marks.values())
        for name in columns:
            if name in column_marks:
                mark = self._decimal_mark(name, values[name], column_marks[name], table_marks)
                notations[name] = replace(notations[name], decimal=mark)
            elif notations[name].kind == "date":
                notations[name] = self._date_notation(name, values[name])
        return Notation(notations)

    def read(self, notation: Notation) -> pd.DataFrame:
        """Return the columns with missing values as NA, plain numbers, and dates in ISO form."""
        columns = {}
        for name, written in notation.columns.items():
            changes = {
                cell: written.read(name, cell)
                for cell in values_to_normalise(written, self._values(name))
                if cell not in self.declared.exact
            }
            ambiguous = min(filter(has_ambiguous_decimal, changes), default=None)
            if ambiguous and written.kind == "number" and not self.options.decimal:
                notice = (
                    f"In column {quoted(name)}, read {quoted(ambiguous)} as {changes[ambiguous]}."
                )
                self.notify(notice)
            column = self._columns[name].array
            if any(cell != value for cell, value in changes.items()):
                cells = column.tolist()
                column = pd.array(list(map(changes.get, cells, cells)), "str")
            columns[name] = (
                column.astype("category") if name in self.declared.categories else column
            )
        return pd.DataFrame(columns, index=self.cells.index)

    @cached_property
    def _columns(self) -> dict[str, pd.Series]:
        return dict(self.cells.items())

    def _values(self, name: str) -> set[str]:
        return set(self._columns[name].tolist())

    def _decimal_mark(
        self, name: str, values: set[str], column_marks: set[str], table_marks: set[str]
    ) -> str:
        """The user's option decides first, then the marks evident in the column, then the table."""
        if self.options.decimal:
            return self.options.decimal
        for marks in (column_marks, table_marks):
            if len(marks) == 1:
                return next(iter(marks))
        return assumed_mark(name, values.difference(self.declared.exact), self.declared.usual_mark)

    def _date_notation(self, name: str, values: set[str]) -> ColumnNotation:
        refuse_mixed_durations(name, values)
        order = self.options.date_order or date_order(name, values)
        first_year, years = century_of(values, order)
        if years:
            self.notify(
                f"In column {quoted(name)}, read the years of two digits as {years[0]} to "
                f"{years[-1]}. If that is wrong, write them in full."
            )
        return ColumnNotation("date", date_order=order, first_year=first_year)

    def _with_checked_magnitude(
        self, name: str, notation: ColumnNotation, examples: Floats
    ) -> ColumnNotation:
        """Compare the column's numbers with the lattice's, to catch a misread scale."""
        cells = self._values(name)
        if not self.options.decimal:
            refuse_thousands(name, notation, cells.difference(self.declared.exact), examples)
        return with_percent_scale(name, notation, cells, examples, self.notify)

    def _inherited_notation(self, like: Notation, columns: Sequence[str]) -> Notation:
        """Apply an earlier table's notation. Columns that it lacks are read as text."""
        notations = dict.fromkeys(columns, ColumnNotation())
        for earlier_name, earlier in like.columns.items():
            name = find_column(notations, earlier_name)
            # A column that has an entry under its exact name does not take a look-alike's.
            if name is None or (name != earlier_name and name in like.columns):
                continue
            notation = replace(
                earlier,
                decimal=self.options.decimal or earlier.decimal,
                date_order=self.options.date_order or earlier.date_order,
            )
            if earlier.kind == "number" and earlier_name in self.examples:
                notation = self._with_checked_magnitude(name, notation, self.examples[earlier_name])
            notations[name] = notation
        self._refuse_changed_decimal_mark(notations)
        return Notation(notations)

    def _refuse_changed_decimal_mark(self, inherited: Mapping[str, ColumnNotation]) -> None:
        """Raise at a number such as 1.200 if this file seems to use the other decimal mark."""
        usual = self.declared.usual_mark
        if not usual or self.options.decimal:
            return
        values = {
            name: self._values(name)
            for name, notation in inherited.items()
            if notation.kind == "number" and notation.decimal != usual
        }
        is_evident = any(usual in evident_marks(cells) for cells in values.values())
        for name, cells in values.items():
            for cell in sorted(filter(has_ambiguous_decimal, cells)):
                if is_evident or (usual == "," and "," in cell):
                    raise mark_needed(name, cell)


def read_table(
    source: TableSource,
    notify: Notify = to_stderr,
    *,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a table as text cells, as the commands do.

    Args:
        source: A DataFrame, or the path of a workbook, an ARFF or Parquet file, or delimited text.
            The extension names the format.
        notify: Called with a line for each thing that was assumed or passed over.
        header: Whether the first row names the columns. By default its cells decide.
        decimal: The decimal mark, for numbers such as `1.234` that could have either.
        encoding: Of a text file, such as `windows-1250`. By default it is detected.

    Returns:
        Rows × columns of dtype `str`, indexed from 0. Gaps are NA, decimal commas become points,
        and dates and `01` stay as written.

    Raises:
        InputError: The file is missing, damaged, ambiguous or past a limit.
    """
    with open_table(source, table_options(locals()), notify) as table:
        frame = table.read(table.notation(list(table.cells), dates=False))
        return frame.astype("str").reset_index(drop=True)


@contextmanager
def open_table(
    source: TableSource, options: TableOptions, notify: Notify, known: Collection[str] = ()
) -> Iterator[TextTable]:
    """Read a table, and put its name before any error that is raised here or in the block.

    `known` are the columns of the lattice that the table is for.
    """
    with reading(source):
        yield text_table(source, load(source, options, notify), options, notify, known)


@contextmanager
def reading(source: TableSource) -> Iterator[None]:
    """Name the source in errors, and pause the cycle collector, which would double the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with naming(_name_of(source)):
            yield
    finally:
        if collecting:
            gc.enable()


def _name_of(source: TableSource) -> Path | str:
    if isinstance(source, pd.DataFrame):
        return str(source.attrs.get(ORIGIN, "DataFrame"))
    return checked_path(source)


def load(source: TableSource, options: TableOptions, notify: Notify) -> Grid | pd.DataFrame | str:
    """Read a source as far as its format allows without finding a header. Call it inside `reading`.

    Delimited text and workbooks give a `Grid`, Parquet a frame, and ARFF its unparsed text.
    """
    if isinstance(source, pd.DataFrame):
        return source
    path = Path(source)
    suffix = path.suffix.lower()
    if suffix in NON_TABLE_SUFFIXES:
        message = f"A {suffix} file is not read as a table. Give CSV, xlsx, ARFF or Parquet"
        if suffix == ".json":
            raise InputError(f"{message}. `latticedb import` reads an export.")
        raise InputError(f"{message} or, to build from a context, .cxt, .cex, .slf or .dat.")
    if suffix in WORKBOOK_SUFFIXES:
        return read_workbook(path, notify)
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(path)
    text = read_text(path, notify, options.encoding)
    return text if suffix == ".arff" else read_delimited(text, suffix, options.shape)


def text_table(
    source: TableSource,
    loaded: Grid | pd.DataFrame | str,
    options: TableOptions,
    notify: Notify,
    known: Collection[str] = (),
) -> TextTable:
    """Make a table of what `load` returned, finding its header if it is a grid of cells."""
    if isinstance(loaded, str):
        return TextTable(*read_arff(loaded, notify), options, notify)
    if isinstance(loaded, pd.DataFrame):
        return TextTable(*frame_cells(loaded), options, notify)
    header_is_usual = Path(source).suffix.lower() not in HEADERLESS_SUFFIXES
    cells = find_table(loaded.records, options.header, header_is_usual, known, notify)
    return TextTable(cells, loaded.declared, options, notify)
