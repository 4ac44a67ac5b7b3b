"""The Hasse diagram of a concept lattice, as arrays.

`build_diagram` computes it whole. Threads run the depth-first enumeration of `descent` in slices
of a limited number of concepts, and a hash table then links each edge to its lower concept.
`join_levels` instead assembles the part that has been expanded on demand.

A minimum support gives an iceberg lattice: Stumme, Taouil, Bastide, Pasquier and Lakhal, "Computing
iceberg concept lattices with Titanic", Data & Knowledge Engineering 42, 2002.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from hashlib import shake_128
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latticedb.arrays import Bitsets, Bools, Ints, offsets_of, owners
from latticedb.compiled import flat, tiered
from latticedb.errors import LimitError
from latticedb.fca.bitsets import ONE, distinct, pack, to_bytes
from latticedb.fca.bordat import Successors
from latticedb.fca.context import Context
from latticedb.fca.descent import Branches, Visited, descend
from latticedb.fca.subcontexts import Workspace
from latticedb.messages import Progress, silent
from latticedb.options import MAX_CONCEPTS

# Concepts that a thread visits in the first slice, and at most in any later one. A slice is long
# enough to hide the cost of handing work over, and short enough to respond to Ctrl-C.
_FIRST_SLICE_CONCEPTS = 32
_MAX_SLICE_CONCEPTS = 1 << 14
# Until this many concepts are known, one thread works and its slices only double. A small lattice
# is then finished before any slice is large enough to load Numba.
_SMALL_LATTICE = 512
# After that, a slice may visit this many times the known concepts, and so soon has its full length.
_SLICE_GROWTH = 8
# The memory for intents, for each concept that the limit allows. Without this second limit, a
# context with very many attributes would exhaust memory first.
_INTENT_BYTES = 1024
# An entry of the hash table holds the upper 32 bits of a hash, and in its lower 32 bits the
# concept's row plus one. Zero is an empty entry. `a ^ b <= _ROW_MASK` tests for equal upper halves.
_ROW_MASK = np.uint64(0xFFFF_FFFF)
_REMEDIES = (
    "Build an iceberg with --min-support, compute only what is visited with "
    "--on-demand, or raise --max-concepts."
)


class Diagram(NamedTuple):
    """A Hasse diagram, with one concept a row, in order of falling support.

    The successors of row i are the rows `children[offsets[i] : offsets[i + 1]]`.
    """

    intents: Bitsets
    supports: Ints
    offsets: Ints
    children: Ints

    @property
    def edges(self) -> Ints:
        """Edges × 2: the rows of a concept and of its successor."""
        return np.column_stack([owners(self.offsets), self.children])


class Level(NamedTuple):
    """A batch of expanded concepts, with their successors. They need not lie at one depth."""

    parents: Bitsets
    successors: Successors


def build_diagram(
    context: Context,
    min_support: int = 0,
    max_concepts: int = MAX_CONCEPTS,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Diagram:
    """Compute the top, every concept with at least `min_support` objects, and their edges.

    `jobs` is the number of threads, and changes only speed.
    """
    with _threads(jobs or os.cpu_count()) as threads:
        # Edges find their children by hash. After a collision, start again with new keys.
        seed = 0
        while True:
            keys = _hash_keys(context.shape[1], seed)
            parts = _visit_all(context, keys, min_support, max_concepts, threads, progress)
            # The enumeration skips a bottom without objects. With no minimum support it
            # belongs to the lattice, and so must be added.
            bottom = context.all_attributes
            is_complete = min_support or any(_has_visited(bottom, part) for part in parts)
            if diagram := _assemble(parts, bottom[:0] if is_complete else bottom, threads):
                check_limit(len(diagram.supports), max_concepts)
                return diagram
            seed += 1


@contextmanager
def _threads(count: int | None) -> Iterator[Executor | None]:
    """A pool of threads, or None if the caller's own is enough: handing work over takes time."""
    if count == 1:
        yield None
        return
    threads = ThreadPoolExecutor(count)
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def check_limit(concepts: int, max_concepts: int) -> None:
    if concepts > max_concepts:
        raise LimitError(f"The lattice has more than {max_concepts:,} concepts. {_REMEDIES}")


def stack_levels(levels: Sequence[Level]) -> Level:
    """Concatenate several levels into one."""
    found = [level.successors for level in levels]
    return Level(
        np.concatenate([level.parents for level in levels]),
        Successors(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in found])),
            np.concatenate([part.intents for part in found]),
            np.concatenate([part.supports for part in found]),
        ),
    )


