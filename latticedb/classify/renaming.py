"""Giving a class another name, which may be that of another class."""

from dataclasses import replace

from latticedb.classify.recipe import Recipe
from latticedb.classify.training import ChangedContent, fit
from latticedb.content import Content
from latticedb.messages import Progress


def with_class_renamed(content: Content, old: str, new: str, progress: Progress) -> ChangedContent:
    """The content with the class `old` named `new`, refitted only if it has to be.

    If there is a class `new` already, the two become one, which keeps the weight of `new`.
    """
    if old not in content.classes:
        return ChangedContent(content, refitted=False)
    examples = tuple(replace(e, label=new) if e.label == old else e for e in content.examples)
    renamed = replace(content, examples=examples)
    if "method" not in content.recipe:  # a lattice that has classes, but is no classifier
        return ChangedContent(renamed, refitted=False)

    recipe = _with_weight_renamed(content, old, new)
    settings = recipe.settings
    # A gallery's cuts were learnt from its lender's classes, so its own names do not matter.
    if settings.borrowed:
        return ChangedContent(recipe.content(examples, content.features), refitted=False)
    plugin = settings.plugin
    if not settings.outdated:
        merges = new in content.classes
        if not merges and (model := plugin.renamed(recipe, old, new)) is not None:
            recipe = replace(recipe, model=model)
            return ChangedContent(recipe.content(examples, content.features), refitted=False)
        keeps_reader = plugin.incremental and not recipe.reader.remembers(content, renamed)
        if keeps_reader and (updated := recipe.forgetting(content, renamed)) is not None:
            return ChangedContent(updated, refitted=False)
    samples = recipe.reader.restore(renamed.without_copies().examples)
    return ChangedContent(fit(samples, settings.for_fitting(), progress), refitted=True)


def _with_weight_renamed(content: Content, old: str, new: str) -> Recipe:
    """The content's recipe, in which any class weight of `old` has passed to its new name."""
    recipe = Recipe.of(content)
    options = recipe.settings.options
    if not options.weights or old not in options.weights:
        return recipe
    weights = dict(options.weights)
    weight = weights.pop(old)
    if new not in content.classes:
        weights[new] = weight
    return recipe.changed(options=replace(options, weights=weights))
