"""Feature extraction by global shape descriptors, which the Navigala paper calls signatures.

A describer is a frozen dataclass that turns images into rows of features. It is fitted to the
examples, stored with the classifier, and then describes queries and added examples alike.

`SignatureDescriber` serves the method Navigala (Visani, Bertet and Ogier, 2011), and classifiers
stored by the first version of the default method. Both use it, so it lives below both packages.
`papers.bags`, `papers.staged` and `symbols.appearance` have the other describers. They cannot be
merged, because each method's stored lattice is built on its own describer's features.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Floats, Grey, Ints
from latticedb.errors import InputError
from latticedb.images.cleaning import bounded, cropped
from latticedb.images.examples import (
    MOST_ROWS,
    added_copy_counts,
    copy_counts,
    example_shapes,
    fair_share,
    ranks,
    with_copies,
)
from latticedb.images.projection import Projection
from latticedb.images.shapes import SIGNATURES, Shapes, Symmetry
from latticedb.images.symmetry import choose_symmetry
from latticedb.messages import Progress, silent
from latticedb.options import Rotation, SignatureOptions

# The number of images that pass through each stage of `describe` together.
_BATCH_SIZE = 32


class ExampleFeatures(NamedTuple):
    """The examples' features, then their copies'. Row i comes from example `sources[i]`."""

    features: Floats
    sources: Ints


class QueryFeatures(NamedTuple):
    """Queries' features. An `unfamiliarity` above 1 means unlike every class; a blank's is inf."""

    features: Floats
    unfamiliarity: Floats


@dataclass(frozen=True, eq=False)
class SignatureDescriber:
    """Cleans an image, takes its signatures and, by default, regresses them to class scores.

    `copies` is the largest number of synthetic copies that any example got.
    """

    signatures: tuple[str, ...]
    classes: tuple[str, ...]
    symmetry: Symmetry
    copies: int
    seed: int
    projection: Projection | None = None

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: SignatureOptions,
        progress: Progress = silent,
    ) -> tuple[Self, ExampleFeatures]:
        """Choose the symmetry, make copies and fit the projection. Return the features too."""
        names, classes = np.unique(labels, return_inverse=True)
        signatures = chosen_signatures(options)
        counts = copy_counts(classes, options.copies)
        shapes = example_shapes(images, signatures, progress)
        symmetry = choose_symmetry(shapes, labels, options)
        describer = cls(
            signatures, tuple(names.tolist()), symmetry, int(counts.max()), options.seed
        )
        shapes, sources = describer._with_copies(shapes, images, counts, progress)
        if not options.projection:
            return describer, ExampleFeatures(shapes.vectors(symmetry), sources)
        progress("Projecting", 0, None)
        return describer._projected(shapes, classes[sources], sources)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        if self.projection:
            return tuple(f"like {name}" for name in self.classes)
        sizes = ((name, end - start) for name, start, end in self.blocks)
        return tuple(f"{name} {number + 1}" for name, size in sizes for number in range(size))

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        """Each signature and where its features start and end, unless a projection mixed them."""
        if self.projection:
            return ()
        shapes = {name: Shapes.layout([name]) for name in self.signatures}
        # `Shapes.vectors` puts the invariants before the rings.
        names = sorted(shapes, key=lambda name: shapes[name].rings.size > 0)
        ends = np.cumsum([shapes[name].vectors(self.symmetry).size for name in names]).tolist()
        return tuple(zip(names, [0, *ends], ends, strict=False))

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""
        return signature_choices(self.signatures, self.symmetry)

    def describe(self, images: Iterable[Grey]) -> QueryFeatures:
        """The queries' features, each computed alone so that its batch cannot affect rounding."""
        blank = np.zeros(len(self.feature_names)), np.inf
        rows = list[tuple[Floats, float]]()
        stream = map(bounded, images)
        # One stage at a time keeps that stage's code and tables in the processor's cache.
        while block := [*islice(stream, _BATCH_SIZE)]:
            symbols = [*map(cropped, block)]
            shapes = [None if s is None else Shapes.of(s, self.signatures) for s in symbols]
            rows += [blank if shape is None else self._read(shape) for shape in shapes]
        features = np.reshape([row for row, _ in rows], (-1, len(self.feature_names)))
        return QueryFeatures(
            features, np.array([unfamiliarity for _, unfamiliarity in rows], float)
        )

    def describe_examples(self, images: Sequence[Grey]) -> ExampleFeatures:
        """The features of examples added after fitting, and of their copies."""
        shapes = example_shapes(images, self.signatures, silent)
        counts = added_copy_counts(np.full(len(images), self.copies))
        shapes, sources = self._with_copies(shapes, images, counts, silent)
        features = [self._read(shapes[row : row + 1])[0] for row in range(len(shapes))]
        return ExampleFeatures(np.array(features), sources)

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        """Whether these examples can join without a refit: each is familiar, as its own class."""
        if not self.projection:
            return True
        features, unfamiliarity = self.describe(images)
        guesses = [self.classes[best] for best in features.argmax(axis=1)]
        return guesses == list(labels) and bool(np.all(unfamiliarity <= 1))

    def _read(self, shape: Shapes) -> tuple[Floats, float]:
        if self.projection:
            return self.projection.read(shape)
        return shape.vectors(self.symmetry).ravel(), 0.0

    def _with_copies(
        self, shapes: Shapes, images: Sequence[Grey], counts: Ints, progress: Progress
    ) -> tuple[Shapes, Ints]:
        settings = self.signatures, self.seed, self.symmetry
        return with_copies(shapes, images, counts, settings, progress)

    def _projected(
        self, shapes: Shapes, classes: Ints, sources: Ints
    ) -> tuple[Self, ExampleFeatures]:
        """Fit the projection to at most `MOST_ROWS` rows, and give every row its class scores."""
        # If some rows must be left out, examples are kept in preference to copies. Later examples
        # are kept in preference to earlier ones, because users' corrections come last.
        by_preference = np.lexsort((-sources, ranks(sources)))
        sample = fair_share(classes[by_preference], MOST_ROWS)
        rows = np.sort(by_preference[sample])
        features = np.empty((len(shapes), len(self.classes)))
        projection, features[rows] = Projection.fit(
            shapes[rows], classes[rows], sources[rows], self.symmetry
        )
        for row in np.setdiff1d(np.arange(len(shapes)), rows):
            features[row], _ = projection.read(shapes[row : row + 1])
        return replace(self, projection=projection), ExampleFeatures(features, sources)


def signature_choices(signatures: Sequence[str], symmetry: Symmetry) -> list[str]:
    """The lines that tell a user which signatures and symmetry were chosen."""
    return [
        f"Signatures: {', '.join(signatures)}.",
        "Rotation: any. A turned symbol is the same symbol."
        if symmetry.turn
        else "Rotation: upright. A turned symbol is another symbol.",
        f"Mirroring: a mirrored symbol is {'the same' if symmetry.mirror else 'another'} symbol.",
    ]


def chosen_signatures(options: SignatureOptions) -> tuple[str, ...]:
    """The signatures that the options call for, in the order of `SIGNATURES`."""
    wanted = options.signatures
    if not wanted:
        wanted = options.DEFAULT_SIGNATURES
    # No other signature can see which way a symbol faces.
    if options.rotation is Rotation.UPRIGHT or options.mirror is False:
        wanted = (*wanted, "gradients")
    for name in wanted:
        if name not in SIGNATURES:
            offered = ", ".join(SIGNATURES)
            raise InputError(f"There is no signature {name!r}. Choose from: {offered}.")
    return tuple(name for name in SIGNATURES if name in wanted)
