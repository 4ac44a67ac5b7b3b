"""Page segmentation of an upright legend into ruled lines, lines of text, and graphics.

Ruled lines are found by morphological opening. Text that the PDF does not spell out is found by
run-length smoothing (Wong, Casey and Wahl, 1982). A *graphic* is a connected component of ink that
is not text. An array of components holds one box (x0, y0, x1, y1) in each row.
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

# Lengths, in letter heights.
_LONG_RULE = 24  # A line this long may be a rule in any table.
_SHORTEST_RULE = 6  # A line that spans half of the table is a rule if it is at least this long.
_SHORTEST_CELL_SIDE = 1.5  # A cell's side runs from one rule to another.
_SHORTEST_RULE_FRAGMENT = 3  # of a broken rule
_RULE_GAP = 0.8  # the most between a rule's fragments or dashes
_TALLEST_LETTER = 2.2  # with room for brackets and large headings
_TALLEST_JOINED_WORD = 1.5  # A word whose letters all touch is one component, and no taller.
_WORD_GAP = 1.3  # the most between two words of a line
_SYMBOL_GAP = 0.7  # the least between a small symbol and its name
_SMALL_SYMBOL = 3.5  # the greatest width of a symbol that could pass for a word
_LOWEST_LINE = 0.7  # of text; a lower row of components is a dashed line
_SPECK = 0.3  # Anything smaller is dirt or punctuation.

# Lengths, in pixels.
_LEAST_LETTER = 3  # Nothing lower can be a letter.
_THIN_LINE = 2  # the thickness of a scanned hairline, and how far it may waver

# Ruled lines.
_RULED_LETTERS = 0.15  # the least share of all letters that stand above or below a rule
# The sides of cells that are in line must together span 1 / this of the table's width or height.
_WIDTH_PER_CELL_SIDES = 5
_HEIGHT_PER_CELL_SIDES = 3
_CELL_SIDE_ASPECT = 4  # the least length over thickness; anything thicker is a filled symbol

# Text.
_SOLID_FILL = 0.75  # the least share of its box that a dot or a dash fills
_DASH_ASPECT = 6  # width over height; small letters that run together are no flatter
_WORD_ASPECT = 1.7  # the least width of a word, over its height
_IN_PHRASE = 0.75  # the share of a component's box that lies in a phrase's box, if it is its letter
_SYMBOL_GAP_RATIO = 1.2  # the gap after a small symbol, over the next widest in its line
_SMALL_SYMBOL_PARTS = 2  # the most components in such a symbol


class LegendPiece(NamedTuple):
    """A line of text or a graphic, with its box in the view's pixels."""

    box: Box
    text: str | None = None
    """None for a graphic, and empty for text that is only ink, and has yet to be read."""

    @property
    def is_text(self) -> bool:
        return self.text is not None


@dataclass(frozen=True)
class Pieces:
    """Everything that was found in a legend."""

    pieces: list[LegendPiece]
    rules: list[Box]
    """The horizontal ruled lines."""
    vertical_rules: list[Box]
    letter_height: float
    """The usual height of a letter, in pixels."""


def pieces_of(view: View) -> Pieces:
    """Remove a legend's ruled lines, and sort the remaining components into text and graphics."""
    letter_height = _estimate_letter_height(view.ink)
    horizontal, vertical = _rules(view, letter_height)
    rules = _boxes(horizontal)
    vertical_rules = _boxes(vertical)
    off_rules = 1 - _dilated(horizontal | vertical, 3, 3)
    ink = _without_intruding_ink(view, horizontal) & off_rules
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(ink)
    components = _stats_to_boxes(stats)
    kept = np.arange(count) > 0  # Component 0 is the paper.
    kept[numbers[view.outside > 0].astype(np.intp)] = False
    kept &= ~_lies_along(components, rules, (_SHORTEST_RULE * letter_height, _THIN_LINE))
    kept &= ~_lies_along(components, vertical_rules, (_THIN_LINE, _SHORTEST_RULE * letter_height))
    components = components[kept]

    pdf_lines, components = _pdf_text_lines(components, view.phrases)
    ink_lines, components = _ink_text_lines(components, letter_height, vertical)
    sizes = (components[:, 2:] - components[:, :2]).max(axis=1)
    graphics = [Box(*sides) for sides in components[sizes > _SPECK * letter_height].tolist()]
    # Letters within a graphic are part of it.
    lines = [
        LegendPiece(line.box) if any(_encloses(graphic, line.box) for graphic in graphics) else line
        for line in pdf_lines + ink_lines
    ]
    return Pieces([*lines, *map(LegendPiece, graphics)], rules, vertical_rules, letter_height)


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
    """Return the median height of the components in pixels, leaving out dots and dashes."""
    _, _, widths, heights, areas = cv2.connectedComponentsWithStats(ink)[2][1:].T
    could_be_letter = (areas < _SOLID_FILL * widths * heights) & (widths < _DASH_ASPECT * heights)
    heights = heights[could_be_letter & (heights >= _LEAST_LETTER)]
    if not len(heights):
        return _LEAST_LETTER
    # Specks would pull the median down, so anything under half of the upper quartile is left out.
    return float(np.median(heights[heights >= np.percentile(heights, 75) / 2]))


