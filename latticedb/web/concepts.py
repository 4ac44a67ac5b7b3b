"""One concept in full. Asking for it expands it through the store."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Body

from latticedb.database.census import Census
from latticedb.fca.concept import Concept
from latticedb.web.parameters import Stored

_OBJECTS, _COVERS = 60, 100
router = APIRouter()


@dataclass(frozen=True)
class Cover:
    """`change` is the attributes that it has more, or fewer."""

    change: list[str]
    support: int


@router.post("/concept")
def concept(lattice: Stored, intent: Annotated[list[str], Body(embed=True)]) -> dict[str, Any]:
    """The largest concept with these attributes. Long lists come cut, beside their counts."""
    census, found = Census(lattice.content), lattice.closure(intent)
    stored_before = lattice.head.writes
    below, above = lattice.successors(found), lattice.predecessors(found)
    expansion = "stored" if lattice.head.writes > stored_before else "computed"
    return {
        "id": found.id,
        "intent": found.intent,
        "support": census.support(found),
        "shares": census.shares(found.words),
        "objects": [{"name": e.name, "label": e.label} for e in census.varied(found, _OBJECTS)],
        "successors": {"count": len(below), "largest": _covers(census, found, below)},
        "predecessors": {"count": len(above), "largest": _covers(census, found, above)},
        "expansion": "read" if lattice.read else expansion,
    }


def _covers(census: Census, concept: Concept, covers: list[Concept]) -> list[Cover]:
    largest = sorted(covers, key=lambda cover: -cover.support)[:_COVERS]
    return [
        Cover(sorted({*one.intent} ^ {*concept.intent}), census.support(one)) for one in largest
    ]
