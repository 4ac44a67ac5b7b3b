"""Training a classifier, and keeping it up to date as examples are added and removed.

To *refit* is to fit the reader and the model again to all the examples, which is slow, so a change
avoids it where it can. A *gallery* is a classifier that has examples of its own, but borrows the
fitted reader and model of another lattice, its *lender*. *Copies* are the synthetic images that
data augmentation makes of an example.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from latticedb.classify.labels import with_plain_numbers
from latticedb.classify.recipe import Recipe, Settings
from latticedb.content import Content, Example
from latticedb.errors import InputError, LimitError
from latticedb.formats.limits import MAX_OBJECTS
from latticedb.formats.samples import Samples
from latticedb.messages import Progress, silent, some
from latticedb.options import TrainOptions, option_names
from latticedb.serialise import from_builtins

# A message about an unknown class lists this many of the known ones.
_CLASSES_LISTED = 12
# More classes than this is nearly always a column of ids or numbers taken for the class.
MAX_CLASSES = 1000


def train(
    samples: Samples,
    options: TrainOptions,
    progress: Progress = silent,
    scales_from: Content | None = None,
    numeric: bool | None = None,
) -> Content:
    """Learn a classifier from labelled samples, and give the content of its lattice.

    With `scales_from` the result is a gallery, and that lattice is its lender. `numeric` says
    whether the labels are a number to predict. By default that is inferred from the samples.
    """
    check_labels(samples)
    lender = None if scales_from is None else Recipe.of(scales_from)
    settings = lender.settings.lent_to(samples) if lender else Settings.of(samples, options)
    if numeric is not None:
        settings = replace(settings, numeric=numeric)
    if settings.numeric and (options.balanced or options.weights):
        raise InputError(
            "The label is a number to predict, so it has no classes to weight. To make classes "
            "of it, name its column with --categorical."
        )
    samples = _with_stored_labels(samples, settings)
    _check_options_against(samples, options)
    if lender is None:
        settings = settings.for_fitting()
        settings.plugin.reader.check_class_count(settings.method_options, len(set(samples.labels)))
        return fit(samples, settings, progress)
    # A gallery has classes of its own, and so class weights of its own.
    weighted = replace(settings.options, balanced=options.balanced, weights=options.weights)
    return _gallery(samples, replace(settings, options=weighted), lender)


def _check_options_against(samples: Samples, options: TrainOptions) -> None:
    """Refuse a minimum support that no lattice can have, and weights for unknown classes."""
    if not 0 <= (options.min_support or 0) <= MAX_OBJECTS:
        raise InputError(
            f"The minimum support is a number of examples, not {options.min_support:,}."
        )
    if unknown_classes := sorted(set(options.weights or ()) - set(samples.labels)):
        raise InputError(
            f"A weight is given for {some(unknown_classes)}, but the classes are "
            f"{some(sorted(set(map(str, samples.labels))), _CLASSES_LISTED)}."
        )


def _gallery(samples: Samples, settings: Settings, lender: Recipe) -> Content:
    """The content of a gallery: the samples, as the lender's reader and model describe them."""
    reader, encoded = lender.reader.learn(samples)
    if settings.outdated:
        settings = replace(settings.for_fitting(), borrowed=True)
    recipe = settings.plugin.lent(replace(lender, reader=reader), settings, encoded)
    return recipe.content(*encoded)


def _with_stored_labels(samples: Samples, settings: Settings) -> Samples:
    """The samples, with their labels as examples store them. Too many classes are refused."""
    if settings.numeric:
        return with_plain_numbers(samples)
    if (count := len(set(samples.labels))) > MAX_CLASSES:
        raise LimitError(
            f"The examples have {count:,} classes, and the limit is {MAX_CLASSES:,}. In a table, "
            "name the class column with --label."
        )
    return samples


