"""Wording a message for whoever reads it.

A message names an option as the command line does: `--date-order dmy`. Python reads that as
`date_order='dmy'`, and the explorer's page as the label of its control, “Dates”.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto


class Audience(Enum):
    """Who reads a message. PAGE is the explorer's page, and HTTP any other client of its server."""

    COMMAND_LINE = auto()
    PYTHON = auto()
    PAGE = auto()
    HTTP = auto()


_audience: ContextVar[Audience] = ContextVar("audience", default=Audience.PYTHON)

_CONTROLS = {
    "date_order": "Dates",
    "decimal": "Decimal mark",
    "discard": "Discard and go on",
    "encoding": "Encoding",
    "force": "Sync anyway",
    "header": "First row",
    "id": "Id column",
    "ignore": "Columns to ignore",
    "label": "Class column",
    "min_support": "Minimum support",
    "on_demand": "On demand",
    "replace": "Replace",
    "shape": "A row is",
}
"""For each option that the page offers, the label of its control."""

_KEYWORDS = {
    "class": "class_name",
    "from": "from_",
    "no-header": "header",
    "param": "parameters",
    "signature": "signatures",
    "weight": "weights",
}
"""The Python keyword of each flag for which it is not simply the flag with underscores."""

# The flags that take no value.
_SWITCHES = (
    "aoc|balanced|discard|explain|force|header|merge|negative|no-header|on-demand|remove|repair|"
    "replace|with-input"
)
_CHOICES = "baskets|dmy|mdy|none|pairs|proper|regions|table|ymd"
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)"""
# A value is told from the sentence's next word by its form: quoted, a number, a known choice, a
# decimal mark, a placeholder in capitals, or something that holds an equals sign.
_VALUE = (
    rf"{_QUOTED}|\d+(?:,\d{{3}})*\b|(?:{_CHOICES})\b|[.,](?=[ .]|$)|[A-Z][\w.]*[\w…]|[A-Z]\b"
    r"|[^\s=]+=[^\s`]*[^\s`.,]"
)
_OPTION = (
    rf"(?<![\w/.-])--(?:(?P<switch>{_SWITCHES})(?![\w-])"
    rf"|(?P<flag>[a-z]+(?:-[a-z]+)*)(?: (?P<value>{_VALUE}))?)"
)
# A part of a message is quoted text, a command in backticks, or an option. Quoted text is the
# user's own, and is matched only so that it is left as it is.
_PARTS = rf"{_QUOTED}|`(?:latticedb )?(?P<command>[a-z]+)[^`]*`|(?P<verb>\b[Pp]ass )?{_OPTION}"


@contextmanager
def read_by(audience: Audience) -> Iterator[None]:
    """Word the errors and notices within for this audience."""
    before = _audience.set(audience)
    try:
        yield
    finally:
        _audience.reset(before)


def worded(message: str) -> str:
    """The message for the present audience. Wording it a second time changes nothing."""
    audience = _audience.get()
    if audience is Audience.COMMAND_LINE:
        return message
    if audience is Audience.PYTHON:
        return re.sub(_PARTS, _for_python, message)
    controls = _CONTROLS if audience is Audience.PAGE else {}
    return re.sub(_PARTS, lambda part: _for_client(part, controls), message)


def controls_named(message: str) -> dict[str, str]:
    """The options that a message for the page names, each with the label of its control."""
    return {keyword: label for keyword, label in _CONTROLS.items() if f"“{label}”" in message}


def _keyword(option: re.Match[str]) -> str:
    flag = option["switch"] or option["flag"]
    return _KEYWORDS.get(flag, flag.replace("-", "_"))


def _for_python(part: re.Match[str]) -> str:
    """Reword an option as a keyword argument, and a command as a method call."""
    if part["switch"] or part["flag"]:
        return (part["verb"] or "") + _argument(part)
    if part[0].startswith("`latticedb "):
        arguments = ", ".join(map(_argument, re.finditer(_OPTION, part[0])))
        method = "import_" if part["command"] == "import" else part["command"]
        return f"`{method}({arguments})`"
    return part[0]


def _argument(option: re.Match[str]) -> str:
    """Write an option as a keyword argument: `--date-order dmy` becomes `date_order='dmy'`."""
    keyword = _keyword(option)
    value = option["value"]
    if option["switch"]:
        return f"{keyword}={option['switch'] != 'no-header'}"
    if value is None:
        return f"{keyword}="
    if keyword == "parameters":
        name, _, given = value.strip("'").partition("=")
        return f"parameters={{{name!r}: {given}}}"
    if value[0].isdigit():
        return f"{keyword}={value.replace(',', '')}"
    needs_no_quotes = value[0] in "'\"" or value.isupper()
    return f"{keyword}={value if needs_no_quotes else repr(value)}"


def _for_client(part: re.Match[str], controls: dict[str, str]) -> str:
    """Reword an option as the label of its control, or say that only the command line has it.

    A command in backticks stays, since the server's user can run it in a terminal.
    """
    if not (part["switch"] or part["flag"]):
        return part[0]
    keyword = _keyword(part)
    value = part["value"]
    verb = {"pass ": "choose ", "Pass ": "Choose ", None: ""}[part["verb"]]
    if keyword == "parameters" and value:  # A Cypher parameter is written as $name = value.
        return (part["verb"] or "") + "$" + value.strip("'").replace("=", " = ", 1)
    if keyword not in controls:
        return f"{verb}the command line's {keyword.strip('_').replace('_', ' ')} option"
    if keyword == "header":
        value = "data" if part["switch"] == "no-header" else "column names"
    value = {".": "point", ",": "comma"}.get(value, value)
    return f"{verb}“{controls[keyword]}”" + (f" ({value})" if value else "")
