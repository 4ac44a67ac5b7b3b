"""A visual vocabulary: descriptors clustered by k-means, each cluster a word."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from latticedb.arrays import Floats
from latticedb.vision.descriptors import Descriptors

_SAMPLES_PER_WORD = 60
_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Vocabulary:
    centres: Descriptors

    @classmethod
    def fit(cls, descriptors: Descriptors, size: int, seed: int) -> Self:
        """`size` words, or as many as there are different descriptors."""
        rng = np.random.default_rng(seed)
        sample = descriptors[rng.permutation(len(descriptors))[: _SAMPLES_PER_WORD * size]]
        sample = np.unique(sample.round(4), axis=0)
        if len(sample) <= size:
            return cls(sample)
        kmeans = KMeans(size, init="random", n_init=1, max_iter=_ROUNDS, random_state=seed % 2**32)
        # Threads add in any order, and the same seed must give the same words.
        with threadpool_limits(1):
            return cls(kmeans.fit(sample).cluster_centers_)

    def __len__(self) -> int:
        return len(self.centres)

    def bag(self, descriptors: Descriptors) -> tuple[Floats, float]:
        """How often each word occurs, and the mean distance from a descriptor to its word."""
        if not len(descriptors):
            return np.zeros(len(self)), np.inf
        closeness = descriptors @ self.centres.T - self._half_squares
        words = closeness.argmax(axis=1)
        error = np.linalg.norm(descriptors - self.centres[words], axis=1).mean()
        return np.bincount(words, minlength=len(self)).astype(np.float64), float(error)

    @cached_property
    def _half_squares(self) -> Descriptors:
        return np.asarray(np.square(self.centres).sum(axis=1) / 2)
