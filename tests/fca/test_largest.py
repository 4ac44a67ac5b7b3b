"""The largest successors of a concept, against the order of the whole lattice."""

import numpy as np
import pytest

from latticedb import Context, Lattice
from latticedb.fca.crosses import Crosses
from latticedb.fca.largest import (
    attribute_concept_supports,
    attribute_supports,
    is_successor,
    successors_by_size,
)


@pytest.mark.parametrize("as_lists", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_successors_by_size_are_those_of_the_order_itself(seed, as_lists):
    matrix = np.random.default_rng(seed).random((9, 6)) < 0.5
    matrix = np.column_stack([matrix, matrix[:, 0]])
    context = Context(Crosses.of(matrix) if as_lists else matrix, None, "abcdefg")
    extents = {one: set(one.extent) for one in Lattice(context).build()}
    for upper, extent in extents.items():
        below = [one for one in extents if extents[one] < extent]
        covers = {one for one in below if not any(extents[one] < extents[two] for two in below)}
        for least in (0, 3):
            found = [*successors_by_size(upper, least)]
            assert set(found) == {one for one in covers if one.support >= max(1, least)}
            sizes = [len(extents[one]) for one in found]
            assert [one.support for one in found] == sorted(sizes, reverse=True)
        supports = attribute_supports(context, upper.words)
        assert {one for one in extents if is_successor(one, upper, supports)} == covers
    distinct = sorted(np.unique(matrix, axis=1).sum(axis=0), reverse=True)
    assert attribute_concept_supports(context).tolist() == distinct
