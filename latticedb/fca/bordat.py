"""Successors on demand (Bordat, 1986; Bertet, Guillas and Ogier, 2007)."""

from typing import NamedTuple

import numpy as np

from latticedb.arrays import Bitsets, Ints
from latticedb.compiled import kernel
from latticedb.fca.bitsets import ONE
from latticedb.fca.context import Context, intersect
from latticedb.fca.covers import find_covers
from latticedb.fca.frames import Incidence, Space, make_space, narrow, whole_frame
from latticedb.fca.ragged import select


class Successors(NamedTuple):
    """Parent i's successors are rows offsets[i] to offsets[i + 1], by lowest new attribute."""

    offsets: Ints
    intents: Bitsets
    supports: Ints

    def take(self, parents: Ints) -> "Successors":
        offsets, items = select(self.offsets, parents)
        return Successors(offsets, self.intents[items], self.supports[items])


def successors(context: Context, intents: Bitsets, min_support: int = 0) -> Successors:
    """The lower covers of each closed intent that have at least `min_support` objects."""
    incidence = context.incidence
    return Successors(
        *_successors(
            incidence,
            make_space(incidence),
            np.ascontiguousarray(intents),
            context.all_attributes[0],
            min_support,
        )
    )


@kernel
def _successors(
    incidence: Incidence, space: Space, parents: Bitsets, bottom: Bitsets, min_support: int
) -> tuple[Ints, Bitsets, Ints]:
    whole, words = whole_frame(incidence, space), len(bottom)
    offsets = np.zeros(len(parents) + 1, np.int64)
    intents, supports = np.empty((0, words), np.uint64), np.empty(0, np.int64)
    firsts, filled = np.empty_like(space.covers), 0
    for parent in range(len(parents)):
        intersect(
            parents[parent], incidence.columns, incidence.all_objects, space.words[: whole.width]
        )
        frame, _ = narrow(incidence, space, whole, 0, min_support)
        found = find_covers(incidence, space, frame)
        if filled + found >= len(supports):
            intents, supports = _enlarged(intents, supports, 2 * (filled + found + len(parents)))
        for cover in range(found):
            firsts[cover] = 64 * words
            for gain in range(space.bounds[cover], space.bounds[cover + 1]):
                firsts[cover] = min(firsts[cover], space.gains[gain])
        for cover in range(found):
            row = filled
            for other in range(found):
                row += firsts[other] < firsts[cover]
            for word in range(words):
                intents[row, word] = parents[parent, word]
            for gain in range(space.bounds[cover], space.bounds[cover + 1]):
                intents[row, space.gains[gain] >> 6] |= ONE << np.uint64(space.gains[gain] & 63)
            supports[row] = space.numbers[frame.attributes + 2 * space.covers[cover] + 1]
        if not found and not min_support:
            for word in range(words):
                intents[filled, word], supports[filled] = bottom[word], 0
                found |= parents[parent, word] != bottom[word]
        filled += found
        offsets[parent + 1] = filled
    return offsets, intents[:filled], supports[:filled]


@kernel
def _enlarged(intents: Bitsets, supports: Ints, rows: int) -> tuple[Bitsets, Ints]:
    more_intents = np.empty((rows, intents.shape[1]), np.uint64)
    more_supports = np.empty(rows, np.int64)
    for row in range(len(supports)):
        more_supports[row] = supports[row]
        for word in range(intents.shape[1]):
            more_intents[row, word] = intents[row, word]
    return more_intents, more_supports
