"""Text and graphics separation: finding the strokes that are letters.

Letters repeat more than any symbol does, so they are set aside before mining.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from latticedb.arrays import Bools, Floats, Ints, owners
from latticedb.formats.strokes import Strokes
from latticedb.spotting.discovery.parts import (
    are_straight,
    colour_numbers,
    group_boxes,
    overlapping_runs,
    sizes_of,
)

_TALLEST = 150  # pixels: half an inch
_NEIGHBOURS = 6  # nearest glyphs that are tried for each

# In heights of the taller of two neighbours.
_WIDEST_GAP = 0.6
_KERNING = 0.25  # how far they may overlap
_ALIGNED = 0.1  # between their tops, or between their feet
_LOWEST = 0.55  # the height of a small letter beside a capital

_SHARED_HEIGHT = 0.7  # share of the lower one's height that two neighbours have in common
_LEAST_LETTERS = 3  # in a word; two glyphs may stand side by side by chance
_WIDEST_LETTERS = 1.0  # the mean of width over height in a word
_VARIED = 1.1  # ratio of the most ink in a glyph to the least; a row of one symbol has less
_CURVED = 7  # points; a stroke with fewer may as well be a box or an arrow
_SAME_WINDING = 0.015  # relative difference in length over radius; a circle has 2π
_SAME_PROPORTION = 0.05  # difference in the proportions of two glyphs
_SQUARE = 0.9  # width over height; a box or a circle this wide is no letter
_CURVE_IN_WORDS = 0.2  # share of a curve's copies that stand in words, from which it is a letter
_SHAPE_IN_WORDS = 0.6  # share of a shape's copies in words, from which the rest are letters too
_TINY = 1e-3  # pixels; added to a length, so that a dot causes no division by zero


def are_lettering(strokes: Strokes, stroke_types: Ints) -> Bools:
    """Whether each stroke is part of a letter.

    Consecutive strokes that overlap form a glyph, and a row of unlike glyphs is a word. A glyph
    that stands alone is a letter too if its shape is common in words. `stroke_types` comes from
    `cluster_strokes`.
    """
    offsets = overlapping_runs(strokes, _TALLEST)
    starts = offsets[:-1]
    boxes = group_boxes(strokes.boxes, offsets)
    ink = np.add.reduceat(strokes.lengths, starts)
    colours = colour_numbers(strokes)
    points = np.diff(strokes.offsets)
    is_shaped = (np.diff(offsets) > 1) | ~are_straight(strokes)[starts]
    in_word = _glyphs_in_words(boxes, colours[starts], ink, is_shaped)
    is_stroke_in_word = in_word[owners(offsets)]

    # The keys here pack several numbers into one. A colour takes the lower 24 bits.
    share = _share_in_words(stroke_types << 24 | colours, is_stroke_in_word)
    share[_are_curves_of_letters(strokes, is_stroke_in_word)] = 1
    # A straight line may belong to a letter in one place and to a symbol in another. So all the
    # strokes of a glyph vote, weighted by length.
    votes = np.add.reduceat(share * strokes.lengths, starts)
    is_letter = in_word | (votes > _SHAPE_IN_WORDS * ink)

    # A whole glyph is known at any size and in any colour by its points and its proportions.
    short, long = np.sort(boxes[:, 2:] - boxes[:, :2], axis=1).T + _TINY
    aspects = np.rint(short / long / _SAME_PROPORTION).astype(np.int64)
    densities = np.rint(np.log(ink / long + _TINY) / _SAME_PROPORTION).astype(np.int64) & 0xFFF
    keys = np.add.reduceat(points, starts) << 24 | aspects << 12 | densities
    is_common_in_words = _share_in_words(keys, in_word) >= _CURVE_IN_WORDS
    is_letter |= is_shaped & (short < _SQUARE * long) & is_common_in_words
    return np.asarray(is_letter[owners(offsets)])


def _glyphs_in_words(boxes: Floats, colours: Ints, ink: Floats, is_shaped: Bools) -> Bools:
    """Whether each glyph is in a horizontal or vertical word. Arguments have a row for each."""
    in_word = np.zeros(len(boxes), bool)
    small = np.flatnonzero(sizes_of(boxes) <= _TALLEST)
    if len(small) >= _LEAST_LETTERS:
        centres = (boxes[small, :2] + boxes[small, 2:]) / 2
        _, near = KDTree(centres).query(centres, min(_NEIGHBOURS + 1, len(small)))
        pairs = np.column_stack([np.repeat(small, near.shape[1]), small[near.ravel()]])
        pairs = pairs[colours[pairs[:, 0]] == colours[pairs[:, 1]]]
        transposed = boxes[:, [1, 0, 3, 2]]
        in_word |= _in_words(boxes, pairs, ink, is_shaped)
        in_word |= _in_words(transposed, pairs, ink, is_shaped)
    return in_word


def _are_curves_of_letters(strokes: Strokes, is_in_word: Bools) -> Bools:
    """Whether each stroke is a curve, other than a circle, whose shape is common in words.

    A curve is known at any size by its number of points and its winding: its length over its radius
    of gyration.
    """
    points = np.diff(strokes.offsets)
    log_windings = np.log((strokes.lengths + _TINY) / (strokes.radii + _TINY))
    is_curved = (points >= _CURVED) & (abs(log_windings - np.log(2 * np.pi)) > 2 * _SAME_WINDING)
    keys = points << 24 | np.rint(log_windings / _SAME_WINDING).astype(np.int64)
    return np.asarray(is_curved & (_share_in_words(keys, is_in_word) >= _CURVE_IN_WORDS))


def _share_in_words(keys: Ints, is_in_word: Bools) -> Floats:
    """For each stroke or glyph, return the share of those with its key that stand in words."""
    _, kinds = np.unique(keys, return_inverse=True)
    return np.asarray((np.bincount(kinds, is_in_word) / np.bincount(kinds))[kinds])


def _in_words(boxes: Floats, pairs: Ints, ink: Floats, is_shaped: Bools) -> Bools:
    """Whether each glyph is in a word that runs along the first axis of `boxes`.

    `pairs` lists neighbouring glyphs, `ink` is each glyph's stroke length, and `is_shaped` says
    that a glyph is more than one straight line.
    """
    x0, y0, x1, y1 = boxes.T
    heights = np.maximum(y1 - y0, _TINY)
    left, right = pairs.T
    lower = np.minimum(heights[left], heights[right])
    taller = np.maximum(heights[left], heights[right])
    gaps = (np.maximum(x0[left], x0[right]) - np.minimum(x1[left], x1[right])) / taller
    shared = np.minimum(y1[left], y1[right]) - np.maximum(y0[left], y0[right])
    beside = (gaps > -_KERNING) & (gaps < _WIDEST_GAP) & (shared > _SHARED_HEIGHT * lower)
    misalignment = np.minimum(abs(y0[left] - y0[right]), abs(y1[left] - y1[right]))
    beside &= (lower > _LOWEST * taller) & (misalignment < _ALIGNED * taller)
    links = coo_array((np.ones(beside.sum()), (left[beside], right[beside])), (len(boxes),) * 2)
    count, rows = connected_components(links, directed=False)
    letters = np.bincount(rows)
    most = np.zeros(count)
    least = np.full(count, np.inf)
    np.maximum.at(most, rows, ink)
    np.minimum.at(least, rows, ink)
    is_word = (
        (letters >= _LEAST_LETTERS)
        & (np.bincount(rows, is_shaped) >= letters / 2)
        & (np.bincount(rows, x1 - x0) <= _WIDEST_LETTERS * np.bincount(rows, heights))
        & (most > _VARIED * least)
    )
    return np.asarray(is_word[rows])