def in_order(level: Level) -> Successors:
    """Sort each parent's successors by their lowest new attribute, as `bordat.successors` does."""
    offsets, intents, supports = level.successors
    rows = owners(offsets)
    gains = intents & ~level.parents[rows]
    word_indices = (gains != 0).argmax(axis=1)
    first_words = gains[np.arange(len(gains)), word_indices]
    lowest_bits = first_words & -first_words
    order = np.lexsort([lowest_bits, word_indices, rows])
    return Successors(offsets, intents[order], supports[order])


def join_levels(context: Context, concepts: Bitsets, levels: Sequence[Level]) -> Diagram:
    """Make a diagram of the `concepts` and of all that the levels hold, without duplicates."""
    parents = [np.repeat(own, np.diff(found.offsets), axis=0) for own, found in levels]
    children = [found.intents for _, found in levels]
    intents, indices = distinct(np.concatenate([*parents, *children, concepts]))
    supports = context.supports(intents)
    order = np.argsort(-supports, kind="stable")
    rows = np.argsort(order)[indices]
    upper_rows, lower_rows = rows[: -len(concepts)].reshape(2, -1)
    # With each edge as one number, `unique` both drops the repeats and sorts by upper concept.
    sources, targets = np.divmod(np.unique(upper_rows * len(order) + lower_rows), len(order))
    offsets = offsets_of(np.bincount(sources, minlength=len(order)))
    return Diagram(intents[order], supports[order], offsets, targets)


def own_attributes(intents: Bitsets, edges: ArrayLike) -> Bitsets:
    """Return the reduced attribute labels: each intent without the attributes of those above it.

    `edges` are pairs of rows, the upper concept first.
    """
    upper, lower = np.asarray(edges, np.int64).reshape(-1, 2).T
    inherited = np.zeros_like(intents)
    np.bitwise_or.at(inherited, lower, intents[upper])
    return intents & ~inherited


def own_objects(context: Context, shown: Bools | None = None) -> dict[bytes, list[str]]:
    """Return the reduced object labels: the `shown` objects, grouped by the bytes of their row."""
    owned: dict[bytes, list[str]] = {}
    for at, bits in enumerate(to_bytes(context.rows)):
        if shown is None or shown[at]:
            owned.setdefault(bits, []).append(context.objects[at])
    return owned


def _hash_keys(attributes: int, seed: int) -> Bitsets:
    """A random word for each attribute. An intent's hash is the sum of its attributes' keys."""
    return np.frombuffer(shake_128(bytes(seed)).digest(8 * attributes), np.uint64)


def _visit_all(
    context: Context,
    keys: Bitsets,
    min_support: int,
    max_concepts: int,
    threads: Executor | None,
    progress: Progress,
) -> list[Visited]:
    """Enumerate all concepts in slices. What one leaves unvisited is split between new slices."""
    incidence = context.arranged(min_support)
    idle_workspaces: list[Workspace] = []
    run_slice = partial(descend, incidence, keys, idle_workspaces)
    top = pack(incidence.supports[None] == context.shape[0])
    root = Branches(top, barred=np.zeros_like(top), hashes=np.zeros(1, np.uint64))
    # Calling an entry gives a slice's result, either by running it or by waiting for its thread.
    pending: deque[Callable[[], tuple[Visited, Branches]]] = deque()
    pending.append(partial(run_slice, root, min_support, _FIRST_SLICE_CONCEPTS))
    parts = []
    count = 0
    while pending:
        visited, unvisited = pending.popleft()()
        parts.append(visited)
        count += len(visited.supports)
        check_limit(count, max_concepts)
        progress("Finding concepts", count, None)
        known = count + len(unvisited.intents)
        _check_memory(known, top, max_concepts)
        if known < _SMALL_LATTICE:
            new_slices = 1
            budget = max(known, _FIRST_SLICE_CONCEPTS)
        else:
            new_slices = 2
            budget = _SLICE_GROWTH * known
        for first in range(min(new_slices, len(unvisited.intents))):
            branches = Branches(*(column[first::new_slices] for column in unvisited))
            work = partial(run_slice, branches, min_support, min(budget, _MAX_SLICE_CONCEPTS))
            pending.append(threads.submit(work).result if threads and new_slices > 1 else work)
    return parts


def _check_memory(concepts: int, intent: Bitsets, max_concepts: int) -> None:
    if concepts * intent.nbytes > (limit := _INTENT_BYTES * max(max_concepts, MAX_CONCEPTS)):
        raise LimitError(
            f"With so many attributes, the lattice's intents take more than {limit >> 20:,} MB. "
            + _REMEDIES
        )


def _has_visited(bottom: Bitsets, part: Visited) -> bool:
    """Whether this part visited the bottom, which is then the only concept without successors."""
    return np.array_equal(part.intents[part.degrees.argmin()], bottom[0])


