"""An identification key as a scene: a tree from left to right, with the symbols at its ends.

The key is a decision tree, and a `Lead` is one of its nodes. A lead's `trait` labels the line that
comes to it, its `classes` hold one example of each class that remains, and its `leads` are its
children.
"""

from math import ceil
from statistics import median

from latticedb.draw.key import Lead
from latticedb.draw.labels import (
    ATTRIBUTE_COLOUR,
    LINE_HEIGHT,
    MAX_LETTERS,
    NOTE_COLOUR,
    OBJECT_COLOUR,
    PICTURE_SIZE,
    RADIUS,
    Labels,
    NodePicture,
    Text,
    printable,
    short_names,
    text_width,
)
from latticedb.draw.scene import EDGE_COLOUR, EDGE_WIDTH, MARGIN, EdgeGroup, Placed, Scene
from latticedb.draw.sketch import Node
from latticedb.messages import counted

_GAP = 6  # pixels around a trait, a picture or a name
_ROW = PICTURE_SIZE + _GAP
_PICTURES_PER_ROW = 3


def arrange_key(key: Lead) -> Scene:
    """Lay out the key as a tree, with its root at the left and one leaf below another."""
    names = short_names((example.name for example in key.classes), MAX_LETTERS)
    edges = EdgeGroup(EDGE_COLOUR, EDGE_WIDTH, [])
    nodes = list[Placed]()

    def place(lead: Lead, start: float, x: float, top: float) -> tuple[float, float]:
        """Place a subtree below `top`, with its root at `x` and a line to that from `start`.

        Returns the y of its root, and the y at which the subtree ends.
        """
        if lead.leads:
            step = ceil(max(text_width(one.trait) for one in lead.leads)) + 3 * _GAP + 2 * RADIUS
            labels = Labels([], [])
            ys = []
            foot = top
            for one in lead.leads:
                y, foot = place(one, x, x + step, foot)
                ys.append(y)
            edges.lines.append((x, ys[0], x, ys[-1]))
            y = median(ys)
        else:
            height = ceil(len(lead.classes) / _PICTURES_PER_ROW) * _ROW
            # Room around several rows shows which end they belong to.
            foot = top + height + (4 * _GAP if height > _ROW else 0)
            labels = _symbols(lead, names, height)
            y = (top + foot) / 2
        if lead.trait:
            edges.lines.append((start, y, x, y))
            labels.texts.append(
                Text(lead.trait, start - x + RADIUS + 2, -LINE_HEIGHT - 1, ATTRIBUTE_COLOUR, 1)
            )
        objects = () if lead.leads else tuple(example.name for example in lead.classes)
        node = Node("", len(lead.classes), (lead.trait,) if lead.trait else (), objects)
        nodes.append(Placed(node, x, y, labels))
        return y, foot

    _, foot = place(key, 0, MARGIN + RADIUS, MARGIN)
    title = f"Identification key to {counted(len(key.classes), 'symbol')}"
    caption = f"{title}: follow the traits from the left"
    right = max(MARGIN + text_width(caption), *(one.x + one.labels.span[1] for one in nodes))
    width = ceil(right) + MARGIN
    height = ceil(foot) + 2 * LINE_HEIGHT + MARGIN
    return Scene(
        width,
        height,
        [edges],
        nodes,
        Text(caption, width / 2, foot + LINE_HEIGHT, NOTE_COLOUR),
        title,
    )


def _symbols(lead: Lead, names: dict[str, str], height: int) -> Labels:
    """Arrange a leaf's symbols in rows to the right of its node, each with its name beside it."""
    shown = [printable(names[example.name]) for example in lead.classes]
    cell = PICTURE_SIZE + ceil(max(map(text_width, shown))) + 3 * _GAP
    labels = Labels([], [])
    for at, (example, name) in enumerate(zip(lead.classes, shown, strict=True)):
        row, column = divmod(at, _PICTURES_PER_ROW)
        left = RADIUS + _GAP + column * cell
        middle = (row + 0.5) * _ROW - height / 2
        labels.pictures.append(
            NodePicture(example.raw, left + PICTURE_SIZE / 2, middle - PICTURE_SIZE / 2)
        )
        labels.texts.append(
            Text(name, left + PICTURE_SIZE + _GAP / 2, middle - LINE_HEIGHT / 2, OBJECT_COLOUR, 1)
        )
    return labels
