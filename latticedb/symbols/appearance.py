"""The feature vector of the default method: a symbol's traits, its size and its signatures.

A row holds the traits, then the diameter, then the invariant signatures, then the flattened rings.
It depends on no other example. A query's row continues with the zoom and the pixels of its
`overlay.Thumbnail`. An example's thumbnail is not stored, but made from its image when needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from latticedb.arrays import Floats, Grey, Ints
from latticedb.images.cleaning import MAX_SIDE, Ink, as_ink, bounded, coverage, trimmed
from latticedb.images.examples import (
    added_copy_counts,
    copy_counts,
    in_parallel,
    with_copies,
)
from latticedb.images.features import (
    ExampleFeatures,
    QueryFeatures,
    chosen_signatures,
    signature_choices,
)
from latticedb.images.shapes import Shapes, Symmetry
from latticedb.images.symmetry import choose_symmetry
from latticedb.messages import Progress, silent
from latticedb.options import SymbolOptions, TrainOptions
from latticedb.symbols.overlay import SIDE, Thumbnail
from latticedb.symbols.traits import TRAITS, measure_traits

SIZE = len(TRAITS)
"""The place in a row of the symbol's diameter in pixels, after its traits. A blank's is NaN."""
# `bounded` may have halved a symbol that is larger, so all of those count as this size. It is half
# of the longest side that `bounded` returns, less an eighth for the margins.
_LARGEST_SIZE = MAX_SIDE // 2 * 7 // 8


@dataclass(frozen=True, eq=False)
class AppearanceDescriber:
    """Turns images into rows. Only the `symmetry` is learnt from the examples.

    `classes` is kept to tell a new class from a known one when examples are added.
    """

    signatures: tuple[str, ...]
    classes: tuple[str, ...]
    symmetry: Symmetry
    options: TrainOptions

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: SymbolOptions,
        progress: Progress = silent,
    ) -> tuple[Self, ExampleFeatures]:
        """Choose the symmetry, and describe the examples and their synthetic copies."""
        names, classes = np.unique(labels, return_inverse=True)
        signatures = chosen_signatures(options)
        self = cls(signatures, tuple(names.tolist()), Symmetry(True, True), options.as_stored())
        rows = self._rows(images, progress)
        self = replace(self, symmetry=self.symmetry_of(rows, labels))
        return self, self._with_copies(rows, images, copy_counts(classes, options.copies), progress)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        count = self._layout.invariants.size + self._layout.rings.size
        return *TRAITS, "size", *(f"signature {number + 1}" for number in range(count))

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        return ()

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""
        return signature_choices(self.signatures, self.symmetry)

    def describe(self, images: Iterable[Grey]) -> QueryFeatures:
        """One row for each query. Unfamiliarity is inf for a blank image and 0 for any other."""
        width = len(self.feature_names) + 1 + SIDE**2
        rows = []
        for image in images:
            symbol, size = _cropped_with_size(image)
            if symbol is None:
                rows.append(np.full(width, np.nan))
            else:
                thumbnail = Thumbnail.of(symbol)
                row = _row(symbol, size, self.signatures)
                rows.append(np.concatenate([row, [thumbnail.zoom], thumbnail.image.ravel()]))
        features = np.reshape(rows, (-1, width))
        return QueryFeatures(features, np.where(np.isnan(features[:, SIZE]), np.inf, 0))

    def extended(
        self, images: Sequence[Grey], labels: Sequence[str]
    ) -> tuple[Self, ExampleFeatures]:
        """Describe added examples. A new class gets as many copies as training would give it."""
        names = tuple(sorted({*self.classes, *labels}))
        classes = np.unique(labels, return_inverse=True)[1]
        counts = copy_counts(classes, self.options.copies, len(names))
        counts = np.where(np.isin(labels, self.classes), added_copy_counts(counts), counts)
        described = self._with_copies(self._rows(images, silent), images, counts, silent)
        return replace(self, classes=names), described

    def symmetry_of(self, rows: Floats, labels: Sequence[str]) -> Symmetry:
        """What these examples, without their copies, would choose."""
        return choose_symmetry(self.shapes(rows), labels, SymbolOptions.of(self.options))

    def shapes(self, rows: Floats) -> Shapes:
        """The signatures that these rows hold."""
        middle = SIZE + 1 + self._layout.invariants.size
        rings = rows[:, middle : len(self.feature_names)].astype(np.float32)
        shape = len(rows), *self._layout.rings.shape[1:]
        return Shapes(rings.reshape(shape), rows[:, SIZE + 1 : middle])

    def thumbnail(self, query: Floats) -> Thumbnail:
        """The thumbnail that a query's row ends with."""
        tail = query[len(self.feature_names) :]
        return Thumbnail(tail[1:].reshape(SIDE, SIDE).astype(np.float32), float(tail[0]))

    @cached_property
    def _layout(self) -> Shapes:
        return Shapes.layout(self.signatures)

    def _rows(self, images: Sequence[Grey], progress: Progress) -> Floats:
        tasks = [(image, self.signatures) for image in images]
        return np.array(in_parallel(_example_row, tasks, "Taking signatures", progress))

    def _with_copies(
        self, rows: Floats, images: Sequence[Grey], counts: Ints, progress: Progress
    ) -> ExampleFeatures:
        """A copy has its own signatures, but its example's traits and size."""
        settings = self.signatures, self.options.seed, self.symmetry
        shapes, sources = with_copies(self.shapes(rows), images, counts, settings, progress)
        return ExampleFeatures(np.hstack([rows[sources, : SIZE + 1], _flat(shapes)]), sources)


def _cropped_with_size(image: Grey) -> tuple[Ink | None, float]:
    """The result of `cleaning.cropped`, and the symbol's diameter in pixels before reduction."""
    covered = trimmed(coverage(bounded(image)))
    if (symbol := as_ink(covered)) is None:
        return None, np.nan
    outlines, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    _, radius = cv2.minEnclosingCircle(np.concatenate(outlines))
    # The circle passes through the centres of pixels, so the ink is one pixel wider.
    return symbol, min(2 * radius + 1, _LARGEST_SIZE)


def _example_row(image: Grey, signatures: Sequence[str]) -> Floats:
    symbol, size = _cropped_with_size(image)
    assert symbol is not None, "the reader refuses a blank example"
    return _row(symbol, size, signatures)


def _row(symbol: Ink, size: float, signatures: Sequence[str]) -> Floats:
    return np.concatenate([measure_traits(symbol), [size], _flat(Shapes.of(symbol, signatures))[0]])


def _flat(shapes: Shapes) -> Floats:
    return np.hstack([shapes.invariants, shapes.rings.reshape(len(shapes), -1)])
