"""A stored lattice's context as a cross table."""

from __future__ import annotations

from pathlib import Path

from latticedb.database.open_store import OpenStore
from latticedb.errors import InputError
from latticedb.fca.cross_table import CrossTable
from latticedb.options import File


def context(
    self: OpenStore,
    name: str,
    *,
    clarify: bool = False,
    reduce: bool = False,
    arrows: bool = False,
    output: File | None = None,
    replace: bool = False,
) -> CrossTable:
    """The cross table. The stored lattice does not change.

    The result has the `context`, its `arrows`, and the `dropped_objects` and `dropped_attributes`,
    each with the kept ones whose intersection it is.

    Args:
        clarify: Of equal rows, and of equal columns, keep only the first.
        reduce: Clarify, and drop the rows and columns that are intersections of others.
        arrows: Find the arrow relations of the table that remains.
        output: Also write it to this file: .tex for LaTeX, or a context's format such as .cxt.
        replace: Overwrite a file that LatticeDB cannot tell is its own.
    """
    from latticedb.formats.contexts import CONTEXT_SUFFIXES, context_bytes

    path = None if output is None else Path(output)
    is_tex = path is not None and path.suffix.lower() == ".tex"
    if path is not None and not is_tex:
        if path.suffix.lower() not in CONTEXT_SUFFIXES:
            raise InputError(f"{path}: End its name in .tex, {', '.join(CONTEXT_SUFFIXES)}.")
        if arrows:
            raise InputError(f"{path}: Only a .tex file can hold arrows.")
    whole = self._client.content(name).without_copies().context
    table = CrossTable.of(whole, clarify, reduce, arrows)
    if path is not None:
        content = _tex_file(table) if is_tex else context_bytes(table.context, path)
        self._client.outputs(replace).write(path, content)
    return table


def _tex_file(table: CrossTable) -> bytes:
    from latticedb.draw.tex_table import to_tex
    from latticedb.formats.stamps import with_stamp

    return with_stamp(to_tex(table))
