"""Reading a table, an image or a folder as samples for a classifier.

A sample is a row or an image. Those with a class are examples to learn from, and those without are
queries to classify. A sample's label is the name of its class.
"""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.columns import (
    NO_ID,
    find_column,
    id_columns,
    named_id,
    named_label,
    naming_column,
    refuse_counter,
    require_column,
)
from latticedb.formats.disk import checked_path, naming
from latticedb.formats.grouping import group_numbers, time_ranks
from latticedb.formats.images import IMAGE_SUFFIXES, image_files, is_image, labelled_pictures
from latticedb.formats.names import clean_text, report_near_duplicates, unique_names
from latticedb.formats.numbers import is_number
from latticedb.formats.samples import Pictures, Rows, Samples
from latticedb.formats.tables import ExampleValues, TableSource, TextTable, open_table
from latticedb.formats.values import Notation, missing_labels
from latticedb.messages import Notify, quoted, some, to_stderr
from latticedb.options import TableOptions

_DEFAULTS = TableOptions()
_FEW_CLASSES = 10
"""A class column whose numbers have an ambiguous decimal mark is refused, unless it has at most
this many distinct values. So few are taken for the names of classes, whose mark does not matter."""


def read_labelled(
    source: TableSource,
    options: TableOptions = _DEFAULTS,
    *,
    class_name: str | None = None,
    like: Notation | None = None,
    classes: Collection[str] = (),
    group: str | None = None,
    time: str | None = None,
    examples: ExampleValues | None = None,
    notify: Notify = to_stderr,
) -> Samples:
    """Read examples from a table, an image or a folder.

    Args:
        class_name: Gives all the examples this one class.
        like: The notation of the table that an existing classifier was trained on. None of its
            columns is then taken for an id or the class, and a table without the id column has its
            rows numbered.
        classes: The classes of that classifier, which are never taken for missing values.
        examples: The numbers that it was trained on, by which a wrong magnitude is caught.
        group: The column whose rows an evaluation keeps together in one fold. It is not learnt
            from, since no group is in both the training and the test set.
        time: The column by which an evaluation splits earlier rows from later ones.
    """
    if class_name is not None and not (class_name := clean_text(class_name)):
        raise InputError("The class has no name. Give it one.")
    if path := _image_path(source):
        if like is None and (options.label or options.id or options.ignore):
            raise InputError(f"{path}: Images have no columns. Drop --label, --id and --ignore.")
        if group or time:
            raise InputError(f"{path}: Images have no columns. Drop --group and --time.")
        return labelled_pictures(path, class_name, notify)
    with open_table(source, options, notify, like.columns if like else ()) as table:
        table = replace(table, examples=examples or {})
        group = group and require_column(table.cells.columns, group)
        time = time and require_column(table.cells.columns, time)
        return _labelled_rows(table, class_name, like, classes, group, time)


def read_queries(
    source: TableSource,
    options: TableOptions = _DEFAULTS,
    *,
    like: Notation | None = None,
    examples: ExampleValues | None = None,
    notify: Notify = to_stderr,
) -> Samples:
    """Read samples to classify. `like` and `examples` are as for `read_labelled`.

    An image is named by its path. A row is named by the id column, or else by its number.
    """
    if path := _image_path(source):
        files = tuple(image_files(path, IMAGE_SUFFIXES) if path.is_dir() else [path])
        # The names keep the path as the user typed it. A Path would turn ./a.png into a.png, and a
        # script could then not match the name with its own.
        typed = str(source).rstrip(os.sep)
        names = (os.sep.join([typed, *file.relative_to(path).parts]) for file in files)  # noqa: PTH118
        return Pictures(tuple(names), (None,) * len(files), files)
    with open_table(source, options, notify, like.columns if like else ()) as table:
        return _query_rows(replace(table, examples=examples or {}), like)


def _image_path(source: TableSource) -> Path | None:
    """Return the source's path if it is an image or a folder, and None if it is a table."""
    if isinstance(source, pd.DataFrame):
        return None
    path = Path(checked_path(source))
    with naming(path):
        return path if path.is_dir() or is_image(path) else None


def _labelled_rows(
    table: TextTable,
    class_name: str | None,
    like: Notation | None,
    classes: Collection[str],
    group: str | None,
    time: str | None,
) -> Rows:
    """Find a table's class and id columns, and read the remaining columns as features."""
    notify = table.notify
    cells = _without_ignored_columns(table)
    wants_no_id = table.options.id == NO_ID and NO_ID not in cells
    id_column = table.options.id
    if id_column is not None:
        may_be_absent = like or wants_no_id
        id_column = (find_column if may_be_absent else require_column)(cells.columns, id_column)
    candidates = [name for name in _non_feature_columns(cells, like) if name != id_column]

    label_column, labels = _find_labels(table, cells[candidates], class_name, classes)
    if label_column is not None and label_column in {group, time}:
        raise InputError(
            f"Column {quoted(label_column)} cannot both be predicted and part the rows. Name the "
            "class column with --label."
        )
    lines = labels.index  # of the rows that have a class
    groups = group_numbers(table.cells[group].loc[lines]) if group else None
    times = time_ranks(table, time, lines) if time else None

    # Ids differ in every row, so a classifier could only memorise them.
    others = cells[[name for name in candidates if name not in {label_column, group}]]
    found_ids = [] if wants_no_id else id_columns(others[others.ne("").any(axis=1)])
    if found_ids:
        notify(f"Not learning from what only tells rows apart: column {some(found_ids)}.")
    elif not (id_column or like or wants_no_id or time in others.columns[:1]):
        refuse_counter(others)
    table = replace(table, cells=cells.loc[lines])
    id_column = id_column or naming_column(table.cells[found_ids])
    names = _row_names(cells, lines, id_column)

    non_features = {label_column, id_column, group, *found_ids}
    frame, notation = _read_features(table, non_features, like)
    targets = _label_numbers(table, label_column) if label_column and class_name is None else None
    return Rows(
        unique_names(names, notify),
        tuple(labels),
        frame,
        id_column,
        label_column,
        notation,
        numbers=targets,
        groups=groups,
        times=times,
    )


