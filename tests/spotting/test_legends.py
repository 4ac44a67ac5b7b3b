"""Legend tables, read as classes."""

import cv2
import numpy as np
import pytest

import latticedb
from latticedb.errors import InputError
from latticedb.formats.ocr import has_tesseract
from latticedb.formats.phrases import Phrase
from latticedb.spotting.boxes import Box
from latticedb.spotting.examples import origin_of
from latticedb.spotting.legends import read_legend
from latticedb.spotting.sheets import Page, Sheet, open_page
from tests.spotting.legend_tables import NAMES, Style, draw_legend, rightly_named

needs_tesseract = pytest.mark.skipif(not has_tesseract(), reason="Tesseract is not installed")
TEN = NAMES[:10]


def drawn(names=TEN, **style):
    return draw_legend(Style(**style), names, np.random.default_rng(0))


@pytest.mark.parametrize(
    "style",
    [
        {"header": True, "title": True, "sections": True, "centred": True},
        {"rules": "none", "wrap": 22, "turn": 90, "codes": True, "title": True},
        {"rules": "rows", "turn": 180, "symbols_on_right": True, "quantities": True},
        {"rules": "frame", "turn": 270, "blocks": 2, "header": True, "symbol": 3, "wrap": 22},
        pytest.param({"text": "outlines", "turn": 90, "header": True}, marks=needs_tesseract),
        pytest.param({"text": "scan", "turn": 180, "rules": "rows"}, marks=needs_tesseract),
    ],
    ids=str,
)
def test_each_row_gets_its_symbol_and_its_name(style):
    content, box, middles = drawn(**style)
    rows = read_legend(open_page(content), box)
    assert [row.name for row in rows] == rightly_named(rows, middles) == TEN
    assert all(row.symbols == (row.box,) for row in rows)


@needs_tesseract
def test_outlines_too_small_for_the_pixels_are_drawn_again(tmp_path):
    content, box, middles = drawn(text="outlines", size=2.2, symbol=4, spacing=2, turn=270)
    (file := tmp_path / "small.pdf").write_bytes(content)
    rows = read_legend(open_page(file), box, sheet=Sheet(file))
    assert rightly_named(rows, middles) == TEN


def test_without_tesseract_the_rows_are_numbered(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    content, box, middles = drawn(text="outlines", turn=270, header=True)
    said = []
    rows = read_legend(open_page(content), box, said.append)
    numbered = {f"symbol {number}": point for number, point in enumerate(middles.values(), 1)}
    assert rightly_named(rows, numbered) == [*numbered]
    assert "install Tesseract" in said[-1]


@pytest.mark.parametrize(
    ("box", "complaint"), [(Box(5, 5, 90, 90), "holds no legend"), (Box(200, 0, 300, 50), "100 × ")]
)
def test_a_box_without_a_legend_is_refused(box, complaint):
    with pytest.raises(InputError, match=complaint):
        read_legend(Page(np.full((100, 100), 255, np.uint8)), box)


def test_names_may_stand_beneath_their_symbols_and_rules_may_be_dashed():
    def ring(x, y):
        cv2.circle(sheet, (x, y), 22, 0, 2)
        return x, y

    def caption(name, x, y):
        cv2.putText(sheet, name, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 0, 1)
        (width, height), below = cv2.getTextSize(name, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)
        phrases.append(Phrase(name, (x, y - height - 2, x + width, y + below), size=20))

    names = "Gate valve", "Data outlet", "Exit sign", "Card reader"
    for is_beneath in (True, False):
        sheet = np.full((400, 500), 255, np.uint8)
        phrases = []
        middles = {}
        for at, name in enumerate(names):
            if is_beneath:
                middles[name] = ring(120 + 220 * (at // 2), 60 + 130 * (at % 2))
                caption(name, middles[name][0] - 55, middles[name][1] + 55)
            else:
                middles[name] = ring(60, 50 + 80 * at)
                caption(name, 130, 57 + 80 * at)
                sheet[90 + 80 * at, 20:480][np.arange(460) % 12 < 7] = 0  # a dashed rule
        rows = read_legend(Page(sheet, phrases), Box(0, 0, 500, 400))
        assert [row.name for row in rows] == rightly_named(rows, middles) == [*names]


def test_what_reaches_into_a_loose_box_is_passed_over_and_a_plan_is_no_legend():
    content, box, middles = drawn()
    page = open_page(content)
    pixels = page.pixels.copy()
    # A hatched wall runs down the page, to the left of the table.
    pixels[:, [20, 21, 60, 61]] = 0
    for y in range(0, len(pixels), 12):
        cv2.line(pixels, (20, y), (60, y + 9), 0)
    rows = read_legend(Page(pixels, page.phrases), box._replace(x0=0))
    assert rightly_named(rows, middles) == TEN

    # Scattered circles stand for a part of the plan.
    for x, y in np.random.default_rng(0).integers(1300, 2400, (150, 2)).tolist():
        cv2.circle(pixels, (x, y), 25, 0, 2)
    with pytest.raises(InputError, match="little else"):
        read_legend(Page(pixels, page.phrases), Box(1250, 1250, 2500, 2500))


def test_training_on_a_legend_makes_a_class_of_each_row(tmp_path):
    content, box, _ = drawn(TEN[:4])
    (folder := tmp_path / "sheets").mkdir()
    for file in ("a.pdf", "b.pdf"):
        (folder / file).write_bytes(content)
    with latticedb.connect(tmp_path / "store.db") as db:
        with pytest.raises(InputError, match="Name its sheet"):
            db.train("parts", folder, legend=box)
        db.train("parts", folder, legend=f"b.pdf:{','.join(map(str, box))}")
        examples = db.lattice("parts").content.without_copies().examples
    assert [example.label for example in examples] == TEN[:4]
    assert {origin_of(example.raw).legend for example in examples} == {box}
