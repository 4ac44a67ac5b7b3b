"""What a cell means is settled by the first table, for every later query and addition."""

import random
import re

import pandas as pd
import pytest

from latticedb.errors import InputError


def labels(db, source, **options):
    return [answer.label for answer in db.classify("one", source, **options)]


def attributes(db):
    return {one.name: set(one.attributes) for one in db.objects("one")}


def test_a_row_has_one_answer_alone_and_in_any_batch_from_any_source(db, save):
    rng = random.Random(0)
    text = "region;price;seen;wind;class\n"
    for _ in range(120):
        region = rng.choice(["NA", "EU"])
        price = rng.choice([2, 2500])
        day = rng.randint(1, 28)
        wind = rng.choice(["none", "gale"])
        month = rng.choice([3, 11])
        label = f"{region}-{price}-{month}-{wind}"
        text += f"{region};{price},5;{day}/{month}/2024;{wind};{label}\n"
    db.train("one", save(text))
    cells = {
        "region": ["NA", "EU", "eu", "Europe", "", "?", "7"],
        "price": ["2.500", "2,500", "2.5", "2,5", "2500", "-", "none", "NA", "dear", "5 kg"],
        "seen": ["03/11/2024", "11/03/2024", "25/03/2024", "3/25/2024", "2024-11-03", "", "-"],
        "wind": ["none", "gale", "-", "3", "4", "NA"],
    }
    rows = pd.DataFrame([{name: rng.choice(own) for name, own in cells.items()} for _ in range(24)])
    rows.loc[0] = ["NA", "2.500", "03/11/2024", "none"]

    def answers(source):
        found = db.classify("one", source)
        return [(one.label, one.status, round(one.confidence, 9), one.error) for one in found]

    def file(frame):
        return save(frame.to_csv(index=False, sep=";"))

    alone = [answers(file(rows.iloc[[at]]))[0] for at in range(len(rows))]
    assert alone[0][0] == "NA-2500-11-none"
    for _ in range(8):
        chosen = rng.sample(range(len(rows)), rng.randint(1, len(rows)))
        expected = [alone[at] for at in chosen]
        assert answers(file(rows.iloc[chosen])) == answers(rows.iloc[chosen]) == expected


def test_a_typed_number_is_never_read_by_the_decimal_mark(db, save):
    db.train("one", save("price;class\n1,5;cheap\n2,5;cheap\n2.000;dear\n2.200;dear\n"))
    assert labels(db, pd.DataFrame({"price": [2.125]})) == ["cheap"]
    assert labels(db, pd.DataFrame({"price": ["2.125", 2.25, "2,1"]})) == ["dear", "cheap", "cheap"]
    assert labels(db, pd.DataFrame({"price": ["2.125"]}), decimal=".") == ["cheap"]
    with pytest.raises(InputError, match="decimal="):
        labels(db, save("price,note\n2.125,a\n2.5,b\n"))


def test_a_query_keeps_the_header_or_the_column_positions_of_its_training_table(db, save):
    db.train("one", save("1,5,a\n9,5,a\n1,6,b\n9,6,b\n"))
    assert labels(db, save(",6\n")) == ["b"]
    db.train("one", save("9,1,class\n1,5,a\n1,5,a\n9,1,b\n9,1,b\n"), replace=True)
    assert labels(db, save("9,1\n9,1\n1,5\n"))[-1] == "a"


def days(form):
    dates = pd.date_range("2022-10-01", periods=60, freq="3D")
    return pd.DataFrame(
        {"seen": dates.strftime(form) if form else dates, "class": ["old"] * 30 + ["new"] * 30}
    )


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y 09:30"])
def test_dates_are_ordered_and_shown_as_dates(db, form):
    db.train("one", days(form))
    db.remove("one", "1")  # so that it is learnt again from what was stored
    old, new = db.classify(
        "one", pd.DataFrame({"seen": ["2022-11-02", "2 Feb 2023"]}), explain=True
    )
    assert (old.label, new.label) == ("old", "new")
    assert re.fullmatch(r"seen [<≤] 2022-12-2\d.*", old.explanation.rule.conditions[0])


