"""What a file of baskets holds besides items: a header, ids, padding, and lists within a cell.

A basket, or transaction, is a row that lists one object's attributes. These are its items.
"""

import ast
import re
from collections import Counter
from contextlib import suppress
from itertools import chain, pairwise

from latticedb.errors import InputError
from latticedb.formats.columns import NO_ID, is_identifier_header
from latticedb.formats.table_files.grid import Grid, Record, cell_text, is_comment
from latticedb.formats.table_files.headers import (
    header_needed,
    unseen_probability,
    with_numbers_zeroed,
)
from latticedb.formats.values import missing_among
from latticedb.messages import Notify, quoted, some

HEADER_WORD = re.compile(
    r"(?i)(object|attribute|item|product|user|source|target|name|tag|t?id|column|basket"
    r"|transaction)s?[\s_.]?(\d*|id)"
)
_ID_WORD = re.compile(r"(?i)|tid|basket|transaction|object")
_HEADER_SIGNIFICANCE = 0.001
"""A first row may be a header if so many unseen items have a lower probability than this."""
_MIN_ROWS_FOR_IDS = 8
"""From this many baskets, first items that all differ and recur nowhere are hardly items."""
_LIST_DELIMITERS = ",;|"


def basket_rows(
    grid: Grid, header: bool | None, notify: Notify
) -> tuple[list[str], list[list[str]]]:
    """Return the header, which is empty if there is none, and each basket's cells.

    A blank line is skipped. A line of bare separators is an empty basket, except at the file's end.
    """
    records = [r for r in grid.records if len(r.cells) > 1 or (any(r.cells) and not is_comment(r))]
    while records and not any(records[-1].cells):
        records.pop()
    if not records:
        raise InputError("The file holds no baskets. Save or export it again.")
    rows = [record.cells for record in records]
    if header is None:
        header = _is_header(records[0], rows[1:])
        if header:
            notify("The first line is a header. If it is a basket, give --no-header.")
    names = rows.pop(0) if header else []
    return names, _without_padding(rows, notify)


def id_column(header: list[str], rows: list[list[str]], notify: Notify) -> str | None:
    """Return the first column's name if it holds the baskets' ids, and None if it holds items.

    Only a header can make that sure. If the cells alone suggest ids, the user is asked.
    """
    firsts = {row[0] for row in rows}
    if len(firsts) < len(rows) or "" in firsts or all(len(row) == 1 for row in rows):
        return None
    if header and (_ID_WORD.fullmatch(header[0]) or _names_baskets(header[0])):
        name = header[0] or "column 1"
        notify(f"The objects' names are in column {quoted(name)}.")
        return name
    later_items = chain.from_iterable(row[1:] for row in rows)
    if len(rows) >= _MIN_ROWS_FOR_IDS and firsts.isdisjoint(later_items):
        name = header[0] if header else "column 1"
        raise InputError(
            f"Each row starts with something that no other has, such as {quoted(rows[0][0])}. If "
            f"these name the baskets, give --id {quoted(name)}. If they are items, give "
            f"--id {NO_ID}."
        )
    return None


def split_lists(cells: list[str], notify: Notify) -> list[list[str]]:
    """The items in each cell of a table's only column of items: `a,b`, `{a,b}` or `['a', 'b']`."""
    text = "".join(cells)
    delimiter = max(_LIST_DELIMITERS, key=text.count)
    if delimiter not in text:
        return [[cell] for cell in cells]
    notify(f"Read each cell as a list of items, parted by {quoted(delimiter)}.")
    return [_split(cell, delimiter) for cell in cells]


def _split(cell: str, delimiter: str) -> list[str]:
    """Split one cell into its items, without the brackets and quotes of a printed list."""
    if cell[:1] + cell[-1:] in {"[]", "{}"}:
        if cell[1] in "'\"":
            with suppress(ValueError, SyntaxError, TypeError):
                return [cell_text(item) for item in ast.literal_eval(f"[{cell[1:-1]}]")]
        cell = cell[1:-1]
    return [item.strip() for item in cell.split(delimiter)]


def _names_baskets(header: str) -> bool:
    """Whether a first header, such as `order`, stands above ids. `item` and `0` need not."""
    return is_identifier_header(header) and header.lower() not in {"item", "0", "1", "column 1"}


def _is_header(first: Record, rows: list[list[str]]) -> bool:
    """Whether the first row is a header. Raise if it could as well be a basket."""
    words = list(filter(None, first.cells))
    if not words or not rows:
        return False
    counts = Counter(filter(None, chain.from_iterable(rows)))
    is_widest = len(first.cells) >= max(map(len, rows))
    # pandas leaves the corner empty and numbers the columns, and its index repeats those numbers.
    if is_widest and first.cells == ["", *map(str, range(len(words)))]:
        return True
    if not counts.keys().isdisjoint(words):
        return False
    if all(HEADER_WORD.fullmatch(word) for word in words):
        return True
    if not is_widest:
        return False
    # The first word may head a column of ids, with V1, V2, V3 after it.
    numbered = words if _are_numbered(words) else words[1:]
    if _are_numbered(numbered):
        item_patterns = set(map(with_numbers_zeroed, counts))
        if with_numbers_zeroed(numbered[0]) not in item_patterns:
            return True
    singletons = list(counts.values()).count(1)
    all_unseen = unseen_probability(singletons, counts.total()) ** len(words)
    heads_ids = len(rows) >= _MIN_ROWS_FOR_IDS and len(words) > 1 and _names_baskets(words[0])
    if heads_ids or all_unseen < _HEADER_SIGNIFICANCE:
        raise header_needed(first)
    return False


def _are_numbered(words: list[str]) -> bool:
    """Whether the words run like V1, V2, V3 or 0, 1, 2."""
    runs = (
        [with_numbers_zeroed(words[0]).replace("0", str(start + at)) for at in range(len(words))]
        for start in (0, 1)
    )
    return len(words) > 1 and words[0] != words[1] and words in runs


def _without_padding(rows: list[list[str]], notify: Notify) -> list[list[str]]:
    """Empty the cells, such as NA, with which a program padded short baskets to full width."""
    if len(set(map(len, rows))) != 1:
        return rows
    items = set(chain.from_iterable(rows))
    repeated = {row[-1] for row in rows if len(row) > 1 and row[-1] == row[-2]}
    # Among codes such as EU, NA is an item, but no basket lists an item twice.
    missing = (missing_among(items) | missing_among(repeated)) - {""}
    before_an_item = {
        cell
        for row in (rows if missing else ())
        for cell, after in pairwise(row)
        if cell in missing and after and after not in missing
    }
    if not (padding := missing - before_an_item):
        return rows
    notify(f"Read {some(sorted(padding))} at the end of a basket as no item.")
    return [["" if cell in padding else cell for cell in row] for row in rows]
