"""Refusing an option for reading tables where none of the sources would heed it."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.contexts import is_context_file
from latticedb.formats.table_files.suffixes import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from latticedb.options import TableOptions, given_options, option_names

_ALL_OPTIONS = frozenset(field.name for field in fields(TableOptions))


def refuse_unused_table_options(sources: Iterable[object], options: TableOptions) -> None:
    """Raise if an option was given that none of the sources uses."""
    unused = given_options(options)
    kinds = []
    for source in sources:
        if not unused:
            return
        kind, used = _kind_and_options(source, options)
        kinds.append(kind)
        unused = [name for name in unused if name not in used]
    if unused and kinds:
        raise InputError(f"For {kinds[0]}, there is no use for {option_names(unused)}.")


def _kind_and_options(source: object, options: TableOptions) -> tuple[str, frozenset[str]]:
    """What a message calls this kind of source, and the options that reading it heeds."""
    # Where the format stores the column names, `header` applies only together with a `shape`.
    named_columns = _ALL_OPTIONS if options.shape else _ALL_OPTIONS - {"header"}
    if not isinstance(source, Path | str):
        if hasattr(source, "columns"):
            return "a DataFrame or a query's rows", named_columns - {"encoding"}
        return "images or objects in memory", frozenset()
    path = Path(source)
    suffix = path.suffix.lower()
    if is_context_file(path, options.shape):
        return "a context file", frozenset() if suffix == ".cex" else frozenset({"encoding"})
    if suffix in WORKBOOK_SUFFIXES:
        return "a workbook", _ALL_OPTIONS - {"encoding"}
    if suffix in PARQUET_SUFFIXES:
        return "a Parquet file", named_columns - {"encoding"}
    if suffix == ".arff":
        return "an ARFF file", named_columns
    from latticedb.formats.images import IMAGE_SUFFIXES

    if suffix in IMAGE_SUFFIXES or path.is_dir():
        return "images", frozenset()
    return "a text file", _ALL_OPTIONS
