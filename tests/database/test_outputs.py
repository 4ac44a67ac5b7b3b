"""What each command may write over, and what it must leave alone."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from PIL import Image

from latticedb import Context, connect
from latticedb.errors import InputError
from latticedb.formats.contexts import read_context, write_context
from latticedb.formats.images import page_count, read_image

# Each command, and the file that it writes.
WRITERS = {
    **{
        f"export plants out/a.{end}": f"out/a.{end}"
        for end in ("json", "graphml", "cex", "cxt", "csv", "dat")
    },
    **{f"draw animals -o out/a.{end}": f"out/a.{end}" for end in ("svg", "png")},
    **{
        f"evaluate plants.csv --folds 2 --repeats 1 --plot out/a.{end}": f"out/a.{end}"
        for end in ("svg", "png", "pdf")
    },
    "spot parts sheets --marked out": "out/pump-marked.png",
    "spot parts sheets --coco out/a.json": "out/a.json",
    "classify parts sheets --pictures out": "out/0002-pump-explained.png",
}


@pytest.fixture(scope="module")
def template(samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    for subfolder in ("sheets", "symbols", "out"):
        (folder / subfolder).mkdir()
    for name in ("lamp.png", "pump.png"):
        shutil.copy(samples / "legend" / name, folder / "symbols")
        sheet = Image.new("L", (260, 260), 255)
        sheet.paste(Image.fromarray(read_image(samples / "legend" / name)), (50, 50))
        sheet.save(folder / "sheets" / name)
    shutil.copy(samples / "plants.csv", folder)
    with connect(folder / "team.db") as db:
        db.train("parts", folder / "symbols")
        db.train("plants", folder / "plants.csv")
        db.build("animals", samples / "animals.cxt")
    return folder


@pytest.fixture
def work(template, tmp_path, monkeypatch):
    folder = shutil.copytree(template, tmp_path / "work")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("LATTICEDB_STORE", "team.db")
    return folder


@pytest.fixture
def run(cli, work):
    def succeed(command):
        outcome = cli(*command.split())
        assert outcome.status == 0, outcome.err
        return outcome

    return succeed


@pytest.fixture
def refused(cli, work):
    """Runs a command that must fail and change no file or folder, and returns its error text."""

    def everything():
        return {path: path.is_file() and path.read_bytes() for path in work.rglob("*")}

    def fail(command):
        before = everything()
        outcome = cli(*command.split())
        assert outcome.status != 0
        assert everything() == before
        return outcome.err

    return fail


@pytest.mark.parametrize("command", WRITERS)
def test_a_users_file_is_replaced_only_when_asked_and_our_own_unasked(work, run, refused, command):
    file = work / WRITERS[command]
    file.write_text("mine")
    assert "--replace" in refused(command)
    run(f"{command} --replace")
    assert file.read_bytes() != b"mine"
    run(command)


@pytest.mark.parametrize("command", WRITERS)
def test_the_store_is_never_replaced(work, refused, command):
    for link in ("symlink_to", "hardlink_to"):
        getattr(work / WRITERS[command], link)(work / "team.db")
        assert "store" in refused(f"{command} --replace")
        (work / WRITERS[command]).unlink()


@pytest.mark.parametrize(
    "option", ["--coco team.db", "--coco team.db-journal", "--marked team.db-journal"]
)
def test_spot_never_replaces_the_store_or_its_journal(refused, option):
    assert "part of the store" in refused(f"spot parts sheets {option} --replace")


@pytest.mark.parametrize(
    "command",
    [
        "spot parts sheets/pump.png --coco sheets/pump.png",
        "spot parts sheets --coco out/link.png",
        "draw parts --path sheets -o sheets/pump.png",
        "evaluate symbols --test sheets --plot sheets/lamp.png",
        "evaluate symbols --plot out/../symbols/lamp.png",
        "classify parts sheets --pictures out",
    ],
)
def test_an_input_is_never_replaced(work, refused, command):
    (work / "out/link.png").hardlink_to(work / "sheets/pump.png")
    (work / "out/0002-pump-explained.png").symlink_to(work / "sheets/lamp.png")
    assert "an input" in refused(f"{command} --replace")


def test_nothing_is_written_if_one_of_several_files_is_refused(work, refused):
    (work / "mine.json").write_text('{"info": {"description": "Symbols found by LatticeDB"}}')
    assert "mine.json" in refused("spot parts sheets --marked new --coco mine.json")
    assert "Two outputs" in refused("spot parts sheets --marked new --coco new/pump-marked.png")
    assert "no folder" in refused("spot parts sheets --marked new --coco absent/a.json")


@pytest.mark.parametrize("suffix", ["json", "graphml", "cex"])
def test_an_export_replaces_only_an_export_of_the_same_lattice(work, run, refused, suffix):
    run(f"export animals a.{suffix}")
    before = (work / f"a.{suffix}").read_bytes()
    run("remove animals owl")
    run(f"export animals a.{suffix}")
    assert (work / f"a.{suffix}").read_bytes() != before
    assert "--replace" in refused(f"export plants a.{suffix}")
    assert "--replace" in refused(f"spot parts sheets --coco a.{suffix}")


def test_a_lattices_name_is_matched_whatever_its_letters(embedded, tmp_path):
    names = ['"é\\,' + "𝔸" * 195 + end for end in "ab"]
    for name in names:
        embedded.build(name, Context([[1]]))
    for _ in range(2):
        embedded.export(names[0], tmp_path / "a.json")
    with pytest.raises(InputError, match="replace=True"):
        embedded.export(names[1], tmp_path / "a.json")


def test_a_table_of_crosses_is_not_taken_for_an_export(work, run, refused):
    (work / "survey.csv").write_text("name,flies,swims\nswan,yes,yes\nkiwi,no,no\n")
    run("build survey survey.csv")
    assert "--replace" in refused("export survey survey.csv")
    with pytest.raises(InputError, match="replace=True"):
        write_context(Context([[1]]), "survey.csv")
    write_context(Context([[1]]), "survey.csv", replace=True)
    assert read_context("survey.csv").matrix.tolist() == [[True]]


def test_our_file_becomes_the_users_once_they_edit_it(work, run, refused):
    for command, file, word in [
        ("draw animals -o a.svg", work / "a.svg", b"owl"),
        ("spot parts sheets --coco a.json", work / "a.json", b"pump"),
    ]:
        run(command)
        file.write_bytes(file.read_bytes().replace(word, b"mine"))
        assert "--replace" in refused(command)


def test_other_programs_read_the_files_that_carry_our_stamp(work, run):
    run("spot parts sheets --marked new --coco new/a.json")
    run("draw animals -o a.svg")
    run("evaluate plants.csv --folds 2 --repeats 1 --plot a.pdf")
    with Image.open("new/pump-marked.png") as image:
        assert "LatticeDB" in image.info["Software"]
        image.verify()
    assert len(json.loads((work / "new/a.json").read_text())["annotations"]) == 2
    assert ElementTree.parse("a.svg").getroot().tag.endswith("svg")
    assert page_count(work / "a.pdf") == 1


def test_our_pictures_in_a_folder_are_not_sheets_queries_or_examples(work, run, refused):
    spot = "spot parts sheets --counts --marked sheets --format json"
    classify = "classify parts sheets --pictures sheets --format json"
    counts = run(spot).json
    assert [(one["label"], one["count"]) for one in counts] == [("lamp", 1), ("pump", 1)]
    answers = run(classify).json
    run("draw animals -o sheets/a.svg")
    run("evaluate plants.csv --folds 2 --repeats 1 --plot sheets/a.pdf")
    files = sorted((work / "sheets").iterdir())
    assert (run(spot).json, run(classify).json, len(answers)) == (counts, answers, 2)
    assert sorted((work / "sheets").iterdir()) == files
    assert run("train again sheets --format json").json["objects"] == 2
    assert len(run("classify parts sheets/pump-marked.png --format json").json) == 1
    run("draw animals -o out/a.png")
    assert "only pictures that LatticeDB wrote" in refused("spot parts out")


@pytest.mark.parametrize("file", ["legend/boiler.png", "drawings/plans/notes.txt"])
def test_the_demo_adds_nothing_to_a_users_folder(work, refused, file):
    (work / file).parent.mkdir(parents=True)
    (work / file).write_text("mine")
    assert "no sample" in refused("demo --files . --replace")


@pytest.mark.parametrize("file", ["animals.cxt", "sheet-marked.png"])
def test_the_demo_writes_nothing_if_a_name_is_taken(work, refused, file):
    (work / file).write_text("mine")
    assert file in refused("demo --files .")
