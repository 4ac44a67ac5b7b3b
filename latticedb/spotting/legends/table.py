"""Table structure recognition for a legend: columns by projection profile, and then rows.

Ruled lines help where there are any, but the white space between pieces is enough. A *piece* is a
line of text or a *graphic*, which is any other connected ink. A *band* is a group of pieces that
stand at the same height. A column's *depth* is the height of its peak in the projection profile,
which is about the number of rows that it fills.

`entries_of` takes these steps:

1. `_columns` finds the columns, and assigns the pieces to them.
2. `_column_pairs` decides which columns hold names, and which column of symbols belongs to each.
3. `_rows` splits each pair of columns into entries, by ruled lines or by white space.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, groupby, pairwise, zip_longest
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks, peak_widths
from scipy.sparse.csgraph import connected_components

from latticedb.spotting.boxes import Box, sides
from latticedb.spotting.legends.pieces import LegendPiece, Pieces, around

# Distances, in letter heights.
_LONG_NAME = 8  # A column of lines this wide holds names, and not codes or quantities.
_LINE_GAP = 1.1  # the most between two lines of one name
_WIDE_SPACE = 2.5  # the most between two words of one name
_GROUP_GAP = 4  # the most between graphics that count as one in the profile of the columns
_TALLEST_SYMBOL = 30  # Anything taller is a part of the plan.
_LARGEST_LETTER = 1.5  # A graphic that is no larger may be a digit or a letter by itself.
_TAG_GAP = 0.8  # the most between a graphic and letters that belong to it
_PART_GAP = 0.3  # Graphics that are no farther apart down the table are parts of one symbol.
_NARROWEST_CAPTION = 2  # Narrower text beneath a graphic is a tag, and belongs to the symbol.
_FARTHEST_SYMBOL = 2  # the most by which a symbol lies above or below its name

# Finding columns.
# A peak must rise above the valley beside it by this share of its height. A lower share would split
# a column of ragged names, and a higher one would merge columns that a heading spans.
_PEAK_PROMINENCE = 0.55
# These two are in pieces. The profile rises by the first from left to right, which breaks ties
# between equal peaks. The second is added to the least prominence, which is then never 0.
_TIE_BREAKING_SLOPE = 0.1
_PROMINENCE_MARGIN = 0.01
_GROUP_REACH = 1.5  # how far a graphic reaches sideways for its group, in units of its own size
_STRAY_DEPTH = 2  # A column that is no deeper may be only the ends of a few long names.
# Text is a heading if it spans two columns, each at least 1 / this as deep as the deepest it spans.
_HEADING_DEPTH_RATIO = 3

# Telling columns of names from columns of symbols.
_LINES_PER_GRAPHIC = 2  # A column of text has more lines than this for each graphic.
_PUNCTUATION_SIZE = 0.9  # A graphic under this share of a line's height may be punctuation.
_NAME_SHARE = 0.5  # of the widest column's usual line; narrower lines are codes or quantities
# Text that is under 1 / this as deep as the deepest column is a note, and sets no width for names.
_NOTE_DEPTH_RATIO = 4
_SYMBOLS_PER_NAME = 2  # A column of symbols is at most this many times as deep as its names.

# Finding rows and whole symbols.
# This share of a line's height is ignored at its top and at its bottom, since the ascenders and
# descenders of two lines may overlap.
_LINE_INSET = 0.25
_PART_SHARE = 0.4  # of the usual gap between symbols; graphics that are nearer are one symbol too
_TALLEST_JOINED = 1.5  # the height of a symbol of several parts, over that of the tallest part
_RULED_SHARE = 0.6  # of the cells that hold one entry each, in a table that is ruled row by row
# Two symbols in one row are between these distances apart, in units of their height. A symbol's own
# parts are nearer.
_VARIANT_GAP = 0.5
_WIDEST_VARIANT_GAP = 2

# Telling a legend from a part of the plan.
_LEAST_FILL = 0.08  # the least share of the inked area that the table takes up
_LEAST_SYMBOL_SHARE = 0.5  # of the graphics in the table, by size, that must be its symbols


@dataclass
class Entry:
    """A row of the table: the pieces of its symbol, and the lines of its name."""

    symbol: list[LegendPiece]
    lines: list[LegendPiece]

    @property
    def symbol_box(self) -> Box:
        return _bounding_box(self.symbol)

    @property
    def name_box(self) -> Box:
        return _bounding_box(self.lines)

    def reading_order(self) -> list[LegendPiece]:
        """Return the lines of the name from top to bottom, and from left to right."""
        return [piece for band in _text_bands(self.lines) for piece in sorted(band, key=_left)]

    def variants(self, letter_height: float) -> list[Box]:
        """The symbols that stand side by side under this name. Most rows have one."""
        box = self.symbol_box
        height = box.y1 - box.y0
        groups: list[list[LegendPiece]] = []
        for piece in sorted(self.symbol, key=_left):
            if not groups or piece.box.x0 - _bounding_box(groups[-1]).x1 > _VARIANT_GAP * height:
                groups.append([])
            groups[-1].append(piece)
        boxes = [_bounding_box(group) for group in groups]
        # The dashes of a line also stand side by side, but are too small to be symbols.
        least_side = max(height / 2, letter_height)
        are_whole = all(min(x1 - x0, y1 - y0) >= least_side for x0, y0, x1, y1 in boxes)
        are_graphics = not any(all(piece.is_text for piece in group) for group in groups)
        return boxes if are_whole and are_graphics else [box]


@dataclass
class _Column:
    """A peak of the projection profile, from `left` to `right` in pixels, with its pieces."""

    left: float
    right: float
    depth: int
    """The most pieces that stand one above another in it."""
    pieces: list[LegendPiece] = field(default_factory=list)

    @cached_property
    def is_text(self) -> bool:
        """Whether it has over twice as many lines of text as graphics.

        A column of symbols may have letters and headings too, but not so many.
        """
        lines = [piece for piece in self.pieces if piece.is_text]
        if not lines:
            return False
        punctuation_size = _PUNCTUATION_SIZE * median(map(_height, lines))
        graphics = [piece for piece in self.pieces if not piece.is_text]
        boxes = map(_bounding_box, _bands(graphics))
        graphic_rows = sum(max(x1 - x0, y1 - y0) > punctuation_size for x0, y0, x1, y1 in boxes)
        return len(_text_bands(lines)) > _LINES_PER_GRAPHIC * graphic_rows

    @property
    def usual_width(self) -> float:
        """The median width of its lines of text, in pixels."""
        return median(one.box.x1 - one.box.x0 for one in self.pieces if one.is_text)

    @property
    def graphic_area(self) -> int:
        """The sum of its graphics' squared sizes, which is larger for symbols than for dashes."""
        return sum(max(_width(one), _height(one)) ** 2 for one in self.pieces if not one.is_text)

    def gap_to(self, box: Box) -> float:
        """Return the horizontal gap to the box, which is negative if they overlap."""
        return max(self.left - box.x1, box.x0 - self.right)

    def runs_on_into(self, piece: LegendPiece, letter_height: float) -> bool:
        """Whether the piece continues one of this column's lines of text, after a wide space."""
        return self.depth > _STRAY_DEPTH and any(
            line.is_text
            and _overlap_vertically(line.box, piece.box)
            and 0 <= piece.box.x0 - line.box.x1 <= _WIDE_SPACE * letter_height
            for line in self.pieces
        )


