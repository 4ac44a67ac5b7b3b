"""Contexts given as lists: pairs of an object and an attribute, or a basket for each object."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from latticedb.arrays import Ints
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses
from latticedb.formats.columns import (
    NO_ID,
    find_column,
    is_identifier_header,
    may_be_measured,
    require_column,
)
from latticedb.formats.limits import check_lists, check_table
from latticedb.formats.names import unique_names
from latticedb.formats.shapes.baskets import HEADER_WORD, basket_rows, id_column, split_lists
from latticedb.formats.shapes.crosstable import cross_column
from latticedb.formats.table_files.frames import column_texts, names_rows
from latticedb.formats.table_files.grid import Grid, Record, cell_text, is_comment
from latticedb.formats.table_files.headers import (
    header_needed,
    unseen_probability,
    with_numbers_zeroed,
)
from latticedb.formats.values import kind_of
from latticedb.messages import Notify, some
from latticedb.options import TableOptions

_HEADER_SIGNIFICANCE = 0.05
"""A first row is a header if a pair of two unseen values has a lower probability than this."""
_MOSTLY = 0.8
"""The fraction of the rows that counts as nearly all, leaving room for some slips in a file."""
_MIN_ROWS_FOR_BASKETS = 3
"""With fewer rows, counting the first, there is too little to tell baskets from a table."""
_MIN_SIGNS_OF_BASKETS = 2
"""Of the three signs that `refuse_baskets` lists. An ordinary table often shows one."""
_MIN_ROWS_FOR_PAIRS = 20
"""With this many rows, a table of two columns of recurring categories would repeat a row."""
_SAMPLE_ROWS = 1000
"""Rows that are looked at to tell baskets from a table."""


def read_pairs(
    loaded: Grid | pd.DataFrame, options: TableOptions, notify: Notify
) -> tuple[Context, list[str | None]]:
    """Read rows of an object and an attribute. Return the context and each object's class.

    A row with an empty attribute adds its object and no cross.
    """
    frame = _pair_frame(loaded, options.header, notify) if isinstance(loaded, Grid) else loaded
    if frame.shape[1] == 1 and names_rows(frame.index):
        frame = frame.reset_index()
    columns = list(frame)
    frame, names, labels = _split_off_id_and_label(frame, options)
    if frame.shape[1] + (names is not None) != 2:
        raise InputError(
            f"Pairs need two columns, for the object and the attribute, and it has "
            f"{some(columns)}. Leave others out with --ignore."
        )
    names = column_texts(frame.iloc[:, 0]) if names is None else names
    rows, items = _items(frame.iloc[:, -1])
    if "" in names:
        raise InputError(f"Pair {names.index('') + 1} has no object. Name it, or delete the row.")
    codes, objects = pd.factorize(np.array(names, object))
    classes: list[str | None] = [None] * len(objects)
    for code, label in zip(codes.tolist(), labels or (), strict=False):
        if label and classes[code] not in {None, label}:
            raise InputError(f"The object {objects[code]!r} has two classes. Give it one.")
        classes[code] = label or classes[code]
    return _context(objects.tolist(), len(objects), codes[rows], items), classes


def read_baskets(
    loaded: Grid | pd.DataFrame, options: TableOptions, notify: Notify
) -> tuple[Context, list[str | None], bool]:
    """Read rows that each list one object's attributes.

    Returns the context, each object's class, and whether the objects have numbers for want of
    names.
    """
    if isinstance(loaded, pd.DataFrame):
        return _frame_baskets(loaded, options, notify)
    header, baskets = basket_rows(loaded, options.header, notify)
    first_column = _column_names(header, 1)
    used_columns = [options.label or "", *options.ignore]
    if not options.id and not any(find_column(first_column, name) for name in used_columns):
        options = replace(options, id=id_column(header, baskets, notify))

    names_a_column = options.id not in {None, NO_ID} or options.label or options.ignore
    if names_a_column or all(len(basket) == 1 for basket in baskets):
        frame = _padded_frame(baskets)
        frame = frame.set_axis(_column_names(header, frame.shape[1]), axis=1)
        return _frame_baskets(frame, options, notify)

    # Every cell is an item, so the baskets need not be padded to the width of the longest.
    items = list(chain.from_iterable(baskets))
    rows = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
    return _context(None, len(baskets), rows, items), [None] * len(baskets), True


def _frame_baskets(
    frame: pd.DataFrame, options: TableOptions, notify: Notify
) -> tuple[Context, list[str | None], bool]:
    """`read_baskets` for a frame, whose cells may each hold an item or a list of items."""
    frame, names, labels = _split_off_id_and_label(frame, options)
    if names is None and [_has_lists(column) for _, column in frame.items()] == [False, True]:
        # The first column has the object's name, and the second a list of its attributes.
        names = column_texts(frame.iloc[:, 0])
        frame = frame.iloc[:, 1:]
    if names is None and names_rows(frame.index):
        names = column_texts(frame.index.to_series())
    if frame.shape[1] == 1 and not _has_lists(frame.iloc[:, 0]):
        lists = split_lists(column_texts(frame.iloc[:, 0]), notify)
        frame = pd.Series(lists, dtype=object).to_frame()
    by_column = [_items(column) for _, column in frame.items()]
    rows = np.concatenate([np.empty(0, np.int64), *(rows for rows, _ in by_column)])
    items = [item for _, column_items in by_column for item in column_items]
    objects = None if names is None else unique_names(names, notify)
    classes = [label or None for label in labels or [""] * len(frame)]
    return _context(objects, len(frame), rows, items), classes, names is None


def are_pairs(cells: pd.DataFrame) -> bool:
    """Whether a table can only be object-attribute pairs. Raise if it could also be a table."""
    if cells.shape[1] != 2:
        return False
    object_count, attribute_count = (column.nunique() for _, column in cells.items())
    row_count = len(cells)
    distinct_rows = len(cells.drop_duplicates())
    # In a list of pairs both the objects and the attributes recur, but whole rows seldom do.
    both_recur = object_count <= _MOSTLY * row_count and attribute_count != row_count
    if not both_recur or distinct_rows < _MOSTLY * row_count:
        return False
    is_sure = distinct_rows == row_count >= _MIN_ROWS_FOR_PAIRS
    for name, column in cells.items():
        values = column.unique().tolist()
        are_whole = all(map(str.isdigit, filter(None, values)))
        may_be_codes = are_whole and (is_identifier_header(name) or not may_be_measured(name))
        if cross_column(column) is not None or not (may_be_codes or kind_of(values) == "text"):
            return False
        if are_whole and not is_identifier_header(name):
            is_sure = False  # The numbers may be amounts after all.
    if is_sure:
        return True
    raise InputError(
        "Its two columns could be pairs of an object and an attribute, or a table. "
        "Say which with --shape pairs or --shape table."
    )


def refuse_baskets(loaded: Grid | pd.DataFrame) -> None:
    """Raise if the rows could be baskets, so that the user says which shape they have.

    Baskets fill their rows from the left, and seldom repeat an item. Two of three further signs
    must hold: the first row shares items with the others, the rows differ in length, and most items
    appear in more than one column.
    """
    rows = _sample_rows(loaded)
    baskets = [list(filter(None, row)) for row in rows]
    fill_from_left = all(
        row[: len(basket)] == basket for row, basket in zip(rows, baskets, strict=True)
    )
    if len(rows) < _MIN_ROWS_FOR_BASKETS or not fill_from_left:
        return
    first, *rest = baskets
    item_columns = {(item, at) for basket in rest for at, item in enumerate(basket)}
    first_shares_items = not {item for item, _ in item_columns}.isdisjoint(first)
    if first_shares_items:  # It is then no header, and its items count too.
        item_columns |= {(item, at) for at, item in enumerate(first)}
    column_counts = Counter(item for item, _ in item_columns)
    moving = pd.Series([item for item, count in column_counts.items() if count > 1], dtype="str")
    # The same numbers turn up in several columns of any table, so they are no sign.
    most_items_move = kind_of(column_counts) != "number" and len(moving) > len(column_counts) / 2
    lengths_differ = len(set(map(len, rest))) > 1
    signs = sum([first_shares_items, lengths_differ, most_items_move])

    with_repeats = sum(len(set(basket)) < len(basket) for basket in baskets)
    often_repeat = with_repeats > (1 - _MOSTLY) * len(baskets)
    if signs >= _MIN_SIGNS_OF_BASKETS and not often_repeat and cross_column(moving) is None:
        raise InputError(
            "Its rows could be baskets that list each object's attributes, or a table. "
            "Say which with --shape baskets or --shape table."
        )


def _sample_rows(loaded: Grid | pd.DataFrame) -> list[list[str]]:
    """The first rows as text, with a frame's header. Raise if a frame's cells hold lists."""
    if isinstance(loaded, Grid):
        return [record.cells for record in loaded.records[:_SAMPLE_ROWS] if any(record.cells)]
    top = loaded.iloc[:_SAMPLE_ROWS]
    if any(_has_lists(column) for _, column in top.items()):
        raise InputError("Its cells hold lists. Read them with --shape baskets.")
    columns = [column_texts(column) for _, column in top.items()]
    return [list(map(cell_text, top)), *map(list, zip(*columns, strict=True))]


def _pair_frame(grid: Grid, header: bool | None, notify: Notify) -> pd.DataFrame:
    """Return the pairs of a file as a frame, without comments, titles or the header row."""
    records = [r for r in grid.records if any(r.cells) and (len(r.cells) > 1 or not is_comment(r))]
    frame = _padded_frame([record.cells for record in records])
    frame = frame.loc[:, (frame != "").any()]
    if frame.empty:
        raise InputError("The file holds no pairs. Save or export it again.")
    # Single cells at the top are titles if a header follows them, and otherwise objects.
    top = int((frame.iloc[:_SAMPLE_ROWS] != "").sum(axis=1).gt(1).argmax())
    if header is None:
        header = _is_pairs_header(records[top], frame.iloc[top:])
        if header:
            notify(f"Line {records[top].line} is a header. If it is a pair, give --no-header.")
    names = _column_names(frame.iloc[top].tolist() if header else [], frame.shape[1])
    return frame.iloc[top + 1 if header else 0 :].set_axis(names, axis=1).reset_index(drop=True)


def _padded_frame(rows: list[list[str]]) -> pd.DataFrame:
    check_table(len(rows), max(map(len, rows), default=0))
    return pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype="str")


def _is_pairs_header(first: Record, frame: pd.DataFrame) -> bool:
    """Whether the first row is a header, judged by how unlikely its values are as data."""
    probability = 1.0
    for _, column in frame.items():
        cell = column.iloc[0]
        counts = column.iloc[1:].value_counts()
        if cell in counts.index or counts.empty:
            return False
        values = counts.index[:_SAMPLE_ROWS]
        if re.search(r"\d", cell) and with_numbers_zeroed(cell) in map(with_numbers_zeroed, values):
            return False  # It is numbered like the values below it, as u1 is above u2.
        if kind_of(values) == kind_of([cell]):
            probability *= unseen_probability(int((counts == 1).sum()), int(counts.sum()))
        else:
            probability = 0.0
    if probability < _HEADER_SIGNIFICANCE or any(map(HEADER_WORD.fullmatch, first.cells)):
        return True
    raise header_needed(first)


def _column_names(header: list[str], count: int) -> list[str]:
    """Return `count` names from the header, with `column N` where it has none."""
    padded = [*header, *[""] * count][:count]
    return [name or f"column {number}" for number, name in enumerate(padded, 1)]


def _split_off_id_and_label(
    frame: pd.DataFrame, options: TableOptions
) -> tuple[pd.DataFrame, list[str] | None, list[str] | None]:
    """Return the columns that no option names, the objects' names, and their classes."""
    frame = frame.set_axis(unique_names(list(map(cell_text, frame)), lambda _: None), axis=1)
    wanted = None if options.id == NO_ID and NO_ID not in frame else options.id
    id, label = (name and require_column(frame.columns, name) for name in (wanted, options.label))
    ignored = [require_column(frame.columns, name) for name in options.ignore]
    names, labels = (column_texts(frame[name]) if name else None for name in (id, label))
    return frame.drop(columns=[*filter(None, [id, label]), *ignored]), names, labels


