"""Order, implications, rules and stability, against their definitions on plain sets."""

from itertools import combinations

import numpy as np
import pytest

from latticedb.errors import InputError, LimitError, NotFoundError
from latticedb.fca.aoc import aoc_concepts, covering_pairs
from latticedb.fca.concept import closure, concepts_of, join, meet, predecessors
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.fca.entailment import entailment
from latticedb.fca.implications import canonical_basis
from latticedb.fca.lattice import Lattice
from latticedb.fca.premises import proper_basis
from latticedb.fca.rules import luxenburger_basis
from latticedb.fca.stability import stability
from tests.oracles import Plain, small, subsets


def wide(seed):
    return Context(np.random.default_rng(seed).random((7, 130)) < 0.5)


@pytest.mark.parametrize("context", [*map(small, range(25)), wide(0)])
def test_order_operations_follow_their_definitions(context):
    plain = Plain(context)
    concepts = concepts_of(context, build_diagram(context).intents)
    for concept, other in zip(concepts, concepts[2::3] * 3, strict=False):
        first = frozenset(concept.intent)
        second = frozenset(other.intent)
        assert set(closure(context, first ^ second).intent) == plain.close(first ^ second)
        assert set(meet(concept, other).extent) == set(concept.extent) & set(other.extent)
        assert set(join(concept, other).intent) == plain.close(first & second)
        own = set(concept.extent)
        others = set(other.extent)
        assert (concept <= other, concept < other) == (own <= others, own < others)
        assert (concept >= other, concept > other) == (own >= others, own > others)
    assert Lattice(context).bottom == meet(*concepts)
    for concept in concepts:
        covers = [frozenset(cover.intent) for cover in predecessors(concept)]
        assert len(covers) == len(set(covers))
        assert set(covers) == plain.covers(frozenset(concept.intent))


def test_order_operations_refuse_concepts_of_other_contexts():
    with pytest.raises(NotFoundError, match="'wings'"):
        closure(wide(0), ["wings"])
    with pytest.raises(InputError, match="different contexts"):
        meet(closure(wide(0), []), closure(wide(1), []))
    with pytest.raises(InputError, match="different contexts"):
        _ = closure(wide(0), []) <= closure(wide(1), [])
    with pytest.raises(InputError, match="different contexts"):
        Lattice(wide(0)).successors(closure(wide(1), ["1"]))
    with pytest.raises(TypeError):
        _ = closure(wide(0), []) <= "top"
    assert closure(wide(0), ["1"]) <= closure(wide(0), [])  # An equal context is accepted.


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
    """Ganter's NextClosure on Python integers, for contexts too wide to try every subset."""
    width = len(context.attributes)
    basis = {}
    rows = [sum(1 << at for at in np.flatnonzero(row).tolist()) for row in context.matrix]
    everything = (1 << width) - 1
    current = 0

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


def test_the_basis_is_whole_when_it_takes_many_slices():
    stages = []
    basis = canonical_basis(Context(np.eye(100)), progress=lambda *stage: stages.append(stage))
    assert {rule.premise for rule in basis} == set(combinations(map(str, range(1, 101)), 2))
    assert {(rule.support, rule.confidence, rule.lift) for rule in basis} == {(0, 1.0, None)}
    assert len(stages) > 2


def test_a_runaway_basis_stops_with_advice():
    with pytest.raises(LimitError, match=r"10,000 concepts.*min_support="):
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
        premise = frozenset(rule.premise)
        conclusion = frozenset(rule.conclusion)
        assert rule.confidence == expected[premise, conclusion]
        assert rule.support == plain.support(premise | conclusion)
        chance = plain.support(conclusion) / len(plain.rows)
        assert rule.lift == pytest.approx(rule.confidence / chance)
    assert [rule.confidence for rule in rules] == sorted(expected.values(), reverse=True)
    assert luxenburger_basis(context, diagram, limit=len(rules)) == rules


def test_a_percentage_is_not_a_confidence():
    with pytest.raises(InputError, match="from 0 to 1"):
        luxenburger_basis(wide(0), build_diagram(wide(0)), min_confidence=80)


def proper_premises(plain):
    found = {}
    for premise in subsets(plain.everything):
        parts = (plain.close(premise - {one}) for one in premise)
        if conclusion := plain.close(premise).difference(premise, *parts):
            found[premise] = conclusion
    return found


def sides(rules):
    found = {frozenset(rule.premise): frozenset(rule.conclusion) for rule in rules}
    assert len(found) == len(rules)
    return found


