"""Several signatures of an image, kept apart so that a method can turn from one to the next."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from latticedb.arrays import Floats, Grey, Ints
from latticedb.options import TrainOptions
from latticedb.progress import Progress, silent
from latticedb.symbols.reader import PAPER_SIGNATURES, Described, Reading, SymbolReader

DEFAULT_SIGNATURES = (*PAPER_SIGNATURES, "structural")

_MOST_PROBES = 500


@dataclass(frozen=True, eq=False)
class StageReader:
    """One reader for each signature, the most telling first. Their features stand side by side."""

    readers: tuple[SymbolReader, ...]

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: TrainOptions,
        progress: Progress = silent,
    ) -> tuple[Self, Described]:
        fitted = [
            SymbolReader.fit(images, labels, replace(options, signatures=(name,)), progress)
            for name in sorted(set(options.signatures or DEFAULT_SIGNATURES))
        ]
        classes = np.unique(labels, return_inverse=True)[1]
        fitted.sort(key=lambda pair: -_agreement(pair[1].features, classes[pair[1].sources]))
        return cls(tuple(reader for reader, _ in fitted)), _joined([each for _, each in fitted])

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(
            f"{name} by {_name(reader)}" if reader.projection else name
            for reader in self.readers
            for name in reader.feature_names
        )

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        ends = list(accumulate(len(reader.feature_names) for reader in self.readers))
        names = [_name(reader) for reader in self.readers]
        return tuple(zip(names, [0, *ends], ends, strict=False))

    def choices(self) -> list[str]:
        """What fitting chose, one line each. The strictest reader speaks for rotation."""
        strictest = min(self.readers, key=lambda reader: astuple(reader.symmetry))
        names = ", then ".join(name for name, _, _ in self.blocks)
        return [f"Signatures: {names}.", *strictest.choices()[1:]]

    def describe(self, images: Iterable[Grey]) -> Reading:
        """An image is as unfamiliar as the signatures find it on average."""
        features, unfamiliarity = [], []
        for image in images:
            readings = [reader.describe([image]) for reader in self.readers]
            features.append(np.hstack([each.features[0] for each in readings]))
            unfamiliarity.append(np.mean([each.unfamiliarity[0] for each in readings]))
        return Reading(np.reshape(features, (-1, self.blocks[-1][2])), np.array(unfamiliarity))

    def describe_examples(self, images: Sequence[Grey]) -> Described:
        return _joined([reader.describe_examples(images) for reader in self.readers])

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        return all(reader.recognises(images, labels) for reader in self.readers)


def _name(reader: SymbolReader) -> str:
    return " + ".join(reader.signatures)


def _agreement(features: Floats, classes: Ints) -> float:
    """How often an object's nearest other object is of its class."""
    probes = np.arange(0, len(classes), 1 + len(classes) // _MOST_PROBES)
    distances = cdist(features[probes], features)
    distances[np.arange(len(probes)), probes] = np.inf
    return float(np.mean(classes[distances.argmin(axis=1)] == classes[probes]))


def _joined(parts: Sequence[Described]) -> Described:
    """Every reader makes as many copies of each example, so that their rows line up."""
    return Described(np.hstack([part.features for part in parts]), parts[0].sources)
