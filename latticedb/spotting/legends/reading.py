"""A legend's rows, each with its name and the boxes of its symbols."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.errors import InputError, LimitError
from latticedb.formats.colour import as_grey
from latticedb.formats.images import read_region
from latticedb.formats.names import clean_text, unique_names
from latticedb.formats.ocr import Reading, has_tesseract, read_texts
from latticedb.formats.phrases import joined
from latticedb.messages import Notify, counted, some, to_stderr
from latticedb.spotting.areas import box_on_sheets
from latticedb.spotting.boxes import Box
from latticedb.spotting.legends.pieces import around, pieces_of
from latticedb.spotting.legends.table import Entry, entries_of
from latticedb.spotting.legends.view import View
from latticedb.spotting.sheets import Page, Sheet

_MOST_PIXELS = 36_000_000  # a whole A2 sheet at 300 dpi
_SHORTEST_SIDE = 10  # pixels; a smaller box cannot hold a letter and a symbol
_MOST_PIECES = 5000  # lines and graphics; a legend of 300 rows has fewer, and a floor plan has more
_OCR_LETTER = 24  # pixels: the height of a letter that Tesseract reads best
_SMALL_LETTER = 16  # pixels; a smaller letter loses detail that a PDF still has
_UPRIGHT_CONFIDENCE = 75  # Tesseract's confidence in text that is surely not upside down
_LEGIBLE_CONFIDENCE = 30  # its confidence below which a number is a better name
_PDF_CONFIDENCE = 100  # for a PDF's own text: the top of Tesseract's scale
_LONG_LINE = 3  # width over height; sideways text seldom makes such a line by chance
_SYMBOL_MARGIN = 1  # pixels, for the pale edge of a line
_SEPARATORS = " =:-–—|_"  # between a symbol and its name, or what OCR makes of a rule
# A symbol may be a few letters, but a longer word heads a column. At the top, "SYM" is enough.
_HEADER_LETTERS = 5
_TOP_HEADER_LETTERS = 3
_TOP_HEADER_ASPECT = 2.0  # the least width over height of such a word, where it cannot be read


@dataclass(frozen=True)
class LegendRow:
    name: str
    box: Box
    """Around all that the row shows, in the page's pixels."""
    symbols: tuple[Box, ...]
    """Each of the symbols that stand side by side in it. Most rows have one."""


@dataclass(frozen=True)
class _Table:
    """The legend's entries, as they are read in one orientation."""

    view: View
    letter_height: float
    entries: list[Entry]
    text_length: int
    """The total length in pixels of its long lines of text. A sideways legend has few."""

    @property
    def has_names_on_right(self) -> bool:
        return all(entry.symbol_box.x0 < entry.name_box.x0 for entry in self.entries)


def locate_legend(given: Sequence[int] | str, sheets: Sequence[Sheet]) -> tuple[Sheet, Box]:
    """The sheet and the box that a user means by four numbers or by `[SHEET:]x0,y0,x1,y1`."""
    named, box = box_on_sheets(given, sheets)
    if len(named) > 1:
        raise InputError(
            f"The legend could be on {some([sheet.short_name for sheet in named])}. Name its sheet "
            f"before the box, as in {named[0].short_name}:{','.join(map(str, box))}."
        )
    return named[0], box


def read_legend(
    page: Page, box: Box, notify: Notify = to_stderr, sheet: Sheet | None = None
) -> list[LegendRow]:
    """The rows of the table in this box, which may be turned by any quarter turn.

    A name is the PDF's text. Failing that it is what Tesseract reads, or else a number. Given
    the page's `sheet`, small lettering in a PDF is drawn again larger for Tesseract.
    """
    height, width = page.shape
    inside = box.within((height, width))
    if min(inside.x1 - inside.x0, inside.y1 - inside.y0) < _SHORTEST_SIDE:
        raise InputError(
            f"The legend's box {tuple(box)} holds nothing of the sheet, which is {width} × "
            f"{height}. Give pixels from the top left corner."
        )
    if (inside.x1 - inside.x0) * (inside.y1 - inside.y0) > _MOST_PIXELS:
        raise LimitError(
            f"The box {tuple(box)} has over {_MOST_PIXELS:,} pixels, which is too many for a "
            "legend. Box the table, and little else."
        )
    tables = _likely_tables(page, inside)
    if not tables:
        raise InputError(
            f"The box {tuple(box)} holds no legend that can be read as symbols with their names. "
            "Box the whole table, and little else."
        )
    table, readings = _most_legible(tables, sheet)
    names = [
        clean_text(reading.text).strip(_SEPARATORS)
        if reading.confidence >= _LEGIBLE_CONFIDENCE
        else ""
        for reading in readings
    ]
    notify(f"The legend has {counted(len(names), 'row')}.")
    _report_name_sources(table.entries, names, notify)
    numbered = [name or f"symbol {number}" for number, name in enumerate(names, 1)]

    def on_page(symbol: Box) -> Box:
        x0, y0, x1, y1 = table.view.on_page(symbol)
        margin = _SYMBOL_MARGIN
        return Box(x0 - margin, y0 - margin, x1 + margin, y1 + margin).within((height, width))

    return [
        LegendRow(
            name,
            on_page(entry.symbol_box),
            tuple(map(on_page, entry.variants(table.letter_height))),
        )
        for name, entry in zip(unique_names(numbered, notify), table.entries, strict=True)
    ]


def _most_legible(tables: Sequence[_Table], sheet: Sheet | None) -> tuple[_Table, list[Reading]]:
    """Read the first table's names and, if OCR is unsure of them, try the upside-down one too."""
    readings = _readings(tables[0], sheet)
    if len(tables) > 1 and has_tesseract() and _confidence(readings) < _UPRIGHT_CONFIDENCE:
        upside_down = _readings(tables[1], sheet)
        if _confidence(upside_down) > _confidence(readings):
            return tables[1], upside_down
    return tables[0], readings


