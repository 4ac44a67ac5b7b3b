"""From images to bags of visual words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from latticedb.arrays import Floats, Grey, Ints
from latticedb.errors import InputError, LimitError
from latticedb.options import Rotation, TrainOptions
from latticedb.progress import Progress, silent
from latticedb.symbols.examples import copies_of, copy_counts, cropped_examples, fair_share
from latticedb.symbols.reader import Described, Reading
from latticedb.symbols.shapes import Symmetry
from latticedb.vision.cleaning import Ink
from latticedb.vision.descriptors import LocalDescriptor
from latticedb.vision.normalisation import cropped
from latticedb.vision.words import Vocabulary

MAX_WORDS = 5000

_VOCABULARY_IMAGES = 400
"""Only their descriptors are held in memory at once."""
_FAMILIAR_SHARE, _FAMILIAR_SLACK = 0.9, 1.1
_COPIES_OF_ADDED = 5


@dataclass(frozen=True, eq=False)
class BagReader:
    """An image is familiar if its descriptors lie, on average, within `reach` of their words."""

    descriptor: LocalDescriptor
    vocabulary: Vocabulary
    classes: tuple[str, ...]
    copies: int
    reach: float = 1.0

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: TrainOptions,
        progress: Progress = silent,
    ) -> tuple[Self, Described]:
        if not 2 <= options.words <= MAX_WORDS:
            raise LimitError(f"--words must be from 2 to {MAX_WORDS:,}, not {options.words:,}.")
        names, classes = np.unique(labels, return_inverse=True)
        turn, mirror = options.rotation is not Rotation.UPRIGHT, bool(options.mirror)
        descriptor = LocalDescriptor(options.descriptor, turn, mirror, abs(options.seed))
        copies = copy_counts(classes, options.copies)
        symbols, sources = _with_copies(
            cropped_examples(images, progress), copies, descriptor, progress
        )
        sample = {}
        chosen = fair_share(classes[sources], _VOCABULARY_IMAGES).tolist()
        for row in chosen:
            sample[row] = descriptor(symbols[row])
            progress("Learning words", len(sample), len(chosen))
        vocabulary = Vocabulary.fit(
            np.vstack(list(sample.values())), options.words, descriptor.seed
        )
        if not len(vocabulary):
            raise InputError("SIFT finds no keypoint in any example. Use --descriptor regions.")
        bags, errors = np.empty((len(symbols), len(vocabulary))), np.empty(len(symbols))
        for row, symbol in enumerate(symbols):
            bags[row], errors[row] = vocabulary.bag(
                sample[row] if row in sample else descriptor(symbol)
            )
            progress("Counting words", row + 1, len(symbols))
        reader = cls(descriptor, vocabulary, tuple(names.tolist()), int(copies.max()))
        return replace(reader, reach=_reach(errors)), Described(bags, sources)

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
            f"Vocabulary: {len(self.vocabulary)} words, from the descriptor {self.descriptor.kind}.",
            f"Rotation: {'any' if self.descriptor.turn else 'upright'}. "
            f"A mirrored symbol is {mirrored}.",
        ]

    def describe(self, images: Iterable[Grey]) -> Reading:
        return self._read(map(cropped, images))

    def describe_examples(self, images: Sequence[Grey]) -> Described:
        """The bags of examples added after fitting, and of their copies."""
        counts = np.full(len(images), min(self.copies, _COPIES_OF_ADDED))
        symbols, sources = _with_copies(
            cropped_examples(images, silent), counts, self.descriptor, silent
        )
        return Described(self._read(symbols).features, sources)

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        """Whether the vocabulary will do for these examples. A new class needs its own words."""
        return set(labels) <= set(self.classes) and max(self.describe(images).unfamiliarity) <= 1

    def _read(self, symbols: Iterable[Ink | None]) -> Reading:
        blank = np.zeros(len(self.vocabulary)), np.inf
        rows = [
            blank if each is None else self.vocabulary.bag(self.descriptor(each))
            for each in symbols
        ]
        bags = np.array([bag for bag, _ in rows]).reshape(-1, len(self.vocabulary))
        return Reading(bags, np.array([error for _, error in rows]) / self.reach)


def _with_copies(
    symbols: Sequence[Ink], counts: Ints, descriptor: LocalDescriptor, progress: Progress
) -> tuple[list[Ink], Ints]:
    """The symbols and then their copies, and the example that each comes from."""
    symmetry, copies = Symmetry(descriptor.turn, descriptor.mirror), list[Ink]()
    for source in np.flatnonzero(counts):
        copies += copies_of(symbols[source], counts[source], descriptor.seed, symmetry)
        progress("Making copies", len(copies), int(counts.sum()))
    examples = np.arange(len(symbols))
    return [*symbols, *copies], np.concatenate([examples, np.repeat(examples, counts)])


def _reach(errors: Floats) -> float:
    usual = np.quantile(errors[np.isfinite(errors)], _FAMILIAR_SHARE)
    # With fewer descriptors than words, every example fits the vocabulary exactly.
    return max(float(usual) * _FAMILIAR_SLACK, 0.1)
