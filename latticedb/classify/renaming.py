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
    engine = settings.plugin.engine
    if engine and new not in content.classes and not settings.outdated:
        recipe = replace(recipe, model=engine.renamed(recipe, old, new))
        return Extension(recipe.content(examples, content.features), refitted=False)
    is_incremental = settings.plugin.incremental and not settings.outdated
    if is_incremental and not recipe.reader.remembers(content, renamed):
        updated = recipe.reader.forget(recipe.model.scale, content, renamed)
        if updated:
            reader, encoded = updated
            return Extension(replace(recipe, reader=reader).content(*encoded), refitted=False)
    samples = recipe.reader.restore(renamed.without_copies().examples)
    return Extension(fit(samples, settings.for_fitting(), progress), refitted=True)
