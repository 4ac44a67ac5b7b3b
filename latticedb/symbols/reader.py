"""From images to the features that a lattice is built on."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from latticedb.arrays import Floats, Grey, Ints
from latticedb.errors import InputError
from latticedb.options import Method, Rotation, TrainOptions
from latticedb.progress import Progress, silent
from latticedb.symbols.projection import Projection, leads
from latticedb.symbols.shapes import Shapes, Symmetry
from latticedb.symbols.symmetry import choose_symmetry
from latticedb.vision.cleaning import Ink
from latticedb.vision.copies import synthetic_copy
from latticedb.vision.normalisation import cropped
from latticedb.vision.signatures import SIGNATURES

PAPER_SIGNATURES = ("radon", "zernike", "fourier-mellin")

_MOST_ROWS = 4000
_TRIAL_ROWS = 1200


class Described(NamedTuple):
    """The examples' features, then their copies'. Row i comes from example `sources[i]`."""

    features: Floats
    sources: Ints


class Reading(NamedTuple):
    """Queries' features. An `unfamiliarity` above 1 means unlike every class; a blank's is inf."""

    features: Floats
    unfamiliarity: Floats


@dataclass(frozen=True, eq=False)
class SymbolReader:
    """Cleans an image, takes its signatures and, unless told not to, projects them."""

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
        options: TrainOptions,
        progress: Progress = silent,
    ) -> tuple[Self, Described]:
        names, classes = np.unique(labels, return_inverse=True)
        signatures = _signatures(options)
        symbols = _symbols(images, progress)
        shapes = Shapes.joined([Shapes.of(symbol, signatures) for symbol in symbols])
        trial = _fair_share(classes, _TRIAL_ROWS)
        symmetry = choose_symmetry(shapes[trial], classes[trial], options)
        copies = _copy_counts(classes, options.copies)
        reader = cls(signatures, tuple(names.tolist()), symmetry, int(copies.max()), options.seed)
        shapes, sources = reader._with_copies(symbols, shapes, copies, progress)
        if not options.projection:
            return reader, Described(shapes.vectors(symmetry), sources)
        progress("Projecting", 0, None)
        rows = _fair_share(classes[sources], _MOST_ROWS)
        projection, scores = Projection.fit(
            shapes[rows], classes[sources[rows]], sources[rows], symmetry
        )
        features = np.empty((len(shapes), len(names)))
        features[rows] = leads(scores)
        reader = replace(reader, projection=projection)
        for row in np.setdiff1d(np.arange(len(shapes)), rows):
            features[row] = reader._read(shapes[row : row + 1])[0]
        return reader, Described(features, sources)

    @property
    def feature_names(self) -> tuple[str, ...]:
        if self.projection:
            return tuple(f"like {name}" for name in self.classes)
        return tuple(
            f"{name} {number + 1}"
            for name, start, end in self.blocks
            for number in range(end - start)
        )

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        """Each signature and where its features start and end, unless a projection mixed them."""
        if self.projection:
            return ()
        dot = np.pad(np.ones((4, 4), np.float32), 2)
        sizes = [Shapes.of(dot, [name]).vectors(self.symmetry).size for name in self.signatures]
        ends = np.cumsum(sizes).tolist()
        return tuple(zip(self.signatures, [0, *ends], ends, strict=False))

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""
        turned, mirrored = (
            "the same symbol" if same else "another symbol"
            for same in (self.symmetry.turn, self.symmetry.mirror)
        )
        return [
            f"Signatures: {', '.join(self.signatures)}.",
            f"Rotation: {'any' if self.symmetry.turn else 'upright'}. A turned symbol is {turned}.",
            f"Mirroring: a mirrored symbol is {mirrored}.",
        ]

    def describe(self, images: Iterable[Grey]) -> Reading:
        """Each image is read alone, so that no digit of its features depends on its batch."""
        width = len(self.feature_names)
        rows = [
            (np.zeros(width), np.inf)
            if symbol is None
            else self._read(Shapes.of(symbol, self.signatures))
            for symbol in map(cropped, images)
        ]
        features = np.array([row[0] for row in rows]).reshape(-1, width)
        return Reading(features, np.array([row[1] for row in rows], float))

    def describe_examples(self, images: Sequence[Grey]) -> Described:
        """The features of examples added after fitting, and of their copies."""
        symbols = _symbols(images, silent)
        shapes = Shapes.joined([Shapes.of(symbol, self.signatures) for symbol in symbols])
        copies = np.full(len(symbols), min(self.copies, 5))
        shapes, sources = self._with_copies(symbols, shapes, copies, silent)
        features = [self._read(shapes[row : row + 1])[0] for row in range(len(shapes))]
        return Described(np.array(features), sources)

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        """Whether these examples can join without a refit: each is familiar, as its own class."""
        if not self.projection:
            return True
        features, unfamiliarity = self.describe(images)
        guesses = [self.classes[best] for best in features.argmax(axis=1)]
        return guesses == list(labels) and bool(np.all(unfamiliarity <= 1))

    def _read(self, shape: Shapes) -> tuple[Floats, float]:
        if not self.projection:
            return shape.vectors(self.symmetry)[0], 0.0
        scores = self.projection.scores(shape)
        return leads(scores[None])[0], self.projection.least_score / max(scores.max(), 1e-3)

    def _with_copies(
        self, symbols: Sequence[Ink], shapes: Shapes, counts: Ints, progress: Progress
    ) -> tuple[Shapes, Ints]:
        parts, sources = [shapes], list(range(len(symbols)))
        for source in np.flatnonzero(counts).tolist():
            for copy in self._copies_of(symbols[source], counts[source]):
                parts.append(Shapes.of(copy, self.signatures))
                sources.append(source)
            progress("Making copies", len(parts) - 1, int(counts.sum()))
        return Shapes.joined(parts), np.array(sources)

    def _copies_of(self, symbol: Ink, count: int) -> Iterator[Ink]:
        # Seeded by the pixels, so that an example's copies do not depend on its place.
        rng = np.random.default_rng([abs(self.seed), zlib.crc32(symbol.tobytes())])
        for _ in range(count):
            image = synthetic_copy(
                symbol, rng, turn=self.symmetry.turn, mirror=self.symmetry.mirror
            )
            copy = cropped(image)
            yield symbol if copy is None else copy


def _signatures(options: TrainOptions) -> tuple[str, ...]:
    """The chosen signatures, in the registry's order."""
    default: tuple[str, ...] = (
        ("gradients",) if options.method is Method.LATTICE else PAPER_SIGNATURES
    )
    if options.rotation is Rotation.UPRIGHT or options.mirror is False:
        default = (*default, "gradients")
    wanted = options.signatures or default
    for name in wanted:
        if name not in SIGNATURES:
            raise InputError(
                f"There is no signature {name!r}. Choose from: {', '.join(SIGNATURES)}."
            )
    return tuple(name for name in SIGNATURES if name in wanted)


def _symbols(images: Sequence[Grey], progress: Progress) -> list[Ink]:
    symbols = []
    for number, symbol in enumerate(map(cropped, images), 1):
        if symbol is None:
            raise InputError(f"Example {number} is a blank image. Remove it and try again.")
        symbols.append(symbol)
        progress("Cleaning images", number, len(images))
    return symbols


def _copy_counts(classes: Ints, per_class: int | None) -> Ints:
    """How many copies each example gets. By default, small classes are topped up."""
    sizes = np.bincount(classes)
    full = np.clip(_MOST_ROWS // len(sizes), 6, 60)
    wanted = np.maximum(full - sizes, 0) if per_class is None else np.full_like(sizes, per_class)
    each, rest = np.divmod(wanted, sizes)
    return np.asarray(each[classes] + (_ranks(classes) < rest[classes]), np.int64)


def _ranks(classes: Ints) -> Ints:
    """Each row's place within its class."""
    order = np.argsort(classes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _fair_share(classes: Ints, most: int) -> Ints:
    """At most `most` rows, but some of every class."""
    return np.sort(np.argsort(_ranks(classes), kind="stable")[: max(most, classes.max() + 1)])
