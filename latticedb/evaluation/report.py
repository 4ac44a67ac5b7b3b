"""Answers set against the true classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from latticedb.arrays import Bools, Floats
from latticedb.recognition.answer import Answer, Status

# Closer towards the end, where the mistakes are.
_COVERAGES = np.array([0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])


@dataclass(frozen=True)
class Share:
    """A part of the answers, and how many of those are right. An empty part has no accuracy."""

    share: float
    accuracy: float | None

    @classmethod
    def of(cls, part: Bools, right: Bools) -> Self:
        return cls(float(part.mean()), float(right[part].mean()) if part.any() else None)


@dataclass(frozen=True)
class ClassScore:
    label: str
    tested: int
    recall: float | None
    precision: float | None


@dataclass(frozen=True)
class Confusion:
    true: str
    predicted: str | None
    count: int


@dataclass(frozen=True)
class Coverage:
    """The answers with at least this `confidence` are this share of all, and this accurate."""

    confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class Report:
    """`accuracy` scores every label, whatever its status. Counts are summed over the shuffles."""

    accuracy: float
    tested: int
    folds: int | None
    shuffles: tuple[float, ...]
    """The accuracy of each shuffle."""
    statuses: dict[str, Share]
    decided_by: dict[str, Share]
    coverage: tuple[Coverage, ...]
    classes: tuple[ClassScore, ...]
    confusions: tuple[Confusion, ...]
    """The mistakes, commonest first."""
    baselines: dict[str, float]

    @classmethod
    def of(
        cls,
        truth: Sequence[str],
        answers: Sequence[Answer],
        baselines: Mapping[str, Sequence[str | None]],
        folds: int | None = None,
        repeats: int = 1,
    ) -> Self:
        """The answers of one shuffle follow those of the last."""
        true = np.array(truth, object)
        guessed = np.array([answer.label for answer in answers], object)
        right = true == guessed
        statuses = np.array([str(answer.status) for answer in answers])
        deciders = np.array([answer.decided_by or "" for answer in answers])
        mistakes = Counter(zip(true[~right], guessed[~right], strict=True)).most_common()
        return cls(
            float(right.mean()),
            len(right),
            folds,
            tuple(right.reshape(repeats, -1).mean(axis=1).tolist()),
            {str(status): Share.of(statuses == status, right) for status in Status},
            {how: Share.of(deciders == how, right) for how in sorted({*deciders.tolist()} - {""})},
            _coverage(np.array([answer.confidence for answer in answers]), right),
            tuple(
                ClassScore(
                    label,
                    int(np.sum(true == label)),
                    Share.of(true == label, right).accuracy,
                    Share.of(guessed == label, right).accuracy,
                )
                for label in sorted({*true, *guessed} - {None})
            ),
            tuple(Confusion(*pair, count) for pair, count in mistakes),
            {
                name: float(np.mean(true == np.array(own, object)))
                for name, own in baselines.items()
            },
        )


def _coverage(confidences: Floats, right: Bools) -> tuple[Coverage, ...]:
    """Equal confidences stay together, so each point can really be had."""
    floors = np.floor(1000 * np.quantile(confidences, 1 - _COVERAGES, method="lower"))
    kept = [
        (floor / 1000, 1000 * confidences >= floor) for floor in np.unique(floors)[::-1].tolist()
    ]
    return tuple(Coverage(floor, float(on.mean()), float(right[on].mean())) for floor, on in kept)
