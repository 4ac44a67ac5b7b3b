"""Conceptual scaling: the scales that are chosen or asked for, and the attributes they give."""

from math import comb

import numpy as np
import pandas as pd
import pytest

from latticedb.content import Attribute
from latticedb.errors import InputError, LimitError
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.formats.shapes.crosstable import cross_column
from latticedb.scaling.conceptual import Scales, fit_scales
from latticedb.serialise import from_builtins, to_builtins


def table(**columns):
    """A frame of text, from a string of cells for each column. "_" is a missing value."""
    return pd.DataFrame(
        {
            name: [None if cell == "_" else cell for cell in text.split()]
            for name, text in columns.items()
        },
        dtype="str",
    )


def scale(frame, *specs):
    return fit_scales(frame, specs, cross_column)


def read(scaled):
    """Each attribute's name, with its column drawn as crosses and dots."""
    return {
        attribute.name: "".join(np.where(column, "x", "."))
        for attribute, column in zip(scaled.scales.attributes, scaled.incidence.T, strict=True)
    }


def test_without_a_spec_the_cells_decide_each_columns_scale():
    scaled = scale(
        table(
            wet="yes no no yes no no",
            vote="y n _ y y y",
            legs="4 10 2 4.0 _ 2",
            mass="0.5 1.5 2.5 3.5 4.5 5.5",
        )
    )
    assert list(read(scaled).items()) == [
        ("wet", "x..x.."),
        ("vote=n", ".x...."),
        ("vote=y", "x..xxx"),
        ("legs=2", "..x..x"),
        ("legs=4", "x..x.."),
        ("legs=10", ".x...."),
        ("mass<1.5", "x....."),
        ("1.5<=mass<3.5", ".xx..."),
        ("3.5<=mass<4.5", "...x.."),
        ("mass>=4.5", "....xx"),
    ]
    assert scaled.scales.attributes[7] == Attribute("1.5<=mass<3.5", "mass", 1.5, 3.5)
    assert scaled.notes[0] == "wet: yes-no, 1 attribute"
    assert scaled.notes[2] == (
        "legs: nominal, 3 attributes (legs=2, legs=4, legs=10); none for the 1 empty cell"
    )


@pytest.mark.parametrize(
    ("cells", "spec", "expected"),
    [
        ("1 0 1", "nominal", {"a=0": ".x.", "a=1": "x.x"}),
        ("3 1 _", "ordinal", {"a>=1": "xx.", "a>=3": "x.."}),
        ("3 1 2 4", "a=ordinal:2", {"a>=1": "xxxx", "a>=3": "x..x"}),
        ("3 1", "interordinal", {"a>=1": "xx", "a>=3": "x.", "a<=1": ".x", "a<=3": "xx"}),
        ("L S _", "a=ordinal:S,M,L", {"a>=S": "xx.", "a>=M": "x..", "a>=L": "x.."}),
        ("L S", "ordinal:S,L", {"a>=S": "xx", "a>=L": "x."}),
        ("L S", "ordinal", {"a=L": "x.", "a=S": ".x"}),
        ("17 18 70", "a=bins:65,18", {"a<18": "x..", "18<=a<65": ".x.", "a>=65": "..x"}),
        ("17 18", "a=bins:18,", {"a<18": "x.", "a>=18": ".x"}),
        ("0 0 0 0 0 7", "bins:2", {"a<7": "xxxxx.", "a>=7": ".....x"}),
        ("5 5 _", "bins", {"a is given": "xx."}),
        ("y n _", "a=yes-no", {"a": "x.."}),
        ("y n", "a=ignore", {}),
    ],
)
def test_each_spec_gives_its_attributes_and_crosses(cells, spec, expected):
    assert read(scale(table(a=cells), spec)) == expected


@pytest.mark.parametrize(
    ("kind", "concepts"), [("nominal", 7 + 2), ("ordinal", 7), ("interordinal", comb(8, 2) + 1)]
)
def test_the_elementary_scales_have_their_known_lattices(kind, concepts):
    scaled = scale(table(a="1 2 3 4 5 6 7"), kind)
    assert len(build_diagram(Context(scaled.incidence)).supports) == concepts


def test_a_column_spec_beats_the_general_one_whatever_the_column_is_called():
    scaled = scale(table(**{"a": "1 2", "a=b:c": "1 2"}), "a=b:c=ordinal", "nominal")
    assert list(read(scaled)) == ["a=1", "a=2", "a=b:c>=1", "a=b:c>=2"]


def test_a_stored_recipe_scales_later_rows_and_appends_new_categories():
    first = scale(table(colour="red blue", size="1 9", wet="1 0"), "size=bins:5,")
    scales = from_builtins(Scales, to_builtins(first.scales))
    assert scales == first.scales
    later = scales.apply(
        table(Wet="no x", extra="1 2", size="-3 99", colour="amber red"), cross_column
    )
    assert list(read(later).items()) == [
        ("colour=blue", ".."),
        ("colour=red", ".x"),
        ("size<5", "x."),
        ("size>=5", ".x"),
        ("wet", ".x"),
        ("colour=amber", "x."),
    ]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (table(size="1"), "'wet' is missing"),
        (table(size="1 big", wet="1 0"), "Object '1', column 'size': 'big' is not a number"),
        (table(size="1 2", wet="1 damp"), "Object '1', column 'wet': 'damp' is not yes or no"),
    ],
)
def test_a_later_row_that_does_not_fit_the_scales_is_refused(later, message):
    scales = scale(table(size="1 9", wet="1 0"), "size=bins").scales
    with pytest.raises(InputError, match=message):
        scales.apply(later, cross_column)


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        (["b=nominal"], "no column 'b'"),
        (["a=fuzzy"], "no scale 'fuzzy'"),
        (["nominal:3"], "no detail"),
        (["bins:1"], "2 to 10,000 levels"),
        (["a=ordinal:S,S"], "each level once"),
        (["a=bins:S,L"], "cut at numbers"),
        (["a=ordinal"], "'S' is not a number"),
        (["a=ordinal:S,M"], "'L' is not among S, M"),
        (["nominal", "ordinal"], "twice"),
    ],
)
def test_bad_specs_name_their_cause(specs, message):
    with pytest.raises(InputError, match=message):
        scale(table(a="S L"), *specs)


def test_a_stray_word_among_numbers_is_pointed_out():
    assert "'1O' is not a number" in scale(table(a="1.5 2.5 1O 4.5")).notes[0]


def test_too_many_attributes_are_refused():
    with pytest.raises(LimitError, match="10,001 come from 'id'"):
        scale(pd.DataFrame({"id": [f"n{number}" for number in range(10_001)]}))
