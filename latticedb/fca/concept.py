"""A formal concept, known by its intent."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b

from latticedb.arrays import Bitsets
from latticedb.fca.bitsets import from_bytes, named, to_bytes
from latticedb.fca.context import Context


def concept_id(bits: bytes) -> str:
    """A 128-bit digest of an intent: every client gives the same concept the same id."""
    return blake2b(bits, digest_size=16).hexdigest()


@dataclass(frozen=True, repr=False)
class Concept:
    """`bits` is the intent over attribute positions; all else is derived from it on request."""

    context: Context = field(compare=False)
    bits: bytes

    def __repr__(self) -> str:
        return f"Concept(intent={self.intent}, support={self.support})"

    @property
    def id(self) -> str:
        return concept_id(self.bits)

    @property
    def words(self) -> Bitsets:
        return from_bytes([self.bits], len(self.context.attributes))

    @cached_property
    def intent(self) -> tuple[str, ...]:
        return named(self.words, self.context.attributes)[0]

    @cached_property
    def extent(self) -> tuple[str, ...]:
        return named(self.context.extents(self.words), self.context.objects)[0]

    @cached_property
    def support(self) -> int:
        return int(self.context.supports(self.words)[0])


def concepts_of(context: Context, intents: Bitsets) -> list[Concept]:
    return [Concept(context, bits) for bits in to_bytes(intents)]
