"""What stands between the user's rows or images and a method's features."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

from latticedb.arrays import Floats
from latticedb.content import Example
from latticedb.formats.samples import Samples
from latticedb.messages import Progress
from latticedb.scaling.columns import Column


class Learnt(NamedTuple):
    """Examples, then their copies, and the features of each."""

    examples: tuple[Example, ...]
    features: Floats


class Queries(NamedTuple):
    """Row i of `features` is sample i's, unless `faults[i]` says why that could not be read."""

    features: Floats
    faults: dict[int, str]
    unfamiliarity: Floats
    """Above 1 where the reader itself finds a query unlike every class."""
    fingerprints: list[bytes]
    """Equal for the same row or the same pixels."""


class Reader(Protocol):
    """A frozen dataclass of plain data, fitted to one kind of samples."""

    @property
    def columns(self) -> tuple[Column, ...]: ...

    @property
    def blocks(self) -> tuple[tuple[str, int, int], ...]:
        """As `TrainingSet.blocks`."""

    def choices(self) -> list[str]: ...

    def read(self, samples: Samples, progress: Progress) -> Queries: ...

    def learn(self, samples: Samples) -> tuple[Self, Learnt]:
        """More examples, described as the old ones are."""

    def admits(self, examples: Sequence[Example]) -> bool:
        """Whether its features, as they are, do these new examples justice."""

    def restore(self, examples: Sequence[Example]) -> Samples:
        """The samples that these real examples were made from."""

    def fingerprints(self, examples: Sequence[Example]) -> list[bytes]:
        """As `read` would give for these real examples."""
