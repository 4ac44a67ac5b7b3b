"""Transactions in the FIMI format (.dat): a line for each object, with its attributes' numbers."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count, islice
from typing import BinaryIO

import numpy as np

from latticedb.arrays import owners
from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses
from latticedb.formats.limits import MAX_ATTRIBUTES, check_lists
from latticedb.messages import Notify, quoted

_ITEM = re.compile("0|[1-9][0-9]{0,17}")
_COMMENT = ("#", "%", "@")


def read_fimi(text: str, notify: Notify) -> Context:
    """Parse transactions as a context, whose objects are numbered from 1.

    A blank line is an object without attributes, except at the end of the file.
    """
    text = text.rstrip("\n")
    check_lists(text.count("\n") + 1, 0)
    codes: dict[str, int] = defaultdict(count().__next__)  # in the order of first appearance
    members = array("i")
    offsets = [0]
    for line_number, line in enumerate(text.split("\n"), 1):
        if line[:1] in _COMMENT:
            continue
        known = len(codes)
        members.extend(map(codes.__getitem__, _items(line_number, line)))
        offsets.append(len(members))
        if len(codes) > known:
            _check_items(line_number, islice(reversed(codes), len(codes) - known))
            check_lists(1, len(codes))
    names = sorted(codes, key=int)
    # Renumber the items from their order of appearance to their numerical order.
    columns = np.argsort([codes[name] for name in names])[np.asarray(members)]
    crosses = Crosses.of_pairs(owners(np.array(offsets)), columns, len(offsets) - 1)
    return Context(crosses.cells(len(names)), attributes=names)


def write_fimi(context: Context, file: BinaryIO) -> None:
    """Write a line of item numbers for each object.

    The format has no names, so attributes are numbered from 1 unless they are numbers already.
    """
    numbered = all(map(_ITEM.fullmatch, context.attributes))
    items = [*map(int, context.attributes)] if numbered else range(1, context.shape[1] + 1)
    for row in context.crosses.lists():
        held = sorted(items[member] for member in row)
        # The space keeps a last object without attributes from being taken for the file's end.
        file.write(f"{' '.join(map(str, held)) or ' '}\n".encode())


def _check_items(number: int, items: Iterable[str]) -> None:
    if invalid := [item for item in items if not _ITEM.fullmatch(item)]:
        raise InputError(
            f"Line {number} holds {quoted(min(invalid))}, but a .dat file lists only item numbers. "
            "If it is a table, name it .csv or .data; if baskets, give --shape baskets."
        )


def _items(number: int, line: str) -> list[str]:
    """Split line `number` into its items."""
    items = line.replace(",", " ").split(maxsplit=MAX_ATTRIBUTES)
    check_lists(1, len(items))
    # A transaction lists no item twice, so three of only 0 and 1 are a row of a cross table.
    if len(items) > 2 and set(items) <= {"0", "1"}:
        raise InputError(
            f"Line {number} is a row of 0 and 1, not item numbers. Name the file .data."
        )
    return items
