import datetime
import io

import openpyxl
import pytest

from latticedb.errors import InputError
from latticedb.formats.names import column_key
from latticedb.formats.tables import read_table

CLEAN = """length,weight,colour,class
1.5,1200.25,red,oak
2.25,800,green,pine
-3,45.5,red,oak
4.75,3000,green,pine
"""
HEADER, *ROWS = (line.split(",") for line in CLEAN.splitlines())
SEMICOLONS = CLEAN.replace(",", ";")
TYPED = [[float(a), float(b), *words] for a, b, *words in ROWS]


def cells(path):
    """The header and the rows that are read, with None for a missing value."""
    frame = read_table(path)
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def column(save, *values, name="x", delimiter="\t"):
    """Write the values as one column of a file, and return them as they are read."""
    text = "".join(f'"{value}"{delimiter}a\n' for value in values)
    return [row[0] for row in cells(save(f"{name}{delimiter}class\n{text}"))[1:]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    file = io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


AS_PEOPLE_SAVE_IT = {
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "ctrl-z": CLEAN + "\x1a",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",")
    .replace("1200", "1.200")
    .replace("3000", "3.000"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("3000", '"3,000"'),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "padding": CLEAN.replace(",", " , ").replace("red", "\xa0red"),
    "quotes": "".join(", ".join(f'"{c}" ' for c in row) + "\n" for row in [HEADER, *ROWS]),
    "blank lines": "\n\n" + CLEAN.replace("oak\n", "oak\n\n  \n") + ",,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators under the header": CLEAN.replace("k\n", "k,\n").replace("e\n", "e,\n"),
    "margin": "Trees\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "Trees, by plot\n\n" + CLEAN,
    "title over semicolons": "Trees, by plot, 2020\n" + SEMICOLONS.replace(".", ","),
    "padded title": "Trees,,,\nExported,2020-01-31,,\n,,,\n" + CLEAN,
    "comments": "# from the survey\n" + CLEAN + "# end\n",
    "group headings": "Size,,Looks,Result\n" + CLEAN,
    "units": CLEAN.replace("class\n", "class\ncm,kg,,\n"),
    "totals": CLEAN + "5.5,5045.75,Total,\n",
    "repeated header": CLEAN.replace("-3", ",".join(HEADER) + "\n-3"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "typographic minus": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-3", "(3)"),
}


@pytest.mark.parametrize("text", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_a_file_as_people_save_it_reads_like_the_clean_one(save, text):
    assert cells(save(text)) == [HEADER, *ROWS]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("utf-8", word) for word in ["Zoë Vämâ-Çäsü", "−2 ±×", "✓", "镣窟垒夫", "👩‍🔬 ✅"]),
        *((encoding, "Größe 日本") for encoding in ["utf-8-sig", "utf-16", "utf-32"]),
        *(("cp1252", word) for word in ["crème brûlée", "niño", "5 € (°C)", "Größe", "São João"]),
        ("utf-16-le", "plain"),
        ("cp1251", "красный цветок"),
        ("cp932", "赤い花の種類"),
        ("gb18030", "红色的花朵"),
    ],
)
def test_the_encoding_is_detected(save, encoding, word):
    path = save(CLEAN.replace("red", word).replace("\n", "\r\n").encode(encoding))
    assert read_table(path)["colour"].tolist() == [word, "green"] * 2


def test_the_guessed_encoding_and_skipped_lines_are_reported(save):
    notices = []
    read_table(save(f"Forêt\n\n{CLEAN}".encode("cp1252")), notices.append)
    assert "1252" in notices[0]
    assert notices[1].endswith("line 1.")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["01", "1e3", ".5"], ["01", "1e3", ".5"]),
        (["1", "", "?", "NA", "n/a", "-", "None", "#DIV/0!"], ["1", *[None] * 7]),
        (["none", "-", "some", "?", "NA"], ["none", "-", "some", None, None]),
        (["NA", "EU", "?"], ["NA", "EU", None]),
        (["1,234", "2,5"], ["1.234", "2.5"]),
        (["1,234", "2.5"], ["1234", "2.5"]),
        (["0,125", "1 234,5", "1,5E-3"], ["0.125", "1234.5", "1.5E-3"]),
        (["1'234.5", "１２"], ["1234.5", "12"]),
        (["$5", "-$1,200.50"], ["5", "-1200.50"]),
        (["12%", "7,5 %"], ["0.12", "0.075"]),
        (["5 kg", "7 kg"], ["5", "7"]),
        (["4", "4s", "5"], ["4", "4s", "5"]),
        (["2", "2-", "3", "2.50-"], ["2", "2-", "3", "-2.50"]),
        (["500 g", "7 kg"], ["500 g", "7 kg"]),
        (["10-19", "20-29", "1.2.3"], ["10-19", "20-29", "1.2.3"]),
        (["2", "4", "5more"], ["2", "4", "5more"]),
        (["2020-01-31", "31.01.2020"], ["2020-01-31", "31.01.2020"]),
        (["TRUE", "False"], ["true", "false"]),
        (["e\u0301", "two\nlines"], ["é", "two\nlines"]),
    ],
)
def test_cells_are_normalised_by_the_type_of_their_column(save, written, read):
    assert column(save, *written) == read


def test_a_doubtful_number_follows_the_other_columns(save, capsys):
    assert cells(save("a\tb\n1.200\t2,5\n950\t3\n"))[1] == ["1200", "2.5"]
    assert "read '1.200' as 1200" in capsys.readouterr().err
    assert cells(save("a\tb\n1,200\t2.5\n950\t3\n"))[1] == ["1200", "2.5"]