def refuse_unused_options(
    given: Sequence[str], options: TrainOptions, samples: Samples, lender: Content | None = None
) -> None:
    """Raise an error if the method would ignore one of the options that the user set, `given`."""
    settings = Settings.of(samples, options).for_fitting()
    if lender is not None:
        # A gallery has classes of its own, and so weights of its own. All else is borrowed.
        weights = [name for name in given if name in {"balanced", "weights"}]
        refuse_other_options([name for name in given if name not in weights], options, lender)
        settings = Recipe.of(lender).settings
        given = weights
    if unused := [name for name in given if name not in settings.plugin.options.names()]:
        source = "a table" if settings.kind == "table" else "images"
        raise InputError(
            f"On {source}, the method {settings.method} has no use for {option_names(unused)}."
        )


def refuse_other_options(given: Sequence[str], options: TrainOptions, trained: Content) -> None:
    """Where a classifier is used as it was trained, an option may only repeat what it was given."""
    stored = Recipe.of(trained).settings.options
    # These two always have a value, so they count as given only if it is not the default.
    changed = [
        name for name in ("method", "seed") if getattr(options, name) != getattr(TrainOptions, name)
    ]
    if other := [
        name for name in (*changed, *given) if getattr(options, name) != getattr(stored, name)
    ]:
        raise InputError(
            f"The stored classifier is used as it was trained, so there is no use for "
            f"{option_names(other)}."
        )


class ChangedContent(NamedTuple):
    """A classifier's content after a change, and whether the change took a refit."""

    content: Content
    refitted: bool


@dataclass
class Change:
    """An edit of a classifier's examples. `samples` are those to add, if there are any.

    If another writer commits first, the same change is applied again to the newer content. It keeps
    its last refit, which is slow to make, and reuses it then if it can.
    """

    samples: Samples | None = None
    progress: Progress = silent
    _last_refit: tuple[Content, Sequence[str]] | None = None
    """The last refit, and the names that the samples have in it."""

    def apply(
        self, content: Content, removed: Sequence[str], names: Sequence[str]
    ) -> ChangedContent:
        """Remove the examples named in `removed`, and add the samples under `names`.

        The classifier is refitted in any of three cases: it is outdated, its plugin does not admit
        the new examples, or its recipe would keep something of a removed example.
        """
        new = _without(content, removed)
        keeps_model = True
        if self.samples is not None:
            check_labels(self.samples)
            samples = _with_stored_labels(self.samples, Recipe.of(new).settings)
            _check_new_classes(new, samples)
            new, keeps_model = _appended(new, replace(samples, names=tuple(names)))
        if not new.examples:
            raise InputError(
                "A classifier needs an example. To be rid of it, use `latticedb drop`."
            )
        recipe = Recipe.of(new)
        if recipe.settings.outdated and recipe.settings.borrowed:
            # An outdated gallery is rebuilt on what it borrowed, rather than refitted.
            new = _gallery(recipe.reader.restore(new.examples), recipe.settings, recipe)
            keeps_model = True
        if keeps_model and not _is_stale(content, new, bool(removed)):
            return ChangedContent(_forgetting(content, new, bool(removed)), refitted=False)
        return ChangedContent(self._refitted(new, names), refitted=True)

    def _refitted(self, content: Content, names: Sequence[str]) -> Content:
        """The content with a reader and a model that are fitted to its present examples."""
        recipe = Recipe.of(content)
        settings = recipe.settings.for_fitting()
        examples = content.without_copies().examples
        fitted = self._reuse_refit(examples, settings, names)
        if fitted is None:
            fitted = fit(recipe.reader.restore(examples), settings, self.progress)
        self._last_refit = fitted, names
        return fitted

    def _reuse_refit(
        self, examples: Sequence[Example], settings: Settings, names: Sequence[str]
    ) -> Content | None:
        """The last refit, extended with those of `examples` that it lacks.

        None if it has other settings, holds a removed example, or does not admit the new ones.
        """
        if self._last_refit is None:
            return None
        fitted, former_names = self._last_refit
        recipe = Recipe.of(fitted)
        # Rows without ids are numbered, and another writer may have taken their numbers since.
        renamed = dict(zip(former_names, names, strict=True))
        renamed_examples = tuple(
            replace(e, name=renamed[e.name]) if e.name in renamed else e for e in fitted.examples
        )
        fitted = replace(fitted, examples=renamed_examples)
        included = set(fitted.without_copies().examples)
        has_same_settings = replace(recipe.settings, additions=settings.additions) == settings
        if not has_same_settings or not included <= set(examples):
            return None
        if lacking := [example for example in examples if example not in included]:
            fitted, keeps_model = _appended(fitted, recipe.reader.restore(lacking))
            if not keeps_model:
                return None
        recipe = replace(Recipe.of(fitted), settings=settings)
        return recipe.content(fitted.examples, fitted.features)


