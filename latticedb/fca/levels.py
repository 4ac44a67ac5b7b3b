"""Expanded concepts with their successors, and the diagram that several such levels add up to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets
from latticedb.fca.bitsets import distinct
from latticedb.fca.bordat import Successors
from latticedb.fca.context import Context
from latticedb.fca.diagram import Diagram
from latticedb.fca.ragged import offsets_of, owners


class Level(NamedTuple):
    parents: Bitsets
    successors: Successors


def stack_levels(levels: Sequence[Level]) -> Level:
    found = [level.successors for level in levels]
    return Level(
        np.concatenate([level.parents for level in levels]),
        Successors(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in found])),
            np.concatenate([part.intents for part in found]),
            np.concatenate([part.supports for part in found]),
        ),
    )


def in_order(level: Level) -> Successors:
    """Each parent's successors in the order in which Bordat's kernel gives them."""
    offsets, intents, supports = level.successors
    rows = owners(offsets)
    gains = intents & ~level.parents[rows]
    words = (gains != 0).argmax(axis=1)
    first = gains[np.arange(len(gains)), words]
    order = np.lexsort([first & -first, words, rows])
    return Successors(offsets, intents[order], supports[order])


def join_levels(context: Context, concepts: Bitsets, levels: Sequence[Level]) -> Diagram:
    """The `concepts` and all in the levels: each concept and edge once, however often met."""
    parents = [np.repeat(own, np.diff(found.offsets), axis=0) for own, found in levels]
    children = [found.intents for _, found in levels]
    intents, places = distinct(np.concatenate([*parents, *children, concepts]))
    supports = context.supports(intents)
    order = np.argsort(-supports, kind="stable")
    ends = np.argsort(order)[places[: -len(concepts)]].reshape(2, -1)
    sources, targets = np.divmod(np.unique(ends[0] * len(order) + ends[1]), len(order))
    offsets = offsets_of(np.bincount(sources, minlength=len(order)))
    return Diagram(intents[order], supports[order], offsets, targets)
