"""The command line's contract: what goes to stdout, to stderr and into the status."""

import csv
import io
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from latticedb import Context, connect
from tests.servers import free_port


@pytest.fixture
def plants(cli, samples):
    assert cli("train", "plants", samples / "plants.csv").status == 0


def in_a_process(*words):
    """What the command prints, and the packages that it imports."""
    command = [sys.executable, "-X", "importtime", "-m", "latticedb", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    return done.stdout, loaded


def test_help_loads_nothing_heavy():
    out, loaded = in_a_process("train", "--help")
    assert "--method" in out
    assert not loaded & {"numpy", "numba", "pandas", "neo4j", "fastapi", "rich"}


def test_a_small_command_imports_no_slow_package_that_it_does_not_need(samples, plants):
    slow = {"numba", "scipy", "sklearn", "matplotlib", "cv2", "neo4j"}
    out, loaded = in_a_process("build", "animals", samples / "animals.cxt")
    assert "18 concepts" in out
    assert not loaded & {*slow, "pandas", "joblib", "PIL"}
    out, loaded = in_a_process("classify", "plants", samples / "queries.csv", "--explain")
    assert "q1: daisy" in out
    assert not loaded & slow


def test_json_has_the_documented_keys(cli, samples, plants):
    answers = cli("classify", "plants", samples / "queries.csv", "--format", "json").json
    assert [*answers[0]] == ["input", "label", "confidence", "status", "candidates"]
    assert [(a["input"], a["label"]) for a in answers[:2]] == [("q1", "daisy"), ("q2", "poppy")]
    info = cli("--format", "json", "info", "plants").json
    assert {"objects", "attributes", "concepts", "edges", "complete", "revision"} <= info.keys()
    assert cli("list", "--format", "json").json == [info]
    assert cli("evaluate", samples / "plants.csv", "--format", "json").json["accuracy"] > 0.9
    cli("build", "animals", samples / "animals.cxt")
    for command in ("implications", "rules"):
        rule = cli(command, "animals", "--format", "json").json[0]
        assert {"premise", "conclusion", "support", "confidence"} <= rule.keys()
    count = "MATCH (c:Concept {lattice: $lattice}) WHERE c.support > $least RETURN count(c) AS n"
    assert cli("query", "animals", count, "--param", "least=5", "--format", "json").json == [
        {"n": 3}
    ]


def test_the_store_is_an_option_before_or_after_the_command(cli, samples, tmp_path):
    cli("--store", tmp_path / "a.db", "build", "one", samples / "animals.cxt")
    assert cli("list", "--format", "json").json == []
    assert len(cli("list", "--store", tmp_path / "a.db", "--format", "json").json) == 1


def test_several_attributes_follow_one_option(cli, samples):
    cli("build", "one", samples / "animals.cxt")
    found = cli("objects", "one", "--having", "swims", "feathers", "--format", "json").json
    assert [one["name"] for one in found] == ["duck", "penguin"]
    assert "--having" in cli("objects", "one", "swims").err


def test_users_text_stays_text(cli):
    connect().build("one", Context([[1, 0], [1, 1]], ["=cmd()", "\x1b[2Jbold"], ["a", "b, c"]))
    table = list(csv.reader(io.StringIO(cli("objects", "one", "--format", "csv").out)))
    assert table[1:] == [["'=cmd()", "", '["a"]'], ["\x1b[2Jbold", "", '["a", "b, c"]']]
    assert "\x1b" not in cli("objects", "one").out
    assert cli("objects", "one", "--format", "json").json[0]["name"] == "=cmd()"


def test_one_unreadable_image_is_named_and_the_rest_are_classified(cli, samples, tmp_path):
    for folder, source in (("legend", "legend/{}.png"), ("batch", "drawings/{}/1.png")):
        (tmp_path / folder).mkdir()
        for label in ("lamp", "pump"):
            shutil.copy(samples / source.format(label), tmp_path / folder / f"{label}.png")
    (tmp_path / "batch" / "broken.png").write_text("not a picture")
    (tmp_path / "batch" / "notes.txt").write_text("a stray file")
    cli("train", "one", tmp_path / "legend")
    status, out, err = cli("classify", "one", tmp_path / "batch", "--format", "csv")
    assert [row[1] for row in csv.reader(io.StringIO(out))] == ["label", "", "lamp", "pump"]
    assert (status, err.count("broken.png")) == (1, 1)
    typed = [f"{tmp_path}/./batch/{file}" for file in ("absent.png", "lamp.png")]
    status, out, _ = cli("classify", "one", *typed, "--format", "csv")
    found = [row[:2] for row in csv.reader(io.StringIO(out))][1:]
    assert (status, found) == (1, [[typed[0], ""], [typed[1], "lamp"]])
    assert "--class" in cli("add", "one", samples / "drawings" / "lamp").err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["info", "absent"], "no lattice named 'absent'"),
        (["classify", "plants", "absent.csv"], "absent.csv"),
        (["train", "plants", "plants.csv"], "--replace"),
        (["train", "other", "plants.csv", "--label", "colour"], "no column 'colour'"),
        (["classify", "plants", "legend"], "trained on a table"),
        (["build", "plants", "--min-support", "3"], "train"),
        (["query", "plants", "MATCH (n) DETACH DELETE n"], "DE"),
        (["export", "plants", "plants.docx"], ".json"),
        (["draw", "plants", "-o", "x.svg", "--around", "wings"], "'wings'"),
        (["list", "--store", "http://127.0.0.1"], "bolt"),
        (["list", "--store", "bolt://127.0.0.1:1/other"], "NEO4J_DATABASE"),
        (["copy", "plants", "--to", "127.0.0.1:1"], "bolt://HOST:PORT"),
        (["copy", "plants", "--to", "bolt:/127.0.0.1:1"], "bolt://HOST:PORT"),
        (["add", "plants", "queries.csv"], "--class"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(cli, samples, plants, monkeypatch, words, cause):
    monkeypatch.chdir(samples)
    before = cli("list").out
    status, out, err = cli(*words, "--format", "json")
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("Error: ")
    assert cause in err.splitlines()[-1]
    assert cli("list").out == before


def test_a_wrong_password_and_a_dead_server_are_told_apart(cli, neo4j_uri, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not-the-password")
    closed = f"127.0.0.1:{free_port()}"
    for address, cause in (
        (neo4j_uri, "NEO4J_PASSWORD"),
        (f"bolt://{closed}", "Cannot reach"),
        (f"neo4j://{closed}", "Cannot reach"),
        (f"bolt://neo4j:not-the-password@{closed}", "not in the URI"),
    ):
        status, out, err = cli("list", "--store", address)
        assert (status, out, len(err.splitlines())) == (1, "", 1)
        assert cause in err
        assert "not-the-password" not in err


def test_check_fails_on_a_difference_and_prune_mends_it(cli, samples, tmp_path):
    cli("build", "one", samples / "animals.cxt")
    assert cli("check", "one", "--format", "json").json["ok"]
    with closing(sqlite3.connect(tmp_path / "default.db")) as database, database:
        database.execute("UPDATE concept SET support = 7 WHERE support = 9")
    status, out, _ = cli("check", "one")
    assert status == 1
    assert "support 7, not 9" in out
    cli("prune", "one")
    assert cli("check", "one").status == 0


def test_the_demo_leaves_a_users_lattice_and_files_alone(cli, samples, tmp_path):
    cli("build", "demo", samples / "animals.cxt")
    status, out, _ = cli("demo", "--files", tmp_path / "demo")
    assert status == 0
    assert "again: 0 new concepts" in out
    assert "Path" in out
    assert (tmp_path / "demo" / "sheet-marked.png").is_file()
    names = [(one["name"], one["objects"]) for one in cli("list", "--format", "json").json]
    assert names == [("demo", 9), ("demo-2", 28), ("demo-plan", 5)]
    assert "20 × Ceiling light" in out
    (tmp_path / "demo" / "plants.csv").write_text("mine")
    assert "plants.csv" in cli("demo", "--files", tmp_path / "demo").err
    assert (tmp_path / "demo" / "plants.csv").read_text() == "mine"


def test_a_command_on_neo4j_imports_pandas_only_to_read_a_table(neo4j_address, name, samples):
    store = "--store", neo4j_address
    _, loaded = in_a_process(*store, "build", name, samples / "animals.cxt")
    assert "neo4j" in loaded
    assert "dateutil" not in loaded  # It comes with pandas, whose refused import is listed too.
    out, _ = in_a_process(*store, "train", f"{name}-plants", samples / "plants.csv")
    assert "objects" in out
