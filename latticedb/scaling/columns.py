"""A table's columns as one matrix of floats: a category is its code, and a missing value is NaN.


A date is the number of days, or of seconds, since 1970 began. A time without a date is the number
of seconds since midnight.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bools, Floats, Ints
from latticedb.errors import InputError
from latticedb.messages import float_text

if TYPE_CHECKING:  # images and sheets have columns too, and need no pandas
    import pandas as pd

TimeUnit: TypeAlias = Literal["D", "s", "clock"]
"""Days or seconds, as NumPy names them, or the seconds of a time without a date."""

_ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?([+-]\d\d:\d\d|Z)?)?", re.ASCII
)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d\d?)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_CLOCK = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_SECONDS_PER_DAY = 86_400

NOT_A_DATE = (
    "is no date, or its order of day and month is in doubt. Write it like 2024-01-31, or give "
    "--date-order"
)

UNSEEN = -1.0
"""The code of a category that no example has."""

_MAX_CODES = 9
"""Among more different numbers than this, a few words are taken for typing mistakes."""
_MAX_TYPO_SHARE = 0.2
"""If words make up more than this share of the filled cells, they were meant as categories."""


@dataclass(frozen=True, eq=False)
class _Cells:
    """A factorised column: its different texts, and each row's index in them, or -1 if missing."""

    texts: list[str]
    rows: Ints

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        try:
            rows, values = cells.factorize()
        except TypeError as error:
            message = f"Each cell of the argument must be a string or a number: {error}."
            raise TypeError(message) from error
        places: dict[str, int] = {}
        trimmed = map(_category, values.tolist())
        merged = [places.setdefault(text, len(places)) if text else -1 for text in trimmed]
        return cls(list(places), np.array([*merged, -1])[rows])

    @cached_property
    def numbers(self) -> Floats:
        """Each text as a number, or NaN."""
        return parse_numbers(np.array(self.texts, object))

    def per_row(self, values: Floats) -> Floats:
        """Expand one value for each text into one for each row, with NaN for a missing value."""
        return np.append(values, np.nan)[self.rows]


@dataclass(frozen=True)
class Column:
    """How one column is read: as `categories`, as dates in a `time_unit`, or else as numbers."""

    name: str
    categories: tuple[str, ...] | None = None
    time_unit: TimeUnit | None = None

    @classmethod
    def fit(cls, name: str, cells: pd.Series, categorical: bool = False) -> Self:
        """Read the column as numbers or dates if every cell is one, and otherwise as categories.

        A few words among many numbers or dates are probably mistakes, and raise an error.
        """
        categorical = categorical or cells.dtype.name == "category"
        if _has_number_type(cells) and not categorical:
            return cls(name)
        found = _Cells.of(cells)
        unit = time_unit(found.texts)
        seconds = parse_dates(found.texts, unit)
        is_dated = (
            cells.dtype.kind == "M" or np.isnan(seconds).sum() < np.isnan(found.numbers).sum()
        )
        words = np.isnan(seconds if is_dated else found.numbers)
        if not categorical and not words.any():
            return cls(name, time_unit=unit if is_dated else None)
        typos = np.flatnonzero(found.per_row(words.astype(float)) == 1)
        are_few = len(typos) <= _MAX_TYPO_SHARE * np.sum(found.rows >= 0)
        if not categorical and are_few and np.sum(~words) > _MAX_CODES:
            kind = "dates" if is_dated else "numbers"
            raise InputError(
                f"Column {name!r} holds {kind}, but row {typos[0] + 1} "
                f"has {found.texts[found.rows[typos[0]]]!r}. Correct or empty that cell, or name "
                "the column with --categorical."
            )
        return cls(name, tuple(sorted(set(spellings(found.texts).values()))))

    def encode(self, cells: pd.Series) -> Floats:
        """The cells as floats. Infinity marks a cell that should be a number or date and is not."""
        numeric = self.categories is None and self.time_unit is None
        if numeric and _has_number_type(cells):
            return np.asarray(cells.to_numpy(float, na_value=np.nan))
        if numeric and cells.dtype.type is str:
            values = parse_numbers(cells.to_numpy())
            if not np.isnan(values).any():  # No cell is missing or unreadable.
                return values
        found = _Cells.of(cells)
        if self.categories is None:
            values = parse_dates(found.texts, self.time_unit) if self.time_unit else found.numbers
            return found.per_row(np.where(np.isnan(values), np.inf, values))
        return found.per_row(_codes(self.categories, found.texts))

    def format(self, value: float) -> str:
        """A value or a cut of a column without categories, as its user would write it."""
        return format_value(value, self.time_unit)

    def extended(self, cells: pd.Series) -> Self:
        """The column with any new categories appended, so that the old ones keep their codes."""
        if self.categories is None:
            return self
        new = set(spellings(_Cells.of(cells).texts, self.categories).values())
        return replace(self, categories=(*self.categories, *sorted(new - set(self.categories))))


def encode(
    columns: Sequence[Column], frame: pd.DataFrame, places: Sequence[int]
) -> tuple[Floats, dict[int, str]]:
    """The frame's columns at these places, and what is wrong with each row that cannot be read."""
    matrix = np.empty((len(frame), len(columns)))
    cells = [own for _, own in frame.items()]
    for at, (column, place) in enumerate(zip(columns, places, strict=True)):
        matrix[:, at] = column.encode(cells[place])
    faults = {
        int(row): _fault(columns[at], _category(frame.iat[row, places[at]]))
        for row, at in np.argwhere(np.isinf(matrix))
    }
    return matrix, faults


