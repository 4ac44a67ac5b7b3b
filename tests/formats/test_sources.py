import os

import pandas as pd
import pytest

from latticedb.errors import InputError
from latticedb.formats.contexts import read_context
from latticedb.formats.images import image_files
from latticedb.formats.sources import read_labelled, read_queries
from latticedb.formats.values import ColumnNotation, Notation
from latticedb.options import TableOptions


def like(*columns):
    return Notation(dict.fromkeys(columns, ColumnNotation()))


def table(header, row, count=24):
    """CSV text with `count` rows made from the template `row`.

    In it {n} is the row's number, {c} one of two letters, and {m} a number that never recurs.
    """
    rows = (row.format(n=n, c="ab"[n % 2], m=n * 37 % 101) for n in range(1, count + 1))
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("header", "label"), [("x, Class ,y", "Class"), ("target,x,y", "target"), ("x,y,kind", "kind")]
)
def test_the_class_column_is_found_and_named(save, header, label):
    notices = []
    rows = read_labelled(save(f"{header}\n1,2,3\n4,5,6\n"), notify=notices.append)
    assert rows.label_column == label
    assert list(rows.frame) == ["x", "y"]
    assert rows.names == ("1", "2")
    assert notices == [f"The class is in column '{label}'. Choose another with --label."]


def test_columns_are_chosen_in_any_spelling(save):
    path = save("Tag,Tree Kind,x,Notes\n007,01,1,a\nNA,02,2,b\n")
    rows = read_labelled(path, TableOptions("tree_kind", "tag", ("notes",)))
    assert (rows.names, rows.labels, list(rows.frame)) == (("007", "NA"), ("01", "02"), ["x"])
    assert rows.id_column == "Tag"
    with pytest.raises(InputError, match=r"no column 'sort'\. Choose from 'Tag', 'Tree Kind'"):
        read_labelled(path, TableOptions("sort"))


def test_a_headerless_column_is_chosen_by_number(save):
    assert read_labelled(save("1,5.5\n2,6.5\n", "a.data"), TableOptions("1")).labels == ("1", "2")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("ID", "{c}"),
        ("", "{m}"),
        ("Unnamed: 0", "{n}"),
        ("PassengerId", "{m}"),
        ("sample code number", "{m}"),
        ("case", "{n}"),
        ("specimen", "tree {m}"),
    ],
)
def test_an_id_is_not_learnt_from(save, header, cell):
    rows = read_labelled(save(table(f"{header},x,class", cell + ",{m}.5,{c}")))
    assert list(rows.frame) == ["x"]
    assert rows.id_column == (header or "row name")
    assert len(set(rows.names)) == 24


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("weight", "{m}"),
        ("age", "{n}"),
        ("shop_id", "{c}"),
        ("index", "1.{m}"),
        ("acid", "{m}"),
        ("NO", "0.{m}"),
    ],
)
def test_a_feature_is_not_taken_for_an_id(save, header, cell):
    rows = read_labelled(save(table(f"{header},x,class", cell + ",{m}.5,{c}")))
    assert (list(rows.frame), rows.id_column) == ([header, "x"], None)


def test_a_row_without_a_class_is_reported_and_keeps_its_number(save):
    notices = []
    rows = read_labelled(save("x,class\n1,a\n2,\n3,?\n4,b\n"), notify=notices.append)
    assert (rows.names, rows.labels) == (("1", "4"), ("a", "b"))
    assert rows.frame["x"].to_dict() == {0: "1", 1: "4"}
    assert "line 3, 4" in notices[-1]


def test_two_spellings_of_a_class_are_reported(save):
    notices = []
    read_labelled(save("x,class\n1,oak\n2,Oak\n3,a\n4,A\n"), notify=notices.append)
    assert notices[-1].endswith("different: 'Oak', 'oak'.")


def test_an_existing_classifiers_features_are_not_taken_for_the_id_or_class(save):
    path = save("name,x\nred,1\nblue,2\n")
    rows = read_labelled(path, TableOptions(id="tag"), class_name="oak", like=like("Name", "x"))
    assert (rows.names, rows.labels, rows.id_column) == (("1", "2"), ("oak", "oak"), None)
    assert list(rows.frame) == ["name", "x"]
    with pytest.raises(InputError, match="no column for the class"):
        read_labelled(path, like=like("name", "x"))


@pytest.mark.parametrize(
    ("text", "message"), [("x,class\n1,\n2,?\n", "names no class"), ("id,class\n1,a\n", "to learn")]
)
def test_a_table_with_nothing_to_learn_is_refused(save, text, message):
    with pytest.raises(InputError, match=message):
        read_labelled(save(text))


