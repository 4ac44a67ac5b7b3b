"""The interface between `Classifier`, which reads the queries, and the method that answers them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from latticedb.arrays import Floats
from latticedb.classify.answer import Answer
from latticedb.fca.lattice import Lattice


class ReadableQueries(NamedTuple):
    """The queries of a batch that could be read. Each field has an entry or a row for each."""

    names: Sequence[str]
    features: Floats
    unfamiliarity: Floats
    """Above 1 where the reader itself finds a query unlike every class."""
    fingerprints: Sequence[bytes]
    """Equal for the same row or the same pixels."""


class Extras(NamedTuple):
    """What each answer is to hold besides its label, confidence and status."""

    explain: bool
    top: int
    """How many of the nearest examples to list."""
    probabilities: bool


class Answerer(Protocol):
    """Answers queries with one fitted model. No answer depends on the rest of its batch."""

    def answer(
        self, queries: ReadableQueries, lattice: Lattice | None, extras: Extras
    ) -> list[Answer]:
        """One answer for each query, in order. Without a `lattice`, one is derived in memory."""
