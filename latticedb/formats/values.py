"""Type inference for a table's columns: missing values, numbers, dates and text.

A column's notation says how its values are written: their type, decimal mark, unit and date order.
It is inferred once, from the first table, and stored with the lattice. After that a cell is read
by the notation alone, so its meaning never depends on the other rows.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal

from latticedb.errors import InputError
from latticedb.formats.dates import POSIX_FIRST_YEAR, parse_date, read_date
from latticedb.formats.names import column_key
from latticedb.formats.numbers import (
    as_fraction,
    has_ambiguous_decimal,
    is_number,
    is_plain,
    not_plain,
    parse_number,
)
from latticedb.messages import quoted

_MISSING = re.compile(r"\??|NA|[nN]/[aA]|NaN|nan|NULL|null|<NA>|#(?:N/A|[A-Z/0]{3,6}[!?])")
_COMMON_MISSING = (
    *("", "?", "NA", "n/a", "N/A", "n/A", "N/a", "NaN", "nan", "NULL", "null", "<NA>"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
"""What `_MISSING` matches, but for spreadsheets' rarer errors."""
# These mean "missing" only among numbers or dates. In a text column they are values, such as a
# wind of "none" or a blood group's "-".
_MISSING_AMONG_NUMBERS = {
    *("-", "--", "–", "—", ".", "na", "n.a.", "nan", "none", "null", "missing"),
    # Databases that must give every row a date write these.
    *("0000-00-00", "0000-00-00 00:00:00", "0000-00-00 00:00", "0000/00/00"),
    *("00/00/0000", "00.00.0000", "00-00-0000", "00/00/00", "00.00.00", "00-00-00"),
}
_CODE = re.compile("[A-Z]{2,5}")
"""An abbreviation such as EU. In a column of these, NA is one too."""
_PERCENT_HEADER = re.compile("%|pct|percent", re.IGNORECASE)
_UNIT_SYMBOLS = "$€£¥%"
_DECIMAL_SAMPLE_SIZE = 200
"""Numbers of a column that are looked at for its decimal mark, so that more take no longer."""


@dataclass(frozen=True)
class ColumnNotation:
    """How one column is written."""

    kind: Literal["text", "number", "date", "literal"] = "text"
    """In a `literal` column only an empty cell is missing."""
    words: tuple[str, ...] = ()
    """Values that would be missing elsewhere, as `NA` beside `EU`."""
    decimal: str = "."
    """The decimal mark."""
    unit: str = ""
    """What its numbers are written with, such as `kg`, `€` or `%`."""
    date_order: str | None = None
    """`dmy`, `mdy` or `ymd`, or None if no date depended on it."""
    first_year: int = POSIX_FIRST_YEAR
    """A year of two digits lies in the century that starts here."""
    shares: bool | None = None
    """Whether 12% is 0.12 rather than 12. None leaves that to the header."""

    def scales_percent(self, name: str) -> bool:
        """Whether 12% is read as 0.12 in the column of this name."""
        return not is_percent_header(name) if self.shares is None else self.shares

    def is_missing(self, cell: str) -> bool:
        """Whether the cell stands for a missing value in this column."""
        if self.kind == "literal" or cell in self.words:
            return not cell
        numeric_only = self.kind != "text" and cell.lower() in _MISSING_AMONG_NUMBERS
        return numeric_only or _MISSING.fullmatch(cell) is not None

    def missing_spellings(self) -> tuple[list[str], list[str]]:
        """List the spellings of a missing value, for SQL, which has no regular expressions.

        The first list must match exactly, and the second in upper or lower case.
        """
        numeric_only = _MISSING_AMONG_NUMBERS if self.kind in {"number", "date"} else ()
        return list(filter(self.is_missing, _COMMON_MISSING)), sorted(numeric_only)

    def read(self, name: str, cell: str) -> str | None:
        """Normalise a cell of the column `name`.

        A missing value becomes None, a number plain digits, and a date its ISO form. True and false
        are put in lower case. Any other cell stays as it is.
        """
        if self.is_missing(cell):
            return None
        if self.kind == "number":
            return self._number(name, cell)
        if self.kind == "date":
            return read_date(cell, self.date_order, self.first_year) or cell
        return cell.lower() if cell.lower() in {"true", "false"} else cell

    def _number(self, name: str, cell: str) -> str:
        """Return the cell in plain digits, or unchanged if it is no number of this column."""
        if (number := parse_number(cell)) is None:
            return cell
        if number.unit not in {"", self.unit}:
            if self.unit:
                raise InputError(
                    f"Column {quoted(name)} is in {number.unit}, and the lattice has it in "
                    f"{self.unit}. Convert it."
                )
            if number.unit not in _UNIT_SYMBOLS and number.unit not in re.split(r"[^\w°]|_", name):
                return cell  # nothing says that the bare numbers were in this unit
        digits = number.readings.get(self.decimal) or next(iter(number.readings.values()))
        return as_fraction(digits) if number.unit == "%" and self.scales_percent(name) else digits


@dataclass(frozen=True)
class Notation:
    """How a table's columns are written. Later tables for the same lattice are read alike."""

    columns: dict[str, ColumnNotation] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    """By `column_key`. Format 1 stored these and `decimal_comma`, and no `columns`."""
    decimal_comma: bool = False

    def completed(self, categories: Mapping[str, Collection[str] | None]) -> "Notation":
        """Return this notation with an entry for each column in `categories`.

        `categories` gives each column's known values, or None for a column of numbers. Missing
        entries are made from these and from the fields that format 1 stored.
        """
        columns = {}
        for name, known in categories.items():
            if name in self.columns:
                columns[name] = self.columns[name]
                continue
            inferred = (
                ColumnNotation("number") if known is None else notation_of(known, dates=False)
            )
            columns[name] = replace(
                inferred,
                words=tuple(filter(_MISSING.fullmatch, known or ())),
                decimal="," if self.decimal_comma else ".",
                unit=self.units.get(column_key(name), ""),
            )
        return replace(self, columns=columns)