def _fault(column: Column, text: str) -> str:
    if column.time_unit is None:
        return f"Column {column.name!r} needs a number or an empty cell, not {text!r}."
    if column.time_unit == "clock":
        return f"Column {column.name!r} needs a time such as 09:30 or an empty cell, not {text!r}."
    return f"Column {column.name!r}: {text!r} {NOT_A_DATE}."


def categorical_mask(columns: Sequence[Column]) -> Bools:
    return np.array([column.categories is not None for column in columns], dtype=bool)


def standard_deviations(matrix: Floats) -> Floats:
    """Each column's standard deviation, without missing values. It is 1 for a constant column."""
    present = ~np.isnan(matrix)
    counts = np.maximum(present.sum(axis=0), 1)
    # Squares of very large or very small values would not fit in a float. So each column is first
    # divided by a power of two near its largest value, which loses no precision.
    units = np.ldexp(0.5, np.frexp(np.fmax.reduce(np.abs(matrix), initial=0))[1])
    scaled = matrix / units
    squares = (scaled - np.sum(scaled, axis=0, where=present) / counts) ** 2
    spreads = np.sqrt(np.sum(squares, axis=0, where=present) / counts) * units
    return np.where(varying(matrix) & (spreads > 0), spreads, 1.0)


def varying(matrix: Floats) -> Bools:
    """Which columns have two different values."""
    return np.asarray(np.fmin.reduce(matrix) < np.fmax.reduce(matrix))


def parse_numbers(cells: pd.Series | NDArray[Any]) -> Floats:
    """The cells' values: NaN for anything but a finite number."""
    import pandas as pd

    if isinstance(cells.dtype, pd.StringDtype):  # texts repeat, and parsing is slow
        rows, texts = pd.factorize(cells, use_na_sentinel=False)
        return np.asarray(parse_numbers(np.asarray(texts, object))[rows])
    values = np.asarray(pd.to_numeric(cells, errors="coerce"), float)
    return np.where(np.isfinite(values), values, np.nan)


def parse_dates(cells: Iterable[object], unit: TimeUnit) -> Floats:
    """Whole units since 1970: NaN for anything but a date in ISO form."""
    import pandas as pd

    if unit == "clock":
        return np.array([_clock_seconds(cell) for cell in cells], float)
    texts = [
        cell if isinstance(cell, str) and _ISO_DATE.fullmatch(cell) else None for cell in cells
    ]
    if not any(texts):
        return np.full(len(texts), np.nan)
    moments = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    return np.where(moments.isna(), np.nan, moments.to_numpy(f"M8[{unit}]").astype(np.int64))


def time_unit(texts: Sequence[str]) -> TimeUnit:
    """The unit for these texts: "clock" for bare times, "s" if a date has a time, or else "D"."""
    seconds = parse_dates(texts, "s")
    if np.isnan(parse_dates(texts, "clock")).sum() < np.isnan(seconds).sum():
        return "clock"
    return "s" if (seconds % _SECONDS_PER_DAY > 0).any() else "D"


def format_value(value: float, unit: TimeUnit | None) -> str:
    """A number, date or time as text. A cut between two dates is shown as the earlier."""
    if unit is None or not np.isfinite(value):
        return format_number(value)
    if unit == "clock":
        minutes, seconds = divmod(int(np.floor(value)), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    return str(np.datetime64(int(np.floor(value)), unit)).replace("T", " ")


def spellings(texts: Iterable[str], known: Collection[str] = ()) -> dict[str, str]:
    """Map each text to the name of its category or class.

    A text that is `known` keeps its spelling. Otherwise it takes that of a known name with the same
    `_spelling_key`, if there is just one. Of the rest, equal numbers take their shortest spelling.
    """
    exact = set(known)
    uses = Counter(map(_spelling_key, known))
    names = {key: name for name in known if uses[key := _spelling_key(name)] == 1}
    found = {}
    for text in sorted(set(texts), key=lambda text: (len(text), text)):
        key = _spelling_key(text)
        if isinstance(key, Decimal):
            names.setdefault(key, text)
        found[text] = text if text in exact else names.get(key, text)
    return found


def format_number(value: float) -> str:
    """A cut or a level, exactly, so that different ones get different names."""
    return float_text(value + 0.0)  # the sum turns -0 into 0


def category_name(text: str) -> str:
    """Turn "4.0" into "4". Programs write whole numbers that way if a value is missing."""
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)


def _clock_seconds(cell: object) -> float:
    if not (isinstance(cell, str) and (parts := _CLOCK.fullmatch(cell))):
        return np.nan
    hours, minutes, seconds = map(int, parts.groups("0"))
    return 3600 * hours + 60 * minutes + seconds


def _category(value: object) -> str:
    """A cell's text as a category. Models store this, so dates and accents are left as given."""
    return format_number(value) if isinstance(value, float) else f"{value}".strip()


def _has_number_type(cells: pd.Series) -> bool:
    return bool(cells.dtype.kind in "iuf")


def _codes(categories: Sequence[str], texts: Sequence[str]) -> Floats:
    codes = {name: code for code, name in enumerate(categories)}
    names = spellings(texts, categories)
    return np.array([codes.get(names[text], UNSEEN) for text in texts], float)


def _spelling_key(text: str) -> str | Decimal:
    """What variant spellings share: a number's value, or text without case or a final stop."""
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
