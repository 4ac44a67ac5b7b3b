"""A user's corrections: a query that is identical to an added example gets that example's class.

The added examples that are identical to one another are *twins* (duplicates). Their classes may
differ.
"""

from collections import Counter
from collections.abc import Sequence

from latticedb.classify.answer import Answer, Explanation, Step
from latticedb.classify.judging import status_of
from latticedb.classify.recipe import Recipe
from latticedb.content import Example

CORRECTION = "correction"
"""The `decided_by` of an answer that a correction gave."""


def latest_twins(recipe: Recipe, examples: Sequence[Example]) -> dict[bytes, list[int]]:
    """For each fingerprint, the places in `examples` of the added examples that have it.

    Only the latest add with that fingerprint counts, so a correction can itself be corrected. Twins
    of the majority class come first.
    """
    additions = recipe.settings.additions
    places = {example.name: at for at, example in enumerate(examples)} if additions else {}
    latest: dict[bytes, list[int]] = {}
    for names in additions:
        added = [places[name] for name in names if name in places]
        fingerprints = recipe.reader.fingerprints([examples[at] for at in added])
        votes = Counter(zip(fingerprints, (examples[at].label for at in added), strict=True))
        ranked = sorted(
            zip(fingerprints, added, strict=True),
            key=lambda pair: votes[pair[0], examples[pair[1]].label],
        )
        # Reversed, so that between classes with equal votes the later example comes first.
        twins: dict[bytes, list[int]] = {}
        for fingerprint, at in reversed(ranked):
            twins.setdefault(fingerprint, []).append(at)
        latest.update(twins)
    return latest


def corrected(
    name: str, twins: Sequence[Example], classes: Sequence[str], probabilities: bool
) -> Answer:
    """The answer for the query `name`, with each class's share of the twins as its probability."""
    votes = Counter(str(twin.label) for twin in twins)
    confidence = votes[str(twins[0].label)] / len(twins)
    return Answer(
        name,
        twins[0].label,
        confidence,
        status_of(confidence),
        decided_by=CORRECTION,
        candidates=tuple(votes),
        probabilities={one: votes[one] / len(twins) for one in classes} if probabilities else None,
    )


def correction_explanation(twins: Sequence[Example], path: tuple[Step, ...]) -> Explanation:
    """The explanation of an answer that these twins decided."""
    name = twins[0].name
    reason = f"Decided by the added example {name}, which is identical to the query."
    doubt = None
    if len({twin.label for twin in twins}) > 1:
        doubt = "Other identical examples were added with it, under another class."
    return Explanation(CORRECTION, path, (name,), reason, doubt=doubt)
