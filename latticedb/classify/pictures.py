"""The reader of images, which turns pictures of symbols into examples and queries."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Protocol, Self, get_type_hints

import numpy as np

from latticedb.arrays import Floats, Grey
from latticedb.classify.model import Trace, TrainingSet
from latticedb.classify.neighbours import distance_test
from latticedb.classify.readers import (
    UNLIKE_EVERY_EXAMPLE,
    EncodedExamples,
    EncodedQueries,
    Unfamiliarity,
)
from latticedb.content import Content, Example
from latticedb.errors import InputError
from latticedb.formats.images import png_bytes, png_notes, read_colours, read_image
from latticedb.formats.samples import ImageSource, Pictures, Samples
from latticedb.images.cleaning import bounded, cropped
from latticedb.images.examples import check_copies
from latticedb.images.features import ExampleFeatures, SignatureDescriber
from latticedb.messages import Progress, silent
from latticedb.options import ImageOptions
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Scale

# Stands in for an image that cannot be read, so that the rows of a batch stay in step.
_BLANK = np.full((8, 8), 255, np.uint8)


class Describer(Protocol):
    """A feature extractor for images."""

    @property
    def feature_names(self) -> Sequence[str]: ...

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        """Each signature's name, and where its features start and end."""

    def choices(self) -> list[str]:
        """What fitting chose, one line each."""

    def describe(self, images: Iterable[Grey]) -> tuple[Floats, Floats]:
        """Each image's features, and how unlike every example it is."""


class FittedDescriber(Describer, Protocol):
    """A describer that was fitted to all the examples together."""

    def describe_examples(self, images: Sequence[Grey]) -> ExampleFeatures: ...

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool:
        """Whether it serves these new examples without being fitted again."""


@dataclass(frozen=True, eq=False)
class ImageReader:
    """The `Reader` of images: it opens files and keeps examples, and its describer reads pixels.

    Each subclass narrows `describer` to one type, which is the one that is fitted and loaded.
    """

    describer: Describer

    @classmethod
    def fit(
        cls, samples: Samples, options: ImageOptions, progress: Progress
    ) -> tuple[Self, EncodedExamples]:
        images = example_images(as_pictures(samples), progress)
        labels = list(map(str, samples.labels))
        describer_type = get_type_hints(cls)["describer"]
        describer, described = describer_type.fit(images, labels, options, progress)
        return cls(describer), encoded_examples(samples, images, described)

    @staticmethod
    def check_class_count(options: ImageOptions, count: int) -> None:
        check_copies(options.copies, count)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(map(Column, self.describer.feature_names))

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        return self.describer.blocks

    def choices(self) -> list[str]:
        return self.describer.choices()

    def read(self, samples: Samples, progress: Progress) -> EncodedQueries:
        faults: dict[int, str] = {}
        fingerprints: list[bytes] = []

        def images() -> Iterator[Grey]:
            for number, source in enumerate(as_pictures(samples).images):
                try:
                    image = working_image(source)
                except InputError as error:
                    faults[number] = str(error)
                    image = _BLANK
                fingerprints.append(fingerprint(image))
                yield image
                progress("Reading images", number + 1, len(samples.names))

        features, unfamiliarity = self.describer.describe(images())
        return EncodedQueries(features, faults, unfamiliarity, fingerprints)

    def rule(
        self,
        training: TrainingSet,
        scale: Scale,
        labels: Sequence[str],
        query: Floats,
        trace: Trace,
        class_number: int,
    ) -> None:
        """Conditions on signatures would tell a user nothing."""

    def restore(self, examples: Sequence[Example]) -> Pictures:
        names = tuple(example.name for example in examples)
        labels = tuple(example.label for example in examples)
        return Pictures(names, labels, tuple(example.raw for example in examples))

    def fingerprints(self, examples: Sequence[Example]) -> list[bytes]:
        return [fingerprint(read_image(example.raw)) for example in examples]


@dataclass(frozen=True, eq=False)
class FittedReader(ImageReader):
    """A reader whose describer was fitted to all the examples together."""

    describer: FittedDescriber

    def unfamiliarity(self, training: TrainingSet, borrowed: bool) -> Unfamiliarity:
        # A borrowed describer knows other classes than these, so its own measure will not do.
        return distance_test(training) if borrowed else describers_unfamiliarity

    def why_unknown(self, training: TrainingSet, query: Floats) -> str:
        return UNLIKE_EVERY_EXAMPLE

    def learn(self, samples: Samples) -> tuple[Self, EncodedExamples]:
        images = example_images(as_pictures(samples), silent)
        return self, encoded_examples(samples, images, self.describer.describe_examples(images))

    def admits(self, examples: Sequence[Example]) -> bool:
        images = [read_image(example.raw) for example in examples]
        return self.describer.recognises(images, [str(example.label) for example in examples])

    def remembers(self, old: Content, new: Content) -> bool:
        """Always true, since every image had a part in choosing the features."""
        return True

    def forget(self, scale: Scale, old: Content, new: Content) -> None:
        """A borrowed describer takes nothing from a gallery's images."""


@dataclass(frozen=True, eq=False)
class SignatureReader(FittedReader):
    """Reads images as signatures, for Navigala."""

    describer: SignatureDescriber


def working_image(source: ImageSource) -> Grey:
    """The pixels that are described, and that an example keeps."""
    return bounded(read_image(source))


def fingerprint(image: Grey) -> bytes:
    """A hash that is the same for images with the same size and pixels."""
    return blake2b(f"{image.shape}".encode() + image.tobytes(), digest_size=16).digest()


def describers_unfamiliarity(queries: Floats, scores: Floats) -> Floats:
    """The novelty test that takes the describer's own score as it is."""
    return scores


def as_pictures(samples: Samples) -> Pictures:
    """The samples, which must be images."""
    if not isinstance(samples, Pictures):
        raise InputError("This classifier was trained on images. Give it images, not a table.")
    return samples


def example_images(pictures: Pictures, progress: Progress) -> list[Grey]:
    """The working image of each example. A blank one is refused."""
    images = []
    for name, source in zip(pictures.names, pictures.images, strict=True):
        images.append(working_image(source))
        if cropped(images[-1]) is None:
            raise InputError(f"The example {name!r} is a blank image. Remove it and try again.")
        progress("Reading images", len(images), len(pictures.names))
    return images


def _stored(source: ImageSource, working: Grey) -> bytes:
    """The PNG that an example keeps: in colour, which spotting uses, unless it was reduced."""
    colours = read_colours(source)
    return png_bytes(colours if colours.shape[:2] == working.shape else working, png_notes(source))


def encoded_examples(
    samples: Samples, images: Sequence[Grey], described: ExampleFeatures
) -> EncodedExamples:
    """An example for each sample, followed by one for each synthetic copy in `described`."""
    raws = map(_stored, as_pictures(samples).images, images)
    real = zip(samples.names, samples.labels, raws, strict=True)
    examples = [Example(name, label, raw=raw) for name, label, raw in real]
    copies_made = [0] * len(images)
    for source in described.sources[len(images) :].tolist():
        copies_made[source] += 1
        name = samples.names[source]
        examples.append(
            Example(f"{name} (copy {copies_made[source]})", samples.labels[source], name)
        )
    return EncodedExamples(tuple(examples), described.features)
