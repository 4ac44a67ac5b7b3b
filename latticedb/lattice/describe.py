"""What the store keeps about a concept besides its intent."""

import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Bitsets, Ints
from latticedb.fca.bitsets import to_bytes
from latticedb.fca.concept import concept_id
from latticedb.fca.tally import class_counts
from latticedb.store.content import Content
from latticedb.store.protocol import UNEXPANDED, Concepts

_COUNTS_AT_ONCE = 1 << 22


def ids_of(intents: Bitsets) -> list[str]:
    return list(map(concept_id, to_bytes(intents)))


def describe(content: Content, intents: Bitsets, supports: Ints | None = None) -> Concepts:
    """The concepts as unexpanded rows."""
    context = content.context
    supports = context.supports(intents) if supports is None else supports
    examples = supports
    if not content.real.all():
        examples = class_counts(context, intents, np.where(content.real, 0, -1), 1)[:, 0]
    ids, seals = np.array(ids_of(intents), object), np.full(len(intents), UNEXPANDED)
    majorities, purities = _majorities(content, intents)
    return Concepts(ids, intents, supports, examples, majorities, purities, seals)


def _majorities(content: Content, intents: Bitsets) -> NDArray[np.object_]:
    """The commonest class, first by name among equals, and its share of the labelled objects."""
    found = np.full((2, len(intents)), None, object)
    names, codes = content.classes, content.codes
    if not names:
        return found
    step = 1 + _COUNTS_AT_ONCE // len(names)
    for start in range(0, len(intents), step):
        counts = class_counts(content.context, intents[start : start + step], codes, len(names))
        rows = np.flatnonzero(counts.any(axis=1))
        found[0, start + rows] = np.array(names, object)[counts[rows].argmax(axis=1)]
        found[1, start + rows] = counts[rows].max(axis=1) / counts[rows].sum(axis=1)
    return found


def fingerprints(intents: Bitsets) -> Bitsets:
    """64 bits an intent. Words of zeros add nothing, so new attributes change none."""
    odd = 2 * np.arange(intents.shape[1], dtype=np.uint64) + 1
    return _mixed((_mixed(intents) * odd).sum(axis=1))


def seals_of(supports: Ints, offsets: Ints, successors: Bitsets) -> Ints:
    """For each concept, a checksum of its support and its successors' fingerprints.

    A reader recomputes it from its own context, and so notices successors that belong to
    another revision, to half a commit, or to someone's edit.
    """
    running = np.zeros(len(successors) + 1, np.uint64)
    np.cumsum(successors, out=running[1:])
    sums = np.diff(running[offsets]) + _mixed(supports.astype(np.uint64))
    return (sums >> 2).astype(np.int64) + (UNEXPANDED + 1)


def _mixed(words: Bitsets) -> Bitsets:
    """The finaliser of SplitMix64."""
    words = (words ^ words >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ words >> 31, np.uint64)
