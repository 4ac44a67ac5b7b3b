"""A context that is held as lists gives all that its matrix gives."""

import numpy as np
import pytest
from scipy import sparse

from latticedb import Context, Lattice
from latticedb.errors import InputError, LimitError
from latticedb.fca import context as contexts
from latticedb.fca.aoc import aoc_concepts
from latticedb.fca.bitsets import pack, unpack
from latticedb.fca.concept import own_object_indices
from latticedb.fca.context import class_counts
from latticedb.fca.crosses import Crosses, alike, stacked
from latticedb.fca.stability import stability

# Objects, attributes, and the share of the cells that are crosses.
CASES = [
    (0, 0, 0),
    (0, 5, 0),
    (4, 0, 0),
    (5, 70, 0),
    (3, 4, 1),
    (12, 9, 0.5),
    (70, 400, 0.008),
    (200, 330, 0.004),
]


@pytest.fixture(params=CASES, ids=str)
def dense_and_sparse(request, monkeypatch):
    """One context in both forms. The sparse one is made to pack only a few columns at a time."""
    height, width, density = request.param
    matrix = np.random.default_rng(height).random((height, width)) < density
    dense = Context(matrix)
    listed = Context(sparse.csr_array(matrix))
    dense._is_sparse = False
    listed._is_sparse = height > 0
    monkeypatch.setattr(contexts, "_WORDS_AT_ONCE", 200)
    return dense, listed


def test_each_form_follows_from_the_other(dense_and_sparse):
    dense, listed = dense_and_sparse
    assert dense == listed
    assert [*dense.crosses.lists()] == [np.flatnonzero(row).tolist() for row in dense.matrix]
    for form in ("matrix", "rows", "columns"):
        assert np.array_equal(getattr(dense, form), getattr(listed, form))
    assert np.array_equal(listed.dual().matrix, dense.matrix.T)
    part = listed.subcontext(dense.objects[1::2], dense.attributes[::3])
    assert np.array_equal(part.matrix, dense.matrix[1::2, ::3])
    assert listed.reduced() == dense.reduced()


def test_derivations_agree_with_their_definitions(dense_and_sparse):
    dense, listed = dense_and_sparse
    matrix = dense.matrix
    (height, width) = dense.shape
    random = np.random.default_rng(0)
    wanted = np.vstack([matrix, random.random((40, width)) * width < 1, np.ones((1, width), bool)])
    extents = wanted.astype(int) @ ~matrix.T == 0
    chosen = np.vstack([extents, random.random((40, height)) * height < 2])
    classes = random.integers(-1, 3, height)
    assert np.array_equal(unpack(listed.extents(pack(wanted)), height), extents)
    assert np.array_equal(listed.supports(pack(wanted)), extents.sum(axis=1))
    assert np.array_equal(listed.intents(pack(chosen)), pack(chosen.astype(int) @ ~matrix == 0))
    assert np.array_equal(listed.closures(pack(wanted)), dense.closures(pack(wanted)))
    counts = extents.astype(int) @ (classes[:, None] == np.arange(3))
    assert np.array_equal(class_counts(listed, pack(wanted), classes, 3), counts)
    assert listed.supports(pack(wanted[:0])).shape == (0,)


@pytest.mark.parametrize("min_support", [0, 2])
def test_the_lattice_is_the_same(dense_and_sparse, min_support):
    dense, listed = (Lattice(one, min_support).build(jobs=1) for one in dense_and_sparse)

    def edges(lattice):
        ids = [concept.id for concept in lattice]
        return {(ids[upper], ids[lower]) for upper, lower in lattice.diagram.edges}

    assert {(one.id, one.support) for one in dense} == {(one.id, one.support) for one in listed}
    assert edges(dense) == edges(listed)
    for concept in [listed.bottom, *list(listed)[::7]]:
        assert listed.predecessors(concept) == dense.predecessors(concept)
        assert listed.successors(concept) == dense.successors(concept)
        owners = np.flatnonzero((dense.context.rows == concept.words).all(axis=1))
        assert np.array_equal(own_object_indices(concept), owners)
    from_bitsets, from_lists = map(aoc_concepts, dense_and_sparse)
    assert from_lists.intents.equals(from_bitsets.intents)
    assert np.array_equal(from_lists.supports, from_bitsets.supports)
    assert np.allclose(*(stability(one, dense.diagram.intents).lower for one in dense_and_sparse))


def test_rows_stack_and_compare_in_either_form():
    for width in (3, 200):
        upper = np.eye(2, dtype=bool)
        lower = np.eye(2, width, width - 2, dtype=bool)
        both = stacked([upper, Crosses.of(lower)], width)
        assert [*Crosses.of(both).lists()] == [[0], [1], [width - 2], [width - 1]]
        assert alike(upper, np.eye(2, width, dtype=bool))
        assert not alike(upper, np.eye(2, width, dtype=bool) | lower)
        assert not alike(upper, Crosses.of(lower))


def test_a_sparse_matrix_is_copied_and_holds_only_crosses():
    given = sparse.coo_array(([1, 0, 1], ([1, 0, 0], [0, 0, 2])), (2, 3))
    context = Context(given, "ab", "xyz")
    given.data[:] = 0
    assert (context.intent_of("a"), context.intent_of("b")) == (("z",), ("x",))
    with pytest.raises(InputError, match="Row 2, column 1 holds 2"):
        Context(sparse.coo_array(([1, 1], ([1, 1], [0, 0])), (2, 3)))


def test_a_vast_sparse_context_answers_queries_but_refuses_to_become_dense():
    context = Context(sparse.eye_array(100_000, dtype=bool))
    assert context.extent_of("7") == context.intent_of("7") == ("7",)
    assert Lattice(context).closure(["7", "8"]).support == 0
    assert "×" in context._repr_html_()
    for form in ("matrix", "rows", "columns"):
        with pytest.raises(LimitError, match="100,000 × 100,000 cells"):
            getattr(context, form)
