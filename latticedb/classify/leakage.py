"""Warnings of target leakage, and of a single class. Both make scores look better than they are."""

import numpy as np
import pandas as pd

from latticedb.arrays import Floats, Ints
from latticedb.formats.samples import Rows, Samples
from latticedb.messages import Notify, quoted, some
from latticedb.scaling.columns import parse_numbers

_MOST_ROWS = 50_000
"""Rows that are looked at, so that a long table takes no longer."""
_FEWEST_MISTAKES = 10
"""Where always answering the commonest class errs less often, any column may be right by luck."""
_MAX_RELATIVE_ERROR = 0.01
"""A column leaks the label if its error is at most this share of a constant guess's error."""


def warn_of_leakage(samples: Samples, numeric: bool, notify: Notify) -> None:
    """Warn if a table has one class, or a column that alone gives the label away.

    `numeric` says that the label is predicted as a number.
    """
    if not isinstance(samples, Rows):  # images have no columns, and may well be of one class
        return
    if len(set(samples.labels)) == 1:
        notify(
            f"There is only one class, {quoted(str(samples.labels[0]))}, so it will be every "
            "answer. Add examples of others, or choose another column with --label."
        )
        return
    names = leaking_columns(samples, numeric)
    label = "number" if numeric else "class"
    dates = [name for name in names if _kind(samples, name) == "date"]
    if dates and samples.times is None:
        notify(
            f"The dates in {some(dates)} alone give the {label} away, so shuffled rows are "
            "easier than later ones will be. `evaluate` with --time."
        )
    if others := [name for name in names if name not in dates]:
        notify(
            f"{'Column' if len(others) == 1 else 'Each of the columns'} {some(others)} alone gives "
            f"the {label} away. If it is not known for new rows, leave it out with --ignore. "
            "If it names who or what several rows are about, `evaluate` with --group."
        )


def _kind(rows: Rows, name: str) -> str:
    """What the column was read as, such as "number", "date" or "text"."""
    notation = rows.notation.columns.get(name)
    return notation.kind if notation else "text"


def leaking_columns(rows: Rows, numeric: bool) -> list[str]:
    """The columns that each predict a row's label almost perfectly from the other rows."""
    # A table's only column is meant to give the label.
    if rows.frame.shape[1] < 2:
        return []
    chosen = np.random.default_rng(0).permutation(len(rows.names))[:_MOST_ROWS]
    if numeric:
        targets = np.array(rows.numbers)[chosen]
        constant_error = float(np.sum((targets - targets.mean()) ** 2))
    else:
        classes = pd.factorize(np.array(rows.labels, object)[chosen])[0]
        constant_error = len(classes) - np.bincount(classes).max()
        if constant_error < _FEWEST_MISTAKES:
            return []
    found = []
    for name, cells in rows.frame.iloc[chosen].items():
        kind = _kind(rows, name)
        # Dates are in ISO form by now, so they sort as text.
        keys = parse_numbers(cells) if kind == "number" else cells
        ordered = kind != "text"
        values = pd.factorize(keys, sort=ordered, use_na_sentinel=False)[0]
        error = (
            _squared_error(values, targets, ordered)
            if numeric
            else _mistakes(values, classes, ordered)
        )
        if error <= _MAX_RELATIVE_ERROR * constant_error:
            found.append(str(name))
    return found


def _mistakes(values: Ints, classes: Ints, ordered: bool) -> float:
    """How many rows one column fails to classify. `values` holds each row's code in it.

    A row is right if it has the commonest class of its value, and another row has both too. If the
    values are `ordered`, a row with a value of its own is right if an adjacent value has its class.
    """
    class_count = classes.max() + 1
    pairs, counts = np.unique(values * class_count + classes, return_counts=True)
    # For each value: how many of its rows have its commonest class.
    majorities = np.zeros(values.max() + 1, np.int64)
    np.maximum.at(majorities, pairs // class_count, counts)
    right = majorities[majorities > 1].sum()
    if ordered:
        sizes = np.bincount(values)
        # For a value with several rows, the class of any one of them will do.
        class_of_value = np.empty(len(sizes), np.int64)
        class_of_value[values] = classes
        agrees = class_of_value[1:] == class_of_value[:-1]
        agrees_with_neighbour = np.append(agrees, False) | np.append(False, agrees)
        right += np.sum((sizes == 1) & agrees_with_neighbour)
    return float(len(classes) - right)


def _squared_error(values: Ints, targets: Floats, ordered: bool) -> float:
    """The leave-one-out squared error of predicting a number from one column.

    A row is given the mean of the other rows with its value. If there are none, it gets the mean of
    an adjacent value's rows where values are `ordered`, and otherwise the overall mean.
    """
    sizes = np.bincount(values)
    sums = np.bincount(values, targets)
    if len(sizes) < 2:
        return np.inf
    neighbours = np.where(values > 0, values - 1, 1)
    fallback = (sums / sizes)[neighbours] if ordered else targets.mean()
    others = sizes[values] - 1
    predictions = np.where(others > 0, (sums[values] - targets) / np.maximum(others, 1), fallback)
    return float(np.sum((predictions - targets) ** 2))
