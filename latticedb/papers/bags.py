"""The bag-of-visual-words model (Sivic and Zisserman, 2003), for the Frequent Galois Lattice.

Local descriptors are clustered by k-means, and each cluster is a "word". An image's features are
how many of its descriptors are nearest to each word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from latticedb.arrays import Floats, Grey, Ints
from latticedb.errors import InputError, LimitError
from latticedb.images.cleaning import cropped
from latticedb.images.examples import (
    added_copy_counts,
    copies_of,
    copy_counts,
    cropped_example,
    fair_share,
    in_parallel,
    sources_of,
)
from latticedb.images.features import ExampleFeatures, QueryFeatures
from latticedb.images.shapes import Symmetry
from latticedb.messages import Progress, silent
from latticedb.options import FrequentImageOptions, Rotation
from latticedb.papers.descriptors import Descriptors, LocalDescriptor

# K-means sees at most this many descriptors for each word, which bounds the time to fit.
_SAMPLES_PER_WORD = 60
_KMEANS_ITERATIONS = 10
# Each word is a feature of every example and copy, so this bounds memory and storage.
MAX_WORDS = 5000

# The vocabulary is learnt from this many images, whose descriptors are all in memory at once.
_VOCABULARY_IMAGES = 400
# `BagDescriber.reach` is this quantile of the examples' quantisation errors.
_FAMILIAR_SHARE = 0.9
# It is widened by this factor, because new images fit the words a little worse than the examples.
_FAMILIAR_SLACK = 1.1
# A lower bound on the reach, as a distance between unit descriptors. It is needed because, with
# fewer descriptors than words, every example fits exactly.
_LEAST_REACH = 0.1


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The codebook. `centres` is words × values, and holds the k-means centroids."""

    centres: Descriptors

    @classmethod
    def fit(cls, descriptors: Descriptors, size: int, seed: int) -> Self:
        """`size` words, or as many as there are different descriptors."""
        rng = np.random.default_rng(seed)
        sample = descriptors[rng.permutation(len(descriptors))[: _SAMPLES_PER_WORD * size]]
        sample = np.unique(sample.round(4), axis=0)
        if len(sample) <= size:
            return cls(sample)
        from sklearn.cluster import KMeans

        kmeans = KMeans(
            size, init="random", n_init=1, max_iter=_KMEANS_ITERATIONS, random_state=seed % 2**32
        )
        # Threads add in any order, and the same seed must give the same words.
        with threadpool_limits(1):
            return cls(kmeans.fit(sample).cluster_centers_)

    def __len__(self) -> int:
        return len(self.centres)

    def bag(self, descriptors: Descriptors) -> tuple[Floats, float]:
        """Word counts, and the quantisation error: the mean distance to the nearest word."""
        if not len(descriptors):
            return np.zeros(len(self)), np.inf
        # The largest x·c - |c|²/2 marks the nearest centre c, without computing distances.
        closeness = descriptors @ self.centres.T - self._half_squares
        words = closeness.argmax(axis=1)
        error = np.linalg.norm(descriptors - self.centres[words], axis=1).mean()
        return np.bincount(words, minlength=len(self)).astype(np.float64), float(error)

    @cached_property
    def _half_squares(self) -> Descriptors:
        return np.asarray(np.square(self.centres).sum(axis=1) / 2)


