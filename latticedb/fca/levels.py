"""Expanded concepts with their successors, and the diagram that several such levels add up to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.fca.bitsets import distinct
from latticedb.fca.bordat import Successors
from latticedb.fca.context import Context
from latticedb.fca.diagram import Diagram


class Level(NamedTuple):
    parents: Bitsets
    successors: Successors


def offsets_of(degrees: Sequence[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(degrees, dtype=np.int64)])


def select(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The offsets of the chosen rows alone, and where their items lie among all items."""
    degrees = offsets[rows + 1] - offsets[rows]
    chosen = offsets_of(degrees)
    return chosen, np.arange(chosen[-1]) + np.repeat(offsets[rows] - chosen[:-1], degrees)


def join_levels(context: Context, top: Bitsets, levels: Sequence[Level]) -> Diagram:
    """Each concept and edge once, however often it was met."""
    parents = [np.repeat(own, np.diff(found.offsets), axis=0) for own, found in levels]
    children = [found.intents for _, found in levels]
    intents, places = distinct(np.concatenate([*parents, *children, top]))
    supports = context.supports(intents)
    order = np.argsort(-supports, kind="stable")
    ends = np.argsort(order)[places[:-1]].reshape(2, -1)
    sources, targets = np.divmod(np.unique(ends[0] * len(order) + ends[1]), len(order))
    offsets = offsets_of(np.bincount(sources, minlength=len(order)))
    return Diagram(intents[order], supports[order], offsets, targets)
