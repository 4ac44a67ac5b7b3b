"""Factors, against a search through every set of concepts."""

import csv
import io
import math
from functools import reduce
from itertools import combinations
from operator import or_

import numpy as np
import pytest

from latticedb import Context
from latticedb.errors import InputError
from latticedb.fca import factors
from latticedb.fca.bitsets import named, unpack
from latticedb.fca.covers import exact
from latticedb.fca.factors import find_factors


def fewest_factors(matrix, wanted):
    """Find by brute force how many concepts it takes to cover `wanted` crosses."""
    height, width = matrix.shape
    rectangles = set()
    for chosen in range(1 << width):
        objects = matrix[:, [at for at in range(width) if chosen >> at & 1]].all(axis=1)
        cells = np.outer(objects, matrix[objects].all(axis=0))
        rectangles.add(sum(1 << int(at) for at in np.flatnonzero(cells)))
    for count in range(min(height, width) + 1):
        for chosen in combinations(rectangles, count):
            if reduce(or_, chosen, 0).bit_count() >= wanted:
                return count
    raise AssertionError("The rows, or the columns, are a cover.")


def checked_cover(matrix, percent=100, **options):
    """Find the factors, and check that they are concepts and that all their counts are true."""
    cover = find_factors(Context(matrix), f"{percent}%", **options)
    left = matrix.copy()
    for intent, gain in zip(unpack(cover.intents, matrix.shape[1]), cover.gains, strict=True):
        objects = matrix[:, intent].all(axis=1)
        assert (matrix[objects].all(axis=0) == intent).all()
        assert left[np.ix_(objects, intent)].sum() == gain > 0
        left[np.ix_(objects, intent)] = False
    assert (cover.extents == Context(matrix).extents(cover.intents)).all()
    assert cover.gains == sorted(cover.gains, reverse=True)
    assert list(cover.uncovered.lists()) == [np.flatnonzero(row).tolist() for row in left]
    assert 100 * sum(cover.gains) >= percent * matrix.sum()
    return cover


def small_matrices(count):
    random = np.random.default_rng(0)
    for _ in range(count):
        matrix = random.random(random.integers(3, 8, 2)) < random.uniform(0.3, 0.85)
        yield np.vstack([matrix, matrix[: random.integers(3)]])


@pytest.mark.parametrize("percent", [100, 90, 60])
def test_the_number_of_factors_is_least(percent):
    for matrix in small_matrices(80):
        cover = checked_cover(matrix, percent)
        least = fewest_factors(matrix, math.ceil(percent * matrix.sum() / 100))
        assert (len(cover.intents), cover.lower_bound, cover.optimal) == (least, least, True)


@pytest.mark.parametrize("percent", [100, 80])
@pytest.mark.parametrize("starved", ["solver", "lattice", "steps", "time"])
def test_the_bound_stays_true_where_the_search_is_cut_short(monkeypatch, starved, percent):
    if starved == "solver":
        monkeypatch.setattr(exact, "_UNTIMED_ENTRIES", 0)
    else:
        monkeypatch.setattr(factors, "_MOST_CONCEPTS", 1)
    if starved == "steps":
        monkeypatch.setattr(factors, "_REDUCTION_STEPS", 30)
        monkeypatch.setattr(factors, "_SEARCH_STEPS", 30)
    proved = []
    for matrix in [*small_matrices(40), ~np.eye(5, dtype=bool)]:
        cover = checked_cover(matrix, percent, timeout=1e-9 if starved == "time" else None)
        least = fewest_factors(matrix, math.ceil(percent * matrix.sum() / 100))
        assert cover.lower_bound <= least <= len(cover.intents)
        proved.append(cover.optimal)
    assert not all(proved)


def test_a_crown_needs_as_many_factors_as_sperners_theorem_says():
    assert len(checked_cover(~np.eye(6, dtype=bool)).intents) == 4  # 4 choose 2 is 6


def test_planted_roles_are_found_though_no_permission_is_one_roles_alone():
    random = np.random.default_rng(1)
    granted = np.zeros((12, 60), int)
    for permission in range(60):
        granted[random.choice(12, 3, replace=False), permission] = 1
    matrix = (random.random((150, 12)) < 0.2) @ granted > 0
    assert len(checked_cover(matrix).intents) == len(checked_cover(matrix.T).intents) == 12


@pytest.mark.parametrize("coverage", ["100%", 0.9])
def test_the_order_of_rows_and_columns_changes_nothing(coverage):
    random = np.random.default_rng(2)
    for shape in [(14, 10), (9, 13)]:
        frame = Context(random.random(shape) < 0.5).to_frame()
        found = []
        for seed in range(3):
            shuffled = frame.sample(frac=1, random_state=seed).sample(
                frac=1, axis=1, random_state=seed
            )
            intents = find_factors(Context(shuffled), coverage).intents
            found.append(list(map(set, named(intents, list(shuffled)))))
        assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 0), (2, 2)])
def test_a_context_without_crosses_has_no_factors(shape):
    cover = checked_cover(np.zeros(shape, bool), 50)
    assert (len(cover.intents), cover.optimal) == (0, True)


@pytest.mark.parametrize("coverage", ["95", 95, "0%", "101%", "most", -0.5, None, True])
def test_a_coverage_that_is_no_share_is_refused(coverage):
    with pytest.raises(InputError, match="such as 95%"):
        find_factors(Context([[1]]), coverage)


def test_the_command_names_the_roles_and_the_exceptions(cli, tmp_path):
    grants = {"ann": "ab", "bo": "ab", "cy": "abcd", "di": "cd", "ed": "cdz"}
    pairs = "".join(f"{user},{one}\n" for user, own in grants.items() for one in own)
    (tmp_path / "grants.csv").write_text("user,permission\n" + pairs)
    cli("build", "grants", tmp_path / "grants.csv", "--shape", "pairs", "--header")
    ids = {
        "".join(one["intent"]): one["id"]
        for one in cli("concepts", "grants", "--format", "json").json
    }

    whole = cli("factors", "grants", "--format", "json").json
    assert (whole["coverage"], whole["optimal"], whole["lower_bound"]) == (1, True, 3)
    most = cli("factors", "grants", "--coverage", "90%", "--extents", "--format", "json").json
    assert [(one["id"], one["support"], one["extent"]) for one in most["factors"]] == [
        (ids["ab"], 3, ["ann", "bo", "cy"]),
        (ids["cd"], 3, ["cy", "di", "ed"]),
    ]
    assert most["uncovered"] == [{"object": "ed", "attributes": ["z"]}]
    assert most["coverage"] == 12 / 13
    shown = cli("factors", "grants", "--coverage", "90%").out
    assert "2 factors cover 92.3% of the crosses, with 1 left over. No fewer can." in shown
    table = cli("factors", "grants", "--coverage", "90%", "--format", "csv").out
    last = list(csv.DictReader(io.StringIO(table)))[-1]
    assert (last["intent"], last["extent"]) == ('["z"]', '["ed"]')
