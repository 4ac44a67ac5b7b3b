"""A correction replaces an earlier one of the same row or image, and observations are kept."""

import pandas as pd

from latticedb.demo.symbols import draw_symbol
from latticedb.formats.samples import Pictures

ROW = pd.DataFrame({"size": [3], "soil": ["clay"]})


def table():
    sizes = [1, 2, 4, 5, 11, 12, 14, 15]
    return pd.DataFrame({"size": sizes, "soil": "clay", "class": ["low"] * 4 + ["high"] * 4})


def added_labels(db, name, originals):
    return [one.label for one in db.objects(name)[originals:]]


def test_an_image_added_again_under_another_class_replaces_its_first_correction(db, name):
    symbols = ("door", "lamp")
    db.train(name, Pictures(symbols, symbols, tuple(map(draw_symbol, symbols))))
    for file, label in [("a.png", "lamp"), ("b.png", "door"), ("b.png", "pump")]:
        db.add(name, Pictures((file,), (label,), (draw_symbol("pump"),)))
        assert added_labels(db, name, 2) == [label]
    assert not db.check(name).faults


def test_a_row_that_is_corrected_again_replaces_its_first_correction(db, name):
    db.train(name, table())
    db.add(name, ROW, class_name="high")
    db.add(name, ROW, class_name="low")
    assert added_labels(db, name, 8) == ["low"]
    db.add(name, ROW.assign(soil="peat"), class_name="high")
    db.add(name, ROW.assign(soil="sand"), class_name="low")
    assert added_labels(db, name, 8) == ["low", "high", "low"]


def test_identical_rows_that_come_as_a_table_are_all_kept(db, name):
    db.train(name, table())
    db.add(name, pd.concat([ROW, ROW], ignore_index=True), class_name="high")
    db.add(name, ROW, class_name="low")
    db.add(name, ROW.assign(**{"class": "high"}))
    assert added_labels(db, name, 8) == ["high", "high", "low", "high"]
