"""Page segmentation of an upright legend into ruled lines, lines of text, and figures.

Ruled lines are found by morphological opening. Text that the PDF does not spell out is found by
run-length smoothing (Wong, Casey and Wahl, 1982). A *mark* is a connected component of ink, and an
array of marks holds one box (x0, y0, x1, y1) in each row.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from latticedb.arrays import Bools, Ints
from latticedb.formats.phrases import Phrase
from latticedb.spotting.boxes import Box
from latticedb.spotting.legends.view import View
from latticedb.spotting.raster.ink import Mask, numbered

# In letter heights.
_LONG_RULE = 24  # a line this long may be a rule in any table
_SHORTEST_RULE = 6  # a line that spans half of the table is a rule if it is at least this long
_SHORTEST_CELL_SIDE = 1.5  # of a cell, which runs from one rule to another
_SHORTEST_PIECE = 3  # of a broken rule
_RULE_GAP = 0.8  # between its pieces or its dashes
_TALLEST_LETTER = 2.2
_WORD_GAP = 1.3
_SYMBOL_GAP = 0.7  # the least between a small symbol and its name
_SMALL_SYMBOL = 3.5  # the greatest width of a symbol that could pass for a word
_LOWEST_LINE = 0.7  # of text; a lower row of marks is a dashed line
_SPECK = 0.3

_LEAST_LETTER = 3  # pixels
_RULED_LETTERS = 0.15  # the least share of all letters that stand above or below a rule
_SOLID = 0.75  # the share of its box that a dot or a dash fills
_FLAT = 6  # width over height; small letters that run together are no flatter
_WORD_SHAPE = 1.7  # the least width of a word, over its height
_IN_PHRASE = 0.75  # the share of a mark's box that lies in a phrase's box, if it is its letter


class Piece(NamedTuple):
    """A line of text or a figure, with its box in the view's pixels."""

    box: Box
    text: str | None = None
    """None for a figure, and empty for text that is only ink, and has yet to be read."""

    @property
    def is_text(self) -> bool:
        return self.text is not None


@dataclass(frozen=True)
class Pieces:
    """Everything that was found in a legend."""

    pieces: list[Piece]
    rules: list[Box]
    """The horizontal ruled lines."""
    vertical_rules: list[Box]
    letter_height: float
    """The usual height of a letter, in pixels."""


def pieces_of(view: View) -> Pieces:
    """Segment a legend: remove its ruled lines, then sort the remaining marks into text and
    figures.
    """
    letter_height = _estimate_letter_height(view.ink)
    across, down = _rules(view, letter_height)
    rules = _boxes(across)
    vertical_rules = _boxes(down)
    loose_ink = _without_intruding_ink(view, across) & (1 - _dilated(across | down, 3, 3))
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(loose_ink)
    marks = _stats_to_boxes(stats)
    kept = np.arange(count) > 0
    kept[numbers[view.outside > 0].astype(np.intp)] = False
    kept &= ~_lies_along(marks, rules, (_SHORTEST_RULE * letter_height, 2))
    kept &= ~_lies_along(marks, vertical_rules, (2, _SHORTEST_RULE * letter_height))
    marks = marks[kept]

    written, marks = _pdf_text_lines(marks, view.phrases)
    drawn, marks = _ink_text_lines(marks, letter_height, down)
    sizes = (marks[:, 2:] - marks[:, :2]).max(axis=1)
    figures = [Box(*sides) for sides in marks[sizes > _SPECK * letter_height].tolist()]
    # Letters within a figure are part of it.
    lines = [
        Piece(line.box) if any(_encloses(figure, line.box) for figure in figures) else line
        for line in written + drawn
    ]
    return Pieces([*lines, *map(Piece, figures)], rules, vertical_rules, letter_height)


def around(boxes: Iterable[Sequence[int]]) -> Box:
    """Return the bounding box of the boxes."""
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return Box(min(x0), min(y0), max(x1), max(y1))


def _without_intruding_ink(view: View, rules: Mask) -> Mask:
    """Remove the components that touch the view's edge, unless they contain a ruled line."""
    count, numbers = numbered(view.ink)
    is_own = np.ones(count, bool)
    is_own[numbers[view.outside > 0]] = False
    is_own[numbers[rules > 0]] = True
    return view.ink & is_own[numbers]


def _estimate_letter_height(ink: Mask) -> float:
    """Return the median height of the marks in pixels, leaving out dots and dashes."""
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(ink)[2][1:].T
    is_open = (areas < _SOLID * widths * heights) & (widths < _FLAT * heights)
    heights = heights[is_open & (heights >= _LEAST_LETTER)]
    if not len(heights):
        return _LEAST_LETTER
    # Specks pull the median down, so it is taken again without them.
    return float(np.median(heights[heights >= np.percentile(heights, 75) / 2]))


