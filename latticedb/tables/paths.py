"""A row's descent through the lattice of rules, strongest reason first.

The attributes are the rules, so a concept is a set of reasons that some examples share, and its
score is the base plus its intent's points. A row steps only to successors all of whose rules it
meets. Where no example shares its next reason, the path ends, and the other reasons count without.
"""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from latticedb.arrays import Bitsets, Bools, Floats, Ints, owners, select
from latticedb.classify.answer import Step
from latticedb.classify.model import softmax
from latticedb.classify.navigation import STOP, Frontier, Paths, navigate
from latticedb.fca.bitsets import pack, unpack
from latticedb.fca.concept import concept_ids
from latticedb.fca.context import Context
from latticedb.fca.lattice import Lattice
from latticedb.tables.model import RuleModel

MAX_STEPS = 8
"""The most steps in a path. It is meant to be read, and each step may store more concepts."""

# The most rows × rules that descend together. Each row weighs every successor of its concept, so
# this bounds memory.
_DESCENDING_CELLS = 100_000


def descent_batches(model: RuleModel, features: Floats) -> Iterator[Floats]:
    """Split rows × columns into batches that are small enough for `descend`."""
    size = 1 + _DESCENDING_CELLS // (1 + len(model.rules))
    for start in range(0, len(features), size):
        yield features[start : start + size]


def descend(lattice: Lattice, met: Bools, reasons: Sequence[Ints]) -> Paths:
    """Return each row's path from the top concept.

    `met` is rows × rules, and `reasons` lists the rules that each row meets, strongest first.
    """
    context = lattice.context
    width = met.shape[1]
    own_rules = pack(met)
    ranks = np.full((len(met), width), width)
    for row, rules in enumerate(reasons):
        ranks[row, rules] = np.arange(len(rules))
    steps = 0

    def choose(frontier: Frontier) -> Ints:
        nonlocal steps
        steps += 1
        walkers = frontier.walkers
        intents = frontier.intents[frontier.places]
        unused = met[walkers] & ~unpack(intents, width)
        strongest = np.where(unused, ranks[walkers], width).argmin(axis=1)
        wanted = intents | pack(np.arange(width) == strongest[:, None])
        # The strongest reason may imply weaker ones. Then a successor on the way to it comes first.
        allowed = context.closures(wanted) & own_rules[walkers]
        can_move = unused.any(axis=1) & (context.supports(wanted) > 0)
        offsets, items = select(frontier.successors.offsets, frontier.places)
        walker_of = owners(offsets)
        fitting = can_move[walker_of]
        # A successor fits if its intent is a subset of `allowed`, tested 64 bits at a time.
        for word in range(allowed.shape[1]):
            at = np.flatnonzero(fitting)
            beyond = frontier.successors.intents[items[at], word] & ~allowed[walker_of[at], word]
            fitting[at[beyond != 0]] = False
        chosen = np.full(len(walkers), STOP)
        # Each walker takes its smallest fitting successor, which is the quickest way down.
        order = np.lexsort([frontier.successors.supports[items[fitting]], walker_of[fitting]])
        movers, firsts = np.unique(walker_of[fitting][order], return_index=True)
        chosen[movers] = items[fitting][order][firsts]
        return chosen

    def terminal(intents: Bitsets) -> Bools:
        return np.full(len(intents), steps >= MAX_STEPS or not width)

    return navigate(lattice, len(met), choose, terminal)


def path_steps(
    model: RuleModel, context: Context, path: Bitsets, met: Bools, about: int
) -> tuple[Step, ...]:
    """Describe each concept of one row's path, with its points and the prediction so far.

    `met` says which rules the row meets, and `about` is the class whose points are shown.
    """
    intents = unpack(path, len(met))
    # Only the top can have a rule that the row does not meet: one that every example does.
    gains = np.diff(intents, axis=0, prepend=False)
    added = (gains & met) @ model.points
    scores = model.base + np.cumsum(added, axis=0)
    predictions = softmax(scores) if model.classes else scores

    def named(rules: Bools) -> tuple[str, ...]:
        return tuple(compress(context.attributes, rules.tolist()))

    supports = context.supports(path).tolist()
    return tuple(
        Step(
            concept,
            named(intents[at]),
            supports[at],
            named(gains[at] & met),
            named(gains[at] & ~met),
            round(float(added[at, about]), model.decimals) + 0.0,
            float(predictions[at, about]),
        )
        for at, concept in enumerate(concept_ids(context, path))
    )
