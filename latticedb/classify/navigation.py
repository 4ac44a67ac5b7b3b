"""The one way down a lattice: a whole batch of walkers, a level at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.fca.bitsets import distinct
from latticedb.fca.bordat import Successors
from latticedb.fca.lattice import Lattice

STOP = -1


class Frontier(NamedTuple):
    """Walker `walkers[i]` stands on the concept `intents[places[i]]`. Walkers ascend."""

    walkers: Ints
    places: Ints
    intents: Bitsets
    successors: Successors


Chooser: TypeAlias = Callable[[Frontier], Ints]
"""For each walker, the row of `successors` to go to, or STOP. No walker may sway another."""

Terminal: TypeAlias = Callable[[Bitsets], Bools]
"""Which of these concepts end every path, and so need not be expanded."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Each level holds the walkers that reached it and their intents; `ends`, the last of each."""

    levels: list[tuple[Ints, Bitsets]]
    ends: Bitsets

    def of(self, walker: int) -> Bitsets:
        """The intents that one walker passed through, from the top."""
        path = []
        for walkers, intents in self.levels:
            place = np.searchsorted(walkers, walker)
            if place == len(walkers) or walkers[place] != walker:
                break
            path.append(intents[place])
        return np.array(path)


def navigate(
    lattice: Lattice, walker_count: int, choose: Chooser, terminal: Terminal | None = None
) -> Paths:
    """Walk down from the top, with one `expand` for each level."""
    walkers = np.arange(walker_count)
    here = np.repeat(lattice.top.words, walker_count, axis=0)
    paths = Paths([], here.copy())
    while len(walkers):
        paths.levels.append((walkers, here))
        paths.ends[walkers] = here
        intents, places = distinct(here)
        if terminal is not None:
            onward = ~terminal(intents)
            walkers, places = walkers[onward[places]], places[onward[places]]
            intents, places = intents[onward], (np.cumsum(onward) - 1)[places]
        if not len(walkers):
            break
        successors = lattice.expand(intents)
        chosen = choose(Frontier(walkers, places, intents, successors))
        walkers, here = walkers[chosen != STOP], successors.intents[chosen[chosen != STOP]]
    return paths
