"""Who is in a concept. A synthetic copy is shown, and counted, as the example it was made from."""

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.errors import NotFoundError
from latticedb.fca.bitsets import unpack
from latticedb.fca.concept import Concept
from latticedb.fca.tally import class_counts
from latticedb.store.content import Content, Example


class Census:
    def __init__(self, content: Content) -> None:
        self._content = content

    def example(self, name: str) -> Example:
        if name not in self._content.places:
            raise NotFoundError(f"There is no object named {name!r}.")
        return self._content.examples[self._content.places[name]]

    def members(self, concept: Concept) -> Ints:
        """The places of its examples."""
        [extent] = unpack(concept.context.extents(concept.words), len(self._content.sources))
        return np.flatnonzero(np.bincount(self._content.sources[extent]))

    def support(self, concept: Concept) -> int:
        return len(self.members(concept))

    def owners(self, concept: Concept) -> list[str]:
        """The examples that have its attributes and no others."""
        own = (concept.context.rows == concept.words).all(axis=1) & self._content.real
        return [concept.context.objects[at] for at in np.flatnonzero(own)]

    def varied(self, concept: Concept, count: int) -> list[Example]:
        """Some of its examples: one of each class, then a second of each, and so on."""
        members, codes = self.members(concept), self._content.codes
        grouped = members[np.argsort(codes[members], kind="stable")]
        turns = np.arange(len(grouped)) - np.searchsorted(codes[grouped], codes[grouped])
        chosen = grouped[np.argsort(turns, kind="stable")[:count]]
        return [self._content.examples[at] for at in chosen]

    def shares(self, intent: Bitsets) -> list[tuple[str, float]]:
        """Its classes, largest first. The first is the store's `majority`, with its `purity`."""
        content = self._content
        [counts] = class_counts(content.context, intent, content.codes, len(content.classes))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(content.classes[code], float(counts[code] / counts.sum())) for code in order]
