"""The manual's examples print what it shows, and it leaves out no command.

In a console block, `...` stands for lines, or a part of a line, that are left out. A command shown
with no output has only to succeed.
"""

import doctest
import re
import runpy
import shlex
import shutil
import sys
from contextlib import nullcontext, redirect_stderr
from pathlib import Path

import pytest
from typer.main import get_command

from latticedb import compiled
from latticedb.cli import app
from latticedb.cli.session import Reporter

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
COMMANDS = get_command(app).commands


def text(page):
    return page.read_text("utf-8")


def shows(shown, printed):
    lines = (
        r"(?:.*\n)*" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in shown.splitlines()
    )
    return re.fullmatch("".join(lines), printed.rstrip("\n") + "\n") is not None


def test_only_what_is_marked_may_be_left_out():
    assert shows("a\n...\nd ... f\n", "a\nb\nc\nd e f\n")
    assert not shows("a\nc\n", "a\nb\nc\n")
    assert not shows("a\n", "a\nb\n")
    assert not shows("...\n0.99\n", "a\n0.994\n")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text(p))], ids=lambda p: p.name)
def test_the_examples_run(page, cli, samples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(samples, tmp_path / "samples"))
    # Whether these two speak depends on the clock and on Numba's cache.
    monkeypatch.setattr(Reporter, "progress", lambda *_: None)
    monkeypatch.setattr(compiled, "announcing", nullcontext)
    names = {}
    for kind, block in BLOCK.findall(text(page)):
        if kind == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            runner.run(test, out=(report := []).append, clear_globs=False)
            assert not runner.failures, "".join(report)
            names = test.globs
        for line, shown in COMMAND.findall(block) if kind == "console" else ():
            program, *words = shlex.split(line.replace("\\\n", " "), comments=True)
            file = words[-1] if words[-2:-1] == [">"] else None
            with redirect_stderr(sys.stderr if file else sys.stdout):  # as on a terminal
                outcome = cli(*(words[:-2] if file else words))
            assert (program, outcome.status) == ("latticedb", 0), f"{line}\n{outcome.out}"
            if file:
                Path(file).write_text(outcome.out, "utf-8")
            printed = outcome.err if file else outcome.out
            assert not shown or shows(shown, printed), f"{line} prints:\n{printed}"


def test_the_python_reference_is_current():
    script = runpy.run_path(ROOT / "scripts" / "write_api_reference.py")
    assert text(script["PAGE"]) == script["reference"](), "Run scripts/write_api_reference.py"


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
