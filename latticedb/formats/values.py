"""One spelling for each value of a table: gaps, numbers and truth values."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import pandas as pd

from latticedb.errors import InputError
from latticedb.formats.names import column_key
from latticedb.formats.numbers import Number, as_share, is_number, not_plain, parse_number
from latticedb.messages import Notify, quoted

_GAP = re.compile(r"\??|NA|[nN]/[aA]|NaN|nan|NULL|null|<NA>|#(?:N/A|[A-Z/0]{3,6}[!?])")
# Among words these are values: a wind of "none", a blood group's "-".
_GAPS_AMONG_NUMBERS = {"-", "--", "–", "—", ".", "na", "n.a.", "nan", "none", "null", "missing"}
_SAMPLE = 1000
_CODE = re.compile("[A-Z]{2,5}")
_PERCENT_HEADER = re.compile("%|pct|percent", re.IGNORECASE)


@dataclass(frozen=True)
class Notation:
    """What a table's plain numbers no longer show, and later tables of its kind must keep to."""

    units: dict[str, str] = field(default_factory=dict)
    """By `column_key`."""
    decimal_comma: bool = False

    @classmethod
    def of(cls, values: pd.DataFrame) -> "Notation":
        """Of a frame that `plain_values` gave."""
        found: Notation = values.attrs.get("notation", cls())
        return found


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


def plain_values(
    cells: pd.DataFrame, decimal: str | None, like: Notation, notify: Notify
) -> pd.DataFrame:
    """The cells with gaps as NA, numbers in plain digits, and `true` and `false` in lower case.

    A number such as 1,234 takes its decimal mark from the unambiguous numbers of its column, else
    from those of the table, else from `decimal`. `like` is that of an earlier table of this kind.
    """
    mark = _table_mark(cells) or ("," if like.decimal_comma and decimal == "," else None)
    columns, units = {}, {}
    for name, column in cells.items():
        values = column.tolist()
        changes, unit = _changes(name, set(values), mark, decimal, notify)
        plain = map(changes.get, values, values)
        columns[name] = pd.array(list(plain), dtype="str") if changes else column.array
        if unit:
            units[column_key(name)] = unit
            if (old := like.units.get(column_key(name), unit)) != unit:
                raise InputError(
                    f"Column {quoted(name)} is in {unit}, and the lattice has it in {old}. "
                    "Convert it."
                )
    frame = pd.DataFrame(columns, index=cells.index, columns=cells.columns)
    frame.attrs["notation"] = Notation(units, mark == ",")
    return frame


def _table_mark(cells: pd.DataFrame) -> str | None:
    """The decimal mark of the first rows, where it is evident and any number has a comma."""
    columns = [set(column) for column in cells.iloc[:_SAMPLE].to_numpy().T.tolist()]
    if not any("," in value and is_number(value) for values in columns for value in values):
        return None
    found = (_numbers(values - gaps_among(values)) for values in columns)
    return _evident_mark(number for numbers in found for number in numbers.values())


def _changes(
    name: str, values: set[str], table_mark: str | None, decimal: str | None, notify: Notify
) -> tuple[dict[str, str | None], str]:
    """What each value of a column becomes, unless it stays, and the unit that its numbers lose."""
    others, unit = not_plain(values), ""
    gaps = gaps_among(values) if others else set()
    changes: dict[str, str | None] = dict.fromkeys(gaps)
    changes |= {value: value.lower() for value in others if value.lower() in {"true", "false"}}
    if others - gaps or table_mark == ",":
        numbers = _numbers(values - gaps)
        mark = _evident_mark(numbers.values())
        mark = mark or _assumed_mark(name, numbers, table_mark, decimal, notify)
        changes |= _plain_digits(name, numbers, mark)
        unit = max((number.unit for number in numbers.values()), default="").replace("L", "l")
    return changes, unit


def _mostly_numbers(values: Collection[str]) -> bool:
    return 2 * sum(map(is_number, values)) > len(values)


def _numbers(values: Collection[str]) -> dict[str, Number]:
    """The numbers of a numeric column. Amounts in several units stay text, and so do 4 and 4s."""
    numbers = {value: number for value in values if (number := parse_number(value))}
    units = {number.unit for value, number in numbers.items() if value != "0"}
    return numbers if 2 * len(numbers) > len(values) and len(units) <= 1 else {}


def _evident_mark(numbers: Iterable[Number]) -> str | None:
    marks = {mark for number in numbers if len(number.readings) == 1 for mark in number.readings}
    return marks.pop() if len(marks) == 1 else None


def _assumed_mark(
    name: str,
    numbers: dict[str, Number],
    table_mark: str | None,
    decimal: str | None,
    notify: Notify,
) -> str:
    # 1.234 is doubtful only in a table that has decimal commas.
    signs = {",", "."} if table_mark == "," else {","}
    doubtful = [c for c, n in numbers.items() if len(n.readings) > 1 and signs.intersection(c)]
    if not doubtful:
        return "."
    cell = min(doubtful)
    readings = numbers[cell].readings
    if (mark := table_mark or decimal) is None:
        raise InputError(
            f"In column {quoted(name)}, {quoted(cell)} could be {readings[',']} or "
            f"{readings['.']}. Save numbers with decimal points and no thousands separators."
        )
    notify(f"In column {quoted(name)}, read {quoted(cell)} as {readings[mark]}.")
    return mark


def _plain_digits(name: str, numbers: dict[str, Number], mark: str) -> dict[str, str]:
    # A spreadsheet shows 0.12 as 12%, and saves the one in a workbook and the other in CSV.
    shares = not _PERCENT_HEADER.search(name)
    plain = {}
    for cell, (readings, unit) in numbers.items():
        digits = readings.get(mark) or next(iter(readings.values()))
        plain[cell] = as_share(digits) if shares and unit == "%" else digits
    return plain