@pytest.mark.parametrize("min_support", [0, 1, 3])
def test_proper_premises_entail_what_none_of_their_parts_does(min_support):
    for context in map(small, range(80)):
        plain = Plain(context)
        expected = proper_premises(plain)
        frequent = {p: c for p, c in expected.items() if plain.support(p) >= min_support}
        assert sides(proper_basis(context, min_support)) == frequent


def test_proper_premises_cross_word_boundaries_and_stop_at_the_limits():
    context = Context(np.eye(70))
    assert sides(proper_basis(context)).keys() == sides(canonical_basis(context)).keys()
    with pytest.raises(LimitError, match=r"100 rules.*min_support="):
        proper_basis(context, max_implications=100)
    with pytest.raises(LimitError, match=r"100 steps"):
        proper_basis(context, max_tried=100)


def closure_under(given, rules):
    for _ in rules:
        given = given.union(*(rule.conclusion for rule in rules if given >= set(rule.premise)))
    return given


@pytest.mark.parametrize("basis", ["canonical", "proper"])
def test_an_entailment_is_shown_by_implications_of_the_basis_with_none_to_spare(basis):
    for seed, context in enumerate(map(small, range(80))):
        plain = Plain(context)
        random = np.random.default_rng(seed)
        given = frozenset(name for name in context.attributes if random.random() < 0.4)
        found = entailment(context, given, basis)
        assert (set(found.closure), found.support) == (plain.close(given), plain.support(given))
        whole = (proper_basis if basis == "proper" else canonical_basis)(context)
        reached = set(given)
        for rule in found.implications:
            assert rule in whole
            assert reached >= set(rule.premise)
            reached |= set(rule.conclusion)
            others = [other for other in found.implications if other != rule]
            assert closure_under(given, others) != plain.close(given)
        assert reached == plain.close(given)


def test_an_entailment_needs_no_basis_of_the_whole_context():
    matrix = np.column_stack([~np.eye(60, dtype=bool), np.arange(60) > 1])
    [rule] = entailment(Context(matrix), ["1", "2"], "canonical").implications
    assert str(rule) == "{1, 2} → {61}"


@pytest.mark.parametrize("context", [*map(small, range(25)), wide(0)])
@pytest.mark.parametrize("as_lists", [False, True])
def test_the_aoc_poset_is_the_concepts_of_objects_and_attributes(context, as_lists, monkeypatch):
    monkeypatch.setattr("latticedb.fca.aoc._PAIRS_AT_ONCE", 7)
    if as_lists:
        context = Context(context.crosses, context.objects, context.attributes)
    plain = Plain(context)
    listed, supports = aoc_concepts(context)
    intents = listed.sets(len(context.attributes))
    assert supports.tolist() == sorted(supports, reverse=True) == context.supports(intents).tolist()
    found = [frozenset(concept.intent) for concept in concepts_of(context, intents)]
    assert len(set(found)) == len(found)
    assert set(found) == {*plain.rows, *(plain.close({one}) for one in plain.everything)}
    assert set(covering_pairs(intents)) == {
        (upper, lower)
        for upper, lower in combinations(range(len(found)), 2)
        if found[upper] < found[lower] and not any(found[upper] < b < found[lower] for b in found)
    }


@pytest.mark.parametrize("context", [*(small(seed, 8) for seed in range(20)), wide(0)])
def test_stability_is_exact_and_else_within_its_bounds(context):
    plain = Plain(context)
    diagram = build_diagram(context)
    exact = stability(context, diagram.intents)
    bounds = stability(context, diagram.intents, 0)
    for row, concept in enumerate(concepts_of(context, diagram.intents)):
        intent = frozenset(concept.intent)
        share = np.mean(
            [
                plain.everything.intersection(*chosen) == intent
                for size in range(concept.support + 1)
                for chosen in combinations(plain.extent(intent), size)
            ]
        )
        assert exact.lower[row] == exact.upper[row] == share
        assert 0 < bounds.lower[row] <= share + 1e-12
        assert share <= bounds.upper[row]
    assert np.array_equal(exact.delta, bounds.delta)
    assert np.array_equal(stability(context, diagram.intents[:0:-2]).lower, exact.lower[:0:-2])


def test_stability_is_exact_past_what_a_float_can_count():
    context = Context(np.random.default_rng(0).random((150, 8)) < 0.7)
    concepts = concepts_of(context, build_diagram(context).intents)
    counts = {}
    for concept in concepts[::-1]:
        intent = frozenset(concept.intent)
        below = sum(count for other, count in counts.items() if intent < other)
        counts[intent] = 2**concept.support - below
    risks = [(2**c.support - counts[frozenset(c.intent)]) / 2**c.support for c in concepts]
    found = stability(context, build_diagram(context).intents)
    assert len(concepts) > 128
    assert found.risk == pytest.approx(risks, rel=1e-12, abs=0)
