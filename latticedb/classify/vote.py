"""The vote of many seeded random walks, each to a pure extent."""

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.classify.model import Known
from latticedb.classify.walks import Walk, walk

# Small tables get more walks: they cost little there, and steady the vote.
_LEAST_WALKS, _MOST_WALKS, _OBJECT_WALKS = 100, 400, 200_000


class Vote:
    """The walks of some queries. `shares` is queries × classes."""

    def __init__(self, known: Known, queries: Floats, seed: int) -> None:
        self._known, self._queries, self._seed = known, np.ascontiguousarray(queries.T), seed
        self._walks = int(np.clip(_OBJECT_WALKS // len(known.classes), _LEAST_WALKS, _MOST_WALKS))
        self._votes = np.zeros((len(queries), known.class_count))
        # The size of the extent in which each walk ended, and its class.
        self._sizes, self._classes = np.empty((2, self._walks, len(queries)), np.int32)
        for number in range(self._walks if len(queries) else 0):
            found = self._walk(number, self._queries)
            self._votes += found.shares
            self._sizes[number] = found.ends - found.starts
            self._classes[number] = found.shares.argmax(axis=1)
        # Random cuts scatter votes over classes that are never right; squaring corrects for it.
        squares = self._votes**2
        self.shares: Floats = squares / squares.sum(axis=1, keepdims=True)

    def summary(self, query: int) -> str:
        second, first = np.sort(np.append(self._votes[query], 0))[-2:]
        return f"a vote of {self._walks} random walks, {first:.0f} to {second:.0f}"

    def widest_extent(self, query: int) -> Ints:
        """The objects at the end of the walk, among those that won, that ends with the most."""
        agreeing = self._classes[:, query] == self.shares[query].argmax()
        number = int(np.argmax(self._sizes[:, query] * agreeing))
        found = self._walk(number, self._queries[:, query : query + 1].copy())
        return np.sort(found.objects[found.starts[0] : found.ends[0]])

    def _walk(self, number: int, queries: Floats) -> Walk:
        return walk(self._known, queries, self._seed, number, tries=round(len(queries) ** 0.5))