def test_queries_keep_every_row_and_column(save):
    path = save("Tag,x,note\nq7,1,a\n,?,b\n")
    assert read_queries(path, TableOptions(id="tag")).names == ("q7", "2")
    rows = read_queries(path, TableOptions(id="absent"))
    assert (rows.names, list(rows.frame)) == (("1", "2"), ["Tag", "x", "note"])
    assert read_queries(save("x,ID\n1,k\n")).names == ("k",)


def folder(save, *names):
    for name in names:
        root = save("", f"set/{name}").parents[name.count("/")]
    return root


def test_class_folders_are_read_without_stray_files(save):
    strays = ["a/._2.png", "a/Thumbs.db", "a/sheet.pdf", ".cache/1.png", "__MACOSX/a/1.png"]
    root = folder(save, "a/10.png", "a/2.PNG", "b/scans/1.tif", "overview.jpg", *strays)
    (root / "b" / "loop").symlink_to(root)
    pictures = read_labelled(root)
    assert pictures.names == ("a/2.PNG", "a/10.png", "b/scans/1.tif")
    assert pictures.labels == ("a", "a", "b")
    assert pictures.images == tuple(root / name for name in pictures.names)


def test_an_image_outside_any_folder_takes_its_class_from_its_name(save):
    root = folder(save, "door1.png", "e\u0301vier.svg", os.fsdecode(b"z\xff.png"), "notes.txt")
    assert read_labelled(root).labels == ("door1", "évier", "z\ufffd")
    one = read_labelled(root / "door1.png", class_name="gate")
    assert (one.names, one.labels) == (("gate/door1.png",), ("gate",))
    assert read_labelled(root / "door1.png").names == ("door1.png",)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "no image"),
        (["a.png", "b.png", "old/a.png"], "both images"),
        (["train/a/1.png", "test/a/1.png"], "not classes"),
    ],
)
def test_a_folder_that_is_not_a_set_of_classes_is_refused(save, names, message):
    with pytest.raises(InputError, match=message):
        read_labelled(folder(save, *names))


def test_query_images_are_named_by_path_and_sheets_include_pdf(save):
    root = folder(save, "a/1.png", "2.jpg", "3.pdf")
    assert read_queries(root).names == (str(root / "2.jpg"), str(root / "a/1.png"))
    assert image_files(root) == [root / "2.jpg", root / "3.pdf", root / "a/1.png"]


FRAME = pd.DataFrame(
    {
        "x": pd.array([5.1, None, 3.0, 1e-7], "float32"),
        "count": pd.array([2**60 + 1, 2, None, 4], "Int64"),
        "day": pd.to_datetime(["2020-01-31", None, "2020-01-31", "2020-02-01"]),
        "wet": [True, False, True, True],
        "rain": pd.arrays.SparseArray([0.5, None, 0.25, None], dtype=float),
        "class": pd.Categorical(["oak", "elm", None, " oak"]),
    }
)


@pytest.mark.parametrize("read", [read_labelled, read_queries])
@pytest.mark.parametrize(
    "index", [None, pd.Index([7, 3, 9, 0]), pd.Index([*"pqrs"], name="id")], ids=str
)
def test_a_frame_reads_like_its_csv(save, read, index):
    frame = FRAME if index is None else FRAME.set_axis(index)
    given = read(frame)
    saved = read(save(frame.to_csv(index=index is not None).replace("3.0,", "3,")))
    assert (given.names, given.labels) == (saved.names, saved.labels)
    pd.testing.assert_frame_equal(given.frame.astype("str"), saved.frame)


def test_a_shuffled_frame_is_named_by_its_id_column():
    frame = FRAME.assign(id=[*"pqrs"]).iloc[[3, 0, 1]]
    assert read_labelled(frame).names == read_queries(frame).names == ("s", "p", "q")
    assert read_labelled(frame.set_index("id", drop=False)).names == ("s", "p", "q")


def test_a_frame_of_crosses_is_a_context():
    context = read_context(pd.DataFrame({"a": [True, False], 2: [1, 1]}, index=["p", "q"]))
    assert (context.objects, context.attributes) == (("p", "q"), ("a", "2"))
    assert context.matrix.tolist() == [[True, True], [False, True]]
    with pytest.raises(InputError, match="DataFrame: The table has no rows"):
        read_context(FRAME.iloc[:0])


def test_an_image_without_an_extension_is_no_table(save):
    path = save(b"P5 1 1 255 \0", "scan0001")
    assert read_queries(path).names == (str(path),)
    assert read_labelled(path).labels == read_labelled(path.parent).labels == ("scan0001",)