def test_the_order_of_day_and_month_is_never_guessed(db):
    table = pd.DataFrame({"seen": ["01/02/2024", "01/03/2024", "01/09/2024"], "class": [*"aab"]})
    with pytest.raises(InputError, match="date_order="):
        db.train("one", table)
    db.train("one", table, date_order="dmy")
    assert labels(db, pd.DataFrame({"seen": ["02/09/2024", "09/02/2024"]})) == ["b", "a"]
    db.train("one", days(None), replace=True)
    query = pd.DataFrame({"seen": ["02/03/2023"]})
    assert "date_order=" in db.classify("one", query)[0].error
    assert labels(db, query, date_order="mdy") == ["new"]


def test_dates_are_scaled_as_dates(db):
    db.build("one", days("%d/%m/%Y"), label="class")
    db.add("one", pd.DataFrame({"seen": ["01/12/2022"]}))
    assert attributes(db)["61"] == {"2022-11-15<=seen<2022-12-30"}
    db.remove("one", "16")
    assert attributes(db)["61"] == {"2022-11-18<=seen<2022-12-30"}
    db.build("one", days(None), scale=["seen=ordinal:2023-01-01,"], label="class", replace=True)
    assert attributes(db)["60"] == {"seen>=2023-01-01"}


def test_declared_categories_are_no_numbers(db):
    table = pd.DataFrame({"zone": pd.Categorical([*range(12)] * 2), "class": [*"pq"] * 12})
    db.train("one", table)
    assert all(" = " in name or " ≠ " in name for name in db.lattice("one").context.attributes)
    db.build("one", table, label="class", replace=True)
    assert attributes(db)["2"] == {"zone=1"}


def test_equal_numbers_are_one_class_and_one_category(db, save):
    text = "x;class\n2;1\n2.0;1.0\n02;1,0\nmore;2\nmore;2e0\n"
    for command in (db.train, db.build):
        command("one", save(text), label="class", replace=True)
        assert {one.label for one in db.objects("one")} == {"1", "2"}
    assert db.lattice("one").context.attributes == ("x=2", "x=more")


@pytest.mark.parametrize("command", ["train", "build"])
def test_an_added_row_takes_the_known_spellings_and_missing_values(db, save, command):
    getattr(db, command)(
        "one", save("soil,area,class\nloam,NA,oak\nclay,EU,elm\n"), label="class", id="none"
    )
    db.add("one", save("soil,area,class\nLoam,NA,Oak\n"))
    first, _, added = db.objects("one")
    assert (added.label, added.attributes) == ("oak", first.attributes)


def test_a_repeated_or_leftover_index_gives_way_to_the_id_column(db):
    part = pd.DataFrame({"id": ["p", "q"], "soil": ["loam", "loam"]})
    joined = pd.concat([part, part.assign(id=["r", "s"])])
    for frame in (joined, joined.set_axis([7, 3, 9, 0])):
        db.build("one", frame, replace=True)
        assert attributes(db) == {name: {"soil=loam"} for name in "pqrs"}


def test_more_pairs_and_baskets_are_read_in_the_first_shape(db, save):
    db.build("one", save("p,a\np,b\nq,a\n"), shape="pairs")
    db.add("one", save("r,B\nr,c\n"))
    assert attributes(db) == {"p": {"a", "b"}, "q": {"a"}, "r": {"b", "c"}}
    db.build("one", save("a,b\na\n"), shape="baskets", replace=True)
    db.add("one", save("c,a\n"))
    assert attributes(db)["3"] == {"a", "c"}
    with pytest.raises(InputError, match="looks like a cross table"):
        db.add("one", save("name,a,b\nr,x,\n"))


def test_an_answer_keeps_its_row_as_written(db, save):
    db.train("one", save("id;price;class\np;1,5;a\nq;9,5;b\n"))
    [answer] = db.classify("one", save("id;price;note\n007;1,50;n/a\n"), with_input=True)
    assert answer.cells == {"id": "007", "price": "1,50", "note": "n/a"}
