"""The lattices in the store, what is in one, and one concept in full."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Body, Query, Response

from latticedb.classify.intents import without_implied
from latticedb.classify.recipe import Recipe
from latticedb.content import Content
from latticedb.draw.palette import class_colours, hex_colour
from latticedb.draw.parts import largest
from latticedb.errors import NotFoundError
from latticedb.explorer.membership import Membership, nearest_concept
from latticedb.explorer.name_search import NameMatch, search
from latticedb.explorer.serving import version_of
from latticedb.fca.concept import Concept
from latticedb.fca.largest import attribute_supports, successors_by_size
from latticedb.formats.images import png_bytes, read_image
from latticedb.images.cleaning import cropped
from latticedb.web.parameters import CurrentLattice

_PAGE_SIZE = 100  # of a concept's objects, and of its covers on each side, in one reply
_EXPANSION_BYTES = 1 << 24  # of intents; expanding and storing them takes several times that
router = APIRouter()


@dataclass(frozen=True)
class FormField:
    """A column to fill in: one of the `categories`, a number or a date. `span` is the examples'."""

    name: str
    categories: tuple[str, ...] | None
    span: str | None


@dataclass(frozen=True)
class AdjacentConcept:
    """A concept directly above or below the selected one.

    `change` is the attributes in which the two differ. `conditions` is the same, less those that
    others of them imply.
    """

    change: list[str]
    conditions: tuple[str, ...]
    support: int


@dataclass(frozen=True)
class AdjacentConcepts:
    """The `largest` of `count` neighbours. Unless they are `all_counted`, there may be more."""

    count: int
    all_counted: bool
    largest: list[AdjacentConcept]


@dataclass(frozen=True)
class Member:
    name: str
    label: str | None


@dataclass(frozen=True)
class ConceptInFull:
    """The selected concept. `missing` is the attributes that were asked for and do not exist.

    `expansion` says where its successors came from: they were read from the store, or computed and
    stored, or only computed.
    """

    id: str
    intent: tuple[str, ...]
    conditions: tuple[str, ...]
    missing: list[str]
    support: int
    copies: int
    shares: list[tuple[str, float]]
    objects: list[Member]
    successors: AdjacentConcepts
    predecessors: AdjacentConcepts
    expansion: Literal["read", "stored", "computed"]


@dataclass(frozen=True)
class Overview:
    """What the page needs to know about a lattice. Only a classifier has a `kind`."""

    version: str
    kind: Literal["table", "symbols"] | None
    classes: list[str]
    colours: list[tuple[str, str]]
    fields: list[FormField]
    min_support: int


@dataclass(frozen=True)
class Matches:
    matches: list[NameMatch]
    count: int


@router.get("/lattice")
def overview(lattice: CurrentLattice) -> Overview:
    content = lattice.content
    kind = kind_of(content)
    fields = _fields(content) if kind == "table" else []
    colours = class_colours(example.label for example in content.examples)
    return Overview(
        version=version_of(lattice.head),
        kind=kind,
        classes=content.classes,
        colours=[(label, hex_colour(colour)) for label, colour in colours.items()],
        fields=fields,
        min_support=content.min_support,
    )


@router.get("/matches")
def matches(lattice: CurrentLattice, text: str, most: Annotated[int, Query(ge=1)]) -> Matches:
    found, count = search(lattice.content, text, most)
    return Matches(found, count)


@router.get("/picture")
def picture(lattice: CurrentLattice, name: str) -> Response:
    """An example's ink, cleaned and cropped, so that it is legible as a thumbnail."""
    if kind_of(lattice.content) != "symbols":
        raise NotFoundError("This lattice's objects have no pictures.")
    pixels = read_image(Membership(lattice.content).example(name).raw)
    if (ink := cropped(pixels)) is not None:
        pixels = (255 * (1 - ink)).astype(np.uint8)
    return Response(png_bytes(pixels), media_type="image/png")


@router.post("/concept")
def concept(
    lattice: CurrentLattice,
    intent: Annotated[list[str], Body()],
    start: Annotated[int, Body(ge=0)] = 0,
) -> ConceptInFull:
    """The largest concept with these attributes, expanded through the store.

    Long lists come in parts, from `start`, beside their counts.
    """
    membership = Membership(lattice.content)
    part = slice(start, start + _PAGE_SIZE)
    found, missing = nearest_concept(lattice.content, intent)
    support = membership.support(found)
    writes_before = lattice.head.writes
    if is_expanded := _is_cheap_to_expand(found, lattice.min_support):
        below = lattice.successors(found)
    else:
        below = [*islice(successors_by_size(found, lattice.min_support), part.stop + 1)]
    above = lattice.predecessors(found)
    expansion: Literal["read", "stored", "computed"] = "computed"
    if lattice.read:
        expansion = "read"
    elif lattice.head.writes > writes_before:
        expansion = "stored"
    all_counted = is_expanded or len(below) <= part.stop
    return ConceptInFull(
        id=found.id,
        intent=found.intent,
        conditions=without_implied(lattice.content, found.intent),
        missing=missing,
        support=support,
        copies=found.support - support,
        shares=membership.shares(found.words),
        objects=[Member(one.name, one.label) for one in membership.listed(found, part)],
        successors=_neighbours(lattice.content, found, below, part, all_counted),
        predecessors=_neighbours(lattice.content, found, above, part, all_counted=True),
        expansion=expansion,
    )


def _is_cheap_to_expand(concept: Concept, min_support: int) -> bool:
    """Whether the intents of all the concept's successors are sure to fit in memory.

    Each attribute of its objects may give a successor, and each intent takes one whole bitset.
    """
    supports = attribute_supports(concept.context, concept.words)
    candidates = int(np.count_nonzero(supports >= max(1, min_support)))
    return candidates * concept.words.nbytes <= _EXPANSION_BYTES


def _neighbours(
    content: Content, concept: Concept, neighbours: list[Concept], part: slice, all_counted: bool
) -> AdjacentConcepts:
    membership = Membership(content)
    shown = []
    for one in largest(neighbours, part.stop)[part]:
        change = sorted({*one.intent} ^ {*concept.intent})
        shown.append(
            AdjacentConcept(change, without_implied(content, change), membership.support(one))
        )
    return AdjacentConcepts(len(neighbours), all_counted, shown)


def kind_of(content: Content) -> Literal["table", "symbols"] | None:
    """What the classifier classifies, or None for a lattice that is no classifier."""
    return content.recipe.get("kind")


def _fields(content: Content) -> list[FormField]:
    """The inputs of the form in which a row is typed, one for each of the table's columns."""
    recipe = Recipe.of(content)
    fields = []
    for column, values in zip(recipe.reader.columns, content.features.T, strict=True):
        known = values[~np.isnan(values)]
        span = None
        if known.size and column.categories is None:
            span = " to ".join(column.format(float(end)) for end in (known.min(), known.max()))
            # A hint must be written as the cell will be read.
            span = span.replace(".", recipe.notation.columns[column.name].decimal)
        fields.append(FormField(column.name, column.categories, span))
    return fields