class _Block(NamedTuple):
    """A column of names, and the columns that lie between it and the previous column of names.

    One of those `others` holds the symbols. The rest may hold codes, quantities or more symbols.
    """

    others: list[_Column]
    names: _Column

    @property
    def row_count(self) -> int:
        """An estimate of how many rows have both a symbol and a name."""
        return min(self.names.depth, _graphics_depth(self.others))


def entries_of(found: Pieces) -> list[Entry]:
    """Pair the legend's symbols with their names, column by column from the left.

    Names may stand beside their symbols or beneath them. Both layouts are tried, and the plausible
    one with more entries wins. Headings that have no symbol are left out.
    """
    columns = _columns(found.pieces, found.letter_height)
    beside = [row for pair in _column_pairs(columns, found) for row in _rows(*pair, found)]
    beneath = [
        entry
        for column in columns
        for entry in _captioned_entries(column.pieces, found.letter_height)
    ]
    # One graphic above one line of text could be anything.
    beneath = beneath if len(beneath) > 1 else []
    layouts = [entries for entries in (beside, beneath) if _is_plausible(entries, found)]
    return max(layouts, key=len, default=[])


def _is_plausible(entries: Sequence[Entry], found: Pieces) -> bool:
    """Whether the entries look like a legend, and not like a part of the plan.

    Some entries can be made of any drawing. A real table fills much of the inked area, and its
    symbols account for most of the graphics within it.
    """

    def size(pieces: Iterable[LegendPiece]) -> int:
        """Sum the longer sides of the graphics that are larger than a letter."""
        sizes = (max(_width(one), _height(one)) for one in pieces if not one.is_text)
        return sum(size for size in sizes if size > _LARGEST_LETTER * found.letter_height)

    boxes = [entry.symbol_box for entry in entries]
    if not boxes or any(box.y1 - box.y0 > _TALLEST_SYMBOL * found.letter_height for box in boxes):
        return False
    table = around([*boxes, *(entry.name_box for entry in entries)])
    if _area(table) < _LEAST_FILL * _area(_bounding_box(found.pieces)):
        return False
    within = (piece for piece in found.pieces if table.holds_centre(piece.box))
    return sum(size(entry.symbol) for entry in entries) >= _LEAST_SYMBOL_SHARE * size(within)


