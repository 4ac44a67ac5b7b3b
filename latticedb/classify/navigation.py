"""Top-down navigation of a concept lattice, for a whole batch at a time.

A *walker* is one descent, usually that of one query. All the walkers step down together, so the
lattice is asked for successors once for each level, and once for each different concept. A
concept's *successors* are its lower neighbours, which are the next concepts on the way down. A
concept is given as the bitset of its intent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.fca.bitsets import distinct
from latticedb.fca.bordat import Successors
from latticedb.fca.lattice import Lattice

STOP = -1
"""What a chooser gives for a walker that is to stay where it is."""


class Frontier(NamedTuple):
    """Where the walkers that are still descending stand.

    Walker `walkers[i]` stands on the concept `intents[places[i]]`. `walkers` is sorted, `intents`
    has no repeats, and `successors` holds the lower neighbours of those concepts.
    """

    walkers: Ints
    places: Ints
    intents: Bitsets
    successors: Successors


Chooser: TypeAlias = Callable[[Frontier], Ints]
"""Gives each walker's next row of `successors`, or STOP, whatever the other walkers do."""

Terminal: TypeAlias = Callable[[Bitsets], Bools]
"""Which of these concepts end every path, and so need not be expanded."""


@dataclass(frozen=True, eq=False)
class Paths:
    """The paths of all the walkers.

    `levels[d]` holds the walkers that reached depth d, and the intent that each stood on there.
    `ends[w]` is the intent at which walker w stopped.
    """

    levels: list[tuple[Ints, Bitsets]]
    ends: Bitsets

    def of(self, walker: int) -> Bitsets:
        """The intents that one walker passed through, from the top."""
        path = []
        for walkers, intents in self.levels:
            index = np.searchsorted(walkers, walker)
            if index == len(walkers) or walkers[index] != walker:
                break
            path.append(intents[index])
        return np.array(path)


def navigate(
    lattice: Lattice, walker_count: int, choose: Chooser, terminal: Terminal | None = None
) -> Paths:
    """Walk down from the top until each walker is told to stop or reaches a terminal concept."""
    walkers = np.arange(walker_count)
    # The intent that each walker stands on.
    here = np.repeat(lattice.top.words, walker_count, axis=0)
    paths = Paths([], here.copy())
    while len(walkers):
        paths.levels.append((walkers, here))
        paths.ends[walkers] = here
        intents, places = distinct(here)
        if terminal is not None:
            onward = ~terminal(intents)
            continuing = onward[places]
            walkers = walkers[continuing]
            intents = intents[onward]
            # Dropping the terminal concepts renumbers the others.
            places = (np.cumsum(onward) - 1)[places[continuing]]
        if not len(walkers):
            break
        successors = lattice.expand(intents)
        chosen = choose(Frontier(walkers, places, intents, successors))
        moving = chosen != STOP
        walkers = walkers[moving]
        here = successors.intents[chosen[moving]]
    return paths
