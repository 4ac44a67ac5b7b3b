"""From labelled samples to a lattice's content, and examples into it and out of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify.model import TrainingSet
from latticedb.classify.pictures import Describer, ImageReader
from latticedb.classify.readers import Reader
from latticedb.classify.recipe import METHODS, Recipe, Settings, labelled
from latticedb.classify.rows import RowReader, Table
from latticedb.content import Content, Example
from latticedb.errors import InputError, LimitError
from latticedb.fca.bitsets import distinct
from latticedb.formats.limits import MAX_OBJECTS
from latticedb.formats.samples import Rows, Samples
from latticedb.formats.values import Notation
from latticedb.images.examples import check_copies
from latticedb.messages import Progress, silent
from latticedb.options import TrainOptions

MAX_CLASSES = 1000


class Extension(NamedTuple):
    """Changed content, and whether its reader and model were learnt again."""

    content: Content
    refitted: bool


def train(
    samples: Samples,
    options: TrainOptions,
    progress: Progress = silent,
    scales_from: Content | None = None,
) -> Content:
    """With `scales_from` the samples are a gallery, described and cut as that lattice's are."""
    check_labels(samples)
    if not 0 <= (options.min_support or 0) <= MAX_OBJECTS:
        raise InputError(
            f"The minimum support is a number of examples, not {options.min_support:,}."
        )
    settings = Settings("symbols", options.method, options)
    if scales_from is not None:
        generic = Recipe.of(scales_from)
        settings = replace(generic.settings, borrowed=True, additions=())
    if isinstance(samples, Rows):
        settings = replace(settings, kind="table", id=samples.id_column, label=samples.label_column)
        if scales_from is None:
            settings = replace(settings, notation=Notation.of(samples.frame))
    if scales_from is None:
        if not isinstance(samples, Rows):
            check_copies(options.copies, len(set(samples.labels)))
        return _fit(samples, settings, progress)
    reader, learnt = generic.reader.learn(samples)
    return Recipe(settings, reader, generic.model).content(*learnt)


@dataclass
class Change:
    """Examples to add, if any. Applied again to a newer revision, it reuses its refit if it can."""

    samples: Samples | None = None
    progress: Progress = silent
    _refit: tuple[Content, Sequence[str]] | None = None
    """The last refit, and the names that the samples have in it."""

    def apply(self, content: Content, removed: Sequence[str], names: Sequence[str]) -> Extension:
        """The content less the examples `removed`, plus the samples under `names`.

        It is learnt again if the recipe would keep something of a removed example, or if its
        scales do not separate a new one from the other classes.
        """
        new, fits = _without(content, removed), True
        if self.samples is not None:
            check_labels(self.samples)
            _check_new_classes(new, self.samples)
            new, fits = _appended(new, replace(self.samples, names=tuple(names)))
        if not new.examples:
            raise InputError(
                "A classifier needs an example. To be rid of it, use `latticedb drop`."
            )
        recipe = Recipe.of(new)
        if fits and recipe.settings.borrowed:
            return Extension(_without_lost_categories(recipe, content, new), refitted=False)
        if fits and not (removed and _remembers(recipe, content, new)):
            return Extension(new, refitted=False)
        settings = replace(recipe.settings, borrowed=False)
        examples = new.without_copies().examples
        fitted = self._carried(examples, settings, names) or _fit(
            recipe.reader.restore(examples), settings, self.progress
        )
        self._refit = fitted, names
        return Extension(fitted, refitted=True)

    def _carried(
        self, examples: Sequence[Example], settings: Settings, names: Sequence[str]
    ) -> Content | None:
        """The last refit plus the examples that it lacks, if it has no others and these fit."""
        if self._refit is None:
            return None
        fitted, former_names = self._refit
        recipe = Recipe.of(fitted)
        # Numbered rows give way to those that took their numbers meanwhile.
        renamed = dict(zip(former_names, names, strict=True))
        own = tuple(
            replace(e, name=renamed[e.name]) if e.name in renamed else e for e in fitted.examples
        )
        fitted = replace(fitted, examples=own)
        learnt = set(fitted.without_copies().examples)
        alike = replace(recipe.settings, additions=settings.additions) == settings
        if not alike or not learnt <= set(examples):
            return None
        if more := [example for example in examples if example not in learnt]:
            fitted, fits = _appended(fitted, recipe.reader.restore(more))
            if not fits:
                return None
        recipe = replace(Recipe.of(fitted), settings=settings)
        return recipe.content(fitted.examples, fitted.features)


def extend(content: Content, samples: Samples, progress: Progress = silent) -> Extension:
    return Change(samples, progress).apply(content, (), samples.names)


