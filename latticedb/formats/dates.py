"""Dates and times as people write them: 2024-01-31 09:30, 31.01.2024, 1/31/24, Oct-24 and 9:30."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from itertools import filterfalse, pairwise

from latticedb.errors import InputError
from latticedb.messages import quoted

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
# `half` is the half of the day.
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,]\d+)?)? ?(?P<half>[AP]M)?"
)
_TIME = rf"(?:(?:T|,? +){_CLOCK} ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)"
_MONTH_NAME = r"(?P<month>[A-Z]{3,9})\.?"
# 1-2-10 is more often a code than a date, so between dashes a short year needs padded neighbours.
_SEPARATOR = r"(/|-(?=\d+-\d{4})|(?<=\d\d)-(?=\d\d-\d\d))"
# Each pattern comes with the date order that it assumes, which is empty if it can be read one way
# only.
_FORMS = [
    (order, re.compile(form + _TIME, re.ASCII | re.IGNORECASE))
    for order, form in [
        ("", rf"(?P<year>\d{{4}})([-/.])(?P<month>\d\d?)\2{_DAY}"),
        ("", r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)"),
        ("", r"(?P<month>\d\d)/(?P<year>(?:19|20)\d\d)"),
        # Nobody puts the month first between points. 1.2.10 is a version.
        ("", rf"(?=\d\d\.\d\d\.|.*\.\d{{4}}){_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}"),
        ("dmy", rf"{_DAY}{_SEPARATOR}(?P<month>\d\d?)\2{_YEAR}"),
        ("mdy", rf"(?P<month>\d\d?){_SEPARATOR}{_DAY}\2{_YEAR}"),
        ("ymd", r"(?P<year>\d\d)-(?P<month>\d\d)-(?P<day>\d\d)"),
        ("", rf"{_DAY}(?:st|nd|rd|th|\.)?[ /-]?{_MONTH_NAME},?[ /-]?{_YEAR}"),
        ("", rf"{_MONTH_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}"),
        ("", rf"{_MONTH_NAME} (?P<year>\d{{4}})"),
        ("", rf"{_MONTH_NAME}-{_YEAR}"),  # Oct-24 is how spreadsheets show a month
    ]
]
_CLOCK_ALONE = re.compile(_CLOCK, re.ASCII | re.IGNORECASE)
_SHORT_PARTS = re.compile(r"^(\d\d)[/.](\d\d)[/.](\d\d)\b")
# A quick test that spares most cells the full patterns.
_DATE_PREFIX = re.compile(r"\d\d?[^\d]|\d{4}[-/.]\d\d?[-/.]|\d{4}-|[A-Za-z]{3,9}\.?[ -]\d")
_LEADING_YEAR = re.compile(r"\d{4}")
_ORDERS = ("dmy", "mdy", "ymd")
_FIRST_PART = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}

POSIX_FIRST_YEAR = 1969
"""POSIX reads the year 69 as 1969, and 68 as 2068."""
_YEARS_AHEAD = 20
"""How far into the future a year of two digits is expected to reach."""
_YEARS_BEFORE = 10
"""How far a later table's dates are expected to reach back beyond the first table's."""
_CENTURY = 100
_DECADE = 10


def parse_date(cell: str, first_year: int = POSIX_FIRST_YEAR) -> dict[str, str]:
    """The cell in ISO form under `dmy`, `mdy` and `ymd`, as far as it is a date in those orders.

    A year of two digits lies in the century that starts at `first_year`. A time without a date
    is given as 09:30 or 09:30:15.
    """
    if not _DATE_PREFIX.match(cell):
        return {}
    if parts := _CLOCK_ALONE.fullmatch(cell):
        seconds = f":{parts['second']}" if int(parts["second"] or 0) else ""
        return dict.fromkeys(_ORDERS, f"{_hour(parts):02}:{parts['minute']}{seconds}")
    readings: dict[str, str] = {}
    for order, form in _FORMS:
        if parts := form.fullmatch(cell):
            with suppress(ValueError, OverflowError):
                readings |= dict.fromkeys([order] if order else _ORDERS, _iso(parts, first_year))
            if not order:
                break
    return readings


def read_date(cell: str, order: str | None, first_year: int) -> str | None:
    """The cell in ISO form, or None if it is no date or needs an order that is not known."""
    if order == "ymd":  # 24/01/31 has the year first only where the user says so
        cell = _SHORT_PARTS.sub(r"\1-\2-\3", cell)
    readings = parse_date(cell, first_year)
    if order is None and len(set(readings.values())) == 1:
        return readings.popitem()[1]
    return readings.get(order or "")


def date_order(name: str, values: Collection[str]) -> str | None:
    """Which of day, month and year comes first, or None if no date depends on it."""
    parsed = {value: parse_date(value) for value in values if not _LEADING_YEAR.match(value)}
    readings = {value: by_order for value, by_order in parsed.items() if by_order}
    possible = [
        order for order in _ORDERS if all(order in by_order for by_order in readings.values())
    ]
    if len(possible) == 1:
        return possible[0]
    for value, by_order in sorted(readings.items()):
        orders = [order for order in possible or _ORDERS if order in by_order]
        if len({by_order[order] for order in orders}) > 1:
            raise InputError(
                f"In column {quoted(name)}, the date {quoted(value)} could have "
                f"{' or '.join(_FIRST_PART[order] for order in orders)} first. "
                f"Say which with --date-order {' or '.join(orders)}."
            )
    return None


def refuse_mixed_durations(name: str, values: Collection[str]) -> None:
    """Raise if a column mixes times such as 1:02:03 with ones such as 59:30.

    The short ones may then be minutes and seconds, and not hours and minutes.
    """
    times = [parts for parts in map(_CLOCK_ALONE.fullmatch, sorted(values)) if parts]
    short = [parts[0] for parts in times if not parts["second"] and int(parts["hour"]) > 24]
    if short and any(parts["second"] for parts in times):
        raise InputError(
            f"In column {quoted(name)}, {quoted(short[0])} could start with hours or with minutes. "
            "Write every time with hours, minutes and seconds."
        )


def century_of(values: Collection[str], order: str | None) -> tuple[int, list[int]]:
    """Choose the hundred years in which a column's two-digit years lie (the pivot year).

    Returns the first of the hundred, and the column's two-digit years written in full. They are
    taken to lie in the past, unless they form a run that carries on into the future.
    """
    this_year = datetime.now(UTC).year
    full_years = {int(value[:4]) for value in values if _LEADING_YEAR.match(value)}
    short_years: set[int] = set()
    for value in filterfalse(_LEADING_YEAR.match, values):
        date = read_date(value, order, _century_ending(this_year))
        if date and "-" in date:  # A time of day has no year.
            is_short = date[:4] not in value
            (short_years if is_short else full_years).add(int(date[:4]))
    years = _with_future_years(sorted(short_years), this_year)

    first_year = _century_ending(this_year + _YEARS_AHEAD)
    if known := years or [year for year in full_years if abs(year - this_year) < _CENTURY]:
        # Rounded to a decade, so that the stored notation does not hold an example's year.
        earliest = (min(known) - _YEARS_BEFORE) // _DECADE * _DECADE
        latest = max(*known, this_year)
        first_year = max(min(first_year, earliest), _century_ending(latest))
    return first_year, years


def _century_ending(last_year: int) -> int:
    """The first of the hundred years that end with `last_year`."""
    return last_year - _CENTURY + 1


def _with_future_years(years: list[int], this_year: int) -> list[int]:
    """Of sorted past years, move on by a century those that more likely lie in the future."""
    if years and years[-1] + _CENTURY <= this_year + _YEARS_AHEAD:
        years = [year + _CENTURY for year in years]
    for at, (before, after) in enumerate(pairwise(years), 1):
        if after - before > _CENTURY / 2:  # Moving the earlier ones brings the years closer.
            return years[at:] + [year + _CENTURY for year in years[:at]]
    return years


def _hour(parts: re.Match[str]) -> int:
    """The hour of a matched time on the 24-hour clock, or 0 if there is no time."""
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        return hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
    return hour


def _iso(parts: re.Match[str], first_year: int) -> str:
    """Format a matched date in ISO form, to the second, and in UTC if it names a zone."""
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year = first_year + (year - first_year) % _CENTURY
    month = parts["month"].lower()
    if month.isalpha():  # A word that is no month raises ValueError, as an impossible date does.
        month = str([name.startswith(month) for name in _MONTHS].index(True) + 1)
    day = int(parts.groupdict().get("day", 1))
    moment = datetime(
        year, int(month), day, _hour(parts), int(parts["minute"] or 0), int(parts["second"] or 0)
    )
    if (parts["zone"] or "Z")[0] in "+-":
        moment = datetime.fromisoformat(f"{moment}{parts['zone']}").astimezone(UTC)
    return str(moment.replace(tzinfo=None)).removesuffix(" 00:00:00")
