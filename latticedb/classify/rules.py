"""Short rules that pick out a given set of objects."""

from collections.abc import Iterator

import numpy as np

from latticedb.arrays import Bools, Floats, Ints
from latticedb.classify.model import Known
from latticedb.scaling.scale import Condition, Scale, cut_between


def enclosing(known: Known, objects: Ints, query: Floats) -> Scale:
    """The tightest conditions that the objects and the query share: the intent of a walk's end."""
    conditions: list[Condition] = []
    for feature, column in enumerate(known.by_feature):
        if not np.isnan(column[objects]).any():
            inside = np.append(column[objects], query[feature])
            sides = _categories if known.categorical[feature] else _bounds
            conditions += sides(feature, column[~np.isnan(column)], inside[~np.isnan(inside)])
    return Scale.of(conditions)


def fewest(holds: Bools, preferred: Bools) -> Bools:
    """Few conditions that exclude the same objects as all do. `holds` is objects × conditions."""
    excludes = ~holds[~holds.all(axis=1)]
    chosen: list[int] = []
    rest = excludes
    while len(rest):
        counts = rest.sum(axis=0)
        chosen.append(int(np.argmax(counts + len(rest) * (preferred & (counts > 0)))))
        rest = rest[~rest[:, chosen[-1]]]
    for condition in chosen[::-1]:
        others = [other for other in chosen if other != condition]
        if excludes[:, others].any(axis=1).all():
            chosen = others
    return np.isin(np.arange(holds.shape[1]), chosen)


def _bounds(feature: int, everywhere: Floats, inside: Floats) -> Iterator[Condition]:
    low, high = inside.min(), inside.max()
    if len(below := everywhere[everywhere < low]):
        yield Condition(feature, low=cut_between(below.max(), low))
    if len(above := everywhere[everywhere > high]):
        yield Condition(feature, high=cut_between(high, above.min()))


def _categories(feature: int, everywhere: Floats, inside: Floats) -> Iterator[Condition]:
    if inside.min() == inside.max():
        yield Condition.category(feature, inside[0])
    else:
        for code in np.setdiff1d(everywhere, inside):
            yield Condition.category(feature, code, negated=True)