def choices(content: Content) -> list[str]:
    """What training chose, one line each."""
    recipe = Recipe.of(content)
    borrowed = ["The method, the features and the cuts are those of another lattice:"]
    return borrowed * recipe.settings.borrowed + recipe.reader.choices() + recipe.model.choices()


def _without(content: Content, names: Sequence[str]) -> Content:
    if not names:
        return content
    rest, recipe = content.without(names), Recipe.of(content)
    kept = (tuple(n for n in added if n in rest.places) for added in recipe.settings.additions)
    recipe = recipe.changed(additions=tuple(filter(None, kept)))
    return recipe.content(rest.examples, rest.features)


def _appended(content: Content, samples: Samples) -> tuple[Content, bool]:
    """The samples under the present scales, and whether those do them justice."""
    recipe = Recipe.of(content)
    reader, learnt = recipe.reader.learn(samples)
    additions = (*recipe.settings.additions, samples.names)
    recipe = replace(recipe, reader=reader).changed(additions=additions)
    examples = content.examples + learnt.examples
    grown = recipe.content(examples, np.vstack([content.features, learnt.features]))
    fits = recipe.settings.borrowed or reader.admits(learnt.examples[: len(samples.names)])
    known, _ = labelled(reader, examples, grown.features)
    return grown, fits and _still_separates(grown, known, len(content.examples))


def _remembers(recipe: Recipe, old: Content, new: Content) -> bool:
    """Whether the recipe may hold something that only the removed examples had.

    Every image shapes the features. A row's value can be a category, or be read off a cut.
    """
    if recipe.settings.kind == "symbols" or set(old.classes) - set(new.classes):
        return True
    return any(len(_lost_values(old, new, at)) for at in range(old.features.shape[1]))


def _lost_values(old: Content, new: Content, feature: int) -> Floats:
    lost = np.setdiff1d(old.features[:, feature], new.features[:, feature])
    return np.asarray(lost[~np.isnan(lost)])


def _without_lost_categories(recipe: Recipe, old: Content, new: Content) -> Content:
    """For a gallery. Categories up to the last that a cut names are the lender's, and stay."""
    scale, columns = recipe.model.scale, list(recipe.reader.columns)
    for at, column in enumerate(columns):
        if column.categories is not None:
            lost = _lost_values(old, new, at)
            own = set(lost[lost > scale.highs[scale.features == at].max(initial=-1)].tolist())
            kept = (name for code, name in enumerate(column.categories) if code not in own)
            columns[at] = replace(column, categories=tuple(kept))
    if tuple(columns) == recipe.reader.columns:
        return new
    reader, learnt = RowReader(Table(tuple(columns))).learn(recipe.reader.restore(new.examples))
    return replace(recipe, reader=reader).content(*learnt)


def _fit(samples: Samples, settings: Settings, progress: Progress) -> Content:
    plugin, options = METHODS[settings.method], settings.options
    reader: Reader
    if not isinstance(samples, Rows):
        reader, learnt = ImageReader[Describer].fit(plugin.describer, samples, options, progress)
    elif plugin.takes_tables:
        reader, learnt = RowReader.fit(samples, options)
        settings = replace(settings, columns=tuple(column.name for column in reader.columns))
    else:
        raise InputError(f"--method {settings.method} is for images. Use lattice or navigala.")
    progress("Choosing cuts", 0, None)
    model = plugin.model.fit(labelled(reader, *learnt)[0], options)
    return Recipe(settings, reader, model).content(*learnt)


def check_labels(samples: Samples) -> None:
    if not samples.names:
        raise InputError("There are no examples to learn from.")
    if None in samples.labels:
        name = samples.names[samples.labels.index(None)]
        raise InputError(f"The example {name!r} has no class. Give it one, or leave it out.")
    if (count := len(set(samples.labels))) > MAX_CLASSES:
        raise LimitError(
            f"The examples have {count:,} classes, and the limit is {MAX_CLASSES:,}. In a table, "
            "name the class column with --label."
        )


def _check_new_classes(content: Content, samples: Samples) -> None:
    settings, count = Recipe.of(content).settings, len({*content.classes, *samples.labels})
    if settings.kind == "symbols" and count > len(content.classes):
        check_copies(settings.options.copies, count)


def _still_separates(grown: Content, known: TrainingSet, old: int) -> bool:
    """Whether each new example's own concept is pure, unless an old one of its class has it too."""
    rows, groups = distinct(grown.context.rows)
    pairs = groups * known.class_count + known.classes
    novel = old + np.flatnonzero(~np.isin(pairs[old:], pairs[:old]) & grown.real[old:])
    counts = known.counts(grown.context, rows[np.unique(groups[novel])])
    return bool(np.all(np.count_nonzero(counts, axis=1) == 1))
