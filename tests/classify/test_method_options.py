"""Each method has its own options, and a recipe stores those of all methods together."""

from dataclasses import fields

import pandas as pd
import pytest

from latticedb.classify.recipe import Settings
from latticedb.classify.training import train
from latticedb.errors import InputError
from latticedb.options import (
    Criterion,
    Method,
    NavigalaRowOptions,
    Rotation,
    TrainOptions,
    train_options,
)
from tests.classify.shapes import legend
from tests.tables import rows

SIGNATURES = "copies rotation mirror signatures projection"


@pytest.mark.parametrize(
    ("method", "kind", "names"),
    [
        ("lattice", "table", "categorical balanced weights max_rules"),
        ("lattice", "symbols", SIGNATURES),
        ("navigala", "table", "categorical criterion choice"),
        ("navigala", "symbols", f"{SIGNATURES} criterion choice"),
        ("iterative", "symbols", f"{SIGNATURES} criterion choice"),
        ("frequent", "table", "categorical word_filter"),
        ("frequent", "symbols", "copies rotation mirror descriptor words word_filter"),
    ],
)
def test_a_method_is_given_only_its_own_options(method, kind, names):
    settings = Settings(kind, Method(method), TrainOptions(Method(method))).for_fitting()
    assert set(vars(settings.method_options)) == {"seed", "min_support", *names.split()}


def test_an_option_that_was_left_out_gets_the_methods_default():
    assert NavigalaRowOptions.of(TrainOptions()).criterion is Criterion.HOTELLING


def test_a_recipe_stores_every_option_in_the_released_form():
    options = TrainOptions(seed=3, copies=2, rotation=Rotation.UPRIGHT)
    recipe = train(legend("box", "ring"), options).recipe
    assert list(recipe["options"]) == [field.name for field in fields(TrainOptions)]
    assert recipe["reader"]["describer"]["options"] == recipe["options"]


def test_a_value_that_a_user_may_not_give_still_trains_from_a_stored_recipe():
    with pytest.raises(InputError, match="seed"):
        train_options({"seed": -1})
    samples = rows(pd.DataFrame({"x": [0, 1, 8, 9]}), "aabb")
    assert train(samples, TrainOptions(Method.NAVIGALA, seed=-1)).classes == ["a", "b"]
