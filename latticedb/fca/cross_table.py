"""A context's cross table for display: clarified or reduced, with arrows and what was dropped."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from operator import and_

from latticedb.fca.arrows import Arrows
from latticedb.fca.bitsets import pack, to_integers
from latticedb.fca.context import Context


class CellSign(StrEnum):
    BLANK = ""
    CROSS = "×"
    DOWN = "↙"
    UP = "↗"
    DOUBLE = "↙↗"


@dataclass(frozen=True)
class CrossTable:
    """A `context`, with its `arrows` if they were asked for.

    Each of the `dropped_objects` has just the attributes that the objects listed for it share. If
    one is listed, the two are equal, and if none is, it has every attribute. `dropped_attributes`
    is the dual.
    """

    context: Context
    arrows: Arrows | None
    dropped_objects: dict[str, tuple[str, ...]]
    dropped_attributes: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, whole: Context, clarify: bool, reduce: bool, arrows: bool) -> CrossTable:
        context = whole
        if reduce:
            context = whole.reduced()
        elif clarify:
            context = whole.clarified()
        return cls(
            context,
            context.arrows() if arrows else None,
            _replacements(whole, context.objects),
            _replacements(whole.dual(), context.attributes),
        )

    def rows(self) -> Iterator[tuple[str, list[CellSign]]]:
        """Each object's name, and its sign for each attribute."""
        context = self.context
        for name, held in zip(context.objects, context.crosses.lists(), strict=True):
            signs = [self._arrow(name, attribute) for attribute in context.attributes]
            for place in held:
                signs[place] = CellSign.CROSS
            yield name, signs

    def _arrow(self, name: str, attribute: str) -> CellSign:
        if self.arrows is None:
            return CellSign.BLANK
        is_up = (name, attribute) in self.arrows.up
        if (name, attribute) in self.arrows.down:
            return CellSign.DOUBLE if is_up else CellSign.DOWN
        return CellSign.UP if is_up else CellSign.BLANK


def _replacements(whole: Context, kept: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """For each object that is not kept, the smallest kept rows that contain its own."""
    if len(kept) == len(whole.objects):
        return {}
    attributes = dict(zip(whole.objects, map(tuple, whole.crosses.lists()), strict=True))
    smallest_first = sorted(kept, key=lambda name: len(attributes[name]))
    places = {name: place for place, name in enumerate(whole.objects)}
    # Sets of kept rows are integers, in which bit i stands for `smallest_first[i]`.
    columns = to_integers(pack(whole.matrix[[places[name] for name in smallest_first]].T))
    all_kept = (1 << len(kept)) - 1

    def containing(row: tuple[int, ...]) -> int:
        """Return the set of the kept rows that have all these attributes."""
        return functools.reduce(and_, (columns[attribute] for attribute in row), all_kept)

    known: dict[tuple[int, ...], tuple[str, ...]] = {attributes[name]: (name,) for name in kept}
    for row in set(attributes.values()) - known.keys():
        least = []
        candidates = containing(row)
        while candidates:
            lowest_bit = candidates & -candidates
            smallest = smallest_first[lowest_bit.bit_length() - 1]
            least.append(smallest)
            candidates &= ~containing(attributes[smallest])
        known[row] = tuple(least)
    remaining = set(kept)
    return {name: known[row] for name, row in attributes.items() if name not in remaining}