def _captioned_entries(column: Sequence[LegendPiece], letter_height: float) -> Iterator[Entry]:
    """The entries of a column in which each name stands beneath its symbol."""

    def is_caption(band: list[LegendPiece]) -> bool:
        is_wide = max(map(_width, band)) > _NARROWEST_CAPTION * letter_height
        return is_wide and all(piece.is_text for piece in band)

    # Down the column, runs of graphics alternate with runs of text.
    runs = [
        (is_name, [piece for band in bands for piece in band])
        for is_name, bands in groupby(_bands(column), key=is_caption)
    ]
    for (_, above), (is_name, lines) in pairwise(runs):
        if is_name:
            lowest_symbol = _bands(above, letter_height)[-1]
            first_paragraph = _bands(lines, _LINE_GAP * letter_height)[0]
            entry = Entry(lowest_symbol, first_paragraph)
            if entry.name_box.y0 - entry.symbol_box.y1 <= _GROUP_GAP * letter_height:
                yield entry


def _columns(pieces: Sequence[LegendPiece], letter_height: float) -> list[_Column]:
    """The peaks of the projection profile, each with the pieces that lie in it and in no other."""
    if not pieces:
        return []
    # Graphics that share a row count once, so that an intricate symbol is not a column by itself.
    groups = _graphic_groups([piece for piece in pieces if not piece.is_text], letter_height)
    group_boxes = {piece: _bounding_box(group) for group in groups for piece in group}
    text_boxes = [piece.box for piece in pieces if piece.is_text]
    columns = _profile_peaks([*text_boxes, *map(_bounding_box, groups)])
    for piece in sorted(pieces, key=_left):
        spanned = [column for column in columns if column.gap_to(piece.box) < 0]
        deepest = max((column.depth for column in spanned), default=0)
        deep_count = sum(_HEADING_DEPTH_RATIO * column.depth >= deepest for column in spanned)
        if piece.is_text and deep_count > 1:
            continue  # It is a heading.
        if spanned:
            own = max(spanned, key=lambda column: column.depth)
        else:
            box = group_boxes.get(piece, piece.box)
            own = columns[np.argmin([column.gap_to(box) for column in columns])]
        if piece.is_text and deepest <= _STRAY_DEPTH:
            # The end of a long name may stand clear of the column in which it began.
            own = next((one for one in columns if one.runs_on_into(piece, letter_height)), own)
        own.pieces.append(piece)
    return [column for column in columns if column.pieces]


def _profile_peaks(boxes: Sequence[Box]) -> list[_Column]:
    """Count the boxes over each x, and return an empty column for each peak of that profile."""
    # The profile is shifted by one pixel and has a zero at each end, so that no peak is at an edge.
    profile = np.zeros(max(box.x1 for box in boxes) + 2, np.intp)
    for box in boxes:
        profile[box.x0 + 1 : box.x1 + 1] += 1
    # A slight slope breaks ties, so that of two equal peaks in one column only one is prominent.
    sloped = profile + np.linspace(0, _TIE_BREAKING_SLOPE, len(profile)) * (profile > 0)
    peaks, _ = find_peaks(sloped, prominence=_PEAK_PROMINENCE * sloped + _PROMINENCE_MARGIN)
    _, _, lefts, rights = peak_widths(sloped, peaks, rel_height=0.5)
    # Sample i stands for the middle of pixel i - 1, which is at x = i - 0.5.
    return [
        _Column(left - 0.5, right - 0.5, int(profile[peak]))
        for left, right, peak in zip(lefts, rights, peaks, strict=True)
    ]


