"""Greedy label placement: a label that hides edges moves beside its node, if there is room."""

import numpy as np

from latticedb.arrays import Floats
from latticedb.draw.labels import LINE_HEIGHT, RADIUS, Labels, Text

# All lengths are in pixels.
_OFFSET = RADIUS + 1  # from a node's centre to a label beside it
_LABEL_CLEARANCE = np.array([8.0, 3.0])  # from other labels, across and down
# From other nodes' rims. It is larger, so that it is plain whose label it is.
_NODE_CLEARANCE = np.array([22.0, 8.0])
# A move must uncover this length of edges, since a label reads best in its usual place.
_MIN_GAIN = 4.0
# It must uncover this much more for each pixel by which it widens the picture.
_WIDENING_COST = 0.15


def move_off_edges(labels: list[Labels], centres: Floats, lines: Floats) -> list[Labels]:
    """Return the labels, each moved to where it hides the least of the `lines`.

    `centres` is nodes × (x, y), and `lines` is edges × their two ends × (x, y). The texts above a
    node move as one block, and so do those below it. Labels with pictures stay where they are.
    """
    owners, blocks = _blocks(labels)
    frames = np.zeros((len(blocks), 2, 2))
    for at, (node, block) in enumerate(zip(owners, blocks, strict=True)):
        frames[at] = _occupied(labels[node], block) + centres[node]
    left = frames[:, 0, 0].min(initial=np.inf)
    right = frames[:, 1, 0].max(initial=-np.inf)
    discs = centres[:, None] + np.array([[-1], [1]]) * (RADIUS + _NODE_CLEARANCE)
    # Each block in turn takes its best free position, and later blocks keep clear of it.
    for at, (node, block) in enumerate(zip(owners, blocks, strict=True)):
        if labels[node].pictures:
            continue
        best_cost = _hidden_length(_frames(block) + centres[node], lines) - _MIN_GAIN
        others = frames[np.not_equal(owners, node)] + [-_LABEL_CLEARANCE, _LABEL_CLEARANCE]
        obstacles = np.concatenate([others, np.delete(discs, node, axis=0)])
        for moved in _side_positions(block, alone=len(block) == len(labels[node].texts)):
            own = _frames(moved) + centres[node]
            frame = _bounding_box(own)
            if ((obstacles[:, 0] < frame[1]) & (obstacles[:, 1] > frame[0])).all(axis=1).any():
                continue
            wider = max(0, left - frame[0, 0], frame[1, 0] - right)
            if (hidden := _hidden_length(own, lines) + _WIDENING_COST * wider) < best_cost:
                best_cost = hidden
                blocks[at] = moved
                frames[at] = frame
    result = [Labels([], own.pictures) for own in labels]
    for node, block in zip(owners, blocks, strict=True):
        result[node].texts.extend(block)
    return result


def _blocks(labels: list[Labels]) -> tuple[list[int], list[list[Text]]]:
    """Make blocks of the texts above and below each node. Return their nodes, and the blocks."""
    owners = []
    blocks = []
    for node, own in enumerate(labels):
        above = [text for text in own.texts if text.y < 0]
        below = [text for text in own.texts if text.y > 0]
        for block in filter(None, (above, below)):
            owners.append(node)
            blocks.append(block)
    return owners, blocks


def _occupied(labels: Labels, block: list[Text]) -> Floats:
    """Return the rectangle that a block takes up. With pictures, that is its node's whole box."""
    if labels.pictures:
        side, above, below, _ = labels.box
        return np.array([[-side, -above], [side, below]])
    return _bounding_box(_frames(block))


def _side_positions(block: list[Text], alone: bool) -> list[list[Text]]:
    """Return the block's possible positions to the right and to the left of its node.

    If it is the node's only block (`alone`), it may also be level with the node.
    """
    to_centre = -block[-1].y - LINE_HEIGHT if block[0].y < 0 else -block[0].y
    level = to_centre + np.sign(to_centre) * LINE_HEIGHT / 2
    return [
        [text._replace(x=side * _OFFSET, y=text.y + float(shift), side=side) for text in block]
        for shift in ([level, to_centre] if alone else [to_centre])
        for side in (1, -1)
    ]


def _frames(texts: list[Text]) -> Floats:
    """Return each text's rectangle, as texts × (top left, bottom right) × (x, y)."""
    return np.array([[(t.left, t.y), (t.left + t.width, t.y + LINE_HEIGHT)] for t in texts])


def _bounding_box(frames: Floats) -> Floats:
    return np.array([frames[:, 0].min(axis=0), frames[:, 1].max(axis=0)])


def _hidden_length(frames: Floats, lines: Floats) -> float:
    """Return the total length of the lines within the frames, by Liang-Barsky clipping."""
    (_, top), (_, foot) = _bounding_box(frames)
    lines = lines[(lines[:, 0, 1] < foot) & (lines[:, 1, 1] > top)]
    start = lines[:, 0]
    run = lines[:, 1] - lines[:, 0]
    # How far along each line it meets each side of each frame. The nudge spares a division by zero.
    met = (frames[:, :, None] - start) / (run + 1e-9)
    enters = met.min(axis=1).max(axis=2)
    leaves = met.max(axis=1).min(axis=2)
    return float(((leaves.clip(0, 1) - enters.clip(0, 1)).clip(0) * np.hypot(*run.T)).sum())