def is_percent_header(name: str) -> bool:
    """Whether the header mentions per cent, in which case people write 12 for 12%."""
    return _PERCENT_HEADER.search(name) is not None


def missing_among(values: Collection[str]) -> set[str]:
    """Those of a column's values that stand for a missing one."""
    others = not_plain(values)
    missing = set(filter(_MISSING.fullmatch, others))
    rest = set(values) - missing
    if rest and all(map(_CODE.fullmatch, rest)):
        return missing - {"NA"}  # beside EU and APAC, it is North America
    numeric_only = {value for value in others - missing if value.lower() in _MISSING_AMONG_NUMBERS}
    if numeric_only and _majority_kind(rest - numeric_only) != "text":
        return missing | numeric_only
    return missing


def missing_labels(values: Collection[str], known: Collection[str], declared: bool) -> set[str]:
    """Return the values of a class column that mean that a row has no class.

    A value among the `known` classes is always a class. `declared` says that the source declares
    the column to hold categories.
    """
    if declared:
        return {"", "?"}.difference(known)
    if known:
        notation = ColumnNotation("text" if kind_of(known) == "text" else "number")
        missing = set(filter(notation.is_missing, values)).difference(known)
    else:
        missing = missing_among(values)
    # Beside 1, 2 and 3, "none" is a grade.
    return {value for value in missing if value.lower() != "none"}


def kind_of(values: Iterable[str]) -> Literal["text", "number", "date"]:
    """Return the type that most of a column's distinct values have, but for missing ones."""
    distinct = set(values)
    return _majority_kind(distinct - missing_among(distinct))


def notation_of(values: Collection[str], dates: bool = True) -> ColumnNotation:
    """Infer a column's notation from its distinct values.

    The decimal mark and the date order are left to the caller. Without `dates`, dates are text.
    """
    filled = set(values) - missing_among(values)
    kind = _majority_kind(filled) if filled else "number"
    if kind == "date" and dates:
        return ColumnNotation("date")
    if kind == "number":
        # A column that mixes units stays text, and so does one that mixes 4 with 4s.
        formatted = not_plain(filled)
        units = {number.unit for number in map(parse_number, formatted) if number}
        has_bare_numbers = bool(filled - formatted - {"0"})  # A zero often goes without its unit.
        if len(units | {""} if has_bare_numbers else units) <= 1:
            return ColumnNotation("number", unit=max(units, default=""))
    return ColumnNotation(words=("NA",) if filled and all(map(_CODE.fullmatch, filled)) else ())


def declared_notation(values: Collection[str]) -> ColumnNotation:
    """Return the notation of a column whose source declares these values as categories."""
    return ColumnNotation(words=tuple(sorted(filter(_MISSING.fullmatch, set(values) - {"", "?"}))))


def evident_marks(values: Collection[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    marks = set()
    for sign in ".,":
        sure = (value for value in values if sign in value and not has_ambiguous_decimal(value))
        for number in map(parse_number, islice(sure, _DECIMAL_SAMPLE_SIZE)):
            if number and len(number.readings) == 1:
                marks |= set(number.readings)
    return marks


def assumed_mark(name: str, values: Collection[str], usual: str | None) -> str:
    """Choose the decimal mark of a column whose values do not show it, or raise if unsafe.

    `usual` is the mark that goes with the file's separator.
    """
    ambiguous = sorted(filter(has_ambiguous_decimal, values))
    mark = usual or "."
    # A program that pads 1.1 to 1.100 would write 900 as 900.000. So a bare 900 beside 1.100
    # suggests that the mark separates thousands.
    padded = any(re.search(rf"[{mark}]\d\d0", cell) for cell in ambiguous)
    grouped = padded and any(value.isdigit() and value != "0" for value in values)
    for cell in ambiguous:
        if grouped or ("," in cell and not usual) or ("." in cell and usual == ","):
            raise mark_needed(name, cell)
    return mark


def mark_needed(name: str, cell: str) -> InputError:
    """The error for a number such as 1.234 whose decimal mark the user must give."""
    number = parse_number(cell)
    readings = sorted(number.readings.values(), key=lambda r: abs(float(r))) if number else []
    return InputError(
        f"In column {quoted(name)}, {quoted(cell)} could be {' or '.join(readings)}. "
        "Give --decimal . or --decimal , to say which."
    )


def values_to_normalise(notation: ColumnNotation, values: Collection[str]) -> Collection[str]:
    """The values that reading may change. Plain numbers are most of a table, and mostly stay."""
    if notation.kind == "number" and notation.decimal == ",":
        return [value for value in values if not is_plain(value) or has_ambiguous_decimal(value)]
    return not_plain(values)


def _majority_kind(values: Collection[str]) -> Literal["text", "number", "date"]:
    """Return "number" or "date" if more than half of the values are such, and otherwise "text"."""
    non_numbers = [value for value in not_plain(values) if not is_number(value)]
    if len(non_numbers) < len(values) / 2:
        return "number"
    dates = sum(map(bool, map(parse_date, non_numbers)))
    return "date" if dates > len(values) / 2 else "text"