def _rules(view: View, letter_height: float) -> tuple[Mask, Mask]:
    """Return masks of the table's horizontal and vertical ruled lines."""
    # Very small letters run together into what would pass for a line.
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(view.ink)
    is_letter = np.asarray(_in_phrases(_stats_to_boxes(stats), view.phrases).any(axis=1))
    ink = view.ink & ~is_letter[numbers.astype(np.intp)]
    _, _, width, height = cv2.boundingRect(view.ink)
    horizontal = _long_lines(ink, width, letter_height)
    # A rule runs along the names. A long sample of a pipe or a fence stands beside them.
    is_letter_high = abs(stats[:, cv2.CC_STAT_HEIGHT] - letter_height) <= letter_height / 2
    lefts = stats[is_letter_high, cv2.CC_STAT_LEFT]
    for x0, y0, x1, y1 in _boxes(horizontal):
        if np.count_nonzero((x0 <= lefts) & (lefts < x1)) < _RULED_LETTERS * len(lefts):
            horizontal[y0:y1, x0:x1] = 0
    # Vertical lines are found as the horizontal lines of the transposed image.
    vertical = _long_lines(ink.T, height, letter_height).T

    # Shorter lines are rules too if they run from one rule to another, as the sides of cells do.
    cell_side = _SHORTEST_CELL_SIDE * letter_height
    runs = _horizontal_runs(ink & (1 - vertical), cell_side)
    horizontal |= _cell_sides(runs, vertical, width / _WIDTH_PER_CELL_SIDES)
    runs = _horizontal_runs((ink & (1 - horizontal)).T, cell_side)
    vertical |= _cell_sides(runs, horizontal.T, height / _HEIGHT_PER_CELL_SIDES).T
    return horizontal, np.ascontiguousarray(vertical)


def _long_lines(ink: Mask, width: int, letter_height: float) -> Mask:
    """Find the horizontal rules of a table of this width, whether solid, dashed or broken."""
    ink = np.ascontiguousarray(ink)
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(ink)
    is_dash = stats[:, cv2.CC_STAT_HEIGHT] <= max(_THIN_LINE, _SPECK * letter_height)
    is_dash &= np.arange(count) > 0
    dashes = is_dash[numbers.astype(np.intp)].view(np.uint8)
    fragments = dashes | _horizontal_runs(ink, _SHORTEST_RULE_FRAGMENT * letter_height)
    gap = np.ones((1, round(_RULE_GAP * letter_height) | 1), np.uint8)
    bridged = np.asarray(cv2.morphologyEx(fragments, cv2.MORPH_CLOSE, gap), np.uint8)
    return _horizontal_runs(
        bridged, np.clip(width / 2, _SHORTEST_RULE * letter_height, _LONG_RULE * letter_height)
    )


def _horizontal_runs(ink: Mask, length: float) -> Mask:
    """The ink on horizontal lines of this length. A line may waver by a pixel, as in a scan."""
    ink = np.ascontiguousarray(ink)
    kernel = np.ones((1, round(length) | 1), np.uint8)
    long = cv2.morphologyEx(_dilated(ink, 1, 2), cv2.MORPH_OPEN, kernel, borderValue=[0])
    return np.asarray(long, np.uint8) & ink


def _cell_sides(runs: Mask, vertical_rules: Mask, least: float) -> Mask:
    """Keep the horizontal runs that meet a vertical rule at each end: the borders of cells.

    The runs on one line must be `least` pixels long together. The side of a symbol that fills its
    cell also meets two rules, but it has no others in line with it.
    """
    near = _dilated(np.ascontiguousarray(vertical_rules), 2 * _THIN_LINE + 1, 1)
    boxes = [
        box
        for box in _boxes(runs)
        if near[box.y0 : box.y1, box.x0].any() and near[box.y0 : box.y1, box.x1 - 1].any()
    ]
    spanning = np.zeros_like(runs)
    for x0, y0, x1, y1 in boxes:
        in_line = sum(one.x1 - one.x0 for one in boxes if one.y0 <= y1 and y0 <= one.y1)
        if in_line >= least and x1 - x0 > _CELL_SIDE_ASPECT * (y1 - y0):
            spanning[y0:y1, x0:x1] = runs[y0:y1, x0:x1]
    return spanning


def _lies_along(components: Ints, rules: Sequence[Box], reach: tuple[float, float]) -> Bools:
    """Find the scraps of rules: the components within `reach` pixels of one, in x and y."""
    found = np.zeros(len(components), bool)
    for rule in rules:
        starts_within = (components[:, :2] >= np.subtract(rule[:2], reach)).all(axis=1)
        found |= starts_within & (components[:, 2:] <= np.add(rule[2:], reach)).all(axis=1)
    return found


def _in_phrases(components: Ints, phrases: Sequence[Phrase]) -> Bools:
    """Return components × phrases: whether each component lies in each phrase's box."""
    boxes = np.reshape([phrase.box for phrase in phrases], (-1, 4)) + np.array([-1, -1, 1, 1])
    low = np.maximum(components[:, None, :2], boxes[:, :2])
    high = np.minimum(components[:, None, 2:], boxes[:, 2:])
    areas = (components[:, 2:] - components[:, :2]).prod(axis=1)
    return np.asarray((high - low).clip(min=0).prod(axis=2) >= _IN_PHRASE * areas[:, None])


