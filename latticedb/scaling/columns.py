"""A table's columns as one matrix of floats: a category is its code, and a gap is NaN."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from latticedb.arrays import Bools, Floats, Ints
from latticedb.errors import InputError
from latticedb.messages import float_text

UNSEEN = -1.0
"""The code of a category that no example has."""

_MOST_CODES = 9
"""With more different numbers than this, a few words among them are slips and not categories."""
_LARGEST_SLIP_SHARE = 0.2
"""Of the filled cells. Words that are commoner than this were meant."""


class _Cells(NamedTuple):
    """A column's different texts, each as a number (else NaN), and which one a row has (or -1)."""

    texts: list[str]
    numbers: Floats
    rows: Ints

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        try:
            rows, values = pd.factorize(cells)
        except TypeError as error:
            message = f"Each cell of the argument must be a string or a number: {error}."
            raise TypeError(message) from error
        trimmed = pd.Series([_category(value) or None for value in values.tolist()], dtype="str")
        merged, texts = pd.factorize(trimmed)
        return cls(texts.tolist(), parse_numbers(pd.Series(texts)), np.append(merged, -1)[rows])

    def spread(self, values: Floats) -> Floats:
        """From one value for each text to one for each row."""
        return np.append(values, np.nan)[self.rows]


@dataclass(frozen=True)
class Column:
    """A column of numbers has no `categories`."""

    name: str
    categories: tuple[str, ...] | None = None

    @classmethod
    def fit(cls, name: str, cells: pd.Series, categorical: bool = False) -> Self:
        """Numbers if every cell is one, else categories."""
        categorical = categorical or isinstance(cells.dtype, pd.CategoricalDtype)
        if _has_number_type(cells) and not categorical:
            return cls(name)
        found = _Cells.of(cells)
        words = np.isnan(found.numbers)
        if not categorical and not words.any():
            return cls(name)
        slips = np.flatnonzero(found.spread(words.astype(float)) == 1)
        rare = len(slips) <= _LARGEST_SLIP_SHARE * np.sum(found.rows >= 0)
        if not categorical and rare and np.sum(~words) > _MOST_CODES:
            raise InputError(
                f"Column {name!r} holds numbers, but row {slips[0] + 1} has "
                f"{found.texts[found.rows[slips[0]]]!r}. Correct or empty that cell, or name the "
                "column with --categorical (categorical=)."
            )
        return cls(name, tuple(sorted(found.texts)))

    def encode(self, cells: pd.Series) -> Floats:
        """The cells as floats. Infinity marks a cell that should be a number and is not."""
        if self.categories is None and _has_number_type(cells):
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        found = _Cells.of(cells)
        if self.categories is None:
            return found.spread(np.where(np.isnan(found.numbers), np.inf, found.numbers))
        return found.spread(_codes(self.categories, found.texts))

    def extended(self, cells: pd.Series) -> Self:
        """With the new categories among these cells after the old, whose codes stay."""
        if self.categories is None:
            return self
        texts = _Cells.of(cells).texts
        new = np.flatnonzero(_codes(self.categories, texts) == UNSEEN)
        return replace(self, categories=(*self.categories, *sorted(texts[at] for at in new)))


def encode(columns: Sequence[Column], frame: pd.DataFrame) -> tuple[Floats, dict[int, str]]:
    """The frame's columns, taken in order, and what is wrong with each row that cannot be read."""
    matrix = np.empty((len(frame), len(columns)))
    for place, column in enumerate(columns):
        matrix[:, place] = column.encode(frame.iloc[:, place])
    faults = {
        int(row): f"Column {columns[place].name!r} needs a number or an empty cell, "
        f"not {_category(frame.iat[row, place])!r}."
        for row, place in np.argwhere(np.isinf(matrix))
    }
    return matrix, faults


def categorical_mask(columns: Sequence[Column]) -> Bools:
    return np.array([column.categories is not None for column in columns], dtype=bool)


def standard_deviations(matrix: Floats) -> Floats:
    """Of each column's values; 1 where they do not differ, so that it is safe to divide by."""
    present = ~np.isnan(matrix)
    counts = np.maximum(present.sum(axis=0), 1)
    # Squares of very large or very small values would not fit in a float.
    units = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(matrix), initial=0))[1])
    scaled = matrix / units
    squares = (scaled - np.sum(scaled, axis=0, where=present) / counts) ** 2
    spreads = np.sqrt(np.sum(squares, axis=0, where=present) / counts) * units
    return np.where(varying(matrix) & (spreads > 0), spreads, 1.0)


def varying(matrix: Floats) -> Bools:
    """Which columns have two different values."""
    return np.asarray(np.fmin.reduce(matrix) < np.fmax.reduce(matrix))


def parse_numbers(cells: pd.Series) -> Floats:
    """The cells' values: NaN for a gap, and for anything but a finite number."""
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def format_number(value: float) -> str:
    """A cut or a level, exactly, so that different ones get different names."""
    return float_text(value + 0.0)  # the sum turns -0 into 0


def category_name(text: str) -> str:
    """Programs write 4 as 4.0 once a column has a gap: that is no new category or class."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _category(value: object) -> str:
    """Models store this spelling. Unlike a file's reader, it leaves dates and accents as given."""
    return format_number(value) if isinstance(value, float) else f"{value}".strip()


def _has_number_type(cells: pd.Series) -> bool:
    return bool(cells.dtype.kind in "iuf")


def _codes(categories: Sequence[str], texts: Sequence[str]) -> Floats:
    """A text is the category spelt the same, else the only one that differs just in its form."""
    exact = {category: code for code, category in enumerate(categories)}
    keys = _loosely(categories)
    uses = Counter(keys)
    loose = {key: code for code, key in enumerate(keys) if uses[key] == 1}
    pairs = zip(texts, _loosely(texts), strict=True)
    return np.array([exact.get(text, loose.get(key, UNSEEN)) for text, key in pairs], float)


def _loosely(texts: Sequence[str]) -> list[str | float]:
    pairs = zip(texts, parse_numbers(pd.Series(texts, dtype="str")).tolist(), strict=True)
    return [text.casefold() if np.isnan(number) else number for text, number in pairs]
