"""Bordat's algorithm, for one concept and for a whole lattice, against brute force."""

from itertools import product

import numpy as np
import pytest

from latticedb.errors import InputError, LimitError, NotFoundError
from latticedb.fca import descent, diagram
from latticedb.fca.bitsets import pack
from latticedb.fca.bordat import lower_covers, successors
from latticedb.fca.context import Context, class_counts
from latticedb.fca.crosses import Crosses
from latticedb.fca.diagram import build_diagram
from latticedb.fca.subcontexts import make_workspace
from tests.oracles import NAVIGALA_TABLE_1, as_sets, brute_force, diagram_as_sets, random_matrix

SIZES = [0, 1, 5, 63, 64, 65, 128, 129, 300]


def assert_matches_brute_force(matrix, min_support):
    context = Context(matrix)
    width = matrix.shape[1]
    supports, edges = brute_force(matrix, min_support)
    built = build_diagram(context, min_support)
    assert diagram_as_sets(built, width) == (supports, edges)
    assert (np.diff(built.supports) <= 0).all()
    found = successors(context, built.intents, min_support)
    children = as_sets(found.intents, width)
    assert found.supports.tolist() == [supports[child] for child in children]
    for row, parent in enumerate(as_sets(built.intents, width)):
        expected = sorted((c for p, c in edges if p == parent), key=lambda c: min(c - parent))
        assert children[found.offsets[row] : found.offsets[row + 1]] == expected


def test_the_papers_table_has_15_concepts_and_25_edges():
    built = build_diagram(NAVIGALA_TABLE_1)
    assert (len(built.intents), len(built.children)) == (15, 25)


@pytest.mark.parametrize("objects", SIZES)
@pytest.mark.parametrize("attributes", SIZES)
def test_kernels_match_brute_force_across_word_boundaries(objects, attributes):
    rng = np.random.default_rng([objects, attributes])
    for min_support in (0, 0, 1, objects // 4, objects + 1):
        assert_matches_brute_force(random_matrix(rng, objects, attributes), min_support)


@pytest.mark.parametrize("seed", range(4))
def test_sparse_wide_contexts_match_brute_force(seed):
    assert_matches_brute_force(np.random.default_rng(seed).random((90, 200)) < 0.025, seed)


@pytest.mark.parametrize("min_support", [0, 2, 5])
def test_subcontexts_too_sparse_to_fill_match_brute_force(min_support, tier):
    rng = np.random.default_rng(min_support)
    matrix = np.zeros((1500, 120), bool)
    matrix[rng.integers(1500, size=700), rng.integers(120, size=700)] = True
    matrix[:, 7] = matrix[:, 90]  # two equal columns
    matrix[:, 70] = matrix[:, 3] | matrix[:, 100]  # a column with two subsets
    matrix[:400, 64] = True  # its extent is too large to fill as well
    incidence = Context(matrix).arranged(min_support)
    assert incidence.room < len(incidence.frequent) * len(incidence.all_objects)
    assert_matches_brute_force(matrix, min_support)


def test_baskets_build_in_far_less_memory_than_their_area():
    baskets = 40_000
    items = 4_000
    rng = np.random.default_rng(0)
    pairs = np.repeat(np.arange(baskets), 3), rng.integers(items, size=3 * baskets)
    context = Context(Crosses.of_pairs(*pairs, baskets), attributes=range(items))
    incidence = context.arranged(20)
    assert make_workspace(incidence).words.nbytes < baskets * items / 8 / 10
    built = build_diagram(context, 20)
    supports = np.bincount(context.crosses.members)
    assert built.supports.tolist() == [baskets, *sorted(supports[supports >= 20], reverse=True)]
    assert not {"matrix", "rows", "columns"} & vars(context).keys()


def test_work_handed_back_for_lack_of_room_is_not_lost(monkeypatch, tier):
    monkeypatch.setattr(descent, "_SPARE_POOL", 0)
    monkeypatch.setattr(descent, "_SPARE_STACK", 0)
    monkeypatch.setattr(diagram, "_MAX_SLICE_CONCEPTS", 7)
    assert_matches_brute_force(np.random.default_rng(0).random((150, 9)) < 0.5, 0)


def test_a_long_chain_needs_no_recursion():
    built = build_diagram(Context(np.tri(1500, dtype=bool)))
    assert (len(built.intents), len(built.children)) == (1500, 1499)


@pytest.mark.parametrize(
    ("matrix", "counts"),
    [
        (np.random.default_rng(0).random((200, 40)) < 0.3, (29_474, 137_382)),
        (np.random.default_rng(0).random((1000, 50)) < 0.2, (94_976, 463_106)),
        (~np.eye(16, dtype=bool), (65_536, 524_288)),
    ],
)
def test_known_counts_on_any_number_of_threads(matrix, counts):
    one, three = (build_diagram(Context(matrix), jobs=jobs) for jobs in (1, 3))
    assert (len(one.intents), len(one.children)) == counts
    assert all(map(np.array_equal, one, three))


def test_the_limit_counts_every_concept():
    assert len(build_diagram(NAVIGALA_TABLE_1, max_concepts=15).intents) == 15
    with pytest.raises(LimitError, match=r"min_support=.*on_demand=True"):
        build_diagram(NAVIGALA_TABLE_1, max_concepts=14)


def test_long_intents_are_refused_before_they_exhaust_memory(monkeypatch):
    monkeypatch.setattr(diagram, "MAX_CONCEPTS", 100)
    context = Context(np.eye(90, 20_000, dtype=bool))
    with pytest.raises(LimitError, match=r"intents take more.*min_support="):
        build_diagram(context, max_concepts=100)
    assert len(build_diagram(context, max_concepts=1000).intents) == 92


def test_derivation_and_class_counts_match_the_matrix():
    rng = np.random.default_rng(0)
    matrix = rng.random((130, 70)) < 0.7
    sets = rng.random((40, 70)) < 0.04
    classes = rng.integers(-1, 3, 130)
    context = Context(matrix)
    extents = np.array([matrix[:, wanted].all(axis=1) for wanted in sets])
    assert (context.extents(pack(sets)) == pack(extents)).all()
    assert (context.supports(pack(sets)) == extents.sum(axis=1)).all()
    closures = np.array([matrix[extent].all(axis=0) for extent in extents])
    assert (context.closures(pack(sets)) == pack(closures)).all()
    expected = extents.astype(int) @ (classes[:, None] == np.arange(3))
    assert (class_counts(context, pack(sets), classes, 3) == expected).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 2]],), "Row 1, column 2 holds 2"),
        (([["x", ""]],), "holds 'x'"),
        (([[1.0, np.nan]],), "holds nan"),
        (([[1], [0, 1]],), "same length"),
        (([1, 0],), "1-D"),
        (([[1], [0]], ["p"]), "2 objects but 1"),
        (([[1, 0]], None, ["a", "a"]), "named 'a'"),
    ],
)
def test_a_matrix_that_is_no_context_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Context(*arguments)


