"""All that a classifier keeps besides its examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify import neighbours
from latticedb.classify.methods.frequent import Frequent, bag_distances
from latticedb.classify.methods.iterative import Iterative
from latticedb.classify.methods.lattice import NavigateOrVote
from latticedb.classify.methods.navigala import Navigala
from latticedb.classify.model import Model, TrainingSet
from latticedb.classify.pictures import Describer, ImageReader
from latticedb.classify.readers import Reader
from latticedb.classify.rows import RowReader
from latticedb.content import Content, Example
from latticedb.errors import InputError
from latticedb.formats.values import Notation
from latticedb.images.bags import BagReader
from latticedb.images.features import StageReader, SymbolReader
from latticedb.options import Method, TrainOptions
from latticedb.scaling.columns import categorical_mask
from latticedb.serialise import from_builtins, to_builtins

# The one place in which a method is plugged in.


class Plugin(NamedTuple):
    model: type[Model]
    describer: type[Describer]
    takes_tables: bool = True
    distances: Callable[[TrainingSet, Floats], Floats] = neighbours.distances
    """From one query to each object, for retrieving the nearest examples."""


METHODS: dict[Method, Plugin] = {
    Method.LATTICE: Plugin(NavigateOrVote, SymbolReader),
    Method.NAVIGALA: Plugin(Navigala, SymbolReader),
    Method.ITERATIVE: Plugin(Iterative, StageReader, takes_tables=False),
    Method.FREQUENT: Plugin(Frequent, BagReader, distances=bag_distances),
}


@dataclass(frozen=True)
class Settings:
    """`id`, `label`, `columns` and `notation` describe a table, for reading more of its kind."""

    kind: Literal["table", "symbols"]
    method: Method
    options: TrainOptions
    id: str | None = None
    label: str | None = None
    columns: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    borrowed: bool = False
    """Whether the reader and the model were fitted to another lattice's examples."""
    additions: tuple[tuple[str, ...], ...] = ()
    """The names of the examples that each `add` brought, oldest first."""


@dataclass(frozen=True, eq=False)
class Recipe:
    settings: Settings
    reader: Reader
    model: Model

    @classmethod
    def of(cls, content: Content) -> Self:
        data = content.recipe
        if "model" not in data:
            raise InputError("This lattice is not a classifier. Make one with `latticedb train`.")
        settings = from_builtins(Settings, data)
        plugin = METHODS[settings.method]
        images: Any = ImageReader.__class_getitem__(plugin.describer)  # type: ignore[attr-defined]
        reader = from_builtins(
            RowReader if settings.kind == "table" else images, data.get("reader")
        )
        return cls(settings, reader, from_builtins(plugin.model, data["model"]))

    def changed(self, **settings: Any) -> Self:
        return replace(self, settings=replace(self.settings, **settings))

    def content(self, examples: Sequence[Example], features: Floats) -> Content:
        """These examples, scaled by this recipe."""
        parts = {"reader": to_builtins(self.reader), "model": to_builtins(self.model)}
        return Content(
            tuple(examples),
            self.model.scale.attributes(self.reader.columns),
            self.model.scale.met(features),
            features,
            to_builtins(self.settings) | parts,
            getattr(self.model, "min_support", None) or self.settings.options.min_support or 0,
        )


def labelled(
    reader: Reader, examples: Sequence[Example], features: Floats
) -> tuple[TrainingSet, list[str]]:
    """The examples as a method sees them, and the name of each class."""
    labels = sorted({str(example.label) for example in examples})
    numbers = {label: number for number, label in enumerate(labels)}
    classes = np.array([numbers[str(example.label)] for example in examples], np.int64)
    categorical = categorical_mask(reader.columns)
    return TrainingSet(features, classes, len(labels), categorical, reader.blocks), labels
