import io
import json
import random

import arro3.io
import numpy as np
import pytest
from arro3.core import Array, DataType, Table

from latticedb.errors import InputError, LimitError
from latticedb.formats import limits
from latticedb.formats.tables import read_table

WORDS = Array(["p", "q"], DataType.string())


def parquet(columns, pandas=None):
    file = io.BytesIO()
    table = Table.from_pydict(columns, metadata={"pandas": json.dumps(pandas)} if pandas else None)
    arro3.io.write_parquet(table, file, compression="snappy")
    return file.getvalue()


def cells(path):
    return read_table(path).fillna("missing").to_dict("list")


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (Array([2**60 + 1, None], DataType.int64()), "1152921504606846977"),
        (Array([5.1, None], DataType.float32()), "5.1"),
        (Array([800.0, None], DataType.float64()), "800"),
        (Array([True, None], DataType.bool()), "true"),
        (Array([18292, None], DataType.int32()).cast(DataType.date32()), "2020-01-31"),
        (
            Array(["Föhre", None], DataType.string()).cast(
                DataType.dictionary(DataType.int8(), DataType.string())
            ),
            "Föhre",
        ),
    ],
)
def test_a_typed_column_with_a_missing_value_keeps_its_exact_values(save, column, text):
    path = save(parquet({"x": column, "y": WORDS}), "a.parquet")
    assert cells(path) == {"x": [text, "missing"], "y": ["p", "q"]}


def test_a_pandas_index_names_the_rows(save):
    field = "__index_level_0__"
    x = Array([1, 2], DataType.int64())
    stored = {"index_columns": [field], "columns": [{"name": None, "field_name": field}]}
    path = save(parquet({"x": x, field: WORDS}, stored), "a.parquet")
    assert list(cells(path).items()) == [("row name", ["p", "q"]), ("x", ["1", "2"])]
    run = {"kind": "range", "name": "plot", "start": 5, "stop": 9, "step": 2}
    path = save(parquet({"x": x}, {"index_columns": [run]}), "a.parquet")
    assert cells(path) == {"plot": ["5", "7"], "x": ["1", "2"]}


def test_periods_are_not_read_as_counts(save):
    stored = {"columns": [{"name": "x", "numpy_type": "period[M]"}]}
    path = save(parquet({"x": Array([600], DataType.int64())}, stored), "a.parquet")
    assert cells(path) == {"x": ["2020-01"]}


def test_a_small_file_with_too_many_rows_is_refused(save):
    content = parquet({"x": Array(np.zeros(limits.MAX_OBJECTS + 1, np.int8))})
    with pytest.raises(LimitError, match="rows"):
        read_table(save(content, "a.parquet"))


def test_a_damaged_file_is_read_or_refused(save):
    rng = random.Random(0)
    refused = 0
    content = parquet({"x": Array([1.5, None], DataType.float64()), "y": WORDS})
    for _ in range(200):
        changed = bytearray(content)
        changed[rng.randrange(len(changed))] = rng.randrange(256)
        try:
            read_table(save(bytes(changed), "a.parquet"))
        except InputError:
            refused += 1
    assert 0 < refused < 200
