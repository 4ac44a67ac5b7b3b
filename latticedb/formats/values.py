"""One spelling for each value of a table: gaps, numbers and truth values."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.notices import Notify, quoted
from latticedb.formats.numbers import Number, as_share, is_number, is_plain, parse_number

_GAP = re.compile(r"\??|NA|[nN]/[aA]|NaN|nan|NULL|null|<NA>|#(?:N/A|[A-Z/0]{3,6}[!?])")
# Among words these are values: a wind of "none", a blood group's "-".
_GAPS_AMONG_NUMBERS = {"-", "--", "–", "—", ".", "na", "n.a.", "nan", "none", "null", "missing"}
_CODE = re.compile("[A-Z]{2,5}")
_PERCENT_HEADER = re.compile("%|pct|percent", re.IGNORECASE)


def gaps_among(values: Collection[str]) -> set[str]:
    """Those of a column's values that stand for a missing one."""
    gaps = {value for value in values if _GAP.fullmatch(value)}
    rest = set(values) - gaps
    if rest and all(map(_CODE.fullmatch, rest)):
        return gaps - {"NA"}  # beside EU and APAC, it is North America
    vague = {value for value in rest if value.lower() in _GAPS_AMONG_NUMBERS}
    return gaps | vague if vague and _mostly_numbers(rest - vague) else gaps


def is_numeric(values: Iterable[str]) -> bool:
    """Whether most of a column's different values, gaps aside, are numbers."""
    distinct = set(values)
    return _mostly_numbers(distinct - gaps_among(distinct))


def plain_values(cells: pd.DataFrame, decimal: str | None, notify: Notify) -> pd.DataFrame:
    """The cells with gaps as NA, numbers in plain digits, and `true` and `false` in lower case.

    A number such as 1,234 takes its decimal mark from the unambiguous numbers of its column, else
    from those of the table, else from `decimal`.
    """
    distinct = {name: set(column.unique().tolist()) for name, column in cells.items()}
    gaps = {name: gaps_among(values) for name, values in distinct.items()}
    filled = {name: values - gaps[name] for name, values in distinct.items()}
    dressed = any(
        not all(map(is_plain, values)) and _mostly_numbers(values) for values in filled.values()
    )
    numbers = {name: _numbers(values) if dressed else {} for name, values in filled.items()}
    table_mark = _evident_mark(n for found in numbers.values() for n in found.values())
    columns = {}
    for name, column in cells.items():
        mark = _evident_mark(numbers[name].values()) or table_mark
        mark = mark or _assumed_mark(name, numbers[name], decimal, notify)
        changes: dict[str, str | None] = dict.fromkeys(gaps[name])
        changes |= {v: v.lower() for v in filled[name] if v.lower() in {"true", "false"}}
        changes |= _plain_digits(name, numbers[name], mark)
        columns[name] = (
            pd.array([changes.get(cell, cell) for cell in column.tolist()], dtype="str")
            if changes
            else column.array
        )
    return pd.DataFrame(columns, index=cells.index, columns=cells.columns)


def _mostly_numbers(values: Collection[str]) -> bool:
    return 2 * sum(map(is_number, values)) > len(values)


def _numbers(values: Collection[str]) -> dict[str, Number]:
    """The numbers of a numeric column. Amounts in several units stay text."""
    numbers = {value: number for value in values if (number := parse_number(value))}
    units = {number.unit for number in numbers.values()} - {""}
    return numbers if 2 * len(numbers) > len(values) and len(units) <= 1 else {}


def _evident_mark(numbers: Iterable[Number]) -> str | None:
    marks = {mark for number in numbers if len(number.readings) == 1 for mark in number.readings}
    return marks.pop() if len(marks) == 1 else None


def _assumed_mark(
    name: str, numbers: dict[str, Number], decimal: str | None, notify: Notify
) -> str:
    doubtful = [cell for cell, n in numbers.items() if "," in cell and len(n.readings) > 1]
    if not doubtful:
        return "."
    cell = min(doubtful)
    readings = numbers[cell].readings
    if decimal is None:
        raise InputError(
            f"In column {quoted(name)}, {quoted(cell)} could be {readings[',']} or "
            f"{readings['.']}. Save numbers with decimal points and no thousands separators."
        )
    notify(f"In column {quoted(name)}, read {quoted(cell)} as {readings[decimal]}.")
    return decimal


def _plain_digits(name: str, numbers: dict[str, Number], mark: str) -> dict[str, str]:
    # A spreadsheet shows 0.12 as 12%, and saves the one in a workbook and the other in CSV.
    shares = not _PERCENT_HEADER.search(name)
    plain = {}
    for cell, (readings, unit) in numbers.items():
        digits = readings.get(mark) or next(iter(readings.values()))
        plain[cell] = as_share(digits) if shares and unit == "%" else digits
    return plain