def _has_lists(column: pd.Series) -> bool:
    return column.dtype == object and any(
        map(pd.api.types.is_list_like, column.iloc[:_SAMPLE_ROWS])
    )


def _items(column: pd.Series) -> tuple[Ints, list[str]]:
    """Return the row number of each item in the column, and the items. A cell may hold a list."""
    column = column.reset_index(drop=True)
    if column.dtype == object:
        column = column.explode()
        if pd.api.types.infer_dtype(column) == "string":
            column = column.astype("str")  # Each distinct value is then cleaned only once.
    return column.index.to_numpy(), column_texts(column)


def _context(objects: Sequence[str] | None, count: int, rows: Ints, items: list[str]) -> Context:
    """Build the context of `count` objects, in which object `rows[i]` has attribute `items[i]`.

    Attributes are sorted, so that the order of the items in the file does not matter.
    """
    codes, found = pd.factorize(np.array(items, object))
    names = sorted(set(found) - {"", "<NA>"})
    if all(map(str.isdecimal, names)):
        names.sort(key=len)  # The sort is stable, so this gives numerical order.
    if not names:
        raise InputError("It lists no attribute. Check --shape and --header.")
    check_lists(count, len(names), len(items))
    columns = pd.Index(names).get_indexer(found)[codes]
    crosses = Crosses.of_pairs(rows[columns >= 0], columns[columns >= 0], count)
    return Context(
        crosses.cells(len(names)), None if objects is None else _copied(objects), _copied(names)
    )


def _copied(names: Sequence[str]) -> list[str]:
    """Copy the strings, so that Python can free the memory of the file's other cells.

    The originals lie scattered among those cells, and would keep their memory blocks in use.
    """
    return [f"{name} "[:-1] for name in names]
