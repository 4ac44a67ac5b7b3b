"""CSV, TSV and their relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from latticedb.errors import InputError
from latticedb.formats.disk import read_text
from latticedb.formats.grid import Grid, Record
from latticedb.formats.limits import check_cells, check_table
from latticedb.formats.names import clean_text
from latticedb.formats.spreadsheet import plain_cell
from latticedb.messages import Notify

# A tie goes to the earlier one, as commas also stand inside numbers.
_DELIMITERS = "\t;,|"
_DECIMAL_MARKS = {",": ".", ";": ","}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
_END = "\uffff"


def read_delimited(path: Path, notify: Notify) -> Grid:
    text = read_text(path, notify)
    check_table(text.count("\n"), 0)
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = _delimiter(text[:100_000], spaces=path.suffix.lower() not in {".csv", ".tsv"})
    if delimiter == " ":
        text = _single_spaced(text)
    check_cells(text.count(delimiter) + text.count("\n"))
    return Grid(_records(text, delimiter), decimal=_DECIMAL_MARKS.get(delimiter))


def _delimiter(sample: str, spaces: bool) -> str:
    """The one that cuts most lines alike. `csv.Sniffer` is misled by titles and decimal commas."""
    scores = {delimiter: _evenness(sample, delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    # Columns lined up for the eye may have a tab here and there among the spaces.
    rival = scores[best][0] - 1 if best == "\t" and "  " in sample else 2 * scores[best][0]
    if spaces and _evenness(_single_spaced(sample), " ")[0] > rival:
        return " "
    return best if scores[best][0] else ","


def _evenness(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width above one; then how few quotes are left over."""
    rows = list(islice(_rows(sample, delimiter), 200))
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    quotes = sum(cell.count('"') for row in rows for cell in row.cells)
    return max(widths.values(), default=0), -quotes


def _single_spaced(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def _records(text: str, delimiter: str) -> list[Record]:
    # Most files need no more than their padding removed, which is ten times as fast.
    clean = str.strip if text.isascii() and "'" not in text else _clean
    records: list[Record] = []
    for line, cells in _rows(f"{text}\n{_END}", delimiter):
        check_table(len(records), len(cells))
        records.append(Record(line, list(map(clean, cells))))
    # The csv module's own check for this would also refuse a space after a closing quote.
    if (last := records.pop()).cells != [_END]:
        raise InputError(f"A quote opens in line {last.line} and never closes. Close or remove it.")
    return records


def _clean(cell: str) -> str:
    return plain_cell(clean_text(cell))


def _rows(text: str, delimiter: str) -> Iterator[Record]:
    # StringIO would copy the text, at four bytes a letter.
    line, lines = 1, (match[0] for match in re.finditer(".*\n|.+", text))
    try:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            yield Record(line, cells)
            line = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from error
