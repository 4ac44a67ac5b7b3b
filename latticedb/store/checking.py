"""The integrity check: recompute all that is stored about the concepts, and compare."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from latticedb.arrays import Bitsets
from latticedb.content import Content
from latticedb.fca import bordat
from latticedb.fca.bitsets import to_bytes
from latticedb.fca.diagram import Level
from latticedb.fca.lattice import Lattice
from latticedb.messages import Progress, silent
from latticedb.store.expansions import Expansions, describe
from latticedb.store.migration import stored_ids
from latticedb.store.notes import note_faults
from latticedb.store.protocol import UNEXPANDED, Head, Store, StoredConcept
from latticedb.store.sets import from_stored, to_stored

_CONCEPTS_AT_ONCE = 20_000  # bounds the memory, and paces the progress
_WORDS_AT_ONCE = 1 << 20  # 8 MB of intents, of which the check makes several copies


def find_faults(
    store: Store, head: Head, content: Content, progress: Progress = silent
) -> tuple[Head, list[str]]:
    """One line for each difference, and the head that was checked."""
    progress("Reading concepts", 0, None)
    try:
        head, stored, faults = store.read(
            head, lambda tx: (tx.head, tx.concepts(), tx.faults(content) + note_faults(tx))
        )
        msgspec.convert([concept[:2] for concept in stored], list[tuple[str, bytes]])
    except (TypeError, ValueError) as error:
        return head, [f"A concept's id or intent cannot be read ({error})."]
    faults += _count_faults(head, content, stored)
    step = min(_CONCEPTS_AT_ONCE, 1 + _WORDS_AT_ONCE // content.context.all_attributes.size)
    for start in range(0, len(stored), step):
        part = stored[start : start + step]
        faults += _concept_faults(head, content, part)
        faults += _edge_faults(head, content, part)
        progress("Checking concepts", start + len(part), len(stored))
    return head, faults


def _count_faults(head: Head, content: Content, stored: list[StoredConcept]) -> Iterator[str]:
    ids = Counter(concept.id for concept in stored)
    yield from (
        f"Concept {id_} is stored {times} times." for id_, times in ids.items() if times > 1
    )
    [top] = stored_ids(head, content.context, Lattice(content.context).top.words)
    if top not in ids:
        yield "The top concept is missing."
    for what, noted, found in (
        ("concepts", head.concepts, len(stored)),
        ("expanded concepts", head.expanded, sum(c.seal != UNEXPANDED for c in stored)),
        ("edges", head.edges, sum(len(concept.successors) for concept in stored)),
    ):
        if noted != found:
            yield f"The lattice should have {noted} {what}, but has {found}."


def _concept_faults(head: Head, content: Content, stored: list[StoredConcept]) -> Iterator[str]:
    context = content.context
    closures = context.closures(_intents(content, stored))
    correct = describe(content, closures)
    columns = (correct.supports, correct.examples, correct.majorities, correct.purities)
    # Format 1 stored every intent as a bitset, so that encoding is accepted too.
    forms = zip(stored, to_bytes(closures), to_stored(closures), strict=True)
    intents = [bits if concept.bits == bits else own for concept, bits, own in forms]
    ids = stored_ids(head, context, closures)
    rows = zip(ids, intents, *(c.tolist() for c in columns), strict=True)
    for concept, row, support in zip(stored, rows, correct.supports.tolist(), strict=True):
        for name, found, expected in zip(StoredConcept._fields, concept, row, strict=False):
            if found != expected:
                yield f"Concept {concept.id} has {name} {found!r}, not {expected!r}."
        if support < min(content.min_support, len(context.objects)):
            yield f"Concept {concept.id} has less than the minimum support."


def _edge_faults(head: Head, content: Content, stored: list[StoredConcept]) -> Iterator[str]:
    yield from (
        f"Concept {concept.id} has successors but is not marked as expanded."
        for concept in stored
        if concept.seal == UNEXPANDED and concept.successors
    )
    expanded = [concept for concept in stored if concept.seal != UNEXPANDED]
    parents = content.context.closures(_intents(content, expanded))
    found = bordat.successors(content.context, parents, content.min_support)
    correct = Expansions.of_level(content, Level(parents, found))
    distinct_ids = np.array(stored_ids(head, content.context, correct.concepts.intents), object)
    ids = distinct_ids[correct.children].tolist()
    offsets = correct.offsets.tolist()
    for at, (concept, seal) in enumerate(zip(expanded, correct.seals.tolist(), strict=True)):
        expected = sorted(ids[offsets[at] : offsets[at + 1]])
        if sorted(map(str, concept.successors)) != expected or concept.seal != seal:
            yield f"Concept {concept.id} has other successors than it should."


def _intents(content: Content, stored: list[StoredConcept]) -> Bitsets:
    intents = from_stored([concept.bits for concept in stored], len(content.attributes))
    return intents & content.context.all_attributes
