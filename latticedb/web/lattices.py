"""The lattices in the store, what is in one, and one concept in full."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Response

from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.database.serving import Match, Membership, search
from latticedb.draw.parts import largest
from latticedb.errors import NotFoundError
from latticedb.fca.concept import Concept
from latticedb.formats.images import png_bytes, read_image
from latticedb.images.cleaning import cropped
from latticedb.web.parameters import Stored

# How long the page's lists get: search results, a concept's objects, and its covers on each side.
_MATCHES, _OBJECTS, _COVERS = 6, 60, 100
router = APIRouter()


@dataclass(frozen=True)
class Field:
    """A column to fill in: one of the `categories`, or a number. `span` is the examples'."""

    name: str
    categories: tuple[str, ...] | None
    span: tuple[float, float] | None


@dataclass(frozen=True)
class Cover:
    """`change` is the attributes that it has more, or fewer."""

    change: list[str]
    support: int


@router.get("/lattice")
def summary(lattice: Stored) -> dict[str, Any]:
    """`kind` is "table" or "symbols" for a classifier."""
    content = lattice.content
    kind = kind_of(content)
    fields = _fields(content) if kind == "table" else []
    return {"kind": kind, "classes": content.classes, "fields": fields}


@router.get("/search")
def matches(lattice: Stored, text: str) -> list[Match]:
    return [*search(lattice.content, text, _MATCHES)]


@router.get("/picture")
def picture(lattice: Stored, name: str) -> Response:
    """An example's ink, cleaned and cropped, so that it is legible as a thumbnail."""
    if kind_of(lattice.content) != "symbols":
        raise NotFoundError("This lattice's objects have no pictures.")
    pixels = read_image(Membership(lattice.content).example(name).raw)
    if (ink := cropped(pixels)) is not None:
        pixels = (255 * (1 - ink)).astype(np.uint8)
    return Response(png_bytes(pixels), media_type="image/png")


@router.post("/concept")
def concept(lattice: Stored, intent: Annotated[list[str], Body(embed=True)]) -> dict[str, Any]:
    """The largest concept with these attributes, expanded through the store.

    Long lists come cut, beside their counts.
    """
    membership, found = Membership(lattice.content), lattice.closure(intent)
    stored_before = lattice.head.writes
    below, above = lattice.successors(found), lattice.predecessors(found)
    expansion = "stored" if lattice.head.writes > stored_before else "computed"
    return {
        "id": found.id,
        "intent": found.intent,
        "support": membership.support(found),
        "shares": membership.shares(found.words),
        "objects": [{"name": e.name, "label": e.label} for e in membership.varied(found, _OBJECTS)],
        "successors": {"count": len(below), "largest": _covers(membership, found, below)},
        "predecessors": {"count": len(above), "largest": _covers(membership, found, above)},
        "expansion": "read" if lattice.read else expansion,
    }


def _covers(membership: Membership, concept: Concept, covers: list[Concept]) -> list[Cover]:
    return [
        Cover(sorted({*one.intent} ^ {*concept.intent}), membership.support(one))
        for one in largest(covers, _COVERS)
    ]


def kind_of(content: Content) -> str | None:
    return content.recipe.get("kind")


def _fields(content: Content) -> list[Field]:
    fields = []
    for column, values in zip(Recipe.of(content).reader.columns, content.features.T, strict=True):
        known = values[~np.isnan(values)].tolist()
        span = (min(known), max(known)) if known and column.categories is None else None
        fields.append(Field(column.name, column.categories, span))
    return fields
