"""The interface of a reader: a feature extractor, which turns rows or images into features."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

from latticedb.arrays import Floats
from latticedb.classify.answer import Rule
from latticedb.classify.model import Trace, TrainingSet
from latticedb.content import Content, Example
from latticedb.formats.samples import Samples
from latticedb.messages import Progress
from latticedb.scaling.columns import Column
from latticedb.scaling.scale import Scale

UNLIKE_EVERY_EXAMPLE = "Unknown: it is unlike every example, so the label is only a guess."

Unfamiliarity: TypeAlias = Callable[[Floats, Floats], Floats]
"""A novelty test. It takes queries' features and `EncodedQueries.unfamiliarity`, and gives a score
for each query, which is above 1 if the query is unlike every example."""


class EncodedExamples(NamedTuple):
    """The real examples followed by their synthetic copies, with a row of features for each."""

    examples: tuple[Example, ...]
    features: Floats


class EncodedQueries(NamedTuple):
    """Row i of `features` is sample i's, unless `faults[i]` says why that could not be read."""

    features: Floats
    faults: dict[int, str]
    unfamiliarity: Floats
    """Above 1 where the reader itself finds a query unlike every class."""
    fingerprints: list[bytes]
    """Equal for the same row or the same pixels."""


class Reader(Protocol):
    """All that is particular to one kind of input: rows.py for tables, pictures.py for images.

    A reader is a frozen dataclass of plain data, stored in the recipe under its field names. The
    `options` that it is given are of its plugin's options class.
    """

    @classmethod
    def fit(
        cls, samples: Samples, options: Any, progress: Progress
    ) -> tuple[Self, EncodedExamples]:
        """Choose the features from these samples, and encode the samples as examples."""

    @staticmethod
    def check_class_count(options: Any, count: int) -> None:
        """Refuse options that would cost too much with this many classes."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """The name and kind of each feature."""

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        """For images: each signature, and where its features start and end."""

    def choices(self) -> list[str]:
        """Lines for the user that report what fitting chose."""

    def read(self, samples: Samples, progress: Progress) -> EncodedQueries:
        """Encode the samples as queries."""

    def unfamiliarity(self, training: TrainingSet, borrowed: bool) -> Unfamiliarity:
        """The test for unknown queries. A `borrowed` reader was fitted to other examples."""

    def why_unknown(self, training: TrainingSet, query: Floats) -> str:
        """The doubt to show for a query that failed that test."""

    def rule(
        self,
        training: TrainingSet,
        scale: Scale,
        labels: Sequence[str],
        query: Floats,
        trace: Trace,
        class_number: int,
    ) -> Rule | None:
        """What decided the query's class, as a rule, if the features mean something to a user."""

    def learn(self, samples: Samples) -> tuple[Self, EncodedExamples]:
        """Encode more examples without refitting. The new reader may know more categories."""

    def admits(self, examples: Sequence[Example]) -> bool:
        """Whether the present features describe these new examples well enough to need no refit."""

    def remembers(self, old: Content, new: Content) -> bool:
        """Whether the recipe may hold something learnt from `old` that `new` would not give.

        If so, only a refit removes all trace of the examples that have gone (machine unlearning).
        """

    def forget(
        self, scale: Scale, old: Content, new: Content
    ) -> tuple[Self, EncodedExamples] | None:
        """Erase what removed examples brought to the reader, where there is to be no refit.

        Gives the new reader and the remaining examples encoded by it, or None if nothing changes.
        """

    def restore(self, examples: Sequence[Example]) -> Samples:
        """The inverse of `learn`: the samples that these real examples were made from."""

    def fingerprints(self, examples: Sequence[Example]) -> list[bytes]:
        """The fingerprints that `read` would give if these real examples were queries."""