def _rules(view: View, letter_height: float) -> tuple[Mask, Mask]:
    """Return masks of the table's horizontal and vertical ruled lines."""
    # Very small letters run together into what would pass for a line.
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(view.ink)
    is_letter = np.asarray(_in_phrases(_stats_to_boxes(stats), view.phrases).any(axis=1))
    ink = view.ink & ~is_letter[numbers.astype(np.intp)]
    _, _, width, height = cv2.boundingRect(view.ink)
    across = _long_lines(ink, width, letter_height)
    # A rule runs along the names. A long sample of a pipe or a fence stands beside them.
    is_tall = abs(stats[:, cv2.CC_STAT_HEIGHT] - letter_height) <= letter_height / 2
    lefts = stats[is_tall, cv2.CC_STAT_LEFT]
    for x0, y0, x1, y1 in _boxes(across):
        if np.count_nonzero((x0 <= lefts) & (lefts < x1)) < _RULED_LETTERS * len(lefts):
            across[y0:y1, x0:x1] = 0
    down = _long_lines(ink.T, height, letter_height).T
    across |= _spanning(
        _horizontal_runs(ink & (1 - down), _SHORTEST_CELL_SIDE * letter_height), down, width / 5
    )
    down |= _spanning(
        _horizontal_runs((ink & (1 - across)).T, _SHORTEST_CELL_SIDE * letter_height),
        across.T,
        height / 3,
    ).T
    return across, np.ascontiguousarray(down)


def _long_lines(ink: Mask, width: int, letter_height: float) -> Mask:
    """The level rules of a table of this width, whether they are solid, dashed or broken."""
    ink = np.ascontiguousarray(ink)
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(ink)
    is_dash = (stats[:, cv2.CC_STAT_HEIGHT] <= max(2, _SPECK * letter_height)) & (
        np.arange(count) > 0
    )
    dashes = is_dash[numbers.astype(np.intp)].view(np.uint8)
    pieces = dashes | _horizontal_runs(ink, _SHORTEST_PIECE * letter_height)
    gap = np.ones((1, round(_RULE_GAP * letter_height) | 1), np.uint8)
    bridged = np.asarray(cv2.morphologyEx(pieces, cv2.MORPH_CLOSE, gap), np.uint8)
    return _horizontal_runs(
        bridged, np.clip(width / 2, _SHORTEST_RULE * letter_height, _LONG_RULE * letter_height)
    )


def _horizontal_runs(ink: Mask, length: float) -> Mask:
    """The ink on level lines of this length. A line may waver by a pixel, as in a scan."""
    ink = np.ascontiguousarray(ink)
    kernel = np.ones((1, round(length) | 1), np.uint8)
    long = cv2.morphologyEx(_dilated(ink, 1, 2), cv2.MORPH_OPEN, kernel, borderValue=[0])
    return np.asarray(long, np.uint8) & ink


def _spanning(runs: Mask, vertical_rules: Mask, least: float) -> Mask:
    """Keep the horizontal runs that meet a vertical rule at each end: the borders of cells.

    The runs on one line must be `least` pixels long together. The side of a symbol that fills its
    cell also meets two rules, but it has no others in line with it.
    """
    near = _dilated(np.ascontiguousarray(vertical_rules), 5, 1)
    boxes = [
        box
        for box in _boxes(runs)
        if near[box.y0 : box.y1, box.x0].any() and near[box.y0 : box.y1, box.x1 - 1].any()
    ]
    spanning = np.zeros_like(runs)
    for x0, y0, x1, y1 in boxes:
        in_line = sum(one.x1 - one.x0 for one in boxes if one.y0 <= y1 and y0 <= one.y1)
        if in_line >= least and x1 - x0 > 4 * (y1 - y0):
            spanning[y0:y1, x0:x1] = runs[y0:y1, x0:x1]
    return spanning


def _lies_along(marks: Ints, rules: Sequence[Box], reach: tuple[float, float]) -> Bools:
    """Which marks are scraps of a rule: they lie within this reach of it, across and down."""
    found = np.zeros(len(marks), bool)
    for rule in rules:
        starts_within = (marks[:, :2] >= np.subtract(rule[:2], reach)).all(axis=1)
        found |= starts_within & (marks[:, 2:] <= np.add(rule[2:], reach)).all(axis=1)
    return found


def _in_phrases(marks: Ints, phrases: Sequence[Phrase]) -> Bools:
    """For each mark (rows) and each phrase (columns), whether the mark lies in its box."""
    boxes = np.reshape([phrase.box for phrase in phrases], (-1, 4)) + np.array([-1, -1, 1, 1])
    low = np.maximum(marks[:, None, :2], boxes[:, :2])
    high = np.minimum(marks[:, None, 2:], boxes[:, 2:])
    areas = (marks[:, 2:] - marks[:, :2]).prod(axis=1)
    return np.asarray((high - low).clip(min=0).prod(axis=2) >= _IN_PHRASE * areas[:, None])