def _graphic_groups(
    graphics: Sequence[LegendPiece], letter_height: float
) -> list[list[LegendPiece]]:
    """Group the graphics that stand at the same height and close together."""
    x0, y0, x1, y1 = sides([piece.box for piece in graphics]).T[..., None]
    reach = np.minimum(_GROUP_REACH * np.maximum(x1 - x0, y1 - y0), _GROUP_GAP * letter_height)
    is_near = (y0 <= y1.T) & (y1 >= y0.T) & (x0 - reach <= x1.T) & (x1 + reach >= x0.T)
    count, numbers = connected_components(is_near, directed=False)
    return [[*compress(graphics, numbers == number)] for number in range(count)]


def _column_pairs(
    columns: list[_Column], found: Pieces
) -> Iterator[tuple[list[LegendPiece], list[LegendPiece]]]:
    """Yield the pieces of each column of symbols, and those of its column of names.

    A legend may have several blocks side by side, and columns of codes or quantities as well:

        symbol  code  name  |  symbol  code  name

    Names are on the same side of their symbols in every block. So the columns are split into blocks
    twice, from the left and from the right, and the split that pairs more rows wins.
    """
    deepest = max((column.depth for column in columns), default=0)
    texts = [one for one in columns if one.is_text and _NOTE_DEPTH_RATIO * one.depth >= deepest]
    if not texts:
        return
    widest = max(column.usual_width for column in texts)
    name_width = min(_LONG_NAME * found.letter_height, _NAME_SHARE * widest)
    with_names_on_right = _blocks(columns, name_width)
    with_names_on_left = _blocks(columns[::-1], name_width)[::-1]
    for block in max(with_names_on_right, with_names_on_left, key=_paired_rows):
        graphic_columns = (column for column in block.others if not column.is_text)
        symbols = max(graphic_columns, key=lambda column: column.graphic_area)
        rest = [piece for one in block.others if one is not symbols for piece in one.pieces]
        yield _with_neighbours(symbols.pieces, rest, found), block.names.pieces


def _blocks(columns: list[_Column], name_width: float) -> list[_Block]:
    """Go through the columns in the given order, and end a block at each column of names.

    A column of text holds names if its lines are usually `name_width` pixels wide. Narrower text
    counts too if it stands between two columns of graphics, since the first has no other names.
    """
    blocks = []
    passed: list[_Column] = []  # since the last column of names
    for column, following in zip_longest(columns, columns[1:]):
        symbol_depth = _graphics_depth(passed)
        is_between_symbols = symbol_depth > 0 and following and not following.is_text
        is_names = column.is_text and (column.usual_width >= name_width or is_between_symbols)
        if is_names and _SYMBOLS_PER_NAME * column.depth >= symbol_depth:
            if symbol_depth:  # Names with no symbols before them make no block.
                blocks.append(_Block(passed, column))
            passed = []
        else:
            passed.append(column)
    return blocks


def _graphics_depth(columns: Iterable[_Column]) -> int:
    """Return the depth of the deepest column that is not text, or 0 if there is none."""
    return max((column.depth for column in columns if not column.is_text), default=0)


def _paired_rows(blocks: Iterable[_Block]) -> int:
    return sum(block.row_count for block in blocks)


def _with_neighbours(
    symbols: list[LegendPiece], others: list[LegendPiece], found: Pieces
) -> list[LegendPiece]:
    """Add to the symbols those `others` that stand beside one in its cell: variants and tags."""

    def belongs(piece: LegendPiece, symbol: LegendPiece) -> bool:
        both = _bounding_box([piece, symbol])
        gap = both.x1 - both.x0 - _width(piece) - _width(symbol)
        vertical_gap = both.y1 - both.y0 - _height(piece) - _height(symbol)
        size = max(_height(piece), _height(symbol))
        is_tag = piece.is_text or _height(piece) < _LARGEST_LETTER * found.letter_height
        reach = _TAG_GAP * found.letter_height if is_tag else _WIDEST_VARIANT_GAP * size
        is_beside = gap <= reach and vertical_gap < _PART_GAP * found.letter_height
        is_separated = any(
            both.x0 < rule.x0 < both.x1 and _overlap_vertically(rule, both)
            for rule in found.vertical_rules
        )
        return is_beside and not is_separated

    # This is a flood fill: the loop also reaches the pieces that it appends.
    symbols = list(symbols)
    for symbol in symbols:
        joining = [piece for piece in others if belongs(piece, symbol)]
        others = [piece for piece in others if piece not in joining]
        symbols += joining
    return symbols


