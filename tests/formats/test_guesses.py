"""No guess drops or changes data: a file is read rightly, or refused with the option to give."""

import io
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from latticedb.errors import InputError
from latticedb.formats.contexts import read_context
from latticedb.formats.dates import parse_date
from latticedb.formats.sources import read_labelled, read_queries
from latticedb.formats.tables import read_table
from latticedb.options import TableOptions


def rows(source, **options):
    return read_table(source, **options).fillna("missing").to_numpy().tolist()


def lines(header, row, count=24):
    """CSV text with `count` rows made from the template `row`.

    In it {n} is the row's number, {c} its class, {m} a number that differs in every row, and {k}
    one that recurs.
    """
    body = (
        row.format(n=n, c="ab"[2 * n > count], m=n * 37 % 101, k=n % 3) for n in range(1, count + 1)
    )
    return "\n".join([header, *body]) + "\n"


def crosses(context):
    """Each object's attributes, joined into one string."""
    pairs = zip(context.objects, context.matrix, strict=True)
    return {name: "".join(pd.Index(context.attributes)[row]) for name, row in pairs}


@pytest.mark.parametrize("first", ["<0.5,<1", "ND,ND", "trace,", "-,-"])
def test_a_first_row_of_words_is_no_row_of_units(save, first):
    assert len(rows(save(f"lead,zinc\n{first}\n1.2,3\n2.2,4\n3.1,5\n"))) == 4


@pytest.mark.parametrize("units", ["mg/l,µg/100ml", "(any),[thing]", "°C,", "%,-"])
def test_a_row_of_units_is_passed_over(save, units):
    assert len(rows(save(f"lead,zinc\n{units}\n1.2,3\n2.2,4\n"))) == 2


@pytest.mark.parametrize("cell", ["{n}", "w{n}"])
def test_short_rows_at_the_top_are_no_titles(save, cell):
    text = lines("size,class", cell + ",p", 3) + lines("", cell + ",q,7,late").lstrip()
    with pytest.raises(InputError, match=r"Line 5.*4 cells"):
        read_table(save(text))


@pytest.mark.parametrize("body", ["7,5,p\n2,5,q\n", "1\n" + "3,4,5,6\n" * 3])
def test_rows_longer_than_the_header_are_refused(save, body):
    with pytest.raises(InputError, match="cells where the table has 2"):
        read_table(save("x,kind\n" + body))


def test_a_first_row_of_crosses_or_a_first_pair_is_no_header(save):
    assert read_context(save("p,x,\nq,x,x\nr,,x\n")).objects == ("p", "q", "r")
    assert read_context(save("u1,a\nu2,b\nu3,b\n"), shape="pairs").objects == ("u1", "u2", "u3")


def test_dashes_are_units_only_in_the_one_row_without_a_name(save):
    assert len(rows(save("name,a,b\n,-,-\np,1,2\nq,3,4\nr,5,6\n"))) == 3
    assert len(rows(save("name,a,b\no,-,-\np,1,2\nq,3,4\nr,5,6\n"))) == 4


def test_a_row_called_total_goes_only_if_it_is_nothing_but_sums(save):
    top = "firm,a,b,class\nAgip,1,5,p\nEsso,2,6,q\n"
    assert len(rows(save(top + "Total,3,11,\n"))) == 2
    assert len(rows(save(top + "Total,3,9,p\n"))) == 3
    with pytest.raises(InputError, match="only some of its numbers are sums"):
        read_table(save(top + "Total,3,5.5,\n"))


def test_a_value_that_starts_like_a_comment_is_kept(save):
    assert rows(save("colour\n#f00\n# a note\n#0f0\n")) == [["#f00"], ["#0f0"]]


def test_an_empty_row_inside_a_table_is_a_row(save):
    assert read_queries(save("a,b\n,\n1,2\n,\n\n3,4\n,\n")).names == ("1", "2", "3", "4")
    assert rows(save("a\n1\n\n3\n\n")) == [["1"], ["missing"], ["3"]]
    frame = pd.DataFrame({"a": [1, None, 1], "b": [1, None, None]})
    expected = {"1": "ab", "2": "", "3": "a"}
    assert crosses(read_context(save(frame.to_csv(index=False)))) == expected
    assert crosses(read_context(frame)) == expected
    assert crosses(read_context(save(",a\np,x\n,\nq,\n"))) == {"p": "a", "q": ""}


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize(("first", "second"), [('"', '"'), ('"Big', '"Small')])
def test_stray_quotes_never_fuse_rows(save, delimiter, first, second):
    text = f"part,maker,class\np1,Acme,a\np2,{first},b\np3,{second},a\np4,Bolt,b\n"
    with pytest.raises(InputError, match="line 3 joins it with line 4"):
        read_table(save(text.replace(",", delimiter)))


def test_a_quoted_cell_may_hold_a_line_like_a_row(save):
    assert rows(save('id,note\n1,"Ely\nKent, UK"\n2,b\n'))[0] == ["1", "Ely\nKent, UK"]


