import csv
import io
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from latticedb.errors import InputError
from latticedb.fca.context import Context
from latticedb.fca.diagram import build_diagram
from latticedb.formats.contexts import CONTEXT_SUFFIXES, read_context, write_context
from latticedb.formats.disk import replacing
from latticedb.formats.graphml import graphml_bytes
from latticedb.formats.shapes.crosstable import cross_column
from latticedb.formats.shapes.objects import Earlier, read_objects
from latticedb.formats.spreadsheet import csv_text, plain_cell, safe_cell

SMALL = (("p", "q", "r"), ("a", "b"), [[True, False], [True, True], [False, False]])
AWKWARD = ["a, b", 'say "hi"', "=1+1", "'=x", "+high", "<&>", "é;ü", "NA", "?", "01", "# 1", "x"]
NAMED_SUFFIXES = [suffix for suffix in CONTEXT_SUFFIXES if suffix != ".dat"]


def parts(context):
    return context.objects, context.attributes, context.matrix.tolist()


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("corner", ["", "name", "animal"])
@pytest.mark.parametrize(
    "marks", ["1/0", "TRUE/FALSE", "yes/no", "Yes/", "x/", "X/", "1/", "1.0/0.0", "y/n", "X/."]
)
def test_every_spelling_of_a_cross_table_is_the_same_context(save, marks, corner, delimiter):
    yes, no = marks.split("/")
    text = f"{corner},a,b\np,{yes},{no}\nq,{yes},{yes}\nr,{no},{no}\n\n"
    assert parts(read_context(save(text.replace(",", delimiter)))) == SMALL


@pytest.mark.parametrize("cell", ["maybe", "2", "?", "NA", "-", "n", "0.5"])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("x", "")])
def test_any_other_cell_is_never_read_as_false(save, cell, yes, no):
    path = save(f",a,b\np,{yes},{no}\nq,{yes},{yes}\nr,{no},{cell}\n")
    with pytest.raises(InputError, match="'b' is many-valued"):
        read_context(path)
    frame = read_objects(path).cells
    assert frame.loc["r", "b"] == cell
    assert cross_column(frame["b"]) is None
    assert cross_column(frame["a"]).tolist() == [True, True, False]


def test_a_column_of_any_type_can_hold_crosses():
    for cells in ([True, False], [1, 0], [1.0, np.nan], [" X ", None]):
        assert cross_column(pd.Series(cells)).tolist() == [True, False]
    assert cross_column(pd.Series(["x", "f"])) is None


def test_names_are_kept_as_given(save):
    context = read_context(save(',a,"b, c",A\na,x,,\n"b, c",,x,x\n'))
    assert (context.objects, context.attributes) == (("a", "b, c"), ("a", "b, c", "A"))


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("a,b\n1,0\n1,1\n0,0\n", ("1", "2", "3")),
        ("a,b,animal\n1,0,p\n1,1,q\n0,0,r\n", ("p", "q", "r")),
        ("id,a,b\n7,1,0\n8,1,1\n9,0,0\n", ("7", "8", "9")),
        (",a,b\n0,1,0\n1,1,1\n0,0,0\n", ("0", "1", "0 (2)")),
        ("Animals\n\n,a,b\np,x\nq,x,x\nr\n", ("p", "q", "r")),
    ],
)
def test_the_column_of_object_names_is_found_wherever_it_stands(save, text, objects):
    assert parts(read_context(save(text))) == (objects, *SMALL[1:])


def test_x_can_name_an_attribute(save):
    assert read_context(save("point,x,y\np,x,\nq,x,x\n")).attributes == ("x", "y")


def test_numbers_can_name_attributes(save):
    assert read_context(save(",1,5\np,1,0\nq,1,1\n")).attributes == ("1", "5")


def test_a_many_valued_table_keeps_its_values_and_names(save):
    frame = read_objects(save("tree;height;bark\noak;1,5;?\nelm;?;rough\nyew;7;\n")).cells
    assert frame.fillna("missing").to_dict("index") == {
        "oak": {"height": "1.5", "bark": "?"},
        "elm": {"height": "missing", "bark": "rough"},
        "yew": {"height": "7", "bark": "missing"},
    }
    numbered = read_objects(save("height,bark\n1.5,rough\n2.5,smooth\n")).cells
    assert (numbered.index.tolist(), numbered.shape) == (["1", "2"], (2, 2))


def test_a_known_column_is_not_taken_for_names(save):
    frame = read_objects(save("bark,tall\nrough,1\n"), earlier=Earlier(["Bark", "tall"])).cells
    assert frame.to_dict("index") == {"1": {"bark": "rough", "tall": "1"}}


@pytest.mark.parametrize(
    "text",
    [
        "B\n\n3\n2\n\np\nq\nr\na\nb\nX.\nXX\n..\n",
        "\ufeffB\r\nA title\r\n3\r\n2\r\n\r\np \r\nq\r\nr\r\na\r\nb\r\nx.\r\nxx \r\n..\r\n\r\n",
        "B\n2020\n3\n2\np\nq\nr\n\na\nb\n\nX.\nXX\n..",
        "B\n3\n2\np\nq\nr\na\nb\nX .\nX X\n. .\n",
    ],
)
def test_burmeister_files_are_read_as_other_tools_write_them(save, text):
    assert parts(read_context(save(text, "a.CXT"))) == SMALL


def test_repeated_and_empty_names_are_made_unique(save):
    notices = []
    text = "B\n\n4\n1\n\np\np\n\np (2)\na\nX\n.\nX\n.\n"
    context = read_context(save(text, "a.cxt"), notify=notices.append)
    assert context.objects == ("p", "p (3)", "3", "p (2)")
    assert "'p (3)'" in notices[0]


