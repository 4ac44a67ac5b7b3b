"""The part of a lattice that is on screen, labelled and laid out."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from fastapi import APIRouter
from pydantic import BaseModel, Field

from latticedb.classify.intents import without_implied
from latticedb.content import Content
from latticedb.draw import parts
from latticedb.draw.labels import label_lines, text_width
from latticedb.draw.layout import NodeBox, place
from latticedb.draw.parts import Part
from latticedb.explorer.membership import Membership, nearest_concept
from latticedb.fca.bitsets import from_bytes, named
from latticedb.fca.concept import Concept
from latticedb.fca.diagram import own_attributes
from latticedb.options import Layout
from latticedb.web.lattices import kind_of
from latticedb.web.parameters import CurrentLattice

# Sizes in pixels.
_RADIUS = 18
_PICTURE_RADIUS = 30  # of a node that shows thumbnails
_LINE_HEIGHT = 16
_MARGIN = 14

# Limits on the number of concepts.
_MAX_DRAWN_WHOLE = 500  # more take seconds to lay out, and are specks on a screen
_MAX_LEGIBLE = 48  # so many labels can be read at once, and a path stands out among them
_MAX_ADDITIVE = 100  # up to here, the slower additive layout is offered
_MAX_BOTH_LAYOUTS = 24  # up to here, both layouts are tried unless the user chooses

# What one node has room for. Selecting the concept shows the rest.
_MAX_SHARES = 40  # classes
_MAX_PICTURES = 3  # thumbnails


class _LabelSize(NamedTuple):
    lines: int
    letters: int


_ROOMY = _LabelSize(lines=16, letters=48)
_TIGHT = _LabelSize(lines=2, letters=30)
router = APIRouter()


class DiagramRequest(BaseModel):
    """What the page asks to see. Each concept is given by its intent.

    `focus` is the selected concept, `previous` the one selected before it, and `path` the concepts
    that an answer passed. `breadth` limits the neighbours that are drawn. `extent` chooses between
    the whole lattice and the focus's surroundings, and has nothing to do with a concept's extent.
    """

    focus: list[str] = []
    previous: list[str] | None = None
    path: list[list[str]] = []
    breadth: int = Field(5, ge=1, le=20)
    extent: Literal["all", "nearby"] | None = None
    layout: Layout | None = None


@dataclass(frozen=True)
class NodeLabel:
    """Lines of text, and their size in pixels."""

    lines: list[str]
    width: float
    height: float


@dataclass(frozen=True)
class DiagramNode:
    """A concept as it is drawn, with its attributes `above` it and objects or a class `below`.

    `shares` gives each class's fraction of its examples. `pictures` names an example of each class,
    if it has few. `box` is the room that it needs, and `step` its index on the path.
    """

    id: str
    intent: tuple[str, ...]
    support: int
    shares: list[tuple[str, float]]
    pictures: list[str]
    radius: int
    above: NodeLabel
    below: NodeLabel
    box: NodeBox
    step: int | None = None


@dataclass(frozen=True)
class Drawing:
    """A diagram that is laid out. `places` has the x and y of each node.

    `fits` says whether the lattice could be drawn whole, `whole` whether it is, and `layouts`
    whether there is a choice of layouts. An edge has the indices of its two nodes, and says whether
    the lower is a successor of the upper or lies further down.
    """

    fits: bool
    whole: bool
    layouts: bool
    nodes: list[DiagramNode]
    places: list[list[float]]
    edges: list[tuple[int, int, bool]]


@router.post("/diagram")
def diagram(lattice: CurrentLattice, view: DiagramRequest) -> Drawing:
    content = lattice.content
    focus, _ = nearest_concept(content, view.focus)
    previous, _ = nearest_concept(content, view.previous or [])
    found = [nearest_concept(content, intent) for intent in view.path]
    # A classifier that was learnt again in memory alone has paths that the stored lattice lacks.
    path = [] if any(missing for _, missing in found) else [step for step, _ in found]
    whole = parts.whole(content, _MAX_DRAWN_WHOLE)  # None if the lattice is larger

    if whole and _wants_whole(content, whole, view, path) and {*path, focus} <= {*whole.concepts}:
        part = whole
        nodes = _all_nodes(content, part)
    else:
        if path:
            part = parts.along(content, path, None if focus == path[-1] else focus, view.breadth)
        else:
            part = parts.around(content, focus, view.breadth, previous)
        labels = _reduced_labels(part) | _relative_labels(part, focus, path)
        nodes = [_node(content, one, labels[one], _TIGHT) for one in part.concepts]

    steps = {concept.id: step for step, concept in enumerate(path)}
    # Only the layered layout is quick enough to follow a click, or for a large diagram.
    layouts = part is whole and len(nodes) <= _MAX_ADDITIVE
    layout: Layout | None = Layout.LAYERED
    if layouts and (view.layout or len(nodes) <= _MAX_BOTH_LAYOUTS):
        layout = view.layout  # None tries both, and takes the better
    return Drawing(
        fits=whole is not None,
        whole=part is whole,
        layouts=layouts,
        nodes=[replace(node, step=steps.get(node.id)) for node in nodes],
        places=_node_positions(tuple(node.box for node in nodes), part.edges, layout),
        edges=[(*edge, edge in part.covers) for edge in part.edges],
    )


def _wants_whole(content: Content, whole: Part, view: DiagramRequest, path: list[Concept]) -> bool:
    """Whether to draw the whole lattice, and not just the path or the focus's surroundings.

    A path or a classifier is of no use without readable labels, so it is drawn whole only if it is
    small. For a classifier without a path, the user may choose otherwise.
    """
    needs_labels = path or (kind_of(content) and not view.extent)
    return len(whole.concepts) <= _MAX_LEGIBLE if needs_labels else view.extent != "nearby"


@lru_cache(maxsize=1)
def _all_nodes(content: Content, whole: Part) -> list[DiagramNode]:
    room = _TIGHT if kind_of(content) and len(whole.concepts) > _MAX_LEGIBLE else _ROOMY
    return [_node(content, *labelled, room) for labelled in _reduced_labels(whole).items()]


def _reduced_labels(part: Part) -> dict[Concept, list[str]]:
    """Reduced labelling: an attribute is written only at the highest concept that has it."""
    names = part.concepts[0].context.attributes
    intents = from_bytes([one.bits for one in part.concepts], len(names))
    labels = named(own_attributes(intents, part.edges), names)
    return dict(zip(part.concepts, map(list, labels), strict=True))


def _relative_labels(part: Part, focus: Concept, path: list[Concept]) -> dict[Concept, list[str]]:
    """Labels that compare a concept with its neighbour, in place of the reduced ones.

    A step of a path shows the attributes that it adds. A predecessor of the focus that is far below
    the top shows which of the focus's attributes it lacks.
    """
    if path:
        return {step: _attributes_beyond(step, {*before.intent}) for before, step in pairwise(path)}
    has_predecessor_drawn = {lower for _, lower in part.covers}
    labels = {}
    for upper, lower in part.covers:
        is_top = upper == 0
        if part.concepts[lower] == focus and not is_top and upper not in has_predecessor_drawn:
            predecessor = part.concepts[upper]
            labels[predecessor] = [
                f"− {name}" for name in _attributes_beyond(focus, {*predecessor.intent})
            ]
    return labels


def _attributes_beyond(concept: Concept, known: set[str]) -> list[str]:
    return [name for name in concept.intent if name not in known]


def _node(
    content: Content, concept: Concept, attributes: list[str], room: _LabelSize
) -> DiagramNode:
    """A concept's node, with `attributes` above it and its own objects or one class below."""
    membership = Membership(content)
    shares = membership.shares(concept.words)
    pictured = 0 < len(shares) <= _MAX_PICTURES and kind_of(content) == "symbols"
    radius = _PICTURE_RADIUS if pictured else _RADIUS
    if content.classes:
        names = [shares[0][0]] if len(shares) == 1 else []
    else:
        names = membership.owners(concept)
    if {*attributes} <= {*concept.intent}:  # a label may instead list what the concept lacks
        attributes = list(without_implied(content, attributes))
    above = _label(attributes, room)
    below = _label(names, room)
    side = max(radius + _MARGIN, above.width / 2, below.width / 2)
    return DiagramNode(
        concept.id,
        concept.intent,
        membership.support(concept),
        shares[:_MAX_SHARES],
        membership.representatives(concept) if pictured else [],
        radius,
        above,
        below,
        NodeBox(side, radius + above.height, radius + below.height, radius),
    )


def _label(names: list[str], room: _LabelSize) -> NodeLabel:
    lines = label_lines(names, room.lines, room.lines - 1, room.letters)
    return NodeLabel(
        lines, max(map(text_width, lines), default=0) + _MARGIN, _LINE_HEIGHT * len(lines)
    )


@lru_cache(maxsize=64)
def _node_positions(
    boxes: tuple[NodeBox, ...], edges: tuple[tuple[int, int], ...], layout: Layout | None
) -> list[list[float]]:
    places: list[list[float]] = place(boxes, edges, layout).tolist()
    return places
