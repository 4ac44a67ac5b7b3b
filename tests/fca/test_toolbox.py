"""Order, implications, rules and stability, against their definitions on plain sets."""

from itertools import chain, combinations

import numpy as np
import pytest

from latticedb.errors import InputError, LimitError, NotFoundError
from latticedb.fca.concept import closure, concepts_of, join, meet, predecessors
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.fca.implications import canonical_basis
from latticedb.fca.rules import luxenburger_basis
from latticedb.fca.stability import stability_bounds


def subsets(items):
    sizes = range(len(items) + 1)
    return map(frozenset, chain.from_iterable(combinations(items, size) for size in sizes))


class Plain:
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
    random = np.random.default_rng(seed)
    shape = random.integers(0, 11), random.integers(0, most_attributes + 1)
    return Context(random.random(shape) < random.uniform(0.2, 0.9))


def wide(seed):
    return Context(np.random.default_rng(seed).random((7, 130)) < 0.5)


@pytest.mark.parametrize("context", [*map(small, range(25)), wide(0)])
def test_order_operations_follow_their_definitions(context):
    plain = Plain(context)
    concepts = concepts_of(context, build_diagram(context).intents)
    for concept, other in zip(concepts, concepts[2::3] * 3, strict=False):
        first, second = frozenset(concept.intent), frozenset(other.intent)
        assert set(closure(context, first ^ second).intent) == plain.close(first ^ second)
        assert set(meet(concept, other).extent) == set(concept.extent) & set(other.extent)
        assert set(join(concept, other).intent) == plain.close(first & second)
    for concept in concepts:
        covers = [frozenset(cover.intent) for cover in predecessors(concept)]
        assert len(covers) == len(set(covers))
        assert set(covers) == plain.covers(frozenset(concept.intent))


def test_order_operations_refuse_strangers():
    with pytest.raises(NotFoundError, match="'wings'"):
        closure(wide(0), ["wings"])
    with pytest.raises(InputError, match="different contexts"):
        meet(closure(wide(0), []), closure(wide(1), []))


@pytest.mark.parametrize("min_support", [0, 1, 3])
def test_the_basis_has_exactly_the_pseudo_intents_as_premises(min_support):
    for context in map(small, range(150)):
        plain = Plain(context)
        expected = [
            (sorted(premise), sorted(closed - premise), plain.support(premise))
            for premise, closed in plain.pseudo_intents().items()
            if plain.support(premise) >= min_support
        ]
        basis = canonical_basis(context, min_support)
        found = [(sorted(rule.premise), sorted(rule.conclusion), rule.support) for rule in basis]
        assert sorted(found) == sorted(expected)


def next_closure_basis(context):
    """Ganter's algorithm on Python integers, for contexts too wide to try every subset."""
    width, basis = len(context.attributes), {}
    rows = [sum(1 << at for at in np.flatnonzero(row).tolist()) for row in context.matrix]
    everything, current = (1 << width) - 1, 0

    def respect(bits):
        for premise, closed in basis.items():
            if not premise & ~bits and closed & ~bits:
                return respect(bits | closed)
        return bits

    while current != everything:
        closed = everything
        for row in rows:
            closed &= row if not current & ~row else everything
        if closed != current:
            basis[current] = closed
        for at in (at for at in range(width) if not current >> at & 1):
            candidate = respect((current >> at | 1) << at)
            if candidate >> at + 1 == current >> at + 1:
                current = candidate
                break
    return basis


def test_the_basis_crosses_word_boundaries():
    context = Context(np.random.default_rng(3).random((6, 70)) < 0.4)
    found = {
        sum(1 << int(name) - 1 for name in rule.premise): sum(
            1 << int(name) - 1 for name in rule.premise + rule.conclusion
        )
        for rule in canonical_basis(context)
    }
    assert len(found) > 64
    assert found == next_closure_basis(context)


def test_the_basis_is_whole_when_it_takes_many_turns():
    stages = []
    basis = canonical_basis(Context(np.eye(100)), progress=lambda *stage: stages.append(stage))
    assert {rule.premise for rule in basis} == set(combinations(map(str, range(1, 101)), 2))
    assert {(rule.support, rule.confidence, rule.lift) for rule in basis} == {(0, 1.0, None)}
    assert len(stages) > 2


def test_a_runaway_basis_stops_with_advice():
    with pytest.raises(LimitError, match=r"10,000 concepts.*--min-support"):
        canonical_basis(Context(~np.eye(30, dtype=bool)), max_concepts=10_000)
    with pytest.raises(LimitError, match=r"100 implications"):
        canonical_basis(Context(np.eye(100)), max_implications=100)


@pytest.mark.parametrize("seed", range(20))
def test_rules_are_the_confident_edges(seed):
    context = small(seed)
    plain = Plain(context)
    expected = {
        (parent, child - parent): plain.support(child) / plain.support(parent)
        for child in plain.intents
        for parent in plain.covers(child)
        if 2 * plain.support(child) >= plain.support(parent) and plain.support(child)
    }
    diagram = build_diagram(context)
    rules = luxenburger_basis(context, diagram, min_confidence=0.5)
    assert len(rules) == len(expected)
    for rule in rules:
        premise, conclusion = frozenset(rule.premise), frozenset(rule.conclusion)
        assert rule.confidence == expected[premise, conclusion]
        assert rule.support == plain.support(premise | conclusion)
        chance = plain.support(conclusion) / len(plain.rows)
        assert rule.lift == pytest.approx(rule.confidence / chance)
    assert [rule.confidence for rule in rules] == sorted(expected.values(), reverse=True)
    assert luxenburger_basis(context, diagram, limit=len(rules)) == rules


def test_a_percentage_is_not_a_confidence():
    with pytest.raises(InputError, match="from 0 to 1"):
        luxenburger_basis(wide(0), build_diagram(wide(0)), min_confidence=80)


@pytest.mark.parametrize("seed", range(20))
def test_stability_lies_within_its_bounds(seed):
    context = small(seed, most_attributes=6)
    plain, diagram = Plain(context), build_diagram(context)
    bounds = stability_bounds(context, diagram.intents)
    for row, concept in enumerate(concepts_of(context, diagram.intents)):
        intent = frozenset(concept.intent)
        extent = plain.extent(intent)
        stability = np.mean(
            [
                plain.everything.intersection(*(extent[at] for at in chosen)) == intent
                for chosen in subsets(range(len(extent)))
            ]
        )
        assert bounds.lower[row] <= stability <= bounds.upper[row]
        if diagram.offsets[row + 1] - diagram.offsets[row] <= 1:
            assert bounds.lower[row] == bounds.upper[row]
