"""How the objects of two contents differ, and the least revision that turns one into the other."""

from dataclasses import dataclass, replace

import numpy as np

from latticedb.arrays import Bools, Ints, owners
from latticedb.content import Attribute, Content
from latticedb.fca.crosses import Crosses


@dataclass(frozen=True)
class Difference:
    """The names of the objects and the attributes that differ, sorted."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    added_attributes: list[str]
    removed_attributes: list[str]

    def __bool__(self) -> bool:
        return any(vars(self).values())


def difference(old: Content, new: Content) -> Difference:
    """Objects and attributes are matched by name, so their order makes no difference."""
    shared = [name for name in new.places if name in old.places]
    old_rows = np.array([old.places[name] for name in shared], np.int64)
    new_rows = np.array([new.places[name] for name in shared], np.int64)
    differs = _attributes_differ(old, old_rows, new, new_rows)
    differs |= _values_differ(old, old_rows, new, new_rows)
    old_attributes = set(old.context.attributes)
    new_attributes = set(new.context.attributes)
    return Difference(
        added=sorted(new.places.keys() - old.places.keys()),
        changed=sorted(shared[at] for at in np.flatnonzero(differs).tolist()),
        removed=sorted(old.places.keys() - new.places.keys()),
        added_attributes=sorted(new_attributes - old_attributes),
        removed_attributes=sorted(old_attributes - new_attributes),
    )


def rearranged(old: Content, new: Content, found: Difference) -> tuple[Content, tuple[str, ...]]:
    """`new` in the order that leaves most of `old` in place, and the old objects that do not stay.

    Those are the objects that are gone or changed, and any that have an attribute which moves.
    """
    attributes = _attributes_in_place(old, new)
    places = {attribute.name: place for place, attribute in enumerate(attributes)}
    # An object that has an attribute whose column changes must be removed and added again.
    moves = np.array([places.get(name) != at for at, name in enumerate(old.context.attributes)])
    crosses = old.context.crosses
    holders = np.unique(owners(crosses.offsets)[moves.astype(bool)[crosses.members]])
    leaving = {*found.changed, *found.removed, *(old.examples[at].name for at in holders.tolist())}

    staying = [name for name in old.places if name not in leaving]
    joining = [name for name in new.places if name in leaving or name not in old.places]
    rows = np.array([new.places[name] for name in (*staying, *joining)], np.int64)
    new_columns = np.array([places[name] for name in new.context.attributes], np.int64)
    content = replace(
        new,
        examples=tuple(new.examples[at] for at in rows.tolist()),
        attributes=attributes,
        cells=new.context.crosses.take(rows).renumbered(new_columns).cells(len(attributes)),
        features=new.features[rows],
    )
    return content, tuple(name for name in old.places if name in leaving)


def _attributes_in_place(old: Content, new: Content) -> tuple[Attribute, ...]:
    """The new attributes, each in its old column if it can be.

    Free columns are filled by the added attributes, and then by those whose old column lies past
    the new width.
    """
    by_name = {attribute.name: attribute for attribute in new.attributes}
    slots = [by_name.pop(name, None) for name in old.context.attributes]
    width = len(new.attributes)
    spare = iter([*by_name.values(), *filter(None, slots[width:])])
    slots = slots[:width] + [None] * (width - len(slots))
    return tuple(slot or next(spare) for slot in slots)


def _attributes_differ(old: Content, old_rows: Ints, new: Content, new_rows: Ints) -> Bools:
    """For each pair of rows, whether one has an attribute that the other lacks."""
    places = {name: place for place, name in enumerate(new.context.attributes)}
    new_columns = np.array([places.get(name, -1) for name in old.context.attributes], np.int64)
    before = old.context.crosses.take(old_rows)
    after = new.context.crosses.take(new_rows)
    kept = before.renumbered(new_columns)
    union = Crosses.of_pairs(
        np.concatenate([owners(kept.offsets), owners(after.offsets)]),
        np.concatenate([kept.members, after.members]),
        len(old_rows),
    )
    had_removed_attribute = before.sizes != kept.sizes
    gained_attribute = union.sizes != kept.sizes
    lost_attribute = union.sizes != after.sizes
    return np.asarray(had_removed_attribute | gained_attribute | lost_attribute)


def _values_differ(old: Content, old_rows: Ints, new: Content, new_rows: Ints) -> Bools:
    """For each pair of rows, whether the class differs, or a number that a scale has read."""
    pairs = zip(old_rows.tolist(), new_rows.tolist(), strict=True)
    differs = np.array([old.examples[i] != new.examples[j] for i, j in pairs], bool)
    before = old.features[old_rows]
    after = new.features[new_rows]
    if before.shape != after.shape:
        return np.ones_like(differs)
    same = (before == after) | (np.isnan(before) & np.isnan(after))
    return np.asarray(differs | ~same.all(axis=1))
