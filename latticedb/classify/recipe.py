"""The recipe, which is a classifier's fitted pipeline, and the plugins that supply the methods.

A recipe is all that a classifier stores besides its examples: its settings, a *reader* that turns
rows or images into features (a feature extractor), and a *model* of those features. A *gallery* is
a classifier that has examples of its own, but borrows the reader and the model of another, its
*lender*.

A lattice's `Content` is all that defines it: its examples, their features, its formal context, and
the recipe as JSON.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, cached_property
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify import neighbours
from latticedb.classify.answering import Answerer
from latticedb.classify.labels import is_numeric
from latticedb.classify.model import Model, TrainingSet, class_weights
from latticedb.classify.readers import EncodedExamples, Reader
from latticedb.content import Content, Example, with_digest
from latticedb.errors import InputError
from latticedb.formats.samples import Rows, Samples
from latticedb.formats.values import Notation
from latticedb.messages import Progress
from latticedb.options import Method, MethodOptions, TrainOptions
from latticedb.scaling.columns import categorical_mask
from latticedb.scaling.scale import Scale
from latticedb.serialise import from_builtins, to_builtins

InputKind: TypeAlias = Literal["table", "symbols"]
"""What a classifier learns from: the rows of a table, or images of symbols."""

ModelT = TypeVar("ModelT", bound=Model)


@dataclass(frozen=True)
class Plugin(ABC, Generic[ModelT]):
    """One method for one kind of input: its reader, model and options, and how the model is run.

    `ExampleBasedPlugin` runs the models that consult their examples to answer. The model of rules
    does not, and has a subclass of its own in `tables`.
    """

    standalone: ClassVar[bool] = False
    """Whether the model answers without the examples. Its recipe is then stored with a checksum,
    so that it can be read alone, and even a gallery can be brought up to a new version."""

    model: type[ModelT]
    reader: type[Reader]
    options: type[MethodOptions]
    _: KW_ONLY
    distances: Callable[[TrainingSet, Floats], Floats] = neighbours.distances
    """The distances from one query to each object, for retrieving the nearest examples."""
    version: int = 1
    """Raising it has every stored classifier of this method refitted to its examples."""
    former: "Plugin[Any] | None" = None
    """The plugin for recipes of earlier versions. A gallery of images needs it for good, since it
    cannot be refitted.
    """
    incremental: bool = False
    """Whether fitting takes nothing from the examples, so that even classes come and go freely."""
    training_set: Callable[[TrainingSet, Any, Sequence[Example]], TrainingSet] | None = None
    """Adds the reader and the examples to a training set, for a model that needs them too."""

    def model_of(self, recipe: "Recipe") -> ModelT:
        """The model of a recipe of this plugin, with its exact type."""
        assert isinstance(recipe.model, self.model)
        return recipe.model

    @abstractmethod
    def fit(
        self, settings: "Settings", reader: Reader, encoded: EncodedExamples, progress: Progress
    ) -> ModelT:
        """Fit a model to the examples that this fitted reader has encoded."""

    @abstractmethod
    def answerer(
        self, recipe: "Recipe", content: Content | None, training: TrainingSet | None = None
    ) -> Answerer:
        """What answers queries. Only a `standalone` model can do without the content.

        `training` takes the place of the content's own training set, if the model consults one.
        """

    @abstractmethod
    def conditions(self, recipe: "Recipe") -> Scale:
        """The conditions on single features that the model tests."""

    @abstractmethod
    def admits(self, recipe: "Recipe", old: Content, new: Content, added: EncodedExamples) -> bool:
        """Whether the model needs no refit, now that the `added` examples made `new` of `old`."""

    def lent(self, lender: "Recipe", settings: "Settings", encoded: EncodedExamples) -> "Recipe":
        """The recipe of a gallery of these examples, which the lender's reader has encoded."""
        return replace(lender, settings=settings)

    def updated(self, recipe: "Recipe", encoded: EncodedExamples) -> ModelT:
        """The model with the same attributes, and with any statistics taken from these examples."""
        return self.model_of(recipe)

    def renamed(self, recipe: "Recipe", old: str, new: str) -> ModelT | None:
        """The model with the unused name `new` for the class `old`. None if that needs a refit."""
        return None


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
def _plugin(method: Method, kind: InputKind) -> Plugin[Model]:
    if (method, kind) not in _PLUGINS:
        raise InputError(f"The method {method} is for images. Use lattice or navigala.")
    make: Callable[[], Plugin[Model]] = resolve_name(_PLUGINS[method, kind])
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
    """The column that names each row."""
    label: str | None = None
    """The column that holds each row's class or number."""
    notation: Notation = field(default_factory=Notation)
    borrowed: bool = False
    """Whether it is a gallery, whose reader and model were fitted to its lender's examples."""
    additions: tuple[tuple[str, ...], ...] = ()
    """The names of the examples that each `add` brought, oldest first."""
    version: int = 1
    """The version of the plugin that fitted the reader and the model."""
    numeric: bool = False
    """Whether the labels are a number to predict (regression), rather than classes."""

    @classmethod
    def of(cls, samples: Samples, options: TrainOptions) -> Self:
        """The settings for training on these samples. Call `for_fitting` before fitting."""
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
    def plugin(self) -> Plugin[Model]:
        """The plugin that can read a recipe of this version."""
        newest = self._newest
        return newest.former if newest.former and self.version < newest.version else newest

    @property
    def method_options(self) -> MethodOptions:
        """The options that the plugin's reader and model are given."""
        return self.plugin.options.of(self.options)

    @property
    def outdated(self) -> bool:
        """Whether an earlier version fitted the classifier, and it can be brought up to date."""
        can_be_updated = not self.borrowed or self._newest.standalone
        return self.version < self._newest.version and can_be_updated

    def for_fitting(self) -> Self:
        """The settings with which to fit a new reader and model, by the newest plugin."""
        return replace(self, borrowed=False, version=self._newest.version)

    @property
    def _newest(self) -> Plugin[Model]:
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
        """The recipe that this JSON from a store describes."""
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
        """The recipe with other values for these fields of its settings."""
        return replace(self, settings=replace(self.settings, **settings))

    def content(self, examples: Sequence[Example], features: Floats) -> Content:
        """The content to store for these examples, with the model's attributes."""
        plugin = self.settings.plugin
        model = plugin.updated(self, EncodedExamples(tuple(examples), features))
        parts = {"reader": to_builtins(self.reader), "model": to_builtins(model)}
        stored = to_builtins(self.settings) | parts
        # Updating changes no attribute, and the old model has its conditions cached.
        return Content(
            tuple(examples),
            self.model.scale.attributes(self.reader.columns),
            self.model.scale.met(features),
            features,
            with_digest(stored) if plugin.standalone else stored,
            self.model.min_support or self.settings.options.min_support or 0,
        )

    def forgetting(self, old: Content, new: Content) -> Content | None:
        """`new`, with the reader rid of what only the removed examples of `old` brought to it.

        None if there was nothing of that kind. Nothing is refitted.
        """
        forgotten = self.reader.forget(self.settings.plugin.conditions(self), old, new)
        if forgotten is None:
            return None
        reader, encoded = forgotten
        return replace(self, reader=reader).content(*encoded)


_DECODED = WeakKeyDictionary[Content, Recipe]()


def not_a_classifier() -> InputError:
    return InputError("This lattice is not a classifier. Make one with `latticedb train`.")


_TRAINING_SETS = WeakKeyDictionary[Content, tuple[TrainingSet, list[str]]]()


def training_set_of(content: Content) -> tuple[TrainingSet, list[str]]:
    """What `labelled` gives for a classifier's own examples. It is made once for each content."""
    if content not in _TRAINING_SETS:
        recipe = Recipe.of(content)
        _TRAINING_SETS[content] = labelled(
            recipe.reader, content.examples, content.features, recipe.settings
        )
    return _TRAINING_SETS[content]


def labelled(
    reader: Reader, examples: Sequence[Example], features: Floats, settings: Settings | None = None
) -> tuple[TrainingSet, list[str]]:
    """The examples as a training set, and the name of each of its classes.

    Only with `settings` does the set have class weights, and whatever the plugin adds to it.
    """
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
