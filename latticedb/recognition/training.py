"""From labelled samples to a lattice's content, and more examples into it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latticedb.classify.model import Known
from latticedb.errors import InputError, LimitError
from latticedb.fca.bitsets import distinct
from latticedb.formats.limits import MAX_OBJECTS
from latticedb.formats.samples import Rows, Samples
from latticedb.formats.values import Notation
from latticedb.options import TrainOptions
from latticedb.progress import Progress, silent
from latticedb.recognition.images import Describer, ImageReader
from latticedb.recognition.methods import METHODS
from latticedb.recognition.readers import Reader
from latticedb.recognition.recipe import Recipe, Settings, labelled
from latticedb.recognition.rows import RowReader
from latticedb.scaling.columns import categorical_mask
from latticedb.store.content import Content, Example

MAX_CLASSES = 1000


class Extension(NamedTuple):
    """Unless `refitted`, the old examples come first and unchanged, and so do the attributes."""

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
        return _fit(samples, settings, progress)
    reader, learnt = generic.reader.learn(samples)
    return Recipe(settings, reader, generic.model).content(*learnt)


def extend(content: Content, samples: Samples, progress: Progress = silent) -> Extension:
    """Add examples under the present scales if those still separate the classes, else refit."""
    check_labels(samples)
    recipe = Recipe.of(content)
    reader, learnt = recipe.reader.learn(samples)
    additions = (*_still_there(recipe.settings.additions, content), samples.names)
    recipe = replace(recipe, reader=reader).changed(additions=additions)
    examples = content.examples + learnt.examples
    grown = recipe.content(examples, np.vstack([content.features, learnt.features]))
    fits = recipe.settings.borrowed or reader.admits(learnt.examples[: len(samples.names)])
    known, _ = labelled(reader, examples, grown.features)
    if fits and _still_separates(grown, known, len(content.examples)):
        return Extension(grown, refitted=False)
    return _refit(recipe, examples, progress)


def shrink(content: Content, names: Sequence[str], progress: Progress = silent) -> Extension:
    """Without these examples. It refits where the recipe would still hold something of them."""
    if content.belonging_to(names).all():
        raise InputError("A classifier needs an example. To be rid of it, use `latticedb drop`.")
    rest, recipe = content.without(names), Recipe.of(content)
    recipe = recipe.changed(additions=tuple(_still_there(recipe.settings.additions, rest)))
    is_table = recipe.settings.kind == "table"
    if recipe.settings.borrowed or (is_table and not _loses_a_category(recipe, content, rest)):
        return Extension(recipe.content(rest.examples, rest.features), refitted=False)
    return _refit(recipe, rest.examples, progress)


def choices(content: Content) -> list[str]:
    """What training chose, one line each."""
    recipe = Recipe.of(content)
    borrowed = ["The method, the features and the cuts are those of another lattice:"]
    return borrowed * recipe.settings.borrowed + recipe.reader.choices() + recipe.model.choices()


def _refit(recipe: Recipe, examples: Sequence[Example], progress: Progress) -> Extension:
    samples = recipe.reader.restore([example for example in examples if example.source is None])
    settings = replace(recipe.settings, borrowed=False)
    return Extension(_fit(samples, settings, progress), refitted=True)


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


def _loses_a_category(recipe: Recipe, old: Content, new: Content) -> bool:
    places = np.flatnonzero(categorical_mask(recipe.reader.columns))
    lost = (np.setdiff1d(old.features[:, at], new.features[:, at]) for at in places)
    return any(np.isfinite(codes).any() for codes in lost)


def _still_there(additions: tuple[tuple[str, ...], ...], content: Content) -> list[tuple[str, ...]]:
    present = {example.name for example in content.examples}
    kept = [tuple(name for name in names if name in present) for names in additions]
    return [names for names in kept if names]


def _still_separates(grown: Content, known: Known, old: int) -> bool:
    """Whether each new example's own concept is pure, unless an old one of its class has it too."""
    rows, groups = distinct(grown.context.rows)
    pairs = groups * known.class_count + known.classes
    novel = old + np.flatnonzero(~np.isin(pairs[old:], pairs[:old]) & grown.real[old:])
    counts = known.counts(grown.context, rows[np.unique(groups[novel])])
    return bool(np.all(np.count_nonzero(counts, axis=1) == 1))