def test_a_fimi_file_is_read_with_its_comments_and_empty_rows(save):
    context = read_context(save("# baskets\n10 2 \r\n\n2\n\n", "a.dat"))
    assert parts(context) == (("1", "2", "3"), ("2", "10"), [[1, 1], [0, 0], [1, 0]])


CEX = """<ConceptualSystem><Contexts><Context><Attributes>
<Attribute Identifier="7"><Name>a</Name></Attribute></Attributes>
<Objects><Object><Name>p</Name><Intent><HasAttribute AttributeIdentifier="7"/></Intent></Object>
</Objects></Context></Contexts></ConceptualSystem>"""


def test_conexp_identifiers_are_not_positions(save):
    assert parts(read_context(save(CEX, "a.cex"))) == (("p",), ("a",), [[True]])


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("p,a\n", "a.cxt", "not in Burmeister's format"),
        ("B\n\n2\n1\n\np\na\nX\n", "a.cxt", "need 5 lines"),
        ("B\n\n1\n2\n\np\na\nb\nX?\n", "a.cxt", r"Line 9, column 2 holds '\?'"),
        ("B\n\n1\n2\n\np\na\nb\nX\n", "a.cxt", "Line 9 has 1 marks"),
        ("1 2\n3 4.5\n", "a.dat", r"Line 2 holds '4\.5'"),
        ("1 0 1\n", "a.dat", "row of 0 and 1"),
        (CEX.replace('eIdentifier="7"', 'eIdentifier="8"'), "a.cex", "'p' has attribute '8'"),
        (CEX[:-5], "a.cex", "XML cannot be read"),
        ("<html/>", "a.cex", "no context"),
    ],
)
def test_a_broken_context_gets_a_message(save, text, name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_context(save(text, name))


def test_xml_reads_no_other_file(save):
    entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{save("private", "other.txt").as_uri()}">]>'
    with pytest.raises(InputError, match="XML cannot be read"):
        read_context(save(entity + CEX.replace(">p<", ">&e;<"), "a.cex"))


@pytest.mark.parametrize("suffix", NAMED_SUFFIXES)
def test_what_is_written_is_read_back(tmp_path, suffix):
    rng = np.random.default_rng(0)
    names = [*AWKWARD, "0", "1", "2", "id", "name", "Total", "```", "sep=;"]
    for _ in range(60):
        shape = rng.integers(1, 6, 2)
        objects, attributes = (rng.choice(names, count, replace=False) for count in shape)
        context = Context(rng.random(shape) < rng.random(), objects, attributes)
        write_context(context, tmp_path / f"a{suffix}", replace=True)
        assert parts(read_context(tmp_path / f"a{suffix}")) == parts(context)


def test_fimi_keeps_the_crosses_and_numeric_names(tmp_path):
    write_context(Context(SMALL[2], *SMALL[:2]), tmp_path / "a.dat")
    assert parts(read_context(tmp_path / "a.dat")) == (("1", "2", "3"), ("1", "2"), SMALL[2])
    write_context(Context([[1, 1]], attributes=["9", "0"]), tmp_path / "a.dat", replace=True)
    assert (tmp_path / "a.dat").read_text() == "0 9\n"


@pytest.mark.parametrize("suffix", [".cxt", ".cex"])
@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 0)])
def test_an_empty_context_is_written_and_read_back(tmp_path, suffix, shape):
    write_context(Context(np.zeros(shape)), tmp_path / f"a{suffix}")
    assert read_context(tmp_path / f"a{suffix}").matrix.shape == shape


@pytest.mark.parametrize(("name", "file"), [("a\nb", "a.cxt"), ("\x1b", "a.cex"), ("a", "a.doc")])
def test_a_failed_write_leaves_the_old_file(save, name, file):
    path = save("old", file)
    with pytest.raises(InputError, match=file):
        write_context(Context([[1]], [name]), path, replace=True)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "old"


def test_replacing_keeps_links_and_permissions(save, tmp_path):
    path = save("old")
    link = tmp_path / "link.csv"
    path.chmod(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_graphml_holds_the_diagram():
    context = Context([[1, 0, 0], [1, 1, 0], [1, 0, 1]], ["p", "<q>", "r"], ["a", "b, &", "c"])
    graph = nx.parse_graphml(graphml_bytes(context, build_diagram(context)))
    intent = {node: tuple(json.loads(text)) for node, text in graph.nodes(data="intent")}
    top = ("a",)
    left = ("a", "b, &")
    right = ("a", "c")
    bottom = ("a", "b, &", "c")
    edges = {(intent[parent], intent[child]) for parent, child in graph.edges}
    assert edges == {(top, left), (top, right), (left, bottom), (right, bottom)}
    shown = {intent[n]: (data["support"], data.get("label")) for n, data in graph.nodes.items()}
    assert (shown[top], shown[left]) == ((3, "a | p"), (1, "b, & | <q>"))


@pytest.mark.parametrize("text", ["=1+1", "+a", "-2+3", "@SUM(A1)", " =1", "\t1", "＝1", "'=1"])
def test_a_formula_is_written_as_text(text):
    assert safe_cell(text) == f"'{text}"
    assert plain_cell(safe_cell(text)) == text


def test_other_cells_are_written_as_they_are():
    assert list(map(safe_cell, [-1.5, "-2e3", "'tis", None])) == ["-1.5", "-2e3", "'tis", ""]


def test_no_line_break_in_a_cell_starts_a_row():
    text = csv_text([["a\r=1", "b\n=2", "c\r\n"], ["=3", None, 4]])
    found = list(csv.reader(io.StringIO(text, newline="")))
    assert found == [["a\r=1", "b\n=2", "c\r\n"], ["'=3", "", "4"]]
    assert text.endswith(",4\n")
