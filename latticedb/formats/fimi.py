"""Transactions in the FIMI format (.dat): a line for each object, with its attributes' numbers."""

import re
from typing import BinaryIO

import numpy as np

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.formats.limits import MAX_ATTRIBUTES, check_context
from latticedb.messages import Notify, quoted

_ITEM = re.compile("0|[1-9][0-9]{0,17}")
_COMMENT = ("#", "%", "@")


def read_fimi(text: str, notify: Notify) -> Context:
    """Objects are numbered from 1. A blank line is an object without attributes, but at the end."""
    text = text.rstrip("\n")
    check_context(text.count("\n") + 1, 0)
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line[:1] not in _COMMENT]
    items: set[str] = set()
    for number, line in lines:
        new = set(_items(number, line)) - items
        if odd := [item for item in new if not _ITEM.fullmatch(item)]:
            raise InputError(
                f"Line {number} holds {quoted(min(odd))}, but a .dat file lists only item numbers. "
                "If it is a table, name it .csv or .data; if baskets, give --shape baskets."
            )
        items |= new
        check_context(len(lines), len(items))
    columns = {item: at for at, item in enumerate(sorted(items, key=int))}
    matrix = np.zeros((len(lines), len(columns)), bool)
    for row, (_, line) in zip(matrix, lines, strict=True):
        row[[columns[item] for item in line.replace(",", " ").split()]] = True
    return Context(matrix, attributes=columns)


def write_fimi(context: Context, file: BinaryIO) -> None:
    """The format has no names: attributes are numbered from 1, unless they are numbers already."""
    numbered = all(map(_ITEM.fullmatch, context.attributes))
    items = np.array(context.attributes, np.int64) if numbered else None
    for row in context.matrix:
        held = np.flatnonzero(row) + 1 if items is None else np.sort(items[row])
        # The space keeps a last object without attributes from being taken for the file's end.
        file.write(f"{' '.join(map(str, held.tolist())) or ' '}\n".encode())


def _items(number: int, line: str) -> list[str]:
    items = line.replace(",", " ").split(maxsplit=MAX_ATTRIBUTES)
    check_context(1, len(items))
    if len(items) > 2 and set(items) <= {"0", "1"}:
        raise InputError(
            f"Line {number} is a row of 0 and 1, not item numbers. Name the file .data."
        )
    return items
