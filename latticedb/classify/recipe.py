"""The recipe, which is all that a classifier stores besides its examples, and the plugins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify import neighbours
from latticedb.classify.answer import Answer
from latticedb.classify.labels import is_numeric
from latticedb.classify.model import Model, TrainingSet, class_weights
from latticedb.classify.readers import EncodedExamples, Reader
from latticedb.content import Content, Example, with_digest
from latticedb.errors import InputError
from latticedb.fca.lattice import Lattice
from latticedb.formats.samples import Rows, Samples
from latticedb.formats.values import Notation
from latticedb.messages import Progress, silent
from latticedb.options import Method, TrainOptions
from latticedb.scaling.columns import categorical_mask
from latticedb.serialise import from_builtins, to_builtins

InputKind: TypeAlias = Literal["table", "symbols"]


class Answering(Protocol):
    """An engine's classifier. The arguments are those of `Classifier.classify`."""

    def classify(
        self,
        samples: Samples,
        lattice: Lattice | None = None,
        *,
        explain: bool = False,
        top: int = 0,
        probabilities: bool = False,
        progress: Progress = silent,
    ) -> list[Answer]: ...


class Engine(Protocol):
    """What runs a model that answers by itself, without its examples.

    Such a model is no `Model`: of that protocol it has only `OPTIONS`, `min_support`, `choices`,
    and a `scale` with `attributes` and `met`. Whenever the examples change, it is `updated`.
    """

    def fit(
        self, settings: "Settings", reader: Reader, encoded: EncodedExamples, progress: Progress
    ) -> Any: ...

    def lent(self, lender: "Recipe", settings: "Settings", encoded: EncodedExamples) -> "Recipe":
        """The recipe of a gallery of these examples, which the lender's reader has encoded."""

    def updated(self, recipe: "Recipe", encoded: EncodedExamples) -> Any:
        """The model, with all that it says of its examples made true of these."""

    def renamed(self, recipe: "Recipe", old: str, new: str) -> Any:
        """The same model with another name for a class. No other class may have that name."""

    def admits(self, recipe: "Recipe", added: EncodedExamples, total: int) -> bool:
        """Whether the model need not be learnt again, now that there are `total` examples."""

    def classifier(self, recipe: "Recipe", content: Content | None) -> Answering: ...


class Plugin(NamedTuple):
    """One method for one kind of input: a reader that makes features, and a model of them."""

    model: type[Any]
    reader: type[Reader]
    distances: Callable[[TrainingSet, Floats], Floats] = neighbours.distances
    """From one query to each object, for retrieving the nearest examples."""
    version: int = 1
    """Raising it has every stored classifier of this method learnt again from its examples."""
    former: "Plugin | None" = None
    """The plugin for recipes of earlier versions. A gallery of images needs it for good, since it
    cannot be learnt again.
    """
    incremental: bool = False
    """Whether the model holds nothing of the examples, so that even classes come and go freely."""
    training_set: Callable[[TrainingSet, Any, Sequence[Example]], TrainingSet] | None = None
    """For a model that needs the reader and the examples besides their features."""
    engine: Engine | None = None

    @property
    def options(self) -> frozenset[str]:
        """The fields of `TrainOptions` that training heeds, besides the method and the seed."""
        return frozenset(self.reader.OPTIONS | self.model.OPTIONS)


# The methods are built on this package, so it knows them only by name. Each is imported when it is
# asked for, since some of their libraries are slow to load.
_PLUGINS: dict[tuple[Method, InputKind], str] = {
    (Method.LATTICE, "table"): "latticedb.tables.plugin:rules",
    (Method.LATTICE, "symbols"): "latticedb.symbols.plugin:likeness",
    (Method.NAVIGALA, "table"): "latticedb.papers.plugins:navigala_on_tables",
    (Method.NAVIGALA, "symbols"): "latticedb.papers.plugins:navigala_on_images",
    (Method.FREQUENT, "table"): "latticedb.papers.plugins:frequent_on_tables",
    (Method.FREQUENT, "symbols"): "latticedb.papers.plugins:frequent_on_images",
    (Method.ITERATIVE, "symbols"): "latticedb.papers.plugins:iterative_on_images",
}


@cache
def _plugin(method: Method, kind: InputKind) -> Plugin:
    if (method, kind) not in _PLUGINS:
        raise InputError(f"The method {method} is for images. Use lattice or navigala.")
    make: Callable[[], Plugin] = resolve_name(_PLUGINS[method, kind])
    return make()


