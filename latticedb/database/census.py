"""Who is in a concept. A synthetic copy is shown, and counted, as the example it was made from."""

from functools import lru_cache

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.errors import NotFoundError
from latticedb.fca.bitsets import unpack
from latticedb.fca.concept import Concept
from latticedb.fca.tally import class_counts
from latticedb.store.content import Content, Example


class Census:
    """`classes` are in order of name, and `codes` gives each object's place in them, or -1."""

    def __init__(self, content: Content) -> None:
        self._content = content
        examples = content.examples
        self._places = {example.name: at for at, example in enumerate(examples)}
        self._sources = np.array([self._places[e.source or e.name] for e in examples], np.int64)
        self.classes = sorted({e.label for e in examples if e.label is not None})
        codes: dict[str | None, int] = {name: code for code, name in enumerate(self.classes)}
        self.codes = np.array([codes.get(example.label, -1) for example in examples], np.int64)

    def example(self, name: str) -> Example:
        if name not in self._places:
            raise NotFoundError(f"There is no object named {name!r}.")
        return self._content.examples[self._places[name]]

    def members(self, concept: Concept) -> Ints:
        """The places of its examples."""
        [extent] = unpack(concept.context.extents(concept.words), len(self._sources))
        return np.flatnonzero(np.bincount(self._sources[extent]))

    def support(self, concept: Concept) -> int:
        return len(self.members(concept))

    def owners(self, concept: Concept) -> list[str]:
        """The examples that have its attributes and no others."""
        own = (concept.context.rows == concept.words).all(axis=1) & self._content.real
        return [concept.context.objects[at] for at in np.flatnonzero(own)]

    def varied(self, concept: Concept, count: int) -> list[Example]:
        """Some of its examples: one of each class, then a second of each, and so on."""
        members = self.members(concept)
        grouped = members[np.argsort(self.codes[members], kind="stable")]
        turns = np.arange(len(grouped)) - np.searchsorted(self.codes[grouped], self.codes[grouped])
        chosen = grouped[np.argsort(turns, kind="stable")[:count]]
        return [self._content.examples[at] for at in chosen]

    def shares(self, intent: Bitsets) -> list[tuple[str, float]]:
        """Its classes, largest first. The first is the store's `majority`, with its `purity`."""
        [counts] = class_counts(self._content.context, intent, self.codes, len(self.classes))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(self.classes[code], float(counts[code] / counts.sum())) for code in order]


@lru_cache(maxsize=1)
def census_of(content: Content) -> Census:
    return Census(content)
