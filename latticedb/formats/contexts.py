"""Formal contexts in and out. The file's extension names the format."""

import io
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.burmeister import read_burmeister, write_burmeister
from latticedb.formats.conexp import read_conexp, write_conexp
from latticedb.formats.crosstable import cross_column, cross_table, object_rows, write_cross_table
from latticedb.formats.disk import naming
from latticedb.formats.fimi import read_fimi, write_fimi
from latticedb.formats.marks import with_mark
from latticedb.formats.outputs import Outputs
from latticedb.formats.tables import TableSource, open_table
from latticedb.formats.values import Notation
from latticedb.messages import Notify, quoted, to_stderr

_READERS = {
    ".cxt": read_burmeister,
    ".ctx": read_burmeister,
    ".cex": read_conexp,
    ".dat": read_fimi,
}
_WRITERS: dict[str, Callable[[Context, BinaryIO], None]] = {
    ".cxt": write_burmeister,
    ".ctx": write_burmeister,
    ".cex": write_conexp,
    ".dat": write_fimi,
    ".csv": write_cross_table,
    ".tsv": partial(write_cross_table, delimiter="\t"),
}
CONTEXT_SUFFIXES = tuple(_WRITERS)


def is_context_file(source: object) -> bool:
    """As opposed to a table."""
    return isinstance(source, Path | str) and Path(source).suffix.lower() in _READERS


def read_context(
    source: TableSource, *, id: str | None = None, notify: Notify = to_stderr
) -> Context:
    """Read a formal context from a context file or a table of crosses.

    Args:
        source: The path of a `.cxt`, `.ctx`, `.cex` or `.dat` file, or a table as `read_table`
            takes it, whose cells all say yes or no.
        id: The table's column of object names. By default it is looked for, and without one the
            rows are numbered from 1. It has no effect on a context file.
        notify: Called with a line for each thing that was assumed or passed over.

    Raises:
        InputError: A column is many-valued, or the file is missing, damaged or past a limit.
    """
    if is_context_file(source):
        with naming(source):
            return _READERS[Path(source).suffix.lower()](Path(source), notify)
    frame = read_objects(source, id=id, notify=notify)
    if (context := cross_table(frame)) is None:
        column = next(name for name, cells in frame.items() if cross_column(cells) is None)
        raise InputError(f"Column {quoted(column)} is many-valued: scale the table with `build`.")
    return context


def read_objects(
    source: TableSource,
    *,
    id: str | None = None,
    features: Collection[str] = (),
    like: Notation | None = None,
    notify: Notify = to_stderr,
) -> pd.DataFrame:
    """A table of text cells indexed by object name, whether or not they are all crosses.

    The index is named for the column it came from, and has no name where rows were numbered.
    None of `features`, the columns of a lattice that exists, is taken for the names.
    """
    with open_table(source, notify, like) as table:
        return object_rows(table, id, features, notify)


def write_context(context: Context, path: Path | str, *, replace: bool = False) -> None:
    """Write a formal context to a file, whole or not at all.

    Args:
        context: The objects, attributes and crosses to write.
        path: The file. Its extension names the format: `.cxt`, `.ctx`, `.cex`, `.dat`, `.csv`
            or `.tsv`.
        replace: Whether to overwrite a file that does not show that LatticeDB wrote it.

    Raises:
        InputError: The format cannot hold the context, or the file may not be written.
    """
    Outputs(replace).write(Path(path), context_bytes(context, Path(path)))


def context_bytes(context: Context, path: Path, lattice: str = "") -> bytes:
    """The content for `path`. Only XML has a place for a mark that other programs pass over."""
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: End a context's file name in {', '.join(CONTEXT_SUFFIXES)}.")
    with naming(path):
        writer(context, file := io.BytesIO())
    return with_mark(file.getvalue(), lattice) if writer is write_conexp else file.getvalue()