def _without_ignored_columns(table: TextTable) -> pd.DataFrame:
    options = table.options
    if both := {options.id, options.label}.intersection(options.ignore):
        raise InputError(f"Column {some([*both])} is both used and ignored. Drop one option.")
    ignored = [require_column(table.cells.columns, name) for name in options.ignore]
    return table.cells.drop(columns=ignored)


def _find_labels(
    table: TextTable, candidates: pd.DataFrame, class_name: str | None, classes: Collection[str]
) -> tuple[str | None, pd.Series]:
    """Return the class column among `candidates`, and the class of each row that has one.

    With a `class_name`, a class column is still sought, so that it is not learnt from.
    """
    wanted = table.options.label
    if class_name is not None:
        names = list(candidates)
        found = find_column(names, wanted) if wanted else named_label(names)
        return found, pd.Series(class_name, candidates.index)
    column = _label_column(candidates, wanted, table.notify)
    is_declared = column in table.declared.categories
    return column, _labels(candidates[column], classes, is_declared, table.notify)


def _row_names(cells: pd.DataFrame, lines: pd.Index, id_column: str | None) -> list[str]:
    """Name the rows at `lines` by their ids or, where they have none, by their numbers.

    All the rows in `cells` are counted, so that a number finds its row in the file.
    """
    names = pd.Series(range(1, len(cells) + 1), cells.index).astype("str")[lines]
    if id_column is not None:
        ids = cells[id_column].loc[lines]
        names = ids.where(ids != "", names)
    return list(names.tolist())


def _read_features(
    table: TextTable, non_features: Collection[str | None], like: Notation | None
) -> tuple[pd.DataFrame, Notation]:
    """Read all columns but `non_features`, and report categories that differ only in spelling."""
    features = [name for name in table.cells if name not in non_features]
    if not features:
        raise InputError(
            f"It has no column to learn from, besides the class and the id. Add some, or give "
            f"--id {NO_ID}."
        )
    notation = table.notation(features, like)
    frame = table.read(notation).reset_index(drop=True)
    for name, column in frame.items():
        if notation.columns[name].kind == "text":
            categories = column.dropna().unique().tolist()
            report_near_duplicates(categories, f"column {quoted(name)}", table.notify)
    return frame, notation


def _label_numbers(table: TextTable, label_column: str) -> tuple[float, ...] | None:
    """Return the labels as regression targets, or None if they are not all numbers.

    They are read like any other column, so that 79,99 and $1,200 count too.
    """
    values = table.cells[label_column].unique().tolist()
    if label_column in table.declared.categories or not all(map(is_number, values)):
        return None
    try:
        notation = table.notation([label_column], dates=False)
    except InputError:
        if len(values) > _FEW_CLASSES:
            raise
        return None  # classes keep their names, whatever their decimal mark
    if notation.columns[label_column].kind != "number":
        return None
    return tuple(map(float, table.read(notation)[label_column]))


def _query_rows(table: TextTable, like: Notation | None) -> Rows:
    cells = table.cells
    id_column = find_column(cells.columns, table.options.id) if table.options.id else None
    id_column = id_column or named_id(_non_feature_columns(cells, like))
    ids = cells[id_column].tolist() if id_column else [""] * len(cells)
    names = tuple(name or str(number) for number, name in enumerate(ids, 1))
    notation = table.notation([name for name in cells if name != id_column], like)
    frame = table.read(notation).reset_index(drop=True)
    return Rows(names, (None,) * len(names), frame, id_column, None, notation, cells)


def _non_feature_columns(cells: pd.DataFrame, like: Notation | None) -> list[str]:
    """The columns that are not features of the existing classifier. Without one, that is all."""
    known = {find_column(cells.columns, name) for name in (like.columns if like else ())}
    return [name for name in cells if name not in known]


def _label_column(cells: pd.DataFrame, wanted: str | None, notify: Notify) -> str:
    """Choose the class column: the one asked for, one named like `class`, or the last."""
    if wanted is not None and len(cells.columns):
        return require_column(cells.columns, wanted)
    label = named_label(cells.columns)
    if label is None:
        others = [name for name in cells if name != named_id(cells.columns)]
        if not others:
            raise InputError("It has no column for the class. Add one or, for `add`, give --class.")
        label = others[-1]
    notify(f"The class is in column {quoted(label)}. Choose another with --label.")
    return label


def _labels(
    column: pd.Series, classes: Collection[str], declared: bool, notify: Notify
) -> pd.Series:
    """The class of each row that has one."""
    missing = column.isin(missing_labels(column.unique().tolist(), classes, declared))
    if missing.all():
        raise InputError(f"Column {quoted(column.name)} names no class. Choose one with --label.")
    if missing.any():
        notify(f"Left out for want of a class: line {some(column.index[missing].tolist())}.")
    report_near_duplicates(
        column[~missing].unique().tolist(), f"column {quoted(column.name)}", notify
    )
    return column[~missing]
