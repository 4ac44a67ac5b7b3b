"""Reading delimited text, such as CSV and TSV, with detection of the delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from latticedb.errors import InputError
from latticedb.formats.limits import check_cells, check_table
from latticedb.formats.names import clean_text
from latticedb.formats.numbers import is_number
from latticedb.formats.spreadsheet import plain_cell
from latticedb.formats.table_files.grid import Declared, Grid, Record
from latticedb.options import Shape

_DELIMITERS = "\t;,|"
"""A tie goes to the earlier one, since commas also stand inside numbers."""
_DECIMAL_MARKS = {",": ".", ";": ","}
"""The decimal mark that usually goes with each delimiter."""
_SPACE_HANDICAP = 2
"""Spaces also stand inside cells, so they must split more than this many times as many lines
evenly as the best other delimiter does."""
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=\n)', re.IGNORECASE)
# The delimiter is guessed from the start of the file.
_SAMPLE_CHARACTERS = 100_000
_SAMPLE_ROWS = 200
# This is added as a last row. If it does not come back as one, an unclosed quote has swallowed it.
_END_SENTINEL = "\uffff"


class _DelimiterScore(NamedTuple):
    """How well a delimiter splits a sample. The greater tuple is the better."""

    even_rows: int
    """The rows that have the commonest number of cells, counting only those of two or more."""
    minus_stray_quotes: int


def read_delimited(text: str, suffix: str, shape: Shape | None) -> Grid:
    """Split text into rows of cells. Excel's `sep=` line, if any, gives the delimiter."""
    check_table(text.count("\n"), 0)
    if hint := _EXCEL_HINT.match(text):
        delimiter = hint[1]
        text = text[hint.end() :]
    else:
        may_be_space = suffix not in {".csv", ".tsv"}
        guess = _guess_basket_delimiter if shape is Shape.BASKETS else _guess_delimiter
        delimiter = guess(text[:_SAMPLE_CHARACTERS], may_be_space)
    if delimiter == " ":
        text = _single_spaced(text)
    check_cells(text.count(delimiter) + text.count("\n"))
    records = _records(_with_r_missing_values(text, delimiter), delimiter)
    has_columns = any(len(record.cells) > 1 for record in records)
    return Grid(
        records, Declared(usual_mark=_DECIMAL_MARKS.get(delimiter) if has_columns else None)
    )


def _guess_delimiter(sample: str, may_be_space: bool) -> str:
    """Choose the delimiter that splits the most lines into the same number of cells.

    `csv.Sniffer` is not used, because titles and decimal commas mislead it.
    """
    scores = {delimiter: _score(sample, delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    header, *lines = _sample_lines(sample)
    with_commas = (line.strip() for line in lines if "," in line)
    if best == "," and "," not in header and all(map(is_number, with_commas)):
        # The commas are decimal marks in a single column, so they must not split the lines.
        may_be_space = may_be_space and not scores[","].even_rows
        best = "\t"
    if not may_be_space:
        return best
    rows_by_space = _score(_single_spaced(sample), " ").even_rows
    if best == "\t" and "  " in sample:
        # Columns that were lined up for the eye may have a tab here and there among the spaces.
        return " " if rows_by_space >= scores[best].even_rows else best
    return " " if rows_by_space > _SPACE_HANDICAP * scores[best].even_rows else best


def _guess_basket_delimiter(sample: str, may_be_space: bool) -> str:
    """Choose the delimiter of rows that differ in length, which is usually the commonest one."""
    lines = _sample_lines(sample)
    # A name and then a list, as in T1;bread,jam, has one delimiter on every line.
    once_per_line = [one for one in _DELIMITERS if all(line.count(one) == 1 for line in lines)]
    if once_per_line and len(lines) > 2:
        return once_per_line[0]
    commonest = max(_DELIMITERS, key=sample.count)
    # An item's name may hold spaces, so they are the last resort.
    return " " if may_be_space and commonest not in sample else commonest


def _sample_lines(sample: str) -> list[str]:
    return sample.strip().split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS]


def _with_r_missing_values(text: str, delimiter: str) -> str:
    """In a file that R wrote, rewrite each unquoted NA as `<NA>`, which is always missing.

    R quotes its header and all text, so an unquoted NA is missing even in a column of codes.
    """
    escaped = re.escape(delimiter)
    if "NA" not in text or not re.match(rf'"[^"]*"({escaped}"[^"]*")*\n', text):
        return text
    bare = rf'("[^"]*")|(?<=[\n{escaped}])NA(?=[\n{escaped}]|$)'
    return re.sub(bare, lambda found: found[1] or "<NA>", text)


def _score(sample: str, delimiter: str) -> _DelimiterScore:
    rows = [cells for _, cells in islice(_rows(sample, delimiter), _SAMPLE_ROWS)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    stray_quotes = sum(cell.count('"') for row in rows for cell in row)
    return _DelimiterScore(max(widths.values(), default=0), -stray_quotes)


def _single_spaced(text: str) -> str:
    return "\n".join(" ".join(line.split()) for line in text.split("\n"))


def _records(text: str, delimiter: str) -> list[Record]:
    # Most files need no more than their padding removed, which is ten times as fast.
    clean = str.strip if text.isascii() and "'" not in text else _clean
    records = [
        Record(n, list(map(clean, cells)))
        for n, cells in _rows(f"{text}\n{_END_SENTINEL}", delimiter)
    ]
    check_table(0, max(len(record.cells) for record in records))
    if records[-1].line > len(records):  # Some record spans several lines.
        _check_quotes(text.split("\n"), records, delimiter)
    # The csv module's own check for this would also refuse a space after a closing quote.
    if (last := records.pop()).cells != [_END_SENTINEL]:
        raise InputError(f"A quote opens in line {last.line} and never closes. Close or remove it.")
    return records


def _check_quotes(lines: list[str], records: list[Record], delimiter: str) -> None:
    """Refuse a cell that has swallowed whole rows, as between two ditto marks."""
    for (line, cells), (after, _) in pairwise(records):
        spanned = lines[line - 1 : after - 1]
        if len(spanned) < 2 or any(text.count(delimiter) < len(cells) - 1 for text in spanned):
            continue  # The record has one line, or its lines do not each look like a whole row.
        # No program writes a quote that stands alone, or text after a closing one.
        ends = (spanned[0], spanned[-1])
        has_lone_quotes = all('"' in map(str.strip, text.split(delimiter)) for text in ends)
        if has_lone_quotes or (len(cells) > 1 and not _well_quoted(spanned, delimiter)):
            raise InputError(
                f"A quote in line {line} joins it with line {after - 1}. Remove it, or write it "
                'twice inside quotes: """".'
            )


def _well_quoted(lines: list[str], delimiter: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _clean(cell: str) -> str:
    return plain_cell(clean_text(cell))


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's cells with the number of the line on which the row starts."""
    line = 1
    # StringIO would copy the text, at four bytes a letter.
    lines = (match[0] for match in re.finditer(".*\n|.+", text))
    try:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except (csv.Error, ValueError) as error:
        raise InputError(f"Line {line} cannot be read ({error}). Check its quotes.") from error
