"""Entailment: the closure of a set of attributes, derived from a basis of implications."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from latticedb.errors import LimitError
from latticedb.fca.bitsets import named, pack, unpack
from latticedb.fca.concept import closure
from latticedb.fca.context import Context
from latticedb.fca.implications import canonical_basis, ranked_implications
from latticedb.fca.rules import AssociationRule
from latticedb.messages import Progress, silent
from latticedb.options import Basis


class Implication(Protocol):
    """Anything with a premise and a conclusion, like an `AssociationRule` or `ExpertQuestion`."""

    @property
    def premise(self) -> tuple[str, ...]: ...

    @property
    def conclusion(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Entailment:
    """The `support` objects that have the `attributes` all have the whole `closure`.

    The `implications`, applied in order, lead from one to the other, and none can be spared.
    """

    attributes: tuple[str, ...]
    closure: tuple[str, ...]
    support: int
    implications: tuple[AssociationRule, ...]


def entailment(
    context: Context, attributes: Iterable[str], basis: Basis, progress: Progress = silent
) -> Entailment:
    """Close the `attributes`, and derive that closure with implications of the given basis."""
    [given] = named(context.attribute_set(attributes), context.attributes)
    concept = closure(context, given)
    if concept.intent == given:
        return Entailment(given, given, concept.support, ())
    # A premise that applies lies within the closure, so the other columns can be left out.
    within = context.subcontext(attributes=concept.intent)
    rules = _proper(within, given) if basis == Basis.PROPER else _canonical(within, progress)
    _, steps = derive(given, rules)
    # Drop each step, from the last, if the others still reach the closure.
    for step in steps[::-1]:
        others = [at for at in steps if at != step]
        reached, used = derive(given, [rules[at] for at in others])
        if len(reached) == len(concept.intent):
            steps = [others[at] for at in used]
    return Entailment(given, concept.intent, concept.support, tuple(rules[at] for at in steps))


def derive(given: Iterable[str], rules: Sequence[Implication]) -> tuple[set[str], list[int]]:
    """Apply the rules by forward chaining until nothing changes.

    Returns the attributes reached, and the indices of the rules that added some, in order of use.
    """
    reached = set(given)
    steps: list[int] = []
    before = -1
    while len(steps) > before:
        before = len(steps)
        for at, rule in enumerate(rules):
            if reached.issuperset(rule.premise) and not reached.issuperset(rule.conclusion):
                reached.update(rule.conclusion)
                steps.append(at)
    return reached, steps


def _canonical(context: Context, progress: Progress) -> list[AssociationRule]:
    try:
        return canonical_basis(context, progress=progress)
    except LimitError as error:
        raise LimitError(
            f"The canonical basis of the {len(context.attributes):,} attributes entailed is too "
            "large. --basis proper has no limit here."
        ) from error


def _proper(context: Context, given: tuple[str, ...]) -> list[AssociationRule]:
    """For each attribute that is not given, find one proper premise among those that are.

    Each premise starts as all the given attributes, and loses every one that it does not need.
    """
    width = len(context.attributes)
    [start] = unpack(context.attribute_set(given), width)
    premises = np.tile(start, (width - len(given), 1))
    rows = np.arange(len(premises))
    wanted = np.flatnonzero(~start)
    # Common attributes are dropped first, since rare ones entail more and so make short premises.
    for member in sorted(np.flatnonzero(start), key=lambda at: -context.matrix[:, at].sum()):
        # Take the member out, and put it back wherever the wanted attribute no longer follows.
        premises[:, member] = False
        premises[:, member] = ~unpack(context.closures(pack(premises)), width)[rows, wanted]
    premises = np.unique(premises, axis=0)
    conclusions = context.closures(pack(premises)) & ~pack(premises)
    # A conclusion keeps only what no subset of the premise entails. Each part lacks one member.
    for row, premise in enumerate(premises):
        parts = premise & (np.flatnonzero(premise)[:, None] != np.arange(width))
        conclusions[row] &= ~np.bitwise_or.reduce(context.closures(pack(parts)))
    return ranked_implications(context, pack(premises), conclusions)
