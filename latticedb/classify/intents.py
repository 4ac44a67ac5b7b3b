"""Shortening an intent for display, by leaving out the attributes that others imply."""

from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from latticedb.content import Content

if TYPE_CHECKING:
    from latticedb.scaling.scale import Scale

_SCALES = WeakKeyDictionary[Content, tuple["Scale", dict[str, int]]]()


def without_implied(content: Content, attributes: Sequence[str]) -> tuple[str, ...]:
    """The attributes, less those that another implies: `x ≤ 5` is dropped beside `x ≤ 3`.

    This applies to table classifiers whose attributes are single conditions. In any other lattice
    all the attributes are kept.
    """
    model = content.recipe.get("model")
    # A model of rules has no scale of single conditions, and each of its rules has its own points.
    if content.recipe.get("kind") != "table" or model is None or "rules" in model:
        return tuple(attributes)
    if content not in _SCALES:
        from latticedb.classify.recipe import Recipe

        places = {attribute.name: at for at, attribute in enumerate(content.attributes)}
        recipe = Recipe.of(content)
        _SCALES[content] = recipe.settings.plugin.conditions(recipe), places
    scale, places = _SCALES[content]
    chosen = np.zeros(len(scale), bool)
    indices = [places[name] for name in attributes]
    chosen[indices] = True
    return tuple(compress(attributes, scale.essential(chosen)[indices].tolist()))
