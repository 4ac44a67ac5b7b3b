"""Concept lattices by their definition, on Python sets: what the kernels must compute."""

from itertools import chain, combinations

import numpy as np

from latticedb.fca.bitsets import unpack
from latticedb.fca.context import Context

NAVIGALA_TABLE_1 = Context(
    [
        [name in row.split() for name in ("a1", "a2", "b1", "b2", "c1", "c2")]
        for row in 2 * ["a1 b1 c2"] + 3 * ["a1 b2 c2"] + 3 * ["a2 b2 c2"] + ["a2 b1 c1", "a2 b2 c1"]
    ],
    attributes=("a1", "a2", "b1", "b2", "c1", "c2"),
)


def as_sets(bitsets, width):
    return [frozenset(np.flatnonzero(row).tolist()) for row in unpack(bitsets, width)]


def brute_force(matrix, min_support=0):
    """Intents (the intersections of rows) with their supports, and the covering pairs."""
    rows = [frozenset(np.flatnonzero(row).tolist()) for row in matrix]
    intents = {frozenset(range(matrix.shape[1]))}
    for row in set(rows):
        intents |= {intent & row for intent in intents}
    supports = {intent: sum(intent <= row for row in rows) for intent in intents}
    supports = {i: n for i, n in supports.items() if n >= min(min_support, len(rows))}
    edges = set()
    for parent in supports:
        below = [intent for intent in supports if parent < intent]
        edges |= {(parent, child) for child in below if not any(b < child for b in below)}
    return supports, edges


def diagram_as_sets(diagram, width):
    """A diagram's concepts and edges as `brute_force` gives them."""
    intents = as_sets(diagram.intents, width)
    parents = np.repeat(np.arange(len(intents)), np.diff(diagram.offsets))
    edges = [(intents[p], intents[c]) for p, c in zip(parents, diagram.children, strict=True)]
    assert len(set(intents)) == len(intents)
    assert len(set(edges)) == len(edges)
    return dict(zip(intents, diagram.supports.tolist(), strict=True)), set(edges)


def stored_as_sets(store, name):
    """A store's concepts and edges as `brute_force` gives them, without navigation's code."""
    stored = store.read(store.head(name), lambda tx: tx.concepts())
    intents = {
        c.id: frozenset(b for b in range(8 * len(c.bits)) if c.bits[b // 8] >> b % 8 & 1)
        for c in stored
    }
    edges = [(intents[c.id], intents[child]) for c in stored for child in c.successors]
    assert len(intents) == len(stored)
    assert len(set(edges)) == len(edges)
    return {intents[c.id]: c.support for c in stored}, set(edges)


def random_matrix(rng, objects, attributes):
    """A matrix of any shape whose lattice is small enough for brute force.

    It repeats the rows and columns of a small random matrix, and then flips a few cells.
    """
    core = rng.random((rng.integers(1, 12), rng.integers(1, 12))) < rng.uniform(0.1, 0.8)
    matrix = core[rng.integers(len(core), size=objects)]
    matrix = matrix[:, rng.integers(core.shape[1], size=attributes)]
    if matrix.size:
        matrix.flat[rng.integers(matrix.size, size=3)] ^= True
    return matrix


def subsets(items):
    sizes = range(len(items) + 1)
    return map(frozenset, chain.from_iterable(combinations(items, size) for size in sizes))


class Plain:
    """A context as sets of names, with each operation written as its definition."""

    def __init__(self, context):
        self.everything = frozenset(context.attributes)
        self.rows = [frozenset(np.compress(row, context.attributes)) for row in context.matrix]
        self.intents = {self.everything}
        for row in self.rows:
            self.intents |= {row & intent for intent in self.intents}

    def extent(self, attributes):
        return [row for row in self.rows if attributes <= row]

    def support(self, attributes):
        return len(self.extent(attributes))

    def close(self, attributes):
        return self.everything.intersection(*self.extent(attributes))

    def covers(self, intent):
        above = [other for other in self.intents if other < intent]
        return {one for one in above if not any(one < other for other in above)}

    def pseudo_intents(self):
        found = {}
        for one in subsets(self.everything):
            respects = all(closed <= one for premise, closed in found.items() if premise < one)
            if respects and self.close(one) != one:
                found[one] = self.close(one)
        return found


def small(seed, most_attributes=9):
    """A random context of up to ten objects."""
    random = np.random.default_rng(seed)
    shape = random.integers(0, 11), random.integers(0, most_attributes + 1)
    return Context(random.random(shape) < random.uniform(0.2, 0.9))