def test_a_header_of_numbers_is_recognised_above_crosses_and_asked_about_above_numbers(save):
    context = read_context(save("shop,310,27,1188\nely,1,0,1\nrye,0,1,1\n"))
    assert context.attributes == ("310", "27", "1188")
    path = save("shop,310,27,1188\nely,400,12,900\nrye,250,30,1300\n")
    with pytest.raises(InputError, match="header=True or header=False"):
        read_table(path)
    assert [len(rows(path, header=given)) for given in (True, False)] == [2, 3]


@pytest.mark.parametrize(("delimiter", "group"), [(";", "."), ("\t", "."), (",", "."), (";", ",")])
def test_thousands_beside_whole_numbers_are_never_decimals(save, delimiter, group):
    path = save(f"price|class\n900|a\n1{group}000|b\n1{group}100|b\n".replace("|", delimiter))
    with pytest.raises(InputError, match=r"could be 1\.000 or 1000.*decimal="):
        read_table(path)
    assert rows(path, decimal=",."[group == ","])[1] == ["1000", "b"]


def test_decimal_commas_do_not_split_a_single_column(save):
    assert rows(save("price\n2,5\n3,25\n")) == [["2.5"], ["3.25"]]


def test_an_encoding_can_be_named(save):
    path = save("miasto;klasa\nŁódź;dąb\n".encode("cp1250"))
    assert rows(path, encoding="windows-1250") == [["Łódź", "dąb"]]
    with pytest.raises(InputError, match=r"not utf-8.*encoding="):
        read_table(path, encoding="utf-8")
    named = save("B\n\n1\n1\n\nŁódź\na\nX\n".encode("cp1250"), "a.cxt")
    assert read_context(named, encoding="cp1250").objects == ("Łódź",)


def test_merged_cells_hold_their_value_and_headings_stay_headings(save):
    book = openpyxl.Workbook()
    file = io.BytesIO()
    table = [
        ["Survey"],
        ["site", "Size"],
        [None, "h", "w"],
        ["north", 1, 2],
        [None, 3],
        ["s", 5, 6],
    ]
    for row in table:
        book.active.append(row)
    for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5"):
        book.active.merge_cells(cells)
    book.save(file)
    assert read_table(save(file.getvalue(), "a.xlsx")).to_dict("list") == {
        "site": ["north", "north", "s"],
        "h": ["1", "3", "5"],
        "w": ["2", "3", "6"],
    }


def test_merged_cells_that_cannot_be_seen_are_refused(save):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("content.xml", '<table:table-cell table:number-rows-spanned="6"/>')
    with pytest.raises(InputError, match="merged"):
        read_table(save(file.getvalue(), "a.ods"))


ARFF = "@relation r\n@attribute zone {1,2}\n@attribute x real % cm\n@attribute class{p,NA}\n@data\n"


def test_arff_weights_comments_and_sparse_rows_are_read(save):
    data = "1,1.5,p,\n2 , 2.125 ,'NA',{2}\n% note\n{1 7}, {0.5}\n2\t?\tp % late\n"
    found = read_labelled(save(ARFF + data, "a.arff"))
    assert found.labels == ("p", "NA", "p", "p")
    assert found.frame["x"].fillna("missing").tolist() == ["1.5", "2.125", "7", "missing"]
    assert found.frame["zone"].dtype == "category"


@pytest.mark.parametrize(
    ("row", "message"),
    [("3,1,p", "'3', which 'zone'"), ("1,p", "2 values"), ("{5 1}", "index"), ("1,',p", "quote")],
)
def test_broken_arff_names_its_line(save, row, message):
    with pytest.raises(InputError, match=f"line 6 .*{message}"):
        read_table(save(ARFF + row, "a.arff"))


def test_an_arff_date_has_its_declared_order(save):
    text = '@relation r\n@attribute seen date "MM/dd/yyyy"\n@data\n03/04/2024\n'
    assert rows(save(text, "a.arff")) == [["2024-03-04"]]


def test_missing_classes_are_told_from_classes_called_na_or_none(save):
    from_r = read_labelled(save('"x","class"\n1,"OK"\n2,"BAD"\n3,NA\n4,"NA"\n'))
    assert from_r.labels == ("OK", "BAD", "NA")
    grades = read_labelled(save("x,class\n1,none\n2,1\n3,2\n4,3\n5,-\n6,NA\n"))
    assert grades.labels == ("none", "1", "2", "3")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("serial", "10{n:02}"),
        ("Ticket", "{m}77"),
        ("order no", "{m}"),
        ("respondent", "{n}"),
        ("tag", "{m:05}"),
        ("tag", "T-{m}"),
    ],
)
def test_codes_that_nearly_all_differ_are_not_learnt_from(save, header, cell):
    path = save(lines(f"x,{header},class", f"{{k}},{cell},{{c}}"))
    assert list(read_labelled(path).frame) == ["x"]


@pytest.mark.parametrize(("header", "cell"), [("dose", "{n}"), ("seen", "{n}.01.2024")])
def test_a_measurement_may_differ_in_every_row(save, header, cell):
    found = read_labelled(save(lines(f"{header},x,class", cell + ",{k},{c}", 28)))
    assert list(found.frame) == [header, "x"]