@dataclass(frozen=True)
class Settings:
    """What a classifier was asked to learn, and how.

    `id`, `label` and `notation` describe the training table, so that later ones are read alike.
    """

    kind: InputKind
    method: Method
    options: TrainOptions
    id: str | None = None
    label: str | None = None
    notation: Notation = field(default_factory=Notation)
    borrowed: bool = False
    """Whether the reader and the model were fitted to another lattice's examples."""
    additions: tuple[tuple[str, ...], ...] = ()
    """The names of the examples that each `add` brought, oldest first."""
    version: int = 1
    """That of the plugin which fitted the reader and the model."""
    numeric: bool = False
    """Whether the labels are a number to predict, and no classes."""

    @classmethod
    def of(cls, samples: Samples, options: TrainOptions) -> Self:
        if not isinstance(samples, Rows):
            return cls("symbols", options.method, options)
        return cls(
            "table",
            options.method,
            options,
            id=samples.id_column,
            label=samples.label_column,
            notation=samples.notation,
            numeric=is_numeric(samples, options),
        )

    def lent_to(self, samples: Samples) -> Self:
        """The settings of a gallery of these samples that borrows this reader and model."""
        lent = replace(self, borrowed=True, additions=())
        if isinstance(samples, Rows):
            return replace(lent, id=samples.id_column, label=samples.label_column)
        return lent

    @property
    def plugin(self) -> Plugin:
        """The plugin that can read a recipe of this version."""
        newest = self._newest
        return newest.former if newest.former and self.version < newest.version else newest

    @property
    def outdated(self) -> bool:
        """Whether an earlier version fitted the classifier, and it can be learnt again."""
        can_be_learnt = not self.borrowed or self._newest.engine is not None
        return self.version < self._newest.version and can_be_learnt

    def for_fitting(self) -> Self:
        """The settings with which to fit a new reader and model, by the newest plugin."""
        return replace(self, borrowed=False, version=self._newest.version)

    @property
    def _newest(self) -> Plugin:
        return _plugin(self.method, self.kind)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How a classifier was trained, and what was fitted. A store keeps it as JSON."""

    settings: Settings
    reader: Reader
    model: Model

    @classmethod
    def of(cls, content: Content) -> "Recipe":
        """The content's recipe, which is decoded on first use and then cached."""
        if content not in _DECODED:
            _DECODED[content] = cls.decoded(content.recipe)
        return _DECODED[content]

    @classmethod
    def decoded(cls, data: dict[str, Any]) -> "Recipe":
        """From the JSON that a store keeps."""
        if "model" not in data:
            raise not_a_classifier()
        settings = from_builtins(Settings, data)
        reader = from_builtins(settings.plugin.reader, data.get("reader"))
        return cls(settings, reader, from_builtins(settings.plugin.model, data["model"]))

    @cached_property
    def notation(self) -> Notation:
        """How the cells of later tables are read. Images have none."""
        columns = self.reader.columns if self.settings.kind == "table" else ()
        return self.settings.notation.completed({one.name: one.categories for one in columns})

    def changed(self, **settings: Any) -> Self:
        return replace(self, settings=replace(self.settings, **settings))

    def content(self, examples: Sequence[Example], features: Floats) -> Content:
        """The content to store for these examples, with the model's attributes."""
        model = self.model
        if engine := self.settings.plugin.engine:
            model = engine.updated(self, EncodedExamples(tuple(examples), features))
        parts = {"reader": to_builtins(self.reader), "model": to_builtins(model)}
        stored = to_builtins(self.settings) | parts
        return Content(
            tuple(examples),
            self.model.scale.attributes(self.reader.columns),
            self.model.scale.met(features),
            features,
            with_digest(stored) if engine else stored,
            self.model.min_support or self.settings.options.min_support or 0,
        )


_DECODED = WeakKeyDictionary[Content, Recipe]()


def not_a_classifier() -> InputError:
    return InputError("This lattice is not a classifier. Make one with `latticedb train`.")


def labelled(
    reader: Reader, examples: Sequence[Example], features: Floats, settings: Settings | None = None
) -> tuple[TrainingSet, list[str]]:
    """The examples as a method sees them, and the name of each class."""
    labels = sorted({str(example.label) for example in examples})
    numbers = {label: number for number, label in enumerate(labels)}
    classes = np.array([numbers[str(example.label)] for example in examples], np.int64)
    categorical = categorical_mask(reader.columns)
    training = TrainingSet(features, classes, len(labels), categorical, reader.blocks)
    if settings:
        weights = class_weights(
            labels, classes, settings.options.balanced, settings.options.weights
        )
        training = replace(training, class_weights=weights, borrowed=settings.borrowed)
        if extended := settings.plugin.training_set:
            training = extended(training, reader, examples)
    return training, labels
