"""A lattice in memory."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from math import ceil
from typing import Self

from latticedb.arrays import Bitsets
from latticedb.errors import InputError
from latticedb.fca import bordat
from latticedb.fca.bordat import Successors
from latticedb.fca.concept import Concept, closure, concepts_of, join, meet, predecessors
from latticedb.fca.context import Context
from latticedb.fca.diagram import Diagram, Level, build_diagram, join_levels
from latticedb.messages import Progress, silent
from latticedb.options import MAX_CONCEPTS

# A minimum support as users give it.

_SUPPORT = re.compile(r"(?P<count>[0-9]{1,15})|(?P<percent>[0-9]{0,3}\.?[0-9]{1,15}) ?%")


def support_count(given: int | str, objects: int) -> int:
    """A count, or a percentage of the objects rounded up."""
    match = _SUPPORT.fullmatch(str(given).strip())
    if not match or Fraction(match["percent"] or 0) > 100:
        raise InputError(
            f"A minimum support is a count such as 20, or a share such as 10%: not {given!r}."
        )
    return int(match["count"] or ceil(Fraction(match["percent"]) * objects / 100))


class Lattice:
    """The concepts of a context that have at least `min_support` objects, found when asked for.

    Iterating, `diagram` and the counts cover what has been computed: everything, after `build`.
    """

    saving = False
    """Whether expansions go to a store."""

    def __init__(self, context: Context, min_support: int | str = 0) -> None:
        if not isinstance(context, Context):
            raise InputError("A Lattice takes a Context, as in Lattice(Context(matrix)).")
        self.context = context
        self.min_support = self._own_support = support_count(min_support, len(context.matrix))
        self._levels: list[Level] = []
        self._built: Diagram | None = None

    @cached_property
    def top(self) -> Concept:
        """The concept that holds every object."""
        return concepts_of(self.context, self.context.intents(self.context.all_objects))[0]

    def successors(self, concept: Concept) -> list[Concept]:
        """The lower covers, in order of their first new attribute."""
        return concepts_of(self.context, self.expand(concept.words).intents)

    def predecessors(self, concept: Concept) -> list[Concept]:
        """The upper covers."""
        return predecessors(concept)

    def closure(self, attributes: Iterable[str]) -> Concept:
        """The concept of the objects that have all these attributes."""
        return closure(self.context, attributes)

    meet = staticmethod(meet)
    join = staticmethod(join)

    def expand(self, intents: Bitsets) -> Successors:
        """The successors of a whole level of distinct concepts."""
        found = bordat.successors(self.context, intents, self.min_support)
        if self._built is None:
            self._levels.append(Level(intents.copy(), found))
        return found

    def build(
        self,
        min_support: int | str | None = None,
        *,
        max_concepts: int = MAX_CONCEPTS,
        jobs: int | None = None,
        progress: Progress = silent,
    ) -> Self:
        """Compute every concept, or with `min_support` the iceberg."""
        least = self._support(min_support)
        self._built = build_diagram(self.context, least, max_concepts, jobs, progress)
        self.min_support, self._levels = least, []
        return self

    @property
    def diagram(self) -> Diagram:
        return self._built or join_levels(self.context, self.top.words, self._levels)

    @property
    def concept_count(self) -> int:
        return len(self.diagram.supports)

    @property
    def edge_count(self) -> int:
        return len(self.diagram.children)

    def __iter__(self) -> Iterator[Concept]:
        return iter(concepts_of(self.context, self.diagram.intents))

    def _support(self, given: int | str | None) -> int:
        return (
            self._own_support if given is None else support_count(given, len(self.context.matrix))
        )

    def _repr_svg_(self) -> str:
        """For notebooks: as much of the diagram, from the top, as is legible."""
        from latticedb.draw.picture import to_svg
        from latticedb.draw.sketch import sketch_overview

        return to_svg(sketch_overview(self.context, self.min_support))