def _pdf_text_lines(components: Ints, phrases: Sequence[Phrase]) -> tuple[list[LegendPiece], Ints]:
    """The phrases, each in the box of its own ink, and the components that belong to none."""
    if not phrases:
        return [], components
    boxes = np.array([phrase.box for phrase in phrases])
    is_within = _in_phrases(components, phrases)
    # The boxes of neighbouring lines may overlap, so the phrase whose middle is nearest in y wins.
    offsets = abs(components[:, None, 1] + components[:, None, 3] - boxes[:, 1] - boxes[:, 3])
    owners = np.where(
        is_within.any(axis=1), np.where(is_within, offsets, np.inf).argmin(axis=1), -1
    )
    lines = [
        LegendPiece(around(components[owners == at].tolist()), phrases[at].text)
        for at in np.unique(owners[owners >= 0]).tolist()
    ]
    return lines, components[owners < 0]


def _ink_text_lines(
    components: Ints, letter_height: float, vertical_rules: Mask
) -> tuple[list[LegendPiece], Ints]:
    """Find lines of text by run-length smoothing. Returns them, and the components left over."""
    heights = components[:, 3] - components[:, 1]
    is_letter = (heights <= _TALLEST_LETTER * letter_height) & (
        heights >= _LOWEST_LINE * letter_height
    )
    # Only the middle of each letter is smeared, so that tails do not join one line to the next.
    middles = np.zeros_like(vertical_rules)
    for x0, y0, x1, y1 in components[is_letter].tolist():
        middles[y0 + (y1 - y0) // 4 : y1 - (y1 - y0) // 4, x0:x1] = 1
    smeared = _dilated(middles, round(_WORD_GAP * letter_height) | 1, 1)
    smeared &= 1 - _dilated(vertical_rules, 3, 3)  # No line of text crosses a rule.
    numbers = cv2.connectedComponents(smeared)[1]
    centres = (components[:, :2] + components[:, 2:]) // 2
    # Letters that the smearing joined get the same chain number. Other components get 0.
    chains = np.where(is_letter, numbers[centres[:, 1], centres[:, 0]], 0)

    lines = []
    is_free = np.ones(len(components), bool)
    for chain in np.unique(chains[chains > 0]):
        members = np.flatnonzero(chains == chain)
        start = _start_of_text(components[members], letter_height)
        members = members[components[members, 0] >= start]
        x0, y0, x1, y1 = around(components[members].tolist())
        is_word = len(members) > 1 or y1 - y0 <= _TALLEST_JOINED_WORD * letter_height
        if is_word and x1 - x0 >= _WORD_ASPECT * (y1 - y0):
            # Dots and commas are too low to be smeared, so the line takes in those near it.
            reach = np.array([_WORD_GAP, _SPECK]) * letter_height
            is_near = (centres + _SPECK * letter_height >= (x0, y0)).all(axis=1)
            is_near &= (centres - reach <= (x1, y1)).all(axis=1)
            is_punctuation = is_near & is_free & (heights < _LOWEST_LINE * letter_height)
            is_punctuation &= components[:, 2] - components[:, 0] <= _WORD_GAP * letter_height
            own = np.union1d(members, np.flatnonzero(is_punctuation))
            lines.append(LegendPiece(around(components[own].tolist()), ""))
            is_free[own] = False
    return lines, components[is_free]


def _start_of_text(components: Ints, letter_height: float) -> int:
    """Return the x at which a row of components becomes text, after any small symbol at its start.

    Such a symbol is recognised by the gap after it, which is clearly the widest in the row.
    """
    components = components[np.argsort(components[:, 0])]
    ends = np.maximum.accumulate(components[:, 2])[:-1]
    gaps = components[1:, 0] - ends
    if len(gaps) > 2:
        second, widest = np.argsort(gaps)[-2:]
        is_wide = gaps[widest] >= max(_SYMBOL_GAP * letter_height, _SYMBOL_GAP_RATIO * gaps[second])
        is_narrow = ends[widest] - components[0, 0] <= _SMALL_SYMBOL * letter_height
        if is_wide and is_narrow and widest < _SMALL_SYMBOL_PARTS:
            return int(components[widest + 1, 0])
    return int(components[0, 0])


def _encloses(graphic: Box, line: Box) -> bool:
    return graphic.holds_centre(line) and graphic.y1 - graphic.y0 > line.y1 - line.y0


def _dilated(mask: Mask, width: int, height: int) -> Mask:
    return np.asarray(cv2.dilate(mask, np.ones((height, width), np.uint8)), np.uint8)


def _stats_to_boxes(stats: cv2.typing.MatLike) -> Ints:
    return np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(np.int64)


def _boxes(mask: Mask) -> list[Box]:
    stats = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask))[2]
    return [Box(*sides) for sides in _stats_to_boxes(stats)[1:].tolist()]
