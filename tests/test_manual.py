"""The manual's examples run, and it leaves out no command."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from latticedb.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)
COMMANDS = get_command(app).commands


def text(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text(p))], ids=lambda p: p.name)
def test_the_examples_run(page, cli, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    names = {}
    for kind, block in BLOCK.findall(text(page)):
        if kind == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            runner.run(test, out=(report := []).append, clear_globs=False)
            assert not runner.failures, "".join(report)
            names = test.globs
        for line in COMMAND.findall(block) if kind == "console" else ():
            program, *words = shlex.split(line.replace("\\\n", " "), comments=True)
            file = words[-1] if words[-2:-1] == [">"] else None
            outcome = cli(*(words[:-2] if file else words))
            assert (program, outcome.status) == ("latticedb", 0), f"{line}\n{outcome.err}"
            if file:
                Path(file).write_text(outcome.out, "utf-8")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_documented(name):
    reference = text(ROOT / "docs" / "commands.md")
    assert f"`{name}" in reference
    options = [one for one in COMMANDS[name].params if one.param_type_name == "option"]
    spellings = [[*option.opts, *option.secondary_opts] for option in options]
    assert [s for s in spellings if not any(re.search(rf"{o}\b(?!-)", reference) for o in s)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_leads_to_every_page(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in text(PAGES[0])
