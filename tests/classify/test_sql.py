"""The exported query against our own reader and model, row for row, on SQLite and DuckDB."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from latticedb.classify.calibration import Shrinkage
from latticedb.classify.rows import TableSchema
from latticedb.formats.sources import read_labelled, read_queries
from latticedb.options import TableOptions
from latticedb.scaling.columns import categorical_mask
from latticedb.scaling.scale import Condition
from latticedb.tables.model import RuleModel
from latticedb.tables.ranges import Ranges
from latticedb.tables.rules import RuleSet
from latticedb.tables.sql import model_sql


def on_sqlite(sql, frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("input", connection, index=False)
        return pd.read_sql(sql, connection)


def on_duckdb(sql, frame):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("input", frame)
        return connection.execute(sql).df()


engines = pytest.mark.parametrize("run", [on_sqlite, on_duckdb])
NAME = 'a "b"; -- é?'  # a column's name that SQL must quote


def model_of(rules, features, table, classes=("it's", 'a "b"\n--')):
    """A model of these rules with random points, so that a score shows which rules a row met."""
    points = np.random.default_rng(0).normal(size=(len(rules), len(classes))).round(4)
    ranges = Ranges.of(features, categorical_mask(table.columns))
    base = np.zeros(len(classes))
    return RuleModel(RuleSet.of(rules), classes, base, points, 4, ranges, Shrinkage(2.0, 1.0))


def telling_rules(column, values):
    """Rules that tell each of these values from the next, and from a gap."""
    # A condition without bounds asks only whether column 0 has a value.
    rules = [[Condition(0)], [Condition(0, negated=True)]]
    for value in np.unique(values[np.isfinite(values)]).tolist():
        if column.categories is None:
            below = value - 0.5 if column.time_unit else np.nextafter(value, -np.inf)
            rules += [[Condition(0, high=value)], [Condition(0, low=below)]]
        elif value >= 0:
            rules += [[Condition.category(0, value, negated)] for negated in (False, True)]
    return rules


DAYS = pd.to_datetime(["2024-01-31 09:30:05", "2023-12-05", None], format="ISO8601")
# The cells of a first table, then those of a later one.
CELLS = {
    "text": (
        ["loam", "O'Neil", "Élan", "Oak", "oak"],
        ["loam", " LOAM.", "O'Neil", "élan", "Oak", "oak", "OAK", "peat", "", "?", "NA", None, "-"],
    ),
    "codes": (["NA", "EU"], ["NA", "eu", "n/a", None]),
    "truth": (["true", "false"], [True, False]),
    "numbered": (pd.Categorical([1, 2, 30]), [1.0, 30.0, 7.0, np.nan]),
    "floats": ([0.5, 2.5], [0.25, 1 / 4096, -3.0, 1e-7, 2.5e20, 0.1 + 0.2, 0.3, np.nan]),
    "integers": ([1, 2], [3, -40, 0]),
    "points": (
        ["$1.5", "$2,000.25"],
        [
            "$1,200",
            "1,234.5",
            "(3)",
            "−2",
            "1 000",
            "2,5",
            "0,125",
            "1.",
            "1e3",
            "none",
            "e5",
            "1e",
        ],
    ),
    "commas": (["1,5", "2.000,25"], ["1.250", "1,250", "1.234.567", "2.5", "-0,5", "1.234,5", "-"]),
    "typed beside commas": (["1,5", "2,25"], [1.125, 2.0]),
    "shares": (["12%", "50%"], ["7%", "12.5 %", "0.25"]),
    "units": (["5 kg", "6 kg"], ["7 kg", "2.5kg", "3"]),
    "days": (
        ["31/01/2024", "25/03/1950"],
        [
            *("1/2/2024", "01/02/24", "15/06/43", "2024-02-03", "2024-02-03 10:00", "3.4.2024"),
            *("5 Mar 2024", "March 6th, 2024", "07-Mar-24", "Oct-24", "2024-05", "06/2024"),
            *("0000-00-00", None, "soon", "1/13/2024"),
        ],
    ),
    "month first": (["1/31/2024 9:30 AM"], ["2/1/2024 12:05 AM", "2/1/24 3:45:10 PM", "2/1/2024"]),
    "no order": (["2024-01-31"], ["25/03/2024", "3/26/2024", "03/04/2024", "2024-03-04T10:00:00Z"]),
    "typed dates": (DAYS, DAYS),
    "times": (["9:30", "17:05"], ["07:11", "7:12", "3:43 PM", "12:01 am", "18:29:30", "late", ""]),
}


# Likewise, of columns that --categorical names.
CODES = {
    "dated": (["31/01/2024", "25/03/2024"], ["31/01/2024", "25 Mar 2024", "2024-01-31", "1/2/24"]),
    "timed": (["9:30", "5:05 PM"], ["09:30", "17:05", "5:05 PM", "9:31", "late", ""]),
    "weighed": (["5 kg", "7.5 kg", "1,200 kg"], ["5 kg", "7.50kg", "1,200 kg", "6 kg", "heavy"]),
    "long": (["12345678901234567", "7"], ["12345678901234567", "12345678901234568", "7.0"]),
}
CASES = {
    name: (first, later, [NAME] if name in CODES else [])
    for name, (first, later) in (CELLS | CODES).items()
}


@engines
@pytest.mark.parametrize(("first", "later", "categorical"), CASES.values(), ids=CASES)
def test_cells_are_read_as_classify_reads_them(run, first, later, categorical):
    rows = read_labelled(pd.DataFrame({NAME: first, "class": "a"}), TableOptions(id="none"))
    table = TableSchema.fit(rows.frame, categorical)
    queries = pd.DataFrame({"label": 1, NAME: later})
    features, faults = table.encode(read_queries(queries, like=rows.notation).frame)
    model = model_of(telling_rules(table.columns[0], features[:, 0]), features, table)
    found = run(model_sql("a\nname", model, table.columns, rows.notation), queries)
    expected = model.scores(features)
    expected[list(faults)] = np.nan
    np.testing.assert_allclose(found.filter(like="score_").astype(float), expected, atol=1e-7)
    assert found["label"].isna().tolist() == [at in faults for at in range(len(queries))]


@engines
@pytest.mark.parametrize("count", [0, 1200])
def test_any_number_of_rules_and_weights_that_move_labels_alone(run, count):
    rng = np.random.default_rng(0)
    queries = pd.DataFrame({"x": rng.normal(size=40), "y": rng.normal(size=40)})
    rows = read_labelled(queries.assign(label="a"))
    table = TableSchema.fit(rows.frame)
    features = table.matrix(queries)
    rules = [
        [Condition(0, low, low + 1), Condition(1, high=high)]
        for low, high in rng.normal(size=(count, 2))
    ]
    model = model_of(rules, features, table, ("a", "b", "c"))
    model = replace(model, points=(model.points / 20).round(4), class_weights=np.array([1, 4.0, 1]))
    found = run(model_sql("one", model, table.columns, rows.notation), queries)
    probabilities = model.probabilities(features)
    np.testing.assert_allclose(found.filter(like="probability_"), probabilities, atol=1e-7)
    assert found["label"].tolist() == [model.classes[at] for at in model.favoured(probabilities)]
