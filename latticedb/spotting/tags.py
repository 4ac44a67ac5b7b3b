"""Each hit's tag: the text in or beside it, in reading order."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from scipy.spatial import KDTree

from latticedb.formats.phrases import Phrase, along_and_across, joined
from latticedb.spotting.boxes import Box, Hit, sides

# In heights of a line of text.
_MOST_GAP = 2.0  # from a symbol, within which a phrase is beside it
_LINE_SPACING = 1.6  # the most between the middles of two lines of one tag
_SAME_LINE = 0.5  # the most between the middles of two phrases on one line

_MOST_LINES = 4  # a taller stack of lines is a note, and not one tag
_LIKE_SIZE = 1.3  # the greatest ratio of font sizes within a stack
_COLOURLESS = {"", "black", "grey", "white"}


def with_text(hits: Sequence[Hit], phrases: Sequence[Phrase]) -> list[Hit]:
    """Each hit with its tag. No two counted hits share a phrase."""
    if not hits or not phrases:
        return list(hits)
    labels = []
    owners = []
    for phrase, near in zip(phrases, _hits_nearby(hits, phrases), strict=True):
        for label in _labels(phrase, hits, near):
            labels.append(label)
            owners.append(_owners(label, hits, near))
    _share_down_stacks(labels, owners)
    tags = defaultdict(list)
    for label, own in zip(labels, owners, strict=True):
        for at in own:
            tags[at].append(label)
    _drop_background(hits, tags)
    return [replace(hit, text=in_reading_order(tags[at])) for at, hit in enumerate(hits)]


def _drop_background(hits: Sequence[Hit], tags: dict[int, list[Phrase]]) -> None:
    """Take grey text, such as a room's name, from the coloured hits that it happens to be near.

    If none of them has any other text, the author may write tags in grey, and it all stays.
    """
    coloured = [at for at in tags if hits[at].colour not in _COLOURLESS]
    if all(label.is_grey for at in coloured if hits[at].counted for label in tags[at]):
        return
    for at in coloured:
        tags[at] = [label for label in tags[at] if not label.is_grey or _is_in(label, hits[at])]


def _is_in(phrase: Phrase, hit: Hit) -> bool:
    """Whether the phrase is part of the symbol. Its box may stick out above and below."""
    x0, y0, x1, y1 = hit.box
    return hit.box.holds_centre(Box(*phrase.box)) and _length(phrase) <= max(x1 - x0, y1 - y0)


def in_reading_order(phrases: Sequence[Phrase]) -> str:
    """Line by line, and along each line. Each direction of writing is read by itself."""
    ordered: list[Phrase] = []
    by_line = sorted(phrases, key=lambda phrase: (phrase.angle, _middle(phrase)[1]))
    for _, parallel in groupby(by_line, key=lambda phrase: phrase.angle):
        lines: list[list[Phrase]] = []
        for phrase in parallel:
            below = _middle(phrase)[1] - _middle(lines[-1][0])[1] if lines else np.inf
            if below > _SAME_LINE * phrase.height:
                lines.append([])
            lines[-1].append(phrase)
        ordered += [phrase for line in lines for phrase in sorted(line, key=_middle)]
    return joined(phrase.text for phrase in ordered)


def _middle(phrase: Phrase) -> tuple[float, float]:
    x0, y0, x1, y1 = phrase.box
    return along_and_across((x0 + x1) / 2, (y0 + y1) / 2, phrase.angle)


def _hits_nearby(hits: Sequence[Hit], phrases: Sequence[Phrase]) -> list[list[int]]:
    """For each phrase, the indices of a few hits, among which are all that are within its reach."""
    symbols = sides([hit.box for hit in hits])
    texts = sides([Box(*phrase.box) for phrase in phrases])
    largest = (symbols[:, 2:] - symbols[:, :2]).max()
    radii = [_MOST_GAP * phrase.height + (_length(phrase) + largest) / 2 + 1 for phrase in phrases]
    tree = KDTree((symbols[:, :2] + symbols[:, 2:]) / 2)
    return list(tree.query_ball_point((texts[:, :2] + texts[:, 2:]) / 2, radii, p=np.inf))


def _owners(phrase: Phrase, hits: Sequence[Hit], near: Sequence[int]) -> list[int]:
    """Of the `near` hits, the nearest counted one within reach, and doubtful ones as near."""
    x0, y0, x1, y1 = phrase.box
    within_reach = []
    for at in near:
        hit = hits[at]
        gap = max(hit.x0 - x1, hit.y0 - y1, x0 - hit.x1, y0 - hit.y1, 0)
        if gap <= min(_MOST_GAP * phrase.height, max(hit.x1 - hit.x0, hit.y1 - hit.y0)):
            # Between equal gaps, the nearer middle decides.
            offset = math.hypot(hit.x0 + hit.x1 - x0 - x1, hit.y0 + hit.y1 - y0 - y1)
            within_reach.append((gap, offset, at))
    owners = []
    for _, _, at in sorted(within_reach):
        owners.append(at)
        if hits[at].counted:
            break
    return owners


def _labels(phrase: Phrase, hits: Sequence[Hit], near: Sequence[int]) -> Sequence[Phrase]:
    """The phrase, or its words if each is in line with a symbol of its own, as in a tight row."""
    taken = set()
    for word in phrase.words:
        owners = _owners(word, hits, near)
        if not owners or owners[-1] in taken:
            return [phrase]
        x0, y0, x1, y1 = hits[owners[-1]].box
        along, _ = along_and_across((x0 + x1) / 2, (y0 + y1) / 2, word.angle)
        if abs(along - _middle(word)[0]) > _length(word) / 2:
            return [phrase]
        taken.add(owners[-1])
    return phrase.words or [phrase]


def _length(phrase: Phrase) -> float:
    x0, y0, x1, y1 = phrase.box
    return max(x1 - x0, y1 - y0)


def _share_down_stacks(labels: Sequence[Phrase], owners: list[list[int]]) -> None:
    """Give a line that is out of every hit's reach to the owner of the stack that it is in."""
    middles = [_middle(label) for label in labels]
    by_line = sorted(range(len(labels)), key=lambda at: middles[at][1])
    lines = [middles[at][1] for at in by_line]

    def adjoining(at: int) -> Iterator[int]:
        """The lines above and below this one that have no owner."""
        label = labels[at]
        along, across = middles[at]
        spacing = _LINE_SPACING * label.height
        band = slice(bisect_left(lines, across - spacing), bisect_right(lines, across + spacing))
        for other in sorted(other for other in by_line[band] if not owners[other]):
            line = labels[other]
            if abs(middles[other][0] - along) < max(_length(line), _length(label)) / 2:
                low, high = sorted((line.height, label.height))
                if line.angle == label.angle and high <= _LIKE_SIZE * low:
                    yield other

    for first in [at for at, own in enumerate(owners) if own]:
        stack = [first]
        for at in stack:  # a flood fill: the list grows as it is read
            stack += [other for other in adjoining(at) if other not in stack]
            if len(stack) > _MOST_LINES:
                break
        else:
            for at in stack:
                owners[at] = owners[first]
