"""Tables that could be misread without a word are read rightly, or the user is asked."""

import random
import zipfile
from datetime import date, timedelta

import pandas as pd
import pytest
from openpyxl import Workbook

from latticedb.errors import InputError
from latticedb.formats.contexts import read_context
from latticedb.formats.sources import read_labelled
from latticedb.formats.tables import read_table
from latticedb.options import TableOptions


def labels(db, source, **options):
    return [answer.label for answer in db.classify("one", source, **options)]


def halves(cells, name="x"):
    """A table whose first half is of the class `low`."""
    classes = ["low" if 2 * at < len(cells) else "high" for at in range(len(cells))]
    return pd.DataFrame({name: cells, "class": classes})


def workbook(path, frame, number_format):
    book = Workbook()
    book.active.append([])
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append([None, *row])
    for cell in book.active["B"]:
        cell.number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize("header", ["margin %", "margin"])
def test_a_workbook_and_its_csv_give_the_same_answers(db, save, tmp_path, header):
    fractions = halves([n / 100 for n in range(1, 61)], header)
    text = save(halves([f"{n}%" for n in range(1, 61)], header).to_csv(index=False))
    book = workbook(tmp_path / "table.xlsx", fractions, "0%")
    for first, later in [(text, book), (book, text)]:
        db.train("one", first, replace=True)
        assert labels(db, later) == fractions["class"].tolist()


def test_a_percent_sign_that_only_decorates_a_number_does_not_scale_it(tmp_path):
    table = halves([12, 1.125], "margin %")
    assert read_table(workbook(tmp_path / "a.xlsx", table, '0"%"'))["margin %"][0] == "12"
    shown = read_table(workbook(tmp_path / "b.xlsx", halves([0.07, 0.01125], "pct"), "0.0%"))
    assert list(map(float, shown["pct"])) == [7, 1.125]


def test_an_opendocument_percentage_is_read_as_shown(tmp_path):
    def row(first):
        word = '<table:table-cell office:value-type="string"><text:p>a</text:p></table:table-cell>'
        return (
            f"<table:table-row><table:table-cell {first}</table:table-cell>{word}</table:table-row>"
        )

    rows = row('office:value-type="string"><text:p>rate %</text:p>')
    rows += row('office:value-type="percentage" office:value="0.12"><text:p>12%</text:p>')
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="s">{rows}</table:table></a>')
    assert read_table(tmp_path / "table.ods", header=True)["rate %"].tolist() == ["12"]


@pytest.mark.parametrize("divisor", [1, 100])
def test_a_later_percentage_takes_the_scale_of_bare_examples(db, divisor):
    """Releases that did not read a workbook's formats stored its percentages as bare fractions."""
    table = halves([n / divisor for n in range(1, 61)], "margin %")
    query = pd.DataFrame({"margin %": ["5%", "55%"]})
    db.train("one", table, id="none")
    assert labels(db, query) == ["low", "high"]
    db.build("one", table, label="class", id="none", replace=True)
    db.add("one", query)
    objects = list(db.objects("one"))
    assert [one.attributes for one in objects[-2:]] == [
        objects[4].attributes,
        objects[54].attributes,
    ]


@pytest.mark.parametrize(("header", "bare"), [("margin %", 0.45), ("margin", 45)])
def test_bare_numbers_a_hundred_times_off_are_refused(db, header, bare):
    db.train("one", halves([f"{n}%" for n in range(1, 61)], header))
    with pytest.raises(InputError, match="with the % sign"):
        labels(db, pd.DataFrame({header: [bare]}))
    assert labels(db, pd.DataFrame({header: [45.45 - bare]})) == ["high"]


def test_thousands_in_a_query_are_not_taken_for_decimals(db, save):
    db.train("one", halves(list(range(250, 10_000, 250)), "price"))
    query = save("price,note\n15.000,a\n")
    with pytest.raises(InputError, match=r"could be 15\.000 or 15000.*decimal="):
        labels(db, query)
    assert labels(db, query, decimal=",") == ["high"]
    assert labels(db, save("price,note\n300.125,a\n")) == ["low"]


def test_a_mistyped_category_is_named(db, notices):
    db.train("one", halves(["loam"] * 3 + ["clay"] * 3, "soil"))
    notices.clear()
    labels(db, pd.DataFrame({"Soil": ["Loam", "clay", None]}))
    assert not notices
    labels(db, pd.DataFrame({"Soil": ["lome", "loan"]}))
    assert "'loan' meant to be 'loam'" in notices[0]


@pytest.mark.parametrize(("first", "last"), [(1945, 2004), (1935, 1960), (1995, 2040)])
def test_short_years_stay_in_order(first, last):
    dates = [date(year, 3, 25) for year in range(first, last + 1)]
    rows = read_labelled(halves([f"{day:%d/%m/%y}" for day in dates]))
    assert rows.frame["x"].tolist() == [day.isoformat() for day in dates]


@pytest.mark.parametrize("form", ["25/03/{short:02}", "{year}-03-25"])
def test_a_query_keeps_the_century_of_its_training_table(db, form):
    cells = [form.format(year=year, short=year % 100) for year in range(1945, 2005)]
    db.train("one", halves(cells), date_order="dmy")
    query = pd.DataFrame({"x": ["15/06/1950", "15/06/43", "15/06/90", "15/06/06"]})
    assert labels(db, query) == ["low", "low", "high", "high"]


