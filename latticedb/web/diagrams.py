"""The part of a lattice that is on screen, labelled and laid out."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from latticedb.content import Content
from latticedb.database.serving import Membership
from latticedb.draw import parts
from latticedb.draw.labels import label_lines, text_width
from latticedb.draw.layout import Box, place
from latticedb.draw.parts import Part
from latticedb.fca.bitsets import from_bytes, named
from latticedb.fca.concept import Concept
from latticedb.fca.diagram import own_attributes
from latticedb.web.lattices import kind_of
from latticedb.web.parameters import Stored

_RADIUS, _PICTURE_RADIUS, _LINE, _MARGIN = 18, 30, 16, 14  # pixels
_LINES, _LETTERS = 2, 30  # of a label; selecting the concept shows the rest
_SHARES, _PICTURES = 40, 3  # the classes, and the thumbnails, that one node has room for
router = APIRouter()


class View(BaseModel):
    """Concepts are given by their intents."""

    focus: list[str] | None = None
    previous: list[str] | None = None
    path: list[list[str]] = []
    breadth: int = Field(5, ge=1, le=20)


@dataclass(frozen=True)
class Label:
    lines: list[str]
    width: float
    height: float


@dataclass(frozen=True)
class Node:
    """`pictures` names an example of each class, if it has few. `step` is its place on the path."""

    id: str
    intent: tuple[str, ...]
    support: int
    shares: list[tuple[str, float]]
    pictures: list[str]
    step: int | None
    radius: int
    above: Label
    below: Label
    box: Box


@router.post("/diagram")
def diagram(lattice: Stored, view: View) -> dict[str, Any]:
    content = lattice.content
    path = [lattice.closure(intent) for intent in view.path]
    focus, previous = (
        None if intent is None else lattice.closure(intent)
        for intent in (view.focus, view.previous)
    )
    part = whole = parts.whole(content)
    if part and all(one in part.concepts for one in [*path, focus or lattice.top]):
        labels = _reduced_labels(part)
    else:
        if path:
            part = parts.along(content, path, focus, view.breadth)
        else:
            part = parts.around(content, focus or lattice.top, view.breadth, previous)
        labels = _reduced_labels(part) | _far_labels(part, focus, path)
    steps = {concept: step for step, concept in enumerate(path)}
    nodes = [_node(content, one, labels[one], steps.get(one)) for one in part.concepts]
    return {
        "whole": part is whole,
        "nodes": nodes,
        "places": _places(tuple(node.box for node in nodes), part.edges),
        "edges": [(*edge, edge in part.covers) for edge in part.edges],
    }


def _reduced_labels(part: Part) -> dict[Concept, list[str]]:
    """An attribute is written where it first appears."""
    names = part.concepts[0].context.attributes
    intents = from_bytes([one.bits for one in part.concepts], len(names))
    labels = named(own_attributes(intents, part.edges), names)
    return dict(zip(part.concepts, map(list, labels), strict=True))


def _far_labels(part: Part, focus: Concept | None, path: list[Concept]) -> dict[Concept, list[str]]:
    """A step says what it adds. Far below the top, a predecessor is best told by what it lacks."""
    if path:
        return {step: _without(step, {*before.intent}) for before, step in pairwise(path)}
    attached = {lower for _, lower in part.covers}
    return {
        part.concepts[upper]: [
            f"− {name}" for name in _without(focus, {*part.concepts[upper].intent})
        ]
        for upper, lower in part.covers
        if part.concepts[lower] == focus and upper and upper not in attached
    }


def _without(concept: Concept, known: set[str]) -> list[str]:
    return [name for name in concept.intent if name not in known]


def _node(content: Content, concept: Concept, attributes: list[str], step: int | None) -> Node:
    membership = Membership(content)
    shares = membership.shares(concept.words)
    pictured = 0 < len(shares) <= _PICTURES and kind_of(content) == "symbols"
    radius = _PICTURE_RADIUS if pictured else _RADIUS
    if content.classes:
        names = [shares[0][0]] if len(shares) == 1 else []
    else:
        names = membership.owners(concept)
    above, below = _label(attributes), _label(names)
    side = max(radius + _MARGIN, above.width / 2, below.width / 2)
    return Node(
        concept.id,
        concept.intent,
        membership.support(concept),
        shares[:_SHARES],
        [example.name for example in membership.varied(concept, len(shares))] if pictured else [],
        step,
        radius,
        above,
        below,
        Box(side, radius + above.height, radius + below.height),
    )


def _label(names: list[str]) -> Label:
    lines = label_lines(names, _LINES, _LINES - 1, _LETTERS)
    return Label(lines, max(map(text_width, lines), default=0) + _MARGIN, _LINE * len(lines))


@lru_cache(maxsize=64)
def _places(boxes: tuple[Box, ...], edges: tuple[tuple[int, int], ...]) -> list[list[float]]:
    places: list[list[float]] = place(boxes, edges).tolist()
    return places
