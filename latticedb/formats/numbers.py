"""Numbers as people write them: 1.234,5 and 1,234.5, −3, (3), 12 % and €5."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from itertools import filterfalse
from typing import NamedTuple

_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
# A number whose decimal mark is certain. Before three digits, a mark could also separate thousands.
_DECIMAL = re.compile(r"-?\d+([.,])(?:\d\d?|\d{4,})", re.ASCII)
_UNITS = "[$€£¥%]|[kcmμ]?m|[km]?g|m?[lLs]|°[CF]?"
# A number with any of: an accountant's brackets, a currency, grouped digits and a unit.
_FORMATTED = re.compile(
    r"(?P<open>\()?(?P<sign>[+-]?)(?P<currency>[$€£¥]?) ?(?P<digits>-?[\d.,][\d.,' ]*?)"
    rf"(?P<exponent>[eE][+-]?\d{{1,3}})?(?P<minus>-)?(?: ?(?P<unit>{_UNITS}))?(?(open)\))",
    re.ASCII,
)
# For each decimal mark, the digits that are valid with it. The other mark then groups thousands.
_DIGITS = {
    mark: re.compile(rf"-?(?:\d+|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|(?=.\d))(?:[{mark}]\d*)?")
    for mark, group in (".,", ",.")
}
# One mark before exactly three digits, as in 1.234, which may be a decimal mark or group thousands.
_AMBIGUOUS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*")
_MAX_CHARACTERS = 60
"""A longer cell is not tried as a formatted number, which bounds the time that matching takes."""


class Number(NamedTuple):
    readings: dict[str, str]
    """The number in plain digits, for each decimal mark under which it is one."""
    unit: str


def is_plain(cell: str) -> bool:
    """Whether the cell is a number as programs write it, such as -1.5 or 2e3."""
    return _PLAIN.fullmatch(cell) is not None


def not_plain(cells: Iterable[str]) -> set[str]:
    """The distinct cells that are not plain numbers. Usually only these few need parsing."""
    return set(filterfalse(_PLAIN.fullmatch, set(cells)))


def is_number(cell: str) -> bool:
    """Whether the cell is a number, plain or formatted."""
    return is_plain(cell) or parse_number(cell) is not None


def has_ambiguous_decimal(cell: str) -> bool:
    """Whether the cell is a number such as 1.234, whose value depends on the decimal mark."""
    return _AMBIGUOUS.fullmatch(cell) is not None and is_number(cell)


def parse_number(cell: str) -> Number | None:
    """Parse a cell under both decimal marks, or return None if it is not a number."""
    if unambiguous := _DECIMAL.fullmatch(cell):
        return Number({unambiguous[1]: cell.replace(",", ".")}, "")
    if len(cell) > _MAX_CHARACTERS:
        return None
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'")
    if not (parts := _FORMATTED.fullmatch(text)):
        return None
    if parts["minus"] and parts["digits"].isdigit():
        return None  # a grade such as 2-, not an accountant's 2.50-
    sign = "-" if parts["open"] or parts["minus"] else parts["sign"]
    readings = {
        mark: sign + re.sub(rf"[^\d{mark}-]", "", parts["digits"]).replace(",", ".")
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(parts["digits"])
    }
    with_exponent = {mark: digits + (parts["exponent"] or "") for mark, digits in readings.items()}
    if not with_exponent or not all(map(is_plain, with_exponent.values())):
        return None
    return Number(with_exponent, parts["currency"] + (parts["unit"] or "").replace("L", "l"))


def as_fraction(percentage: str) -> str:
    """Divide a number in plain digits by 100, without any rounding error."""
    return format(Decimal(percentage).scaleb(-2).normalize(), "f")