def test_a_code_that_rows_share_is_not_learnt_from_and_names_none(save):
    text = lines("ticket,x,class", "31{m:02},{k},{c}") + "3137,1,a\n" * 6
    found = read_labelled(save(text))
    assert (list(found.frame), found.id_column) == (["x"], None)


def test_a_counter_under_an_unknown_header_needs_an_option(save):
    path = save(lines("lfd,x,class", "{n},{k},{c}"))
    with pytest.raises(InputError, match=r"id='lfd'.*id='none'"):
        read_labelled(path)
    assert list(read_labelled(path, TableOptions(id="lfd")).frame) == ["x"]
    assert list(read_labelled(path, TableOptions(id="none")).frame) == ["lfd", "x"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31.01.2024", "31.01.24", "31/01/2024", "1/31/24"),
        *("31-01-2024", "31 Jan 2024", "31-Jan-24", "January 31st, 2024", "1/31/2024 12:00 AM"),
        *("2024-01-31T01:00:00+01:00", "2024-01-31 00:00:00.000Z"),
    ],
)
def test_each_way_to_write_a_date_gives_the_same_day(cell):
    assert set(parse_date(cell).values()) == {"2024-01-31"}


@pytest.mark.parametrize("cell", ["1.2.10", "10-19", "1-2-10", "31/02/2024", "3 bed 20", "2024"])
def test_versions_ranges_and_impossible_days_are_not_dates(cell):
    assert not parse_date(cell)


PAIRS = [(f"o{n}", a) for n in range(12) for at, a in enumerate("abcd") if (n + 3) >> at & 1]
PAIRED = {name: "".join(a for o, a in PAIRS if o == name) for name, _ in PAIRS}


@pytest.mark.parametrize("header", ["", "who,what\n", "Survey,\n# May\nwho,what\n"])
@pytest.mark.parametrize("shape", [None, "pairs"])
def test_pairs_are_read_with_or_without_a_header_and_a_shape(save, header, shape):
    path = save(header + "".join(f"{o},{a}\n" for o, a in PAIRS))
    assert crosses(read_context(path, shape=shape)) == PAIRED
    assert crosses(read_context(pd.DataFrame(PAIRS), shape=shape)) == PAIRED


def test_a_few_pairs_could_be_a_table(save):
    path = save("p,a\nq,a\nq,b\nr,b\nr,a\nq,c\n")
    with pytest.raises(InputError, match="shape="):
        read_context(path)
    assert crosses(read_context(path, shape="pairs")) == {"p": "a", "q": "abc", "r": "ab"}


def test_a_graph_query_may_give_lists_and_nulls():
    collected = pd.DataFrame({"who": ["p", "q"], "has": [["b", "a"], []]})
    optional = pd.DataFrame({"who": ["p", "p", "q"], "has": ["b", "a", None]})
    for frame, shape in ((collected, "pairs"), (collected, "baskets"), (optional, "pairs")):
        assert crosses(read_context(frame, shape=shape)) == {"p": "ab", "q": ""}


@pytest.mark.parametrize(
    "text",
    [
        "a\nb,a,c\nc,b\nb\n",
        "a,,\nb,a,c\nc,b,\nb,,\n",
        "item1;item2;item3\na\nb;a;c\n\nc;b\nb\n",
    ],
)
def test_baskets_are_asked_about_and_then_read(save, text):
    with pytest.raises(InputError, match="shape='baskets'"):
        read_context(save(text))
    expected = {"1": "a", "2": "abc", "3": "bc", "4": "b"}
    assert crosses(read_context(save(text), shape="baskets")) == expected


def test_baskets_of_numbers_are_not_scaled(save):
    with pytest.raises(InputError, match="shape='baskets'"):
        read_context(save("1,2,3\n2\n2,3\n1,3\n"))


def test_baskets_may_have_names(save):
    assert crosses(read_context(save("p,a,b\nq,b\n"), shape="baskets", id="1")) == {
        "p": "ab",
        "q": "b",
    }


SLF = "[Lattice]\n2\n2\n[Objects]\np\nq\n[Attributes]\na\nb\n[relation]\n1 0 \n1 1\n"


def test_a_galicia_file_is_read_and_a_broken_one_refused(save):
    assert crosses(read_context(save(SLF, "a.slf"))) == {"p": "a", "q": "ab"}
    for broken in (SLF.replace("1 1", "1 2"), SLF.replace("q\n", ""), "p,a\n"):
        with pytest.raises(InputError, match=r"a\.slf"):
            read_context(save(broken, "a.slf"))


@pytest.mark.parametrize("name", ["a.con", "a.unheard"])
def test_a_format_that_is_not_read_is_refused(save, name):
    with pytest.raises(InputError, match=r"not read|no column for an attribute"):
        read_context(save("owl:flies\nduck:flies+swims\nseal:swims\n", name))


def test_a_context_file_needs_no_pandas(save):
    script = (
        "import sys, latticedb.database.contexts; from latticedb import read_context; "
        "read_context(sys.argv[1]); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, save(SLF, "a.slf")], check=True)
