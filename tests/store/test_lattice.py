"""Growing, building and revising a lattice, on both stores, against brute force."""

from dataclasses import replace

import numpy as np
import pytest

from latticedb.content import Content
from latticedb.errors import InputError
from latticedb.fca.bitsets import distinct
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.fca.lattice import Lattice
from latticedb.store import expansion_cache
from latticedb.store.checking import find_faults
from latticedb.store.expansion_cache import ExpansionCache
from latticedb.store.lattice import StoredLattice, create, store_diagram
from latticedb.store.revising import Revision
from tests.oracles import brute_force, diagram_as_sets, random_matrix, stored_as_sets

# Each of eight columns is repeated nine times, so that an intent spans two 64-bit words.
MATRIX = np.repeat(np.random.default_rng(0).random((70, 8)) < 0.4, 9, axis=1)


def content_of(matrix, names=None, min_support=0):
    context = Context(matrix, names)
    labels = [f"class {int(name) % 3}" for name in context.objects]
    return replace(Content.of(context, labels), min_support=min_support)


def walk(lattice, depth=99):
    """Expand level by level, and return all that came back."""
    level = lattice.top.words
    seen = []
    while len(level) and len(seen) < depth:
        seen.append([column.tolist() for column in lattice.expand(level)])
        level, _ = distinct(np.array(seen[-1][1], np.uint64).reshape(-1, level.shape[1]))
    return seen


def complete(store, name):
    head, content = store.load(name)
    return store_diagram(store, head, content, build_diagram(content.context, content.min_support))


def faults(store, name):
    return find_faults(store, *store.load(name))[1]


@pytest.fixture
def fresh(store, name):
    """Stores the top concept alone. Each call then opens the lattice as a new client would."""
    create(store, name, content_of(MATRIX), 1, False)
    return lambda **options: StoredLattice(store, *store.load(name), **options)


def test_a_walk_in_memory_adds_up_to_the_lattice():
    lattice = Lattice(Context(MATRIX))
    assert (lattice.concept_count, lattice.edge_count) == (1, 0)
    walk(lattice)
    assert diagram_as_sets(lattice.diagram, 72) == brute_force(MATRIX)


def test_a_set_that_is_not_closed_is_refused_and_not_stored(store, name, fresh):
    lattice = fresh()
    one_of_nine_equal_columns = lattice.context.attribute_set([lattice.context.attributes[0]])
    with pytest.raises(InputError, match="not closed"):
        lattice.expand(one_of_nine_equal_columns)
    assert store.head(name).concepts == 1


def test_cold_warm_and_memory_agree_and_a_warm_walk_writes_nothing(store, name, fresh):
    expected = walk(Lattice(Context(MATRIX)))
    assert walk(fresh(), depth=2) == expected[:2]
    assert walk(fresh()) == expected
    before = store.head(name)
    warm = fresh()
    assert walk(warm) == expected
    assert (warm.computed, store.head(name)) == (0, before)
    assert before.complete
    assert stored_as_sets(store, name) == diagram_as_sets(warm.diagram, 72) == brute_force(MATRIX)
    assert not faults(store, name)


@pytest.mark.parametrize("keep", [0, 5, 30])
def test_growth_stops_at_keep_with_the_same_answers(store, name, fresh, keep):
    assert walk(fresh(keep=keep)) == walk(Lattice(Context(MATRIX)))
    head = store.head(name)
    assert (head.concepts > 20) == (keep == 30)
    assert head.concepts <= max(keep, 1)
    walk(fresh(keep=keep))
    assert store.head(name) == head
    assert not faults(store, name)


@pytest.mark.parametrize("keep", [0, 30, 10_000])
def test_what_a_client_has_seen_is_not_read_again(store, name, fresh, keep, monkeypatch):
    expected = walk(Lattice(Context(MATRIX)))
    seen = ExpansionCache(store.head(name))
    assert walk(fresh(keep=keep, seen=seen), depth=2) == expected[:2]
    assert walk(fresh(keep=keep, seen=seen)) == expected
    assert seen.head == store.head(name)
    stranger = fresh(keep=keep)
    walk(stranger)
    if keep != 30:  # a store with room for a few more concepts is tried again
        monkeypatch.setattr(store, "successors", None)
    again = fresh(keep=keep, seen=seen)
    assert walk(again) == expected
    assert (again.read, again.computed) == (stranger.read, stranger.computed)


