"""Giving a class another name, which may be that of another class."""

from dataclasses import replace

from latticedb.classify.recipe import Recipe
from latticedb.classify.training import Extension, fit
from latticedb.content import Content
from latticedb.messages import Progress


def with_class_renamed(content: Content, old: str, new: str, progress: Progress) -> Extension:
    """If there is a class `new` already, the two become one, which keeps the weight of `new`."""
    if old not in content.classes:
        return Extension(content, refitted=False)
    examples = tuple(replace(e, label=new) if e.label == old else e for e in content.examples)
    renamed = replace(content, examples=examples)
    if "method" not in content.recipe:
        return Extension(renamed, refitted=False)

    recipe = Recipe.of(content)
    options = recipe.settings.options
    if options.weights and old in options.weights:
        weights = dict(options.weights)
        weight = weights.pop(old)
        if new not in content.classes:
            weights[new] = weight
        recipe = recipe.changed(options=replace(options, weights=weights))
    settings = recipe.settings
    # A gallery's cuts were learnt from its lender's classes, and an incremental model knows none.
    if settings.borrowed:
        return Extension(recipe.content(examples, content.features), refitted=False)
    plugin = settings.plugin
    if not settings.outdated:
        merges = new in content.classes
        if not merges and (model := plugin.renamed(recipe, old, new)) is not None:
            recipe = replace(recipe, model=model)
            return Extension(recipe.content(examples, content.features), refitted=False)
        keeps_reader = plugin.incremental and not recipe.reader.remembers(content, renamed)
        if keeps_reader and (updated := recipe.forgetting(content, renamed)) is not None:
            return Extension(updated, refitted=False)
    samples = recipe.reader.restore(renamed.without_copies().examples)
    return Extension(fit(samples, settings.for_fitting(), progress), refitted=True)