def _is_stale(old: Content, new: Content, has_removals: bool) -> bool:
    """Whether the recipe of `new` is outdated, or holds what only `old` would have taught it.

    In the second case only a refit removes all trace of the examples that have gone.
    """
    recipe = Recipe.of(new)
    settings = recipe.settings
    if settings.outdated:
        return True
    if settings.borrowed:
        return False
    # An incremental model admits any example, so there an addition can make the reader stale too.
    return (has_removals or settings.plugin.incremental) and recipe.reader.remembers(old, new)


def _forgetting(old: Content, new: Content, has_removals: bool) -> Content:
    """`new`, whose reader drops what removed examples brought, since no refit will do that."""
    recipe = Recipe.of(new)
    if recipe.settings.borrowed or (recipe.settings.plugin.incremental and has_removals):
        forgotten = recipe.forgetting(old, new)
        if forgotten is not None:
            return forgotten
    return new


def is_outdated(content: Content) -> bool:
    """Whether it is a classifier that an earlier version of its method fitted."""
    return "model" in content.recipe and from_builtins(Settings, content.recipe).outdated


def relearnt(content: Content, progress: Progress = silent) -> Content:
    """An outdated classifier, refitted to its examples by the present method."""
    return Change(progress=progress).apply(content, (), ()).content


def choices(content: Content) -> list[str]:
    """Lines for the user that report what training chose."""
    recipe = Recipe.of(content)
    lines = recipe.reader.choices() + recipe.model.choices()
    if recipe.settings.borrowed:
        lines.insert(0, "The method, the features and the cuts are those of another lattice:")
    if not recipe.settings.numeric:
        return [f"Classes: {some(content.classes)}.", *lines]
    number = (
        f"Column {recipe.settings.label!r} is predicted as a number. If its numbers are classes, "
        "name it with --categorical."
    )
    return [number, *lines]


def check_labels(samples: Samples) -> None:
    """Refuse an empty set of examples, and an example without a label."""
    if not samples.names:
        raise InputError("There are no examples to learn from.")
    if None in samples.labels:
        name = samples.names[samples.labels.index(None)]
        raise InputError(f"The example {name!r} has no class. Give it one, or leave it out.")


def fit(samples: Samples, settings: Settings, progress: Progress) -> Content:
    """Fit a reader and then a model to the samples, and give the resulting content."""
    plugin = settings.plugin
    reader, encoded = plugin.reader.fit(samples, settings.method_options, progress)
    model = plugin.fit(settings, reader, encoded, progress)
    return Recipe(settings, reader, model).content(*encoded)


def _without(content: Content, names: Sequence[str]) -> Content:
    """The content without these examples, which the record of additions forgets too."""
    if not names:
        return content
    rest = content.without(names)
    recipe = Recipe.of(content)
    kept = (tuple(n for n in added if n in rest.places) for added in recipe.settings.additions)
    recipe = recipe.changed(additions=tuple(filter(None, kept)))
    return recipe.content(rest.examples, rest.features)


def _appended(content: Content, samples: Samples) -> tuple[Content, bool]:
    """Add the samples without refitting. Also says whether the present model can be kept."""
    recipe = Recipe.of(content)
    reader, encoded = recipe.reader.learn(samples)
    additions = (*recipe.settings.additions, samples.names)
    recipe = replace(recipe, reader=reader).changed(additions=additions)
    examples = content.examples + encoded.examples
    grown = recipe.content(examples, np.vstack([content.features, encoded.features]))
    return grown, recipe.settings.plugin.admits(recipe, content, grown, encoded)


def _check_new_classes(content: Content, samples: Samples) -> None:
    """Refuse new classes if the stored options would cost too much with so many."""
    settings = Recipe.of(content).settings
    count = len({*content.classes, *samples.labels})
    if count > len(content.classes):
        settings.plugin.reader.check_class_count(settings.method_options, count)
