"""Formal contexts in and out. The file's extension names the format."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.context_files.burmeister import read_burmeister, write_burmeister
from latticedb.formats.context_files.conexp import read_conexp, write_conexp
from latticedb.formats.context_files.fimi import read_fimi, write_fimi
from latticedb.formats.context_files.galicia import read_galicia
from latticedb.formats.disk import naming, read_text
from latticedb.formats.outputs import Outputs
from latticedb.formats.spreadsheet import safe_cell
from latticedb.formats.stamps import with_stamp
from latticedb.messages import Notify, quoted, to_stderr
from latticedb.options import Shape, TableOptions, given_options, option_names, table_options

if TYPE_CHECKING:  # pandas takes longer to import than most context files take to read
    from latticedb.formats.tables import TableSource


def _write_cross_table(context: Context, file: BinaryIO, delimiter: str = ",") -> None:
    if not all(context.shape):
        raise InputError("A table needs an object and an attribute. Use .cxt.")
    # Excel needs the byte order mark to see UTF-8; other programs are happier without.
    plain = all(map(str.isascii, context.objects + context.attributes))
    text = io.TextIOWrapper(file, "utf-8" if plain else "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["", *map(safe_cell, context.attributes)])
    for name, row in zip(context.objects, context.matrix, strict=True):
        writer.writerow([safe_cell(name), *row.view("u1").tolist()])
    text.detach()  # Otherwise the wrapper would close `file`.


_TEXT_READERS = {
    ".cxt": read_burmeister,
    ".ctx": read_burmeister,
    ".slf": read_galicia,
    ".dat": read_fimi,
}
_WRITERS: dict[str, Callable[[Context, BinaryIO], None]] = {
    ".cxt": write_burmeister,
    ".ctx": write_burmeister,
    ".cex": write_conexp,
    ".dat": write_fimi,
    ".csv": _write_cross_table,
    ".tsv": partial(_write_cross_table, delimiter="\t"),
}
CONTEXT_SUFFIXES = tuple(_WRITERS)


def is_context_file(source: object, shape: Shape | None = None) -> bool:
    """Whether the source is a context file rather than a table, by its extension.

    Any text may be named .dat, so a .dat file counts as a table if a shape is given.
    """
    suffix = Path(source).suffix.lower() if isinstance(source, Path | str) else ""
    return suffix in {*_TEXT_READERS, ".cex"} and not (shape and suffix == ".dat")


def read_context_file(path: Path | str, options: TableOptions, notify: Notify) -> Context:
    """Read a file for which `is_context_file` holds."""
    with naming(path):
        if reader := _TEXT_READERS.get(Path(path).suffix.lower()):
            return reader(read_text(Path(path), notify, options.encoding), notify)
        return read_conexp(Path(path), notify)


def read_context(
    source: TableSource,
    *,
    id: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    shape: Shape | str | None = None,
    notify: Notify = to_stderr,
) -> Context:
    """Read a formal context from a context file, a table of crosses, pairs or baskets.

    Args:
        source: A context file or a table.
        id, header, decimal, encoding, shape: As for `Database.build`.
        notify: As for `connect`.

    Raises:
        InputError: A column is many-valued, or the file cannot be read.
    """
    options = table_options(locals())
    if is_context_file(source, options.shape):
        if unused := [name for name in given_options(options) if name != "encoding"]:
            raise InputError(f"For a context file, there is no use for {option_names(unused)}.")
        return read_context_file(source, options, notify)
    from latticedb.formats.shapes.crosstable import cross_column, cross_table
    from latticedb.formats.shapes.objects import read_objects

    cells = read_objects(source, options, notify=notify).cells
    if isinstance(cells, Context):
        return cells
    if (context := cross_table(cells)) is None:
        column = next(name for name, values in cells.items() if cross_column(values) is None)
        raise InputError(
            f"Column {quoted(column)} is many-valued: scale the table with `build`, or give shape=."
        )
    return context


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
    """Return the context in the format that the extension of `path` names.

    Only .cex files get LatticeDB's stamp, since only XML has a place that other programs skip.
    """
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: End a context's file name in {', '.join(CONTEXT_SUFFIXES)}.")
    file = io.BytesIO()
    with naming(path):
        writer(context, file)
    return with_stamp(file.getvalue(), lattice) if writer is write_conexp else file.getvalue()
