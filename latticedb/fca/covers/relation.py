"""A context as Python integers, for searches that take one set at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import NamedTuple, TypeAlias

import numpy as np

from latticedb.arrays import Ints, owners
from latticedb.errors import LimitError
from latticedb.fca.bitsets import from_integers, to_integers
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses, bitsets_of
from latticedb.fca.diagram import build_diagram

Columns: TypeAlias = list[int]
"""Some of a relation's crosses: for each attribute, a set of objects. Object i is bit i."""


class Rectangle(NamedTuple):
    """Each of the objects has each of the attributes. A concept is a rectangle that cannot grow."""

    objects: int
    attributes: tuple[int, ...]

    def count(self, crosses: Columns) -> int:
        """How many of these crosses lie in it."""
        return sum((crosses[attribute] & self.objects).bit_count() for attribute in self.attributes)

    def spanned(self, crosses: Columns) -> Rectangle:
        """Shrink it to the smallest rectangle that still holds the same ones of these crosses."""
        objects = 0
        attributes = []
        for attribute in self.attributes:
            if held := crosses[attribute] & self.objects:
                objects |= held
                attributes.append(attribute)
        return Rectangle(objects, tuple(attributes))

    def remove_from(self, crosses: Columns) -> None:
        others = ~self.objects
        for attribute in self.attributes:
            crosses[attribute] &= others


@dataclass(frozen=True)
class Relation:
    """`rows` lists each object's attributes, and `columns` holds each attribute's objects."""

    crosses: Crosses
    rows: list[list[int]]
    columns: Columns

    @classmethod
    def of(cls, crosses: Crosses, width: int) -> Relation:
        columns = to_integers(bitsets_of(crosses.transposed(width), crosses.height))
        return cls(crosses, list(crosses.lists()), columns)

    @property
    def height(self) -> int:
        return len(self.rows)

    def extent(self, attributes: Iterable[int]) -> int:
        """Return the objects that have all these attributes. At least one must be given."""
        return reduce(and_, map(self.columns.__getitem__, attributes))

    def intent(self, objects: int) -> tuple[int, ...]:
        """Return the attributes that all these objects have. At least one must be given."""
        candidates = self.rows[objects.bit_length() - 1]  # Any one object's row would do.
        return tuple([one for one in candidates if self.columns[one] & objects == objects])

    def concept(self, attributes: Iterable[int]) -> Rectangle:
        """The concept of these attributes, which some object has."""
        objects = self.extent(attributes)
        return Rectangle(objects, self.intent(objects))

    def attribute_concepts(self, crosses: Columns) -> list[Rectangle]:
        """A cover of these crosses that needs no search: the concept of each attribute."""
        extents = (self.columns[attribute] for attribute, some in enumerate(crosses) if some)
        return [Rectangle(objects, self.intent(objects)) for objects in dict.fromkeys(extents)]

    def restricted_to(self, crosses: Columns) -> Relation:
        """The relation with only the rows and columns that have some of these crosses."""
        objects, attributes = self.listed(crosses)
        kept = np.isin(owners(self.crosses.offsets), objects)
        kept &= np.isin(self.crosses.members, attributes)
        return Relation.of(self.crosses.where(kept), len(self.columns))

    def concepts(self, most: int) -> list[Rectangle] | None:
        """Return all concepts that contain a cross, or None if the lattice has more than `most`."""
        context = Context(self.crosses, attributes=range(len(self.columns)))
        try:
            diagram = build_diagram(context, min_support=1, max_concepts=most)
        except LimitError:
            return None
        intents = sorted(map(tuple, Crosses.of_sets(diagram.intents).lists()))
        return [Rectangle(self.extent(intent), intent) for intent in intents if intent]

    def listed(self, crosses: Columns) -> tuple[Ints, Ints]:
        """The object and the attribute of each of these crosses."""
        columns = Crosses.of_sets(from_integers(crosses, self.height))
        return columns.members.astype(np.int64), owners(columns.offsets)


def members(objects: int) -> Iterator[int]:
    """Yield the indices of an integer's set bits, from the highest down."""
    while objects:
        last = objects.bit_length() - 1
        yield last
        objects ^= 1 << last
