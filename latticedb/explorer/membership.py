"""The concept that the explorer shows, and the examples and classes in its extent."""

from collections.abc import Sequence

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.content import Content, Example
from latticedb.errors import NotFoundError
from latticedb.fca.bitsets import unpack
from latticedb.fca.concept import Concept, closure, own_object_indices
from latticedb.fca.context import class_counts


class Membership:
    """The examples in a concept's extent. As in `Database.concepts`, copies do not count."""

    def __init__(self, content: Content) -> None:
        self._content = content

    def example(self, name: str) -> Example:
        if name not in self._content.places:
            raise NotFoundError(f"There is no object named {name!r}.")
        return self._content.examples[self._content.places[name]]

    def members(self, concept: Concept) -> Ints:
        """The row numbers of the concept's examples."""
        return np.flatnonzero(self._extent(concept) & self._content.real)

    def support(self, concept: Concept) -> int:
        return len(self.members(concept))

    def owners(self, concept: Concept) -> list[str]:
        """The examples that have its attributes and no others."""
        own = self._own(concept) & self._content.real
        return [concept.context.objects[at] for at in np.flatnonzero(own)]

    def listed(self, concept: Concept, part: slice) -> list[Example]:
        """A slice of the concept's examples: its owners first, and the classes taking turns."""
        members = self.members(concept)
        codes = self._content.codes
        grouped = members[np.argsort(codes[members], kind="stable")]
        # An example's turn is its rank within its class.
        turns = np.arange(len(grouped)) - np.searchsorted(codes[grouped], codes[grouped])
        order = np.lexsort([turns, ~self._own(concept)[grouped]])
        return [self._content.examples[at] for at in grouped[order[part]]]

    def representatives(self, concept: Concept) -> list[str]:
        """An example's name for each of the concept's classes. A copy gives its original's."""
        content = self._content
        extent = np.flatnonzero(self._extent(concept))
        extent = extent[np.argsort(~content.real[extent], kind="stable")]
        _, firsts = np.unique(content.codes[extent], return_index=True)
        return [content.examples[at].name for at in content.sources[extent[firsts]]]

    def shares(self, intent: Bitsets) -> list[tuple[str, float]]:
        """Each class's share of the concept, largest first, as in `majority` and `purity`."""
        content = self._content
        [counts] = class_counts(content.context, intent, content.codes, len(content.classes))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(content.classes[code], float(counts[code] / counts.sum())) for code in order]

    def _extent(self, concept: Concept) -> Bools:
        """For each example, synthetic copies included, whether it is in the concept's extent."""
        return np.asarray(
            unpack(concept.context.extents(concept.words), len(self._content.real))[0]
        )

    def _own(self, concept: Concept) -> Bools:
        """For each example, whether it has exactly the concept's attributes."""
        own = np.zeros(len(self._content.examples), bool)
        own[own_object_indices(concept)] = True
        return own


def nearest_concept(content: Content, attributes: Sequence[str]) -> tuple[Concept, list[str]]:
    """The concept of those attributes that the lattice has, and the names that it lacks.

    A saved link may name attributes that have since gone.
    """
    known = set(content.context.attributes)
    missing = [name for name in attributes if name not in known]
    return closure(content.context, known.intersection(attributes)), missing