def test_a_header_in_percent_keeps_percentages(save):
    assert column(save, "12%", "50%", name="rate (%)") == ["12", "50"]


def test_an_ambiguous_comma_follows_the_delimiter_or_is_refused(save, capsys):
    assert column(save, "1,234", "7", delimiter=";") == ["1.234", "7"]
    assert column(save, "1,234", "7", delimiter=",") == ["1234", "7"]
    assert capsys.readouterr().err.count("read '1,234' as") == 2
    with pytest.raises(InputError, match=r"'x', '1,234' could be 1\.234 or 1234"):
        column(save, "1,234", "7")


@pytest.mark.parametrize("name", ["trees.data", "trees.csv"])
def test_a_table_without_a_header_keeps_its_first_row(save, name):
    names = [f"column {n}" for n in range(1, 5)]
    assert cells(save(CLEAN.partition("\n")[2], name)) == [names, *ROWS]


def test_data_files_are_read_with_words_only_or_aligned_with_spaces(save):
    assert cells(save("p,x,s\ne,b,y\n", "a.data"))[1:] == [["p", "x", "s"], ["e", "b", "y"]]
    aligned = save(' 18.0   8\t"ford torino"\n  9.5  12\t"audi, fox"\n', "b.data")
    assert cells(aligned)[1:] == [["18.0", "8", "ford torino"], ["9.5", "12", "audi, fox"]]
    assert cells(save(CLEAN, "c.data")) == [HEADER, *ROWS]


@pytest.mark.parametrize(
    "header", ["0,1,2", "2019,2020,kind", "#,x,y", "# x,y,z", "a,b,c", "10,20,kind"]
)
def test_a_header_that_looks_like_data_or_a_comment_is_recognised(save, header):
    assert cells(save(f"{header}\n5,7,u\n6,3,v\n"))[0] == header.split(",")


def test_columns_without_a_header_are_named(save):
    assert cells(save(",a,,b\nr,1,5,u\ns,2,6,v\n"))[0] == ["row name", "a", "column 3", "b"]
    assert cells(save('"a","b"\n"r",1,2\n"s",3,4\n'))[0] == ["row name", "a", "b"]


def test_a_table_may_have_one_column_or_one_row(save):
    assert cells(save("colour\ndark red\npale blue\n")) == [["colour"], ["dark red"], ["pale blue"]]
    assert cells(save("a,b,c\n1,,\n")) == [["a", "b", "c"], ["1", None, None]]


def test_a_row_of_missing_values_or_named_total_is_still_a_row(save):
    assert len(read_table(save(CLEAN.replace("class\n", "class\n?,?,,\n")))) == 5
    assert len(read_table(save(CLEAN + "2,2,Total,oak\n"))) == 5


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("\n ,\n", "a.csv", "no table"),
        ("a,b\n", "a.csv", "no rows"),
        ("a,a,b\n1,2,3\n", "a.csv", "named 'a'"),
        (CLEAN.replace("2.25", "2,25"), "a.csv", "Line 3.*5 cells"),
        (CLEAN.replace("green", "a,b,c,d,e,f", 1), "a.csv", "Line 3.*9 cells"),
        (CLEAN.replace("800,", ""), "a.csv", "Line 3.*3 cells"),
        (CLEAN.replace("-3", '"-3'), "a.csv", "quote opens in line 4"),
        (workbook(a=TYPED), "a.csv", "not text"),
        (CLEAN, "a.xlsx", "workbook cannot be read"),
        (CLEAN, "a.parquet", "not a Parquet"),
        (CLEAN, "a.arff", "not valid ARFF"),
        ("[]", "a.json", "not read as a table"),
    ],
    ids=range(13),
)
def test_a_broken_file_gets_a_message_with_its_name(save, content, name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_table(save(content, name))


def test_a_missing_file_is_named_in_the_error(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_a_workbook_is_read_from_its_first_visible_table(save, capsys):
    trees = [["Trees"], [], *([None, *row] for row in [HEADER, *TYPED])]
    content = workbook(hidden=TYPED, notes=[["Read me"], ["Or not"]], trees=trees)
    assert cells(save(content, "a.XLSX")) == [HEADER, *ROWS]
    assert "'trees'" in capsys.readouterr().err


def test_typed_cells_of_a_workbook_are_read_as_text(save):
    rows = [["a", "b", "c", "d"], [True, datetime.date(2020, 1, 31), "007", "#N/A"]]
    assert cells(save(workbook(a=rows), "a.xlsx"))[1] == ["true", "2020-01-31", "007", None]


def test_arff_may_mix_dense_and_sparse_rows(save):
    text = """% trees
@RELATION trees
@ATTRIBUTE\t'leaf length'\tINTEGER [0,9]
@attribute seen date "yyyy-MM-dd"
@attribute note string
@attribute class {oak, 'Föhre, rot'}
@data
1.5,2020-01-31,'a, b','Föhre, rot'
?,?,c,oak
{1 2021-02-01, 2 d}
"""
    assert cells(save(text, "a.arff")) == [
        ["leaf length", "seen", "note", "class"],
        ["1.5", "2020-01-31", "a, b", "Föhre, rot"],
        [None, None, "c", "oak"],
        ["0", "2021-02-01", "d", "oak"],
    ]


def test_column_keys_ignore_case_and_separators_but_not_signs():
    same = ["sepal_length", " Sepal Length ", "sepalLength", "Sepal.Length", "SEPAL-LENGTH"]
    assert len(set(map(column_key, same))) == 1
    different = ["+high", "-high", "high", "x1.5", "x15", "x1-5"]
    assert len(set(map(column_key, different))) == len(different)