def _likely_tables(page: Page, box: Box) -> list[_Table]:
    """Read the legend in its likeliest orientation and, if it has no PDF text, upside down."""
    letters_by_angle: Counter[int] = Counter()
    for phrase in page.phrases:
        if not phrase.is_annotation and box.holds_centre(Box(*phrase.box)):
            letters_by_angle[phrase.angle] += len(phrase.text)
    if letters_by_angle:
        [(commonest_angle, _)] = letters_by_angle.most_common(1)
        table = _table(page, box, commonest_angle)
        if any(line.text for entry in table.entries for line in entry.lines):
            return [table]

    def straightened(degrees: int) -> tuple[float, _Table]:
        angle = degrees + View.of(page, box, degrees).skew()
        return angle, _table(page, box, angle)

    angle, table = max(straightened(0), straightened(90), key=lambda one: one[1].text_length)
    tables = [one for one in (table, _table(page, box, angle + 180)) if one.entries]
    # Most legends have their names on the right, so that orientation is tried first.
    return sorted(tables, key=lambda one: not one.has_names_on_right)


def _table(page: Page, box: Box, degrees: float) -> _Table:
    view = View.of(page, box, degrees)
    found = pieces_of(view)
    if len(found.pieces) > _MOST_PIECES:
        raise LimitError(
            f"The box {tuple(box)} holds over {_MOST_PIECES:,} marks, which is too many for a "
            "legend. Box the table, and little else."
        )
    entries = entries_of(found)
    first_row_bottom = min((entry.symbol_box.y1 for entry in entries), default=0)
    entries = [
        entry
        for entry in entries
        if not _is_header(entry, is_at_top=entry.symbol_box.y0 < first_row_bottom)
    ]
    lines = (piece.box for piece in found.pieces if piece.is_text)
    length = sum(x1 - x0 for x0, y0, x1, y1 in lines if x1 - x0 > _LONG_LINE * (y1 - y0))
    return _Table(view, found.letter_height, entries, length)


def _is_header(entry: Entry, is_at_top: bool) -> bool:
    """Whether a word such as "Symbol" stands where the symbol would."""
    if not all(piece.is_text for piece in entry.symbol):
        return False
    x0, y0, x1, y1 = entry.symbol_box
    letters = sum(letter.isalpha() for piece in entry.symbol for letter in piece.text or "")
    if letters:
        return letters >= (_TOP_HEADER_LETTERS if is_at_top else _HEADER_LETTERS)
    return is_at_top and x1 - x0 >= _TOP_HEADER_ASPECT * (y1 - y0)


def _has_pdf_text(entry: Entry) -> bool:
    return any(line.text for line in entry.lines)


def _readings(table: _Table, sheet: Sheet | None) -> list[Reading]:
    """Read each entry's name from the PDF's text or, failing that, by OCR."""
    readings = [
        Reading(joined(line.text for line in entry.reading_order() if line.text), _PDF_CONFIDENCE)
        for entry in table.entries
    ]
    unread = [at for at, entry in enumerate(table.entries) if not _has_pdf_text(entry)]
    if unread and has_tesseract():
        pictures = _pictures_of_names(table, [table.entries[at] for at in unread], sheet)
        for at, reading in zip(unread, read_texts(pictures), strict=True):
            readings[at] = reading
    return readings


def _pictures_of_names(table: _Table, entries: Sequence[Entry], sheet: Sheet | None) -> list[Grey]:
    """Each name by itself, without the rules and symbols that Tesseract would take for letters."""
    view = table.view
    names = around(entry.name_box for entry in entries)
    names = Box(names.x0 - 1, names.y0 - 1, names.x1 + 1, names.y1 + 1).within(view.grey.shape)
    zoom = _OCR_LETTER / table.letter_height
    redrawn = None
    if sheet and table.letter_height < _SMALL_LETTER and view.degrees % 90 == 0:
        redrawn = read_region(sheet.path, sheet.index, view.on_page(names), zoom)
    if redrawn is None:
        cut = view.grey[names.y0 : names.y1, names.x0 : names.x1]
        method = cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA
        large = np.asarray(cv2.resize(cut, None, fx=zoom, fy=zoom, interpolation=method), np.uint8)
    else:
        large = np.rot90(as_grey(redrawn), int(view.degrees // 90))

    pictures = []
    for entry in entries:
        origin = (names.x0, names.y0, names.x0, names.y0)
        sides = np.subtract(entry.name_box, origin) + np.array([-1, -1, 1, 1])
        x0, y0, x1, y1 = np.rint(zoom * sides.clip(min=0)).astype(int).tolist()
        picture = large[y0:y1, x0:x1]
        paper = int(np.median(picture[[0, -1]]))  # The top and bottom rows are margin.
        pictures.append(np.pad(picture, _OCR_LETTER, constant_values=paper))
    return pictures


def _confidence(readings: Sequence[Reading]) -> float:
    return fmean(reading.confidence for reading in readings)


def _report_name_sources(entries: Sequence[Entry], names: Sequence[str], notify: Notify) -> None:
    without_pdf_text = [
        name for name, entry in zip(names, entries, strict=True) if not _has_pdf_text(entry)
    ]
    if any(without_pdf_text):
        notify("The legend's names were read by OCR. Check them, and rename any that is wrong.")
    if not all(without_pdf_text):
        remedy = "Rename them." if has_tesseract() else "Rename them, or install Tesseract."
        notify(f"Rows whose names could not be read are numbered. {remedy}")
