"""Feature extraction for iterative recognition: several signatures side by side.

`iterative` goes on to another signature whenever one leaves doubt (Visani, Bertet and Ogier, 2011,
section 3.3.3). The paper does not say in which order. Here the signature that best separates the
training rows comes first.
"""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from latticedb.arrays import Grey, Ints
from latticedb.images.features import ExampleFeatures, QueryFeatures, SignatureDescriber
from latticedb.messages import Progress, silent
from latticedb.options import SignatureOptions

# At most this many rows are sampled to rank the signatures, since each is measured against all.
_MOST_SAMPLED_ROWS = 500


@dataclass(frozen=True, eq=False)
class StagedDescriber:
    """One describer for each signature, the best first, with their features concatenated.

    The field `readers` holds those describers. Its name is part of the stored format.
    """

    readers: tuple[SignatureDescriber, ...]

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: SignatureOptions,
        progress: Progress = silent,
    ) -> tuple[Self, ExampleFeatures]:
        fitted = [
            SignatureDescriber.fit(images, labels, replace(options, signatures=(name,)), progress)
            for name in sorted(set(options.signatures or options.DEFAULT_SIGNATURES))
        ]
        classes = np.unique(labels, return_inverse=True)[1]
        fitted.sort(key=lambda pair: -_neighbour_purity(pair[1], classes))
        describers = tuple(describer for describer, _ in fitted)
        return cls(describers), _joined([described for _, described in fitted])

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(
            f"{name} by {_name(describer)}" if describer.projection else name
            for describer in self.readers
            for name in describer.feature_names
        )

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        ends = list(accumulate(len(describer.feature_names) for describer in self.readers))
        names = [_name(describer) for describer in self.readers]
        return tuple(zip(names, [0, *ends], ends, strict=False))

    def choices(self) -> list[str]:
        """What fitting chose, one line each. The strictest signature's symmetry is reported."""
        strictest = min(self.readers, key=lambda describer: astuple(describer.symmetry))
        names = ", then ".join(name for name, _, _ in self.blocks)
        return [f"Signatures: {names}.", *strictest.choices()[1:]]

    def describe(self, images: Iterable[Grey]) -> QueryFeatures:
        """An image is as unfamiliar as the signatures find it on average."""
        features = []
        unfamiliarity = []
        for image in images:
            results = [describer.describe([image]) for describer in self.readers]
            features.append(np.hstack([each.features[0] for each in results]))
            unfamiliarity.append(np.mean([each.unfamiliarity[0] for each in results]))
        return QueryFeatures(
            np.reshape(features, (-1, self.blocks[-1][2])), np.array(unfamiliarity)
        )

    def describe_examples(self, images: Sequence[Grey]) -> ExampleFeatures:
        return _joined([describer.describe_examples(images) for describer in self.readers])

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        return all(describer.recognises(images, labels) for describer in self.readers)


def _name(describer: SignatureDescriber) -> str:
    return " + ".join(describer.signatures)


def _neighbour_purity(described: ExampleFeatures, example_classes: Ints) -> float:
    """The share of the rows whose nearest other row is of their own class.

    This only ranks signatures, and overstates the accuracy on new images: a row's neighbour may be
    a copy of the same example. Those copies are kept on purpose. With one example in each class, as
    in a legend, leaving them out would score every signature 0.
    """
    from scipy.spatial.distance import cdist

    classes = example_classes[described.sources]
    sample = np.arange(0, len(classes), 1 + len(classes) // _MOST_SAMPLED_ROWS)
    distances = cdist(described.features[sample], described.features)
    distances[np.arange(len(sample)), sample] = np.inf
    return float(np.mean(classes[distances.argmin(axis=1)] == classes[sample]))


def _joined(parts: Sequence[ExampleFeatures]) -> ExampleFeatures:
    """Every describer makes as many copies of each example, so that their rows line up."""
    return ExampleFeatures(np.hstack([part.features for part in parts]), parts[0].sources)
