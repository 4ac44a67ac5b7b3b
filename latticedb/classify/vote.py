"""The vote of many seeded random walks, each to a pure extent."""

import numpy as np

from latticedb.arrays import Floats, Ints
from latticedb.classify.model import Known
from latticedb.classify.walks import Walk, walk

# Small tables get more walks: they cost little there, and steady the vote.
_LEAST_WALKS, _MOST_WALKS, _OBJECT_WALKS = 100, 400, 200_000
# Where classes overlap, a walk's last steps only chase single examples.
_DAMPING_BY_NOISE = 30.0


class Vote:
    """The walks of some queries. `shares` is queries × classes; `noise` is `class_noise`'s."""

    def __init__(self, known: Known, queries: Floats, seed: int, noise: float) -> None:
        self._known, self._queries, self._seed = known, np.ascontiguousarray(queries.T), seed
        self._damping = _DAMPING_BY_NOISE * noise
        self._most_tries = max(1, 2 * round(np.count_nonzero(known.weights) ** 0.5) - 1)
        self._walks = int(np.clip(_OBJECT_WALKS // len(known.classes), _LEAST_WALKS, _MOST_WALKS))
        self._votes = np.zeros((len(queries), known.class_count))
        # The class that each walk favours, and on how much evidence.
        self._classes = np.empty((self._walks, len(queries)), np.int16)
        self._strengths = np.empty((self._walks, len(queries)), np.float32)
        for number in range(self._walks if len(queries) else 0):
            found = self._walk(number, self._queries)
            self._votes += found.shares
            self._classes[number] = best = found.shares.argmax(axis=1)
            shares = found.shares[np.arange(len(queries)), best]
            self._strengths[number] = shares * found.sizes / (found.sizes + 1)
        # Where classes lie apart, random cuts scatter votes over some that are never right.
        sharpened = self._votes ** (2 - 2 * noise)
        self.shares: Floats = sharpened / sharpened.sum(axis=1, keepdims=True)

    def summary(self, query: int) -> str:
        second, first = np.sort(np.append(self._votes[query], 0))[-2:]
        return f"a vote of {self._walks} random walks ({first:.0f} to {second:.0f})"

    def strongest_extent(self, query: int) -> Ints:
        """The extent that speaks most for the winner, on the walk that does."""
        winner = self.shares[query].argmax()
        number = int(np.argmax(self._strengths[:, query] * (self._classes[:, query] == winner)))
        found = self._walk(number, self._queries[:, query : query + 1].copy())
        agreeing = np.cumsum(np.append(0, self._known.classes[found.objects] == winner))
        starts, ends = found.spans.T
        best = np.argmax((agreeing[ends] - agreeing[starts]) / (ends - starts + 1))
        return np.sort(found.objects[starts[best] : ends[best]])

    def _walk(self, number: int, queries: Floats) -> Walk:
        """Walks range from blind to choosy, about √features tries, and so err in different ways."""
        tries = 1 + number % self._most_tries
        return walk(self._known, queries, self._seed, number, tries, self._damping)
