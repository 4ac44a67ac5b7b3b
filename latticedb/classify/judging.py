"""From the probabilities of the classes to an answer's status, its candidates and its doubt."""

from collections.abc import Sequence

import numpy as np

from latticedb.arrays import Floats
from latticedb.classify.answer import Status

LEAST_CONFIDENCE = 0.75
"""Below this probability an answer is ambiguous: its odds are then worse than three to one."""
_CANDIDATES_PROBABILITY = 0.95
"""The candidates are the fewest classes that together have this probability."""


def status_of(confidence: float) -> Status:
    """The status of an answer for a query that is not unknown."""
    return Status.ACCEPTED if confidence >= LEAST_CONFIDENCE else Status.AMBIGUOUS


def likely_classes(probabilities: Floats, best: int) -> list[int]:
    """The candidates: first `best`, which class weights may have chosen, then by probability."""
    if probabilities[best] >= _CANDIDATES_PROBABILITY:
        return [best]
    order = np.argsort(-probabilities, kind="stable")
    count = 1 + np.searchsorted(probabilities[order].cumsum(), _CANDIDATES_PROBABILITY)
    likely = order[:count].tolist()
    return [best, *(code for code in likely if code != best)]


def why_ambiguous(probabilities: Floats, best: int, classes: Sequence[str]) -> str:
    """A sentence that says why the answer `best` is ambiguous, and names the runner-up."""
    rival = next(code for code in np.argsort(-probabilities, kind="stable") if code != best)
    other = f"{classes[rival]} ({probabilities[rival]:.2f})"
    if probabilities[rival] > probabilities[best]:
        return f"Ambiguous: the class weights chose it over the likelier {other}."
    return f"Ambiguous: it may also be {other}."
