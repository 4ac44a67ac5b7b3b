"""Burmeister's format (.cxt, .ctx): B, a title, two counts, the names, then rows of X and dots."""

from typing import BinaryIO

import numpy as np

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.limits import check_context
from latticedb.formats.names import clean_text, unique_names
from latticedb.messages import Notify, quoted

_CROSSES = "Xx1"
_BLANKS = ".0"
_COUNTS_LINES = (2, 1, 3)
"""Where the counts may start, from 0, the usual first. A title may be missing, or be a number."""
_MAX_COUNT_DIGITS = 18
"""A longer number is no count, and might not fit 64 bits."""


def read_burmeister(text: str, notify: Notify) -> Context:
    """Parse the text of a .cxt file. Blank lines are allowed between its parts."""
    # Each object takes two lines, so a file with too many is refused before it is split.
    check_context(text.count("\n") // 2, 0)
    lines = [clean_text(line) for line in text.strip().split("\n")]
    object_count, attribute_count, start = _counts(lines)
    check_context(object_count, attribute_count)
    row_count = object_count if attribute_count else 0
    name_count = object_count + attribute_count
    body = list(enumerate(lines, 1))[start:]
    filled = [(number, line) for number, line in body if line]
    if len(filled) == name_count + row_count:
        body = filled
    elif len(body) == 1 + name_count + row_count and not body[0][1]:
        body = body[1:]  # some of the names are empty
    else:
        raise InputError(
            f"{object_count} objects and {attribute_count} attributes need "
            f"{name_count + row_count} lines of names and crosses, but it has {len(filled)}. "
            "Correct the counts or the lines."
        )
    crosses = "".join(_crosses(number, line, attribute_count) for number, line in body[name_count:])
    matrix = np.isin(np.frombuffer(crosses.encode(), np.uint8), list(_CROSSES.encode()))
    names = [line for _, line in body[:name_count]]
    return Context(
        matrix.reshape(object_count, attribute_count),
        unique_names(names[:object_count], notify),
        unique_names(names[object_count:], notify),
    )


def write_burmeister(context: Context, file: BinaryIO) -> None:
    """Write the context with an empty title, an X for a cross and a dot for none."""
    names = context.objects + context.attributes
    for name in names:
        if "\n" in name or "\r" in name:
            raise InputError(f"This format cannot hold the line break in {quoted(name)}. Use .csv.")
    head = ["B", "", str(len(context.objects)), str(len(context.attributes)), "", *names]
    file.write("".join(f"{line}\n" for line in head).encode())
    marks = np.frombuffer(b".X", np.uint8)
    file.writelines(marks[row.view(np.uint8)].tobytes() + b"\n" for row in context.matrix)


def _counts(lines: list[str]) -> tuple[int, int, int]:
    """Return the numbers of objects and attributes, and the index of the line after them."""
    for at in _COUNTS_LINES if lines[0].upper() == "B" else ():
        counts = lines[at : at + 2]
        if len(counts) == 2 and all(
            count.isdecimal() and len(count) <= _MAX_COUNT_DIGITS for count in counts
        ):
            return int(counts[0]), int(counts[1]), at + 2
    raise InputError(
        "It is not in Burmeister's format. Its first four lines must be a B, a title or nothing, "
        "the number of objects and the number of attributes."
    )


def _crosses(number: int, line: str, attributes: int) -> str:
    """Return line `number` without spaces, after checking that it has one mark per attribute."""
    marks = "".join(line.split())
    if odd := marks.lstrip(_CROSSES + _BLANKS):
        column = len(marks) - len(odd) + 1
        raise InputError(
            f"Line {number}, column {column} holds {quoted(odd[0])}. Write X or a dot."
        )
    if len(marks) != attributes:
        raise InputError(f"Line {number} has {len(marks)} marks. Give it {attributes}.")
    return marks
