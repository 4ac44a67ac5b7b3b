"""A formal concept, and the order operations that need no lattice: closure, meet, join, covers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from latticedb.arrays import Bitsets, Bools, Ints
from latticedb.compiled import inlined, tiered
from latticedb.errors import InputError
from latticedb.fca.bitsets import distinct, from_bytes, named, sizes, to_bytes
from latticedb.fca.context import Context
from latticedb.fca.crosses import Crosses, alike, bitsets_of, places_in
from latticedb.fca.ids import summed_ids

# Ids are computed for this many words of intents at a time, so that the digests fit the CPU cache.
_WORDS_AT_ONCE = 1 << 12
_DIFFERENT_CONTEXTS = "These concepts belong to different contexts: take them from one lattice."


def concept_ids(context: Context, intents: Bitsets | Crosses) -> list[str]:
    """The id of each intent. Attributes of the same names give the same id in every context."""
    if isinstance(intents, Crosses):
        return summed_ids(intents, context._name_digests)
    step = 1 + _WORDS_AT_ONCE // intents.shape[1]
    ids = []
    for start in range(0, len(intents), step):
        ids += summed_ids(Crosses.of_sets(intents[start : start + step]), context._name_digests)
    return ids


@dataclass(frozen=True, repr=False)
class Concept:
    """Some objects (the extent) and all that they share (the intent), which no other object has.

    Get one from a `Lattice`. Concepts with the same intent are equal, and `a <= b` if `b` has all
    the objects of `a`.

    Args:
        context: The context that it belongs to.
        bits: The intent: attribute i is bit i % 8 of byte i // 8, and no zero byte trails.
    """

    context: Context = field(compare=False)
    bits: bytes

    def __repr__(self) -> str:
        return f"Concept(intent={self.intent}, support={self.support})"

    def __le__(self, other: "Concept") -> bool:
        if not isinstance(other, Concept):
            return NotImplemented
        own, others = _intents(self, (other,))
        return not (others & ~own).any()

    def __lt__(self, other: "Concept") -> bool:
        if not isinstance(other, Concept):
            return NotImplemented
        return self <= other and self != other

    @property
    def id(self) -> str:
        """32 hexadecimal digits that depend on the names of its attributes alone."""
        return concept_ids(self.context, self.words)[0]

    @property
    def words(self) -> Bitsets:
        """The intent as one row of `Bitsets`, which `Context` and `Lattice.expand` take."""
        return from_bytes([self.bits], len(self.context.attributes))

    @cached_property
    def intent(self) -> tuple[str, ...]:
        """The attributes' names, in the context's order."""
        return named(self.words, self.context.attributes)[0]

    @cached_property
    def extent(self) -> tuple[str, ...]:
        """The objects' names, in the context's order."""
        return named(self.context.extents(self.words), self.context.objects)[0]

    @cached_property
    def support(self) -> int:
        """How many objects it has."""
        return int(self.context.supports(self.words)[0])


def concepts_of(context: Context, intents: Bitsets, supports: Ints | None = None) -> list[Concept]:
    """Wrap closed intents as `Concept`s. Passing known `supports` saves counting them again."""
    concepts = [Concept(context, bits) for bits in to_bytes(intents)]
    if supports is not None:
        for concept, support in zip(concepts, supports.tolist(), strict=True):
            vars(concept)["support"] = support
    return concepts


def concept_in(context: Context, concept: Concept) -> Concept:
    """Return the same concept in this context, which may be a copy or revision of its own."""
    if _checked(concept).context is context:
        context.checked(concept.words)
        return concept
    known = concept.context.attributes
    if context.attributes[: len(known)] == known:
        own = closure(context, concept.intent)
        if own == concept:
            return own
    raise InputError(_DIFFERENT_CONTEXTS)


def closure(context: Context, attributes: Iterable[str]) -> Concept:
    """The largest concept whose objects have all these attributes."""
    return _closed(context, context.attribute_set(attributes))


def meet(first: Concept, *others: Concept) -> Concept:
    """The largest concept below all of these: it holds the objects that they share.

    Args:
        first: A concept.
        others: More concepts of the same context.
    """
    intents = _intents(first, others)
    return _closed(first.context, np.bitwise_or.reduce(intents, keepdims=True))


def join(first: Concept, *others: Concept) -> Concept:
    """The smallest concept above all of these: it has the attributes that they share.

    Args:
        first: A concept.
        others: More concepts of the same context.
    """
    intents = _intents(first, others)
    return concepts_of(first.context, np.bitwise_and.reduce(intents, keepdims=True))[0]


def predecessors(concept: Concept) -> list[Concept]:
    """Return the upper covers, those with the most attributes first.

    Intersect the intent with the row of each object outside the extent. The maximal intersections
    are the covers' intents.
    """
    context = concept.context
    intent = places_in(concept.words)
    if isinstance(context.cells, Crosses):
        # A sparse context may be very wide, so its rows are packed over the intent alone.
        numbers = np.full(len(context.attributes), -1)
        numbers[intent] = np.arange(len(intent))
        rows = bitsets_of(context.cells.renumbered(numbers), len(intent))
    else:
        rows = context.rows & concept.words
        intent = np.arange(len(context.attributes))
    shared, _ = distinct(rows[sizes(rows) < sizes(concept.words)])
    shared = shared[np.argsort(-sizes(shared), kind="stable")]
    covers = Crosses.of_sets(shared[_maximal(shared, sizes(shared))]).renumbered(intent)
    # The same order, whichever way the rows were numbered.
    intents, _ = distinct(covers.sets(len(context.attributes)))
    return concepts_of(context, intents[np.argsort(-sizes(intents), kind="stable")])


def own_object_indices(concept: Concept) -> Ints:
    """Return the indices of the objects that have exactly the concept's intent."""
    context = concept.context
    members = places_in(context.extents(concept.words))
    return np.asarray(members[context.row_sizes[members] == sizes(concept.words)])


def _closed(context: Context, attributes: Bitsets) -> Concept:
    return concepts_of(context, context.closures(attributes))[0]


def _intents(first: Concept, others: tuple[Concept, ...]) -> Bitsets:
    """Stack the concepts' intents, after checking that they belong to one context."""
    context = _checked(first).context
    for other in (_checked(one).context for one in others):
        if other is not context and not (
            other.attributes == context.attributes and alike(other.cells, context.cells)
        ):
            raise InputError(_DIFFERENT_CONTEXTS)
    return np.concatenate([concept.words for concept in (first, *others)])


def _checked(concept: Concept) -> Concept:
    if not isinstance(concept, Concept):
        raise InputError(f"{concept!r} is not a concept. `Lattice.closure` gives one for names.")
    return concept


@tiered(steps=lambda sets: len(sets) * sets.size)
def _maximal(sets: Bitsets, lengths: Ints) -> Bools:
    """Which of these distinct sets, given largest first, lie within no other."""
    maximal = np.ones(len(sets), np.bool_)
    kept = np.empty(len(sets), np.int64)
    count = 0
    for row in range(len(sets)):
        for other in kept[:count]:
            if lengths[other] == lengths[row]:
                break
            if _is_subset(sets, row, other):
                maximal[row] = False
                break
        if maximal[row]:
            kept[count] = row
            count += 1
    return maximal


@inlined
def _is_subset(sets: Bitsets, part: int, whole: int) -> bool:
    word = 0
    while word < sets.shape[1] and not sets[part, word] & ~sets[whole, word]:
        word += 1
    return bool(word == sets.shape[1])