def test_what_was_seen_but_not_stored_is_stored_later(store, name, fresh):
    seen = ExpansionCache(store.head(name))
    walk(fresh(keep=0, seen=seen))
    walk(fresh(seen=seen))
    assert stored_as_sets(store, name) == brute_force(MATRIX)


def test_a_write_after_another_clients_does_not_renew_what_was_seen(store, name, fresh):
    seen = ExpansionCache(store.head(name))
    lattice = fresh(seen=seen)
    walk(fresh(), depth=1)
    walk(lattice)
    assert seen.head != store.head(name)


def test_a_clients_cache_of_expansions_is_bounded(store, name, fresh, monkeypatch):
    monkeypatch.setattr(expansion_cache, "MAX_BYTES", 3000)
    seen = ExpansionCache(store.head(name))
    assert walk(fresh(seen=seen)) == walk(fresh(seen=seen)) == walk(Lattice(Context(MATRIX)))
    assert 0 < len(seen.recall(fresh().stored_intents(), False)[0]) < 12


@pytest.mark.parametrize("change", ["add", "replace", "drop"])
def test_a_client_finishes_on_the_revision_that_it_loaded(store, name, fresh, change):
    lattice = fresh()
    walk(lattice, depth=2)
    other = content_of(np.vstack([MATRIX, ~MATRIX[:3]]))
    if change == "add":
        store.write(lattice.head, Revision(lattice.content, other).write)
    elif change == "replace":
        create(store, name, other, 1, True)
    else:
        store.drop(name)
    assert walk(lattice) == walk(Lattice(Context(MATRIX)))
    assert change == "drop" or not faults(store, name)


def test_an_expansion_that_lost_its_edges_is_noticed_and_not_believed(store, name, fresh):
    lattice = fresh()
    expected = walk(lattice)
    [(_, top, _)] = store.read(lattice.head, lambda tx: tx.find([lattice.top.id]))
    store.write(lattice.head, lambda tx: tx.unlink(np.array([top], object)))
    assert any("other successors" in fault for fault in faults(store, name))
    assert walk(fresh()) == expected


@pytest.mark.parametrize("meddle", [False, True])
def test_an_interrupted_build_is_valid_and_goes_on(store, name, fresh, meddle):
    store.chunk = 40
    lattice = fresh()
    diagram = build_diagram(lattice.context)

    def interrupt(stage, done, total):
        if meddle:
            walk(fresh(), depth=3)
        if done > total // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store_diagram(store, lattice.head, lattice.content, diagram, interrupt)
    assert not store.head(name).complete
    assert not faults(store, name)
    stored = store.read(lattice.head, lambda tx: tx.concepts())
    reached = {child for concept in stored for child in concept.successors}
    assert {concept.id for concept in stored} - reached == {lattice.top.id}
    assert complete(store, name).complete
    assert stored_as_sets(store, name) == brute_force(MATRIX)


@pytest.mark.parametrize("kind", ["whole", "iceberg", "partial", "partial iceberg"])
@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_changes_equals_a_fresh_build(store, name, kind, seed):
    rng = np.random.default_rng(seed)
    width = 62 if seed % 2 else 3
    full = random_matrix(rng, 24, width + 6)
    min_support = 3 * ("iceberg" in kind)
    full[:, width:] &= np.arange(24)[:, None] // 4 > np.arange(6)
    members = [0, 1, 2]
    unused = list(range(3, 24))
    content = content_of(full[members, :width], members, min_support)
    create(store, name, content, 1, False)
    if "partial" not in kind:
        complete(store, name)
    for revision in range(2, 10):
        if "partial" in kind:
            walk(StoredLattice(store, *store.load(name), keep=12), depth=2)
        removed = [member for member in members if rng.random() < 0.25]
        added = [unused.pop(0) for _ in range(min(len(unused), rng.integers(5)))]
        members = [member for member in members if member not in removed] + added
        width = max(width, np.flatnonzero(full[members].any(axis=0)).max(initial=0) + 1)
        old = content
        content = content_of(full[members, :width], members, min_support)
        change = Revision(old, content, tuple(map(str, removed)))
        head = store.write(store.head(name), change.write)
        assert head.revision == revision
        assert store.load(name)[1].examples == content.examples
        assert not faults(store, name)
        assert head.complete or "partial" in kind
        if head.complete:
            assert stored_as_sets(store, name) == brute_force(content.incidence, min_support)
    complete(store, name)
    assert stored_as_sets(store, name) == brute_force(content.incidence, min_support)
