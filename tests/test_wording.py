import ast
import inspect
import re
from pathlib import Path

import pytest

import latticedb
from latticedb import Context, Database, LatticeDBError, connect
from latticedb.wording import _CONTROLS, Audience, controls_named, read_by, worded

PACKAGE = Path(latticedb.__file__).parent


@pytest.mark.parametrize(
    ("message", "python", "page"),
    [
        ("pass --replace, or not.", "pass replace=True, or not.", "choose “Replace”, or not."),
        ("Give --no-header.", "Give header=False.", "Give “First row” (data)."),
        ("Use --shape pairs.", "Use shape='pairs'.", "Use “A row is” (pairs)."),
        ("Give --decimal , now", "Give decimal=',' now", "Give “Decimal mark” (comma) now"),
        ("Use --id 'a b'.", "Use id='a b'.", "Use “Id column” ('a b')."),
        ("Use --copies 1,000.", "Use copies=1000.", "Use the command line's copies option."),
        ("pass --param n=VALUE.", "pass parameters={'n': VALUE}.", "pass $n = VALUE."),
        ("Run `latticedb check --repair`.", "Run `check(repair=True)`.", None),
        ("It's no column 'a --replace b'.", None, None),
    ],
)
def test_each_reader_gets_an_option_as_it_can_give_it(message, python, page):
    expected = {Audience.COMMAND_LINE: None, Audience.PYTHON: python, Audience.PAGE: page}
    for audience, text in expected.items():
        with read_by(audience):
            assert worded(message) == (text or message)
            assert worded(worded(message)) == worded(message)


def test_one_refusal_suits_python_the_command_line_and_the_page(cli, samples, tmp_path):
    told = []
    with connect(tmp_path / "own.db", notify=told.append) as db:
        db.build("taken", Context([[1]]))
        with pytest.raises(LatticeDBError, match="pass replace=True") as refused:
            db.build("taken", Context([[1]]))
        db.train("plants", samples / "plants.csv")
    assert any("label=" in line for line in told)
    with read_by(Audience.PAGE):
        assert controls_named(str(refused.value)) == {"replace": "Replace"}
    outcome = cli("build", "taken", samples / "animals.cxt", "--store", tmp_path / "own.db")
    assert "pass --replace," in outcome.err


def _messages_with_flags():
    for path in PACKAGE.rglob("*.py"):
        # The command line and its server speak only to the command line.
        if path.parent.name in ("cli", "demo") or path.name in ("server.py", "wording.py"):
            continue
        tree = ast.parse(path.read_text("utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if (
                is_text
                and node not in docstrings
                and re.search(r"--[a-z]+.* | --[a-z]", node.value)
            ):
                yield node.value


def test_every_flag_in_a_message_is_a_keyword_in_python():
    methods = [connect, *(one for one in vars(Database).values() if inspect.isfunction(one))]
    keywords = {name for method in methods for name in inspect.signature(method).parameters}
    messages = [*_messages_with_flags()]
    assert len(messages) > 50
    for message in messages:
        assert not re.search(r"\(\w+=\w*\)", message), "The flag is enough: see wording.py."
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]*", message):
            assert worded(flag).partition("=")[0] in keywords, message


def test_the_page_has_each_control_that_a_message_may_name():
    page = (PACKAGE / "web/static/index.html").read_text("utf-8")
    buttons = ("discard", "force", "replace")  # these appear beside the message
    assert [
        label for name, label in _CONTROLS.items() if name not in buttons and label not in page
    ] == []
