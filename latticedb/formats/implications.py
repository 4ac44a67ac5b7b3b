"""Implications as text: one on each line, such as `flies, eggs -> feathers`."""

import csv
import re
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import naming, read_text
from latticedb.messages import Notify, quoted

# The arrow, outside any quotes. Braces around a side are allowed, since we print them.
_SIDE = r'((?:"[^"]*"|[^"])*?)'
_IMPLICATION = re.compile(rf"{_SIDE}(?:-+>|=+>|→|⇒){_SIDE}")


def read_implications(path: Path, notify: Notify) -> list[tuple[list[str], list[str]]]:
    """Each premise with its conclusion. Blank lines, and those that start with #, are skipped."""
    found = []
    with naming(path):
        for number, line in enumerate(read_text(path, notify).split("\n"), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            match = _IMPLICATION.fullmatch(line)
            if match is None:
                raise InputError(
                    f"Line {number} is no implication: {quoted(line)}. Write one as a, b -> c."
                )
            found.append((_names(match[1]), _names(match[2])))
        if not found:
            raise InputError("It holds no implication. Write one on each line, as a, b -> c.")
    return found


def _names(side: str) -> list[str]:
    """Split one side into names. It is read as CSV, so a name with a comma goes in quotes."""
    side = side.strip()
    if side.startswith("{") and side.endswith("}"):
        side = side[1:-1]
    cells = next(csv.reader([side], skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]