def test_an_unknown_attribute_is_named():
    with pytest.raises(NotFoundError, match="'z'"):
        NAVIGALA_TABLE_1.attribute_set(["a1", "z"])


@pytest.mark.parametrize("shape", [(1, 1), (20, 8), (130, 7), (30, 90)])
def test_successors_agrees_with_the_plain_lower_covers(shape):
    matrix = np.random.default_rng(0).random(shape) < min(0.5, 8 / shape[1])
    context = Context(matrix)
    columns = [set(np.flatnonzero(column)) for column in matrix.T]
    intents = build_diagram(context).intents
    found = successors(context, intents)
    children = as_sets(found.intents, shape[1])
    for row, extent in enumerate(as_sets(context.extents(intents), shape[0])):
        fast = children[found.offsets[row] : found.offsets[row + 1]]
        assert fast == lower_covers(columns, set(extent))


def test_concepts_whose_hashes_clash_are_found_again_with_other_keys(monkeypatch, tier):
    context = Context(np.random.default_rng(0).random((12, 8)) < 0.5)
    expected = build_diagram(context)
    keys = diagram._hash_keys
    monkeypatch.setattr(
        diagram,
        "_hash_keys",
        lambda count, seed: keys(count, seed) if seed else keys(1, 0).repeat(count),
    )
    assert all(map(np.array_equal, build_diagram(context), expected))


@pytest.mark.parametrize(
    ("objects", "attributes"),
    [
        *product([6, 64, 65, 512, 513], [15, 16, 17, 33, 64, 65, 128, 129]),
        *product([6, 14], [511, 512, 513]),
    ],
)
def test_vector_comparisons_find_the_covers_at_every_length(objects, attributes, tier):
    random = np.random.default_rng(attributes)
    matrix = random.random((objects, attributes)) < 0.6
    matrix[0] = False
    matrix[1] = True
    matrix[:, -1] = matrix[:, 0]
    matrix[:, 1] &= matrix[:, -2]
    found = successors(Context(matrix), pack(matrix[:1]))
    columns = [set(np.flatnonzero(column)) for column in matrix.T]
    covers = as_sets(found.intents, attributes)
    assert covers == lower_covers(columns, set(range(objects)))
