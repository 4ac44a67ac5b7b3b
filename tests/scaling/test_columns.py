"""Columns as floats, and the numbers at which they are cut."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latticedb.errors import InputError
from latticedb.scaling.columns import UNSEEN, Column
from latticedb.scaling.scale import cut_between


def test_numbers_written_as_text_are_numbers_and_blanks_are_missing():
    cells = pd.Series([" 1.5", "2", "", None])
    column = Column.fit("x", cells)
    assert column.categories is None
    np.testing.assert_equal(column.encode(cells), [1.5, 2, np.nan, np.nan])


def test_one_word_among_many_numbers_is_reported_as_a_mistake():
    cells = pd.Series([*map(str, range(20)), "1O"])
    with pytest.raises(InputError, match=r"row 21 has '1O'"):
        Column.fit("x", cells)
    assert len(Column.fit("x", cells, categorical=True).categories) == 21


def test_a_few_numbers_and_a_word_are_categories():
    assert Column.fit("doors", pd.Series(["2", "4", "more"])).categories == ("2", "4", "more")


def test_a_category_is_found_in_another_case_or_number_format():
    column = Column("x", ("2", "Red"))
    found = column.encode(pd.Series(["red ", "2.0", 2.0, "blue", None], dtype=object))
    np.testing.assert_equal(found, [1, 0, 0, UNSEEN, np.nan])


def test_categories_that_differ_only_in_case_stay_apart():
    assert Column("unit", ("MV", "mV")).encode(pd.Series(["mV", "mv"])).tolist() == [1, UNSEEN]


def test_new_categories_leave_the_old_codes_alone():
    assert Column("x", ("b", "c")).extended(pd.Series(["a", "C"])).categories == ("b", "c", "a")


@pytest.mark.parametrize(("below", "above", "cut"), [(1, 2, 1.5), (1.9, 3, 2.5), (83, 121, 100)])
def test_a_cut_is_a_round_number_near_the_middle(below, above, cut):
    assert cut_between(below, above) == cut


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, unique=True))
def test_a_cut_separates_any_two_numbers(values):
    below, above = sorted(values)[:2]
    assert below <= cut_between(below, above) < above