def _pdf_text_lines(marks: Ints, phrases: Sequence[Phrase]) -> tuple[list[Piece], Ints]:
    """The phrases, each in the box of its own ink, and the marks that belong to none."""
    if not phrases:
        return [], marks
    boxes = np.array([phrase.box for phrase in phrases])
    is_within = _in_phrases(marks, phrases)
    # The boxes of neighbouring lines may overlap.
    offsets = abs(marks[:, None, 1] + marks[:, None, 3] - boxes[:, 1] - boxes[:, 3])
    owners = np.where(
        is_within.any(axis=1), np.where(is_within, offsets, np.inf).argmin(axis=1), -1
    )
    lines = [
        Piece(around(marks[owners == at].tolist()), phrases[at].text)
        for at in np.unique(owners[owners >= 0]).tolist()
    ]
    return lines, marks[owners < 0]


def _ink_text_lines(
    marks: Ints, letter_height: float, vertical_rules: Mask
) -> tuple[list[Piece], Ints]:
    """Rows of small marks, found by run-length smoothing, and the marks that are in none."""
    heights = marks[:, 3] - marks[:, 1]
    is_letter = (heights <= _TALLEST_LETTER * letter_height) & (
        heights >= _LOWEST_LINE * letter_height
    )
    # Only the middle of each letter is smeared, so that tails do not join one line to the next.
    middles = np.zeros_like(vertical_rules)
    for x0, y0, x1, y1 in marks[is_letter].tolist():
        middles[y0 + (y1 - y0) // 4 : y1 - (y1 - y0) // 4, x0:x1] = 1
    smeared = _dilated(middles, round(_WORD_GAP * letter_height) | 1, 1) & (
        1 - _dilated(vertical_rules, 3, 3)
    )
    numbers = cv2.connectedComponents(smeared)[1]
    centres = (marks[:, :2] + marks[:, 2:]) // 2
    chains = np.where(is_letter, numbers[centres[:, 1], centres[:, 0]], 0)

    lines = []
    is_free = np.ones(len(marks), bool)
    for chain in np.unique(chains[chains > 0]):
        members = np.flatnonzero(chains == chain)
        start = _start_of_text(marks[members], letter_height)
        members = members[marks[members, 0] >= start]
        x0, y0, x1, y1 = around(marks[members].tolist())
        is_word = len(members) > 1 or y1 - y0 <= 1.5 * letter_height
        if is_word and x1 - x0 >= _WORD_SHAPE * (y1 - y0):
            reach = np.array([_WORD_GAP, _SPECK]) * letter_height
            is_near = (centres + _SPECK * letter_height >= (x0, y0)).all(axis=1)
            is_near &= (centres - reach <= (x1, y1)).all(axis=1)
            is_punctuation = is_near & is_free & (heights < _LOWEST_LINE * letter_height)
            is_punctuation &= marks[:, 2] - marks[:, 0] <= _WORD_GAP * letter_height
            own = np.union1d(members, np.flatnonzero(is_punctuation))
            lines.append(Piece(around(marks[own].tolist()), ""))
            is_free[own] = False
    return lines, marks[is_free]


def _start_of_text(marks: Ints, letter_height: float) -> int:
    """Return the x at which a row of marks becomes text, after any small symbol at its start.

    Such a symbol is recognised by the gap after it, which is clearly the widest in the row.
    """
    marks = marks[np.argsort(marks[:, 0])]
    ends = np.maximum.accumulate(marks[:, 2])[:-1]
    gaps = marks[1:, 0] - ends
    if len(gaps) > 2:
        second, widest = np.argsort(gaps)[-2:]
        is_wide = gaps[widest] >= max(_SYMBOL_GAP * letter_height, 1.2 * gaps[second])
        is_early = ends[widest] - marks[0, 0] <= _SMALL_SYMBOL * letter_height and widest < 2
        if is_wide and is_early:
            return int(marks[widest + 1, 0])
    return int(marks[0, 0])


def _encloses(figure: Box, line: Box) -> bool:
    return figure.holds_centre(line) and figure.y1 - figure.y0 > line.y1 - line.y0


def _dilated(mask: Mask, width: int, height: int) -> Mask:
    return np.asarray(cv2.dilate(mask, np.ones((height, width), np.uint8)), np.uint8)


def _stats_to_boxes(stats: cv2.typing.MatLike) -> Ints:
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(np.int64)


def _boxes(mask: Mask) -> list[Box]:
    stats = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask))[2]
    return [Box(*sides) for sides in _stats_to_boxes(stats)[1:].tolist()]