def _assemble(
    parts: list[Visited], empty_bottom: Bitsets, threads: Executor | None
) -> Diagram | None:
    """Sort the concepts, and turn each edge's hash into its child's row.

    `empty_bottom` has one row if a bottom without objects must be added, and otherwise none.
    Returns None if two hashes collide.
    """
    extra = np.zeros(len(empty_bottom), np.int64)
    supports = np.concatenate([*(part.supports for part in parts), extra])
    # If the bottom is added, each concept that had no successor gets an edge to it.
    degrees = np.concatenate([*(np.maximum(part.degrees, len(extra)) for part in parts), extra])
    rows, offsets = _sort_by_support(supports, degrees)
    intents = np.empty((len(rows), empty_bottom.shape[1]), np.uint64)
    intents[len(rows) - len(extra) :] = empty_bottom
    diagram = Diagram(intents, np.zeros_like(supports), offsets, np.empty(offsets[-1], np.int64))
    # The table's size is a power of two, and it stays under half full, which keeps probing short.
    table = np.zeros(2 << len(rows).bit_length(), np.uint64)
    rows_by_part = np.split(rows, np.cumsum([len(part.supports) for part in parts]))
    for part, its_rows in zip(parts, rows_by_part, strict=False):
        if not _insert_concepts(part, its_rows, diagram, table):
            return None
    each = threads.map if threads else map
    list(each(_resolve_edges, parts, rows_by_part, repeat(diagram), repeat(table)))
    return diagram


def _sort_by_support(supports: Ints, degrees: Ints) -> tuple[Ints, Ints]:
    """Sort by falling support. Returns each concept's row, and the rows' edge offsets.

    The first concept must be the top.
    """
    # NumPy has a radix sort for keys of up to 16 bits, so the smallest type is much the quickest.
    missing = (supports[0] - supports).astype(np.min_scalar_type(supports[0]))
    order = np.argsort(missing, kind="stable")
    rows = np.empty_like(order)
    rows[order] = np.arange(len(order))
    return rows, offsets_of(degrees[order])


@tiered(steps=lambda part: 4 * part.intents.size, compile_seconds=0.3)
def _insert_concepts(part: Visited, rows: Ints, diagram: Diagram, table: Bitsets) -> bool:
    """Copy a part's concepts to their `rows` of the diagram, and insert them in the hash table.

    The table uses linear probing, so a lookup passes the same entries as the insertion did. This
    returns False if one of those has the same upper half of a hash. Otherwise a lookup's first
    match is always right, and no edge needs to compare intents.
    """
    mask = np.uint64(len(table) - 1)
    words = part.intents.shape[1]
    for concept, row in enumerate(rows):
        flat(diagram.supports)[row] = part.supports[concept]
        for word in range(words):
            flat(diagram.intents)[row * words + word] = flat(part.intents)[concept * words + word]
    for concept, row in enumerate(rows):
        own = part.hashes[concept]
        at = own & mask
        while table[at]:
            if table[at] ^ own <= _ROW_MASK:
                return False
            at = (at + ONE) & mask
        table[at] = own & ~_ROW_MASK | np.uint64(row + 1)
    return True


@tiered(steps=lambda part: 6 * len(part.edge_hashes), compile_seconds=0.3)
def _resolve_edges(part: Visited, rows: Ints, diagram: Diagram, table: Bitsets) -> None:
    """Fill `diagram.children` for a part's concepts, by looking up the hash of each edge."""
    mask = np.uint64(len(table) - 1)
    hashes = flat(part.edge_hashes)
    # The next two loops do not branch on what they read, so their cache misses overlap.
    entries = np.empty(len(part.edge_hashes), np.uint64)
    for edge in range(len(entries)):
        entries[edge] = table[hashes[edge] & mask]
    starts = np.empty(len(rows), np.int64)
    for concept, row in enumerate(rows):
        starts[concept] = flat(diagram.offsets)[row]
    for edge in range(len(entries)):
        at = hashes[edge]
        while entries[edge] ^ hashes[edge] > _ROW_MASK:
            at += ONE
            entries[edge] = table[at & mask]
    children = flat(diagram.children)
    edge = 0
    for concept, row in enumerate(rows):
        degree = part.degrees[concept]
        if not degree and diagram.offsets[row + 1] > starts[concept]:
            children[starts[concept]] = len(diagram.supports) - 1  # the bottom, with no object
        for nth in range(degree):
            children[starts[concept] + nth] = np.int64(flat(entries)[edge + nth] & _ROW_MASK) - 1
        edge += degree