def test_times_are_ordered_and_shown_as_times(db):
    table = halves([f"{minute // 60}:{minute % 60:02}" for minute in range(360, 1200, 15)])
    db.train("one", table)
    db.remove("one", "1")  # so that it is learnt again from what was stored
    query = pd.DataFrame({"x": ["07:11", "3:43 PM", "18:29:30", "soon"]})
    early, *later, wrong = db.classify("one", query, explain=True)
    assert [one.label for one in (early, *later)] == ["low", "high", "high"]
    assert " 12:" in early.explanation.rule.conditions[0]
    assert "needs a time" in wrong.error
    db.build("one", table, label="class", replace=True)
    assert "x<09:30" in db.lattice("one").context.attributes
    with pytest.raises(InputError, match="hours or with minutes"):
        read_labelled(halves(["59:30", "1:02:03"]))


@pytest.mark.parametrize(
    ("form", "order"),
    [("%d-%m-%y", "dmy"), ("%y-%m-%d", "ymd"), ("%y/%m/%d", "ymd"), ("%m-%d-%y", None)],
)
def test_dates_of_three_short_parts_are_read_in_the_given_or_only_order(form, order):
    dates = [date(2022, 1, 1) + timedelta(17 * n) for n in range(40)]
    table = halves([day.strftime(form) for day in dates])
    rows = read_labelled(table, TableOptions(date_order=order))
    assert rows.frame["x"].tolist() == [day.isoformat() for day in dates]
    if order and "-" in form:
        with pytest.raises(InputError, match="date_order='dmy' or ymd"):
            read_labelled(table)


def test_a_month_is_its_first_day_and_a_date_of_zeros_is_missing():
    assert read_labelled(halves(["Oct-24", "Feb-23"])).frame["x"][0] == "2024-10-01"
    rows = read_labelled(halves(["0000-00-00", "2024-03-01", "2024-03-02"]))
    assert rows.frame["x"].isna().tolist() == [True, False, False]


def test_one_word_does_not_make_a_header_of_a_row(save):
    assert len(read_table(save("5.1,3.5,ID,yes\n4.9,3.0,WA,no\n4.7,3.2,ID,yes\n"))) == 3
    with pytest.raises(InputError, match="header=True or header=False"):
        read_table(save("5.1,3.5,ID,yes\n4.9,3.0,WA,no\n4.7,3.2,WA,yes\n"))


def test_letters_that_fit_two_code_pages_are_not_guessed(save):
    path = save("size,n,class\nØ25,1,a\nØ32,2,b\nØ40,3,a\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"Windows-1252 or Windows-1251.*encoding="):
        read_table(path)


GOODS = ["bread", "baker's yeast", "tea", "jam", "rice", "eggs"]
BASKETS = [random.Random(n).sample(GOODS, 1 + n % 4) for n in range(30)]


def basket_file(header, row):
    return "\n".join([*filter(None, [header]), *map(row, range(30), BASKETS)]) + "\n"


def padded(basket, missing=""):
    return ",".join([*basket, *[missing] * (4 - len(basket))])


def listed(context):
    return [set(pd.Index(context.attributes)[row]) for row in context.matrix]


@pytest.mark.parametrize(
    "text",
    [
        basket_file("TID,Item1,Item2,Item3,Item4", lambda n, basket: f"{n},{padded(basket)}"),
        basket_file(",0,1,2,3", lambda n, basket: f"{n},{padded(basket)}"),
        basket_file("0,1,2,3", lambda n, basket: padded(basket)),
        basket_file("V1,V2,V3,V4", lambda n, basket: padded(basket, "NA")),
        basket_file("TID,items", lambda n, basket: f'T{n},"{", ".join(basket)}"'),
        basket_file("TID;items", lambda n, basket: f"T{n};{','.join(basket)}"),
        basket_file("items", lambda n, basket: f'"{{{",".join(basket)}}}"'),
        pd.DataFrame({"items": BASKETS}).to_csv(),
    ],
    ids=range(8),
)
def test_baskets_are_read_as_other_programs_save_them(save, text):
    assert listed(read_context(save(text), shape="baskets")) == list(map(set, BASKETS))


def test_doubtful_ids_and_headers_of_baskets_are_asked_about(save):
    path = save(basket_file("", lambda n, basket: f"T{n},{padded(basket)}"))
    with pytest.raises(InputError, match=r"id='column 1'.*id='none'"):
        read_context(path, shape="baskets")
    assert listed(read_context(path, shape="baskets", id="1")) == list(map(set, BASKETS))
    assert "T0" in read_context(path, shape="baskets", id="none").attributes
    path = save(basket_file("first,second,third,fourth", lambda n, basket: padded(basket)))
    with pytest.raises(InputError, match="header=True or header=False"):
        read_context(path, shape="baskets")


def test_numbered_pairs_are_asked_about_and_near_duplicate_items_reported(save, notices):
    pairs = [f"{n},{item}" for n, basket in enumerate(BASKETS) for item in basket]
    with pytest.raises(InputError, match="shape='pairs'"):
        read_context(save("\n".join(["Bon,item", *pairs])))
    read_context(save("order,item\nA,Bread\nB,bread\n"), shape="pairs", notify=notices.append)
    assert "'Bread', 'bread'" in notices[-1]


def test_labels_are_read_as_numbers_in_the_notation_of_their_table(save):
    assert read_labelled(save("x;price\n1;79,99 €\n2;1.200,00 €\n")).numbers == (79.99, 1200)
    assert read_labelled(save("x,class\n1,2\n2,many\n")).numbers is None