def _rows(symbols: list[LegendPiece], lines: list[LegendPiece], found: Pieces) -> list[Entry]:
    """Split a column of symbols and the lines of its column of names into entries.

    The horizontal ruled lines first cut them into cells. If most cells hold one entry, every cell
    is a row. Otherwise each cell is split by its white space.
    """
    rule_ys = _dividing_rules(symbols, lines, found.rules)
    # A cell's key is the number of rules above it.
    cells: dict[int, Entry] = defaultdict(lambda: Entry([], []))
    for piece in symbols:
        cells[int(np.searchsorted(rule_ys, _middle_y([piece])))].symbol.append(piece)
    for piece in lines:
        cells[int(np.searchsorted(rule_ys, _middle_y([piece])))].lines.append(piece)
    filled = {at: cell for at, cell in sorted(cells.items()) if cell.symbol and cell.lines}
    rows_by_cell = {at: _unruled_rows(cell, found.letter_height) for at, cell in filled.items()}
    single_row_cells = sum(len(rows) <= 1 for rows in rows_by_cell.values())
    if single_row_cells >= max(2, _RULED_SHARE * len(filled)):
        # Each cell is one row. Before the first rule and after the last there may be a title too.
        rows_by_cell |= {at: [cell] for at, cell in filled.items() if 0 < at < len(rule_ys)}
    return [row for rows in rows_by_cell.values() for row in rows]


def _dividing_rules(
    symbols: list[LegendPiece], lines: list[LegendPiece], rules: list[Box]
) -> list[float]:
    """Return the sorted y of each rule that runs through the names or the symbols' inner edge."""
    symbols_box = _bounding_box(symbols)
    inner_edge = symbols_box.x1 if symbols_box.x0 < _bounding_box(lines).x0 else symbols_box.x0
    names_middle = median((line.box.x0 + line.box.x1) / 2 for line in lines)
    return sorted(
        (rule.y0 + rule.y1) / 2
        for rule in rules
        if rule.x0 <= names_middle <= rule.x1 or rule.x0 <= inner_edge <= rule.x1
    )


def _unruled_rows(cell: Entry, letter_height: float) -> list[Entry]:
    """Split a cell into entries by white space: the gaps between symbols and between paragraphs."""
    symbols = _whole_symbols(cell.symbol, letter_height)
    rows = [Entry([], name) for name in _names(cell.lines, symbols, letter_height)]
    if not rows:
        return []
    # Each symbol goes to its nearest name, unless that is far off, as it is from a heading.
    for symbol in symbols:
        box = _bounding_box(symbol)
        names_beside = sum(_overlap_vertically(row.name_box, box) for row in rows)
        # Beside several names, it is several symbols that nearly touch. So it is taken apart.
        parts = [[piece] for piece in symbol] if names_beside > 1 else [symbol]
        for part in parts:
            distances = [_vertical_distance(row.name_box, _bounding_box(part)) for row in rows]
            nearest = distances.index(min(distances))
            gap, _ = distances[nearest]
            is_heading = all(piece.is_text for piece in part) and not names_beside
            if gap <= _FARTHEST_SYMBOL * letter_height and not is_heading:
                rows[nearest].symbol += part
    return [row for row in rows if row.symbol]


def _names(
    pieces: list[LegendPiece], symbols: list[list[LegendPiece]], letter_height: float
) -> Iterator[list[LegendPiece]]:
    """Yield the lines of each name: a paragraph, or its share if several symbols are beside it."""
    # A speck of dirt must not join two names.
    lines = [piece for piece in pieces if piece.is_text or _height(piece) >= letter_height / 2]
    for paragraph in _bands(lines, _LINE_GAP * letter_height):
        box = _bounding_box(paragraph)
        padded = box._replace(
            y0=round(box.y0 - letter_height / 2), y1=round(box.y1 + letter_height / 2)
        )
        beside = [one for one in symbols if _overlap_vertically(_bounding_box(one), padded)]
        yield from _split_paragraph(paragraph, beside)