@dataclass(frozen=True, eq=False)
class BagDescriber:
    """Turns images into word counts. One is familiar if its quantisation error is in `reach`."""

    descriptor: LocalDescriptor
    vocabulary: Vocabulary
    classes: tuple[str, ...]
    copies: int
    reach: float

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: FrequentImageOptions,
        progress: Progress = silent,
    ) -> tuple[Self, ExampleFeatures]:
        """Learn a vocabulary from a class-balanced sample, then count every example's words."""
        if not 2 <= options.words <= MAX_WORDS:
            raise LimitError(f"--words must be from 2 to {MAX_WORDS:,}, not {options.words:,}.")
        names, classes = np.unique(labels, return_inverse=True)
        turn = options.rotation is not Rotation.UPRIGHT
        mirror = bool(options.mirror)
        descriptor = LocalDescriptor(options.descriptor, turn, mirror, abs(options.seed))
        copies = copy_counts(classes, options.copies)
        sources = sources_of(copies)
        # How many images each example gives to the sample: itself first, and then its copies.
        image_counts = np.bincount(sources[fair_share(classes[sources], _VOCABULARY_IMAGES)])
        tasks = [
            (descriptor, images[at], at, count - 1)
            for at, count in enumerate(image_counts)
            if count
        ]
        sample = in_parallel(_descriptors, tasks, "Learning words", progress)
        vocabulary = Vocabulary.fit(np.vstack([*chain(*sample)]), options.words, descriptor.seed)
        if not len(vocabulary):
            raise InputError("SIFT finds no keypoint in any example. Use --descriptor regions.")
        bags, errors = _bags(descriptor, vocabulary, images, copies, progress)
        describer = cls(
            descriptor, vocabulary, tuple(names.tolist()), int(copies.max()), _reach(errors)
        )
        return describer, ExampleFeatures(bags, sources)

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(f"word {number + 1}" for number in range(len(self.vocabulary)))

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        return (("words", 0, len(self.vocabulary)),)

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""
        mirrored = "the same symbol" if self.descriptor.mirror else "another symbol"
        return [
            f"Vocabulary: {len(self.vocabulary)} words. Descriptor: {self.descriptor.kind}.",
            f"Rotation: {'any' if self.descriptor.turn else 'upright'}. "
            f"A mirrored symbol is {mirrored}.",
        ]

    def describe(self, images: Iterable[Grey]) -> QueryFeatures:
        blank = np.zeros(len(self.vocabulary)), np.inf
        rows = [
            blank if symbol is None else self.vocabulary.bag(self.descriptor(symbol))
            for symbol in map(cropped, images)
        ]
        bags = np.reshape([bag for bag, _ in rows], (-1, len(self.vocabulary)))
        return QueryFeatures(bags, np.array([error for _, error in rows]) / self.reach)

    def describe_examples(self, images: Sequence[Grey]) -> ExampleFeatures:
        """The bags of examples added after fitting, and of their copies."""
        copies = added_copy_counts(np.full(len(images), self.copies))
        bags, _ = _bags(self.descriptor, self.vocabulary, images, copies, silent)
        return ExampleFeatures(bags, sources_of(copies))

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        """Whether the vocabulary will do for these examples. A new class needs its own words."""
        familiar = self.describe(images).unfamiliarity <= 1
        return set(labels) <= set(self.classes) and bool(familiar.all())


def _bags(
    descriptor: LocalDescriptor,
    vocabulary: Vocabulary,
    images: Sequence[Grey],
    copies: Ints,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """The bags and their distances from the vocabulary, in the order of `sources_of`."""
    tasks = [(vocabulary, descriptor, image, at, copies[at]) for at, image in enumerate(images)]
    found = in_parallel(_example_bags, tasks, "Counting words", progress)
    rows = [own[0] for own in found] + [row for own in found for row in own[1:]]
    return np.array([bag for bag, _ in rows]), np.array([error for _, error in rows])


def _example_bags(
    vocabulary: Vocabulary, descriptor: LocalDescriptor, image: Grey, place: int, copies: int
) -> list[tuple[Floats, float]]:
    return [vocabulary.bag(each) for each in _descriptors(descriptor, image, place, copies)]


def _descriptors(
    descriptor: LocalDescriptor, image: Grey, place: int, copies: int
) -> list[Descriptors]:
    """The local descriptors of one example, and then those of each of its copies."""
    symbol = cropped_example(image, place + 1)
    symmetry = Symmetry(descriptor.turn, descriptor.mirror)
    return [*map(descriptor, [symbol, *copies_of(symbol, copies, descriptor.seed, symmetry)])]


def _reach(errors: Floats) -> float:
    usual = np.quantile(errors[np.isfinite(errors)], _FAMILIAR_SHARE)
    return max(float(usual) * _FAMILIAR_SLACK, _LEAST_REACH)
