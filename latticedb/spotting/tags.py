"""Each hit's tag: the text in or beside it, in reading order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.formats.phrases import Phrase, along_and_across, joined
from latticedb.spotting.boxes import Box, Hit, sides

# In heights of a line of text.
_REACH = 2.0  # from a symbol, within which a phrase is beside it
_LINE_SPACING = 1.6  # the most between the middles of two lines of one tag
_SAME_LINE = 0.5  # the most between the middles of two phrases on one line

_MOST_LINES = 4  # a taller stack of lines is a note, and not one tag
_LIKE_SIZE = 1.3  # the greatest ratio of font sizes within a stack
_COLOURLESS = {"", "black", "grey", "white"}


def with_text(hits: Sequence[Hit], phrases: Sequence[Phrase]) -> list[Hit]:
    """Each hit with its tag. No two counted hits share a phrase."""
    if not hits or not phrases:
        return list(hits)
    # Stored column by column, they are compared with a phrase several times as fast.
    boxes = np.asfortranarray(sides([hit.box for hit in hits]))
    counted = np.array([hit.counted for hit in hits])
    labels = [label for phrase in phrases for label in _labels(phrase, boxes, counted)]
    owners = [_owners(label, boxes, counted) for label in labels]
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


def _owners(phrase: Phrase, boxes: Floats, counted: Bools) -> list[int]:
    """The nearest counted hit within reach, and any doubtful ones that are as near."""
    low, high = np.array(phrase.box[:2]), np.array(phrase.box[2:])
    gaps = np.maximum(boxes[:, :2] - high, low - boxes[:, 2:]).max(axis=1)
    sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    near = np.flatnonzero(gaps <= np.minimum(_REACH * phrase.height, sizes))
    if not len(near):
        return []
    # Between equal gaps, the nearer middle decides.
    offsets = np.hypot(*(boxes[near, :2] + boxes[near, 2:] - low - high).T)
    owners = []
    for at in near[np.lexsort([offsets, gaps[near].clip(min=0)])].tolist():
        owners.append(at)
        if counted[at]:
            break
    return owners


def _labels(phrase: Phrase, boxes: Floats, counted: Bools) -> Sequence[Phrase]:
    """The phrase, or its words if each is in line with a symbol of its own, as in a tight row."""
    taken = set()
    for word in phrase.words:
        owners = _owners(word, boxes, counted)
        if not owners or owners[-1] in taken:
            return [phrase]
        x0, y0, x1, y1 = boxes[owners[-1]].tolist()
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
    angles = np.array([label.angle for label in labels])
    heights = np.array([label.height for label in labels])
    lengths = np.array([_length(label) for label in labels])
    along, across = np.array([_middle(label) for label in labels]).T

    def adjoining(at: int) -> Iterator[int]:
        is_alike = np.maximum(heights, heights[at]) <= _LIKE_SIZE * np.minimum(heights, heights[at])
        is_next = abs(across - across[at]) <= _LINE_SPACING * heights[at]
        is_aligned = abs(along - along[at]) < np.maximum(lengths, lengths[at]) / 2
        yield from np.flatnonzero((angles == angles[at]) & is_alike & is_next & is_aligned).tolist()

    for first in [at for at, own in enumerate(owners) if own]:
        stack = [first]
        for at in stack:
            stack += [other for other in adjoining(at) if other not in stack and not owners[other]]
            if len(stack) > _MOST_LINES:
                break
        else:
            for at in stack:
                owners[at] = owners[first]
