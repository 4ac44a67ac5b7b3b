"""Dates as people write them: 2024-01-31 09:30, 31.01.2024, 1/31/24 and Jan 31, 2024."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
)
_YEAR, _DAY, _NAME = r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d\d?)", r"(?P<month>[A-Z]{3,9})\.?"
_FORMS = [
    (order, re.compile(form + _TIME, re.ASCII | re.IGNORECASE))
    for order, form in [
        ("", rf"(?P<year>\d{{4}})([-/.])(?P<month>\d\d?)\2{_DAY}"),
        ("", r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)"),
        # Nobody puts the month first between points. 1.2.10 is a version.
        ("", rf"(?=\d\d\.\d\d\.|.*\.\d{{4}}){_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}"),
        ("dmy", rf"{_DAY}(/|-(?=\d+-\d{{4}}))(?P<month>\d\d?)\2{_YEAR}"),
        ("mdy", rf"(?P<month>\d\d?)(/|-(?=\d+-\d{{4}})){_DAY}\2{_YEAR}"),
        ("", rf"{_DAY}(?:st|nd|rd|th|\.)?[ /-]?{_NAME},?[ /-]?{_YEAR}"),
        ("", rf"{_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}"),
        ("", rf"{_NAME}[ -](?P<year>\d{{4}})"),
    ]
]
_MAYBE = re.compile(r"\d\d?[^\d]|\d{4}[-/.]\d\d?[-/.]|\d{4}-|[A-Za-z]{3,9}\.?[ -]\d")
_FIRST_SHORT_YEAR = 69
"""POSIX reads 69 as 1969, and 68 as 2068."""


def parse_date(cell: str) -> dict[str, str]:
    """The cell in ISO form under `dmy` and `mdy`, as far as it is a date in those orders."""
    readings: dict[str, str] = {}
    for order, form in _FORMS if _MAYBE.match(cell) else ():
        if parts := form.fullmatch(cell):
            with suppress(ValueError, OverflowError):
                readings |= dict.fromkeys([order] if order else ["dmy", "mdy"], _iso(parts))
            if not order:
                break
    return readings


def _iso(parts: re.Match[str]) -> str:
    """To the second, and in UTC if it names a zone."""
    year, month, hour = int(parts["year"]), parts["month"].lower(), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 1900 if year >= _FIRST_SHORT_YEAR else 2000
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].upper() == "PM" else 0)
    if month.isalpha():
        month = str([name.startswith(month) for name in _MONTHS].index(True) + 1)
    day = int(parts.groupdict().get("day", 1))
    moment = datetime(
        year, int(month), day, hour, int(parts["minute"] or 0), int(parts["second"] or 0)
    )
    if (parts["zone"] or "Z")[0] in "+-":
        moment = datetime.fromisoformat(f"{moment}{parts['zone']}").astimezone(UTC)
    return str(moment.replace(tzinfo=None)).removesuffix(" 00:00:00")
