"""Association rules, and the Luxenburger basis of those with a confidence below 1.

M. Luxenburger, "Implications partielles dans un contexte", Mathématiques, Informatique et Sciences
Humaines 113, 1991.
"""

from dataclasses import dataclass

import numpy as np

from latticedb.arrays import Bitsets, Floats, Ints, owners
from latticedb.errors import InputError
from latticedb.fca.bitsets import distinct, named
from latticedb.fca.context import Context
from latticedb.fca.diagram import Diagram


@dataclass(frozen=True, slots=True)
class AssociationRule:
    """`support` objects have both sides. If none has, `lift` is undefined and None."""

    premise: tuple[str, ...]
    conclusion: tuple[str, ...]
    support: int
    confidence: float
    lift: float | None

    def __str__(self) -> str:
        return implication_text(self.premise, self.conclusion)


def implication_text(premise: tuple[str, ...], conclusion: tuple[str, ...]) -> str:
    return f"{{{', '.join(premise)}}} → {{{', '.join(conclusion)}}}"


def luxenburger_basis(
    context: Context,
    diagram: Diagram,
    min_confidence: float = 0.0,
    min_support: int = 0,
    limit: int | None = None,
) -> list[AssociationRule]:
    """Return a rule for each edge of the diagram whose lower concept has objects.

    The most confident rules come first, and at most `limit` are returned.
    """
    if not 0 <= min_confidence <= 1:
        raise InputError(f"Confidence is a share from 0 to 1, not {min_confidence:g}.")
    parents = owners(diagram.offsets)
    supports = diagram.supports[diagram.children]
    confidences = supports / diagram.supports[parents]
    edges = np.flatnonzero((supports >= max(1, min_support)) & (confidences >= min_confidence))
    edges = edges[np.lexsort((-supports[edges], -confidences[edges]))][:limit]
    premises = diagram.intents[parents[edges]]
    closures = diagram.intents[diagram.children[edges]]
    return name_rules(context, premises, closures & ~premises, supports[edges], confidences[edges])


def name_rules(
    context: Context, premises: Bitsets, conclusions: Bitsets, supports: Ints, confidences: Floats
) -> list[AssociationRule]:
    """Turn rows of bitsets into rules, with the attributes' names and each rule's lift."""
    unique_sets, indices = distinct(conclusions)
    conclusion_supports = np.maximum(1, context.supports(unique_sets))[indices]
    lifts = confidences * len(context.objects) / conclusion_supports
    return [
        AssociationRule(premise, conclusion, support, confidence, lift if support else None)
        for premise, conclusion, support, confidence, lift in zip(
            _names(context, premises),
            _names(context, conclusions),
            supports.tolist(),
            confidences.tolist(),
            lifts.tolist(),
            strict=True,
        )
    ]


def _names(context: Context, sets: Bitsets) -> list[tuple[str, ...]]:
    """Equal sets share one tuple, since a basis repeats its sides many times."""
    unique_sets, indices = distinct(sets)
    names = named(unique_sets, context.attributes)
    return [names[place] for place in indices.tolist()]
