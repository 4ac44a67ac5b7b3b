"""What the commands report about lattices."""

from dataclasses import dataclass
from typing import Self

from latticedb.store.protocol import Head


@dataclass(frozen=True)
class Info:
    """`objects` are the user's own, and `copies` synthetic. Only a classifier has a `method`."""

    name: str
    method: str | None
    objects: int
    copies: int
    attributes: int
    concepts: int
    edges: int
    min_support: int
    complete: bool
    revision: int

    @classmethod
    def of(cls, head: Head) -> Self:
        return cls(
            head.name,
            head.method,
            head.objects - head.copies,
            head.copies,
            head.attributes,
            head.concepts,
            head.edges,
            head.min_support,
            head.complete,
            head.revision,
        )


@dataclass(frozen=True)
class CheckResult:
    """The lattice is sound if there are no `faults`."""

    info: Info
    faults: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ObjectInfo:
    """An object with its class, if it has one, and its attributes."""

    name: str
    label: str | None
    attributes: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ConceptInfo:
    """`support` and `extent` leave out synthetic copies. `stability` is a lower and upper bound."""

    id: str
    support: int
    intent: tuple[str, ...]
    majority: str | None
    purity: float | None
    extent: tuple[str, ...] | None = None
    stability: tuple[float, float] | None = None
    conditions: tuple[str, ...] = ()
    """The intent, less a classifier's conditions that others of it imply."""
