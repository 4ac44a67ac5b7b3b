"""The commands for the AOC-poset and for closures, and the choices of basis and layout."""

import numpy as np
import pytest

from latticedb import Context, connect
from latticedb.errors import InputError


def test_the_aoc_poset_needs_no_lattice(cli, tmp_path):
    with connect() as db:
        db.build("huge", Context(~np.eye(24, dtype=bool)), on_demand=True)
    listed = cli("concepts", "huge", "--aoc", "--format", "json")
    assert ([one["support"] for one in listed.json], listed.err) == ([23] * 24 + [1] * 24, "")
    having = cli("concepts", "huge", "--aoc", "--having", "1", "2", "--format", "json").json
    assert [one["support"] for one in having] == [1] * 22
    file = tmp_path / "aoc.svg"
    assert cli("draw", "huge", "--aoc", "--min-support", 2, "-o", file).status == 0
    assert file.read_text("utf-8").count("transform") == 24


def test_closure_names_its_implications(cli, samples):
    cli("build", "animals", samples / "animals.cxt")
    for basis in "canonical", "proper":
        options = ("--basis", basis, "--format", "json")
        found = cli("closure", "animals", "fur", "flies", *options).json
        assert (found["closure"], found["support"]) == (["flies", "fur", "nurses"], 1)
        assert found["implications"][0] in cli("implications", "animals", *options).json
    assert "No object has" in cli("closure", "animals", "fur", "scales").err


def test_a_misspelt_choice_is_named(embedded, samples, tmp_path):
    embedded.build("one", samples / "animals.cxt")
    with pytest.raises(InputError, match="canonical or proper"):
        embedded.implications("one", basis="stem")
    with pytest.raises(InputError, match="additive or layered"):
        embedded.draw("one", tmp_path / "one.svg", layout="force")
