"""Images of symbols as examples and as queries."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from latticedb.arrays import Grey
from latticedb.classify.readers import Learnt, Queries
from latticedb.content import Example
from latticedb.errors import InputError
from latticedb.formats.images import png_bytes, read_image
from latticedb.formats.samples import ImageSource, Pictures, Samples
from latticedb.images.cleaning import bounded, cropped
from latticedb.images.features import Described, Reading
from latticedb.messages import Progress, silent
from latticedb.options import TrainOptions
from latticedb.scaling.columns import Column

_BLANK = np.full((8, 8), 255, np.uint8)


class Describer(Protocol):
    """From pixels to features, as `SymbolReader` does it: a frozen dataclass of plain data."""

    @classmethod
    def fit(
        cls,
        images: Sequence[Grey],
        labels: Sequence[str],
        options: TrainOptions,
        progress: Progress = ...,
    ) -> tuple[Self, Described]: ...

    @property
    def feature_names(self) -> tuple[str, ...]: ...

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]: ...

    def choices(self) -> list[str]: ...

    def describe(self, images: Iterable[Grey]) -> Reading: ...

    def describe_examples(self, images: Sequence[Grey]) -> Described: ...

    def recognises(self, images: Sequence[Grey], labels: Sequence[str]) -> bool: ...


D = TypeVar("D", bound=Describer)


@dataclass(frozen=True, eq=False)
class ImageReader(Generic[D]):
    describer: D

    @classmethod
    def fit(
        cls, kind: type[D], pictures: Pictures, options: TrainOptions, progress: Progress
    ) -> tuple[Self, Learnt]:
        images = _examples(pictures, progress)
        describer, described = kind.fit(images, list(map(str, pictures.labels)), options, progress)
        return cls(describer), _learnt(pictures, images, described)

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(map(Column, self.describer.feature_names))

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        return self.describer.blocks

    def choices(self) -> list[str]:
        return self.describer.choices()

    def read(self, samples: Samples, progress: Progress) -> Queries:
        faults: dict[int, str] = {}
        prints: list[bytes] = []

        def images() -> Iterator[Grey]:
            for number, source in enumerate(_pictures(samples).images):
                try:
                    image = working_image(source)
                except InputError as error:
                    faults[number], image = str(error), _BLANK
                prints.append(fingerprint(image))
                yield image
                progress("Reading images", number + 1, len(samples.names))

        reading = self.describer.describe(images())
        return Queries(reading.features, faults, reading.unfamiliarity, prints)

    def learn(self, samples: Samples) -> tuple[Self, Learnt]:
        images = _examples(_pictures(samples), silent)
        return self, _learnt(samples, images, self.describer.describe_examples(images))

    def admits(self, examples: Sequence[Example]) -> bool:
        images = [read_image(example.raw) for example in examples]
        return self.describer.recognises(images, [str(example.label) for example in examples])

    def restore(self, examples: Sequence[Example]) -> Pictures:
        names, labels = tuple(e.name for e in examples), tuple(e.label for e in examples)
        return Pictures(names, labels, tuple(example.raw for example in examples))

    def fingerprints(self, examples: Sequence[Example]) -> list[bytes]:
        return [fingerprint(read_image(example.raw)) for example in examples]


def _pictures(samples: Samples) -> Pictures:
    if not isinstance(samples, Pictures):
        raise InputError("This classifier was trained on images. Give it images, not a table.")
    return samples


def _examples(pictures: Pictures, progress: Progress) -> list[Grey]:
    images = []
    for name, source in zip(pictures.names, pictures.images, strict=True):
        images.append(working_image(source))
        if cropped(images[-1]) is None:
            raise InputError(f"The example {name!r} is a blank image. Remove it and try again.")
        progress("Reading images", len(images), len(pictures.names))
    return images


def _learnt(samples: Samples, images: Sequence[Grey], described: Described) -> Learnt:
    real = zip(samples.names, samples.labels, images, strict=True)
    examples = [Example(name, label, raw=png_bytes(image)) for name, label, image in real]
    made = [0] * len(images)
    for source in described.sources[len(images) :].tolist():
        made[source] += 1
        name = samples.names[source]
        examples.append(Example(f"{name} (copy {made[source]})", samples.labels[source], name))
    return Learnt(tuple(examples), described.features)


def fingerprint(image: Grey) -> bytes:
    return blake2b(f"{image.shape}".encode() + image.tobytes(), digest_size=16).digest()


def working_image(source: ImageSource) -> Grey:
    """The pixels that are described, and that an example keeps."""
    return bounded(read_image(source))
