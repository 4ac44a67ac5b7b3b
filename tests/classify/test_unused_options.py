"""An option that a method or a kind of source would ignore is refused."""

import pandas as pd
import pytest
from PIL import Image

from latticedb import connect
from latticedb.demo.symbols import draw_symbol
from latticedb.errors import InputError

TABLE = pd.DataFrame({"size": [1.5, 2.5, 7.5, 8.5] * 3, "class": list("aabb") * 3})


@pytest.fixture
def db(tmp_path):
    with connect(tmp_path / "store.db") as opened:
        yield opened


@pytest.fixture
def legend(tmp_path):
    (tmp_path / "legend").mkdir()
    for name in ("lamp", "diode"):
        Image.fromarray(draw_symbol(name)).save(tmp_path / "legend" / f"{name}.png")
    return tmp_path / "legend"


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("lattice", "criterion", "entropy"),
        ("lattice", "words", 500),
        ("lattice", "copies", 0),
        ("lattice", "mirror", False),
        ("navigala", "word_filter", False),
        ("navigala", "balanced", True),
        ("frequent", "descriptor", "sift"),
        ("frequent", "choice", "combined"),
        ("lattice", "encoding", "utf-8"),
        ("lattice", "header", False),
    ],
)
def test_an_unused_option_is_refused_on_a_table(db, method, option, value):
    with pytest.raises(InputError, match=rf"no use for .*\b{option}="):
        db.train("t", TABLE, method=method, **{option: value})
    with pytest.raises(InputError, match=rf"no use for .*\b{option}="):
        db.evaluate(TABLE, method=method, **{option: value})
    assert db.list() == []


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        ("lattice", "categorical", ["size"]),
        ("lattice", "weights", {"lamp": 2}),
        ("frequent", "signatures", ["radon"]),
        ("lattice", "decimal", ","),
    ],
)
def test_an_unused_option_is_refused_on_images(db, legend, method, option, value):
    with pytest.raises(InputError, match=rf"no use for .*\b{option}="):
        db.train("s", legend, method=method, **{option: value})


def test_a_gallery_takes_no_other_options_than_its_lenders(db):
    db.train("lender", TABLE, method="navigala", criterion="entropy")
    db.train("same", TABLE, scales_from="lender", method="navigala", criterion="entropy")
    with pytest.raises(InputError, match="no use for criterion="):
        db.train("other", TABLE, scales_from="lender", criterion="distance")


def test_an_option_that_one_of_the_inputs_uses_is_accepted(db, tmp_path):
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    db.train("t", TABLE, method="navigala")
    assert len(db.classify("t", [TABLE, tmp_path / "rows.csv"], encoding="utf-8")) == 24
    with pytest.raises(InputError, match="no use for encoding="):
        db.classify("t", TABLE, encoding="utf-8")