def _whole_symbols(pieces: Sequence[LegendPiece], letter_height: float) -> list[list[LegendPiece]]:
    """The bands of a column of symbols, with those joined that are near and small together."""
    bands = _bands(pieces)
    boxes = [_bounding_box(band) for band in bands]
    gaps = [lower.y0 - upper.y1 for upper, lower in pairwise(boxes)]
    near = max(_PART_GAP * letter_height, _PART_SHARE * median(gaps or [0]))
    tallest = _TALLEST_JOINED * max(box.y1 - box.y0 for box in boxes)
    symbols = [bands[0]]
    for band, box, gap in zip(bands[1:], boxes[1:], gaps, strict=True):
        if gap <= near and box.y1 - _bounding_box(symbols[-1]).y0 <= tallest:
            symbols[-1] += band
        else:
            symbols.append(band)
    return symbols


def _split_paragraph(
    paragraph: list[LegendPiece], symbols: list[list[LegendPiece]]
) -> list[list[LegendPiece]]:
    """Split evenly spaced lines of text into one name for each symbol beside them.

    A symbol is level with the middle of its name, or with the first line. The better fit decides.
    """
    lines = _text_bands(paragraph)
    if len(symbols) < 2 or len(lines) < 2:
        return [paragraph]
    line_ys = np.array([_middle_y(line) for line in lines])
    symbol_ys = np.array([_middle_y(symbol) for symbol in symbols])

    # If symbols are level with the middles of their names, each line belongs to the nearest one.
    owners = abs(line_ys[:, None] - symbol_ys).argmin(axis=1)
    offsets = [line_ys[owners == at].mean() - symbol_ys[at] for at in set(owners)]
    error_if_centred = np.abs(offsets).mean()

    # If they are level with the first lines, each is as far from its line as the first symbol is.
    expected_ys = symbol_ys - symbol_ys[0] + line_ys[0]
    distances = abs(line_ys[:, None] - expected_ys)  # lines × symbols
    error_if_at_top = distances.min(axis=0).mean()

    if error_if_at_top < error_if_centred:
        first_lines = distances.argmin(axis=0)
        owners = np.searchsorted(first_lines, np.arange(len(lines)), side="right")
    by_owner = groupby(zip(owners.tolist(), lines, strict=True), key=lambda pair: pair[0])
    return [[piece for _, line in own for piece in line] for _, own in by_owner]


def _text_bands(lines: Sequence[LegendPiece]) -> list[list[LegendPiece]]:
    """Group pieces of text that stand on the same line, from top to bottom."""
    return _bands(lines, inset=_LINE_INSET)


def _bands(
    pieces: Sequence[LegendPiece], gap: float = 0, inset: float = 0
) -> list[list[LegendPiece]]:
    """The pieces from top to bottom, parted wherever more than `gap` pixels lie between them.

    `inset` is the share of each piece's height that is disregarded at its top and bottom.
    """
    bands: list[list[LegendPiece]] = []
    bottom = -np.inf
    for piece in sorted(pieces, key=lambda one: one.box.y0 + inset * _height(one)):
        if piece.box.y0 + inset * _height(piece) - bottom > gap:
            bands.append([])
        bands[-1].append(piece)
        bottom = max(bottom, piece.box.y1 - inset * _height(piece))
    return bands


def _vertical_distance(one: Box, other: Box) -> tuple[float, float]:
    """Down the table: the gap between two boxes, and then the distance of their middles."""
    gap = max(0, one.y0 - other.y1, other.y0 - one.y1)
    return gap, abs(one.y0 + one.y1 - other.y0 - other.y1) / 2


def _overlap_vertically(one: Box, other: Box) -> bool:
    return one.y0 < other.y1 and other.y0 < one.y1


def _bounding_box(pieces: Sequence[LegendPiece]) -> Box:
    return around(piece.box for piece in pieces)


def _area(box: Box) -> int:
    return (box.x1 - box.x0) * (box.y1 - box.y0)


def _middle_y(pieces: Sequence[LegendPiece]) -> float:
    box = _bounding_box(pieces)
    return (box.y0 + box.y1) / 2


def _left(piece: LegendPiece) -> int:
    return piece.box.x0


def _width(piece: LegendPiece) -> int:
    return piece.box.x1 - piece.box.x0


def _height(piece: LegendPiece) -> int:
    return piece.box.y1 - piece.box.y0
